//! Vectors of 32 bytes as two halves, between which few instructions move anything.

use clew_engine::generic::*;
use clew_engine::{Operand, Type};
use clew_machine::Selector;
use clew_machine::features::Features;
use smallvec::SmallVec;

use super::super::opcodes::*;
use super::float::WHOLE;
use super::shuffle::{self, Mask};
use super::vector::{has, whole};

pub(super) const WIDE: Type = Type::I32.vector(8);

/// Where each byte of a result comes from. The second source's bytes count from 32.
pub(super) type WideMask = [Option<u8>; 32];

/// Has what follows work on the registers that hold that type.
pub(super) fn at<Outcome>(selector: &mut Selector, ty: Type, work: impl FnOnce(&mut Selector) -> Outcome) -> Outcome {
    let own = std::mem::replace(&mut selector.original.ty, ty);
    let outcome = work(selector);
    selector.original.ty = own;
    outcome
}

pub(super) fn half_of(selector: &mut Selector, vector: Operand, half: usize) -> Operand {
    match half {
        0 => selector.emit(COPY, WHOLE, &[vector]),
        _ => selector.emit(VEXTRACTF128rri, WHOLE, &[vector, 1.into()]),
    }
}

pub(super) fn join(selector: &mut Selector, [low, high]: [Operand; 2]) -> Operand {
    selector.emit(VINSERTF128rri, WIDE, &[low, high, 1.into()])
}

/// Does a lanewise operation, whose operands and result all have 32 bytes, on each half.
pub(super) fn by_halves(selector: &mut Selector) -> Operand {
    let (original, result) = (selector.original.clone(), selector.result_type());
    let halved = |ty: Type| ty.vector(ty.lanes() / 2);
    let halves = [0, 1].map(|half| {
        let part = |&input: &Operand| if input.value().is_some() { half_of(selector, input, half) } else { input };
        let inputs: SmallVec<[Operand; 4]> = original.inputs().iter().map(part).collect();
        selector.function.before(selector.entity).convert(original.opcode, halved(original.ty), halved(result), &inputs)
    });
    join(selector, halves)
}

/// A shuffle whose sources or result have 32 bytes.
pub(super) fn shuffle(selector: &mut Selector, mask: WideMask, sources: [Operand; 2]) -> Operand {
    let (low, high) = mask.split_at(16);
    if high.iter().all(Option::is_none) {
        return across(selector, mask, sources).unwrap_or_else(|| one_half(selector, low, sources));
    }
    let drawn = [halves_in(low), halves_in(high)];
    let is_within = drawn.iter().zip(0..).all(|(halves, place)| halves.iter().all(|half| half % 2 == place));
    let is_in_order = mask.iter().zip(0..).all(|(byte, place)| byte.is_none_or(|byte| byte % 16 == place % 16));
    if is_in_order && drawn.iter().all(|halves| halves.len() <= 1) {
        return arrange(selector, drawn.map(|halves| halves.first().copied()), sources);
    }
    let crossing = if is_within { None } else { across(selector, mask, sources) };
    if let Some(shuffled) = crossing {
        return shuffled;
    }
    if !has(selector, Features::AVX2) || drawn.iter().any(|halves| halves.len() > 2) {
        let halves = [low, high].map(|half| one_half(selector, half, sources));
        return join(selector, halves);
    }
    // Brings each half under the half of the result that draws on it.
    let slot_of = |byte: u8, place: usize| if is_within { byte / 32 } else { u8::from(drawn[place][0] != byte / 16) };
    let is_second_used = drawn.iter().any(|halves| halves.len() > 1);
    let mut arranged = sources;
    for slot in (0..if is_second_used { 2 } else { 1 }).filter(|_| !is_within) {
        arranged[slot] = arrange(selector, [0, 1].map(|place| drawn[place].get(slot).copied()), sources);
    }
    let masks = [0, 1]
        .map(|place| Mask::of(|index| mask[16 * place + index].map(|byte| slot_of(byte, place) * 16 + byte % 16)));
    at(selector, WIDE, |selector| match masks[0].merged(masks[1]) {
        Some(common) => shuffle::within_halves(selector, common, arranged),
        None => shuffle::by_tables(selector, &masks, arranged),
    })
}

/// The halves of the sources that some bytes come from, numbered from 0 to 3, in the order of their first use.
fn halves_in(bytes: &[Option<u8>]) -> SmallVec<[u8; 4]> {
    let mut halves = SmallVec::new();
    for half in bytes.iter().flatten().map(|byte| byte / 16) {
        if !halves.contains(&half) {
            halves.push(half);
        }
    }
    halves
}

/// The vector of two whole halves.
fn arrange(selector: &mut Selector, [low, high]: [Option<u8>; 2], sources: [Operand; 2]) -> Operand {
    let (low, high) = (low.or(high.map(|half| half & 2)).unwrap_or(0), high.or(low.map(|half| half | 1)).unwrap_or(1));
    let [first, second] = [low, high].map(|half| sources[usize::from(half / 2)]);
    match (low % 2, high % 2) {
        (0, 1) if first == second => first,
        (0, 0) => join(selector, [first, second]),
        (low, high) => selector.emit(VPERM2F128rri, WIDE, &[first, second, i64::from(low | (2 + high) << 4).into()]),
    }
}

/// One instruction of AVX2 that takes lanes from anywhere in one source.
fn across(selector: &mut Selector, mask: WideMask, sources: [Operand; 2]) -> Option<Operand> {
    let source = shuffle::common_group(&mask, 32, 0).filter(|_| has(selector, Features::AVX2))?;
    let (source, mask) = (sources[usize::from(source)], mask.map(|byte| Some(byte? % 32)));
    if mask[16..].iter().all(Option::is_none) && halves_in(&mask).len() <= 1 {
        return None;
    }
    at(selector, WIDE, |selector| {
        if let Some(opcode) = shuffle::broadcast_of_first(&mask) {
            return Some(whole(selector, opcode, &[source]));
        }
        if let Some(lanes) = shuffle::in_lanes(&mask, 8) {
            return Some(selector.emit(VPERMQYri, WIDE, &[source, shuffle::control(&lanes)]));
        }
        let indexes: Vec<u8> =
            shuffle::in_lanes(&mask, 4)?.iter().flat_map(|lane| [lane.unwrap_or(0), 0, 0, 0]).collect();
        let indexes = shuffle::constant(selector, &indexes);
        Some(selector.emit(VPERMDYrr, WIDE, &[indexes, source]))
    })
}

/// Sixteen bytes from anywhere.
fn one_half(selector: &mut Selector, bytes: &[Option<u8>], sources: [Operand; 2]) -> Operand {
    let drawn = halves_in(bytes);
    at(selector, WHOLE, |selector| {
        let mut from_pair = |pair: &[u8]| {
            let parts = [0, pair.len().saturating_sub(1)].map(|index| pair.get(index).copied().unwrap_or(0));
            let mask = Mask::of(|index| {
                bytes[index]
                    .and_then(|byte| Some(pair.iter().position(|&half| half == byte / 16)? as u8 * 16 + byte % 16))
            });
            let parts = parts.map(|half| half_of(selector, sources[usize::from(half / 2)], usize::from(half % 2)));
            shuffle::within_halves(selector, mask, parts)
        };
        if drawn.len() <= 2 {
            return from_pair(&drawn);
        }
        let parts = [from_pair(&drawn[..2]), from_pair(&drawn[2..])];
        let blend = Mask::of(|index| {
            bytes[index].map(|byte| index as u8 + if drawn[..2].contains(&(byte / 16)) { 0 } else { 16 })
        });
        shuffle::within_halves(selector, blend, parts)
    })
}
