//! Every stage and its systems, in order. Each worker builds its schedules from this.

use std::sync::Arc;

use bevy_ecs::schedule::common_conditions::any_with_component;
use bevy_ecs::world::World;
use clew_collect as collect;
use clew_engine::Stage::*;
use clew_engine::{DeoptState, Fault, SystemEntry};
use clew_optimise::{self as optimise, has_more_to_fold, has_more_to_promote, may_reorder};
use clew_passes::{allocate, analysis, combine, encode, erase, finish, fold, lower, select};
use clew_read as read;

#[rustfmt::skip]
fn own_systems() -> Vec<SystemEntry> {
    vec![
        System::fallible(Load,     "load",                      read::load_function),
        // Without the optimiser these are in this stage, so that no user's system and no MIR sees a lifetime marker.
        System::new(     Load,     "promote_frame_objects",     optimise::promote_frame_objects).when_optimising(),
        System::new(     Load,     "share_frame_objects",       lower::share_frame_objects).when_optimising(),
        System::new(     Load,     "estimate_frequencies",      analysis::estimate_frequencies).when_optimising(),

        // While variables are in the frame, so that each joins at the new header under its own name.
        System::new(     Optimise, "rotate_loops",              optimise::rotate_loops).when_optimising(),
        // Before inlining, which favours calls with constant arguments.
        System::new(     Optimise, "promote_frame_objects",     optimise::promote_frame_objects).when_optimising(),
        System::new(     Optimise, "inline_calls",              optimise::inline_calls),
        System::new(     Optimise, "fold_and_number",           optimise::fold_and_number).when_optimising(),
        // Folding may have shown where an indirect call goes, or what an inlined one passes.
        System::new(     Optimise, "inline_calls",              optimise::inline_calls).when_optimising(),
        System::new(     Optimise, "fold_and_number",           optimise::fold_and_number).when_optimising().run_if(has_more_to_fold),
        System::new(     Optimise, "promote_frame_objects",     optimise::promote_frame_objects).when_optimising().run_if(has_more_to_promote),
        System::new(     Optimise, "answer_constant_tests",     optimise::answer_constant_tests),
        System::new(     Optimise, "fold_and_number",           optimise::fold_and_number).when_optimising().run_if(has_more_to_fold),
        System::new(     Optimise, "thread_jumps",              optimise::thread_jumps).when_optimising().run_if(may_reorder),
        // A test that was in a call, or in several blocks, may be in the header by now.
        System::new(     Optimise, "rotate_loops",              optimise::rotate_loops).when_optimising().run_if(may_reorder),
        System::new(     Optimise, "fold_and_number",           optimise::fold_and_number).when_optimising().run_if(has_more_to_fold),
        System::new(     Optimise, "convert_to_selects",        optimise::convert_to_selects).when_optimising().run_if(may_reorder),
        System::new(     Optimise, "hoist_invariants",          optimise::hoist_invariants).when_optimising().run_if(may_reorder),
        // After hoisting, which leaves the bases of addresses outside the loop.
        System::new(     Optimise, "reduce_induction_variables", optimise::reduce_induction_variables).when_optimising().run_if(may_reorder),
        System::new(     Optimise, "settle_placeholders",       optimise::settle_placeholders),
        // Inlined code has lifetime markers, whatever the caller's level.
        System::new(     Optimise, "share_frame_objects",       lower::share_frame_objects),
        System::new(     Optimise, "estimate_frequencies",      analysis::estimate_frequencies).when_optimising(),

        // Unreachable IR may be irregular, so it goes before anything looks at it.
        System::new(     Lower,    "drop_unreachable_input",    erase::erase_unreachable_blocks),
        System::new(     Lower,    "spread_dispatch",           optimise::spread_dispatch).when_optimising().run_if(may_reorder),
        // While every frame object is one that the source declares.
        System::new(     Lower,    "protect_stack",             lower::protect_stack),
        // Legalising makes library calls and splits arguments, so the convention comes after it.
        System::fallible(Lower,    "legalise",                  lower::legalise),
        System::new(     Lower,    "lower_switches",            lower::lower_switches),
        System::fallible(Lower,    "apply_convention",          lower::apply_convention),

        System::new(     Combine,  "merge_counters",            combine::merge_counters).when_optimising(),
        System::new(     Combine,  "simplify",                  combine::simplify).when_optimising(),
        System::new(     Combine,  "fuse_conditions",           combine::fuse_conditions),
        // After those two, which may leave a constant where an address is expected.
        System::new(     Combine,  "form_addresses",            combine::form_addresses),
        System::new(     Combine,  "sink_computations",         combine::sink_computations).when_optimising().run_if(may_reorder),

        System::fallible(Select,   "select",                    select::select),

        // First, so that a constant in a loop stays in a register rather than becoming a memory operand.
        System::new(     Fold,     "share_constants",           fold::share_constants).when_optimising(),
        System::new(     Fold,     "fold_loads",                fold::fold_loads).when_optimising(),

        System::new(     Erase,    "erase_unreachable_blocks",  erase::erase_unreachable_blocks),
        System::new(     Erase,    "erase_dead_instructions",   erase::erase_dead_instructions).when_optimising(),

        System::new(     Allocate, "propagate_copies",          allocate::propagate_copies).when_optimising(),
        System::new(     Allocate, "split_at_region",           finish::split_at_region).when_optimising(),
        System::fallible(Allocate, "allocate_registers",        allocate::allocate_registers),
        System::fallible(Allocate, "fold_reloads",              fold::fold_reloads),

        System::new(     Finish,   "join_blocks",               finish::join_blocks).when_optimising(),
        // Before the frame, which saves the registers that the final instructions write.
        System::new(     Finish,   "simplify_machine_code",     finish::simplify_machine_code),
        // Before the frame too, while an access still names its object.
        System::new(     Finish,   "pair_accesses",             fold::pair_accesses).when_optimising(),
        System::fallible(Finish,   "lay_out_frame",             finish::lay_out_frame),
        System::new(     Finish,   "expand_tail_calls",         finish::expand_tail_calls),
        System::new(     Finish,   "prepare_transfers",         finish::prepare_transfers),
        // After the frame, so that epilogues merge; and merging after duplication, which it must not undo.
        System::new(     Finish,   "duplicate_tails",           finish::duplicate_tails).when_optimising(),
        System::new(     Finish,   "merge_tails",               finish::merge_tails).when_optimising().run_if(may_reorder),
        // From here on a block may fall through to the next.
        System::new(     Finish,   "lay_out_blocks",            finish::lay_out_blocks),
        System::fallible(Finish,   "add_sleds",                 finish::add_sleds),
        // After the sleds, since a mark must come before the one at the entry.
        System::fallible(Finish,   "mark_indirect_targets",     finish::mark_indirect_targets),
        System::fallible(Finish,   "add_requested_code",        finish::add_requested_code),
        // After the sleds, which count the function's instructions and must not mark a body's return.
        System::fallible(Finish,   "outline",                   finish::outline),
        // Last, so that nothing comes between a slot and its owner.
        System::new(     Finish,   "fill_delay_slots",          finish::fill_delay_slots),

        System::fallible(Encode,   "encode",                    encode::encode),

        System::new(     Collect,  "collect_unwind_rows",       collect::collect_unwind_rows),
        System::fallible(Collect,  "collect_exceptions",        collect::collect_exceptions),
        System::fallible(Collect,  "collect_stack_maps",        collect::collect_stack_maps).run_if(any_with_component::<DeoptState>),
        System::new(     Collect,  "collect_sleds",             collect::collect_sleds),
        System::new(     Collect,  "collect_temperature",       collect::collect_temperature).when_optimising(),
        System::fallible(Collect,  "diagnose",                  collect::diagnose),
        System::new(     Collect,  "collect_lines",             collect::collect_lines),
        System::new(     Collect,  "collect_scopes",            collect::collect_scopes),
        // After the scopes, which say where each variable is wanted.
        System::new(     Collect,  "collect_values",            collect::collect_values),
    ]
}

type System = SystemEntry;

/// Something that a user wants done to a world.
pub(crate) type Preparation = Arc<dyn Fn(&mut World) + Send + Sync>;

/// What a user has added to Clew's own systems.
#[derive(Clone, Default)]
pub(crate) struct Additions {
    pub systems: Vec<SystemEntry>,
    pub for_each_world: Vec<Preparation>,
    pub for_each_function: Vec<Preparation>,
}

/// The systems in the order that they run. A system's place in it is its *turn*.
pub(crate) struct Pipeline {
    pub systems: Vec<SystemEntry>,
    /// By turn: whether the system is one of Clew's own.
    pub is_own: Vec<bool>,
    pub additions: Additions,
}

impl Pipeline {
    /// Fails if a user's system asks for a place that there isn't.
    pub fn with(additions: &Additions, has_optimiser: bool) -> Result<Self, Fault> {
        let mut systems = own_systems();
        // The optimise stage has its own turns for what follows loading.
        systems.retain(|system| {
            if has_optimiser { system.stage != Load || system.name == "load" } else { system.stage != Optimise }
        });
        let mut pipeline = Self { is_own: vec![true; systems.len()], systems, additions: additions.clone() };
        let mut waiting: Vec<&SystemEntry> = additions.systems.iter().collect();
        // A system may name one that was added after it.
        while let Some(&first) = waiting.first() {
            let ready = waiting.iter().position(|system| pipeline.unknown_neighbour(system).is_none());
            let Some(system) = ready.map(|place| waiting.remove(place)) else {
                let (name, stage) = (&first.name, first.stage);
                let neighbour = pipeline.unknown_neighbour(first).unwrap_or_default();
                let problem = format!("no system of its stage, `{stage}`, is called that");
                return Err(Fault::refusal(format!("system `{name}` can't run beside `{neighbour}`: {problem}")));
            };
            let turn = pipeline.turn_for(system)?;
            pipeline.systems.insert(turn, system.clone());
            pipeline.is_own.insert(turn, false);
        }
        Ok(pipeline)
    }

    /// The turn that follows the last system of a stage.
    pub fn end_of(&self, stage: clew_engine::Stage) -> usize {
        self.systems.partition_point(|system| system.stage <= stage)
    }

    fn turn_for(&self, system: &SystemEntry) -> Result<usize, Fault> {
        let latest = system.successor.as_ref().and_then(|name| self.turn_of(system, name));
        let Some(predecessor) = system.predecessor.as_ref().and_then(|name| self.turn_of(system, name)) else {
            return Ok(latest.unwrap_or_else(|| self.end_of(system.stage)));
        };
        if latest.is_some_and(|latest| latest <= predecessor) {
            let problem = "must run after a system and before one that comes no later";
            return Err(Fault::refusal(format!("system `{}` {problem}", system.name)));
        }
        // Those that follow one system run in the order that they were added.
        let siblings =
            self.systems[predecessor + 1..].iter().take_while(|other| other.predecessor == system.predecessor);
        Ok((predecessor + 1 + siblings.count()).min(latest.unwrap_or(usize::MAX)))
    }

    fn turn_of(&self, asking: &SystemEntry, name: &str) -> Option<usize> {
        self.systems.iter().position(|other| other.stage == asking.stage && other.name == name)
    }

    fn unknown_neighbour<'system>(&self, system: &'system SystemEntry) -> Option<&'system str> {
        let mut names = system.predecessor.iter().chain(&system.successor).map(|name| &**name);
        names.find(|name| self.turn_of(system, name).is_none())
    }
}
