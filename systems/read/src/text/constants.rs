//! Reads constants and constant expressions.

use clew_engine::{Fault, Symbol, TextOffset, Type};
use clew_module::types::{IrType, Shape, Types};
use clew_translate::accept::unsupported;
use clew_translate::constants::{Constant, Piece, TypedConstant};

use super::parser::Parser;
use super::{Result, numbers, operators};

/// Takes each piece of a constant, with its offset in the whole and its position in the text.
pub(super) trait Sink: FnMut(&Types, Piece, u64, TextOffset) -> Result<()> {}
impl<Closure: FnMut(&Types, Piece, u64, TextOffset) -> Result<()>> Sink for Closure {}

/// Whether a constant starts with this word.
#[inline]
pub(super) fn is_constant_keyword(word: &[u8]) -> bool {
    matches!(word, b"true" | b"false" | b"null" | b"none" | b"undef" | b"poison" | b"zeroinitializer" | b"c" | b"splat")
        || matches!(word, b"getelementptr" | b"blockaddress" | b"dso_local_equivalent" | b"no_cfi" | b"asm")
        || matches!(word, b"icmp" | b"fcmp" | b"select")
        || is_unsupported_expression(word)
        || operators::binary(word).is_some()
        || operators::cast(word).is_some()
}

fn is_unsupported_expression(word: &[u8]) -> bool {
    matches!(word, b"extractelement" | b"insertelement" | b"shufflevector" | b"extractvalue" | b"insertvalue")
        || matches!(word, b"fneg" | b"ptrauth")
}

impl Parser<'_, '_> {
    /// Reads a constant of any type that has a size, and hands its pieces to `sink` in order.
    pub fn pieces(&mut self, ty: IrType, offset: u64, sink: &mut impl Sink) -> Result<()> {
        let position = self.position();
        if let Some(held) = ty.held() {
            let constant = self.constant(ty)?;
            return sink(self.types, Piece::Leaf(held, constant), offset, position);
        }
        self.types.sized(ty, position)?;
        let is_zero = self.eat_word("zeroinitializer");
        if is_zero || self.eat_word("undef") || self.eat_word("poison") {
            return sink(self.types, Piece::Blank { ty, is_zero }, offset, position);
        }
        let brackets: &[u8] = match self.types.shape(ty) {
            Some(&Shape::Array { element: IrType::Number(Type::I8), length }) if self.peek() == b'c' => {
                self.advance(1);
                let bytes = self.string()?;
                if bytes.len() as u64 != length {
                    return Err(Fault::input(position, format!("this string has {} bytes, not {length}", bytes.len())));
                }
                return sink(self.types, Piece::Bytes(&bytes), offset, position);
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
            (b'0'..=b'9' | b'-' | b'+', IrType::Number(held) | IrType::Brain(held)) if held.is_float() => {
                numbers::float(self, held, ty.has_brain_lanes())
            }
            (b'@', IrType::Pointer(held)) if !held.is_vector() => {
                Ok(Constant::Address(Symbol::Global(self.global()?), 0))
            }
            _ => self.nested(|parser| parser.spelled_constant(ty)),
        }
    }

    /// Reads a type and a constant scalar or vector of it.
    pub fn typed_constant(&mut self) -> Result<TypedConstant> {
        let (position, ty) = (self.position(), self.ty()?);
        Ok(TypedConstant { ty, constant: self.constant(ty)?, position })
    }

    fn spelled_constant(&mut self, ty: IrType) -> Result<Constant> {
        let (start, is_pointer) = (*self.cursor, ty == self.types.pointer());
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
                let TypedConstant { ty: found, constant, .. } = self.expression(word)?.ok_or_else(|| expected(self))?;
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
    fn expression(&mut self, word: &[u8]) -> Result<Option<TypedConstant>> {
        operators::flags(self);
        let outcome = if let Some(operator) = operators::binary(word) {
            self.constant_after(b'(')?.binary(operator, self.constant_after(b',')?, self.types)
        } else if let Some(cast) = operators::cast(word) {
            let source = self.constant_after(b'(')?;
            self.expect_word("to")?;
            source.cast(cast, self.ty()?, self.types)
        } else if matches!(word, b"icmp" | b"fcmp") {
            let predicate = operators::predicate(self, word == b"fcmp")?;
            self.constant_after(b'(')?.compare(predicate, self.constant_after(b',')?, self.types)
        } else if word == b"select" {
            self.constant_after(b'(')?.select(self.constant_after(b',')?, self.constant_after(b',')?, self.types)
        } else if word == b"getelementptr" {
            self.constant_element_address()
        } else {
            return Ok(None);
        };
        outcome.map(Some)
    }

    fn constant_after(&mut self, separator: u8) -> Result<TypedConstant> {
        self.expect(separator)?;
        self.typed_constant()
    }

    fn constant_element_address(&mut self) -> Result<TypedConstant> {
        if self.eat_word("inrange") {
            self.skip_token()?;
        }
        self.expect(b'(')?;
        let (source, base, mut indexes) = (self.ty()?, self.constant_after(b',')?, Vec::new());
        while self.eat(b',') {
            self.eat_word("inrange");
            indexes.push(self.typed_constant()?);
        }
        base.element_address(source, &indexes, self.types)
    }
}
