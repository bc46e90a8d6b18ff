//! The bitstream container: blocks, abbreviations and records.
//!
//! The crates for this format allocate each record and copy each blob. This reads into a buffer that the caller
//! reuses, and gives a blob as its place in the source.

use std::ops::Range;
use std::sync::Arc;

use clew_engine::{Fault, TextOffset};
use rustc_hash::FxHashMap;

use super::bits::{Bits, Encoding};
use crate::Result;

/// A position counts in these, since a record takes at least that much and each needs a position of its own.
pub(super) const BITS_PER_POSITION: usize = 4;

/// More than any writer uses. Literals take no bits, so without a limit a short record could stand for any number.
const MAX_ABBREVIATED_OPERANDS: u64 = 64;

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const UNABBREVIATED: u64 = 3;

#[cold]
pub(super) fn damaged(position: TextOffset, problem: impl std::fmt::Display) -> Fault {
    Fault::input(position, format!("the bitcode is damaged: {problem}"))
}

/// Where the contents of a block are.
#[derive(Clone)]
pub(super) struct Block {
    pub id: u64,
    /// In bits.
    pub span: Range<usize>,
    abbreviation_width: u32,
}

/// The abbreviations that every later block of a kind starts with.
#[derive(Clone, Default)]
pub(super) struct BlockInfo {
    abbreviations: FxHashMap<u64, Arc<Vec<Abbreviation>>>,
    /// In bits. Zig writes the module's metadata before this point.
    start: usize,
}

#[derive(Clone)]
struct Abbreviation {
    /// The first is the record's code.
    scalars: Vec<Encoding>,
    tail: Tail,
}

#[derive(Clone, Copy)]
enum Tail {
    None,
    Array(Encoding),
    Blob,
}

#[derive(Clone, Default)]
pub(super) struct Record {
    pub code: u64,
    pub operands: Vec<u64>,
    /// In bytes of the source.
    pub blob: Range<usize>,
    pub position: TextOffset,
}

pub(super) enum Entry {
    /// It is in the caller's buffer.
    Record,
    /// The stream has passed over it.
    Block(Block),
    End,
}

/// Reads the entries of one block.
pub(super) struct Stream<'input> {
    bits: Bits<'input>,
    /// In bits.
    end: usize,
    abbreviation_width: u32,
    inherited: &'input [Abbreviation],
    own: Vec<Abbreviation>,
}

impl Block {
    /// What holds the outermost blocks, which are in that range of bytes.
    pub fn top_level(bytes: Range<usize>) -> Self {
        Self { id: u64::MAX, span: bytes.start * 8..bytes.end * 8, abbreviation_width: 2 }
    }

    pub fn bytes(&self) -> Range<usize> {
        self.span.start / 8..self.span.end / 8
    }

    pub fn position(&self) -> TextOffset {
        TextOffset((self.span.start / BITS_PER_POSITION) as u32)
    }

    pub fn holds(&self, position: TextOffset) -> bool {
        self.span.contains(&(position.0 as usize * BITS_PER_POSITION))
    }
}

impl BlockInfo {
    pub fn read(bytes: &[u8], block: &Block) -> Result<Self> {
        const SET_BLOCK: u64 = 1;
        let (none, mut record, mut current) = (Self::default(), Record::default(), None);
        let (mut stream, mut info) = (Stream::new(bytes, block, &none), FxHashMap::<u64, Arc<Vec<_>>>::default());
        loop {
            let entry = stream.next(&mut record)?;
            if let Some(id) = current {
                Arc::make_mut(info.entry(id).or_default()).append(&mut stream.own);
            }
            match entry {
                Entry::Record if record.code == SET_BLOCK => current = Some(record.get(0)?),
                Entry::Record | Entry::Block(_) => {}
                Entry::End => return Ok(Self { abbreviations: info, start: block.span.end }),
            }
        }
    }
}

impl Record {
    /// An operand that must be there.
    #[inline]
    pub fn get(&self, index: usize) -> Result<u64> {
        self.operands.get(index).copied().ok_or_else(|| self.damaged("a record is too short"))
    }

    /// An operand that older versions, or short forms, leave out.
    #[inline]
    pub fn optional(&self, index: usize) -> u64 {
        self.operands.get(index).copied().unwrap_or(0)
    }

    /// The operands from one on.
    #[inline]
    pub fn rest(&self, first: usize) -> &[u64] {
        self.operands.get(first..).unwrap_or_default()
    }

    /// The operands from one on, as characters.
    pub fn text(&self, first: usize) -> Vec<u8> {
        self.rest(first).iter().map(|&character| character as u8).collect()
    }

    #[cold]
    pub fn damaged(&self, problem: impl std::fmt::Display) -> Fault {
        damaged(self.position, problem)
    }
}

/// The value of an operand that has its sign in its lowest bit.
#[inline]
pub(super) fn signed(operand: u64) -> i64 {
    match (operand & 1, (operand >> 1) as i64) {
        (0, magnitude) => magnitude,
        (_, 0) => i64::MIN,
        (_, magnitude) => -magnitude,
    }
}

impl<'input> Stream<'input> {
    pub fn new(bytes: &'input [u8], block: &Block, info: &'input BlockInfo) -> Self {
        let inherited =
            info.abbreviations.get(&block.id).filter(|_| block.span.start >= info.start).map_or(&[][..], |list| list);
        let Block { span, abbreviation_width, .. } = block.clone();
        Self { bits: Bits { bytes, at: span.start }, end: span.end, abbreviation_width, inherited, own: Vec::new() }
    }

    /// A stream for the plain bits in a range of bytes, such as a blob has.
    pub fn over(&self, bytes: Range<usize>) -> Self {
        Self {
            bits: Bits { at: bytes.start * 8, ..self.bits },
            end: bytes.end * 8,
            inherited: &[],
            own: Vec::new(),
            ..*self
        }
    }

    /// Reads up to the next record, block or end, taking in abbreviations on the way.
    #[inline]
    pub fn next(&mut self, record: &mut Record) -> Result<Entry> {
        loop {
            record.position = self.position();
            record.operands.clear();
            record.blob = 0..0;
            let entry = match self.fixed(self.abbreviation_width) {
                END_BLOCK => Entry::End,
                ENTER_BLOCK => Entry::Block(self.block()?),
                DEFINE_ABBREVIATION => {
                    let abbreviation = self.abbreviation()?;
                    self.own.push(abbreviation);
                    continue;
                }
                id => self.record(id, record).map(|()| Entry::Record)?,
            };
            if self.bits.at > self.end {
                return Err(record.damaged("a block ends too soon"));
            }
            return Ok(entry);
        }
    }

    /// Reads the next record, passing over blocks. False at the end.
    #[inline]
    pub fn next_record(&mut self, record: &mut Record) -> Result<bool> {
        loop {
            match self.next(record)? {
                Entry::Record => return Ok(true),
                Entry::Block(_) => {}
                Entry::End => return Ok(false),
            }
        }
    }

    /// Reads up to the next block, passing over records. `None` at the end.
    pub fn next_block(&mut self) -> Result<Option<Block>> {
        while self.bits.at <= self.end {
            match self.fixed(self.abbreviation_width) {
                END_BLOCK => return Ok(None),
                ENTER_BLOCK => return self.block().map(Some),
                DEFINE_ABBREVIATION => {
                    let abbreviation = self.abbreviation()?;
                    self.own.push(abbreviation);
                }
                id => self.skip_record(id)?,
            }
        }
        Err(damaged(TextOffset((self.end / BITS_PER_POSITION).saturating_sub(1) as u32), "a block ends too soon"))
    }

    pub fn remaining_bits(&self) -> usize {
        self.end.saturating_sub(self.bits.at)
    }

    #[inline]
    fn position(&self) -> TextOffset {
        TextOffset((self.bits.at / BITS_PER_POSITION) as u32)
    }

    #[inline]
    fn fixed(&mut self, width: u32) -> u64 {
        self.bits.fixed(width)
    }

    /// Reads chunks of 2 to 32 bits, the highest of which says that another follows.
    #[inline]
    pub fn variable(&mut self, width: u32) -> u64 {
        self.bits.variable(width)
    }

    /// Reads how many items follow, each of which takes at least a bit.
    #[inline(always)]
    fn count(&self, bits: &mut Bits) -> Result<usize> {
        let count = bits.variable(6);
        if count > self.end.saturating_sub(bits.at) as u64 {
            return Err(damaged(self.position(), "a list is longer than its block"));
        }
        Ok(count as usize)
    }

    fn block(&mut self) -> Result<Block> {
        let (position, id, abbreviation_width) = (self.position(), self.variable(8), self.variable(4));
        self.bits.at = self.bits.at.next_multiple_of(32);
        let words = self.fixed(32) as usize;
        let span = self.bits.at..self.bits.at + words * 32;
        if span.end > self.end {
            return Err(damaged(position, "a block is cut short"));
        }
        if !(2..=32).contains(&abbreviation_width) {
            return Err(damaged(position, "a block's header is impossible"));
        }
        self.bits.at = span.end;
        Ok(Block { id, span, abbreviation_width: abbreviation_width as u32 })
    }

    /// Reads a record's fields. It works on a copy of the position, which can then stay in a register.
    #[inline]
    fn record(&mut self, id: u64, record: &mut Record) -> Result<()> {
        let mut bits = self.bits;
        if id == UNABBREVIATED {
            record.code = bits.variable(6);
            let count = self.count(&mut bits)?;
            self.bits = bits.read_array(&const { Encoding::variable(6) }, count, &mut record.operands);
            return Ok(());
        }
        let Abbreviation { scalars, tail } = self.abbreviation_with(id)?;
        record.code = bits.scalar(&scalars[0]);
        record.operands.reserve(scalars.len());
        for encoding in &scalars[1..] {
            record.operands.push(bits.scalar(encoding));
        }
        match tail {
            Tail::None => {}
            Tail::Array(encoding) => {
                let count = self.count(&mut bits)?;
                bits = bits.read_array(encoding, count, &mut record.operands);
            }
            Tail::Blob => {
                let length = self.count(&mut bits)?;
                record.blob = bits.blob(length);
            }
        }
        self.bits = bits;
        Ok(())
    }

    /// Passes over what [`Self::record`] would read.
    #[inline]
    fn skip_record(&mut self, id: u64) -> Result<()> {
        let mut bits = self.bits;
        let tail = if id == UNABBREVIATED {
            bits.variable(6);
            &const { Tail::Array(Encoding::variable(6)) }
        } else {
            let abbreviation = self.abbreviation_with(id)?;
            for encoding in &abbreviation.scalars {
                bits.skip(encoding);
            }
            &abbreviation.tail
        };
        if !matches!(tail, Tail::None) {
            let count = self.count(&mut bits)?;
            match tail {
                Tail::Array(encoding) if *encoding == Encoding::variable(6) => bits.skip_six_bit_numbers(count),
                Tail::Array(encoding) => (0..count).for_each(|_| bits.skip(encoding)),
                _ => _ = bits.blob(count),
            }
        }
        self.bits = bits;
        Ok(())
    }

    #[inline]
    fn abbreviation_with(&self, id: u64) -> Result<&Abbreviation> {
        let index = (id - UNABBREVIATED - 1) as usize;
        let found = self.inherited.get(index).or_else(|| self.own.get(index - self.inherited.len()));
        let usable = found.filter(|abbreviation| !abbreviation.scalars.is_empty());
        usable.ok_or_else(|| damaged(self.position(), "a record names an abbreviation that there isn't"))
    }

    fn abbreviation(&mut self) -> Result<Abbreviation> {
        let position = self.position();
        self.try_abbreviation().ok_or_else(|| damaged(position, "an abbreviation is impossible"))
    }

    fn try_abbreviation(&mut self) -> Option<Abbreviation> {
        let (count, mut scalars) = (self.variable(5), Vec::new());
        if count > MAX_ABBREVIATED_OPERANDS || self.bits.at > self.end {
            return None;
        }
        let operands: Vec<_> = (0..count).map(|_| self.operand_encoding()).collect::<Option<_>>()?;
        scalars.extend(operands.iter().map_while(|operand| operand.ok()));
        let tail = match operands[scalars.len()..] {
            [] => Tail::None,
            [Err(Tail::Blob)] => Tail::Blob,
            [Err(Tail::Array(_)), Ok(element)] if element.width != 0 => Tail::Array(element),
            // Zig defines one with two arrays and never uses it, so the error waits for a use.
            _ => return Some(Abbreviation { scalars: Vec::new(), tail: Tail::None }),
        };
        Some(Abbreviation { scalars, tail })
    }

    /// The encoding of one operand of an abbreviation, or the start of its tail. `None` if it is neither.
    fn operand_encoding(&mut self) -> Option<Result<Encoding, Tail>> {
        if self.fixed(1) == 1 {
            return Some(Ok(Encoding::literal(self.variable(8))));
        }
        let kind = self.fixed(3);
        let width = if matches!(kind, 1 | 2) { self.variable(5) } else { 0 };
        Some(match (kind, width) {
            (1 | 2, 0) => Ok(Encoding::literal(0)),
            (1, 1..=32) => Ok(Encoding::fixed(width as u32)),
            (2, 2..=32) => Ok(Encoding::variable(width as u32)),
            (3, _) => Err(Tail::Array(Encoding::CHAR6)),
            (4, _) => Ok(Encoding::CHAR6),
            (5, _) => Err(Tail::Blob),
            _ => return None,
        })
    }
}
