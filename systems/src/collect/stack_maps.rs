//! Notes where each statepoint's values are while its call runs.

use clew_engine::{DeoptState, Fault, FrameObjectKind, Function, Operand, Recorded};

use super::with_slots;
use crate::compiled::{CompiledFunction, Placed, Placement, StackMap};
use crate::context::Context;
use crate::finish::address_of_object;
use crate::inspect::stack_maps::{Location, Record};
use crate::write::mir::pushed_return_address;

/// What runtimes written for LLVM know as `undef`.
const UNDEFINED: i64 = 0xFEFE_FEFE;

pub(crate) fn collect_stack_maps(function: &mut Function, context: &Context) -> Result<(), Fault> {
    if !function.has_statepoints() {
        return Ok(());
    }
    let placed = function.world().resource::<Placement>().instructions.as_slice();
    let records = with_slots(function, placed)
        .filter_map(|it| Some(record(function, context, &it, function.deopt_state(it.entity)?)));
    let (records, frame) = (records.collect::<Result<_, _>>()?, &function.tables().frame);
    let own_bytes = frame.size.saturating_sub(pushed_return_address(context.machine));
    let frame_size = frame.frame_pointer_depth.is_none().then_some(own_bytes.into());
    function.resource_mut::<CompiledFunction>().stack_map = StackMap { frame_size, records };
    Ok(())
}

fn record(function: &Function, context: &Context, placed: &Placed, state: &DeoptState) -> Result<Record, Fault> {
    if u16::try_from(state.values.len()).is_err() {
        return Err(Fault::unsupported(function, placed.entity, "a stack map record of over 65,535 locations"));
    }
    let call = function.instruction(placed.entity);
    let values = call.inputs()[state.first_input(call)..].iter().zip(&state.values);
    let locations: Option<_> = values.map(|(&operand, &it)| location(function, context, operand, it)).collect();
    let refusal = || Fault::unsupported(function, placed.entity, "a value that a stack map can't describe whole");
    let offset = if state.is_marker { placed.start } else { placed.end };
    Ok(Record { id: state.id, offset, locations: locations.ok_or_else(refusal)?, live_outs: Vec::new() })
}

fn location(function: &Function, context: &Context, operand: Operand, recorded: Recorded) -> Option<Location> {
    let (Recorded::Value(ty) | Recorded::Stored(ty)) = recorded;
    let (bytes, frame) = (u16::try_from(ty.bytes()).ok()?, &function.tables().frame);
    let number = context.machine.registers.dwarf_number;
    Some(match operand {
        Operand::Immediate(value) => Location::Constant { value },
        Operand::Undefined => Location::Constant { value: UNDEFINED },
        Operand::Register(register) => Location::Register { register: number(register)?, offset: 0, bytes },
        Operand::Frame { slot, offset } => {
            let (base, start) = address_of_object(frame, context, slot);
            let (register, offset) = (number(base)?, i32::try_from(start + i64::from(offset)).ok()?);
            match (recorded, frame[slot].kind) {
                (Recorded::Stored(_), _) | (_, FrameObjectKind::Spill) => Location::Memory { register, offset, bytes },
                _ => Location::Address { register, offset },
            }
        }
        _ => return None,
    })
}
