//! Copies blocks into their predecessors, and then makes each use of their values name the copy that ran last.

use clew_engine::generic::*;
use clew_engine::{Block, Effects, Entity, Flow, Function, Operand, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::edits::{is_lifetime_marker, set_input};
use crate::erase::erase_unreachable;
use crate::ssa::{Construction, Mentions, Variable, step_budget};

/// Each block that holds a copy of a value, and what stands for it there.
type Copies = SmallVec<[(Block, Operand); 2]>;

/// The copies that one pass has made.
pub(super) struct Duplication {
    copies: Vec<(Value, Copies)>,
    places: FxHashMap<Value, usize>,
    /// By block: whether it has been copied, or holds a copy. Such a block is left alone until the repair.
    is_involved: Vec<bool>,
    /// Repairing one value may visit every block.
    values_left: usize,
}

/// How many instructions a copy of a block would add, apart from its branches. `None` past the limit, or if it has a call
/// or the like.
pub(super) fn copying_cost(function: &Function, block: Block, limit: usize) -> Option<usize> {
    let mut cost = 0;
    for (count, entity) in function.instructions(block).enumerate() {
        let (instruction, effects) = (function.instruction(entity), function.effects(entity));
        let is_free = effects.is_terminator() || instruction.opcode == G_PARAMETERS || is_lifetime_marker(instruction);
        cost += usize::from(!is_free);
        let is_unique = effects.intersects(Effects::CALL | Effects::SIDE_EFFECT)
            || matches!(instruction.opcode, INLINEASM | G_MATH_ROUTINE);
        if is_unique || cost > limit || count > 4 * limit {
            return None;
        }
    }
    Some(cost)
}

impl Duplication {
    pub fn new(function: &Function) -> Self {
        let values_left = 4 * step_budget(function) / function.block_limit();
        Self {
            copies: Vec::new(),
            places: FxHashMap::default(),
            is_involved: vec![false; function.block_limit()],
            values_left,
        }
    }

    /// A block that is newer than this doesn't count.
    pub fn involves(&self, block: Block) -> bool {
        self.is_involved.get(block.index()) == Some(&true)
    }

    pub fn is_exhausted(&self) -> bool {
        self.values_left == 0
    }

    /// Puts a copy of the block that a jump goes to in its place. That block must not dominate the jump.
    pub fn copy_target(&mut self, function: &mut Function, jump: Entity) {
        let (holder, original) =
            (function.block_of(jump), function.instruction(jump).input(0).block().expect("a target"));
        let copies = function.replace_jump_by_target(jump);
        self.is_involved.resize(function.block_limit(), false);
        (self.is_involved[holder.index()], self.is_involved[original.index()]) = (true, true);
        let results = function.instructions(original).flat_map(|entity| function.instruction(entity).results());
        for value in results.filter_map(|result| result.value()) {
            let place = *self.places.entry(value).or_insert(self.copies.len());
            if place == self.copies.len() {
                self.copies.push((value, SmallVec::new()));
                self.values_left = self.values_left.saturating_sub(1);
            }
            self.copies[place].1.push((holder, copies[&value]));
        }
    }

    /// Says whether there was any copy.
    pub fn repair(self, function: &mut Function) -> bool {
        if !self.is_involved.contains(&true) {
            return false;
        }
        let flow = Flow::of(function);
        // By block.
        let mut assignments = vec![SmallVec::<[(Variable, Operand); 2]>::new(); function.block_limit()];
        let mut uses = vec![SmallVec::<[(Variable, Entity, usize); 1]>::new(); function.block_limit()];
        let (mut construction, mut variables) = (None, FxHashMap::default());
        // The copy of a parameter is an argument, which no instruction may read any more.
        let mut passed = FxHashMap::<Value, SmallVec<[Block; 2]>>::default();
        for &(holder, operand) in self.copies.iter().flat_map(|(_, copies)| copies) {
            let copied = operand.value().filter(|value| self.places.contains_key(value));
            copied.into_iter().for_each(|value| passed.entry(value).or_default().push(holder));
        }
        for (value, copies) in &self.copies {
            let definition = function.definition(*value).expect("a copied value stays");
            let home = function.block_of(definition);
            let is_elsewhere = |&(user, _): &(Entity, usize)| function.block_of(user) != home;
            let users: SmallVec<[(Entity, usize); 4]> = function.users(*value).filter(is_elsewhere).collect();
            let holders = passed.remove(value).unwrap_or_default();
            if users.is_empty() && holders.is_empty() && function.number(definition).is_none() {
                continue;
            }
            let assigned = || copies.iter().copied().chain([(home, Operand::Value(*value))]);
            let blocks = users.iter().map(|&(user, _)| function.block_of(user)).chain(holders);
            let mentions = Mentions {
                assigned: assigned().map(|(block, _)| block).collect(),
                read_first: blocks.filter(|&block| copies.iter().all(|copy| copy.0 != block)).collect(),
                ..Mentions::default()
            };
            let construction =
                construction.get_or_insert_with(|| Construction::new(function, &flow, usize::MAX).expect("no limit"));
            let variable = construction.add(function.type_of(*value), &mentions);
            variables.insert(*value, variable);
            assigned().for_each(|(block, operand)| assignments[block.index()].push((variable, operand)));
            users
                .into_iter()
                .for_each(|(user, input)| uses[function.block_of(user).index()].push((variable, user, input)));
        }
        let has_debug_refs = function.last_number() != 0;
        construction.into_iter().for_each(|construction| {
            construction.finish(function, |function, block, _, current| {
                // A block's own values, and its copies, are made before anything in it reads them. A copy may be the
                // value of another copied block.
                for &(variable, operand) in &assignments[block.index()] {
                    let other =
                        operand.value().and_then(|value| variables.get(&value)).filter(|&&other| other != variable);
                    current.set(variable, other.map_or(operand, |&other| current.or_undefined(other)));
                }
                for &(variable, user, input) in &uses[block.index()] {
                    let ty = function.instruction(user).input(input).value().map(|old| function.type_of(old));
                    set_input(
                        function,
                        user,
                        input,
                        current.or_undefined(variable),
                        ty.unwrap_or(clew_engine::Type::NONE),
                    );
                }
                if has_debug_refs {
                    function.restate_debug_refs(block, &|value| Some(current.or_undefined(*variables.get(&value)?)));
                }
            });
        });
        erase_unreachable(function);
        true
    }
}
