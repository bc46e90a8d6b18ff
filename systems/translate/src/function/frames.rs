//! The intrinsics that reach the frames of other functions, or named registers.

use clew_engine::generic::*;
use clew_engine::{Flags, Opcode, Operand, Type};
use clew_machine::{OwnStatement, Sequence};
use clew_module::Protections;
use smallvec::smallvec;

use super::intrinsics::Operands;
use super::{Leaves, Translator};

/// Each level takes a load.
const MAX_FRAME_LEVEL: i64 = 1 << 16;

impl Translator<'_, '_> {
    /// `G_RETURN_ADDRESS` or `G_FRAME_ADDRESS`, that many callers up the chain of frame pointers.
    pub(super) fn frame_at_level(&mut self, opcode: Opcode, level: i64) -> Option<Operand> {
        let pointer = self.pointer;
        self.function.frame_mut().needs_frame_pointer |= opcode == G_FRAME_ADDRESS || level != 0;
        if level == 0 {
            return Some(self.compute(opcode, pointer, &[]));
        }
        let is_signed = self.subtarget.machine.registers.link.is_some()
            && self.subtarget.protections.contains(Protections::RETURNS);
        if !self.subtarget.target.chains_frames()
            || !(1..=MAX_FRAME_LEVEL).contains(&level)
            || is_signed && opcode == G_RETURN_ADDRESS
        {
            return None;
        }
        let mut address = self.compute(G_FRAME_ADDRESS, pointer, &[]);
        let link = (opcode == G_RETURN_ADDRESS).then_some(pointer.bytes().into());
        for offset in (0..level).map(|_| 0).chain(link) {
            address = self.load_word(address, offset);
        }
        Some(address)
    }

    pub(super) fn load_word(&mut self, base: Operand, offset: i64) -> Operand {
        let word = self.compute(G_LOAD, self.pointer, &Address::at(base, offset).operands());
        self.newest().alignment_log2 = self.pointer.bytes().ilog2() as u8;
        word
    }

    /// `__builtin_setjmp`, or else `__builtin_longjmp`. Neither knows of a shadow stack.
    pub(super) fn jump_buffer(&mut self, is_setting: bool, operands: &Operands) -> Option<Leaves> {
        let sequence = self.sequence(if is_setting { Sequence::SetJump } else { Sequence::LongJump })?;
        if self.subtarget.protections.contains(Protections::RETURNS) {
            return None;
        }
        let leaves = self.own_statement(&sequence, &operands.results, &operands.typed()?)?;
        self.function.frame_mut().needs_frame_pointer = true;
        if is_setting {
            self.pending.iter_mut().rfind(|instruction| instruction.opcode == INLINEASM)?.flags |= Flags::RETURNS_TWICE;
            self.sets_jump = true;
        }
        Some(leaves)
    }

    /// A jump may come back at any time, to a frame that must still be there with all its objects.
    pub(super) fn keep_frame_for_jumps(&mut self) {
        for entity in self.function.all_instructions().collect::<Vec<_>>() {
            let mut instruction = self.function.instruction(entity).clone();
            if matches!(instruction.opcode, G_LIFETIME_START | G_LIFETIME_END) {
                self.function.erase(entity);
            } else if instruction.opcode == G_CALL && !instruction.flags.contains(Flags::MUST_TAIL) {
                instruction.flags -= Flags::MAY_TAIL;
                self.function.replace_equivalent(entity, instruction);
            }
        }
    }

    /// Writes code that calls a function with a static chain.
    pub(super) fn initialise_trampoline(&mut self, [trampoline, function, chain]: [Operand; 3]) -> Option<Leaves> {
        let form = self.subtarget.target.trampoline_form()?;
        for (&byte, offset) in form.code.iter().zip(0..) {
            self.store_at(Address::at(trampoline, offset), Type::I8, i64::from(byte as i8).into());
        }
        self.store_at(Address::at(trampoline, form.function_offset), self.pointer, function);
        self.store_at(Address::at(trampoline, form.chain_offset), self.pointer, chain);
        if !form.needs_flush {
            return Some(Leaves::new());
        }
        let end = self.displaced_by(trampoline, (form.code.len() as i64).into());
        Some(self.procedure("__clear_cache", &[trampoline, end]))
    }

    /// Reads a register by its name, or writes it if there is a value.
    pub(super) fn named_register(&mut self, operands: &Operands) -> Option<Leaves> {
        let name = str::from_utf8(operands.word.as_deref()?).ok()?.to_ascii_lowercase();
        let registers = &self.subtarget.machine.registers;
        let is_written = !operands.inputs.is_empty();
        let Some(register) = (self.subtarget.target.syntax().register)(&name) else {
            let sequence = self.sequence(Sequence::SystemRegister { name: &name, is_written })?;
            return self.own_statement(&sequence, &operands.results, &operands.typed()?);
        };
        match operands.results[..] {
            [] if register.unit == registers.stack_pointer.unit && operands.types[0] == self.pointer => {
                self.function.frame_mut().is_dynamic = true;
                self.effect(G_STACKRESTORE, self.pointer, &operands.inputs);
                Some(Leaves::new())
            }
            [ty] => {
                let whole = match register.unit {
                    unit if unit == registers.stack_pointer.unit => self.compute(G_STACKSAVE, self.pointer, &[]),
                    unit if unit == registers.frame_pointer.unit => self.frame_at_level(G_FRAME_ADDRESS, 0)?,
                    _ => return None,
                };
                Some(smallvec![self.resize(G_ZEXT, self.pointer, ty, whole)])
            }
            _ => None,
        }
    }

    fn sequence(&self, sequence: Sequence) -> Option<OwnStatement> {
        (self.subtarget.target.syntax().sequence)(sequence)
    }
}
