//! Moves between scalars and the lanes of a vector, and reductions.

use clew_engine::generic::*;
use clew_engine::{Opcode, Operand, Type};
use clew_machine::Selector;
use smallvec::SmallVec;

use super::super::moves::float_move;
use super::super::opcodes::*;
use super::constant::from_bytes;
use super::operands::source;
use super::vector::{arranged, bytewise};

pub(super) fn build(selector: &mut Selector) {
    let ty = selector.ty();
    let lanes = SmallVec::<[Operand; 16]>::from_slice(selector.original.inputs());
    let is_constant = |lane: &Operand| matches!(lane, Operand::Immediate(_) | Operand::Undefined);
    if lanes.iter().all(is_constant) {
        let bytes =
            |lane: &Operand| lane.immediate().unwrap_or(0).to_le_bytes().into_iter().take(ty.lane().bytes() as usize);
        return from_bytes(selector, &lanes.iter().flat_map(bytes).collect::<SmallVec<[u8; 16]>>());
    }
    // Every lane starts as the constants, or as the first value.
    let first = lanes.iter().copied().find(|lane| !is_constant(lane)).unwrap_or(Operand::Undefined);
    let has_constants = lanes.iter().filter(|lane| lane.immediate().is_some()).count() > 1;
    let is_set =
        |lane: Operand| lane == Operand::Undefined || if has_constants { is_constant(&lane) } else { lane == first };
    let mut vector = if has_constants {
        let constants: SmallVec<[Operand; 16]> =
            lanes.iter().map(|&lane| if is_set(lane) { lane } else { 0.into() }).collect();
        selector.emit(G_BUILD_VECTOR, ty, &constants)
    } else {
        let scalar = selector.register(first, ty.lane());
        if ty.lane().is_float() {
            selector.emit(arranged(DUPv8i8lane, ty), ty, &[scalar, 0.into()])
        } else {
            selector.emit(arranged(DUPv8i8gpr, ty), ty, &[scalar])
        }
    };
    for (index, &lane) in (0..).zip(&lanes).filter(|&(_, &lane)| !is_set(lane)) {
        vector = with_lane(selector, vector, index.into(), lane);
    }
    selector.finish_as(vector);
}

pub(super) fn insert(selector: &mut Selector) {
    let vector = selector.input_register(0);
    let changed = with_lane(selector, vector, selector.input(2), selector.input(1));
    selector.finish_as(changed);
}

fn with_lane(selector: &mut Selector, vector: Operand, index: Operand, lane: Operand) -> Operand {
    let ty = selector.ty();
    let form = Form::of_lanes(ty.lane().bytes(), 16);
    let scalar = source(selector, lane, ty.lane());
    if ty.lane().is_float() {
        selector.emit(in_form(INSvi32lane, form), ty, &[vector, index, scalar, 0.into()])
    } else {
        selector.emit(in_form(INSvi8gpr, form), ty, &[vector, index, scalar])
    }
}

pub(super) fn extract(selector: &mut Selector) {
    let lane = selector.ty().lane();
    let vector = selector.input_register(0);
    let index = selector.input(1);
    match index {
        Operand::Immediate(0) => selector.finish(float_move(lane.is_float(), true, lane.bits()), &[vector]),
        _ if lane.is_float() => selector.finish(in_form(DUPi32, Form::of_lanes(lane.bytes(), 16)), &[vector, index]),
        _ => selector.finish(in_form(UMOVvi8, Form::of_lanes(lane.bytes(), 8)), &[vector, index]),
    }
}

/// Of at least four integers that fill 8 or 16 bytes.
pub(super) fn reduce(selector: &mut Selector) {
    let ty = selector.ty();
    let vector = selector.input_register(0);
    let opcode = Opcode(selector.input(1).immediate().unwrap_or_default() as u16);
    let across = match opcode {
        G_ADD => Some(ADDVv8i8v),
        G_SMAX => Some(SMAXVv8i8v),
        G_SMIN => Some(SMINVv8i8v),
        G_UMAX => Some(UMAXVv8i8v),
        G_UMIN => Some(UMINVv8i8v),
        _ => None,
    };
    let reduced = match across {
        Some(across) => selector.emit(arranged(across, ty), Type::F32, &[vector]),
        None => (0..ty.lanes().ilog2()).fold(vector, |vector, step| {
            let half = i64::from(ty.bytes() >> (step + 1)).into();
            let upper = selector.emit(bytewise(EXTv8i8, ty), ty, &[vector, vector, half]);
            selector.emit(opcode, ty, &[vector, upper])
        }),
    };
    selector.finish(FMOVSWr, &[reduced]);
}
