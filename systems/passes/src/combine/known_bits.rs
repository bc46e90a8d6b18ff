//! Which high bits of a register are known to be zero.

use clew_engine::generic::*;
use clew_engine::{Function, Operand, Type, zero_extend};
use clew_machine::Subtarget;

/// How many definitions deep the search looks.
const MAX_DEPTH: u32 = 4;

/// How many low bits of the whole register may be set once `operand` is computed, whatever its type says. `None`
/// unless its definition writes the whole register and would do the same for a result of a wider type.
pub(super) fn significant_bits(function: &Function, subtarget: &Subtarget, operand: Operand) -> Option<u32> {
    Search { function, subtarget }.defined(operand, 0)
}

/// How many low bits of an operand may be set when it is read as `ty`.
pub(super) fn bits_as_read(function: &Function, subtarget: &Subtarget, operand: Operand, ty: Type) -> u32 {
    Search { function, subtarget }.read(operand, ty.bits(), 0)
}

struct Search<'function, 'world> {
    function: &'function Function<'world>,
    subtarget: &'function Subtarget,
}

impl Search<'_, '_> {
    fn defined(&self, operand: Operand, depth: u32) -> Option<u32> {
        if depth >= MAX_DEPTH {
            return None;
        }
        let (_, instruction) = self.function.producer(operand)?;
        let width = instruction.ty.bits();
        if matches!(instruction.opcode, G_ICMP | G_FCMP) && !instruction.ty.is_vector() {
            return Some(1);
        }
        if matches!(instruction.opcode, G_LOAD | G_ZEXT) && instruction.ty.is_integer() {
            return Some(width);
        }
        let fills_register = instruction.ty == self.subtarget.pointer()
            || instruction.ty == Type::I32 && !self.subtarget.machine.registers.clears_upper_half.is_empty();
        if !fills_register {
            return None;
        }
        let input = |index| self.read(instruction.input(index), width, depth);
        let amount = || u32::try_from(instruction.input(1).immediate()?).ok().filter(|&amount| amount < width);
        let bits = match instruction.opcode {
            G_AND => input(0).min(input(1)),
            G_OR | G_XOR => input(0).max(input(1)),
            G_ADD => input(0).max(input(1)) + 1,
            G_LSHR => input(0).saturating_sub(amount().unwrap_or(0)),
            G_SHL => amount().map_or(width, |amount| input(0) + amount),
            G_SUB | G_MUL | G_ASHR | G_UDIV | G_UREM | G_ROTL | G_ROTR | G_BSWAP => width,
            _ => return None,
        };
        Some(bits.min(width))
    }

    /// The significant bits of an input that is read at that width. Copies and spills keep only the part of a
    /// register that a value's type needs.
    fn read(&self, input: Operand, width: u32, depth: u32) -> u32 {
        match input {
            Operand::Immediate(value) => 64 - zero_extend(value, width).leading_zeros(),
            Operand::Value(value) if self.function.type_of(value).bits().max(32) >= width => {
                self.defined(value.into(), depth + 1).map_or(width, |bits| bits.min(width))
            }
            _ => width,
        }
    }
}
