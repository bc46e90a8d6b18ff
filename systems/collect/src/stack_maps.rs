//! Notes where each statepoint's values are while its call runs.

use bevy_ecs::prelude::{Query, Res, ResMut};
use clew_engine::{Code, DeoptState, Fault, FrameObjectKind, Function, Operand, Patchpoint, Recorded, Register};
use clew_machine::Subtarget;
use clew_machine::compiled::stack_map::{Location, Record};
use clew_machine::compiled::{CompiledFunction, PatchTarget, Placed, Placement, Site, SiteKind, SiteValue, StackMap};
use clew_machine::shared::{address_of_object, pushed_return_address};

use crate::code::with_slots;
use crate::live_registers::{live_after_patchpoints, live_outs};

/// What runtimes written for LLVM know as `undef`.
const UNDEFINED: i64 = 0xFEFE_FEFE;

/// Needs the placed code. Leaves a record for each statepoint, in order of address. Fails on one that the format can't
/// hold.
pub fn collect_stack_maps(
    function: Code,
    statepoints: Query<&DeoptState>,

    subtarget: Res<Subtarget>,
    placement: Res<Placement>,
    mut compiled: ResMut<CompiledFunction>,
) -> Result<(), Fault> {
    let mut records = Vec::new();
    let mut sites = Vec::new();
    let has_patchpoints = statepoints.iter().any(|state| state.patchpoint.is_some());
    let live_units = if has_patchpoints { live_after_patchpoints(&function) } else { Default::default() };
    for placed in with_slots(&function, &placement.instructions) {
        if let Ok(state) = statepoints.get(placed.entity) {
            let mut record = record(&function, &subtarget, &placed, state)?;
            if let Some(&units) = live_units.get(&placed.entity) {
                record.live_outs = live_outs(&subtarget, units);
            }
            records.push(record);
            sites.push(site(&function, &placed, state));
        }
    }
    let frame = function.frame();
    let own_bytes = frame.size.saturating_sub(pushed_return_address(subtarget.machine));
    let frame_size = frame.frame_pointer_depth.is_none().then_some(own_bytes.into());
    compiled.stack_map = StackMap { frame_size, records, sites };
    Ok(())
}

fn site(function: &Function, placed: &Placed, state: &DeoptState) -> Site {
    let callee = function.call_site(placed.entity).and_then(|info| info.callee);
    let (kind, patch_target) = match (state.patchpoint, callee) {
        (Some(Patchpoint { has_callee: true, .. }), Some(callee)) => {
            (SiteKind::Patchpoint, Some(PatchTarget::Symbol(callee)))
        }
        (Some(Patchpoint { address: 0, .. }), _) => (SiteKind::Patchpoint, None),
        (Some(Patchpoint { address, .. }), _) => (SiteKind::Patchpoint, Some(PatchTarget::Address(address))),
        (None, _) if state.is_marker => (SiteKind::Marker, None),
        (None, _) => (SiteKind::Statepoint, None),
    };
    let values = state.values.iter().map(|&Recorded { ty, kind, .. }| SiteValue { ty, kind }).collect();
    Site { kind, values, patch_area: placed.end - state.patch_bytes..placed.end, patch_target }
}

fn record(function: &Function, subtarget: &Subtarget, placed: &Placed, state: &DeoptState) -> Result<Record, Fault> {
    let call = function.instruction(placed.entity);
    let mut locations = Vec::new();
    if state.patchpoint.is_some_and(|patchpoint| patchpoint.is_in_any_registers) {
        let arguments = function.call_site(placed.entity).into_iter().flat_map(|info| &info.arguments);
        let results = call.results().iter().filter_map(|result| result.register());
        let registers = results.chain(arguments.map(|argument| argument.register));
        locations.extend(registers.map(|register| in_register(subtarget, register, register.bytes.into())));
    }
    for (&operand, &recorded) in call.inputs()[state.first_input(call)..].iter().zip(&state.values) {
        locations.push(location(function, subtarget, operand, recorded));
    }
    if u16::try_from(locations.len()).is_err() {
        return Err(Fault::unsupported(function, placed.entity, "a stack map record of over 65,535 locations"));
    }
    let refusal = || Fault::unsupported(function, placed.entity, "a value that a stack map can't describe whole");
    let locations = locations.into_iter().collect::<Option<_>>().ok_or_else(refusal)?;
    let offset = if state.is_marker || state.patchpoint.is_some() { placed.start } else { placed.end };
    Ok(Record::new(state.id, offset, locations, Vec::new()))
}

fn in_register(subtarget: &Subtarget, register: Register, bytes: u16) -> Option<Location> {
    Some(Location::Register { register: (subtarget.machine.registers.dwarf_number)(register)?, offset: 0, bytes })
}

fn location(function: &Function, subtarget: &Subtarget, operand: Operand, recorded: Recorded) -> Option<Location> {
    let bytes = u16::try_from(recorded.ty.bytes()).ok()?;
    let frame = function.frame();
    let number = subtarget.machine.registers.dwarf_number;
    Some(match operand {
        Operand::Immediate(value) => Location::Constant { value },
        Operand::Undefined => Location::Constant { value: UNDEFINED },
        Operand::Register(register) => in_register(subtarget, register, bytes)?,
        Operand::Frame { slot, offset } => {
            let (base, start) = address_of_object(frame, subtarget, slot);
            let register = number(base)?;
            let offset = i32::try_from(start + i64::from(offset)).ok()?;
            if recorded.is_stored || frame[slot].kind == FrameObjectKind::Spill {
                Location::Memory { register, offset, bytes }
            } else {
                Location::Address { register, offset }
            }
        }
        _ => return None,
    })
}
