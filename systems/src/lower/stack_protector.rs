//! Stack protectors: a secret word above a function's objects, checked before it leaves.
//!
//! The IR's types are gone by now, so `ssp` and `sspstrong` alike protect each function with an object that an
//! access could overrun: one whose address is used for more than loading and storing at fixed places in it.

use clew_engine::generic::*;
use clew_engine::{
    Block, Builder, CallSiteInfo, Condition, Entity, Fault, Flags, FrameObjectKind, Function, Instruction, Operand,
    Position, Signature, SourceLocation, Type,
};

use crate::context::Context;
use crate::module::StackProtector;

pub(crate) fn protect_stack(function: &mut Function, context: &Context) -> Result<(), Fault> {
    let is_wanted = match context.attributes().stack_protector {
        StackProtector::None => false,
        StackProtector::WhereExposed => function.all_instructions().any(|it| exposes_frame(function, it)),
        StackProtector::Always => true,
    };
    let Some(arguments) = function.first(function.entry()).filter(|_| is_wanted) else { return Ok(()) };
    let (pointer, exits) =
        (context.pointer(), function.blocks().filter_map(|it| exit(function, it)).collect::<Vec<_>>());
    let slot = function.tables_mut().frame.add(FrameObjectKind::Guard, pointer.bytes().into(), pointer.bytes());
    let copy = Address::at(Operand::frame(slot), 0);

    let mut builder = function.builder(Position::After(arguments), SourceLocation::default());
    let guard = context.target.load_stack_guard(&mut builder, context);
    let mut store = volatile(Instruction::new(G_STORE, &[], &copy.operands()), pointer);
    store.push_input(guard);
    builder.emit(store);

    let mut failure = None;
    for exit in exits {
        let (head, location) = (function.block_of(exit), function.location(exit));
        let failure = *failure.get_or_insert_with(|| failure_block(function, location));
        let tail = function.split_block(exit);
        let mut builder = function.builder(Position::End(head), location);
        let (guard, kept) = (context.target.load_stack_guard(&mut builder, context), load(&mut builder, pointer, copy));
        let is_overwritten = builder.compare(Condition::NotEqual, pointer, guard, kept);
        builder.effect(G_BRCOND, &[is_overwritten, failure.into()]);
        builder.effect(G_BR, &[tail.into()]);
    }
    Ok(())
}

/// Reads the secret where most C libraries keep it.
pub(crate) fn load_global_stack_guard(builder: &mut Builder, context: &Context) -> Operand {
    let variable = Operand::symbol(builder.tables_mut().external("__stack_chk_guard"));
    load(builder, context.pointer(), Address::at(variable, 0))
}

fn exposes_frame(function: &Function, entity: Entity) -> bool {
    let instruction = function.instruction(entity);
    let is_access = matches!(instruction.opcode, G_LOAD | G_SEXTLOAD | G_STORE);
    let is_inside = |slot, offset: i32| {
        let address = Address::of(instruction);
        let start = u64::try_from(address.offset.saturating_add(offset.into()));
        let size = function.tables().frame[slot].size;
        !address.has_index() && start.is_ok_and(|start| start + u64::from(instruction.ty.bytes()) <= size)
    };
    let exposes = |(input, operand): (usize, &Operand)| match *operand {
        Operand::Frame { slot, offset } => !(is_access && input == 0 && is_inside(slot, offset)),
        _ => false,
    };
    instruction.opcode == G_DYN_STACKALLOC || instruction.inputs().iter().enumerate().any(exposes)
}

/// The return that ends a block, or the call before it if that may become a jump.
fn exit(function: &Function, block: Block) -> Option<Entity> {
    let last = function.last(block).filter(|&last| function.instruction(last).opcode == G_RETURN)?;
    let jump = function.previous(last).filter(|&call| function.instruction(call).flags.contains(Flags::MAY_TAIL));
    Some(jump.unwrap_or(last))
}

fn failure_block(function: &mut Function, location: SourceLocation) -> Block {
    let (block, tables) = (function.new_block(None, 0.0), function.tables_mut());
    let (signature, routine) = (tables.signature(Signature::default()), tables.external("__stack_chk_fail"));
    let call = Instruction::new(G_CALL, &[], &[signature, Operand::symbol(routine)]).with_flags(Flags::NO_RETURN);
    let info = CallSiteInfo { callee: Some(routine), ..CallSiteInfo::default() };
    function.insert_call(Position::End(block), call, location, info);
    function.builder(Position::End(block), location).effect(G_UNREACHABLE, &[]);
    block
}

fn load(builder: &mut Builder, ty: Type, address: Address) -> Operand {
    let value = builder.new_value(ty).into();
    builder.emit(volatile(Instruction::new(G_LOAD, &[value], &address.operands()), ty));
    value
}

fn volatile(mut access: Instruction, ty: Type) -> Instruction {
    access.alignment_log2 = ty.bytes().ilog2() as u8;
    access.with_type(ty).with_flags(Flags::VOLATILE)
}
