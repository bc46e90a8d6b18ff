//! The combine stage: rewrites on generic instructions, guided by what the target declares.

mod addresses;
mod arithmetic;
mod bytes;
mod conditions;
mod counters;
mod division;
mod extensions;
mod guarded_loads;
mod known_bits;
mod negations;
mod sink;

pub use addresses::form_addresses;
use bevy_ecs::prelude::Res;
use clew_engine::generic::*;
use clew_engine::{EditInPlace, Entity, Flow, Function, Instruction, Operand, Type};
use clew_machine::{Definition, Subtarget, in_register};
pub use conditions::fuse_conditions;
pub use counters::merge_counters;
pub(crate) use division::{Reciprocal, divide_by_constant};
pub use sink::sink_computations;

/// Folds constants, drops needless extensions, and replaces slow operations by quick ones. Needs legal generic
/// instructions and leaves them legal. What it makes unused stays for later systems to erase.
pub fn simplify(mut function: EditInPlace, subtarget: Res<Subtarget>, definition: Res<Definition>) {
    each_instruction(&mut function, |function, entity| {
        let &Instruction { opcode, ty, .. } = function.instruction(entity);
        if opcode == G_FADD && !definition.attributes().is_strict {
            negations::subtract_negated_term(function, entity);
        }
        if !ty.is_integer() {
            return;
        }
        match opcode {
            G_CONSTANT => propagate_constant(function, entity),
            G_OR if bytes::merge_loads(function, &subtarget, entity).is_some() => {}
            G_STORE if ty == Type::I8 => _ = bytes::merge_stores(function, &subtarget, entity),
            G_ADD | G_SUB | G_MUL | G_AND | G_OR | G_XOR | G_SHL | G_LSHR | G_ASHR => {
                arithmetic::simplify_binary(function, &subtarget, entity);
            }
            G_SDIV | G_UDIV | G_SREM | G_UREM => division::divide_by_constant(function, &subtarget, entity),
            G_ZEXT => extensions::simplify_zero_extension(function, &subtarget, entity),
            G_SEXT => extensions::simplify_sign_extension(function, &subtarget, entity),
            _ => {}
        }
    });
}

/// Visits definitions before their uses. `visit` may erase the instruction and insert before it.
fn each_instruction(function: &mut Function, mut visit: impl FnMut(&mut Function, Entity)) {
    for &block in Flow::of(function).reverse_postorder() {
        let mut cursor = function.first(block);
        while let Some(entity) = cursor {
            cursor = function.next(entity);
            visit(function, entity);
        }
    }
}

/// Erases an instruction whose result is `new`.
fn forward(function: &mut Function, entity: Entity, new: Operand) {
    let Some(value) = function.instruction(entity).value() else { return };
    let needs_register = |(user, input)| matches!(function.instruction(user).input(input), Operand::Fixed(..));
    let ty = function.type_of(value);
    // A user may read a vector as other lanes, and would take a constant for what is in each of those.
    let needs_value = new.value().is_none() && (ty.is_vector() || function.users(value).any(needs_register));
    let new = if needs_value { in_register(&mut function.before(entity), new, ty) } else { new };
    function.replace_value(value, new);
    function.erase(entity);
}

/// Lets users see a frame address that lowering had to give a value.
fn propagate_constant(function: &mut Function, entity: Entity) {
    let constant = function.instruction(entity).input(0);
    if matches!(constant, Operand::Frame { .. }) {
        forward(function, entity, constant);
    }
}

/// Whether an operand is a value with no other use.
fn is_single_use(function: &Function, operand: Operand) -> bool {
    operand.value().is_some_and(|value| function.use_count(value) == 1)
}
