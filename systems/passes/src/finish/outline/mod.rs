//! Outlining: a sequence that a function repeats moves to a *body*, a local function that each place then calls.
//!
//! A body has no frame. One that ends in a call ends in a jump instead, so the callee returns straight to the
//! function, which keeps the call-site record. [`room`] says where a call can be added, and [`repeats`] which
//! sequences save the most bytes.

mod repeats;
mod room;

use bevy_ecs::prelude::Res;
use clew_engine::{
    CallSiteInfo, Edit, Effects, Entity, Fault, Flags, Function, Instruction, Operand, Position, Register,
    SourceLocation, UnitSet,
};
use clew_machine::compiled::MachineCode;
use clew_machine::shared::called_body;
use clew_machine::{BodyLinkage, Definition, Options, Subtarget};
use repeats::{Costs, Letter};
use rustc_hash::FxHashMap;

use super::link_units;
use crate::encode::size_with_short_branches;

/// Needs finished code with its frame, short of its delay slots. Leaves the bodies as fragments after the function's
/// own blocks, and a call in place of each sequence that went to one.
pub fn outline(
    mut function: Edit,
    subtarget: Res<Subtarget>,
    definition: Res<Definition>,
    options: Res<Options>,
) -> Result<(), Fault> {
    if !options.outline || definition.attributes().no_outline {
        return Ok(());
    }
    let Some(linkage) = subtarget.target.body_linkage(&subtarget) else { return Ok(()) };
    if let Some(reach) = subtarget.target.body_reach()
        && size_with_short_branches(&function, &subtarget, &definition)? >= reach
    {
        return Ok(());
    }
    let costs = Costs {
        call: size(&function, &subtarget, &linkage.call(1))?,
        leave: size(&function, &subtarget, &linkage.leave)?,
    };
    let (entities, text) = spell(&function, &subtarget)?;
    for repeat in repeats::choose(&text, costs) {
        let run_at = |start: usize| &entities[start..start + repeat.length];
        let body = add_body(&mut function, &subtarget, &linkage, run_at(repeat.starts[0]));
        for &start in &repeat.starts {
            call_body(&mut function, &linkage, body, run_at(start));
        }
    }
    Ok(())
}

/// The instructions that could go in a body, in order, and a letter for each. Equal instructions have equal letters.
fn spell(function: &Function, subtarget: &Subtarget) -> Result<(Vec<Entity>, Vec<Letter>), Fault> {
    let mut entities = Vec::<Entity>::new();
    let mut text = Vec::<Letter>::new();
    let mut alphabet = FxHashMap::default();
    for entity in room::instructions_with_room(function, subtarget) {
        let Some(moved) = in_body(function, subtarget, entity) else { continue };
        let instruction = function.instruction(entity);
        let next = alphabet.len() as u32;
        let effects = function.effects_of(instruction);
        let id = *alphabet.entry((instruction, function.call_site(entity).map(|info| info.callee))).or_insert(next);
        text.push(Letter {
            id,
            follows_previous: entities.last().is_some_and(|&last| function.next(last) == Some(entity)),
            is_call: effects.contains(Effects::CALL),
            is_store: effects.contains(Effects::STORE),
            bytes: size(function, subtarget, instruction)?,
            bytes_in_body: size(function, subtarget, &moved)?,
        });
        entities.push(entity);
    }
    Ok((entities, text))
}

/// An instruction as a body would have it, if it can be in one.
fn in_body(function: &Function, subtarget: &Subtarget, entity: Entity) -> Option<Instruction> {
    const STAYING_EFFECTS: Effects =
        Effects::TERMINATOR.union(Effects::SIDE_EFFECT).union(Effects::MOVES_STACK).union(Effects::NO_CODE);
    const STAYING_FLAGS: Flags =
        Flags::FRAME_SETUP.union(Flags::FRAME_DESTROY).union(Flags::NO_MERGE).union(Flags::RETURNS_TWICE);
    let instruction = function.instruction(entity);
    let registers = &subtarget.machine.registers;
    // The opcode's own effects, since a volatile access happens just the same in a body.
    let effects = function.info(instruction.opcode).effects;
    let link = link_units(subtarget);
    let stays = effects.intersects(STAYING_EFFECTS)
        || instruction.flags.intersects(STAYING_FLAGS)
        || instruction.opcode.is_generic()
        || !(instruction.read_units() & link).is_empty()
        // Variables are followed through private slots, and so each store to one must be in view.
        || effects.contains(Effects::STORE) && instruction.slot.is_some();
    if stays {
        return None;
    }
    let moved = match function.call_site(entity) {
        Some(info) => {
            let is_plain = info.landing_pad.is_none() && function.deopt_state(entity).is_none();
            if !is_plain || called_body(instruction).is_some() {
                return None;
            }
            subtarget.target.call_as_jump(instruction)?
        }
        None => {
            let has_clobbers = instruction.inputs().iter().any(|operand| matches!(operand, Operand::Clobbers(_)));
            let vital = link | UnitSet::single(registers.stack_pointer.unit);
            if has_clobbers || !(instruction.written_units() & vital).is_empty() {
                return None;
            }
            instruction.clone()
        }
    };
    subtarget.target.move_to_body(moved)
}

/// The bytes of an instruction, with a delay slot that nothing may fill.
fn size(function: &Function, subtarget: &Subtarget, instruction: &Instruction) -> Result<u32, Fault> {
    let mut code = MachineCode::default();
    subtarget.target.encode(instruction, subtarget, &mut code)?;
    let bytes = code.bytes.len() as u32;
    Ok(if function.effects_of(instruction).contains(Effects::DELAY_SLOT) { 2 * bytes } else { bytes })
}

/// Adds a body that does what `run` does, and returns its fragment.
fn add_body(function: &mut Function, subtarget: &Subtarget, linkage: &BodyLinkage, run: &[Entity]) -> u32 {
    let block = function.new_block(None, 1.0);
    function.facts_mut(block).fragment += 1;
    let end = Position::End(block);
    let mut location = SourceLocation::default();
    let fragment = function.facts(block).fragment;
    for &entity in run {
        let moved = in_body(function, subtarget, entity).expect("only such instructions have letters");
        location.text = function.location(entity).text;
        if let Some(callee) = function.call_site(entity).map(|info| info.callee) {
            function.insert_call(end, moved, location, CallSiteInfo { callee, ..CallSiteInfo::default() });
            return fragment;
        }
        function.insert(end, moved, location);
    }
    function.insert(end, linkage.leave.clone(), location);
    fragment
}

/// Replaces a run by a call that names all that the run reads and writes.
fn call_body(function: &mut Function, linkage: &BodyLinkage, body: u32, run: &[Entity]) {
    let mut call = linkage.call(body);
    let (read, written) = registers_of_run(function, run);
    for register in written {
        call.push_result(Operand::Implicit(register));
    }
    for register in read {
        call.push_input(Operand::Implicit(register));
    }
    let last = function.instruction(run[run.len() - 1]);
    for &clobbers in last.inputs().iter().filter(|input| matches!(input, Operand::Clobbers(_))) {
        call.push_input(clobbers);
    }
    call.flags |= last.flags & Flags::NO_RETURN;
    function.replace_run(run, call);
}

/// The registers that a run reads before it writes them, and those that it writes, the latest first.
fn registers_of_run(function: &Function, run: &[Entity]) -> (Vec<Register>, Vec<Register>) {
    let mut read = Vec::new();
    let mut written = Vec::new();
    for instruction in run.iter().map(|&entity| function.instruction(entity)) {
        for register in tracked_registers(instruction.inputs()) {
            if !read.contains(&register) && !written.contains(&register) {
                read.push(register);
            }
        }
        let results = || tracked_registers(instruction.results());
        written.retain(|earlier| results().all(|result| result.unit != earlier.unit));
        written.splice(..0, results());
    }
    (read, written)
}

fn tracked_registers(operands: &[Operand]) -> impl Iterator<Item = Register> {
    operands.iter().filter_map(|operand| operand.register()).filter(|register| register.unit.is_tracked())
}
