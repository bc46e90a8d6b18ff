//! Writes ELF objects and reports.
//!
//! `layout` puts the module's code and data in an [`image::Image`], each table writer adds its sections to that,
//! and `elf` turns it into bytes.

#![allow(missing_docs, reason = "it serves Clew's own crates, and what users see of it says otherwise")]

mod assembly;
pub mod call_graph;
mod compression;
mod data;
mod dwarf;
mod elf;
mod exception_index;
mod exceptions;
mod frames;
pub mod image;
mod layout;
mod notes;
mod relocated;
pub mod report;
mod sections;
mod sleds;
pub mod stack_maps;
mod stack_usage;
mod symbols;
mod text;
mod user_sections;

use clew_engine::{Fault, GlobalId, Timings};
use clew_machine::compiled::CompiledFunction;
use clew_machine::{Options, TargetModule};
pub use dwarf::{Omission, Omissions};
use image::Image;
pub use layout::PlacedFunction;
pub use stack_usage::stack_usage;
pub use symbols::global_symbol;

const STAGE: &str = "write";

/// Merges a module's data and its compiled functions, given in source order, into a relocatable ELF object.
/// `omissions` gets the debug records that are left out.
pub fn write_object(
    module: &TargetModule,
    options: &Options,
    functions: Vec<(GlobalId, CompiledFunction)>,
    timings: &mut Timings,
    omissions: Option<&mut Omissions>,
) -> Result<Vec<u8>, Fault> {
    let (mut image, functions) = program_image(module, options, functions, timings)?;
    timings.measure(STAGE, "stack_maps", || stack_maps::add_stack_maps(&mut image, options, &functions));
    finish_object(image, module, options, functions, timings, omissions)
}

/// The code and the data, and the tables that they need in order to run.
pub fn program_image<'module>(
    module: &'module TargetModule,
    options: &Options,
    functions: Vec<(GlobalId, CompiledFunction)>,
    timings: &mut Timings,
) -> Result<(Image<'module>, Vec<PlacedFunction>), Fault> {
    let (mut image, functions) = compiled_image(module, options, functions, timings)?;
    let frames = assembly::add_assembly(&mut image, module, options, &functions)?;
    timings.measure(STAGE, "unwind_tables", || frames::add_unwind_tables(&mut image, module, &functions, &frames))?;
    timings.measure(STAGE, "sled_tables", || sleds::add_sled_tables(&mut image, module, &functions));
    Ok((image, functions))
}

/// The same as [`write_object`], as text for an assembler. That makes the unwind tables, and reads the users' assembly.
pub fn write_assembly(
    module: &TargetModule,
    options: &Options,
    functions: Vec<(GlobalId, CompiledFunction)>,
    timings: &mut Timings,
) -> Result<Vec<u8>, Fault> {
    let (mut image, functions) = compiled_image(module, options, functions, timings)?;
    sleds::add_sled_tables(&mut image, module, &functions);
    stack_maps::add_stack_maps(&mut image, options, &functions);
    let listing = text::Listing::of(&mut image, module, &functions)?;
    dwarf::add_debug_sections(&mut image, module, options, functions, timings, None)?;
    timings.measure(STAGE, "text", || text::print(&image, module, listing))
}

fn compiled_image<'module>(
    module: &'module TargetModule,
    options: &Options,
    functions: Vec<(GlobalId, CompiledFunction)>,
    timings: &mut Timings,
) -> Result<(Image<'module>, Vec<PlacedFunction>), Fault> {
    let (mut image, functions) = timings.measure(STAGE, "layout", || layout::lay_out(module, options, functions))?;
    user_sections::add_user_sections(&mut image, module, options, &functions)?;
    if options.call_graph_section {
        timings.measure(STAGE, "call_graph", || call_graph::add_call_graph(&mut image, module, &functions));
    }
    Ok((image, functions))
}

/// Adds the debug sections to an image, and gives the whole as ELF.
pub fn finish_object(
    mut image: Image,
    module: &TargetModule,
    options: &Options,
    functions: Vec<PlacedFunction>,
    timings: &mut Timings,
    omissions: Option<&mut Omissions>,
) -> Result<Vec<u8>, Fault> {
    dwarf::add_debug_sections(&mut image, module, options, functions, timings, omissions)?;
    timings.measure(STAGE, "elf", || elf::serialise(image, options.debug_compression))
}
