//! What the hooks cost: calls erased and replaced through the edit API, beside the same edits on a plain list whose
//! side table is updated by hand, as a back end without hooks would.
#![allow(missing_docs, reason = "criterion's macros make public functions")]

use std::collections::HashMap;

use clew_engine::bevy_ecs::world::World;
use clew_engine::generic::{G_LOWERED_CALL, G_TRAP};
use clew_engine::{CallSiteInfo, Entity, Function, Instruction, Operand, Position, SourceLocation};
use criterion::{BatchSize, Criterion, Throughput, criterion_group, criterion_main};

const CALLS: usize = 10_000;

fn call(target: i64) -> Instruction {
    Instruction::new(G_LOWERED_CALL, &[], &[Operand::Immediate(target)])
}

fn with_hooks() -> (World, Vec<Entity>) {
    let mut world = World::new();
    let mut function = Function::create(&mut world, &[]);
    let end = Position::End(function.new_block(None, 1.0));
    let add = |_| function.insert_call(end, call(0), SourceLocation::default(), CallSiteInfo::default());
    let calls = (0..CALLS).map(add).collect();
    drop(function);
    (world, calls)
}

/// A doubly linked list in an arena, and call-site info keyed by position in the arena.
struct ByHand {
    nodes: Vec<(Option<Instruction>, usize, usize)>,
    call_sites: HashMap<usize, CallSiteInfo>,
}

impl ByHand {
    fn new() -> Self {
        let nodes = (0..CALLS).map(|at| (Some(call(0)), (at + CALLS - 1) % CALLS, (at + 1) % CALLS)).collect();
        Self { nodes, call_sites: (0..CALLS).map(|at| (at, CallSiteInfo::default())).collect() }
    }

    fn erase(&mut self, at: usize) {
        let (_, previous, next) = std::mem::take(&mut self.nodes[at]);
        (self.nodes[previous].2, self.nodes[next].1) = (next, previous);
        self.call_sites.remove(&at);
    }

    fn replace(&mut self, at: usize, new: Instruction) {
        if new.opcode != G_LOWERED_CALL {
            self.call_sites.remove(&at);
        }
        self.nodes[at].0 = Some(new);
    }
}

fn edits(criterion: &mut Criterion) {
    let replacements = [
        ("erase", None),
        ("replace_by_call", Some(call(1))),
        ("replace_by_other", Some(Instruction::new(G_TRAP, &[], &[]))),
    ];
    for (name, replacement) in replacements {
        let mut group = criterion.benchmark_group(name);
        group.throughput(Throughput::Elements(CALLS as u64));
        let edit_with_hooks = |(world, calls): &mut (World, Vec<Entity>)| {
            let mut function = Function::of(world);
            calls.iter().for_each(|&entity| match &replacement {
                Some(new) => function.replace_equivalent(entity, new.clone()),
                None => function.erase(entity),
            });
        };
        let edit_by_hand = |list: &mut ByHand| {
            (0..CALLS).for_each(|at| match &replacement {
                Some(new) => list.replace(at, new.clone()),
                None => list.erase(at),
            });
        };
        group.bench_function("hooks", |bencher| {
            bencher.iter_batched_ref(with_hooks, edit_with_hooks, BatchSize::LargeInput)
        });
        group.bench_function("by_hand", |bencher| {
            bencher.iter_batched_ref(ByHand::new, edit_by_hand, BatchSize::LargeInput)
        });
    }
}

criterion_group!(benches, edits);
criterion_main!(benches);
