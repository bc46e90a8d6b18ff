//! Stack protectors: a canary above a function's objects, checked before it returns or throws.
//!
//! `ssp` and `sspstrong` alike protect each function with an object that an access could overrun: one that holds an
//! array, or whose address is used for more than loading and storing at fixed places in it.

use bevy_ecs::prelude::Res;
use clew_engine::generic::*;
use clew_engine::{
    Block, Condition, Edit, Entity, Exposure, Flags, FrameObjectKind, Function, Instruction, Operand, Position,
    Signature, SourceLocation, Symbol,
};
use clew_machine::{Definition, Subtarget, volatile, volatile_load};
use clew_module::StackProtector;

/// Needs the frame objects that the source declares, and calls and returns not yet lowered. Leaves the canary stored on
/// entry and checked before each exit, if the attributes ask for that, and each object with its exposure.
pub fn protect_stack(mut function: Edit, subtarget: Res<Subtarget>, definition: Res<Definition>) {
    let protector = definition.attributes().stack_protector;
    if protector == StackProtector::None {
        return;
    }
    mark_taken_addresses(&mut function);
    let frame = function.frame();
    let is_exposed = frame.is_dynamic || frame.objects.iter().any(|object| object.exposure != Exposure::None);
    if !is_exposed && protector != StackProtector::Always {
        return;
    }
    let Some(arguments) = function.first(function.entry()) else { return };
    let exits: Vec<Entity> = function.blocks().filter_map(|block| exit(&function, &definition, block)).collect();
    let pointer = subtarget.pointer();
    let slot = function.frame_mut().add(FrameObjectKind::Guard, pointer.bytes().into(), pointer.bytes());
    let copy = Address::at(Operand::frame(slot), 0);

    let mut builder = function.builder(Position::After(arguments), SourceLocation::default());
    let canary = subtarget.target.load_stack_guard(&mut builder, &subtarget);
    let mut store = volatile(Instruction::new(G_STORE, &[], &copy.operands()), pointer);
    store.push_input(canary);
    builder.emit(store);

    let mut failure = None;
    for exit in exits {
        let location = function.location(exit);
        let failure = *failure.get_or_insert_with(|| failure_block(&mut function, location));
        check_canary(&mut function, &subtarget, exit, copy, failure);
    }
}

/// Branches to `failure` just before `exit`, unless the frame's `copy` of the canary is intact.
fn check_canary(function: &mut Function, subtarget: &Subtarget, exit: Entity, copy: Address, failure: Block) {
    let head = function.block_of(exit);
    let location = function.location(exit);
    let tail = function.split_block(exit);
    let mut builder = function.builder(Position::End(head), location);
    let canary = subtarget.target.load_stack_guard(&mut builder, subtarget);
    let kept = volatile_load(&mut builder, subtarget.pointer(), copy);
    let is_overwritten = builder.compare(Condition::NotEqual, subtarget.pointer(), canary, kept);
    builder.effect(G_BRCOND, &[is_overwritten, failure.into()]);
    builder.effect(G_BR, &[tail.into()]);
}

/// Raises the exposure of each object whose address is used for more than an access inside it.
fn mark_taken_addresses(function: &mut Function) {
    let mut taken = Vec::new();
    for entity in function.all_instructions() {
        let instruction = function.instruction(entity);
        for (input, operand) in instruction.inputs().iter().enumerate() {
            if let Operand::Frame { slot, offset } = *operand
                && !(input == 0 && stays_inside(instruction, offset, function.frame()[slot].size))
            {
                taken.push(slot);
            }
        }
    }
    for slot in taken {
        let object = &mut function.frame_mut()[slot];
        object.exposure = object.exposure.max(Exposure::AddressTaken);
    }
}

/// Whether an instruction is a load or a store within an object of `size` bytes, whose base is `offset` into that.
fn stays_inside(instruction: &Instruction, offset: i32, size: u64) -> bool {
    if !matches!(instruction.opcode, G_LOAD | G_SEXTLOAD | G_STORE) {
        return false;
    }
    let address = Address::of(instruction);
    let start = u64::try_from(address.offset.saturating_add(offset.into()));
    !address.has_index() && start.is_ok_and(|start| start + u64::from(instruction.ty.bytes()) <= size)
}

/// The instruction by which a block leaves the function: a return, the call before it if that may become a jump, or a
/// call that can only throw.
fn exit(function: &Function, definition: &Definition, block: Block) -> Option<Entity> {
    let last = function.last(block)?;
    if function.instruction(last).opcode != G_RETURN {
        return function.instructions(block).find(|&entity| only_throws(function, definition, entity));
    }
    let jump = function.previous(last).filter(|&call| function.instruction(call).flags.contains(Flags::MAY_TAIL));
    Some(jump.unwrap_or(last))
}

fn only_throws(function: &Function, definition: &Definition, entity: Entity) -> bool {
    if !function.instruction(entity).flags.contains(Flags::NO_RETURN) {
        return false;
    }
    let Some(call) = function.call_site(entity) else { return false };
    let callee = match call.callee {
        Some(Symbol::Global(id)) => definition.module.global(id).as_function(),
        _ => None,
    };
    let may_pass_through = call.landing_pad.is_some() || !definition.attributes().no_unwind;
    may_pass_through && callee.is_none_or(|callee| !callee.attributes.no_unwind)
}

/// A cold block that reports an overwritten canary.
fn failure_block(function: &mut Function, location: SourceLocation) -> Block {
    let block = function.new_block(None, 0.0);
    let signature = function.tables_mut().signature(Signature::default());
    let routine = Operand::symbol(function.declare_symbol("__stack_chk_fail"));
    let mut builder = function.builder(Position::End(block), location);
    builder.emit_call(Instruction::new(G_CALL, &[], &[signature, routine]).with_flags(Flags::NO_RETURN));
    builder.effect(G_UNREACHABLE, &[]);
    block
}
