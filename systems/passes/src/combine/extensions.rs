//! Extensions that a definition has already done, or that a load can do.

use clew_engine::generic::*;
use clew_engine::{Entity, Flags, Function, Instruction, Operand, Type, sign_extend, zero_extend};
use clew_machine::Subtarget;

use super::known_bits::significant_bits;
use super::{forward, is_single_use};

pub(super) fn simplify_zero_extension(function: &mut Function, subtarget: &Subtarget, entity: Entity) {
    let instruction = function.instruction(entity);
    let source = instruction.input(0);
    let bits = instruction.ty.bits();
    if let Operand::Immediate(value) = source {
        return fold_constant(function, entity, zero_extend(value, bits));
    }
    drop_if_narrow(function, subtarget, entity, bits);
}

pub(super) fn simplify_sign_extension(function: &mut Function, subtarget: &Subtarget, entity: Entity) {
    let instruction = function.instruction(entity);
    let source = instruction.input(0);
    let ty = instruction.ty;
    let result = instruction.result(0);
    if let Operand::Immediate(value) = source {
        return fold_constant(function, entity, sign_extend(value, ty.bits()));
    }
    if drop_if_narrow(function, subtarget, entity, ty.bits() - 1) {
        return;
    }
    let Some((load_entity, load)) = function.producer(source) else { return };
    let is_plain_load = load.opcode == G_LOAD && load.ty == ty && !load.flags.contains(Flags::VOLATILE);
    let Some(narrow) = source.value() else { return };
    // A load whose type has been widened promises zeros to its other users.
    if !is_plain_load || function.type_of(narrow) != ty {
        return;
    }
    let is_near = function.block_of(load_entity) == function.block_of(entity);
    if is_single_use(function, source) || is_near && only_low_bits_are_read(function, narrow, ty) {
        let extending = Instruction::new(G_SEXTLOAD, &[result], load.inputs()).with_type(ty).like(load);
        function.before(load_entity).emit(extending);
        function.erase_superseded(entity);
        function.replace_value(narrow, result);
        function.erase(load_entity);
    }
}

/// Whether no user of a loaded value could be counting on the zeros above it.
fn only_low_bits_are_read(function: &Function, value: clew_engine::Value, ty: Type) -> bool {
    const MAX_USERS: usize = 8;
    let reads_low_bits = |(user, _)| ty == Type::I32 || function.instruction(user).ty == ty;
    function.use_count(value) <= MAX_USERS && function.users(value).all(reads_low_bits)
}

/// Replaces an instruction by its first input if no bit of that from `bits` up can be set.
pub(super) fn drop_if_narrow(function: &mut Function, subtarget: &Subtarget, entity: Entity, bits: u32) -> bool {
    let instruction = function.instruction(entity);
    let (Some(source), Some(result)) = (instruction.input(0).value(), instruction.value()) else { return false };
    if significant_bits(function, subtarget, source.into()).is_none_or(|significant| significant > bits) {
        return false;
    }
    let wanted = function.type_of(result).bits().max(instruction.ty.bits());
    if function.type_of(source).bits() < wanted {
        function.set_type(source, Type::integer(wanted));
    }
    forward(function, entity, source.into());
    true
}

fn fold_constant(function: &mut Function, entity: Entity, value: i64) {
    let bits = function.instruction(entity).value().map_or(64, |result| function.type_of(result).bits());
    forward(function, entity, sign_extend(value, bits.max(32)).into());
}
