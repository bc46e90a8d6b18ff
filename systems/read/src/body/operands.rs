//! Reads operands, and makes the constants that no operand can hold.

use clew_engine::generic::{G_ADD, G_BUILD_VECTOR, G_CONSTANT, G_SEXT, G_TLS_ADDRESS, G_TRUNC, G_ZEXT};
use clew_engine::{Opcode, Operand, Symbol, TextOffset, Type, sign_extend, zero_extend};
use smallvec::smallvec;

use super::{Leaves, Loader, Typed};
use crate::Result;
use crate::constants::{Constant, Piece};
use crate::parser::Parser;
use crate::types::IrType;

/// A scalar or vector operand as it was written.
#[derive(Clone, Copy)]
pub(super) struct Input {
    pub ty: IrType,
    pub operand: Operand,
    pub position: TextOffset,
}

/// An operand for a place where [`Operand::Undefined`] isn't allowed.
#[inline]
pub(super) fn defined(operand: Operand) -> Operand {
    if let Operand::Undefined = operand { Operand::Immediate(0) } else { operand }
}

impl Loader<'_, '_> {
    /// Reads a scalar or vector of type `ty`.
    #[inline]
    pub(super) fn operand(&mut self, ty: IrType) -> Result<Operand> {
        match ty.held() {
            None => Err(self.input.types.mismatch(ty, "a scalar or vector", self.input.position())),
            Some(_) if self.input.peek() == b'%' => Ok(defined(self.use_local(ty)?[0])),
            Some(held) if let Some(number) = self.small_integer(ty, held) => Ok(number),
            Some(held) => self.input.constant(ty).map(|constant| defined(self.materialise(held, &constant))),
        }
    }

    /// Reads the commonest constant: a few digits that the type holds as they are.
    #[inline]
    fn small_integer(&mut self, ty: IrType, held: Type) -> Option<Operand> {
        let is_roomy = matches!(ty, IrType::Number(_)) && matches!(held, Type::I32 | Type::I64);
        is_roomy.then(|| self.input.short_number_after(b""))?.map(|number| Operand::Immediate(number.into()))
    }

    /// Reads a type, and a scalar or vector of it.
    #[inline]
    pub(super) fn typed_operand(&mut self) -> Result<Input> {
        let (position, ty) = (self.input.position(), self.input.ty()?);
        Ok(Input { ty, operand: self.operand(ty)?, position })
    }

    /// Reads the type `ty`, and a scalar or vector of it.
    #[inline]
    pub(super) fn operand_with_type(&mut self, ty: IrType) -> Result<Operand> {
        self.input.expect_type(ty)?;
        self.operand(ty)
    }

    #[inline]
    pub(super) fn pointer_operand(&mut self) -> Result<Operand> {
        self.operand_with_type(IrType::Pointer(self.pointer))
    }

    /// Reads a scalar integer with its type.
    pub(super) fn integer_operand(&mut self) -> Result<(Type, Operand)> {
        match self.typed_operand()? {
            Input { ty: IrType::Number(held), operand, .. } if held.is_integer() => Ok((held, operand)),
            other => Err(self.input.types.mismatch(other.ty, "an integer", other.position)),
        }
    }

    /// Reads a value of any type. Its leaves may be undefined.
    #[inline]
    pub(super) fn value(&mut self, ty: IrType) -> Result<Leaves> {
        match ty.held() {
            Some(_) if self.input.peek() == b'%' => Ok(smallvec![self.use_local(ty)?[0]]),
            Some(held) => self.input.constant(ty).map(|constant| smallvec![self.materialise(held, &constant)]),
            None => self.aggregate(ty),
        }
    }

    pub(super) fn typed_value(&mut self) -> Result<Typed> {
        let ty = self.input.ty()?;
        Ok(Typed { ty, leaves: self.value(ty)? })
    }

    fn aggregate(&mut self, ty: IrType) -> Result<Leaves> {
        self.input.types.sized(ty, self.input.position())?;
        if self.input.peek() == b'%' {
            return self.use_local(ty).cloned();
        }
        self.input.types.flatten(ty, self.input.position(), |_, _| {})?;
        let mut constants = Vec::new();
        self.input.pieces(ty, 0, &mut |parser: &Parser, piece: Piece, _, position| {
            match piece {
                Piece::Leaf(held, constant) => constants.push((held, constant)),
                Piece::Bytes(bytes) => {
                    constants.extend(bytes.iter().map(|&byte| (Type::I8, Constant::Bits((byte as i8).into()))))
                }
                Piece::Blank { ty, is_zero } => parser.types.flatten(ty, position, |held, _| {
                    constants.push((held, if is_zero { Constant::Bits(0) } else { Constant::Undefined }));
                })?,
            }
            Ok(())
        })?;
        Ok(constants.iter().map(|(held, constant)| self.materialise(*held, constant)).collect())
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
