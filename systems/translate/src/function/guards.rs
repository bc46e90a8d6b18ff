//! `llvm.experimental.guard` and `llvm.experimental.widenable.condition`.
//!
//! While the body is read, each block of the IR is one block, and a guard is only a copy of its condition. Once the
//! body is whole, that copy becomes a branch to a cold block that deoptimises.

use clew_engine::generic::{Address, COPY, G_BR, G_BRCOND, G_ICMP, G_LOAD, G_RETURN};
use clew_engine::{
    Block, CallSiteInfo, Condition, DeoptState, Fault, Flags, Instruction, Operand, Position, TextOffset, Type,
};
use clew_machine::compiled::INVALID_FLAG_PREFIX;
use clew_module::types::IrType;
use rustc_hash::FxHashMap;

use super::calls::Call;
use super::operands::defined;
use super::{Translator, Typed};
use crate::Result;

/// A guard that waits for its branch.
pub(super) struct Guard {
    /// The copy of its condition, whose instruction keeps its place and its source location.
    copy: Operand,
    /// What runs if it fails.
    call: Instruction,
    info: CallSiteInfo,
    state: DeoptState,
    position: TextOffset,
    is_invoked: bool,
}

impl Translator<'_, '_> {
    pub(super) fn guard(&mut self, mut call: Call) -> Result<Typed> {
        let position = call.position;
        let takes_condition = call.parameters.first().is_some_and(|&(ty, _)| ty == IrType::Number(Type::I1));
        if !takes_condition || call.result.0 != IrType::Void {
            return Err(Fault::input(position, "`llvm.experimental.guard` starts with an `i1`, and is void"));
        }
        if call.bundles.deopt.is_none() {
            return Err(Fault::input(position, "`llvm.experimental.guard` needs a \"deopt\" bundle"));
        }
        call.parameters.remove(0);
        let condition = defined(call.arguments.remove(0));
        call.result = self.prototype.result;
        // Only the path on which the guard fails is cold.
        call.attributes.function.is_cold = false;
        self.call_deoptimiser(call)?;
        let (Some(call), Some(info), Some(state)) =
            (self.pending.pop(), self.pending_call.take(), self.pending_state.take())
        else {
            return Err(Fault::internal("a guard made no statepoint"));
        };
        let copy = self.compute(COPY, Type::I1, &[condition]);
        self.guards.push(Guard { copy, call, info, state, position, is_invoked: false });
        Ok(self.nothing())
    }

    /// Notes that the current instruction is an `invoke`, which no guard may be.
    pub(super) fn note_invoked_guard(&mut self) {
        if let Some(guard) = self.guards.last_mut() {
            guard.is_invoked |= guard.copy.value().is_some_and(|copy| copy.index() >= self.first_value);
        }
    }

    /// True, until a JIT sets the byte at `__clew_invalid.N`, where `N` is the call's `"statepoint-id"`.
    pub(super) fn widenable_condition(&mut self, call: Call) -> Result<Typed> {
        let ty = IrType::Number(Type::I1);
        if call.result.0 != ty || !call.parameters.is_empty() {
            return Err(Fault::input(call.position, "a widenable condition has no arguments, and is an `i1`"));
        }
        if !self.subtarget.is_for_jit {
            return Ok(self.scalar(ty, Operand::Immediate(-1)));
        }
        let name = format!("{INVALID_FLAG_PREFIX}{}", call.attributes.statepoint_id.unwrap_or(0));
        let flag = Operand::symbol(self.function.declare_symbol(name));
        let byte = self.compute(G_LOAD, Type::I8, &Address::at(flag, 0).operands());
        self.newest().flags |= Flags::VOLATILE;
        let is_valid = self.convert(G_ICMP, Type::I8, Type::I1, &[Condition::Equal.into(), byte, 0.into()]);
        Ok(self.scalar(ty, is_valid))
    }

    /// Splits the block of each guard. It goes from last to first, so that no instruction moves twice.
    pub(super) fn expand_guards(&mut self) -> Result<()> {
        if self.guards.is_empty() {
            return Ok(());
        }
        let signature = self.own_signature()?;
        let signature = self.function.tables_mut().signature(signature);
        let mut last_parts = FxHashMap::default();
        while let Some(guard) = self.guards.pop() {
            if guard.is_invoked {
                return Err(Fault::input(guard.position, "`llvm.experimental.guard` can't be invoked"));
            }
            let (block, rest) =
                self.expand_guard(guard, signature).ok_or_else(|| Fault::internal("a guard is lost"))?;
            last_parts.entry(block).or_insert(rest);
        }
        self.follow_splits(&last_parts);
        Ok(())
    }

    /// Returns the block that the guard now ends, and the one that has what followed it.
    fn expand_guard(&mut self, guard: Guard, signature: Operand) -> Option<(Block, Block)> {
        let function = &mut *self.function;
        let (copy, instruction) = function.producer(guard.copy)?;
        let condition = instruction.input(0);
        let block = function.block_of(copy);
        let location = function.location(copy);
        let rest = function.split_block(function.next(copy)?);
        let failure = function.new_block(None, 0.0);

        let returned = [&[signature], guard.call.results()].concat();
        let call = function.insert_call(Position::End(failure), guard.call, location, guard.info);
        function.set_deopt_state(call, guard.state);
        function.insert(Position::End(failure), Instruction::new(G_RETURN, &[], &returned), location);

        function.replace(copy, Instruction::new(G_BRCOND, &[], &[condition, rest.into()]).with_type(Type::I1));
        function.insert(Position::End(block), Instruction::new(G_BR, &[], &[failure.into()]), location);
        Some((block, rest))
    }
}
