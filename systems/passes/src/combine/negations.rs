//! Sums of floats with a negated term. A front end states `a * b - c * d` so, for targets that fuse.

use clew_engine::generic::*;
use clew_engine::{Entity, Function, Instruction, Operand};

use super::is_single_use;

/// `a + -b` as `a - b`, and `a + -b * c` as `a - b * c`. Each rounds as the other does only to the nearest number, so
/// the function must not be strict.
pub(super) fn subtract_negated_term(function: &mut Function, entity: Entity) -> Option<()> {
    let sum = function.instruction(entity).clone();
    let made_by = |operand: Operand, opcode| {
        let (_, producer) = function.producer(operand)?;
        ((producer.opcode, producer.ty) == (opcode, sum.ty)).then(|| [producer.input(0), producer.input(1)])
    };
    let (kept, negated, factor) = [(0, 1), (1, 0)].into_iter().find_map(|(kept, term)| {
        let (kept, term) = (sum.input(kept), sum.input(term));
        if let Some([negated, _]) = made_by(term, G_FNEG) {
            return Some((kept, negated, None));
        }
        let factors = made_by(term, G_FMUL).filter(|_| is_single_use(function, term))?;
        let is_near = function.block_of(function.producer(term)?.0) == function.block_of(entity);
        let found =
            (0..2).find_map(|index| Some((kept, made_by(factors[index], G_FNEG)?[0], Some(factors[1 - index]))));
        found.filter(|_| is_near)
    })?;
    let term = factor.map_or(negated, |factor| function.before(entity).compute(G_FMUL, sum.ty, &[negated, factor]));
    function.replace_equivalent(entity, Instruction::new(G_FSUB, sum.results(), &[kept, term]).with_type(sum.ty));
    Some(())
}
