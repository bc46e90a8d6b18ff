//! Instruction selection. Each pattern takes constants wherever a value may stand.

mod compare;
mod constant;
mod control;
mod float;
mod integer;
mod memory;
mod operands;

use clew_engine::Fault;
use clew_engine::generic::*;
use clew_machine::{Selection, Selector};

use super::Mips;
use super::moves::copy_word;
use super::opcodes::*;

impl Selection for Mips {
    fn select(&self, selector: &mut Selector) -> Result<(), Fault> {
        match selector.original.opcode {
            G_CONSTANT => constant::constant(selector),
            G_TLS_ADDRESS => constant::thread_local_address(selector),
            G_LOAD | G_SEXTLOAD => memory::load(selector),
            G_STORE => memory::store(selector),
            G_ADDRESS => memory::address(selector),
            G_ICMP | G_FCMP => compare::value(selector),
            G_BRCMP => compare::branch(selector),
            G_SELECT_CMP => compare::select(selector),
            G_LOWERED_CALL | G_LOWERED_TAIL_CALL => control::call(selector),
            G_LOWERED_RETURN => control::leave(selector),
            G_BRJT => control::jump_through_table(selector),
            G_BRINDIRECT => selector.jump_indirectly(PseudoIndirectBranch),
            G_STACKSAVE | G_STACKRESTORE => selector.move_stack_pointer(copy_word),
            G_TRAP | G_DEBUGTRAP => selector.finish(TRAP, &[]),
            G_ATOMIC_LOAD | G_ATOMIC_STORE | G_ATOMIC_RMW | G_ATOMIC_CMPXCHG => return memory::atomic(selector),
            G_FENCE => memory::fence(selector),
            G_BITCAST | G_JOIN | G_HALF => float::move_bits(selector),
            G_SITOFP => float::from_integer(selector),
            _ if selector.ty().is_float() => return float::select(selector),
            _ => return integer::select(selector),
        }
        Ok(())
    }
}
