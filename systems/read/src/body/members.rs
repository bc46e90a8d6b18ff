//! The members of aggregates and the lanes of vectors.

use std::ops::Range;

use clew_engine::generic::{G_EXTRACT_ELEMENT, G_INSERT_ELEMENT, G_SHUFFLE, G_ZEXT};
use clew_engine::{Fault, Operand, TextOffset, Type};
use smallvec::SmallVec;

use super::operands::Input;
use super::{Leaves, Loader, Typed};
use crate::Result;
use crate::constants::Constant;
use crate::types::IrType;

impl Loader<'_, '_> {
    /// The type and offset of each leaf.
    #[inline]
    pub(super) fn leaf_types(&self, ty: IrType, position: TextOffset) -> Result<SmallVec<[(Type, u64); 2]>> {
        let mut leaves = SmallVec::new();
        self.input.types.flatten(ty, position, |held, offset| leaves.push((held, offset)))?;
        Ok(leaves)
    }

    pub(super) fn extract_value(&mut self) -> Result<Typed> {
        let whole = self.typed_value()?;
        let (ty, range) = self.member_path(whole.ty)?;
        Ok(Typed { ty, leaves: Leaves::from_slice(&whole.leaves[range]) })
    }

    pub(super) fn insert_value(&mut self) -> Result<Typed> {
        let mut whole = self.typed_value()?;
        self.input.expect(b',')?;
        let (position, member) = (self.input.position(), self.typed_value()?);
        let (ty, range) = self.member_path(whole.ty)?;
        self.input.types.require(member.ty, ty, position)?;
        whole.leaves[range].copy_from_slice(&member.leaves);
        Ok(whole)
    }

    /// Reads indexes, and gives the type and the leaves of the member that they lead to.
    fn member_path(&mut self, mut ty: IrType) -> Result<(IrType, Range<usize>)> {
        self.input.expect(b',')?;
        let mut first = 0;
        loop {
            let (position, index, types) = (self.input.position(), self.input.cursor.unsigned()?, &self.input.types);
            let fault = || Fault::input(position, format!("`{}` has no member {index}", types.display(ty)));
            let member = types.member(ty, index).ok_or_else(fault)?;
            (ty, first) = (member.ty, first + member.leaves_before as usize);
            if !self.input.eat_operand_comma() {
                return Ok((ty, first..first + self.input.types.sized(ty, position)?.leaves as usize));
            }
        }
    }

    pub(super) fn extract_element(&mut self) -> Result<Typed> {
        let (vector, held) = self.vector_operand()?;
        let lane = match self.lane_index(held)? {
            Some(index) => self.convert(G_EXTRACT_ELEMENT, held, held.lane(), &[vector.operand, index]),
            None => Operand::Undefined,
        };
        Ok(Typed::scalar(vector.ty.lane(), lane))
    }

    pub(super) fn insert_element(&mut self) -> Result<Typed> {
        let (vector, held) = self.vector_operand()?;
        let lane = self.operand_with_type(vector.ty.lane())?;
        self.input.expect(b',')?;
        let result = match self.lane_index(held)? {
            Some(index) => self.compute(G_INSERT_ELEMENT, held, &[vector.operand, lane, index]),
            None => Operand::Undefined,
        };
        Ok(Typed::scalar(vector.ty, result))
    }

    pub(super) fn shuffle(&mut self) -> Result<Typed> {
        let (first, held) = self.vector_operand()?;
        let mut inputs = vec![first.operand, self.operand_with_type(first.ty)?];
        self.input.expect(b',')?;
        let (position, (mask_type, mask)) = (self.input.position(), self.input.typed_constant()?);
        let lanes = mask_type.held().map_or(1, Type::lanes);
        self.input.types.require(mask_type, IrType::Number(Type::I32.vector(lanes)), position)?;
        for lane in 0..lanes {
            inputs.push(Operand::Immediate(match *mask.lane(lane) {
                Constant::Undefined => -1,
                Constant::Bits(index) if (0..2 * i64::from(held.lanes())).contains(&index) => index,
                _ => return Err(Fault::input(position, "this mask names a lane that the operands don't have")),
            }));
        }
        let result = self.convert(G_SHUFFLE, held, held.vector(lanes), &inputs);
        Ok(Typed::scalar(first.ty.reshaped(|held| held.vector(lanes)), result))
    }

    /// Reads a vector and the comma after it.
    fn vector_operand(&mut self) -> Result<(Input, Type)> {
        let vector = self.typed_operand()?;
        let held = vector.ty.held().filter(|held| held.is_vector());
        let held = held.ok_or_else(|| self.input.types.mismatch(vector.ty, "a vector", vector.position))?;
        self.input.expect(b',').map(|()| (vector, held))
    }

    /// `None` for a constant that is out of range, which makes the result poison.
    fn lane_index(&mut self, vector: Type) -> Result<Option<Operand>> {
        let (ty, index) = self.integer_operand()?;
        Ok(match self.resize(G_ZEXT, ty, self.pointer, index) {
            Operand::Immediate(lane) => (0..vector.lanes().into()).contains(&lane).then_some(lane.into()),
            index => Some(self.as_value(self.pointer, index)),
        })
    }
}
