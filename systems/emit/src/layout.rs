//! Gives every global a symbol, and places the functions with their pools and jump tables.

use std::borrow::Cow;
use std::ops::Range;

use clew_engine::{CallingConvention, Fault, GlobalId, Symbol};
use clew_machine::compiled::{CompiledFunction, MachineCode, Relocation, RelocationKind, Temperature};
use clew_machine::{Options, TargetModule};
use clew_module::{Global, Item, Linkage, Visibility};
use object::elf;
use rustc_hash::{FxHashMap, FxHashSet};

use super::image::{Definition, Fixup, Group, GroupId, Header, Image, ObjectSymbol, Place, SymbolId};
use super::sections::{Contents, group_of, symbol_name};
use super::symbols::{Symbols, global_symbol, needs_local_alias};
use super::{data, notes};

const JUMP_TABLE_ENTRY_BYTES: u8 = 4;

/// A function whose code is in the image.
pub struct PlacedFunction {
    pub id: GlobalId,
    pub start: Place,
    /// The function itself, then its outlined bodies.
    pub fragments: Vec<Range<u32>>,
    pub symbols: Symbols,
    /// Where its code names a function, ahead of a direct call to it.
    pub callee_fetches: Vec<(u32, Symbol)>,
    /// What is left to write. The code, the pool and the jump tables are gone from it.
    pub compiled: CompiledFunction,
}

impl PlacedFunction {
    /// The size of its code, without its outlined bodies.
    pub fn size(&self) -> u32 {
        self.fragments[0].end
    }

    /// The changes of the unwind rules within one of its fragments.
    pub(super) fn unwind_rows_of(&self, fragment: &Range<u32>) -> &[(u32, clew_engine::generic::Unwind)] {
        let rows = &self.compiled.unwind_rows;
        let [first, end] =
            [fragment.start, fragment.end].map(|offset| rows.partition_point(|&(from, _)| from < offset));
        &rows[first..end]
    }

    /// The size of its code and its outlined bodies.
    pub fn size_with_bodies(&self) -> u32 {
        self.fragments[self.fragments.len() - 1].end
    }
}

/// Makes an image of all that the program loads, apart from tables about the code.
pub(super) fn lay_out<'module>(
    module: &'module TargetModule,
    options: &Options,
    functions: Vec<(GlobalId, CompiledFunction)>,
) -> Result<(Image<'module>, Vec<PlacedFunction>), Fault> {
    let mut layout = Layout::new(module, options)?;
    layout.image.section(Contents::Code.header());
    let mut placed = Vec::with_capacity(functions.len());
    for (id, compiled) in functions {
        placed.push(layout.place(id, compiled)?);
    }
    layout.define_lost_block_addresses();
    data::place_data(&mut layout.image, module, options)?;
    layout.define_local_aliases();
    layout.add_groups();
    if !options.is_for_jit {
        notes::add_notes(&mut layout.image, module);
    }
    Ok((layout.image, placed))
}

struct Layout<'module, 'options> {
    module: &'module TargetModule,
    options: &'options Options,
    image: Image<'module>,
    symbols_by_name: FxHashMap<Cow<'module, [u8]>, SymbolId>,
    constants: FxHashMap<(Option<GroupId>, Vec<u8>), SymbolId>,
    local_aliases: FxHashMap<GlobalId, SymbolId>,
    outlined_count: usize,
}

impl<'module, 'options> Layout<'module, 'options> {
    fn new(module: &'module TargetModule, options: &'options Options) -> Result<Self, Fault> {
        let mut symbols = module.globals.iter().map(|global| declare(module, global)).collect::<Result<Vec<_>, _>>()?;
        let named = symbols.iter().enumerate().filter(|(_, symbol)| !symbol.name.is_empty());
        let symbols_by_name = named.map(|(index, symbol)| (symbol.name.clone(), SymbolId::new(index))).collect();
        let label = |_| ObjectSymbol::local(Vec::new(), elf::STT_NOTYPE, Definition::Undefined);
        symbols.extend(module.block_addresses.iter().map(label));
        let image = Image::new(module.target.description(), &module.file_name, symbols);
        Ok(Self {
            module,
            options,
            image,
            symbols_by_name,
            constants: FxHashMap::default(),
            local_aliases: FxHashMap::default(),
            outlined_count: 0,
        })
    }

    fn place(&mut self, id: GlobalId, mut compiled: CompiledFunction) -> Result<PlacedFunction, Fault> {
        let global = self.module.global(id);
        let fragments: Vec<_> = compiled.fragments().collect();
        let MachineCode { bytes, relocations } = std::mem::take(&mut compiled.code);
        let size = bytes.len() as u32;
        let start = self.place_code(id, bytes, &compiled);
        let symbols = Symbols {
            externals: self.externals(global, &compiled)?,
            pool: compiled.pool.drain(..).map(|bytes| self.constant(global, bytes)).collect(),
            jump_tables: compiled.jump_tables.drain(..).map(|table| self.jump_table(global, start, &table)).collect(),
            fragments: self.define_fragments(id, start, &fragments),
        };
        for &(index, offset) in &compiled.block_addresses {
            let symbol = symbols.get(self.module, Symbol::BlockAddress(index));
            self.image[symbol].definition = Definition::At(start.plus(offset));
        }
        self.add_mapping_symbols(start, prefix_of(global).len() as u64, &relocations, size);
        let mut callee_fetches = Vec::new();
        for relocation in relocations {
            if relocation.is_callee {
                callee_fetches.push((relocation.offset, relocation.symbol));
            }
            self.relocate_code(start, &symbols, relocation);
        }
        Ok(PlacedFunction { id, start, fragments, symbols, callee_fetches, compiled })
    }

    fn relocate_code(&mut self, start: Place, symbols: &Symbols, relocation: Relocation) {
        let symbol = match relocation.symbol {
            Symbol::Global(id) if let Some(alias) = self.local_alias(id) => alias,
            symbol => symbols.get(self.module, symbol),
        };
        let mut kind = relocation.kind;
        // The code expects an external's whole address in the GOT. For a local symbol, such as a piece defines,
        // `R_MIPS_GOT16` would give only its page.
        if matches!(relocation.symbol, Symbol::External(_))
            && self.image.machine.elf.machine == elf::EM_MIPS.0
            && kind.0 == elf::R_MIPS_GOT16.0
            && self.image[symbol].binding == elf::STB_LOCAL
        {
            kind = RelocationKind(elf::R_MIPS_GOT_DISP.0);
        }
        let offset = start.plus(relocation.offset).offset;
        let fixup = Fixup { offset, kind, symbol, addend: relocation.addend, field_bytes: None };
        self.image.relocate(start.section, fixup);
    }

    /// The symbol for each [`Symbol::External`]. One that a piece of the function defines is a local one of its own.
    fn externals(&mut self, owner: &Global, compiled: &CompiledFunction) -> Result<Vec<SymbolId>, Fault> {
        let labels = compiled.pieces.iter().flat_map(|piece| &piece.labels);
        let defined: FxHashSet<Symbol> = labels.map(|&(_, symbol)| symbol).collect();
        let mut symbols = Vec::with_capacity(compiled.externals.len());
        for (name, index) in compiled.externals.iter().zip(0..) {
            if name.is_empty() || name.contains('\0') {
                return Err(Fault::input(owner.position, "the name of a symbol can't be empty or hold a zero byte"));
            }
            symbols.push(if defined.contains(&Symbol::External(index)) {
                let label = ObjectSymbol::local(name.as_bytes().to_vec(), elf::STT_OBJECT, Definition::Undefined);
                self.image.add_symbol(label)
            } else {
                self.external(name)
            });
        }
        Ok(symbols)
    }

    fn place_code(&mut self, id: GlobalId, bytes: Vec<u8>, compiled: &CompiledFunction) -> Place {
        let global = self.module.global(id);
        let family = compiled.temperature.map(|temperature| match temperature {
            Temperature::Hot => "hot".as_bytes(),
            Temperature::Cold => "unlikely".as_bytes(),
        });
        let section = self.image.section(Contents::Code.header_of(id, global, family, self.options.function_sections));
        let alignment = global.alignment.map_or(1, u64::from).max(1 << compiled.alignment_log2);
        // The prefix ends where the code starts, so the padding goes before it.
        let prefix = prefix_of(global);
        let prefix_end = self.image[section].size + prefix.len() as u64;
        let mut lead = Vec::new();
        self.module.target.encode_padding((prefix_end.next_multiple_of(alignment) - prefix_end) as usize, &mut lead);
        lead.extend_from_slice(prefix);
        self.image.append(section, lead, 1);
        self.image.append(section, bytes, alignment)
    }

    /// Marks the start of a section as code, and the data before and within a function.
    fn add_mapping_symbols(&mut self, start: Place, prefix_bytes: u64, relocations: &[Relocation], size: u32) {
        let Some(mapping) = &self.image.machine.elf.mapping_symbols else { return };
        let mut changes = Vec::new();
        if prefix_bytes != 0 {
            changes.push((mapping.data, Place { offset: start.offset - prefix_bytes, ..start }));
        }
        if prefix_bytes != 0 || start.offset == 0 && size != 0 {
            changes.push((mapping.code, start));
        }
        for word in relocations.iter().filter(|relocation| mapping.data_words.contains(&relocation.kind)) {
            changes.extend([(mapping.data, start.plus(word.offset)), (mapping.code, start.plus(word.offset + 4))]);
        }
        for (name, place) in changes {
            self.image.add_symbol(ObjectSymbol::local(name.as_bytes(), elf::STT_NOTYPE, Definition::At(place)));
        }
    }

    /// The nameless symbol by which code must name a global, if it must. It is defined once the global is.
    fn local_alias(&mut self, id: GlobalId) -> Option<SymbolId> {
        if self.image.machine.elf.always_uses_got || !needs_local_alias(self.module, self.options, id) {
            return None;
        }
        let undefined = || ObjectSymbol::local(Vec::new(), elf::STT_NOTYPE, Definition::Undefined);
        Some(*self.local_aliases.entry(id).or_insert_with(|| self.image.add_symbol(undefined())))
    }

    fn define_local_aliases(&mut self) {
        for (&id, &alias) in &self.local_aliases {
            let ObjectSymbol { kind, definition, .. } = self.image[global_symbol(id)];
            self.image[alias].kind = kind;
            self.image[alias].definition = definition;
        }
    }

    fn define_fragments(&mut self, id: GlobalId, start: Place, fragments: &[Range<u32>]) -> Vec<SymbolId> {
        let mut symbols = vec![global_symbol(id)];
        for _ in 1..fragments.len() {
            // Debuggers know this prefix, and step through such functions.
            let name = format!("OUTLINED_FUNCTION_{}", self.outlined_count).into_bytes();
            self.outlined_count += 1;
            symbols.push(self.image.add_symbol(ObjectSymbol::local(name, elf::STT_FUNC, Definition::Undefined)));
        }
        for (&symbol, fragment) in symbols.iter().zip(fragments) {
            self.image[symbol].definition = Definition::At(start.plus(fragment.start));
            self.image[symbol].size = fragment.len() as u64;
        }
        symbols
    }

    fn external(&mut self, name: &str) -> SymbolId {
        if let Some(&symbol) = self.symbols_by_name.get(name.as_bytes()) {
            return symbol;
        }
        let symbol = self.image.external(name);
        self.symbols_by_name.insert(name.as_bytes().to_vec().into(), symbol);
        symbol
    }

    fn constant(&mut self, owner: &Global, mut bytes: Vec<u8>) -> SymbolId {
        let size = bytes.len().next_power_of_two();
        bytes.resize(size, 0);
        *self.constants.entry((group_of(owner), bytes)).or_insert_with_key(|(group, bytes)| {
            let section = self.image.section(Header { group: *group, ..Contents::of_constant(size as u64).header() });
            let place = self.image.append(section, bytes.clone(), size as u64);
            self.image.label(place)
        })
    }

    fn jump_table(&mut self, owner: &Global, start: Place, targets: &[u32]) -> SymbolId {
        // A table in a shared section would keep its function from being collected.
        let wants_own_section = self.options.function_sections || owner.section.is_some();
        let section = self.image.section(Contents::ReadOnly.header_for(owner, None, wants_own_section));
        let entry_bytes = u64::from(JUMP_TABLE_ENTRY_BYTES);
        let table = self.image.allocate(section, targets.len() as u64 * entry_bytes, entry_bytes);
        let mut labels = FxHashMap::default();
        for (index, &target) in targets.iter().enumerate() {
            let label = *labels.entry(target).or_insert_with(|| self.image.label(start.plus(target)));
            // The linker subtracts the entry's address, so add back its distance from the table's.
            let distance = index as u64 * entry_bytes;
            self.image.point_to(table.plus(distance), JUMP_TABLE_ENTRY_BYTES, true, (label, distance as i64));
        }
        self.image.label(table)
    }

    /// Nothing can jump to a block that was erased, so any address that isn't null will do for it.
    fn define_lost_block_addresses(&mut self) {
        for (index, &function) in self.module.block_addresses.iter().enumerate() {
            let symbol = Symbols::default().get(self.module, Symbol::BlockAddress(index as u32));
            if matches!(self.image[symbol].definition, Definition::Undefined) {
                self.image[symbol].definition = self.image[global_symbol(function)].definition;
            }
        }
    }

    fn add_groups(&mut self) {
        let mut members = vec![None; self.module.comdats.len()];
        for section in &self.image.sections {
            if let Some(group) = section.header.group {
                members[group.index()].get_or_insert(section.symbol);
            }
        }
        for (comdat, member) in self.module.comdats.iter().zip(members) {
            let name = comdat.name.strip_prefix(b"\x01").unwrap_or(&comdat.name);
            let namesake = self.symbols_by_name.get(name).copied().filter(|&symbol| self.image[symbol].is_listed());
            let signature = namesake.unwrap_or_else(|| {
                let definition = member.map_or(Definition::Undefined, |member| self.image[member].definition);
                self.image.add_symbol(ObjectSymbol::local(name, elf::STT_NOTYPE, definition))
            });
            self.image.groups.push(Group { signature, deduplicates: comdat.deduplicates });
        }
    }
}

fn prefix_of(global: &Global) -> &[u8] {
    global.as_function().map_or(&[], |item| &item.prefix)
}

/// A global's symbol, undefined so far.
fn declare<'module>(module: &TargetModule, global: &'module Global) -> Result<ObjectSymbol<'module>, Fault> {
    let comdat = global.comdat.map(|index| &module.comdats[index].name);
    if [Some(&global.name), global.section.as_ref(), comdat].into_iter().flatten().any(|name| name.contains(&0)) {
        return Err(Fault::input(global.position, "the name of a symbol, section or comdat can't hold a zero byte"));
    }
    let kind = match global.item {
        _ if global.thread_local.is_some() => elf::STT_TLS,
        _ if !global.is_definition() => elf::STT_NOTYPE,
        Item::Function(_) | Item::Alias { is_function: true, .. } => elf::STT_FUNC,
        Item::Variable(_) | Item::Alias { .. } => elf::STT_OBJECT,
        Item::IndirectFunction { .. } => elf::STT_GNU_IFUNC,
    };
    let binding = match global.linkage {
        Linkage::Private | Linkage::Internal => elf::STB_LOCAL,
        Linkage::Weak | Linkage::ExternalWeak => elf::STB_WEAK,
        Linkage::External | Linkage::Common | Linkage::AvailableExternally | Linkage::Appending => elf::STB_GLOBAL,
    };
    let visibility = match global.visibility {
        Visibility::Default => elf::STV_DEFAULT,
        Visibility::Hidden => elf::STV_HIDDEN,
        Visibility::Protected => elf::STV_PROTECTED,
    };
    let name = if global.linkage == Linkage::Private { &[] } else { symbol_name(global) };
    let flags = symbol_flags(module, global);
    Ok(ObjectSymbol { binding, visibility, flags, ..ObjectSymbol::local(name, kind, Definition::Undefined) })
}

/// Marks a function that the loader mustn't bind lazily, since that would destroy registers that it preserves.
fn symbol_flags(module: &TargetModule, global: &Global) -> elf::SymbolOther {
    let named = if let Item::Alias { target, .. } = global.item { module.global(target) } else { global };
    let is_variant =
        named.as_function().is_some_and(|item| item.prototype.convention == CallingConvention::AARCH64_VECTOR);
    if is_variant { elf::STO_AARCH64_VARIANT_PCS } else { elf::SymbolOther(0) }
}
