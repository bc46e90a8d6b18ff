//! The end of the opcodes that only this stage sees.

use clew_engine::generic::*;
use clew_engine::{EditInPlace, Entity, Flags, Function, Instruction, Signature, Symbol};

use crate::edits::substitute;

/// Needs all inlining and folding done. Leaves a call for each `G_RESUME`, a constant for each `G_SELECTOR`, and its
/// source for each `G_FREEZE`.
pub fn settle_placeholders(mut function: EditInPlace) {
    let is_pending = |&entity: &Entity| matches!(function.instruction(entity).opcode, G_RESUME | G_SELECTOR | G_FREEZE);
    for entity in function.all_instructions().filter(is_pending).collect::<Vec<_>>() {
        let instruction = function.instruction(entity).clone();
        match (instruction.opcode, instruction.value(), instruction.input(0)) {
            (G_FREEZE, Some(value), source) => substitute(&mut function, value, source),
            (G_SELECTOR, Some(value), caught) => {
                let ty = if let Some(Symbol::Global(id)) = caught.as_symbol() { Some(id) } else { None };
                let selector = function.tables_mut().selector(ty);
                substitute(&mut function, value, i64::from(selector).into());
            }
            _ => resume(&mut function, entity, &instruction),
        }
        function.erase(entity);
    }
}

fn resume(function: &mut Function, entity: Entity, instruction: &Instruction) {
    let signature = function.tables_mut().signature(Signature::new(&[instruction.ty], &[]));
    let call = Instruction::new(G_CALL, &[], &[signature, instruction.input(0), instruction.input(1)]);
    let mut builder = function.before(entity);
    builder.emit_call(call.with_flags(Flags::NO_RETURN));
    builder.effect(G_UNREACHABLE, &[]);
}
