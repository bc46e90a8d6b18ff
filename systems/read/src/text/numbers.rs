//! Integer and floating-point literals of any width.

use clew_engine::{Type, sign_extend};
use clew_translate::constants::Constant;

use super::Result;
use super::cursor::{Cursor, decimal};

/// Reads a decimal integer, wrapped to the width of `ty`.
#[inline]
pub(super) fn integer(cursor: &mut Cursor, ty: Type) -> Result<Constant> {
    let word = cursor.peek_word();
    let (digits, is_negative) = word.strip_prefix(b"-").map_or((word, false), |digits| (digits, true));
    let constant = match decimal(digits).and_then(|value| i64::try_from(value).ok()) {
        Some(value) => Constant::Bits(sign_extend(if is_negative { -value } else { value }, ty.bits())),
        None => {
            long_integer(digits, is_negative, ty.bits()).ok_or_else(|| cursor.expected(format_args!("an `{ty}`")))?
        }
    };
    cursor.advance(word.len());
    Ok(constant)
}

fn long_integer(digits: &[u8], is_negative: bool, bits: u32) -> Option<Constant> {
    let mut words = vec![0; bits.div_ceil(64) as usize];
    for &digit in Some(digits).filter(|digits| !digits.is_empty())? {
        if multiply_add(&mut words, 10, char::from(digit).to_digit(10)?.into()) != 0 {
            return None;
        }
    }
    if is_negative {
        words.iter_mut().for_each(|word| *word = !*word);
        multiply_add(&mut words, 1, 1);
    }
    Some(Constant::from_words(words, bits))
}

/// Returns what is carried out of the highest word.
fn multiply_add(words: &mut [u64], factor: u64, mut carry: u64) -> u64 {
    for word in words {
        (*word, carry) = word.carrying_mul(factor, carry);
    }
    carry
}

/// Reads a float in decimal or in one of LLVM's hexadecimal forms.
pub(super) fn float(cursor: &mut Cursor, ty: Type, is_brain: bool) -> Result<Constant> {
    let length = cursor.rest().iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
    let text = std::str::from_utf8(&cursor.rest()[..length]).unwrap_or_default();
    let constant = float_literal(text, ty, is_brain)
        .ok_or_else(|| cursor.expected("a number that this float type holds exactly"))?;
    cursor.advance(length);
    Ok(constant)
}

fn float_literal(text: &str, ty: Type, is_brain: bool) -> Option<Constant> {
    let hexadecimal = |prefix| u128::from_str_radix(text.strip_prefix(prefix)?, 16).ok();
    let double = || match hexadecimal("0x") {
        Some(bits) => u64::try_from(bits).ok(),
        None if text.contains('.') => text.parse().ok().map(f64::to_bits),
        None => None,
    };
    let bits = match ty {
        Type::F80 => {
            return hexadecimal("0xK").map(|bits| Constant::from_words(vec![bits as u64, (bits >> 64) as u64], 80));
        }
        // This form alone has its low word first.
        Type::F128 => {
            return hexadecimal("0xL").map(|bits| Constant::from_words(vec![(bits >> 64) as u64, bits as u64], 128));
        }
        Type::F64 => double()?,
        Type::F32 => narrow(double()?, 8, 23)?,
        _ => match hexadecimal(if is_brain { "0xR" } else { "0xH" }) {
            Some(bits) => u16::try_from(bits).ok()?.into(),
            None if is_brain => narrow(double()?, 8, 7)?,
            None => narrow(double()?, 5, 10)?,
        },
    };
    Some(Constant::Bits(bits as i64))
}

/// The bits of a double in a narrower format, if that holds it exactly. A NaN keeps its payload.
fn narrow(double: u64, exponent_bits: u32, fraction_bits: u32) -> Option<u64> {
    const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
    let (exponent, fraction) = ((double >> FRACTION_BITS & 0x7ff) as i64, double & ((1 << FRACTION_BITS) - 1));
    let (all_ones, dropped) = ((1i64 << exponent_bits) - 1, FRACTION_BITS - fraction_bits);
    let rebased = exponent - 1023 + all_ones / 2;
    let (exponent, significand, dropped) = match exponent {
        0 if fraction == 0 => (0, 0, 0),
        0x7ff => (all_ones, fraction, dropped),
        _ if rebased >= all_ones => return None,
        _ if rebased > 0 => (rebased, fraction, dropped),
        _ => (0, fraction | 1 << FRACTION_BITS, dropped + (1 - rebased) as u32),
    };
    let sign_and_exponent = (double >> 63) << exponent_bits | exponent as u64;
    (significand.trailing_zeros() >= dropped).then(|| sign_and_exponent << fraction_bits | significand >> dropped)
}
