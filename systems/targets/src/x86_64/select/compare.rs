//! Comparisons, and what reads them. The flags are set right before each reader.

use clew_engine::Condition::{self, *};
use clew_engine::generic::*;
use clew_engine::{Instruction, Operand, Type, sign_extend, zero_extend};
use clew_machine::Selector;

use super::super::address::{fits_8, fits_32};
use super::super::legality::is_sse_float;
use super::super::opcodes::*;
use super::integer::{binary, overflowing, shift_amount};
use super::{by_size, by_width, float, x87};

/// How to read a comparison from the flags: it holds if any test does, or if none does.
#[derive(Clone, Copy)]
struct Verdict {
    test: FlagTest,
    /// Float equality needs the parity flag too.
    other_test: Option<FlagTest>,
    holds_if_none: bool,
}

impl From<FlagTest> for Verdict {
    fn from(test: FlagTest) -> Self {
        Self { test, other_test: None, holds_if_none: false }
    }
}

pub(super) fn value(selector: &mut Selector) {
    let verdict = set_flags(selector);
    let read = |selector: &mut Selector, test: FlagTest| {
        selector.emit(SETCCr, Type::I8, &[if verdict.holds_if_none { test.inverse() } else { test }.into()])
    };
    let mut answer = read(selector, verdict.test);
    if let Some(test) = verdict.other_test {
        let other = read(selector, test);
        answer = selector.emit(if verdict.holds_if_none { AND32rr } else { OR32rr }, Type::I32, &[answer, other]);
    }
    selector.finish(MOVZX32rr8, &[answer]);
}

/// Selects an addition or a subtraction of a comparison's answer, if the carry flag can hold that. False if not.
pub(super) fn count_by_carry(selector: &mut Selector) -> bool {
    let Some((count, mut test)) = selector.counted_comparison() else { return false };
    let (ty, condition, left, right) = (selector.ty(), test.input(0).condition(), test.input(1), test.input(2));
    let (carries_if_holds, compared) = match (condition, right) {
        (Some(UnsignedLess), _) => (true, [left, right]),
        (Some(UnsignedGreaterOrEqual), _) => (false, [left, right]),
        (Some(UnsignedGreater), Operand::Value(_)) => (true, [right, left]),
        (Some(UnsignedLessOrEqual), Operand::Value(_)) => (false, [right, left]),
        (Some(Equal | NotEqual), Operand::Immediate(0)) => (condition == Some(Equal), [left, 1.into()]),
        (Some(NoBitsShared | SomeBitsShared), _) => {
            let shared = selector.emit(G_AND, Type::integer(test.ty.bits().max(32)), &[left, right]);
            (condition == Some(NoBitsShared), [shared, 1.into()])
        }
        _ => return false,
    };
    let count = selector.register(count, ty);
    test.inputs_mut().copy_from_slice(&[UnsignedLess.into(), compared[0], compared[1]]);
    selector.in_place_of(test, set_flags);
    // To add the opposite of the carry is to add one and take the carry off.
    let adds_carry = carries_if_holds == (selector.original.opcode == G_ADD);
    let opcodes = if adds_carry { [ADC32ri, ADC64ri32] } else { [SBB32ri, SBB64ri32] };
    selector.finish(by_width(ty, opcodes), &[count, Operand::Immediate(if carries_if_holds { 0 } else { -1 })]);
    true
}

pub(super) fn branch(selector: &mut Selector) {
    if let Some((arithmetic, is_taken_on_overflow)) = selector.take_tested_overflow() {
        let (operation, test) = overflowing(&mut Selector::new(selector.function, selector.subtarget, arithmetic));
        let test = if is_taken_on_overflow { test } else { test.inverse() };
        selector.finish(JCC_1, &[selector.input(3), test.into()]);
        return selector.function.replace_equivalent(arithmetic, operation);
    }
    let verdict = set_flags(selector);
    let mut target = selector.input(3);
    if verdict.holds_if_none
        && let Some(jump) = selector.function.next(selector.entity)
    {
        let otherwise = selector.function.instruction(jump).input(0);
        selector.function.set_equivalent_input(jump, 0, std::mem::replace(&mut target, otherwise));
    }
    if let Some(test) = verdict.other_test {
        selector.effect(JCC_1, &[target, test.into()]);
    }
    selector.finish(JCC_1, &[target, verdict.test.into()]);
}

pub(super) fn select(selector: &mut Selector) {
    let ty = selector.result_type();
    let mut arms = [selector.input(3), selector.input(4)];
    if ty.is_integer() {
        let arms = arms.map(|arm| selector.register(arm, ty));
        let (opcode, inputs) = choose(selector, ty, arms);
        return selector.finish(opcode, &inputs);
    }
    if is_sse_float(ty) && ty == selector.ty() {
        return float::select_by_mask(selector);
    }
    if ty.is_float() && ty.bits() <= 64 {
        let bits = Type::integer(ty.bits().max(32));
        for arm in &mut arms {
            *arm = match *arm {
                Operand::Value(_) => selector.emit(by_width(bits, [MOVPDI2DIrr, MOVPQIto64rr]), bits, &[*arm]),
                constant => selector.register(constant, bits),
            };
        }
        let (opcode, inputs) = choose(selector, bits, arms);
        let chosen = selector.emit(opcode, bits, &inputs);
        return selector.finish(by_width(bits, [MOVDI2PDIrr, MOV64toPQIrr]), &[chosen]);
    }
    let masks = [-1, 0].map(|mask| selector.register(mask.into(), Type::I32));
    let (opcode, inputs) = choose(selector, Type::I32, masks);
    let mask = selector.emit(opcode, Type::I32, &inputs);
    let mask = selector.emit(MOVDI2PDIrr, float::WHOLE, &[mask]);
    let mask = selector.emit(PSHUFDri, float::WHOLE, &[mask, 0.into()]);
    let mask = if ty.bytes() > 16 { super::halves::join(selector, [mask; 2]) } else { mask };
    super::halves::at(selector, ty, |selector| float::blend(selector, mask, arms));
}

/// Compares, and gives the conditional move that completes the choice between two registers.
fn choose(selector: &mut Selector, ty: Type, [if_holds, if_not]: [Operand; 2]) -> (clew_engine::Opcode, [Operand; 3]) {
    let verdict = set_flags(selector);
    let opcode = by_width(ty, [CMOV32rr, CMOV64rr]);
    let (taken, mut kept) = if verdict.holds_if_none { (if_not, if_holds) } else { (if_holds, if_not) };
    if let Some(test) = verdict.other_test {
        kept = selector.emit(opcode, ty, &[kept, taken, test.into()]);
    }
    (opcode, [kept, taken, verdict.test.into()])
}

/// The condition and the two operands that the instruction's inputs start with.
pub(super) fn comparison(selector: &Selector) -> (Condition, Operand, Operand) {
    (selector.input(0).condition().unwrap_or(Equal), selector.input(1), selector.input(2))
}

fn set_flags(selector: &mut Selector) -> Verdict {
    let (condition, left, right) = match comparison(selector) {
        (condition, left @ Operand::Immediate(_), right) => (condition.swapped(), right, left),
        unchanged => unchanged,
    };
    match condition {
        NoBitsShared => test_bits(selector, left, right).into(),
        SomeBitsShared => test_bits(selector, left, right).inverse().into(),
        _ if condition.is_float() => compare_floats(selector, condition, left, right),
        _ => compare_integers(selector, condition, left, right).into(),
    }
}

fn compare_integers(selector: &mut Selector, condition: Condition, mut left: Operand, mut right: Operand) -> FlagTest {
    let mut ty = selector.ty();
    let mut test = flag_test(condition);
    if let Operand::Immediate(mut value) = right {
        // Comparing with zero is shorter, and often needless.
        (test, value) = match (condition, sign_extend(value, ty.bits())) {
            (SignedLess, 0) | (SignedLessOrEqual, -1) => (FlagTest::SIGN, 0),
            (SignedGreaterOrEqual, 0) | (SignedGreater, -1) => (FlagTest::SIGN.inverse(), 0),
            (SignedLess, 1) => (FlagTest::GREATER.inverse(), 0),
            (SignedGreaterOrEqual, 1) => (FlagTest::GREATER, 0),
            (_, value) => (test, value),
        };
        // A narrow load can only be folded into a comparison of its own width.
        if let Some(loaded) = selector.sole_producer(left, G_LOAD).map(|load| load.ty)
            && loaded.bits() < ty.bits()
            && !condition.is_signed()
            && zero_extend(value, loaded.bits()) == value
        {
            ty = loaded;
            value = sign_extend(value, loaded.bits());
        }
        // A 16-bit immediate stalls the decoder.
        if ty == Type::I16 && !fits_8(value) {
            let is_signed = condition.is_signed();
            let source = selector.register(left, ty);
            if is_signed || selector.producer(left, G_LOAD).is_none_or(|load| load.ty != ty) {
                left = selector.emit(if is_signed { MOVSX32rr16 } else { MOVZX32rr16 }, Type::I32, &[source]);
            }
            ty = Type::I32;
            value = if is_signed { value } else { zero_extend(value, 16) };
        }
        right = value.into();
    }
    let (opcode, inputs) = binary(selector, by_size(ty, [CMP8rr, CMP16rr, CMP32rr, CMP64rr]), ty, [left, right]);
    selector.effect(opcode, &inputs);
    test
}

fn flag_test(condition: Condition) -> FlagTest {
    match condition {
        Equal => FlagTest::EQUAL,
        SignedLess => FlagTest::LESS,
        SignedGreater => FlagTest::GREATER,
        UnsignedLess => FlagTest::BELOW,
        UnsignedGreater => FlagTest::ABOVE,
        _ => flag_test(condition.inverse()).inverse(),
    }
}

/// The test that holds if the two share no bit.
fn test_bits(selector: &mut Selector, left: Operand, right: Operand) -> FlagTest {
    let ty = selector.ty();
    if let Some((bits, position)) = variable_bit(selector, left, right) {
        let inputs = [bits, shift_amount(selector, position, ty)].map(|input| selector.register(input, ty));
        selector.effect(by_width(ty, [BT32rr, BT64rr]), &inputs);
        return FlagTest::BELOW.inverse();
    }
    let left = selector.register(left, ty);
    match right.immediate().map(|mask| zero_extend(mask, ty.bits())) {
        Some(mask @ 0..=0xFF) => selector.effect(TEST8ri, &[left, sign_extend(mask, 8).into()]),
        Some(mask @ 0..=0xFFFF_FFFF) => selector.effect(TEST32ri, &[left, sign_extend(mask, 32).into()]),
        Some(mask) if fits_32(mask) => selector.effect(TEST64ri32, &[left, mask.into()]),
        Some(mask) if mask.count_ones() == 1 => {
            selector.effect(BT64ri8, &[left, i64::from(mask.trailing_zeros()).into()]);
            return FlagTest::BELOW.inverse();
        }
        _ => {
            let right = selector.register(right, ty);
            selector.effect(by_size(ty, [TEST8rr, TEST16rr, TEST32rr, TEST64rr]), &[left, right]);
        }
    }
    FlagTest::EQUAL
}

/// `bits` and `position`, if the two are `bits >> position` and 1, or `bits` and `1 << position`.
fn variable_bit(selector: &Selector, left: Operand, right: Operand) -> Option<(Operand, Operand)> {
    let is_variable = |shift: &&Instruction| shift.ty == selector.ty() && shift.input(1).value().is_some();
    let shift = |operand, opcode| selector.sole_producer(operand, opcode).filter(is_variable);
    if right == 1.into()
        && let Some(shifted_down) = shift(left, G_LSHR)
    {
        return Some((shifted_down.input(0), shifted_down.input(1)));
    }
    for (mask, bits) in [(left, right), (right, left)] {
        if let Some(shifted_up) = shift(mask, G_SHL)
            && shifted_up.input(0) == 1.into()
        {
            return Some((bits, shifted_up.input(1)));
        }
    }
    None
}

/// An unordered comparison sets the zero, parity and carry flags.
fn compare_floats(selector: &mut Selector, condition: Condition, left: Operand, right: Operand) -> Verdict {
    let (condition, inputs) = match condition {
        OrderedLess | OrderedLessOrEqual | UnorderedGreater | UnorderedGreaterOrEqual => {
            (condition.swapped(), [right, left])
        }
        _ => (condition, [left, right]),
    };
    if selector.ty() == Type::F80 {
        x87::compare(selector, inputs);
    } else {
        let (opcode, inputs) = float::binary(selector, by_width(selector.ty(), [UCOMISSrr, UCOMISDrr]), inputs);
        selector.effect(opcode, &inputs);
    }
    let unequal = Verdict { other_test: Some(FlagTest::EQUAL.inverse()), ..FlagTest::PARITY.into() };
    match condition {
        OrderedEqual => Verdict { holds_if_none: true, ..unequal },
        UnorderedNotEqual => unequal,
        UnorderedEqual => FlagTest::EQUAL.into(),
        OrderedNotEqual => FlagTest::EQUAL.inverse().into(),
        OrderedGreater => FlagTest::ABOVE.into(),
        UnorderedLessOrEqual => FlagTest::ABOVE.inverse().into(),
        UnorderedLess => FlagTest::BELOW.into(),
        OrderedGreaterOrEqual => FlagTest::BELOW.inverse().into(),
        Unordered => FlagTest::PARITY.into(),
        _ => FlagTest::PARITY.inverse().into(),
    }
}
