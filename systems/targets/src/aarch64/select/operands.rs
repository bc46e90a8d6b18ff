//! The operands that integer instructions hold for nothing: zero, immediates, shifts and extensions.

use clew_engine::generic::*;
use clew_engine::{Instruction, Opcode, Operand, Type, sign_extend, zero_extend};
use clew_machine::Selector;

use super::super::moves::zero;
use super::super::opcodes::*;

/// An instruction that still lacks its results.
pub(super) fn pending(opcode: Opcode, inputs: &[Operand]) -> Instruction {
    Instruction::new(opcode, &[], inputs)
}

/// Ends with a [`pending`] instruction.
pub(super) fn finish(selector: &mut Selector, mut instruction: Instruction) {
    instruction.push_result(selector.original.result(0));
    selector.finish_with(instruction);
}

/// Emits a [`pending`] instruction.
pub(super) fn define(selector: &mut Selector, mut instruction: Instruction, result: Operand) -> Operand {
    instruction.push_result(result);
    selector.insert(instruction);
    result
}

/// An operand in a register, which for zero is the zero register.
pub(super) fn source(selector: &mut Selector, operand: Operand, ty: Type) -> Operand {
    match operand {
        Operand::Immediate(0) | Operand::Undefined if ty.is_integer() => zero(ty.bits()),
        _ => selector.register(operand, ty),
    }
}

/// The definition of an operand, if nothing is lost by doing its work here.
pub(super) fn absorbed<'function>(
    selector: &'function Selector,
    operand: Operand,
    ty: Type,
) -> Option<&'function Instruction> {
    let function = &*selector.function;
    let (entity, definition) = function.producer(operand)?;
    let is_own =
        function.use_count(operand.value()?) == 1 && function.block_of(entity) == function.block_of(selector.entity);
    (is_own && definition.ty == ty).then_some(definition)
}

/// The source and the constant of an [`absorbed`] operation.
pub(super) fn with_constant(selector: &Selector, operand: Operand, opcode: Opcode, ty: Type) -> Option<(Operand, i64)> {
    let definition = absorbed(selector, operand, ty).filter(|definition| definition.opcode == opcode)?;
    Some((definition.input(0).value()?.into(), sign_extend(definition.input(1).immediate()?, ty.bits())))
}

/// What an operand is a shift of.
pub(super) fn shifted(selector: &Selector, operand: Operand, ty: Type) -> Option<(Operand, Shift)> {
    let definition = absorbed(selector, operand, ty)?;
    let amount = definition.input(1).immediate().filter(|amount| (0..ty.bits().into()).contains(amount))?;
    let shift = match definition.opcode {
        G_SHL => Shift::Left(amount),
        G_LSHR => Shift::Right(amount),
        G_ASHR => Shift::RightSigned(amount),
        _ => return None,
    };
    Some((definition.input(0).value()?.into(), shift))
}

/// What an operand is an extension of.
pub(super) fn extended(selector: &Selector, operand: Operand, ty: Type) -> Option<(Operand, Extension)> {
    let (_, definition) = selector.function.producer(operand)?;
    let (from_bits, is_signed) = match (definition.opcode, definition.input(1)) {
        (G_ZEXT | G_SEXT, _) if definition.ty.is_integer() => (definition.ty.bits(), definition.opcode == G_SEXT),
        (G_AND, Operand::Immediate(mask)) if definition.ty == ty => (low_mask_bits(mask, ty)?, false),
        _ => return None,
    };
    let fits = matches!(from_bits, 8 | 16 | 32) && from_bits < ty.bits();
    if !fits {
        return None;
    }
    Some((definition.input(0).value()?.into(), Extension { from_bits, is_signed, shift: 0 }))
}

/// How many bits a mask keeps, if they are the lowest.
pub(super) fn low_mask_bits(mask: i64, ty: Type) -> Option<u32> {
    let mask = zero_extend(mask, ty.bits());
    (mask != 0 && mask & mask.wrapping_add(1) == 0).then_some(mask.count_ones())
}

/// An addition or subtraction, with an immediate, a shifted register and an extended one.
#[derive(Clone, Copy)]
pub(super) struct Arithmetic {
    with_immediate: Opcode,
    with_shifted: Opcode,
    with_extended: Opcode,
    /// What takes the negated immediate. It sets the flags alike, as that is never 0 nor the least integer.
    opposite: Opcode,
    is_commutative: bool,
}

impl Arithmetic {
    pub const ADD: Self = Self {
        with_immediate: ADDWri,
        with_shifted: ADDWrs,
        with_extended: ADDWrx,
        opposite: SUBWri,
        is_commutative: true,
    };
    pub const ADD_FOR_FLAGS: Self = Self {
        with_immediate: ADDSWri,
        with_shifted: ADDSWrs,
        with_extended: ADDSWrx,
        opposite: SUBSWri,
        is_commutative: true,
    };
    pub const SUBTRACT: Self = Self {
        with_immediate: SUBWri,
        with_shifted: SUBWrs,
        with_extended: SUBWrx,
        opposite: ADDWri,
        is_commutative: false,
    };
    pub const COMPARE: Self = Self {
        with_immediate: SUBSWri,
        with_shifted: SUBSWrs,
        with_extended: SUBSWrx,
        opposite: ADDSWri,
        is_commutative: false,
    };

    pub fn of(self, selector: &mut Selector, ty: Type, mut left: Operand, mut right: Operand) -> Instruction {
        let is_free =
            |operand: Operand| operand.immediate().is_some() || modified_operand(selector, operand, ty).is_some();
        if self.is_commutative && !is_free(right) && is_free(left) {
            (left, right) = (right, left);
        }
        if let Some(constant) = right.immediate().map(|constant| sign_extend(constant, ty.bits()))
            && let Some([value, shift]) = immediates::arithmetic(constant.wrapping_abs())
        {
            let opcode = sized(if constant < 0 { self.opposite } else { self.with_immediate }, ty.bits());
            return pending(opcode, &[selector.register(left, ty), value.into(), shift.into()]);
        }
        let (right, modifier) = modified_operand(selector, right, ty).unwrap_or((right, Modifier::NONE));
        self.modified(selector, ty, left, right, modifier)
    }

    pub fn modified(
        self,
        selector: &mut Selector,
        ty: Type,
        left: Operand,
        right: Operand,
        by: Modifier,
    ) -> Instruction {
        let (opcode, left, detail) = match by {
            Modifier::Shift(shift) => (self.with_shifted, source(selector, left, ty), shift.into()),
            Modifier::Extension(extension) => (self.with_extended, selector.register(left, ty), extension.into()),
        };
        pending(sized(opcode, ty.bits()), &[left, source(selector, right, ty), detail])
    }
}

/// What an addition does to its second register first.
#[derive(Clone, Copy)]
pub(super) enum Modifier {
    Shift(Shift),
    Extension(Extension),
}

impl Modifier {
    const NONE: Self = Self::Shift(Shift::Left(0));
}

fn modified_operand(selector: &Selector, operand: Operand, ty: Type) -> Option<(Operand, Modifier)> {
    match shifted(selector, operand, ty) {
        Some((inner, Shift::Left(amount))) => Some(scaled(selector, inner, amount, ty)),
        Some((inner, shift)) => Some((inner, Modifier::Shift(shift))),
        // An extended operand takes longer, which is worth it only if the extension goes.
        None if selector.function.use_count(operand.value()?) > 1 => None,
        None => extended(selector, operand, ty).map(|(inner, extension)| (inner, Modifier::Extension(extension))),
    }
}

/// An operand shifted left.
pub(super) fn scaled(selector: &Selector, operand: Operand, shift: i64, ty: Type) -> (Operand, Modifier) {
    match extended(selector, operand, ty) {
        Some((inner, extension)) if shift <= Extension::MAX_SHIFT => {
            (inner, Modifier::Extension(Extension { shift, ..extension }))
        }
        _ => (operand, Modifier::Shift(Shift::Left(shift))),
    }
}

/// A bitwise operation with an immediate, with a shifted register, and with the complement of one.
pub(super) fn logical(selector: &mut Selector, forms: [Opcode; 3], ty: Type, operands: [Operand; 2]) -> Instruction {
    let [with_immediate, with_register, with_complement] = forms;
    let [mut left, mut right] = operands;
    let bits = ty.bits();
    let complemented =
        |selector: &Selector, operand| with_constant(selector, operand, G_XOR, ty).filter(|&(_, mask)| mask == -1);
    let is_free = |operand: Operand| {
        operand.immediate().is_some()
            || shifted(selector, operand, ty).is_some()
            || complemented(selector, operand).is_some()
    };
    if !is_free(right) && is_free(left) {
        (left, right) = (right, left);
    }
    if let Some(encoded) = right.immediate().and_then(|constant| immediates::logical(constant, bits)) {
        return pending(sized(with_immediate, bits), &[selector.register(left, ty), encoded.into()]);
    }
    let (opcode, right) =
        complemented(selector, right).map_or((with_register, right), |(inner, _)| (with_complement, inner));
    with_shifted(selector, opcode, ty, left, right)
}

pub(super) fn with_shifted(
    selector: &mut Selector,
    opcode: Opcode,
    ty: Type,
    left: Operand,
    right: Operand,
) -> Instruction {
    let (right, shift) = shifted(selector, right, ty).unwrap_or((right, Shift::Left(0)));
    pending(sized(opcode, ty.bits()), &[source(selector, left, ty), source(selector, right, ty), shift.into()])
}
