//! Encodes range lists and location lists, in DWARF 5's form or the earlier one.

use std::ops::Range;

use gimli::{Encoding, SectionId};

use super::bytecode::Bytecode;
use crate::image::SymbolId;
use crate::relocated::Contents;

#[derive(Clone, Copy)]
pub(super) enum Lists {
    Ranges,
    Locations,
}

impl Lists {
    pub fn section(self, encoding: Encoding) -> SectionId {
        match (self, encoding.version >= 5) {
            (Self::Ranges, true) => SectionId::DebugRngLists,
            (Self::Ranges, false) => SectionId::DebugRanges,
            (Self::Locations, true) => SectionId::DebugLocLists,
            (Self::Locations, false) => SectionId::DebugLoc,
        }
    }
}

/// What the offsets in a function's lists count from.
#[derive(Clone, Copy)]
pub(super) struct ListBase {
    /// What each list must start by giving; none if the unit's own base serves.
    pub address: Option<(SymbolId, i64)>,
    /// The function's distance from the base.
    pub distance: u64,
}

/// Lists of one kind, one after another.
pub(super) struct ListWriter {
    kind: Lists,
    encoding: Encoding,
    contents: Contents,
}

impl ListWriter {
    /// A part of a section, to be [appended](Self::append) to it.
    pub fn part(kind: Lists, encoding: Encoding) -> Self {
        Self { kind, encoding, contents: Contents::default() }
    }

    /// A whole section, which all units share.
    pub fn section(kind: Lists, encoding: Encoding) -> Self {
        let mut writer = Self::part(kind, encoding);
        if encoding.version >= 5 {
            // The length, the version, the sizes of an address and a segment, and the count of offsets.
            let header = [(0, 4), (encoding.version.into(), 2), (encoding.address_size.into(), 1), (0, 1), (0, 4)];
            for (number, bytes) in header {
                writer.contents.number(number, bytes);
            }
        }
        writer
    }

    /// Returns where the part starts.
    pub fn append(&mut self, part: Self) -> usize {
        self.contents.append(part.contents)
    }

    /// The section, unless it holds no list.
    pub fn finish(mut self) -> Option<(SectionId, Contents)> {
        if self.contents.bytes.len() == Self::section(self.kind, self.encoding).contents.bytes.len() {
            return None;
        }
        if self.encoding.version >= 5 {
            self.contents.state_length(0);
        }
        Some((self.kind.section(self.encoding), self.contents))
    }

    /// Adds a list of parts of one function, and returns its offset.
    pub fn ranges(&mut self, base: ListBase, ranges: &[Range<u32>]) -> usize {
        let start = self.begin(base, gimli::DW_RLE_base_address.0);
        for range in ranges {
            self.offset_pair(base, range);
        }
        self.end();
        start
    }

    /// Adds a list of the starts and sizes of pieces of code, and returns its offset.
    pub fn runs(&mut self, runs: impl Iterator<Item = ((SymbolId, i64), u64)>) -> usize {
        let start = self.contents.bytes.len();
        let size = self.encoding.address_size;
        for ((symbol, addend), length) in runs {
            if self.encoding.version >= 5 {
                self.contents.bytes.push(gimli::DW_RLE_start_length.0);
                self.contents.address((symbol, addend), size);
                self.contents.unsigned(length);
            } else {
                self.contents.address((symbol, addend), size);
                self.contents.address((symbol, addend + length as i64), size);
            }
        }
        self.end();
        start
    }

    /// Adds a list of locations, and returns its offset, unless it would be empty.
    pub fn locations(
        &mut self,
        base: ListBase,
        entries: impl Iterator<Item = (Range<u32>, Bytecode)>,
    ) -> Option<usize> {
        let mut start = None;
        let is_old = self.encoding.version < 5;
        for (range, code) in entries.filter(|(_, code)| !is_old || code.as_bytes().len() <= u16::MAX.into()) {
            start.get_or_insert_with(|| self.begin(base, gimli::DW_LLE_base_address.0));
            self.offset_pair(base, &range);
            let length = code.as_bytes().len() as u64;
            if is_old {
                self.contents.number(length, 2)
            } else {
                self.contents.unsigned(length)
            }
            code.append_to(&mut self.contents, self.encoding.address_size);
        }
        start.inspect(|_| self.end())
    }

    fn begin(&mut self, base: ListBase, base_address: u8) -> usize {
        let start = self.contents.bytes.len();
        let size = self.encoding.address_size;
        if let Some(address) = base.address {
            if self.encoding.version >= 5 {
                self.contents.bytes.push(base_address)
            } else {
                self.contents.number(u64::MAX, size)
            }
            self.contents.address(address, size);
        }
        start
    }

    fn offset_pair(&mut self, base: ListBase, range: &Range<u32>) {
        const _: () = assert!(gimli::DW_LLE_offset_pair.0 == gimli::DW_RLE_offset_pair.0);
        let offsets = [range.start, range.end].map(|offset| base.distance + u64::from(offset));
        if self.encoding.version >= 5 {
            self.contents.bytes.push(gimli::DW_LLE_offset_pair.0);
            for offset in offsets {
                self.contents.unsigned(offset);
            }
        } else {
            for offset in offsets {
                self.contents.number(offset, self.encoding.address_size);
            }
        }
    }

    fn end(&mut self) {
        let zeros = if self.encoding.version >= 5 { 1 } else { 2 * self.encoding.address_size };
        self.contents.bytes.extend(std::iter::repeat_n(0, zeros.into()));
    }
}
