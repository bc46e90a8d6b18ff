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
//! States are [`shared_vector`]s, so the cost follows what changes, never variables times blocks.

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
mod shared_vector;
mod sources;
mod terms;
mod twins;
mod variable_table;
mod variables;
mod walk;

use clew_engine::{Fault, Function};
pub(crate) use history::Write;
pub(crate) use obstacle::Obstacle;
pub(crate) use reasons::{Origin, Reason, Reasons};

use crate::Emit;
use crate::compiled::CompiledFunction;
use crate::context::Context;
use crate::module::metadata::Key;
use crate::timings::BudgetNotes;

/// The `emissionKind` of a unit that wants variables and call sites.
const FULL_DEBUG: i64 = 1;

pub(crate) fn collect_values(function: &mut Function, context: &Context) -> Result<(), Fault> {
    let mut call_sites = call_sites::without_values(function);
    let mut records = std::mem::take(&mut function.resource_mut::<CompiledFunction>().debug);
    let unit = context.item().subprogram.and_then(|it| context.module.metadata.node(it).node(Key::Unit));
    let is_described = unit.is_some_and(|unit| unit.integer(Key::EmissionKind) == Some(FULL_DEBUG));
    let mut notes = Vec::new();
    let mut reasons = function.world().contains_resource::<Reasons>().then(Reasons::default);
    if is_described || context.options.emit == Emit::Ron {
        let table = variable_table::VariableTable::of(function, context, &mut records);
        if let count @ 1.. = table.variables.iter().filter(|variable| variable.is_shattered).count() {
            notes.push(format!("{count} variables are in too many fragments to be described"));
        }
        // Unoptimised variables live in the frame, and a debugger needs no call-site value to find them.
        if context.optimises() || table.needs_tracking() {
            let digest = digest::digest(function, context, &table);
            let mut machine = machine::Machine::solve(&digest);
            let mut bindings = bindings::Bindings::solve(function, &digest, &table, &mut machine);
            if machine.states.gave_up || bindings.states.gave_up {
                notes.push("its loops nest too deep to track values across their headers".to_owned());
            }
            let facts = describe::Facts { function, context, digest: &digest, machine: &machine };
            let mut log = reasons.is_some().then(|| reasons::Log::new(&table));
            walk::walk(facts, &table, &mut bindings, &mut records, &mut call_sites, log.as_mut());
            reasons = log.map(|log| log.into_reasons(facts, &table, &bindings));
        } else {
            variables::locate_in_frame(function, context, &table, &mut records, |obstacle| {
                reasons.iter_mut().for_each(|it| it.variables.push(vec![(0, obstacle.map(Reason::Obstacle))]));
            });
            if let Some(reasons) = &mut reasons {
                let arguments = call_sites
                    .iter()
                    .enumerate()
                    .flat_map(|(call, site)| (0..site.arguments.len()).map(move |it| (call, it)));
                reasons.arguments.extend(arguments.map(|argument| (argument, Reason::Unanalysed)));
            }
        }
        frame_edges::trim_locations(function, &table, &call_sites, &mut records);
    }
    if let Some(reasons) = reasons {
        *function.resource_mut() = Reasons { is_described, ..reasons };
    }
    function.resource_mut::<BudgetNotes>().0.extend(notes);
    let compiled = function.resource_mut::<CompiledFunction>();
    (compiled.debug, compiled.call_sites) = (records, call_sites);
    Ok(())
}
