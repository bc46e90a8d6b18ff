//! The values that opcodes compute, for debug information. A predicated instruction may do nothing, so it has none.

use clew_engine::{Formula, Instruction, Operand, Operator};

use super::super::address::modifier;
use super::*;

type Computed = Option<Formula<Operand>>;

/// The moves, and the arithmetic and logic that don't read the carry.
pub(super) fn data_processing(instruction: &Instruction) -> Computed {
    if is_predicated(instruction) {
        return None;
    }
    let row = TABLE.row(instruction.opcode)?;
    let first = || input(instruction, 0);
    let operand = |position| flexible_operand(instruction, row.form, position);
    let inverted = |formula: Formula<Operand>| formula.apply_constant(Operator::Xor, -1);
    Some(match row.family {
        MOVi => operand(0)?,
        MVNi if row.form == Form::RI => Formula::constant((!(instruction.input(0).immediate()? as i32)).into(), 32),
        MVNi => inverted(operand(0)?),
        ADDri | ADDSri => first().apply(Operator::Add, operand(1)?),
        SUBri | SUBSri => first().apply(Operator::Subtract, operand(1)?),
        RSBri | RSBSri => operand(1)?.apply(Operator::Subtract, first()),
        ANDri | ANDSri => first().apply(Operator::And, operand(1)?),
        BICri => first().apply(Operator::And, inverted(operand(1)?)),
        ORRri | ORRSri => first().apply(Operator::Or, operand(1)?),
        EORri | EORSri => first().apply(Operator::Xor, operand(1)?),
        _ => return None,
    })
}

fn flexible_operand(instruction: &Instruction, form: Form, position: usize) -> Computed {
    let source = input(instruction, position);
    match form {
        Form::RI => Some(Formula::constant((instruction.input(position).immediate()? as i32).into(), 32)),
        Form::RR => Some(source),
        Form::Rsi => match Shift::of(instruction.input(position + 1).immediate()?)? {
            (Shift::Left, amount) => Some(source.apply_constant(Operator::ShiftLeft, amount)),
            (Shift::Right, amount @ 1..32) => {
                Some(source.extend(false, 32).apply_constant(Operator::ShiftRight, amount))
            }
            (Shift::RightSigned, amount @ 1..32) => {
                Some(source.extend(true, 32).apply_constant(Operator::ShiftRightSigned, amount))
            }
            _ => None,
        },
        _ => None,
    }
}

/// The first input, at the width of the result: a register, a constant or an address.
pub(super) fn copy(instruction: &Instruction) -> Computed {
    let bits = if matches!(instruction.opcode, VMOVD | MOVf64imm) { 64 } else { 32 };
    match instruction.input(0) {
        _ if is_predicated(instruction) => None,
        Operand::Immediate(constant) => Some(Formula::constant(constant, bits)),
        Operand::Symbol { modifier: 1.., .. } => None,
        source => Some(Formula::input(source, bits)),
    }
}

/// What the GOT holds for a symbol.
pub(super) fn got_entry(instruction: &Instruction) -> Computed {
    let Operand::Symbol { symbol, modifier: modifier::GOT, .. } = instruction.input(0) else { return None };
    Some(Formula::input(Operand::symbol(symbol), 32))
}

pub(super) fn float_constant(instruction: &Instruction) -> Computed {
    let bytes = if instruction.opcode == FCONSTD { 8 } else { 4 };
    if is_predicated(instruction) {
        return None;
    }
    let byte = instruction.input(0).immediate()?;
    Some(Formula::constant(expand_float(byte, bytes), 8 * u32::from(bytes)))
}

pub(super) fn new_top_half(instruction: &Instruction) -> Computed {
    if is_predicated(instruction) {
        return None;
    }
    let top = instruction.input(1).immediate()?;
    Some(input(instruction, 0).apply_constant(Operator::And, 0xffff).apply_constant(Operator::Or, top << 16))
}

pub(super) fn extension(instruction: &Instruction) -> Computed {
    let bits = if matches!(instruction.opcode, UXTB | SXTB) { 8 } else { 16 };
    let is_plain = !is_predicated(instruction) && instruction.input(1) == 0.into();
    is_plain.then(|| Formula::input(instruction.input(0), bits).extend(matches!(instruction.opcode, SXTB | SXTH), 32))
}

pub(super) fn unsigned_field(instruction: &Instruction) -> Computed {
    let number = |index| instruction.input(index).immediate().filter(|number| (0..32).contains(number));
    if is_predicated(instruction) {
        return None;
    }
    let (start, last) = number(1).zip(number(2))?;
    let source = input(instruction, 0);
    let lowered = if start == 0 { source } else { source.apply_constant(Operator::ShiftRight, start) };
    Some(lowered.apply_constant(Operator::And, (2 << last) - 1))
}

pub(super) fn product(instruction: &Instruction) -> Computed {
    let product = input(instruction, 0).apply(Operator::Multiply, input(instruction, 1));
    (!is_predicated(instruction)).then(|| match instruction.opcode {
        MLA => product.apply(Operator::Add, input(instruction, 2)),
        MLS => input(instruction, 2).apply(Operator::Subtract, product),
        _ => product,
    })
}

fn input(instruction: &Instruction, index: usize) -> Formula<Operand> {
    Formula::input(instruction.input(index), 32)
}
