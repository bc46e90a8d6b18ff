//! The fold stage: loads and stores become memory operands of their users. A folded call is simply replaced, and
//! so keeps its call-site info.

mod constants;
mod pairs;

use bevy_ecs::prelude::Res;
use clew_engine::{Edit, EditInPlace, Effects, Entity, Fault, Flow, Function, Instruction, Operand, Value};
use clew_machine::Subtarget;
pub use constants::share_constants;
pub use pairs::pair_accesses;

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
        function.replace_equivalent(
            user,
            folded.ok_or_else(|| Fault::internal("the target accepted a slot that it can't fold"))?,
        );
        function.erase(reload);
    }
    Ok(())
}

struct Folder<'it> {
    subtarget: &'it Subtarget,
    /// Advances at each block and at each instruction that may change memory.
    epoch: u32,
    /// The epoch in which each value was loaded, or 0.
    loaded_in: Vec<u32>,
}

impl Folder<'_> {
    fn visit(&mut self, function: &mut Function, entity: Entity) {
        let instruction = function.instruction(entity);
        let effects = function.effects_of(instruction);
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
    fn load<'f>(&self, function: &'f Function, operand: Operand) -> Option<(Entity, &'f Instruction)> {
        let Operand::Value(value) = operand else { return None };
        function
            .producer(operand)
            .filter(|_| self.loaded_in[value.index()] == self.epoch && function.use_count(value) == 1)
    }

    fn fold_input(&self, function: &mut Function, entity: Entity) {
        let user = function.instruction(entity);
        let found = user.inputs().iter().enumerate().rev().find_map(|(input, &operand)| {
            let (load_entity, load) = self.load(function, operand)?;
            // An operation that a store takes whole is left for that store.
            if self.is_stored_back(function, user, input, load) {
                return None;
            }
            let commuted = || {
                let mut commuted = user.clone();
                commuted.inputs_mut().swap(0, 1);
                self.subtarget.target.fold_load(&commuted, 1, load)
            };
            let may_commute = input == 0 && function.effects_of(user).contains(Effects::COMMUTATIVE);
            let folded =
                self.subtarget.target.fold_load(user, input, load).or_else(|| may_commute.then(commuted)?)?;
            Some((load_entity, folded))
        });
        if let Some((load, folded)) = found {
            function.replace_equivalent(entity, folded);
            function.erase(load);
        }
    }

    fn is_stored_back(&self, function: &Function, operation: &Instruction, input: usize, load: &Instruction) -> bool {
        let only_user =
            operation.value().filter(|&it| function.use_count(it) == 1).and_then(|it| function.users(it).next());
        only_user.map(|(user, _)| function.instruction(user)).is_some_and(|store| {
            function.effects_of(store) == Effects::STORE
                && self.subtarget.target.fold_update(load, (operation, input), store).is_some()
        })
    }

    /// A load, an operation and a store back as one instruction, where the store was.
    fn fold_update(&self, function: &mut Function, entity: Entity) -> bool {
        let store = function.instruction(entity);
        let reads_flags_next =
            |entity| function.next(entity).is_some_and(|it| function.effects(it).contains(Effects::READS_FLAGS));
        let found =
            store.inputs().last().filter(|_| function.effects_of(store) == Effects::STORE).and_then(|&stored| {
                let (operation_entity, operation) = function.producer(stored)?;
                let is_movable = function.use_count(stored.value()?) == 1
                    && !function.effects_of(operation).intersects(Effects::READS_FLAGS | Effects::LOAD)
                    && !reads_flags_next(operation_entity)
                    && !reads_flags_next(entity);
                operation.inputs().iter().enumerate().filter(|_| is_movable).find_map(|(input, &operand)| {
                    let (load_entity, load) = self.load(function, operand)?;
                    Some((
                        load_entity,
                        operation_entity,
                        self.subtarget.target.fold_update(load, (operation, input), store)?,
                    ))
                })
            });
        let Some((load, operation, folded)) = found else { return false };
        function.replace_equivalent(entity, folded);
        function.erase(operation);
        function.erase(load);
        true
    }
}
