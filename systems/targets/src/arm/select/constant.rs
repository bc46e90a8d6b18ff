//! Constants and addresses. Each is one instruction, so that the allocator can repeat it instead of spilling it.

use clew_engine::generic::IMPLICIT_DEF;
use clew_engine::{Flags, Opcode, Operand, Symbol, Type, UnitSet};
use clew_machine::Selector;
use clew_module::TlsModel;

use super::super::address::{MAX_SYMBOL_OFFSET, modifier};
use super::super::opcodes::*;
use super::super::registers::{CALLEE_SAVED, R0, STACK_POINTER};
use super::operands::{by_precision, emit, finish};

pub(super) fn constant(selector: &mut Selector) {
    let ty = selector.ty();
    match selector.input(0) {
        Operand::Immediate(bits) if ty.is_float() => match float_byte(bits, ty.bytes() as u8) {
            Some(byte) => finish(selector, by_precision(FCONSTS, ty), &[byte.into()]),
            None => finish(selector, if ty == Type::F64 { MOVf64imm } else { MOVf32imm }, &[bits.into()]),
        },
        Operand::Immediate(constant) => {
            let (opcode, operand) = integer_constant(constant);
            finish(selector, opcode, &[operand]);
        }
        Operand::Symbol { symbol, offset, .. } => symbol_address(selector, symbol, offset),
        frame @ Operand::Frame { .. } => finish(selector, ADDri, &[frame, 0.into()]),
        Operand::Undefined => selector.finish(IMPLICIT_DEF, &[]),
        value => selector.finish_as(value),
    }
}

/// The shortest move of a constant, and its operand.
pub(super) fn integer_constant(constant: i64) -> (Opcode, Operand) {
    let constant = i64::from(constant as i32);
    match constant {
        _ if is_immediate(constant) => (MOVi, constant.into()),
        _ if is_immediate(!constant) => (MVNi, (!constant).into()),
        0..=0xffff => (MOVi16, constant.into()),
        _ => (MOVi32imm, constant.into()),
    }
}

fn symbol_address(selector: &mut Selector, symbol: Symbol, offset: i32) {
    let is_static = selector.subtarget.is_static;
    let is_direct = is_static || selector.subtarget.is_near(symbol);
    if offset.unsigned_abs() > if is_direct { MAX_SYMBOL_OFFSET } else { 0 } {
        let start = selector.register(Operand::symbol(symbol), Type::I32);
        selector.finish_displaced(start, offset);
    } else if is_direct {
        finish(
            selector,
            if is_static { MOVi32imm } else { MOV_ga_pcrel },
            &[Operand::Symbol { symbol, offset, modifier: 0 }],
        );
    } else {
        finish(selector, LDRLIT_ga_pcrel_ldr, &[Operand::Symbol { symbol, offset, modifier: modifier::GOT }]);
    }
}

pub(super) fn thread_local_address(selector: &mut Selector) {
    let Operand::Symbol { symbol, offset, .. } = selector.input(0) else { return constant(selector) };
    let model = selector.subtarget.thread_local_model(symbol);
    let (opcode, modifier) = match model {
        TlsModel::LocalExec => (LDRLIT_ga_abs, modifier::THREAD_OFFSET),
        TlsModel::InitialExec => (LDRLIT_ga_pcrel_ldr, modifier::GOT_THREAD_OFFSET),
        TlsModel::LocalDynamic | TlsModel::GeneralDynamic => (LDRLIT_ga_pcrel, modifier::TLS_VARIABLE),
    };
    let literal = emit(selector, opcode, Type::I32, &[Operand::Symbol { symbol, offset: 0, modifier }]);
    let start = if opcode == LDRLIT_ga_pcrel {
        ask_loader(selector, literal)
    } else {
        let thread_pointer = emit(selector, READ_THREAD_POINTER, Type::I32, &[]);
        emit(selector, ADDrr, Type::I32, &[thread_pointer, literal])
    };
    selector.finish_displaced(start, offset);
}

fn ask_loader(selector: &mut Selector, entry: Operand) -> Operand {
    let routine = Operand::symbol(selector.function.tables_mut().external("__tls_get_addr"));
    let clobbers = Operand::Clobbers(!(CALLEE_SAVED | UnitSet::single(STACK_POINTER.unit)));
    let address = selector.temporary(Type::I32);
    let in_first = |operand| Selector::pinned(operand, R0.view(4));
    let call = instruction(TLS_CALL, &[in_first(address)], &[routine, clobbers, in_first(entry)]);
    selector.insert(call.with_flags(Flags::VOLATILE));
    // A value that arrives in a fixed register can't take the place of the original's.
    emit(selector, MOVr, Type::I32, &[address])
}
