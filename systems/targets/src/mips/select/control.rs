//! Calls, returns and jump tables.

use clew_engine::generic::*;
use clew_engine::{Operand, Type};
use clew_machine::Selector;

use super::super::opcodes::*;
use super::super::registers::{CALLEE, LINK, ZERO};
use super::constant::{is_local, linked_callee, local_callee};
use super::operands::word;

/// Every call goes through `$t9`, from which the callee finds its global pointer.
pub(super) fn call(selector: &mut Selector) {
    let opcode = if selector.original.opcode == G_LOWERED_CALL { JALRPseudo } else { TAILCALLREG };
    let named = match selector.input(0) {
        // Nops stand in for this call.
        _ if selector.function.is_patch_area(selector.entity) => &[ZERO.into()][..],
        Operand::Symbol { symbol, offset: 0, .. } if is_local(selector, symbol) => &[local_callee(selector, symbol)],
        Operand::Symbol { symbol, offset: 0, .. } => &linked_callee(selector, symbol),
        callee => &[selector.fixed(callee, Type::I32, CALLEE)],
    };
    selector.finish_before_inputs(opcode, named, 1);
}

pub(super) fn leave(selector: &mut Selector) {
    selector.finish_before_inputs(PseudoReturn, &[LINK.into()], 0);
}

pub(super) fn jump_through_table(selector: &mut Selector) {
    let index = word(selector, selector.input(0));
    let table = selector.input(1);
    let start = word(selector, table);
    let offset = selector.emit(SLL, Type::I32, &[index, 2.into()]);
    let entry = selector.emit(ADDu, Type::I32, &[start, offset]);
    let distance = selector.emit(LW, Type::I32, &[entry, 0.into()]);
    let target = selector.emit(ADDu, Type::I32, &[start, distance]);
    selector.finish(PseudoIndirectBranch, &[target, table]);
}
