//! Floating-point arithmetic, conversions, and moves between the register files.

use clew_engine::generic::*;
use clew_engine::{Fault, Type};
use clew_machine::Selector;

use super::super::opcodes::*;
use super::operands::{by_precision, emit, finish, word};

pub(super) fn select(selector: &mut Selector) -> Result<(), Fault> {
    let single = match selector.original.opcode {
        G_FADD => VADDS,
        G_FSUB => VSUBS,
        G_FMUL => VMULS,
        G_FDIV => VDIVS,
        G_FNEG => VNEGS,
        G_FABS => VABSS,
        G_FSQRT => VSQRTS,
        G_FPEXT => VCVTDS,
        G_FPTRUNC => VCVTSD,
        G_FPTOSI => VTOSIZS,
        G_FPTOUI => VTOUIZS,
        _ => return Err(selector.unsupported()),
    };
    let opcode = by_precision(single, selector.ty());
    let inputs = selector.input_registers();
    if selector.result_type().is_float() {
        finish(selector, opcode, &inputs);
    } else {
        let converted = emit(selector, opcode, Type::F32, &inputs);
        finish(selector, VMOVRS, &[converted]);
    }
    Ok(())
}

pub(super) fn from_integer(selector: &mut Selector) {
    let single = if selector.original.opcode == G_SITOFP { VSITOS } else { VUITOS };
    let integer = word(selector, selector.input(0));
    let moved = emit(selector, VMOVSR, Type::F32, &[integer]);
    finish(selector, by_precision(single, selector.result_type()), &[moved]);
}

/// `G_BITCAST`, `G_JOIN` and `G_HALF`.
pub(super) fn move_bits(selector: &mut Selector) {
    let source = selector.input_register(0);
    let to_float = selector.result_type().is_float();
    match selector.original.opcode {
        G_BITCAST => finish(selector, if to_float { VMOVSR } else { VMOVRS }, &[source]),
        G_JOIN => {
            let high = selector.input_register(1);
            finish(selector, if selector.ty().is_float() { JOIN_SINGLES } else { VMOVDRR }, &[source, high]);
        }
        _ if selector.input(1) == 0.into() => finish(selector, if to_float { VMOVS } else { VMOVRS }, &[source]),
        _ if to_float => finish(selector, UPPER_SINGLE, &[source]),
        _ => finish(selector, VGETLNi32, &[source, 1.into()]),
    }
}
