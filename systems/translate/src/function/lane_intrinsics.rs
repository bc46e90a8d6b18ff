//! The intrinsics that move, count or search lanes, as shuffles and operations on single lanes.

use clew_engine::generic::*;
use clew_engine::{Condition, Opcode, Operand, Type, sign_extend};
use smallvec::smallvec;

use super::intrinsics::Operands;
use super::{Leaves, Translator};

#[derive(Clone, Copy)]
pub(super) enum LaneOperation {
    /// 0, 1, 2 and so on.
    Steps,
    /// Whether a start plus the lane's index is below a limit.
    ActiveMask,
    /// The index of the first lane that isn't zero.
    FirstSet,
    /// The last lane that a mask picks.
    LastActive,
    Reverse,
    /// Adjacent lanes of two vectors, from an offset into the first.
    Splice {
        is_from_end: bool,
    },
    ExtractPart,
    InsertPart,
    /// The lanes that a mask picks, moved to the front.
    Compress,
    /// Whether each lane equals any of another vector.
    Match,
    /// Adds a longer vector to an accumulator, a part at a time.
    PartialSum(Opcode),
    Interleave,
    Deinterleave,
}

/// A vector with its type.
type Vector = (Type, Operand);

impl Translator<'_, '_> {
    /// `None` if the operands aren't what the operation takes.
    pub(super) fn lane_intrinsic(&mut self, operation: LaneOperation, operands: &Operands) -> Option<Leaves> {
        use LaneOperation::*;
        let (arguments, &result) = (operands.typed()?, operands.results.first()?);
        if let (Deinterleave, &[whole]) = (operation, &arguments[..]) {
            return self.deinterleave(whole, &operands.results);
        }
        if operands.results.len() != 1 || !result.is_vector() && !matches!(operation, FirstSet | LastActive) {
            return None;
        }
        let (count, is_part_of_result) = (result.lanes(), |ty: Type| ty.is_vector() && ty.lane() == result.lane());
        let outcome = match (operation, &arguments[..]) {
            (Steps, []) if result.lane().is_integer() => self.steps(result),
            (ActiveMask, &[(ty, start), (other, limit)]) if ty == other && ty.is_integer() => {
                self.active_mask(ty, [start, limit], result)?
            }
            (FirstSet, &[vector, (Type::I1, _)]) if result.is_integer() => self.first_set(vector, result)?,
            (LastActive, &[(ty, data), mask, (lane, default)]) if is_mask_of(mask, ty) => {
                if lane != result || ty.lane() != result {
                    return None;
                }
                (0..ty.lanes()).fold(default, |earlier, index| {
                    let inputs = [self.lane(mask.0, mask.1, index), self.lane(ty, data, index), earlier];
                    self.compute(G_SELECT, result, &inputs)
                })
            }
            (Reverse, &[(ty, source)]) if ty == result => self.pick(ty, [source; 2], (0..count).rev()),
            (Splice { is_from_end }, &[(ty, first), (other, second), (_, Operand::Immediate(offset))]) => {
                let start = if is_from_end || offset < 0 {
                    i64::from(count).checked_sub(offset.checked_abs()?)?
                } else {
                    offset
                };
                let start = u32::try_from(start).ok()?;
                if ty != result || other != result || start > count {
                    return None;
                }
                self.pick(ty, [first, second], start..start + count)
            }
            (ExtractPart, &[(ty, whole), (_, start)]) if is_part_of_result(ty) => {
                let start = start_of_part(start, result, ty)?;
                self.pick(ty, [whole; 2], start..start + count)
            }
            (InsertPart, &[(ty, whole), part, (_, start)]) if ty == result && is_part_of_result(part.0) => {
                self.insert_part((ty, whole), part, start_of_part(start, part.0, ty)?)
            }
            (Compress, &[(ty, data), mask, (other, rest)]) if ty == result && other == ty && is_mask_of(mask, ty) => {
                self.compress((ty, data), mask.1, rest)
            }
            (Match, &[searched, wanted, mask]) if mask.0 == result && is_mask_of(mask, searched.0) => {
                self.matches(searched, wanted, mask.1)?
            }
            (PartialSum(opcode), &[(ty, start), (long, source)]) if ty == result && is_part_of_result(long) => {
                if !long.lanes().is_multiple_of(count) || ty.lane().is_float() != (opcode == G_FADD) {
                    return None;
                }
                (0..long.lanes()).step_by(count as usize).fold(start, |sum, first| {
                    let part = self.pick(long, [source; 2], first..first + count);
                    self.compute(opcode, ty, &[sum, part])
                })
            }
            (Interleave, parts @ &[(ty, _), ..]) if is_part_of_result(ty) => self.interleave(parts, result)?,
            _ => return None,
        };
        Some(smallvec![outcome])
    }

    pub(super) fn lane(&mut self, ty: Type, vector: Operand, index: u32) -> Operand {
        self.convert(G_EXTRACT_ELEMENT, ty, ty.lane(), &[vector, i64::from(index).into()])
    }

    /// The vector of those lanes of two others of type `ty`, counted through both.
    fn pick(&mut self, ty: Type, sources: [Operand; 2], indexes: impl Iterator<Item = u32>) -> Operand {
        let mut inputs = sources.to_vec();
        inputs.extend(indexes.map(|index| Operand::Immediate(index.into())));
        self.convert(G_SHUFFLE, ty, ty.vector(inputs.len() as u32 - 2), &inputs)
    }

    fn steps(&mut self, ty: Type) -> Operand {
        let step = |index: u32| Operand::Immediate(sign_extend(index.into(), ty.lane().bits()));
        self.compute(G_BUILD_VECTOR, ty, &(0..ty.lanes()).map(step).collect::<Vec<_>>())
    }

    /// Compares each index with the room that is left, since a sum could overflow.
    fn active_mask(&mut self, ty: Type, [start, limit]: [Operand; 2], result: Type) -> Option<Operand> {
        if result.lane() != Type::I1 {
            return None;
        }
        let wide = Type::integer(ty.bits().max(16));
        let room = self.compute(G_USUBSAT, ty, &[limit, start]);
        let room = self.resize(G_ZEXT, ty, wide, room);
        let ty = result.with_lane(wide);
        let inputs = [Condition::UnsignedLess.into(), self.steps(ty), self.splat(ty, room)];
        Some(self.convert(G_ICMP, ty, result, &inputs))
    }

    fn first_set(&mut self, (ty, vector): Vector, result: Type) -> Option<Operand> {
        if !ty.is_vector() || !ty.lane().is_integer() {
            return None;
        }
        let (mask_type, bits_type) = (ty.with_lane(Type::I1), Type::integer(ty.lanes()));
        let mask = match ty == mask_type {
            true => vector,
            false => self.convert(G_ICMP, ty, mask_type, &[Condition::NotEqual.into(), vector, 0.into()]),
        };
        let bits = self.convert(G_BITCAST, mask_type, bits_type, &[mask]);
        let index = self.compute(G_CTTZ, bits_type, &[bits]);
        Some(self.resize(G_ZEXT, bits_type, result, index))
    }

    fn insert_part(&mut self, (ty, whole): Vector, (part_type, part): Vector, start: u32) -> Operand {
        let (count, place) = (ty.lanes(), start..start + part_type.lanes());
        let widened = self.pick(part_type, [part; 2], (0..count).map(|index| index % part_type.lanes()));
        let source = |index| if place.contains(&index) { count + index - start } else { index };
        self.pick(ty, [whole, widened], (0..count).map(source))
    }

    fn compress(&mut self, (ty, data): Vector, mask: Operand, mut outcome: Operand) -> Operand {
        let mut position = self.as_value(self.pointer, 0.into());
        for index in 0..ty.lanes() {
            let is_active = self.lane(ty.with_lane(Type::I1), mask, index);
            let lane = self.lane(ty, data, index);
            let extended = self.compute(G_INSERT_ELEMENT, ty, &[outcome, lane, position]);
            outcome = self.compute(G_SELECT, ty, &[is_active, extended, outcome]);
            let step = self.resize(G_ZEXT, Type::I1, self.pointer, is_active);
            position = self.compute(G_ADD, self.pointer, &[position, step]);
        }
        outcome
    }

    fn matches(&mut self, (ty, searched): Vector, (other, wanted): Vector, mask: Operand) -> Option<Operand> {
        if !other.is_vector() || other.lane() != ty.lane() || !ty.lane().is_integer() {
            return None;
        }
        let (mask_type, mut found) = (ty.with_lane(Type::I1), Operand::Immediate(0));
        for index in 0..other.lanes() {
            let repeated = self.pick(other, [wanted; 2], std::iter::repeat_n(index, ty.lanes() as usize));
            let is_equal = self.convert(G_ICMP, ty, mask_type, &[Condition::Equal.into(), searched, repeated]);
            found = self.compute(G_OR, mask_type, &[is_equal, found]);
        }
        Some(self.compute(G_AND, mask_type, &[found, mask]))
    }

    fn interleave(&mut self, parts: &[Vector], result: Type) -> Option<Operand> {
        let (ty, factor) = (parts[0].0, parts.len() as u32);
        if parts.iter().any(|part| part.0 != ty) || ty.lanes() * factor != result.lanes() {
            return None;
        }
        let order = (0..result.lanes()).map(|index| index % factor * ty.lanes() + index / factor);
        if let &[(_, first), (_, second)] = parts {
            return Some(self.pick(ty, [first, second], order));
        }
        let mut joined = Operand::Immediate(0);
        for (&part, position) in parts.iter().zip(0..) {
            joined = self.insert_part((result, joined), part, position * ty.lanes());
        }
        Some(self.pick(result, [joined; 2], order))
    }

    fn deinterleave(&mut self, (ty, whole): Vector, results: &[Type]) -> Option<Leaves> {
        let factor = results.len() as u32;
        let is_share =
            |part: &Type| part.is_vector() && part.lane() == ty.lane() && part.lanes() * factor == ty.lanes();
        if !ty.is_vector() || !results.iter().all(is_share) {
            return None;
        }
        let share = |first| self.pick(ty, [whole; 2], (first..ty.lanes()).step_by(factor as usize));
        Some((0..factor).map(share).collect())
    }
}

fn is_mask_of((mask, _): Vector, ty: Type) -> bool {
    ty.is_vector() && mask == ty.with_lane(Type::I1)
}

/// The first lane of a part that lies within the whole.
fn start_of_part(start: Operand, part: Type, whole: Type) -> Option<u32> {
    let start = u32::try_from(start.immediate()?).ok()?;
    (start.checked_add(part.lanes())? <= whole.lanes()).then_some(start)
}
