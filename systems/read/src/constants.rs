//! Constants and constant expressions, folded as far as that is plain.

use clew_engine::generic::*;
use clew_engine::{Condition, Fault, Opcode, Symbol, TextOffset, Type, sign_extend, zero_extend};

use super::operators::{self, Cast, Step, Walk};
use super::parser::Parser;
use super::types::{IrType, Shape};
use super::{Result, numbers, unsupported};

/// A constant scalar or vector.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Constant {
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
pub(super) struct Operation {
    pub opcode: Opcode,
    /// As in [`Instruction::ty`](clew_engine::Instruction::ty).
    pub ty: Type,
    pub condition: Option<Condition>,
    pub inputs: Vec<(Type, Constant)>,
}

/// A part of a constant of any type.
pub(super) enum Piece<'bytes> {
    Leaf(Type, Constant),
    /// An aggregate that is all zeros, or else undefined.
    Blank {
        ty: IrType,
        is_zero: bool,
    },
    /// An array of `i8`.
    Bytes(&'bytes [u8]),
}

/// Takes each piece of a constant, with its offset in the whole and its position in the text.
pub(super) trait Sink: FnMut(&Parser, Piece, u64, TextOffset) -> Result<()> {}
impl<Closure: FnMut(&Parser, Piece, u64, TextOffset) -> Result<()>> Sink for Closure {}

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

    fn from_lanes(lanes: Vec<Self>) -> Self {
        let is_splat = lanes[0].bits().is_some() && lanes.iter().all(|lane| *lane == lanes[0]);
        if is_splat { lanes[0].clone() } else { Self::Lanes(lanes) }
    }

    fn operation(opcode: Opcode, ty: Type, condition: Option<Condition>, inputs: Vec<(Type, Self)>) -> Self {
        Self::Operation(Box::new(Operation { opcode, ty, condition, inputs }))
    }

    fn binary(opcode: Opcode, ty: Type, left: Self, right: Self) -> Self {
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

/// Whether a constant starts with this word.
#[inline]
pub(super) fn is_constant_keyword(word: &[u8]) -> bool {
    matches!(word, b"true" | b"false" | b"null" | b"none" | b"undef" | b"poison" | b"zeroinitializer" | b"c" | b"splat")
        || matches!(word, b"getelementptr" | b"blockaddress" | b"dso_local_equivalent" | b"no_cfi" | b"asm")
        || matches!(word, b"icmp" | b"fcmp" | b"select")
        || is_unsupported_expression(word)
        || operators::binary(word).is_some()
        || Cast::named(word).is_some()
}

fn is_unsupported_expression(word: &[u8]) -> bool {
    matches!(word, b"extractelement" | b"insertelement" | b"shufflevector" | b"extractvalue" | b"insertvalue")
        || matches!(word, b"fneg" | b"ptrauth")
}

impl Parser<'_> {
    /// Reads a constant of any type that has a size, and hands its pieces to `sink` in order.
    pub fn pieces(&mut self, ty: IrType, offset: u64, sink: &mut impl Sink) -> Result<()> {
        let position = self.position();
        if let Some(held) = ty.held() {
            let constant = self.constant(ty)?;
            return sink(self, Piece::Leaf(held, constant), offset, position);
        }
        self.types.sized(ty, position)?;
        let is_zero = self.eat_word("zeroinitializer");
        if is_zero || self.eat_word("undef") || self.eat_word("poison") {
            return sink(self, Piece::Blank { ty, is_zero }, offset, position);
        }
        let brackets: &[u8] = match self.types.shape(ty) {
            Some(&Shape::Array { element: IrType::Number(Type::I8), length }) if self.peek() == b'c' => {
                self.advance(1);
                let bytes = self.string()?;
                if bytes.len() as u64 != length {
                    return Err(Fault::input(position, format!("this string has {} bytes, not {length}", bytes.len())));
                }
                return sink(self, Piece::Bytes(&bytes), offset, position);
            }
            Some(Shape::Array { .. }) => b"[]",
            Some(Shape::Struct { is_packed: true, .. }) => b"<{}>",
            _ => b"{}",
        };
        let (opening, closing) = brackets.split_at(brackets.len() / 2);
        opening.iter().try_for_each(|&bracket| self.expect(bracket))?;
        for index in 0.. {
            let Some(member) = self.types.member(ty, index) else { break };
            if index > 0 {
                self.expect(b',')?;
            }
            self.expect_type(member.ty)?;
            self.pieces(member.ty, offset + member.offset, sink)?;
        }
        closing.iter().try_for_each(|&bracket| self.expect(bracket))
    }

    /// Reads a constant scalar or vector.
    #[inline]
    pub fn constant(&mut self, ty: IrType) -> Result<Constant> {
        match (self.peek(), ty) {
            (b'0'..=b'9' | b'-', IrType::Number(held)) if held.is_integer() => numbers::integer(self, held),
            (b'0'..=b'9' | b'-' | b'+', IrType::Number(held)) if held.is_float() => numbers::float(self, held),
            (b'@', IrType::Pointer(held)) if !held.is_vector() => {
                Ok(Constant::Address(Symbol::Global(self.global()?), 0))
            }
            _ => self.nested(|parser| parser.spelled_constant(ty)),
        }
    }

    /// Reads a type and a constant scalar or vector of it.
    pub fn typed_constant(&mut self) -> Result<(IrType, Constant)> {
        let ty = self.ty()?;
        Ok((ty, self.constant(ty)?))
    }

    fn spelled_constant(&mut self, ty: IrType) -> Result<Constant> {
        let (start, is_pointer) = (self.cursor, ty == self.types.pointer());
        let Some(held) = ty.held() else { return Err(self.types.mismatch(ty, "a scalar or vector", start.position())) };
        if held.is_vector() && self.eat(b'<') {
            return self.vector_constant(ty.lane(), held.lanes());
        }
        Ok(match self.word() {
            b"undef" | b"poison" => Constant::Undefined,
            b"zeroinitializer" => Constant::Bits(0),
            b"null" if is_pointer => Constant::Bits(0),
            b"true" if held == Type::I1 => Constant::Bits(-1),
            b"false" if held == Type::I1 => Constant::Bits(0),
            b"dso_local_equivalent" | b"no_cfi" if is_pointer => Constant::Address(Symbol::Global(self.global()?), 0),
            b"blockaddress" if is_pointer => self.block_address()?,
            b"splat" if held.is_vector() => {
                self.expect(b'(')?;
                self.expect_type(ty.lane())?;
                let lane = self.constant(ty.lane())?;
                self.expect(b')')?;
                Constant::from_lanes(vec![lane; held.lanes() as usize])
            }
            word if is_unsupported_expression(word) => {
                return Err(unsupported(start.position(), format_args!("`{}` in a constant", word.escape_ascii())));
            }
            word => {
                let expected =
                    |parser: &Self| start.expected(format_args!("a value of type `{}`", parser.types.display(ty)));
                let (found, constant) = self.expression(word)?.ok_or_else(|| expected(self))?;
                self.expect(b')')?;
                self.types.require(found, ty, start.position())?;
                constant
            }
        })
    }

    fn vector_constant(&mut self, lane: IrType, count: u32) -> Result<Constant> {
        let mut lanes = Vec::new();
        for index in 1..=count {
            self.expect_type(lane)?;
            lanes.push(self.constant(lane)?);
            self.expect(if index == count { b'>' } else { b',' })?;
        }
        Ok(Constant::from_lanes(lanes))
    }

    fn block_address(&mut self) -> Result<Constant> {
        self.expect(b'(')?;
        let function = self.global()?;
        self.expect(b',')?;
        let (position, label) = (self.position(), self.name(b'%')?);
        self.expect(b')')?;
        let taken = self.names.labels.get(&function).and_then(|labels| labels.get(&*label));
        let taken = taken.ok_or_else(|| Fault::input(position, "this label is in no function that has code"))?;
        Ok(Constant::Address(Symbol::BlockAddress(taken.index), 0))
    }

    /// Reads the expression that `word` starts, if it starts one, up to its closing parenthesis.
    fn expression(&mut self, word: &[u8]) -> Result<Option<(IrType, Constant)>> {
        operators::flags(self);
        let position = self.position();
        Ok(Some(if let Some((opcode, is_float)) = operators::binary(word) {
            let (ty, left, right) = self.constant_pair(b'(')?;
            let held = operators::require_numbers(&self.types, ty, is_float, position)?;
            (ty, Constant::binary(opcode, held, left, right))
        } else if let Some(cast) = Cast::named(word) {
            self.expect(b'(')?;
            let (from, source) = self.typed_constant()?;
            self.expect_word("to")?;
            let to = self.ty()?;
            let (opcode, source_type, result_type) = cast.between(&self.types, from, to, position)?;
            (to, source.converted(opcode, source_type, result_type))
        } else {
            match word {
                b"getelementptr" => self.constant_element_address()?,
                b"icmp" | b"fcmp" => self.constant_comparison(word == b"fcmp")?,
                b"select" => self.constant_select()?,
                _ => return Ok(None),
            }
        }))
    }

    /// Reads `before` and two constants of one type.
    fn constant_pair(&mut self, before: u8) -> Result<(IrType, Constant, Constant)> {
        self.expect(before)?;
        let (ty, first) = self.typed_constant()?;
        self.expect(b',')?;
        self.expect_type(ty)?;
        Ok((ty, first, self.constant(ty)?))
    }

    fn constant_comparison(&mut self, is_float: bool) -> Result<(IrType, Constant)> {
        let (position, predicate) = (self.position(), operators::predicate(self, is_float)?);
        let (ty, left, right) = self.constant_pair(b'(')?;
        let held = operators::compared(&self.types, ty, is_float, position)?;
        let (opcode, inputs) = (if is_float { G_FCMP } else { G_ICMP }, vec![(held, left), (held, right)]);
        let answer = match predicate {
            Ok(condition) => Constant::operation(opcode, held, Some(condition), inputs),
            Err(answer) => Constant::Bits(-i64::from(answer)),
        };
        Ok((IrType::Number(held.with_lane(Type::I1)), answer))
    }

    fn constant_select(&mut self) -> Result<(IrType, Constant)> {
        self.expect(b'(')?;
        self.expect_type(IrType::Number(Type::I1))?;
        let choice = self.constant(IrType::Number(Type::I1))?;
        let (ty, if_set, if_clear) = self.constant_pair(b',')?;
        let held = ty.held().unwrap_or(Type::NONE);
        Ok((ty, Constant::operation(G_SELECT, held, None, vec![(Type::I1, choice), (held, if_set), (held, if_clear)])))
    }

    fn constant_element_address(&mut self) -> Result<(IrType, Constant)> {
        if self.eat_word("inrange") {
            self.skip_token()?;
        }
        self.expect(b'(')?;
        let source = self.ty()?;
        self.expect(b',')?;
        let (position, (base_type, base)) = (self.position(), self.typed_constant()?);
        let IrType::Pointer(mut held) = base_type else {
            return Err(self.types.mismatch(base_type, "a pointer", position));
        };
        let mut indexes = Vec::new();
        while self.eat(b',') {
            self.eat_word("inrange");
            let (position, (ty, index)) = (self.position(), self.typed_constant()?);
            held = operators::indexed_type(&self.types, held, ty, position)?;
            indexes.push((position, index));
        }
        if held.is_vector() && matches!(base, Constant::Operation(_)) {
            return Err(unsupported(position, "a constant vector of addresses with a computed base"));
        }
        let mut lanes = Vec::new();
        for lane in 0..held.lanes() {
            let (mut walk, mut offset) = (Walk::new(source), 0i64);
            for (position, index) in &indexes {
                match walk.step(&self.types, index.lane(lane).bits(), *position)? {
                    Step::Offset(bytes) => offset = offset.wrapping_add(bytes),
                    Step::Stride(_) => return Err(unsupported(*position, "a computed index in a constant")),
                }
            }
            let offset = Constant::Bits(sign_extend(offset, held.lane().bits()));
            lanes.push(Constant::binary(G_ADD, held.lane(), base.lane(lane).clone(), offset));
        }
        Ok((IrType::Pointer(held), if held.is_vector() { Constant::from_lanes(lanes) } else { lanes.swap_remove(0) }))
    }
}
