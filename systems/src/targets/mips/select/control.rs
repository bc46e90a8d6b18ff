//! Calls, returns, computed jumps and the stack pointer.

use clew_engine::generic::*;
use clew_engine::{Flags, Instruction, Operand, Type};

use super::super::moves::copy_word;
use super::super::opcodes::*;
use super::super::registers::{CALLEE, LINK, STACK_POINTER};
use super::constant::{is_local, linked_callee};
use super::word;
use crate::select::Selector;

/// Every call goes through `$t9`, from which the callee finds its global pointer.
pub(super) fn call(selector: &mut Selector) {
    let opcode = if selector.original.opcode == G_LOWERED_CALL { JALRPseudo } else { TAILCALLREG };
    let mut call = Instruction::new(opcode, selector.original.results(), selector.original.inputs());
    call.inputs_mut()[0] = match selector.input(0) {
        Operand::Symbol { symbol, offset: 0, .. } if !is_local(selector, symbol) => {
            let [callee, table] = linked_callee(selector, symbol);
            call.push_input(table);
            callee
        }
        callee => selector.fixed(callee, Type::I32, CALLEE),
    };
    selector.finish_with(call);
}

pub(super) fn leave(selector: &mut Selector) {
    let mut exit = Instruction::new(PseudoReturn, &[], &[LINK.into()]);
    selector.original.inputs().iter().for_each(|&input| exit.push_input(input));
    selector.finish_with(exit);
}

pub(super) fn jump_through_table(selector: &mut Selector) {
    let (index, table) = (word(selector, selector.input(0)), selector.input(1));
    let start = word(selector, table);
    let offset = selector.emit(SLL, Type::I32, &[index, 2.into()]);
    let entry = selector.emit(ADDu, Type::I32, &[start, offset]);
    let distance = selector.emit(LW, Type::I32, &[entry, 0.into()]);
    let target = selector.emit(ADDu, Type::I32, &[start, distance]);
    selector.finish(PseudoIndirectBranch, &[target, table]);
}

pub(super) fn jump_indirectly(selector: &mut Selector) {
    let mut jump = Instruction::new(PseudoIndirectBranch, &[], selector.original.inputs());
    jump.inputs_mut()[0] = word(selector, selector.input(0));
    selector.finish_with(jump);
}

/// Volatile keeps these in order with each other.
pub(super) fn move_stack_pointer(selector: &mut Selector) {
    let (destination, source) = match selector.original.opcode {
        G_STACKSAVE => (selector.original.result(0), STACK_POINTER.into()),
        _ => (STACK_POINTER.into(), word(selector, selector.input(0))),
    };
    selector.finish_with(copy_word(destination, source).with_flags(Flags::VOLATILE));
}
