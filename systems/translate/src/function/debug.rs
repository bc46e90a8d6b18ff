//! Turns debug records, and the intrinsics that came before them, into debug refs. Nothing here adds an instruction,
//! a value or a frame object, so debug information can't change the code.

use clew_engine::{
    Absence, Anchor, Assignment, DebugOperand, DebugRef, Entity, Fault, MetadataId, Operand, SourceLocation,
    SourcePoint, TextOffset, Type,
};
use clew_module::metadata::{Kind, llvm_op, operations};
use clew_module::types::IrType;
use smallvec::{SmallVec, smallvec};

use super::assignments::{Link, Variable};
use super::{LocalId, Translator, Typed};
use crate::constants::Constant;
use crate::{Mention, Result};

pub(super) const DEREF: u64 = gimli::DW_OP_deref.0 as u64;
const STACK_VALUE: u64 = gimli::DW_OP_stack_value.0 as u64;

/// The words of a `DIExpression`.
pub type Words = SmallVec<[u64; 8]>;

/// The offset and size of a part of a variable, in bits.
pub(super) type Fragment = (u64, u64);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RecordKind {
    Value,
    Declare,
    /// The variable is at this address from here on.
    Address,
    Assign,
    Label,
}

/// A debug record, or the operands of the intrinsic that stands for one.
pub struct DebugRecord {
    pub kind: RecordKind,
    /// Where its operands start.
    pub position: TextOffset,
    /// The variable, or the label.
    pub subject: Mention,
    pub values: SmallVec<[DebugValue; 1]>,
    pub expression: Words,
    pub link: Option<AssignLink>,
}

/// What a [`RecordKind::Assign`] says of the store that it goes with.
pub struct AssignLink {
    /// The `DIAssignID`.
    pub id: Mention,
    pub address: DebugValue,
    pub expression: Words,
}

/// An operand of a record.
pub struct DebugValue(Source);

impl DebugValue {
    /// A value that is gone.
    pub const GONE: Self = Self(Source::Constant(Constant::Undefined, Type::I64));
    /// A struct or an array, which no register could hold.
    pub const UNNAMEABLE: Self = Self(Source::Aggregate);

    /// A constant scalar or vector of that machine type.
    pub fn constant(constant: Constant, ty: Type) -> Self {
        Self(Source::Constant(constant, ty))
    }
}

/// A `DIExpression`, with its fragment apart.
#[derive(Clone, Default)]
pub(super) struct Expression {
    pub words: Words,
    pub fragment: Option<Fragment>,
}

#[derive(Clone)]
enum Source {
    Local(LocalId, Type),
    Constant(Constant, Type),
    /// A value that no register could hold.
    Aggregate,
}

/// A record about a variable, or about a label if `kind` says so.
struct Record {
    kind: RecordKind,
    text: TextOffset,
    subject: MetadataId,
    sources: SmallVec<[DebugValue; 1]>,
    expression: Expression,
    link: Option<Link>,
}

#[derive(Default)]
pub(super) struct Records {
    /// The one being read, which waits for its location.
    pending: Option<Record>,
    /// Refs that name a local before its definition.
    deferred: Vec<(Entity, Assignment, SmallVec<[DebugValue; 1]>, TextOffset)>,
}

impl Expression {
    fn of(mut words: Words) -> Self {
        let fragment = match operations(&words).last() {
            Some((llvm_op::FRAGMENT, &[offset, size])) => Some((offset, size)),
            _ => None,
        };
        words.truncate(words.len() - if fragment.is_some() { 3 } else { 0 });
        Self { words, fragment }
    }

    pub fn into_words(mut self) -> Words {
        if let Some((offset, size)) = self.fragment {
            self.words.extend_from_slice(&[llvm_op::FRAGMENT, offset, size]);
        }
        self.words
    }

    /// States the width of each operand whose width matters, right after it is pushed.
    fn state_widths(&mut self, sources: &[DebugValue], pointer: Type) {
        let computes = operations(&self.words).any(|(operation, _)| operation != STACK_VALUE);
        let conversion = |index: u64| {
            let (Source::Local(_, ty) | Source::Constant(_, ty)) = sources.get(index as usize)?.0 else { return None };
            let is_odd = !matches!(ty.bits(), 8 | 16 | 32 | 64 | 128);
            let matters = ty.is_integer() && (is_odd || computes && ty.bits() < pointer.bits());
            matters.then_some([llvm_op::CONVERT, ty.bits().into(), gimli::DW_ATE_unsigned.0.into()])
        };
        if operations(&self.words).any(|(operation, _)| operation == llvm_op::ARG) {
            let mut words = Words::new();
            for (operation, arguments) in operations(&self.words) {
                words.push(operation);
                words.extend_from_slice(arguments);
                if let (llvm_op::ARG, &[index]) = (operation, arguments)
                    && let Some(conversion) = conversion(index)
                {
                    words.extend(conversion);
                }
            }
            self.words = words;
        } else if let Some(conversion) = conversion(0) {
            if self.words.is_empty() {
                self.words.push(STACK_VALUE);
            }
            self.words.insert_from_slice(0, &conversion);
        }
    }
}

impl Translator<'_, '_> {
    /// Starts a record between two instructions. [`Self::finish_debug_record`] follows.
    #[inline]
    pub fn begin_debug_record(&mut self, record: DebugRecord) -> Result<()> {
        self.end_phis();
        self.debug.pending = Some(self.checked(record)?);
        Ok(())
    }

    #[inline]
    pub fn finish_debug_record(&mut self, point: SourcePoint) {
        if let Some(record) = self.debug.pending.take() {
            self.add_record(record, point);
        }
    }

    /// The operation of an instruction that calls one of `llvm.dbg`.
    pub fn debug_intrinsic(&mut self, record: DebugRecord) -> Result<Typed> {
        self.begin_debug_record(record)?;
        Ok(self.nothing())
    }

    /// A local as the operand of a record, which never counts as a use.
    #[inline]
    pub fn debug_local(&self, ty: IrType, local: LocalId, position: TextOffset) -> Result<DebugValue> {
        let Some(held) = ty.held() else { return Ok(DebugValue::UNNAMEABLE) };
        if self.locals[local].ty != IrType::Void {
            self.types.require(self.locals[local].ty, ty, position)?;
        }
        Ok(DebugValue(Source::Local(local, held)))
    }

    /// Checks the kinds of a record's nodes.
    #[inline]
    fn checked(&mut self, record: DebugRecord) -> Result<Record> {
        let DebugRecord { kind, position: text, subject, values: sources, expression, link } = record;
        let subject_kind = if kind == RecordKind::Label { Kind::Label } else { Kind::LocalVariable };
        let subject = subject.of_kind(self.metadata, subject_kind)?.id;
        let link = match link {
            Some(AssignLink { id, address: DebugValue(address), expression }) => Some(Link {
                id: id.of_kind(self.metadata, Kind::AssignId)?.id,
                address: self.debug_operand(&address, text),
                words: Expression::of(expression).words,
            }),
            None => None,
        };
        Ok(Record { kind, text, subject, sources, expression: Expression::of(expression), link })
    }

    /// Deals with what needs the location of the instruction that has just been read.
    #[inline]
    pub(super) fn finish_debug_intrinsic(&mut self, location: SourceLocation) -> Result<()> {
        if self.debug.pending.is_some() {
            let point =
                location.point.ok_or_else(|| Fault::input(location.text, "a debug intrinsic needs a `!dbg`"))?;
            self.finish_debug_record(point);
        }
        Ok(())
    }

    fn add_record(&mut self, record: Record, point: SourcePoint) {
        let Record { kind, text, subject, sources, mut expression, link } = record;
        let (anchor, fragment) = (Anchor::End(self.block), expression.fragment);
        if kind == RecordKind::Label {
            self.function.add_debug_ref(anchor, DebugRef::Label { label: subject, point });
            return;
        }
        let variable = Variable { id: subject, point };
        if matches!(kind, RecordKind::Declare | RecordKind::Address) {
            expression.words.push(DEREF);
        } else if link.is_none() && self.add_wide_constant(variable, &sources, &expression, text) {
            return self.tracker.note_value(self.block, variable);
        }
        expression.state_widths(&sources, self.pointer);
        let values = self.debug_operands(&sources, text);
        let assignment = Assignment {
            is_declaration: kind == RecordKind::Declare,
            ..variable.has(self.function, expression, values)
        };
        let is_early = |DebugValue(source): &DebugValue| matches!(*source, Source::Local(local, _) if self.locals[local].block.is_none());
        let deferred = sources.iter().any(is_early).then(|| assignment.clone());
        let entity = self.function.add_debug_ref(anchor, DebugRef::Assignment(assignment));
        self.debug.deferred.extend(deferred.map(|assignment| (entity, assignment, sources, text)));
        match link {
            Some(link) => self.tracker.note_assign(self.function, self.block, entity, variable, fragment, link),
            None => self.tracker.note_value(self.block, variable),
        }
    }

    /// Describes a constant of over 64 bits as a fragment for each word. False if it isn't one, or that can't be done.
    fn add_wide_constant(
        &mut self,
        variable: Variable,
        sources: &[DebugValue],
        expression: &Expression,
        text: TextOffset,
    ) -> bool {
        let [DebugValue(Source::Constant(constant @ (Constant::Bits(_) | Constant::Wide(_)), ty))] = sources else {
            return false;
        };
        if ty.bits() <= 64 || ty.is_vector() && constant.bits() != Some(0) || !expression.words.is_empty() {
            return false;
        }
        let words = u64::from(ty.bits().div_ceil(64));
        let part = expression.fragment.or_else(|| Some((0, variable.size_in_bits(self.metadata)?)));
        let Some((offset, size)) = part.filter(|(_, size)| size.div_ceil(64) == words) else { return false };
        for word in 0..words {
            let fragment = Some((offset.wrapping_add(word * 64), (size - word * 64).min(64)));
            let value = constant
                .word(word as usize)
                .map_or(DebugOperand::Undefined(Absence::Unnameable(text)), |bits| DebugOperand::Constant(bits as i64));
            let assignment =
                variable.has(self.function, Expression { words: Words::new(), fragment }, smallvec![value]);
            self.function.add_debug_ref(Anchor::End(self.block), DebugRef::Assignment(assignment));
        }
        true
    }

    #[inline]
    fn debug_operands(&mut self, sources: &[DebugValue], text: TextOffset) -> SmallVec<[DebugOperand; 1]> {
        match sources {
            [DebugValue(only)] => SmallVec::from_buf([self.debug_operand(only, text)]),
            _ => sources.iter().map(|DebugValue(source)| self.debug_operand(source, text)).collect(),
        }
    }

    fn debug_operand(&mut self, source: &Source, text: TextOffset) -> DebugOperand {
        let [stated, unnameable] = [Absence::Stated(text), Absence::Unnameable(text)].map(DebugOperand::Undefined);
        let (operand, ty) = match *source {
            Source::Local(local, ty) if self.locals[local].ty.held() == Some(ty) => (self.locals[local].leaves[0], ty),
            Source::Constant(Constant::Bits(bits), ty) => (Operand::Immediate(bits), ty),
            Source::Constant(Constant::Address(symbol, offset), ty) if !self.is_thread_local(symbol) => {
                let Some(address) = Operand::symbol(symbol).displaced(offset) else { return unnameable };
                (address, ty)
            }
            Source::Constant(Constant::Undefined, _) => return stated,
            _ => return unnameable,
        };
        match operand {
            // A constant says neither what the other lanes hold, nor any bit past the first 64.
            Operand::Immediate(bits) if ty.bits() > 64 || ty.is_vector() && bits != 0 => unnameable,
            Operand::Undefined => stated,
            _ => match self.function.debug_operand(operand) {
                DebugOperand::Undefined(_) => unnameable,
                named => named,
            },
        }
    }

    pub(super) fn resolve_debug_records(&mut self) {
        for (entity, mut assignment, sources, text) in std::mem::take(&mut self.debug.deferred) {
            assignment.values = self.debug_operands(&sources, text);
            self.function.set_debug_ref(entity, DebugRef::Assignment(assignment));
        }
    }
}
