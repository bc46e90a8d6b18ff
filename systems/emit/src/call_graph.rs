//! Writes `.llvm.callgraph`: for each function, whom it calls directly and the type ids of its indirect calls.

use std::hash::Hash;

use clew_machine::TargetModule;
use clew_module::Item;
use object::elf;
use rustc_hash::FxHashSet;

use super::image::{Header, Image, SymbolId};
use super::layout::PlacedFunction;
use super::symbols::global_symbol;

pub const SECTION_NAME: &str = ".llvm.callgraph";
/// The type id of a call that may reach any function.
const UNKNOWN_TYPE: u64 = 0;
pub const VERSION: u8 = 0;
pub const IS_INDIRECT_TARGET: u8 = 1;
pub const HAS_DIRECT_CALLEES: u8 = 2;
pub const HAS_INDIRECT_CALLS: u8 = 4;

const SECTION_TYPE: elf::SectionType = elf::SectionType(0x6fff_4c0f);

/// Must run while the image holds only code and data, since a table about a function doesn't take its address.
pub(super) fn add_call_graph(image: &mut Image, module: &TargetModule, functions: &[PlacedFunction]) {
    let taken = taken_addresses(image, module, functions);
    for function in functions {
        let global = module.global(function.id);
        let is_target = !global.is_local() || global.is_retained || taken.contains(&global_symbol(function.id));
        add_record(image, module, function, is_target);
    }
}

fn add_record(image: &mut Image, module: &TargetModule, function: &PlacedFunction, is_target: bool) {
    let sites = &function.compiled.call_sites;
    let named = sites.iter().filter_map(|site| site.callee);
    let callees = distinct(named.map(|callee| function.symbols.get(module, callee)));
    let indirect = sites.iter().filter(|site| site.callee.is_none());
    let type_ids = distinct(indirect.flat_map(|site| match &site.callee_types[..] {
        [] => &[UNKNOWN_TYPE],
        known => known,
    }));
    let own_type_id = match module.global(function.id).as_function() {
        Some(item) if is_target => item.type_id,
        _ => None,
    };

    let flags = (u8::from(is_target) * IS_INDIRECT_TARGET)
        | (u8::from(!callees.is_empty()) * HAS_DIRECT_CALLEES)
        | (u8::from(!type_ids.is_empty()) * HAS_INDIRECT_CALLS);
    let pointer_bytes = image.pointer_bytes();
    let mut bytes = vec![VERSION, flags];
    let mut pointers = Vec::new();
    let mut add_pointer = |bytes: &mut Vec<u8>, target| {
        pointers.push((bytes.len() as u64, target));
        bytes.resize(bytes.len() + usize::from(pointer_bytes), 0);
    };
    add_pointer(&mut bytes, image.address_of(function.start));
    bytes.extend(own_type_id.unwrap_or(0).to_le_bytes());
    add_count(&mut bytes, callees.len());
    for callee in callees {
        add_pointer(&mut bytes, (callee, 0));
    }
    add_count(&mut bytes, type_ids.len());
    bytes.extend(type_ids.into_iter().flat_map(|id| id.to_le_bytes()));

    let code = function.start.section;
    let header = Header::new(SECTION_NAME, SECTION_TYPE, elf::SectionFlags(0));
    let section = image.section(Header { group: image[code].header.group, link_order: Some(code), ..header });
    let start = image.append(section, bytes, 1);
    for (offset, target) in pointers {
        image.point_to(start.plus(offset), pointer_bytes, false, target);
    }
}

/// An empty list has no count: the flags say that it is absent.
fn add_count(bytes: &mut Vec<u8>, count: usize) {
    if count > 0 {
        bytes.extend_from_slice(gimli::leb128::write::Leb128::unsigned(count as u64).bytes());
    }
}

/// The symbols that code or data names other than for a direct call.
fn taken_addresses(image: &Image, module: &TargetModule, functions: &[PlacedFunction]) -> FxHashSet<SymbolId> {
    let mut in_calls = FxHashSet::default();
    for function in functions {
        let direct = function.compiled.call_sites.iter().filter_map(|site| Some((site, site.callee?)));
        let fields = direct.flat_map(|(site, callee)| (site.start..site.return_offset).map(move |at| (at, callee)));
        for (offset, callee) in fields.chain(function.callee_fetches.iter().copied()) {
            let place = function.start.plus(offset);
            in_calls.insert((place.section.index(), place.offset, function.symbols.get(module, callee)));
        }
    }
    let mut taken = FxHashSet::default();
    for (index, section) in image.sections.iter().enumerate() {
        let others =
            section.relocations.iter().filter(|fixup| !in_calls.contains(&(index, fixup.offset, fixup.symbol)));
        taken.extend(others.map(|fixup| fixup.symbol));
    }
    let named = module.globals.iter().filter_map(|global| match &global.item {
        Item::Alias { target, .. } | Item::IndirectFunction { resolver: target } => Some(*target),
        Item::Function(function) if global.is_definition() => function.personality?.routine,
        Item::Function(_) | Item::Variable(_) => None,
    });
    taken.extend(named.map(global_symbol));
    taken
}

/// In the order of first appearance.
fn distinct<Element: Copy + Eq + Hash>(elements: impl Iterator<Item = Element>) -> Vec<Element> {
    let mut seen = FxHashSet::default();
    elements.filter(|&element| seen.insert(element)).collect()
}
