//! Calls, returns, computed jumps and the stack pointer.

use clew_engine::generic::*;
use clew_engine::{Instruction, Operand, Register, Symbol, Type};
use clew_machine::{Selector, Subtarget};

use super::super::address::{Memory, modifier};
use super::super::opcodes::*;
use super::super::registers::{R10, R11, RAX};
use super::memory::{compute_at, memory};
use super::x87;

pub(super) fn call(selector: &mut Selector) {
    let is_tail_call = selector.original.opcode == G_LOWERED_TAIL_CALL;
    let [direct, through_register, through_memory] =
        if is_tail_call { [TCRETURNdi64, TCRETURNri64, TCRETURNmi64] } else { [CALL64pcrel32, CALL64r, CALL64m] };
    let (opcode, target) = match selector.input(0) {
        Operand::Symbol { symbol, offset: 0, .. } if binds_eagerly(symbol, selector.subtarget) => {
            (through_memory, &Memory::got_entry(symbol, modifier::GOT).operands()[..])
        }
        callee @ Operand::Symbol { offset: 0, .. } => (direct, &[callee][..]),
        callee if is_tail_call => (through_register, &[selector.fixed(callee, Type::I64, jump_register(selector))][..]),
        callee => (through_register, &[selector.register(callee, Type::I64)][..]),
    };
    let mut call = Instruction::new(opcode, &x87::take_results(selector), target);
    if is_tail_call && selector.input(1).immediate().is_none() {
        call.push_input(0.into());
    }
    for &input in selector.original.inputs()[1..].iter() {
        call.push_input(input);
    }
    selector.finish_with(call);
}

/// A register that carries no argument of a tail call, and that the epilogue doesn't restore. Each convention has one.
fn jump_register(selector: &Selector) -> Register {
    let taken = selector.original.read_units() | selector.function.frame().preserved;
    [R11, R10].into_iter().find(|&unit| !taken.contains(unit)).unwrap_or(RAX).view(8)
}

/// Whether a call goes through the GOT rather than the PLT.
fn binds_eagerly(callee: Symbol, subtarget: &Subtarget) -> bool {
    match callee {
        _ if subtarget.is_near(callee) => false,
        Symbol::Global(id) => {
            subtarget.referent(id).as_function().is_some_and(|function| function.attributes.binds_eagerly)
        }
        _ => subtarget.library_calls_use_got(),
    }
}

pub(super) fn leave(selector: &mut Selector) {
    if selector.subtarget.handles_interrupts {
        let is_in_user_space = selector.subtarget.features.contains(clew_machine::features::Features::UINTR);
        return selector.finish(if is_in_user_space { UIRET } else { IRET64 }, &[]);
    }
    let popped = selector.function.frame().popped_bytes.map(|bytes| i64::from(bytes).into());
    let mut inputs = x87::give_results(selector);
    inputs.insert_many(0, popped);
    selector.finish(if popped.is_some() { RETI64 } else { RET64 }, &inputs);
}

pub(super) fn jump_through_table(selector: &mut Selector) {
    let index = selector.input(0);
    let table = selector.input(1);
    let start = selector.register(table, Type::I64);
    let entry = memory(selector, Address { base: start, index, scale: 4, offset: 0 });
    let distance = compute_at(selector, MOVSX64rm32, Type::I64, entry);
    let target = selector.emit(ADD64rr, Type::I64, &[distance, start]);
    selector.finish(JMP64r, &[target, table]);
}

pub(super) fn move_stack_pointer(selector: &mut Selector) {
    selector.move_stack_pointer(|destination, source| Instruction::new(MOV64rr, &[destination], &[source]));
}

pub(super) fn trap(selector: &mut Selector) {
    match selector.input(0).immediate() {
        Some(kind) => selector.finish(UBSAN_UD1, &[(kind & 0xFF).into()]),
        None => selector.finish(TRAP, &[]),
    }
}
