//! Peepholes on allocated instructions. The target has its own, and builds them from the searches here.

use clew_engine::generic::{COPY, IMPLICIT_DEF};
use clew_engine::{Effects, Entity, Fault, Function, Operand, Place};

use crate::context::Context;
use crate::targets::StatusFlags;

/// Turns what is left of generic and pseudo instructions into real ones, and lets the target improve those.
pub(crate) fn simplify_machine_code(function: &mut Function, context: &Context) -> Result<(), Fault> {
    for block in function.blocks().collect::<Vec<_>>() {
        let (mut done, mut live_flags) = (None, StatusFlags::empty());
        while let Some(entity) = done.map_or(function.last(block), |done| function.previous(done)) {
            let instruction = function.instruction(entity);
            match (instruction.opcode, instruction.operands()) {
                (IMPLICIT_DEF, _) => function.erase(entity),
                (COPY, &[Operand::Register(to), Operand::Register(from)]) if to.unit == from.unit => {
                    function.dissolve_into_arrivals(entity, [Some(Place::Register(to))]);
                }
                (COPY, &[Operand::Register(to), Operand::Register(from)]) => {
                    let bytes = to.bytes.min(from.bytes);
                    function
                        .replace_equivalent(entity, context.target.copy(to.unit.view(bytes), from.unit.view(bytes)));
                }
                _ => context.target.simplify(function, entity, live_flags),
            }
            if function.contains(entity) {
                let effects = function.effects(entity);
                if effects.contains(Effects::READS_FLAGS) || !live_flags.is_empty() {
                    live_flags = context.target.live_flags_before(function.instruction(entity), effects, live_flags);
                }
                done = Some(entity);
            }
        }
    }
    Ok(())
}

/// Erases a comparison that the flags still hold, as they do between several selects on one condition.
pub(crate) fn erase_repeated_comparison(function: &mut Function, entity: Entity) {
    let comparison = function.instruction(entity);
    let only_sets_flags =
        function.effects_of(comparison) == Effects::WRITES_FLAGS && comparison.written_units().is_empty();
    if only_sets_flags && flag_writer(function, entity).is_some_and(|writer| function.instruction(writer) == comparison)
    {
        function.erase(entity);
    }
}

/// The last instruction to set the flags, if what the comparison reads hasn't changed since.
pub(crate) fn flag_writer(function: &Function, comparison: Entity) -> Option<Entity> {
    const WINDOW: usize = 8;
    let read = function.instruction(comparison).read_units();
    for entity in std::iter::successors(function.previous(comparison), |&it| function.previous(it)).take(WINDOW) {
        let instruction = function.instruction(entity);
        if function.effects_of(instruction).intersects(Effects::WRITES_FLAGS | Effects::CALL) {
            return Some(entity);
        }
        if !(instruction.written_units() & read).is_empty() {
            break;
        }
    }
    None
}
