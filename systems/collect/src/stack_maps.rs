//! Notes where each statepoint's values are while its call runs.

use bevy_ecs::prelude::{Query, Res, ResMut};
use clew_engine::{Code, DeoptState, Fault, FrameObjectKind, Function, Operand, Recorded};
use clew_machine::Subtarget;
use clew_machine::compiled::stack_map::{Location, Record};
use clew_machine::compiled::{CompiledFunction, Placed, Placement, Site, SiteKind, SiteValue, StackMap};
use clew_machine::shared::{address_of_object, pushed_return_address};

use crate::code::with_slots;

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
    for placed in with_slots(&function, &placement.instructions) {
        if let Ok(state) = statepoints.get(placed.entity) {
            records.push(record(&function, &subtarget, &placed, state)?);
            sites.push(site(&placed, state));
        }
    }
    let frame = function.frame();
    let own_bytes = frame.size.saturating_sub(pushed_return_address(subtarget.machine));
    let frame_size = frame.frame_pointer_depth.is_none().then_some(own_bytes.into());
    compiled.stack_map = StackMap { frame_size, records, sites };
    Ok(())
}

fn site(placed: &Placed, state: &DeoptState) -> Site {
    Site {
        kind: if state.is_marker { SiteKind::Marker } else { SiteKind::Statepoint },
        values: state.values.iter().map(|&Recorded { ty, kind, .. }| SiteValue { ty, kind }).collect(),
        patch_area: placed.end - state.patch_bytes..placed.end,
        patch_target: None,
    }
}

fn record(function: &Function, subtarget: &Subtarget, placed: &Placed, state: &DeoptState) -> Result<Record, Fault> {
    if u16::try_from(state.values.len()).is_err() {
        return Err(Fault::unsupported(function, placed.entity, "a stack map record of over 65,535 locations"));
    }
    let call = function.instruction(placed.entity);
    let values = call.inputs()[state.first_input(call)..].iter().zip(&state.values);
    let locations: Option<_> =
        values.map(|(&operand, &recorded)| location(function, subtarget, operand, recorded)).collect();
    let refusal = || Fault::unsupported(function, placed.entity, "a value that a stack map can't describe whole");
    let offset = if state.is_marker { placed.start } else { placed.end };
    Ok(Record::new(state.id, offset, locations.ok_or_else(refusal)?, Vec::new()))
}

fn location(function: &Function, subtarget: &Subtarget, operand: Operand, recorded: Recorded) -> Option<Location> {
    let bytes = u16::try_from(recorded.ty.bytes()).ok()?;
    let frame = function.frame();
    let number = subtarget.machine.registers.dwarf_number;
    Some(match operand {
        Operand::Immediate(value) => Location::Constant { value },
        Operand::Undefined => Location::Constant { value: UNDEFINED },
        Operand::Register(register) => Location::Register { register: number(register)?, offset: 0, bytes },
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
