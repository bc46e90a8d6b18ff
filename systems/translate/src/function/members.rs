//! The members of aggregates and the lanes of vectors.

use std::ops::Range;

use clew_engine::generic::{G_EXTRACT_ELEMENT, G_INSERT_ELEMENT, G_SHUFFLE, G_ZEXT};
use clew_engine::{Fault, Operand, TextOffset, Type};
use clew_module::types::IrType;
use smallvec::SmallVec;

use super::{Input, Leaves, Translator, Typed};
use crate::Result;
use crate::constants::{Constant, TypedConstant};

impl Translator<'_, '_> {
    /// The type and offset of each leaf.
    #[inline]
    pub(super) fn leaf_types(&self, ty: IrType, position: TextOffset) -> Result<SmallVec<[(Type, u64); 2]>> {
        let mut leaves = SmallVec::new();
        self.types.flatten(ty, position, |held, offset| leaves.push((held, offset)))?;
        Ok(leaves)
    }

    /// `path` has each index with its place.
    pub fn extract_value(&mut self, whole: Typed, path: &[(u64, TextOffset)]) -> Result<Typed> {
        let (ty, range) = self.member_at(whole.ty, path)?;
        Ok(self.result(ty, Leaves::from_slice(&whole.leaves[range])))
    }

    pub fn insert_value(&mut self, mut whole: Typed, member: Typed, path: &[(u64, TextOffset)]) -> Result<Typed> {
        let (ty, range) = self.member_at(whole.ty, path)?;
        self.types.require(member.ty, ty, member.position)?;
        whole.leaves[range].copy_from_slice(&member.leaves);
        Ok(whole)
    }

    /// The type and the leaves of the member that some indexes lead to.
    fn member_at(&self, mut ty: IrType, path: &[(u64, TextOffset)]) -> Result<(IrType, Range<usize>)> {
        let mut first = 0;
        for &(index, position) in path {
            let fault = || Fault::input(position, format!("`{}` has no member {index}", self.types.display(ty)));
            let member = self.types.member(ty, index).ok_or_else(fault)?;
            (ty, first) = (member.ty, first + member.leaves_before as usize);
        }
        Ok((ty, first..first + self.types.sized(ty, self.position)?.leaves as usize))
    }

    pub fn extract_element(&mut self, vector: Input, index: Input) -> Result<Typed> {
        let held = self.vector_type(vector)?;
        let lane = match self.lane_index(held, index)? {
            Some(index) => self.convert(G_EXTRACT_ELEMENT, held, held.lane(), &[vector.operand, index]),
            None => Operand::Undefined,
        };
        Ok(self.scalar(vector.ty.lane(), lane))
    }

    pub fn insert_element(&mut self, vector: Input, lane: Input, index: Input) -> Result<Typed> {
        let held = self.vector_type(vector)?;
        let lane = self.of_type(lane, vector.ty.lane())?;
        let result = match self.lane_index(held, index)? {
            Some(index) => self.compute(G_INSERT_ELEMENT, held, &[vector.operand, lane, index]),
            None => Operand::Undefined,
        };
        Ok(self.scalar(vector.ty, result))
    }

    pub fn shuffle(&mut self, first: Input, second: Input, mask: &TypedConstant) -> Result<Typed> {
        let held = self.vector_type(first)?;
        let mut inputs = vec![first.operand, self.of_type(second, first.ty)?];
        let lanes = mask.ty.held().map_or(1, Type::lanes);
        self.types.require(mask.ty, IrType::Number(Type::I32.vector(lanes)), mask.position)?;
        for lane in 0..lanes {
            inputs.push(Operand::Immediate(match *mask.constant.lane(lane) {
                Constant::Undefined => -1,
                Constant::Bits(index) if (0..2 * i64::from(held.lanes())).contains(&index) => index,
                _ => return Err(Fault::input(mask.position, "this mask names a lane that the operands don't have")),
            }));
        }
        let result = match self.repeated_scalar(&inputs) {
            Some(scalar) => self.splat(held.vector(lanes), scalar),
            None => self.convert(G_SHUFFLE, held, held.vector(lanes), &inputs),
        };
        Ok(self.scalar(first.ty.reshaped(|held| held.vector(lanes)), result))
    }

    /// The scalar that the inputs of a shuffle put in every lane, if it has just been put in the lane that they name.
    fn repeated_scalar(&self, inputs: &[Operand]) -> Option<Operand> {
        let (_, insertion) =
            self.function.producer(inputs[0]).filter(|(_, source)| source.opcode == G_INSERT_ELEMENT)?;
        let is_repeated = inputs[2..].iter().all(|&index| index == insertion.input(2));
        Some(insertion.input(1))
            .filter(|scalar| is_repeated && scalar.value().is_some() && insertion.input(2).value().is_none())
    }

    fn vector_type(&self, vector: Input) -> Result<Type> {
        match vector.ty.held() {
            Some(held) if held.is_vector() => Ok(held),
            _ => Err(self.types.mismatch(vector.ty, "a vector", vector.position)),
        }
    }

    /// `None` for a constant that is out of range, which makes the result poison.
    fn lane_index(&mut self, vector: Type, index: Input) -> Result<Option<Operand>> {
        let (ty, index) = self.as_integer(index)?;
        Ok(match self.resize(G_ZEXT, ty, self.pointer, index) {
            Operand::Immediate(lane) => (0..vector.lanes().into()).contains(&lane).then_some(lane.into()),
            index => Some(self.as_value(self.pointer, index)),
        })
    }
}
