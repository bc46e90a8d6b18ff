//! Translates a `DIExpression` into terms.
//!
//! The expression computes at the width of its values, and DWARF at that of an address, with anything in the bits
//! above a narrow value. So each number carries its width, and is extended just where an operation would see them.

use std::ops::Range;

use clew_engine::{Condition, Operator};
use clew_machine::Subtarget;
use clew_machine::compiled::Term;
use clew_module::metadata::{llvm_op, operations};
use gimli::{DwOp, constants as dw};
use smallvec::SmallVec;

use super::obstacle::{Obstacle, Outcome};
use super::terms::{self, Terms};

/// A longer description costs more than it is worth.
const MAX_TERMS: usize = 96;

/// The bits of the variable that an expression describes, if not all.
pub(super) fn fragment(words: &[u64]) -> Option<Range<u32>> {
    let (llvm_op::FRAGMENT, &[offset, size]) = operations(words).last()? else { return None };
    let clamp = |bit: u64| u32::try_from(bit).unwrap_or(u32::MAX);
    Some(clamp(offset)..clamp(offset.saturating_add(size)))
}

/// Whether the variable is simply the first operand.
pub(super) fn is_plain(words: &[u64]) -> bool {
    let is_stack_value = |operation| operation == u64::from(dw::DW_OP_stack_value.0);
    operations(words).enumerate().all(|(position, step)| match step {
        (llvm_op::ARG, [0]) => position == 0,
        (operation, _) => matches!(operation, llvm_op::FRAGMENT | llvm_op::ENTRY_VALUE) || is_stack_value(operation),
    })
}

/// What stops an expression that names an operand which its ref doesn't have.
pub(super) const NO_SUCH_OPERAND: Obstacle = Obstacle::Operation(llvm_op::ARG as u32);

/// Pushes an operand, given its position and the width that the expression states for it; returns its width.
pub(super) trait PushOperand: FnMut(usize, Option<u32>, &mut Terms) -> Outcome<u32> {}

impl<Push: FnMut(usize, Option<u32>, &mut Terms) -> Outcome<u32>> PushOperand for Push {}

/// The location of a variable, or fragment, of `bits` bits.
pub(super) fn translate(
    words: &[u64],
    bits: Option<u32>,
    subtarget: &Subtarget,
    mut push_operand: impl PushOperand,
) -> Outcome<Terms> {
    let (steps, is_value) = computing_steps(words);
    let mut stack = Stack { numbers: SmallVec::new(), subtarget, limit: None };
    for (position, &(operation, arguments)) in steps.iter().enumerate() {
        if let (llvm_op::ARG, &[operand]) = (operation, arguments) {
            let stated = match steps.get(position + 1) {
                Some(&(llvm_op::CONVERT, &[bits, _])) => u32::try_from(bits).ok(),
                _ => None,
            };
            let mut terms = Terms::new();
            let bits = push_operand(usize::try_from(operand).unwrap_or(usize::MAX), stated, &mut terms)?;
            stack.numbers.push(Number { terms, bits: Some(bits), is_signed: false });
        } else if stack.run(operation, arguments).is_none() {
            return Err(stack.limit.unwrap_or(Obstacle::Operation(operation as u32)));
        }
    }
    let mut outcome =
        stack.numbers.pop().filter(|outcome| outcome.terms.len() <= MAX_TERMS).ok_or(Obstacle::TooLong)?;
    let wanted = if is_value { bits.unwrap_or(subtarget.pointer().bits()) } else { subtarget.pointer().bits() };
    if wanted > subtarget.pointer().bits() {
        return Err(Obstacle::TooWide);
    }
    outcome.widen(wanted, subtarget);
    outcome.terms.push(if is_value { Term::IsValue } else { Term::InMemory });
    Ok(outcome.terms)
}

/// Operations, each with its arguments.
type Steps<'words> = SmallVec<[(u64, &'words [u64]); 8]>;

/// The operations that compute a number, and whether that is the variable's value rather than its address.
fn computing_steps(words: &[u64]) -> (Steps<'_>, bool) {
    let is_noise = |operation| matches!(operation, llvm_op::FRAGMENT | llvm_op::ENTRY_VALUE | llvm_op::TAG_OFFSET);
    let mut steps: Steps = operations(words).filter(|&(operation, _)| !is_noise(operation)).collect();
    if steps.iter().all(|&(operation, _)| operation != llvm_op::ARG) {
        steps.insert(0, (llvm_op::ARG, &[0]));
    }
    let ends_with = |DwOp(code)| steps.last().is_some_and(|&(operation, _)| operation == u64::from(code));
    let is_value = ends_with(dw::DW_OP_stack_value);
    if is_value || ends_with(dw::DW_OP_deref) {
        steps.pop();
    }
    (steps, is_value)
}

/// A number on the expression's stack, as the terms that compute it.
#[derive(Clone)]
struct Number {
    terms: Terms,
    /// `None` for a constant or truth value, which is right at any width.
    bits: Option<u32>,
    is_signed: bool,
}

impl Number {
    fn constant(value: i64) -> Self {
        Self { terms: Terms::from_slice(&[Term::Constant(value)]), bits: None, is_signed: false }
    }

    fn widen(&mut self, bits: u32, subtarget: &Subtarget) {
        if let Some(own) = self.bits.filter(|&own| own < bits) {
            terms::extend(&mut self.terms, self.is_signed, own, subtarget);
        }
    }
}

struct Stack<'subtarget> {
    numbers: SmallVec<[Number; 3]>,
    subtarget: &'subtarget Subtarget,
    /// What stopped the last operation, if not the operation itself.
    limit: Option<Obstacle>,
}

impl Stack<'_> {
    /// `None` if the operation can't be translated.
    fn run(&mut self, operation: u64, arguments: &[u64]) -> Option<()> {
        let code = DwOp(u8::try_from(operation).unwrap_or(0));
        let width = self.subtarget.pointer().bits();
        match (operation, code, arguments) {
            (llvm_op::CONVERT, _, &[bits, encoding]) => {
                let is_signed = [dw::DW_ATE_signed, dw::DW_ATE_signed_char]
                    .iter()
                    .any(|&gimli::DwAte(signed)| u64::from(signed) == encoding);
                self.limit = (bits > width.into()).then_some(Obstacle::TooWide);
                return self.convert(u32::try_from(bits).ok().filter(|bits| (1..=width).contains(bits))?, is_signed);
            }
            (llvm_op::EXTRACT_BITS_SEXT | llvm_op::EXTRACT_BITS_ZEXT, _, &[offset, bits])
                if bits > 0 && offset.checked_add(bits)? <= width.into() =>
            {
                self.with_constant(offset as i64, Operator::ShiftRight)?;
                return self.convert(bits as u32, operation == llvm_op::EXTRACT_BITS_SEXT);
            }
            (_, dw::DW_OP_constu | dw::DW_OP_consts, &[value]) => self.numbers.push(Number::constant(value as i64)),
            (_, _, []) if (dw::DW_OP_lit0..=dw::DW_OP_lit31).contains(&code) => {
                self.numbers.push(Number::constant((code.0 - dw::DW_OP_lit0.0).into()))
            }
            (_, dw::DW_OP_plus_uconst, &[value]) => return self.with_constant(value as i64, Operator::Add),
            (_, dw::DW_OP_not, _) => return self.with_constant(-1, Operator::Xor),
            (_, dw::DW_OP_neg, _) => return self.with_constant(-1, Operator::Multiply),
            (_, dw::DW_OP_deref, _) => return self.load(width / 8),
            (_, dw::DW_OP_deref_size, &[bytes]) if (1..=u64::from(width / 8)).contains(&bytes) => {
                return self.load(bytes as u32);
            }
            (_, dw::DW_OP_dup, _) => self.numbers.push(self.numbers.last()?.clone()),
            (_, dw::DW_OP_swap, _) => {
                let below = self.numbers.len().checked_sub(2)?;
                self.numbers.swap(below, below + 1);
            }
            (_, dw::DW_OP_mod, _) => return self.signed_remainder(),
            _ => return self.binary(binary_operator(code)?),
        }
        Some(())
    }

    fn convert(&mut self, bits: u32, is_signed: bool) -> Option<()> {
        let top = self.numbers.last_mut()?;
        top.widen(bits, self.subtarget);
        top.bits = Some(bits);
        top.is_signed = is_signed;
        Some(())
    }

    fn load(&mut self, bytes: u32) -> Option<()> {
        let top = self.numbers.last_mut()?;
        top.widen(self.subtarget.pointer().bits(), self.subtarget);
        top.terms.push(Term::Load(bytes as u8));
        top.bits = Some(bytes * 8);
        top.is_signed = false;
        Some(())
    }

    fn with_constant(&mut self, constant: i64, operator: Operator) -> Option<()> {
        self.numbers.push(Number::constant(constant));
        self.binary(operator)
    }

    /// LLVM writes `DW_OP_mod` for `srem`, which DWARF's unsigned one is not.
    fn signed_remainder(&mut self) -> Option<()> {
        let divisor = self.numbers.pop()?;
        self.numbers.extend([self.numbers.last()?.clone(), divisor.clone()]);
        self.binary(Operator::SignedDivide)?;
        self.numbers.push(divisor);
        self.binary(Operator::Multiply)?;
        self.binary(Operator::Subtract)
    }

    fn binary(&mut self, operator: Operator) -> Option<()> {
        let mut right = self.numbers.pop()?;
        let subtarget = self.subtarget;
        let left = self.numbers.last_mut()?;
        if left.terms.len() + right.terms.len() > MAX_TERMS {
            self.limit = Some(Obstacle::TooLong);
            return None;
        }
        let bits = left.bits.max(right.bits);
        // Whether each operand's high bits are seen, and if so whether as a sign.
        let extensions = match operator {
            Operator::ShiftLeft => [None, Some(false)],
            Operator::ShiftRight | Operator::Compare(_) => [Some(false), Some(false)],
            Operator::ShiftRightSigned => [Some(true), Some(false)],
            Operator::SignedDivide => [Some(true), Some(true)],
            _ => [None, None],
        };
        if let Some(bits) = bits {
            for (number, extension) in [&mut *left, &mut right].into_iter().zip(extensions) {
                number.widen(bits, subtarget);
                if let Some(is_signed) = extension {
                    terms::extend(&mut number.terms, is_signed, bits, subtarget);
                }
            }
        }
        left.terms.extend_from_slice(&right.terms);
        terms::apply(&mut left.terms, operator);
        left.bits = if let Operator::Compare(_) = operator { None } else { bits };
        Some(())
    }
}

/// Orderings are missing because LLVM writes the same operation for a signed and an unsigned one.
fn binary_operator(code: DwOp) -> Option<Operator> {
    Some(match code {
        dw::DW_OP_plus => Operator::Add,
        dw::DW_OP_minus => Operator::Subtract,
        dw::DW_OP_mul => Operator::Multiply,
        dw::DW_OP_div => Operator::SignedDivide,
        dw::DW_OP_and => Operator::And,
        dw::DW_OP_or => Operator::Or,
        dw::DW_OP_xor => Operator::Xor,
        dw::DW_OP_shl => Operator::ShiftLeft,
        dw::DW_OP_shr => Operator::ShiftRight,
        dw::DW_OP_shra => Operator::ShiftRightSigned,
        dw::DW_OP_eq => Operator::Compare(Condition::Equal),
        dw::DW_OP_ne => Operator::Compare(Condition::NotEqual),
        _ => return None,
    })
}
