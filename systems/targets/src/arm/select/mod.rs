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
use operands::finish;

use super::Arm;
use super::opcodes::*;

impl Selection for Arm {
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
            G_BRINDIRECT => selector.jump_indirectly(BX),
            G_STACKSAVE | G_STACKRESTORE => control::move_stack_pointer(selector),
            G_TRAP => finish(selector, TRAP, &[]),
            G_DEBUGTRAP => finish(selector, BKPT, &[0.into()]),
            G_ATOMIC_LOAD
            | G_ATOMIC_STORE
            | G_ATOMIC_RMW
            | G_ATOMIC_CMPXCHG
            | G_ATOMIC_LOAD_PAIR
            | G_ATOMIC_CMPXCHG_PAIR
            | G_FENCE
            | G_PREFETCH => return memory::atomic(selector),
            G_BITCAST | G_JOIN | G_HALF => float::move_bits(selector),
            G_SITOFP | G_UITOFP => float::from_integer(selector),
            _ if selector.ty().is_float() => return float::select(selector),
            _ => return integer::select(selector),
        }
        Ok(())
    }
}
