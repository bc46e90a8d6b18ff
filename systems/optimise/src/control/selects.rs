//! Turns a branch whose arms only choose between integers into selects, which can't be mispredicted.

use bevy_ecs::prelude::Res;
use clew_engine::generic::*;
use clew_engine::{Block, EditInPlace, Entity, Flags, Flow, Function, Operand};
use clew_machine::Subtarget;
use smallvec::SmallVec;

use crate::edits::{jump, lone_jump, parameters_of};
use crate::joining::join_blocks;

/// The most instructions that then run on both ways: the arms' and the selects.
const MAX_COST: usize = 3;

/// Needs folded code.
pub fn convert_to_selects(mut function: EditInPlace, subtarget: Res<Subtarget>) {
    convert(&mut function, &subtarget);
}

pub(crate) fn convert(function: &mut Function, subtarget: &Subtarget) {
    let flow = Flow::of(function);
    let mut has_converted = false;
    for &head in flow.reverse_postorder().iter().rev() {
        if let Some(diamond) =
            Diamond::at(function, &flow, head).filter(|diamond| diamond.is_cheap(function, subtarget))
        {
            diamond.flatten(function);
            has_converted = true;
        }
    }
    if has_converted {
        join_blocks(function);
    }
}

struct Diamond {
    branch: Entity,
    /// The block that is taken if the choice is set, then the other, each with its jump to the join.
    arms: [(Block, Entity); 2],
    join: Block,
}

impl Diamond {
    fn at(function: &Function, flow: &Flow, head: Block) -> Option<Self> {
        let branch = function.first_terminator(head).filter(|&first| function.instruction(first).opcode == G_BRCOND)?;
        let instruction = function.instruction(branch);
        let arm = |target: Operand| {
            let block = target
                .block()
                .filter(|&block| flow.predecessors(block) == [head] && flow.successors(block).len() == 1)?;
            Some((block, lone_jump(function, block)?))
        };
        let arms = [arm(instruction.input(1))?, arm(function.instruction(function.next(branch)?).input(0))?];
        let [join, other] = arms.map(|(_, jump)| function.instruction(jump).input(0));
        let is_predictable = instruction.flags.intersects(Flags::LIKELY | Flags::UNLIKELY);
        (join == other && arms[0] != arms[1] && !is_predictable).then_some(Self { branch, arms, join: join.block()? })
    }

    fn is_cheap(&self, function: &Function, subtarget: &Subtarget) -> bool {
        let is_word = |ty: clew_engine::Type| ty.is_integer() && subtarget.fits(ty);
        let mut cost = 0;
        for (block, jump) in self.arms {
            for entity in function.instructions(block).take_while(|&entity| entity != jump) {
                let instruction = function.instruction(entity);
                cost += 1;
                let is_quick = matches!(
                    instruction.opcode,
                    G_ADD
                        | G_SUB
                        | G_AND
                        | G_OR
                        | G_XOR
                        | G_SHL
                        | G_LSHR
                        | G_ASHR
                        | G_ZEXT
                        | G_SEXT
                        | G_TRUNC
                        | G_ICMP
                        | G_ADDRESS
                );
                if !is_quick || !is_word(instruction.ty) || cost > MAX_COST {
                    return false;
                }
            }
        }
        let parameters =
            parameters_of(function, self.join).map_or(&[][..], |entity| function.instruction(entity).results());
        let chosen = parameters.iter().zip(self.arguments(function)).filter(|(_, pair)| is_choice(*pair));
        let types: SmallVec<[_; 4]> =
            chosen.filter_map(|(parameter, _)| Some(function.type_of(parameter.value()?))).collect();
        cost + types.len() <= MAX_COST && types.into_iter().all(is_word)
    }

    fn arguments(&self, function: &Function) -> SmallVec<[(Operand, Operand); 8]> {
        let [if_set, if_clear] = self.arms.map(|(_, jump)| &function.instruction(jump).inputs()[1..]);
        if_set.iter().copied().zip(if_clear.iter().copied()).collect()
    }

    fn flatten(self, function: &mut Function) {
        let (choice, pairs) = (function.instruction(self.branch).input(0), self.arguments(function));
        let parameters =
            parameters_of(function, self.join).map(|entity| function.instruction(entity).results().to_vec());
        let last = function.next(self.branch).expect("a jump follows a branch");
        self.arms.iter().for_each(|&(arm, _)| function.speculate_block(arm, self.branch));
        let mut arguments = SmallVec::<[Operand; 8]>::new();
        for (parameter, pair) in parameters.into_iter().flatten().filter_map(Operand::value).zip(pairs) {
            let ty = function.type_of(parameter);
            arguments.push(match pair {
                (if_set, if_clear) if is_choice(pair) => {
                    function.before(self.branch).compute(G_SELECT, ty, &[choice, if_set, if_clear])
                }
                (Operand::Undefined, either) | (either, _) => either,
            });
        }
        function.erase(self.branch);
        function.replace_equivalent(last, jump(self.join, &arguments));
        self.arms.iter().for_each(|&(arm, _)| function.erase_block(arm));
    }
}

fn is_choice((if_set, if_clear): (Operand, Operand)) -> bool {
    if_set != if_clear && if_set != Operand::Undefined && if_clear != Operand::Undefined
}
