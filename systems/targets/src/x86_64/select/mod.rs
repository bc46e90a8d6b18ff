//! Instruction selection. Each pattern takes constants wherever a value may stand, and leaves the folding of loads,
//! and every choice that depends on registers or on live flags, to later stages.

mod compare;
mod constant;
mod control;
mod extensions;
mod float;
mod halves;
mod integer;
pub(super) mod intrinsics;
mod lanes;
mod memory;
mod operands;
mod products;
mod resizing;
mod shifts;
mod shuffle;
mod vector;

use clew_engine::generic::*;
use clew_engine::{Fault, Function, Type};
use clew_machine::{Selection, Selector, Subtarget};
use float::x87;
use operands::{by_size, by_width};

use super::X86_64;
use super::opcodes::{INT3, Width, variant};

impl Selection for X86_64 {
    fn select(&self, selector: &mut Selector) -> Result<(), Fault> {
        let ty = selector.ty();
        match selector.original.opcode {
            G_CONSTANT => constant::constant(selector),
            G_BITCAST => float::bitcast(selector),
            G_LOAD | G_SEXTLOAD => memory::load(selector),
            G_STORE => memory::store(selector),
            G_ADDRESS => memory::address(selector),
            G_BRCMP => compare::branch(selector),
            G_SELECT_CMP => compare::select(selector),
            G_LOWERED_CALL | G_LOWERED_TAIL_CALL => control::call(selector),
            G_LOWERED_RETURN => control::leave(selector),
            G_BRJT => control::jump_through_table(selector),
            G_BRINDIRECT => selector.jump_indirectly(super::opcodes::JMP64r),
            G_STACKSAVE | G_STACKRESTORE => control::move_stack_pointer(selector),
            G_TLS_ADDRESS => constant::thread_local_address(selector),
            G_TRAP => control::trap(selector),
            G_DEBUGTRAP => selector.finish(INT3, &[]),
            G_ATOMIC_LOAD | G_ATOMIC_STORE | G_ATOMIC_RMW | G_ATOMIC_CMPXCHG | G_FENCE | G_PREFETCH => {
                return memory::atomic(selector);
            }
            G_ATOMIC_LOAD_PAIR => memory::load_pair(selector),
            G_ATOMIC_CMPXCHG_PAIR => memory::compare_exchange_pair(selector),
            G_INTRINSIC => return selector.intrinsic(),
            _ if ty.is_vector() => return vector::select(selector),
            G_ICMP | G_FCMP => compare::value(selector),
            _ if ty == Type::F80 || selector.result_type() == Type::F80 => return x87::select(selector),
            G_SITOFP | G_UITOFP => float::from_integer(selector),
            _ if ty.is_float() => return float::select(selector),
            _ => return if extensions::select(selector) { Ok(()) } else { integer::select(selector) },
        }
        Ok(())
    }

    /// With AVX an instruction needn't overwrite an input.
    fn finish_selection(&self, function: &mut Function, subtarget: &Subtarget) {
        if subtarget.vector_bytes == 16 {
            return;
        }
        for entity in function.all_instructions().collect::<Vec<_>>() {
            let instruction = function.instruction(entity);
            let opcode = variant(instruction.opcode, Width::Xmm);
            if opcode != instruction.opcode {
                let mut untied = instruction.clone();
                untied.opcode = opcode;
                function.replace_equivalent(entity, untied);
            }
        }
    }
}
