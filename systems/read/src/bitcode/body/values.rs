//! Reads the instructions that compute a value from others.

use clew_engine::TextOffset;
use clew_translate::{Input, Typed};
use smallvec::SmallVec;

use super::{BodyReader, Fields, Spelling};
use crate::Result;
use crate::bitcode::operators;
use crate::bitcode::statements::relative;

impl BodyReader<'_, '_> {
    pub(super) fn binary(&mut self, fields: &mut Fields) -> Result<Typed> {
        let (left, right) = self.input_pair(fields)?;
        let operator = operators::binary(fields.number()?, left.ty).ok_or_else(|| self.impossible("an operator"))?;
        self.translator.binary(operator, operators::binary_flags(operator, fields.optional()), left, right)
    }

    pub(super) fn negate(&mut self, fields: &mut Fields) -> Result<Typed> {
        let source = self.next_input(fields)?;
        self.translator.negate(source)
    }

    pub(super) fn compare(&mut self, fields: &mut Fields) -> Result<Typed> {
        let (left, right) = self.input_pair(fields)?;
        let predicate = operators::predicate(fields.number()?).ok_or_else(|| self.impossible("a comparison"))?;
        self.translator.compare(predicate, left, right)
    }

    /// Reads two operands of one type.
    #[inline]
    fn input_pair(&mut self, fields: &mut Fields) -> Result<(Input, Input)> {
        let left = self.next_input(fields)?;
        Ok((left, self.input(self.operand_of(left.ty, fields)?)?))
    }

    pub(super) fn cast(&mut self, fields: &mut Fields) -> Result<Typed> {
        let (source, ty) = (self.next_input(fields)?, self.result_type(fields)?);
        let cast = operators::cast(fields.number()?).ok_or_else(|| self.impossible("a cast"))?;
        self.translator.cast(cast, operators::cast_flags(cast, fields.optional()), source, ty)
    }

    pub(super) fn select(&mut self, fields: &mut Fields) -> Result<Typed> {
        let if_set = self.model_operand(fields)?;
        let if_clear = self.operand_of(if_set.ty, fields)?;
        let (choice, if_set, if_clear) = (self.next_input(fields)?, self.value(if_set)?, self.value(if_clear)?);
        self.translator.select(choice, if_set, if_clear)
    }

    pub(super) fn freeze(&mut self, fields: &mut Fields) -> Result<Typed> {
        let operand = self.model_operand(fields)?;
        let value = self.value(operand)?;
        Ok(self.translator.freeze(value))
    }

    pub(super) fn extract_value(&mut self, fields: &mut Fields) -> Result<Typed> {
        let whole = self.model_operand(fields)?;
        if let Spelling::Numbered(number) = &mut self.result_spelling {
            *number = fields.rest().iter().fold(*number, |outer, &index| self.tables.types.member(outer, index));
        }
        let (whole, path) = (self.value(whole)?, self.member_path(fields)?);
        self.translator.extract_value(whole, &path)
    }

    pub(super) fn insert_value(&mut self, fields: &mut Fields) -> Result<Typed> {
        let whole = self.model_operand(fields)?;
        let (whole, member, path) = (self.value(whole)?, self.next_value(fields)?, self.member_path(fields)?);
        self.translator.insert_value(whole, member, &path)
    }

    fn member_path(&self, fields: &Fields) -> Result<SmallVec<[(u64, TextOffset); 2]>> {
        if !fields.has_more() {
            return Err(self.impossible("a member without an index"));
        }
        Ok(fields.rest().iter().map(|&index| (index, self.position)).collect())
    }

    pub(super) fn extract_element(&mut self, fields: &mut Fields) -> Result<Typed> {
        let vector = self.model_operand(fields)?;
        let (vector, index) = (self.input(vector)?, self.next_input(fields)?);
        self.translator.extract_element(vector, index)
    }

    pub(super) fn insert_element(&mut self, fields: &mut Fields) -> Result<Typed> {
        let vector = self.model_operand(fields)?;
        let lane = self.operand_of(vector.ty.lane(), fields)?;
        let (vector, lane, index) = (self.input(vector)?, self.input(lane)?, self.next_input(fields)?);
        self.translator.insert_element(vector, lane, index)
    }

    pub(super) fn shuffle(&mut self, fields: &mut Fields) -> Result<Typed> {
        let first = self.model_operand(fields)?;
        let second = self.operand_of(first.ty, fields)?;
        let (first, second) = (self.input(first)?, self.input(second)?);
        let mask = relative(self.locals.next_value(), fields.number()?);
        let mask = self.constants.scalar(mask, &self.translator.types, self.position)?;
        self.translator.shuffle(first, second, &mask)
    }
}
