//! The directives that put data or padding in a section.

use std::io::Read;
use std::path::{Path, PathBuf};

use clew_engine::{sign_extend, zero_extend};
use gimli::leb128::write::Leb128;
use object::elf;

use super::expression::wide_integer;
use super::text::{self, split_arguments};
use super::{Assembler, Outcome, Problem};

const MAX_STORED_BYTES: u64 = 1 << 28;
/// That of a section of zeros.
const MAX_SECTION_BYTES: u64 = 1 << 47;
const MAX_ALIGNMENT_LOG2: i64 = 24;

impl Assembler<'_> {
    pub(super) fn data_directive(&mut self, directive: &str, arguments: &str) -> Option<Outcome> {
        let parts = split_arguments(arguments);
        let bytes = match directive {
            ".byte" | ".1byte" => 1,
            ".short" | ".hword" | ".half" | ".value" | ".2byte" => 2,
            ".word" => self.syntax.word_bytes,
            ".long" | ".int" | ".4byte" => 4,
            ".quad" | ".xword" | ".dword" | ".8byte" => 8,
            ".dc.a" => self.target.pointer_bytes(),
            ".p2align" => return self.align(&parts, false),
            ".balign" => return self.align(&parts, true),
            ".align" => return self.align(&parts, self.syntax.aligns_by_bytes),
            ".zero" | ".skip" | ".space" | ".fill" | ".org" | ".nops" => return self.space(directive, &parts),
            ".incbin" => return self.include_bytes(&parts),
            _ => return self.literals(directive, &parts).map(Ok),
        };
        self.note_contents(false);
        parts.into_iter().try_for_each(|expression| self.integer(expression, bytes)).map(Ok)
    }

    /// Appends a field of data.
    pub fn integer(&mut self, expression: &str, bytes: u8) -> Option<()> {
        let mut value = self.value(expression)?;
        let bits = u32::from(bytes) * 8;
        if let Some(number) = value.constant() {
            let fits = [sign_extend(number, bits), zero_extend(number, bits)].contains(&number);
            return fits.then(|| self.emit(&number.to_le_bytes()[..bytes.into()]));
        }
        let is_relative = value.less.is_some();
        if is_relative {
            value = self.as_distance_from(0, value)?;
        }
        let mut known = self.syntax.data_relocations.iter();
        let row =
            known.find(|row| (row.bytes, row.is_relative, row.modifier) == (bytes, is_relative, value.modifier))?;
        self.relocate(0, row.kind, value)?;
        let held = if self.target.has_explicit_addends() { 0 } else { value.number };
        self.emit(&held.to_le_bytes()[..bytes.into()]);
        Some(())
    }

    fn literals(&mut self, directive: &str, parts: &[&str]) -> Option<()> {
        let literal: fn(&mut Self, &str) -> Option<Vec<u8>> = match directive {
            ".ascii" => |_, part| adjacent_strings(part),
            ".asciz" | ".string" => |_, part| Some([adjacent_strings(part)?, vec![0]].concat()),
            ".float" | ".single" => |_, part| Some(part.parse::<f32>().ok()?.to_le_bytes().into()),
            ".double" => |_, part| Some(part.parse::<f64>().ok()?.to_le_bytes().into()),
            ".octa" => |_, part| Some(wide_integer(part)?.to_le_bytes().into()),
            ".uleb128" => |assembler, part| Some(Leb128::unsigned(assembler.number(part)? as u64).bytes().into()),
            ".sleb128" => |assembler, part| Some(Leb128::signed(assembler.number(part)?).bytes().into()),
            ".inst" => |assembler, part| Some(u32::try_from(assembler.number(part)?).ok()?.to_le_bytes().into()),
            _ => return None,
        };
        self.note_contents(directive == ".inst");
        for part in parts {
            let bytes = literal(self, part)?;
            self.emit(&bytes);
        }
        Some(())
    }

    /// An argument that may be left out or empty.
    fn optional_number(&mut self, parts: &[&str], index: usize) -> Option<Option<i64>> {
        match parts.get(index) {
            None | Some(&"") => Some(None),
            Some(part) => self.number(part).map(Some),
        }
    }

    /// `amount, filler, most`
    fn align(&mut self, parts: &[&str], is_in_bytes: bool) -> Option<Outcome> {
        let amount = self.number(parts.first()?)?;
        if is_in_bytes && amount.count_ones() > 1 {
            return None;
        }
        let log2 = if is_in_bytes { amount.max(1).ilog2().into() } else { amount };
        let alignment = (0..=MAX_ALIGNMENT_LOG2).contains(&log2).then(|| 1 << log2)?;
        let (filler, most) = (self.optional_number(parts, 1)?, self.optional_number(parts, 2)?);
        let section = self.sections.current();
        section.alignment = section.alignment.max(alignment);
        let count = section.size.next_multiple_of(alignment) - section.size;
        let is_code = section.header.flags.contains(elf::SHF_EXECINSTR);
        if most.is_some_and(|most| count as i64 > most) {
            return Some(Ok(()));
        }
        let mut nop = Vec::new();
        self.target.encode_padding(self.target.nop_bytes() as usize, &mut nop);
        Some(match filler {
            _ if is_code && filler.is_none_or(|byte| nop == [byte as u8]) => self.nops(count),
            _ => self.repeat(&[filler.unwrap_or(0) as u8], count),
        })
    }

    fn space(&mut self, directive: &str, parts: &[&str]) -> Option<Outcome> {
        let count = match directive {
            ".org" => {
                let end = self.value(parts.first()?)?;
                let (_, next) = self.sections.next_place();
                end.constant().map(|offset| offset.wrapping_sub(next)).or_else(|| self.distance_to(end))?
            }
            _ => self.number(parts.first()?)?,
        };
        let count = u64::try_from(count).ok()?;
        let second = self.optional_number(parts, 1)?;
        Some(match directive {
            ".nops" => self.nops(count),
            ".fill" => {
                // The value has four bytes, however many each copy takes.
                let value = u64::from(self.optional_number(parts, 2)?.unwrap_or(0) as u32).to_le_bytes();
                self.repeat(value.get(..usize::try_from(second.unwrap_or(1)).ok()?)?, count)
            }
            _ => self.repeat(&[second.unwrap_or(0) as u8], count),
        })
    }

    fn nops(&mut self, count: u64) -> Outcome {
        self.require_room(count)?;
        let misalignment = count % u64::from(self.target.nop_bytes());
        let mut bytes = vec![0; misalignment as usize];
        self.target.encode_padding((count - misalignment) as usize, &mut bytes);
        self.emit(&bytes);
        Ok(())
    }

    fn repeat(&mut self, pattern: &[u8], count: u64) -> Outcome {
        let total = count.saturating_mul(pattern.len() as u64);
        let section = self.sections.current();
        let is_sparse = section.header.kind == elf::SHT_NOBITS && pattern.iter().all(|&byte| byte == 0);
        if is_sparse && total < MAX_SECTION_BYTES - section.size.min(MAX_SECTION_BYTES) {
            section.size += total;
            return Ok(());
        }
        self.require_room(total)?;
        if total != 0 {
            self.note_contents(false);
            self.emit(&pattern.repeat(count as usize));
        }
        Ok(())
    }

    fn require_room(&self, count: u64) -> Outcome {
        if count > MAX_STORED_BYTES.saturating_sub(self.sections.stored) {
            return Err(Problem::Limit("assembly of more than 256 MiB is not supported".into()));
        }
        Ok(())
    }

    /// `"file", skip, count`
    fn include_bytes(&mut self, parts: &[&str]) -> Option<Outcome> {
        let skipped = usize::try_from(self.optional_number(parts, 1)?.unwrap_or(0)).ok()?;
        let count = self.optional_number(parts, 2)?.map_or(Ok(usize::MAX), usize::try_from).ok()?;
        let bytes = match self.read_file(parts.first()?)? {
            Ok(bytes) => bytes,
            Err(problem) => return Some(Err(problem)),
        };
        let wanted = bytes.get(skipped..)?;
        self.note_contents(false);
        self.emit(&wanted[..count.min(wanted.len())]);
        Some(Ok(()))
    }

    /// The contents of the regular file whose name is in quotes.
    pub(super) fn read_file(&self, quoted: &str) -> Option<Outcome<Vec<u8>>> {
        let name = String::from_utf8(text::string(quoted)?).ok()?;
        let folders = [Path::new("")].into_iter().chain(self.context.include_folders.iter().map(PathBuf::as_path));
        let Some(path) = folders.map(|folder| folder.join(&name)).find(|path| path.is_file()) else {
            return Some(Err(Problem::Limit(format!("the assembly includes `{name}`, which is no file"))));
        };
        let mut bytes = Vec::new();
        let read = std::fs::File::open(path).and_then(|file| file.take(MAX_STORED_BYTES + 1).read_to_end(&mut bytes));
        Some(match read {
            Ok(count) => self.require_room(count as u64).map(|()| bytes),
            Err(error) => Err(Problem::Limit(format!("the assembly includes `{name}`, which can't be read: {error}"))),
        })
    }
}

/// The bytes of strings that stand side by side.
fn adjacent_strings(mut rest: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    while !rest.is_empty() {
        let (quoted, after) = rest.split_at(text::token_length(rest));
        bytes.extend(text::string(quoted)?);
        rest = after.trim_start();
    }
    Some(bytes)
}
