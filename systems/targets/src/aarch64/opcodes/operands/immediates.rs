//! Which constants an instruction can hold, and how the others are built.

use clew_engine::{Opcode, zero_extend};
use smallvec::{SmallVec, smallvec};

use super::super::*;

/// The two operands of an addition's immediate: twelve bits, and a shift of 0 or 12.
pub(in super::super::super) fn arithmetic(value: i64) -> Option<[i64; 2]> {
    [0, 12].into_iter().find(|shift| value & !(0xFFF << shift) == 0).map(|shift| [value >> shift, shift])
}

/// `N:immr:imms` for a value that is a rotated run of ones, repeated.
pub(in super::super::super) fn logical(value: i64, bits: u32) -> Option<i64> {
    let low = zero_extend(value, bits) as u64;
    let value = if bits == 32 { low | low << 32 } else { low };
    if value == 0 || value == u64::MAX {
        return None;
    }
    // Brings the start of a run to bit 0, with zeros at the top.
    let rotation = (value & value.wrapping_add(1)).trailing_zeros() % 64;
    let normalised = value.rotate_right(rotation);
    let ones = normalised.trailing_ones();
    let period = ones + normalised.leading_zeros();
    let immr = rotation.wrapping_neg() & (period - 1);
    let imms = ((2 * period).wrapping_neg() | (ones - 1)) & 0x3F;
    (value.rotate_right(period) == value).then_some(((period / 64) << 12 | immr << 6 | imms).into())
}

/// The value that [`logical`] encodes so.
pub(in super::super::super) fn logical_value(encoded: i64, bits: u32) -> Option<i64> {
    let immr = encoded as u32 >> 6 & 0x3F;
    let imms = encoded as u32 & 0x3F;
    let period = 1 << (encoded as u32 >> 6 & 0x40 | !imms & 0x3F).checked_ilog2()?;
    let run = u64::MAX >> (63 - (imms & (period - 1)));
    let repeated = (0..64).step_by(period as usize).fold(0, |all, start| all | run << start);
    Some(zero_extend(repeated.rotate_right(immr) as i64, bits))
}

/// The byte from which `FMOV` makes a float of those bits.
pub(in super::super::super) fn float(value: i64, bits: u32) -> Option<i64> {
    let byte = value >> (bits - 8) & 0x80 | value >> dropped_fraction_bits(bits) & 0x7F;
    (float_value(byte, bits) == zero_extend(value, bits)).then_some(byte)
}

/// The bits of the float that [`float`] encodes so.
pub(in super::super::super) fn float_value(byte: i64, bits: u32) -> i64 {
    let dropped = dropped_fraction_bits(bits);
    let top_exponent_bit = 1 << (bits - 2);
    let exponent = if byte & 0x40 == 0 { top_exponent_bit } else { top_exponent_bit - (0x40 << dropped) };
    (byte >> 7 & 1) << (bits - 1) | exponent | (byte & 0x3F) << dropped
}

const fn dropped_fraction_bits(bits: u32) -> u32 {
    if bits == 32 { 19 } else { 48 }
}

/// One bit for each byte, if each is all ones or all zeros.
pub(in super::super::super) fn byte_mask(value: i64) -> Option<i64> {
    let mask = (0..8).fold(0, |mask, byte| mask | (value >> (8 * byte) & 1) << byte);
    (byte_mask_value(mask) == value).then_some(mask)
}

/// The value that [`byte_mask`] encodes so.
pub(in super::super::super) fn byte_mask_value(mask: i64) -> i64 {
    (0..8).fold(0, |value, byte| value | ((mask >> byte & 1) * 0xFF) << (8 * byte))
}

/// One step of building an integer. A logical immediate has no shift.
#[derive(Clone, Copy)]
pub(in super::super::super) struct Piece {
    pub opcode: Opcode,
    pub immediate: i64,
    pub shift: i64,
}

/// An `ORR` of zero, or a `MOVZ` or `MOVN` and then a `MOVK` for each halfword that it leaves wrong.
pub(in super::super::super) fn pieces(value: i64, bits: u32) -> SmallVec<[Piece; 4]> {
    let (value, bits) =
        if zero_extend(value, bits) as u64 >> 32 == 0 { (zero_extend(value, 32), 32) } else { (value, 64) };
    let halfwords = || (0..i64::from(bits)).step_by(16).map(|shift| (value >> shift & 0xFFFF, shift));
    let count = |filler| halfwords().filter(|&(halfword, _)| halfword != filler).count();
    let (first, filler) = if count(0xFFFF) < count(0) { (MOVNWi, 0xFFFF) } else { (MOVZWi, 0) };
    if count(filler) > 1
        && let Some(immediate) = logical(value, bits)
    {
        return smallvec![Piece { opcode: sized(ORRWri, bits), immediate, shift: 0 }];
    }
    let mut others = halfwords().filter(|&(halfword, _)| halfword != filler);
    let (halfword, shift) = others.next().unwrap_or((filler, 0));
    let mut pieces = smallvec![Piece { opcode: sized(first, bits), immediate: halfword ^ filler, shift }];
    pieces.extend(others.map(|(immediate, shift)| Piece { opcode: sized(MOVKWi, bits), immediate, shift }));
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exactly_the_architectures_logical_immediates_are_encoded() {
        for (bits, expected) in [(32, 1302), (64, 5334)] {
            let values = (0..1 << if bits == 32 { 12 } else { 13 }).filter_map(|encoded| logical_value(encoded, bits));
            let values: std::collections::BTreeSet<i64> =
                values.filter(|&value| value != zero_extend(-1, bits)).collect();
            assert_eq!(values.len(), expected);
            for value in values.iter().flat_map(|&value| [value, value ^ 0x10, value ^ 0x8000_0001]) {
                let decoded = logical(value, bits).and_then(|encoded| logical_value(encoded, bits));
                assert_eq!(decoded, values.contains(&value).then_some(value), "{value:#x}");
            }
        }
    }

    #[test]
    fn float_immediates_are_sixteenths_times_a_small_power_of_two() {
        for byte in 0..256 {
            let sign = if byte < 128 { 1.0 } else { -1.0 };
            let value = sign * f64::from(16 + byte % 16) / 16.0 * 2_f64.powi((byte / 16 + 4) % 8 - 3);
            assert_eq!(float(value.to_bits() as i64, 64), Some(byte.into()));
            assert_eq!(float((value as f32).to_bits().into(), 32), Some(byte.into()));
            assert_eq!(float(value.to_bits() as i64 + 1, 64), None);
        }
    }
}
