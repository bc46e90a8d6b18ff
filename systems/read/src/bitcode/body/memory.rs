//! Reads the instructions that allocate, address and access memory.

use clew_engine::{TextOffset, Type};
use clew_module::types::{FIRST_SPECIAL_ADDRESS_SPACE, IrType};
use clew_translate::accept::unsupported;
use clew_translate::attributes::{known_alignment_log2, storage_alignment_log2};
use clew_translate::operators::Ordering;
use clew_translate::{Access, Typed};

use super::{BodyReader, Fields, Spelling};
use crate::Result;
use crate::bitcode::stream::damaged;
use crate::names::ATOMIC_OPERATIONS;

/// The scope of an atomic that only this thread's signal handlers are in.
const SINGLE_THREAD: u64 = 0;

impl BodyReader<'_, '_> {
    pub(super) fn allocate(&mut self, fields: &mut Fields) -> Result<Typed> {
        const IS_INALLOCA: u64 = 1 << 5;
        let (position, ty, count_type) = (self.position, self.ty(fields.number()?)?, fields.number()?);
        let (count, details, address_space) =
            (self.stated_operand(fields.number()?, count_type)?, fields.number()?, fields.optional());
        if details & IS_INALLOCA != 0 {
            return Err(unsupported(position, "`inalloca`"));
        }
        if address_space >= FIRST_SPECIAL_ADDRESS_SPACE {
            return Err(unsupported(position, format_args!("address space {address_space}")));
        }
        self.result_spelling = Spelling::InAddressSpace(address_space);
        // The flags are in the middle of the alignment's bits.
        let alignment = alignment_in_bytes(details & 0x1f | (details >> 8 & 7) << 5);
        let alignment_log2 = alignment.map(|bytes| storage_alignment_log2(bytes, position)).transpose()?;
        let is_one = count.ty == IrType::Number(Type::I32) && self.constants.integer(count.value) == Some(1);
        let count = if is_one { None } else { Some(self.input(count)?) };
        self.translator.allocate(ty, count, alignment_log2, position)
    }

    pub(super) fn element_address(&mut self, fields: &mut Fields) -> Result<Typed> {
        let (_flags, source, base) = (fields.number()?, self.ty(fields.number()?)?, self.model_operand(fields)?);
        let base = self.input(base)?;
        let mut address = self.translator.begin_element_address(source, base)?;
        while fields.has_more() {
            let index = self.next_input(fields)?;
            self.translator.add_index(&mut address, index)?;
        }
        Ok(self.translator.finish_element_address(address))
    }

    pub(super) fn load(&mut self, fields: &mut Fields, is_atomic: bool) -> Result<Typed> {
        let (pointer, ty) = (self.next_input(fields)?, self.result_type(fields)?);
        let access = self.access(fields.number()?, fields.number()?)?;
        if is_atomic {
            return self.translator.atomic_load(ty, pointer, access, self.ordering(fields)?);
        }
        self.translator.load(ty, pointer, access)
    }

    pub(super) fn store(&mut self, fields: &mut Fields, is_atomic: bool) -> Result<Typed> {
        let pointer = self.operand(fields)?;
        let (value, pointer) = (self.next_value(fields)?, self.input(pointer)?);
        let access = self.access(fields.number()?, fields.number()?)?;
        if is_atomic {
            return self.translator.atomic_store(value, pointer, access, self.ordering(fields)?);
        }
        self.translator.store(value, pointer, access)
    }

    pub(super) fn read_modify_write(&mut self, fields: &mut Fields) -> Result<Typed> {
        let (pointer, value) = (self.next_input(fields)?, self.model_operand(fields)?);
        let inputs = [pointer, self.input(value)?];
        let (_, operation) =
            *ATOMIC_OPERATIONS.get(fields.number()? as usize).ok_or_else(|| self.impossible("an atomic operation"))?;
        let (is_volatile, ordering, _scope) = (fields.number()?, self.ordering(fields)?, fields.number()?);
        let access = self.access(fields.optional(), is_volatile)?;
        self.translator.read_modify_write(operation, inputs, access, ordering)
    }

    pub(super) fn compare_exchange(&mut self, fields: &mut Fields) -> Result<Typed> {
        let (pointer, expected) = (self.next_input(fields)?, self.model_operand(fields)?);
        let inputs = [pointer, self.input(expected)?, self.input(self.operand_of(expected.ty, fields)?)?];
        let (is_volatile, on_success, _scope) = (fields.number()?, self.ordering(fields)?, fields.number()?);
        let (on_failure, _is_weak) = (self.ordering(fields)?, fields.optional());
        let access = self.access(fields.optional(), is_volatile)?;
        self.translator.compare_exchange(inputs, access, [on_success, on_failure])
    }

    pub(super) fn fence(&mut self, fields: &mut Fields) -> Result<Typed> {
        self.translator.fence(self.ordering(fields)?, fields.number()? == SINGLE_THREAD)
    }

    pub(super) fn next_variadic_argument(&mut self, fields: &mut Fields) -> Result<Typed> {
        let (list, ty) = (self.input_after_type(fields)?, self.result_type(fields)?);
        self.translator.next_variadic_argument(list, ty, self.position)
    }

    #[inline]
    fn access(&self, alignment: u64, is_volatile: u64) -> Result<Access> {
        let alignment_log2 =
            alignment_in_bytes(alignment).map(|bytes| known_alignment_log2(bytes, self.position)).transpose()?;
        Ok(Access { position: self.position, is_volatile: is_volatile != 0, alignment_log2 })
    }

    fn ordering(&self, fields: &mut Fields) -> Result<(Ordering, TextOffset)> {
        let ordering = match fields.number()? {
            1 | 2 => Ordering::Relaxed,
            3 => Ordering::Acquire,
            4 => Ordering::Release,
            5 => Ordering::AcquireRelease,
            6 => Ordering::SequentiallyConsistent,
            _ => return Err(damaged(self.position, "an atomic ordering is impossible")),
        };
        Ok((ordering, self.position))
    }
}

/// An operand is one more than the logarithm, or 0 for none.
#[inline]
fn alignment_in_bytes(operand: u64) -> Option<u64> {
    operand.checked_sub(1).map(|log2| 1 << log2.min(63))
}
