//! The lines of one section.

use std::collections::BTreeSet;
use std::fmt::Write;

use clew_engine::Fault;
use clew_machine::{DataRelocation, Reference, Surroundings, Syntax};
use object::elf;
use rustc_hash::FxHashMap;

use super::listing::{Entry, Line, Listing};
use super::names::{Names, label_at};
use super::put;
use crate::image::{Definition, Fixup, Image, Place, Section, SectionId, SymbolId};

const BYTES_IN_A_LINE: usize = 24;
/// No instruction is longer.
const MAX_INSTRUCTION_BYTES: usize = 15;

pub(super) struct SectionPrinter<'work> {
    image: &'work Image<'work>,
    names: &'work Names,
    listing: &'work Listing,
    /// By section: the offsets that something names without a symbol, and the symbols.
    labels: FxHashMap<SectionId, BTreeSet<u64>>,
    symbols: FxHashMap<SectionId, Vec<(u64, SymbolId)>>,
}

/// Some lines, and where they go among the others.
struct Item {
    offset: u64,
    rank: Rank,
    text: String,
}

/// The order of the items at one offset.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Size,
    Closing,
    Alignment,
    Label,
    Contents,
}

impl<'work> SectionPrinter<'work> {
    pub fn new(image: &'work Image<'work>, names: &'work Names, listing: &'work Listing) -> Self {
        let mut printer = Self { image, names, listing, labels: FxHashMap::default(), symbols: FxHashMap::default() };
        let fixups = image.sections.iter().flat_map(|section| &section.relocations);
        for place in fixups.filter_map(|fixup| place_named_by(image, fixup)).chain(listing.labels.iter().copied()) {
            printer.labels.entry(place.section).or_default().insert(place.offset);
        }
        for (id, symbol) in image.symbols.iter().enumerate().map(|(index, symbol)| (SymbolId::new(index), symbol)) {
            if let Definition::At(place) = symbol.definition
                && names.is_shown(id)
            {
                printer.symbols.entry(place.section).or_default().push((place.offset, id));
            }
        }
        printer
    }

    pub fn print(&mut self, text: &mut String, id: SectionId) -> Result<(), Fault> {
        let section = &self.image[id];
        let mut fixups = section.relocations.clone();
        fixups.sort_by_key(|fixup| fixup.offset);
        let mut labels = self.labels.remove(&id).unwrap_or_default();
        let symbols = self.symbols.remove(&id).unwrap_or_default();
        let mut items = Vec::new();
        let covered = self.add_entries(id, &fixups, &mut labels, &mut items)?;

        let mut breaks: BTreeSet<u64> =
            labels.iter().copied().chain(symbols.iter().map(|&(offset, _)| offset)).collect();
        breaks.extend(items.iter().filter(|_| covered.is_empty()).map(|item| item.offset));
        let mut start = 0;
        for (end, next) in covered.into_iter().chain([(section.size, section.size)]) {
            self.add_data(section, &fixups, start..end, &breaks, &mut items)?;
            start = next;
        }

        let starts: BTreeSet<u64> = items.iter().map(|item| item.offset).chain([section.size]).collect();
        let label = |name: &str, offset: u64| {
            // What is within an item, or outside the section, counts from the nearest start before it.
            let before = starts.range(..=offset).next_back().copied().unwrap_or(0);
            let text = match offset.wrapping_sub(before) as i64 {
                0 => format!("{name}:\n"),
                distance => format!("\t.set\t{name}, .{distance:+}\n"),
            };
            Item { offset: before, rank: Rank::Label, text }
        };
        for (offset, symbol) in symbols {
            self.add_symbol(symbol, label(&self.names[symbol], offset), &starts, &mut items);
        }
        items.extend(
            labels.into_iter().map(|offset| label(&label_at(self.names.syntax, Place { section: id, offset }), offset)),
        );
        items.sort_by_key(|item| (item.offset, item.rank));
        text.extend(items.into_iter().map(|item| item.text));
        Ok(())
    }

    fn add_symbol(&self, id: SymbolId, label: Item, starts: &BTreeSet<u64>, items: &mut Vec<Item>) {
        let (symbol, name) = (&self.image[id], &self.names[id]);
        let mut text = String::new();
        self.names.describe(&mut text, id, symbol);
        text += &label.text;
        let end = label.offset.saturating_add(symbol.size);
        match symbol.size {
            _ if symbol.name.is_empty() => {}
            0 => {}
            _ if symbol.kind == elf::STT_FUNC && starts.contains(&end) && label.text.ends_with(":\n") => {
                items.push(Item { offset: end, rank: Rank::Size, text: format!("\t.size\t{name}, .-{name}\n") });
            }
            size => put!(text, "\t.size\t{name}, {size}"),
        }
        items.push(Item { text, ..label });
    }

    /// Adds what the listing has for a section. Gives the start and the end of each run of bytes that this covers.
    fn add_entries(
        &mut self,
        id: SectionId,
        fixups: &[Fixup],
        labels: &mut BTreeSet<u64>,
        items: &mut Vec<Item>,
    ) -> Result<Vec<(u64, u64)>, Fault> {
        let (syntax, listing) = (self.names.syntax, self.listing);
        let mut covered = Vec::new();
        // The instructions at an offset come after the directives there.
        let mut code = Vec::new();
        for &(offset, ref entry) in listing.entries.get(&id).into_iter().flatten() {
            let mut text = String::new();
            let (rank, end) = match *entry {
                Entry::Code { end } => {
                    self.add_code(id, fixups, offset..end, labels, &mut code)?;
                    (Rank::Contents, end)
                }
                Entry::Statement { end, ref chunk } => {
                    // An assembler that finds shorter encodings pads up to the size that the debug information counts on.
                    let start = format!("{}_{}", label_at(syntax, Place { section: id, offset }), items.len());
                    put!(text, "{start}:");
                    add_users_text(&mut text, &chunk.text, chunk.is_intel, syntax);
                    put!(text, "\t.org\t{start}+{}, {:#x}", end - offset, syntax.filler);
                    (Rank::Contents, end)
                }
                Entry::Padding { end, log2 } => {
                    put!(text, "\n\t.p2align\t{log2}");
                    (Rank::Alignment, end)
                }
                Entry::Line(Line(ref start, symbol)) | Entry::Closing(Line(ref start, symbol)) => {
                    add_lines(&mut text, &format!("{start}{}", symbol.map_or("", |symbol| &self.names[symbol])));
                    (if let Entry::Line(_) = entry { Rank::Contents } else { Rank::Closing }, offset)
                }
                Entry::Inserted(section) => {
                    self.print(&mut text, section)?;
                    (Rank::Closing, offset)
                }
            };
            // What has no bytes at the end of a function still comes before the lines that close it.
            if rank == Rank::Closing {
                let own =
                    items.iter_mut().rev().take_while(|item| item.offset == offset && item.rank == Rank::Contents);
                own.for_each(|item| item.rank = Rank::Closing);
            }
            covered.extend((end > offset).then_some((offset, end)));
            items.push(Item { offset, rank, text });
        }
        items.append(&mut code);
        Ok(covered)
    }

    fn add_code(
        &self,
        id: SectionId,
        fixups: &[Fixup],
        code: std::ops::Range<u64>,
        labels: &mut BTreeSet<u64>,
        items: &mut Vec<Item>,
    ) -> Result<(), Fault> {
        let syntax = self.names.syntax;
        let data_words = self.image.machine.elf.mapping_symbols.as_ref().map_or(&[][..], |mapping| mapping.data_words);
        let mut offset = code.start;
        while offset < code.end {
            let bytes = bytes_at(&self.image[id], offset);
            let bytes = &bytes[..bytes.len().min((code.end - offset) as usize)];
            let near = fixups[fixups.partition_point(|fixup| fixup.offset < offset)..].iter();
            let near: Vec<&Fixup> =
                near.take_while(|fixup| fixup.offset < offset + MAX_INSTRUCTION_BYTES as u64).collect();
            let (text, size) = match near.first() {
                Some(fixup) if fixup.offset == offset && data_words.contains(&fixup.kind) => self.field(fixup)?,
                _ => {
                    let here = Place { section: id, offset };
                    let references: Vec<_> = near.iter().map(|fixup| self.reference(fixup, here)).collect();
                    let label = &mut |distance: i64| {
                        let place = here.plus(distance as u64);
                        labels.insert(place.offset);
                        label_at(syntax, place)
                    };
                    let printed = (syntax.print)(bytes, &mut Surroundings { references: &references, label });
                    let printed = printed.ok_or_else(|| {
                        Fault::internal(format!("the code {:02x?} has no spelling", &bytes[..bytes.len().min(8)]))
                    })?;
                    (printed.text, printed.bytes as u64)
                }
            };
            let mut lines = String::new();
            add_lines(&mut lines, &text);
            items.push(Item { offset, rank: Rank::Contents, text: lines });
            offset += size;
        }
        Ok(())
    }

    fn reference(&self, fixup: &Fixup, from: Place) -> Reference {
        let (symbol, addend) = match place_named_by(self.image, fixup) {
            Some(place) => (label_at(self.names.syntax, place), 0),
            None => (self.names[fixup.symbol].to_owned(), fixup.addend),
        };
        let distance = match self.image[fixup.symbol].definition {
            Definition::At(place) if place.section == from.section => {
                Some(place.offset.wrapping_sub(from.offset) as i64)
            }
            _ => None,
        };
        Reference { offset: (fixup.offset - from.offset) as usize, kind: fixup.kind, symbol, addend, distance }
    }

    /// The directive for a field of data that the linker fills in, and its size.
    fn field(&self, fixup: &Fixup) -> Result<(String, u64), Fault> {
        let row = self.names.syntax.data_relocations.iter().find(|row| row.kind == fixup.kind);
        let &DataRelocation { bytes, is_relative, spelling, .. } =
            row.ok_or_else(|| Fault::internal(format!("the relocation {} has no spelling", fixup.kind.0)))?;
        let reference = self.reference(fixup, Place { section: SectionId::new(0), offset: fixup.offset });
        let text = match spelling.split_once("SYMBOL") {
            Some((before, after)) => {
                let addend = if reference.addend == 0 { String::new() } else { format!("{:+}", reference.addend) };
                format!("{before}{}{}", reference.symbol, after.replace("ADDEND", &addend))
            }
            None => format!(".{bytes}byte\t{}{}", reference.spelled("", 0), if is_relative { "-." } else { "" }),
        };
        Ok((text, bytes.into()))
    }

    fn add_data(
        &self,
        section: &Section,
        fixups: &[Fixup],
        range: std::ops::Range<u64>,
        breaks: &BTreeSet<u64>,
        items: &mut Vec<Item>,
    ) -> Result<(), Fault> {
        let mut offset = range.start;
        let mut fixups = fixups[fixups.partition_point(|fixup| fixup.offset < offset)..].iter().peekable();
        while offset < range.end {
            let (text, size) = match fixups.next_if(|fixup| fixup.offset <= offset) {
                Some(fixup) => self.field(fixup)?,
                None => {
                    let stops = [fixups.peek().map(|fixup| fixup.offset), breaks.range(offset + 1..).next().copied()];
                    plain_data(section, offset, stops.into_iter().flatten().fold(range.end, u64::min) - offset)
                }
            };
            let mut lines = String::new();
            add_lines(&mut lines, &text);
            items.push(Item { offset, rank: Rank::Contents, text: lines });
            offset += size;
        }
        Ok(())
    }
}

/// The place that a relocation names through the symbol of its section.
fn place_named_by(image: &Image, fixup: &Fixup) -> Option<Place> {
    match image[fixup.symbol].definition {
        Definition::At(start) if image[fixup.symbol].kind == elf::STT_SECTION => Some(start.plus(fixup.addend as u64)),
        _ => None,
    }
}

/// The rest of the run of bytes that an offset is in, or nothing among the zeros between runs.
fn bytes_at<'section>(section: &'section Section, offset: u64) -> &'section [u8] {
    let before = &section.chunks[..section.chunks.partition_point(|&(start, _)| start <= offset)];
    before.last().and_then(|(start, run)| run.get((offset - start) as usize..)).unwrap_or_default()
}

/// A directive for some of the next `most` bytes, and how many.
fn plain_data(section: &Section, offset: u64, most: u64) -> (String, u64) {
    let bytes = bytes_at(section, offset);
    let bytes = &bytes[..bytes.len().min(most as usize)];
    let zeros = match section.chunks.get(section.chunks.partition_point(|&(start, _)| start <= offset)) {
        _ if !bytes.is_empty() => bytes.iter().take_while(|&&byte| byte == 0).count() as u64,
        Some(&(next, _)) => most.min(next - offset),
        None => most,
    };
    let letters = bytes.iter().take_while(|&&byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()).count();
    if zeros >= 8 || zeros >= bytes.len() as u64 {
        (format!(".zero\t{zeros}"), zeros)
    } else if letters >= 2 && bytes.get(letters) == Some(&0) {
        (format!(".asciz\t{}", quoted(&bytes[..letters])), letters as u64 + 1)
    } else if letters >= 8 {
        (format!(".ascii\t{}", quoted(&bytes[..letters])), letters as u64)
    } else {
        let numbers: Vec<_> = bytes.iter().take(BYTES_IN_A_LINE).map(u8::to_string).collect();
        (format!(".byte\t{}", numbers.join(",")), numbers.len() as u64)
    }
}

pub(super) fn quoted(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte {
            b'\n' => text += "\\n",
            b' '..=b'~' if byte != b'"' && byte != b'\\' => text.push(byte.into()),
            _ => _ = write!(text, "\\{byte:03o}"),
        }
    }
    text + "\""
}

/// Indents each line that is no label.
pub(super) fn add_lines(text: &mut String, lines: &str) {
    for line in lines.lines() {
        put!(text, "{}{line}", if line.ends_with(':') { "" } else { "\t" });
    }
}

pub(super) fn add_users_text(text: &mut String, own: &str, is_intel: bool, syntax: &Syntax) {
    let [before, after] = syntax.around_users_text;
    put!(text, "\t{} APP", syntax.comment);
    add_lines(text, before);
    add_lines(text, if is_intel { ".intel_syntax noprefix" } else { "" });
    put!(text, "\t{}", own.trim_end());
    add_lines(text, after);
    put!(text, "\t{} NO_APP", syntax.comment);
}
