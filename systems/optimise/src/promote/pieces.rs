//! Cuts frame objects wherever an access starts or ends, and converts between accesses and the pieces under them.

use std::ops::{Index, Range};

use clew_engine::generic::*;
use clew_engine::{Builder, FrameSlot, Operand, Type};
use smallvec::SmallVec;

use super::uses::{Kind, Use, Uses};
use crate::ssa::{Current, Variable};

/// An object in more pieces stays in the frame, and so does one with a wider access of several.
const MAX_PIECES: usize = 64;
const MAX_JOINED_BYTES: u32 = 16;

pub(super) struct Pieces {
    /// In order of slot, then of offset. Each is the variable of its index.
    all: Vec<Piece>,
    /// By slot: its first piece. One more entry ends the last.
    starts: Vec<usize>,
}

pub(super) struct Piece {
    pub bytes: Range<u32>,
    pub ty: Type,
}

/// The start, the end and the type of a load or a store.
type Access = (u32, u32, Type);

impl Pieces {
    /// Pins the objects that can't be cut.
    pub fn of(uses: &mut Uses) -> Self {
        let mut accesses = vec![SmallVec::<[Access; 2]>::new(); uses.is_pinned.len()];
        for own in &uses.all {
            let (known, is_pinned) = (&mut accesses[own.slot.index()], &mut uses.is_pinned[own.slot.index()]);
            match own.kind {
                Kind::Load(ty) | Kind::Store(ty)
                    if !*is_pinned && !known.contains(&(own.bytes.start, own.bytes.end, ty)) =>
                {
                    known.push((own.bytes.start, own.bytes.end, ty));
                    *is_pinned = known.len() > MAX_PIECES;
                }
                Kind::Copy => *is_pinned = true,
                _ => {}
            }
        }
        let mut pieces = Self { all: Vec::new(), starts: vec![0] };
        for (accesses, is_pinned) in accesses.iter().zip(&mut uses.is_pinned) {
            match if *is_pinned { None } else { cut(accesses) } {
                Some(own) => pieces.all.extend(own),
                None => *is_pinned = true,
            }
            pieces.starts.push(pieces.all.len());
        }
        pieces
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    pub fn of_slot(&self, slot: FrameSlot) -> impl Iterator<Item = Variable> + use<> {
        (self.starts[slot.index()]..self.starts[slot.index() + 1]).map(Variable::new)
    }

    /// The pieces that a use touches.
    #[inline]
    pub fn under(&self, own: &Use) -> impl ExactSizeIterator<Item = Variable> + use<> {
        let first = self.starts[own.slot.index()];
        let pieces = &self.all[first..self.starts[own.slot.index() + 1]];
        let place = |offset| first + pieces.partition_point(|piece| piece.bytes.start < offset);
        (place(own.bytes.start)..place(own.bytes.end)).map(Variable::new)
    }

    /// What a load of that type reads.
    pub fn join(&self, builder: &mut Builder, load: &Use, ty: Type, current: &Current) -> Operand {
        let mut pieces = self.under(load);
        if let (1, Some(only)) = (pieces.len(), self.under(load).next()) {
            return convert(builder, current.or_undefined(only), self[only].ty, ty);
        }
        let (whole, mut joined) = (Type::integer(8 * ty.bytes()), Operand::Undefined);
        while let Some(piece) = pieces.find(|&piece| current.or_undefined(piece) != Operand::Undefined) {
            let mut part = convert(builder, current.or_undefined(piece), self[piece].ty, whole);
            let shift = 8 * i64::from(self[piece].bytes.start - load.bytes.start);
            if shift != 0 {
                part = builder.compute(G_SHL, whole, &[part, shift.into()]);
            }
            joined = if joined == Operand::Undefined { part } else { builder.compute(G_OR, whole, &[joined, part]) };
        }
        convert(builder, joined, whole, ty)
    }

    /// What a store of an operand of that type puts in one piece.
    pub fn part(&self, builder: &mut Builder, store: &Use, (stored, ty): (Operand, Type), piece: Variable) -> Operand {
        let shift = 8 * i64::from(self[piece].bytes.start - store.bytes.start);
        if shift == 0 {
            return convert(builder, stored, ty, self[piece].ty);
        }
        let whole = Type::integer(8 * ty.bytes());
        let bits = convert(builder, stored, ty, whole);
        let shifted = builder.compute(G_LSHR, whole, &[bits, shift.into()]);
        convert(builder, shifted, whole, self[piece].ty)
    }
}

impl Index<Variable> for Pieces {
    type Output = Piece;

    fn index(&self, piece: Variable) -> &Piece {
        &self.all[piece.index()]
    }
}

fn cut(accesses: &[Access]) -> Option<SmallVec<[Piece; 1]>> {
    if let &[(start, end, ty)] = accesses {
        return Some(smallvec::smallvec![Piece { bytes: start..end, ty }]);
    }
    let mut edges: SmallVec<[u32; 16]> = accesses.iter().flat_map(|&(start, end, _)| [start, end]).collect();
    edges.sort_unstable();
    edges.dedup();
    let mut pieces = SmallVec::new();
    for pair in edges.windows(2) {
        let over = accesses.iter().copied().filter(|&(start, end, _)| start <= pair[0] && pair[1] <= end);
        let over: SmallVec<[Access; 4]> = over.collect();
        if !over.is_empty() {
            pieces.push(Piece { bytes: pair[0]..pair[1], ty: type_of_piece(pair[1] - pair[0], &over)? });
        }
    }
    Some(pieces)
}

/// `None` if some of the accesses `over` a piece of that size can't be converted to the others.
fn type_of_piece(bytes: u32, over: &[Access]) -> Option<Type> {
    let mut types = over.iter().map(|&(_, _, ty)| ty);
    if over.len() == 1 && over[0].2.bytes() == bytes {
        return types.next();
    }
    let is_convertible = |ty: Type| ty.is_integer() || ty.lane().bits().is_power_of_two() && ty.lane().bits() >= 8;
    if !types.clone().all(|ty| is_convertible(ty) && (ty.bytes() == bytes || ty.bytes() <= MAX_JOINED_BYTES)) {
        return None;
    }
    let exact: SmallVec<[Type; 4]> = types.filter(|ty| ty.bits() == 8 * bytes).collect();
    let vector = exact.iter().copied().find(|ty| ty.is_vector() && bytes >= MAX_JOINED_BYTES);
    Some(match exact[..] {
        [only] => only,
        _ => vector.unwrap_or(Type::integer(8 * bytes)),
    })
}

/// The low bits of an operand as another type, with zeros above them.
fn convert(builder: &mut Builder, operand: Operand, from: Type, to: Type) -> Operand {
    if from == to || matches!(operand, Operand::Undefined | Operand::Immediate(0)) {
        return operand;
    }
    if from.bits() == to.bits() {
        return builder.convert(G_BITCAST, from, to, &[operand]);
    }
    let [source, result] = [from, to].map(|ty| Type::integer(ty.bits()));
    let number = convert(builder, operand, from, source);
    let resized = builder.convert(if to.bits() < from.bits() { G_TRUNC } else { G_ZEXT }, source, result, &[number]);
    convert(builder, resized, result, to)
}
