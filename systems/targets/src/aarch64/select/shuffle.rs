//! Shuffles: one permuting instruction if any fits, otherwise a table lookup in each source.

use clew_engine::generic::{COPY, G_BUILD_VECTOR};
use clew_engine::{Instruction, Opcode, Operand, Type};
use clew_machine::Selector;
use smallvec::SmallVec;

use super::super::opcodes::*;
use super::operands::{finish, pending};
use super::vector::{arranged, bytewise};

/// Where lane `index` of the result comes from, counting through two registers of `count` lanes.
type Permutation = fn(u32, u32) -> u32;

const PERMUTATIONS: [(Opcode, Permutation); 6] = [
    (ZIP1v8i8, |index, count| index / 2 + index % 2 * count),
    (ZIP2v8i8, |index, count| (index + count) / 2 + index % 2 * count),
    (UZP1v8i8, |index, _| 2 * index),
    (UZP2v8i8, |index, _| 2 * index + 1),
    (TRN1v8i8, |index, count| (index & !1) + index % 2 * count),
    (TRN2v8i8, |index, count| (index | 1) + index % 2 * count),
];

struct Shuffle {
    source: Type,
    result: Type,
    /// For each lane of the result that matters, a vector and a lane of it.
    lanes: SmallVec<[Option<(Operand, u32)>; 16]>,
}

pub(super) fn shuffle(selector: &mut Selector) {
    let source = selector.ty();
    let result = selector.result_type();
    if let Some(truncations) = selector.joined_truncations().filter(|_| result.bytes() == 16) {
        return selector.finish(arranged(UZP1v8i8, result), &truncations.map(|truncation| truncation.input(0)));
    }
    let vectors =
        [0, 1].map(|index| (selector.input(index) != Operand::Undefined).then(|| selector.input_register(index)));
    let lane = |index: &Operand| {
        let index = u32::try_from(index.immediate()?).ok()?;
        Some(((*vectors.get((index / source.lanes()) as usize)?)?, index % source.lanes()))
    };
    let shuffle = Shuffle { source, result, lanes: selector.original.inputs()[2..].iter().map(lane).collect() };
    let mut used = shuffle.lanes.iter().flatten().copied();
    let Some((first, lane)) = used.next() else {
        return selector.finish(clew_engine::generic::IMPLICIT_DEF, &[]);
    };
    let second = used.map(|(vector, _)| vector).find(|&vector| vector != first).unwrap_or(first);
    let direct = shuffle.within(first, lane).or_else(|| shuffle.across([first, second]));
    let last = direct.or_else(|| shuffle.across([second, first])).unwrap_or_else(|| {
        let is_in_place = |vector| {
            (0..).zip(&shuffle.lanes).all(|(index, lane)| lane.is_none_or(|lane| lane.0 != vector || lane.1 == index))
        };
        if let Some([kept, other]) = [[first, second], [second, first]].into_iter().find(|[kept, _]| is_in_place(*kept))
        {
            return pending(bytewise(TBXv8i8One, result), &[kept, other, shuffle.table(selector, other)]);
        }
        let first_table = shuffle.table(selector, first);
        let first_lookup = bytewise(TBLv8i8One, result);
        if second == first {
            return pending(first_lookup, &[first, first_table]);
        }
        let inputs =
            [selector.emit(first_lookup, result, &[first, first_table]), second, shuffle.table(selector, second)];
        pending(bytewise(TBXv8i8One, result), &inputs)
    });
    finish(selector, last);
}

impl Shuffle {
    /// Whether each lane comes from where `place` says, counting through two registers of `count` lanes.
    fn is(&self, vectors: [Operand; 2], count: u32, place: impl Fn(u32) -> u32) -> bool {
        let made = |index| vectors.get((place(index) / count) as usize).map(|&vector| (vector, place(index) % count));
        self.lanes.iter().zip(0..).all(|(&lane, index)| lane.is_none() || lane == made(index))
    }

    /// What reads one vector, of which `lane` is used.
    fn within(&self, vector: Operand, lane: u32) -> Option<Instruction> {
        let result = self.result;
        let count = 16 / self.result.lane().bytes();
        if self.is([vector; 2], count, |index| index) {
            return Some(pending(COPY, &[vector]).with_type(result));
        }
        if self.is([vector; 2], count, |_| lane) {
            return Some(pending(arranged(DUPv8i8lane, result), &[vector, i64::from(lane).into()]));
        }
        self.is([vector; 2], count, |index| index ^ (count / 2 - 1))
            .then(|| pending(arranged(REV64v8i8, result), &[vector]))
    }

    fn across(&self, vectors: [Operand; 2]) -> Option<Instruction> {
        let lane_bytes = self.result.lane().bytes();
        if self.result.lanes() == 2 * self.source.lanes() && self.is(vectors, self.source.lanes(), |index| index) {
            return Some(pending(
                in_form(ZIP1v8i8, Form::of_lanes(self.source.bytes(), self.result.bytes())),
                &vectors,
            ));
        }
        // Longer registers than the result needs can still make its lanes.
        [8, 16].into_iter().filter(|&bytes| bytes >= self.result.bytes()).find_map(|bytes| {
            let count = bytes / lane_bytes;
            let form = Form::of_lanes(lane_bytes, bytes);
            if let Some(start) = (1..count).find(|start| self.is(vectors, count, |index| start + index)) {
                let inputs = [vectors[0], vectors[1], i64::from(start * lane_bytes).into()];
                return Some(pending(in_form(EXTv8i8, Form::of_lanes(1, bytes)), &inputs));
            }
            let (opcode, _) =
                PERMUTATIONS.iter().find(|(_, place)| self.is(vectors, count, |index| place(index, count)))?;
            Some(pending(in_form(*opcode, form), &vectors))
        })
    }

    /// For each byte of the result, its place in `vector`, or one that is out of range.
    fn table(&self, selector: &mut Selector, vector: Operand) -> Operand {
        let size = self.result.lane().bytes();
        let mut places = SmallVec::<[Operand; 16]>::new();
        for &lane in &self.lanes {
            for byte in 0..size {
                let place = match lane {
                    Some((source, index)) if source == vector => i64::from(index * size + byte),
                    _ => -1,
                };
                places.push(place.into());
            }
        }
        selector.emit(G_BUILD_VECTOR, Type::I8.vector(self.result.bytes()), &places)
    }
}
