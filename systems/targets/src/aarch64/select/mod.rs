//! Instruction selection. Each pattern takes constants wherever a value may stand.

mod compare;
mod constant;
mod control;
mod float;
mod integer;
pub(super) mod intrinsics;
mod lanes;
mod memory;
mod operands;
mod shuffle;
mod vector;

use clew_engine::Fault;
use clew_engine::generic::*;
use clew_machine::{Selection, Selector};
pub(super) use float::float_opcodes;

use super::AArch64;
use super::opcodes::{BR, BRK};

impl Selection for AArch64 {
    fn select(&self, selector: &mut Selector) -> Result<(), Fault> {
        let ty = selector.ty();
        match selector.original.opcode {
            G_CONSTANT => constant::constant(selector),
            G_BITCAST => float::bitcast(selector),
            G_LOAD | G_SEXTLOAD | G_STORE => memory::access(selector),
            G_ADDRESS => memory::address(selector),
            G_BRCMP => compare::branch(selector),
            G_SELECT_CMP => compare::select(selector),
            G_LOWERED_CALL | G_LOWERED_TAIL_CALL => control::call(selector),
            G_LOWERED_RETURN => control::leave(selector),
            G_BRJT => control::jump_through_table(selector),
            G_BRINDIRECT => selector.jump_indirectly(BR),
            G_STACKSAVE | G_STACKRESTORE => control::move_stack_pointer(selector),
            G_TLS_ADDRESS => constant::thread_local_address(selector),
            G_TRAP => control::trap(selector),
            G_DEBUGTRAP => selector.finish(BRK, &[0xF000.into()]),
            G_ATOMIC_LOAD | G_ATOMIC_STORE | G_ATOMIC_RMW | G_ATOMIC_CMPXCHG => return memory::atomic(selector),
            G_ATOMIC_LOAD_PAIR => memory::load_pair(selector),
            G_ATOMIC_CMPXCHG_PAIR => memory::compare_exchange_pair(selector),
            G_FENCE => memory::fence(selector),
            G_PREFETCH => memory::prefetch(selector),
            G_INTRINSIC => return selector.intrinsic(),
            _ if ty.is_vector() => return vector::select(selector),
            G_ICMP | G_FCMP => compare::value(selector),
            G_SITOFP | G_UITOFP => float::from_integer(selector),
            _ if ty.is_float() => return float::select(selector),
            _ => return integer::select(selector),
        }
        Ok(())
    }
}
