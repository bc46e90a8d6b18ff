//! Reads phis, terminators and landing pads.

use clew_engine::Type;
use clew_module::types::IrType;
use clew_translate::{Case, ClauseKind, Input, Typed};

use super::{BodyReader, Fields};
use crate::Result;
use crate::bitcode::statements::{Statement, relative};
use crate::bitcode::stream::signed;

impl BodyReader<'_, '_> {
    /// Gives the type of the phi.
    pub(super) fn phi(&mut self, fields: &mut Fields) -> Result<IrType> {
        let ty = self.result_type(fields)?;
        self.translator.begin_phi(ty, self.position)?;
        let (incoming, _flags) = fields.rest().as_chunks();
        for &[distance, block] in incoming {
            let value = self.reference(relative(self.locals.next_value(), signed(distance) as u64), ty)?;
            let predecessor = self.target(block)?;
            self.translator.add_incoming(value, self.position, predecessor)?;
        }
        Ok(ty)
    }

    pub(super) fn exit(&mut self, fields: &mut Fields) -> Result<Typed> {
        if !fields.has_more() {
            return self.translator.return_nothing(self.position);
        }
        let value = self.next_value(fields)?;
        self.translator.return_value(value)
    }

    pub(super) fn branch(&mut self, fields: &mut Fields) -> Result<Typed> {
        let first = fields.number()?;
        if !fields.has_more() {
            let target = self.target(first)?;
            return Ok(self.translator.jump(target));
        }
        let second = fields.number()?;
        let choice = self.input(self.operand_of(IrType::Number(Type::I1), fields)?)?;
        let targets = [self.target(first)?, self.target(second)?];
        self.translator.branch(choice, targets)
    }

    pub(super) fn switch(&mut self, fields: &mut Fields) -> Result<Typed> {
        let (value, default) = (self.input_after_type(fields)?, self.target(fields.number()?)?);
        let mut cases = Vec::with_capacity(fields.rest().len() / 2);
        while fields.has_more() {
            let value = self.constants.scalar(fields.number()?, &self.translator.types, self.position)?;
            cases.push(Case { value, target: self.target(fields.number()?)? });
        }
        self.translator.switch(value, default, &cases)
    }

    pub(super) fn indirect_branch(&mut self, fields: &mut Fields) -> Result<Typed> {
        let pointer = self.input_after_type(fields)?;
        let targets = fields.rest().iter().map(|&block| self.target(block)).collect::<Result<_>>()?;
        self.translator.indirect_branch(pointer, targets)
    }

    /// Reads a type, and then a value of it.
    pub(super) fn input_after_type(&mut self, fields: &mut Fields) -> Result<Input> {
        let ty = self.ty(fields.number()?)?;
        self.input(self.operand_of(ty, fields)?)
    }

    pub(super) fn invoke(&mut self, statement: &Statement) -> Result<Typed> {
        let result = self.call(statement)?;
        let (normal, unwind) =
            (self.target(statement.instruction.get(2)?)?, self.target(statement.instruction.get(3)?)?);
        self.translator.invoke(normal, unwind);
        Ok(result)
    }

    pub(super) fn landing_pad(&mut self, fields: &mut Fields) -> Result<Typed> {
        let (ty, cleans_up, mut clauses) = (self.result_type(fields)?, fields.number()? != 0, Vec::new());
        for _ in 0..fields.number()? {
            let kind = if fields.number()? == 0 { ClauseKind::Catch } else { ClauseKind::Filter };
            clauses.push((kind, self.next_value(fields)?));
        }
        self.translator.landing_pad(ty, cleans_up, &clauses)
    }

    pub(super) fn resume(&mut self, fields: &mut Fields) -> Result<Typed> {
        let exception = self.next_value(fields)?;
        self.translator.resume(exception)
    }
}
