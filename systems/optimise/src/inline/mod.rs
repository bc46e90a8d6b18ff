//! Inlining.
//!
//! The [`callees`] of a module are loaded again and optimised once, with their own calls inlined, and kept as plain data
//! that all workers share. The [`policy`] says which calls take a copy, and [`splice`] puts it in.

mod callees;
mod policy;
mod splice;

use bevy_ecs::prelude::{Res, ResMut};
pub use callees::{Callees, Workshop};
use clew_engine::generic::G_CALL;
use clew_engine::{BudgetNotes, EditInPlace, Entity, Flags, Flow, Function, GlobalId, Loops, Symbol};
use clew_machine::{Definition, Subtarget};
use policy::{Callee, Site};

use crate::Leads;

/// Only what is smaller than its call is inlined into a function that has grown by this factor and this much more, and
/// nothing into one of the last size.
const MAX_GROWTH: usize = 3;
const FREE_INSTRUCTIONS: usize = 2000;
const MAX_INSTRUCTIONS: usize = 1 << 20;

/// Needs generic instructions. Leaves a copy of its callee in place of each call that asks for one or is worth one.
pub fn inline_calls(
    mut function: EditInPlace,
    subtarget: Res<Subtarget>,
    definition: Res<Definition>,
    callees: Res<Callees>,
    mut workshop: ResMut<Workshop>,
    mut leads: ResMut<Leads>,
    mut notes: ResMut<BudgetNotes>,
) {
    let outcome =
        inline(&mut function, &subtarget, &definition, |id| callees.get(id, &definition.module, &mut workshop));
    leads.to_fold |= outcome.calls > 0;
    leads.to_promote |= outcome.calls > 0;
    if outcome.is_full {
        notes.0.push("it has grown too much for more calls to be inlined".to_owned());
    }
}

/// Whether a call is sure not to be inlined.
pub(crate) fn stays_call(
    function: &Function,
    call: Entity,
    definition: &Definition,
    callees: &Callees,
    workshop: &mut Workshop,
) -> bool {
    direct_callee(function, call).is_none_or(|id| callees.get(id, &definition.module, workshop).is_none())
}

#[derive(Default)]
struct Outcome {
    /// With those that were inlined in them.
    calls: usize,
    is_full: bool,
}

fn inline<'callees>(
    function: &mut Function,
    subtarget: &Subtarget,
    definition: &Definition,
    mut find: impl FnMut(GlobalId) -> Option<&'callees Callee>,
) -> Outcome {
    let flow = Flow::of(function);
    let mut chosen = Vec::new();
    let (mut outcome, mut size) = (Outcome::default(), function.instruction_count());
    let limit = MAX_GROWTH * size + FREE_INSTRUCTIONS;
    for &block in flow.reverse_postorder() {
        for (call, id) in
            function.instructions(block).filter_map(|entity| Some((entity, direct_callee(function, entity)?)))
        {
            let is_forced = policy::is_forced(function, call, &definition.module, id);
            let Some(callee) = (id != definition.id && (is_forced || subtarget.optimises)).then(|| find(id)).flatten()
            else {
                continue;
            };
            let site = Site { function, subtarget, definition, call, is_in_loop: Loops::of(&flow).depth(block) > 0 };
            if !site.allows(callee, is_forced) || !is_forced && !site.is_worth(callee) {
                continue;
            }
            if size > MAX_INSTRUCTIONS || size > limit && !is_forced && !site.shrinks_by(callee) {
                outcome.is_full = true;
                continue;
            }
            size += callee.size();
            chosen.push((call, callee));
        }
    }
    // From last to first, so that splitting a block moves no instruction twice.
    for (call, callee) in chosen.into_iter().rev() {
        if policy::shares_personality(function, definition, callee) {
            splice::splice(function, subtarget, definition, call, callee);
            outcome.calls += 1 + callee.inlined_calls;
        }
    }
    outcome
}

/// The function of the module that a call goes to, unless the call must stay one.
#[inline]
fn direct_callee(function: &Function, entity: Entity) -> Option<GlobalId> {
    if !function.is_call(entity) {
        return None;
    }
    let call = function.instruction(entity);
    let must_stay = call.flags.intersects(Flags::NO_INLINE | Flags::MUST_TAIL | Flags::RETURNS_TWICE);
    match function.call_site(entity)?.callee? {
        Symbol::Global(id) if call.opcode == G_CALL && !must_stay && !function.is_patch_area(entity) => Some(id),
        _ => None,
    }
}
