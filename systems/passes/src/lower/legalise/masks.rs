//! Vectors of `i1` kept as masks: integer vectors whose lanes are all ones or all zeros.
//!
//! A comparison that the target has gives a mask. Whatever can't use it as it is reads its lanes one by one.

use clew_engine::generic::*;
use clew_engine::{Condition, Flags, Opcode, Type};

use super::pieces::with_lanes;
use super::{Legaliser, Operation, Term, Terms};

impl<'emit> Legaliser<'emit, '_> {
    /// The mask that stands for a vector of `i1`, if one does.
    pub(super) fn mask_of(&'emit self, term: Term<'emit>) -> Option<Term<'emit>> {
        if term.ty.lane() != Type::I1 {
            return None;
        }
        let (ty, operand) = self.recorded_pieces(term)?[0];
        ty.is_vector().then(|| self.term(ty, operand))
    }

    /// Does an operation that makes or reads a vector of `i1` on masks, if it can be.
    pub(super) fn lower_with_masks(&'emit self, operation: Operation<'emit, '_>) -> Option<Term<'emit>> {
        let Operation { opcode, ty, result, inputs, .. } = operation;
        let answer = |mask| self.record_pieces(result, &[mask]);
        Some(match opcode {
            G_ICMP | G_FCMP if result.lane() == Type::I1 && self.compares_to_masks(opcode == G_FCMP, ty) => {
                let to_mask = Operation { result: ty.as_integer(), ..operation };
                answer(self.in_pieces(to_mask, self.subtarget.piece_lanes(ty)))
            }
            G_TRUNC if result.lane() == Type::I1 && self.compares_to_masks(false, ty) => {
                (inputs[0] & 1).compare(Condition::Equal, 1)
            }
            G_AND | G_OR | G_XOR => {
                let wide = inputs.iter().find_map(|&input| self.mask_of(input))?.ty;
                answer(inputs[0].sext(wide).binary(opcode, inputs[1].sext(wide)))
            }
            G_SEXT => self.resize_mask(self.mask_of(inputs[0])?, result),
            G_ZEXT => self.resize_mask(self.mask_of(inputs[0])?, result) & 1,
            G_SELECT if ty.lane() == Type::I1 && inputs[0].ty.is_vector() => blend(inputs[0], inputs[1], inputs[2]),
            G_SELECT if self.subtarget.piece_lanes(ty) > 1 => {
                let mask = self.resize_mask(self.mask_of(inputs[0])?, ty.as_integer());
                blend(mask, inputs[1].bits(), inputs[2].bits()).bitcast(ty)
            }
            G_REDUCE => self.reduce_mask(operation, self.mask_of(inputs[0])?),
            _ => return None,
        })
    }

    fn resize_mask(&'emit self, mask: Term<'emit>, ty: Type) -> Term<'emit> {
        if ty.bits() < mask.ty.bits() { self.truncate(mask, ty, Flags::NO_SIGNED_WRAP) } else { mask.sext(ty) }
    }

    /// Whether any or every lane is set is one comparison, if the mask's bits fit a word.
    fn reduce_mask(&'emit self, operation: Operation<'emit, '_>, mask: Term<'emit>) -> Term<'emit> {
        let combining = operation.inputs[1];
        let is = |Opcode(number)| combining.operand.immediate() == Some(number.into());
        match self.mask_bits(mask).as_deref() {
            Some(&[bits]) if is(G_OR) => bits.compare(Condition::NotEqual, 0),
            Some(&[bits]) if is(G_AND) => {
                bits.compare(Condition::Equal, (u64::MAX >> (64 - operation.ty.lanes())) as i64)
            }
            _ => self
                .reduce(Operation::new(G_REDUCE, mask.ty, mask.ty.lane(), &[mask, combining]))
                .zext(operation.result),
        }
    }

    /// Whether the pieces of a vector can be compared as they are.
    pub(super) fn compares_to_masks(&self, is_float: bool, ty: Type) -> bool {
        let piece = with_lanes(ty, self.subtarget.piece_lanes(ty));
        piece.is_vector() && self.can_select(if is_float { G_FCMP } else { G_ICMP }, piece, piece.as_integer())
    }

    /// One bit for each lane of a mask, then zeros, if the target can gather them or it fills whole words.
    pub(super) fn mask_bits(&'emit self, mask: Term<'emit>) -> Option<Terms<'emit>> {
        let piece = with_lanes(mask.ty, self.subtarget.piece_lanes(mask.ty));
        if piece.is_vector() && self.can_select(G_SIGN_BITS, piece, Type::I32) {
            let pieces = if self.fits(mask.ty) { Terms::from_slice(&[mask]) } else { self.pieces(mask) };
            let signs =
                |piece: Term<'emit>| self.emit_operation(Operation::new(G_SIGN_BITS, piece.ty, Type::I32, &[piece]));
            let field = |own| signs(own).viewed(Type::integer(piece.lanes()));
            return Some(self.pack(&pieces.into_iter().map(field).collect::<Terms>()));
        }
        let width = mask.width();
        let word_width = i64::from(self.word.bits());
        let lanes = word_width / width;
        let each_lane = |bit: &dyn Fn(i64) -> i64| (0..lanes).fold(0, |all, lane| all | bit(lane) << (lane * width));
        // Each lane keeps a bit of its own, and the product adds them up in the top lane.
        let field = |word: Term<'emit>| {
            let sum = ((word & each_lane(&|lane| 1 << lane)) * each_lane(&|_| 1)) >> (word_width - width);
            sum.viewed(Type::integer(lanes as u32))
        };
        let fills_words = mask.ty.bits().is_multiple_of(self.word.bits());
        fills_words.then(|| self.pack(&self.words(mask).into_iter().map(field).collect::<Terms>()))
    }
}

/// The bits of `if_set` where the mask has ones, and those of `if_clear` elsewhere.
fn blend<'emit>(mask: Term<'emit>, if_set: Term<'emit>, if_clear: Term<'emit>) -> Term<'emit> {
    match if_set.constant() {
        Some(-1) => mask | if_clear,
        _ => (if_set ^ if_clear) & mask ^ if_clear,
    }
}
