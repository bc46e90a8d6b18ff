//! Instruction selection.

use clew_engine::{Entity, Fault, Function};

use super::X86_64;
use crate::context::Context;
use crate::targets::Selection;

impl Selection for X86_64 {
    fn select(&self, function: &mut Function, _: &Context, entity: Entity) -> Result<(), Fault> {
        Err(Fault::unsupported(function, entity, function.info(function.instruction(entity).opcode).name))
    }
}
