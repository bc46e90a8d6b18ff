//! Integers wider than a register, word by word.

use clew_engine::Condition::{self, *};
use clew_engine::generic::*;
use clew_engine::{Opcode, Type};

use super::{Legaliser, Operation, Term, Terms};

/// Long multiplication takes code that grows with the square of the words; past this many, a loop is used.
const MAX_UNROLLED_PRODUCT_WORDS: usize = 16;

impl<'emit> Legaliser<'emit, '_> {
    /// `None` for an operation that is better restated as others at the same width.
    pub(super) fn split_integer(&'emit self, operation: Operation<'emit, '_>) -> Option<Term<'emit>> {
        let Operation { opcode, ty, inputs, .. } = operation;
        let words = |index: usize| self.words(inputs[index]);
        let outcome: Terms = match opcode {
            G_ICMP => return Some(self.compare_words(operation.condition(), inputs[1], inputs[2])),
            G_AND | G_OR | G_XOR => {
                words(0).iter().zip(words(1)).map(|(left, right)| left.binary(opcode, right)).collect()
            }
            G_ADD | G_SUB => self.add_words(opcode, &words(0), &words(1)),
            G_MUL if words(0).len() > MAX_UNROLLED_PRODUCT_WORDS => {
                return Some(self.multiply_in_loop(inputs[0], inputs[1]));
            }
            G_MUL => self.multiply_words(&words(0), &words(1)),
            G_SHL => shift_words(opcode, words(0), words(1)[0]),
            G_LSHR | G_ASHR => shift_words(opcode, self.extended_words(inputs[0], opcode == G_ASHR), words(1)[0]),
            G_CTPOP | G_CTLZ | G_CTTZ => return Some(self.count_in_words(opcode, inputs[0]).zext(ty)),
            G_BSWAP | G_BITREVERSE => {
                let reversed: Terms = words(0).iter().rev().map(|word| word.unary(opcode)).collect();
                self.bit_field(&reversed, reversed.len() as u32 * self.word.bits() - ty.bits(), ty.bits())
            }
            _ => return None,
        };
        Some(self.join(ty, &outcome))
    }

    pub(super) fn resize_wide(&'emit self, operation: Operation<'emit, '_>) -> Term<'emit> {
        let Operation { opcode, result, inputs, .. } = operation;
        if opcode == G_TRUNC {
            return self.join(result, &self.words(inputs[0]));
        }
        let mut words = self.extended_words(inputs[0], opcode == G_SEXT);
        let top = words[words.len() - 1];
        let count = result.bits().div_ceil(self.word.bits()) as usize;
        if count > words.len() {
            words.resize(count, if opcode == G_SEXT { top.sign_fill() } else { top.number(0) });
        }
        self.join(result, &words)
    }

    /// Restoring division, a bit each round: the quotient and the remainder.
    pub(super) fn divide_in_loop(
        &'emit self,
        dividend: Term<'emit>,
        divisor: Term<'emit>,
    ) -> (Term<'emit>, Term<'emit>) {
        let initial = [dividend, dividend.number(0), self.term(Type::I32, dividend.width())];
        // The dividend leaves `quotient` at the top as the quotient's bits enter at the bottom.
        let [quotient, remainder, _] = self.repeat(initial, dividend.width() as f32, |[quotient, remainder, left]| {
            let remainder = remainder << 1 | quotient >> (dividend.width() - 1);
            let goes = remainder.compare(UnsignedGreaterOrEqual, divisor);
            let left = left - 1;
            let next = [quotient << 1 | goes.zext(dividend.ty), goes.select(remainder - divisor, remainder), left];
            (next, left.compare(NotEqual, 0))
        });
        (quotient, remainder)
    }

    /// The words of an integer, with all of the last one defined.
    fn extended_words(&'emit self, term: Term<'emit>, is_signed: bool) -> Terms<'emit> {
        self.leaves(term).into_iter().map(|piece| piece.resize(is_signed, self.word)).collect()
    }

    fn compare_words(&'emit self, condition: Condition, left: Term<'emit>, right: Term<'emit>) -> Term<'emit> {
        let pairs: Vec<_> = self.pieces(left).into_iter().zip(self.pieces(right)).collect();
        if condition.is_equality() {
            let differences = pairs.iter().map(|&(left, right)| (left ^ right).zext(self.word));
            return differences.fold(self.term(self.word, 0), |all, next| all | next).compare(condition, 0);
        }
        let top = pairs.len() - 1;
        if let (SignedLess | SignedGreaterOrEqual, Some(0)) | (SignedGreater | SignedLessOrEqual, Some(-1)) =
            (condition, right.constant())
        {
            // Only the sign matters.
            let (left_top, right_top) = pairs[top];
            return left_top.compare(condition, right_top);
        }
        let (left_lowest, right_lowest) = pairs[0];
        let lowest = left_lowest.compare(condition.unsigned(), right_lowest);
        pairs.iter().enumerate().skip(1).fold(lowest, |below, (index, &(left, right))| {
            let here = left.compare(if index == top { condition } else { condition.unsigned() }, right);
            left.compare(Equal, right).select(below, here)
        })
    }

    fn add_words(&'emit self, opcode: Opcode, left: &[Term<'emit>], right: &[Term<'emit>]) -> Terms<'emit> {
        let pair = if opcode == G_ADD { G_ADD_PAIR } else { G_SUB_PAIR };
        let is_constant = left.iter().chain(right).all(|word| word.constant().is_some());
        if left.len() == 2 && !is_constant && self.can_select(pair, self.word, self.word) {
            let (low, high) = self.emit_pair(pair, self.word, &[left[0], left[1], right[0], right[1]]);
            return Terms::from_slice(&[low, high]);
        }
        let last = left.len() - 1;
        let mut carry = self.term(self.word, 0);
        let mut words = Terms::new();
        for (&left, &right) in left[..last].iter().zip(right) {
            let (partial, first_carry) = with_carry(opcode, left, right);
            let (total, second_carry) = with_carry(opcode, partial, carry);
            carry = first_carry | second_carry;
            words.push(total);
        }
        words.push(left[last].binary(opcode, right[last]).binary(opcode, carry));
        words
    }

    fn multiply_words(&'emit self, left: &[Term<'emit>], right: &[Term<'emit>]) -> Terms<'emit> {
        let is_sign_extended = |words: &[Term<'emit>]| match words[0].constant() {
            Some(low) => words[1].constant() == Some(low >> 63),
            None => self
                .defined_by(words[1], G_ASHR)
                .is_some_and(|shift| shift.inputs() == [words[0].operand, (words[0].width() - 1).into()]),
        };
        if left.len() == 2 && is_sign_extended(left) && is_sign_extended(right) {
            return Terms::from_slice(&[left[0] * right[0], left[0].binary(G_SMULH, right[0])]);
        }
        let zero = self.term(self.word, 0);
        let mut product = Terms::from_elem(zero, left.len());
        for (row, &factor) in left.iter().enumerate() {
            let mut carry = zero;
            for (place, &other) in (row..left.len()).zip(right) {
                if place + 1 == left.len() {
                    product[place] = product[place] + factor * other + carry;
                } else {
                    // A product of two words and two more words never carry out of two words.
                    let (partial, first_carry) = with_carry(G_ADD, factor * other, product[place]);
                    let (total, second_carry) = with_carry(G_ADD, partial, carry);
                    product[place] = total;
                    carry = factor.binary(G_UMULH, other) + first_carry + second_carry;
                }
            }
        }
        product
    }

    fn multiply_in_loop(&'emit self, left: Term<'emit>, right: Term<'emit>) -> Term<'emit> {
        let [product, ..] =
            self.repeat([left.number(0), left, right], left.width() as f32, |[product, left, right]| {
                let rest = right >> 1;
                ([product + (left & right.zext(Type::I1).sext(left.ty)), left << 1, rest], rest.compare(NotEqual, 0))
            });
        product
    }

    fn count_in_words(&'emit self, opcode: Opcode, source: Term<'emit>) -> Term<'emit> {
        let mut pieces = self.pieces(source);
        let count = |piece: Term<'emit>| piece.unary(opcode).zext(self.word);
        if opcode == G_CTPOP {
            return pieces.into_iter().fold(self.term(self.word, 0), |sum, piece| sum + count(piece));
        }
        if opcode == G_CTTZ {
            pieces.reverse();
        }
        // The pieces now end with the one that the count starts in.
        let mut total = count(pieces[0]);
        for &piece in &pieces[1..] {
            total = piece.is_zero().select(total + piece.width(), count(piece));
        }
        total
    }
}

/// A sum or difference, and the carry or borrow as 0 or 1.
fn with_carry<'emit>(opcode: Opcode, left: Term<'emit>, right: Term<'emit>) -> (Term<'emit>, Term<'emit>) {
    let total = left.binary(opcode, right);
    if right.constant() == Some(0) || opcode == G_ADD && left.constant() == Some(0) {
        return (total, total.number(0));
    }
    let carry = if opcode == G_ADD { total.compare(UnsignedLess, left) } else { left.compare(UnsignedLess, right) };
    (total, carry.zext(left.ty))
}

/// Shifts by the bits of the amount within a word, then by whole words for each higher bit that is set.
fn shift_words<'emit>(opcode: Opcode, mut words: Terms<'emit>, amount: Term<'emit>) -> Terms<'emit> {
    let width = amount.width();
    let last = words.len() - 1;
    let fill = if opcode == G_ASHR { words[last].sign_fill() } else { amount.number(0) };
    // From here on, bits move towards the start of the list.
    if opcode == G_SHL {
        words.reverse();
    }
    let whole_words = amount.unsigned_constant().map(|amount| (amount / width as u64).min(last as u64) as usize);
    for index in whole_words.unwrap_or(0)..last {
        let word = words[index];
        let next = words[index + 1];
        words[index] = match opcode {
            G_SHL => word.apply(G_FSHL, &[word, next, amount]),
            _ => word.apply(G_FSHR, &[next, word, amount]),
        };
    }
    words[last] = words[last].binary(opcode, amount & (width - 1));
    for step in (0..usize::BITS - last.leading_zeros()).map(|bit| 1 << bit) {
        let moves = (amount & (step as i64 * width)).compare(NotEqual, 0);
        for index in 0..=last {
            words[index] = moves.select(words.get(index + step).copied().unwrap_or(fill), words[index]);
        }
    }
    if opcode == G_SHL {
        words.reverse();
    }
    words
}
