//! Every stage and its systems, in order.

use clew_engine::{Fault, Function, Pipeline, Stage, SystemEntry};

use crate::context::{Context, CurrentContext};
use crate::{allocate, analysis, collect, combine, diagnose, encode, erase, finish, fold, lower, read, select};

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
    (Load,     "load",                      Always,     read::load_function),
    // In this stage, so that no user's system and no MIR sees a lifetime marker.
    (Load,     "share_frame_objects",       Optimising, lower::share_frame_objects),
    (Load,     "estimate_frequencies",      Optimising, analysis::estimate_frequencies),

    // Unreachable IR may be irregular, so it goes before anything looks at it.
    (Lower,    "drop_unreachable_input",    Always,     erase::erase_unreachable_blocks),
    // While every frame object is one that the source declares.
    (Lower,    "protect_stack",             Always,     lower::protect_stack),
    // Legalising makes library calls and splits arguments, so the convention comes after it.
    (Lower,    "legalise",                  Always,     lower::legalise),
    (Lower,    "lower_switches",            Always,     lower::lower_switches),
    (Lower,    "apply_convention",          Always,     lower::apply_convention),

    (Combine,  "simplify",                  Optimising, combine::simplify),
    (Combine,  "fuse_conditions",           Always,     combine::fuse_conditions),
    // After those two, which may leave a constant where an address is expected.
    (Combine,  "form_addresses",            Always,     combine::form_addresses),
    (Combine,  "sink_computations",         Optimising, combine::sink_computations),

    (Select,   "select",                    Always,     select::select),

    // First, so that a constant in a loop stays in a register rather than becoming a memory operand.
    (Fold,     "share_constants",           Optimising, fold::share_constants),
    (Fold,     "fold_loads",                Optimising, fold::fold_loads),

    (Erase,    "erase_unreachable_blocks",  Always,     erase::erase_unreachable_blocks),
    (Erase,    "erase_dead_instructions",   Optimising, erase::erase_dead_instructions),

    (Allocate, "propagate_copies",          Optimising, allocate::propagate_copies),
    (Allocate, "split_at_region",           Optimising, finish::split_at_region),
    (Allocate, "allocate_registers",        Always,     allocate::allocate_registers),
    (Allocate, "fold_reloads",              Always,     fold::fold_reloads),

    (Finish,   "join_blocks",               Optimising, finish::join_blocks),
    // Before the frame, which saves the registers that the final instructions write.
    (Finish,   "simplify_machine_code",     Always,     finish::simplify_machine_code),
    // Before the frame too, while an access still names its object.
    (Finish,   "pair_accesses",             Optimising, fold::pair_accesses),
    (Finish,   "lay_out_frame",             Always,     finish::lay_out_frame),
    (Finish,   "expand_tail_calls",         Always,     finish::expand_tail_calls),
    // After the frame, so that epilogues merge; and merging after duplication, which it must not undo.
    (Finish,   "duplicate_tails",           Optimising, finish::duplicate_tails),
    (Finish,   "merge_tails",               Optimising, finish::merge_tails),
    // From here on a block may fall through to the next.
    (Finish,   "lay_out_blocks",            Always,     finish::lay_out_blocks),
    (Finish,   "add_sleds",                 Always,     finish::add_sleds),
    // After the sleds, since a mark must come before the one at the entry.
    (Finish,   "mark_indirect_targets",     Always,     finish::mark_indirect_targets),
    // After the sleds, which count the function's instructions and must not mark a body's return.
    (Finish,   "outline",                   Always,     finish::outline),
    // Last, so that nothing comes between a slot and its owner.
    (Finish,   "fill_delay_slots",          Always,     finish::fill_delay_slots),

    (Encode,   "encode",                    Always,     encode::encode),

    (Collect,  "collect_unwind_rows",       Always,     collect::collect_unwind_rows),
    (Collect,  "collect_exceptions",        Always,     collect::collect_exceptions),
    (Collect,  "collect_stack_maps",        Always,     collect::collect_stack_maps),
    (Collect,  "collect_sleds",             Always,     collect::collect_sleds),
    (Collect,  "collect_temperature",       Optimising, collect::collect_temperature),
    (Collect,  "diagnose",                  Always,     diagnose::diagnose),
    (Collect,  "collect_lines",             Always,     collect::collect_lines),
    (Collect,  "collect_scopes",            Always,     collect::collect_scopes),
    // After the scopes, which say where each variable is wanted.
    (Collect,  "collect_values",            Always,     collect::collect_values),
];

/// Clew's own systems.
pub(crate) fn standard() -> Pipeline {
    let mut pipeline = Pipeline::default();
    for &(stage, name, when, system) in SYSTEMS {
        let mut entry = SystemEntry::editing(stage, name, move |function| {
            let context = function.world().resource::<CurrentContext>().0.clone();
            system(function, &context)
        });
        entry.only_optimises = matches!(when, Optimising);
        pipeline.add(entry);
    }
    pipeline
}

/// Whether a pipeline that started as the standard one has had nothing added.
pub(crate) fn is_standard(pipeline: &Pipeline) -> bool {
    pipeline.systems().len() == SYSTEMS.len()
}

/// Whether a system is one of Clew's own.
pub(crate) fn is_own_system(name: &str) -> bool {
    SYSTEMS.iter().any(|&(_, own, ..)| own == name)
}
