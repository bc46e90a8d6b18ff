//! Carries sections of DWARF, with their relocations, into the image.

use std::ops::Range;

use clew_engine::Fault;
use gimli::LittleEndian;
use gimli::leb128::write::Leb128;
use gimli::write::{Address, EndianVec, RelocateWriter, RelocationTarget};

use super::image::{Fixup, Header, Image, Place, SymbolId};

/// The contents of one section.
#[derive(Default)]
pub(super) struct Contents {
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

/// A field for the linker to fill in.
pub(super) struct Relocation {
    offset: u32,
    size: u8,
    target: Target,
    pub addend: i64,
}

#[derive(Clone, Copy)]
pub(super) enum Target {
    Address(SymbolId),
    /// The distance from the field to a symbol.
    Distance(SymbolId),
    /// A symbol's offset in thread-local storage.
    ThreadOffset(SymbolId),
    Section(gimli::SectionId),
}

impl Contents {
    #[inline]
    pub fn number(&mut self, number: u64, bytes: u8) {
        self.bytes.extend_from_slice(&number.to_le_bytes()[..bytes.into()]);
    }

    #[inline]
    pub fn unsigned(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.bytes.push(number as u8);
    }

    pub fn signed(&mut self, number: i64) {
        self.bytes.extend_from_slice(Leb128::signed(number).bytes());
    }

    pub fn address(&mut self, (symbol, addend): (SymbolId, i64), bytes: u8) {
        self.relocate(self.bytes.len(), bytes, Target::Address(symbol), addend);
        self.number(0, bytes);
    }

    #[inline]
    pub fn offset(&mut self, section: gimli::SectionId, offset: u64, bytes: u8) {
        self.relocate(self.bytes.len(), bytes, Target::Section(section), offset as i64);
        self.number(0, bytes);
    }

    #[inline]
    pub fn relocate(&mut self, offset: usize, size: u8, target: Target, addend: i64) {
        self.relocations.push(Relocation { offset: offset as u32, size, target, addend });
    }

    /// Returns where `other` starts.
    pub fn append(&mut self, other: Self) -> usize {
        let start = self.bytes.len();
        self.bytes.extend(other.bytes);
        let moved = |relocation: Relocation| Relocation { offset: relocation.offset + start as u32, ..relocation };
        self.relocations.extend(other.relocations.into_iter().map(moved));
        start
    }

    /// Appends some of the bytes of `other`, whose relocations are in order.
    #[inline]
    pub fn append_part(&mut self, other: &Self, part: Range<u32>) {
        let first = other.relocations.partition_point(|relocation| relocation.offset < part.start);
        for &Relocation { offset, size, target, addend } in &other.relocations[first..] {
            if offset >= part.end {
                break;
            }
            self.relocate(self.bytes.len() + (offset - part.start) as usize, size, target, addend);
        }
        self.bytes.extend_from_slice(&other.bytes[part.start as usize..part.end as usize]);
    }

    /// Fills the four bytes at `start` with the count of those after them.
    pub fn state_length(&mut self, start: usize) {
        let length = (self.bytes.len() - start - 4) as u32;
        self.bytes[start..][..4].copy_from_slice(&length.to_le_bytes());
    }

    /// Makes this the contents of its section.
    pub fn add_to(self, image: &mut Image, id: gimli::SectionId) -> Result<(), Fault> {
        if u32::try_from(self.bytes.len()).is_err() {
            let message = format!("{} would take 4 GiB or more, which is not supported", id.name());
            return Err(Fault { message, text: None, is_internal: false });
        }
        if self.bytes.is_empty() {
            return Ok(());
        }
        let section = image.section(header(id));
        let has_frames = matches!(id, gimli::SectionId::EhFrame | gimli::SectionId::DebugFrame);
        let start = image.append(section, self.bytes, if has_frames { 4 } else { 1 });
        image[section].relocations.reserve(self.relocations.len());
        let mut section_symbols = rustc_hash::FxHashMap::default();
        for Relocation { offset, size, target, addend } in self.relocations {
            let field = start.plus(offset);
            match target {
                Target::Address(symbol) => image.point_to(field, size, false, (symbol, addend)),
                Target::Distance(symbol) => image.point_to(field, size, true, (symbol, addend)),
                Target::ThreadOffset(symbol) => point_into_thread(image, field, size, symbol),
                Target::Section(target) => {
                    let symbol = *section_symbols.entry(target).or_insert_with(|| {
                        let target = image.section(header(target));
                        image[target].symbol
                    });
                    image.point_to(field, size, false, (symbol, addend));
                }
            }
        }
        Ok(())
    }
}

fn point_into_thread(image: &mut Image, field: Place, size: u8, symbol: SymbolId) {
    let (kind, addend) = image.machine.elf.thread_offset.expect("only such targets describe thread-local variables");
    image.relocate(field.section, Fixup { offset: field.offset, kind, symbol, addend, field_bytes: Some(size) });
}

/// A section as gimli writes it.
#[derive(Clone)]
pub(super) struct Relocated {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<gimli::write::Relocation>,
}

impl Default for Relocated {
    fn default() -> Self {
        Self { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() }
    }
}

impl RelocateWriter for Relocated {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: gimli::write::Relocation) {
        self.relocations.push(relocation);
    }
}

impl From<Relocated> for Contents {
    fn from(written: Relocated) -> Self {
        let mut contents = Self { bytes: written.bytes.into_vec(), relocations: Vec::new() };
        for relocation in written.relocations {
            let is_relative = relocation.eh_pe.is_some_and(|encoding| encoding.application() == gimli::DW_EH_PE_pcrel);
            let target = match relocation.target {
                RelocationTarget::Symbol(index) if is_relative => Target::Distance(SymbolId::new(index)),
                RelocationTarget::Symbol(index) => Target::Address(SymbolId::new(index)),
                RelocationTarget::Section(section) => Target::Section(section),
            };
            contents.relocate(relocation.offset, relocation.size, target, relocation.addend);
        }
        contents
    }
}

/// The address `symbol + addend`, for gimli.
pub(super) fn address((symbol, addend): (SymbolId, i64)) -> Address {
    Address::Symbol { symbol: symbol.index(), addend }
}

pub(super) fn gimli_fault(error: gimli::write::Error) -> Fault {
    Fault::internal(format!("DWARF can't be written: {error}"))
}

fn header(id: gimli::SectionId) -> Header {
    match id {
        gimli::SectionId::EhFrame => Header::new(id.name(), object::elf::SHT_PROGBITS, object::elf::SHF_ALLOC),
        gimli::SectionId::DebugStr | gimli::SectionId::DebugLineStr => Header::unloaded(id.name()).of_strings(1),
        _ => Header::unloaded(id.name()),
    }
}
