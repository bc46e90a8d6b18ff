//! `invoke`, `landingpad` and `resume`.
//!
//! The result of a `landingpad` is the last parameters of its block. Each `invoke` unwinds to a block of its own,
//! which takes the two values from the unwinder and jumps there.

use clew_engine::generic::{G_CALL, G_LANDING_PAD, G_PARAMETERS};
use clew_engine::{
    Clause, Fault, Flags, HandlerId, Instruction, Operand, Signature, SourceLocation, Symbol, TextOffset, Type,
};
use clew_machine::UnwindTables;
use clew_module::types::IrType;

use super::control::{Target, Terminator};
use super::operands::defined;
use super::{Leaves, Translator, Typed};
use crate::Result;
use crate::accept::unsupported;

#[derive(Clone, Copy)]
pub enum ClauseKind {
    Catch,
    Filter,
}

/// What a `landingpad` asks for.
#[derive(Clone, Copy)]
pub(super) struct Pad {
    handler: Option<HandlerId>,
    /// How many of the exception pointer and the selector it takes.
    value_count: usize,
}

impl Translator<'_, '_> {
    /// Makes the call that is the current instruction an `invoke`.
    pub fn invoke(&mut self, normal: Target, unwind: Target) {
        self.note_invoked_guard();
        self.terminate(Terminator::Invoke { is_call: self.pending_call.is_some(), normal, unwind });
    }

    /// Each clause comes with its types of exception.
    pub fn landing_pad(&mut self, ty: IrType, cleans_up: bool, clauses: &[(ClauseKind, Typed)]) -> Result<Typed> {
        let position = self.position;
        let phis = self.function.last(self.block);
        let follows_other = phis.is_some_and(|last| self.function.instruction(last).opcode != G_PARAMETERS);
        if follows_other || self.control.pads.contains_key(&self.block) {
            return Err(Fault::input(position, "a `landingpad` must come first in its block, after any phis"));
        }
        if self.definition.item().personality.is_none() {
            return Err(Fault::input(position, "a function with a `landingpad` needs a `personality`"));
        }
        let leaves = if ty == IrType::Token { Leaves::new() } else { self.exception_values(ty, position)? };
        let clauses = self.clauses(cleans_up, clauses)?;
        let handler = self.function.tables_mut().handler(&clauses);
        self.control.pads.insert(self.block, Pad { handler, value_count: leaves.len() });
        match phis {
            Some(phis) => {
                let results = [self.function.instruction(phis).results(), &leaves].concat();
                self.function.replace_equivalent(phis, Instruction::new(G_PARAMETERS, &results, &[]));
            }
            None if leaves.is_empty() => {}
            None => self.pending.push(Instruction::new(G_PARAMETERS, &leaves, &[])),
        }
        Ok(self.result(ty, leaves))
    }

    fn exception_values(&mut self, ty: IrType, position: TextOffset) -> Result<Leaves> {
        self.require_exception(ty, position)?;
        self.new_values(ty, position)
    }

    fn require_exception(&self, ty: IrType, position: TextOffset) -> Result<()> {
        match self.leaf_types(ty, position)?[..] {
            [(pointer, _)] | [(pointer, _), (Type::I32, _)] if pointer == self.pointer => Ok(()),
            _ => Err(unsupported(position, format_args!("an exception of type `{}`", self.types.display(ty)))),
        }
    }

    fn clauses(&mut self, cleans_up: bool, given: &[(ClauseKind, Typed)]) -> Result<Vec<Clause>> {
        let mut clauses = Vec::new();
        for (kind, types) in given {
            let selectors: Option<Vec<u32>> = types.leaves.iter().map(|&leaf| self.selector(leaf)).collect();
            clauses.push(match (kind, selectors.as_deref()) {
                (ClauseKind::Catch, Some(&[selector])) => Clause::Catch(selector),
                (ClauseKind::Filter, Some(selectors)) => Clause::Filter(selectors.to_vec()),
                _ => return Err(Fault::input(types.position, "a type of exception must be a global or null")),
            });
        }
        clauses.extend(cleans_up.then_some(Clause::Cleanup));
        Ok(clauses)
    }

    /// `None` if the operand can't stand for a type of exception.
    pub(super) fn selector(&mut self, operand: Operand) -> Option<u32> {
        let exception_type = match operand {
            Operand::Immediate(0) => None,
            Operand::Symbol { symbol: Symbol::Global(id), offset: 0, .. } => Some(id),
            _ => return None,
        };
        Some(self.function.tables_mut().selector(exception_type))
    }

    pub fn resume(&mut self, exception: Typed) -> Result<Typed> {
        self.require_exception(exception.ty, exception.position)?;
        let callee = Operand::symbol(self.function.declare_symbol(self.resuming_routine()));
        if self.subtarget.meets_optimiser {
            let selector = exception.leaves.get(1).map_or(0.into(), |&selector| defined(selector));
            return Ok(self.terminate(Terminator::Resume([callee, defined(exception.leaves[0]), selector])));
        }
        let signature = self.function.tables_mut().signature(Signature::new(&[self.pointer], &[]));
        self.effect(G_CALL, Type::NONE, &[signature, callee, defined(exception.leaves[0])]).flags |= Flags::NO_RETURN;
        Ok(self.unreachable())
    }

    /// With `.ARM.exidx`, the C++ personality notes each cleanup that it enters, and must be told of its end.
    fn resuming_routine(&self) -> &'static str {
        let (subtarget, definition) = (self.subtarget, self.definition);
        let personality = definition.item().personality.and_then(|personality| personality.routine);
        let is_cpp = personality.is_some_and(|id| *definition.module.global(id).name == *b"__gxx_personality_v0");
        let has_index = subtarget.machine.elf.unwind_tables == UnwindTables::ExceptionIndex;
        if is_cpp && has_index { "__cxa_end_cleanup" } else { "_Unwind_Resume" }
    }

    /// Makes the block through which the current one's last call unwinds to `target`.
    pub(super) fn emit_unwind_edge(&mut self, is_call: bool, target: Target, location: SourceLocation) -> Result<()> {
        let (from, to) = (self.block, self.locals.block(target.label, target.position)?);
        let Some(&Pad { handler, value_count }) = self.control.pads.get(&to) else {
            return Err(self.locals.fault(target.label, target.position, "doesn't start with a `landingpad`"));
        };
        self.block = self.function.new_block(self.function.previous_block(to), 1.0);
        let values = [self.pointer, Type::I32].map(|ty| Operand::from(self.function.new_value(ty)));
        self.pending.push(Instruction::new(G_LANDING_PAD, &values, &[]));
        self.jump_to(from, to)?;
        values[..value_count].iter().for_each(|&value| self.newest().push_input(value));
        // The line of the call would make a debugger think that it is made again.
        self.flush(SourceLocation { point: None, ..location });
        let landing_pad = std::mem::replace(&mut self.block, from);
        let call = self.function.instructions_reversed(from).find(|&entity| self.function.is_call(entity));
        if is_call && let Some(call) = call {
            self.function.unwind_to(call, landing_pad, handler);
        }
        Ok(())
    }
}
