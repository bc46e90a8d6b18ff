//! The standard library as programs use it, where nearly every operation is a stack of small calls.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % limit
    }
}

fn sort_records(random: &mut Random) -> usize {
    let mut records: Vec<(usize, f64)> = (0..600_000).map(|index| (random.below(1 << 30), f64::from(index))).collect();
    records.sort_by_key(|record| record.0);
    records.iter().fold(0, |sum, record| sum.wrapping_mul(31).wrapping_add(record.0))
}

fn count_words(random: &mut Random) -> usize {
    let letter = |_| b"abcdefgh  "[random.below(10)] as char;
    let text: String = (0..4_000_000).map(letter).collect();
    let mut counts = HashMap::new();
    for word in text.split_whitespace().filter(|word| word.len() < 5) {
        *counts.entry(word).or_insert(0) += 1;
    }
    let mut by_count = BTreeMap::<usize, Vec<&str>>::new();
    counts.into_iter().for_each(|(word, count)| by_count.entry(count).or_default().push(word));
    by_count.iter().map(|(count, words)| count * words.len() * words.len()).sum()
}

fn shortest_paths(random: &mut Random) -> usize {
    let edges = |_| (0..8).map(|_| (random.below(100), random.below(5000))).collect();
    let graph: Vec<Vec<(usize, usize)>> = (0..5000).map(edges).collect();
    let from = |start: usize| {
        let (mut distances, mut waiting) = (vec![None::<usize>; graph.len()], BinaryHeap::from([Reverse((0, start))]));
        while let Some(Reverse((distance, node))) = waiting.pop() {
            if distances[node].is_none() {
                distances[node] = Some(distance);
                let unseen = graph[node].iter().filter(|&&(_, next)| distances[next].is_none());
                waiting.extend(unseen.map(|&(length, next)| Reverse((distance + length, next))));
            }
        }
        distances.into_iter().flatten().sum::<usize>()
    };
    (0..40).map(from).sum()
}

enum Tree {
    Leaf(usize),
    Sum(Box<Tree>, Box<Tree>),
}

impl Tree {
    fn new(depth: usize) -> Self {
        depth.checked_sub(1).map_or(Self::Leaf(1), |less| Self::Sum(Self::new(less).into(), Self::new(less).into()))
    }

    fn value(&self) -> Option<usize> {
        match self {
            Self::Leaf(value) => Some(*value),
            Self::Sum(left, right) => left.value()?.checked_mul(3)?.checked_add(right.value()?),
        }
    }
}

fn walk_trees(_: &mut Random) -> usize {
    (0..200).filter_map(|_| Tree::new(12).value()).sum()
}

fn find_peaks(random: &mut Random) -> usize {
    let heights: Vec<usize> = (0..10_000).map(|_| random.below(1000)).collect();
    let peaks = |floor| {
        let triples = heights.windows(3).enumerate().filter(|(_, near)| near[0] < near[1] && near[1] > near[2]);
        triples.zip(heights.iter().rev()).filter(|&(_, &other)| other > floor).map(|((at, _), _)| at).sum::<usize>()
    };
    (0..1000).map(peaks).sum()
}

fn main() {
    let mut random = Random(1);
    for part in [sort_records, count_words, shortest_paths, walk_trees, find_peaks] {
        println!("{}", part(&mut random));
    }
}
