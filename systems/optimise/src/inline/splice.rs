//! Puts a copy of a callee in the place of its call.

use clew_engine::generic::*;
use clew_engine::{
    Block, Entity, Flags, FrameObjectKind, FrameSlot, Function, Instruction, Operand, Passing, Position, Recorded,
    Signature, Symbol,
};
use clew_machine::{Definition, Subtarget};
use smallvec::SmallVec;

use super::policy::{Callee, DEOPTIMISER};
use crate::edits::{add_parameters, after_parameters, jump};
use crate::exceptions::unwind_into;

/// A statepoint's record starts with its convention, its flags and the number of its values.
const HEADER_ENTRIES: usize = 3;

pub(super) fn splice(
    function: &mut Function,
    subtarget: &Subtarget,
    definition: &Definition,
    call: Entity,
    callee: &Callee,
) {
    let (instruction, block) = (function.instruction(call).clone(), function.block_of(call));
    let (location, state) = (function.location(call), function.recorded_values(call));
    let unwinding = function.call_site(call).and_then(|info| Some((info.landing_pad?, info.handler)));
    let rest = function.split_block(function.next(call).expect("a call doesn't end its block"));
    let has_places = definition.module.global(callee.id).as_function().is_some_and(|item| item.subprogram.is_some());
    let pasted = function.paste_body(&callee.body, block, location, has_places);
    if definition.item().personality.is_none() {
        let tables = function.tables_mut();
        tables.personality = tables.personality.or(callee.personality);
    }

    let (arguments, mut objects) = arguments(function, call, callee, subtarget);
    let may_tail = instruction.flags.contains(Flags::MAY_TAIL) && objects.is_empty();
    for slot in unmarked(callee).map(|index| pasted.slots[index]) {
        function.before(call).effect(G_LIFETIME_START, &[Operand::frame(slot)]);
        objects.push(slot);
    }
    take_results(function, &instruction, rest);
    scope_frame(function, call, rest, &objects, callee, subtarget);
    function.erase(call);
    let entry = function.insert(Position::End(block), jump(pasted.blocks[0], &arguments), location);
    function.set_location(entry, function.edge_location(entry));

    for &entity in &pasted.instructions {
        if !function.contains(entity) {
            continue;
        }
        let own = function.instruction(entity);
        match own.opcode {
            G_RETURN => function.replace_equivalent(entity, jump(rest, &own.inputs()[1..])),
            G_CALL => {
                let mut flags = own.flags | instruction.flags & Flags::NO_UNWIND;
                flags.set(Flags::MAY_TAIL, may_tail && own.flags.contains(Flags::MAY_TAIL));
                if flags != own.flags {
                    let mut changed = own.clone();
                    changed.flags = flags;
                    function.replace_equivalent(entity, changed);
                }
                compose_state(function, entity, &state);
            }
            _ => {}
        }
    }
    if let Some((pad, handler)) = unwinding {
        unwind_into(function, &pasted.instructions, pad, handler);
    }
}

/// The operands that the callee starts with, and the objects that hold its copies of `byval` arguments.
fn arguments(
    function: &mut Function,
    call: Entity,
    callee: &Callee,
    subtarget: &Subtarget,
) -> (SmallVec<[Operand; 8]>, Vec<FrameSlot>) {
    let parameters = callee.signature().map_or(&[][..], |signature| &signature.parameters);
    let mut arguments =
        SmallVec::<[Operand; 8]>::from_slice(&function.instruction(call).inputs()[2..][..parameters.len()]);
    let mut copies = Vec::new();
    for (argument, parameter) in arguments.iter_mut().zip(parameters) {
        let Passing::ByValue(bytes) = parameter.passing else { continue };
        let slot = function.frame_mut().add(FrameObjectKind::Local, bytes.max(1).into(), 1 << parameter.alignment_log2);
        let source = std::mem::replace(argument, Operand::frame(slot));
        let mut builder = function.before(call);
        builder.effect(G_LIFETIME_START, &[*argument]);
        if source != Operand::Undefined {
            builder.emit(
                Instruction::new(G_MEMCPY, &[], &[*argument, source, i64::from(bytes).into()])
                    .with_type(subtarget.pointer()),
            );
        }
        copies.push(slot);
    }
    (arguments, copies)
}

/// The places among the callee's frame objects of those whose lifetime it doesn't state.
fn unmarked(callee: &Callee) -> impl Iterator<Item = usize> {
    let mut is_marked = vec![false; callee.body.frame.objects.len()];
    if !is_marked.is_empty() {
        for start in callee.body.instructions.iter().filter(|copied| copied.instruction.opcode == G_LIFETIME_START) {
            if let Operand::Frame { slot, .. } = start.instruction.input(0) {
                is_marked[slot.index()] = true;
            }
        }
    }
    (0..is_marked.len()).filter(move |&index| !is_marked[index])
}

/// Makes the results of a call parameters of the block that follows it.
fn take_results(function: &mut Function, call: &Instruction, rest: Block) {
    let mut parameters = SmallVec::<[Operand; 2]>::new();
    for result in call.results().iter().filter_map(|result| result.value()) {
        parameters.push(function.new_value(function.type_of(result)).into());
    }
    if !parameters.is_empty() {
        add_parameters(function, rest, &parameters);
    }
    for (result, parameter) in call.results().iter().filter_map(|result| result.value()).zip(parameters) {
        function.replace_value(result, parameter);
    }
}

/// Gives back the callee's `objects` at the start of `rest`, and any stack that it has taken as it ran.
fn scope_frame(
    function: &mut Function,
    call: Entity,
    rest: Block,
    objects: &[FrameSlot],
    callee: &Callee,
    subtarget: &Subtarget,
) {
    let (location, end) = (function.location(call), after_parameters(function, rest));
    for &slot in objects {
        function.builder(end, location).effect(G_LIFETIME_END, &[Operand::frame(slot)]);
    }
    if callee.body.frame.is_dynamic {
        let saved = function.before(call).compute(G_STACKSAVE, subtarget.pointer(), &[]);
        function.insert(end, Instruction::new(G_STACKRESTORE, &[], &[saved]).with_type(subtarget.pointer()), location);
    }
}

/// Puts the values that the inlined call recorded before those of a statepoint in its callee. One that deoptimises now
/// leaves the caller too.
fn compose_state(function: &mut Function, statepoint: Entity, outer: &[(Recorded, Operand)]) {
    let (mut entries, Some(added)) = (function.recorded_values(statepoint), outer.get(HEADER_ENTRIES..)) else {
        return;
    };
    let Some((_, Operand::Immediate(count))) = entries.get_mut(HEADER_ENTRIES - 1) else { return };
    *count += added.len() as i64;
    entries.splice(HEADER_ENTRIES..HEADER_ENTRIES, added.iter().copied());
    function.record_values(statepoint, &entries);
    let callee = function.call_site(statepoint).and_then(|info| info.callee);
    if matches!(callee, Some(Symbol::External(index)) if function.tables().externals[index as usize] == DEOPTIMISER) {
        return_from_caller(function, statepoint);
    }
}

fn return_from_caller(function: &mut Function, statepoint: Entity) {
    let own = function.instruction(function.first(function.entry()).expect("the entry has code")).clone();
    let old = function.instruction(statepoint).clone();
    let signatures =
        [&own, &old].map(|instruction| function.tables().signature_of(instruction).cloned().unwrap_or_default());
    let [Signature { results, .. }, signature] = signatures;
    let values: Vec<Operand> = results.iter().map(|result| function.new_value(result.ty).into()).collect();
    let inputs = [&[function.tables_mut().signature(Signature { results, ..signature })], &old.inputs()[1..]].concat();
    while let Some(next) = function.next(statepoint) {
        function.erase(next);
    }
    function.replace_equivalent(
        statepoint,
        Instruction::new(G_CALL, &values, &inputs).with_flags(old.flags | Flags::NO_UNWIND),
    );
    function.after(statepoint).effect(G_RETURN, &[&[own.input(0)], &values[..]].concat());
}
