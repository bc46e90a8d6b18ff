//! Calls, returns, computed jumps and the stack pointer.

use clew_engine::generic::*;
use clew_engine::{Flags, Instruction, Operand, Type};

use super::super::opcodes::*;
use super::super::registers::{LINK, SECOND_SCRATCH, STACK_POINTER};
use crate::select::Selector;

pub(super) fn call(selector: &mut Selector) {
    let is_tail_call = selector.original.opcode == G_LOWERED_TAIL_CALL;
    let (opcode, target) = match (selector.input(0), is_tail_call) {
        (callee @ Operand::Symbol { offset: 0, .. }, false) => (BL, callee),
        (callee @ Operand::Symbol { offset: 0, .. }, true) => (TCRETURNdi, callee),
        (callee, false) => (BLR, selector.register(callee, Type::I64)),
        // No epilogue touches it, and branch target identification lets a function be entered through it.
        (callee, true) => (TCRETURNri, selector.fixed(callee, Type::I64, SECOND_SCRATCH)),
    };
    let target = [target, 0.into()];
    finish_before_inputs(selector, opcode, &target[..1 + usize::from(is_tail_call)], 1);
}

pub(super) fn leave(selector: &mut Selector) {
    finish_before_inputs(selector, RET, &[LINK.into()], 0);
}

pub(super) fn jump_indirectly(selector: &mut Selector) {
    let target = selector.register(selector.input(0), Type::I64);
    finish_before_inputs(selector, BR, &[target], 1);
}

/// Ends with `named` in place of that many of the original's inputs.
fn finish_before_inputs(selector: &mut Selector, opcode: clew_engine::Opcode, named: &[Operand], replaced: usize) {
    let mut instruction = Instruction::new(opcode, selector.original.results(), named);
    selector.original.inputs()[replaced..].iter().for_each(|&input| instruction.push_input(input));
    selector.finish_with(instruction);
}

pub(super) fn jump_through_table(selector: &mut Selector) {
    let (index, table) = (selector.input(0), selector.input(1));
    let base = selector.register(table, Type::I64);
    let entry = Address { base, index: selector.register(index, Type::I64), scale: 4, offset: 0 };
    let distance =
        selector.function.before(selector.entity).convert(G_SEXTLOAD, Type::I32, Type::I64, &entry.operands());
    let target = selector.emit(ADDXrs, Type::I64, &[base, distance, Shift::NONE]);
    selector.finish(BR, &[target, table]);
}

/// Volatile keeps these in order with each other.
pub(super) fn move_stack_pointer(selector: &mut Selector) {
    let (destination, source) = match selector.original.opcode {
        G_STACKSAVE => (selector.original.result(0), STACK_POINTER.into()),
        _ => (STACK_POINTER.into(), selector.register(selector.input(0), Type::I64)),
    };
    let copy = Instruction::new(ADDXri, &[destination], &[source, 0.into(), Shift::NONE]);
    selector.finish_with(copy.with_flags(Flags::VOLATILE));
}
