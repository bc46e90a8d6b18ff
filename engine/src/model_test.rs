//! Random edits, checked after each against a simple model.
//!
//! The model keeps a block as one plain list in which debug refs stand among the instructions, and does by hand all
//! the bookkeeping that the edit API and the hooks are meant to do.

use std::collections::{BTreeMap, BTreeSet};

use bevy_ecs::system::SystemState;
use bevy_ecs::world::World;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestError, TestRunner};

use crate::generic::{G_CONSTANT, G_LOAD, G_LOWERED_CALL};
use crate::*;

/// Switches off the hook that releases an instruction, to show that the model notices.
#[derive(bevy_ecs::resource::Resource)]
pub(crate) struct ReleaseHookTakenOut;

const SEQUENCES: u32 = 150;
const EDITS: std::ops::Range<usize> = 50..150;
const EDITS_IN_A_SYSTEM: usize = 6;

#[test]
fn call_sites_numbers_and_refs_agree_with_the_model_after_every_edit() {
    play_sequences(|_| {}).unwrap();
}

#[test]
fn the_model_notices_when_the_release_hook_is_taken_out() {
    let outcome = play_sequences(|world| world.insert_resource(ReleaseHookTakenOut));
    assert!(matches!(outcome, Err(TestError::Fail(..))), "every sequence passed without the hook");
}

fn play_sequences(prepare: fn(&mut World)) -> Result<(), TestError<Vec<Edit>>> {
    let config =
        Config { cases: SEQUENCES, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() };
    TestRunner::new(config).run(&prop::collection::vec(any_edit(), EDITS), |edits| {
        let mut world = World::new();
        prepare(&mut world);
        let block = Function::create(&mut world, &[]).new_block(None, 1.0);
        let mut model = Model { items: vec![Item::Start(block)], ..Model::default() };
        for (system, edits) in edits.chunks(EDITS_IN_A_SYSTEM).enumerate() {
            let (bare, through_api): (Vec<Edit>, Vec<Edit>) = edits.iter().partition(|edit| edit.action.is_bare());
            match system % 3 {
                0 => model.play(&through_api, &mut Function::of(&mut world))?,
                1 => model.play(
                    &through_api,
                    &mut SystemState::<crate::Edit>::new(&mut world).get_mut(&mut world).unwrap(),
                )?,
                _ => model.play(
                    &through_api,
                    &mut SystemState::<EditInPlace>::new(&mut world).get_mut(&mut world).unwrap(),
                )?,
            }
            for edit in bare {
                model.check_world(&mut world)?;
                model.apply_bare(edit, &mut world);
            }
            model.check_world(&mut world)?;
        }
        Ok(())
    })
}

/// What to do, to which instruction, where, and with what; each action reads the fields that it needs.
#[derive(Clone, Copy, Debug)]
struct Edit {
    action: Action,
    subject: Index,
    place: Index,
    shape: Shape,
}

#[derive(Clone, Copy, Debug)]
enum Action {
    Insert,
    Replace,
    /// A `replace` by an instruction with another input, which so computes something else.
    Change,
    Duplicate,
    Move,
    Erase,
    Merge,
    Number,
    AddRef,
    SplitBlock,
    JoinBlocks,
    /// `World::despawn` on an instruction or a debug ref, as a system that knows nothing of the edit API would.
    BareDespawn,
    /// `EntityWorldMut::insert` of another `Instruction`, likewise.
    BareOverwrite,
}

impl Action {
    fn is_bare(self) -> bool {
        matches!(self, Self::BareDespawn | Self::BareOverwrite)
    }
}

/// An instruction with one result.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Shape {
    opcode: Opcode,
    result: Register,
}

fn any_edit() -> impl Strategy<Value = Edit> {
    use Action::*;
    let actions = [Insert, Insert, Insert, Insert, AddRef, AddRef, AddRef, Replace, Replace, Duplicate, Move, Erase];
    let rarer = [Change, Merge, Number, SplitBlock, JoinBlocks, BareDespawn, BareDespawn, BareOverwrite];
    let opcode = prop::sample::select(vec![G_LOWERED_CALL, G_CONSTANT, G_LOAD]);
    let shape = (opcode, 0..2u8, 1..=2u8)
        .prop_map(|(opcode, unit, words)| Shape { opcode, result: Unit(unit).view(words * 4) });
    (prop::sample::select([&actions[..], &rarer].concat()), any::<Index>(), any::<Index>(), shape)
        .prop_map(|(action, subject, place, shape)| Edit { action, subject, place, shape })
}

impl Shape {
    fn instruction(self) -> Instruction {
        Instruction::new(self.opcode, &[self.result.into()], &[7.into()]).with_type(Type::I32)
    }

    fn is_call(self) -> bool {
        self.opcode == G_LOWERED_CALL
    }
}

#[derive(Clone, Debug, PartialEq)]
enum Item {
    Start(Block),
    Instruction(Record),
    /// A debug ref, and the number that it names.
    Ref(Entity, u32),
}

#[derive(Clone, Debug, PartialEq)]
struct Record {
    entity: Entity,
    shape: Shape,
    number: Option<u32>,
    /// The type ids of a call, which tell its record from every other.
    callee_types: Option<Vec<u64>>,
    statepoint: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ending {
    Substituted(u32, Option<u16>),
    Restated,
    Lost,
}

#[derive(Default)]
struct Model {
    items: Vec<Item>,
    endings: BTreeMap<u32, Ending>,
    last_number: u32,
    calls_made: u64,
}

impl Model {
    fn play(&mut self, edits: &[Edit], function: &mut Function) -> TestCaseResult {
        edits.iter().try_for_each(|&edit| {
            self.apply(edit, function);
            self.check(function)
        })
    }

    /// Where the instructions are in `items`.
    fn places(&self) -> Vec<usize> {
        (0..self.items.len()).filter(|&at| matches!(self.items[at], Item::Instruction(_))).collect()
    }

    /// Makes one edit to the function, and the same to the model.
    fn apply(&mut self, Edit { action, subject, place, shape }: Edit, function: &mut Function) {
        let places = self.places();
        if places.is_empty() || matches!(action, Action::Insert) {
            let (position, at) = self.position(place);
            let entity = function.insert(position, shape.instruction(), SourceLocation::default());
            let record = Record { entity, shape, number: None, callee_types: None, statepoint: None };
            self.items.insert(at, Item::Instruction(record));
            return self.reshape(at, shape, function);
        }
        let (at, other) = (*subject.get(&places), *place.get(&places));
        match action {
            Action::Merge if at == other || self.record(at).clone().shape != self.record(other).shape => {}
            Action::Merge => self.merge(other, at, function),
            _ => self.edit(action, (at, place, shape), function),
        }
    }

    fn apply_bare(&mut self, Edit { action, subject, shape, .. }: Edit, world: &mut World) {
        let places = self.places();
        if matches!(action, Action::BareDespawn) || places.is_empty() {
            let at = subject.index(self.items.len());
            if let Item::Instruction(Record { entity, .. }) | Item::Ref(entity, _) = self.items[at] {
                world.despawn(entity);
                self.remove(at);
            }
            return;
        }
        let at = *subject.get(&places);
        world.entity_mut(self.record(at).entity).insert(shape.instruction());
        self.retire(at, None);
        self.reshape(at, shape, &mut Function::of(world));
    }

    /// With nothing pending, the function reads the components themselves.
    fn check_world(&self, world: &mut World) -> TestCaseResult {
        let function = Function::of(world);
        self.check(&function)?;
        prop_assert_eq!(verify(&function), Ok(()));
        Ok(())
    }

    fn edit(&mut self, action: Action, (at, place, shape): (usize, Index, Shape), function: &mut Function) {
        let record = self.record(at).clone();
        match action {
            Action::Replace => {
                function.replace_equivalent(record.entity, shape.instruction());
                let (old, new) = (record.shape.result, shape.result);
                if old.unit != new.unit {
                    self.retire(at, None);
                } else if let (Some(number), true) = (record.number, old != new) {
                    self.record(at).number = None;
                    let narrowed_to = (old.bytes < new.bytes).then_some(u16::from(old.bytes) * 8);
                    let heir = self.number(at);
                    self.endings.insert(number, Ending::Substituted(heir, narrowed_to));
                }
                self.reshape(at, shape, function);
            }
            Action::Change => {
                function.set_input(record.entity, 0, 8.into());
                self.retire(at, None);
                function.set_equivalent_input(record.entity, 0, 7.into());
            }
            Action::Duplicate => {
                let (position, to) = self.position(place);
                let entity = function.duplicate(record.entity, position);
                self.items.insert(to, Item::Instruction(Record { entity, number: None, ..record }));
            }
            Action::Move => {
                let item = self.items.remove(at);
                let (position, to) = self.position(place);
                function.move_to(record.entity, position);
                self.items.insert(to, item);
            }
            Action::Erase => {
                function.erase(record.entity);
                self.remove(at);
            }
            Action::Number => assert_eq!(function.request_number(record.entity), self.number(at)),
            Action::AddRef => {
                let number = self.number(at);
                let (anchor, to) = self.anchor(place.index(self.items.len()) + 1);
                let debug_ref = debug_ref(function.request_number(record.entity));
                self.items.insert(to, Item::Ref(function.add_debug_ref(anchor, debug_ref), number));
            }
            Action::SplitBlock => {
                let refs = self.items[..at].iter().rev().take_while(|item| matches!(item, Item::Ref(..))).count();
                self.items.insert(at - refs, Item::Start(function.split_block(record.entity)));
            }
            _ => {
                let block = function.block_of(record.entity);
                if let Some(next) = function.next_block(block) {
                    function.absorb_block(block, next);
                    self.items.retain(|item| *item != Item::Start(next));
                }
            }
        }
    }

    fn merge(&mut self, kept: usize, duplicate: usize, function: &mut Function) {
        let gone = self.record(duplicate).clone();
        function.merge(self.record(kept).entity, gone.entity);
        if let (Some(ours), Some(theirs)) = (&mut self.record(kept).callee_types, gone.callee_types) {
            let new: Vec<u64> = theirs.into_iter().filter(|id| !ours.contains(id)).collect();
            ours.extend(new);
        }
        let heir = gone.number.map(|_| Ending::Substituted(self.number(kept), None));
        self.retire(duplicate, heir);
        self.items.remove(duplicate);
    }

    /// Notes an instruction's new shape. One that has just become a call gets its facts, as lowering would give them.
    fn reshape(&mut self, at: usize, shape: Shape, function: &mut Function) {
        self.calls_made += 1;
        let (id, record) = (self.calls_made, self.record(at));
        record.shape = shape;
        if !shape.is_call() {
            (record.callee_types, record.statepoint) = (None, None);
        } else if record.callee_types.is_none() {
            (record.callee_types, record.statepoint) = (Some(vec![id]), id.is_multiple_of(3).then_some(id));
            function.set_call_site(record.entity, CallSiteInfo { callee_types: [id].into(), ..Default::default() });
            if let Some(id) = record.statepoint {
                function.set_deopt_state(
                    record.entity,
                    DeoptState { id, patch_bytes: 0, is_marker: false, patchpoint: None, values: Vec::new() },
                );
            }
        }
    }

    fn remove(&mut self, at: usize) {
        if let Item::Instruction(_) = self.items[at] {
            self.retire(at, None);
        }
        self.items.remove(at);
    }

    /// Takes an instruction's number away. Without an `heir`, only a constant can be restated.
    fn retire(&mut self, at: usize, heir: Option<Ending>) {
        let record = self.record(at);
        let ending = heir.unwrap_or(if record.shape.opcode == G_CONSTANT { Ending::Restated } else { Ending::Lost });
        if let Some(number) = record.number.take() {
            self.endings.insert(number, ending);
        }
    }

    fn number(&mut self, at: usize) -> u32 {
        let fresh = self.last_number + 1;
        let number = *self.record(at).number.get_or_insert(fresh);
        self.last_number = self.last_number.max(number);
        number
    }

    fn record(&mut self, at: usize) -> &mut Record {
        let Item::Instruction(record) = &mut self.items[at] else { panic!("item {at} is no instruction") };
        record
    }

    /// Some position, and where in `items` it is.
    fn position(&self, choice: Index) -> (Position, usize) {
        let choice = choice.index(self.items.len() * 2);
        match (&self.items[choice / 2], choice.is_multiple_of(2)) {
            (Item::Start(block), true) => (Position::Start(*block), choice / 2 + 1),
            (Item::Instruction(record), true) => (Position::After(record.entity), choice / 2 + 1),
            _ => match self.anchor(choice / 2 + 1) {
                (Anchor::Before(entity), at) => (Position::Before(entity), at),
                (Anchor::End(block), at) => (Position::End(block), at),
            },
        }
    }

    /// The first anchor at or after an item, and where in `items` it is.
    fn anchor(&self, from: usize) -> (Anchor, usize) {
        let at = from + self.items[from..].iter().take_while(|item| matches!(item, Item::Ref(..))).count();
        let block = self.items[..at]
            .iter()
            .rev()
            .find_map(|item| if let Item::Start(item) = item { Some(*item) } else { None });
        match self.items.get(at) {
            Some(Item::Instruction(record)) => (Anchor::Before(record.entity), at),
            _ => (Anchor::End(block.unwrap()), at),
        }
    }

    fn check(&self, function: &Function) -> TestCaseResult {
        let records =
            || self.items.iter().filter_map(|item| if let Item::Instruction(item) = item { Some(item) } else { None });
        let calls: BTreeSet<_> =
            records().filter(|record| record.shape.is_call()).map(|record| record.entity).collect();
        prop_assert_eq!(function.call_sites().map(|(call, _)| call).collect::<BTreeSet<_>>(), calls);
        prop_assert_eq!(&items_of(function), &self.items);
        for number in 1..=self.last_number + 1 {
            prop_assert_eq!(
                function.numbered(number),
                records().find(|record| record.number == Some(number)).map(|record| record.entity)
            );
        }
        let endings: BTreeMap<_, _> =
            function.fates().into_iter().map(|(value, fate)| (value.number, ending(fate))).collect();
        prop_assert_eq!(&endings, &self.endings);
        Ok(())
    }
}

/// The function in the model's terms.
fn items_of(function: &Function) -> Vec<Item> {
    let refs = |anchor| {
        function.debug_refs(anchor).map(|(entity, debug_ref)| {
            let DebugRef::Assignment(Assignment { values, .. }) = debug_ref else { panic!("{debug_ref:?}") };
            let [DebugOperand::Numbered(value)] = values[..] else { panic!("{debug_ref:?}") };
            Item::Ref(entity, value.number)
        })
    };
    let instruction = |entity| {
        let instruction = function.instruction(entity);
        Item::Instruction(Record {
            entity,
            shape: Shape { opcode: instruction.opcode, result: instruction.result(0).register().unwrap() },
            number: function.number(entity),
            callee_types: function.call_site(entity).map(|info| info.callee_types.to_vec()),
            statepoint: function.deopt_state(entity).map(|state| state.id),
        })
    };
    let mut items = Vec::new();
    for block in function.blocks() {
        items.push(Item::Start(block));
        items.extend(
            function.instructions(block).flat_map(|entity| refs(Anchor::Before(entity)).chain([instruction(entity)])),
        );
        items.extend(refs(Anchor::End(block)));
    }
    items
}

fn ending(fate: &Fate) -> Ending {
    match *fate {
        Fate::Substituted { by, narrowed_to } => Ending::Substituted(by.number, narrowed_to),
        Fate::Restated(_) | Fate::Split(_) => Ending::Restated,
        Fate::Lost { .. } => Ending::Lost,
    }
}

fn debug_ref(number: u32) -> DebugRef {
    let node = MetadataId::new(0);
    DebugRef::Assignment(Assignment {
        variable: node,
        point: SourcePoint { line: 1, column: 0, scope: node, inlined_at: None },
        expression: ExpressionId::new(0),
        values: [DebugOperand::Numbered(NumberedValue { number, result: 0 })].into(),
        is_declaration: false,
    })
}
