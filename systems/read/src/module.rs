//! Reads a module: everything but the bodies of its functions.

use std::ops::Range;
use std::sync::OnceLock;

use clew_engine::{Fault, GlobalId};
use clew_machine::platforms::{Canary, Platform};
use clew_machine::{Options, Target, TargetModule, Targets, find_target};
use clew_module::{Global, Item, Module, Source, StackProtector};
use memchr::memmem;
use rustc_hash::{FxHashMap, FxHashSet};

use super::attributes::Groups;
use super::cursor::Cursor;
use super::globals::{Findings, GlobalReader, Prototype};
use super::layout::DataLayout;
use super::parser::{Names, Parser, TakenLabel};
use super::scan::{self, Entity, GlobalForm, Outline};
use super::types::{TypeTable, Types};
use super::{Result, attachments, flags, unsupported};

/// What loading a body needs to know of the module, and nothing else does.
pub struct Declarations {
    pub(super) layout: DataLayout,
    pub(super) types: TypeTable,
    pub(super) names: Names,
    pub(super) groups: Groups,
    pub(super) prototypes: FxHashMap<GlobalId, Prototype>,
    /// The globals whose address may be taken, found when a body first asks.
    pub(super) addressed: OnceLock<FxHashSet<GlobalId>>,
}

/// Refuses, with advice, a file that is neither IR nor MIR as a whole.
pub fn require_text(source: &Source) -> Result<()> {
    let text = source.text();
    if text.starts_with(b"BC\xc0\xde") || text.starts_with(b"\xde\xc0\x17\x0b") {
        return Err(Fault::refusal("this is LLVM bitcode: turn it into text with `llvm-dis`, or give clang `-S`"));
    }
    if text.starts_with(b"\x7fELF") {
        return Err(Fault::refusal("this is an ELF file, not LLVM IR: make IR with `clang -S -emit-llvm`"));
    }
    // The first comment would swallow such a file whole.
    if memchr::memchr(b'\n', text).is_none() && text.trim_ascii_end().contains(&b'\r') {
        return Err(Fault::refusal("lines end in a bare carriage return: save the file with LF or CRLF"));
    }
    Ok(())
}

/// Reads a source that is a module of LLVM IR.
pub fn read_module(source: &Source, options: &Options, targets: Targets) -> Result<(TargetModule, Declarations)> {
    let text = source.text();
    let content = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    read_module_in(source, text.len() - content.len()..text.len(), options, targets)
}

/// Reads the module that is in a range of a source.
pub fn read_module_in(
    source: &Source,
    range: Range<usize>,
    options: &Options,
    targets: Targets,
) -> Result<(TargetModule, Declarations)> {
    let text = source.text();
    if u32::try_from(text.len()).is_err() {
        return Err(Fault::refusal("a file must be smaller than 4 GiB"));
    }
    let mut outline = scan::scan(text, range)?;
    let (target, platform, layout) = choose_target(&outline, options, targets)?;
    let (names, block_addresses) = gather_names(text, &outline)?;

    let no_types = TypeTable::default();
    let mut parser = Parser::new(Cursor::new(text, 0..0), Types::new(&layout, &no_types), &names);
    define_types(&mut parser, text, &outline.types)?;
    let mut reader = GlobalReader {
        parser,
        groups: &outline.groups,
        comdats: outline.comdats.iter().enumerate().map(|(index, comdat)| (&*comdat.name, index)).collect(),
        metadata: &mut outline.metadata,
        machine: target.description(),
        options,
        targets,
        resolved_features: FxHashMap::default(),
        found: Findings::default(),
    };
    let mut globals = Vec::with_capacity(outline.globals.len());
    for (entity, form) in &outline.globals {
        reader.parser.cursor = Cursor::new(text, entity.text.clone());
        globals.push(reader.global(GlobalId::new(globals.len()), entity, form)?);
    }
    let (types, found) = (reader.parser.types.into_table(), reader.found);
    check_indirect_functions(&globals, target)?;
    check_platform(&globals, platform)?;
    resolve_aliases(&mut globals)?;
    found.retained.iter().for_each(|id| globals[id.index()].is_retained = true);

    let (metadata, lists) = outline.metadata.link(source, &names)?;
    let mut module = Module {
        source: source.clone(),
        file_name: outline.file_name,
        has_unwanted_callees: globals
            .iter()
            .filter_map(Global::as_function)
            .any(|item| item.attributes.call_diagnostic.is_some()),
        globals,
        comdats: outline.comdats,
        block_addresses,
        initialisers: found.initialisers,
        metadata,
        compile_units: Vec::new(),
        notes: Default::default(),
        flags: Default::default(),
        global_names: names.globals.clone(),
    };
    let declarations = Declarations {
        layout,
        types,
        names,
        groups: outline.groups,
        prototypes: found.prototypes,
        addressed: OnceLock::new(),
    };
    flags::apply_named_metadata(&mut module, &lists)?;
    found.attachments.iter().try_for_each(|attachment| attachments::attach(&mut module, attachment))?;
    Ok((TargetModule { module, target, platform, features: found.features }, declarations))
}

fn choose_target(
    outline: &Outline,
    options: &Options,
    targets: Targets,
) -> Result<(&'static dyn Target, Platform, DataLayout)> {
    let (target, platform) = match (&options.target, outline.triple.as_ref().filter(|triple| !triple.1.is_empty())) {
        (None, Some((position, triple))) => find_target(targets, Some(&String::from_utf8_lossy(triple)))
            .map_err(|message| Fault::input(*position, message))?,
        (triple, _) => find_target(targets, triple.as_deref()).map_err(Fault::refusal)?,
    };
    let machine = target.description();
    let layout = match outline.data_layout.as_ref().filter(|layout| !layout.1.is_empty()) {
        Some((position, text)) => {
            DataLayout::parse(text, machine.pointer).map_err(|message| Fault::input(*position, message))
        }
        None => DataLayout::parse(machine.data_layout.as_bytes(), machine.pointer).map_err(Fault::internal),
    };
    Ok((target, platform, layout?))
}

/// Numbers the globals and the block addresses, and gives the function of each of those.
fn gather_names(text: &[u8], outline: &Outline) -> Result<(Names, Vec<GlobalId>)> {
    let (mut names, mut functions) = (Names::default(), Vec::new());
    names.globals.reserve(outline.globals.len());
    for (index, (entity, _)) in outline.globals.iter().enumerate() {
        if names.globals.insert((*entity.name).into(), GlobalId::new(index)).is_some() {
            return Err(defined_twice('@', entity));
        }
    }
    let finder = memmem::Finder::new("blockaddress");
    for (entity, form) in &outline.globals {
        let range = if let GlobalForm::Definition(body) = form { body } else { &entity.text };
        scan::for_each_block_address(text, range.clone(), &finder, |function, label, position| {
            let has_body = |id: &&GlobalId| matches!(outline.globals[id.index()].1, GlobalForm::Definition(_));
            if let Some(&function) = names.globals.get(function).filter(has_body) {
                names.labels.entry(function).or_default().entry(label.into()).or_insert_with(|| {
                    functions.push(function);
                    TakenLabel { index: functions.len() as u32 - 1, position }
                });
            }
        })?;
    }
    Ok((names, functions))
}

fn defined_twice(sigil: char, entity: &Entity) -> Fault {
    Fault::input(entity.position, format!("`{sigil}{}` is defined twice", String::from_utf8_lossy(&entity.name)))
}

fn define_types<'module>(parser: &mut Parser<'module>, text: &'module [u8], entities: &[Entity]) -> Result<()> {
    if let Some(entity) = entities.iter().find(|entity| !parser.types.declare(&entity.name)) {
        return Err(defined_twice('%', entity));
    }
    for entity in entities {
        parser.cursor = Cursor::new(text, entity.text.clone());
        parser.expect_word("type")?;
        if !parser.eat_word("opaque") {
            let ty = parser.ty()?;
            parser.types.define(&entity.name, ty);
        }
        if !parser.is_at_end() {
            return Err(parser.expected("a definition or a declaration"));
        }
    }
    parser.types.finish_definitions(&entities.iter().map(|entity| entity.position).collect::<Vec<_>>())
}

fn check_indirect_functions(globals: &[Global], target: &dyn Target) -> Result<()> {
    let machine = target.description();
    for global in globals {
        let Item::IndirectFunction { resolver } = global.item else { continue };
        if !machine.elf.has_indirect_functions {
            return Err(Fault::input(global.position, format!("an `ifunc` is not supported on {}", machine.triple)));
        }
        if !globals[resolver.index()].is_definition() {
            return Err(Fault::input(global.position, "the resolver must be defined in this module"));
        }
    }
    Ok(())
}

fn check_platform(globals: &[Global], platform: Platform) -> Result<()> {
    for global in globals {
        if platform.emulates_thread_locals && global.thread_local.is_some() {
            return Err(unsupported(global.position, "this platform's emulated thread-local storage"));
        }
        let is_protected =
            global.as_function().is_some_and(|item| item.attributes.stack_protector != StackProtector::None);
        if platform.canary == Canary::Elsewhere && is_protected && global.is_definition() {
            return Err(unsupported(global.position, "this platform's stack protector"));
        }
    }
    Ok(())
}

/// Makes each alias name a definition that is no alias.
fn resolve_aliases(globals: &mut [Global]) -> Result<()> {
    let mut chain = Vec::new();
    for index in 0..globals.len() {
        let (position, mut end) = (globals[index].position, index);
        while let Item::Alias { target, .. } = globals[end].item {
            if chain.len() == globals.len() {
                return Err(Fault::input(position, "this alias leads to a cycle of aliases"));
            }
            chain.push(std::mem::replace(&mut end, target.index()));
        }
        if !chain.is_empty() && globals[index].is_definition() && !globals[end].is_definition() {
            return Err(Fault::input(position, "an alias must name something that this module defines"));
        }
        let mut total = 0i64;
        for alias in chain.drain(..).rev() {
            if let Item::Alias { target, offset, .. } = &mut globals[alias].item {
                total = total.wrapping_add(*offset);
                (*target, *offset) = (GlobalId::new(end), total);
            }
        }
    }
    Ok(())
}
