//! The marks that indirect calls and jumps must land on under `-fcf-protection` and `-mbranch-protection`.

use clew_engine::generic::G_FALLTHROUGH;
use clew_engine::{Block, Effects, Fault, Flags, Function, Instruction, Position, SourceLocation};

use crate::context::Context;
use crate::module::Protections;

pub(crate) fn mark_indirect_targets(function: &mut Function, context: &Context) -> Result<(), Fault> {
    if context.protections().is_empty() {
        return Ok(());
    }
    let forms = context.target.protection_forms().ok_or_else(|| {
        let message = format!("control-flow protection is not supported on {}", context.machine.triple);
        Fault::input(context.global().position, message)
    })?;
    if !context.protections().contains(Protections::MARKED_TARGETS) {
        return Ok(());
    }
    let mut is_target = vec![false; function.block_limit()];
    function.tables().jump_tables.iter().flatten().for_each(|block| is_target[block.index()] = true);
    // The unwinder and `longjmp` arrive by indirect jumps too.
    for call in function.calls().collect::<Vec<_>>() {
        if let Some(pad) = function.call_site(call).and_then(|info| info.landing_pad) {
            is_target[pad.index()] = true;
        }
        if function.instruction(call).flags.contains(Flags::RETURNS_TWICE) {
            function.after(call).emit(forms.jump_mark.clone());
        }
    }
    // A block without code has the address of the next, which takes its mark. Only debug refs may have kept it.
    let mut needs_mark = false;
    for block in function.blocks().collect::<Vec<_>>() {
        needs_mark |= is_target[block.index()] || function.facts(block).address.is_some();
        let only_forwards =
            function.first(block).is_none_or(|first| function.instruction(first).opcode == G_FALLTHROUGH);
        if needs_mark && !only_forwards {
            mark(function, block, forms.jump_mark.clone());
            needs_mark = false;
        }
    }
    if !(context.attributes().is_untracked && context.tracks_indirect_calls()) {
        mark(function, function.entry(), forms.call_mark.with_flags(Flags::FRAME_SETUP));
    }
    Ok(())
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
