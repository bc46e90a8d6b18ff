//! Reads operands.

use clew_engine::{TextOffset, Type};
use clew_module::types::{IrType, Types};
use clew_translate::constants::{Constant, Piece};
use clew_translate::{Input, Reference, Typed};

use super::BodyReader;
use crate::Result;

impl BodyReader<'_, '_> {
    #[inline]
    pub(super) fn ty(&mut self) -> Result<IrType> {
        self.parser().ty()
    }

    /// Reads a type, and a scalar or vector of it.
    #[inline]
    pub(super) fn typed_input(&mut self) -> Result<Input> {
        let (position, ty) = (self.input.position(), self.ty()?);
        self.input_of(ty, position)
    }

    /// Reads a comma, a type, and a scalar or vector of it.
    #[inline]
    pub(super) fn next_input(&mut self) -> Result<Input> {
        self.input.expect(b',')?;
        self.typed_input()
    }

    /// Reads a scalar or vector of type `ty`. An error about that type is at `type_position`.
    #[inline]
    pub(super) fn input_of(&mut self, ty: IrType, type_position: TextOffset) -> Result<Input> {
        let position = self.input.position();
        let mut input = if self.input.peek() == b'%' {
            let local = self.local()?;
            self.translator.local_input(ty, local, position)?
        } else if let Some(number) = self.small_integer(ty) {
            self.translator.constant_input(ty, &Constant::Bits(number), position)?
        } else {
            let constant = self.parser().constant(ty)?;
            self.translator.constant_input(ty, &constant, position)?
        };
        input.position = type_position;
        Ok(input)
    }

    /// Reads the commonest constant: a few digits that the type holds as they are.
    #[inline]
    fn small_integer(&mut self, ty: IrType) -> Option<i64> {
        if !matches!(ty, IrType::Number(Type::I32 | Type::I64)) {
            return None;
        }
        self.input.short_number_after(b"").map(i64::from)
    }

    /// Reads a type, and a value of it.
    #[inline]
    pub(super) fn typed_value(&mut self) -> Result<Typed> {
        let (position, ty) = (self.input.position(), self.ty()?);
        self.value_of(ty, position)
    }

    /// Reads a comma, a type, and a value of it.
    pub(super) fn next_value(&mut self) -> Result<Typed> {
        self.input.expect(b',')?;
        self.typed_value()
    }

    /// Reads a value of any type. An error about that type is at `type_position`.
    #[inline]
    pub(super) fn value_of(&mut self, ty: IrType, type_position: TextOffset) -> Result<Typed> {
        let (position, reference) = (self.input.position(), self.reference(ty)?);
        let mut value = self.translator.value(ty, &reference, position)?;
        value.position = type_position;
        Ok(value)
    }

    /// Reads a local, or a constant of type `ty`.
    #[inline]
    pub(super) fn reference(&mut self, ty: IrType) -> Result<Reference> {
        if self.input.peek() == b'%' {
            self.local().map(Reference::Local)
        } else if let Some(number) = self.small_integer(ty) {
            Ok(Reference::Constant(Constant::Bits(number)))
        } else if ty.held().is_some() {
            self.parser().constant(ty).map(Reference::Constant)
        } else {
            self.aggregate(ty).map(Reference::Aggregate)
        }
    }

    fn aggregate(&mut self, ty: IrType) -> Result<Vec<(Type, Constant)>> {
        // This refuses a type of too many members before they are read.
        self.translator.types.flatten(ty, self.input.position(), |_, _| {})?;
        let mut leaves = Vec::new();
        self.parser().pieces(ty, 0, &mut |types: &Types, piece: Piece, _, position| {
            piece.add_leaves(&mut leaves, types, position)
        })?;
        Ok(leaves)
    }
}
