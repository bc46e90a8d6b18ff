//! Conversions of vectors, as chains of those that the target has.
//!
//! Each step is done on the whole vector before the next, so that the registers stay full: two pieces that have been
//! truncated are one piece for the next step.

use clew_engine::generic::*;
use clew_engine::{Condition, Flags, Opcode, Type};

use super::pieces::with_lanes;
use super::{Legaliser, Lower, Operation, Term};

/// 2 to the 31st, 52nd and 84th as the bits of doubles.
const TWO_TO_31: i64 = 0x41E0_0000_0000_0000;
const TWO_TO_52: i64 = 0x4330_0000_0000_0000;
const TWO_TO_84: i64 = 0x4530_0000_0000_0000;

impl<'emit> Legaliser<'emit, '_> {
    /// `None` for any other operation, and for one that is best done piece by piece as it is.
    pub(super) fn convert_vector(&'emit self, operation: Operation<'emit, '_>) -> Option<Term<'emit>> {
        let Operation { opcode, ty, result, inputs, .. } = operation;
        let source = *inputs.first()?;
        let is_in_registers = self.subtarget.piece_lanes(ty) > 1 || self.mask_of(source).is_some();
        if !result.is_vector() || self.subtarget.piece_lanes(result) == 1 || !is_in_registers {
            return None;
        }
        let (from, to) = (ty.lane().bits(), result.lane().bits());
        let has_own_way = self.selects_pieces(opcode, ty, result);
        let integers = |bits| ty.with_lane(Type::integer(bits));
        match opcode {
            // The upper half of a register of 16 bytes is as quick to extend as the lower, but that of a longer one isn't.
            G_ZEXT | G_SEXT if has_own_way && (self.fits(result) || self.subtarget.vector_bytes > 16) => None,
            G_ZEXT | G_SEXT if to > 2 * from => {
                Some(source.convert(opcode, integers(2 * from)).convert(opcode, result))
            }
            G_TRUNC if from > 2 * to && !self.can_select(opcode, ty, result) => {
                // What fits the last lanes fits wider ones with its sign.
                let promises = Flags::NO_SIGNED_WRAP | Flags::NO_UNSIGNED_WRAP;
                let flags = if operation.flags.intersects(promises) { Flags::NO_SIGNED_WRAP } else { Flags::empty() };
                Some(self.truncate(self.truncate(source, integers(from / 2), flags), result, operation.flags))
            }
            _ if has_own_way => None,
            G_SITOFP | G_UITOFP => {
                let is_roomy =
                    |&wider: &Type| wider.lane().bits() > from && self.selects_pieces(G_SITOFP, wider, result);
                match [32, 64].map(integers).into_iter().find(is_roomy) {
                    Some(wider) => Some(source.resize(opcode == G_SITOFP, wider).convert(G_SITOFP, result)),
                    None if opcode == G_UITOFP => self.unsigned_lanes_to_floats(source, result),
                    None => None,
                }
            }
            G_FPTOSI | G_FPTOUI => self.floats_to_integer_lanes(opcode, source, result),
            _ => None,
        }
    }

    /// Whether the target has an operation for the pieces that its vectors are split into.
    pub(super) fn selects_pieces(&self, opcode: Opcode, ty: Type, result: Type) -> bool {
        let count = self.subtarget.piece_lanes(ty).min(self.subtarget.piece_lanes(result));
        count > 1 && self.can_select(opcode, with_lanes(ty, count), with_lanes(result, count))
    }

    /// The flags tell a target whose instructions saturate that it needn't clear the upper bits first.
    pub(super) fn truncate(&'emit self, source: Term<'emit>, result: Type, flags: Flags) -> Term<'emit> {
        self.lower(Operation { flags, ..Operation::new(G_TRUNC, source.ty, result, &[source]) })
    }

    /// Each way converts parts exactly, so that only the last addition rounds.
    fn unsigned_lanes_to_floats(&'emit self, source: Term<'emit>, result: Type) -> Option<Term<'emit>> {
        let has_signed = self.selects_pieces(G_SITOFP, source.ty, result);
        match (source.ty.lane(), result.lane()) {
            (Type::I32, Type::F32) if has_signed => {
                let [high, low] = [source >> 16, source & 0xFFFF].map(|part| part.convert(G_SITOFP, result));
                Some(high.binary(G_FMUL, i64::from(65536_f32.to_bits())).binary(G_FADD, low))
            }
            (Type::I32, Type::F64) if has_signed => {
                Some((source ^ source.sign_bit()).convert(G_SITOFP, result).binary(G_FADD, TWO_TO_31))
            }
            // Each half becomes the low bits of a double's fraction, and the powers above them are then taken off.
            (Type::I64, Type::F64) => {
                let high = (source >> 32 | TWO_TO_84).bitcast(result).binary(G_FSUB, TWO_TO_84 | 1 << 20);
                Some(high.binary(G_FADD, (source & 0xFFFF_FFFF | TWO_TO_52).bitcast(result)))
            }
            _ => None,
        }
    }

    fn floats_to_integer_lanes(&'emit self, opcode: Opcode, source: Term<'emit>, result: Type) -> Option<Term<'emit>> {
        let ty = source.ty;
        // What the narrow lanes can't hold is poison, so a wider conversion is as good.
        let is_roomy = |&wider: &Type| wider.bits() > result.bits() && self.selects_pieces(G_FPTOSI, ty, wider);
        if let Some(wider) = [Type::I32, Type::I64].map(|lane| ty.with_lane(lane)).into_iter().find(is_roomy) {
            let flags = if opcode == G_FPTOSI { Flags::NO_SIGNED_WRAP } else { Flags::NO_UNSIGNED_WRAP };
            return Some(self.truncate(source.convert(G_FPTOSI, wider), result, flags));
        }
        let doubles = ty.with_lane(Type::F64);
        if self.selects_pieces(opcode, doubles, result) {
            return Some(source.convert(G_FPEXT, doubles).convert(opcode, result));
        }
        if result.lane() != Type::I32 || !self.selects_pieces(G_FPTOSI, ty, result) {
            return None;
        }
        // Out of the signed range, the top bit is taken off first.
        let limit = if ty.lane() == Type::F64 { TWO_TO_31 } else { 2_f32.powi(31).to_bits().into() };
        let [small, large] = [source, source.binary(G_FSUB, limit)].map(|float| float.convert(G_FPTOSI, result));
        Some(source.compare(Condition::OrderedLess, limit).select(small, large ^ large.sign_bit()))
    }
}
