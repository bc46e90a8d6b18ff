//! Outlining: a sequence that a function repeats moves to a *body*, a local function that each place then calls.
//!
//! A body has no frame. One that ends in a call ends in a jump instead, so the callee returns straight to the
//! function, which keeps the call-site record. [`room`] says where a call can be added, and [`repeats`] which
//! sequences save the most bytes.

mod repeats;
mod room;

use clew_engine::{
    CallSiteInfo, Effects, Entity, Fault, Flags, Function, Instruction, Operand, Position, Register, SourceLocation,
    Symbol, UnitSet,
};
use repeats::{Costs, Letter};
use rustc_hash::FxHashMap;

use crate::compiled::Code;
use crate::context::Context;
use crate::encode::size_with_short_branches;
use crate::targets::BodyLinkage;

pub(crate) fn outline(function: &mut Function, context: &Context) -> Result<(), Fault> {
    let is_wanted = context.options.outline && !context.attributes().no_outline;
    let Some(linkage) = is_wanted.then(|| context.target.body_linkage(context)).flatten() else { return Ok(()) };
    if let Some(reach) = context.target.body_reach()
        && size_with_short_branches(function, context)? >= reach
    {
        return Ok(());
    }
    let costs =
        Costs { call: size(function, context, &linkage.call(1))?, leave: size(function, context, &linkage.leave)? };
    let (entities, text) = spell(function, context)?;
    for repeat in repeats::choose(&text, costs) {
        let run_at = |start: usize| &entities[start..start + repeat.length];
        let body = add_body(function, context, &linkage, run_at(repeat.starts[0]));
        for &start in &repeat.starts {
            call_body(function, &linkage, body, run_at(start));
        }
    }
    Ok(())
}

/// The outlined body that a call goes to.
pub(crate) fn called_body(call: &Instruction) -> Option<u32> {
    call.inputs().iter().find_map(|operand| match *operand {
        Operand::Symbol { symbol: Symbol::Fragment(body @ 1..), .. } => Some(body),
        _ => None,
    })
}

/// Whether the outliner added this call, rather than sent one of the source's calls through a body.
pub(crate) fn is_added_call(info: &CallSiteInfo) -> bool {
    matches!(info.callee, Some(Symbol::Fragment(1..)))
}

/// The instructions that could go in a body, in order, and a letter for each. Equal instructions have equal letters.
fn spell(function: &Function, context: &Context) -> Result<(Vec<Entity>, Vec<Letter>), Fault> {
    let (mut entities, mut text) = (Vec::<Entity>::new(), Vec::<Letter>::new());
    let mut alphabet = FxHashMap::default();
    for entity in room::instructions_with_room(function, context) {
        let Some(moved) = in_body(function, context, entity) else { continue };
        let (instruction, next) = (function.instruction(entity), alphabet.len() as u32);
        let effects = function.effects_of(instruction);
        let id = *alphabet.entry((instruction, function.call_site(entity).map(|info| info.callee))).or_insert(next);
        text.push(Letter {
            id,
            follows_previous: entities.last().is_some_and(|&last| function.next(last) == Some(entity)),
            is_call: effects.contains(Effects::CALL),
            is_store: effects.contains(Effects::STORE),
            bytes: size(function, context, instruction)?,
            bytes_in_body: size(function, context, &moved)?,
        });
        entities.push(entity);
    }
    Ok((entities, text))
}

/// An instruction as a body would have it, if it can be in one.
fn in_body(function: &Function, context: &Context, entity: Entity) -> Option<Instruction> {
    const STAYING_EFFECTS: Effects =
        Effects::TERMINATOR.union(Effects::SIDE_EFFECT).union(Effects::MOVES_STACK).union(Effects::NO_CODE);
    const STAYING_FLAGS: Flags =
        Flags::FRAME_SETUP.union(Flags::FRAME_DESTROY).union(Flags::NO_MERGE).union(Flags::RETURNS_TWICE);
    let (instruction, registers) = (function.instruction(entity), &context.machine.registers);
    // The opcode's own effects, since a volatile access happens just the same in a body.
    let effects = function.info(instruction.opcode).effects;
    let link = registers.link.map_or(UnitSet::EMPTY, |link| UnitSet::single(link.unit));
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
            (is_plain && called_body(instruction).is_none()).then(|| context.target.call_as_jump(instruction))??
        }
        None => {
            let has_clobbers = instruction.inputs().iter().any(|operand| matches!(operand, Operand::Clobbers(_)));
            let vital = link | UnitSet::single(registers.stack_pointer.unit);
            (!has_clobbers && (instruction.written_units() & vital).is_empty()).then(|| instruction.clone())?
        }
    };
    context.target.move_to_body(moved)
}

/// The bytes of an instruction, with a delay slot that nothing may fill.
fn size(function: &Function, context: &Context, instruction: &Instruction) -> Result<u32, Fault> {
    let mut code = Code::default();
    context.target.encode(instruction, context, &mut code)?;
    Ok(code.bytes.len() as u32 * (1 + u32::from(function.effects_of(instruction).contains(Effects::DELAY_SLOT))))
}

/// Adds a body that does what `run` does, and returns its fragment.
fn add_body(function: &mut Function, context: &Context, linkage: &BodyLinkage, run: &[Entity]) -> u32 {
    let block = function.new_block(None, 1.0);
    function.facts_mut(block).fragment += 1;
    let (end, mut location) = (Position::End(block), SourceLocation::default());
    let fragment = function.facts(block).fragment;
    for &entity in run {
        let moved = in_body(function, context, entity).expect("only such instructions have letters");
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
    let last = run[run.len() - 1];
    let mut call = linkage.call(body);
    let (mut read, mut written) = (Vec::<Register>::new(), Vec::<Register>::new());
    for instruction in run.iter().map(|&entity| function.instruction(entity)) {
        for register in tracked_registers(instruction.inputs()) {
            if !read.contains(&register) && !written.contains(&register) {
                read.push(register);
            }
        }
        let units =
            tracked_registers(instruction.results()).fold(UnitSet::EMPTY, |all, it| all | UnitSet::single(it.unit));
        written.retain(|register| !units.contains(register.unit));
        written.splice(..0, tracked_registers(instruction.results()));
    }
    written.into_iter().for_each(|register| call.push_result(Operand::Implicit(register)));
    read.into_iter().for_each(|register| call.push_input(Operand::Implicit(register)));
    let original = function.instruction(last);
    original.inputs().iter().filter(|it| matches!(it, Operand::Clobbers(_))).for_each(|&it| call.push_input(it));
    call.flags |= original.flags & Flags::NO_RETURN;
    function.replace_run(run, call);
    if function.call_site(last).is_none() {
        function.set_call_site(last, CallSiteInfo { callee: Some(Symbol::Fragment(body)), ..CallSiteInfo::default() });
    }
}

fn tracked_registers(operands: &[Operand]) -> impl Iterator<Item = Register> {
    operands.iter().filter_map(|operand| operand.register()).filter(|register| register.unit.is_tracked())
}
