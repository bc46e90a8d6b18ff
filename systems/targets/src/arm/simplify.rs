//! Peepholes and expansions that need to know the registers.

use clew_engine::{Entity, Function, Instruction, Opcode, Operand, Register};
use clew_machine::shared::erase_repeated_comparison;
use clew_machine::{Flagging, StatusFlags};

use super::Arm;
use super::opcodes::*;
use super::registers::*;

pub(super) fn simplify(function: &mut Function, entity: Entity, live_flags: StatusFlags) {
    let current = function.instruction(entity);
    match (current.opcode, current.operands()) {
        (JOIN_SINGLES, &[Operand::Register(both), Operand::Register(low), Operand::Register(high)]) => {
            // No input is in an odd register, so writing that first destroys neither.
            function.before(entity).emit(single_move(upper_half(both.unit), high));
            if both.unit == low.unit {
                function.erase(entity);
            } else {
                function.replace_equivalent(entity, single_move(both.unit.view(4), low));
            }
        }
        (UPPER_SINGLE, &[Operand::Register(single), Operand::Register(both)]) => {
            function.replace_equivalent(entity, single_move(single, upper_half(both.unit)));
        }
        // The epilogue, which goes just before the jump, would restore this register.
        (TAILJMPr, &[Operand::Register(target), ..]) if target == LINK || CALLEE_SAVED.contains(target.unit) => {
            function.before(entity).emit(instruction(MOVr, &[SCRATCH.into()], &[target.into()]));
            function.set_equivalent_input(entity, 0, SCRATCH.into());
        }
        (CMPri, &[tested, Operand::Immediate(0), ..])
            if let Some((earlier, both)) = also_testing(function, entity, tested, live_flags) =>
        {
            function.replace_equivalent(earlier, both);
            function.erase(entity);
        }
        _ => erase_repeated_comparison(function, entity),
    }
}

/// The instruction just before a comparison with zero, and its form that makes the comparison needless.
fn also_testing(
    function: &Function,
    comparison: Entity,
    tested: Operand,
    live_flags: StatusFlags,
) -> Option<(Entity, Instruction)> {
    const FAMILIES: [(Opcode, Opcode); 6] =
        [(ADDri, ADDSri), (SUBri, SUBSri), (RSBri, RSBSri), (ANDri, ANDSri), (ORRri, ORRSri), (EORri, EORSri)];
    let earlier = function.previous(comparison)?;
    let plain = function.instruction(earlier);
    if plain.results() != [tested] || is_predicated(plain) {
        return None;
    }
    let row = TABLE.row(plain.opcode)?;
    let &(_, setting_flags) = FAMILIES.iter().find(|&&(family, _)| family == row.family)?;
    let opcode = TABLE.sibling(setting_flags, row.form)?;
    let inputs = &plain.inputs()[..row.declaration.details.test_position()?];
    let is_resolved = !matches!(inputs[0], Operand::Frame { .. }) && !is_predicated(function.instruction(comparison));
    let both = instruction(opcode, plain.results(), inputs).like(plain);
    let agreed = Arm.flags_written(&both).agreement(Arm.flags_written(function.instruction(comparison)));
    (is_resolved && agreed.contains(live_flags)).then_some((earlier, both))
}

fn single_move(destination: Register, source: Register) -> Instruction {
    instruction(VMOVS, &[destination.into()], &[source.into()])
}
