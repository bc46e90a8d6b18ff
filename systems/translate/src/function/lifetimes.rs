//! The intrinsics that say how long something lives. Unoptimised code keeps everything anyway, and drops them.

use clew_engine::generic::{FAKE_USE, G_DYN_STACKALLOC};
use clew_engine::{Opcode, Operand, Type};

use super::{Leaves, Translator};

impl Translator<'_, '_> {
    /// `llvm.lifetime.start` or `end`. Before LLVM 22 the pointer follows a size, which is -1 for the whole object.
    pub(super) fn mark_lifetime(&mut self, opcode: Opcode, inputs: &[Operand]) -> Leaves {
        let Some((&pointer, size)) = inputs.split_last() else { return Leaves::new() };
        let is_dynamic = self.function.producer(pointer).is_some_and(|(_, made)| made.opcode == G_DYN_STACKALLOC);
        let object = match pointer {
            Operand::Frame { slot, offset } => {
                let marked_bytes = size.first().and_then(|size| size.immediate()).map_or(u64::MAX, |size| size as u64);
                // An empty object has been given a byte.
                let is_whole = offset == 0 && marked_bytes.max(1) >= self.function.frame()[slot].size;
                if is_whole { pointer } else { Operand::None }
            }
            Operand::Value(_) if !is_dynamic => Operand::None,
            _ => return Leaves::new(),
        };
        if self.subtarget.optimises {
            self.effect(opcode, Type::NONE, &[object]);
        }
        Leaves::new()
    }

    /// `llvm.fake.use`. A debugger finds a constant without help.
    pub(super) fn keep_alive(&mut self, inputs: &[Operand]) -> Leaves {
        if self.subtarget.optimises {
            for value in inputs.iter().filter_map(|input| input.value()) {
                self.effect(FAKE_USE, self.function.type_of(value), &[value.into()]);
            }
        }
        Leaves::new()
    }
}
