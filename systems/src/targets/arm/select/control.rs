//! Calls, returns, computed jumps and the stack pointer.

use clew_engine::generic::*;
use clew_engine::{Flags, Instruction, Opcode, Operand, Type};

use super::super::address::indexed_access;
use super::super::opcodes::*;
use super::super::registers::STACK_POINTER;
use super::{finish, word};
use crate::select::Selector;

pub(super) fn call(selector: &mut Selector) {
    let [direct, indirect] = if selector.original.opcode == G_LOWERED_CALL { [BL, BLX] } else { [TAILJMPd, TAILJMPr] };
    match selector.input(0) {
        Operand::Symbol { offset: 0, .. } => finish_with_target(selector, direct, selector.input(0)),
        callee => {
            let target = word(selector, callee);
            finish_with_target(selector, indirect, target);
        }
    }
}

pub(super) fn leave(selector: &mut Selector) {
    let mut exit = instruction(BX_RET, &[], &[]);
    selector.original.inputs().iter().for_each(|&input| exit.push_input(input));
    selector.finish_with(exit);
}

pub(super) fn jump_through_table(selector: &mut Selector) {
    let (index, table) = (word(selector, selector.input(0)), selector.input(1));
    let (start, distance) = (word(selector, table), selector.temporary(Type::I32));
    selector.insert(indexed_access(LDRi12, distance, start, index, 2));
    finish(selector, BR_JTadd, &[start, distance, table]);
}

pub(super) fn jump_indirectly(selector: &mut Selector) {
    let target = word(selector, selector.input(0));
    finish_with_target(selector, BX, target);
}

/// Volatile keeps these in order with each other.
pub(super) fn move_stack_pointer(selector: &mut Selector) {
    let (destination, source) = match selector.original.opcode {
        G_STACKSAVE => (selector.original.result(0), STACK_POINTER.into()),
        _ => (STACK_POINTER.into(), word(selector, selector.input(0))),
    };
    selector.finish_with(instruction(MOVr, &[destination], &[source]).with_flags(Flags::VOLATILE));
}

/// Ends with the original's operands, but for the first input.
fn finish_with_target(selector: &mut Selector, opcode: Opcode, target: Operand) {
    let mut transfer = Instruction::new(opcode, selector.original.results(), selector.original.inputs());
    transfer.inputs_mut()[0] = target;
    selector.finish_with(transfer);
}
