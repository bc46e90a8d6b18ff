//! What every target's prologue and epilogue are written with.

use clew_engine::generic::Unwind;
use clew_engine::{Builder, Flags, Instruction, Register};

/// Emits instructions that move the stack pointer, and keeps the unwind rules in step.
pub struct Adjuster<'frame, 'edit, 'world> {
    pub builder: &'frame mut Builder<'edit, 'world>,
    pub flags: Flags,
    /// How far the stack pointer is below the CFA.
    pub depth: u32,
    pub cfa_follows_stack: bool,
}

impl Adjuster<'_, '_, '_> {
    pub fn emit(&mut self, instruction: Instruction) {
        self.builder.emit(instruction.with_flags(self.flags));
    }

    /// Emits a change of the unwind rules.
    pub fn state(&mut self, rule: Unwind) {
        self.emit(rule.instruction());
    }

    /// Emits a loop that lowers the stack pointer to `limit`, which is `depth` below the CFA but for any realignment.
    pub fn probe(&mut self, probes: Instruction, limit: Register, stack_pointer: Register, depth: u32) {
        if self.cfa_follows_stack {
            self.state(Unwind::Cfa(limit, depth as i32));
        }
        self.emit(probes);
        self.depth = depth;
        if self.cfa_follows_stack {
            self.state(Unwind::CfaRegister(stack_pointer));
        }
    }

    /// Notes where the last instruction left the stack pointer.
    pub fn moved_to(&mut self, depth: u32) {
        let has_moved = depth != self.depth;
        self.depth = depth;
        if has_moved && self.cfa_follows_stack {
            self.state(Unwind::CfaOffset(depth as i32));
        }
    }
}
