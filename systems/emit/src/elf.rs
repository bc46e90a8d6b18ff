//! Turns an image into the bytes of a relocatable ELF file.

use clew_engine::Fault;
use clew_machine::Compression;
use object::write::elf::{FileHeader, Rel, SectionHeader, SectionIndex, Sym, SymbolIndex, Writer};
use object::write::{StringId, WritableBuffer};
use object::{Endianness, elf};

use super::compression::compress_debug_sections;
use super::image::{Definition, Fixup, Image, ObjectSymbol, Section, SectionId};

/// The most bytes that an object may have.
const FILE_LIMIT: u64 = u32::MAX as u64;
/// Only addresses need a section's full alignment; the file is not mapped.
const FILE_ALIGNMENT_LIMIT: u64 = 64;
const GROUP_WORD_BYTES: u64 = 4;

pub(super) fn serialise(mut image: Image, compression: Option<Compression>) -> Result<Vec<u8>, Fault> {
    check_sizes(&image)?;
    prefer_section_symbols(&mut image);
    // Only now are the addends final, which a REL object keeps in the bytes.
    if let Some(format) = compression {
        compress_debug_sections(&mut image, format)?;
    }
    let relocation_names: Vec<_> = image.sections.iter().map(|section| relocation_name(&image, section)).collect();
    let mut buffer = SparseBuffer::default();
    let mut writer = Writer::new(Endianness::Little, image.pointer_bytes() == 8, &mut buffer);
    let mut plan = Plan::number(&image, &relocation_names, &mut writer);
    plan.reserve(&mut writer).map_err(object_fault)?;
    if writer.reserved_len() > FILE_LIMIT {
        return Err(too_large("the object"));
    }
    plan.write(&mut writer).map_err(object_fault)?;
    if !image.machine.elf.has_explicit_addends {
        plan.store_addends(&mut buffer.bytes);
    }
    Ok(buffer.bytes)
}

fn check_sizes(image: &Image) -> Result<(), Fault> {
    let address_limit = u64::MAX >> (65 - image.machine.pointer.bits());
    let limit = |section: &Section| if section.header.kind == elf::SHT_NOBITS { address_limit } else { FILE_LIMIT };
    let excessive = image.sections.iter().find(|section| section.size > limit(section));
    excessive.map_or(Ok(()), |section| {
        Err(too_large(&format!("the section `{}`", String::from_utf8_lossy(&section.header.name))))
    })
}

fn too_large(what: &str) -> Fault {
    Fault::refusal(format!("{what} would be too large"))
}

fn object_fault(error: object::write::Error) -> Fault {
    Fault::internal(format!("ELF can't be written: {error}"))
}

/// Restates relocations against local symbols as against their sections, so that nameless ones needn't be listed.
fn prefer_section_symbols(image: &mut Image) {
    for symbol in &mut image.symbols {
        symbol.is_referenced = false;
    }
    for index in 0..image.sections.len() {
        let mut relocations = std::mem::take(&mut image.sections[index].relocations);
        for fixup in &mut relocations {
            *fixup = against_section(image, *fixup).unwrap_or(*fixup);
            image[fixup.symbol].is_referenced = true;
        }
        image.sections[index].relocations = relocations;
    }
}

fn against_section(image: &Image, fixup: Fixup) -> Option<Fixup> {
    let symbol = &image[fixup.symbol];
    let facts = &image.machine.elf;
    let Definition::At(place) = symbol.definition else { return None };
    let is_plain =
        symbol.binding == elf::STB_LOCAL && matches!(symbol.kind, elf::STT_NOTYPE | elf::STT_OBJECT | elf::STT_FUNC);
    let can_change_addend = facts.has_explicit_addends || fixup.field_bytes.is_some();
    // The linker finds a shared constant by the addend, which must then point right at it.
    let finds_entry = fixup.addend == 0 || image[place.section].header.entry_size == 0;
    (is_plain && can_change_addend && finds_entry && (facts.allows_section_symbol)(fixup.kind)).then(|| {
        let (symbol, offset) = image.address_of(place);
        Fixup { symbol, addend: fixup.addend.wrapping_add(offset), ..fixup }
    })
}

fn relocation_name(image: &Image, section: &Section) -> Option<Vec<u8>> {
    let prefix: &[u8] = if image.machine.elf.has_explicit_addends { b".rela" } else { b".rel" };
    (!section.relocations.is_empty()).then(|| [prefix, &section.header.name].concat())
}

/// Where everything goes in the file.
struct Plan<'image> {
    image: &'image Image<'image>,
    /// The members of each group, and its own section if it has any.
    groups: Vec<(Vec<SectionIndex>, Option<Slot>)>,
    /// Each section, and that of its relocations.
    sections: Vec<(Slot, Option<Slot>)>,
    source_name: Option<StringId>,
    /// The symbols that are listed, local ones first.
    listed: Vec<(&'image ObjectSymbol<'image>, Option<StringId>)>,
    local_count: u32,
    /// By symbol id.
    symbol_indexes: Vec<SymbolIndex>,
}

#[derive(Clone, Copy)]
struct Slot {
    index: SectionIndex,
    name: StringId,
    offset: u64,
}

impl Slot {
    fn new<'image>(writer: &mut Writer<'image>, name: &'image [u8]) -> Self {
        Self { index: writer.reserve_section_index(), name: writer.add_section_name(name), offset: 0 }
    }

    fn write_header(self, writer: &mut Writer, header: SectionHeader) {
        let sh_name = writer.section_name_offset(Some(self.name));
        writer.write_section_header(&SectionHeader { sh_name, sh_offset: self.offset, ..header });
    }
}

impl<'image> Plan<'image> {
    /// Gives out the indexes of sections and symbols.
    fn number<'file>(
        image: &'image Image,
        relocation_names: &'image [Option<Vec<u8>>],
        writer: &mut Writer<'file>,
    ) -> Self
    where
        'image: 'file,
    {
        writer.reserve_null_section_index();
        // A group's section must come before its members.
        let mut groups = vec![(Vec::new(), None); image.groups.len()];
        let mut is_used = vec![false; image.groups.len()];
        for id in image.sections.iter().filter_map(|section| section.header.group) {
            is_used[id.index()] = true;
        }
        for ((_, slot), is_used) in groups.iter_mut().zip(is_used) {
            *slot = is_used.then(|| Slot::new(writer, b".group"));
        }
        let mut sections = Vec::with_capacity(image.sections.len());
        for (section, relocation_name) in image.sections.iter().zip(relocation_names) {
            let slot = Slot::new(writer, &section.header.name);
            let relocations = relocation_name.as_ref().map(|name| Slot::new(writer, name));
            if let Some(group) = section.header.group {
                let (members, _) = &mut groups[group.index()];
                members.extend([Some(slot), relocations].iter().flatten().map(|slot| slot.index));
            }
            sections.push((slot, relocations));
        }
        let symbol_indexes = vec![SymbolIndex(0); image.symbols.len()];
        let mut plan =
            Self { image, groups, sections, source_name: None, listed: Vec::new(), local_count: 0, symbol_indexes };
        plan.number_symbols(writer);
        writer.reserve_symtab_section_index();
        if writer.symtab_shndx_needed() {
            writer.reserve_symtab_shndx_section_index();
        }
        writer.reserve_strtab_section_index();
        writer.reserve_shstrtab_section_index();
        plan
    }

    fn number_symbols<'file>(&mut self, writer: &mut Writer<'file>)
    where
        'image: 'file,
    {
        let image = self.image;
        writer.reserve_null_symbol_index();
        writer.reserve_symbol_index(None);
        let source_name = image.source_name.split(|&byte| byte == 0).next().filter(|name| !name.is_empty());
        self.source_name = source_name.map(|name| writer.add_string(name));
        for is_local in [true, false] {
            let is_wanted =
                |symbol: &ObjectSymbol| symbol.is_listed() && (symbol.binding == elf::STB_LOCAL) == is_local;
            for (id, symbol) in image.symbols.iter().enumerate().filter(|(_, symbol)| is_wanted(symbol)) {
                self.symbol_indexes[id] = writer.reserve_symbol_index(self.section_of(symbol));
                self.listed.push((symbol, (!symbol.name.is_empty()).then(|| writer.add_string(&symbol.name))));
            }
            if is_local {
                self.local_count = writer.symbol_count();
            }
        }
    }

    fn section_of(&self, symbol: &ObjectSymbol) -> Option<SectionIndex> {
        let Definition::At(place) = symbol.definition else { return None };
        Some(self.index_of(place.section))
    }

    fn index_of(&self, section: SectionId) -> SectionIndex {
        let (slot, _) = self.sections[section.index()];
        slot.index
    }

    /// Gives out file offsets, in the order that [`Self::write`] follows.
    fn reserve(&mut self, writer: &mut Writer) -> object::write::Result<()> {
        writer.reserve_file_header();
        for (members, slot) in &mut self.groups {
            if let Some(slot) = slot {
                slot.offset = writer.reserve(group_bytes(members), GROUP_WORD_BYTES);
            }
        }
        for (section, (slot, relocations)) in self.image.sections.iter().zip(&mut self.sections) {
            slot.offset = writer.reserve(file_bytes(section), section.alignment.min(FILE_ALIGNMENT_LIMIT));
            if let Some(relocations) = relocations {
                let is_rela = self.image.machine.elf.has_explicit_addends;
                relocations.offset = writer.reserve_relocations(section.relocations.len(), is_rela);
            }
        }
        writer.reserve_symtab();
        writer.reserve_symtab_shndx();
        writer.reserve_strtab()?;
        writer.reserve_shstrtab()?;
        writer.reserve_section_headers();
        Ok(())
    }

    fn write(&self, writer: &mut Writer) -> object::write::Result<()> {
        writer.write_file_header(&self.file_header())?;
        for (group, (members, slot)) in self.image.groups.iter().zip(&self.groups) {
            let Some(slot) = slot else { continue };
            writer.pad_until(slot.offset);
            writer.write(&if group.deduplicates { elf::GRP_COMDAT.0 } else { 0 }.to_le_bytes());
            for &member in members {
                writer.write_comdat_entry(member);
            }
        }
        for (section, &(slot, relocations)) in self.image.sections.iter().zip(&self.sections) {
            for (offset, bytes) in &section.chunks {
                writer.pad_until(slot.offset + offset);
                writer.write(bytes);
            }
            writer.pad_until(slot.offset + file_bytes(section));
            if let Some(relocations) = relocations {
                writer.pad_until(relocations.offset);
                for fixup in &section.relocations {
                    self.write_relocation(writer, fixup);
                }
            }
        }
        self.write_symbols(writer);
        writer.write_symtab_shndx();
        writer.write_strtab();
        writer.write_shstrtab();
        self.write_section_headers(writer);
        Ok(())
    }

    fn file_header(&self) -> FileHeader {
        let uses_gnu_extension = self.listed.iter().any(|(symbol, _)| symbol.kind == elf::STT_GNU_IFUNC)
            || self.image.sections.iter().any(|section| section.header.flags.contains(elf::SHF_GNU_RETAIN));
        FileHeader {
            os_abi: if uses_gnu_extension { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE },
            abi_version: 0,
            e_type: elf::ET_REL,
            e_machine: elf::Machine(self.image.machine.elf.machine),
            e_entry: 0,
            e_flags: elf::FileFlags(self.image.machine.elf.flags),
        }
    }

    fn write_relocation(&self, writer: &mut Writer, fixup: &Fixup) {
        let r_sym = self.symbol_indexes[fixup.symbol.index()].0;
        let r_type = elf::RelocationType(fixup.kind.0);
        let relocation = Rel { r_offset: fixup.offset, r_sym, r_type, r_addend: fixup.addend };
        writer.write_relocation(self.image.machine.elf.has_explicit_addends, &relocation);
    }

    fn write_symbols(&self, writer: &mut Writer) {
        writer.write_null_symbol();
        let st_name = writer.string_offset(self.source_name);
        let st_info = elf::SymbolInfo::new(elf::STB_LOCAL, elf::STT_FILE);
        let st_other = elf::SymbolOther(0);
        let st_shndx = elf::SHN_ABS;
        writer.write_symbol(&Sym { section: None, st_name, st_info, st_other, st_shndx, st_value: 0, st_size: 0 });
        for &(symbol, name) in &self.listed {
            let (st_shndx, st_value) = match symbol.definition {
                Definition::Undefined => (elf::SHN_UNDEF, 0),
                Definition::At(place) => (elf::SHN_UNDEF, place.offset),
                Definition::Absolute(value) => (elf::SHN_ABS, value),
                Definition::Common { alignment } => (elf::SHN_COMMON, alignment),
            };
            writer.write_symbol(&Sym {
                section: self.section_of(symbol).map(|index| index.0),
                st_name: writer.string_offset(name),
                st_info: elf::SymbolInfo::new(symbol.binding, symbol.kind),
                st_other: symbol.flags.with_visibility(symbol.visibility),
                st_shndx,
                st_value,
                st_size: symbol.size,
            });
        }
    }

    fn write_section_headers(&self, writer: &mut Writer) {
        writer.write_null_section_header();
        let symbol_table = writer.symtab_index();
        for (group, (members, slot)) in self.image.groups.iter().zip(&self.groups) {
            if let Some(slot) = slot {
                let signature = self.symbol_indexes[group.signature.index()];
                writer.write_comdat_section_header(slot.name, symbol_table, signature, slot.offset, members.len());
            }
        }
        for (section, &(slot, relocations)) in self.image.sections.iter().zip(&self.sections) {
            slot.write_header(writer, self.section_header(section));
            if let Some(relocations) = relocations {
                let header = self.relocation_header(section);
                relocations
                    .write_header(writer, SectionHeader { sh_link: symbol_table.0, sh_info: slot.index.0, ..header });
            }
        }
        writer.write_symtab_section_header(self.local_count);
        writer.write_symtab_shndx_section_header();
        writer.write_strtab_section_header();
        writer.write_shstrtab_section_header();
    }

    fn section_header(&self, section: &Section) -> SectionHeader {
        let header = &section.header;
        let order_flag = header.link_order.map_or(elf::SectionFlags(0), |_| elf::SHF_LINK_ORDER);
        SectionHeader {
            sh_type: header.kind,
            sh_flags: header.flags | group_flag(section) | order_flag,
            sh_addr: section.address,
            sh_size: section.size,
            sh_link: header.link_order.map_or(0, |linked| self.index_of(linked).0),
            sh_addralign: section.alignment,
            sh_entsize: header.entry_size,
            ..SectionHeader::default()
        }
    }

    fn relocation_header(&self, section: &Section) -> SectionHeader {
        let word = u64::from(self.image.pointer_bytes());
        let (sh_type, words) =
            if self.image.machine.elf.has_explicit_addends { (elf::SHT_RELA, 3) } else { (elf::SHT_REL, 2) };
        SectionHeader {
            sh_type,
            sh_flags: elf::SHF_INFO_LINK | group_flag(section),
            sh_size: section.relocations.len() as u64 * words * word,
            sh_addralign: word,
            sh_entsize: words * word,
            ..SectionHeader::default()
        }
    }

    /// A REL relocation has no addend of its own; the linker reads it from the field.
    fn store_addends(&self, file: &mut [u8]) {
        for (section, (slot, _)) in self.image.sections.iter().zip(&self.sections) {
            for fixup in &section.relocations {
                fixup.store_addend(&mut file[slot.offset as usize..]);
            }
        }
    }
}

fn group_flag(section: &Section) -> elf::SectionFlags {
    section.header.group.map_or(elf::SectionFlags(0), |_| elf::SHF_GROUP)
}

/// A word of flags, and one for each member.
fn group_bytes(members: &[SectionIndex]) -> u64 {
    (members.len() as u64 + 1) * GROUP_WORD_BYTES
}

fn file_bytes(section: &Section) -> u64 {
    if section.header.kind == elf::SHT_NOBITS { 0 } else { section.size }
}

/// Starts as zeros and never writes any, so that a long run of them touches no memory.
#[derive(Default)]
struct SparseBuffer {
    bytes: Vec<u8>,
    written: usize,
}

impl WritableBuffer for SparseBuffer {
    fn reserve(&mut self, size: u64) -> Result<(), ()> {
        self.bytes = vec![0; usize::try_from(size).map_err(drop)?];
        Ok(())
    }

    fn write_bytes(&mut self, bytes: &[u8]) {
        self.bytes[self.written..][..bytes.len()].copy_from_slice(bytes);
        self.written += bytes.len();
    }

    fn write_zeros(&mut self, count: u64) {
        self.written += count as usize;
    }
}
