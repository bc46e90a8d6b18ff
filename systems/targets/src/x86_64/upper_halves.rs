//! `vzeroupper`. While the upper half of any `ymm` register is in use, code without AVX runs many times slower, so
//! they are cleared before other code runs.

use clew_engine::generic::INLINEASM;
use clew_engine::{Block, Effects, Entity, Flow, Function, Instruction, Operand};

use super::opcodes::VZEROUPPER;
use super::registers::XMM;

/// Needs allocated instructions. No call preserves an upper half, so none is live where this clears them.
pub(super) fn clear_upper_halves(function: &mut Function) {
    let flow = Flow::of(function);
    let mut arrives_dirty = vec![false; function.block_limit()];
    let mut waiting = flow.reverse_postorder().to_vec();
    while let Some(block) = waiting.pop() {
        if walk(function, block, arrives_dirty[block.index()], &mut Vec::new()) {
            waiting.extend(
                flow.successors(block).iter().filter(|next| !std::mem::replace(&mut arrives_dirty[next.index()], true)),
            );
        }
    }
    let mut transfers = Vec::new();
    for &block in flow.reverse_postorder() {
        walk(function, block, arrives_dirty[block.index()], &mut transfers);
    }
    for transfer in transfers {
        // To a debugger, whatever these held is gone.
        let read = function.instruction(transfer).read_units();
        let cleared: Vec<_> =
            XMM.iter().filter(|&&unit| !read.contains(unit)).map(|unit| Operand::Implicit(unit.view(32))).collect();
        function.before(transfer).emit(Instruction::new(VZEROUPPER, &cleared, &[]));
    }
}

/// Says whether upper halves are in use at a block's end, and notes the calls and returns that must clear them.
fn walk(function: &Function, block: Block, mut is_dirty: bool, transfers: &mut Vec<Entity>) -> bool {
    let is_wide = |operand: &Operand| operand.register().is_some_and(|register| register.bytes > 16);
    for entity in function.instructions(block) {
        let instruction = function.instruction(entity);
        if function.effects_of(instruction).intersects(Effects::CALL | Effects::RETURN) {
            if is_dirty && !instruction.inputs().iter().any(is_wide) {
                transfers.push(entity);
            }
            is_dirty = instruction.results().iter().any(is_wide);
        } else if instruction.opcode == INLINEASM
            || !function.effects_of(instruction).contains(Effects::NO_CODE)
            || instruction.opcode == clew_engine::generic::LIVE_IN
        {
            is_dirty |= instruction.operands().iter().any(is_wide);
        }
    }
    is_dirty
}
