//! Makes each operator of a formula mean the same to gdb and lldb.
//!
//! DWARF's stack holds numbers as wide as an address, and each operator says whether it sees a sign. gdb keeps to
//! that. lldb gives each number a C type instead: a register is unsigned, so `DW_OP_shra` and `DW_OP_lt` see no sign
//! in it; a comparison gives an `int`; and on a 32-bit target a sum may have bits above the 32nd. So an operand whose
//! sign or high bits matter is first put through operations that change nothing in DWARF, and give lldb the right type.

use clew_engine::{Operator, sign_extend, zero_extend};
use clew_machine::compiled::Term;
use smallvec::{SmallVec, smallvec};

use super::bytecode::Bytecode;

/// How an operator reads an operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reading {
    /// Its high bits don't reach the low bits of the outcome, and its sign doesn't matter.
    Modular,
    /// Every bit matters, but not the sign.
    Bits,
    Signed,
    Unsigned,
}

/// For each step, how the number that it leaves is read.
pub(super) fn readings(steps: &[Term]) -> SmallVec<[Reading; 16]> {
    let mut readings = smallvec![Reading::Modular; steps.len()];
    let mut stack = SmallVec::<[usize; 8]>::new();
    for (index, step) in steps.iter().enumerate() {
        match *step {
            Term::Apply(operator) => {
                for reading in operand_readings(operator).into_iter().rev() {
                    if let Some(producer) = stack.pop() {
                        readings[producer] = reading;
                    }
                }
            }
            Term::Load(_) | Term::ZeroExtend(_) | Term::SignExtend(_) => _ = stack.pop(),
            _ => {}
        }
        stack.push(index);
    }
    readings
}

fn operand_readings(operator: Operator) -> [Reading; 2] {
    use Reading::*;
    match operator {
        Operator::Add | Operator::Subtract | Operator::Multiply | Operator::And | Operator::Or | Operator::Xor => {
            [Modular, Modular]
        }
        Operator::ShiftLeft => [Modular, Bits],
        Operator::ShiftRight => [Bits, Bits],
        Operator::ShiftRightSigned => [Signed, Bits],
        Operator::UnsignedRemainder => [Unsigned, Unsigned],
        Operator::Compare(condition) if condition.is_equality() => [Bits, Bits],
        Operator::SignedDivide | Operator::Compare(_) => [Signed, Signed],
    }
}

/// Pushes a constant that is ready to be read so. lldb takes `DW_OP_constu` alone as unsigned.
pub(super) fn push_constant(code: &mut Bytecode, value: i64, reading: Reading, address_bits: u32) {
    let signed = sign_extend(value, address_bits);
    let unsigned = zero_extend(value, address_bits) as u64;
    match reading {
        Reading::Modular => code.constant(signed),
        Reading::Bits if signed >= 0 || address_bits == 64 => code.constant(signed),
        Reading::Bits | Reading::Unsigned => code.operation(gimli::DW_OP_constu).unsigned(unsigned),
        Reading::Signed => code.operation(gimli::DW_OP_consts).signed(signed),
    };
}

/// Makes the top of the stack ready to be read so.
pub(super) fn prepare(code: &mut Bytecode, reading: Reading, address_bits: u32) {
    if reading != Reading::Modular && address_bits < 64 {
        code.constant((1 << address_bits) - 1).operation(gimli::DW_OP_and);
    }
    match reading {
        Reading::Modular | Reading::Bits => {}
        Reading::Unsigned => widen(code),
        Reading::Signed => {
            if address_bits < 64 {
                let sign = 1 << (address_bits - 1);
                code.constant(sign).operation(gimli::DW_OP_xor).constant(sign).operation(gimli::DW_OP_minus);
            }
            // A quotient is signed.
            code.constant(1).operation(gimli::DW_OP_div);
        }
    }
}

/// Makes the top of the stack 64 unsigned bits to lldb.
pub(super) fn widen(code: &mut Bytecode) {
    code.operation(gimli::DW_OP_plus_uconst).unsigned(0);
}
