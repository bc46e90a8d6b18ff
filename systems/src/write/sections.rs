//! Chooses the section for a function or variable, by the names and flags that linker scripts expect.

use object::elf;

use super::image::{GroupId, Header};
use crate::module::{Data, Global};

/// A constant of only zeros takes no room in the object from this size on.
const SPARSE_CONSTANT_BYTES: u64 = 1 << 20;

/// What a section holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Contents {
    Code,
    Data,
    Zeros,
    ThreadData,
    ThreadZeros,
    ReadOnly,
    ReadOnlyZeros,
    /// Read-only once the dynamic linker has filled in its pointers.
    Relocated,
    /// Constants of this size, which the linker may share.
    Constants(u64),
    /// Strings that the linker may share.
    Strings {
        character_bytes: u8,
        alignment: u64,
    },
}

impl Contents {
    /// Classifies a variable.
    pub fn of_variable(global: &Global, data: &Data, size: u64, is_constant: bool, is_static: bool) -> Self {
        let alignment = global.alignment.map_or(1, u64::from);
        // A section that the source names may be one that is copied or scanned, so it keeps its bytes.
        let is_plain = global.section.is_none();
        let is_zero = is_plain && is_all_zeros(data);
        let may_share = is_plain && global.is_address_insignificant && data.pointers.is_empty();
        match data.string_unit {
            _ if global.thread_local.is_some() && is_zero => Self::ThreadZeros,
            _ if global.thread_local.is_some() => Self::ThreadData,
            _ if !is_constant && is_zero => Self::Zeros,
            _ if !is_constant => Self::Data,
            _ if !is_static && data.pointers.iter().any(|pointer| pointer.base.is_none()) => Self::Relocated,
            _ if is_zero && size >= SPARSE_CONSTANT_BYTES => Self::ReadOnlyZeros,
            Some(character_bytes @ (1 | 2 | 4)) if may_share => Self::Strings { character_bytes, alignment },
            _ if may_share && alignment <= size => Self::of_constant(size),
            _ => Self::ReadOnly,
        }
    }

    /// Classifies bytes whose address doesn't matter and whose alignment is no more than their size.
    pub fn of_constant(size: u64) -> Self {
        if matches!(size, 4 | 8 | 16 | 32) { Self::Constants(size) } else { Self::ReadOnly }
    }

    /// The section that all such contents share.
    pub fn header(self) -> Header {
        let (read, write) = (elf::SHF_ALLOC, elf::SHF_ALLOC | elf::SHF_WRITE);
        match self {
            Self::Code => Header::new(".text", elf::SHT_PROGBITS, read | elf::SHF_EXECINSTR),
            Self::Data => Header::new(".data", elf::SHT_PROGBITS, write),
            Self::Zeros => Header::new(".bss", elf::SHT_NOBITS, write),
            Self::ThreadData => Header::new(".tdata", elf::SHT_PROGBITS, write | elf::SHF_TLS),
            Self::ThreadZeros => Header::new(".tbss", elf::SHT_NOBITS, write | elf::SHF_TLS),
            Self::ReadOnly => Header::new(".rodata", elf::SHT_PROGBITS, read),
            Self::ReadOnlyZeros => Header::new(".rodata.zeros", elf::SHT_NOBITS, read),
            Self::Relocated => Header::new(".data.rel.ro", elf::SHT_PROGBITS, write),
            Self::Constants(entry_size) => {
                let name = format!(".rodata.cst{entry_size}");
                Header { entry_size, ..Header::new(name, elf::SHT_PROGBITS, read | elf::SHF_MERGE) }
            }
            Self::Strings { character_bytes, alignment } => {
                let name = format!(".rodata.str{character_bytes}.{alignment}");
                Header::new(name, elf::SHT_PROGBITS, read).of_strings(character_bytes.into())
            }
        }
    }

    /// The section for contents that belong to `owner`: one named after it if the linker must be able to drop
    /// them alone.
    pub fn header_for(self, owner: &Global, wants_own_section: bool) -> Header {
        let mut header = Header { group: group_of(owner), ..self.header() };
        let is_shared = header.entry_size != 0;
        if header.group.is_some() || owner.is_retained || wants_own_section && !is_shared {
            header.name.push(b'.');
            header.name.extend_from_slice(symbol_name(owner));
        }
        header
    }

    /// The section of a global that is such contents.
    pub fn header_of(self, global: &Global, wants_own_section: bool) -> Header {
        let mut header = match &global.section {
            Some(name) => Header { group: group_of(global), ..named_header(name, self.header().flags) },
            None => self.header_for(global, wants_own_section),
        };
        if global.is_retained {
            header.flags |= elf::SHF_GNU_RETAIN;
        }
        header
    }
}

/// A section that the source names. Conventional names decide its type and flags; otherwise its contents do.
pub(super) fn named_header(name: &[u8], flags: elf::SectionFlags) -> Header {
    let is_in = |family: &str| name.strip_prefix(family.as_bytes()).is_some_and(|rest| matches!(rest, [] | [b'.', ..]));
    let write = elf::SHF_ALLOC | elf::SHF_WRITE;
    let conventions = [
        (".bss", elf::SHT_NOBITS, write),
        (".sbss", elf::SHT_NOBITS, write),
        (".tbss", elf::SHT_NOBITS, write | elf::SHF_TLS),
        (".tdata", elf::SHT_PROGBITS, write | elf::SHF_TLS),
        (".data", elf::SHT_PROGBITS, flags | write),
        (".text", elf::SHT_PROGBITS, flags | elf::SHF_EXECINSTR),
        (".init_array", elf::SHT_INIT_ARRAY, write),
        (".fini_array", elf::SHT_FINI_ARRAY, write),
        (".preinit_array", elf::SHT_PREINIT_ARRAY, write),
        (".note", elf::SHT_NOTE, flags),
    ];
    let convention = conventions.into_iter().find(|convention| is_in(convention.0));
    let (kind, flags) = convention.map_or((elf::SHT_PROGBITS, flags), |(_, kind, flags)| (kind, flags));
    Header::new(name, kind, flags)
}

pub(super) fn is_all_zeros(data: &Data) -> bool {
    data.pointers.is_empty() && data.runs.iter().all(|(_, bytes)| bytes.iter().all(|&byte| byte == 0))
}

/// The module's comdats are the image's first groups.
pub(super) fn group_of(global: &Global) -> Option<GroupId> {
    global.comdat.map(GroupId::new)
}

/// A global's name without the byte 1 with which IR marks a name that must not be mangled.
pub(super) fn symbol_name(global: &Global) -> &[u8] {
    global.name.strip_prefix(b"\x01").unwrap_or(&global.name)
}
