//! Reads operands, and numbers the values and blocks of a body.

use std::ops::Range;

use clew_engine::{Fault, TextOffset};
use clew_module::types::IrType;
use clew_translate::constants::Piece;
use clew_translate::{Input, LocalId, LocalName, Reference, Target, Typed};
use rustc_hash::FxHashMap;

use super::BodyReader;
use crate::Result;
use crate::bitcode::statements::relative;
use crate::bitcode::stream::{Record, damaged};
use crate::bitcode::types::TypeNumber;

/// The operands of a record that are still to be read.
pub(super) struct Fields<'record> {
    record: &'record Record,
    next: usize,
}

/// A value that an instruction names.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub value: u64,
    pub ty: IrType,
    /// The number of its type, if the record gives that.
    stated: Option<TypeNumber>,
}

/// As much of a type as an [`IrType`] loses: a stack map needs the address space of a pointer.
#[derive(Clone, Copy)]
pub(super) enum Spelling {
    Numbered(TypeNumber),
    InAddressSpace(u64),
}

/// The parameters and results of a body. Its constants are numbered between those.
pub(super) struct Locals {
    first: u64,
    constants: Range<u64>,
    defined: Vec<Local>,
    /// Those that are named before their definition.
    promised: FxHashMap<u64, LocalId>,
}

#[derive(Clone, Copy)]
struct Local {
    id: LocalId,
    ty: IrType,
    spelling: Spelling,
}

impl Spelling {
    pub const PLAIN: Self = Self::InAddressSpace(0);
}

impl<'record> Fields<'record> {
    #[inline]
    pub fn of(record: &'record Record) -> Self {
        Self { record, next: 0 }
    }

    #[inline]
    pub fn after(record: &'record Record, count: usize) -> Self {
        Self { record, next: count }
    }

    #[inline]
    pub fn number(&mut self) -> Result<u64> {
        self.next += 1;
        self.record.get(self.next - 1)
    }

    /// 0 if the record has ended.
    #[inline]
    pub fn optional(&mut self) -> u64 {
        self.next += 1;
        self.record.optional(self.next - 1)
    }

    #[inline]
    pub fn rest(&self) -> &'record [u64] {
        self.record.rest(self.next)
    }

    #[inline]
    pub fn has_more(&self) -> bool {
        self.next < self.record.operands.len()
    }
}

impl Locals {
    pub fn new(first: u64, constants: Range<u64>, capacity: usize) -> Self {
        Self { first, constants, defined: Vec::with_capacity(capacity), promised: FxHashMap::default() }
    }

    /// The number that the next result gets.
    #[inline]
    pub fn next_value(&self) -> u64 {
        self.first + self.defined.len() as u64 + (self.constants.end - self.constants.start)
    }

    #[inline]
    pub fn is_constant(&self, value: u64) -> bool {
        value < self.first || self.constants.contains(&value)
    }

    #[inline]
    fn get(&self, value: u64) -> Option<&Local> {
        let index = match value.checked_sub(self.constants.end) {
            Some(result) => self.constants.start - self.first + result,
            None if self.is_constant(value) => return None,
            None => value - self.first,
        };
        self.defined.get(index as usize)
    }
}

impl BodyReader<'_, '_> {
    /// Defines the parameters, which have those types.
    pub(super) fn arguments(&mut self, types: &[TypeNumber]) -> Result<()> {
        let mut locals = Vec::with_capacity(types.len());
        for (&number, value) in types.iter().zip(self.locals.first..) {
            let (id, ty) = (self.new_local(value), self.ty(number)?);
            self.locals.defined.push(Local { id, ty, spelling: Spelling::Numbered(number) });
            locals.push((id, self.position));
        }
        self.translator.arguments(&locals)
    }

    /// The local for the result of the current instruction.
    #[inline]
    pub(super) fn define(&mut self, ty: IrType) -> LocalId {
        let value = self.locals.next_value();
        let promised = if self.locals.promised.is_empty() { None } else { self.locals.promised.remove(&value) };
        let id = promised.unwrap_or_else(|| self.new_local(value));
        self.locals.defined.push(Local { id, ty, spelling: self.result_spelling });
        id
    }

    /// The local with that number, which must not be a constant's.
    #[inline]
    pub(super) fn local(&mut self, value: u64) -> LocalId {
        if let Some(local) = self.locals.get(value) {
            return local.id;
        }
        let name = LocalName::Number(value - self.locals.first);
        *self.locals.promised.entry(value).or_insert_with(|| self.translator.new_local(name, self.position))
    }

    #[inline]
    fn new_local(&mut self, value: u64) -> LocalId {
        self.translator.new_local(LocalName::Number(value - self.locals.first), self.position)
    }

    #[inline]
    pub(super) fn target(&mut self, block: u64) -> Result<Target> {
        // An edge must not have the position of its branch, by which the branch's atom is found.
        let position = TextOffset(self.position.0 + 1);
        let label = self.labels.get_mut(block as usize).ok_or_else(|| damaged(position, "a block is missing"))?;
        Ok(Target {
            label: *label.get_or_insert_with(|| self.translator.new_local(LocalName::Number(block), position)),
            position,
        })
    }

    #[inline]
    pub(super) fn ty(&self, number: TypeNumber) -> Result<IrType> {
        self.tables.types.get(number, self.position)
    }

    /// Reads the type of the current instruction's result.
    #[inline]
    pub(super) fn result_type(&mut self, fields: &mut Fields) -> Result<IrType> {
        let number = fields.number()?;
        self.result_spelling = Spelling::Numbered(number);
        self.ty(number)
    }

    /// Reads a value, and its type if it is yet to be defined.
    #[inline]
    pub(super) fn operand(&self, fields: &mut Fields) -> Result<Operand> {
        let next_value = self.locals.next_value();
        let value = relative(next_value, fields.number()?);
        if value < next_value { self.defined_operand(value) } else { self.stated_operand(value, fields.number()?) }
    }

    /// Reads a value whose type the instruction implies.
    #[inline]
    pub(super) fn operand_of(&self, ty: IrType, fields: &mut Fields) -> Result<Operand> {
        Ok(Operand { value: relative(self.locals.next_value(), fields.number()?), ty, stated: None })
    }

    #[inline]
    pub(super) fn stated_operand(&self, value: u64, ty: TypeNumber) -> Result<Operand> {
        Ok(Operand { value, ty: self.ty(ty)?, stated: Some(ty) })
    }

    /// A constant, or a local that has had its definition.
    #[inline]
    pub(super) fn defined_operand(&self, value: u64) -> Result<Operand> {
        let ty = match self.locals.get(value) {
            Some(local) => local.ty,
            None => self.constants.type_of(value, &self.translator.types, self.position)?,
        };
        Ok(Operand { value, ty, stated: None })
    }

    #[inline]
    pub(super) fn spelling(&self, operand: Operand) -> Spelling {
        if let Some(local) = self.locals.get(operand.value) {
            return local.spelling;
        }
        match operand.stated.or_else(|| self.constants.type_number(operand.value)) {
            Some(number) => Spelling::Numbered(number),
            None => Spelling::InAddressSpace(self.constants.address_space(operand.value)),
        }
    }

    /// Reads an operand that the current instruction's result is in the address space of.
    #[inline]
    pub(super) fn model_operand(&mut self, fields: &mut Fields) -> Result<Operand> {
        let operand = self.operand(fields)?;
        self.result_spelling = self.spelling(operand);
        Ok(operand)
    }

    /// A scalar or a vector.
    #[inline]
    pub(super) fn input(&mut self, Operand { value, ty, .. }: Operand) -> Result<Input> {
        if self.locals.is_constant(value) {
            let constant = self.constants.scalar_of(value, ty, &self.translator.types, self.position)?;
            return self.translator.constant_input(ty, &constant, self.position);
        }
        let local = self.local(value);
        self.translator.local_input(ty, local, self.position)
    }

    /// Reads a scalar or a vector, with its type.
    #[inline]
    pub(super) fn next_input(&mut self, fields: &mut Fields) -> Result<Input> {
        self.input(self.operand(fields)?)
    }

    /// A value of any type.
    #[inline]
    pub(super) fn value(&mut self, operand: Operand) -> Result<Typed> {
        let reference = self.reference(operand.value, operand.ty)?;
        self.translator.value(operand.ty, &reference, self.position)
    }

    /// Reads a value of any type, with its type.
    #[inline]
    pub(super) fn next_value(&mut self, fields: &mut Fields) -> Result<Typed> {
        self.value(self.operand(fields)?)
    }

    #[inline]
    pub(super) fn reference(&mut self, value: u64, ty: IrType) -> Result<Reference> {
        if !self.locals.is_constant(value) {
            return Ok(Reference::Local(self.local(value)));
        }
        let (types, position) = (&self.translator.types, self.position);
        if ty.held().is_some() {
            return self.constants.scalar_of(value, ty, types, position).map(Reference::Constant);
        }
        // This refuses a type of too many members before they are read.
        types.flatten(ty, position, |_, _| {})?;
        let mut leaves = Vec::new();
        self.constants.pieces(value, (ty, types), position, &mut |piece: Piece, _| {
            piece.add_leaves(&mut leaves, types, position)
        })?;
        Ok(Reference::Aggregate(leaves))
    }

    #[cold]
    pub(super) fn impossible(&self, what: &str) -> Fault {
        damaged(self.position, format_args!("{what} is impossible"))
    }
}
