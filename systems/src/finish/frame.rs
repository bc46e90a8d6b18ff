//! Lays out the stack frame, adds the prologue and epilogues, and turns frame addresses into offsets.

use clew_engine::{
    Effects, Entity, Fault, Frame, FrameObject, FrameObjectKind, FrameSlot, Function, Operand, Register,
    SourceLocation, UnitSet,
};

use super::probes;
use super::shrink_wrap::{Region, needs_frame};
use crate::combine::start_of;
use crate::context::Context;
use crate::module::{FramePointer, Protections};
use crate::targets::{FramePlan, SavedArea};

/// Offsets must fit in 32 bits with room to spare.
const MAX_FRAME_BYTES: u64 = (1 << 31) - (1 << 16);

/// The registers that the frame will need, which the allocator must leave alone.
pub(crate) fn reserved_units(function: &Function, context: &Context) -> UnitSet {
    let (plan, registers) = (pointers(function, context), &context.machine.registers);
    let reserved = [
        (true, registers.stack_pointer),
        (plan.has_frame_pointer, registers.frame_pointer),
        (plan.has_base_pointer, registers.base_pointer),
    ];
    reserved.into_iter().filter(|it| it.0).fold(UnitSet::EMPTY, |units, it| units | UnitSet::single(it.1.unit))
}

/// The part of the plan that is known before allocation.
fn pointers(function: &Function, context: &Context) -> FramePlan {
    let frame = &function.tables().frame;
    let movable = frame.objects.iter().filter(|object| object.kind.fixed_offset().is_none());
    let realignment =
        movable.map(|object| object.alignment).max().filter(|&most| most > context.machine.stack_alignment);
    let depth_of = |object: &FrameObject| match object.kind {
        FrameObjectKind::Incoming { offset } => offset.min(0).unsigned_abs(),
        _ => 0,
    };
    let is_asked_for = match context.attributes().frame_pointer {
        FramePointer::All => true,
        FramePointer::NonLeaf => {
            function.calls_unordered().any(|call| !function.effects(call).contains(Effects::RETURN))
        }
        FramePointer::None => false,
    };
    FramePlan {
        saved: UnitSet::EMPTY,
        preserved: frame.preserved,
        has_frame_pointer: is_asked_for || frame.is_dynamic || frame.needs_frame_pointer || realignment.is_some(),
        has_base_pointer: frame.is_dynamic && realignment.is_some(),
        is_dynamic: frame.is_dynamic,
        realignment,
        spilled_argument_bytes: frame.objects.iter().map(depth_of).max().unwrap_or(0),
        size: 0,
        probe_step: None,
        signs_link: false,
    }
}

/// What the instructions need of the frame.
#[derive(Default)]
struct Needs {
    written: UnitSet,
    has_calls: bool,
    exits: Vec<Entity>,
    /// The instructions with a frame address.
    users: Vec<Entity>,
    /// How many operands name each object.
    uses: Vec<u32>,
}

pub(crate) fn lay_out_frame(function: &mut Function, context: &Context) -> Result<(), Fault> {
    let needs = Needs::of(function);
    let registers = &context.machine.registers;
    let mut plan = pointers(function, context);
    let link = registers.link.map_or(UnitSet::EMPTY, |link| UnitSet::single(link.unit));
    let reserved = reserved_units(function, context) & !UnitSet::single(registers.stack_pointer.unit);
    plan.saved = needs.written & (function.tables().frame.preserved | link) | reserved;
    if needs.has_calls || plan.has_frame_pointer || context.protections().contains(Protections::LEAF_RETURNS) {
        plan.saved |= link;
    }
    plan.signs_link = !(plan.saved & link).is_empty() && context.protections().contains(Protections::RETURNS);
    let saved = context.target.saved_area(&plan);
    plan.size = place_objects(&mut function.tables_mut().frame, context, &plan, saved, &needs)?;

    plan.probe_step = probes::prologue_step(context, &plan, saved.bytes)?;
    if plan.has_base_pointer {
        require_lasting_base_pointer(function, context)?;
    }
    let has_varying_size = plan.is_dynamic || plan.realignment.is_some();
    function.tables_mut().frame.frame_pointer_depth = has_varying_size.then_some(saved.frame_pointer_depth);

    let touched = plan.saved | UnitSet::single(registers.stack_pointer.unit);
    let may_wrap = context.optimises()
        && !plan.has_frame_pointer
        && !context.protections().contains(Protections::LEAF_RETURNS)
        && function.tables().frame.popped_bytes.is_none()
        && plan.size > context.target.saved_area(&pointers(function, context)).bytes;
    let region =
        may_wrap.then(|| Region::around(function, |it| needs_frame(it, function.effects_of(it), touched))).flatten();
    let mut exits = needs.exits;
    if let Some(region) = &region {
        exits.retain(|&exit| region.contains(function.block_of(exit)));
        exits.extend(region.make_exits(function, context));
    }
    let start = start_of(function, region.map_or(function.entry(), |region| region.start));
    context.target.prologue(&mut function.builder(start, SourceLocation::default()), context, &plan);
    for exit in exits {
        context.target.epilogue(&mut function.before(exit), context, &plan);
    }
    for &user in &needs.users {
        resolve_addresses(function, context, user);
    }
    Ok(())
}

/// A callee that preserves next to nothing would leave the function unable to find its objects.
fn require_lasting_base_pointer(function: &Function, context: &Context) -> Result<(), Fault> {
    let unit = context.machine.registers.base_pointer.unit;
    let destroys = |input: &Operand| matches!(input, Operand::Clobbers(units) if units.contains(unit));
    let what = "a call that destroys the base pointer of a frame that is both dynamic and over-aligned";
    let culprit = function.calls().find(|&call| function.instruction(call).inputs().iter().any(destroys));
    culprit.map_or(Ok(()), |call| Err(Fault::unsupported(function, call, what)))
}

impl Needs {
    fn of(function: &Function) -> Self {
        let mut needs = Self { uses: vec![0; function.tables().frame.objects.len()], ..Self::default() };
        for entity in function.all_instructions() {
            let instruction = function.instruction(entity);
            needs.written |= instruction.written_units();
            if function.effects_of(instruction).contains(Effects::RETURN) {
                needs.exits.push(entity);
            }
            for operand in instruction.inputs() {
                needs.has_calls |= matches!(operand, Operand::Clobbers(_));
                if let Operand::Frame { slot, .. } = operand {
                    needs.uses[slot.index()] += 1;
                    if needs.users.last() != Some(&entity) {
                        needs.users.push(entity);
                    }
                }
            }
        }
        needs
    }
}

/// Gives each object its offset, and returns how far the stack pointer must go below the CFA. The objects that are
/// named most for their size come nearest the register that addresses them, where offsets are short.
fn place_objects(
    frame: &mut Frame,
    context: &Context,
    plan: &FramePlan,
    saved: SavedArea,
    needs: &Needs,
) -> Result<u32, Fault> {
    let machine = context.machine;
    let mut order: Vec<FrameSlot> =
        (0..frame.objects.len()).map(FrameSlot::new).filter(|&it| frame[it].kind.fixed_offset().is_none()).collect();
    let density = |slot: FrameSlot| needs.uses[slot.index()] as f32 / frame[slot].size.max(8) as f32;
    // An overrun goes upwards, and should reach the canary before anything less exposed.
    let layer = |slot: FrameSlot| {
        let FrameObject { kind, exposure, .. } = frame[slot];
        (kind != FrameObjectKind::Outgoing, kind == FrameObjectKind::Guard, exposure)
    };
    order.sort_by(|&first, &second| layer(first).cmp(&layer(second)).then(density(second).total_cmp(&density(first))));
    let (mut height, mut alignment) = (0_u64, 1);
    for &slot in &order {
        let object = &mut frame[slot];
        let start = height.next_multiple_of(object.alignment.into());
        (height, alignment) = (start.saturating_add(object.size.max(1)), alignment.max(object.alignment));
        if height + u64::from(alignment) > MAX_FRAME_BYTES {
            return Err(Fault::input(context.global().position, "a stack frame of 2 GiB or more is not supported"));
        }
        object.offset = start as i32;
    }
    let is_still = !needs.has_calls && !plan.is_dynamic && plan.realignment.is_none();
    let rounding = if is_still { alignment } else { machine.stack_alignment };
    let depth = (saved.bytes + height as u32).next_multiple_of(rounding);
    let red_zone = if context.attributes().no_red_zone { 0 } else { machine.red_zone_bytes };
    let fits_below = is_still && depth - saved.bytes <= red_zone;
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

/// A statepoint's recorded values go on naming their objects, for the stack map.
fn resolve_addresses(function: &mut Function, context: &Context, entity: Entity) {
    let recorded = function.deopt_state(entity).map_or(0, |state| state.values.len());
    for input in 0..function.instruction(entity).inputs().len() - recorded {
        let instruction = function.instruction(entity);
        let Operand::Frame { slot, offset } = instruction.input(input) else { continue };
        let (base, start) = address_of_object(&function.tables().frame, context, slot);
        if function.tables().frame[slot].kind.is_private() && offset == 0 {
            let mut noted = instruction.clone();
            noted.slot = Some(slot);
            function.replace_equivalent(entity, noted);
        }
        context.target.resolve_frame_address(function, entity, input, base, start + i64::from(offset));
    }
}

/// Where an object of a frame that is laid out is between the prologue and an epilogue, as a register and an offset.
pub(crate) fn address_of_object(frame: &Frame, context: &Context, slot: FrameSlot) -> (Register, i64) {
    let registers = &context.machine.registers;
    let (base, distance) = match (frame[slot].base, frame.frame_pointer_depth) {
        (Some(unit), _) => (unit.view(registers.stack_pointer.bytes), 0),
        (None, Some(depth)) => (registers.frame_pointer, depth),
        (None, None) => (registers.stack_pointer, frame.size),
    };
    (base, i64::from(frame[slot].offset) + i64::from(distance))
}
