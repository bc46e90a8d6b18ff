//! What selection can take.

use clew_engine::generic::*;
use clew_engine::{Opcode, Operand, Type};
use clew_machine::features::Features;
use clew_machine::{Legality, RegisterClass, Subtarget};

use super::AArch64;
use super::address::{is_addressable, is_aligned, is_offset};
use super::opcodes::immediates;
use super::registers::{general_class, vector_class};

impl Legality for AArch64 {
    fn supports(&self, opcode: Opcode, ty: Type, result: Type, _: &Subtarget) -> bool {
        match opcode {
            G_STACKSAVE | G_STACKRESTORE | G_TLS_ADDRESS | G_FENCE | G_PREFETCH | G_TRAP | G_DEBUGTRAP => true,
            G_SELECT => ty.bytes() <= 8,
            _ if ty.is_vector() => supports_vector(opcode, ty, result),
            _ if ty.is_float() => supports_float(opcode, ty, result),
            _ => supports_integer(opcode, ty, result),
        }
    }

    fn supports_atomic_pair(&self, opcode: Opcode, subtarget: &Subtarget) -> bool {
        opcode == G_ATOMIC_CMPXCHG_PAIR || subtarget.features.contains(Features::LSE2)
    }

    fn has_atomic_logic(&self, _: bool, subtarget: &Subtarget) -> bool {
        subtarget.features.contains(clew_machine::features::Features::LSE)
    }

    fn accepts_address(&self, address: Address, access: Option<Type>, subtarget: &Subtarget) -> bool {
        let bytes = access.map(Type::bytes);
        if address.has_index() {
            let is_shift = address.scale > 0 && address.scale.count_ones() == 1;
            let is_scale = bytes.map_or(is_shift, |bytes| address.scale == 1 || address.scale == bytes.into());
            return is_scale && address.offset == 0 && address.base.value().is_some();
        }
        match (address.base, bytes) {
            (Operand::Symbol { symbol, offset, .. }, _) => {
                let offset = address.offset.saturating_add(offset.into());
                is_addressable(symbol, offset, subtarget) && is_aligned(symbol, offset, bytes.unwrap_or(1), subtarget)
            }
            // Laying out the frame copes with any distance.
            (Operand::Frame { .. }, _) => address.base.displaced(address.offset).is_some(),
            (_, Some(bytes)) => is_offset(address.offset, bytes),
            (_, None) => immediates::arithmetic(address.offset.wrapping_abs()).is_some(),
        }
    }

    fn register_class(&self, ty: Type) -> Option<RegisterClass> {
        (ty != Type::F80).then(|| class_of(ty))
    }
}

pub(super) fn class_of(ty: Type) -> RegisterClass {
    let bytes = ty.bytes().next_power_of_two();
    if ty.is_integer() { general_class(bytes.clamp(4, 8) as u8) } else { vector_class(bytes.clamp(4, 16) as u8) }
}

fn has_arithmetic(float: Type) -> bool {
    matches!(float, Type::F32 | Type::F64)
}

fn supports_integer(opcode: Opcode, ty: Type, result: Type) -> bool {
    let fills_register = matches!(ty.bits(), 32 | 64);
    match opcode {
        G_ATOMIC_LOAD | G_ATOMIC_STORE | G_ATOMIC_RMW | G_ATOMIC_CMPXCHG => matches!(ty.bits(), 8 | 16 | 32 | 64),
        G_BSWAP => fills_register || ty == Type::I16,
        G_SDIV | G_UDIV | G_SREM | G_UREM | G_UMULH | G_SMULH | G_ROTL | G_ROTR | G_ABS | G_CTLZ | G_CTTZ | G_CTPOP
        | G_BITREVERSE | G_UADDO | G_SADDO | G_USUBO | G_SSUBO => fills_register,
        G_ADD_PAIR | G_SUB_PAIR => ty == Type::I64,
        G_SITOFP | G_UITOFP => fills_register && has_arithmetic(result),
        _ => false,
    }
}

fn supports_float(opcode: Opcode, ty: Type, result: Type) -> bool {
    match opcode {
        G_FPEXT | G_FPTRUNC => ty.bits().max(result.bits()) <= 64,
        G_FPTOSI | G_FPTOUI => has_arithmetic(ty),
        _ => has_arithmetic(ty) && is_float_operation(opcode),
    }
}

/// Whether scalars and vectors alike have it.
fn is_float_operation(opcode: Opcode) -> bool {
    matches!(opcode, G_FCMP | G_FMA | G_FMULADD) || super::select::float_opcodes(opcode).is_some()
}

fn supports_vector(opcode: Opcode, ty: Type, result: Type) -> bool {
    let from = ty.lane().bits();
    let to = result.lane().bits();
    match opcode {
        G_AND | G_OR | G_XOR | G_SHUFFLE | G_FPEXT | G_FPTRUNC => true,
        G_SITOFP | G_UITOFP | G_FPTOSI | G_FPTOUI => from == to,
        _ if ty.lane().is_float() => is_float_operation(opcode),
        G_ADD | G_SUB | G_MUL | G_SHL | G_LSHR | G_ASHR | G_ICMP | G_ABS => true,
        G_UADDSAT | G_SADDSAT | G_USUBSAT | G_SSUBSAT => true,
        G_UMULH | G_SMULH | G_SMIN | G_SMAX | G_UMIN | G_UMAX | G_CTLZ => from < 64,
        G_CTPOP => from == 8,
        G_ZEXT | G_SEXT => to == 2 * from,
        G_TRUNC => from == 2 * to,
        G_REDUCE => ty.bytes() >= 8 && ty.lanes() >= 4,
        _ => false,
    }
}
