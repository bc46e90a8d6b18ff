//! What selection can take.

use clew_engine::generic::*;
use clew_engine::{Opcode, Operand, Type};
use clew_machine::{Legality, RegisterClass, Subtarget};

use super::Arm;
use super::address::Mode;
use super::registers::{CORE_CLASS, float_class};

impl Legality for Arm {
    fn supports(&self, opcode: Opcode, ty: Type, result: Type, _: &Subtarget) -> bool {
        match opcode {
            G_SELECT | G_STACKSAVE | G_STACKRESTORE | G_TLS_ADDRESS => true,
            G_FENCE | G_PREFETCH | G_TRAP | G_DEBUGTRAP => true,
            G_FADD | G_FSUB | G_FMUL | G_FDIV | G_FSQRT | G_FNEG | G_FABS | G_FCMP => true,
            G_FPEXT | G_FPTRUNC | G_FPTOSI | G_FPTOUI => true,
            G_ATOMIC_LOAD | G_ATOMIC_STORE | G_ATOMIC_RMW | G_ATOMIC_CMPXCHG => ty.is_integer(),
            G_BSWAP => matches!(ty, Type::I16 | Type::I32),
            G_UMULH | G_SMULH | G_ADD_PAIR | G_SUB_PAIR | G_ROTL | G_ROTR | G_CTLZ | G_CTTZ | G_BITREVERSE => {
                ty == Type::I32
            }
            G_SITOFP | G_UITOFP => ty == Type::I32 && result.is_float(),
            _ => false,
        }
    }

    fn supports_atomic_pair(&self, _: Opcode, _: &Subtarget) -> bool {
        true
    }

    fn accepts_address(&self, address: Address, access: Option<Type>, _: &Subtarget) -> bool {
        // A byte load may yet turn out to be signed, and selection then makes up for its shorter reach.
        let mode = access.map(|ty| match ty {
            Type::I16 => Mode::Half,
            _ if ty.is_float() => Mode::Float,
            _ => Mode::Word,
        });
        match (address.base, mode) {
            (Operand::Frame { .. }, _) => !address.has_index(),
            (Operand::Value(_), None) if !address.has_index() => true,
            (Operand::Value(_), Some(mode)) if !address.has_index() => mode.reaches(address.offset),
            (Operand::Value(_), _) if address.offset != 0 => false,
            (Operand::Value(_), None | Some(Mode::Word)) => {
                u32::try_from(address.scale).is_ok_and(u32::is_power_of_two)
            }
            (Operand::Value(_), Some(Mode::Half)) => address.scale == 1,
            _ => false,
        }
    }

    fn register_class(&self, ty: Type) -> Option<RegisterClass> {
        match ty {
            Type::F32 | Type::F64 => Some(float_class(ty.bytes() as u8)),
            _ => ty.is_integer().then_some(CORE_CLASS),
        }
    }
}
