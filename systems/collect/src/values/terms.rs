//! Builds runs of [`Term`]s, folding constants on the way.

use clew_engine::{Frame, FrameSlot, Operator, sign_extend, zero_extend};
use clew_machine::Subtarget;
use clew_machine::compiled::Term;
use smallvec::SmallVec;

pub(super) type Terms = SmallVec<[Term; 6]>;

pub(super) fn apply(terms: &mut Terms, operator: Operator) {
    match (&terms[..], operator) {
        (&[.., Term::Constant(left), Term::Constant(right)], _) if let Some(value) = operator.evaluate(left, right) => {
            terms.truncate(terms.len() - 2);
            terms.push(Term::Constant(value));
        }
        (&[.., Term::Constant(right)], Operator::Add | Operator::Subtract) => {
            terms.pop();
            add_constant(terms, if operator == Operator::Add { right } else { right.wrapping_neg() });
        }
        _ => terms.push(Term::Apply(operator)),
    }
}

pub(super) fn add_constant(terms: &mut Terms, mut constant: i64) {
    if let [.., Term::Constant(earlier), Term::Apply(Operator::Add)] = terms[..] {
        constant = constant.wrapping_add(earlier);
        terms.truncate(terms.len() - 2);
    }
    match terms.last_mut() {
        _ if constant == 0 => {}
        Some(Term::Constant(value) | Term::Frame(value)) => *value = value.wrapping_add(constant),
        Some(Term::Address(_, offset)) if let Ok(sum) = i32::try_from(i64::from(*offset).wrapping_add(constant)) => {
            *offset = sum
        }
        _ => terms.extend([Term::Constant(constant), Term::Apply(Operator::Add)]),
    }
}

/// Extends the top number from `bits`, unless that is all of it or it has been.
pub(super) fn extend(terms: &mut Terms, is_signed: bool, bits: u32, subtarget: &Subtarget) {
    match terms.last_mut() {
        Some(Term::Constant(value)) => {
            *value = if is_signed { sign_extend(*value, bits) } else { zero_extend(*value, bits) }
        }
        _ if bits >= subtarget.pointer().bits() => {}
        Some(Term::Load(bytes)) if !is_signed && u32::from(*bytes) * 8 <= bits => {}
        Some(Term::ZeroExtend(from)) if u32::from(*from) + u32::from(is_signed) <= bits => {}
        _ => terms.push(if is_signed { Term::SignExtend(bits as u16) } else { Term::ZeroExtend(bits as u16) }),
    }
}

/// Pushes the address of a frame object plus an offset.
pub(super) fn frame_address(terms: &mut Terms, frame: &Frame, subtarget: &Subtarget, slot: FrameSlot, offset: i32) {
    let object = &frame[slot];
    terms.push(object.base.map_or(Term::Frame(0), |unit| Term::Register(unit.view(subtarget.pointer().bytes() as u8))));
    add_constant(terms, i64::from(object.offset) + i64::from(offset));
}
