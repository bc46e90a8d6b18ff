//! Values that no register holds, as lists of smaller ones.
//!
//! A wide integer is its words, lowest first, the last perhaps narrower. A float without registers is one integer.
//! A vector is equal legal vectors, or else its lanes; one of `i1` may instead be a single [mask](super::masks).
//! A piece may be split again. The *leaves* of a value are the pieces that aren't, and are what jumps pass.

use std::rc::Rc;

use clew_engine::{Operand, Type, Value};

use super::{Legaliser, Term, Terms};

pub(super) type Pieces = Rc<[(Type, Operand)]>;

/// That many lanes of a vector; one is a scalar.
pub(super) fn with_lanes(ty: Type, lanes: u32) -> Type {
    if lanes == 1 { ty.lane() } else { ty.vector(lanes) }
}

impl<'emit> Legaliser<'emit, '_> {
    #[inline]
    pub(super) fn fits(&self, ty: Type) -> bool {
        self.subtarget.fits(ty)
    }

    /// The types of the pieces of a type that no register holds.
    pub(super) fn piece_types(&self, ty: Type) -> impl Iterator<Item = Type> + use<> {
        let full = match ty {
            _ if ty.is_vector() => with_lanes(ty, self.subtarget.piece_lanes(ty)),
            _ if ty.is_float() => ty.as_integer(),
            _ => self.word,
        };
        let rest = Some(Type::integer(ty.bits() % full.bits())).filter(|rest| rest.bits() != 0);
        std::iter::repeat_n(full, (ty.bits() / full.bits()) as usize).chain(rest)
    }

    /// What was recorded for a value that no register holds.
    pub(super) fn recorded_pieces(&self, term: Term<'emit>) -> Option<Pieces> {
        self.pieces.borrow().get(&term.operand.value()?).cloned()
    }

    /// The pieces of a term that no register holds, typed as [`Self::piece_types`] says.
    pub(super) fn pieces(&'emit self, term: Term<'emit>) -> Terms<'emit> {
        if self.mask_of(term).is_some() {
            return self.lanes(term);
        }
        if let Some(pieces) = self.recorded_pieces(term) {
            return pieces.iter().map(|&(ty, operand)| self.term(ty, operand)).collect();
        }
        let piece = |(ty, index): (Type, u32)| match term.operand {
            _ if term.ty.is_vector() || term.operand == Operand::Undefined => Term { ty, ..term },
            Operand::Immediate(bits) if term.ty.is_float() => self.term(ty, 0).number(bits),
            Operand::Immediate(value) => self.term(ty, 0).number(value >> (index * self.word.bits()).min(63)),
            address => self.term(ty, if index == 0 { address } else { 0.into() }),
        };
        self.piece_types(term.ty).zip(0..).map(piece).collect()
    }

    /// The term of type `ty` with these pieces. Further ones, and further bits of an integer, are dropped.
    pub(super) fn join(&'emit self, ty: Type, pieces: &[Term<'emit>]) -> Term<'emit> {
        if self.fits(ty) {
            return pieces[0].viewed(ty);
        }
        let pieces: Terms = self.piece_types(ty).zip(pieces).map(|(ty, piece)| piece.viewed(ty)).collect();
        self.small_constant(ty, &pieces).unwrap_or_else(|| self.record_pieces(ty, &pieces))
    }

    /// A new value that has no definition, and is known by these pieces.
    pub(super) fn record_pieces(&'emit self, ty: Type, pieces: &[Term<'emit>]) -> Term<'emit> {
        let whole = self.fresh(ty);
        let pieces = pieces.iter().map(|piece| (piece.ty, piece.operand)).collect();
        if let Some(value) = whole.operand.value() {
            self.pieces.borrow_mut().insert(value, pieces);
        }
        whole
    }

    /// The immediate with these pieces, if there is one.
    fn small_constant(&'emit self, ty: Type, pieces: &[Term<'emit>]) -> Option<Term<'emit>> {
        if !ty.is_integer() {
            return None;
        }
        let low = pieces[0].constant()?;
        let value = if self.word == Type::I64 { low } else { pieces[1].constant()? << 32 | low & 0xffff_ffff };
        let candidate = self.term(ty, value);
        let agrees = self.pieces(candidate).iter().zip(pieces).all(|(ours, theirs)| ours.operand == theirs.operand);
        agrees.then_some(candidate)
    }

    pub(super) fn leaves(&'emit self, term: Term<'emit>) -> Terms<'emit> {
        if self.fits(term.ty) {
            return Terms::from_slice(&[term]);
        }
        self.pieces(term).into_iter().flat_map(|piece| self.leaves(piece)).collect()
    }

    /// A term whose leaves are new values, still to be defined.
    pub(super) fn fresh_in_pieces(&'emit self, ty: Type) -> Term<'emit> {
        if self.fits(ty) {
            return self.fresh(ty);
        }
        self.join(ty, &self.piece_types(ty).map(|piece| self.fresh_in_pieces(piece)).collect::<Terms>())
    }

    /// Makes the pieces of `term` those of `value`, for its users and for the debugger.
    pub(super) fn bind_pieces(&'emit self, value: Value, term: Term<'emit>) {
        let from_constant = || self.pieces(term).iter().map(|piece| (piece.ty, piece.operand)).collect();
        let pieces = self.recorded_pieces(term).unwrap_or_else(from_constant);
        self.pieces.borrow_mut().insert(value, pieces);
        // The leaves of a mask would take code, which debug information must not cause.
        if self.mask_of(term).is_none() {
            let is_splat = |leaf: &Term| leaf.ty.is_vector() && leaf.operand.value().is_none();
            let part = |leaf: Term| (if is_splat(&leaf) { Operand::Undefined } else { leaf.operand }, leaf.ty.bits());
            let leaves = self.leaves(self.term(term.ty, value));
            self.edit().split_value(value, leaves.into_iter().map(part));
        }
    }

    /// The term for the inputs of a `G_CONSTANT` that no register holds.
    pub(super) fn split_constant(&'emit self, ty: Type, inputs: &[Operand]) -> Term<'emit> {
        if let [only] = inputs {
            return self.term(ty, *only);
        }
        let words: Terms = inputs.iter().flat_map(|&bits| self.words(self.term(Type::I64, bits))).collect();
        let lane = self.assemble_words(ty.lane(), &words);
        if ty.is_vector() { self.build_vector(ty, &vec![lane; ty.lanes() as usize]) } else { lane }
    }

    /// Chooses between two whole values by a scalar.
    pub(super) fn select_whole(
        &'emit self,
        choice: Term<'emit>,
        if_set: Term<'emit>,
        if_clear: Term<'emit>,
    ) -> Term<'emit> {
        let ty = if_set.ty;
        if !self.fits(ty) {
            let pairs = self.pieces(if_set).into_iter().zip(self.pieces(if_clear));
            self.join(ty, &pairs.map(|(if_set, if_clear)| choice.select(if_set, if_clear)).collect::<Terms>())
        } else if ty.is_float() && self.fits(ty.as_integer()) {
            choice.select(if_set.bits(), if_clear.bits()).bitcast(ty)
        } else {
            self.select_by_branching(choice, if_set, if_clear)
        }
    }
}
