//! Peepholes on allocated instructions. Most are the target's own.

use bevy_ecs::prelude::Res;
use clew_engine::generic::{COPY, IMPLICIT_DEF};
use clew_engine::{EditInPlace, Effects, Operand, Place};
use clew_machine::{StatusFlags, Subtarget};

/// Turns what is left of generic and pseudo instructions into real ones, and lets the target improve those.
/// Needs allocated instructions, and leaves no `COPY` or `IMPLICIT_DEF`.
pub fn simplify_machine_code(mut function: EditInPlace, subtarget: Res<Subtarget>) {
    for block in function.blocks().collect::<Vec<_>>() {
        // Everything from here to the end of the block is final.
        let mut done = None;
        let mut live_flags = StatusFlags::empty();
        while let Some(entity) = done.map_or(function.last(block), |done| function.previous(done)) {
            let instruction = function.instruction(entity);
            match (instruction.opcode, instruction.operands()) {
                (IMPLICIT_DEF, _) => function.erase(entity),
                (COPY, &[Operand::Register(to), Operand::Register(from)]) if to.unit == from.unit => {
                    function.dissolve_into_arrivals(entity, [Some(Place::Register(to))]);
                }
                (COPY, &[Operand::Register(to), Operand::Register(from)]) => {
                    let bytes = to.bytes.min(from.bytes);
                    let copy = subtarget.target.copy(to.unit.view(bytes), from.unit.view(bytes));
                    function.replace_equivalent(entity, copy);
                }
                _ => subtarget.target.simplify(&mut function, entity, live_flags),
            }
            if function.contains(entity) {
                let effects = function.effects(entity);
                if effects.contains(Effects::READS_FLAGS) || !live_flags.is_empty() {
                    live_flags = subtarget.target.live_flags_before(function.instruction(entity), effects, live_flags);
                }
                done = Some(entity);
            }
        }
    }
}
