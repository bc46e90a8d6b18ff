//! Arithmetic, comparisons, casts, `select` and `freeze`.

use clew_engine::generic::{G_FNEG, G_FREEZE, G_SELECT, G_SITOFP, G_UITOFP};
use clew_engine::{Flags, Operand, Type};
use clew_module::types::IrType;

use super::operands::defined;
use super::{Input, Translator, Typed};
use crate::Result;
use crate::operators::{self, BinaryOperator, Cast, Predicate};

impl Translator<'_, '_> {
    #[inline]
    pub fn binary(&mut self, operator: BinaryOperator, flags: Flags, left: Input, right: Input) -> Result<Typed> {
        if left.ty.has_brain_lanes() {
            self.of_type(right, left.ty)?;
            let (wide_left, wide_right) = (self.widen_brain(left), self.widen_brain(right));
            let result = self.binary(operator, flags, wide_left, wide_right)?;
            return Ok(self.narrow_to_brain(left.ty, result));
        }
        let (opcode, held) = operator.on(&self.types, left.ty, left.position)?;
        let result = self.compute(opcode, held, &[left.operand, self.of_type(right, left.ty)?]);
        self.newest().flags = flags;
        Ok(self.scalar(left.ty, result))
    }

    pub fn negate(&mut self, source: Input) -> Result<Typed> {
        let held = match source.ty {
            IrType::Brain(held) => held,
            ty => operators::require_numbers(&self.types, ty, true, source.position)?,
        };
        let result = self.compute(G_FNEG, held, &[source.operand]);
        Ok(self.scalar(source.ty, result))
    }

    #[inline]
    pub fn compare(&mut self, predicate: Predicate, left: Input, right: Input) -> Result<Typed> {
        if left.ty.has_brain_lanes() {
            self.of_type(right, left.ty)?;
            let (left, right) = (self.widen_brain(left), self.widen_brain(right));
            return self.compare(predicate, left, right);
        }
        let (opcode, held) = predicate.on(&self.types, left.ty, left.position)?;
        let (right, answer_type) = (self.of_type(right, left.ty)?, held.with_lane(Type::I1));
        let answer = match predicate {
            Predicate::Holds(condition) => {
                self.convert(opcode, held, answer_type, &[condition.into(), left.operand, right])
            }
            Predicate::Always(answer) => Operand::Immediate(-i64::from(answer)),
        };
        Ok(self.scalar(IrType::Number(answer_type), answer))
    }

    pub fn cast(&mut self, cast: Cast, flags: Flags, source: Input, ty: IrType) -> Result<Typed> {
        if (source.ty.has_brain_lanes() || ty.has_brain_lanes()) && cast != Cast::Bits {
            return self.cast_brain(cast, flags, source, ty);
        }
        let (opcode, from, to) = cast.between(&self.types, source.ty, ty, source.position)?;
        if from == to {
            return Ok(self.scalar(ty, source.operand));
        }
        // Targets convert signed integers more cheaply, and `nneg` says that this one may be read as either.
        let opcode = if opcode == G_UITOFP && flags.contains(Flags::NO_SIGNED_WRAP) { G_SITOFP } else { opcode };
        let result = self.convert(opcode, from, to, &[source.operand]);
        self.newest().flags = flags;
        Ok(self.scalar(ty, result))
    }

    pub fn select(&mut self, choice: Input, if_set: Typed, if_clear: Typed) -> Result<Typed> {
        let ty = if_set.ty;
        self.types.require(if_clear.ty, ty, if_clear.position)?;
        if choice.ty != IrType::Number(Type::I1) {
            let for_each_lane = ty.held().map_or(Type::I1, |held| held.with_lane(Type::I1));
            self.of_type(choice, IrType::Number(for_each_lane))?;
        }
        let mut leaves = if_set.leaves;
        for (index, (held, _)) in self.leaf_types(ty, choice.position)?.into_iter().enumerate() {
            let inputs = [choice.operand, defined(leaves[index]), defined(if_clear.leaves[index])];
            leaves[index] = self.compute(G_SELECT, held, &inputs);
        }
        Ok(self.result(ty, leaves))
    }

    pub fn freeze(&mut self, value: Typed) -> Typed {
        // Only the optimiser reasons from what would be poison.
        let freeze = |leaf| match leaf {
            Operand::Value(value) if self.subtarget.meets_optimiser => {
                self.compute(G_FREEZE, self.function.type_of(value), &[leaf])
            }
            _ => defined(leaf),
        };
        let leaves = value.leaves.into_iter().map(freeze).collect();
        self.result(value.ty, leaves)
    }
}
