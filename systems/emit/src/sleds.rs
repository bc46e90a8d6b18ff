//! Writes `xray_instr_map`, which lists the sleds, and `xray_fn_idx`, which says which are each function's.

use clew_machine::TargetModule;
use clew_machine::compiled::SledKind;
use clew_module::{Instrumentation, XRay};
use object::elf;

use super::image::{Header, Image};
use super::layout::PlacedFunction;

pub(super) const SECTION_NAMES: [&str; 2] = ["xray_instr_map", "xray_fn_idx"];
/// The version in which addresses count from the fields that hold them.
const VERSION: u8 = 2;
const ENTRY_WORDS: usize = 4;

pub(super) fn add_sled_tables(image: &mut Image, module: &TargetModule, functions: &[PlacedFunction]) {
    for function in functions.iter().filter(|function| !function.compiled.sleds.is_empty()) {
        if let Some(item) = module.global(function.id).as_function() {
            add_function(image, function, &item.attributes.xray);
        }
    }
}

fn add_function(image: &mut Image, function: &PlacedFunction, request: &XRay) {
    let sleds = &function.compiled.sleds;
    let word = image.pointer_bytes();
    let code = function.start.section;
    let [map, index] = SECTION_NAMES.map(|name| {
        let header = Header::new(name, elf::SHT_PROGBITS, elf::SHF_ALLOC);
        image.section(Header { group: image[code].header.group, link_order: Some(code), ..header })
    });
    let word_bytes = usize::from(word);
    let first = image.allocate(map, 0, 1);
    for &(offset, kind) in sleds {
        let mut bytes = vec![0; 2 * word_bytes];
        bytes.extend([kind_code(kind, request), (request.instrumentation == Instrumentation::Always).into(), VERSION]);
        bytes.resize(ENTRY_WORDS * word_bytes, 0);
        let entry = image.append(map, bytes, 1);
        image.point_to(entry, word, true, image.address_of(function.start.plus(offset)));
        image.point_to(entry.plus(word), word, true, image.address_of(function.start));
    }
    let mut bytes = vec![0; word_bytes];
    bytes.extend(&(sleds.len() as u64).to_le_bytes()[..word_bytes]);
    let entry = image.append(index, bytes, word.into());
    image.point_to(entry, word, true, image.address_of(first));
}

fn kind_code(kind: SledKind, request: &XRay) -> u8 {
    match kind {
        SledKind::Entry if request.logs_argument => 3,
        SledKind::Entry => 0,
        SledKind::Exit => 1,
        SledKind::TailCall => 2,
    }
}
