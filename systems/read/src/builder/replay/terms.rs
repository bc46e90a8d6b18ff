//! The translator's terms for a recording's types, constants and attributes.

use clew_engine::{GlobalId, Symbol, TextOffset, Type as MachineType};
use clew_module::Passed;
use clew_module::types::{IrType, Shape, Types};
use clew_translate::accept::attributes::ParameterMeaning;
use clew_translate::attributes::{self, Argument, Attributes, ParameterAttributes, known_alignment_log2};
use clew_translate::constants::{Constant, Piece, TypedConstant};
use clew_translate::operators::{BinaryOperator, Cast};

use super::ReplayedTypes;
use crate::Result;
use crate::builder::constants::Contents;
use crate::builder::recording::{Attribute, Recording};
use crate::builder::types::{Form, Scalar};
use crate::builder::{self, Global, ParameterAttribute, Signature, Type};

#[derive(Clone, Copy)]
pub(super) struct Terms<'recording> {
    pub recording: &'recording Recording,
    pub compounds: &'recording ReplayedTypes,
    /// The integer that holds a pointer.
    pub pointer: MachineType,
}

impl Terms<'_> {
    #[inline]
    pub fn ty(self, ty: Type) -> IrType {
        let scalar = |scalar| match scalar {
            Scalar::Integer(bits) => IrType::Number(MachineType::integer(bits)),
            Scalar::Float(16) => IrType::Number(MachineType::F16),
            Scalar::Float(32) => IrType::Number(MachineType::F32),
            Scalar::Float(64) => IrType::Number(MachineType::F64),
            Scalar::Float(80) => IrType::Number(MachineType::F80),
            Scalar::Float(_) => IrType::Number(MachineType::F128),
            Scalar::Pointer(_) => IrType::Pointer(self.pointer),
        };
        match ty.0 {
            Form::Scalar(own) => scalar(own),
            Form::Vector(lane, lanes) => scalar(lane).reshaped(|lane| lane.vector(lanes)),
            Form::Compound(_, index) => self.compounds.0[index as usize],
            Form::Token => IrType::Token,
            Form::Void | Form::Impossible => IrType::Void,
        }
    }

    pub fn function_type(
        self,
        Signature(signature): &Signature,
        types: &mut Types,
        position: TextOffset,
    ) -> Result<IrType> {
        let parameters = signature.parameters.iter().map(|&ty| self.ty(ty)).collect();
        types.intern(
            Shape::Function { result: self.ty(signature.result), parameters, is_variadic: signature.is_variadic },
            position,
        )
    }

    /// How the parameter at that index is passed, or else the result.
    #[inline]
    pub fn passed(
        self,
        signature: &Signature,
        owner: Option<usize>,
        types: &Types,
        position: TextOffset,
    ) -> Result<Passed> {
        let mut all = ParameterAttributes::default();
        for attribute in signature.0.attributes_of(owner) {
            let alignment = |bytes| known_alignment_log2(bytes, position).map(Argument::AlignmentLog2);
            let (meaning, argument) = match attribute {
                ParameterAttribute::ZeroExtend => (ParameterMeaning::ZeroExtended, Argument::None),
                ParameterAttribute::SignExtend => (ParameterMeaning::SignExtended, Argument::None),
                ParameterAttribute::InRegister => (ParameterMeaning::InRegister, Argument::None),
                ParameterAttribute::Nest => (ParameterMeaning::Nest, Argument::None),
                ParameterAttribute::StructReturn(_) => (ParameterMeaning::StructReturn, Argument::None),
                ParameterAttribute::ByValue(ty) => (ParameterMeaning::ByValue, Argument::Type(self.ty(ty), position)),
                ParameterAttribute::ElementType(ty) => {
                    (ParameterMeaning::ElementType, Argument::Type(self.ty(ty), position))
                }
                ParameterAttribute::Align(bytes) => (ParameterMeaning::Alignment, alignment(bytes)?),
                ParameterAttribute::AlignStack(bytes) => (ParameterMeaning::StackAlignment, alignment(bytes)?),
            };
            all.add(meaning, argument, types, position)?;
        }
        Ok(all.finish())
    }

    /// A constant scalar or vector.
    #[inline]
    pub fn scalar(self, constant: &builder::Constant, types: &Types, position: TextOffset) -> Result<Constant> {
        let address =
            |global: Global, offset| Constant::Address(Symbol::Global(GlobalId::new(global.index as usize)), offset);
        Ok(match constant.0 {
            Contents::Bits(ty, ref words) => match (self.ty(ty.lane()).held(), &words[..]) {
                (Some(held), &[bits]) if held.is_float() => Constant::Bits(bits as i64),
                (Some(held), &[bits]) => Constant::Bits(clew_engine::sign_extend(bits as i64, held.bits())),
                (held, words) => {
                    let lane = Constant::from_words(words.to_vec(), held.map_or(0, MachineType::bits));
                    if let Form::Vector(_, lanes) = ty.0 {
                        Constant::from_lanes(vec![lane; lanes as usize])
                    } else {
                        lane
                    }
                }
            },
            Contents::Zero(_) => Constant::Bits(0),
            Contents::Aggregate(_, ref lanes) => Constant::from_lanes(
                lanes.iter().map(|lane| self.scalar(lane, types, position)).collect::<Result<_>>()?,
            ),
            Contents::Address(global, offset) => address(global, offset),
            Contents::BlockAddress(builder::Block(block)) => Constant::Address(
                Symbol::BlockAddress(self.recording.block_addresses[&(block.function, block.index)]),
                0,
            ),
            Contents::Distance { ty, to, from } => {
                let pointer = |global| TypedConstant { ty: types.pointer(), constant: address(global, 0), position };
                let number = |global| pointer(global).cast(Cast::PointerToInteger, self.ty(ty), types);
                number(to)?.binary(BinaryOperator::Subtract, number(from)?, types)?.constant
            }
            Contents::Undefined(_) | Contents::Bytes(_) | Contents::Impossible(_) => Constant::Undefined,
        })
    }

    /// Hands the pieces of a constant of any type to `sink` in order, each with its offset.
    pub fn pieces(
        self,
        constant: &builder::Constant,
        ty: IrType,
        offset: u64,
        types: &Types,
        position: TextOffset,
        sink: &mut dyn FnMut(Piece, u64) -> Result<()>,
    ) -> Result<()> {
        match (&constant.0, ty.held()) {
            (_, Some(held)) => sink(Piece::Leaf(held, self.scalar(constant, types, position)?), offset),
            (Contents::Bytes(bytes), _) => sink(Piece::Bytes(bytes), offset),
            (Contents::Aggregate(_, members), _) => {
                let places = (0..).map_while(|index| types.member(ty, index));
                members.iter().zip(places).try_for_each(|(member, place)| {
                    self.pieces(member, place.ty, offset + place.offset, types, position, sink)
                })
            }
            (other, _) => sink(Piece::Blank { ty, is_zero: matches!(other, Contents::Zero(_)) }, offset),
        }
    }
}

#[inline]
pub(super) fn attributes(given: impl Iterator<Item = Attribute>, position: TextOffset) -> Result<Attributes> {
    let mut all = Attributes::default();
    for Attribute { name, value } in given {
        let (is_string, value) = (value.is_some(), value.unwrap_or_default());
        if let Some(effect) =
            (attributes::Attribute { position, name: name.as_bytes(), is_string, value: value.as_bytes() }).effect()?
        {
            all.apply(&effect);
        }
    }
    Ok(all)
}
