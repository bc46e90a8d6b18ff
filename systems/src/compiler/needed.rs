//! Which functions an optimised object needs. A local or `linkonce` one is compiled only once something that is in the
//! object names it, so one whose calls were all inlined costs nothing more.

use clew_engine::{GlobalId, Symbol};
use clew_machine::Options;
use clew_machine::compiled::{CompiledFunction, Pointee};
use clew_module::{Item, Module};

pub(super) struct Needed<'module> {
    module: &'module Module,
    /// By global.
    is_needed: Vec<bool>,
    /// By comdat: its members, until one of them is needed. A linker takes all or none.
    groups: Vec<Vec<GlobalId>>,
    /// The functions that are yet to be compiled.
    wave: Vec<GlobalId>,
}

impl<'module> Needed<'module> {
    /// Starts with what other objects may name, and all data.
    pub fn of(module: &'module Module, options: &Options) -> Self {
        let mut groups = vec![Vec::new(); module.comdats.len()];
        let ids = || (0..module.globals.len()).map(GlobalId::new);
        for id in ids() {
            module.global(id).comdat.into_iter().for_each(|comdat| groups[comdat].push(id));
        }
        let mut needed = Self { module, is_needed: vec![false; module.globals.len()], groups, wave: Vec::new() };
        for id in ids() {
            let global = module.global(id);
            // Any later module of a JIT, and its user, may ask for a name.
            let may_go = global.is_local() || global.is_optional && !options.is_for_jit;
            if global.is_definition() && (global.as_function().is_none() || !may_go || global.has_hidden_users) {
                needed.add(id);
            }
        }
        let initialisers = module.initialisers.iter().flat_map(|entry| [Some(entry.function), entry.associated]);
        initialisers.flatten().chain(module.block_addresses.iter().copied()).for_each(|id| needed.add(id));
        needed.add_named_in(&module.assembly.text);
        needed
    }

    /// The functions that have become needed since the last time.
    pub fn take_wave(&mut self) -> Option<Vec<GlobalId>> {
        Some(std::mem::take(&mut self.wave)).filter(|wave| !wave.is_empty())
    }

    pub fn add_named_by(&mut self, function: &CompiledFunction) {
        let in_code = function.code.relocations.iter().map(|relocation| relocation.symbol);
        let in_pieces =
            function.pieces.iter().flat_map(|piece| &piece.pointers).filter_map(|(_, pointee)| match *pointee {
                Pointee::Symbol { symbol, .. } => Some(symbol),
                Pointee::Code { .. } => None,
            });
        // The call of a patch area is written later.
        let called = function.call_sites.iter().filter_map(|site| site.callee);
        in_code.chain(in_pieces).chain(called).filter_map(global_in).for_each(|id| self.add(id));
        if let Some(table) = &function.exceptions {
            table.types.iter().flatten().chain([&table.personality]).for_each(|&id| self.add(id));
        }
        function.externals.iter().for_each(|name| self.add_named_in(name));
        function.statements.iter().for_each(|statement| self.add_named_in(&statement.chunk.text));
    }

    /// Any word of assembly may be a symbol, and so may all between two quotes.
    fn add_named_in(&mut self, text: &str) {
        let is_in_word = |character: char| character.is_alphanumeric() || "_.$".contains(character);
        for word in text.split(|character| !is_in_word(character)).chain(text.split('"')) {
            let private = word.trim_start_matches('$').strip_prefix(".L");
            for name in [Some(word), word.strip_prefix('$'), private].into_iter().flatten() {
                let as_written = || self.module.global_named(&[b"\x01", name.as_bytes()].concat());
                self.module.global_named(name.as_bytes()).or_else(as_written).into_iter().for_each(|id| self.add(id));
            }
        }
    }

    fn add(&mut self, id: GlobalId) {
        let mut waiting: smallvec::SmallVec<[GlobalId; 4]> = smallvec::smallvec![id];
        while let Some(id) = waiting.pop() {
            let global = self.module.global(id);
            if std::mem::replace(&mut self.is_needed[id.index()], true) || !global.is_definition() {
                continue;
            }
            waiting.extend(global.comdat.into_iter().flat_map(|comdat| std::mem::take(&mut self.groups[comdat])));
            waiting.extend(global.associated);
            let pointers = match &global.item {
                Item::Function(function) => {
                    self.wave.push(id);
                    &function.prefix_pointers[..]
                }
                Item::Variable(variable) => variable.initial.as_ref().map_or(&[][..], |data| &data.pointers),
                &Item::Alias { target, .. } | &Item::IndirectFunction { resolver: target } => {
                    waiting.push(target);
                    &[]
                }
            };
            waiting.extend(
                pointers
                    .iter()
                    .flat_map(|pointer| [Some(pointer.target), pointer.base])
                    .flatten()
                    .filter_map(global_in),
            );
        }
    }
}

fn global_in(symbol: Symbol) -> Option<GlobalId> {
    if let Symbol::Global(id) = symbol { Some(id) } else { None }
}
