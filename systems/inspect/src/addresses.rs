//! One address space for a file, and the names of places in it.
//!
//! A linked file has its addresses. For an object this does a linker's work: it puts the loaded sections one after
//! another, and gives each reference to an undefined symbol an address beyond them.

use std::cell::RefCell;
use std::collections::BTreeMap;

use object::{
    Architecture, File, Object, ObjectKind, ObjectSection, ObjectSymbol, ObjectSymbolTable, Relocation, RelocationKind,
    RelocationTarget, Section, SectionFlags, SectionIndex, SectionKind, Symbol, SymbolKind, elf,
};
use rustc_hash::FxHashMap;

/// Not zero, which is what a linker leaves for a symbol that it discarded or didn't resolve.
const FIRST_ADDRESS: u64 = 0x1000;

pub(super) struct Addresses {
    /// In an object, where each loaded section is put.
    bases: FxHashMap<SectionIndex, u64>,
    sections: Regions,
    symbols: Regions,
    /// The bits of a function's address that say where it is. On ARM the lowest selects Thumb.
    code_mask: u64,
    /// The address of the first of `undefined`.
    end: u64,
    /// What each reference to an undefined symbol is called.
    undefined: RefCell<Vec<String>>,
}

/// By their first addresses.
type Regions = BTreeMap<u64, Region>;

struct Region {
    name: String,
    size: u64,
    is_code: bool,
}

impl Addresses {
    pub fn of(file: &File) -> Self {
        let code_mask = if file.architecture() == Architecture::Arm { !1 } else { !0 };
        let (bases, sections, symbols, undefined) = Default::default();
        let mut addresses = Self { bases, sections, symbols, code_mask, end: FIRST_ADDRESS, undefined };
        for section in file.sections().filter(is_loaded) {
            addresses.add_section(file, &section);
        }
        addresses.add_symbols(file);
        addresses
    }

    /// What an address is called: `symbol`, `symbol+8`, `.section+8` or a number.
    pub fn name(&self, address: u64) -> String {
        let undefined = self.undefined.borrow();
        if let Some(name) = address.checked_sub(self.end).and_then(|index| undefined.get(index as usize)) {
            return name.clone();
        }
        match find(&self.symbols, address).or_else(|| find(&self.sections, address)) {
            Some((region, offset)) => with_offset(&region.name, offset as i64),
            None => format!("{address:#x}"),
        }
    }

    /// What a pointer to a function is called.
    pub fn function_name(&self, pointer: u64) -> String {
        self.name(if self.code_at(pointer).is_some() { pointer & self.code_mask } else { pointer })
    }

    /// The function that holds a byte of code, or else its section, and the byte's offset in that.
    pub fn code_at(&self, address: u64) -> Option<(&str, u64)> {
        let section = find(&self.sections, address).filter(|(section, _)| section.is_code)?;
        let (region, offset) = find(&self.symbols, address).unwrap_or(section);
        Some((&region.name, offset))
    }

    /// Fills in the addresses in a section's bytes. Fails if a relocation names what isn't there.
    pub fn relocate(&self, file: &File, section: &Section, bytes: &mut [u8]) -> Option<()> {
        if file.kind() == ObjectKind::Relocatable {
            for (offset, relocation) in
                section.relocations().filter(|(_, relocation)| relocation.kind() == RelocationKind::Absolute)
            {
                let symbol = symbol_of(&relocation, file.symbol_table())?;
                self.apply(&relocation, symbol, field(bytes, offset, relocation.size() / 8)?);
            }
        } else if is_loaded(section) {
            // What the dynamic linker would do, with the file at address zero.
            for (address, relocation) in file.dynamic_relocations().into_iter().flatten() {
                if let Some(offset) = address.checked_sub(section.address()).filter(|&offset| offset < section.size()) {
                    let symbol = symbol_of(&relocation, file.dynamic_symbol_table())?;
                    self.apply(&relocation, symbol, field(bytes, offset, if file.is_64() { 8 } else { 4 })?);
                }
            }
        }
        Some(())
    }

    fn apply(&self, relocation: &Relocation, symbol: Option<Symbol>, field: &mut [u8]) {
        let mut implicit = [0; 8];
        if relocation.has_implicit_addend() {
            implicit[..field.len()].copy_from_slice(field);
        }
        let addend = relocation.addend().wrapping_add(i64::from_le_bytes(implicit));
        let value = match symbol {
            Some(symbol) if symbol.section_index().is_none() => {
                let mut undefined = self.undefined.borrow_mut();
                undefined.push(with_offset(&name_of(&symbol), addend));
                self.end.wrapping_add(undefined.len() as u64 - 1)
            }
            symbol => symbol.map_or(0, |symbol| self.address_of(&symbol)).wrapping_add_signed(addend),
        };
        field.copy_from_slice(&value.to_le_bytes()[..field.len()]);
    }

    fn address_of(&self, symbol: &Symbol) -> u64 {
        let base = symbol.section_index().and_then(|index| self.bases.get(&index));
        symbol.address().wrapping_add(base.copied().unwrap_or(0))
    }

    fn add_section(&mut self, file: &File, section: &Section) {
        let mut start = section.address();
        if file.kind() == ObjectKind::Relocatable {
            start = self.end;
            self.bases.insert(section.index(), start);
        }
        // The gap keeps the end of one section from being the start of the next, and addresses even.
        self.end = self.end.max(start.saturating_add(section.size()).saturating_add(2) & !1);
        let name = String::from_utf8_lossy(section.name_bytes().unwrap_or_default()).into_owned();
        if section.size() > 0 && section.kind() != SectionKind::UninitializedTls {
            let is_code = section.kind() == SectionKind::Text;
            self.sections.insert(start, Region { name, size: section.size(), is_code });
        }
    }

    fn add_symbols(&mut self, file: &File) {
        let is_named = |symbol: &Symbol| {
            matches!(symbol.kind(), SymbolKind::Text | SymbolKind::Data) && symbol.section_index().is_some()
        };
        let mut symbols: Vec<_> = file.symbols().chain(file.dynamic_symbols()).filter(is_named).collect();
        // Of several at one address the first counts, and an empty one may only mark where the next starts.
        symbols.sort_by_key(|symbol| (symbol.size() == 0, symbol.is_local()));
        let mut uses = FxHashMap::<String, u32>::default();
        for symbol in symbols {
            let is_code = symbol.kind() == SymbolKind::Text;
            let address = self.address_of(&symbol) & if is_code { self.code_mask } else { !0 };
            self.symbols.entry(address).or_insert_with(|| {
                *uses.entry(name_of(&symbol)).or_default() += 1;
                Region { name: name_of(&symbol), size: symbol.size().max(1), is_code }
            });
        }
        for (address, symbol) in self.symbols.iter_mut().filter(|(_, symbol)| uses[&symbol.name] > 1) {
            symbol.name = format!("{}@{address:#x}", symbol.name);
        }
    }
}

fn find(regions: &Regions, address: u64) -> Option<(&Region, u64)> {
    let (start, region) = regions.range(..=address).next_back()?;
    Some((region, address - start)).filter(|&(_, offset)| offset < region.size)
}

fn is_loaded(section: &Section) -> bool {
    matches!(section.flags(), SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(elf::SHF_ALLOC))
}

/// The symbol that a relocation names, if any; or nothing at all if the table lacks it.
fn symbol_of<'data, 'file>(
    relocation: &Relocation,
    table: Option<object::SymbolTable<'data, 'file>>,
) -> Option<Option<Symbol<'data, 'file>>> {
    match relocation.target() {
        RelocationTarget::Symbol(index) => table?.symbol_by_index(index).ok().map(Some),
        _ => Some(None),
    }
}

fn field(bytes: &mut [u8], offset: u64, size: u8) -> Option<&mut [u8]> {
    bytes.get_mut(usize::try_from(offset).ok()?..)?.get_mut(..usize::from(size.min(8)))
}

fn name_of(symbol: &Symbol) -> String {
    String::from_utf8_lossy(symbol.name_bytes().unwrap_or_default()).into_owned()
}

fn with_offset(name: &str, offset: i64) -> String {
    if offset == 0 { name.to_owned() } else { format!("{name}{offset:+}") }
}
