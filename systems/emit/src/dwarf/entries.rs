//! Holds the debugging information entries of all units, and writes `.debug_info` and `.debug_abbrev`.
//!
//! gimli's own tree takes an allocation and some 400 bytes for an entry, and three passes to write. Here an entry is
//! 20 bytes and an attribute 16, and one pass does, since a reference has a fixed size and is filled in afterwards.

use gimli::{DwAt, DwForm, DwTag, Encoding, SectionId};
use rustc_hash::FxHashMap;

use super::bytecode::Bytecode;
use super::lists::Lists;
use crate::image::SymbolId;
use crate::relocated::Contents;

clew_engine::index_type! {
    /// An entry of any unit.
    pub(super) EntryId
}
clew_engine::index_type! {
    /// An attribute of any entry.
    AttributeId
}

/// The value of an attribute.
pub(super) enum Value {
    Flag,
    Unsigned(u64),
    Signed(i64),
    /// A length of code.
    Length(u32),
    Block(Vec<u8>),
    Expression(Bytecode),
    /// A symbol plus an addend; none for address 0.
    Address(Option<(SymbolId, i64)>),
    /// An offset in `.debug_str`.
    String(usize),
    /// An offset in the section that the attribute's name implies.
    Offset(usize),
    /// An entry of the same unit.
    Link(EntryId),
    /// An entry of another unit.
    FarLink(EntryId),
}

struct Record {
    tag: DwTag,
    first_attribute: Option<AttributeId>,
    first_child: Option<EntryId>,
    last_child: Option<EntryId>,
    next_sibling: Option<EntryId>,
}

struct Attribute {
    name: DwAt,
    form: DwForm,
    next: Option<AttributeId>,
    /// By form: the number or offset itself, an entry's index, an index into `addresses`, or the start and
    /// the end of some `blocks` as its halves.
    payload: u64,
}

pub(super) struct Entries {
    encoding: Encoding,
    records: Vec<Record>,
    attributes: Vec<Attribute>,
    addresses: Vec<Option<(SymbolId, i64)>>,
    blocks: Contents,
}

impl Entries {
    pub fn new(encoding: Encoding) -> Self {
        Self {
            encoding,
            records: Vec::new(),
            attributes: Vec::new(),
            addresses: Vec::new(),
            blocks: Contents::default(),
        }
    }

    /// Makes room for about that many more entries, so that the tables needn't be copied as they grow.
    pub fn reserve(&mut self, entries: usize) {
        self.records.reserve(entries);
        self.attributes.reserve(3 * entries);
    }

    /// Adds the last child of `parent`, or else the root of a unit.
    pub fn add(&mut self, parent: Option<EntryId>, tag: DwTag) -> EntryId {
        let id = EntryId::new(self.records.len());
        self.records.push(Record {
            tag,
            first_attribute: None,
            first_child: None,
            last_child: None,
            next_sibling: None,
        });
        if let Some(parent) = parent {
            match self.records[parent.index()].last_child.replace(id) {
                Some(elder) => self.records[elder.index()].next_sibling = Some(id),
                None => self.records[parent.index()].first_child = Some(id),
            }
        }
        id
    }

    /// Adds an attribute, or changes it if the entry has it.
    #[inline]
    pub fn set(&mut self, entry: EntryId, name: DwAt, value: Value) {
        let (form, payload) = self.store(value);
        self.attach(entry, name, form, payload);
    }

    /// How far into its unit the first child of a root is. The root's attributes must all be there.
    pub fn offset_of_first_child(&self, root: EntryId) -> u64 {
        let mut writer = Writer::new(self);
        writer.begin_unit();
        writer.entry(root);
        writer.info.bytes.len() as u64
    }

    /// The contents of `.debug_info` and of `.debug_abbrev`, and where each unit starts.
    pub fn write(&self, roots: impl Iterator<Item = EntryId>) -> ([(SectionId, Contents); 2], Vec<u32>) {
        let mut writer = Writer::new(self);
        writer.info.bytes.reserve(3 * self.attributes.len());
        let mut starts = Vec::new();
        for root in roots {
            writer.unit(root);
            starts.push(writer.unit_start);
        }
        writer.fill_links();
        ([(SectionId::DebugAbbrev, writer.abbreviations), (SectionId::DebugInfo, writer.info)], starts)
    }

    #[inline]
    fn store(&mut self, value: Value) -> (DwForm, u64) {
        let since_4 = |new, old| if self.encoding.version >= 4 { new } else { old };
        let mut block = |code: Bytecode| {
            let start = self.blocks.bytes.len() as u64;
            self.blocks.unsigned(code.as_bytes().len() as u64);
            code.append_to(&mut self.blocks, self.encoding.address_size);
            start << 32 | self.blocks.bytes.len() as u64
        };
        match value {
            Value::Flag => (since_4(gimli::DW_FORM_flag_present, gimli::DW_FORM_flag), 1),
            Value::Unsigned(number) => (gimli::DW_FORM_udata, number),
            Value::Signed(number) => (gimli::DW_FORM_sdata, number as u64),
            Value::Length(bytes) => (gimli::DW_FORM_data4, bytes.into()),
            Value::Block(bytes) => (gimli::DW_FORM_block, block(Bytecode::of(&bytes))),
            Value::Expression(code) => (since_4(gimli::DW_FORM_exprloc, gimli::DW_FORM_block), block(code)),
            Value::Address(address) => {
                self.addresses.push(address);
                (gimli::DW_FORM_addr, self.addresses.len() as u64 - 1)
            }
            Value::String(offset) => (gimli::DW_FORM_strp, offset as u64),
            Value::Offset(offset) => (gimli::DW_FORM_sec_offset, offset as u64),
            Value::Link(entry) => (gimli::DW_FORM_ref4, entry.index() as u64),
            Value::FarLink(entry) => (gimli::DW_FORM_ref_addr, entry.index() as u64),
        }
    }

    fn attach(&mut self, entry: EntryId, name: DwAt, form: DwForm, payload: u64) {
        let fresh = AttributeId::new(self.attributes.len());
        let mut id = *self.records[entry.index()].first_attribute.get_or_insert(fresh);
        while id != fresh {
            let attribute = &mut self.attributes[id.index()];
            if attribute.name == name {
                attribute.form = form;
                attribute.payload = payload;
                return;
            }
            id = *attribute.next.get_or_insert(fresh);
        }
        self.attributes.push(Attribute { name, form, next: None, payload });
    }

    fn attributes_of(&self, entry: EntryId) -> impl Iterator<Item = &Attribute> {
        let at = |id: Option<AttributeId>| Some(&self.attributes[id?.index()]);
        std::iter::successors(at(self.records[entry.index()].first_attribute), move |attribute| at(attribute.next))
    }
}

/// A reference that waits for its target's offset.
struct Link {
    at: u32,
    target: EntryId,
    /// Where its unit starts, or for a reference across units the index of its relocation.
    base: u32,
    is_far: bool,
}

struct Writer<'entries> {
    entries: &'entries Entries,
    info: Contents,
    abbreviations: Contents,
    unit_start: u32,
    /// The current unit's abbreviations: the tag, whether there are children, then each name and form.
    codes: FxHashMap<Vec<u16>, u64>,
    shape: Vec<u16>,
    /// By entry, from the start of the section.
    offsets: Vec<u32>,
    links: Vec<Link>,
}

impl<'entries> Writer<'entries> {
    fn new(entries: &'entries Entries) -> Self {
        let (info, abbreviations, codes, shape, offsets, links) = Default::default();
        Self { entries, info, abbreviations, unit_start: 0, codes, shape, offsets, links }
    }

    fn unit(&mut self, root: EntryId) {
        self.offsets.resize(self.entries.records.len(), 0);
        self.begin_unit();
        // What comes after the children of each open entry.
        let mut resumptions = Vec::new();
        let mut next = Some(root);
        loop {
            let Some(id) = next else {
                let Some(resumption) = resumptions.pop() else { break };
                self.info.bytes.push(0);
                next = resumption;
                continue;
            };
            self.offsets[id.index()] = self.info.bytes.len() as u32;
            self.entry(id);
            let record = &self.entries.records[id.index()];
            resumptions.extend(record.first_child.map(|_| record.next_sibling));
            next = record.first_child.or(record.next_sibling);
        }
        self.abbreviations.bytes.push(0);
        self.info.state_length(self.unit_start as usize);
    }

    fn begin_unit(&mut self) {
        let Encoding { version, address_size, .. } = self.entries.encoding;
        self.unit_start = self.info.bytes.len() as u32;
        self.codes.clear();
        self.info.number(0, 4);
        self.info.number(version.into(), 2);
        if version >= 5 {
            self.info.bytes.extend([gimli::DW_UT_compile.0, address_size]);
        }
        self.info.offset(SectionId::DebugAbbrev, self.abbreviations.bytes.len() as u64, 4);
        if version < 5 {
            self.info.bytes.push(address_size);
        }
    }

    fn entry(&mut self, id: EntryId) {
        let code = self.abbreviation(id);
        self.info.unsigned(code);
        for attribute in self.entries.attributes_of(id) {
            self.attribute(attribute);
        }
    }

    fn abbreviation(&mut self, id: EntryId) -> u64 {
        let record = &self.entries.records[id.index()];
        let is_old = self.entries.encoding.version < 4;
        self.shape.clear();
        self.shape.extend([record.tag.0, record.first_child.is_some().into()]);
        for &Attribute { name, form, .. } in self.entries.attributes_of(id) {
            let form = if is_old && form == gimli::DW_FORM_sec_offset { gimli::DW_FORM_data4 } else { form };
            self.shape.extend([name.0, form.0]);
        }
        if let Some(&code) = self.codes.get(&self.shape) {
            return code;
        }
        let code = self.codes.len() as u64 + 1;
        self.codes.insert(self.shape.clone(), code);
        self.abbreviations.unsigned(code);
        for &number in self.shape.iter().chain(&[0, 0]) {
            self.abbreviations.unsigned(number.into());
        }
        code
    }

    #[inline]
    fn attribute(&mut self, &Attribute { name, form, payload, .. }: &Attribute) {
        let info = &mut self.info;
        let encoding = self.entries.encoding;
        let at = info.bytes.len() as u32;
        let target = EntryId::new(payload as usize);
        match form {
            gimli::DW_FORM_flag => info.bytes.push(1),
            gimli::DW_FORM_udata => info.unsigned(payload),
            gimli::DW_FORM_sdata => info.signed(payload as i64),
            gimli::DW_FORM_data4 => info.number(payload, 4),
            gimli::DW_FORM_block | gimli::DW_FORM_exprloc => {
                info.append_part(&self.entries.blocks, (payload >> 32) as u32..payload as u32);
            }
            gimli::DW_FORM_addr => match self.entries.addresses[payload as usize] {
                Some(address) => info.address(address, encoding.address_size),
                None => info.number(0, encoding.address_size),
            },
            gimli::DW_FORM_strp => info.offset(SectionId::DebugStr, payload, 4),
            gimli::DW_FORM_sec_offset => info.offset(section_of(name, encoding), payload, 4),
            gimli::DW_FORM_ref4 => {
                self.links.push(Link { at, target, base: self.unit_start, is_far: false });
                info.number(0, 4);
            }
            gimli::DW_FORM_ref_addr => {
                self.links.push(Link { at, target, base: info.relocations.len() as u32, is_far: true });
                info.offset(SectionId::DebugInfo, 0, if encoding.version == 2 { encoding.address_size } else { 4 });
            }
            _ => debug_assert_eq!(form, gimli::DW_FORM_flag_present),
        }
    }

    fn fill_links(&mut self) {
        for &Link { at, target, base, is_far } in &self.links {
            let offset = self.offsets[target.index()];
            if is_far {
                self.info.relocations[base as usize].addend = offset.into();
            } else {
                self.info.bytes[at as usize..][..4].copy_from_slice(&(offset - base).to_le_bytes());
            }
        }
    }
}

/// The section that an attribute's offset is in.
fn section_of(name: DwAt, encoding: Encoding) -> SectionId {
    match name {
        gimli::DW_AT_stmt_list => SectionId::DebugLine,
        gimli::DW_AT_ranges => Lists::Ranges.section(encoding),
        _ => Lists::Locations.section(encoding),
    }
}
