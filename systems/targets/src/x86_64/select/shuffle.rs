//! Shuffles. A mask is stated in bytes, so that a pattern is found whatever the type of the lanes.

use clew_engine::Operand;
use clew_engine::generic::*;
use clew_machine::Selector;
use smallvec::SmallVec;

use super::super::opcodes::*;
use super::vector::{UNPACK_LOW, whole};

/// Where each byte of the result comes from, if that matters. The second source's bytes count from 16.
#[derive(Clone, Copy)]
struct Mask {
    sources: [Option<u8>; 16],
}

pub(super) fn shuffle(selector: &mut Selector) -> Operand {
    let ty = selector.ty();
    let mut mask = Mask { sources: [None; 16] };
    let mut picks = SmallVec::<[Option<(usize, u8)>; 16]>::new();
    for index in &selector.original.inputs()[2..] {
        let index =
            index.immediate().and_then(|index| u32::try_from(index).ok()).filter(|&index| index < 2 * ty.lanes());
        let pick = index.map(|index| ((index / ty.lanes()) as usize, (index % ty.lanes()) as u8));
        picks.push(pick.filter(|&(source, _)| selector.input(source) != Operand::Undefined));
    }
    let width = ty.lane().bytes() as u8;
    for (bytes, pick) in mask.sources.chunks_mut(width.into()).zip(&picks) {
        for (byte, offset) in bytes.iter_mut().zip(0..) {
            *byte = pick.map(|(source, lane)| source as u8 * 16 + lane * width + offset);
        }
    }
    let sources = [0, 1].map(|input| selector.input_register(input));
    let native = match [0, 1].map(|source| mask.sources.iter().flatten().any(|byte| byte / 16 == source)) {
        [true, true] => of_two(selector, mask, sources),
        [_, uses_second] => of_one(
            selector,
            Mask { sources: mask.sources.map(|byte| Some(byte? % 16)) },
            sources[usize::from(uses_second)],
        ),
    };
    native.unwrap_or_else(|| {
        let result = selector.result_type();
        let mut builder = selector.function.before(selector.entity);
        let mut extract = |(source, lane): (usize, u8)| {
            builder.convert(G_EXTRACT_ELEMENT, ty, ty.lane(), &[sources[source], i64::from(lane).into()])
        };
        let lanes: Vec<Operand> = picks.iter().map(|pick| pick.map_or(Operand::Undefined, &mut extract)).collect();
        selector.emit(G_BUILD_VECTOR, result, &lanes)
    })
}

/// A vector with one lane of `source`, of that many bytes, in all lanes.
pub(super) fn broadcast(selector: &mut Selector, source: Operand, width: u8, lane: u8) -> Operand {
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

/// The interleaving of the low or high halves of the sources, taken in that order, if the mask is one.
fn unpack(selector: &mut Selector, mask: Mask, sources: [Operand; 2], order: [u8; 2]) -> Option<Operand> {
    let by_half = [(0, UNPACK_LOW), (8, [PUNPCKHBWrr, PUNPCKHWDrr, PUNPCKHDQrr, PUNPCKHQDQrr])];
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
fn common_group(lanes: &[Option<u8>], size: u8, default: u8) -> Option<u8> {
    let mut groups = lanes.iter().flatten().map(|lane| lane / size);
    let first = groups.next().unwrap_or(default);
    groups.all(|group| group == first).then_some(first)
}

/// The immediate that picks four lanes out of four. A lane that doesn't matter stays in place.
fn control(lanes: &[Option<u8>]) -> Operand {
    lanes.iter().zip(0..).map(|(lane, place)| i64::from(lane.unwrap_or(place) % 4) << (2 * place)).sum::<i64>().into()
}

impl Mask {
    fn matches(self, source_of: impl Fn(u8) -> u8) -> bool {
        self.sources.iter().zip(0..).all(|(source, byte)| source.is_none_or(|source| source == source_of(byte)))
    }

    /// The mask in lanes of that many bytes, if it keeps them whole.
    fn lanes(self, width: u8) -> Option<SmallVec<[Option<u8>; 8]>> {
        let lane = |bytes: &[Option<u8>]| {
            let is_in_order =
                bytes.iter().zip(0..).all(|(byte, offset)| byte.is_none_or(|source| source % width == offset));
            if !is_in_order {
                return None;
            }
            let lane = common_group(bytes, width, 0)?;
            Some(bytes.iter().any(Option::is_some).then_some(lane))
        };
        self.sources.chunks(width.into()).map(lane).collect()
    }
}
