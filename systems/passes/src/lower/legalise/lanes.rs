//! Moving lanes: out of vectors, into them, and between them.

use clew_engine::generic::*;
use clew_engine::{Condition, Operand, Type};

use super::pieces::with_lanes;
use super::{Access, Legaliser, Operation, Term, Terms};

/// A variable index chooses among up to this many lanes by selects, and goes through memory for more.
const MAX_SELECTED_LANES: u32 = 4;

/// A vector and the index of one of its lanes, or a scalar and 0.
pub(super) type Lane<'emit> = (Term<'emit>, u32);

impl<'emit> Legaliser<'emit, '_> {
    pub(super) fn lanes(&'emit self, vector: Term<'emit>) -> Terms<'emit> {
        (0..vector.ty.lanes()).map(|index| self.lane(vector, index)).collect()
    }

    pub(super) fn lane(&'emit self, vector: Term<'emit>, index: u32) -> Term<'emit> {
        let (holder, index) = self.locate((vector, index));
        if !holder.ty.is_vector() {
            return holder.viewed(vector.ty.lane());
        }
        let inputs = [holder, self.term(self.word, i64::from(index))];
        self.emit_operation(Operation::new(G_EXTRACT_ELEMENT, holder.ty, holder.ty.lane(), &inputs))
            .viewed(vector.ty.lane())
    }

    /// The scalar that a lane is known to be, or else its place in a legal vector.
    fn locate(&'emit self, (vector, index): Lane<'emit>) -> Lane<'emit> {
        if !vector.ty.is_vector() || vector.operand.value().is_none() {
            let operand = if vector.operand == Operand::Undefined { 0.into() } else { vector.operand };
            return (self.term(vector.ty.lane(), operand), 0);
        }
        if let Some(pieces) = self.recorded_pieces(vector) {
            let (piece_type, _) = pieces[0];
            let lanes = piece_type.lanes();
            let (ty, operand) = pieces[(index / lanes) as usize];
            return self.locate((self.term(ty, operand), index % lanes));
        }
        match self.defined_by(vector, G_BUILD_VECTOR) {
            Some(built) => self.locate((self.term(vector.ty.lane(), built.input(index as usize)), 0)),
            None => (vector, index),
        }
    }

    pub(super) fn build_vector(&'emit self, ty: Type, lanes: &[Term<'emit>]) -> Term<'emit> {
        let lane = |&lane: &Term<'emit>| (lane.operand != Operand::Undefined).then_some((lane, 0));
        self.gather(ty, &lanes.iter().map(lane).collect::<Vec<_>>())
    }

    /// The value of type `ty` with these lanes; `None` is any.
    pub(super) fn gather(&'emit self, ty: Type, lanes: &[Option<Lane<'emit>>]) -> Term<'emit> {
        if !ty.is_vector() {
            return lanes[0].map_or(self.term(ty, 0), |(vector, index)| self.lane(vector, index));
        }
        if !self.fits(ty) {
            let count = self.subtarget.piece_lanes(ty);
            let sources = |lanes: &[Option<Lane>]| -> Vec<_> {
                lanes.iter().map(|lane| lane.map(|(source, index)| (source.operand, source.ty, index))).collect()
            };
            // The pieces of a splat share one register.
            let mut pieces = Terms::new();
            for own in lanes.chunks(count as usize) {
                let twin = pieces.first().copied().filter(|_| sources(own) == sources(&lanes[..own.len()]));
                pieces.push(twin.unwrap_or_else(|| self.gather(with_lanes(ty, count), own)));
            }
            return self.join(ty, &pieces);
        }
        let located: Vec<_> = lanes.iter().map(|lane| lane.map(|lane| self.locate(lane))).collect();
        let first = located.iter().flatten().next().map_or(self.term(ty, 0), |&(source, _)| source);
        if first.constant().is_some() && located.iter().flatten().all(|(source, _)| source.operand == first.operand) {
            return first.viewed(ty);
        }
        let shuffled = self.gather_by_shuffle(ty, first, &located).or_else(|| self.gather_from_many(ty, &located));
        shuffled.unwrap_or_else(|| {
            let any = self.term(ty.lane(), Operand::Undefined);
            let scalars: Terms =
                located.iter().map(|lane| lane.map_or(any, |(vector, index)| self.lane(vector, index))).collect();
            self.emit_operation(Operation::new(G_BUILD_VECTOR, ty, ty, &scalars))
        })
    }

    /// `None` unless the lanes come from `first` and at most one more vector like it, and need no more than a shuffle.
    fn gather_by_shuffle(
        &'emit self,
        ty: Type,
        first: Term<'emit>,
        lanes: &[Option<Lane<'emit>>],
    ) -> Option<Term<'emit>> {
        let sources = || lanes.iter().flatten().map(|&(source, _)| source);
        let second = sources().find(|source| source.operand != first.operand).unwrap_or(first);
        let is_one_of_them =
            |source: Term| source.ty == first.ty && [first.operand, second.operand].contains(&source.operand);
        if !first.ty.is_vector() || !sources().all(is_one_of_them) {
            return None;
        }
        let position =
            |(source, index): Lane| index + if source.operand == first.operand { 0 } else { first.ty.lanes() };
        let is_in_place = |(lane, index): (&Option<Lane>, u32)| lane.is_none_or(|lane| position(lane) == index);
        if first.ty == ty && lanes.iter().zip(0..).all(is_in_place) {
            return Some(first);
        }
        if !self.can_select(G_SHUFFLE, first.ty, ty) {
            return None;
        }
        let indexes = lanes.iter().map(|lane| self.term(Type::NONE, lane.map_or(-1, |lane| position(lane).into())));
        let inputs: Terms = [first, second].into_iter().chain(indexes).collect();
        Some(self.emit_operation(Operation::new(G_SHUFFLE, first.ty, ty, &inputs)))
    }

    /// Gathers from each half of the sources, and blends the two. `None` unless there are more than two, all vectors
    /// that give several lanes on average.
    fn gather_from_many(&'emit self, ty: Type, lanes: &[Option<Lane<'emit>>]) -> Option<Term<'emit>> {
        let mut sources = Vec::new();
        for (source, _) in lanes.iter().flatten() {
            if !source.ty.is_vector() {
                return None;
            } else if !sources.contains(&source.operand) {
                sources.push(source.operand);
            }
        }
        if sources.len() < 3 || sources.len() == lanes.len() || !self.can_select(G_SHUFFLE, ty, ty) {
            return None;
        }
        let (early, late) = sources.split_at(sources.len().div_ceil(2));
        let mut blended = lanes.to_vec();
        for group in [early, late] {
            let own: Vec<_> =
                lanes.iter().map(|lane| lane.filter(|(source, _)| group.contains(&source.operand))).collect();
            if group.len() == 1 && own.iter().flatten().all(|(source, _)| source.ty == ty) {
                continue;
            }
            let part = self.gather(ty, &own);
            for index in (0..ty.lanes()).filter(|&index| own[index as usize].is_some()) {
                blended[index as usize] = Some((part, index));
            }
        }
        let &(first, _) = blended.iter().flatten().next()?;
        self.gather_by_shuffle(ty, first, &blended)
    }

    /// The lanes of a vector from `start` on, as a value of type `ty`.
    pub(super) fn slice(&'emit self, vector: Term<'emit>, start: u32, ty: Type) -> Term<'emit> {
        // A piece that was built from scalars would otherwise be built again, perhaps within a loop.
        if let Some(pieces) = self.recorded_pieces(vector)
            && let Some(&(piece_type, piece @ Operand::Value(_))) = pieces.get((start / ty.lanes()) as usize)
            && piece_type == ty
            && start.is_multiple_of(ty.lanes())
        {
            return self.term(ty, piece);
        }
        let lane = |index| (index < vector.ty.lanes()).then_some((vector, index));
        self.gather(ty, &(start..start + ty.lanes()).map(lane).collect::<Vec<_>>())
    }

    pub(super) fn shuffle(&'emit self, operation: Operation<'emit, '_>) -> Term<'emit> {
        let (sources, indexes) = operation.inputs.split_at(2);
        let count = operation.ty.lanes();
        let lane = |index: &Term| {
            let index = u32::try_from(index.operand.immediate()?).ok()?;
            Some((*sources.get((index / count) as usize)?, index % count))
        };
        self.gather(operation.result, &indexes.iter().map(lane).collect::<Vec<_>>())
    }

    /// An index past the end gives any lane.
    pub(super) fn extract(&'emit self, vector: Term<'emit>, index: Term<'emit>) -> Term<'emit> {
        if let Some(index) = index.unsigned_constant() {
            return self.lane(vector, index.min((vector.ty.lanes() - 1).into()) as u32);
        }
        if let Some((_, place)) = self.spill_for_indexing(vector, index) {
            return self.load(vector.ty.lane(), place);
        }
        let lanes = self.lanes(vector);
        let choose = |other, (&lane, position)| index.compare(Condition::Equal, position).select(lane, other);
        lanes[1..].iter().zip(1i64..).fold(lanes[0], choose)
    }

    pub(super) fn insert(&'emit self, vector: Term<'emit>, lane: Term<'emit>, index: Term<'emit>) -> Term<'emit> {
        let ty = vector.ty;
        match index.unsigned_constant() {
            Some(position) if position >= ty.lanes().into() => vector,
            Some(position) if !self.fits(ty) => {
                let mut pieces = self.pieces(vector);
                let count = u64::from(pieces[0].ty.lanes());
                let piece = &mut pieces[(position / count) as usize];
                *piece =
                    if count == 1 { lane } else { self.insert(*piece, lane, index.number((position % count) as i64)) };
                self.join(ty, &pieces)
            }
            Some(position) if self.defined_by(vector, G_BUILD_VECTOR).is_some() => {
                let mut lanes = self.lanes(vector);
                lanes[position as usize] = lane;
                self.build_vector(ty, &lanes)
            }
            Some(_) => self.emit_operation(Operation::new(G_INSERT_ELEMENT, ty, ty, &[vector, lane, index])),
            None => match self.spill_for_indexing(vector, index) {
                Some((slot, place)) => {
                    self.store(place, lane);
                    self.load(ty, slot)
                }
                None => {
                    let choose = |(old, position)| index.compare(Condition::Equal, position).select(lane, old);
                    self.build_vector(ty, &self.lanes(vector).into_iter().zip(0i64..).map(choose).collect::<Terms>())
                }
            },
        }
    }

    /// Stores a vector, unless selects are better. Gives where it is, and where a lane is, never outside it.
    fn spill_for_indexing(&'emit self, vector: Term<'emit>, index: Term<'emit>) -> Option<(Access, Access)> {
        let count = vector.ty.lanes();
        let lane = vector.ty.lane();
        if count <= MAX_SELECTED_LANES && !self.fits(vector.ty) || !lane.bits().is_multiple_of(8) {
            return None;
        }
        let slot = self.temporary(vector.ty.bytes());
        self.store(slot, vector);
        let bounded = index.binary(if count.is_power_of_two() { G_AND } else { G_UMIN }, i64::from(count - 1));
        let address = Address { index: bounded.operand, scale: lane.bytes().into(), ..slot.address };
        Some((slot, Access { address, ..slot.plus(lane.bytes()) }))
    }
}
