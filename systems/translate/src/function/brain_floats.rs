//! `bfloat`, which is the upper half of a `float`. Registers hold it as they do a `half`, and `float` does its work.

use clew_engine::generic::*;
use clew_engine::{Condition, Flags, Operand, Type};
use clew_module::types::IrType;

use super::{Input, Translator, Typed};
use crate::Result;
use crate::operators::Cast;

const QUIET_BIT: i64 = 0x40;

/// The type that computes for this one.
pub(super) fn working_type(ty: IrType) -> IrType {
    if let IrType::Brain(held) = ty { IrType::Number(held.with_lane(Type::F32)) } else { ty }
}

impl Translator<'_, '_> {
    /// An input as its [`working_type`].
    pub(super) fn widen_brain(&mut self, input: Input) -> Input {
        let IrType::Brain(held) = input.ty else { return input };
        Input { ty: working_type(input.ty), operand: self.brain_to_float(held, input.operand), ..input }
    }

    pub(super) fn brain_to_float(&mut self, held: Type, value: Operand) -> Operand {
        let word = held.with_lane(Type::I32);
        let bits = self.convert(G_BITCAST, held, held.as_integer(), &[value]);
        let bits = self.convert(G_ZEXT, held.as_integer(), word, &[bits]);
        let raised = self.compute(G_SHL, word, &[bits, 16.into()]);
        self.convert(G_BITCAST, word, held.with_lane(Type::F32), &[raised])
    }

    /// Rounds a result of the [`working_type`] of `ty` to the nearest, or on a tie to the even.
    pub(super) fn narrow_to_brain(&mut self, ty: IrType, result: Typed) -> Typed {
        let (IrType::Brain(held), &[value]) = (ty, &result.leaves[..]) else { return result };
        let (float, word) = (held.with_lane(Type::F32), held.with_lane(Type::I32));
        let bits = self.convert(G_BITCAST, float, word, &[value]);
        let upper = self.compute(G_LSHR, word, &[bits, 16.into()]);
        let parity = self.compute(G_AND, word, &[upper, 1.into()]);
        let bias = self.compute(G_ADD, word, &[parity, 0x7FFF.into()]);
        let sum = self.compute(G_ADD, word, &[bits, bias]);
        let rounded = self.compute(G_LSHR, word, &[sum, 16.into()]);
        let quiet = self.compute(G_OR, word, &[upper, QUIET_BIT.into()]);
        let is_nan = self.float_test(Condition::Unordered, float, [value, value]);
        let chosen = self.compute(G_SELECT, word, &[is_nan, quiet, rounded]);
        let half = self.convert(G_TRUNC, word, held.as_integer(), &[chosen]);
        let narrow = self.convert(G_BITCAST, held.as_integer(), held, &[half]);
        self.scalar(ty, narrow)
    }

    /// A conversion from or to `bfloat`.
    pub(super) fn cast_brain(&mut self, cast: Cast, flags: Flags, source: Input, ty: IrType) -> Result<Typed> {
        let as_half = |ty| if let IrType::Brain(held) = ty { IrType::Number(held) } else { ty };
        let (_, from, to) = cast.between(&self.types, as_half(source.ty), as_half(ty), source.position)?;
        let (source, working) = (self.widen_brain(source), working_type(ty));
        let mut result = if source.ty == working {
            self.scalar(working, source.operand)
        } else {
            self.cast(cast, flags, source, working)?
        };
        if cast == Cast::FloatTruncate && source.ty != working {
            result.leaves[0] = self.rounded_to_odd((from, source.operand), (to.with_lane(Type::F32), result.leaves[0]));
        }
        Ok(self.narrow_to_brain(ty, result))
    }

    /// The neighbour of a value that has its last bit set, unless `nearest` is exact. Rounding that again is right.
    fn rounded_to_odd(&mut self, (wide, exact): (Type, Operand), (float, nearest): (Type, Operand)) -> Operand {
        let word = float.as_integer();
        let back = self.convert(G_FPEXT, float, wide, &[nearest]);
        let magnitudes = [back, exact].map(|value| self.compute(G_FABS, wide, &[value]));
        let is_above = self.float_test(Condition::OrderedGreater, wide, magnitudes);
        let is_inexact = self.float_test(Condition::OrderedNotEqual, wide, magnitudes);
        let [excess, sticky] =
            [is_above, is_inexact].map(|flag| self.convert(G_ZEXT, word.with_lane(Type::I1), word, &[flag]));
        let bits = self.convert(G_BITCAST, float, word, &[nearest]);
        let truncated = self.compute(G_SUB, word, &[bits, excess]);
        let odd = self.compute(G_OR, word, &[truncated, sticky]);
        self.convert(G_BITCAST, word, float, &[odd])
    }

    pub(super) fn float_test(&mut self, condition: Condition, ty: Type, [left, right]: [Operand; 2]) -> Operand {
        self.convert(G_FCMP, ty, ty.with_lane(Type::I1), &[condition.into(), left, right])
    }
}
