//! Groups the records of a body into instructions, each with what belongs to it.

use clew_engine::{SourceAtom, SourcePoint, TextOffset};
use clew_module::metadata::{Kind, Metadata};
use clew_translate::require_kind;

use super::metadata::VisibleSlots;
use super::outline::block;
use super::stream::{Block, Entry, Record, Stream, damaged};
use super::types::TypeList;
use crate::Result;

pub(super) mod code {
    pub const BLOCK_COUNT: u64 = 1;
    pub const BINARY: u64 = 2;
    pub const CAST: u64 = 3;
    pub const EXTRACT_ELEMENT: u64 = 6;
    pub const INSERT_ELEMENT: u64 = 7;
    pub const SHUFFLE: u64 = 8;
    pub const RETURN: u64 = 10;
    pub const BRANCH: u64 = 11;
    pub const SWITCH: u64 = 12;
    pub const INVOKE: u64 = 13;
    pub const CALL_AND_BRANCH: u64 = 57;
    pub const UNREACHABLE: u64 = 15;
    pub const PHI: u64 = 16;
    pub const ALLOCATE: u64 = 19;
    pub const LOAD: u64 = 20;
    pub const VARIADIC_ARGUMENT: u64 = 23;
    pub const EXTRACT_VALUE: u64 = 26;
    pub const INSERT_VALUE: u64 = 27;
    pub const COMPARE: u64 = 28;
    pub const SELECT: u64 = 29;
    pub const INDIRECT_BRANCH: u64 = 31;
    pub const SAME_LOCATION: u64 = 33;
    pub const CALL: u64 = 34;
    pub const LOCATION: u64 = 35;
    pub const FENCE: u64 = 36;
    pub const RESUME: u64 = 39;
    pub const ATOMIC_LOAD: u64 = 41;
    pub const ELEMENT_ADDRESS: u64 = 43;
    pub const STORE: u64 = 44;
    pub const ATOMIC_STORE: u64 = 45;
    pub const COMPARE_EXCHANGE: u64 = 46;
    pub const LANDING_PAD: u64 = 47;
    pub const BUNDLE: u64 = 55;
    pub const NEGATE: u64 = 56;
    pub const FREEZE: u64 = 58;
    pub const READ_MODIFY_WRITE: u64 = 59;
    pub const BLOCK_ADDRESS_USERS: u64 = 60;

    pub const DEBUG_VALUE: u64 = 61;
    pub const DEBUG_DECLARE: u64 = 62;
    pub const DEBUG_ASSIGN: u64 = 63;
    /// Its operand is a value that needs no slot.
    pub const DEBUG_PLAIN_VALUE: u64 = 64;
    pub const DEBUG_LABEL: u64 = 65;
    pub const DEBUG_DECLARE_VALUE: u64 = 66;
}

/// An instruction. Its buffers are used again for the next.
#[derive(Default)]
pub(super) struct Statement {
    pub instruction: Record,
    pub location: Option<Location>,
    pub bundles: Records,
    /// They come before the instruction, though the bitcode has them after it. Their positions say so.
    pub debug_records: Records,
}

/// A location as an instruction has it.
#[derive(Clone, Copy)]
pub(super) struct Location {
    line: u32,
    column: u32,
    /// A slot.
    scope: u64,
    inlined_at: Option<u64>,
    pub atom: Option<SourceAtom>,
}

/// A list that keeps the buffers of the records that it no longer has.
#[derive(Default)]
pub(super) struct Records {
    all: Vec<Record>,
    count: usize,
}

pub(super) struct Statements<'input> {
    stream: Stream<'input>,
    /// The record that comes next, unless the body has ended.
    ahead: Record,
    has_ended: bool,
    last_location: Option<Location>,
    pub block_count: usize,
    /// The blocks of constants before the first instruction.
    pub constants: Vec<Block>,
}

impl Records {
    #[inline]
    pub fn as_slice(&self) -> &[Record] {
        &self.all[..self.count]
    }

    /// Takes a record, and leaves a spare buffer in its place.
    #[inline]
    fn take(&mut self, record: &mut Record) {
        if self.count == self.all.len() {
            self.all.push(Record::default());
        }
        std::mem::swap(&mut self.all[self.count], record);
        self.count += 1;
    }
}

impl Location {
    #[inline]
    fn of(record: &Record) -> Result<Option<Self>> {
        let (line, column, inlined_at) = (record.get(0)? as u32, record.get(1)? as u32, record.get(3)?.checked_sub(1));
        let atom = SourceAtom::new(record.optional(5) as i64, record.optional(6) as i64);
        Ok(record.get(2)?.checked_sub(1).map(|scope| Self { line, column, scope, inlined_at, atom }))
    }

    #[inline]
    pub fn point(self, slots: VisibleSlots, metadata: &Metadata, position: TextOffset) -> Result<SourcePoint> {
        let scope = slots.node(self.scope, position)?;
        if !metadata.node(scope).kind().is_local_scope() {
            return Err(damaged(position, "a location has no local scope"));
        }
        let inlined_at = match self.inlined_at {
            Some(slot) => Some(require_kind(metadata.node(slots.node(slot, position)?), Kind::Location, position)?.id),
            None => None,
        };
        Ok(SourcePoint { line: self.line, column: self.column, scope, inlined_at })
    }
}

impl Statement {
    /// Where a call or an `invoke` has the type of its callee, which the callee follows.
    #[inline]
    pub fn callee_type_index(&self) -> usize {
        const HAS_FLOAT_FLAGS: u64 = 1 << 17;
        match self.instruction.code {
            code::INVOKE => 4,
            code::CALL_AND_BRANCH => 4 + self.instruction.optional(3).min(u32::MAX.into()) as usize,
            _ if self.instruction.optional(1) & HAS_FLOAT_FLAGS != 0 => 3,
            _ => 2,
        }
    }

    /// Whether the instruction takes a number as a value.
    #[inline]
    pub fn has_result(&self, types: &TypeList) -> bool {
        use code::*;
        match self.instruction.code {
            CALL | INVOKE | CALL_AND_BRANCH => {
                !types.is_void(types.member(self.instruction.optional(self.callee_type_index()), 0))
            }
            STORE | ATOMIC_STORE | FENCE | RETURN | BRANCH | SWITCH | INDIRECT_BRANCH | UNREACHABLE | RESUME => false,
            _ => true,
        }
    }
}

impl<'input> Statements<'input> {
    /// Reads up to the first instruction.
    pub fn new(stream: Stream<'input>) -> Result<Self> {
        let mut statements = Self {
            stream,
            ahead: Record::default(),
            has_ended: false,
            last_location: None,
            block_count: 0,
            constants: Vec::new(),
        };
        loop {
            match statements.stream.next(&mut statements.ahead)? {
                Entry::Block(inner) if inner.id == block::CONSTANTS => statements.constants.push(inner),
                Entry::Block(_) => {}
                Entry::Record if statements.ahead.code == code::BLOCK_COUNT => {
                    statements.block_count =
                        (statements.ahead.get(0)? as usize).min(statements.stream.remaining_bits());
                }
                Entry::Record => return Ok(statements),
                Entry::End => return Err(statements.ahead.damaged("a function has no instructions")),
            }
        }
    }

    /// False at the end of the body.
    #[inline]
    pub fn next(&mut self, statement: &mut Statement) -> Result<bool> {
        (statement.bundles.count, statement.debug_records.count, statement.location) = (0, 0, None);
        while !self.has_ended && self.ahead.code == code::BUNDLE {
            statement.bundles.take(&mut self.ahead);
            self.advance()?;
        }
        if self.has_ended {
            return Ok(false);
        }
        std::mem::swap(&mut statement.instruction, &mut self.ahead);
        while self.advance()? {
            match self.ahead.code {
                code::LOCATION => {
                    self.last_location = Location::of(&self.ahead)?;
                    statement.location = self.last_location;
                }
                code::SAME_LOCATION => statement.location = self.last_location,
                code::DEBUG_VALUE..=code::DEBUG_DECLARE_VALUE => {
                    std::mem::swap(&mut statement.instruction.position, &mut self.ahead.position);
                    statement.debug_records.take(&mut self.ahead);
                }
                code::BLOCK_ADDRESS_USERS => {}
                _ => break,
            }
        }
        Ok(true)
    }

    #[inline]
    fn advance(&mut self) -> Result<bool> {
        self.has_ended = !self.stream.next_record(&mut self.ahead)?;
        Ok(!self.has_ended)
    }
}

/// The number of the value that an operand names by its distance back from `next_value`.
#[inline]
pub(super) fn relative(next_value: u64, operand: u64) -> u64 {
    (next_value as u32).wrapping_sub(operand as u32).into()
}
