//! Turns debug records, and the intrinsics that came before them, into debug refs. Nothing here adds an instruction,
//! a value or a frame object, so debug information can't change the code.

use clew_engine::{
    Absence, Anchor, Assignment, DebugOperand, DebugRef, Entity, Fault, MetadataId, Operand, SourceLocation,
    SourcePoint, TextOffset, Type,
};
use clew_module::metadata::{Item, Key, Kind, Node, llvm_op, operations};
use smallvec::{SmallVec, smallvec};

use super::Loader;
use super::assignments::{Link, Variable};
use super::locals::LocalId;
use crate::constants::Constant;
use crate::metadata::{expression_words, numbered_node, require_kind};
use crate::types::IrType;
use crate::{Result, unsupported};

pub(super) const DEREF: u64 = gimli::DW_OP_deref.0 as u64;
const STACK_VALUE: u64 = gimli::DW_OP_stack_value.0 as u64;

pub(super) type Words = SmallVec<[u64; 8]>;

/// The offset and size of a part of a variable, in bits.
pub(super) type Fragment = (u64, u64);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RecordKind {
    Value,
    Declare,
    /// The variable is at this address from here on.
    Address,
    Assign,
    Label,
}

/// A `DIExpression`, with its fragment apart.
#[derive(Clone, Default)]
pub(super) struct Expression {
    pub words: Words,
    pub fragment: Option<Fragment>,
}

/// An operand of a record.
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
    sources: SmallVec<[Source; 1]>,
    expression: Expression,
    link: Option<Link>,
}

#[derive(Default)]
pub(super) struct Records {
    /// That of the intrinsic being read, which waits for its `!dbg`.
    pending: Option<Record>,
    /// What the function's subprogram says, once that has been looked up.
    has_key_instructions: Option<bool>,
    /// Refs that name a local before its definition.
    deferred: Vec<(Entity, Assignment, SmallVec<[Source; 1]>, TextOffset)>,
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
    fn state_widths(&mut self, sources: &[Source], pointer: Type) {
        let computes = operations(&self.words).any(|(operation, _)| operation != STACK_VALUE);
        let conversion = |index: u64| {
            let (Source::Local(_, ty) | Source::Constant(_, ty)) = *sources.get(index as usize)? else { return None };
            let is_odd = !matches!(ty.bits(), 8 | 16 | 32 | 64 | 128);
            let matters = ty.is_integer() && (is_odd || computes && ty.bits() < pointer.bits());
            matters.then_some([llvm_op::CONVERT, ty.bits().into(), gimli::DW_ATE_unsigned.0.into()])
        };
        if operations(&self.words).any(|(operation, _)| operation == llvm_op::ARG) {
            let mut words = Words::new();
            for (operation, arguments) in operations(&self.words) {
                words.push(operation);
                words.extend_from_slice(arguments);
                let pushed = arguments.first().filter(|_| operation == llvm_op::ARG);
                words.extend(pushed.and_then(|&index| conversion(index)).into_iter().flatten());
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

impl<'load> Loader<'load, '_> {
    /// Reads a statement that starts with `#dbg_`.
    pub(super) fn debug_record(&mut self) -> Result<()> {
        let start = self.input.cursor;
        let kind = match &*self.input.name(b'#')? {
            b"dbg_value" | b"dbg_declare_value" => RecordKind::Value,
            b"dbg_declare" => RecordKind::Declare,
            b"dbg_assign" => RecordKind::Assign,
            b"dbg_label" => RecordKind::Label,
            _ => return Err(start.expected("an instruction or a debug record")),
        };
        let record = self.record_operands(kind)?;
        self.input.expect(b',')?;
        let point = self.source_point()?;
        self.input.expect(b')')?;
        self.add_record(record, point);
        Ok(())
    }

    pub(super) fn debug_intrinsic(&mut self, kind: RecordKind) -> Result<()> {
        self.debug.pending = Some(self.record_operands(kind)?);
        self.input.expect(b')')
    }

    /// Deals with what needs the location of the instruction that has just been read.
    #[inline]
    pub(super) fn finish_debug_intrinsic(&mut self, location: SourceLocation) -> Result<()> {
        if location.point.is_some() && self.has_key_instructions() {
            self.note_atom(location);
        }
        if self.debug.pending.is_some() {
            let point =
                location.point.ok_or_else(|| Fault::input(location.text, "a debug intrinsic needs a `!dbg`"))?;
            self.debug.pending.take().into_iter().for_each(|record| self.add_record(record, point));
        }
        Ok(())
    }

    #[inline]
    fn has_key_instructions(&mut self) -> bool {
        *self.debug.has_key_instructions.get_or_insert_with(|| {
            let subprogram = self.definition.item().subprogram.map(|id| self.metadata.node(id));
            subprogram.is_some_and(|subprogram| subprogram.integer(Key::UsesKeyInstructions) == Some(1))
        })
    }

    /// Notes the atom of the instruction that has just been read, which is in the node that its `!dbg` names.
    fn note_atom(&mut self, location: SourceLocation) {
        let text = self.input.since(location.text);
        let Some(at) = memchr::memrchr_iter(b'!', text).find(|&at| text[at..].starts_with(b"!dbg")) else { return };
        let mut cursor = self.input.cursor;
        cursor.seek(TextOffset(location.text.0 + at as u32));
        cursor.advance("!dbg".len());
        if cursor.peek_ahead(1).is_ascii_digit()
            && let Ok(node) = numbered_node(&mut cursor, self.metadata)
            && let Some(atom) = node.atom()
            && node.point() == location.point
        {
            self.function.set_atom(location.text, atom);
        }
    }

    /// Reads a `DILocation`, by number or written in place.
    #[inline]
    pub(super) fn source_point(&mut self) -> Result<SourcePoint> {
        let position = self.input.position();
        let point = match self.input.peek_ahead(1) {
            b'0'..=b'9' => self.node_of_kind(Kind::Location)?.point(),
            _ => self.inline_location()?,
        };
        point.ok_or_else(|| Fault::input(position, "this location has no local scope"))
    }

    fn inline_location(&mut self) -> Result<Option<SourcePoint>> {
        self.input.expect(b'!')?;
        self.input.expect_word("DILocation")?;
        self.input.expect(b'(')?;
        let (mut line, mut column, mut scope, mut inlined_at, mut is_first) = (0, 0, None, None, true);
        while self.input.has_item(b')', std::mem::take(&mut is_first))? {
            let key = Key::from_name(self.input.word());
            self.input.expect(b':')?;
            match key {
                Some(Key::Line) => line = self.input.unsigned()? as u32,
                Some(Key::Column) => column = self.input.unsigned()? as u32,
                Some(Key::Scope) => scope = Some(numbered_node(&mut self.input, self.metadata)?),
                Some(Key::InlinedAt) if self.input.peek_ahead(1) == b'D' => {
                    return Err(unsupported(self.input.position(), "an `inlinedAt` without a number of its own"));
                }
                Some(Key::InlinedAt) => inlined_at = Some(self.node_of_kind(Kind::Location)?.id),
                _ => self.input.skip_item()?,
            }
        }
        Ok(scope.filter(|scope| scope.kind().is_local_scope()).map(|scope| SourcePoint {
            line,
            column,
            scope: scope.id,
            inlined_at,
        }))
    }

    #[inline]
    fn node_of_kind(&mut self, kind: Kind) -> Result<Node<'load>> {
        let position = self.input.position();
        require_kind(numbered_node(&mut self.input, self.metadata)?, kind, position)
    }

    /// Reads what comes before an operand: a bracket or comma, and in an intrinsic its type.
    #[inline]
    fn record_separator(&mut self, separator: u8) -> Result<&mut Self> {
        self.input.expect(separator)?;
        self.input.eat_word("metadata");
        Ok(self)
    }

    fn record_operands(&mut self, kind: RecordKind) -> Result<Record> {
        let text = self.input.position();
        if kind == RecordKind::Label {
            let subject = self.record_separator(b'(')?.node_of_kind(Kind::Label)?.id;
            return Ok(Record {
                kind,
                text,
                subject,
                sources: SmallVec::new(),
                expression: Expression::default(),
                link: None,
            });
        }
        let sources = self.record_separator(b'(')?.sources()?;
        let subject = self.record_separator(b',')?.node_of_kind(Kind::LocalVariable)?.id;
        let mut record =
            Record { kind, text, subject, sources, expression: self.record_separator(b',')?.expression()?, link: None };
        if kind == RecordKind::Assign {
            let id = self.record_separator(b',')?.node_of_kind(Kind::AssignId)?.id;
            let address = self.record_separator(b',')?.sources()?;
            let address = self.debug_operand(address.first().unwrap_or(&Source::Aggregate), text);
            record.link = Some(Link { id, address, words: self.record_separator(b',')?.expression()?.words });
        }
        Ok(record)
    }

    /// Reads a value, a `DIArgList`, or the empty node that stands for a value that is gone.
    fn sources(&mut self) -> Result<SmallVec<[Source; 1]>> {
        let mut sources = SmallVec::new();
        if self.input.peek() != b'!' {
            sources.push(self.source()?);
        } else if self.input.rest().starts_with(b"!DIArgList") {
            self.input.skip_token()?;
            self.input.expect(b'(')?;
            while self.input.has_item(b')', sources.is_empty())? {
                sources.push(self.source()?);
            }
        } else {
            self.input.skip_item()?;
            sources.push(Source::Constant(Constant::Undefined, self.pointer));
        }
        Ok(sources)
    }

    fn source(&mut self) -> Result<Source> {
        let (position, ty) = (self.input.position(), self.input.ty()?);
        let Some(held) = ty.held() else {
            let is_undefined = self.input.eat_word("poison") || self.input.eat_word("undef");
            return match is_undefined {
                true => Ok(Source::Constant(Constant::Undefined, self.pointer)),
                false => self.input.skip_item().map(|()| Source::Aggregate),
            };
        };
        if self.input.peek() != b'%' {
            return Ok(Source::Constant(self.input.constant(ty)?, held));
        }
        let local = self.local()?;
        if self.locals[local].ty != IrType::Void {
            self.input.types.require(self.locals[local].ty, ty, position)?;
        }
        Ok(Source::Local(local, held))
    }

    fn expression(&mut self) -> Result<Expression> {
        let mut words = Words::new();
        if self.input.peek_ahead(1).is_ascii_digit() {
            let items = self.node_of_kind(Kind::Expression)?.items();
            words.extend(items.map(|item| if let Item::Integer(word) = item { word as u64 } else { 0 }));
        } else {
            self.input.expect(b'!')?;
            self.input.expect_word("DIExpression")?;
            expression_words(&mut self.input, |word| words.push(word))?;
        }
        Ok(Expression::of(words))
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
        let values = sources.iter().map(|source| self.debug_operand(source, text)).collect();
        let assignment = Assignment {
            is_declaration: kind == RecordKind::Declare,
            ..variable.has(self.function, expression, values)
        };
        let is_early =
            |source: &Source| matches!(*source, Source::Local(local, _) if self.locals[local].block.is_none());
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
        sources: &[Source],
        expression: &Expression,
        text: TextOffset,
    ) -> bool {
        let [Source::Constant(constant @ (Constant::Bits(_) | Constant::Wide(_)), ty)] = sources else { return false };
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
            assignment.values = sources.iter().map(|source| self.debug_operand(source, text)).collect();
            self.function.set_debug_ref(entity, DebugRef::Assignment(assignment));
        }
    }
}
