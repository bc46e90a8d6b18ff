//! Floating-point arithmetic, conversions, and moves between the register files.

use clew_engine::generic::*;
use clew_engine::{Fault, Type};
use clew_machine::Selector;

use super::super::opcodes::*;
use super::operands::{by_precision, word};

pub(super) fn select(selector: &mut Selector) -> Result<(), Fault> {
    let single = match selector.original.opcode {
        G_FADD => FADD_S,
        G_FSUB => FSUB_S,
        G_FMUL => FMUL_S,
        G_FDIV => FDIV_S,
        G_FNEG => FNEG_S,
        G_FSQRT => FSQRT_S,
        G_FPEXT => CVT_D32_S,
        G_FPTRUNC => CVT_S_D32,
        G_FPTOSI => TRUNC_W_S,
        _ => return Err(selector.unsupported()),
    };
    let opcode = by_precision(single, selector.ty());
    let inputs = selector.input_registers();
    if single == TRUNC_W_S {
        let converted = selector.emit(opcode, Type::F32, &inputs);
        selector.finish(MFC1, &[converted]);
    } else {
        selector.finish(opcode, &inputs);
    }
    Ok(())
}

pub(super) fn from_integer(selector: &mut Selector) {
    let integer = word(selector, selector.input(0));
    let moved = selector.emit(MTC1, Type::F32, &[integer]);
    selector.finish(if selector.result_type() == Type::F64 { CVT_D32_W } else { CVT_S_W }, &[moved]);
}

/// `G_BITCAST`, `G_JOIN` and `G_HALF`. Two singles are joined and parted by way of the general registers.
pub(super) fn move_bits(selector: &mut Selector) {
    let source = selector.input_register(0);
    let to_float = selector.result_type().is_float();
    match selector.original.opcode {
        G_JOIN => {
            let halves = if selector.ty().is_float() {
                [source, selector.input_register(1)].map(|single| selector.emit(MFC1, Type::I32, &[single]))
            } else {
                [source, word(selector, selector.input(1))]
            };
            selector.finish(BuildPairF64, &halves);
        }
        G_HALF => {
            let opcode = if selector.input(1) == 0.into() { MFC1 } else { MFHC1_D32 };
            if to_float {
                let bits = selector.emit(opcode, Type::I32, &[source]);
                selector.finish(MTC1, &[bits]);
            } else {
                selector.finish(opcode, &[source]);
            }
        }
        _ => selector.finish(if to_float { MTC1 } else { MFC1 }, &[source]),
    }
}
