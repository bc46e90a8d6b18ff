//! How an opcode is declared: its fixed bits, and the field that each operand fills.

use clew_engine::{Computes, Effects, OperandKind};
use clew_machine::features::Features;
use clew_machine::{Declaration, OperandKinds};

/// What follows an operation's own inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in super::super) enum Form {
    /// Nothing.
    Only,
    /// A rotated byte.
    RI,
    /// A register.
    RR,
    /// A register shifted by a constant.
    Rsi,
    /// A register shifted by another.
    Rsr,
    /// A base and a 12-bit offset.
    I12,
    /// A base and a shifted index.
    RS,
    /// Nothing, and each [`Field::Float`] is an s register.
    S,
    /// Nothing, and each [`Field::Float`] is a d register.
    D,
}

/// Where a floating-point register goes: the position of four bits of its number, and that of the fifth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in super::super) struct FloatField(pub u8, pub u8);

/// What one operand is, and where it goes in the instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in super::super) enum Field {
    /// A core register, at that bit.
    Core(u8),
    Single(FloatField),
    Double(FloatField),
    /// As wide as the form says.
    Float(FloatField),
    /// The first result's register, which keeps its value where the instruction doesn't write.
    Tied,
    /// A register of that size, which a pseudo instruction places itself.
    Loose(u8),
    /// Anything else that a pseudo instruction, a branch or a call places itself.
    Other,
    /// An unsigned number: its position and width.
    Number(u8, u8),
    RotatedByte,
    /// The operand of `movw` and `movt`.
    Halfword,
    /// The operand of a floating-point `vmov`.
    FloatByte,
    /// A mask with one run of zeros.
    ClearedBits,
    ShiftByConstant,
    ShiftByRegister,
    WordOffset,
    WordIndexShift,
    /// A register or none.
    HalfIndex,
    HalfOffset,
    FloatOffset,
    Test,
    /// `$cpsr` if the instruction is predicated.
    TestedFlags,
    /// `$cpsr` if it sets the flags.
    SetFlags,
}

/// What the opcodes of one family share.
#[derive(Clone, Copy)]
pub(in super::super) struct Operation {
    pub bits: u32,
    pub results: &'static [Field],
    inputs: &'static [Field],
    /// The inputs that come last, and that [`instruction`](super::instruction) adds.
    pub suffix: &'static [Field],
    effects: Effects,
    computes: Option<Computes>,
}

/// An operation in one form.
pub(in super::super) struct Details {
    pub operation: Operation,
    pub bits: u32,
    form_inputs: &'static [Field],
}

impl Details {
    pub fn input_fields(&self) -> impl Iterator<Item = Field> {
        self.operation.inputs.iter().chain(self.form_inputs).chain(self.operation.suffix).copied()
    }

    /// The position of the input with the flag test, if there is one.
    pub fn test_position(&self) -> Option<usize> {
        (!self.operation.suffix.is_empty()).then_some(self.operation.inputs.len() + self.form_inputs.len())
    }
}

/// An instruction that can be predicated.
pub(super) const fn word(bits: u32, results: &'static [Field], inputs: &'static [Field]) -> Operation {
    Operation { suffix: &[Field::Test, Field::TestedFlags], ..unconditional(bits, results, inputs) }
}

/// An instruction without a predicate operand. Its bits include the condition field.
pub(super) const fn unconditional(bits: u32, results: &'static [Field], inputs: &'static [Field]) -> Operation {
    Operation { bits, results, inputs, suffix: &[], effects: Effects::empty(), computes: None }
}

/// What stands for several instructions.
pub(super) const fn pseudo(results: &'static [Field], inputs: &'static [Field]) -> Operation {
    unconditional(0, results, inputs)
}

impl Operation {
    /// With an operand that says whether it sets the flags.
    pub(super) const fn may_set_flags(self) -> Self {
        Self { suffix: &[Field::Test, Field::TestedFlags, Field::SetFlags], ..self }
    }

    pub(super) const fn with(self, effects: Effects) -> Self {
        Self { effects: self.effects.union(effects), ..self }
    }

    pub(super) const fn computing(self, computes: Computes) -> Self {
        Self { computes: Some(computes), ..self }
    }

    pub(super) const fn declare(self, form: Form) -> Declaration<Details> {
        use Field::*;
        let (form_bits, form_inputs): (u32, &[Field]) = match form {
            Form::Only | Form::S => (0, &[]),
            Form::RI => (1 << 25, &[RotatedByte]),
            Form::RR => (0, &[Core(0)]),
            Form::Rsi => (0, &[Core(0), ShiftByConstant]),
            Form::Rsr => (1 << 4, &[Core(0), Core(8), ShiftByRegister]),
            Form::I12 => (0, &[Core(16), WordOffset]),
            Form::RS => (1 << 25, &[Core(16), Core(0), WordIndexShift]),
            Form::D => (1 << 8, &[]),
        };
        let inputs = with_kinds(with_kinds(OperandKinds::EMPTY, self.inputs, form), form_inputs, form);
        // Only a form without a register can be a constant.
        let is_constant = matches!(form, Form::Only | Form::RI | Form::S | Form::D);
        Declaration {
            effects: if is_constant { self.effects } else { self.effects.difference(Effects::REMATERIALISABLE) },
            results: with_kinds(OperandKinds::EMPTY, self.results, form),
            inputs: with_kinds(inputs, self.suffix, form),
            computes: self.computes,
            features: Features::empty(),
            details: Details { operation: self, bits: self.bits | form_bits, form_inputs },
        }
    }
}

const fn with_kinds(mut kinds: OperandKinds, mut fields: &[Field], form: Form) -> OperandKinds {
    let bytes = if matches!(form, Form::D) { 8 } else { 4 };
    while let [field, rest @ ..] = fields {
        kinds = kinds.and(&[match *field {
            Field::Core(_) | Field::Single(_) | Field::HalfIndex => OperandKind::Register(4),
            Field::Double(_) => OperandKind::Register(8),
            Field::Float(_) => OperandKind::Register(bytes),
            Field::Loose(bytes) => OperandKind::Register(bytes),
            Field::Tied => OperandKind::Tied(bytes),
            _ => OperandKind::Other,
        }]);
        fields = rest;
    }
    kinds
}
