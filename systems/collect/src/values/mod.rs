//! Variable locations and call-site values: two readers of one analysis of the final code.
//!
//! 1. [`digest`] reduces the code to [`events`]: copies, definitions, clobbers, assignments and calls.
//! 2. [`machine`] finds which value each register and private slot holds on every path, and what each value is in
//!    terms of others. [`sources`] then says which value each debug ref means, with the help of [`twins`].
//! 3. [`bindings`] finds which ref is in force for each variable on every path.
//! 4. [`walk`] goes through the code once in address order. It has [`describe`] find a value at each call, and
//!    [`variables`] find one again whenever the place that a variable was using is overwritten.
//! 5. [`frame_edges`] takes away what is false of the frame in the prologue, the epilogues and tail calls.
//!
//! A description that fails says which [`obstacle`] it met. For `clew explain`, [`reasons`] traces those further.
//!
//! A value stands for the latest run of its definition. An older run can't be mistaken for it: the path that first
//! reaches the definition holds no such value, and both analyses keep only what is true on every path.
//!
//! States are [`versions`] of one vector, so the cost follows what changes, never variables times blocks.

mod bindings;
mod call_sites;
mod dataflow;
mod describe;
mod digest;
mod events;
mod expression;
mod frame_edges;
mod history;
mod machine;
mod obstacle;
mod reasons;
mod segments;
mod sources;
mod terms;
mod twins;
mod variable_table;
mod variables;
mod versions;
mod walk;

use bevy_ecs::prelude::{Res, ResMut};
use clew_engine::{BudgetNotes, Code, Function};
use clew_machine::compiled::{CompiledFunction, Placement};
use clew_machine::{Definition, Emit, Options, Subtarget};
use clew_module::metadata::Key;
pub use history::Write;
pub use obstacle::Obstacle;
pub use reasons::{Origin, Reason, Reasons};
use variable_table::VariableTable;

/// The `emissionKind` of a unit that wants variables and call sites.
const FULL_DEBUG: i64 = 1;

/// Finds the call sites, and for a function with full debug information the variables' locations and the call-site
/// values. If the world has [`Reasons`], it also says why each that is missing is. Needs the placed code, its
/// lines and its scopes.
#[expect(clippy::too_many_arguments, reason = "a system's parameters are its needs")]
pub fn collect_values(
    function: Code,
    subtarget: Res<Subtarget>,
    definition: Res<Definition>,
    options: Res<Options>,
    placement: Res<Placement>,
    mut compiled: ResMut<CompiledFunction>,
    mut notes: ResMut<BudgetNotes>,
    mut reasons: Option<ResMut<Reasons>>,
) {
    let compiled = &mut *compiled;
    compiled.call_sites = call_sites::without_values(&function, &placement);
    let unit = definition.item().subprogram.and_then(|id| definition.module.metadata.node(id).node(Key::Unit));
    let is_described = unit.is_some_and(|unit| unit.integer(Key::EmissionKind) == Some(FULL_DEBUG));
    if is_described || options.emit == Emit::Ron {
        let table = VariableTable::of(&function, &definition.module.metadata, &placement, &mut compiled.debug);
        let shattered = table.variables.iter().filter(|variable| variable.is_shattered).count();
        if shattered > 0 {
            notes.0.push(format!("{shattered} variables are in too many fragments to be described"));
        }
        let analysis = Analysis { function: &function, subtarget: &subtarget, placement: &placement, table: &table };
        // Unoptimised variables live in the frame, and a debugger needs no call-site value to find them.
        if subtarget.optimises || table.needs_tracking() {
            analysis.track(compiled, &mut notes, reasons.as_deref_mut());
        } else {
            analysis.locate_in_frame(compiled, reasons.as_deref_mut());
        }
        frame_edges::trim_locations(&function, &placement, &table, &compiled.call_sites, &mut compiled.debug);
    }
    if let Some(reasons) = &mut reasons {
        reasons.is_described = is_described;
    }
}

/// What both ways of finding locations start from.
struct Analysis<'function, 'world> {
    function: &'function Function<'world>,
    subtarget: &'function Subtarget,
    placement: &'function Placement,
    table: &'function VariableTable<'function>,
}

impl Analysis<'_, '_> {
    fn track(&self, compiled: &mut CompiledFunction, notes: &mut BudgetNotes, reasons: Option<&mut Reasons>) {
        let Self { function, subtarget, placement, table } = *self;
        let digest = digest::digest(function, subtarget, placement, table);
        let mut machine = machine::Machine::solve(&digest);
        let mut bindings = bindings::Bindings::solve(function, &digest, table, &mut machine);
        if machine.states.gave_up || bindings.states.gave_up {
            notes.0.push("its loops nest too deep to track values across their headers".to_owned());
        }
        let facts = describe::Facts { function, subtarget, digest: &digest, machine: &machine };
        let mut log = reasons.is_some().then(|| reasons::Log::new(table));
        walk::walk(facts, table, &mut bindings, &mut compiled.debug, &mut compiled.call_sites, log.as_mut());
        if let (Some(reasons), Some(log)) = (reasons, log) {
            *reasons = log.into_reasons(facts, table, &bindings);
        }
    }

    fn locate_in_frame(&self, compiled: &mut CompiledFunction, mut reasons: Option<&mut Reasons>) {
        variables::locate_in_frame(self.function, self.subtarget, self.table, &mut compiled.debug, |obstacle| {
            if let Some(reasons) = &mut reasons {
                reasons.variables.push(vec![(0, obstacle.map(Reason::Obstacle))]);
            }
        });
        let Some(reasons) = reasons else { return };
        for (call, site) in compiled.call_sites.iter().enumerate() {
            reasons.arguments.extend((0..site.arguments.len()).map(|argument| ((call, argument), Reason::Unanalysed)));
        }
    }
}
