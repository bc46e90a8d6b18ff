//! Joins each branch and select to the comparison that it tests, so that no boolean need be made.

use bevy_ecs::prelude::Res;
use clew_engine::generic::*;
use clew_engine::{Block, Condition, EditInPlace, Entity, Function, Instruction, Operand, Position, SourcePoint, Type};
use clew_machine::Subtarget;

use super::{each_instruction, forward, is_single_use};

/// How many `and`s and `or`s deep a condition is split into branches.
const MAX_SPLIT_DEPTH: u32 = 6;

/// `left condition right` at a type.
#[derive(Clone, Copy)]
struct Test {
    condition: Condition,
    ty: Type,
    left: Operand,
    right: Operand,
    /// The instruction that it was read from, if any.
    comparison: Option<Entity>,
}

/// Needs legal generic instructions. Leaves `G_BRCMP` for each `G_BRCOND` and `G_SELECT_CMP` for each select by a
/// scalar, unless the outcome is known, and any constant of a comparison on its right.
pub fn fuse_conditions(mut function: EditInPlace, subtarget: Res<Subtarget>) {
    each_instruction(&mut function, |function, entity| {
        let instruction = function.instruction(entity);
        match instruction.opcode {
            G_BRCOND => fuse_branch(function, entity, if subtarget.optimises { 0 } else { MAX_SPLIT_DEPTH }),
            G_SELECT if !instruction.ty.is_vector() || is_scalar(function, instruction.input(0)) => {
                fuse_select(function, entity)
            }
            G_ICMP if instruction.ty.is_integer() => {
                let test = Test::of_comparison(function, instruction);
                if test.operands() != instruction.inputs() {
                    function.rewrite_equivalent(entity, |operands| operands[1..].copy_from_slice(&test.operands()));
                }
            }
            _ => {}
        }
    });
}

fn is_scalar(function: &Function, operand: Operand) -> bool {
    operand.value().is_none_or(|value| !function.type_of(value).is_vector())
}

/// `depth` counts the splits that led to this branch.
fn fuse_branch(function: &mut Function, branch: Entity, depth: u32) {
    let Some(jump) = function.next(branch) else { return };
    let choice = function.instruction(branch).input(0);
    if depth < MAX_SPLIT_DEPTH
        && let Some(junction) = Junction::of(function, choice, function.block_of(branch))
    {
        let second_branch = junction.split(function, branch, jump);
        fuse_branch(function, branch, depth + 1);
        fuse_branch(function, second_branch, depth + 1);
        return;
    }
    let taken = function.instruction(branch).input(1);
    let test = Test::of_boolean(function, choice, branch);
    if let Some(holds) = test.outcome() {
        let target = if holds { taken } else { function.instruction(jump).input(0) };
        function.set_equivalent_input(jump, 0, target);
        function.erase(branch);
        return;
    }
    test.keep_location(function, branch);
    let [condition, left, right] = test.operands();
    let fused = Instruction::new(G_BRCMP, &[], &[condition, left, right, taken]).with_type(test.ty);
    function.replace_equivalent(branch, fused);
}

/// A boolean `and` or `or` that only one branch reads.
struct Junction {
    entity: Entity,
    first: Operand,
    second: Operand,
    is_and: bool,
}

impl Junction {
    /// The junction in `block` that computes `choice`, if one of its operands is a test that a branch can take in.
    fn of(function: &Function, choice: Operand, block: Block) -> Option<Self> {
        let (entity, instruction) = function.producer(choice)?;
        let (first, second) = (instruction.input(0), instruction.input(1));
        let is_test = |operand| {
            function.producer(operand).is_some_and(|(_, test)| matches!(test.opcode, G_ICMP | G_FCMP | G_AND | G_OR))
        };
        let is_junction = matches!(instruction.opcode, G_AND | G_OR)
            && function.type_of(choice.value()?) == Type::I1
            && is_single_use(function, choice)
            && function.block_of(entity) == block
            && (is_test(first) || is_test(second));
        is_junction.then_some(Self { entity, first, second, is_and: instruction.opcode == G_AND })
    }

    /// Makes `branch` and the `jump` after it test the first operand alone. The second test gets a block of its own,
    /// reached only if the first doesn't decide. Returns the branch of that block.
    fn split(self, function: &mut Function, branch: Entity, jump: Entity) -> Entity {
        let block = function.block_of(branch);
        let taken = function.instruction(branch).input(1);
        let otherwise = function.instruction(jump).input(0);
        let decided = if self.is_and { otherwise } else { taken };
        let frequency = function.facts(block).frequency;
        let decided_frequency = decided.block().map_or(0.0, |target| function.facts(target).frequency.min(frequency));
        let rest = function.new_block(Some(block), frequency - decided_frequency / 2.0);

        let mut builder = function.before(branch);
        builder.continue_in(rest);
        let second_branch = builder.effect(G_BRCOND, &[self.second, taken]);
        builder.effect(G_BR, &[otherwise]);

        let (if_set, if_clear) = if self.is_and { (rest.into(), otherwise) } else { (taken, rest.into()) };
        function.replace_equivalent(branch, Instruction::new(G_BRCOND, &[], &[self.first, if_set]));
        function.set_equivalent_input(jump, 0, if_clear);
        function.erase(self.entity);
        // A junction in the second operand goes with its test, so that it splits in turn.
        if let Some(inner) = Self::of(function, self.second, block) {
            function.move_to(inner.entity, Position::Before(second_branch));
        }
        second_branch
    }
}

fn fuse_select(function: &mut Function, entity: Entity) {
    let select = function.instruction(entity);
    let (choice, if_set, if_clear, result) = (select.input(0), select.input(1), select.input(2), select.result(0));
    let is_boolean = result.value().is_some_and(|value| function.type_of(value) == Type::I1);
    let low_bit = |operand: Operand| operand.immediate().map(|value| value & 1);
    let logical = |opcode, other| Instruction::new(opcode, &[result], &[choice, other]).with_type(Type::I32);
    let replacement = match (low_bit(if_set), low_bit(if_clear)) {
        (None, Some(0)) if is_boolean => logical(G_AND, if_set),
        (Some(1), None) if is_boolean => logical(G_OR, if_clear),
        _ => {
            let test = Test::of_boolean(function, choice, entity);
            if let Some(holds) = test.outcome() {
                return forward(function, entity, if holds { if_set } else { if_clear });
            }
            test.keep_location(function, entity);
            let [condition, left, right] = test.operands();
            Instruction::new(G_SELECT_CMP, &[result], &[condition, left, right, if_set, if_clear]).with_type(test.ty)
        }
    };
    function.replace_equivalent(entity, replacement);
}

impl Test {
    /// The test that holds when the low bit of `choice` is set, for use at `user`.
    fn of_boolean(function: &Function, mut choice: Operand, user: Entity) -> Self {
        let mut is_inverted = false;
        if let Some((_, not)) = function.producer(choice)
            && not.opcode == G_XOR
            && not.ty.is_integer()
            && not.input(1).immediate().is_some_and(|value| value & 1 == 1)
        {
            choice = not.input(0);
            is_inverted = true;
        }
        let frequency = |entity| function.facts(function.block_of(entity)).frequency;
        // Repeating a comparison in a loop would keep two values alive there instead of one.
        let comparison = function.producer(choice).filter(|&(entity, comparison)| {
            matches!(comparison.opcode, G_ICMP | G_FCMP)
                && !comparison.ty.is_vector()
                && (comparison.input(2).value().is_none() || frequency(user) <= 2.0 * frequency(entity))
        });
        let mut test = match comparison {
            Some((entity, comparison)) => {
                Self { comparison: Some(entity), ..Self::of_comparison(function, comparison) }
            }
            None => Self::of_low_bit(choice),
        };
        if is_inverted {
            test.condition = test.condition.inverse();
        }
        test
    }

    fn of_low_bit(operand: Operand) -> Self {
        Self { condition: Condition::SomeBitsShared, ty: Type::I32, left: operand, right: 1.into(), comparison: None }
    }

    /// A comparison with any constant on the right, and a mask compared with zero as a test of bits.
    fn of_comparison(function: &Function, comparison: &Instruction) -> Self {
        let condition = comparison.input(0).condition().unwrap_or(Condition::Equal);
        let (left, right) = (comparison.input(1), comparison.input(2));
        let mut test = Self { condition, ty: comparison.ty, left, right, comparison: None };
        if test.left.value().is_none() && test.right.value().is_some() {
            test = Self { condition: condition.swapped(), left: test.right, right: test.left, ..test };
        }
        if let Some((_, mask)) = function.producer(test.left)
            && condition.is_equality()
            && test.right == Operand::Immediate(0)
            && mask.opcode == G_AND
            && mask.ty.bits() >= test.ty.bits()
            && is_single_use(function, test.left)
        {
            let condition =
                if condition == Condition::Equal { Condition::NoBitsShared } else { Condition::SomeBitsShared };
            test = Self { condition, left: mask.input(0), right: mask.input(1), ..test };
        }
        test
    }

    /// Has the user remember where the comparison was. That may be all the code that its line has, so it must not count
    /// as part of the user's.
    fn keep_location(self, function: &mut Function, user: Entity) {
        let Some(location) = self.comparison.map(|comparison| function.location(comparison)) else { return };
        let line_of = |point: SourcePoint| (point.line, point.inlined_at);
        let own = location.point.map(line_of);
        let users = function.location(user).point.map(line_of);
        if own.is_some_and(|(line, _)| line != 0) && own != users {
            function.set_comparison_location(user, location);
        }
    }

    fn operands(self) -> [Operand; 3] {
        [self.condition.into(), self.left, self.right]
    }

    fn outcome(self) -> Option<bool> {
        self.condition.evaluate(self.left.immediate()?, self.right.immediate()?, self.ty.bits())
    }
}
