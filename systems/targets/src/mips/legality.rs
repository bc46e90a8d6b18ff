//! What selection can take.

use clew_engine::generic::*;
use clew_engine::{Opcode, Operand, Type};
use clew_machine::{Legality, RegisterClass, Subtarget};

use super::Mips;
use super::address::is_short;
use super::registers::{GENERAL_CLASS, float_class};

impl Legality for Mips {
    fn supports(&self, opcode: Opcode, ty: Type, result: Type, _: &Subtarget) -> bool {
        match opcode {
            G_SELECT | G_STACKSAVE | G_STACKRESTORE | G_TLS_ADDRESS | G_FENCE | G_TRAP | G_DEBUGTRAP => true,
            G_FADD | G_FSUB | G_FMUL | G_FDIV | G_FSQRT | G_FNEG | G_FCMP | G_FPEXT | G_FPTRUNC | G_FPTOSI => true,
            G_ATOMIC_LOAD | G_ATOMIC_STORE => ty.is_integer(),
            G_BSWAP => matches!(ty, Type::I16 | Type::I32),
            G_SDIV | G_UDIV | G_SREM | G_UREM | G_UMULH | G_SMULH | G_ROTL | G_ROTR | G_CTLZ => ty == Type::I32,
            G_ATOMIC_RMW | G_ATOMIC_CMPXCHG => ty == Type::I32,
            G_SITOFP => ty == Type::I32 && result.is_float(),
            _ => false,
        }
    }

    fn accepts_address(&self, address: Address, _: Option<Type>, _: &Subtarget) -> bool {
        matches!(address.base, Operand::Frame { .. } | Operand::Value(_))
            && !address.has_index()
            && is_short(address.offset)
    }

    fn register_class(&self, ty: Type) -> Option<RegisterClass> {
        match ty {
            Type::F32 | Type::F64 => Some(float_class(ty.bytes() as u8)),
            _ => ty.is_integer().then_some(GENERAL_CLASS),
        }
    }
}
