//! The marks that indirect calls and jumps must land on under `-fcf-protection` and `-mbranch-protection`.

use bevy_ecs::prelude::{Query, Res};
use clew_engine::generic::G_FALLTHROUGH;
use clew_engine::{
    Block, CallSiteInfo, Edit, Effects, Entity, Fault, Flags, Function, Instruction, Position, SourceLocation,
};
use clew_machine::{Definition, Subtarget};
use clew_module::Protections;

/// Needs the final order of the blocks. Leaves a mark at the entry and wherever an indirect jump may arrive, if the
/// module asks for them. Fails if it asks for a protection that the target lacks.
pub fn mark_indirect_targets(
    mut function: Edit,
    calls: Query<(Entity, &CallSiteInfo)>,
    subtarget: Res<Subtarget>,
    definition: Res<Definition>,
) -> Result<(), Fault> {
    if subtarget.protections.is_empty() {
        return Ok(());
    }
    let forms = subtarget.target.protection_forms().ok_or_else(|| {
        let message = format!("control-flow protection is not supported on {}", subtarget.machine.triple);
        Fault::refusal(message)
    })?;
    if !subtarget.protections.contains(Protections::MARKED_TARGETS) {
        return Ok(());
    }
    let mut is_target = vec![false; function.block_limit()];
    for block in function.tables().jump_tables.iter().flatten() {
        is_target[block.index()] = true;
    }
    // The unwinder and `longjmp` arrive by indirect jumps too.
    for (call, info) in &calls {
        if let Some(pad) = info.landing_pad {
            is_target[pad.index()] = true;
        }
        if function.instruction(call).flags.contains(Flags::RETURNS_TWICE) {
            function.after(call).emit(forms.jump_mark.clone());
        }
    }
    mark_blocks(&mut function, &is_target, &forms.jump_mark);
    if !(definition.attributes().is_untracked && subtarget.tracks_indirect_calls()) {
        let entry = function.entry();
        mark(&mut function, entry, forms.call_mark.with_flags(Flags::FRAME_SETUP));
    }
    Ok(())
}

/// Marks the blocks that are targets, by id, and those whose address is taken.
fn mark_blocks(function: &mut Function, is_target: &[bool], jump_mark: &Instruction) {
    // A block without code has the address of the next, which takes its mark. Only debug refs may have kept it.
    let mut needs_mark = false;
    for block in function.blocks().collect::<Vec<_>>() {
        needs_mark |= is_target[block.index()] || function.facts(block).address.is_some();
        let only_forwards =
            function.first(block).is_none_or(|first| function.instruction(first).opcode == G_FALLTHROUGH);
        if needs_mark && !only_forwards {
            mark(function, block, jump_mark.clone());
            needs_mark = false;
        }
    }
}

/// The mark is the block's first byte, but comes after what says where values and the frame are on arrival.
fn mark(function: &mut Function, block: Block, mark: Instruction) {
    let is_in_the_way = |&entity: &_| {
        let effects = function.effects(entity);
        !effects.contains(Effects::NO_CODE) || effects.is_terminator()
    };
    let position = function.instructions(block).find(is_in_the_way).map_or(Position::End(block), Position::Before);
    function.insert(position, mark, SourceLocation::default());
}
