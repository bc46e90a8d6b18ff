//! Every stage and its systems, in order.

use clew_engine::{Fault, Function, Pipeline, Stage, SystemEntry};

use crate::context::{Context, CurrentContext};
use crate::{collect, lower, read, select};

type System = fn(&mut Function, &Context) -> Result<(), Fault>;

/// Which functions a system runs on.
#[derive(Clone, Copy)]
enum When {
    Always,
    /// At -O2, unless the function is `optnone`.
    Optimising,
}

use Stage::*;
use When::*;

#[rustfmt::skip]
const SYSTEMS: &[(Stage, &str, When, System)] = &[
    (Load,     "load",                Always,     read::load_function),

    (Lower,    "legalise",            Always,     lower::legalise),
    (Lower,    "lower_switches",      Always,     lower::lower_switches),

    (Select,   "select",              Always,     select::select),

    (Collect,  "collect_unwind_rows", Always,     collect::collect_unwind_rows),
    (Collect,  "collect_lines",       Always,     collect::collect_lines),
    (Collect,  "collect_scopes",      Always,     collect::collect_scopes),
];

/// Clew's own systems.
pub(crate) fn standard() -> Pipeline {
    let mut pipeline = Pipeline::default();
    for &(stage, name, when, system) in SYSTEMS {
        pipeline.add(SystemEntry::editing(stage, name, move |function| {
            let context = function.world().resource::<CurrentContext>().0.clone();
            match when {
                Optimising if !context.optimises() => Ok(()),
                _ => system(function, &context),
            }
        }));
    }
    pipeline
}
