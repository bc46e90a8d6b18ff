//! What reading a module and loading a function share: a cursor that knows the module's types and names.

use std::ops::{Deref, DerefMut};

use clew_engine::{Fault, GlobalId, TextOffset, Type};
use clew_module::types::{FIRST_SPECIAL_ADDRESS_SPACE, IrType, MAX_NESTING, Shape, Types};
use clew_translate::accept::unsupported;
use rustc_hash::FxHashMap;

use super::Result;
use super::cursor::{Cursor, decimal};

/// What the names in a module stand for.
#[derive(Clone, Copy)]
pub(super) struct Names<'module> {
    pub globals: &'module FxHashMap<Box<[u8]>, GlobalId>,
    pub labels: &'module TakenLabels,
}

/// For each function, the labels whose address is taken.
pub(super) type TakenLabels = FxHashMap<GlobalId, FxHashMap<Box<[u8]>, TakenLabel>>;

#[derive(Clone, Copy)]
pub(super) struct TakenLabel {
    /// Its [`Symbol::BlockAddress`](clew_engine::Symbol::BlockAddress).
    pub index: u32,
    /// The first `blockaddress` that names it.
    pub position: TextOffset,
}

/// Reads types, constants and attributes. It derefs to its [`Cursor`].
pub(super) struct Parser<'read, 'module> {
    pub cursor: &'read mut Cursor<'module>,
    pub types: &'read mut Types<'module>,
    pub names: Names<'read>,
    /// What the last `addrspace` said, since types don't keep it.
    pub last_address_space: u64,
    depth: u32,
}

impl<'read, 'module> Parser<'read, 'module> {
    #[inline]
    pub fn new(cursor: &'read mut Cursor<'module>, types: &'read mut Types<'module>, names: Names<'read>) -> Self {
        Self { cursor, types, names, last_address_space: 0, depth: 0 }
    }

    /// Runs `parse` one level deeper, so that no input can overflow the stack.
    pub fn nested<Parsed>(&mut self, parse: impl FnOnce(&mut Self) -> Result<Parsed>) -> Result<Parsed> {
        if self.depth == MAX_NESTING {
            return Err(self.error(format!("types and constants may nest at most {MAX_NESTING} deep")));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    pub fn global(&mut self) -> Result<GlobalId> {
        self.names.global(self.cursor)
    }

    #[inline]
    pub fn ty(&mut self) -> Result<IrType> {
        // What follows nearly every type is the start of an operand, or of the next item.
        let ty = match self.rest().first_chunk() {
            Some([b'p', b't', b'r', b' ', b'%' | b'@'] | [b'p', b't', b'r', b',', _]) => self.types.pointer(),
            Some([b'i', b'3', b'2', b' ', b'%' | b'-' | b'0'..=b'9'] | [b'i', b'3', b'2', b',', _]) => {
                IrType::Number(Type::I32)
            }
            Some([b'i', b'6', b'4', b' ', b'%' | b'-' | b'0'..=b'9'] | [b'i', b'6', b'4', b',', _]) => {
                IrType::Number(Type::I64)
            }
            _ => return self.any_type(),
        };
        self.advance("i32".len());
        Ok(ty)
    }

    fn any_type(&mut self) -> Result<IrType> {
        let ty = match self.peek() {
            b'%' => self.named_type()?,
            b'[' | b'{' | b'<' => self.nested(Self::bracketed_type)?,
            _ => self.keyword_type()?,
        };
        if matches!(self.peek(), b'*' | b'(' | b'a') { self.type_suffixes(ty) } else { Ok(ty) }
    }

    /// Reads a type, which must be `wanted`.
    pub fn expect_type(&mut self, wanted: IrType) -> Result<()> {
        let (position, found) = (self.position(), self.ty()?);
        self.types.require(found, wanted, position)
    }

    /// Reads `addrspace(N)` if it is there.
    pub fn address_space(&mut self) -> Result<bool> {
        let position = self.position();
        if !self.eat_word("addrspace") {
            return Ok(false);
        }
        self.expect(b'(')?;
        match self.unsigned()? {
            space @ FIRST_SPECIAL_ADDRESS_SPACE.. => Err(unsupported(position, format_args!("address space {space}"))),
            space => {
                self.last_address_space = space;
                self.expect(b')').map(|()| true)
            }
        }
    }

    fn named_type(&mut self) -> Result<IrType> {
        let (position, name) = (self.position(), self.name(b'%')?);
        let fault = || Fault::input(position, format!("the type `%{}` is not defined", String::from_utf8_lossy(&name)));
        self.types.named(&name).ok_or_else(fault)
    }

    #[inline]
    fn keyword_type(&mut self) -> Result<IrType> {
        let word = self.peek_word();
        let ty = match word {
            b"ptr" => self.types.pointer(),
            b"i32" => IrType::Number(Type::I32),
            b"i64" => IrType::Number(Type::I64),
            b"void" => IrType::Void,
            b"label" => IrType::Label,
            b"metadata" => IrType::Metadata,
            b"token" => IrType::Token,
            b"bfloat" => IrType::Brain(Type::F16),
            _ if let Some(float) = float_type(word) => IrType::Number(float),
            _ if let Some(bits) = integer_width(word) => IrType::integer(bits, self.position())?,
            _ if is_type_keyword(word) => {
                return Err(unsupported(self.position(), format_args!("the type `{}`", word.escape_ascii())));
            }
            _ => return Err(self.expected("a type")),
        };
        self.advance(word.len());
        Ok(ty)
    }

    /// Reads what makes `ty` into a function type or, in old IR, a pointer.
    fn type_suffixes(&mut self, mut ty: IrType) -> Result<IrType> {
        loop {
            if self.eat(b'*') {
                ty = self.types.pointer();
            } else if self.peek() == b'(' {
                ty = self.nested(|parser| parser.function_type(ty))?;
            } else if !self.address_space()? {
                return Ok(ty);
            }
        }
    }

    fn function_type(&mut self, result: IrType) -> Result<IrType> {
        let position = self.position();
        self.expect(b'(')?;
        let (mut parameters, mut is_variadic) = (Vec::new(), false);
        while !is_variadic && self.has_item(b')', parameters.is_empty())? {
            is_variadic = self.eat_word("...");
            if is_variadic { self.expect(b')')? } else { parameters.push(self.ty()?) }
        }
        self.types.intern(Shape::Function { result, parameters, is_variadic }, position)
    }

    fn bracketed_type(&mut self) -> Result<IrType> {
        let position = self.position();
        if self.eat(b'[') {
            let (length, element) = self.sequence(b']')?;
            return self.types.intern(Shape::Array { element, length }, position);
        }
        let is_packed = self.eat(b'<');
        if !self.eat(b'{') {
            return self.vector_type(position);
        }
        let mut fields = Vec::new();
        while self.has_item(b'}', fields.is_empty())? {
            fields.push(self.ty()?);
        }
        if is_packed {
            self.expect(b'>')?;
        }
        self.types.intern(Shape::Struct { fields, is_packed }, position)
    }

    fn vector_type(&mut self, position: TextOffset) -> Result<IrType> {
        if self.eat_word("vscale") {
            return Err(unsupported(position, "a scalable vector"));
        }
        let (lanes, lane) = self.sequence(b'>')?;
        lane.vector(lanes, position)
    }

    fn sequence(&mut self, closing: u8) -> Result<(u64, IrType)> {
        let length = self.unsigned()?;
        self.expect_word("x")?;
        let element = self.ty()?;
        self.expect(closing)?;
        Ok((length, element))
    }
}

impl Names<'_> {
    /// Reads `@name`.
    pub fn global(&self, cursor: &mut Cursor) -> Result<GlobalId> {
        let (position, name) = (cursor.position(), cursor.name(b'@')?);
        let fault = || Fault::input(position, format!("`@{}` is not defined", String::from_utf8_lossy(&name)));
        self.globals.get(&*name).copied().ok_or_else(fault)
    }
}

pub(super) fn float_type(word: &[u8]) -> Option<Type> {
    Some(match word {
        b"half" => Type::F16,
        b"float" => Type::F32,
        b"double" => Type::F64,
        b"x86_fp80" => Type::F80,
        b"fp128" => Type::F128,
        _ => return None,
    })
}

#[inline]
pub(super) fn integer_width(word: &[u8]) -> Option<u64> {
    decimal(word.strip_prefix(b"i")?)
}

/// Whether a type starts with this word, be it one that Clew supports or not.
#[inline]
pub(super) fn is_type_keyword(word: &[u8]) -> bool {
    matches!(word, b"ptr" | b"void" | b"label" | b"metadata" | b"token")
        || matches!(word, b"bfloat" | b"ppc_fp128" | b"x86_mmx" | b"x86_amx" | b"target")
        || integer_width(word).is_some()
        || float_type(word).is_some()
}

impl<'module> Deref for Parser<'_, 'module> {
    type Target = Cursor<'module>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        self.cursor
    }
}

impl DerefMut for Parser<'_, '_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.cursor
    }
}
