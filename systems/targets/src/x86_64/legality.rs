//! What selection can take.

use clew_engine::generic::*;
use clew_engine::{Opcode, Operand, Symbol, Type};
use clew_machine::features::Features;
use clew_machine::{Legality, RegisterClass, Subtarget};

use super::X86_64;
use super::address::fits_32;
use super::registers::{general_class, xmm_class};

impl Legality for X86_64 {
    fn supports(&self, opcode: Opcode, ty: Type, result: Type, subtarget: &Subtarget) -> bool {
        match opcode {
            _ if is_in_extension(opcode, ty, result, subtarget.features) => true,
            G_SELECT | G_STACKSAVE | G_STACKRESTORE | G_TLS_ADDRESS => true,
            G_FENCE | G_PREFETCH | G_TRAP | G_DEBUGTRAP => true,
            _ if ty.is_vector() => supports_vector(opcode, ty, result),
            _ if ty.is_float() => is_native_float(ty) && supports_float(opcode, ty, result),
            _ => supports_integer(opcode, ty, result),
        }
    }

    /// An aligned load of 16 bytes is atomic on each processor that has AVX.
    fn supports_atomic_pair(&self, opcode: Opcode, subtarget: &Subtarget) -> bool {
        let features = subtarget.features;
        features.contains(Features::CX16) && (opcode == G_ATOMIC_CMPXCHG_PAIR || features.contains(Features::AVX))
    }

    fn has_atomic_logic(&self, needs_old: bool, _: &Subtarget) -> bool {
        !needs_old
    }

    fn accepts_address(&self, address: Address, _: Option<Type>, subtarget: &Subtarget) -> bool {
        let has_valid_index = !address.has_index() || matches!(address.scale, 1 | 2 | 4 | 8);
        has_valid_index
            && match address.base {
                Operand::Symbol { symbol, offset, .. } => {
                    let offset = address.offset.saturating_add(offset.into());
                    is_addressable(symbol, offset, subtarget) && (!address.has_index() || subtarget.is_static)
                }
                // Laying out the frame adds to the displacement, which must still fit.
                Operand::Frame { offset, .. } if offset == 0 && address.offset == 0 => true,
                Operand::Frame { offset, .. } => address.offset.saturating_add(offset.into()).unsigned_abs() < 1 << 30,
                Operand::Immediate(base) => fits_32(base.wrapping_add(address.offset)),
                _ => fits_32(address.offset),
            }
    }

    fn register_class(&self, ty: Type) -> Option<RegisterClass> {
        Some(class_of(ty))
    }
}

pub(super) fn class_of(ty: Type) -> RegisterClass {
    let bytes = ty.bytes().next_power_of_two();
    if ty.is_integer() { general_class(bytes.clamp(4, 8) as u8) } else { xmm_class(bytes.clamp(4, 32) as u8) }
}

/// Whether a 32-bit field reaches that far from a symbol. The code model leaves 16 MiB to spare.
pub(super) fn is_addressable(symbol: Symbol, offset: i64, subtarget: &Subtarget) -> bool {
    subtarget.is_near(symbol) && offset.unsigned_abs() < 1 << 24
}

pub(super) fn is_sse_float(ty: Type) -> bool {
    matches!(ty, Type::F32 | Type::F64)
}

fn is_native_float(ty: Type) -> bool {
    is_sse_float(ty) || ty == Type::F80
}

#[inline]
fn is_in_extension(opcode: Opcode, ty: Type, result: Type, features: Features) -> bool {
    let (lane, is_vector) = (ty.lane(), ty.is_vector());
    let needed = match opcode {
        G_CTPOP if matches!(ty, Type::I32 | Type::I64) => Features::POPCNT,
        G_FMA | G_FMULADD if is_sse_float(lane) => Features::FMA,
        G_FFLOOR | G_FCEIL | G_FTRUNC | G_FRINT | G_FNEARBYINT | G_FROUNDEVEN if is_sse_float(lane) => Features::SSE4_1,
        G_FPEXT | G_FPTRUNC if matches!((ty, result), (Type::F16, Type::F32) | (Type::F32, Type::F16)) => {
            Features::F16C
        }
        G_SMIN | G_SMAX | G_UMIN | G_UMAX if is_vector && lane.bits() < 64 => Features::SSE4_1,
        G_ABS if is_vector && lane.bits() < 64 => Features::SSSE3,
        G_BSWAP | G_ROTL | G_ROTR if is_vector && lane.bits() > 8 => Features::SSSE3,
        _ => return false,
    };
    features.contains(needed)
}

fn supports_integer(opcode: Opcode, ty: Type, result: Type) -> bool {
    let fills_register = matches!(ty.bits(), 32 | 64);
    match opcode {
        G_ICMP | G_ROTL | G_ROTR | G_ATOMIC_LOAD | G_ATOMIC_STORE | G_ATOMIC_RMW | G_ATOMIC_CMPXCHG => {
            matches!(ty.bits(), 8 | 16 | 32 | 64)
        }
        G_BSWAP => fills_register || ty == Type::I16,
        G_SDIV | G_UDIV | G_SREM | G_UREM | G_UMULH | G_SMULH | G_FSHL | G_FSHR | G_ABS | G_CTLZ | G_CTTZ => {
            fills_register
        }
        G_UADDO | G_SADDO | G_USUBO | G_SSUBO | G_UMULO | G_SMULO => fills_register,
        G_ADD_PAIR | G_SUB_PAIR => ty == Type::I64,
        G_SITOFP => fills_register && is_native_float(result),
        G_UITOFP => ty == Type::I32 && is_sse_float(result),
        _ => false,
    }
}

fn supports_float(opcode: Opcode, ty: Type, result: Type) -> bool {
    match opcode {
        G_FADD | G_FSUB | G_FMUL | G_FDIV | G_FSQRT | G_FNEG | G_FABS | G_FCMP | G_FPTOSI => true,
        G_FCOPYSIGN => is_sse_float(ty),
        G_FPTOUI => is_sse_float(ty) && result == Type::I32,
        G_FPEXT | G_FPTRUNC => is_native_float(result),
        _ => false,
    }
}

fn supports_vector(opcode: Opcode, ty: Type, result: Type) -> bool {
    let lane = ty.lane();
    let result_lane = result.lane();
    match opcode {
        G_AND | G_OR | G_XOR | G_SHUFFLE | G_SIGN_BITS => true,
        G_FADD | G_FSUB | G_FMUL | G_FDIV | G_FSQRT | G_FNEG | G_FABS | G_FCOPYSIGN | G_FCMP => true,
        G_FPEXT | G_FPTRUNC => is_sse_float(result_lane),
        G_ADD | G_SUB | G_MUL | G_SHL | G_LSHR | G_ASHR | G_ICMP => true,
        G_ZEXT | G_SEXT | G_TRUNC => matches!(result_lane.bits(), 8 | 16 | 32 | 64),
        G_UADDSAT | G_SADDSAT | G_USUBSAT | G_SSUBSAT => lane.bits() <= 16,
        G_UMIN | G_UMAX => lane == Type::I8,
        G_SMIN | G_SMAX | G_SMULH => lane == Type::I16,
        G_UMULH => matches!(lane, Type::I16 | Type::I32),
        G_SITOFP => lane == Type::I32 && is_sse_float(result_lane),
        G_FPTOSI => result_lane == Type::I32,
        _ => false,
    }
}
