//! Reads the bitcode of LLVM 15 to 22.
//!
//! [`outline`] takes the module's own records and finds its blocks. Then the metadata is read in parallel: that of the
//! module, and by a [`survey`] of each body the part that only that function has. Instructions stay as bits until
//! [`load_body`] takes them.
//!
//! A module gives the same object as its text does. So globals get their ids in the order that text lists them, a
//! node has just the fields that LLVM prints, and operands are made in the order that they are written.

mod addresses;
mod attributes;
mod bits;
mod body;
mod constants;
mod globals;
mod metadata;
mod operators;
mod outline;
mod places;
mod statements;
mod stream;
mod survey;
mod tables;
mod types;

pub(crate) use body::load_body;
use clew_machine::{Options, TargetModule, Targets};
use clew_module::Source;
use clew_module::types::{TypeTable, Types};
use clew_translate::{ModuleParts, ModuleTranslator};
use constants::ConstantReader;
use metadata::Chunk;
use outline::Outline;
pub(crate) use outline::is_bitcode;
pub(crate) use places::Places;
use survey::Survey;
pub(crate) use tables::Tables;

use crate::Result;

pub(crate) fn read_module(source: &Source, options: &Options, targets: Targets) -> Result<(TargetModule, Tables)> {
    let outline = Outline::read(source)?;
    let mut translator = ModuleTranslator::new(outline.triple.stated(), options, targets)?;
    let layout = translator.data_layout(outline.data_layout.stated())?;
    let no_types = TypeTable::default();
    let mut types = Types::new(&layout, &no_types);
    let read_shared = || rayon::join(|| Tables::read(&outline, &mut types), || Chunk::of_module(&outline));
    let ((tables, shared), surveys) = rayon::join(read_shared, || Survey::of_each_body(&outline, options.optimise));
    let (mut tables, shared, mut surveys) = (tables?, shared?, surveys?);
    let block_addresses = tables.number_block_addresses(&outline, &surveys)?;

    let constants = ConstantReader::new(&tables, None, source.text().len());
    let global_names = globals::add_globals(&outline, &constants, &types, &mut translator)?;
    let chunks = surveys.iter_mut().map(|survey| std::mem::take(&mut survey.metadata)).collect();
    let value_item = |value, made_text: &mut Vec<u8>| metadata::value_item(&tables, &types, value, made_text);
    let linked = metadata::link(source, &outline, shared, chunks, &value_item)?;
    tables.add_bodies(&outline, surveys, linked.shared_slots, linked.body_slots);
    let types = types.into_table();
    let module = translator.finish(ModuleParts {
        source: source.clone(),
        file_name: outline.file_name.text.clone(),
        types,
        layout,
        global_names,
        comdats: globals::comdats(&outline)?,
        block_addresses,
        metadata: linked.metadata,
        named_lists: linked.named_lists,
        attachments: linked.attachments,
        assembly: outline.assembly.clone(),
    })?;
    Ok((module, tables))
}
