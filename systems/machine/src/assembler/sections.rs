//! Sections, and the directives that move among them.

use clew_engine::index_type;
use object::elf;
use rustc_hash::FxHashMap;

use super::text::{self, split_arguments};
use super::{Assembler, Base, Problem, Value};
use crate::compiled::RelocationKind;

index_type! {
    /// An entry of [`Unit::sections`](super::Unit::sections).
    pub SectionId
}

/// What the text puts in one section.
pub struct Section {
    pub header: SectionHeader,
    /// The index of the inline chunk whose place in a function this is. Its header is then that of `.text`.
    pub chunk: Option<usize>,
    /// The chunk that entered it first.
    pub opener: usize,
    /// A section of zeros has none.
    pub bytes: Vec<u8>,
    pub size: u64,
    pub alignment: u64,
    pub relocations: Vec<Relocation>,
    /// Each offset at which instructions start after data, or data after instructions; and whether it is the first.
    pub code_changes: Vec<(u64, bool)>,
}

#[derive(Clone)]
pub struct SectionHeader {
    pub name: String,
    pub kind: elf::SectionType,
    pub flags: elf::SectionFlags,
    pub entry_size: u64,
    /// The name of its group, and whether the linker keeps only one of that name.
    pub group: Option<(String, bool)>,
    /// Whether it is in the group of the function that its opener is in.
    pub follows_function: bool,
    /// An address in the section that the linker keeps or drops this one with.
    pub linked: Option<Base>,
    /// What tells it from others of its name.
    pub unique: Option<i64>,
}

#[derive(Clone, Copy)]
pub struct Relocation {
    pub offset: u64,
    pub kind: RelocationKind,
    pub base: Base,
    /// On a target whose relocations have none, it is in the bytes too.
    pub addend: i64,
}

/// The name, group, unique number and subsection, and the chunk of one that follows a function or is linked.
type Key = (String, Option<String>, Option<i64>, i64, Option<usize>);

pub(super) struct Sections {
    pub all: Vec<Section>,
    by_key: FxHashMap<Key, SectionId>,
    /// The current section and the previous one.
    selected: [SectionId; 2],
    pushed: Vec<[SectionId; 2]>,
    /// Where the current chunk started.
    home: SectionId,
    chunk: usize,
    /// How many bytes all sections hold.
    pub stored: u64,
}

impl Default for Sections {
    fn default() -> Self {
        let (first, (all, by_key, pushed)) = (SectionId::new(0), Default::default());
        Self { all, by_key, selected: [first; 2], pushed, home: first, chunk: 0, stored: 0 }
    }
}

impl SectionHeader {
    /// With the type and the flags that its name stands for.
    fn named(name: &str) -> Self {
        let (read, write) = (elf::SHF_ALLOC, elf::SHF_ALLOC | elf::SHF_WRITE);
        let conventions = [
            (".text .init .fini", elf::SHT_PROGBITS, read | elf::SHF_EXECINSTR),
            (".rodata", elf::SHT_PROGBITS, read),
            (".data .ctors .dtors", elf::SHT_PROGBITS, write),
            (".bss", elf::SHT_NOBITS, write),
            (".tdata", elf::SHT_PROGBITS, write | elf::SHF_TLS),
            (".tbss", elf::SHT_NOBITS, write | elf::SHF_TLS),
            (".init_array", elf::SHT_INIT_ARRAY, write),
            (".fini_array", elf::SHT_FINI_ARRAY, write),
            (".preinit_array", elf::SHT_PREINIT_ARRAY, write),
            (".note.GNU-stack", elf::SHT_PROGBITS, elf::SectionFlags(0)),
            (".note", elf::SHT_NOTE, elf::SectionFlags(0)),
        ];
        let is_in = |family| name.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        let convention = conventions.into_iter().find(|(families, ..)| families.split(' ').any(is_in));
        let (_, kind, flags) = convention.unwrap_or(("", elf::SHT_PROGBITS, elf::SectionFlags(0)));
        let name = name.to_owned();
        Self { name, kind, flags, entry_size: 0, group: None, follows_function: false, linked: None, unique: None }
    }
}

impl Sections {
    /// `inline` is the index of an inline chunk.
    pub fn begin_chunk(&mut self, inline: Option<usize>) {
        let text = SectionHeader::named(".text");
        self.chunk = inline.unwrap_or(0);
        self.home = if inline.is_some() { self.add(text, inline) } else { self.find(text, 0) };
        self.selected = [self.home; 2];
        self.pushed.clear();
    }

    fn add(&mut self, header: SectionHeader, chunk: Option<usize>) -> SectionId {
        let (bytes, relocations, code_changes) = Default::default();
        self.all.push(Section {
            header,
            chunk,
            opener: self.chunk,
            bytes,
            size: 0,
            alignment: 1,
            relocations,
            code_changes,
        });
        SectionId::new(self.all.len() - 1)
    }

    fn find(&mut self, header: SectionHeader, subsection: i64) -> SectionId {
        let group = header.group.as_ref().map(|(name, _)| name.clone());
        let owner = (header.follows_function || header.linked.is_some()).then_some(self.chunk);
        let key = (header.name.clone(), group, header.unique, subsection, owner);
        if let Some(&known) = self.by_key.get(&key) {
            return known;
        }
        let added = self.add(header, None);
        self.by_key.insert(key, added);
        added
    }

    fn enter(&mut self, header: SectionHeader, subsection: i64) {
        let is_home = header.name == ".text" && header.group.is_none() && header.unique.is_none() && subsection == 0;
        let section = if is_home { self.home } else { self.find(header, subsection) };
        self.selected = [section, self.selected[0]];
    }

    pub fn current(&mut self) -> &mut Section {
        &mut self.all[self.selected[0].index()]
    }

    pub fn next_place(&self) -> (SectionId, i64) {
        let [current, _] = self.selected;
        (current, self.all[current.index()].size as i64)
    }

    /// Makes room in `.bss`.
    pub fn reserve_zeros(&mut self, size: u64, alignment: u64) -> Option<(SectionId, i64)> {
        let id = self.find(SectionHeader::named(".bss"), 0);
        let section = &mut self.all[id.index()];
        if section.header.kind != elf::SHT_NOBITS {
            return None;
        }
        let offset = section.size.next_multiple_of(alignment);
        section.size = offset.checked_add(size).filter(|&end| end < 1 << 48)?;
        section.alignment = section.alignment.max(alignment);
        Some((id, offset as i64))
    }
}

impl Assembler<'_> {
    /// The address of the next byte.
    pub fn here(&self) -> Value {
        let (section, number) = self.sections.next_place();
        Value { number, base: Some(Base::Section(section)), ..Value::default() }
    }

    /// Appends bytes to the current section.
    pub fn emit(&mut self, bytes: &[u8]) {
        let section = self.sections.current();
        section.size += bytes.len() as u64;
        if section.header.kind != elf::SHT_NOBITS {
            section.bytes.extend(bytes);
            self.sections.stored += bytes.len() as u64;
        } else if bytes.iter().any(|&byte| byte != 0) || !section.relocations.is_empty() {
            let message = format!("the assembly puts more than zeros in `{}`", section.header.name);
            self.note(Problem::Mistake(message));
        }
    }

    /// Has the linker fill in a field that starts `ahead` bytes after the next one. `None` if the value is a difference.
    pub fn relocate(&mut self, ahead: usize, kind: RelocationKind, value: Value) -> Option<()> {
        let base = value.base.filter(|_| value.less.is_none())?;
        let section = self.sections.current();
        section.relocations.push(Relocation { offset: section.size + ahead as u64, kind, base, addend: value.number });
        Some(())
    }

    /// The address whose distance from a field, `ahead` bytes after the next one, is a given difference.
    pub fn as_distance_from(&self, ahead: usize, difference: Value) -> Option<Value> {
        let (section, next) = self.sections.next_place();
        let number = difference.number.wrapping_add(next + ahead as i64);
        (difference.less == Some(section)).then_some(Value { number, less: None, ..difference })
    }

    /// Says that the next bytes are instructions.
    pub fn note_instructions(&mut self) {
        self.note_contents(true);
        let alignment = self.target.nop_bytes().into();
        let section = self.sections.current();
        section.alignment = section.alignment.max(alignment);
    }

    pub(super) fn note_contents(&mut self, is_code: bool) {
        let section = self.sections.current();
        if section.code_changes.last().is_none_or(|&(_, was_code)| was_code != is_code) {
            section.code_changes.push((section.size, is_code));
        }
    }

    pub(super) fn section_directive(&mut self, directive: &str, arguments: &str) -> Option<()> {
        match directive {
            ".text" | ".data" | ".bss" | ".rodata" | ".tdata" | ".tbss" => {
                let subsection = if arguments.is_empty() { 0 } else { self.number(arguments)? };
                self.sections.enter(SectionHeader::named(directive), subsection);
            }
            ".subsection" => {
                let subsection = self.number(arguments)?;
                let current = self.sections.current();
                let follows_function = current.header.follows_function || current.chunk.is_some();
                let header = SectionHeader { follows_function, ..current.header.clone() };
                self.sections.enter(header, subsection);
            }
            ".section" | ".pushsection" => {
                let header = self.section_header(&split_arguments(arguments))?;
                if directive == ".pushsection" {
                    self.sections.pushed.push(self.sections.selected);
                }
                self.sections.enter(header, 0);
            }
            ".popsection" => self.sections.selected = self.sections.pushed.pop()?,
            ".previous" => self.sections.selected.reverse(),
            _ => return None,
        }
        Some(())
    }

    /// `name, "flags", @type`, and what the flags call for.
    fn section_header(&mut self, arguments: &[&str]) -> Option<SectionHeader> {
        let mut arguments = arguments.iter().copied().peekable();
        let name = arguments.next()?.trim_matches('"');
        if name.is_empty() || name.contains('\0') {
            return None;
        }
        let mut header = SectionHeader::named(name);
        let letters = arguments.next().map_or(Some(Vec::new()), text::string)?;
        for letter in &letters {
            header.flags |= match letter {
                b'a' => elf::SHF_ALLOC,
                b'w' => elf::SHF_WRITE,
                b'x' => elf::SHF_EXECINSTR,
                b'M' => elf::SHF_MERGE,
                b'S' => elf::SHF_STRINGS,
                b'T' => elf::SHF_TLS,
                b'e' => elf::SHF_EXCLUDE,
                b'R' => elf::SHF_GNU_RETAIN,
                b'G' | b'o' | b'?' => elf::SectionFlags(0),
                _ => return None,
            };
        }
        if let Some(kind) = arguments.next() {
            header.kind = self.section_kind(kind.trim_matches(['@', '%', '"']))?;
        }
        if letters.contains(&b'M') {
            header.entry_size = self.number(arguments.next()?)?.try_into().ok()?;
        }
        if letters.contains(&b'o') {
            header.linked = Some(self.value(arguments.next()?)?.base?);
        }
        if letters.contains(&b'G') {
            let name = text::name(arguments.next()?)?.into_owned();
            header.group = Some((name, arguments.next_if_eq(&"comdat").is_some()));
        } else if letters.contains(&b'?') {
            let current = self.sections.current();
            header.group.clone_from(&current.header.group);
            header.follows_function = current.header.follows_function || current.chunk.is_some();
        }
        if arguments.next_if_eq(&"unique").is_some() {
            header.unique = Some(self.number(arguments.next()?)?);
        }
        arguments.next().is_none().then_some(header)
    }

    fn section_kind(&mut self, name: &str) -> Option<elf::SectionType> {
        Some(match name {
            "progbits" => elf::SHT_PROGBITS,
            "nobits" => elf::SHT_NOBITS,
            "note" => elf::SHT_NOTE,
            "init_array" => elf::SHT_INIT_ARRAY,
            "fini_array" => elf::SHT_FINI_ARRAY,
            "preinit_array" => elf::SHT_PREINIT_ARRAY,
            // The lower numbers are those of the tables that only the writer makes.
            _ => elf::SectionType(u32::try_from(self.number(name)?).ok().filter(|&number| number >= elf::SHT_LOOS)?),
        })
    }
}
