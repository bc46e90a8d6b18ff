//! An object file in the making: sections, symbols, relocations and groups, with no file offsets or ELF indexes yet.

use std::borrow::Cow;

use clew_engine::{GlobalId, index_type};
use clew_machine::Description;
use clew_machine::compiled::RelocationKind;
use object::elf;
use rustc_hash::FxHashMap;

index_type! {
    /// An entry of [`Image::sections`].
    pub SectionId
}
index_type! {
    /// An entry of [`Image::symbols`].
    pub SymbolId
}
index_type! {
    /// An entry of [`Image::groups`].
    pub GroupId
}

pub struct Image<'module> {
    pub machine: &'static Description,
    pub source_name: &'module [u8],
    pub sections: Vec<Section<'module>>,
    pub symbols: Vec<ObjectSymbol<'module>>,
    pub groups: Vec<Group>,
    sections_by_header: FxHashMap<Header, SectionId>,
}

/// What tells one section from another.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Header {
    pub name: Vec<u8>,
    pub kind: elf::SectionType,
    /// Without `SHF_GROUP` and `SHF_LINK_ORDER`, which follow from the fields below.
    pub flags: elf::SectionFlags,
    pub entry_size: u64,
    pub group: Option<GroupId>,
    /// The section that this one describes. The linker keeps, drops and orders them together.
    pub link_order: Option<SectionId>,
    /// The global that has this section to itself, though others may have its name.
    pub owner: Option<GlobalId>,
}

pub struct Section<'module> {
    pub header: Header,
    /// Stands for the section's first byte.
    pub symbol: SymbolId,
    /// Where a JIT has loaded it. Otherwise 0.
    pub address: u64,
    pub alignment: u64,
    pub size: u64,
    /// Bytes at offsets, in order and apart. The rest is zeros.
    pub chunks: Vec<(u64, Cow<'module, [u8]>)>,
    pub relocations: Vec<Fixup>,
}

/// A byte of a section.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub section: SectionId,
    pub offset: u64,
}

/// A relocation in a section.
#[derive(Clone, Copy)]
pub struct Fixup {
    pub offset: u64,
    pub kind: RelocationKind,
    pub symbol: SymbolId,
    pub addend: i64,
    /// The size of a data field, which gets the addend in a REL object. An instruction has it already.
    pub field_bytes: Option<u8>,
}

pub struct ObjectSymbol<'module> {
    /// Empty for a symbol that is private to the object.
    pub name: Cow<'module, [u8]>,
    pub binding: elf::SymbolBind,
    pub kind: elf::SymbolType,
    pub visibility: elf::SymbolVisibility,
    /// The bits of `st_other` that aren't the visibility.
    pub flags: elf::SymbolOther,
    pub definition: Definition,
    pub size: u64,
    /// Whether a relocation or a group names it.
    pub is_referenced: bool,
}

#[derive(Clone, Copy)]
pub enum Definition {
    Undefined,
    At(Place),
    Common { alignment: u64 },
    Absolute(u64),
}

/// Sections that the linker keeps or drops as one.
pub struct Group {
    pub signature: SymbolId,
    /// Whether the linker keeps only the first group with that signature.
    pub deduplicates: bool,
}

impl Header {
    pub fn new(name: impl Into<Vec<u8>>, kind: elf::SectionType, flags: elf::SectionFlags) -> Self {
        Self { name: name.into(), kind, flags, entry_size: 0, group: None, link_order: None, owner: None }
    }

    /// A section that isn't loaded.
    pub fn unloaded(name: &str) -> Self {
        Self::new(name, elf::SHT_PROGBITS, elf::SectionFlags(0))
    }

    /// This section, holding strings that the linker may share, with characters of that size.
    pub fn of_strings(self, character_bytes: u64) -> Self {
        Self { flags: self.flags | elf::SHF_MERGE | elf::SHF_STRINGS, entry_size: character_bytes, ..self }
    }
}

impl Fixup {
    /// Writes the addend into its data field, if it has one, among the bytes of its section.
    pub fn store_addend(&self, section: &mut [u8]) {
        if let Some(bytes) = self.field_bytes.map(usize::from) {
            section[self.offset as usize..][..bytes].copy_from_slice(&self.addend.to_le_bytes()[..bytes]);
        }
    }
}

impl Place {
    pub fn plus(self, bytes: impl Into<u64>) -> Self {
        Self { offset: self.offset.wrapping_add(bytes.into()), ..self }
    }
}

impl<'module> ObjectSymbol<'module> {
    /// A symbol that other objects don't see.
    pub fn local(name: impl Into<Cow<'module, [u8]>>, kind: elf::SymbolType, definition: Definition) -> Self {
        let binding = elf::STB_LOCAL;
        let visibility = elf::STV_DEFAULT;
        Self {
            name: name.into(),
            binding,
            kind,
            visibility,
            flags: elf::SymbolOther(0),
            definition,
            size: 0,
            is_referenced: false,
        }
    }

    /// Whether the symbol table lists it.
    pub fn is_listed(&self) -> bool {
        self.is_referenced || !self.name.is_empty() && !matches!(self.definition, Definition::Undefined)
    }
}

impl<'module> Image<'module> {
    pub fn new(machine: &'static Description, source_name: &'module [u8], symbols: Vec<ObjectSymbol<'module>>) -> Self {
        let (sections, groups, sections_by_header) = Default::default();
        Self { machine, source_name, sections, symbols, groups, sections_by_header }
    }

    pub fn pointer_bytes(&self) -> u8 {
        (self.machine.pointer.bits() / 8) as u8
    }

    /// The section with that header, which is added if it is new.
    pub fn section(&mut self, header: Header) -> SectionId {
        if let Some(&id) = self.sections_by_header.get(&header) {
            return id;
        }
        let id = SectionId::new(self.sections.len());
        let symbol = self.label(Place { section: id, offset: 0 });
        self[symbol].kind = elf::STT_SECTION;
        self.sections_by_header.insert(header.clone(), id);
        let (chunks, relocations) = Default::default();
        self.sections.push(Section { header, symbol, address: 0, alignment: 1, size: 0, chunks, relocations });
        id
    }

    pub fn add_symbol(&mut self, symbol: ObjectSymbol<'module>) -> SymbolId {
        self.symbols.push(symbol);
        SymbolId::new(self.symbols.len() - 1)
    }

    /// A new symbol that another object defines.
    pub fn external(&mut self, name: &str) -> SymbolId {
        let symbol = ObjectSymbol::local(name.as_bytes().to_vec(), elf::STT_NOTYPE, Definition::Undefined);
        self.add_symbol(ObjectSymbol { binding: elf::STB_GLOBAL, ..symbol })
    }

    /// A nameless symbol.
    pub fn label(&mut self, place: Place) -> SymbolId {
        self.add_symbol(ObjectSymbol::local(Vec::new(), elf::STT_NOTYPE, Definition::At(place)))
    }

    /// Adds zeros to the end of a section.
    pub fn allocate(&mut self, id: SectionId, size: u64, alignment: u64) -> Place {
        let section = &mut self[id];
        // A size that saturates is refused when the object is serialised.
        let offset = section.size.checked_next_multiple_of(alignment).unwrap_or(u64::MAX);
        section.size = offset.saturating_add(size);
        section.alignment = section.alignment.max(alignment);
        Place { section: id, offset }
    }

    /// Sets allocated bytes that lie after all that have been set.
    pub fn fill(&mut self, place: Place, bytes: impl Into<Cow<'module, [u8]>>) {
        self[place.section].chunks.push((place.offset, bytes.into()));
    }

    /// Sets allocated bytes anywhere. They must lie wholly inside or outside each run that has been set.
    pub fn overwrite(&mut self, place: Place, bytes: &[u8]) {
        if bytes.is_empty() {
            return;
        }
        let chunks = &mut self[place.section].chunks;
        let after = chunks.partition_point(|&(start, _)| start <= place.offset);
        match chunks[..after].last_mut().filter(|(start, run)| place.offset < start + run.len() as u64) {
            Some((start, run)) => {
                run.to_mut()[(place.offset - *start) as usize..][..bytes.len()].copy_from_slice(bytes)
            }
            None => chunks.insert(after, (place.offset, bytes.to_vec().into())),
        }
    }

    /// Adds bytes to the end of a section.
    pub fn append(&mut self, section: SectionId, bytes: impl Into<Cow<'module, [u8]>>, alignment: u64) -> Place {
        let bytes = bytes.into();
        let place = self.allocate(section, bytes.len() as u64, alignment);
        self.fill(place, bytes);
        place
    }

    pub fn relocate(&mut self, section: SectionId, fixup: Fixup) {
        self[fixup.symbol].is_referenced = true;
        self[section].relocations.push(fixup);
    }

    /// Has the linker put `symbol + addend` in a field of that size, less the field's address if `is_relative`.
    /// The size is 4 or that of a pointer.
    pub fn point_to(&mut self, field: Place, bytes: u8, is_relative: bool, (symbol, addend): (SymbolId, i64)) {
        let facts = &self.machine.elf;
        let kind = match (bytes == self.pointer_bytes(), is_relative) {
            (true, false) => facts.absolute_pointer,
            (true, true) => facts.relative_pointer,
            (false, false) => facts.absolute_32,
            (false, true) => facts.relative_32,
        };
        self.relocate(field.section, Fixup { offset: field.offset, kind, symbol, addend, field_bytes: Some(bytes) });
    }

    /// A place as a symbol and an addend. Unlike a global's own symbol, it always means this object's copy.
    pub fn address_of(&self, place: Place) -> (SymbolId, i64) {
        (self[place.section].symbol, place.offset as i64)
    }
}

macro_rules! index_by {
    ($id:ty, $field:ident, $item:ident) => {
        impl<'module> std::ops::Index<$id> for Image<'module> {
            type Output = $item<'module>;

            fn index(&self, id: $id) -> &Self::Output {
                &self.$field[id.index()]
            }
        }

        impl std::ops::IndexMut<$id> for Image<'_> {
            fn index_mut(&mut self, id: $id) -> &mut Self::Output {
                &mut self.$field[id.index()]
            }
        }
    };
}

index_by!(SectionId, sections, Section);
index_by!(SymbolId, symbols, ObjectSymbol);
