//! Reads calls, with their attributes and operand bundles.

use std::borrow::Cow;

use clew_module::types::IrType;
use clew_translate::accept::unsupported;
use clew_translate::{Call, Callee, TailCall, Typed};

use super::operands::Operand;
use super::{BodyReader, Fields, Spelling};
use crate::Result;
use crate::bitcode::attributes::placed;
use crate::bitcode::statements::{Statement, code, relative};
use crate::bitcode::stream::Record;

const CONVENTION_MASK: u64 = 0x3ff;
const MAY_TAIL: u64 = 1;
const MUST_TAIL: u64 = 1 << 14;

impl<'load> BodyReader<'load, '_> {
    /// Reads a call, or the call in an `invoke`.
    pub(super) fn call(&mut self, statement: &Statement) -> Result<Typed> {
        self.unplaced_call(statement).map_err(|fault| placed(fault, self.position))
    }

    pub(super) fn call_and_branch(&mut self, statement: &Statement) -> Result<Typed> {
        let result = self.call(statement)?;
        let record = &statement.instruction;
        let fallthrough = self.target(record.get(2)?)?;
        let labels: Result<Vec<_>> =
            (4..statement.callee_type_index()).map(|index| self.target(record.get(index)?)).collect();
        self.translator.branch_from_assembly(fallthrough, &labels?)?;
        Ok(result)
    }

    #[inline]
    fn unplaced_call(&mut self, statement: &Statement) -> Result<Typed> {
        let (record, position, tables) = (&statement.instruction, self.position, self.tables);
        let (convention, tail_call) = match (record.code, record.get(1)?) {
            (code::INVOKE, details) => (details, TailCall::Never),
            (_, details) if details & MUST_TAIL != 0 => (details >> 1, TailCall::Always),
            (_, details) if details & MAY_TAIL != 0 => (details >> 1, TailCall::IfPossible),
            (_, details) => (details >> 1, TailCall::Never),
        };
        let fields = &mut Fields::after(record, statement.callee_type_index());
        let ty = fields.number()?;
        if tail_call == TailCall::Always && self.forwards_variadic_arguments(ty) {
            return Err(unsupported(position, "forwarding variable arguments"));
        }
        self.result_spelling = Spelling::Numbered(tables.types.member(ty, 0));
        let callee = self.callee(self.operand(fields)?)?;
        if let Callee::Intrinsic(intrinsic) = &callee
            && let Some(kind) = intrinsic.record_kind()
        {
            return self.debug_intrinsic(kind, fields.rest());
        }
        let listed = tables.attributes.get(record.get(0)?, position)?;
        let mut attributes = listed.own();
        attributes.set_convention(convention & CONVENTION_MASK, position);
        let result = listed.of_result(&mut attributes, &tables.types, &self.translator.types)?;
        let mut call = Call::new(self.ty(ty)?, result, attributes, position);
        let (mut parameters, mut index) = (tables.types.parameters(ty).iter(), 0);
        while fields.has_more() {
            let argument = match parameters.next() {
                Some(&ty) => self.stated_operand(relative(self.locals.next_value(), fields.number()?), ty)?,
                None => self.operand(fields)?,
            };
            let passed = listed.of_parameter(index, &mut call.attributes, &tables.types, &self.translator.types)?;
            if callee.records_arguments() {
                call.note_address_space(self.address_space(argument));
            }
            match argument.ty {
                IrType::Metadata => {
                    let word = if callee.reads_metadata() {
                        self.translator.first_word_of(self.slots.item(argument.value, position)?)
                    } else {
                        None
                    };
                    self.translator.add_metadata_argument(&mut call, word.as_deref(), position)?;
                }
                IrType::Token if self.locals.is_constant(argument.value) => {
                    return Err(unsupported(position, "a constant token"));
                }
                IrType::Token => {
                    let token = self.local(argument.value);
                    self.translator.add_token_argument(&mut call, token, position)?;
                }
                _ => {
                    let value = self.value(argument)?;
                    self.translator.add_argument(&mut call, value, passed)?;
                }
            }
            index += 1;
        }
        for bundle in statement.bundles.as_slice() {
            self.bundle(bundle, &callee, &mut call)?;
        }
        self.translator.call(callee, call, tail_call)
    }

    #[inline]
    fn callee(&mut self, operand: Operand) -> Result<Callee<'load>> {
        if let Some(&(id, _)) = self.tables.globals.get(operand.value as usize) {
            let name = &*self.module.global(id).name;
            if name.starts_with(b"llvm.") {
                return self.translator.intrinsic(Cow::Borrowed(name), self.position).map(Callee::Intrinsic);
            }
        } else if self.locals.is_constant(operand.value)
            && let Some(assembly) = self.constants.assembly(operand.value, self.position)?
        {
            return Ok(Callee::Assembly(assembly));
        }
        self.input(operand).map(Callee::Pointer)
    }

    /// Whether a `musttail` call of that type passes on what this function's own type doesn't name.
    fn forwards_variadic_arguments(&self, ty: u64) -> bool {
        let shape = self.ty(ty).ok().and_then(|ty| self.translator.types.shape(ty));
        matches!(shape, Some(clew_module::types::Shape::Function { is_variadic: true, .. }))
    }

    /// That of a pointer or of a vector of them, and otherwise 0.
    fn address_space(&self, operand: Operand) -> u64 {
        match self.spelling(operand) {
            _ if !operand.ty.has_pointer_lanes() => 0,
            Spelling::Numbered(ty) => self.tables.types.address_space(ty),
            Spelling::InAddressSpace(space) => space,
        }
    }

    fn bundle(&mut self, record: &Record, callee: &Callee, call: &mut Call) -> Result<()> {
        let name =
            self.tables.bundle_tags.get(record.get(0)? as usize).ok_or_else(|| self.impossible("a bundle's tag"))?;
        let Some(kind) = callee.bundle_kind(name, self.position)? else { return Ok(()) };
        let (fields, mut values) = (&mut Fields::after(record, 1), Vec::new());
        while fields.has_more() {
            let operand = self.operand(fields)?;
            let address_space = self.address_space(operand);
            let value = self.value(operand)?;
            values.push(self.translator.bundled(value, address_space)?);
        }
        call.add_bundle(kind, values, self.position)
    }
}
