//! Which variables get a slot in which a debugger finds them after their last use.
//!
//! A backtrace shows each caller at a call, where a value that the program no longer needs has lost its register. One
//! store, outside any loop, is little beside that call. The choice never depends on debug information.

use clew_engine::generic::G_LIFETIME_END;
use clew_engine::{Entity, Flow, FrameSlot, Function, Loops};
use clew_machine::Subtarget;

use super::pieces::Pieces;
use super::uses::{Kind, Uses};
use crate::edits::ends_badly;

const MAX_HOMES: usize = 16;
const MAX_STORES: u32 = 3;

/// Says whether a call will still be one after inlining.
pub(crate) type IsLasting<'ask> = &'ask mut dyn FnMut(&Function, Entity) -> bool;

/// What happens to an object, with each moment counted in the calls that the source has before it.
#[derive(Clone, Default)]
struct Story {
    last_access: u32,
    end: Option<u32>,
    stores: u32,
    /// Whether it has a scope. Any other is the front end's own, or a parameter, which its caller can often describe.
    is_variable: bool,
    is_stored_in_loop: bool,
}

/// The scalar objects that have the most calls between their last access and the end of their scope.
pub(super) fn choose(
    function: &Function,
    subtarget: &Subtarget,
    (flow, uses, pieces): (&Flow, &Uses, &Pieces),
    is_lasting: IsLasting,
) -> Vec<FrameSlot> {
    let (mut stories, mut calls) = (vec![Story::default(); uses.is_pinned.len()], 0);
    for block in function.blocks() {
        let is_rare = function.last(block).is_some_and(|last| ends_badly(function.instruction(last)));
        let mut waiting = uses.in_block(block).iter().peekable();
        for entity in function.instructions(block) {
            calls += u32::from(!is_rare && function.is_call(entity) && is_lasting(function, entity));
            while let Some(own) = waiting.next_if(|own| own.entity == entity) {
                let (story, instruction) = (&mut stories[own.slot.index()], function.instruction(entity));
                match own.kind {
                    Kind::Marker if instruction.opcode == G_LIFETIME_END => story.end = Some(calls),
                    Kind::Marker => story.is_variable = true,
                    Kind::Store(_) => {
                        story.is_stored_in_loop |= Loops::of(flow).depth(block) > 0;
                        (story.stores, story.last_access) = (story.stores + 1, calls);
                    }
                    _ => story.last_access = calls,
                }
            }
        }
    }
    let is_scalar = |slot| {
        let mut own = pieces.of_slot(slot);
        own.next().is_some_and(|only| pieces[only].ty.bytes() <= subtarget.pointer().bytes()) && own.next().is_none()
    };
    let suits = |story: &Story| story.is_variable && !story.is_stored_in_loop && story.stores <= MAX_STORES;
    let gain =
        |slot: FrameSlot| stories[slot.index()].end.unwrap_or(calls).saturating_sub(stories[slot.index()].last_access);
    let mut chosen: Vec<FrameSlot> = (0..stories.len())
        .map(FrameSlot::new)
        .filter(|&slot| gain(slot) > 0 && suits(&stories[slot.index()]) && is_scalar(slot))
        .collect();
    chosen.sort_by_key(|&slot| std::cmp::Reverse(gain(slot)));
    chosen.truncate(MAX_HOMES);
    chosen
}
