//! Vectors of `i1` kept as masks: integer vectors whose lanes are all ones or all zeros.
//!
//! A comparison that the target has gives a mask. Whatever can't use it as it is reads its lanes one by one.

use clew_engine::generic::*;
use clew_engine::{Condition, Type};

use super::pieces::with_lanes;
use super::{Legaliser, Operation, Term, Terms};

impl<'a> Legaliser<'a, '_> {
    /// The mask that stands for a vector of `i1`, if one does.
    pub(super) fn mask_of(&'a self, term: Term<'a>) -> Option<Term<'a>> {
        let (ty, operand) = (term.ty.lane() == Type::I1).then(|| self.recorded_pieces(term))??[0];
        ty.is_vector().then(|| self.term(ty, operand))
    }

    /// Does an operation that makes or reads a vector of `i1` on masks, if it can be.
    pub(super) fn lower_with_masks(&'a self, operation: Operation<'a, '_>) -> Option<Term<'a>> {
        let Operation { opcode, ty, result, inputs, .. } = operation;
        let answer = |mask| self.record_pieces(result, &[mask]);
        Some(match opcode {
            G_ICMP | G_FCMP if result.lane() == Type::I1 && self.compares_to_masks(opcode == G_FCMP, ty) => answer(
                self.in_pieces(Operation { result: ty.as_integer(), ..operation }, self.subtarget.piece_lanes(ty)),
            ),
            G_TRUNC if result.lane() == Type::I1 && self.compares_to_masks(false, ty) => {
                (inputs[0] & 1).compare(Condition::Equal, 1)
            }
            G_AND | G_OR | G_XOR => {
                let wide = inputs.iter().find_map(|&input| self.mask_of(input))?.ty;
                answer(inputs[0].sext(wide).binary(opcode, inputs[1].sext(wide)))
            }
            G_SEXT => self.mask_of(inputs[0])?.sext(result),
            G_ZEXT => self.mask_of(inputs[0])?.sext(result) & 1,
            G_SELECT if ty.lane() == Type::I1 && inputs[0].ty.is_vector() => blend(inputs[0], inputs[1], inputs[2]),
            G_SELECT if self.subtarget.piece_lanes(ty) > 1 => {
                let mask = self.mask_of(inputs[0])?.sext(ty.as_integer());
                blend(mask, inputs[1].bits(), inputs[2].bits()).bitcast(ty)
            }
            G_REDUCE => {
                let mask = self.mask_of(inputs[0])?;
                match (inputs[1].operand.immediate(), self.mask_bits(mask).as_deref()) {
                    (Some(opcode), Some(&[bits])) if opcode == G_OR.0.into() => bits.compare(Condition::NotEqual, 0),
                    (Some(opcode), Some(&[bits])) if opcode == G_AND.0.into() => {
                        bits.compare(Condition::Equal, (u64::MAX >> (64 - ty.lanes())) as i64)
                    }
                    _ => self.reduce(Operation::new(opcode, mask.ty, mask.ty.lane(), &[mask, inputs[1]])).zext(result),
                }
            }
            _ => return None,
        })
    }

    /// Whether the pieces of a vector can be compared as they are.
    pub(super) fn compares_to_masks(&self, is_float: bool, ty: Type) -> bool {
        let piece = with_lanes(ty, self.subtarget.piece_lanes(ty));
        piece.is_vector() && self.can_select(if is_float { G_FCMP } else { G_ICMP }, piece, piece.as_integer())
    }

    /// One bit for each lane of a mask, then zeros, if it fills whole words.
    pub(super) fn mask_bits(&'a self, mask: Term<'a>) -> Option<Terms<'a>> {
        let (width, word_width) = (mask.width(), i64::from(self.word.bits()));
        let lanes = word_width / width;
        let each_lane = |bit: &dyn Fn(i64) -> i64| (0..lanes).fold(0, |all, lane| all | bit(lane) << (lane * width));
        // Each lane keeps a bit of its own, and the product adds them up in the top lane.
        let field = |word: Term<'a>| {
            let sum = ((word & each_lane(&|lane| 1 << lane)) * each_lane(&|_| 1)) >> (word_width - width);
            sum.viewed(Type::integer(lanes as u32))
        };
        let fills_words = mask.ty.bits().is_multiple_of(self.word.bits());
        fills_words.then(|| self.pack(&self.words(mask).into_iter().map(field).collect::<Terms>()))
    }
}

fn blend<'a>(mask: Term<'a>, if_set: Term<'a>, if_clear: Term<'a>) -> Term<'a> {
    match if_set.constant() {
        Some(-1) => mask | if_clear,
        _ => (if_set ^ if_clear) & mask ^ if_clear,
    }
}
