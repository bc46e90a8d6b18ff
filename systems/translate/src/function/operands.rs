//! Operands: locals, and the instructions that make the constants that no operand can hold.

use clew_engine::generic::{G_ADD, G_BUILD_VECTOR, G_CONSTANT, G_SEXT, G_TLS_ADDRESS, G_TRUNC, G_ZEXT};
use clew_engine::{Opcode, Operand, Symbol, TextOffset, Type, sign_extend, zero_extend};
use clew_module::types::IrType;
use smallvec::{SmallVec, smallvec};

use super::{LocalId, Translator};
use crate::Result;
use crate::constants::Constant;

/// An operand for each leaf of a type.
pub(super) type Leaves = SmallVec<[Operand; 2]>;

/// What an operand names.
#[derive(Clone, PartialEq)]
pub enum Reference {
    Local(LocalId),
    /// A scalar or a vector.
    Constant(Constant),
    /// A constant struct or array, as its scalars and vectors in order.
    Aggregate(Vec<(Type, Constant)>),
}

/// A scalar or a vector, ready for the current instruction.
#[derive(Clone, Copy)]
pub struct Input {
    pub ty: IrType,
    pub(super) operand: Operand,
    /// Where an error about its type is.
    pub position: TextOffset,
}

/// A value of any type: ready for the current instruction, or its result.
pub struct Typed {
    pub ty: IrType,
    /// These may be undefined.
    pub(super) leaves: Leaves,
    /// Where an error about its type is.
    pub position: TextOffset,
}

/// An operand for a place where [`Operand::Undefined`] isn't allowed.
#[inline]
pub(super) fn defined(operand: Operand) -> Operand {
    if let Operand::Undefined = operand { Operand::Immediate(0) } else { operand }
}

impl Translator<'_, '_> {
    /// A local, which must be a scalar or a vector of type `ty`.
    #[inline]
    pub fn local_input(&mut self, ty: IrType, local: LocalId, position: TextOffset) -> Result<Input> {
        self.held(ty, position)?;
        Ok(Input { ty, operand: defined(self.use_local(local, ty, position)?[0]), position })
    }

    /// A constant scalar or vector of type `ty`.
    #[inline]
    pub fn constant_input(&mut self, ty: IrType, constant: &Constant, position: TextOffset) -> Result<Input> {
        let operand = self.materialise(self.held(ty, position)?, constant);
        Ok(Input { ty, operand: defined(operand), position })
    }

    /// A value of any type that has a size.
    #[inline]
    pub fn value(&mut self, ty: IrType, reference: &Reference, position: TextOffset) -> Result<Typed> {
        let leaves = match (reference, ty.held()) {
            (&Reference::Local(local), Some(_)) => smallvec![self.use_local(local, ty, position)?[0]],
            (Reference::Constant(constant), Some(held)) => smallvec![self.materialise(held, constant)],
            _ => self.aggregate(ty, reference, position)?,
        };
        Ok(Typed { ty, leaves, position })
    }

    fn aggregate(&mut self, ty: IrType, reference: &Reference, position: TextOffset) -> Result<Leaves> {
        self.types.sized(ty, position)?;
        match reference {
            &Reference::Local(local) => self.use_local(local, ty, position).cloned(),
            Reference::Aggregate(leaves)
                if self.leaf_types(ty, position)?.iter().map(|leaf| leaf.0).eq(leaves.iter().map(|leaf| leaf.0)) =>
            {
                Ok(leaves.iter().map(|(held, constant)| self.materialise(*held, constant)).collect())
            }
            _ => Err(self.types.mismatch(ty, "the type of this constant", position)),
        }
    }

    /// The machine type of a scalar or vector.
    #[inline]
    fn held(&self, ty: IrType, position: TextOffset) -> Result<Type> {
        ty.held().ok_or_else(|| self.types.mismatch(ty, "a scalar or vector", position))
    }

    /// The operand of an input that must have that type.
    #[inline]
    pub(super) fn of_type(&self, input: Input, ty: IrType) -> Result<Operand> {
        self.types.require(input.ty, ty, input.position)?;
        Ok(input.operand)
    }

    #[inline]
    pub(super) fn as_pointer(&self, input: Input) -> Result<Operand> {
        self.of_type(input, IrType::Pointer(self.pointer))
    }

    /// The type and the operand of an input that must be a scalar integer.
    pub(super) fn as_integer(&self, input: Input) -> Result<(Type, Operand)> {
        match input.ty {
            IrType::Number(held) if held.is_integer() => Ok((held, input.operand)),
            other => Err(self.types.mismatch(other, "an integer", input.position)),
        }
    }

    /// The result of the current instruction.
    #[inline]
    pub(super) fn result(&self, ty: IrType, leaves: Leaves) -> Typed {
        Typed { ty, leaves, position: self.position }
    }

    #[inline]
    pub(super) fn scalar(&self, ty: IrType, operand: Operand) -> Typed {
        self.result(ty, smallvec![operand])
    }

    #[inline]
    pub(super) fn nothing(&self) -> Typed {
        self.result(IrType::Void, Leaves::new())
    }

    /// An operand that holds the constant, with the instructions that it takes.
    #[inline]
    pub(super) fn materialise(&mut self, ty: Type, constant: &Constant) -> Operand {
        match *constant {
            Constant::Undefined => Operand::Undefined,
            Constant::Bits(bits) => Operand::Immediate(bits),
            Constant::Address(symbol, offset) => self.symbol_address(symbol, offset),
            Constant::Wide(ref words) => {
                let words: Leaves = words.iter().map(|&word| Operand::Immediate(word as i64)).collect();
                self.compute(G_CONSTANT, ty, &words)
            }
            Constant::Lanes(ref lanes) => {
                let lanes: Vec<_> = lanes.iter().map(|lane| self.materialise(ty.lane(), lane)).collect();
                self.compute(G_BUILD_VECTOR, ty, &lanes)
            }
            Constant::Operation(ref operation) => {
                let mut inputs: Leaves = operation.condition.into_iter().map(Operand::from).collect();
                inputs.extend(operation.inputs.iter().map(|(ty, input)| defined(self.materialise(*ty, input))));
                self.convert(operation.opcode, operation.ty, ty, &inputs)
            }
        }
    }

    pub(super) fn is_thread_local(&self, symbol: Symbol) -> bool {
        matches!(symbol, Symbol::Global(id) if self.definition.module.global(id).thread_local.is_some())
    }

    fn symbol_address(&mut self, symbol: Symbol, offset: i64) -> Operand {
        let mut address = Operand::symbol(symbol);
        if self.is_thread_local(symbol) {
            address = self.compute(G_TLS_ADDRESS, self.pointer, &[address]);
        }
        match sign_extend(offset, self.pointer.bits()) {
            0 => address,
            offset => address
                .displaced(offset)
                .unwrap_or_else(|| self.compute(G_ADD, self.pointer, &[address, offset.into()])),
        }
    }

    /// An integer at another width; `extension` is `G_ZEXT` or `G_SEXT`.
    #[inline]
    pub(super) fn resize(&mut self, extension: Opcode, from: Type, to: Type, source: Operand) -> Operand {
        let (from_bits, to_bits) = (from.lane().bits(), to.lane().bits());
        match source {
            _ if from == to => source,
            Operand::Immediate(bits) if to_bits < from_bits || extension == G_SEXT => sign_extend(bits, to_bits).into(),
            Operand::Immediate(bits) if from_bits < 64 && extension == G_ZEXT => zero_extend(bits, from_bits).into(),
            _ => self.convert(if to_bits < from_bits { G_TRUNC } else { extension }, from, to, &[source]),
        }
    }

    /// An operand for a place that takes only values.
    #[inline]
    pub(super) fn as_value(&mut self, ty: Type, operand: Operand) -> Operand {
        match operand {
            Operand::Immediate(bits) if ty.bits() > 64 && !ty.is_vector() => {
                let words = (0..ty.bits().div_ceil(64)).map(|word| if word == 0 { bits } else { bits >> 63 }.into());
                self.compute(G_CONSTANT, ty, &words.collect::<Leaves>())
            }
            Operand::Value(_) => operand,
            _ => self.compute(G_CONSTANT, ty, &[operand]),
        }
    }
}
