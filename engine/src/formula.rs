//! A value stated in terms of others: what an opcode computes, and what stands in for an erased instruction.

use smallvec::SmallVec;

use crate::{Condition, sign_extend, zero_extend};

/// An operation on two numbers as wide as an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    SignedDivide,
    UnsignedRemainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    /// Gives 0 or 1. Only equality and the signed conditions appear.
    Compare(Condition),
}

impl Operator {
    /// The result on 64-bit numbers; `None` where it is undefined.
    pub fn evaluate(self, left: i64, right: i64) -> Option<i64> {
        let amount = u32::try_from(right).ok();
        match self {
            Self::Add => Some(left.wrapping_add(right)),
            Self::Subtract => Some(left.wrapping_sub(right)),
            Self::Multiply => Some(left.wrapping_mul(right)),
            Self::SignedDivide => left.checked_div(right),
            Self::UnsignedRemainder => (left as u64).checked_rem(right as u64).map(|rest| rest as i64),
            Self::And => Some(left & right),
            Self::Or => Some(left | right),
            Self::Xor => Some(left ^ right),
            Self::ShiftLeft => left.checked_shl(amount?),
            Self::ShiftRight => (left as u64).checked_shr(amount?).map(|rest| rest as i64),
            Self::ShiftRightSigned => left.checked_shr(amount?),
            Self::Compare(condition) => condition.evaluate(left, right, 64).map(i64::from),
        }
    }
}

/// One step of a [`Formula`], in postfix order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step<Input> {
    /// Pushes an input, of which only that many low bits matter; the rest may be anything.
    Input(Input, u16),
    /// Pushes a constant.
    Constant(i64),
    /// Combines the top two numbers.
    Apply(Operator),
    /// Clears all but that many low bits of the top number.
    ZeroExtend(u16),
    /// Sign-extends the top number from that many bits.
    SignExtend(u16),
}

/// The low `bits` of a value, computed from inputs. A formula of one input alone states a copy.
///
/// A step that looks at high bits, such as a right shift, needs its operands extended first.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Formula<Input> {
    /// How many low bits of the outcome are the value's.
    pub bits: u16,
    /// The steps.
    pub steps: SmallVec<[Step<Input>; 4]>,
}

impl<Input: Copy> Formula<Input> {
    /// The low `bits` of one input.
    pub fn input(input: Input, bits: u32) -> Self {
        Self { bits: bits as u16, steps: SmallVec::from_slice(&[Step::Input(input, bits as u16)]) }
    }

    /// A constant of that width.
    pub fn constant(value: i64, bits: u32) -> Self {
        Self { bits: bits as u16, steps: SmallVec::from_slice(&[Step::Constant(value)]) }
    }

    /// `self operator right`, at this formula's width.
    pub fn apply(mut self, operator: Operator, right: Self) -> Self {
        self.steps.extend(right.steps);
        self.steps.push(Step::Apply(operator));
        self
    }

    /// `self operator constant`, at this formula's width.
    pub fn apply_constant(self, operator: Operator, constant: i64) -> Self {
        self.apply(operator, Self::constant(constant, 64))
    }

    /// This value extended through the whole of an address-sized number, and claimed for its low `bits`.
    pub fn extend(mut self, is_signed: bool, bits: u32) -> Self {
        if self.bits < 64 {
            self.steps.push(if is_signed { Step::SignExtend(self.bits) } else { Step::ZeroExtend(self.bits) });
        }
        self.bits = bits as u16;
        self
    }

    /// The input and how many of its bits, if this states a copy.
    pub fn as_copy(&self) -> Option<(Input, u16)> {
        match self.steps[..] {
            [Step::Input(input, bits)] => Some((input, bits.min(self.bits))),
            _ => None,
        }
    }

    /// The inputs, in order.
    pub fn inputs(&self) -> impl Iterator<Item = Input> + '_ {
        self.steps.iter().filter_map(|step| if let Step::Input(input, _) = step { Some(*input) } else { None })
    }

    /// The same formula with each input, given with its width, turned into a step over another kind of input.
    pub fn try_map<Other>(&self, mut map: impl FnMut(Input, u16) -> Option<Step<Other>>) -> Option<Formula<Other>> {
        let mut steps = SmallVec::new();
        for &step in &self.steps {
            steps.push(match step {
                Step::Input(input, bits) => map(input, bits)?,
                Step::Constant(value) => Step::Constant(value),
                Step::Apply(operator) => Step::Apply(operator),
                Step::ZeroExtend(bits) => Step::ZeroExtend(bits),
                Step::SignExtend(bits) => Step::SignExtend(bits),
            });
        }
        Some(Formula { bits: self.bits, steps })
    }

    /// The outcome, if there is no input.
    pub fn evaluate(&self) -> Option<i64> {
        let mut stack = SmallVec::<[i64; 4]>::new();
        for step in &self.steps {
            let outcome = match *step {
                Step::Input(..) => return None,
                Step::Constant(value) => value,
                Step::Apply(operator) => {
                    let right = stack.pop()?;
                    operator.evaluate(stack.pop()?, right)?
                }
                Step::ZeroExtend(bits) => zero_extend(stack.pop()?, bits.into()),
                Step::SignExtend(bits) => sign_extend(stack.pop()?, bits.into()),
            };
            stack.push(outcome);
        }
        stack.pop()
    }
}
