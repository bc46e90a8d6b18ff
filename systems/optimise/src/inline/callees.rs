//! The functions of a module that may be inlined, each prepared when a worker first asks for it.
//!
//! A first look at a body finds which other candidates it calls, and gives up if it is large. Those are prepared before
//! it, but for any that can call it in turn, which stay calls. So what a function becomes depends neither on who asks
//! nor on when.

use std::sync::{Arc, OnceLock};

use bevy_ecs::prelude::{Resource, World};
use bevy_ecs::system::SystemState;
use clew_engine::{Edit, Function, GlobalId};
use clew_machine::{BranchHints, Definition, Options, Subtarget, TargetModule};
use clew_module::Inlining;
use clew_read::Declarations;
use rustc_hash::FxHashMap;

use super::policy::{Callee, MAX_COST, is_candidate};
use super::{direct_callee, inline};
use crate::control::{convert, rotate, thread};
use crate::erase::erase_unreachable;
use crate::fold::fold;
use crate::promote::promote;

/// How many instructions a body may have as it is loaded: most, one with `inlinehint`, and one that must be inlined.
const MAX_PLAIN_SIZE: usize = 250;
const MAX_ENCOURAGED_SIZE: usize = 1000;
const MAX_FORCED_SIZE: usize = 100_000;
/// A function in which more calls have been inlined stays a call itself.
const MAX_INLINED_CALLS: usize = 200;

/// Clones share what has been prepared.
#[derive(Resource, Clone)]
pub struct Callees(Arc<Shared>);

struct Shared {
    declarations: Declarations,
    options: Arc<Options>,
    /// By global.
    entries: Vec<Entry>,
}

#[derive(Default)]
struct Entry {
    /// The candidates that it calls.
    calls: OnceLock<Box<[GlobalId]>>,
    /// The first of the functions that all can call each other, of which it is one.
    cycle: OnceLock<GlobalId>,
    prepared: OnceLock<Option<Box<Callee>>>,
}

/// A worker's second world, in which it prepares callees.
#[derive(Resource, Default)]
pub struct Workshop(Option<Box<(World, SystemState<Edit<'static>>)>>);

/// A function on the path of Tarjan's search for cycles.
struct Visit<'shared> {
    calls: std::slice::Iter<'shared, GlobalId>,
    /// Its place on the stack of unfinished functions, and the lowest place that it is known to reach.
    place: usize,
    lowest: usize,
}

impl Callees {
    pub fn new(module: &TargetModule, declarations: &Declarations, options: &Arc<Options>) -> Self {
        let count = if options.optimise { module.globals.len() } else { 0 };
        let entries = std::iter::repeat_with(Entry::default).take(count).collect();
        Self(Arc::new(Shared { declarations: declarations.clone(), options: options.clone(), entries }))
    }

    pub(super) fn get(&self, id: GlobalId, module: &Arc<TargetModule>, workshop: &mut Workshop) -> Option<&Callee> {
        let shared = &*self.0;
        if !is_candidate(module, id, shared.options.is_for_jit) {
            return None;
        }
        if !shared.is_prepared(id) {
            shared.prepare_from(id, module, workshop);
        }
        shared.prepared(id)
    }
}

impl Shared {
    fn is_prepared(&self, id: GlobalId) -> bool {
        self.entries[id.index()].prepared.get().is_some()
    }

    fn prepared(&self, id: GlobalId) -> Option<&Callee> {
        self.entries[id.index()].prepared.get()?.as_deref()
    }

    /// Prepares a function and all that it calls, callees first.
    fn prepare_from(&self, root: GlobalId, module: &Arc<TargetModule>, workshop: &mut Workshop) {
        let (mut path, mut unfinished) = (Vec::<Visit>::new(), Vec::new());
        let mut places = FxHashMap::default();
        let mut next = Some(root);
        loop {
            if let Some(id) = next.take() {
                let place = unfinished.len();
                places.insert(id, place);
                unfinished.push(id);
                path.push(Visit { calls: self.first_look(id, module, workshop).iter(), place, lowest: place });
            }
            let Some(visit) = path.last_mut() else { return };
            if let Some(&callee) = visit.calls.next() {
                match places.get(&callee) {
                    Some(&place) => visit.lowest = visit.lowest.min(place),
                    None => next = Some(callee).filter(|&callee| !self.is_prepared(callee)),
                }
                continue;
            }
            let (place, lowest) = (visit.place, visit.lowest);
            path.pop();
            if let Some(caller) = path.last_mut().filter(|_| lowest < place) {
                caller.lowest = caller.lowest.min(lowest);
                continue;
            }
            let cycle = unfinished.split_off(place);
            cycle.iter().for_each(|member| _ = places.remove(member));
            self.prepare_cycle(&cycle, module, workshop);
        }
    }

    /// Another worker may have prepared some of the cycle, but only after it has marked all.
    fn prepare_cycle(&self, members: &[GlobalId], module: &Arc<TargetModule>, workshop: &mut Workshop) {
        let Some(&first) = members.iter().min() else { return };
        members.iter().for_each(|member| _ = self.entries[member.index()].cycle.set(first));
        for &id in members {
            self.entries[id.index()].prepared.get_or_init(|| {
                self.with_loaded(id, module, workshop, |function, subtarget, definition| {
                    self.optimise(function, subtarget, definition)
                })?
            });
        }
    }

    /// A function that calls no candidate is prepared at once.
    fn first_look(&self, id: GlobalId, module: &Arc<TargetModule>, workshop: &mut Workshop) -> &[GlobalId] {
        let entry = &self.entries[id.index()];
        entry.calls.get_or_init(|| {
            let look = |function: &mut Function, subtarget: &Subtarget, definition: &Definition| {
                let callees = function.call_sites().filter_map(|(call, _)| direct_callee(function, call));
                let mut calls: Vec<GlobalId> =
                    callees.filter(|&callee| is_candidate(module, callee, self.options.is_for_jit)).collect();
                calls.sort_unstable();
                calls.dedup();
                if calls.is_empty() {
                    _ = entry.prepared.set(self.optimise(function, subtarget, definition));
                }
                calls.into()
            };
            self.with_loaded(id, module, workshop, look).unwrap_or_else(|| {
                _ = entry.prepared.set(None);
                Box::default()
            })
        })
    }

    /// `None` if the body is too large, or has a fault. That is reported if the function is compiled.
    fn with_loaded<Outcome>(
        &self,
        id: GlobalId,
        module: &Arc<TargetModule>,
        workshop: &mut Workshop,
        work: impl FnOnce(&mut Function, &Subtarget, &Definition) -> Outcome,
    ) -> Option<Outcome> {
        let (subtarget, definition) =
            (Subtarget::of(module, id, &self.options), Definition { module: module.clone(), id });
        let limit = match definition.attributes().inlining {
            Inlining::Always => MAX_FORCED_SIZE,
            Inlining::Encouraged => MAX_ENCOURAGED_SIZE,
            _ => MAX_PLAIN_SIZE,
        };
        let (world, state) = &mut **workshop.0.get_or_insert_with(|| {
            let mut world = World::new();
            let state = SystemState::new(&mut world);
            Box::new((world, state))
        });
        Function::create(world, subtarget.machine.opcodes);
        let mut function = state.get_mut(world).expect("an edit can always be had");
        self.declarations.load_body(&mut function, &subtarget, &definition, &mut BranchHints::default(), limit).ok()?;
        Some(work(&mut function, &subtarget, &definition))
    }

    /// The steps of the stage that make code smaller, under the names of their systems.
    fn optimise(&self, function: &mut Function, subtarget: &Subtarget, definition: &Definition) -> Option<Box<Callee>> {
        let entry = &self.entries[definition.id.index()];
        let find = |callee: GlobalId| {
            let is_known = entry.calls.get()?.binary_search(&callee).is_ok();
            self.prepared(callee).filter(|_| is_known && self.entries[callee.index()].cycle.get() != entry.cycle.get())
        };
        let promote = |function: &mut Function| {
            function.announce_step("promote_frame_objects");
            subtarget.optimises && promote(function, subtarget, None).has_promoted
        };
        let fold = |function: &mut Function| {
            function.announce_step("fold_and_number");
            if subtarget.optimises { fold(function, definition) } else { erase_unreachable(function) }
        };
        if subtarget.optimises {
            rotate(function, subtarget);
        }
        promote(function);
        function.announce_step("inline_calls");
        let inlined_calls = inline(function, subtarget, definition, find).calls;
        fold(function);
        if inlined_calls > 0 && promote(function) {
            fold(function);
        }
        if subtarget.optimises && !subtarget.keeps_variables {
            function.announce_step("thread_jumps");
            if thread(function, &definition.module) {
                fold(function);
            }
            function.announce_step("convert_to_selects");
            convert(function, subtarget);
        }
        let callee = Callee::of(function, definition, inlined_calls)?;
        let is_forced = definition.attributes().inlining == Inlining::Always;
        let is_small = callee.cost <= MAX_COST && inlined_calls <= MAX_INLINED_CALLS;
        (is_small || is_forced && callee.size() <= MAX_FORCED_SIZE).then(|| Box::new(callee))
    }
}
