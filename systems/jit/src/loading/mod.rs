//! Puts an image in memory: binds its symbols, copies its sections, and applies its relocations.

#![expect(unsafe_code, reason = "it vouches for what it has put in the mapping")]

mod binding;
mod sites;

use std::ffi::CString;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

pub(crate) use binding::Scope;
use binding::{Binding, Bindings};
use clew_emit::PlacedFunction;
use clew_emit::image::{Definition, Fixup, Image, Section, SymbolId};
use clew_engine::Fault;
use clew_machine::TargetModule;
use clew_module::{Linkage, Prototype, Visibility};
use object::elf;

use crate::architecture::{Architecture, Problem, Reference, STUB_WORD_OFFSET};
use crate::exports::{Export, Kind};
use crate::loaded::{Loaded, Parts, Switch};
use crate::placement::{Placement, ThreadData, address_of};
use crate::profiler;
use crate::thread_locals::{Block, Contents};

/// Takes back what a module promises about where its symbols are: in a JIT, any that it doesn't define for certain
/// may be at any distance. It must be done before the module is compiled.
pub fn prepare(module: &mut TargetModule) {
    for global in &mut module.module.globals {
        if !global.is_definition() || matches!(global.linkage, Linkage::Weak | Linkage::Common) {
            global.is_dso_local = false;
            global.visibility = Visibility::Default;
        }
    }
}

struct Loader<'load, 'module> {
    architecture: &'static Architecture,
    module: &'module TargetModule,
    image: &'load mut Image<'module>,
    placement: Placement,
    /// By symbol.
    addresses: Vec<usize>,
    /// By symbol: its stub, or 0 until it needs one.
    stubs: Vec<usize>,
    parts: Parts,
}

/// Leaves the image with the address of each section, and with `keeps_bytes` its contents as they are in memory.
pub(crate) fn load<'module>(
    scope: &Scope,
    module: &'module TargetModule,
    image: &mut Image<'module>,
    functions: &mut [PlacedFunction],
    keeps_bytes: bool,
) -> Result<(Arc<Loaded>, Vec<Export>), Fault> {
    let architecture = scope.architecture;
    sites::reference_patch_targets(module, image, functions);
    let Bindings { by_symbol, providers, invalid_flags } = binding::bind(scope, module, image)?;
    let stub_count =
        count_symbol_stubs(architecture, image, &by_symbol) + functions.len() + sites::count_stubs(functions);
    let placement = Placement::new(image, stub_count)?;
    let parts = Parts {
        architecture,
        eh_frame: image.sections.iter().find(|section| section.header.name == b".eh_frame").map(start_of),
        constructors: Vec::new(),
        destructors: Vec::new(),
        indirect_functions: Vec::new(),
        sites: Vec::new(),
        invalid_flags: invalid_flags.into_iter().map(|(id, place)| (id, address_of(image, place))).collect(),
        _thread_blocks: Vec::new(),
        providers,
    };
    let stubs = vec![0; by_symbol.len()];
    let mut loader = Loader { architecture, module, image, placement, addresses: Vec::new(), stubs, parts };
    loader.find_addresses(&by_symbol);
    for index in 0..loader.image.sections.len() {
        loader.fill_section(index)?;
    }
    loader.add_sites(functions);
    let exports = loader.exports(&by_symbol);
    loader.parts.constructors = loader.listed_functions(elf::SHT_INIT_ARRAY);
    loader.parts.destructors = loader.listed_functions(elf::SHT_FINI_ARRAY);
    loader.tell_profiler(functions)?;
    if keeps_bytes {
        loader.restate_image(&by_symbol);
    }
    let Loader { placement, parts, .. } = loader;
    let mapping = placement.memory.seal(placement.code_end);
    let mapping = mapping.map_err(|error| Fault::refusal(format!("cannot make the code executable: {error}")))?;
    // SAFETY: the parts were made for this mapping.
    Ok((unsafe { Loaded::new(mapping, parts) }, exports))
}

/// At least as many as the symbols will take: for calls that may be far, for the GOT, and as descriptors.
fn count_symbol_stubs(architecture: &Architecture, image: &Image, bindings: &[Binding]) -> usize {
    let mut needs_stub = vec![false; bindings.len()];
    for fixup in image.sections.iter().flat_map(|section| &section.relocations) {
        needs_stub[fixup.symbol.index()] |= match architecture.reference(fixup.kind) {
            Reference::Address => false,
            Reference::Call => !matches!(bindings[fixup.symbol.index()], Binding::Own),
            Reference::Entry => true,
        };
    }
    let is_indirect = |kind| kind == elf::STT_TLS || kind == elf::STT_GNU_IFUNC;
    let indirect = image.symbols.iter().filter(|symbol| is_indirect(symbol.kind)).count();
    needs_stub.into_iter().filter(|&needs| needs).count() + indirect
}

fn start_of(section: &Section) -> usize {
    section.address as usize
}

impl Loader<'_, '_> {
    fn find_addresses(&mut self, bindings: &[Binding]) {
        let ThreadData { start, initial_bytes, bytes, alignment } = self.placement.thread_data;
        let mut own_block = None;
        for (index, &binding) in bindings.iter().enumerate() {
            let symbol = &self.image.symbols[index];
            let own = if let Definition::At(place) = symbol.definition { address_of(self.image, place) } else { 0 };
            let address = match binding {
                Binding::Elsewhere(address) => address,
                Binding::Handle => self.placement.memory.start(),
                Binding::ThreadLocalOfProcess => {
                    let block = Block::new(Contents::Named(CString::new(&*symbol.name).unwrap_or_default()));
                    let descriptor = block.descriptor(0);
                    self.parts._thread_blocks.push(block);
                    self.new_descriptor(&descriptor)
                }
                Binding::Own if symbol.kind == elf::STT_TLS => {
                    let contents = Contents::Own { initial: start, initial_bytes, bytes, alignment };
                    let block = own_block.get_or_insert_with(|| Block::new(contents));
                    self.new_descriptor(&block.descriptor(own.wrapping_sub(start)))
                }
                // As in an executable, the stub is its address.
                Binding::Own if symbol.kind == elf::STT_GNU_IFUNC => {
                    let stub = self.new_stub(0);
                    self.parts.indirect_functions.push((stub, own));
                    stub
                }
                Binding::Own => own,
            };
            self.addresses.push(address);
        }
        self.parts._thread_blocks.extend(own_block);
    }

    fn new_descriptor(&mut self, bytes: &[u8]) -> usize {
        let room = self.placement.new_stub();
        self.placement.memory.write(room, bytes);
        room
    }

    fn new_stub(&mut self, target: usize) -> usize {
        let stub = self.placement.new_stub();
        self.placement.memory.write(stub, &self.architecture.stub_jump);
        self.placement.memory.write(stub + STUB_WORD_OFFSET, &target.to_ne_bytes());
        stub
    }

    fn stub_of(&mut self, symbol: SymbolId) -> usize {
        if self.stubs[symbol.index()] == 0 {
            self.stubs[symbol.index()] = self.new_stub(self.addresses[symbol.index()]);
        }
        self.stubs[symbol.index()]
    }

    fn fill_section(&mut self, index: usize) -> Result<(), Fault> {
        let section = &mut self.image.sections[index];
        let start = start_of(section);
        if start == 0 {
            return Ok(());
        }
        for (offset, bytes) in &section.chunks {
            self.placement.memory.write(start + *offset as usize, bytes);
        }
        for fixup in std::mem::take(&mut section.relocations) {
            self.relocate(start + fixup.offset as usize, fixup).map_err(|problem| {
                let name = String::from_utf8_lossy(&self.image[fixup.symbol].name);
                Fault::refusal(match problem {
                    Problem::TooFar => {
                        format!("`{name}` is too far away for the field that holds its address or its distance")
                    }
                    Problem::UnknownKind => format!("the JIT doesn't support relocation {} of `{name}`", fixup.kind.0),
                })
            })?;
        }
        Ok(())
    }

    fn relocate(&mut self, place: usize, Fixup { kind, symbol, addend, .. }: Fixup) -> Result<(), Problem> {
        let reference = self.architecture.reference(kind);
        let target = match reference {
            Reference::Address | Reference::Call => self.addresses[symbol.index()],
            Reference::Entry => self.stub_of(symbol) + STUB_WORD_OFFSET,
        };
        let apply = |loader: &mut Self, target: usize| {
            let field = loader.placement.memory.from(place);
            loader.architecture.relocate(kind, field, place, target.wrapping_add_signed(addend as isize))
        };
        match apply(self, target) {
            Err(Problem::TooFar) if reference == Reference::Call => {
                let stub = self.stub_of(symbol);
                apply(self, stub)
            }
            outcome => outcome,
        }
    }

    fn exports(&mut self, bindings: &[Binding]) -> Vec<Export> {
        let mut exports = Vec::new();
        for (index, global) in self.module.globals.iter().enumerate() {
            if global.is_local() || !global.is_definition() || !matches!(bindings[index], Binding::Own) {
                continue;
            }
            let address = self.addresses[index];
            let kind = match global.as_function() {
                Some(function) => {
                    let switch = Switch { instruction: address, stub: self.new_stub(0) };
                    Kind::Function { switch, signature: digest(&function.prototype) }
                }
                None if global.thread_local.is_some() => Kind::ThreadLocal,
                None => Kind::Other,
            };
            let symbol = &self.image.symbols[index];
            exports.push(Export {
                name: (*symbol.name).into(),
                address,
                kind,
                is_weak: symbol.binding == elf::STB_WEAK,
            });
        }
        exports
    }

    /// The contents of `.init_array` or `.fini_array`, by priority. A section that states none comes last.
    fn listed_functions(&mut self, kind: elf::SectionType) -> Vec<usize> {
        let mut lists: Vec<&Section> =
            self.image.sections.iter().filter(|section| section.header.kind == kind).collect();
        lists
            .sort_by_key(|section| (!section.header.name.last().is_some_and(u8::is_ascii_digit), &section.header.name));
        let mut functions = Vec::new();
        for list in lists {
            let (entries, _) = self.placement.memory.from(start_of(list))[..list.size as usize].as_chunks();
            functions.extend(entries.iter().map(|&entry| usize::from_ne_bytes(entry)).filter(|&address| address != 0));
        }
        functions
    }

    fn tell_profiler(&mut self, functions: &[PlacedFunction]) -> Result<(), Fault> {
        for function in functions.iter().take_while(|_| profiler::is_started()) {
            let start = address_of(self.image, function.start);
            let code = &self.placement.memory.from(start)[..function.size_with_bodies() as usize];
            profiler::record(&self.module.global(function.id).name, start, code)
                .map_err(|error| Fault::refusal(format!("cannot write the jitdump file: {error}")))?;
        }
        Ok(())
    }

    /// Makes the image say what a debugger will find: code and tables as they were relocated, and no place for a
    /// variable that is another module's or each thread's own.
    fn restate_image(&mut self, bindings: &[Binding]) {
        for section in &mut self.image.sections {
            if section.address != 0 && section.header.kind != elf::SHT_NOBITS {
                let bytes = self.placement.memory.from(start_of(section))[..section.size as usize].to_vec();
                section.chunks = vec![(0, bytes.into())];
            }
        }
        for (symbol, binding) in self.image.symbols.iter_mut().zip(bindings) {
            if symbol.kind == elf::STT_TLS || symbol.kind == elf::STT_OBJECT && !matches!(binding, Binding::Own) {
                symbol.definition = Definition::Undefined;
                symbol.binding = elf::STB_WEAK;
            }
        }
    }
}

/// Differs for two functions that can't take each other's place. Aggregates all count as one type.
fn digest(prototype: &Prototype) -> u64 {
    let mut hasher = rustc_hash::FxHasher::default();
    (prototype.convention, prototype.is_variadic).hash(&mut hasher);
    for (ty, passed) in prototype.parameters.iter().chain([&prototype.result]) {
        (ty.held(), passed.passing).hash(&mut hasher);
    }
    hasher.finish()
}
