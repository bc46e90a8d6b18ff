//! Whether an edit leaves a value what it was, and what debug information does if that can't be seen.

use bevy_ecs::entity::Entity;
use smallvec::SmallVec;

use super::Function;
use crate::{Effects, Formula, Instruction, Operand, Operator, Step, zero_extend};

impl Function<'_> {
    /// Whether the results of `new` are plainly those of `old`. A false no only costs a variable its location.
    pub(super) fn computes_the_same(&self, old: &Instruction, new: &Instruction) -> bool {
        let is_redefined = |result: &Operand| result.value().is_some() && !new.results().contains(result);
        if old.results().iter().any(is_redefined) {
            return false;
        }
        if (old.opcode, old.ty) == (new.opcode, new.ty) {
            let is_commutative = self.info(old.opcode).effects.contains(Effects::COMMUTATIVE);
            let is_swapped = match (old.inputs(), new.inputs()) {
                ([left, right], swapped) => is_commutative && swapped == [*right, *left],
                _ => false,
            };
            if is_swapped || old.inputs() == new.inputs() {
                return true;
            }
        }
        let formula_of = |instruction: &Instruction| self.info(instruction.opcode).computes?(instruction);
        let (Some(ours), Some(theirs), [_]) = (formula_of(old), formula_of(new), old.results()) else { return false };
        let sum = Sum::of(&ours, ours.bits);
        ours.bits <= theirs.bits && (ours == theirs || sum.is_some() && sum == Sum::of(&theirs, ours.bits))
    }

    /// Takes their debug identity from the results of an instruction that is about to become `new`, and from their
    /// dependents.
    pub(super) fn end_values(&mut self, entity: Entity, new: &Instruction) {
        // Other arguments of a jump change the parameters that receive them.
        let changed = self.receiver(new).unwrap_or(entity);
        self.retire_number(changed);
        self.end_dependents(self.instruction(changed).results().iter().filter_map(|result| result.value()).collect());
    }
}

/// A constant plus multiples of inputs, modulo a power of two: the form in which `x * 2`, `x << 1` and `x + x` agree.
#[derive(Default)]
struct Sum {
    constant: i64,
    multiples: SmallVec<[(Operand, i64); 2]>,
}

impl Sum {
    /// The low `bits` of a formula, if they are such a sum.
    fn of(formula: &Formula<Operand>, bits: u16) -> Option<Self> {
        let mut stack = Vec::<Self>::new();
        for &step in &formula.steps {
            let top = match step {
                Step::Constant(constant) => Self { constant, ..Self::default() },
                Step::Input(Operand::Immediate(constant), _) => Self { constant, ..Self::default() },
                Step::Input(input, known) if known >= bits => Self { constant: 0, multiples: [(input, 1)][..].into() },
                Step::ZeroExtend(kept) | Step::SignExtend(kept) if kept >= bits => stack.pop()?,
                Step::Apply(operator) => {
                    let right = stack.pop()?;
                    stack.pop()?.apply(operator, right, bits)?
                }
                _ => return None,
            };
            stack.push(top);
        }
        let mut sum = stack.pop()?;
        sum.constant = zero_extend(sum.constant, bits.into());
        for (_, factor) in &mut sum.multiples {
            *factor = zero_extend(*factor, bits.into());
        }
        sum.multiples.retain(|(_, factor)| *factor != 0);
        Some(sum)
    }

    fn apply(self, operator: Operator, right: Self, bits: u16) -> Option<Self> {
        let is_constant = right.multiples.is_empty();
        match operator {
            Operator::Add => Some(self.plus(right, 1)),
            Operator::Subtract => Some(self.plus(right, -1)),
            Operator::Multiply if is_constant => Some(Self::default().plus(self, right.constant)),
            Operator::Multiply if self.multiples.is_empty() => Some(Self::default().plus(right, self.constant)),
            Operator::ShiftLeft if is_constant && (0..bits.min(64).into()).contains(&right.constant) => {
                Some(Self::default().plus(self, 1 << right.constant))
            }
            _ => None,
        }
    }

    /// `self + other * factor`
    fn plus(mut self, other: Self, factor: i64) -> Self {
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(factor));
        for (input, multiple) in other.multiples {
            let added = multiple.wrapping_mul(factor);
            match self.multiples.iter_mut().find(|(known, _)| *known == input) {
                Some((_, own)) => *own = own.wrapping_add(added),
                None => self.multiples.push((input, added)),
            }
        }
        self
    }
}

impl PartialEq for Sum {
    fn eq(&self, other: &Self) -> bool {
        self.constant == other.constant
            && self.multiples.len() == other.multiples.len()
            && self.multiples.iter().all(|multiple| other.multiples.contains(multiple))
    }
}
