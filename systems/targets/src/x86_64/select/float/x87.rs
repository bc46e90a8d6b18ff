//! `x86_fp80`. A value lives in an xmm register like any other float. Each operation takes its operands through the
//! frame onto the x87 stack and its result back, so the stack is empty in between and needs no allocation.

use clew_engine::generic::*;
use clew_engine::{Fault, FrameObjectKind, Instruction, Opcode, Operand, Type};
use clew_machine::Selector;
use smallvec::SmallVec;

use super::super::super::address::Memory;
use super::super::super::opcodes::*;
use super::super::super::registers::ST;
use super::super::by_width;
use super::super::memory::compute_at;

/// The bits of the control word that make a conversion round towards zero.
const TRUNCATING: i64 = 0xC00;

pub(in super::super) fn select(selector: &mut Selector) -> Result<(), Fault> {
    let operation = match selector.original.opcode {
        G_FADD => Some(ADD_FPrST0),
        G_FSUB => Some(SUB_FPrST0),
        G_FMUL => Some(MUL_FPrST0),
        G_FDIV => Some(DIV_FPrST0),
        G_FNEG => Some(CHS_F),
        G_FABS => Some(ABS_F),
        G_FSQRT => Some(SQRT_F),
        G_FPEXT | G_FPTRUNC | G_SITOFP | G_FPTOSI => None,
        _ => return Err(selector.unsupported()),
    };
    let scratch = Scratch::new(selector);
    let count = selector.original.inputs().len();
    for input in 0..count {
        scratch.push(selector, selector.input(input), selector.ty());
    }
    if let Some(operation) = operation {
        selector.effect(operation, if count == 2 { &[Operand::Register(ST[1])] } else { &[] });
    }
    scratch.finish_by_popping(selector);
    Ok(())
}

/// Sets the flags as `ucomisd` would.
pub(in super::super) fn compare(selector: &mut Selector, [left, right]: [Operand; 2]) {
    let scratch = Scratch::new(selector);
    for operand in [right, left] {
        scratch.push(selector, operand, Type::F80);
    }
    selector.effect(UCOM_FIPr, &[ST[1].into()]);
    selector.effect(ST_FPrr, &[ST[0].into()]);
}

/// Pops the results that a call leaves on the x87 stack, and gives its others.
pub(in super::super) fn take_results(selector: &mut Selector) -> SmallVec<[Operand; 2]> {
    let (stacked, others) = split_off_stacked(selector.original.results());
    for value in stacked.iter().rev().filter_map(|result| result.value()) {
        let taken = selector.function.after(selector.entity).emit(Instruction::new(IMPLICIT_DEF, &[value.into()], &[]));
        let selector = &mut Selector::new(selector.function, selector.subtarget, taken);
        Scratch::new(selector).finish_by_popping(selector);
    }
    others
}

/// Pushes the values that a return leaves on the x87 stack, and gives its others.
pub(in super::super) fn give_results(selector: &mut Selector) -> SmallVec<[Operand; 2]> {
    let (mut stacked, others) = split_off_stacked(selector.original.inputs());
    // An undefined first result still needs something to hold its place.
    if let [only @ Operand::Fixed(_, register)] = stacked[..]
        && register == ST[1]
    {
        stacked.push(only);
    }
    for value in stacked.iter().rev().filter_map(|input| input.value()) {
        let ty = selector.function.type_of(value);
        Scratch::new(selector).push(selector, value.into(), ty);
    }
    others
}

fn split_off_stacked(operands: &[Operand]) -> (SmallVec<[Operand; 2]>, SmallVec<[Operand; 2]>) {
    operands.iter().copied().partition(|operand| operand.register().is_some_and(|register| ST.contains(&register)))
}

/// Room in the frame for a number and two control words.
#[derive(Clone, Copy)]
struct Scratch(Operand);

impl Scratch {
    const EXPONENT: i64 = 8;
    const OLD_CONTROL: i64 = 10;
    const NEW_CONTROL: i64 = 12;

    fn new(selector: &mut Selector) -> Self {
        Self(Operand::frame(selector.function.frame_mut().add(FrameObjectKind::Local, 16, 16)))
    }

    fn at(self, offset: i64) -> Memory {
        Memory::at(self.0, offset)
    }

    fn access(self, selector: &mut Selector, opcode: Opcode, offset: i64, stored: &[Operand]) {
        selector.insert(self.at(offset).instruction(opcode, &[], &[], stored));
    }

    fn push(self, selector: &mut Selector, operand: Operand, ty: Type) {
        let (store, load) = match ty {
            Type::F80 => (MOVAPSmr, LD_F80m),
            Type::F64 => (MOVSDmr, LD_F64m),
            Type::F32 => (MOVSSmr, LD_F32m),
            Type::I64 => (MOV64mr, ILD_F64m),
            _ => (MOV32mr, ILD_F32m),
        };
        let value = selector.register(operand, ty);
        self.access(selector, store, 0, &[value]);
        self.access(selector, load, 0, &[]);
    }

    /// Ends with the top of the stack, converted to the result's type.
    fn finish_by_popping(self, selector: &mut Selector) {
        let ty = selector.result_type();
        if ty == Type::F80 {
            // In two parts, since the processor can't forward ten stored bytes to a load of sixteen.
            self.access(selector, ST_FP80m, 0, &[]);
            let fraction = compute_at(selector, MOVSDrm, ty, self.at(0));
            let exponent = compute_at(selector, MOVZX32rm16, Type::I32, self.at(Self::EXPONENT));
            return selector.finish(PINSRWrri, &[fraction, exponent, (Self::EXPONENT / 2).into()]);
        }
        if ty.is_float() {
            self.access(selector, by_width(ty, [ST_FP32m, ST_FP64m]), 0, &[]);
            return selector.finish(by_width(ty, [MOVSSrm, MOVSDrm]), &self.at(0).operands());
        }
        self.access(selector, FNSTCW16m, Self::OLD_CONTROL, &[]);
        let control = compute_at(selector, MOVZX32rm16, Type::I32, self.at(Self::OLD_CONTROL));
        let control = selector.emit(OR32ri, Type::I32, &[control, TRUNCATING.into()]);
        self.access(selector, MOV16mr, Self::NEW_CONTROL, &[control]);
        self.access(selector, FLDCW16m, Self::NEW_CONTROL, &[]);
        self.access(selector, by_width(ty, [IST_FP32m, IST_FP64m]), 0, &[]);
        self.access(selector, FLDCW16m, Self::OLD_CONTROL, &[]);
        selector.finish(by_width(ty, [MOV32rm, MOV64rm]), &self.at(0).operands());
    }
}
