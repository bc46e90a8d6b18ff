//! Extends and truncates the lanes of vectors.

use clew_engine::generic::*;
use clew_engine::{Flags, Instruction, Operand, Type, zero_extend};
use clew_machine::Selector;
use clew_machine::features::Features;

use super::super::opcodes::*;
use super::float::WHOLE;
use super::vector::{PACKED_HALVES, UNPACK_HIGH, UNPACK_LOW, has, whole, with_splat};
use super::{by_size, halves, shuffle};

/// The `SHUFPS` control that takes the even lanes of both sources.
const EVEN_LANES: Operand = Operand::Immediate(0b10_00_10_00);
/// The `VPERMQ` control that exchanges the middle lanes.
const MIDDLE_EXCHANGED: Operand = Operand::Immediate(0b11_01_10_00);

/// Doubles the lanes as often as needed, by interleaving them with zeros, with themselves or with their signs.
pub(super) fn extend(selector: &mut Selector) -> Operand {
    let (ty, result) = (selector.ty(), selector.result_type());
    let mut value = selector.input_register(0);
    let is_signed = selector.original.opcode == G_SEXT;
    let whole_source = selector.upper_half_of(value, ty).filter(|_| result.bytes() == 16);
    if has(selector, Features::SSE4_1) && (is_signed || whole_source.is_none()) {
        return extend_at_once(selector, value, is_signed);
    }
    let is_mask = match whole_source {
        Some(source) => selector.is_mask(source, ty.vector(2 * ty.lanes())),
        None => selector.is_mask(value, ty),
    };
    let mut unpack = if whole_source.is_some() { UNPACK_HIGH } else { UNPACK_LOW };
    value = whole_source.unwrap_or(value);
    let mut lane = ty.lane();
    while lane != result.lane() {
        let fill = match lane {
            Type::I32 if is_signed && !is_mask => whole(selector, PSRADri, &[value, 31.into()]),
            _ if is_signed => value,
            _ => selector.register(0.into(), WHOLE),
        };
        value = whole(selector, by_size(lane, unpack), &[value, fill]);
        (lane, unpack) = (Type::integer(lane.bits() * 2), UNPACK_LOW);
        // The copies of a lane give way to its sign at the last width that has a signed shift.
        if is_signed && !is_mask && (lane == Type::I32 || lane == Type::I16 && lane == result.lane()) {
            let gained = i64::from(lane.bits() - ty.lane().bits());
            value = whole(selector, if lane == Type::I16 { PSRAWri } else { PSRADri }, &[value, gained.into()]);
        }
    }
    value
}

fn extend_at_once(selector: &mut Selector, source: Operand, is_signed: bool) -> Operand {
    let (ty, result) = (selector.ty(), selector.result_type());
    let opcodes = match (ty.lane().bits(), result.lane().bits()) {
        (8, 16) => [PMOVZXBWrr, PMOVSXBWrr],
        (8, 32) => [PMOVZXBDrr, PMOVSXBDrr],
        (8, _) => [PMOVZXBQrr, PMOVSXBQrr],
        (16, 32) => [PMOVZXWDrr, PMOVSXWDrr],
        (16, _) => [PMOVZXWQrr, PMOVSXWQrr],
        _ => [PMOVZXDQrr, PMOVSXDQrr],
    };
    let opcode = opcodes[usize::from(is_signed)];
    if result.bytes() <= 16 || has(selector, Features::AVX2) {
        return halves::at(selector, result, |selector| whole(selector, opcode, &[source]));
    }
    let rest = whole(selector, PSRLDQri, &[source, i64::from(ty.bytes() / 2).into()]);
    let parts = [source, rest].map(|part| whole(selector, opcode, &[part]));
    halves::join(selector, parts)
}

/// Halves the lanes as often as needed.
pub(super) fn truncate(selector: &mut Selector) -> Operand {
    let (ty, result) = (selector.ty(), selector.result_type());
    let mut value = selector.input_register(0);
    let (width, kept) = (ty.lane().bytes() as usize, result.lane().bytes() as usize);
    let byte_of = |index: usize| (index < result.bytes() as usize).then(|| (index / kept * width + index % kept) as u8);
    if has(selector, Features::SSSE3)
        && let Some(gathered) = shuffle::of_bytes(selector, std::array::from_fn(byte_of), [value; 2])
    {
        return gathered;
    }
    let mut fit = Fit::of(selector, &selector.original, result.lane().bits());
    if ty.lane() == Type::I64 {
        value = whole(selector, PSHUFDri, &[value, PACKED_HALVES]);
    }
    if ty.lane().bits() >= 32 && result.lane() == Type::I8 {
        if !fit.with_sign && !fit.without_sign {
            value = with_splat(selector, PANDrr, value, Type::I32, 0xFF);
            fit.without_sign = true;
        }
        value = whole(selector, PACKSSDWrr, &[value, value]);
    }
    match result.lane().bits() {
        32 => value,
        bits => pack(selector, bits, [(value, fit); 2]),
    }
}

/// One instruction for a shuffle that joins two truncations, if this is one.
pub(super) fn join_truncations(selector: &mut Selector) -> Option<Operand> {
    let (bits, result) = (selector.ty().lane().bits(), selector.result_type());
    let is_wide = result.bytes() == 32 && has(selector, Features::AVX2);
    let truncations = selector.joined_truncations().filter(|_| result.bytes() == 16 || is_wide)?;
    let sources = truncations.map(|truncation| (truncation.input(0), Fit::of(selector, &truncation, bits)));
    let packed = halves::at(selector, result, |selector| pack(selector, bits, sources));
    // Each half was packed by itself.
    Some(if is_wide { selector.emit(VPERMQYri, halves::WIDE, &[packed, MIDDLE_EXCHANGED]) } else { packed })
}

/// Every other lane of that many bits, through both sources.
pub(super) fn alternate_lanes(selector: &mut Selector, bits: u32, are_odd: bool, sources: [Operand; 2]) -> Operand {
    let shift = if bits == 8 { PSRAWri } else { PSRADri };
    let sources =
        once_each(
            sources,
            |source| if are_odd { whole(selector, shift, &[source, i64::from(bits).into()]) } else { source },
        );
    pack(selector, bits, sources.map(|source| (source, Fit { with_sign: are_odd, without_sign: false })))
}

/// How narrower lanes could hold the numbers in a vector. A pack saturates, so it needs them to.
#[derive(Clone, Copy, PartialEq)]
struct Fit {
    with_sign: bool,
    without_sign: bool,
}

impl Fit {
    /// That of what a `G_TRUNC` reads, in lanes of that many bits.
    fn of(selector: &Selector, truncation: &Instruction, bits: u32) -> Self {
        let (ty, source) = (truncation.ty, truncation.input(0));
        let width = ty.lane().bits();
        let producer = selector.function.producer(source).map(|(_, producer)| producer);
        let own = producer.filter(|producer| producer.ty == ty);
        // The bits that its numbers need, as signed ones and as unsigned ones.
        let (signed, unsigned) = match own.map(|producer| (producer.opcode, producer.input(1))) {
            Some((G_ASHR, Operand::Immediate(amount @ 0..64))) => (width.saturating_sub(amount as u32), width),
            Some((G_LSHR, Operand::Immediate(amount @ 0..64))) => (width, width.saturating_sub(amount as u32)),
            Some((G_AND, Operand::Immediate(mask))) => (width, 64 - zero_extend(mask, width).leading_zeros()),
            _ if selector.is_mask(source, ty) => (1, width),
            _ => (width, width),
        };
        Self {
            with_sign: signed <= bits || unsigned < bits || truncation.flags.contains(Flags::NO_SIGNED_WRAP),
            without_sign: unsigned <= bits || truncation.flags.contains(Flags::NO_UNSIGNED_WRAP),
        }
    }
}

/// The low halves of the lanes of both sources, as lanes of that many bits.
fn pack(selector: &mut Selector, bits: u32, sources: [(Operand, Fit); 2]) -> Operand {
    if bits == 32 {
        return whole(selector, SHUFPSrri, &[sources[0].0, sources[1].0, EVEN_LANES]);
    }
    let lacks_unsigned = bits == 16 && !has(selector, Features::SSE4_1);
    let is_signed = lacks_unsigned || sources.iter().all(|(_, fit)| fit.with_sign);
    let in_range = once_each(sources, |(source, fit)| match is_signed {
        true if !fit.with_sign => {
            let raised = whole(selector, PSLLDri, &[source, 16.into()]);
            whole(selector, PSRADri, &[raised, 16.into()])
        }
        false if !fit.without_sign => with_splat(selector, PANDrr, source, Type::integer(2 * bits), (1 << bits) - 1),
        _ => source,
    });
    let opcodes = if is_signed { [PACKSSWBrr, PACKSSDWrr] } else { [PACKUSWBrr, PACKUSDWrr] };
    whole(selector, opcodes[usize::from(bits == 16)], &in_range)
}

/// Works on both of a pair, but only once if they are the same.
fn once_each<Source: Copy + PartialEq>(
    [first, second]: [Source; 2],
    mut work: impl FnMut(Source) -> Operand,
) -> [Operand; 2] {
    let outcome = work(first);
    [outcome, if second == first { outcome } else { work(second) }]
}
