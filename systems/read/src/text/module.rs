//! Reads a module: everything but the bodies of its functions.

use std::ops::Range;
use std::sync::OnceLock;

use clew_engine::{Fault, GlobalId, TextOffset};
use clew_machine::{Options, TargetModule, Targets};
use clew_module::Source;
use clew_module::types::{TypeTable, Types};
use clew_translate::{Attachment, Mention, ModuleParts, ModuleTranslator};
use memchr::memmem;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Result;
use super::attributes::Groups;
use super::cursor::Cursor;
use super::globals::GlobalReader;
use super::parser::{Names, Parser, TakenLabel, TakenLabels};
use super::scan::{self, Entity, GlobalForm, Outline};

/// What reading a body needs to know of the module's text, and nothing else does.
pub(crate) struct Spellings {
    pub(super) labels: TakenLabels,
    pub(super) groups: Groups,
    /// For each definition, where the name of each parameter is, or would be.
    pub(super) parameter_names: FxHashMap<GlobalId, Vec<TextOffset>>,
    /// The globals whose address may be taken, found when a body first asks.
    pub(super) addressed: OnceLock<FxHashSet<GlobalId>>,
}

/// Refuses, with advice, a file that is neither IR nor MIR as a whole.
pub fn require_text(source: &Source) -> Result<()> {
    let text = source.text();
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
pub(crate) fn read_module(source: &Source, options: &Options, targets: Targets) -> Result<(TargetModule, Spellings)> {
    let text = source.text();
    let content = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    read_module_in(source, text.len() - content.len()..text.len(), options, targets)
}

/// Reads the module that is in a range of a source.
pub(crate) fn read_module_in(
    source: &Source,
    range: Range<usize>,
    options: &Options,
    targets: Targets,
) -> Result<(TargetModule, Spellings)> {
    let text = source.text();
    if u32::try_from(text.len()).is_err() {
        return Err(Fault::refusal("a file must be smaller than 4 GiB"));
    }
    let mut outline = scan::scan(text, range)?;
    let [triple, data_layout] = [&outline.triple, &outline.data_layout]
        .map(|stated| stated.as_ref().map(|(position, text)| (*position, &**text)));
    let translator = ModuleTranslator::new(triple, options, targets)?;
    let layout = translator.data_layout(data_layout)?;
    let global_names = number_globals(&outline)?;
    let (labels, block_addresses) = number_block_addresses(text, &outline, &global_names)?;
    let names = Names { globals: &global_names, labels: &labels };

    let no_types = TypeTable::default();
    let (mut cursor, mut types) = (Cursor::new(text, 0..0), Types::new(&layout, &no_types));
    let mut reader = GlobalReader {
        parser: Parser::new(&mut cursor, &mut types, names),
        translator,
        groups: &outline.groups,
        comdats: outline.comdats.iter().enumerate().map(|(index, comdat)| (&*comdat.name, index)).collect(),
        metadata: &mut outline.metadata,
        attachments: Vec::new(),
        parameter_names: FxHashMap::default(),
    };
    define_types(&mut reader.parser, text, &outline.types)?;
    for (entity, form) in &outline.globals {
        *reader.parser.cursor = Cursor::new(text, entity.text.clone());
        reader.global(entity, form)?;
    }
    let GlobalReader { translator, attachments: references, parameter_names, .. } = reader;
    let types = types.into_table();

    let (metadata, named_lists) = outline.metadata.link(source, names)?;
    let mut attachments = Vec::with_capacity(references.len());
    for (global, kind, reference) in references {
        let node = Mention { id: reference.resolve(&metadata)?.id, position: reference.position };
        attachments.push(Attachment { global, kind, node });
    }
    let module = translator.finish(ModuleParts {
        source: source.clone(),
        file_name: outline.file_name,
        types,
        layout,
        global_names,
        comdats: outline.comdats,
        block_addresses,
        metadata,
        named_lists,
        attachments,
        assembly: outline.assembly,
    })?;
    let spellings = Spellings { labels, groups: outline.groups, parameter_names, addressed: OnceLock::new() };
    Ok((module, spellings))
}

fn number_globals(outline: &Outline) -> Result<FxHashMap<Box<[u8]>, GlobalId>> {
    let mut ids = FxHashMap::default();
    ids.reserve(outline.globals.len());
    for (index, (entity, _)) in outline.globals.iter().enumerate() {
        if ids.insert((*entity.name).into(), GlobalId::new(index)).is_some() {
            return Err(defined_twice('@', entity));
        }
    }
    Ok(ids)
}

/// Finds the labels whose address is taken, and gives the function of each in the order of their numbers.
fn number_block_addresses(
    text: &[u8],
    outline: &Outline,
    globals: &FxHashMap<Box<[u8]>, GlobalId>,
) -> Result<(TakenLabels, Vec<GlobalId>)> {
    let (mut labels, mut functions) = (TakenLabels::default(), Vec::new());
    let finder = memmem::Finder::new("blockaddress");
    for (entity, form) in &outline.globals {
        let range = if let GlobalForm::Definition(body) = form { body } else { &entity.text };
        scan::for_each_block_address(text, range.clone(), &finder, |function, label, position| {
            let has_body = |id: &&GlobalId| matches!(outline.globals[id.index()].1, GlobalForm::Definition(_));
            if let Some(&function) = globals.get(function).filter(has_body) {
                labels.entry(function).or_default().entry(label.into()).or_insert_with(|| {
                    functions.push(function);
                    TakenLabel { index: functions.len() as u32 - 1, position }
                });
            }
        })?;
    }
    Ok((labels, functions))
}

fn defined_twice(sigil: char, entity: &Entity) -> Fault {
    Fault::input(entity.position, format!("`{sigil}{}` is defined twice", String::from_utf8_lossy(&entity.name)))
}

fn define_types<'module>(parser: &mut Parser<'_, 'module>, text: &'module [u8], entities: &[Entity]) -> Result<()> {
    if let Some(entity) = entities.iter().find(|entity| !parser.types.declare(&entity.name)) {
        return Err(defined_twice('%', entity));
    }
    for entity in entities {
        *parser.cursor = Cursor::new(text, entity.text.clone());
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
