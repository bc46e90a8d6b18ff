//! Peepholes and expansions that need to know the registers.

use clew_engine::{Effects, Entity, Function, Instruction, Opcode, Operand, Register};

use super::opcodes::*;
use super::registers::*;
use crate::finish::erase_repeated_comparison;

pub(super) fn simplify(function: &mut Function, entity: Entity) {
    let current = function.instruction(entity);
    match (current.opcode, current.operands()) {
        (JOIN_SINGLES, &[Operand::Register(both), Operand::Register(low), Operand::Register(high)]) => {
            // No input is in an odd register, so writing that first destroys neither.
            function.before(entity).emit(single_move(upper_half(both.unit), high));
            if both.unit == low.unit {
                function.erase(entity);
            } else {
                function.replace(entity, single_move(both.unit.view(4), low));
            }
        }
        (UPPER_SINGLE, &[Operand::Register(single), Operand::Register(both)]) => {
            function.replace(entity, single_move(single, upper_half(both.unit)));
        }
        // The epilogue, which goes just before the jump, would restore this register.
        (TAILJMPr, &[Operand::Register(target), ..]) if target == LINK || CALLEE_SAVED.contains(target.unit) => {
            function.before(entity).emit(instruction(MOVr, &[SCRATCH.into()], &[target.into()]));
            function.set_input(entity, 0, SCRATCH.into());
        }
        (CMPri, &[tested, Operand::Immediate(0), ..])
            if let Some((earlier, both)) = also_testing(function, entity, tested) =>
        {
            function.replace(earlier, both);
            function.erase(entity);
        }
        _ => erase_repeated_comparison(function, entity),
    }
}

/// The instruction just before a comparison with zero, and its form that makes the comparison needless.
fn also_testing(function: &Function, comparison: Entity, tested: Operand) -> Option<(Entity, Instruction)> {
    const FAMILIES: [(Opcode, Opcode); 6] =
        [(ADDri, ADDSri), (SUBri, SUBSri), (RSBri, RSBSri), (ANDri, ANDSri), (ORRri, ORRSri), (EORri, EORSri)];
    let earlier = function.previous(comparison)?;
    let plain = function.instruction(earlier);
    let row = TABLE.row(plain.opcode).filter(|_| plain.results() == [tested] && !is_predicated(plain))?;
    let opcode = TABLE.sibling(FAMILIES.iter().find(|pair| pair.0 == row.family)?.1, row.form)?;
    let inputs = &plain.inputs()[..row.declaration.details.test_position()?];
    let is_resolved = !matches!(inputs[0], Operand::Frame { .. }) && !is_predicated(function.instruction(comparison));
    (is_resolved && only_equality_is_read(function, comparison))
        .then(|| (earlier, instruction(opcode, plain.results(), inputs).like(plain)))
}

/// Arithmetic and logic set the zero flag as a comparison with zero would, but not the carry and overflow flags.
fn only_equality_is_read(function: &Function, comparison: Entity) -> bool {
    for entity in std::iter::successors(function.next(comparison), |&it| function.next(it)) {
        let (reader, effects) = (function.instruction(entity), function.effects(entity));
        if effects.contains(Effects::READS_FLAGS) {
            let position = TABLE.row(reader.opcode).and_then(|row| row.declaration.details.test_position());
            let equalities = [FlagTest::Equal.into(), FlagTest::NotEqual.into()];
            if !position.is_some_and(|position| equalities.contains(&reader.input(position))) {
                return false;
            }
        }
        if effects.intersects(Effects::WRITES_FLAGS | Effects::CALL) {
            break;
        }
    }
    true
}

fn single_move(destination: Register, source: Register) -> Instruction {
    instruction(VMOVS, &[destination.into()], &[source.into()])
}
