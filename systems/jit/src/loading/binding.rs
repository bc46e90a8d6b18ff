//! Decides what each symbol of a module stands for.

use std::sync::Arc;

use clew_emit::image::{Definition, Header, Image, ObjectSymbol, Place, SectionId};
use clew_engine::Fault;
use clew_machine::TargetModule;
use clew_machine::compiled::INVALID_FLAG_PREFIX;
use clew_module::Global;
use object::elf;
use rustc_hash::FxHashMap;

use super::digest;
use crate::architecture::Architecture;
use crate::exports::{self, Exports, Kind};
use crate::loaded::Loaded;
use crate::process;

/// What a module can name.
pub(crate) struct Scope<'linker> {
    pub architecture: &'static Architecture,
    /// The user's table.
    pub given: &'linker FxHashMap<Box<[u8]>, usize>,
    pub exports: &'linker Exports,
    /// Whether its functions may take the place of earlier ones.
    pub may_redefine: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Binding {
    /// What the image defines it as.
    Own,
    Elsewhere(usize),
    ThreadLocalOfProcess,
    /// `__dso_handle`
    Handle,
}

#[derive(Default)]
pub(super) struct Bindings {
    pub by_symbol: Vec<Binding>,
    pub providers: Vec<Arc<Loaded>>,
    /// Each with its id.
    pub invalid_flags: Vec<(u64, Place)>,
}

pub(super) fn bind(scope: &Scope, module: &TargetModule, image: &mut Image) -> Result<Bindings, Fault> {
    let mut bindings = Bindings::default();
    define_own_names(image, &mut bindings);
    for (index, symbol) in image.symbols.iter().enumerate() {
        // The image's first symbols are the module's globals.
        let global = module.globals.get(index);
        let binding = match symbol.definition {
            Definition::Absolute(value) => Ok(Binding::Elsewhere(value as _)),
            _ if symbol.binding == elf::STB_LOCAL => Ok(Binding::Own),
            Definition::Undefined if !symbol.is_referenced => Ok(Binding::Elsewhere(0)),
            Definition::Undefined => bindings.find(scope, symbol),
            Definition::At(_) | Definition::Common { .. } => bindings.admit(scope, symbol, global),
        };
        bindings.by_symbol.push(binding.map_err(|problem| Fault {
            text: global.map(|global| global.position),
            ..Fault::refusal(format!("`{}` {problem}", String::from_utf8_lossy(&symbol.name)))
        })?);
    }
    bindings.providers.sort_by_key(Arc::as_ptr);
    bindings.providers.dedup_by_key(|provider| Arc::as_ptr(provider));
    Ok(bindings)
}

/// Gives room to the common symbols and the flags of widenable conditions, and defines the bounds of sections.
fn define_own_names(image: &mut Image, bindings: &mut Bindings) {
    for index in 0..image.symbols.len() {
        let ObjectSymbol { ref name, definition, size, .. } = image.symbols[index];
        let (place, binding) = match definition {
            Definition::At(_) | Definition::Absolute(_) => continue,
            Definition::Common { alignment } => (allocate_zeros(image, size, alignment), elf::STB_WEAK),
            Definition::Undefined if let Some(id) = id_of_flag(name) => {
                let flag = allocate_zeros(image, 1, 1);
                bindings.invalid_flags.push((id, flag));
                (flag, elf::STB_LOCAL)
            }
            Definition::Undefined if let Some(bound) = section_bound(image, name) => (bound, elf::STB_LOCAL),
            Definition::Undefined => continue,
        };
        image.symbols[index].definition = Definition::At(place);
        image.symbols[index].binding = binding;
    }
}

fn allocate_zeros(image: &mut Image, bytes: u64, alignment: u64) -> Place {
    let section = image.section(Header::new(".bss", elf::SHT_NOBITS, elf::SHF_ALLOC | elf::SHF_WRITE));
    image.allocate(section, bytes, alignment)
}

fn id_of_flag(name: &[u8]) -> Option<u64> {
    str::from_utf8(name.strip_prefix(INVALID_FLAG_PREFIX.as_bytes())?).ok()?.parse().ok()
}

/// What a linker makes of `__start_NAME` and `__stop_NAME`, if the module has one section of that name.
fn section_bound(image: &Image, name: &[u8]) -> Option<Place> {
    let stop = name.strip_prefix(b"__stop_");
    let section_name = stop.or(name.strip_prefix(b"__start_"))?;
    let mut namesakes = image.sections.iter().enumerate().filter(|(_, section)| section.header.name == section_name);
    let (Some((index, section)), None) = (namesakes.next(), namesakes.next()) else { return None };
    Some(Place { section: SectionId::new(index), offset: if stop.is_some() { section.size } else { 0 } })
}

impl Bindings {
    /// For a symbol that the module only names.
    fn find(&mut self, scope: &Scope, symbol: &ObjectSymbol) -> Result<Binding, &'static str> {
        let is_thread_local = symbol.kind == elf::STT_TLS;
        if let Some(&address) = scope.given.get(&*symbol.name) {
            return if is_thread_local {
                Err("is thread-local, so it can't have one address")
            } else {
                Ok(Binding::Elsewhere(address))
            };
        }
        if let Some(definition) = scope.exports.get(&symbol.name) {
            return self.bind_to(definition, symbol);
        }
        if *symbol.name == *b"__dso_handle" {
            return Ok(Binding::Handle);
        }
        match process::find(&symbol.name) {
            Some(_) if is_thread_local => Ok(Binding::ThreadLocalOfProcess),
            Some(address) => Ok(Binding::Elsewhere(address)),
            None if symbol.binding == elf::STB_WEAK && !is_thread_local => Ok(Binding::Elsewhere(0)),
            None => Err("is not defined: neither the JIT's table, nor an earlier module, nor the process has it"),
        }
    }

    /// For a symbol that the module defines, and an earlier one may have too.
    fn admit(
        &mut self,
        scope: &Scope,
        symbol: &ObjectSymbol,
        global: Option<&Global>,
    ) -> Result<Binding, &'static str> {
        let Some(earlier) = scope.exports.get(&symbol.name) else { return Ok(Binding::Own) };
        if symbol.binding == elf::STB_WEAK {
            return self.bind_to(earlier, symbol);
        }
        let (Kind::Function { signature, .. }, Some(function)) = (earlier.kind, global.and_then(Global::as_function))
        else {
            return Err("is already defined, and only a function can be redefined");
        };
        if !scope.may_redefine && !earlier.is_weak {
            return Err("is already defined: free that module, or redefine the function");
        }
        if signature == digest(&function.prototype) {
            Ok(Binding::Own)
        } else {
            Err("can't be redefined with another signature")
        }
    }

    fn bind_to(&mut self, definition: &exports::Definition, symbol: &ObjectSymbol) -> Result<Binding, &'static str> {
        if matches!(definition.kind, Kind::ThreadLocal) != (symbol.kind == elf::STT_TLS) {
            return Err("is thread-local in only one of two modules");
        }
        self.providers.extend(definition.owner.upgrade());
        Ok(Binding::Elsewhere(definition.address))
    }
}
