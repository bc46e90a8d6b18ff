//! Reads debug records, and the operands of the intrinsics that came before them.

use clew_module::metadata::{Item, Kind};
use clew_translate::{AssignLink, DebugRecord, DebugValue, RecordKind, Words};
use smallvec::SmallVec;

use super::BodyReader;
use crate::Result;
use crate::text::metadata::expression_words;

impl BodyReader<'_, '_> {
    /// Reads a statement that starts with `#dbg_`.
    pub(super) fn debug_record(&mut self) -> Result<()> {
        let start = self.input;
        let kind = match &*self.input.name(b'#')? {
            b"dbg_value" | b"dbg_declare_value" => RecordKind::Value,
            b"dbg_declare" => RecordKind::Declare,
            b"dbg_assign" => RecordKind::Assign,
            b"dbg_label" => RecordKind::Label,
            _ => return Err(start.expected("an instruction or a debug record")),
        };
        let record = self.record_operands(kind)?;
        self.translator.begin_debug_record(record)?;
        self.input.expect(b',')?;
        let point = self.source_point()?;
        self.input.expect(b')')?;
        self.translator.finish_debug_record(point);
        Ok(())
    }

    /// Reads the operands from their opening bracket, up to a record's location or an intrinsic's closing bracket.
    pub(super) fn record_operands(&mut self, kind: RecordKind) -> Result<DebugRecord> {
        let position = self.input.position();
        if kind == RecordKind::Label {
            let subject = self.record_separator(b'(')?.mention_node()?;
            return Ok(DebugRecord {
                kind,
                position,
                subject,
                values: SmallVec::new(),
                expression: Words::new(),
                link: None,
            });
        }
        let values = self.record_separator(b'(')?.debug_values()?;
        let subject = self.record_separator(b',')?.mention_node()?;
        let expression = self.record_separator(b',')?.expression()?;
        let link = if kind == RecordKind::Assign { Some(self.assign_link()?) } else { None };
        Ok(DebugRecord { kind, position, subject, values, expression, link })
    }

    fn assign_link(&mut self) -> Result<AssignLink> {
        let id = self.record_separator(b',')?.mention_node()?;
        let address = self.record_separator(b',')?.debug_values()?.into_iter().next().unwrap_or(DebugValue::UNNAMEABLE);
        Ok(AssignLink { id, address, expression: self.record_separator(b',')?.expression()? })
    }

    /// Reads what comes before an operand: a bracket or comma, and in an intrinsic its type.
    #[inline]
    fn record_separator(&mut self, separator: u8) -> Result<&mut Self> {
        self.input.expect(separator)?;
        self.input.eat_word("metadata");
        Ok(self)
    }

    /// Reads a value, a `DIArgList`, or the empty node that stands for a value that is gone.
    fn debug_values(&mut self) -> Result<SmallVec<[DebugValue; 1]>> {
        let mut values = SmallVec::new();
        if self.input.peek() != b'!' {
            values.push(self.debug_value()?);
        } else if self.input.rest().starts_with(b"!DIArgList") {
            self.input.skip_token()?;
            self.input.expect(b'(')?;
            while self.input.has_item(b')', values.is_empty())? {
                values.push(self.debug_value()?);
            }
        } else {
            self.input.skip_item()?;
            values.push(DebugValue::GONE);
        }
        Ok(values)
    }

    fn debug_value(&mut self) -> Result<DebugValue> {
        let (position, ty) = (self.input.position(), self.ty()?);
        let Some(held) = ty.held() else {
            if self.input.eat_word("poison") || self.input.eat_word("undef") {
                return Ok(DebugValue::GONE);
            }
            self.input.skip_item()?;
            return Ok(DebugValue::UNNAMEABLE);
        };
        if self.input.peek() != b'%' {
            return Ok(DebugValue::constant(self.parser().constant(ty)?, held));
        }
        let local = self.local()?;
        self.translator.debug_local(ty, local, position)
    }

    fn expression(&mut self) -> Result<Words> {
        let mut words = Words::new();
        if self.input.peek_ahead(1).is_ascii_digit() {
            let items = self.node_of_kind(Kind::Expression)?.items();
            words.extend(items.map(|item| if let Item::Integer(word) = item { word as u64 } else { 0 }));
        } else {
            self.input.expect(b'!')?;
            self.input.expect_word("DIExpression")?;
            expression_words(&mut self.input, |word| words.push(word))?;
        }
        Ok(words)
    }
}
