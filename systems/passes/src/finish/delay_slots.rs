//! Gives each branch, call and return its delay slot: an earlier instruction of its block, or one that does nothing.
//!
//! A slot runs after its owner has read the registers that it names, and before control leaves. So it may set an
//! argument or a result, but not a condition or a target. Stores stay where they are, since a debugger that stops
//! at the owner must find the variables of earlier lines up to date.

use bevy_ecs::prelude::Res;
use clew_engine::generic::CFI_INSTRUCTION;
use clew_engine::{Edit, Effects, Entity, Flags, Function, Instruction, Operand, Position, UnitSet};
use clew_machine::Subtarget;

use super::link_units;

/// How many instructions before its owner a slot's may come from.
const WINDOW: usize = 6;

/// Needs the final order of the code. Leaves each instruction that has a delay slot followed by one marked as in it.
pub fn fill_delay_slots(mut function: Edit, subtarget: Res<Subtarget>) {
    let Some(empty) = subtarget.target.empty_delay_slot() else { return };
    let is_slot = |entity| function.instruction(entity).flags.contains(Flags::IN_DELAY_SLOT);
    let has_slot = |entity| function.effects(entity).contains(Effects::DELAY_SLOT) && !function.is_patch_area(entity);
    let lacks_slot = |&entity: &Entity| has_slot(entity) && !function.next(entity).is_some_and(is_slot);
    for owner in function.all_instructions().filter(lacks_slot).collect::<Vec<_>>() {
        if subtarget.optimises
            && let Some(filler) = find_filler(&function, &subtarget, owner)
        {
            move_into_slot(&mut function, filler, owner);
        } else {
            function.after(owner).emit(empty.clone().with_flags(Flags::IN_DELAY_SLOT));
        }
    }
}

fn move_into_slot(function: &mut Function, filler: Entity, owner: Entity) {
    // Rules that start after the slot of a return would hold for no instruction.
    while let Some(rule) = function.next(filler)
        && is_unwind_rule(function, rule)
    {
        function.erase(rule);
    }
    function.move_to(filler, Position::After(owner));
    let in_slot = function.instruction(filler).clone().with_flags(Flags::IN_DELAY_SLOT);
    function.replace_equivalent(filler, in_slot);
}

/// The nearest instruction that can move down into the slot.
fn find_filler(function: &Function, subtarget: &Subtarget, owner: Entity) -> Option<Entity> {
    let effects = function.effects(owner);
    let mut passed = Footprint::before_slot(function.instruction(owner), effects, subtarget);
    let is_return = effects.contains(Effects::RETURN) && !effects.contains(Effects::CALL);
    let earlier = std::iter::successors(function.previous(owner), |&entity| function.previous(entity));
    let is_after_rule = function.previous(owner).is_some_and(|previous| is_unwind_rule(function, previous));
    let window = if is_after_rule { 1 } else { WINDOW };
    for entity in earlier.skip_while(|&entity| is_return && is_unwind_rule(function, entity)).take(window) {
        let instruction = function.instruction(entity);
        let effects = function.effects(entity);
        if effects.intersects(Effects::SIDE_EFFECT | Effects::DELAY_SLOT | Effects::MOVES_STACK)
            || instruction.flags.intersects(Flags::IN_DELAY_SLOT | Flags::FRAME_SETUP)
        {
            return None;
        }
        let footprint = Footprint { reads: instruction.read_units(), writes: instruction.written_units(), effects };
        if !effects.contains(Effects::STORE)
            && subtarget.target.fits_delay_slot(instruction)
            && footprint.passes(passed)
        {
            return Some(entity);
        }
        passed.add(footprint);
    }
    None
}

fn is_unwind_rule(function: &Function, entity: Entity) -> bool {
    function.instruction(entity).opcode == CFI_INSTRUCTION
}

/// What some instructions touch.
#[derive(Clone, Copy)]
struct Footprint {
    reads: UnitSet,
    writes: UnitSet,
    effects: Effects,
}

impl Footprint {
    /// What an owner has done by the time that its slot runs. Its first input is where a call goes.
    fn before_slot(owner: &Instruction, effects: Effects, subtarget: &Subtarget) -> Self {
        let mut reads = UnitSet::EMPTY;
        for (position, input) in owner.inputs().iter().enumerate() {
            if (position == 0 || matches!(input, Operand::Register(_)))
                && let Some(register) = input.register()
            {
                reads.insert(register.unit);
            }
        }
        let writes = if effects.contains(Effects::CALL) { link_units(subtarget) } else { UnitSet::EMPTY };
        Self { reads, writes, effects }
    }

    fn add(&mut self, other: Self) {
        self.reads |= other.reads;
        self.writes |= other.writes;
        self.effects |= other.effects;
    }

    /// Whether this may run after `later` instead of before.
    fn passes(self, later: Self) -> bool {
        let conflicts = |ours, theirs| self.effects.intersects(ours) && later.effects.intersects(theirs);
        (self.writes & (later.reads | later.writes) | self.reads & later.writes).is_empty()
            && !conflicts(Effects::LOAD, Effects::STORE)
            && !conflicts(Effects::READS_FLAGS, Effects::WRITES_FLAGS)
            && !conflicts(Effects::WRITES_FLAGS, Effects::READS_FLAGS | Effects::WRITES_FLAGS)
    }
}
