//! How an opcode is declared: its fixed bits, and the field that each operand fills.

use clew_engine::{Computes, Effects};
use clew_machine::features::Features;
use clew_machine::{Declaration, OperandKinds};

use super::operands::Field;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in super::super) enum Form {
    Only,
    /// On floats.
    S,
    /// On doubles.
    D,
}

#[derive(Clone, Copy)]
pub(in super::super) struct Operation {
    /// `None` for a pseudo instruction, which may take any number of words.
    pub bits: Option<u32>,
    pub results: &'static [Field],
    pub inputs: &'static [Field],
    effects: Effects,
    computes: Option<Computes>,
}

/// The bit of the format field that turns an operation on floats into one on doubles.
const DOUBLE_FORMAT: u32 = 1 << 21;

pub(super) const fn word(bits: u32, results: &'static [Field], inputs: &'static [Field]) -> Operation {
    Operation { bits: Some(bits), ..pseudo(results, inputs) }
}

pub(super) const fn pseudo(results: &'static [Field], inputs: &'static [Field]) -> Operation {
    Operation { bits: None, results, inputs, effects: Effects::empty(), computes: None }
}

impl Operation {
    pub(super) const fn with(self, effects: Effects) -> Self {
        Self { effects: self.effects.union(effects), ..self }
    }

    pub(super) const fn computing(self, computes: Computes) -> Self {
        Self { computes: Some(computes), ..self }
    }

    pub(super) const fn declare(mut self, form: Form) -> Declaration<Self> {
        if let (Form::D, Some(bits)) = (form, self.bits) {
            self.bits = Some(bits | DOUBLE_FORMAT);
        }
        let results = kinds(self.results, form);
        let inputs = kinds(self.inputs, form);
        Declaration {
            effects: self.effects,
            results,
            inputs,
            computes: self.computes,
            features: Features::empty(),
            details: self,
        }
    }
}

const fn kinds(mut fields: &[Field], form: Form) -> OperandKinds {
    let mut kinds = OperandKinds::EMPTY;
    let bytes = if matches!(form, Form::D) { 8 } else { 4 };
    while let [field, rest @ ..] = fields {
        kinds = kinds.and(&[field.kind(bytes)]);
        fields = rest;
    }
    kinds
}
