//! The fold stage: loads and stores become memory operands of their users. A folded call is simply replaced, and
//! so keeps its call-site info.

mod constants;
mod pairs;

use bevy_ecs::prelude::Res;
use clew_engine::{Edit, EditInPlace, Effects, Entity, Fault, Flow, Function, Instruction, Operand, Value};
use clew_machine::Subtarget;
pub use constants::share_constants;
pub use pairs::pair_accesses;

use crate::analysis::sole_user;

/// Needs selected instructions in SSA form. A load with one user in its block becomes an operand of that user, if the
/// target has such a form and memory can't change in between.
pub fn fold_loads(mut function: EditInPlace, subtarget: Res<Subtarget>) {
    let mut folder = Folder { subtarget: &subtarget, epoch: 0, loaded_in: vec![0; function.value_limit()] };
    for &block in Flow::of(&function).reverse_postorder() {
        folder.epoch += 1;
        let mut cursor = function.first(block);
        while let Some(entity) = cursor {
            cursor = function.next(entity);
            folder.visit(&mut function, entity);
        }
    }
}

/// Folds the reloads that the allocator gave no register, which are all the values that it leaves.
pub fn fold_reloads(mut function: Edit, subtarget: Res<Subtarget>) -> Result<(), Fault> {
    for value in (0..function.value_limit()).map(Value::new) {
        let (Some(reload), Some((user, input))) = (function.definition(value), function.users(value).next()) else {
            continue;
        };
        let folded = subtarget.target.fold_load(function.instruction(user), input, function.instruction(reload));
        let folded = folded.ok_or_else(|| Fault::internal("the target accepted a slot that it can't fold"))?;
        function.replace_equivalent(user, folded);
        function.erase(reload);
    }
    Ok(())
}

struct Folder<'subtarget> {
    subtarget: &'subtarget Subtarget,
    /// Advances at each block and at each instruction that may change memory.
    epoch: u32,
    /// The epoch in which each value was loaded, or 0.
    loaded_in: Vec<u32>,
}

impl Folder<'_> {
    fn visit(&mut self, function: &mut Function, entity: Entity) {
        let instruction = function.instruction(entity);
        let effects = function.effects(entity);
        if effects - Effects::REMATERIALISABLE == Effects::LOAD && instruction.results().len() == 1 {
            if let Some(value) = instruction.value() {
                self.loaded_in[value.index()] = self.epoch;
            }
        } else if !self.fold_update(function, entity) {
            self.fold_input(function, entity);
        }
        if effects.intersects(Effects::CHANGES_MEMORY) {
            self.epoch += 1;
        }
    }

    /// The load that defines `operand`, if nothing else reads its result and memory is still the same.
    fn load<'function>(
        &self,
        function: &'function Function,
        operand: Operand,
    ) -> Option<(Entity, &'function Instruction)> {
        let Operand::Value(value) = operand else { return None };
        let is_foldable = self.loaded_in[value.index()] == self.epoch && function.use_count(value) == 1;
        if is_foldable { function.producer(operand) } else { None }
    }

    /// Folds the load of the last input that has one that fits.
    fn fold_input(&self, function: &mut Function, entity: Entity) {
        let user = function.instruction(entity);
        let loads = || {
            user.inputs()
                .iter()
                .enumerate()
                .filter_map(|(input, &operand)| Some((input, self.load(function, operand)?)))
        };
        for (input, (load_entity, load)) in loads().rev() {
            // An operation that a store takes whole is left for that store.
            if !loads().any(|(input, (_, load))| self.is_stored_back(function, user, input, load))
                && let Some(folded) = self.with_memory_operand(function, user, input, load)
            {
                function.replace_equivalent(entity, folded);
                function.erase(load_entity);
                return;
            }
        }
    }

    /// `user` with the address of `load` in place of an input, which may have to change sides for that.
    fn with_memory_operand(
        &self,
        function: &Function,
        user: &Instruction,
        input: usize,
        load: &Instruction,
    ) -> Option<Instruction> {
        let folded = self.subtarget.target.fold_load(user, input, load);
        if folded.is_some() || input != 0 || !function.effects_of(user).contains(Effects::COMMUTATIVE) {
            return folded;
        }
        let mut commuted = user.clone();
        commuted.inputs_mut().swap(0, 1);
        self.subtarget.target.fold_load(&commuted, 1, load)
    }

    /// Whether the only user of an operation stores its result to where `load` read an input from.
    fn is_stored_back(&self, function: &Function, operation: &Instruction, input: usize, load: &Instruction) -> bool {
        let Some((user, _)) = operation.value().and_then(|result| sole_user(function, result)) else { return false };
        let store = function.instruction(user);
        function.effects_of(store) == Effects::STORE
            && self.subtarget.target.fold_update(load, (operation, input), store).is_some()
    }

    /// Makes one instruction of a load, an operation and a store back, if `entity` is such a store.
    fn fold_update(&self, function: &mut Function, entity: Entity) -> bool {
        let store = function.instruction(entity);
        let Some((operation_entity, operation)) = movable_operation(function, entity, store) else { return false };
        for (input, &operand) in operation.inputs().iter().enumerate() {
            if let Some((load_entity, load)) = self.load(function, operand)
                && let Some(folded) = self.subtarget.target.fold_update(load, (operation, input), store)
            {
                function.replace_equivalent(entity, folded);
                function.erase(operation_entity);
                function.erase(load_entity);
                return true;
            }
        }
        false
    }
}

/// The operation whose result only `store` reads, if it can move down to there without disturbing the flags.
#[inline]
fn movable_operation<'function>(
    function: &'function Function,
    entity: Entity,
    store: &Instruction,
) -> Option<(Entity, &'function Instruction)> {
    if function.effects_of(store) != Effects::STORE {
        return None;
    }
    let stored = *store.inputs().last()?;
    let (operation_entity, operation) = function.producer(stored)?;
    let reads_flags_next =
        |entity| function.next(entity).is_some_and(|next| function.effects(next).contains(Effects::READS_FLAGS));
    let is_movable = function.use_count(stored.value()?) == 1
        && !function.effects_of(operation).intersects(Effects::READS_FLAGS | Effects::LOAD)
        && !reads_flags_next(operation_entity)
        && !reads_flags_next(entity);
    is_movable.then_some((operation_entity, operation))
}
