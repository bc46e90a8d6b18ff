//! Lays out the stack frame, adds the prologue and epilogues, and turns frame addresses into offsets.

use bevy_ecs::prelude::{Query, Res};
use clew_engine::{
    CallSiteInfo, EditInPlace, Effects, Entity, Fault, Flags, Frame, FrameObject, FrameObjectKind, FrameSlot, Function,
    Operand, SourceLocation, Unit, UnitSet,
};
use clew_machine::shared::{address_of_object, frame_pointers, prologue_probe_step, reserved_units};
use clew_machine::{Definition, FramePlan, SavedArea, Subtarget};
use clew_module::Protections;

use super::link_units;
use super::shrink_wrap::{Region, needs_frame};
use crate::analysis::start_of;

/// Offsets must fit in 32 bits with room to spare.
const MAX_FRAME_BYTES: u64 = (1 << 31) - (1 << 16);

/// What the instructions need of the frame.
#[derive(Default)]
struct Needs {
    written: UnitSet,
    has_calls: bool,
    /// The returns and tail calls.
    exits: Vec<Entity>,
    /// The instructions with a frame address.
    users: Vec<Entity>,
    /// How many operands name each object.
    uses: Vec<u32>,
}

/// Needs allocated instructions that write the registers they finally will. Leaves each frame object with its offset,
/// a prologue and epilogues, and no frame address but among a statepoint's recorded values.
pub fn lay_out_frame(
    mut function: EditInPlace,
    calls: Query<&CallSiteInfo>,
    subtarget: Res<Subtarget>,
    definition: Res<Definition>,
) -> Result<(), Fault> {
    let needs = Needs::of(&function);
    if definition.attributes().is_naked {
        return go_without_frame(&mut function, &subtarget, &needs);
    }
    let plan = plan_frame(&mut function, &subtarget, &needs)?;
    let region = shrink_wrapped_region(&function, &calls, &subtarget, &plan);
    add_prologue_and_epilogues(&mut function, &subtarget, &plan, region, needs.exits);
    for user in needs.users {
        resolve_addresses(&mut function, &subtarget, user);
    }
    Ok(())
}

fn go_without_frame(function: &mut Function, subtarget: &Subtarget, needs: &Needs) -> Result<(), Fault> {
    if let Some(&user) = needs.users.first() {
        return Err(Fault::unsupported(function, user, "a `naked` function that needs a frame"));
    }
    let plan = FramePlan { has_frame_pointer: false, ..frame_pointers(function, subtarget) };
    function.frame_mut().size = subtarget.target.saved_area(&plan).bytes;
    Ok(())
}

/// Decides what the prologue must do, and places the objects.
fn plan_frame(function: &mut Function, subtarget: &Subtarget, needs: &Needs) -> Result<FramePlan, Fault> {
    let mut plan = frame_pointers(function, subtarget);
    let link = link_units(subtarget);
    let stack_pointer = UnitSet::single(subtarget.machine.registers.stack_pointer.unit);
    let reserved = reserved_units(function, subtarget) & !stack_pointer;
    plan.saved = needs.written & (function.frame().preserved | link) | reserved;
    if needs.has_calls || plan.has_frame_pointer || subtarget.protections.contains(Protections::LEAF_RETURNS) {
        plan.saved |= link;
    }
    plan.signs_link = !(plan.saved & link).is_empty() && subtarget.protections.contains(Protections::RETURNS);

    let saved = subtarget.target.saved_area(&plan);
    plan.size = place_objects(function.frame_mut(), subtarget, &plan, saved, needs)?;
    plan.probe_step = prologue_probe_step(subtarget, &plan, saved.bytes)?;
    let registers = &subtarget.machine.registers;
    if plan.has_base_pointer {
        require_lasting(
            function,
            registers.base_pointer.unit,
            "the base pointer of a frame that is both dynamic and over-aligned",
        )?;
        let returns_twice = |&entity: &Entity| {
            !function.is_call(entity) && function.instruction(entity).flags.contains(Flags::RETURNS_TWICE)
        };
        if let Some(jump) = function.all_instructions().find(returns_twice) {
            return Err(Fault::unsupported(
                function,
                jump,
                "`__builtin_setjmp` in a frame that is both dynamic and over-aligned",
            ));
        }
    }
    if plan.has_frame_pointer {
        require_lasting(function, registers.frame_pointer.unit, "the frame pointer")?;
        if !function.frame().preserved.contains(registers.frame_pointer.unit) {
            return Err(Fault::refusal("a frame pointer with this calling convention is not supported"));
        }
    }
    let has_varying_size = plan.is_dynamic || plan.realignment.is_some();
    function.frame_mut().frame_pointer_depth = has_varying_size.then_some(saved.frame_pointer_depth);
    Ok(plan)
}

/// The part of the function that needs the frame, if it pays to set that up only there.
fn shrink_wrapped_region(
    function: &Function,
    calls: &Query<&CallSiteInfo>,
    subtarget: &Subtarget,
    plan: &FramePlan,
) -> Option<Region> {
    let may_wrap = subtarget.optimises
        && !plan.has_frame_pointer
        && !subtarget.protections.contains(Protections::LEAF_RETURNS)
        && function.frame().popped_bytes.is_none()
        && plan.size > subtarget.target.saved_area(&frame_pointers(function, subtarget)).bytes;
    if !may_wrap {
        return None;
    }
    let touched = plan.saved | UnitSet::single(subtarget.machine.registers.stack_pointer.unit);
    Region::around(function, calls, |instruction| needs_frame(instruction, function.effects_of(instruction), touched))
}

/// Sets the frame up on entry to the region, or else to the function, and takes it down on each way out of that.
fn add_prologue_and_epilogues(
    function: &mut Function,
    subtarget: &Subtarget,
    plan: &FramePlan,
    region: Option<Region>,
    mut exits: Vec<Entity>,
) {
    if let Some(region) = &region {
        exits.retain(|&exit| region.contains(function.block_of(exit)));
        exits.extend(region.make_exits(function, subtarget));
    }
    let start = start_of(function, region.map_or(function.entry(), |region| region.start));
    subtarget.target.prologue(&mut function.builder(start, SourceLocation::default()), subtarget, plan);
    for exit in exits {
        subtarget.target.epilogue(&mut function.before(exit), subtarget, plan);
    }
}

/// A callee that preserves next to nothing would leave the function unable to find its objects.
fn require_lasting(function: &Function, unit: Unit, name: &str) -> Result<(), Fault> {
    let destroys = |input: &Operand| matches!(input, Operand::Clobbers(units) if units.contains(unit));
    match function.calls().find(|&call| function.instruction(call).inputs().iter().any(destroys)) {
        Some(call) => Err(Fault::unsupported(function, call, format_args!("a call that destroys {name}"))),
        None => Ok(()),
    }
}

impl Needs {
    fn of(function: &Function) -> Self {
        let mut needs = Self { uses: vec![0; function.frame().objects.len()], ..Self::default() };
        for entity in function.all_instructions() {
            let instruction = function.instruction(entity);
            for register in instruction.results().iter().filter_map(|result| result.register()) {
                needs.written.insert(register.unit);
            }
            if function.effects(entity).contains(Effects::RETURN) {
                needs.exits.push(entity);
            }
            for operand in instruction.inputs() {
                match *operand {
                    Operand::Clobbers(units) => (needs.has_calls, needs.written) = (true, needs.written | units),
                    Operand::Frame { slot, .. } => {
                        needs.uses[slot.index()] += 1;
                        if needs.users.last() != Some(&entity) {
                            needs.users.push(entity);
                        }
                    }
                    _ => {}
                }
            }
        }
        needs
    }
}

/// Gives each object its offset, and returns how far the stack pointer must go below the CFA.
fn place_objects(
    frame: &mut Frame,
    subtarget: &Subtarget,
    plan: &FramePlan,
    saved: SavedArea,
    needs: &Needs,
) -> Result<u32, Fault> {
    let machine = subtarget.machine;
    let order = order_objects(frame, needs);
    let (height, alignment) = stack_objects(frame, &order)?;
    // Nothing else moves the stack pointer or needs it aligned, so the objects may fit in the red zone.
    let is_still = !needs.has_calls && !plan.is_dynamic && plan.realignment.is_none();
    let rounding = if is_still { alignment } else { machine.stack_alignment };
    let depth = (saved.bytes + height).next_multiple_of(rounding);
    let fits_below = is_still && depth - saved.bytes <= subtarget.red_zone_bytes;
    frame.size = if fits_below { saved.bytes } else { depth.next_multiple_of(machine.stack_alignment) };
    let bottom = if fits_below { depth } else { frame.size };
    for slot in order {
        let object = &mut frame[slot];
        match (object.kind, plan.realignment) {
            (FrameObjectKind::Outgoing, _) => object.base = Some(machine.registers.stack_pointer.unit),
            (_, Some(_)) if plan.has_base_pointer => object.base = Some(machine.registers.base_pointer.unit),
            (_, Some(_)) => object.base = Some(machine.registers.stack_pointer.unit),
            (_, None) => object.offset -= bottom as i32,
        }
    }
    Ok(frame.size)
}

/// The objects that have no fixed place, lowest first. Those that are named most for their size come nearest the
/// register that addresses them, where offsets are short.
fn order_objects(frame: &Frame, needs: &Needs) -> Vec<FrameSlot> {
    let slots = (0..frame.objects.len()).map(FrameSlot::new);
    let mut order: Vec<FrameSlot> = slots.filter(|&slot| frame[slot].kind.fixed_offset().is_none()).collect();
    let density = |slot: FrameSlot| needs.uses[slot.index()] as f32 / frame[slot].size.max(8) as f32;
    // An overrun goes upwards, and should reach the canary before anything less exposed.
    let layer = |slot: FrameSlot| {
        let FrameObject { kind, exposure, .. } = frame[slot];
        (kind != FrameObjectKind::Outgoing, kind == FrameObjectKind::Guard, exposure)
    };
    order.sort_by(|&first, &second| layer(first).cmp(&layer(second)).then(density(second).total_cmp(&density(first))));
    order
}

/// Puts objects one above the other from offset 0. Returns their height and the alignment that they need.
fn stack_objects(frame: &mut Frame, order: &[FrameSlot]) -> Result<(u32, u32), Fault> {
    let mut height = 0_u64;
    let mut alignment = 1;
    for &slot in order {
        let object = &mut frame[slot];
        let start = height.next_multiple_of(object.alignment.into());
        height = start.saturating_add(object.size.max(1));
        alignment = alignment.max(object.alignment);
        if height + u64::from(alignment) > MAX_FRAME_BYTES {
            return Err(Fault::refusal("a stack frame of 2 GiB or more is not supported"));
        }
        object.offset = start as i32;
    }
    Ok((height as u32, alignment))
}

/// Turns an instruction's frame addresses into a register and an offset. A statepoint's recorded values go on naming
/// their objects, for the stack map.
fn resolve_addresses(function: &mut Function, subtarget: &Subtarget, entity: Entity) {
    let recorded = function.deopt_state(entity).map_or(0, |state| state.values.len());
    for input in 0..function.instruction(entity).inputs().len() - recorded {
        let instruction = function.instruction(entity);
        let Operand::Frame { slot, offset } = instruction.input(input) else { continue };
        let (base, start) = address_of_object(function.frame(), subtarget, slot);
        if function.frame()[slot].kind.is_private() && offset == 0 {
            let mut noted = instruction.clone();
            noted.slot = Some(slot);
            function.replace_equivalent(entity, noted);
        }
        subtarget.target.resolve_frame_address(function, entity, input, base, start + i64::from(offset));
    }
}
