//! Vector operations: on legal vectors where the target has what it takes, otherwise lane by lane.

use clew_engine::generic::*;
use clew_engine::{Opcode, Type};

use super::integers::{divide_lanes, sum_of_bytes};
use super::pieces::with_lanes;
use super::{Legaliser, Lower, Operation, Term, Terms};

impl<'emit> Legaliser<'emit, '_> {
    pub(super) fn lower_vector(&'emit self, operation: Operation<'emit, '_>) -> Term<'emit> {
        let Operation { opcode, ty, result, inputs, .. } = operation;
        if let Some(outcome) = self.lower_with_masks(operation) {
            return outcome;
        }
        match opcode {
            G_BUILD_VECTOR => return self.build_vector(ty, inputs),
            G_EXTRACT_ELEMENT => return self.extract(inputs[0], inputs[1]),
            G_INSERT_ELEMENT => return self.insert(inputs[0], inputs[1], inputs[2]),
            G_SHUFFLE => return self.shuffle(operation),
            G_REDUCE => return self.reduce(operation),
            _ => {}
        }
        if let Some(converted) = self.convert_vector(operation) {
            return converted;
        }
        let shapes = inputs.iter().map(|input| input.ty).chain([result]).filter(|shape| shape.is_vector());
        let count = shapes.map(|shape| self.subtarget.piece_lanes(shape)).min().unwrap_or(1);
        if count == 1 || count < ty.lanes() {
            self.in_pieces(operation, count)
        } else if self.can_select(opcode, ty, result) {
            self.emit_operation(operation)
        } else {
            self.expand_vector(operation).unwrap_or_else(|| self.in_pieces(operation, 1))
        }
    }

    /// Does a lanewise operation on `count` lanes at a time.
    pub(super) fn in_pieces(&'emit self, operation: Operation<'emit, '_>, count: u32) -> Term<'emit> {
        let (ty, result) = (with_lanes(operation.ty, count), with_lanes(operation.result, count));
        let mut lanes = Vec::new();
        for start in (0..operation.ty.lanes()).step_by(count as usize) {
            let piece = |&input: &Term<'emit>| {
                if input.ty.is_vector() { self.slice(input, start, with_lanes(input.ty, count)) } else { input }
            };
            let inputs: Terms = operation.inputs.iter().map(piece).collect();
            let outcome = self.lower(Operation { ty, result, inputs: &inputs, ..operation });
            lanes.extend((0..count).map(|index| Some((outcome, index))));
        }
        self.gather(operation.result, &lanes)
    }

    /// Restates an operation on legal vectors as others, if the target has those.
    fn expand_vector(&'emit self, operation: Operation<'emit, '_>) -> Option<Term<'emit>> {
        let Operation { opcode, ty, inputs, .. } = operation;
        let (integers, bytes) = (ty.as_integer(), Type::I8.vector(ty.bytes()));
        let has = |opcodes: &[Opcode]| opcodes.iter().all(|&needed| self.can_select(needed, integers, integers));
        let is_worthwhile = match opcode {
            G_SELECT => return Some(self.select_whole(inputs[0], inputs[1], inputs[2])),
            G_SDIV | G_UDIV | G_SREM | G_UREM => return divide_lanes(opcode, inputs[0], inputs[1].constant()?),
            G_UMULH | G_SMULH => ty.lane().bits() < 64,
            G_UMIN if has(&[G_USUBSAT]) => return Some(inputs[0] - inputs[0].binary(G_USUBSAT, inputs[1])),
            G_UMAX if has(&[G_USUBSAT]) => return Some(inputs[1] + inputs[0].binary(G_USUBSAT, inputs[1])),
            G_BSWAP if has(&[G_SHUFFLE]) => {
                let (source, last) = (inputs[0].bitcast(bytes), ty.lane().bytes() - 1);
                let reversed: Vec<_> = (0..ty.bytes()).map(|index| Some((source, index ^ last))).collect();
                return Some(self.gather(bytes, &reversed).bitcast(ty));
            }
            G_CTPOP if self.can_select(opcode, bytes, bytes) => {
                return Some(sum_of_bytes(inputs[0].bitcast(bytes).unary(opcode).bitcast(ty)));
            }
            G_FMULADD => true,
            G_FNEG | G_FABS | G_FCOPYSIGN => has(&[G_AND, G_OR, G_XOR]),
            G_FMINNUM | G_FMAXNUM | G_FMINIMUM | G_FMAXIMUM => self.compares_to_masks(true, ty),
            G_SMIN | G_SMAX | G_UMIN | G_UMAX | G_ABS | G_UADDSAT | G_USUBSAT | G_SCMP | G_UCMP => has(&[G_ICMP]),
            G_SADDSAT | G_SSUBSAT => has(&[G_ICMP, G_ASHR]),
            G_ROTL | G_ROTR | G_FSHL | G_FSHR | G_CTPOP | G_CTLZ | G_CTTZ => has(&[G_SHL, G_LSHR]),
            _ => false,
        };
        if !is_worthwhile {
            return None;
        }
        if ty.lane().is_float() { self.expand_float(operation) } else { self.expand_integer(operation) }
    }

    pub(super) fn reduce(&'emit self, operation: Operation<'emit, '_>) -> Term<'emit> {
        let Operation { ty, result, inputs, .. } = operation;
        let opcode = Opcode(inputs[1].operand.immediate().unwrap_or_default() as u16);
        let combine = |terms: Terms<'emit>| terms[1..].iter().fold(terms[0], |all, &next| all.binary(opcode, next));
        let mut vector = inputs[0];
        if self.can_select(G_REDUCE, ty, result) {
            return self.emit_operation(operation);
        }
        // Sums and products of floats have a start value, and must be done in order.
        if let Some(&start) = inputs.get(2) {
            return combine([start].into_iter().chain(self.lanes(vector)).collect());
        }
        if !self.fits(ty) {
            let folded = combine(self.pieces(vector));
            if !folded.ty.is_vector() {
                return folded;
            }
            return self.reduce(Operation::new(G_REDUCE, folded.ty, result, &[folded, inputs[1]]));
        }
        // Lanes move more cheaply within 16 bytes.
        if ty.bytes() > 16 {
            let half = with_lanes(ty, ty.lanes() / 2);
            let folded = combine([0, half.lanes()].map(|start| self.slice(vector, start, half)).into_iter().collect());
            return self.reduce(Operation::new(G_REDUCE, half, result, &[folded, inputs[1]]));
        }
        if !self.can_select(G_SHUFFLE, ty, ty)
            || !self.can_select(opcode, ty, ty) && !self.compares_to_masks(false, ty.as_integer())
        {
            return combine(self.lanes(vector));
        }
        for half in (0..ty.lanes().ilog2()).rev().map(|power| 1 << power) {
            let upper: Vec<_> = (0..ty.lanes()).map(|index| (index < half).then_some((vector, half + index))).collect();
            vector = vector.binary(opcode, self.gather(ty, &upper));
        }
        self.lane(vector, 0)
    }
}
