//! Switches become jump tables, bit tests and comparisons, under a search tree that is balanced by frequency.

use std::ops::{Range, RangeInclusive};

use bevy_ecs::prelude::Res;
use clew_engine::Condition::{self, *};
use clew_engine::generic::*;
use clew_engine::{Block, Builder, Edit, Entity, Function, Instruction, Operand, Symbol, Type, sign_extend};
use clew_machine::{Definition, Subtarget};
use clew_module::FunctionAttributes;
use rustc_hash::FxHashMap;

const MIN_TABLE_CASES: usize = 4;
/// How many table entries a case may cost.
const MAX_SPARSENESS: i128 = 10;
const MAX_SPARSENESS_FOR_SIZE: i128 = 3;
/// A case counts as one for each of its values up to this many, which keeps tables linear in the input.
const MAX_COUNTED_VALUES: i128 = 4;
/// How many comparisons bit tests for one, two and three targets must save.
const MIN_COMPARISONS_FOR_BIT_TESTS: [usize; 3] = [3, 5, 6];
/// Up to this many clusters are tried in turn rather than searched.
const MAX_CHAIN: usize = 3;

/// Consecutive values with one target.
#[derive(Clone, Copy)]
struct Case {
    low: i64,
    high: i64,
    target: Block,
    weight: f64,
}

/// Neighbouring cases that are told apart in one step.
#[derive(Clone, Copy)]
struct Cluster<'cases> {
    cases: &'cases [Case],
    is_table: bool,
}

impl Cluster<'_> {
    fn values(self) -> RangeInclusive<i64> {
        self.cases[0].low..=self.cases[self.cases.len() - 1].high
    }

    fn weight(self) -> f64 {
        self.cases.iter().map(|case| case.weight).sum()
    }
}

/// Needs each `G_SWITCH` at `i32` or the word, as legalising leaves it. Leaves none, but new blocks that end in
/// `G_BRCMP` or `G_BRJT`.
pub fn lower_switches(mut function: Edit, subtarget: Res<Subtarget>, definition: Res<Definition>) {
    let ends = function.blocks().filter_map(|block| function.last(block));
    let switches: Vec<Entity> = ends.filter(|&last| function.instruction(last).opcode == G_SWITCH).collect();
    for entity in switches {
        lower_switch(&mut function, &subtarget, definition.attributes(), entity);
    }
}

fn lower_switch(function: &mut Function, subtarget: &Subtarget, attributes: &FunctionAttributes, entity: Entity) {
    let switch = function.instruction(entity);
    let Some(default) = switch.input(1).block() else { return };
    let cases = sorted_cases(function, switch, default);
    let block = function.block_of(entity);
    let total_weight: f64 = cases.iter().map(|case| case.weight).sum();
    let mut search = Search {
        block,
        value: switch.input(0),
        ty: switch.ty,
        word: subtarget.pointer(),
        default,
        is_exhaustive: function.first(default).is_some_and(|first| function.instruction(first).opcode == G_UNREACHABLE),
        frequency_per_weight: f64::from(function.facts(block).frequency) / total_weight,
        builder: function.before(entity),
    };
    search.emit(&clusters(&cases, subtarget, attributes));
    function.erase(entity);
}

/// The cases that don't go to the default, with neighbours merged. Each has a share of its target's frequency.
fn sorted_cases(function: &Function, switch: &Instruction, default: Block) -> Vec<Case> {
    let pair = |pair: &[Operand]| Some((sign_extend(pair[0].immediate()?, switch.ty.bits()), pair[1].block()?));
    let mut pairs: Vec<_> =
        switch.inputs()[2..].chunks_exact(2).filter_map(pair).filter(|&(_, target)| target != default).collect();
    pairs.sort_by_key(|&(value, _)| value);
    pairs.dedup_by_key(|&mut (value, _)| value);
    let mut counts = FxHashMap::<Block, u32>::default();
    for &(_, target) in &pairs {
        *counts.entry(target).or_default() += 1;
    }
    let mut cases = Vec::<Case>::new();
    for (value, target) in pairs {
        let weight = f64::from(function.facts(target).frequency.max(f32::MIN_POSITIVE)) / f64::from(counts[&target]);
        match cases.last_mut().filter(|last| last.target == target && last.high + 1 == value) {
            Some(last) => {
                last.high = value;
                last.weight += weight;
            }
            None => cases.push(Case { low: value, high: value, target, weight }),
        }
    }
    cases
}

/// Takes from the front the longest table or bit test that pays, or else one case, until none is left.
fn clusters<'cases>(
    cases: &'cases [Case],
    subtarget: &Subtarget,
    attributes: &FunctionAttributes,
) -> Vec<Cluster<'cases>> {
    let density = Density::of(cases, if attributes.prefers_size { MAX_SPARSENESS_FOR_SIZE } else { MAX_SPARSENESS });
    let mut clusters = Vec::new();
    let mut start = 0;
    while start < cases.len() {
        let in_table = if attributes.no_jump_tables { 0 } else { density.longest_run(start) };
        let in_bit_test = bit_test_length(&cases[start..], subtarget.pointer().bits());
        let is_table = in_table >= MIN_TABLE_CASES && in_table > in_bit_test;
        let length = if is_table { in_table } else { in_bit_test };
        clusters.push(Cluster { cases: &cases[start..start + length], is_table });
        start += length;
    }
    clusters
}

/// Finds dense runs of cases. Each case earns entries, and a run is dense if it earns as many as it spans: if the
/// balance of entries earned less values passed is no lower at its end than at its start.
struct Density {
    at_start: Vec<i128>,
    /// The best balance at the end of this case or a later one, which never rises.
    best_at_end: Vec<i128>,
}

impl Density {
    fn of(cases: &[Case], sparseness: i128) -> Self {
        let mut earned = 0;
        let mut at_start = Vec::new();
        let mut best_at_end = Vec::new();
        for case in cases {
            let start = i128::from(case.low);
            let end = i128::from(case.high) + 1;
            at_start.push(earned - start);
            earned += sparseness * (end - start).min(MAX_COUNTED_VALUES);
            best_at_end.push(earned - end);
        }
        for index in (1..cases.len()).rev() {
            best_at_end[index - 1] = best_at_end[index - 1].max(best_at_end[index]);
        }
        Self { at_start, best_at_end }
    }

    fn longest_run(&self, start: usize) -> usize {
        self.best_at_end[start..].partition_point(|&balance| balance >= self.at_start[start])
    }
}

/// How many of the first cases are best told apart by bit tests; 1 if none are.
fn bit_test_length(cases: &[Case], word_bits: u32) -> usize {
    let mut targets = Vec::new();
    let mut comparisons = 0;
    let mut best = 1;
    let within_word = cases.iter().take_while(|case| case.high.abs_diff(cases[0].low) < word_bits.into());
    for (index, case) in within_word.enumerate() {
        if !targets.contains(&case.target) {
            targets.push(case.target);
        }
        comparisons += if case.low == case.high { 1 } else { 2 };
        match MIN_COMPARISONS_FOR_BIT_TESTS.get(targets.len() - 1) {
            Some(&least) if comparisons >= least => best = index + 1,
            Some(_) => {}
            None => break,
        }
    }
    best
}

/// The values of a cluster that go to one target.
struct BitTest {
    target: Block,
    /// A bit for each value.
    bits: i64,
    weight: f64,
}

impl BitTest {
    /// The likeliest comes first. Bit 0 stands for the value `base`.
    fn for_each_target(cases: &[Case], base: i64) -> Vec<Self> {
        let mut tests = Vec::<Self>::new();
        for case in cases {
            let bits = (case.low..=case.high).fold(0, |bits, value| bits | 1 << (value - base));
            match tests.iter_mut().find(|test| test.target == case.target) {
                Some(test) => {
                    test.bits |= bits;
                    test.weight += case.weight;
                }
                None => tests.push(Self { target: case.target, bits, weight: case.weight }),
            }
        }
        tests.sort_by(|first, second| second.weight.total_cmp(&first.weight));
        tests
    }
}

/// Emits the code of one switch.
struct Search<'edit, 'world> {
    builder: Builder<'edit, 'world>,
    /// The block being filled.
    block: Block,
    value: Operand,
    ty: Type,
    word: Type,
    default: Block,
    /// Whether the default is never taken.
    is_exhaustive: bool,
    frequency_per_weight: f64,
}

impl Search<'_, '_> {
    /// Emits the search tree.
    fn emit(&mut self, clusters: &[Cluster]) {
        // The weight of the clusters before each one, and then of them all.
        let mut before = vec![0.0];
        for cluster in clusters {
            before.push(before[before.len() - 1] + cluster.weight());
        }
        let weight = |range: &Range<usize>| before[range.end] - before[range.start];
        let least = sign_extend(1 << (self.ty.bits() - 1), self.ty.bits());
        // Clusters still to be told apart, what is known of the value there, and the block to do it in.
        let mut pending = vec![(0..clusters.len(), least..=!least, None)];
        while let Some((range, known, block)) = pending.pop() {
            if let Some(block) = block {
                self.continue_in(block);
            }
            if range.len() <= MAX_CHAIN {
                self.emit_chain(&clusters[range], &known);
                continue;
            }
            // Weights shift the split only within the middle, so that the depth stays logarithmic.
            let half = before[range.start] + weight(&range) / 2.0;
            let margin = range.len().div_ceil(8);
            let split = before.partition_point(|&sum| sum < half).clamp(range.start + margin, range.end - margin);
            let pivot = *clusters[split].values().start();
            let lower = range.start..split;
            let upper = split..range.end;
            let above = self.new_block(weight(&upper));
            let below = self.new_block(weight(&lower));
            self.branch(SignedLess, self.ty, self.value, pivot, below);
            self.jump(above);
            pending.push((upper, pivot..=*known.end(), Some(above)));
            pending.push((lower, *known.start()..=pivot - 1, Some(below)));
        }
    }

    /// Tries each cluster, the likeliest first.
    fn emit_chain(&mut self, clusters: &[Cluster], known: &RangeInclusive<i64>) {
        let mut clusters = clusters.to_vec();
        clusters.sort_by(|first, second| second.weight().total_cmp(&first.weight()));
        let Some((&last, others)) = clusters.split_last() else { return self.jump(self.default) };
        for (index, &cluster) in others.iter().enumerate() {
            let next = self.new_block(clusters[index + 1..].iter().map(|cluster| cluster.weight()).sum());
            self.emit_cluster(cluster, Some(next));
            self.continue_in(next);
        }
        let may_miss = !self.is_exhaustive && last.values() != *known;
        self.emit_cluster(last, may_miss.then_some(self.default));
    }

    /// `outside` is where a value that isn't in the cluster's range goes, if there can be one.
    fn emit_cluster(&mut self, cluster: Cluster, outside: Option<Block>) {
        let (mut low, high) = cluster.values().into_inner();
        if let [case] = cluster.cases {
            return self.emit_case(case, outside);
        }
        let mut in_gaps = self.default;
        // Bits may count from zero, which saves the subtraction; the added values may belong to other clusters.
        if !cluster.is_table && low > 0 && high < self.word.bits().into() {
            low = 0;
            in_gaps = outside.unwrap_or(self.default);
        }
        let mut index = self.offset_from(low);
        if let Some(outside) = outside {
            let inside = self.new_block(cluster.weight());
            self.branch(UnsignedGreater, self.ty, index, high - low, outside);
            self.jump(inside);
            self.continue_in(inside);
        }
        if self.ty != self.word {
            index = self.builder.convert(G_ZEXT, self.ty, self.word, &[index]);
        }
        if cluster.is_table {
            self.emit_table(cluster.cases, index);
        } else {
            self.emit_bit_tests(cluster.cases, low, index, in_gaps);
        }
    }

    fn emit_case(&mut self, case: &Case, outside: Option<Block>) {
        let Some(outside) = outside else { return self.jump(case.target) };
        if case.low == case.high {
            self.branch(Equal, self.ty, self.value, case.low, case.target);
        } else {
            let offset = self.offset_from(case.low);
            self.branch(UnsignedLessOrEqual, self.ty, offset, case.high.wrapping_sub(case.low), case.target);
        }
        self.jump(outside);
    }

    fn emit_table(&mut self, cases: &[Case], index: Operand) {
        let mut entries = Vec::new();
        for case in cases {
            let in_gap = if self.is_exhaustive { case.target } else { self.default };
            entries.resize((case.low - cases[0].low) as usize, in_gap);
            entries.resize((case.high - cases[0].low) as usize + 1, case.target);
        }
        let tables = &mut self.builder.tables_mut().jump_tables;
        let table = Operand::symbol(Symbol::JumpTable(tables.len() as u32));
        tables.push(entries);
        self.builder.emit(Instruction::new(G_BRJT, &[], &[index, table]).with_type(self.word));
    }

    fn emit_bit_tests(&mut self, cases: &[Case], base: i64, index: Operand, in_gaps: Block) {
        let tests = BitTest::for_each_target(cases, base);
        let bit = self.builder.compute(G_SHL, self.word, &[1.into(), index]);
        for (position, &BitTest { target, bits, .. }) in tests.iter().enumerate() {
            let shared = self.builder.compute(G_AND, self.word, &[bit, sign_extend(bits, self.word.bits()).into()]);
            self.branch(NotEqual, self.word, shared, 0, target);
            if position + 1 < tests.len() {
                let next = self.new_block(tests[position + 1..].iter().map(|test| test.weight).sum());
                self.jump(next);
                self.continue_in(next);
            }
        }
        self.jump(in_gaps);
    }

    fn offset_from(&mut self, low: i64) -> Operand {
        let negated = sign_extend(low.wrapping_neg(), self.ty.bits());
        if low == 0 { self.value } else { self.builder.compute(G_ADD, self.ty, &[self.value, negated.into()]) }
    }

    fn branch(&mut self, condition: Condition, ty: Type, left: Operand, right: i64, target: Block) {
        let inputs = [condition.into(), left, sign_extend(right, ty.bits()).into(), target.into()];
        self.builder.emit(Instruction::new(G_BRCMP, &[], &inputs).with_type(ty));
    }

    fn jump(&mut self, target: Block) {
        self.builder.effect(G_BR, &[target.into()]);
    }

    fn new_block(&mut self, weight: f64) -> Block {
        self.builder.new_block(Some(self.block), (weight * self.frequency_per_weight) as f32)
    }

    fn continue_in(&mut self, block: Block) {
        self.block = block;
        self.builder.continue_in(block);
    }
}
