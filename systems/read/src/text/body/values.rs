//! Reads the instructions that compute a value from others.

use clew_engine::TextOffset;
use clew_translate::operators::{BinaryOperator, Cast};
use clew_translate::{Input, Typed};
use smallvec::SmallVec;

use super::BodyReader;
use crate::text::{Result, operators};

impl BodyReader<'_, '_> {
    pub(super) fn binary(&mut self, operator: BinaryOperator) -> Result<Typed> {
        let flags = operators::flags(&mut self.input);
        let (left, right) = self.input_pair()?;
        self.translator.binary(operator, flags, left, right)
    }

    pub(super) fn negate(&mut self) -> Result<Typed> {
        operators::flags(&mut self.input);
        let source = self.typed_input()?;
        self.translator.negate(source)
    }

    pub(super) fn compare(&mut self, is_float: bool) -> Result<Typed> {
        operators::flags(&mut self.input);
        let predicate = operators::predicate(&mut self.input, is_float)?;
        let (left, right) = self.input_pair()?;
        self.translator.compare(predicate, left, right)
    }

    /// Reads one type and two operands of it.
    #[inline]
    fn input_pair(&mut self) -> Result<(Input, Input)> {
        let left = self.typed_input()?;
        self.input.expect(b',')?;
        Ok((left, self.input_of(left.ty, self.input.position())?))
    }

    pub(super) fn cast(&mut self, cast: Cast) -> Result<Typed> {
        let flags = operators::flags(&mut self.input);
        let source = self.typed_input()?;
        self.input.expect_word("to")?;
        let ty = self.ty()?;
        self.translator.cast(cast, flags, source, ty)
    }

    pub(super) fn select(&mut self) -> Result<Typed> {
        operators::flags(&mut self.input);
        let (choice, if_set, if_clear) = (self.typed_input()?, self.next_value()?, self.next_value()?);
        self.translator.select(choice, if_set, if_clear)
    }

    pub(super) fn freeze(&mut self) -> Result<Typed> {
        let value = self.typed_value()?;
        Ok(self.translator.freeze(value))
    }

    pub(super) fn extract_value(&mut self) -> Result<Typed> {
        let (whole, path) = (self.typed_value()?, self.member_path()?);
        self.translator.extract_value(whole, &path)
    }

    pub(super) fn insert_value(&mut self) -> Result<Typed> {
        let (whole, member, path) = (self.typed_value()?, self.next_value()?, self.member_path()?);
        self.translator.insert_value(whole, member, &path)
    }

    fn member_path(&mut self) -> Result<SmallVec<[(u64, TextOffset); 2]>> {
        let mut path = SmallVec::new();
        self.input.expect(b',')?;
        loop {
            let position = self.input.position();
            path.push((self.input.unsigned()?, position));
            if !self.input.eat_operand_comma() {
                return Ok(path);
            }
        }
    }

    pub(super) fn extract_element(&mut self) -> Result<Typed> {
        let (vector, index) = (self.typed_input()?, self.next_input()?);
        self.translator.extract_element(vector, index)
    }

    pub(super) fn insert_element(&mut self) -> Result<Typed> {
        let (vector, lane, index) = (self.typed_input()?, self.next_input()?, self.next_input()?);
        self.translator.insert_element(vector, lane, index)
    }

    pub(super) fn shuffle(&mut self) -> Result<Typed> {
        let (first, second) = (self.typed_input()?, self.next_input()?);
        self.input.expect(b',')?;
        let mask = self.parser().typed_constant()?;
        self.translator.shuffle(first, second, &mask)
    }
}
