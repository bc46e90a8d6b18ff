//! Scalar floating-point operations, and moves between the register files.

use clew_engine::generic::*;
use clew_engine::{Fault, Opcode, Operand, Type};
use clew_machine::Selector;
use smallvec::SmallVec;

use super::super::moves::float_move;
use super::super::opcodes::*;
use super::operands::absorbed;

/// The instruction for scalars, and the one for vectors.
pub(in super::super) fn float_opcodes(opcode: Opcode) -> Option<[Opcode; 2]> {
    Some(match opcode {
        G_FADD => [FADDSrr, FADDv2f32],
        G_FSUB => [FSUBSrr, FSUBv2f32],
        G_FMUL => [FMULSrr, FMULv2f32],
        G_FDIV => [FDIVSrr, FDIVv2f32],
        G_FMINNUM => [FMINNMSrr, FMINNMv2f32],
        G_FMAXNUM => [FMAXNMSrr, FMAXNMv2f32],
        G_FMINIMUM => [FMINSrr, FMINv2f32],
        G_FMAXIMUM => [FMAXSrr, FMAXv2f32],
        G_FNEG => [FNEGSr, FNEGv2f32],
        G_FABS => [FABSSr, FABSv2f32],
        G_FSQRT => [FSQRTSr, FSQRTv2f32],
        G_FFLOOR => [FRINTMSr, FRINTMv2f32],
        G_FCEIL => [FRINTPSr, FRINTPv2f32],
        G_FTRUNC => [FRINTZSr, FRINTZv2f32],
        G_FROUND => [FRINTASr, FRINTAv2f32],
        G_FROUNDEVEN => [FRINTNSr, FRINTNv2f32],
        G_FRINT => [FRINTXSr, FRINTXv2f32],
        G_FNEARBYINT => [FRINTISr, FRINTIv2f32],
        _ => return None,
    })
}

pub(super) fn float_form(ty: Type) -> Form {
    if ty == Type::F32 { Form::S } else { Form::D }
}

pub(super) fn select(selector: &mut Selector) -> Result<(), Fault> {
    let ty = selector.ty();
    let result = selector.result_type();
    let form = float_form(ty);
    let is_wide = result.bits() > 32;
    let opcode = match (selector.original.opcode, ty, result) {
        (G_FMA | G_FMULADD, ..) => {
            fuse(selector);
            return Ok(());
        }
        (G_FPEXT, Type::F16, Type::F32) => FCVTSHr,
        (G_FPEXT, Type::F16, Type::F64) => FCVTDHr,
        (G_FPEXT, Type::F32, Type::F64) => FCVTDSr,
        (G_FPTRUNC, Type::F32, Type::F16) => FCVTHSr,
        (G_FPTRUNC, Type::F64, Type::F16) => FCVTHDr,
        (G_FPTRUNC, Type::F64, Type::F32) => FCVTSDr,
        (G_FPTOSI, ..) => in_form(if is_wide { FCVTZSUXSr } else { FCVTZSUWSr }, form),
        (G_FPTOUI, ..) => in_form(if is_wide { FCVTZUUXSr } else { FCVTZUUWSr }, form),
        (opcode, ..) => in_form(float_opcodes(opcode).ok_or_else(|| selector.unsupported())?[0], form),
    };
    finish_on_inputs(selector, opcode);
    Ok(())
}

/// Ends with an instruction that takes the original's inputs in registers.
pub(super) fn finish_on_inputs(selector: &mut Selector, opcode: Opcode) {
    let count = selector.original.inputs().len();
    let inputs: SmallVec<[Operand; 3]> = (0..count).map(|index| selector.input_register(index)).collect();
    selector.finish(opcode, &inputs);
}

/// A multiply-add, which can negate the product and the addend.
fn fuse(selector: &mut Selector) {
    let ty = selector.ty();
    let [(left, first), (right, second), (addend, negates_addend)] = [0, 1, 2].map(|index| {
        let negation = absorbed(selector, selector.input(index), ty).filter(|definition| definition.opcode == G_FNEG);
        let (operand, is_negated) =
            negation.map_or((selector.input(index), false), |negation| (negation.input(0), true));
        (selector.register(operand, ty), is_negated)
    });
    let opcode = match (first != second, negates_addend) {
        (false, false) => FMADDSrrr,
        (true, false) => FMSUBSrrr,
        (false, true) => FNMSUBSrrr,
        (true, true) => FNMADDSrrr,
    };
    selector.finish(in_form(opcode, float_form(ty)), &[left, right, addend]);
}

pub(super) fn from_integer(selector: &mut Selector) {
    let by_width =
        if selector.original.opcode == G_SITOFP { [SCVTFUWSri, SCVTFUXSri] } else { [UCVTFUWSri, UCVTFUXSri] };
    let opcode = by_width[usize::from(selector.ty() == Type::I64)];
    finish_on_inputs(selector, in_form(opcode, float_form(selector.result_type())));
}

pub(super) fn bitcast(selector: &mut Selector) {
    let from = selector.ty();
    let to = selector.result_type();
    if from.is_integer() == to.is_integer() {
        let same = selector.input_register(0);
        return selector
            .finish_with(clew_engine::Instruction::new(COPY, selector.original.results(), &[same]).with_type(to));
    }
    finish_on_inputs(selector, float_move(from.is_integer(), to.is_integer(), from.bits()));
}
