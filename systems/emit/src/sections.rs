//! Chooses the section for a function or variable, by the names and flags that linker scripts expect.

use clew_engine::GlobalId;
use clew_machine::{Options, RelocationModel};
use clew_module::{Data, Global, Item, VariableClass, VariableItem};
use object::elf;

use super::image::{GroupId, Header};

/// A constant of only zeros takes no room in the object from this size on.
const SPARSE_CONSTANT_BYTES: u64 = 1 << 20;

pub(super) const SHF_X86_64_LARGE: elf::SectionFlags = elf::SectionFlags(0x1000_0000);
const SHT_LLVM_OFFLOADING: elf::SectionType = elf::SectionType(0x6fff_4c0b);
const SHT_LLVM_LTO: elf::SectionType = elf::SectionType(0x6fff_4c0c);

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
    pub fn of_variable(global: &Global, variable: &VariableItem, data: &Data, options: &Options) -> Self {
        let size = variable.size;
        let is_constant = variable.is_constant;
        let alignment = variable.storage_alignment.into();
        let is_static = options.relocation_model == RelocationModel::Static;
        // A section that the source names may be one that is copied or scanned, so it keeps its bytes.
        let is_plain = global.section.is_none();
        let is_zero = is_plain && !options.zeros_in_data && is_all_zeros(data);
        let may_share = is_plain
            && !global.is_large
            && global.associated.is_none()
            && global.is_address_insignificant
            && data.pointers.is_empty();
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
        let read = elf::SHF_ALLOC;
        let write = elf::SHF_ALLOC | elf::SHF_WRITE;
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
    /// them alone. Linkers gather the sections that have one `prefix`, such as `hot`.
    pub fn header_for(self, owner: &Global, prefix: Option<&[u8]>, wants_own_section: bool) -> Header {
        let mut header = Header { group: group_of(owner), ..self.header() };
        let is_shared = header.entry_size != 0;
        let is_own = header.group.is_some() || owner.is_retained || wants_own_section && !is_shared;
        if let Some(prefix) = prefix {
            header.name.push(b'.');
            header.name.extend_from_slice(prefix);
        }
        // The dot that ends `.text.hot.` tells it from the section of a function called `hot`.
        if is_own || prefix.is_some() {
            header.name.push(b'.');
        }
        if is_own {
            header.name.extend_from_slice(symbol_name(owner));
        }
        header
    }

    /// The section of a global that is such contents. `prefix` counts only if the IR gives it none.
    pub fn header_of(self, id: GlobalId, global: &Global, prefix: Option<&[u8]>, wants_own_section: bool) -> Header {
        let is_linked = global.associated.is_some();
        let named = match &global.section {
            Some(name) if global.is_excluded => Some(named_header(name, elf::SHF_EXCLUDE)),
            Some(name) => Some(named_header(name, self.header().flags)),
            None => self.header_by_pragma(global),
        };
        let mut header = match named {
            Some(header) => Header { group: group_of(global), ..header },
            None => {
                self.header_for(global, global.section_prefix.as_deref().or(prefix), wants_own_section || is_linked)
            }
        };
        if global.is_retained {
            header.flags |= elf::SHF_GNU_RETAIN;
        }
        Header { owner: is_linked.then_some(id), ..header }
    }

    /// The section that `#pragma clang section` gives a variable of such contents.
    fn header_by_pragma(self, global: &Global) -> Option<Header> {
        let (class, plain) = match self {
            Self::Zeros => (VariableClass::Zeros, self),
            Self::Data => (VariableClass::Data, self),
            Self::Relocated => (VariableClass::Relocated, self),
            Self::ReadOnly | Self::ReadOnlyZeros | Self::Constants(_) | Self::Strings { .. } => {
                (VariableClass::ReadOnly, Self::ReadOnly)
            }
            Self::Code | Self::ThreadData | Self::ThreadZeros => return None,
        };
        let Item::Variable(variable) = &global.item else { return None };
        let (_, name) = variable.class_sections.iter().find(|(named_class, _)| *named_class == class)?;
        let header = named_header(name, plain.header().flags);
        Some(if class == VariableClass::Zeros { Header { kind: elf::SHT_NOBITS, ..header } } else { header })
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
        (".llvm.lto", SHT_LLVM_LTO, flags),
        (".llvm.offloading", SHT_LLVM_OFFLOADING, flags),
    ];
    let convention = conventions.into_iter().find(|(family, ..)| is_in(family));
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
