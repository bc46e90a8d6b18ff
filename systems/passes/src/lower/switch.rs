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

pub fn lower_switches(mut function: Edit, subtarget: Res<Subtarget>, definition: Res<Definition>) {
    let ends = function.blocks().filter_map(|block| function.last(block));
    let switches: Vec<Entity> = ends.filter(|&last| function.instruction(last).opcode == G_SWITCH).collect();
    for entity in switches {
        let switch = function.instruction(entity);
        let Some(default) = switch.input(1).block() else { continue };
        let (value, ty, cases) = (switch.input(0), switch.ty, sorted_cases(&function, switch, default));
        let is_exhaustive = function.first(default).is_some_and(|it| function.instruction(it).opcode == G_UNREACHABLE);
        let block = function.block_of(entity);
        let total: f64 = cases.iter().map(|case| case.weight).sum();
        let frequency_per_weight = f64::from(function.facts(block).frequency) / total;
        let (builder, word) = (function.before(entity), subtarget.pointer());
        let mut search = Search { builder, block, value, ty, word, default, is_exhaustive, frequency_per_weight };
        search.emit(&clusters(&cases, &subtarget, definition.attributes()));
        function.erase(entity);
    }
}

/// The cases that don't go to the default, with neighbours merged. Each has a share of its target's frequency.
fn sorted_cases(function: &Function, switch: &Instruction, default: Block) -> Vec<Case> {
    let pair = |pair: &[Operand]| Some((sign_extend(pair[0].immediate()?, switch.ty.bits()), pair[1].block()?));
    let mut pairs: Vec<_> =
        switch.inputs()[2..].chunks_exact(2).filter_map(pair).filter(|it| it.1 != default).collect();
    pairs.sort_by_key(|&(value, _)| value);
    pairs.dedup_by_key(|&mut (value, _)| value);
    let mut counts = FxHashMap::<Block, u32>::default();
    pairs.iter().for_each(|&(_, target)| *counts.entry(target).or_default() += 1);
    let mut cases = Vec::<Case>::new();
    for (value, target) in pairs {
        let weight = f64::from(function.facts(target).frequency.max(f32::MIN_POSITIVE)) / f64::from(counts[&target]);
        match cases.last_mut().filter(|last| last.target == target && last.high + 1 == value) {
            Some(last) => (last.high, last.weight) = (value, last.weight + weight),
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
    let (mut clusters, mut start) = (Vec::new(), 0);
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
        let (mut earned, mut at_start, mut best_at_end) = (0, Vec::new(), Vec::new());
        for case in cases {
            let (start, end) = (i128::from(case.low), i128::from(case.high) + 1);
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
    let (mut targets, mut comparisons, mut best) = (Vec::new(), 0, 1);
    for (index, case) in cases.iter().take_while(|case| case.high.abs_diff(cases[0].low) < word_bits.into()).enumerate()
    {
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
    fn emit(&mut self, clusters: &[Cluster]) {
        let mut before = vec![0.0];
        clusters.iter().for_each(|cluster| before.push(before[before.len() - 1] + cluster.weight()));
        let weight = |range: &Range<usize>| before[range.end] - before[range.start];
        let least = sign_extend(1 << (self.ty.bits() - 1), self.ty.bits());
        // Clusters still to be told apart, what is known of the value there, and the block to do it in.
        let mut pending = vec![(0..clusters.len(), least..=!least, None)];
        while let Some((range, known, block)) = pending.pop() {
            block.into_iter().for_each(|block| self.continue_in(block));
            if range.len() <= MAX_CHAIN {
                self.emit_chain(&clusters[range], &known);
                continue;
            }
            // Weights shift the split only within the middle, so that the depth stays logarithmic.
            let (half, margin) = (before[range.start] + weight(&range) / 2.0, range.len().div_ceil(8));
            let split = before.partition_point(|&sum| sum < half).clamp(range.start + margin, range.end - margin);
            let pivot = *clusters[split].values().start();
            let (lower, upper) = (range.start..split, split..range.end);
            let (above, below) = (self.new_block(weight(&upper)), self.new_block(weight(&lower)));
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
            match outside {
                Some(_) if low == high => self.branch(Equal, self.ty, self.value, low, case.target),
                Some(_) => {
                    let offset = self.offset_from(low);
                    self.branch(UnsignedLessOrEqual, self.ty, offset, high.wrapping_sub(low), case.target);
                }
                None => {}
            }
            return self.jump(outside.unwrap_or(case.target));
        }
        let mut in_gaps = self.default;
        // Bits may count from zero, which saves the subtraction; the added values may belong to other clusters.
        if !cluster.is_table && low > 0 && high < self.word.bits().into() {
            (low, in_gaps) = (0, outside.unwrap_or(self.default));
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
        match cluster.is_table {
            true => self.emit_table(cluster.cases, index),
            false => self.emit_bit_tests(cluster.cases, low, index, in_gaps),
        }
    }

    fn emit_table(&mut self, cases: &[Case], index: Operand) {
        let mut entries = Vec::new();
        for case in cases {
            entries.resize(
                (case.low - cases[0].low) as usize,
                if self.is_exhaustive { case.target } else { self.default },
            );
            entries.resize((case.high - cases[0].low) as usize + 1, case.target);
        }
        let tables = &mut self.builder.tables_mut().jump_tables;
        let table = Operand::symbol(Symbol::JumpTable(tables.len() as u32));
        tables.push(entries);
        self.builder.emit(Instruction::new(G_BRJT, &[], &[index, table]).with_type(self.word));
    }

    fn emit_bit_tests(&mut self, cases: &[Case], base: i64, index: Operand, in_gaps: Block) {
        let mut tests = Vec::<(Block, i64, f64)>::new();
        for case in cases {
            let bits = (case.low..=case.high).fold(0, |bits, value| bits | 1 << (value - base));
            match tests.iter_mut().find(|test| test.0 == case.target) {
                Some(test) => *test = (case.target, test.1 | bits, test.2 + case.weight),
                None => tests.push((case.target, bits, case.weight)),
            }
        }
        tests.sort_by(|first, second| second.2.total_cmp(&first.2));
        let bit = self.builder.compute(G_SHL, self.word, &[1.into(), index]);
        for (position, &(target, bits, _)) in tests.iter().enumerate() {
            let shared = self.builder.compute(G_AND, self.word, &[bit, sign_extend(bits, self.word.bits()).into()]);
            self.branch(NotEqual, self.word, shared, 0, target);
            if position + 1 < tests.len() {
                let next = self.new_block(tests[position + 1..].iter().map(|test| test.2).sum());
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
