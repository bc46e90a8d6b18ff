//! Finds the repeated sequences that save the most bytes.
//!
//! Sorting the longest sequence that starts at each position puts those with a common prefix side by side. Each
//! maximal span of neighbours that share a prefix is a candidate, and candidates take their places greedily, best
//! first. A position is in at most `MAX_LENGTH` spans, so the sort is all that isn't linear.

use std::cmp::Reverse;
use std::ops::Range;

/// A longer repeat becomes several bodies.
const MAX_LENGTH: usize = 48;

/// One instruction.
#[derive(Clone, Copy)]
pub(super) struct Letter {
    /// The same for equal instructions.
    pub id: u32,
    /// Whether nothing stands between the previous letter's instruction and this one.
    pub follows_previous: bool,
    pub is_call: bool,
    pub is_store: bool,
    pub bytes: u32,
    pub bytes_in_body: u32,
}

/// The sizes of a call to a body and of the return from it.
#[derive(Clone, Copy)]
pub(super) struct Costs {
    pub call: u32,
    pub leave: u32,
}

/// A sequence, and its places in ascending order.
pub(super) struct Repeat {
    pub length: usize,
    pub starts: Vec<usize>,
}

/// Repeats that don't overlap, each of which makes the code smaller.
pub(super) fn choose(text: &[Letter], costs: Costs) -> Vec<Repeat> {
    let ids: Vec<u32> = text.iter().map(|letter| letter.id).collect();
    let words: Vec<&[u32]> = (0..text.len()).map(|start| &ids[start..start + longest(&text[start..])]).collect();
    let mut order: Vec<usize> = (0..text.len()).collect();
    order.sort_by_key(|&start| words[start]);
    let mut is_taken = vec![false; text.len()];
    let assess = |length: usize, span: &Range<usize>, is_taken: &[bool]| {
        let repeat = free_places(length, &order[span.clone()], is_taken);
        let sequence = &text[order[span.start]..][..length];
        (saving(sequence, repeat.starts.len(), costs), repeat)
    };
    let mut candidates = Vec::new();
    for (length, span) in shared_prefixes(&order, &words) {
        let (saving, _) = assess(length, &span, &is_taken);
        if saving > 0 {
            candidates.push((saving, length, span));
        }
    }
    candidates.sort_by_key(|&(saving, ..)| Reverse(saving));
    let mut chosen = Vec::new();
    for (_, length, span) in candidates {
        // A better candidate may have taken some of its places by now.
        let (saving, repeat) = assess(length, &span, &is_taken);
        if saving > 0 {
            for &start in &repeat.starts {
                is_taken[start..start + length].fill(true);
            }
            chosen.push(repeat);
        }
    }
    chosen
}

/// How many of these letters one body can take. A call can only end it, and not after a store: a debugger that
/// stops at the call's line must find memory as the source has it there.
fn longest(text: &[Letter]) -> usize {
    let mut has_store = false;
    for (index, letter) in text.iter().enumerate() {
        if index == MAX_LENGTH || index > 0 && !letter.follows_previous {
            return index;
        }
        if letter.is_call {
            return index + usize::from(!has_store);
        }
        has_store |= letter.is_store;
    }
    text.len()
}

/// Each maximal span of `order` whose words share a prefix, with the length of that prefix.
fn shared_prefixes(order: &[usize], words: &[&[u32]]) -> Vec<(usize, Range<usize>)> {
    let mut spans = Vec::new();
    // The spans that haven't ended yet, outermost first: the length of each one's prefix, and its start.
    let mut open = Vec::<(usize, usize)>::new();
    for end in 1..=order.len() {
        let next = order.get(end).map_or(&[][..], |&start| words[start]);
        let shared = words[order[end - 1]].iter().zip(next).take_while(|(first, second)| first == second).count();
        let mut first = end - 1;
        while let Some((length, start)) = open.pop_if(|&mut (length, _)| length > shared) {
            spans.push((length, start..end));
            first = start;
        }
        if shared > open.last().map_or(0, |&(length, _)| length) {
            open.push((shared, first));
        }
    }
    spans
}

/// The places among `starts` that overlap neither each other nor what is taken.
fn free_places(length: usize, starts: &[usize], is_taken: &[bool]) -> Repeat {
    let mut starts = starts.to_vec();
    starts.retain(|&start| !is_taken[start..start + length].contains(&true));
    starts.sort_unstable();
    starts.dedup_by(|later, earlier| *later < *earlier + length);
    Repeat { length, starts }
}

/// The bytes saved by outlining a sequence from that many places.
fn saving(sequence: &[Letter], places: usize, costs: Costs) -> i64 {
    let in_place: u32 = sequence.iter().map(|letter| letter.bytes).sum();
    let leave = if sequence.last().is_some_and(|last| last.is_call) { 0 } else { costs.leave };
    let body = sequence.iter().map(|letter| letter.bytes_in_body).sum::<u32>() + leave;
    places as i64 * (i64::from(in_place) - i64::from(costs.call)) - i64::from(body)
}
