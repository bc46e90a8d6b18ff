//! Constrained floating point: operations that heed the rounding mode and raise exactly their exceptions.
//!
//! In a `strictfp` function no pass folds or moves arithmetic on floats, so the plain operation does, once it has a use that keeps it.

use clew_engine::generic::*;
use clew_engine::{Condition, Opcode, Operand, Type};
use clew_machine::OwnStatement;
use smallvec::smallvec;

use super::intrinsic_table::Meaning;
use super::intrinsics::Operands;
use super::{Leaves, Translator};

const INFINITY_F32: i64 = f32::INFINITY.to_bits() as i64;

impl Translator<'_, '_> {
    /// A vector goes lane by lane, since the lanes that fill up a register could raise exceptions too.
    pub(super) fn constrained(&mut self, meaning: Meaning, operands: &Operands) -> Option<Leaves> {
        let &[result] = &operands.results[..] else { return None };
        if !result.is_vector() {
            let leaves = self.expand(meaning, operands)?;
            self.effect(FAKE_USE, result, &leaves);
            return Some(leaves);
        }
        let mut lanes = Vec::new();
        for index in 0..result.lanes() {
            let lane_of =
                |(ty, input): (Type, Operand)| if ty.is_vector() { self.lane(ty, input, index) } else { input };
            let scalars = Operands {
                inputs: operands.typed()?.into_iter().map(lane_of).collect(),
                types: operands.types.iter().map(|ty| ty.lane()).collect(),
                main: operands.main.lane(),
                results: smallvec![result.lane()],
                alignment_log2: 0,
                word: operands.word.clone(),
            };
            lanes.extend(self.constrained(meaning, &scalars)?);
        }
        Some(smallvec![self.compute(G_BUILD_VECTOR, result, &lanes)])
    }

    pub(super) fn constrained_comparison(&mut self, is_signalling: bool, operands: &Operands) -> Option<Operand> {
        let condition = Condition::from_name(operands.word.as_deref()?, true)?;
        let compared = [operands.inputs[0], operands.inputs[1]];
        if is_signalling {
            // Infinity times zero is invalid, as comparing a NaN is.
            let is_unordered = self.hidden_test(Condition::Unordered, operands.main, compared)?;
            let bits = self.compute(G_SELECT, Type::I32, &[is_unordered, INFINITY_F32.into(), 0.into()]);
            let factor = self.convert(G_BITCAST, Type::I32, Type::F32, &[bits]);
            let product = self.compute(G_FMUL, Type::F32, &[factor, 0.into()]);
            self.effect(FAKE_USE, Type::F32, &[product]);
        }
        self.hidden_test(condition, operands.main, compared)
    }

    /// A comparison that selection can't repeat at its uses, or turn into an instruction that signals.
    fn hidden_test(&mut self, condition: Condition, ty: Type, compared: [Operand; 2]) -> Option<Operand> {
        let answer = self.float_test(condition, ty, compared);
        let word = self.convert(G_ZEXT, Type::I1, Type::I32, &[answer]);
        let hidden = self.own_statement(&OwnStatement::ordered("", "=r,0"), &[Type::I32], &[(Type::I32, word)])?;
        Some(self.convert(G_TRUNC, Type::I32, Type::I1, &hidden))
    }

    /// The usual ways to convert unsigned integers try both halves of the range, which raises too much.
    pub(super) fn constrained_conversion(&mut self, opcode: Opcode, operands: &Operands) -> Option<Operand> {
        let (from, to, source) = (operands.main, operands.results[0], operands.inputs[0]);
        let is_valid = match opcode {
            G_FPEXT => to.is_float() && from.bits() < to.bits(),
            G_FPTRUNC => to.is_float() && from.bits() > to.bits(),
            G_FPTOSI | G_FPTOUI => to.is_integer(),
            _ => to.is_float(),
        };
        if !is_valid {
            return None;
        }
        let source = self.as_value(from, source);
        Some(match opcode {
            G_FPTOUI if to == Type::I64 && from != Type::F16 => {
                let half = self.convert(G_UITOFP, Type::I32, from, &[i64::from(i32::MIN).into()]);
                let square = self.compute(G_FMUL, from, &[half, half]);
                let limit = self.compute(G_FADD, from, &[square, square]);
                let is_high = self.hidden_test(Condition::OrderedGreaterOrEqual, from, [source, limit])?;
                let excess = self.compute(G_SELECT, from, &[is_high, limit, 0.into()]);
                let rest = self.compute(G_FSUB, from, &[source, excess]);
                let low = self.convert(G_FPTOSI, from, to, &[rest]);
                let top = self.compute(G_SELECT, to, &[is_high, i64::MIN.into(), 0.into()]);
                self.compute(G_XOR, to, &[low, top])
            }
            // Halving keeps the last bit for the rounding, which suits the types that have fewer than 63.
            G_UITOFP if from == Type::I64 && matches!(to, Type::F32 | Type::F64) => {
                let is_high = self.convert(G_ICMP, from, Type::I1, &[Condition::SignedLess.into(), source, 0.into()]);
                let halved = self.compute(G_LSHR, from, &[source, 1.into()]);
                let last = self.compute(G_AND, from, &[source, 1.into()]);
                let sticky = self.compute(G_OR, from, &[halved, last]);
                let signed = self.compute(G_SELECT, from, &[is_high, sticky, source]);
                let converted = self.convert(G_SITOFP, from, to, &[signed]);
                let doubled = self.compute(G_FADD, to, &[converted, converted]);
                self.compute(G_SELECT, to, &[is_high, doubled, converted])
            }
            _ => self.convert(opcode, from, to, &[source]),
        })
    }
}
