//! Instruction selection. Each pattern takes constants wherever a value may stand.

mod compare;
mod constant;
mod control;
mod float;
mod integer;
mod memory;

use clew_engine::generic::*;
use clew_engine::{Entity, Fault, Function, Opcode, Operand, Type};

use super::Mips;
use super::opcodes::*;
use super::registers::ZERO;
use crate::context::Context;
use crate::select::Selector;
use crate::targets::Selection;

impl Selection for Mips {
    fn select(&self, function: &mut Function, context: &Context, entity: Entity) -> Result<(), Fault> {
        let selector = &mut Selector::new(function, context, entity);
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
            G_BRINDIRECT => control::jump_indirectly(selector),
            G_STACKSAVE | G_STACKRESTORE => control::move_stack_pointer(selector),
            G_TRAP | G_DEBUGTRAP => selector.finish(TRAP, &[]),
            G_ATOMIC_LOAD | G_ATOMIC_STORE | G_ATOMIC_RMW | G_ATOMIC_CMPXCHG | G_FENCE => {
                return memory::atomic(selector);
            }
            G_BITCAST | G_JOIN | G_HALF => float::move_bits(selector),
            G_SITOFP => float::from_integer(selector),
            _ if selector.ty().is_float() => return float::select(selector),
            _ => return integer::select(selector),
        }
        Ok(())
    }
}

/// An operand in a general register, which may be the zero register.
fn word(selector: &mut Selector, operand: Operand) -> Operand {
    if operand == 0.into() { ZERO.into() } else { selector.register(operand, Type::I32) }
}

/// The member of a floating-point family for that type.
fn by_precision(single: Opcode, ty: Type) -> Opcode {
    TABLE.sibling(single, Form::D).filter(|_| ty == Type::F64).unwrap_or(single)
}
