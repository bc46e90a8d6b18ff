//! Turns a value into the parts that it is passed in, and back. The target's convention says which those are.

use clew_engine::generic::{G_FPEXT, G_FPTRUNC, G_TRUNC, G_ZEXT};
use clew_engine::{Operand, Parameter, Passing, Type};
use clew_machine::{VectorPassing, carrier_of, is_passed_whole, part_types};
use smallvec::smallvec;

use super::{Legaliser, Term, Terms};

impl<'emit> Legaliser<'emit, '_> {
    /// Describes the parts of a parameter or a result.
    pub(super) fn describe_parts(&self, whole: Parameter) -> impl Iterator<Item = Parameter> + use<> {
        let is_whole = is_passed_whole(whole.ty, self.subtarget);
        part_types(whole.ty, self.subtarget).into_iter().map(move |ty| {
            if is_whole {
                whole
            } else {
                Parameter { ty, split_from: Some(whole.ty), passing: Passing::Plain, ..whole }
            }
        })
    }

    /// New values for the parts of a type, still to be defined.
    pub(super) fn fresh_parts(&'emit self, ty: Type) -> Terms<'emit> {
        part_types(ty, self.subtarget).into_iter().map(|part| self.fresh(part)).collect()
    }

    /// The parts of a value, with the extension that `passing` asks of one that has several.
    pub(super) fn split_into_parts(&'emit self, term: Term<'emit>, passing: Passing) -> Terms<'emit> {
        let ty = term.ty;
        if term.operand == Operand::Undefined {
            return part_types(ty, self.subtarget).into_iter().map(|ty| Term { ty, ..term }).collect();
        }
        if is_passed_whole(ty, self.subtarget) {
            return smallvec![term];
        }
        if !ty.is_vector() {
            let mut words = self.leaves(term);
            if let (Some(last), Passing::SignExtended | Passing::ZeroExtended) = (words.last_mut(), passing) {
                *last = last.resize(passing == Passing::SignExtended, self.word);
            }
            return words;
        }
        match self.subtarget.target.vector_passing(ty, self.subtarget) {
            VectorPassing::Registers { register, count } => self.fill_registers(term, register, count),
            VectorPassing::Lanes(passed) => {
                let widened =
                    |lane: Term<'emit>| lane.convert(if passed.is_integer() { G_ZEXT } else { G_FPEXT }, passed);
                self.lanes(term).into_iter().flat_map(|lane| self.leaves(widened(lane))).collect()
            }
            VectorPassing::Words => self.words(term),
        }
    }

    /// The value of type `ty` that has these parts.
    pub(super) fn join_parts(&'emit self, ty: Type, parts: &[Term<'emit>]) -> Term<'emit> {
        if is_passed_whole(ty, self.subtarget) {
            return parts[0];
        }
        if !ty.is_vector() {
            let bits = self.join(ty.as_integer(), parts);
            return if ty.is_float() { self.join(ty, &[bits]) } else { bits };
        }
        match self.subtarget.target.vector_passing(ty, self.subtarget) {
            VectorPassing::Registers { register, count } => self.empty_registers(ty, parts, register, count),
            VectorPassing::Lanes(passed) => {
                let narrowing = if passed.is_integer() { G_TRUNC } else { G_FPTRUNC };
                let lane = |parts| self.join_parts(passed, parts).convert(narrowing, ty.lane());
                let of_each_lane = parts.chunks(parts.len() / ty.lanes() as usize);
                let lanes: Terms = of_each_lane.map(lane).collect();
                self.build_vector(ty, &lanes)
            }
            VectorPassing::Words => self.assemble_words(ty, parts),
        }
    }

    /// Spreads a vector over `count` registers of one vector type.
    fn fill_registers(&'emit self, vector: Term<'emit>, register: Type, count: u32) -> Terms<'emit> {
        let carrier = carrier_of(register, self.subtarget);
        let register = without_halves(register);
        let mut vector = vector.bitcast(without_halves(vector.ty));
        if vector.ty.lane() != register.lane() {
            // The bits that a lane gains are undefined, and a mask has the sign in them already.
            vector = vector.resize(vector.ty.lane() == Type::I1, vector.ty.with_lane(register));
        }
        let filled = |index| self.slice(vector, index * register.lanes(), register).bitcast(carrier);
        (0..count).flat_map(|index| self.leaves(filled(index))).collect()
    }

    /// The inverse of [`Self::fill_registers`].
    fn empty_registers(&'emit self, ty: Type, parts: &[Term<'emit>], register: Type, count: u32) -> Term<'emit> {
        let carrier = carrier_of(register, self.subtarget);
        let register = without_halves(register);
        let mut lanes = Vec::new();
        for parts in parts.chunks(parts.len() / count as usize) {
            let contents = self.join(carrier, parts).bitcast(register);
            lanes.extend((0..register.lanes()).map(|index| Some((contents, index))));
        }
        let vector = self.gather(ty.with_lane(register), &lanes[..ty.lanes() as usize]);
        vector.zext(without_halves(ty)).bitcast(ty)
    }
}

/// Registers hold no vector of halves, but do hold its bits.
fn without_halves(vector: Type) -> Type {
    if vector.lane() == Type::F16 { vector.as_integer() } else { vector }
}
