//! Integer arithmetic.

use clew_engine::generic::*;
use clew_engine::{Effects, Entity, Fault, Flags, Instruction, Opcode, Operand, Type, sign_extend, zero_extend};
use clew_machine::Selector;
use clew_machine::features::Features;

use super::super::address::fits_32;
use super::super::opcodes::*;
use super::super::registers::{RAX, RCX, RDX};
use super::{by_size, by_width, compare};

const ADD: [Opcode; 2] = [ADD32rr, ADD64rr];
const SUB: [Opcode; 2] = [SUB32rr, SUB64rr];
const MUL: [Opcode; 2] = [MUL32r, MUL64r];

pub(super) fn select(selector: &mut Selector) -> Result<(), Fault> {
    let ty = selector.ty();
    let opcode = selector.original.opcode;
    let is_commutative = selector.function.info(opcode).effects.contains(Effects::COMMUTATIVE);
    if is_commutative && selector.input(0).immediate().is_some() {
        selector.original.inputs_mut().swap(0, 1);
    }
    match (opcode, selector.input(0).immediate(), selector.input(1).immediate()) {
        (G_ADD | G_SUB, None, None) if compare::count_by_carry(selector) => {}
        (G_ADD, ..) => finish_binary(selector, ADD),
        (G_SUB, Some(0), _) => finish_unary(selector, [NEG32r, NEG64r], 1),
        // An addition can become a `lea`, which needs no copy.
        (G_SUB, _, Some(amount)) if amount != i64::from(i32::MIN) => {
            selector.original.inputs_mut()[1] = amount.wrapping_neg().into();
            finish_binary(selector, ADD);
        }
        (G_OR, ..) if selector.original.flags.contains(Flags::EXACT) => finish_binary(selector, ADD),
        (G_SUB, ..) => finish_binary(selector, SUB),
        (G_MUL, ..) => finish_chosen(selector, multiplication),
        (G_AND, _, Some(mask)) => and_mask(selector, zero_extend(mask, ty.bits())),
        (G_AND, ..) => finish_binary(selector, [AND32rr, AND64rr]),
        (G_OR, ..) => finish_binary(selector, [OR32rr, OR64rr]),
        (G_XOR, _, Some(-1)) => finish_unary(selector, [NOT32r, NOT64r], 0),
        // The logarithm, which is what the processor gives.
        (G_XOR, _, Some(top))
            if top == i64::from(ty.bits()) - 1
                && let Some(zeros) =
                    selector.sole_producer(selector.input(0), G_CTLZ).filter(|zeros| zeros.ty == ty)
                && zeros.input(0).value().is_some()
                && !selector.subtarget.features.contains(Features::LZCNT) =>
        {
            let source = zeros.input(0);
            let if_zero = selector.register((2 * top + 1).into(), ty);
            selector.finish(by_width(ty, [BSR32rr, BSR64rr]), &[if_zero, source]);
        }
        (G_XOR, ..) => finish_binary(selector, [XOR32rr, XOR64rr]),
        (G_SHL, _, Some(1)) => {
            let source = selector.input_register(0);
            selector.finish(by_width(ty, ADD), &[source, source]);
        }
        (G_SHL, ..) => shift(selector, by_width(ty, [SHL32ri, SHL64ri]), by_width(ty, [SHL32rCL, SHL64rCL])),
        (G_LSHR, ..) => shift(selector, by_width(ty, [SHR32ri, SHR64ri]), by_width(ty, [SHR32rCL, SHR64rCL])),
        (G_ASHR, ..) => shift(selector, by_width(ty, [SAR32ri, SAR64ri]), by_width(ty, [SAR32rCL, SAR64rCL])),
        (G_ROTL | G_ROTR, ..) => rotate(selector),
        (G_FSHL | G_FSHR, ..) => funnel_shift(selector),
        (G_ZEXT | G_SEXT, ..) => extend(selector),
        (G_SDIV | G_UDIV | G_SREM | G_UREM, ..) => divide(selector),
        (G_UMULH, ..) => multiply_high(selector, MUL),
        (G_SMULH, ..) => multiply_high(selector, [IMUL32r, IMUL64r]),
        (G_ADD_PAIR, ..) => pair(selector, ADD64rr, ADC64rr),
        (G_SUB_PAIR, ..) => pair(selector, SUB64rr, SBB64rr),
        (G_UADDO | G_SADDO | G_USUBO | G_SSUBO | G_UMULO | G_SMULO, ..) => with_overflow(selector),
        (G_ABS, ..) => absolute(selector),
        (G_CTLZ | G_CTTZ, ..) => count_zeros(selector),
        (G_BSWAP, ..) if ty == Type::I16 => {
            let source = selector.input_register(0);
            selector.finish(ROL16ri, &[source, 8.into()]);
        }
        (G_BSWAP, ..) => finish_unary(selector, [BSWAP32r, BSWAP64r], 0),
        _ => return Err(selector.unsupported()),
    }
    Ok(())
}

/// An operand as the immediate of an instruction that works at `ty`.
pub(super) fn immediate(operand: Operand, ty: Type) -> Option<i64> {
    Some(sign_extend(operand.immediate()?, ty.bits())).filter(|&value| fits_32(value))
}

/// An opcode on two registers, or its sibling that takes `right` as an immediate, with the inputs for it.
pub(super) fn binary(selector: &mut Selector, opcode: Opcode, ty: Type, [left, right]: [Operand; 2]) -> Binary {
    let left = selector.register(left, ty);
    match immediate(right, ty).and_then(|value| Some((TABLE.sibling(opcode, Form::RI)?, value))) {
        Some((opcode, value)) => (opcode, [left, value.into()]),
        None => (opcode, [left, selector.register(right, ty)]),
    }
}

type Binary = (Opcode, [Operand; 2]);

fn on_inputs(selector: &mut Selector, opcodes: [Opcode; 2]) -> Binary {
    binary(selector, by_width(selector.ty(), opcodes), selector.ty(), [selector.input(0), selector.input(1)])
}

fn finish_chosen(selector: &mut Selector, choose: impl FnOnce(&mut Selector) -> Binary) {
    let (opcode, inputs) = choose(selector);
    selector.finish(opcode, &inputs);
}

fn finish_binary(selector: &mut Selector, opcodes: [Opcode; 2]) {
    finish_chosen(selector, |selector| on_inputs(selector, opcodes));
}

fn finish_unary(selector: &mut Selector, opcodes: [Opcode; 2], input: usize) {
    let source = selector.input_register(input);
    selector.finish(by_width(selector.ty(), opcodes), &[source]);
}

fn multiplication(selector: &mut Selector) -> Binary {
    let ty = selector.ty();
    match immediate(selector.input(1), ty) {
        Some(factor) => (by_width(ty, [IMUL32rri, IMUL64rri32]), [selector.input_register(0), factor.into()]),
        None => on_inputs(selector, [IMUL32rr, IMUL64rr]),
    }
}

/// A 32-bit operation clears the upper half by itself.
fn and_mask(selector: &mut Selector, mask: i64) {
    let source = selector.input_register(0);
    match mask {
        0xFF => selector.finish(MOVZX32rr8, &[source]),
        0xFFFF => selector.finish(MOVZX32rr16, &[source]),
        0xFFFF_FFFF => selector.finish(MOV32rr, &[source]),
        0..0xFFFF_FFFF => selector.finish(AND32ri, &[source, sign_extend(mask, 32).into()]),
        _ => finish_chosen(selector, |selector| binary(selector, AND64rr, Type::I64, [source, mask.into()])),
    }
}

/// A variable amount, less any masking that the processor does anyway.
pub(super) fn shift_amount(selector: &Selector, amount: Operand, ty: Type) -> Operand {
    let used = i64::from(ty.bits().max(32)) - 1;
    let keeps_used_bits = |and: &&Instruction| and.input(1).immediate().is_some_and(|mask| mask & used == used);
    let unmasked = selector.producer(amount, G_AND).filter(keeps_used_bits);
    let unextended = || selector.producer(amount, G_ZEXT).filter(|extension| extension.ty.bits() >= 8);
    unmasked.or_else(unextended).map_or(amount, |producer| producer.input(0))
}

/// The opcode that suits an amount, and the amount as its input.
fn with_amount(selector: &mut Selector, amount: Operand, by_constant: Opcode, by_cl: Opcode) -> (Opcode, Operand) {
    match shift_amount(selector, amount, selector.ty()) {
        Operand::Immediate(amount) => (by_constant, amount.rem_euclid(selector.ty().bits().into()).into()),
        amount => (by_cl, selector.fixed(amount, Type::I32, RCX.view(1))),
    }
}

fn shift(selector: &mut Selector, by_constant: Opcode, by_cl: Opcode) {
    let source = selector.input_register(0);
    let (opcode, amount) = with_amount(selector, selector.input(1), by_constant, by_cl);
    selector.finish(opcode, &[source, amount]);
}

fn rotate(selector: &mut Selector) {
    let ty = selector.ty();
    let is_left = selector.original.opcode == G_ROTL;
    let source = selector.input_register(0);
    let by_cl = if is_left { [ROL8rCL, ROL16rCL, ROL32rCL, ROL64rCL] } else { [ROR8rCL, ROR16rCL, ROR32rCL, ROR64rCL] };
    let by_constant = by_size(ty, [ROL8ri, ROL16ri, ROL32ri, ROL64ri]);
    match with_amount(selector, selector.input(1), by_constant, by_size(ty, by_cl)) {
        (opcode, Operand::Immediate(amount)) if !is_left => {
            selector.finish(opcode, &[source, (-amount).rem_euclid(ty.bits().into()).into()]);
        }
        (opcode, amount) => selector.finish(opcode, &[source, amount]),
    }
}

fn funnel_shift(selector: &mut Selector) {
    let ty = selector.ty();
    let high = selector.input_register(0);
    let low = selector.input_register(1);
    let (by_constant, by_cl, [kept, other]) = match selector.original.opcode {
        G_FSHL => ([SHLD32rri8, SHLD64rri8], [SHLD32rrCL, SHLD64rrCL], [high, low]),
        _ => ([SHRD32rri8, SHRD64rri8], [SHRD32rrCL, SHRD64rrCL], [low, high]),
    };
    let (opcode, amount) = with_amount(selector, selector.input(2), by_width(ty, by_constant), by_width(ty, by_cl));
    selector.finish(opcode, &[kept, other, amount]);
}

fn extend(selector: &mut Selector) {
    let opcodes = match (selector.original.opcode, selector.result_type().bits()) {
        (G_ZEXT, _) => [MOVZX32rr8, MOVZX32rr16, MOV32rr, MOV64rr],
        (_, ..=32) => [MOVSX32rr8, MOVSX32rr16, MOV32rr, MOV64rr],
        _ => [MOVSX64rr8, MOVSX64rr16, MOVSX64rr32, MOV64rr],
    };
    let source = selector.input_register(0);
    selector.finish(by_size(selector.ty(), opcodes), &[source]);
}

/// One division gives both the quotient and the remainder, so neighbours that want the two share it.
fn divide(selector: &mut Selector) {
    let partner = match selector.original.opcode {
        G_SDIV => G_SREM,
        G_SREM => G_SDIV,
        G_UDIV => G_UREM,
        _ => G_UDIV,
    };
    let is_partner = |other: &Instruction| {
        other.opcode == partner && other.ty == selector.ty() && other.inputs() == selector.original.inputs()
    };
    match selector
        .function
        .previous(selector.entity)
        .filter(|&earlier| is_partner(selector.function.instruction(earlier)))
    {
        Some(earlier) => {
            let other = selector.original.result(0);
            divide_into(&mut Selector::new(selector.function, selector.subtarget, earlier), other);
            selector.function.erase_superseded(selector.entity);
        }
        None => {
            let unused = selector.temporary(selector.ty());
            divide_into(selector, unused);
        }
    }
}

/// Divides, with whichever of the quotient and remainder wasn't asked for in `other`.
fn divide_into(selector: &mut Selector, other: Operand) {
    let ty = selector.ty();
    let opcode = selector.original.opcode;
    let [rax, rdx] = [RAX, RDX].map(|unit| unit.view(ty.bytes() as u8));
    let divisor = selector.input_register(1);
    let low = selector.fixed(selector.input(0), ty, rax);
    let (opcodes, high) = if let G_SDIV | G_SREM = opcode {
        let sign = Selector::pinned(selector.temporary(ty), rdx);
        selector.insert(Instruction::new(by_width(ty, [CDQ, CQO]), &[sign], &[low]));
        ([IDIV32r, IDIV64r], sign)
    } else {
        ([DIV32r, DIV64r], selector.fixed(0.into(), ty, rdx))
    };
    let [wanted, rest] = if let G_SDIV | G_UDIV = opcode { [rax, rdx] } else { [rdx, rax] };
    let results = [Selector::pinned(selector.original.result(0), wanted), Selector::pinned(other, rest)];
    selector.finish_with(Instruction::new(by_width(ty, opcodes), &results, &[divisor, low, high]));
}

/// The multiplication of the two inputs into `low` and `high`.
fn full_product(selector: &mut Selector, opcodes: [Opcode; 2], [low, high]: [Operand; 2]) -> Instruction {
    let ty = selector.ty();
    let [rax, rdx] = [RAX, RDX].map(|unit| unit.view(ty.bytes() as u8));
    let inputs = [selector.input_register(0), selector.fixed(selector.input(1), ty, rax)];
    Instruction::new(by_width(ty, opcodes), &[Selector::pinned(high, rdx), Selector::pinned(low, rax)], &inputs)
}

/// One multiplication gives both halves, so one for the low half that comes shortly before does this work too.
fn multiply_high(selector: &mut Selector, opcodes: [Opcode; 2]) {
    const MAX_DISTANCE: usize = 16;
    let (function, high) = (&*selector.function, selector.original.result(0));
    let is_low_half = |&entity: &Entity| {
        let other = function.instruction(entity);
        (other.opcode, other.ty, other.inputs()) == (G_MUL, selector.ty(), selector.original.inputs())
    };
    let earlier = std::iter::successors(function.previous(selector.entity), |&entity| function.previous(entity));
    match earlier.take(MAX_DISTANCE).find(is_low_half) {
        Some(low) => {
            let mut both = Selector::new(selector.function, selector.subtarget, low);
            let halves = [both.original.result(0), high];
            let product = full_product(&mut both, opcodes, halves);
            both.finish_with(product);
            selector.function.erase_superseded(selector.entity);
        }
        None => {
            let halves = [selector.temporary(selector.ty()), high];
            let product = full_product(selector, opcodes, halves);
            selector.finish_with(product);
        }
    }
}

fn pair(selector: &mut Selector, without_carry: Opcode, with_carry: Opcode) {
    let halves = [(without_carry, 0), (with_carry, 1)].map(|(opcode, half)| {
        let (opcode, inputs) = binary(selector, opcode, Type::I64, [selector.input(half), selector.input(half + 2)]);
        Instruction::new(opcode, &[selector.original.result(half)], &inputs)
    });
    let [low, high] = halves;
    selector.insert(low);
    selector.finish_with(high);
}

fn with_overflow(selector: &mut Selector) {
    let (operation, test) = overflowing(selector);
    selector.insert(operation);
    let overflowed = selector.emit(SETCCr, Type::I8, &[test.into()]);
    selector.finish_with(Instruction::new(MOVZX32rr8, &[selector.original.result(1)], &[overflowed]));
}

/// The instruction for the first result of arithmetic that may overflow, and the test that holds if it does.
pub(super) fn overflowing(selector: &mut Selector) -> (Instruction, FlagTest) {
    let opcode = selector.original.opcode;
    let outcome = selector.original.result(0);
    let operation = |(opcode, inputs): Binary| Instruction::new(opcode, &[outcome], &inputs);
    let operation = match opcode {
        G_UADDO | G_SADDO => operation(on_inputs(selector, ADD)),
        G_USUBO | G_SSUBO => operation(on_inputs(selector, SUB)),
        G_SMULO => operation(multiplication(selector)),
        _ => {
            let halves = [outcome, selector.temporary(selector.ty())];
            full_product(selector, MUL, halves)
        }
    };
    (operation, if let G_UADDO | G_USUBO = opcode { FlagTest::BELOW } else { FlagTest::OVERFLOW })
}

fn absolute(selector: &mut Selector) {
    let ty = selector.ty();
    let source = selector.input_register(0);
    let negated = selector.emit(by_width(ty, [NEG32r, NEG64r]), ty, &[source]);
    selector.finish(by_width(ty, [CMOV32rr, CMOV64rr]), &[negated, source, FlagTest::SIGN.into()]);
}

fn count_zeros(selector: &mut Selector) {
    let ty = selector.ty();
    let source = selector.input_register(0);
    let bits = i64::from(ty.bits());
    if selector.original.opcode == G_CTTZ {
        let if_zero = selector.register(bits.into(), ty);
        return selector.finish(by_width(ty, [BSF32rr, BSF64rr]), &[if_zero, source]);
    }
    let if_zero = selector.register((2 * bits - 1).into(), ty);
    let highest = selector.emit(by_width(ty, [BSR32rr, BSR64rr]), ty, &[if_zero, source]);
    selector.finish(XOR32ri, &[highest, (bits - 1).into()]);
}
