//! Products of lanes that no one instruction makes. Those of 64 bits are made of the products of their halves.

use std::ops::RangeInclusive;

use clew_engine::generic::*;
use clew_engine::{Operand, Type, sign_extend};
use clew_machine::Selector;
use clew_machine::features::Features;

use super::super::opcodes::*;
use super::vector::{has, whole};
use super::{float, lanes};

/// How many instructions are looked through for bits that are zero.
const MAX_DEPTH: u32 = 4;

/// The product with a constant that is the sum or the difference of two powers of two.
pub(super) fn by_shifts(selector: &mut Selector) -> Option<Operand> {
    let ty = selector.ty();
    let constant = sign_extend(selector.input(1).immediate()?, ty.lane().bits());
    let low = constant & constant.wrapping_neg();
    let mut candidates = [(G_ADD, constant.wrapping_sub(low)), (G_SUB, constant.wrapping_add(low))].into_iter();
    let (opcode, high) =
        candidates.find(|&(_, high)| high > 0 && high.count_ones() == 1 && high.ilog2() < ty.lane().bits())?;
    let source = selector.input_register(0);
    let terms = [high, low].map(|power| match power.trailing_zeros() {
        0 => source,
        amount => selector.emit(G_SHL, ty, &[source, i64::from(amount).into()]),
    });
    Some(selector.emit(opcode, ty, &terms))
}

/// A product of 32-bit lanes that hold words.
pub(super) fn of_short_factors(selector: &mut Selector) -> Option<Operand> {
    let ty = selector.ty();
    if ty.lane() != Type::I32 {
        return None;
    }
    let ranges =
        [range_of(selector, selector.input(0), ty, MAX_DEPTH)?, range_of(selector, selector.input(1), ty, MAX_DEPTH)?];
    let are_within = |least, most| ranges.iter().all(|range| least <= *range.start() && *range.end() <= most);
    let are_signed = are_within(i16::MIN.into(), i16::MAX.into());
    if !are_signed && !are_within(0, u16::MAX.into()) {
        return None;
    }
    let mut factors = [0, 1].map(|input| selector.input_register(input));
    if !are_signed {
        let [low, high] = [PMULLWrr, PMULHUWrr].map(|half| whole(selector, half, &factors));
        let raised = whole(selector, PSLLDri, &[high, 16.into()]);
        return Some(whole(selector, PORrr, &[raised, low]));
    }
    // The instruction adds the product of the upper words, which must be zero.
    if ranges.iter().all(|range| *range.start() < 0) {
        factors[0] = selector.emit(G_AND, ty, &[factors[0], 0xFFFF.into()]);
    }
    Some(whole(selector, PMADDWDrr, &factors))
}

/// The signed numbers that an operand, or each of its lanes, may be when it is read as `ty`, of at most 32 bits each.
fn range_of(selector: &Selector, operand: Operand, ty: Type, depth: u32) -> Option<RangeInclusive<i64>> {
    if let Some(constant) = operand.immediate().map(|constant| sign_extend(constant, ty.lane().bits())) {
        return Some(constant..=constant);
    }
    let (_, producer) = selector.function.producer(operand)?;
    if depth == 0 || selector.function.type_of(operand.value()?) != ty {
        return None;
    }
    let (bits, width) = (producer.ty.lane().bits(), ty.lane().bits());
    let most = |input| {
        let range = range_of(selector, producer.input(input), ty, depth - 1)?;
        (*range.start() >= 0).then_some(*range.end())
    };
    match producer.opcode {
        G_ZEXT | G_LOAD if bits < width => {
            let inner =
                (producer.opcode == G_ZEXT).then(|| range_of(selector, producer.input(0), producer.ty, depth - 1));
            Some(inner.flatten().filter(|range| *range.start() >= 0).unwrap_or(0..=(1 << bits) - 1))
        }
        G_SEXT | G_SEXTLOAD if bits < width => Some(-1 << (bits - 1)..=(1 << (bits - 1)) - 1),
        G_SHUFFLE if producer.input(1) == producer.input(0) => {
            range_of(selector, producer.input(0), producer.ty, depth - 1)
        }
        _ if producer.ty != ty => None,
        G_AND => Some(0..=most(1).or_else(|| most(0))?),
        G_OR | G_XOR => Some(0..=((most(0)? | most(1)?) as u64 + 1).next_power_of_two() as i64 - 1),
        G_SUB => Some(producer.input(0).immediate()?.checked_sub(most(1)?)?..=most(0)?),
        G_LSHR => {
            Some(0..=((1 << width) - 1) >> producer.input(1).immediate().filter(|amount| (1..32).contains(amount))?)
        }
        G_BUILD_VECTOR => range_of(selector, lanes::repeated_lane(selector, operand)?, ty.lane(), depth - 1),
        _ => None,
    }
}

/// What a factor's low halves must be multiplied as, if they are all of it; and a value that has those halves.
fn low_halves(selector: &Selector, factor: Operand) -> Option<(bool, Operand)> {
    let (_, producer) =
        selector.function.producer(factor).filter(|(_, producer)| producer.ty.lanes() == selector.ty().lanes())?;
    let is_whole = producer.ty == selector.ty();
    match (producer.opcode, producer.input(1)) {
        (G_AND, Operand::Immediate(0xFFFF_FFFF)) if is_whole => Some((false, producer.input(0))),
        (G_LSHR, Operand::Immediate(32..64)) if is_whole => Some((false, factor)),
        (G_ZEXT | G_SEXT, _)
            if producer.ty.lane().bits() <= 32 && selector.function.type_of(factor.value()?) == selector.ty() =>
        {
            Some((producer.opcode == G_SEXT, factor))
        }
        (G_ASHR, Operand::Immediate(32)) if is_whole => {
            let raised = selector
                .producer(producer.input(0), G_SHL)
                .filter(|shift| shift.ty == producer.ty && shift.input(1) == Operand::Immediate(32));
            Some((true, raised.map_or(factor, |shift| shift.input(0))))
        }
        _ => None,
    }
}

/// Of the three products of halves, those of upper halves that are known to be zero are left out.
pub(super) fn multiply_doublewords(selector: &mut Selector) -> Operand {
    if let Some(constant) = selector.input(1).immediate().filter(|&constant| constant as u32 == 0) {
        let factors = [selector.input_register(0), selector.register((constant >> 32).into(), selector.ty())];
        let product = whole(selector, PMULUDQrr, &factors);
        return whole(selector, PSLLQri, &[product, 32.into()]);
    }
    let known = [0, 1].map(|index| selector.input(index)).map(|factor| {
        let is_zero = |word| is_zero_word(selector, factor, selector.ty(), word, MAX_DEPTH);
        let is_small = (0..selector.ty().lanes()).all(|lane| is_zero(2 * lane + 1));
        low_halves(selector, factor).or_else(|| is_small.then(|| (false, unmasked(selector, factor).unwrap_or(factor))))
    });
    if let [Some((true, left)), Some((true, right))] = known
        && has(selector, Features::SSE4_1)
    {
        return float::emit_binary(selector, PMULDQrr, [left, right]);
    }
    let known = known.map(|known| known.filter(|&(is_signed, _)| !is_signed));
    let factors = [0, 1]
        .map(|index| selector.register(known[index].map_or(selector.input(index), |(_, low)| low), selector.ty()));
    let lower = whole(selector, PMULUDQrr, &factors);
    let mut crossed = None;
    for index in (0..2).filter(|&index| known[index].is_none()) {
        let upper = whole(selector, PSRLQri, &[factors[index], 32.into()]);
        let product = whole(selector, PMULUDQrr, &[upper, factors[1 - index]]);
        crossed = Some(crossed.map_or(product, |other| whole(selector, PADDQrr, &[other, product])));
    }
    let Some(crossed) = crossed else { return lower };
    let upper = whole(selector, PSLLQri, &[crossed, 32.into()]);
    whole(selector, PADDQrr, &[lower, upper])
}

/// A shuffle without the mask before it, if that changes no low half.
fn unmasked(selector: &mut Selector, factor: Operand) -> Option<Operand> {
    let shuffle = selector.sole_producer(factor, G_SHUFFLE).filter(|shuffle| shuffle.ty.lane() == Type::I32)?;
    let masked = selector.producer(shuffle.input(0), G_AND).filter(|masked| masked.ty == shuffle.ty)?;
    let mask = selector.producer(masked.input(1), G_BUILD_VECTOR).filter(|mask| mask.ty == shuffle.ty)?;
    let mask_of = |lane: &Operand| mask.inputs().get(usize::try_from(lane.immediate()?).ok()?);
    let keeps_low_halves = shuffle.inputs()[2..].iter().step_by(2).all(|lane| mask_of(lane) == Some(&(-1).into()));
    let (ty, inputs) = (shuffle.ty, [&[masked.input(0)], &shuffle.inputs()[1..]].concat());
    (keeps_low_halves && ty.bits() == selector.ty().bits()).then(|| selector.emit(G_SHUFFLE, ty, &inputs))
}

/// Whether 32 bits of a vector that is read as `ty` are known to be zero. LLVM may move the mask of `_mm_mul_epu32` to
/// before a shuffle.
fn is_zero_word(selector: &Selector, vector: Operand, ty: Type, word: u32, depth: u32) -> bool {
    let is_zero = |lane: Operand, ty: Type| {
        let shift = if ty.lane().bits() == 64 { 32 * (word % 2) } else { 0 };
        lane.immediate().is_some_and(|bits| (bits >> shift) as u32 == 0)
    };
    let Some((_, producer)) = selector.function.producer(vector) else { return is_zero(vector, ty) };
    let (own, words) = (producer.ty, producer.ty.lane().bits() / 32);
    let is_as_wide = producer.value().is_some_and(|value| selector.function.type_of(value).bits() == ty.bits());
    if depth == 0 || !is_as_wide || own.bits() != ty.bits() || !own.is_vector() || !matches!(own.lane().bits(), 32 | 64)
    {
        return false;
    }
    let in_input = |input, word| is_zero_word(selector, producer.input(input), own, word, depth - 1);
    match producer.opcode {
        G_BUILD_VECTOR => is_zero(producer.input((word / words) as usize), own),
        G_AND => in_input(0, word) || in_input(1, word),
        G_SHUFFLE => {
            let source =
                producer.input(2 + (word / words) as usize).immediate().and_then(|lane| u32::try_from(lane).ok());
            source
                .is_some_and(|lane| in_input((lane / own.lanes()) as usize, lane % own.lanes() * words + word % words))
        }
        _ => false,
    }
}
