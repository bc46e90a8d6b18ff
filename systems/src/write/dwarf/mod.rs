//! Writes the DWARF sections.
//!
//! gimli builds and writes a unit on one thread, so all else is kept off that thread: [`lines`] encodes the line
//! programs meanwhile, and [`prepare`] encodes each batch of functions' expressions while [`tree`] takes the batch
//! before. A function's records are dropped as it is prepared.

mod bytecode;
mod code;
mod declarations;
mod expressions;
mod files;
mod flags;
mod globals;
mod index;
mod lines;
mod prepare;
mod tree;
mod types;
mod units;

use clew_engine::Fault;
use gimli::write::{Dwarf, Sections};
use rayon::iter::{IntoParallelIterator, ParallelIterator};

use self::index::Index;
use self::lines::LineTables;
use self::tree::Tree;
use self::units::{Described, Units};
use super::STAGE;
use super::image::Image;
use super::layout::PlacedFunction;
use super::relocated::{Relocated, gimli_fault};
use crate::Timings;
use crate::module::Module;

/// How many functions are prepared at a time.
const BATCH_SIZE: usize = 64;

/// Adds the debug sections, if the module asks for any. Comes after all else that may reference a symbol.
pub(super) fn add_debug_sections(
    image: &mut Image,
    module: &Module,
    functions: Vec<PlacedFunction>,
    timings: &mut Timings,
) -> Result<(), Fault> {
    let mut dwarf = Dwarf::new();
    let (units, functions) = Units::new(image, module, functions, &mut dwarf);
    if units.all.is_empty() {
        return Ok(());
    }
    let too_deep = timings.measure(STAGE, "debug_entries", || describe(image, module, &units, functions, &mut dwarf));
    for function in too_deep {
        let (name, limit) = (module.global(function).display_name(), tree::DEPTH_LIMIT);
        timings.note(format!("{name}: scopes nested more than {limit} deep are not described"));
    }
    timings.measure(STAGE, "debug_sections", || {
        let mut sections = Sections::new(Relocated::default());
        dwarf.write(&mut sections).map_err(gimli_fault)?;
        drop(dwarf);
        sections.for_each_mut(|id, section| {
            std::mem::take(section).add_to(image, id);
            Ok(())
        })
    })
}

/// Fills the units. Returns the functions that have scopes left out.
fn describe(
    image: &Image,
    module: &Module,
    units: &Units,
    mut functions: Vec<Described>,
    dwarf: &mut Dwarf,
) -> Vec<clew_engine::GlobalId> {
    let (lines, files) = LineTables::take(&module.metadata, units, &mut functions, &mut dwarf.line_strings);
    let describe_entries = || {
        let index = Index::new(module, units, &functions);
        let mut tree = Tree::new(image, module, units, &index, files, dwarf);
        tree.declare_functions(&functions);
        let (mut rest, mut ready) = (functions.into_iter(), Vec::new());
        while rest.len() + ready.len() != 0 {
            let batch: Vec<_> = rest.by_ref().take(BATCH_SIZE).collect();
            let prepare = |function| prepare::prepare(image, module, units, function);
            let add = || ready.into_iter().for_each(|function| tree.add_code(function));
            ready = rayon::join(add, || batch.into_par_iter().map(prepare).collect()).1;
        }
        tree.add_unit_lists();
        (tree.files, tree.too_deep)
    };
    let ((files, too_deep), programs) = rayon::join(describe_entries, || lines.encode(image, units));
    for ((unit, files), program) in units.all.iter().zip(files).zip(programs) {
        dwarf.units.get_mut(unit.id).line_program = files.complete(program);
    }
    too_deep
}
