//! Integer operations restated as simpler ones. The formulas hold at any width, and lane by lane.

use clew_engine::Condition::*;
use clew_engine::generic::*;
use clew_engine::{Opcode, Type, zero_extend};

use super::{Legaliser, Operation, Term};
use crate::combine::Reciprocal;

impl<'emit> Legaliser<'emit, '_> {
    pub(super) fn expand_integer(&'emit self, operation: Operation<'emit, '_>) -> Option<Term<'emit>> {
        let Operation { opcode, result, inputs, .. } = operation;
        let left = *inputs.first()?;
        let right = *inputs.get(1).or(inputs.first())?;
        let opposite_limit = |wrapped: Term<'emit>| wrapped.sign_fill() ^ wrapped.sign_bit();
        let saturated = |opcode| {
            let (value, overflowed) = self.with_overflow(opcode, left, right);
            overflowed.select(opposite_limit(value), value)
        };
        Some(match opcode {
            G_SDIV | G_UDIV | G_SREM | G_UREM => self.divide(opcode, left, right),
            G_UMULH | G_SMULH => self.high_product(opcode == G_SMULH, left, right),
            G_ROTL => self.funnel_shift(true, left, left, right),
            G_ROTR => self.funnel_shift(false, left, left, right),
            G_FSHL | G_FSHR => self.funnel_shift(opcode == G_FSHL, left, right, inputs[2]),
            G_SMIN => left.compare(SignedLess, right).select(left, right),
            G_SMAX => left.compare(SignedGreater, right).select(left, right),
            G_UMIN => left.compare(UnsignedLess, right).select(left, right),
            G_UMAX => left.compare(UnsignedGreater, right).select(left, right),
            G_ABS if left.ty.is_vector() => left.negated_by(left.is_negative().sext(left.ty)),
            G_ABS => left.negated_by(left.sign_fill()),
            G_CTPOP => count_ones(left),
            G_CTLZ => {
                let smeared = powers_of_two(1, left.width()).fold(left, |smeared, by| smeared | smeared >> by);
                (!smeared).unary(G_CTPOP)
            }
            G_CTTZ if self.can_select(G_CTLZ, left.ty, left.ty) => {
                left.number(left.width()) - (!left & (left - 1)).unary(G_CTLZ)
            }
            G_CTTZ => (!left & (left - 1)).unary(G_CTPOP),
            G_BSWAP => powers_of_two(8, left.width()).fold(left, swap_neighbours),
            G_BITREVERSE => powers_of_two(1, 8).fold(left.unary(G_BSWAP), swap_neighbours),
            G_UADDSAT => {
                let sum = left + right;
                sum.compare(UnsignedLess, left).select(sum.number(-1), sum)
            }
            G_USUBSAT => left.compare(UnsignedLess, right).select(left.number(0), left - right),
            G_SADDSAT => saturated(G_SADDO),
            G_SSUBSAT => saturated(G_SSUBO),
            G_USHLSAT | G_SSHLSAT => {
                let (undo, limit) =
                    if opcode == G_SSHLSAT { (G_ASHR, !opposite_limit(left)) } else { (G_LSHR, left.number(-1)) };
                let shifted = left << right;
                shifted.binary(undo, right).compare(Equal, left).select(shifted, limit)
            }
            G_SCMP | G_UCMP => {
                let greater = if opcode == G_SCMP { SignedGreater } else { UnsignedGreater };
                left.compare(greater, right).zext(result) - left.compare(greater.swapped(), right).zext(result)
            }
            _ => return None,
        })
    }

    /// The two results of `G_UADDO` and its kin.
    pub(super) fn with_overflow(
        &'emit self,
        opcode: Opcode,
        left: Term<'emit>,
        right: Term<'emit>,
    ) -> (Term<'emit>, Term<'emit>) {
        if left.ty.is_integer() && self.can_select(opcode, left.ty, left.ty) {
            return self.emit_pair(opcode, Type::I1, &[left, right]);
        }
        let value = match opcode {
            G_UADDO | G_SADDO => left + right,
            G_USUBO | G_SSUBO => left - right,
            _ => left * right,
        };
        let overflowed = match opcode {
            G_UADDO => value.compare(UnsignedLess, left),
            G_USUBO => left.compare(UnsignedLess, right),
            G_SADDO => ((value ^ left) & (value ^ right)).is_negative(),
            G_SSUBO => ((left ^ right) & (value ^ left)).is_negative(),
            G_UMULO => left.binary(G_UMULH, right).compare(NotEqual, 0),
            _ => left.binary(G_SMULH, right).compare(NotEqual, value.sign_fill()),
        };
        (value, overflowed)
    }

    /// The width that libgcc has routines for and that holds `ty`, with its name there.
    pub(super) fn library_integer(&self, ty: Type) -> Option<(Type, &'static str)> {
        let mut modes = [(Type::I32, "si"), (Type::I64, "di"), (Type::I128, "ti")].into_iter();
        modes.find(|(mode, _)| (ty.bits()..=2 * self.word.bits()).contains(&mode.bits()))
    }

    fn divide(&'emit self, opcode: Opcode, dividend: Term<'emit>, divisor: Term<'emit>) -> Term<'emit> {
        let is_signed = matches!(opcode, G_SDIV | G_SREM);
        let is_quotient = matches!(opcode, G_SDIV | G_UDIV);
        if let Some(power) = divisor.constant()
            && power > 0
            && power.count_ones() == 1
        {
            return divide_by_power_of_two(opcode, dividend, power);
        }
        let division = if is_signed { G_SDIV } else { G_UDIV };
        if !is_quotient && self.can_select(division, dividend.ty, dividend.ty) {
            return dividend - dividend.binary(division, divisor) * divisor;
        }
        if let Some((ty, mode)) = self.library_integer(dividend.ty) {
            let name =
                format!("__{}{}{mode}3", if is_signed { "" } else { "u" }, if is_quotient { "div" } else { "mod" });
            let arguments = [dividend, divisor].map(|argument| argument.resize(is_signed, ty));
            return self.call_library(name, ty, &arguments).zext(dividend.ty);
        }
        let [dividend_sign, divisor_sign] =
            [dividend, divisor].map(|term| if is_signed { term.sign_fill() } else { term.number(0) });
        let (quotient, remainder) =
            self.divide_in_loop(dividend.negated_by(dividend_sign), divisor.negated_by(divisor_sign));
        if is_quotient {
            quotient.negated_by(dividend_sign ^ divisor_sign)
        } else {
            remainder.negated_by(dividend_sign)
        }
    }

    fn high_product(&'emit self, is_signed: bool, left: Term<'emit>, right: Term<'emit>) -> Term<'emit> {
        // Unsigned products of 32-bit lanes are the only long ones that every target with vectors has.
        let corrects_sign = is_signed && left.ty.is_vector() && left.width() == 32;
        if left.ty != self.word && !corrects_sign {
            let double = left.ty.with_lane(Type::integer(2 * left.width() as u32));
            return ((left.resize(is_signed, double) * right.resize(is_signed, double)) >> left.width()).zext(left.ty);
        }
        if is_signed {
            return left.binary(G_UMULH, right) - (left.sign_fill() & right) - (right.sign_fill() & left);
        }
        let half = left.width() / 2;
        let low = |term: Term<'emit>| term & ((1 << half) - 1);
        let left_low = low(left);
        let left_high = left >> half;
        let right_low = low(right);
        let right_high = right >> half;
        let first = left_high * right_low + ((left_low * right_low) >> half);
        let second = left_low * right_high + low(first);
        left_high * right_high + (first >> half) + (second >> half)
    }

    fn funnel_shift(
        &'emit self,
        is_left: bool,
        high: Term<'emit>,
        low: Term<'emit>,
        amount: Term<'emit>,
    ) -> Term<'emit> {
        let ty = high.ty;
        let width = high.width();
        let is_power_of_two = width.count_ones() == 1;
        let is_rotation = high.operand == low.operand && is_power_of_two;
        let (same_way, other_way) = if is_left { (G_ROTL, G_ROTR) } else { (G_ROTR, G_ROTL) };
        if is_rotation && self.can_select(same_way, ty, ty) {
            return high.binary(same_way, amount);
        }
        if is_rotation && self.can_select(other_way, ty, ty) {
            return high.binary(other_way, -amount & (width - 1));
        }
        let amount = if is_power_of_two { amount & (width - 1) } else { amount.binary(G_UREM, width) };
        // The other input moves by the width less the amount, in two steps since that may be the whole width.
        let rest = || amount.number(width - 1) - amount;
        match amount.unsigned_constant() {
            Some(amount) => funnel_shift_by(is_left, high, low, amount as i64),
            None if is_left => high << amount | (low >> 1) >> rest(),
            None => (high << 1) << rest() | low >> amount,
        }
    }
}

/// Divides each lane by one constant. `None` if that takes a product of 128 bits, or the constant is 0.
pub(super) fn divide_lanes(opcode: Opcode, dividend: Term<'_>, divisor: i64) -> Option<Term<'_>> {
    let (bits, is_signed) = (dividend.width() as u32, matches!(opcode, G_SDIV | G_SREM));
    let magnitude = if is_signed { divisor.unsigned_abs() } else { zero_extend(divisor, bits) as u64 };
    if divisor > 0 && magnitude.is_power_of_two() {
        return Some(divide_by_power_of_two(opcode, dividend, divisor));
    }
    if bits > 32 || magnitude == 0 || magnitude.is_power_of_two() {
        return None;
    }
    let Reciprocal { multiplier, shift, lacks_top_bit } =
        if is_signed { Reciprocal::signed(magnitude, bits) } else { Reciprocal::unsigned(magnitude, bits, false) };
    let high = dividend.binary(if is_signed { G_SMULH } else { G_UMULH }, multiplier);
    let quotient = if is_signed {
        let floor = if lacks_top_bit { high + dividend } else { high }.binary(G_ASHR, i64::from(shift));
        let quotient = floor + (dividend >> i64::from(bits - 1));
        if divisor < 0 { -quotient } else { quotient }
    } else {
        (if lacks_top_bit { ((dividend - high) >> 1) + high } else { high }) >> i64::from(shift)
    };
    Some(if matches!(opcode, G_SDIV | G_UDIV) { quotient } else { dividend - quotient * divisor })
}

fn divide_by_power_of_two(opcode: Opcode, dividend: Term<'_>, power: i64) -> Term<'_> {
    // A negative dividend is first moved up, so that the shift rounds towards zero.
    let biased = || dividend + (dividend.sign_fill() & (power - 1));
    let log = i64::from(power.ilog2());
    match opcode {
        G_UREM => dividend & (power - 1),
        G_UDIV => dividend >> log,
        G_SREM => dividend - (biased() & -power),
        _ => biased().binary(G_ASHR, log),
    }
}

/// A funnel shift by a constant below the width.
pub(super) fn funnel_shift_by<'emit>(is_left: bool, high: Term<'emit>, low: Term<'emit>, amount: i64) -> Term<'emit> {
    let up = if is_left { amount } else { high.width() - amount };
    match amount {
        0 if is_left => high,
        0 => low,
        _ => high << up | low >> (high.width() - up),
    }
}

fn powers_of_two(first: i64, limit: i64) -> impl Iterator<Item = i64> {
    std::iter::successors(Some(first), |power| Some(power * 2)).take_while(move |&power| power < limit)
}

/// Runs of that many ones and zeros in turn, ones lowest.
fn alternating(run: i64) -> i64 {
    (u64::MAX / ((1 << run) + 1)) as i64
}

/// Exchanges each group of `bits` bits with the one beside it.
fn swap_neighbours(value: Term<'_>, bits: i64) -> Term<'_> {
    (value >> bits) & alternating(bits) | (value & alternating(bits)) << bits
}

fn count_ones(value: Term<'_>) -> Term<'_> {
    let pairs = value - ((value >> 1) & alternating(1));
    let nibbles = (pairs & alternating(2)) + ((pairs >> 2) & alternating(2));
    let bytes = (nibbles + (nibbles >> 4)) & alternating(4);
    if value.ty.is_vector() {
        return sum_of_bytes(bytes);
    }
    (bytes * 0x0101_0101_0101_0101) >> (value.width() - 8)
}

/// For each lane of a vector, the sum of its bytes, which must fit one.
pub(super) fn sum_of_bytes(bytes: Term<'_>) -> Term<'_> {
    powers_of_two(8, bytes.width()).fold(bytes, |sums, by| sums + (sums << by)) >> (bytes.width() - 8)
}
