//! Rules for floats. None changes a result, or applies in a strict function.

use std::cmp::Ordering;

use clew_engine::generic::*;
use clew_engine::{Operand, Type};

use super::constants::{boolean, float};
use super::facts::{EQUAL, GREATER, LESS, UNORDERED, decide_among};
use super::{Expression, Folder};

impl Folder<'_, '_> {
    pub(super) fn float_comparison(&mut self, expression: Expression) -> Option<Operand> {
        let Expression { ty, inputs: [condition, left, right, _], .. } = expression;
        let condition = condition.condition().filter(|_| ty.is_float())?;
        let [first, second] = [left, right].map(|operand| float(ty, operand.immediate()?));
        let possible = match (first, second) {
            _ if [first, second].iter().flatten().any(|number| number.is_nan()) => UNORDERED,
            (Some(first), Some(second)) => match first.partial_cmp(&second)? {
                Ordering::Less => LESS,
                Ordering::Equal => EQUAL,
                Ordering::Greater => GREATER,
            },
            (_, Some(f64::INFINITY)) => !GREATER,
            (_, Some(f64::NEG_INFINITY)) => !LESS,
            (_, Some(..=0.0)) if self.defined_by(G_FABS, left).is_some() => !LESS,
            _ => return self.facts.decide(condition, ty, left, right).map(boolean),
        };
        decide_among(condition, possible & (LESS | EQUAL | GREATER | UNORDERED)).map(boolean)
    }

    /// A `float` that is rounded to a whole number as a `double` stays a `float`.
    pub(super) fn rounding(&mut self, expression: Expression) -> Option<Operand> {
        let Expression { opcode, ty, inputs: [source, ..], .. } = expression;
        let (Type::F32, [narrow, ..]) = self.defined_by(G_FPEXT, source)? else { return None };
        let rounded = self.make(opcode, Type::F32, Type::F32, &[narrow]);
        Some(self.make(G_FPEXT, Type::F32, ty, &[rounded]))
    }

    pub(super) fn narrowing(&mut self, expression: Expression) -> Option<Operand> {
        let (ty, [original, ..]) = self.defined_by(G_FPEXT, expression.inputs[0])?;
        (ty == expression.result).then_some(original)
    }
}
