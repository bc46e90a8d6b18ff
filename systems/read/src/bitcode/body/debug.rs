//! Reads debug records, and the operands of the intrinsics that came before them.

use clew_engine::TextOffset;
use clew_module::metadata::{Item, Kind};
use clew_translate::{AssignLink, DebugRecord, DebugValue, Mention, RecordKind, Words, require_kind};
use smallvec::{SmallVec, smallvec};

use super::BodyReader;
use super::operands::Operand;
use crate::Result;
use crate::bitcode::metadata::Slot;
use crate::bitcode::statements::{Statement, code, relative};
use crate::bitcode::stream::{Record, damaged};

type Values = SmallVec<[DebugValue; 1]>;

impl BodyReader<'_, '_> {
    /// Translates the records that come before an instruction, up to one that names its result. That one doesn't state
    /// the type, so it and the rest are given back, to wait until the result is known.
    #[inline]
    pub(super) fn debug_records_before<'statement>(
        &mut self,
        statement: &'statement Statement,
    ) -> Result<&'statement [Record]> {
        let records = statement.debug_records.as_slice();
        if records.is_empty() {
            return Ok(records);
        }
        let result = self.locals.next_value();
        let next_value = result + u64::from(statement.has_result(&self.tables.types));
        for (index, record) in records.iter().enumerate() {
            if record.code == code::DEBUG_PLAIN_VALUE && relative(next_value, record.get(3)?) == result {
                return Ok(&records[index..]);
            }
            self.debug_record(record, next_value)?;
        }
        Ok(&[])
    }

    /// `next_value` is the first number after the instruction that the record comes before.
    #[inline]
    pub(super) fn debug_record(&mut self, record: &Record, next_value: u64) -> Result<()> {
        let position = record.position;
        let subject = self.mention(record.get(1)?, position)?;
        let (kind, values) = match record.code {
            code::DEBUG_LABEL => (RecordKind::Label, Values::new()),
            code::DEBUG_PLAIN_VALUE => {
                let operand = self.defined_operand(relative(next_value, record.get(3)?))?;
                (RecordKind::Value, smallvec![self.debug_value(operand, position)?])
            }
            code::DEBUG_DECLARE => (RecordKind::Declare, self.debug_values(record.get(3)?, position)?),
            code::DEBUG_ASSIGN => (RecordKind::Assign, self.debug_values(record.get(3)?, position)?),
            _ => (RecordKind::Value, self.debug_values(record.get(3)?, position)?),
        };
        let expression =
            if kind == RecordKind::Label { Words::new() } else { self.expression(record.get(2)?, position)? };
        let link = match kind {
            RecordKind::Assign => Some(self.assign_link(record.get(4)?, record.get(6)?, record.get(5)?, position)?),
            _ => None,
        };
        self.translator.begin_debug_record(DebugRecord { kind, position, subject, values, expression, link })?;
        let point = self.translator.source_point(self.mention(record.get(0)?, position)?)?;
        self.translator.finish_debug_record(point);
        Ok(())
    }

    /// The arguments are slots, written as values are.
    pub(super) fn debug_intrinsic(&mut self, kind: RecordKind, arguments: &[u64]) -> Result<clew_translate::Typed> {
        let (position, next_value) = (self.position, self.locals.next_value());
        let slot = |index: usize| match arguments.get(index) {
            Some(&operand) => Ok(relative(next_value, operand)),
            None => Err(damaged(position, "a debug intrinsic lacks an argument")),
        };
        let (subject, values, expression) = match kind {
            RecordKind::Label => (slot(0)?, Values::new(), Words::new()),
            _ => (slot(1)?, self.debug_values(slot(0)?, position)?, self.expression(slot(2)?, position)?),
        };
        let link = match kind {
            RecordKind::Assign => Some(self.assign_link(slot(3)?, slot(4)?, slot(5)?, position)?),
            _ => None,
        };
        let subject = self.mention(subject, position)?;
        self.translator.debug_intrinsic(DebugRecord { kind, position, subject, values, expression, link })
    }

    fn assign_link(&mut self, id: u64, address: u64, expression: u64, position: TextOffset) -> Result<AssignLink> {
        Ok(AssignLink {
            id: self.mention(id, position)?,
            address: self.debug_values(address, position)?.into_iter().next().unwrap_or(DebugValue::UNNAMEABLE),
            expression: self.expression(expression, position)?,
        })
    }

    #[inline]
    fn mention(&self, slot: u64, position: TextOffset) -> Result<Mention> {
        Ok(Mention { id: self.slots.node(slot, position)?, position })
    }

    /// The values in a slot: one, a `DIArgList`, or the empty node that stands for a value that is gone.
    fn debug_values(&mut self, slot: u64, position: TextOffset) -> Result<Values> {
        let single = [slot];
        let slots = self.slots.arguments(slot).unwrap_or(&single);
        self.constants.spend(slots.len(), position)?;
        let mut values = Values::new();
        for &slot in slots {
            values.push(match self.slots.get(slot, position)? {
                Slot::Value { ty, value } => {
                    self.debug_value(self.stated_operand(value.into(), ty.into())?, position)?
                }
                _ => DebugValue::GONE,
            });
        }
        Ok(values)
    }

    #[inline]
    fn debug_value(&mut self, Operand { value, ty, .. }: Operand, position: TextOffset) -> Result<DebugValue> {
        let is_constant = self.locals.is_constant(value);
        match ty.held() {
            None if is_constant && self.constants.is_undefined(value) => Ok(DebugValue::GONE),
            None => Ok(DebugValue::UNNAMEABLE),
            Some(held) if is_constant => {
                Ok(DebugValue::constant(self.constants.scalar_of(value, ty, &self.translator.types, position)?, held))
            }
            Some(_) => {
                let local = self.local(value);
                self.translator.debug_local(ty, local, position)
            }
        }
    }

    #[inline]
    fn expression(&self, slot: u64, position: TextOffset) -> Result<Words> {
        let node =
            require_kind(self.module.metadata.node(self.slots.node(slot, position)?), Kind::Expression, position)?;
        self.constants.spend(node.fields().len(), position)?;
        let mut words = Words::new();
        node.items().for_each(|item| words.push(if let Item::Integer(word) = item { word as u64 } else { 0 }));
        Ok(words)
    }
}
