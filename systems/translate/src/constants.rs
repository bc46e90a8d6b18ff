//! Constants and constant expressions, folded as far as that is plain.

use clew_engine::generic::*;
use clew_engine::{Condition, Opcode, Symbol, TextOffset, Type, sign_extend, zero_extend};
use clew_module::types::{IrType, Types};

use crate::Result;
use crate::accept::unsupported;
use crate::operators::{self, BinaryOperator, Cast, Predicate, Step, Walk};

/// A constant scalar or vector.
#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    /// `undef` or `poison`.
    Undefined,
    /// As in [`Operand::Immediate`](clew_engine::Operand::Immediate).
    Bits(i64),
    /// A scalar that `Bits` can't hold, lowest word first.
    Wide(Vec<u64>),
    /// A symbol's address plus an offset.
    Address(Symbol, i64),
    Lanes(Vec<Constant>),
    Operation(Box<Operation>),
}

/// An expression that only code or the linker can work out.
#[derive(Clone, Debug, PartialEq)]
pub struct Operation {
    pub(crate) opcode: Opcode,
    /// As in [`Instruction::ty`](clew_engine::Instruction::ty).
    pub(crate) ty: Type,
    pub(crate) condition: Option<Condition>,
    pub(crate) inputs: Vec<(Type, Constant)>,
}

/// A part of a constant of any type.
pub enum Piece<'bytes> {
    Leaf(Type, Constant),
    /// An aggregate that is all zeros, or else undefined.
    Blank {
        ty: IrType,
        is_zero: bool,
    },
    /// An array of `i8`.
    Bytes(&'bytes [u8]),
}

impl Piece<'_> {
    /// Adds the scalars and vectors that it stands for.
    pub fn add_leaves(self, leaves: &mut Vec<(Type, Constant)>, types: &Types, position: TextOffset) -> Result<()> {
        match self {
            Self::Leaf(held, constant) => leaves.push((held, constant)),
            Self::Bytes(bytes) => {
                leaves.extend(bytes.iter().map(|&byte| (Type::I8, Constant::Bits((byte as i8).into()))))
            }
            Self::Blank { ty, is_zero } => {
                let blank = if is_zero { Constant::Bits(0) } else { Constant::Undefined };
                types.flatten(ty, position, |held, _| leaves.push((held, blank.clone())))?;
            }
        }
        Ok(())
    }
}

impl Constant {
    /// The bits of a constant that is a number; an undefined one is zero.
    pub fn bits(&self) -> Option<i64> {
        match *self {
            Self::Undefined => Some(0),
            Self::Bits(bits) => Some(bits),
            _ => None,
        }
    }

    /// One 64-bit word of a scalar number.
    pub fn word(&self, index: usize) -> Option<u64> {
        match self {
            Self::Wide(words) => words.get(index).copied(),
            _ => self.bits().map(|bits| if index == 0 { bits } else { bits >> 63 } as u64),
        }
    }

    /// One lane of a vector that isn't an operation. A scalar is in every lane.
    pub fn lane(&self, index: u32) -> &Self {
        if let Self::Lanes(lanes) = self { &lanes[index as usize] } else { self }
    }

    /// The scalar of that many bits with these words, lowest first, in its shortest form.
    pub fn from_words(mut words: Vec<u64>, bits: u32) -> Self {
        if let Some(highest) = words.last_mut() {
            *highest = sign_extend(*highest as i64, bits % 64) as u64;
        }
        let lowest = words[0] as i64;
        if words[1..].iter().all(|&word| word as i64 == lowest >> 63) { Self::Bits(lowest) } else { Self::Wide(words) }
    }

    /// A vector, which must have a lane.
    pub fn from_lanes(lanes: Vec<Self>) -> Self {
        let is_splat = lanes[0].bits().is_some() && lanes.iter().all(|lane| *lane == lanes[0]);
        if is_splat { lanes[0].clone() } else { Self::Lanes(lanes) }
    }

    fn operation(opcode: Opcode, ty: Type, condition: Option<Condition>, inputs: Vec<(Type, Self)>) -> Self {
        Self::Operation(Box::new(Operation { opcode, ty, condition, inputs }))
    }

    fn folded(opcode: Opcode, ty: Type, left: Self, right: Self) -> Self {
        let wrapped = |bits| Self::Bits(sign_extend(bits, ty.lane().bits()));
        match (opcode, left, right) {
            (G_ADD, left, Self::Bits(0)) => left,
            (G_ADD, Self::Address(symbol, offset), Self::Bits(more))
            | (G_ADD, Self::Bits(more), Self::Address(symbol, offset)) => {
                Self::Address(symbol, offset.wrapping_add(more))
            }
            (G_SUB, Self::Address(symbol, offset), Self::Bits(less)) => {
                Self::Address(symbol, offset.wrapping_sub(less))
            }
            (G_SUB, Self::Address(first, left), Self::Address(second, right)) if first == second => {
                wrapped(left.wrapping_sub(right))
            }
            (G_ADD | G_SUB | G_MUL | G_XOR, Self::Bits(left), Self::Bits(right)) if ty.lane().bits() <= 64 => {
                wrapped(match opcode {
                    G_ADD => left.wrapping_add(right),
                    G_SUB => left.wrapping_sub(right),
                    G_MUL => left.wrapping_mul(right),
                    _ => left ^ right,
                })
            }
            (_, left, right) => Self::operation(opcode, ty, None, vec![(ty, left), (ty, right)]),
        }
    }

    fn converted(self, opcode: Opcode, from: Type, to: Type) -> Self {
        match (opcode, self) {
            (_, unchanged) if from == to => unchanged,
            (G_SEXT, Self::Bits(bits)) => Self::Bits(bits),
            (G_TRUNC, Self::Bits(bits)) => Self::Bits(sign_extend(bits, to.lane().bits())),
            (G_ZEXT, Self::Bits(bits)) if bits >= 0 || from.lane().bits() < 64 => {
                Self::Bits(zero_extend(bits, from.lane().bits()))
            }
            (_, source) => Self::operation(opcode, from, None, vec![(from, source)]),
        }
    }
}

/// A constant scalar or vector as the operand of an expression, or as its outcome.
pub struct TypedConstant {
    pub ty: IrType,
    pub constant: Constant,
    pub position: TextOffset,
}

impl TypedConstant {
    pub fn binary(self, operator: BinaryOperator, right: Self, types: &Types) -> Result<Self> {
        types.require(right.ty, self.ty, right.position)?;
        let (opcode, held) = operator.on(types, self.ty, self.position)?;
        Ok(Self { constant: Constant::folded(opcode, held, self.constant, right.constant), ..self })
    }

    pub fn cast(self, cast: Cast, to: IrType, types: &Types) -> Result<Self> {
        let (opcode, source_type, result_type) = cast.between(types, self.ty, to, self.position)?;
        Ok(Self { ty: to, constant: self.constant.converted(opcode, source_type, result_type), ..self })
    }

    pub fn compare(self, predicate: Predicate, right: Self, types: &Types) -> Result<Self> {
        types.require(right.ty, self.ty, right.position)?;
        let (opcode, held) = predicate.on(types, self.ty, self.position)?;
        let constant = match predicate {
            Predicate::Holds(condition) => {
                Constant::operation(opcode, held, Some(condition), vec![(held, self.constant), (held, right.constant)])
            }
            Predicate::Always(answer) => Constant::Bits(-i64::from(answer)),
        };
        Ok(Self { ty: IrType::Number(held.with_lane(Type::I1)), constant, ..self })
    }

    /// `if_set` if this is true, and else `if_clear`.
    pub fn select(self, if_set: Self, if_clear: Self, types: &Types) -> Result<Self> {
        types.require(self.ty, IrType::Number(Type::I1), self.position)?;
        types.require(if_clear.ty, if_set.ty, if_clear.position)?;
        let held = if_set.ty.held().unwrap_or(Type::NONE);
        let inputs = vec![(Type::I1, self.constant), (held, if_set.constant), (held, if_clear.constant)];
        Ok(Self { ty: if_set.ty, constant: Constant::operation(G_SELECT, held, None, inputs), ..self })
    }

    /// `getelementptr` from this pointer to a `source`.
    pub fn element_address(self, source: IrType, indexes: &[Self], types: &Types) -> Result<Self> {
        let IrType::Pointer(mut held) = self.ty else {
            return Err(types.mismatch(self.ty, "a pointer", self.position));
        };
        for index in indexes {
            held = operators::indexed_type(types, held, index.ty, index.position)?;
        }
        if held.is_vector() && matches!(self.constant, Constant::Operation(_)) {
            return Err(unsupported(self.position, "a constant vector of addresses with a computed base"));
        }
        let mut lanes = Vec::new();
        for lane in 0..held.lanes() {
            let (mut walk, mut offset) = (Walk::new(source), 0i64);
            for index in indexes {
                match walk.step(types, index.constant.lane(lane).bits(), index.position)? {
                    Step::Offset(bytes) => offset = offset.wrapping_add(bytes),
                    Step::Stride(_) => return Err(unsupported(index.position, "a computed index in a constant")),
                }
            }
            let offset = Constant::Bits(sign_extend(offset, held.lane().bits()));
            lanes.push(Constant::folded(G_ADD, held.lane(), self.constant.lane(lane).clone(), offset));
        }
        let constant = if held.is_vector() { Constant::from_lanes(lanes) } else { lanes.swap_remove(0) };
        Ok(Self { ty: IrType::Pointer(held), constant, ..self })
    }
}
