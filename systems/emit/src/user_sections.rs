//! Merges the pieces that a user's systems have written into sections.
//!
//! Like a table of sleds, a piece is in its function's group and is linked to the section of its code, so that the
//! linker keeps and drops the two together.

use clew_engine::{Fault, Symbol};
use clew_machine::compiled::{Pointee, SectionAccess, SectionPiece};
use clew_machine::{Options, RelocationModel, TargetModule};
use object::elf;
use rustc_hash::FxHashMap;

use super::image::{Definition, Header, Image, Place, SymbolId};
use super::layout::PlacedFunction;
use super::sleds;

const ALIGNMENT_LIMIT: u32 = 1 << 16;

/// Needs the module's own code and data in the image, since the IR may name the same sections.
pub(super) fn add_user_sections(
    image: &mut Image,
    module: &TargetModule,
    options: &Options,
    functions: &[PlacedFunction],
) -> Result<(), Fault> {
    let sections = plan_sections(module, options, functions)?;
    check_against_module(image, module, &sections)?;
    for function in functions {
        for piece in &function.compiled.pieces {
            add_piece(image, module, function, piece, sections[piece.section.as_bytes()].flags)
                .map_err(|problem| refusal(module, function, piece, &problem))?;
        }
    }
    Ok(())
}

/// What the pieces of one name have in common.
struct UserSection<'functions> {
    first_function: &'functions PlacedFunction,
    first_piece: &'functions SectionPiece,
    flags: elf::SectionFlags,
}

type UserSections<'functions> = FxHashMap<&'functions [u8], UserSection<'functions>>;

fn plan_sections<'functions>(
    module: &TargetModule,
    options: &Options,
    functions: &'functions [PlacedFunction],
) -> Result<UserSections<'functions>, Fault> {
    let loader_relocates = options.relocation_model != RelocationModel::Static;
    let mut sections = UserSections::default();
    for function in functions {
        for piece in &function.compiled.pieces {
            check_request(piece).map_err(|problem| refusal(module, function, piece, &problem))?;
            let new = UserSection { first_function: function, first_piece: piece, flags: elf::SHF_ALLOC };
            let section = sections.entry(piece.section.as_bytes()).or_insert(new);
            if piece.access != section.first_piece.access {
                let other = module.global(section.first_function.id).display_name();
                let problem = format!("it and a piece from `{other}` disagree on whether the section is writable");
                return Err(refusal(module, function, piece, &problem));
            }
            if piece.access == SectionAccess::Writable || loader_relocates && !piece.pointers.is_empty() {
                section.flags |= elf::SHF_WRITE;
            }
        }
    }
    Ok(sections)
}

fn check_request(piece: &SectionPiece) -> Result<(), String> {
    let name = piece.section.as_str();
    if name.is_empty() || name.contains('\0') {
        return Err("a section's name can't be empty or hold a zero byte".into());
    }
    if name.starts_with('.') || sleds::SECTION_NAMES.contains(&name) {
        return Err("the name is reserved, as are all that start with a dot".into());
    }
    if !piece.alignment.is_power_of_two() || piece.alignment > ALIGNMENT_LIMIT {
        return Err(format!("its alignment, {}, is not a power of two up to {ALIGNMENT_LIMIT}", piece.alignment));
    }
    Ok(())
}

/// The linker would merge a section that the IR names with the pieces, and give it the flags of both.
fn check_against_module(image: &Image, module: &TargetModule, sections: &UserSections) -> Result<(), Fault> {
    if sections.is_empty() {
        return Ok(());
    }
    for Header { name, kind, flags, .. } in image.sections.iter().map(|section| &section.header) {
        let Some(section) = sections.get(&name[..]) else { continue };
        if *kind != elf::SHT_PROGBITS || *flags | elf::SHF_GNU_RETAIN != section.flags | elf::SHF_GNU_RETAIN {
            let problem = "the module has a section of that name with other flags";
            return Err(refusal(module, section.first_function, section.first_piece, problem));
        }
    }
    Ok(())
}

fn add_piece(
    image: &mut Image,
    module: &TargetModule,
    function: &PlacedFunction,
    piece: &SectionPiece,
    flags: elf::SectionFlags,
) -> Result<(), String> {
    let code = function.start.section;
    let header = Header::new(piece.section.as_str(), elf::SHT_PROGBITS, flags);
    let section = image.section(Header { group: image[code].header.group, link_order: Some(code), ..header });
    let pointer_bytes = image.pointer_bytes();
    let least_alignment = if piece.pointers.is_empty() { 1 } else { pointer_bytes.into() };
    let start = image.append(section, piece.bytes.clone(), piece.alignment.max(least_alignment).into());
    for &(offset, symbol) in &piece.labels {
        define_label(image, module, function, symbol, start.plus(offset))?;
    }
    for &(offset, pointee) in &piece.pointers {
        let address = address_of(image, module, function, pointee)?;
        image.point_to(start.plus(offset), pointer_bytes, false, address);
    }
    Ok(())
}

fn define_label(
    image: &mut Image,
    module: &TargetModule,
    function: &PlacedFunction,
    symbol: Symbol,
    place: Place,
) -> Result<(), String> {
    let label = &mut image[known_symbol(module, function, symbol)?];
    let name = String::from_utf8_lossy(&label.name);
    if !matches!(symbol, Symbol::External(_)) {
        return Err(format!("it defines `{name}`, which belongs to the module"));
    }
    if !matches!(label.definition, Definition::Undefined) {
        return Err(format!("the function's pieces define `{name}` twice"));
    }
    label.definition = Definition::At(place);
    Ok(())
}

fn address_of(
    image: &Image,
    module: &TargetModule,
    function: &PlacedFunction,
    pointee: Pointee,
) -> Result<(SymbolId, i64), String> {
    match pointee {
        Pointee::Code { offset } if offset > function.size_with_bodies() => {
            Err(format!("it points to offset {offset} of code that has {} bytes", function.size_with_bodies()))
        }
        Pointee::Code { offset } => Ok(image.address_of(function.start.plus(offset))),
        Pointee::Symbol { symbol, offset } => {
            let id = known_symbol(module, function, symbol)?;
            if image[id].kind == elf::STT_TLS {
                let name = String::from_utf8_lossy(&image[id].name);
                return Err(format!("it points to `{name}`, which is thread-local and so has no one address"));
            }
            Ok((id, offset.into()))
        }
    }
}

fn known_symbol(module: &TargetModule, function: &PlacedFunction, symbol: Symbol) -> Result<SymbolId, String> {
    if !function.symbols.has(module, symbol) {
        return Err(format!("it names {symbol:?}, which is not a symbol of this function"));
    }
    Ok(function.symbols.get(module, symbol))
}

fn refusal(module: &TargetModule, function: &PlacedFunction, piece: &SectionPiece, problem: &str) -> Fault {
    let global = module.global(function.id);
    let name = global.display_name();
    let section = piece.section.escape_debug();
    Fault::input(global.position, format!("`{name}` can't add a piece to the section `{section}`: {problem}"))
}
