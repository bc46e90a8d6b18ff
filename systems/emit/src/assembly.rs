//! Adds to an image what the module's assembly has besides the bytes of its statements: sections, symbols,
//! relocations and unwind rules.
//!
//! The module-level text and the statements are assembled once more as one text, in the order of the functions, so that
//! each sees the labels and the conditions of the others.

use clew_engine::{Fault, GlobalId};
use clew_machine::assembler::{self, Base, Chunk, Context, Frame, Meaning, Unit, Value, Version};
use clew_machine::{Options, TargetModule};
use object::elf;
use rustc_hash::{FxHashMap, FxHashSet};

use super::image::{Definition, Fixup, Group, GroupId, Header, Image, ObjectSymbol, Place, SymbolId};
use super::layout::PlacedFunction;
use super::symbols::needs_local_alias;

/// Unwind rules that assembly states.
pub(super) struct PlacedFrame {
    pub frame: Frame,
    /// That of the frame's section.
    pub start: Place,
    /// The personality routine and the exception table, each with the encoding of its pointer.
    pub pointers: [Option<(gimli::DwEhPe, (SymbolId, i64))>; 2],
}

struct Merger<'work, 'module> {
    image: &'work mut Image<'module>,
    module: &'module TargetModule,
    options: &'work Options,
    unit: &'work Unit,
    chunks: &'work [&'work Chunk],
    /// The code of each inline chunk, and its size.
    sites: Vec<Option<(Place, u64)>>,
    by_name: FxHashMap<Vec<u8>, SymbolId>,
    /// Where each of the unit's sections is, and which symbol each of its own is, once that is needed.
    starts: Vec<Place>,
    symbols: Vec<Option<SymbolId>>,
    /// Those among them that the text makes weak.
    weak: FxHashSet<SymbolId>,
}

pub(super) fn add_assembly<'module>(
    image: &mut Image<'module>,
    module: &'module TargetModule,
    options: &Options,
    functions: &[PlacedFunction],
) -> Result<Vec<PlacedFrame>, Fault> {
    let own = Chunk::of_module(module);
    let statements = || {
        functions
            .iter()
            .flat_map(|function| function.compiled.statements.iter().map(move |statement| (function, statement)))
    };
    if own.is_none() && statements().all(|(_, statement)| statement.is_whole) {
        return Ok(Vec::new());
    }
    let chunks: Vec<&Chunk> = own.iter().chain(statements().map(|(_, statement)| &statement.chunk)).collect();
    let inline = statements()
        .map(|(function, statement)| Some((function.start.plus(statement.code.start), statement.code.len() as u64)));
    let sites = own.iter().map(|_| None).chain(inline).collect();
    let mut unit = assembler::assemble(&chunks, &module.target, &Context::new(options.include_folders.clone()))?;
    let frames = std::mem::take(&mut unit.frames);
    let (by_name, symbols) = (names(image, module), vec![None; unit.symbols.len()]);
    let mut merger = Merger {
        image,
        module,
        options,
        unit: &unit,
        chunks: &chunks,
        sites,
        by_name,
        starts: Vec::new(),
        symbols,
        weak: FxHashSet::default(),
    };
    merger.place_sections()?;
    merger.describe_symbols()?;
    merger.link_sections()?;
    for version in &unit.versions {
        merger.add_version(version)?;
    }
    frames.into_iter().map(|frame| merger.place_frame(frame)).collect()
}

/// The symbols that assembly can name.
fn names(image: &Image, module: &TargetModule) -> FxHashMap<Vec<u8>, SymbolId> {
    let name = |(index, symbol): (usize, &ObjectSymbol)| {
        let name = match module.globals.get(index) {
            Some(_) => module.target.syntax().name_of_global(module, GlobalId::new(index)),
            None if symbol.binding == elf::STB_LOCAL => return None,
            None => symbol.name.to_vec(),
        };
        Some((name, SymbolId::new(index)))
    };
    image.symbols.iter().enumerate().filter_map(name).collect()
}

impl Merger<'_, '_> {
    fn place_sections(&mut self) -> Result<(), Fault> {
        let comdats = self.module.comdats.iter().enumerate();
        let mut groups = comdats.map(|(index, comdat)| (comdat.name.clone(), GroupId::new(index))).collect();
        for (index, section) in self.unit.sections.iter().enumerate() {
            let start = match section.chunk.and_then(|chunk| self.sites[chunk]) {
                Some((_, size)) if size != section.size => {
                    let message = "the size of this inline assembly depends on that of another function";
                    return Err(Fault::input(self.chunks[section.opener].position, message));
                }
                Some((start, _)) => {
                    self.image.overwrite(start, &section.bytes);
                    start
                }
                None => {
                    let header = self.header(index, &mut groups);
                    let id = self.image.section(header);
                    let start = self.image.allocate(id, section.size, section.alignment);
                    if !section.bytes.is_empty() {
                        self.image.fill(start, section.bytes.clone());
                    }
                    start
                }
            };
            self.starts.push(start);
            self.add_mapping_symbols(section, start);
        }
        Ok(())
    }

    fn header(&mut self, index: usize, groups: &mut FxHashMap<Box<[u8]>, GroupId>) -> Header {
        let assembler::Section { header: stated, opener, .. } = &self.unit.sections[index];
        let group = match (&stated.group, self.sites[*opener]) {
            (Some((name, deduplicates)), _) => {
                Some(*groups.entry(name.as_bytes().into()).or_insert_with(|| self.group(name, *deduplicates)))
            }
            (None, Some((code, _))) if stated.follows_function => self.image[code.section].header.group,
            _ => None,
        };
        // No global has such an id, so the section is this one's alone.
        let is_apart = stated.unique.is_some() || stated.linked.is_some();
        let owner = is_apart.then(|| GlobalId::new(self.module.globals.len() + index));
        Header { group, owner, entry_size: stated.entry_size, ..Header::new(&*stated.name, stated.kind, stated.flags) }
    }

    fn group(&mut self, name: &str, deduplicates: bool) -> GroupId {
        let signature = self.named(name);
        self.image[signature].is_referenced = true;
        self.image.groups.push(Group { signature, deduplicates });
        GroupId::new(self.image.groups.len() - 1)
    }

    fn add_mapping_symbols(&mut self, section: &assembler::Section, start: Place) {
        let Some(mapping) = &self.image.machine.elf.mapping_symbols else { return };
        let is_all_code = section.chunk.is_some() && section.code_changes.iter().all(|&(_, is_code)| is_code);
        if is_all_code || !section.header.flags.contains(elf::SHF_EXECINSTR) {
            return;
        }
        let back_in_function = section.chunk.map(|_| (section.size, true));
        for (offset, is_code) in section.code_changes.iter().copied().chain(back_in_function) {
            let name = if is_code { mapping.code } else { mapping.data };
            self.image.add_symbol(ObjectSymbol::local(
                name.as_bytes(),
                elf::STT_NOTYPE,
                Definition::At(start.plus(offset)),
            ));
        }
    }

    /// The symbol of that name, which is another object's until the text says otherwise.
    fn named(&mut self, name: &str) -> SymbolId {
        let labels = self.module.globals.len() + self.module.block_addresses.len();
        match self.module.target.syntax().index_of_private_label(name) {
            Some(index) if index < labels => SymbolId::new(index),
            _ => *self.by_name.entry(name.into()).or_insert_with(|| self.image.external(name)),
        }
    }

    fn symbol(&mut self, id: assembler::SymbolId) -> Result<SymbolId, Fault> {
        if let Some(known) = self.symbols[id.index()] {
            return Ok(known);
        }
        let own = &self.unit.symbols[id.index()];
        let syntax = self.module.target.syntax();
        let is_private = own.name.starts_with(".L") || own.name.starts_with(syntax.private_prefix);
        let is_modules =
            self.by_name.contains_key(own.name.as_bytes()) || syntax.index_of_private_label(&own.name).is_some();
        let symbol = if !own.is_nameless && (is_modules || !is_private || own.binding.is_some()) {
            self.named(&own.name)
        } else if own.meaning == Meaning::Undefined {
            return Err(Fault::input(
                own.position,
                format!("the assembly names the label `{}`, but lacks it", own.name),
            ));
        } else {
            self.image.add_symbol(ObjectSymbol::local(Vec::new(), elf::STT_NOTYPE, Definition::Undefined))
        };
        self.symbols[id.index()] = Some(symbol);
        if own.binding == Some(elf::STB_WEAK) {
            self.weak.insert(symbol);
        }
        Ok(symbol)
    }

    fn describe_symbols(&mut self) -> Result<(), Fault> {
        for (index, own) in self.unit.symbols.iter().enumerate().filter(|(_, own)| own.is_described()) {
            let id = self.symbol(assembler::SymbolId::new(index))?;
            if own.meaning != Meaning::Undefined {
                self.define(id, own)?;
            }
            let symbol = &mut self.image[id];
            let is_undefined = matches!(symbol.definition, Definition::Undefined);
            symbol.binding =
                own.binding.filter(|&binding| binding != elf::STB_LOCAL || !is_undefined).unwrap_or(symbol.binding);
            symbol.visibility = own.visibility.unwrap_or(symbol.visibility);
            symbol.size = own.size.unwrap_or(symbol.size);
            if symbol.kind != elf::STT_TLS {
                symbol.kind = own.kind.unwrap_or(symbol.kind);
            }
        }
        Ok(())
    }

    fn define(&mut self, id: SymbolId, own: &assembler::Symbol) -> Result<(), Fault> {
        let mistake = |what| Err(Fault::input(own.position, format!("the assembly defines `{}`{what}", own.name)));
        if !matches!(self.image[id].definition, Definition::Undefined) {
            return mistake(", and so does the module");
        }
        let definition = match own.meaning {
            Meaning::Undefined => Definition::Undefined,
            Meaning::At(section, offset) => Definition::At(self.starts[section.index()].plus(offset as u64)),
            Meaning::Number(number) => Definition::Absolute(number as u64),
            Meaning::Common { alignment } => Definition::Common { alignment },
            Meaning::Alias(other, offset) => {
                let other = self.symbol(other)?;
                let ObjectSymbol { definition, kind, size, .. } = self.image[other];
                (self.image[id].kind, self.image[id].size) = (kind, size);
                match definition {
                    Definition::At(place) => Definition::At(place.plus(offset as u64)),
                    _ if offset != 0 || own.binding.is_some() => return mistake(" by a symbol that nothing defines"),
                    // It is another name for a symbol of another object.
                    _ => {
                        (self.image[id].name, self.image[id].binding) =
                            (self.image[other].name.clone(), self.stated_binding(other));
                        return Ok(());
                    }
                }
            }
        };
        if matches!(definition, Definition::At(place) if self.image[place.section].header.flags.contains(elf::SHF_TLS))
        {
            self.image[id].kind = elf::STT_TLS;
        }
        let symbol = &mut self.image[id];
        symbol.definition = definition;
        if symbol.binding != elf::STB_WEAK {
            symbol.binding = elf::STB_LOCAL;
        }
        Ok(())
    }

    /// The binding that an undefined symbol has, or that the text is about to give it.
    fn stated_binding(&self, id: SymbolId) -> elf::SymbolBind {
        if self.weak.contains(&id) { elf::STB_WEAK } else { self.image[id].binding }
    }

    fn address(&mut self, base: Base, addend: i64) -> Result<(SymbolId, i64), Fault> {
        Ok(match base {
            Base::Symbol(id) => (self.symbol(id)?, addend),
            // The bytes may hold the addend, which is why it stays as it is.
            Base::Section(section) => (self.image.label(self.starts[section.index()]), addend),
        })
    }

    /// Adds the relocations, and ties each linked section to the one that it describes.
    fn link_sections(&mut self) -> Result<(), Fault> {
        for (index, section) in self.unit.sections.iter().enumerate() {
            let start = self.starts[index];
            for &assembler::Relocation { offset, kind, base, addend } in &section.relocations {
                let (mut symbol, addend) = self.address(base, addend)?;
                if let Definition::At(place) = self.image[symbol].definition
                    && symbol.index() < self.module.globals.len()
                    && section.chunk.is_some()
                    && (self.image.machine.elf.allows_section_symbol)(kind)
                    && needs_local_alias(self.module, self.options, GlobalId::new(symbol.index()))
                {
                    symbol = self.image.label(place);
                }
                self.image.relocate(
                    start.section,
                    Fixup { offset: start.offset + offset, kind, symbol, addend, field_bytes: None },
                );
            }
            if let Some(base) = section.header.linked {
                let (symbol, _) = self.address(base, 0)?;
                let Definition::At(place) = self.image[symbol].definition else {
                    let message =
                        format!("the section `{}` is linked to a symbol that nothing defines", section.header.name);
                    return Err(Fault::input(self.chunks[section.opener].position, message));
                };
                self.image[start.section].header.link_order = Some(place.section);
            }
        }
        self.define_signatures();
        Ok(())
    }

    /// A group that is named after no symbol gets a local one.
    fn define_signatures(&mut self) {
        for &start in &self.starts {
            let Some(group) = self.image[start.section].header.group else { continue };
            let signature = self.image.groups[group.index()].signature;
            if matches!(self.image[signature].definition, Definition::Undefined) {
                let name = self.image[signature].name.clone();
                let local = self.image.add_symbol(ObjectSymbol::local(name, elf::STT_NOTYPE, Definition::At(start)));
                self.image.groups[group.index()].signature = local;
            }
        }
    }

    /// A definition gets a second name, and a reference a new one.
    fn add_version(&mut self, Version { symbol, name, replaces }: &Version) -> Result<(), Fault> {
        let id = self.symbol(*symbol)?;
        let is_defined = !matches!(self.image[id].definition, Definition::Undefined);
        let name = name.replace("@@@", if is_defined { "@@" } else { "@" }).into_bytes().into();
        if is_defined && !replaces {
            self.image.add_symbol(ObjectSymbol { name, is_referenced: false, ..self.image[id] });
        } else {
            self.image[id].name = name;
        }
        Ok(())
    }

    fn place_frame(&mut self, frame: Frame) -> Result<PlacedFrame, Fault> {
        let mut pointers = [None; 2];
        for (placed, stated) in pointers.iter_mut().zip([frame.personality, frame.exception_table]) {
            if let Some((encoding, Value { base: Some(base), number, .. })) = stated {
                *placed = Some((encoding, self.address(base, number)?));
            }
        }
        Ok(PlacedFrame { start: self.starts[frame.section.index()], frame, pointers })
    }
}
