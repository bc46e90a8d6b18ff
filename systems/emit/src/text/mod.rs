//! Prints an image as assembly, from which an assembler makes the same object again.
//!
//! Instructions are read back from their bytes, so the text can't disagree with the encoders. Each has a spelling that
//! keeps its size, because the debug sections and the stack maps count bytes. Branches, jump tables, unwind rules and
//! exception tables go by labels.

mod contents;
mod listing;
mod names;

use std::fmt::Write;

use clew_engine::Fault;
use clew_machine::TargetModule;
use contents::SectionPrinter;
pub(super) use listing::Listing;
use names::Names;
use object::elf;
use rustc_hash::FxHashMap;

use super::image::{Definition, Image, SectionId, SymbolId};

/// Appends a formatted line.
macro_rules! put {
    ($text:expr, $($arguments:tt)*) => {
        _ = writeln!($text, $($arguments)*)
    };
}
use put;

pub(super) fn print(image: &Image, module: &TargetModule, listing: Listing) -> Result<Vec<u8>, Fault> {
    let syntax = module.target.syntax();
    let names = Names::of(image, module)?;
    let mut text = format!("\t.file\t{}\n", contents::quoted(image.source_name));
    contents::add_lines(&mut text, syntax.preamble);
    if !module.assembly.text.is_empty() {
        text += "\t.text\n";
        contents::add_users_text(&mut text, &module.assembly.text, false, syntax);
    }
    contents::add_lines(&mut text, listing.preamble);
    let mut printer = SectionPrinter::new(image, &names, &listing);
    let is_implied = |id: &SectionId| {
        let is_abi = image.machine.elf.abi_sections.iter().any(|abi| abi.name.as_bytes() == image[*id].header.name);
        is_abi || listing.is_inserted(*id)
    };
    let mut sections: Vec<SectionId> =
        (0..image.sections.len()).map(SectionId::new).filter(|id| !is_implied(id)).collect();
    // A section can only be linked to one that the assembler has seen.
    sections.sort_by_key(|&id| image[id].header.link_order.is_some());
    let mut namesakes = FxHashMap::default();
    for id in sections {
        let header = &image[id].header;
        let earlier = *namesakes.entry((&header.name, header.group)).and_modify(|count| *count += 1).or_insert(0);
        put!(text, "\n\t.section\t{}", section_arguments(image, &names, id, earlier)?);
        if image[id].alignment > 1 {
            put!(text, "\t.p2align\t{}", image[id].alignment.ilog2());
        }
        printer.print(&mut text, id)?;
    }
    for (index, symbol) in image.symbols.iter().enumerate().filter(|(_, symbol)| symbol.is_listed()) {
        let id = SymbolId::new(index);
        match symbol.definition {
            Definition::At(_) => continue,
            Definition::Common { alignment } => put!(text, "\t.comm\t{},{},{alignment}", &names[id], symbol.size),
            Definition::Absolute(value) => put!(text, "\t.set\t{},{value}", &names[id]),
            Definition::Undefined => {}
        }
        names.describe(&mut text, id, symbol);
    }
    Ok(text.into_bytes())
}

/// `earlier` sections have its name and its group.
fn section_arguments(image: &Image, names: &Names, id: SectionId, earlier: usize) -> Result<String, Fault> {
    const LETTERS: [(elf::SectionFlags, char); 9] = [
        (elf::SHF_ALLOC, 'a'),
        (elf::SHF_WRITE, 'w'),
        (elf::SHF_EXECINSTR, 'x'),
        (elf::SHF_MERGE, 'M'),
        (elf::SHF_STRINGS, 'S'),
        (elf::SHF_TLS, 'T'),
        (elf::SHF_EXCLUDE, 'e'),
        (elf::SHF_GNU_RETAIN, 'R'),
        (super::sections::SHF_X86_64_LARGE, 'l'),
    ];
    let header = &image[id].header;
    let mut letters: String =
        LETTERS.iter().filter(|(flag, _)| header.flags.contains(*flag)).map(|&(_, letter)| letter).collect();
    let mut details = match header.kind {
        elf::SHT_PROGBITS => "progbits".to_owned(),
        elf::SHT_NOBITS => "nobits".to_owned(),
        elf::SHT_NOTE => "note".to_owned(),
        elf::SHT_INIT_ARRAY => "init_array".to_owned(),
        elf::SHT_FINI_ARRAY => "fini_array".to_owned(),
        elf::SHT_PREINIT_ARRAY => "preinit_array".to_owned(),
        other => format!("{:#x}", other.0),
    };
    if header.flags.contains(elf::SHF_MERGE) {
        details += &format!(",{}", header.entry_size);
    }
    if let Some(linked) = header.link_order {
        letters.push('o');
        details += &format!(",{}", &names[image[linked].symbol]);
    }
    if let Some(group) = header.group.map(|group| &image.groups[group.index()]) {
        letters.push('G');
        details += &format!(",{}", names.spelled(&image[group.signature].name)?);
        details += if group.deduplicates { ",comdat" } else { "" };
    }
    if earlier > 0 {
        details += &format!(",unique,{earlier}");
    }
    Ok(format!("{},\"{letters}\",{}{details}", names.spelled(&header.name)?, names.type_sign))
}
