//! Hands a recorded module to the translator.

mod body;
mod calls;
mod terms;

use std::borrow::Cow;

pub(crate) use body::load_body;
use clew_engine::{GlobalId, MetadataId, SourcePoint, Symbol, TextOffset};
use clew_machine::{Options, TargetModule, Targets};
use clew_module::metadata::{self, Content, Metadata, Numbering};
use clew_module::types::{IrType, Shape, TypeTable, Types};
use clew_module::{Comdat, Global, Linkage, Source};
use clew_translate::accept::metadata::OnGlobal;
use clew_translate::attributes::storage_alignment_log2;
use clew_translate::constants::{Constant, Piece};
use clew_translate::{
    Attachment, DataWriter, FunctionHeader, Mention, ModuleParts, ModuleTranslator, new_global, section_name,
};
use rustc_hash::FxHashMap;
use terms::Terms;

use super::recording::{Field, GlobalData, Item, Node, Recording};
use super::types::Compound;
use crate::Result;

/// What each of a recording's structs and arrays has become.
pub(crate) struct ReplayedTypes(Vec<IrType>);

pub(crate) fn read_module(
    source: &Source,
    recording: &Recording,
    options: &Options,
    targets: Targets,
) -> Result<(TargetModule, ReplayedTypes)> {
    let mut translator = ModuleTranslator::new(None, options, targets)?;
    let (layout, no_types) = (translator.data_layout(None)?, TypeTable::default());
    let (mut types, mut compounds) = (Types::new(&layout, &no_types), ReplayedTypes(Vec::new()));
    for compound in &recording.compounds {
        let terms = Terms { recording, compounds: &compounds, pointer: layout.pointer };
        let shape = match *compound {
            Compound::Struct { ref fields, is_packed } => {
                Shape::Struct { fields: fields.iter().map(|&field| terms.ty(field)).collect(), is_packed }
            }
            Compound::Array { element, length } => Shape::Array { element: terms.ty(element), length },
        };
        compounds.0.push(types.intern(shape, TextOffset::default())?);
    }
    let terms = Terms { recording, compounds: &compounds, pointer: layout.pointer };
    let (mut comdats, mut comdat_indexes, mut global_names, mut attachments) =
        (Vec::new(), FxHashMap::default(), FxHashMap::default(), Vec::new());
    for (index, data) in recording.globals.iter().enumerate() {
        let (id, mut global) = (GlobalId::new(index), properties(data, Recording::position_of_global(index))?);
        global.comdat = data.comdat.as_deref().map(|name| {
            *comdat_indexes.entry(name).or_insert_with(|| {
                comdats.push(Comdat { name: name.as_bytes().into(), deduplicates: true });
                comdats.len() - 1
            })
        });
        let debug = data.debug.map(|node| Mention { id: MetadataId::new(node.index()), position: global.position });
        attachments.extend(debug.map(|node| Attachment { global: id, kind: OnGlobal::Debug, node }));
        global_names.insert(data.name.as_bytes().into(), id);
        add_global(&mut translator, global, data, terms, &mut types)?;
    }
    let mut block_addresses = vec![GlobalId::new(0); recording.block_addresses.len()];
    for (&(body, _), &index) in &recording.block_addresses {
        block_addresses[index as usize] = GlobalId::new(recording.bodies[body as usize].function);
    }
    let types = types.into_table();
    let module = translator.finish(ModuleParts {
        source: source.clone(),
        file_name: recording.name.clone().into_bytes(),
        layout,
        types,
        global_names,
        comdats,
        block_addresses,
        metadata: metadata_of(source, &recording.nodes),
        named_lists: recording
            .named_lists
            .iter()
            .map(|&(name, list)| (name.as_bytes().into(), MetadataId::new(list.index())))
            .collect(),
        attachments,
        assembly: Default::default(),
    })?;
    Ok((module, compounds))
}

fn properties(data: &GlobalData, position: TextOffset) -> Result<Global> {
    let mut global = new_global(data.name.as_bytes(), position)?;
    (global.linkage, global.visibility, global.is_dso_local) = (data.linkage, data.visibility, data.is_dso_local);
    global.thread_local = data.thread_local;
    if let Some(name) = &data.section {
        global.section = section_name(name.as_bytes(), position)?;
    }
    if let Some(bytes) = data.alignment {
        global.alignment = Some(1 << storage_alignment_log2(bytes, position)?);
    }
    Ok(global)
}

fn add_global(
    translator: &mut ModuleTranslator,
    global: Global,
    data: &GlobalData,
    terms: Terms,
    types: &mut Types,
) -> Result<()> {
    let position = global.position;
    let address = |index| Constant::Address(Symbol::Global(GlobalId::new(index)), 0);
    let mut attributes = terms::attributes(data.attributes.iter().cloned(), position)?;
    match data.item {
        Item::Function { ref signature, body, personality } => {
            attributes.set_convention(signature.0.convention.0.into(), position);
            let passed = |owner, ty| Ok((terms.ty(ty), terms.passed(signature, owner, types, position)?));
            let parameters = signature.0.parameters.iter().enumerate().map(|(index, &ty)| passed(Some(index), ty));
            let positions = body.map(|body| &terms.recording.bodies[body].positions);
            let header = FunctionHeader {
                result: passed(None, signature.0.result)?,
                parameters: parameters.collect::<Result<_>>()?,
                is_variadic: signature.0.is_variadic,
                attributes,
                prefix: None,
                prologue: None,
                personality: personality.map(address),
                body: positions.map(|positions| positions.start as usize..positions.end as usize),
            };
            translator.add_function(global, header)
        }
        Item::Variable { ty, is_constant, initial: Some(ref initial) } if global.linkage == Linkage::Appending => {
            let mut leaves = Vec::new();
            terms.pieces(initial, terms.ty(ty), 0, types, position, &mut |piece: Piece, _| {
                piece.add_leaves(&mut leaves, types, position)
            })?;
            translator.note_appending_array(&global, &leaves.into_iter().map(|(_, leaf)| leaf).collect::<Vec<_>>())?;
            translator.add_variable(global, (terms.ty(ty), types), is_constant, None, attributes)
        }
        Item::Variable { ty, is_constant, ref initial } => {
            let (ty, mut writer) = (terms.ty(ty), DataWriter::new(types));
            if let Some(initial) = initial {
                terms.pieces(initial, ty, 0, types, position, &mut |piece, offset| {
                    writer.add(piece, offset, position)
                })?;
            }
            let initial = initial.as_ref().map(|_| writer.finish(ty, types));
            translator.add_variable(global, (ty, types), is_constant, initial, attributes)
        }
        Item::Alias { target } => {
            let ty = match &terms.recording.globals[terms.recording.aliased(target)].item {
                Item::Function { signature, .. } | Item::IndirectFunction { signature, .. } => {
                    terms.function_type(signature, types, position)?
                }
                Item::Variable { ty, .. } => terms.ty(*ty),
                Item::Alias { .. } => IrType::Void,
            };
            translator.add_alias(global, (ty, types), (address(target), position))
        }
        Item::IndirectFunction { resolver, .. } => {
            translator.add_indirect_function(global, (address(resolver), position))
        }
    }
}

fn metadata_of(source: &Source, nodes: &[Node]) -> Metadata {
    let (mut records, mut fields, mut made_text) = (Vec::with_capacity(nodes.len()), Vec::new(), Vec::new());
    for node in nodes {
        let content = location(node).map(|point| Content::Point(point, None)).unwrap_or_else(|| {
            let first = fields.len() as u32;
            fields
                .extend(node.fields.iter().map(|(key, field)| metadata::Field::new(*key, item(field, &mut made_text))));
            Content::Fields { chunk: 0, first, count: node.fields.len() as u32 }
        });
        records.push(metadata::Record { kind: node.kind, position: TextOffset::default(), number: None, content });
    }
    let numbering = Numbering::default();
    Metadata {
        source: source.clone(),
        decode: |text| Cow::Borrowed(text),
        made_text,
        records,
        fields: vec![fields],
        numbering,
    }
}

fn location(node: &Node) -> Option<SourcePoint> {
    use Field::{Integer, Node};
    let (metadata::Kind::Location, &[(_, Integer(line)), (_, Integer(column)), (_, Node(scope)), ref rest @ ..]) =
        (node.kind, &node.fields[..])
    else {
        return None;
    };
    let inlined_at = if let [(_, Node(call))] = rest { Some(MetadataId::new(call.index())) } else { None };
    Some(SourcePoint { line: line as u32, column: column as u32, scope: MetadataId::new(scope.index()), inlined_at })
}

fn item(field: &Field, made_text: &mut Vec<u8>) -> metadata::Item {
    match *field {
        Field::Null => metadata::Item::Null,
        Field::Node(node) => metadata::Item::Node(MetadataId::new(node.index())),
        Field::Integer(number) => metadata::Item::Integer(number),
        Field::Boolean(truth) => metadata::Item::Integer(truth.into()),
        Field::Text(ref text) => {
            made_text.extend_from_slice(text.as_bytes());
            metadata::Item::Text { start: (made_text.len() - text.len()) as u32, length: text.len() as u32 }
        }
    }
}
