//! Arithmetic, comparisons, casts, `select` and `freeze`.

use clew_engine::generic::{G_FCMP, G_FNEG, G_ICMP, G_SELECT, G_SITOFP, G_UITOFP};
use clew_engine::{Flags, Opcode, Operand, Type};

use super::operands::{Input, defined};
use super::{Loader, Typed};
use crate::operators::Cast;
use crate::types::IrType;
use crate::{Result, operators};

impl Loader<'_, '_> {
    pub(super) fn binary(&mut self, opcode: Opcode, is_float: bool) -> Result<Typed> {
        let flags = operators::flags(&mut self.input);
        let (left, right) = self.operand_pair()?;
        let held = operators::require_numbers(&self.input.types, left.ty, is_float, left.position)?;
        let result = self.compute(opcode, held, &[left.operand, right]);
        self.newest().flags = flags;
        Ok(Typed::scalar(left.ty, result))
    }

    pub(super) fn negate(&mut self) -> Result<Typed> {
        operators::flags(&mut self.input);
        let source = self.typed_operand()?;
        let held = operators::require_numbers(&self.input.types, source.ty, true, source.position)?;
        Ok(Typed::scalar(source.ty, self.compute(G_FNEG, held, &[source.operand])))
    }

    pub(super) fn compare(&mut self, is_float: bool) -> Result<Typed> {
        operators::flags(&mut self.input);
        let predicate = operators::predicate(&mut self.input, is_float)?;
        let (left, right) = self.operand_pair()?;
        let held = operators::compared(&self.input.types, left.ty, is_float, left.position)?;
        let (opcode, answer_type) = (if is_float { G_FCMP } else { G_ICMP }, held.with_lane(Type::I1));
        let answer = match predicate {
            Ok(condition) => self.convert(opcode, held, answer_type, &[condition.into(), left.operand, right]),
            Err(answer) => Operand::Immediate(-i64::from(answer)),
        };
        Ok(Typed::scalar(IrType::Number(answer_type), answer))
    }

    #[inline]
    fn operand_pair(&mut self) -> Result<(Input, Operand)> {
        let left = self.typed_operand()?;
        self.input.expect(b',')?;
        Ok((left, self.operand(left.ty)?))
    }

    pub(super) fn cast(&mut self, cast: Cast) -> Result<Typed> {
        let flags = operators::flags(&mut self.input);
        let source = self.typed_operand()?;
        self.input.expect_word("to")?;
        let ty = self.input.ty()?;
        let (opcode, from, to) = cast.between(&self.input.types, source.ty, ty, source.position)?;
        if from == to {
            return Ok(Typed::scalar(ty, source.operand));
        }
        // Targets convert signed integers more cheaply, and `nneg` says that this one may be read as either.
        let opcode = if opcode == G_UITOFP && flags.contains(Flags::NO_SIGNED_WRAP) { G_SITOFP } else { opcode };
        let result = self.convert(opcode, from, to, &[source.operand]);
        self.newest().flags = flags;
        Ok(Typed::scalar(ty, result))
    }

    pub(super) fn select(&mut self) -> Result<Typed> {
        operators::flags(&mut self.input);
        let choice = self.typed_operand()?;
        self.input.expect(b',')?;
        let Typed { ty, mut leaves } = self.typed_value()?;
        self.input.expect(b',')?;
        self.input.expect_type(ty)?;
        let if_clear = self.value(ty)?;
        if choice.ty != IrType::Number(Type::I1) {
            let wanted = ty.held().map_or(Type::I1, |held| held.with_lane(Type::I1));
            self.input.types.require(choice.ty, IrType::Number(wanted), choice.position)?;
        }
        for (((held, _), leaf), if_clear) in
            self.leaf_types(ty, choice.position)?.into_iter().zip(&mut leaves).zip(if_clear)
        {
            *leaf = self.compute(G_SELECT, held, &[choice.operand, defined(*leaf), defined(if_clear)]);
        }
        Ok(Typed { ty, leaves })
    }

    pub(super) fn freeze(&mut self) -> Result<Typed> {
        let Typed { ty, leaves } = self.typed_value()?;
        Ok(Typed { ty, leaves: leaves.into_iter().map(defined).collect() })
    }
}
