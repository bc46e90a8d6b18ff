//! The patterns on integers that POPCNT, LZCNT, BMI and MOVBE have.

use clew_engine::generic::*;
use clew_engine::{Opcode, Operand, Type};
use clew_machine::Selector;
use clew_machine::features::Features;
use smallvec::{SmallVec, smallvec};

use super::super::opcodes::*;
use super::by_width;
use super::integer::shift_amount;

type Choice = ([Opcode; 2], SmallVec<[Operand; 2]>);

/// Selects an instruction if one of those extensions does better than the base has it.
#[inline]
pub(super) fn select(selector: &mut Selector) -> bool {
    let (ty, features) = (selector.ty(), selector.subtarget.features);
    if !features.intersects(Features::POPCNT | Features::LZCNT | Features::BMI | Features::BMI2 | Features::MOVBE)
        || ty.bits() < 32
    {
        return false;
    }
    let Some((opcodes, mut inputs)) = choose(selector, features) else { return false };
    let registers = if opcodes[0] == RORX32ri { 1 } else { inputs.len() };
    for input in &mut inputs[..registers] {
        *input = selector.register(*input, ty);
    }
    selector.finish(by_width(ty, opcodes), &inputs);
    true
}

fn choose(selector: &Selector, features: Features) -> Option<Choice> {
    let (ty, [first, second]) = (selector.ty(), [selector.input(0), selector.input(1)]);
    let shift = |opcodes| {
        second
            .value()
            .map(|_| (opcodes, smallvec![shift_amount(selector, second, ty), first]))
            .filter(|(_, inputs): &Choice| inputs[0].value().is_some())
    };
    let rotation = |amount: i64| ([RORX32ri, RORX64ri], smallvec![first, amount.rem_euclid(ty.bits().into()).into()]);
    match selector.original.opcode {
        G_CTPOP => Some(([POPCNT32rr, POPCNT64rr], smallvec![first])),
        G_CTLZ if features.contains(Features::LZCNT) => Some(([LZCNT32rr, LZCNT64rr], smallvec![first])),
        G_CTTZ if features.contains(Features::BMI) => Some(([TZCNT32rr, TZCNT64rr], smallvec![first])),
        G_BSWAP if features.contains(Features::MOVBE) => Some(([BSWAP32r_MOVBE, BSWAP64r_MOVBE], smallvec![first])),
        G_AND if features.contains(Features::BMI) => {
            conjunction(selector, [first, second]).or_else(|| conjunction(selector, [second, first]))
        }
        _ if !features.contains(Features::BMI2) => None,
        G_SHL => shift([SHLX32rr, SHLX64rr]),
        G_LSHR => shift([SHRX32rr, SHRX64rr]),
        G_ASHR => shift([SARX32rr, SARX64rr]),
        G_ROTL => second.immediate().map(|amount| rotation(amount.wrapping_neg())),
        G_ROTR => second.immediate().map(rotation),
        _ => None,
    }
}

fn conjunction(selector: &Selector, [kept, mask]: [Operand; 2]) -> Option<Choice> {
    let ty: Type = selector.ty();
    kept.value()?;
    let made_by = |operand, opcode| {
        selector
            .sole_producer(operand, opcode)
            .filter(|producer| producer.ty == ty)
            .map(|producer| [producer.input(0), producer.input(1)])
    };
    // A shift by the width or more is poison, but `bzhi` would differ from the shift that masks its amount.
    let low_bits = |shifted, number: i64| match made_by(shifted, G_SHL)? {
        [Operand::Immediate(own), count @ Operand::Value(_)]
            if own == number && selector.subtarget.features.contains(Features::BMI2) =>
        {
            (selector.producer(count, G_AND).is_some() || selector.producer(count, G_ZEXT).is_some())
                .then(|| ([BZHI32rr, BZHI64rr], smallvec![count, kept]))
        }
        _ => None,
    };
    match (made_by(mask, G_XOR), made_by(mask, G_ADD), made_by(mask, G_SUB)) {
        (Some([inverted, Operand::Immediate(-1)]), ..) => {
            low_bits(inverted, -1).or(Some(([ANDN32rr, ANDN64rr], smallvec![inverted, kept])))
        }
        (_, Some([same, Operand::Immediate(-1)]), _) if same == kept => Some(([BLSR32rr, BLSR64rr], smallvec![kept])),
        (_, Some([shifted, Operand::Immediate(-1)]), _) => low_bits(shifted, 1),
        (.., Some([Operand::Immediate(0), same])) if same == kept => Some(([BLSI32rr, BLSI64rr], smallvec![kept])),
        _ => None,
    }
}
