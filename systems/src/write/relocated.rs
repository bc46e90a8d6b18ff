//! Carries what gimli writes, with its relocations, into the image.

use clew_engine::Fault;
use gimli::LittleEndian;
use gimli::write::{Address, EndianVec, RelocateWriter, Relocation, RelocationTarget};

use super::image::{Fixup, Header, Image, Place, SymbolId};

/// Marks the symbol of an [`Address`] as standing for its offset in thread-local storage.
const THREAD_OFFSET: usize = 1 << (usize::BITS - 1);

/// The contents of one section.
#[derive(Clone)]
pub(super) struct Relocated {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<Relocation>,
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

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

impl Relocated {
    /// Makes this the contents of its section.
    pub fn add_to(self, image: &mut Image, id: gimli::SectionId) {
        let mut bytes = self.bytes.into_vec();
        if bytes.is_empty() {
            return;
        }
        // gimli relocates only the operand of `DW_OP_addr`, but an offset is a plain constant.
        for relocation in &self.relocations {
            if matches!(relocation.target, RelocationTarget::Symbol(number) if number & THREAD_OFFSET != 0) {
                bytes[relocation.offset - 1] =
                    if relocation.size == 8 { gimli::DW_OP_const8u.0 } else { gimli::DW_OP_const4u.0 };
            }
        }
        let section = image.section(header(id));
        let has_frames = matches!(id, gimli::SectionId::EhFrame | gimli::SectionId::DebugFrame);
        let start = image.append(section, bytes, if has_frames { 4 } else { 1 });
        image[section].relocations.reserve(self.relocations.len());
        let mut section_symbols = rustc_hash::FxHashMap::default();
        for relocation in self.relocations {
            let number = match relocation.target {
                RelocationTarget::Symbol(number) => number,
                RelocationTarget::Section(target) => *section_symbols.entry(target).or_insert_with(|| {
                    let target = image.section(header(target));
                    image[target].symbol.index()
                }),
            };
            relocate(image, start.plus(relocation.offset as u64), number, &relocation);
        }
    }
}

/// The address `symbol + addend`, for gimli.
pub(super) fn address((symbol, addend): (SymbolId, i64)) -> Address {
    Address::Symbol { symbol: symbol.index(), addend }
}

/// A symbol's offset in thread-local storage, as the operand of a `DW_OP_addr`.
pub(super) fn thread_offset(symbol: SymbolId) -> Address {
    Address::Symbol { symbol: symbol.index() | THREAD_OFFSET, addend: 0 }
}

pub(super) fn gimli_fault(error: gimli::write::Error) -> Fault {
    Fault::internal(format!("DWARF can't be written: {error}"))
}

fn relocate(image: &mut Image, field: Place, number: usize, relocation: &Relocation) {
    let (symbol, addend) = (SymbolId::new(number & !THREAD_OFFSET), relocation.addend);
    if let Some((kind, bias)) = image.machine.elf.thread_offset.filter(|_| number & THREAD_OFFSET != 0) {
        let fixup =
            Fixup { offset: field.offset, kind, symbol, addend: addend + bias, field_bytes: Some(relocation.size) };
        image.relocate(field.section, fixup);
    } else {
        let is_relative = relocation.eh_pe.is_some_and(|encoding| encoding.application() == gimli::DW_EH_PE_pcrel);
        image.point_to(field, relocation.size, is_relative, (symbol, addend));
    }
}

fn header(id: gimli::SectionId) -> Header {
    match id {
        gimli::SectionId::EhFrame => Header::new(id.name(), object::elf::SHT_PROGBITS, object::elf::SHF_ALLOC),
        gimli::SectionId::DebugStr | gimli::SectionId::DebugLineStr => Header::unloaded(id.name()).of_strings(1),
        _ => Header::unloaded(id.name()),
    }
}
