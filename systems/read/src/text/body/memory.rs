//! Reads the instructions that allocate, address and access memory.

use clew_engine::TextOffset;
use clew_translate::accept::unsupported;
use clew_translate::operators::{AtomicOperation, Ordering};
use clew_translate::{Access, Typed};

use super::BodyReader;
use crate::names::ATOMIC_OPERATIONS;
use crate::text::{Result, operators};

impl BodyReader<'_, '_> {
    pub(super) fn allocate(&mut self) -> Result<Typed> {
        let position = self.input.position();
        if self.input.eat_word("inalloca") {
            return Err(unsupported(position, "`inalloca`"));
        }
        // It is an ordinary slot, which calls copy to and from a register.
        self.input.eat_word("swifterror");
        let (ty, mut count, mut alignment_log2) = (self.ty()?, None, None);
        while self.input.eat_operand_comma() {
            if self.input.eat_word("align") {
                alignment_log2 = Some(self.input.alignment()?);
            } else if !self.parser().address_space()? {
                count = Some(self.typed_input()?);
            }
        }
        self.translator.allocate(ty, count, alignment_log2, position)
    }

    pub(super) fn element_address(&mut self) -> Result<Typed> {
        operators::flags(&mut self.input);
        let (source, base) = (self.ty()?, self.next_input()?);
        let mut address = self.translator.begin_element_address(source, base)?;
        while self.input.eat_operand_comma() {
            let index = self.typed_input()?;
            self.translator.add_index(&mut address, index)?;
        }
        Ok(self.translator.finish_element_address(address))
    }

    pub(super) fn load(&mut self) -> Result<Typed> {
        let (is_atomic, access) = (self.input.eat_word("atomic"), self.access());
        let (ty, pointer) = (self.ty()?, self.next_input()?);
        if is_atomic {
            let (ordering, access) = (self.ordering()?, self.with_alignment(access)?);
            return self.translator.atomic_load(ty, pointer, access, ordering);
        }
        let access = self.with_alignment(access)?;
        self.translator.load(ty, pointer, access)
    }

    pub(super) fn store(&mut self) -> Result<Typed> {
        let (is_atomic, access) = (self.input.eat_word("atomic"), self.access());
        let (value, pointer) = (self.typed_value()?, self.next_input()?);
        if is_atomic {
            let (ordering, access) = (self.ordering()?, self.with_alignment(access)?);
            return self.translator.atomic_store(value, pointer, access, ordering);
        }
        let access = self.with_alignment(access)?;
        self.translator.store(value, pointer, access)
    }

    pub(super) fn read_modify_write(&mut self) -> Result<Typed> {
        let (access, operation) = (self.access(), self.atomic_operation()?);
        let inputs = [self.typed_input()?, self.next_input()?];
        let (ordering, access) = (self.ordering()?, self.with_alignment(access)?);
        self.translator.read_modify_write(operation, inputs, access, ordering)
    }

    pub(super) fn compare_exchange(&mut self) -> Result<Typed> {
        self.input.eat_word("weak");
        let access = self.access();
        let inputs = [self.typed_input()?, self.next_input()?, self.next_input()?];
        let (orderings, access) = ([self.ordering()?, self.ordering()?], self.with_alignment(access)?);
        self.translator.compare_exchange(inputs, access, orderings)
    }

    pub(super) fn fence(&mut self) -> Result<Typed> {
        let (is_single_thread, ordering) = (self.scope()?, self.ordering()?);
        self.translator.fence(ordering, is_single_thread)
    }

    pub(super) fn next_variadic_argument(&mut self) -> Result<Typed> {
        let list = self.typed_input()?;
        self.input.expect(b',')?;
        let (position, ty) = (self.input.position(), self.ty()?);
        self.translator.next_variadic_argument(list, ty, position)
    }

    /// Reads what comes before the operands of an access.
    #[inline]
    fn access(&mut self) -> Access {
        let is_volatile = self.input.eat_word("volatile");
        Access { position: self.input.position(), is_volatile, alignment_log2: None }
    }

    /// Reads the alignment that ends an access, if it is there.
    #[inline]
    fn with_alignment(&mut self, mut access: Access) -> Result<Access> {
        let mut ahead = self.input;
        if let Some(bytes) = ahead.short_number_after(b", align ").filter(|bytes| bytes.is_power_of_two()) {
            self.input = ahead;
            access.alignment_log2 = Some(bytes.ilog2() as u8);
        } else if self.input.eat_operand_comma() {
            self.input.expect_word("align")?;
            access.alignment_log2 = Some(self.input.known_alignment()?);
        }
        Ok(access)
    }

    fn atomic_operation(&mut self) -> Result<AtomicOperation> {
        let (position, name) = (self.input.position(), self.input.word());
        let known = ATOMIC_OPERATIONS.iter().find(|(known, _)| known.as_bytes() == name);
        known
            .map(|&(_, operation)| operation)
            .ok_or_else(|| unsupported(position, format_args!("the atomic operation `{}`", name.escape_ascii())))
    }

    /// Reads a `syncscope` if it is there. True if only this thread's signal handlers are in it.
    fn scope(&mut self) -> Result<bool> {
        if !self.input.eat_word("syncscope") {
            return Ok(false);
        }
        self.input.expect(b'(')?;
        let name = self.input.raw_string()?;
        self.input.expect(b')').map(|()| name == b"singlethread")
    }

    fn ordering(&mut self) -> Result<(Ordering, TextOffset)> {
        self.scope()?;
        let start = self.input;
        let ordering = match self.input.word() {
            b"unordered" | b"monotonic" => Ordering::Relaxed,
            b"acquire" => Ordering::Acquire,
            b"release" => Ordering::Release,
            b"acq_rel" => Ordering::AcquireRelease,
            b"seq_cst" => Ordering::SequentiallyConsistent,
            _ => return Err(start.expected("an atomic ordering")),
        };
        Ok((ordering, start.position()))
    }
}
