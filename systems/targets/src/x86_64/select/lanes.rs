//! Moving scalars into and out of vectors.

use clew_engine::generic::*;
use clew_engine::{Instruction, Operand, Type};
use clew_machine::features::Features;
use clew_machine::{Selector, splat_bytes};
use smallvec::SmallVec;

use super::super::opcodes::*;
use super::constant::loading_bytes;
use super::vector::{UNPACK_LOW, has, whole};
use super::{by_size, by_width, halves, shuffle};

/// The scalar that is in every lane of a vector, if that shows.
pub(super) fn repeated_lane(selector: &Selector, vector: Operand) -> Option<Operand> {
    let only =
        |operands: &[Operand]| operands.first().copied().filter(|first| operands.iter().all(|other| other == first));
    // A vector may be read as other lanes than it was made with.
    let producer = |vector, opcode| {
        selector.producer(vector, opcode).filter(|producer| producer.ty.lane() == selector.ty().lane())
    };
    if let Some(build) = producer(vector, G_BUILD_VECTOR) {
        return only(build.inputs());
    }
    let shuffle = producer(vector, G_SHUFFLE)?;
    let index = only(shuffle.inputs().get(2..)?)?;
    match producer(shuffle.input(0), G_BUILD_VECTOR) {
        Some(build) => build.inputs().get(usize::try_from(index.immediate()?).ok()?).copied(),
        None => {
            let insertion = producer(shuffle.input(0), G_INSERT_ELEMENT)?;
            (insertion.input(2) == index).then_some(insertion.input(1))
        }
    }
}

pub(super) fn build(selector: &mut Selector) -> Operand {
    let lane = selector.ty().lane();
    let lanes = SmallVec::<[Operand; 16]>::from_slice(selector.original.inputs());
    if lanes.iter().all(|scalar| matches!(scalar, Operand::Immediate(_) | Operand::Undefined)) {
        let bytes: Vec<u8> =
            lanes.iter().flat_map(|scalar| splat_bytes(scalar.immediate().unwrap_or(0), lane)).collect();
        let (opcode, inputs) = loading_bytes(selector, &bytes);
        return whole(selector, opcode, &inputs);
    }
    if selector.ty().bytes() > 16 {
        return build_wide(selector, &lanes);
    }
    if lanes.iter().all(|&scalar| scalar == lanes[0]) {
        let scalar = in_low_lane(selector, lanes[0]);
        return shuffle::broadcast(selector, scalar, lane.bytes() as u8, 0);
    }
    interleave(selector, &lanes).unwrap_or_else(|| whole(selector, V_SET0, &[]))
}

fn build_wide(selector: &mut Selector, lanes: &[Operand]) -> Operand {
    let half = selector.ty().vector(lanes.len() as u32 / 2);
    if has(selector, Features::AVX2) && lanes.iter().all(|&scalar| scalar == lanes[0]) {
        let scalar = halves::at(selector, half, |selector| in_low_lane(selector, lanes[0]));
        return whole(selector, by_size(half.lane(), shuffle::BROADCASTS), &[scalar]);
    }
    let (low, high) = lanes.split_at(lanes.len() / 2);
    let parts = [low, high].map(|lanes| selector.emit(G_BUILD_VECTOR, half, lanes));
    halves::join(selector, parts)
}

/// A vector that starts with those lanes, or `None` if all are undefined.
fn interleave(selector: &mut Selector, lanes: &[Operand]) -> Option<Operand> {
    if let &[only] = lanes {
        return (only != Operand::Undefined).then(|| in_low_lane(selector, only));
    }
    let (low, high) = lanes.split_at(lanes.len() / 2);
    let unpack = by_size(selector.ty().lane().vector(low.len() as u32), UNPACK_LOW);
    match (interleave(selector, low), interleave(selector, high)) {
        (low, Some(high)) => Some(whole(selector, unpack, &[low.unwrap_or(high), high])),
        (low, None) => low,
    }
}

fn in_low_lane(selector: &mut Selector, scalar: Operand) -> Operand {
    let lane = selector.ty().lane();
    let scalar = selector.register(scalar, lane);
    if lane.is_float() { scalar } else { whole(selector, by_width(lane, [MOVDI2PDIrr, MOV64toPQIrr]), &[scalar]) }
}

/// The lane that an input names, if it is a constant. One past the end gives poison, so any lane will do.
fn lane_index(selector: &Selector, input: usize) -> Option<i64> {
    Some(selector.input(input).immediate()?.rem_euclid(selector.ty().lanes().into()))
}

pub(super) fn extract(selector: &mut Selector) -> Option<Operand> {
    let lane = selector.ty().lane();
    let index = lane_index(selector, 1)?;
    let mut vector = selector.input_register(0);
    if selector.ty().bytes() > 16 {
        let half = selector.ty().vector(selector.ty().lanes() / 2);
        let part = halves::half_of(selector, vector, (index / i64::from(half.lanes())) as usize);
        let inputs = [part, (index % i64::from(half.lanes())).into()];
        return Some(selector.function.before(selector.entity).convert(G_EXTRACT_ELEMENT, half, lane, &inputs));
    }
    if lane.is_integer() && (index != 0 || lane.bits() <= 16) && has(selector, Features::SSE4_1) {
        let opcode = by_size(lane, [PEXTRBrri, PEXTRWrri, PEXTRDrri, PEXTRQrri]);
        return Some(selector.emit(opcode, Type::integer(lane.bits().max(32)), &[vector, index.into()]));
    }
    if lane.bits() <= 16 {
        let offset = index * i64::from(lane.bytes());
        let word = selector.emit(PEXTRWrri, Type::I32, &[vector, (offset / 2).into()]);
        return Some(if offset % 2 == 0 { word } else { selector.emit(SHR32ri, Type::I32, &[word, 8.into()]) });
    }
    if index != 0 {
        vector = shuffle::broadcast(selector, vector, lane.bytes() as u8, index as u8);
    }
    Some(if lane.is_float() {
        vector
    } else {
        selector.emit(by_width(lane, [MOVPDI2DIrr, MOVPQIto64rr]), lane, &[vector])
    })
}

/// All the lanes, if this insertion and those just before it give each. One by one, each would take out and put back a
/// half of a wide vector.
fn inserted_lanes(selector: &Selector) -> Option<SmallVec<[Operand; 32]>> {
    let ty = selector.ty();
    let earlier =
        |later: &&Instruction| selector.sole_producer(later.input(0), G_INSERT_ELEMENT).filter(|own| own.ty == ty);
    let mut lanes = SmallVec::<[Option<Operand>; 32]>::from_elem(None, ty.lanes() as usize);
    for insertion in std::iter::successors(Some(&selector.original), earlier).take(lanes.len()) {
        lanes.get_mut(usize::try_from(insertion.input(2).immediate()?).ok()?)?.get_or_insert(insertion.input(1));
    }
    lanes.into_iter().collect()
}

pub(super) fn insert(selector: &mut Selector) -> Option<Operand> {
    let lane = selector.ty().lane();
    let index = lane_index(selector, 2)?;
    let scalar = selector.input(1);
    if selector.input(0) == Operand::Undefined && index == 0 {
        return Some(halves::at(selector, lane.vector(2), |selector| in_low_lane(selector, scalar)));
    }
    if let Some(lanes) = inserted_lanes(selector).filter(|_| selector.ty().bytes() > 16) {
        return Some(selector.emit(G_BUILD_VECTOR, selector.ty(), &lanes));
    }
    let vector = selector.input_register(0);
    if selector.ty().bytes() > 16 {
        let half = selector.ty().vector(selector.ty().lanes() / 2);
        let place = index / i64::from(half.lanes());
        let part = halves::half_of(selector, vector, place as usize);
        let changed = selector.emit(G_INSERT_ELEMENT, half, &[part, scalar, (index % i64::from(half.lanes())).into()]);
        return Some(selector.emit(VINSERTF128rri, halves::WIDE, &[vector, changed, place.into()]));
    }
    if lane != Type::F64 && has(selector, Features::SSE4_1) {
        let (opcode, control) = match lane {
            Type::F32 => (INSERTPSrri, index << 4),
            _ => (by_size(lane, [PINSRBrri, PINSRWrri, PINSRDrri, PINSRQrri]), index),
        };
        let scalar = selector.register(scalar, lane);
        return Some(whole(selector, opcode, &[vector, scalar, control.into()]));
    }
    if lane.bits() <= 16 {
        let mut word = selector.register(scalar, lane);
        let position = index * i64::from(lane.bytes()) / 2;
        if lane == Type::I8 {
            let neighbour = selector.emit(PEXTRWrri, Type::I32, &[vector, position.into()]);
            word = merge_byte(selector, neighbour, word, index % 2 * 8);
        }
        return Some(whole(selector, PINSRWrri, &[vector, word, position.into()]));
    }
    let scalar = in_low_lane(selector, scalar);
    Some(match (lane.bits(), index) {
        (32, 0) => whole(selector, MOVSSrr, &[vector, scalar]),
        (32, _) => {
            // Exchanges the lane with the lowest, before and after replacing that.
            let exchange = Operand::Immediate((0b11_10_01_00 & !(3 << (2 * index))) | index);
            let exchanged = whole(selector, PSHUFDri, &[vector, exchange]);
            let replaced = whole(selector, MOVSSrr, &[exchanged, scalar]);
            whole(selector, PSHUFDri, &[replaced, exchange])
        }
        (_, 0) => whole(selector, MOVSDrr, &[vector, scalar]),
        _ => whole(selector, PUNPCKLQDQrr, &[vector, scalar]),
    })
}

fn merge_byte(selector: &mut Selector, word: Operand, byte: Operand, shift: i64) -> Operand {
    let kept = selector.emit(G_AND, Type::I32, &[word, (0xFF00 >> shift).into()]);
    let mut byte = selector.emit(MOVZX32rr8, Type::I32, &[byte]);
    if shift != 0 {
        byte = selector.emit(SHL32ri, Type::I32, &[byte, shift.into()]);
    }
    selector.emit(OR32rr, Type::I32, &[kept, byte])
}
