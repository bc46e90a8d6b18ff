//! Branches whose way is known, and what taking one shows.

use clew_engine::generic::*;
use clew_engine::{Block, Condition, Entity, Flags, Function, Instruction, Operand, Type, sign_extend};

use super::Folder;
use super::constants::is_word;
use crate::edits::{jump, replace_branches};

impl Folder<'_, '_> {
    /// Notes what is true in a block that only `from` goes to.
    pub(super) fn learn_from_branch(&mut self, from: Block, block: Block) {
        let Some(branch) = self.function.first_terminator(from).map(|entity| self.function.instruction(entity)) else {
            return;
        };
        if branch.opcode == G_BRCOND
            && let Some(choice) = branch.input(0).value()
        {
            let holds = branch.input(1) == Operand::Block(block);
            self.facts.learn_truth(choice, holds);
            if let Some((_, test)) = self.function.producer(choice.into())
                && let &[Operand::Condition(condition), left, right] = test.inputs()
                && (test.opcode == G_ICMP && is_word(test.ty) || test.opcode == G_FCMP)
            {
                self.facts.learn(if holds { condition } else { condition.inverse() }, test.ty, left, right);
            }
        }
    }

    /// Gives the block that the terminator now always goes to, if it has become a jump.
    pub(super) fn fold_branch(&mut self, branch: Entity) -> Option<Block> {
        self.current = branch;
        if self.function.instruction(branch).opcode == G_SWITCH {
            self.narrow_switch(branch);
        }
        let instruction = self.function.instruction(branch);
        let target = match instruction.opcode {
            G_BRCOND | G_SWITCH => destination(self.function, branch, self.known(instruction.input(0))),
            _ => return None,
        };
        let target = target.or_else(|| self.only_way(branch))?;
        replace_branches(self.function, self.function.block_of(branch), target);
        Some(target)
    }

    /// One of the two targets of a `G_BRCOND`, if the other is the same or is never reached.
    fn only_way(&mut self, branch: Entity) -> Option<Block> {
        let instruction = self.function.instruction(branch);
        let last = self.function.next(branch).filter(|_| instruction.opcode == G_BRCOND)?;
        let (taken, other) = (instruction.input(1).block()?, self.function.instruction(last).input(0).block()?);
        if taken == other || is_dead_end(self.function, other) {
            return Some(taken);
        }
        if is_dead_end(self.function, taken) {
            return Some(other);
        }
        // Branch on the boolean itself rather than on its opposite.
        let (_, [choice, Operand::Immediate(-1), _]) = self.defined_by(G_XOR, instruction.input(0))? else {
            return None;
        };
        let hints = Flags::LIKELY | Flags::UNLIKELY;
        let flags = if instruction.flags.intersects(hints) { instruction.flags ^ hints } else { instruction.flags };
        self.function.replace_equivalent(branch, conditional(choice, other).with_flags(flags));
        self.function.replace_equivalent(last, jump(taken, &[]));
        None
    }

    /// A switch with two ways that can be taken is a comparison.
    fn narrow_switch(&mut self, switch: Entity) {
        let instruction = self.function.instruction(switch);
        let (ty, value) = (instruction.ty, instruction.input(0));
        let (case, taken, other) = match instruction.inputs()[1..] {
            [Operand::Block(other), case, Operand::Block(taken)] => (case, taken, other),
            [Operand::Block(default), case, Operand::Block(taken), _, Operand::Block(other)]
                if is_dead_end(self.function, default) =>
            {
                (case, taken, other)
            }
            _ => return,
        };
        let choice = self.compare(Condition::Equal, ty, value, case);
        self.function.replace_equivalent(switch, conditional(choice, taken));
        self.function.after(switch).emit(jump(other, &[]));
    }
}

fn conditional(choice: Operand, target: Block) -> Instruction {
    Instruction::new(G_BRCOND, &[], &[choice, target.into()]).with_type(Type::I1)
}

fn is_dead_end(function: &Function, block: Block) -> bool {
    function.first(block).is_some_and(|first| function.instruction(first).opcode == G_UNREACHABLE)
}

/// Where a `G_BRCOND` or a `G_SWITCH` goes if what it tests is that operand, and that is a number.
pub(crate) fn destination(function: &Function, branch: Entity, tested: Operand) -> Option<Block> {
    let (instruction, number) = (function.instruction(branch), tested.immediate()?);
    if instruction.opcode == G_BRCOND {
        return if number & 1 == 1 {
            instruction.input(1)
        } else {
            function.instruction(function.next(branch)?).input(0)
        }
        .block();
    }
    let is_equal = |case: i64| sign_extend(case ^ number, instruction.ty.bits()) == 0;
    let case = instruction.inputs()[2..].chunks(2).find(|case| case[0].immediate().is_some_and(is_equal));
    case.map_or(instruction.input(1), |case| case[1]).block()
}
