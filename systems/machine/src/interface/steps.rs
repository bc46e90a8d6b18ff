//! The parts of patterns that are the same on every target.

use clew_engine::generic::*;
use clew_engine::{Flags, Instruction, Opcode, Operand, Type};
use smallvec::SmallVec;

use super::Selector;

impl Selector<'_, '_> {
    /// Every input as a value of the instruction's type.
    pub fn input_registers(&mut self) -> SmallVec<[Operand; 2]> {
        (0..self.original.inputs().len()).map(|index| self.input_register(index)).collect()
    }

    /// Ends with `named` in place of the first `replaced` inputs. The others, such as a call's arguments and the
    /// values that it records, stay last.
    pub fn finish_before_inputs(&mut self, opcode: Opcode, named: &[Operand], replaced: usize) {
        let mut instruction = Instruction::new(opcode, self.original.results(), named);
        for &input in self.original.inputs()[replaced..].iter() {
            instruction.push_input(input);
        }
        self.finish_with(instruction);
    }

    /// Ends with the result being an address plus a constant.
    pub fn finish_displaced(&mut self, start: Operand, offset: i32) {
        let inputs = [start, i64::from(offset).into()];
        let sum = if offset == 0 { start } else { self.emit(G_ADD, self.subtarget.pointer(), &inputs) };
        self.finish_as(sum);
    }

    /// Ends with each result being one of `values`.
    pub fn finish_as_each(&mut self, values: &[Operand]) {
        let copy = |selector: &Self, index: usize| {
            let ty = values[index].value().map_or(Type::NONE, |value| selector.function.type_of(value));
            Instruction::new(COPY, &[selector.original.result(index)], &[values[index]]).with_type(ty)
        };
        for index in 1..values.len() {
            let later = copy(self, index);
            self.function.after(self.entity).emit(later);
        }
        self.finish_with(copy(self, 0));
    }

    /// Selects `G_BRINDIRECT`.
    pub fn jump_indirectly(&mut self, jump: Opcode) {
        let target = self.register(self.input(0), self.subtarget.pointer());
        self.finish_before_inputs(jump, &[target], 1);
    }

    /// Selects `G_STACKSAVE` or `G_STACKRESTORE`, given how to copy to a destination from a source.
    pub fn move_stack_pointer(&mut self, copy: impl FnOnce(Operand, Operand) -> Instruction) {
        let stack_pointer = self.subtarget.machine.registers.stack_pointer.into();
        let instruction = match self.original.opcode {
            G_STACKSAVE => copy(self.original.result(0), stack_pointer),
            _ => copy(stack_pointer, self.register(self.input(0), self.subtarget.pointer())),
        };
        // Volatile keeps these in order with each other.
        self.finish_with(instruction.with_flags(Flags::VOLATILE));
    }

    /// The ordering of an atomic operation or a fence.
    pub fn ordering(&self) -> Ordering {
        let position = if self.original.opcode == G_ATOMIC_RMW { 2 } else { self.original.inputs().len() - 1 };
        Ordering::of(self.input(position)).unwrap_or(Ordering::SequentiallyConsistent)
    }

    /// Puts a barrier before an atomic operation that releases, and after one that acquires.
    pub fn surround_with(&mut self, barrier: Instruction) {
        let ordering = self.ordering();
        let only_loads = matches!(self.original.opcode, G_ATOMIC_LOAD | G_ATOMIC_LOAD_PAIR);
        if !only_loads && !matches!(ordering, Ordering::Relaxed | Ordering::Acquire) {
            self.insert(barrier.clone());
        }
        if !matches!(ordering, Ordering::Relaxed | Ordering::Release) {
            self.function.after(self.entity).emit(barrier);
        }
    }
}
