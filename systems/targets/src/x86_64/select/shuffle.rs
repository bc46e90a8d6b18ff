//! Shuffles. A mask is stated in bytes, so that a pattern is found whatever the type of the lanes. One within 16 bytes
//! serves for 32 too, if it does the same in both halves.

use clew_engine::generic::*;
use clew_engine::{Opcode, Operand};
use clew_machine::Selector;
use clew_machine::features::Features;
use smallvec::SmallVec;

use super::super::opcodes::*;
use super::constant::loading_bytes;
use super::halves::{self, WideMask};
use super::resizing;
use super::vector::{UNPACK_HIGH, UNPACK_LOW, has, whole};

/// Where each byte of the result comes from, if that matters. The second source's bytes count from 16.
#[derive(Clone, Copy)]
pub(super) struct Mask {
    sources: [Option<u8>; 16],
}

/// What makes `pshufb` clear a byte.
const CLEARED: u8 = 0x80;
pub(super) const BROADCASTS: [Opcode; 4] = [VPBROADCASTBrr, VPBROADCASTWrr, VPBROADCASTDrr, VPBROADCASTQrr];

pub(super) fn shuffle(selector: &mut Selector) -> Operand {
    if let Some(packed) = resizing::join_truncations(selector) {
        return packed;
    }
    let ty = selector.ty();
    let mut picks = SmallVec::<[Option<(usize, u8)>; 16]>::new();
    for index in &selector.original.inputs()[2..] {
        let index =
            index.immediate().and_then(|index| u32::try_from(index).ok()).filter(|&index| index < 2 * ty.lanes());
        let pick = index.map(|index| ((index / ty.lanes()) as usize, (index % ty.lanes()) as u8));
        picks.push(pick.filter(|&(source, _)| selector.input(source) != Operand::Undefined));
    }
    let (width, mut mask) = (ty.lane().bytes() as u8, [None; 32]);
    for (bytes, pick) in mask.chunks_mut(width.into()).zip(&picks) {
        for (byte, offset) in bytes.iter_mut().zip(0..) {
            *byte = pick.map(|(source, lane)| source as u8 * 32 + lane * width + offset);
        }
    }
    let sources = [0, 1].map(|input| selector.input_register(input));
    of_bytes(selector, mask, sources).unwrap_or_else(|| {
        let result = selector.result_type();
        let mut builder = selector.function.before(selector.entity);
        let mut extract = |(source, lane): (usize, u8)| {
            builder.convert(G_EXTRACT_ELEMENT, ty, ty.lane(), &[sources[source], i64::from(lane).into()])
        };
        let lanes: Vec<Operand> = picks.iter().map(|pick| pick.map_or(Operand::Undefined, &mut extract)).collect();
        selector.emit(G_BUILD_VECTOR, result, &lanes)
    })
}

/// With SSSE3 there is a way for every mask.
pub(super) fn of_bytes(selector: &mut Selector, mask: WideMask, sources: [Operand; 2]) -> Option<Operand> {
    if selector.ty().bytes().max(selector.result_type().bytes()) > 16 {
        return Some(halves::shuffle(selector, mask, sources));
    }
    let mask = Mask::of(|index| mask[index].map(|byte| byte / 32 * 16 + byte % 16));
    if has(selector, Features::SSSE3) {
        Some(within_halves(selector, mask, sources))
    } else {
        without_tables(selector, mask, sources).or_else(|| in_several_steps(selector, mask, sources))
    }
}

/// What SSE2 can still do sooner than lane by lane: every other narrow lane, consecutive bytes, or words whose bytes
/// change places.
fn in_several_steps(selector: &mut Selector, mask: Mask, sources: [Operand; 2]) -> Option<Operand> {
    for (width, first) in [(1, 0), (1, 1), (2, 0), (2, 1)] {
        if mask.matches(|byte| (byte / width * 2 + first) * width + byte % width) {
            let sources = [sources[0], sources[usize::from(mask.draws_on(1))]];
            return Some(resizing::alternate_lanes(selector, 8 * u32::from(width), first == 1, sources));
        }
    }
    // The end of one source, then the start of the other or of the same.
    for ([low, high], start) in
        [[0, 1], [1, 0], [0, 0], [1, 1]].into_iter().flat_map(|order| (1..16).map(move |start| (order, start)))
    {
        if mask.matches(|byte| if byte + start < 16 { low * 16 } else { high * 16 } + (byte + start) % 16) {
            let end = whole(selector, PSRLDQri, &[sources[usize::from(low)], i64::from(start).into()]);
            let beginning = whole(selector, PSLLDQri, &[sources[usize::from(high)], i64::from(16 - start).into()]);
            return Some(whole(selector, PORrr, &[end, beginning]));
        }
    }
    let words = without_tables(selector, Mask::of(|index| mask.sources[index ^ 1]), sources)?;
    let bytes = [PSLLWri, PSRLWri].map(|shift| whole(selector, shift, &[words, 8.into()]));
    Some(whole(selector, PORrr, &bytes))
}

/// Needs SSSE3.
pub(super) fn within_halves(selector: &mut Selector, mask: Mask, sources: [Operand; 2]) -> Operand {
    without_tables(selector, mask, sources)
        .unwrap_or_else(|| by_tables(selector, &[mask; 2][..selector.ty().bytes().div_ceil(16) as usize], sources))
}

fn without_tables(selector: &mut Selector, mask: Mask, sources: [Operand; 2]) -> Option<Operand> {
    match [0, 1].map(|source| mask.draws_on(source)) {
        [true, true] => of_two(selector, mask, sources),
        [_, uses_second] => {
            of_one(selector, Mask::of(|index| Some(mask.sources[index]? % 16)), sources[usize::from(uses_second)])
        }
    }
}

/// A `pshufb` for each source, given a mask for each half.
pub(super) fn by_tables(selector: &mut Selector, masks: &[Mask], sources: [Operand; 2]) -> Operand {
    let mut parts = SmallVec::<[Operand; 2]>::new();
    for source in (0..2).filter(|&source| masks.iter().any(|mask| mask.draws_on(source))) {
        let entry = |byte: Option<u8>| byte.filter(|byte| byte / 16 == source).map_or(CLEARED, |byte| byte % 16);
        let table = constant(selector, &masks.iter().flat_map(|mask| mask.sources.map(entry)).collect::<Vec<_>>());
        parts.push(whole(selector, PSHUFBrr, &[sources[usize::from(source)], table]));
    }
    if parts.len() == 2 { whole(selector, PORrr, &parts) } else { parts.first().copied().unwrap_or(sources[0]) }
}

pub(super) fn constant(selector: &mut Selector, bytes: &[u8]) -> Operand {
    let (opcode, inputs) = loading_bytes(selector, bytes);
    whole(selector, opcode, &inputs)
}

/// AVX2's instruction for a mask that repeats the lowest lane.
pub(super) fn broadcast_of_first(mask: &[Option<u8>]) -> Option<Opcode> {
    let repeats = |width: u8| mask.iter().zip(0..).all(|(byte, place)| byte.is_none_or(|byte| byte == place % width));
    [1, 2, 4, 8].into_iter().zip(BROADCASTS).find(|&(width, _)| repeats(width)).map(|(_, opcode)| opcode)
}

/// A vector with one lane of `source`, of that many bytes, in all lanes.
pub(super) fn broadcast(selector: &mut Selector, source: Operand, width: u8, lane: u8) -> Operand {
    if lane == 0 && has(selector, Features::AVX2) && selector.ty().bytes() <= 16 {
        return whole(selector, BROADCASTS[width.ilog2() as usize], &[source]);
    }
    let shuffled =
        |selector: &mut Selector, opcode, control: u8| whole(selector, opcode, &[source, i64::from(control).into()]);
    let half = usize::from(lane * width / 8);
    let everywhere = 0b01_01_01_01;
    match width {
        1 => {
            let doubled = whole(selector, [PUNPCKLBWrr, PUNPCKHBWrr][half], &[source, source]);
            broadcast(selector, doubled, 2, lane % 8)
        }
        2 => {
            let in_half = shuffled(selector, [PSHUFLWri, PSHUFHWri][half], lane % 4 * everywhere);
            broadcast(selector, in_half, 8, half as u8)
        }
        4 => shuffled(selector, PSHUFDri, lane * everywhere),
        _ => shuffled(selector, PSHUFDri, [0b01_00_01_00, 0b11_10_11_10][half]),
    }
}

fn of_one(selector: &mut Selector, mask: Mask, source: Operand) -> Option<Operand> {
    if mask.matches(|byte| byte) {
        return Some(source);
    }
    if let Some(lanes) = mask.lanes(4) {
        return Some(whole(selector, PSHUFDri, &[source, control(&lanes)]));
    }
    for distance in 1..16 {
        if mask.matches(|byte| byte + distance) {
            return Some(whole(selector, PSRLDQri, &[source, i64::from(distance).into()]));
        }
        if mask.matches(|byte| byte.wrapping_sub(distance)) {
            return Some(whole(selector, PSLLDQri, &[source, i64::from(distance).into()]));
        }
    }
    if has(selector, Features::SSSE3) {
        return unpack(selector, mask, [source, source], [0, 0]).or_else(|| aligned(selector, mask, [source; 2], 16));
    }
    let first = mask.sources.iter().flatten().copied().next()?;
    if mask.matches(|_| first) {
        return Some(broadcast(selector, source, 1, first));
    }
    unpack(selector, mask, [source, source], [0, 0]).or_else(|| of_words(selector, &mask.lanes(2)?, source))
}

/// A shuffle of 16-bit lanes in which each half of the result draws on one half of the source.
fn of_words(selector: &mut Selector, words: &[Option<u8>], mut source: Operand) -> Option<Operand> {
    let (low, high) = words.split_at(4);
    let halves = [common_group(low, 4, 0)?, common_group(high, 4, 1)?];
    if halves != [0, 1] {
        let lanes = halves.map(|half| [Some(half * 2), Some(half * 2 + 1)]);
        source = whole(selector, PSHUFDri, &[source, control(lanes.as_flattened())]);
    }
    for (opcode, words) in [(PSHUFLWri, low), (PSHUFHWri, high)] {
        if control(words) != control(&[None; 4]) {
            source = whole(selector, opcode, &[source, control(words)]);
        }
    }
    Some(source)
}

fn of_two(selector: &mut Selector, mask: Mask, sources: [Operand; 2]) -> Option<Operand> {
    if let Some(unpacked) = [[0, 1], [1, 0]].into_iter().find_map(|order| unpack(selector, mask, sources, order)) {
        return Some(unpacked);
    }
    if let Some(shuffled) = blended(selector, mask, sources).or_else(|| aligned(selector, mask, sources, 32)) {
        return Some(shuffled);
    }
    let lanes = mask.lanes(4)?;
    let mut pick_pairs = |lanes: [Option<u8>; 4]| {
        let [low, high] = [common_group(&lanes[..2], 4, 0)?, common_group(&lanes[2..], 4, 0)?].map(usize::from);
        Some(whole(selector, SHUFPSrri, &[sources[low], sources[high], control(&lanes)]))
    };
    if let Some(picked) = pick_pairs([lanes[0], lanes[1], lanes[2], lanes[3]]) {
        return Some(picked);
    }
    // Two lanes from anywhere fit one `shufps`, as its even lanes.
    let [low, high] = [0, 2].map(|first| pick_pairs([lanes[first], None, lanes[first + 1], None]));
    Some(whole(selector, SHUFPSrri, &[low?, high?, control(&[0, 2, 0, 2].map(Some))]))
}

/// Each lane stays in its place, but may come from either source.
fn blended(selector: &mut Selector, mask: Mask, sources: [Operand; 2]) -> Option<Operand> {
    if !has(selector, Features::SSE4_1) || !Mask::of(|index| Some(mask.sources[index]? % 16)).matches(|byte| byte) {
        return None;
    }
    let (opcode, lanes) =
        mask.lanes(4).map(|lanes| (BLENDPSrri, lanes)).or_else(|| Some((PBLENDWrri, mask.lanes(2)?)))?;
    let is_second = |index: usize| lanes[index % lanes.len()].is_some_and(|lane| usize::from(lane) >= lanes.len());
    let count = if selector.ty().bytes() > 16 { 8 } else { lanes.len() };
    let choices: i64 = (0..count).map(|index| i64::from(is_second(index)) << index).sum();
    Some(whole(selector, opcode, &[sources[0], sources[1], choices.into()]))
}

/// Sixteen consecutive bytes of the sources, which repeat after `period`.
fn aligned(selector: &mut Selector, mask: Mask, sources: [Operand; 2], period: u8) -> Option<Operand> {
    let start = (1..period)
        .find(|start| mask.matches(|byte| (byte + start) % period))
        .filter(|_| has(selector, Features::SSSE3))?;
    let [low, high] = [start / 16, 1 - start / 16].map(|source| sources[usize::from(source)]);
    Some(whole(selector, PALIGNRrri, &[high, low, i64::from(start % 16).into()]))
}

/// The interleaving of the low or high halves of the sources, taken in that order, if the mask is one.
fn unpack(selector: &mut Selector, mask: Mask, sources: [Operand; 2], order: [u8; 2]) -> Option<Operand> {
    let by_half = [(0, UNPACK_LOW), (8, UNPACK_HIGH)];
    for (start, opcodes) in by_half {
        for (width, opcode) in [1, 2, 4, 8].into_iter().zip(opcodes) {
            let source_of = |byte: u8| {
                order[usize::from(byte / width % 2)] * 16 + start + byte / (2 * width) * width + byte % width
            };
            if mask.matches(source_of) {
                return Some(whole(selector, opcode, &order.map(|source| sources[usize::from(source)])));
            }
        }
    }
    None
}

/// The group of `size` lanes that all these come from, or `default` if none matters.
pub(super) fn common_group(lanes: &[Option<u8>], size: u8, default: u8) -> Option<u8> {
    let mut groups = lanes.iter().flatten().map(|lane| lane / size);
    let first = groups.next().unwrap_or(default);
    groups.all(|group| group == first).then_some(first)
}

/// The immediate that picks four lanes out of four. A lane that doesn't matter stays in place.
pub(super) fn control(lanes: &[Option<u8>]) -> Operand {
    lanes.iter().zip(0..).map(|(lane, place)| i64::from(lane.unwrap_or(place) % 4) << (2 * place)).sum::<i64>().into()
}

impl Mask {
    fn matches(self, source_of: impl Fn(u8) -> u8) -> bool {
        self.sources.iter().zip(0..).all(|(source, byte)| source.is_none_or(|source| source == source_of(byte)))
    }

    fn lanes(self, width: u8) -> Option<SmallVec<[Option<u8>; 8]>> {
        in_lanes(&self.sources, width)
    }

    pub fn of(source_of: impl FnMut(usize) -> Option<u8>) -> Self {
        Self { sources: std::array::from_fn(source_of) }
    }

    fn draws_on(self, source: u8) -> bool {
        self.sources.iter().flatten().any(|byte| byte / 16 == source)
    }

    /// The mask that does what both do, unless they disagree.
    pub fn merged(self, other: Self) -> Option<Self> {
        let both = Self::of(|index| self.sources[index].or(other.sources[index]));
        other.matches(|byte| both.sources[usize::from(byte)].unwrap_or(0)).then_some(both)
    }
}

/// A mask in lanes of that many bytes, if it keeps them whole.
pub(super) fn in_lanes(mask: &[Option<u8>], width: u8) -> Option<SmallVec<[Option<u8>; 8]>> {
    let lane = |bytes: &[Option<u8>]| {
        let is_in_order =
            bytes.iter().zip(0..).all(|(byte, offset)| byte.is_none_or(|source| source % width == offset));
        let lane = common_group(bytes, width, 0).filter(|_| is_in_order)?;
        Some(bytes.iter().any(Option::is_some).then_some(lane))
    };
    mask.chunks(width.into()).map(lane).collect()
}
