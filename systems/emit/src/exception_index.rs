//! Writes `.ARM.exidx` and `.ARM.extab`, which take the place of `.eh_frame` under the ARM exception-handling ABI.
//!
//! An entry describes a whole function by one recipe, which must be right wherever an exception can pass: at its
//! calls. All of those come after the prologue, so the recipe undoes all that the unwind rows ever save.

use clew_engine::generic::Unwind;
use clew_engine::{Fault, Register};
use clew_machine::compiled::RelocationKind;
use clew_machine::{Registers, TargetModule};
use object::elf;

use super::exceptions::ExceptionWriter;
use super::image::{Fixup, Header, Image, Place, SectionId, SymbolId};
use super::layout::PlacedFunction;
use super::symbols::global_symbol;

const CANNOT_UNWIND: u32 = 1;
const FIRST_DOUBLE_COLUMN: u16 = 256;

const ADD_WORDS: u8 = 0x00;
const SUBTRACT_WORDS: u8 = 0x40;
const POP_MASK: u16 = 0x8000;
const SET_FROM_REGISTER: u8 = 0x90;
const POP_FROM_R4: u8 = 0xa0;
const AND_LINK: u8 = 0x08;
const FINISH: u8 = 0xb0;
const ADD_MANY_WORDS: u8 = 0xb2;
const POP_DOUBLES: u8 = 0xc9;

pub(super) fn add_exception_index(
    image: &mut Image,
    module: &TargetModule,
    functions: &[PlacedFunction],
) -> Result<(), Fault> {
    let mut standard_routines = [None; 2];
    let mut exceptions = ExceptionWriter::default();
    for function in functions {
        let index = companion(image, function.start.section, ".ARM.exidx", elf::SHT_ARM_EXIDX);
        for fragment in function.fragments.iter().filter(|fragment| !fragment.is_empty()) {
            let recipe = recipe(&image.machine.registers, function.unwind_rows_of(fragment))?;
            let entry = image.allocate(index, 8, 4);
            point_31(image, entry, image.address_of(function.start.plus(fragment.start)));
            let code = function.start.section;
            let second_word = entry.plus(4_u32);
            if let Some(table) = function.compiled.exceptions.as_ref()
                && fragment.start == 0
            {
                let words = in_words(&[recipe.len() as u8 / 4], &recipe);
                let place = add_long_entry(image, code, second_word, [&[0; 4][..], &words].concat());
                point_31(image, place, (global_symbol(table.personality), 0));
                exceptions.append_table(image, module, place.section, table);
            } else if can_unwind(module, function) {
                let number = add_standard_entry(image, code, second_word, &recipe);
                // Only this relocation tells a static link that the routine is needed.
                let declare = || image.external(&format!("__aeabi_unwind_cpp_pr{number}"));
                let routine = *standard_routines[number].get_or_insert_with(declare);
                relocate(image, entry, elf::R_ARM_NONE, (routine, 0), None);
            } else {
                image.fill(second_word, CANNOT_UNWIND.to_le_bytes().to_vec());
            }
        }
    }
    Ok(())
}

pub(super) fn can_unwind(module: &TargetModule, function: &PlacedFunction) -> bool {
    let attributes = module.global(function.id).as_function().map(|item| &item.attributes);
    attributes.is_none_or(|attributes| !attributes.no_unwind || attributes.has_unwind_table)
}

/// States a recipe for one of the unwinder's own personality routines, and gives that routine's number.
fn add_standard_entry(image: &mut Image, code: SectionId, field: Place, recipe: &[u8]) -> usize {
    if recipe.len() <= 3 {
        image.fill(field, in_words(&[0x80], recipe));
        return 0;
    }
    let words = in_words(&[0x81, (recipe.len() + 1) as u8 / 4], recipe);
    add_long_entry(image, code, field, [&words[..], &[0; 4]].concat());
    1
}

/// Adds bytes to `.ARM.extab`, and has a field of the index point at them.
fn add_long_entry(image: &mut Image, code: SectionId, field: Place, bytes: Vec<u8>) -> Place {
    let table = companion(image, code, ".ARM.extab", elf::SHT_PROGBITS);
    let place = image.append(table, bytes, 4);
    point_31(image, field, image.address_of(place));
    place
}

/// The section that the linker keeps or drops with a section of code.
fn companion(image: &mut Image, code: SectionId, prefix: &str, kind: elf::SectionType) -> SectionId {
    let owner = &image[code].header;
    let name = [prefix.as_bytes(), if owner.name == b".text" { &[] } else { &owner.name }].concat();
    let link_order = (kind == elf::SHT_ARM_EXIDX).then_some(code);
    image.section(Header { group: owner.group, link_order, ..Header::new(name, kind, elf::SHF_ALLOC) })
}

fn point_31(image: &mut Image, field: Place, target: (SymbolId, i64)) {
    relocate(image, field, elf::R_ARM_PREL31, target, Some(4));
}

fn relocate(
    image: &mut Image,
    field: Place,
    kind: elf::RelocationType,
    (symbol, addend): (SymbolId, i64),
    field_bytes: Option<u8>,
) {
    image.relocate(
        field.section,
        Fixup { offset: field.offset, kind: RelocationKind(kind.0), symbol, addend, field_bytes },
    );
}

/// A header and a recipe as words, each of which is read from its top byte down.
fn in_words(header: &[u8], recipe: &[u8]) -> Vec<u8> {
    let mut bytes = [header, recipe].concat();
    bytes.resize(bytes.len().next_multiple_of(4), FINISH);
    for word in bytes.chunks_mut(4) {
        word.reverse();
    }
    bytes
}

/// The unwinding instructions that lead from the deepest frame that the rules describe to its caller's.
pub(super) fn recipe(registers: &Registers, rows: &[(u32, Unwind)]) -> Result<Vec<u8>, Fault> {
    let column = |register: Register| (registers.dwarf_number)(register).unwrap_or(u16::MAX);
    let mut depth = 0;
    let mut frame_pointer = None;
    let mut saved = Vec::new();
    for &(_, rule) in rows {
        match rule {
            Unwind::Cfa(register, offset) if register != registers.stack_pointer => {
                frame_pointer = Some((register, offset))
            }
            Unwind::CfaRegister(register) if register != registers.stack_pointer => {
                frame_pointer = Some((register, depth))
            }
            Unwind::Cfa(_, offset) | Unwind::CfaOffset(offset) => depth = depth.max(offset),
            Unwind::Saved(register, offset) => saved.push((offset, column(register), i32::from(register.bytes))),
            Unwind::CfaRegister(_) | Unwind::Restored(_) | Unwind::SignatureToggled => {}
        }
    }
    saved.sort_unstable();
    saved.dedup();
    let mut recipe = Vec::from_iter(frame_pointer.map(|(register, _)| SET_FROM_REGISTER | column(register) as u8));
    let mut position = -frame_pointer.map_or(depth, |(_, offset)| offset);
    // One instruction pops core registers in rising order, or consecutive doubles.
    let follows = |&(at, low, size): &(i32, u16, i32), &(next_at, high, next_size): &(i32, u16, i32)| {
        next_at == at + size && size == next_size && if size == 4 { high > low } else { high == low + 1 }
    };
    for run in saved.chunk_by(follows) {
        let (start, _, size) = run[0];
        advance(&mut recipe, start - position);
        let columns: Vec<u16> = run.iter().map(|saved| saved.1).collect();
        recipe.extend(pop(&columns).ok_or_else(|| Fault {
            is_internal: false,
            ..Fault::internal("`.ARM.exidx` can't restore a register that this frame saves")
        })?);
        position = start + size * run.len() as i32;
    }
    advance(&mut recipe, -position);
    Ok(recipe)
}

/// Moves the unwinder's stack pointer.
fn advance(recipe: &mut Vec<u8>, bytes: i32) {
    let mut words = bytes.unsigned_abs() / 4;
    if bytes > 0x200 {
        recipe.push(ADD_MANY_WORDS);
        recipe.extend(gimli::leb128::write::Leb128::unsigned((words - 0x81).into()).bytes());
        return;
    }
    while words > 0 {
        let step = words.min(0x40);
        recipe.push(if bytes < 0 { SUBTRACT_WORDS } else { ADD_WORDS } | (step - 1) as u8);
        words -= step;
    }
}

fn pop(columns: &[u16]) -> Option<Vec<u8>> {
    if let Some(first) = columns[0].checked_sub(FIRST_DOUBLE_COLUMN) {
        return (first < 16).then(|| vec![POP_DOUBLES, (first << 4) as u8 | (columns.len() - 1) as u8]);
    }
    let mask =
        columns.iter().try_fold(0_u16, |mask, column| (4..16).contains(column).then(|| mask | 1 << (column - 4)))?;
    let link = mask & 1 << 10;
    let others = mask & !(1 << 10);
    let is_run_from_r4 = (others + 1).is_power_of_two() && (1..=0xff).contains(&others);
    if !is_run_from_r4 {
        return Some((POP_MASK | mask).to_be_bytes().to_vec());
    }
    let and_link = if link == 0 { 0 } else { AND_LINK };
    Some(vec![POP_FROM_R4 | and_link | (others.count_ones() - 1) as u8])
}
