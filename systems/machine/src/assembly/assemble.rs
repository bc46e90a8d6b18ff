//! The bytes of one statement: its directives, labels and branches. The target makes the other instructions.
//!
//! A statement starts at the greatest alignment that it asks for anywhere, so all distances within it are known.

use clew_engine::{Assembly, Instruction, sign_extend, zero_extend};
use rustc_hash::FxHashMap;

use super::numbers::evaluate;
use super::template::{expand, split_arguments, statements};
use crate::{Assembled, Refusal, Syntax, Target};

const MAX_ALIGNMENT_LOG2: i64 = 12;
/// After this many rounds of growing branches, all take their longest form.
const MAX_ROUNDS: usize = 8;

/// The code of a statement.
pub struct Piece {
    pub bytes: Vec<u8>,
    /// What its first byte must be aligned to.
    pub alignment_log2: u8,
}

/// Assembles an allocated statement. The error names what is not supported.
pub fn assemble(assembly: &Assembly, instruction: &Instruction, target: &dyn Target) -> Result<Piece, String> {
    let syntax = target.syntax().ok_or("inline assembly on this target")?;
    let statements = statements(&expand(assembly, instruction, syntax)?, syntax.has_hash_comments);
    let mut assembler =
        Assembler { target, syntax, is_intel: assembly.is_intel, parts: Vec::new(), labels: FxHashMap::default() };
    statements.iter().try_for_each(|statement| assembler.statement(statement))?;
    assembler.finish()
}

enum Part<'text> {
    Bytes(Vec<u8>),
    /// Padding up to a power of two, unless that takes more than `most` bytes.
    Alignment {
        log2: u8,
        most: usize,
    },
    Branch {
        instruction: Instruction,
        label: &'text str,
        form: usize,
    },
}

struct Assembler<'text> {
    target: &'text dyn Target,
    syntax: &'static Syntax,
    is_intel: bool,
    parts: Vec<Part<'text>>,
    /// The parts before which each label stands. Only a number may stand before several.
    labels: FxHashMap<&'text str, Vec<usize>>,
}

impl<'text> Assembler<'text> {
    fn statement(&mut self, whole: &'text str) -> Result<(), String> {
        let mut rest = whole.trim();
        while !rest.is_empty() {
            let length = rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(byte)).count();
            let word = &rest[..length];
            let arguments = rest[length..].trim_start();
            let refusal = |kind| {
                format!("the {kind} `{}` in inline assembly", rest.split_whitespace().collect::<Vec<_>>().join(" "))
            };
            rest = if let Some(after) = arguments.strip_prefix(':') {
                self.labels.entry(word).or_default().push(self.parts.len());
                after.trim_start()
            } else if word.starts_with('.') {
                self.directive(word, arguments).ok_or_else(|| refusal("directive"))?;
                ""
            } else {
                self.instruction(word, arguments).map_err(|why| match why {
                    Refusal::Mnemonic => refusal("instruction"),
                    Refusal::Operands => refusal("form of the instruction"),
                })?
            };
        }
        Ok(())
    }

    /// Gives what follows a prefix.
    fn instruction(&mut self, mnemonic: &str, arguments: &'text str) -> Result<&'text str, Refusal> {
        let mut bytes = Vec::new();
        let (part, rest) = match (self.syntax.assemble)(mnemonic, arguments, self.is_intel, &mut bytes)? {
            Assembled::Done => (Part::Bytes(bytes), ""),
            Assembled::Prefix(rest) => (Part::Bytes(bytes), rest),
            Assembled::Branch(instruction, label) => (Part::Branch { instruction, label, form: 0 }, ""),
        };
        self.parts.push(part);
        Ok(rest)
    }

    fn directive(&mut self, name: &str, arguments: &str) -> Option<()> {
        let part = match (name, arguments) {
            (".p2align", _) => self.alignment(arguments, false)?,
            (".balign", _) => self.alignment(arguments, true)?,
            (".align", _) => self.alignment(arguments, self.syntax.aligns_by_bytes)?,
            (".byte", _) => data(arguments, 1)?,
            (".short" | ".hword" | ".2byte", _) => data(arguments, 2)?,
            (".word", _) => data(arguments, self.syntax.word_bytes)?,
            (".long" | ".int" | ".4byte" | ".inst", _) => data(arguments, 4)?,
            (".quad" | ".8byte", _) => data(arguments, 8)?,
            (".intel_syntax", "" | "noprefix") | (".att_syntax", "" | "prefix") => {
                self.is_intel = name == ".intel_syntax";
                return Some(());
            }
            // Every instruction of the table is always allowed.
            (".arch" | ".arch_extension", _) => return Some(()),
            _ => return None,
        };
        self.parts.push(part);
        Some(())
    }

    fn alignment(&self, arguments: &str, is_in_bytes: bool) -> Option<Part<'text>> {
        let mut arguments = split_arguments(arguments);
        let amount = evaluate(arguments.next()?)?;
        if is_in_bytes && amount.count_ones() != 1 {
            return None;
        }
        let log2 = if is_in_bytes { amount.checked_ilog2()?.into() } else { amount };
        let mut nop = Vec::new();
        self.target.encode_padding(self.target.nop_bytes() as usize, &mut nop);
        let is_nop = |filler: &str| filler.is_empty() || evaluate(filler).is_some_and(|byte| nop == [byte as u8]);
        let fills_with_nops = arguments.next().is_none_or(is_nop);
        let most = match arguments.next() {
            Some(most) => evaluate(most)?.try_into().ok()?,
            None => usize::MAX,
        };
        if !fills_with_nops || !(0..=MAX_ALIGNMENT_LOG2).contains(&log2) {
            return None;
        }
        Some(Part::Alignment { log2: log2 as u8, most })
    }

    /// The part that a branch goes to.
    fn destination(&self, label: &str, branch: usize) -> Result<usize, String> {
        let found = self.numbered_destination(label, branch).or_else(|| self.named_destination(label));
        found.ok_or_else(|| format!("a branch to `{label}`, which is not one label of the same inline assembly,"))
    }

    /// `1b` and `1f` are the nearest `1:` before and after the branch.
    fn numbered_destination(&self, label: &str, branch: usize) -> Option<usize> {
        let number = label.strip_suffix(['b', 'f'])?;
        number.parse::<u32>().ok()?;
        let places = self.labels.get(number)?;
        let (before, after) = places.split_at(places.partition_point(|&place| place <= branch));
        if label.ends_with('b') { before.last().copied() } else { after.first().copied() }
    }

    fn named_destination(&self, label: &str) -> Option<usize> {
        match self.labels.get(label)?[..] {
            [only] if evaluate(label).is_none() => Some(only),
            _ => None,
        }
    }

    fn finish(mut self) -> Result<Piece, String> {
        let mut round = 0;
        while self.grow_branches(round >= MAX_ROUNDS)? {
            round += 1;
        }
        let starts = self.starts();
        let mut piece = Piece { bytes: Vec::new(), alignment_log2: 0 };
        let unit = self.target.nop_bytes() as usize;
        for (index, part) in self.parts.iter().enumerate() {
            match part {
                Part::Bytes(bytes) => piece.bytes.extend(bytes),
                _ if !starts[index].is_multiple_of(unit) => break,
                Part::Alignment { log2, .. } => {
                    self.target.encode_padding(starts[index + 1] - starts[index], &mut piece.bytes);
                    piece.alignment_log2 = piece.alignment_log2.max(*log2);
                }
                Part::Branch { instruction, label, form } => {
                    let distance = starts[self.destination(label, index)?] as i64 - starts[index] as i64;
                    self.target.encode_branch(instruction, *form, distance, &mut piece.bytes);
                }
            }
        }
        if !piece.bytes.len().is_multiple_of(unit) {
            return Err("inline assembly that leaves its instructions misaligned".into());
        }
        Ok(piece)
    }

    /// Gives each branch that doesn't reach its next form, and says whether there was one.
    fn grow_branches(&mut self, grows_all: bool) -> Result<bool, String> {
        let starts = self.starts();
        let mut has_grown = false;
        for index in 0..self.parts.len() {
            let Part::Branch { instruction, label, form } = &self.parts[index] else { continue };
            let distance = starts[self.destination(label, index)?] as i64 - starts[index] as i64;
            let forms = &self.target.branch_forms(instruction)[*form..];
            let (backwards, forwards) = forms[0].reach;
            let reaches = (backwards..=forwards).contains(&distance);
            if forms.len() == 1 && !reaches {
                return Err(format!("a branch over {distance} bytes"));
            }
            if let Part::Branch { form, .. } = &mut self.parts[index]
                && (!reaches || grows_all && forms.len() > 1)
            {
                *form += 1;
                has_grown = true;
            }
        }
        Ok(has_grown)
    }

    /// Where each part starts, and then where the last ends.
    fn starts(&self) -> Vec<usize> {
        let mut starts = vec![0];
        let mut offset = 0_usize;
        for part in &self.parts {
            offset += match part {
                Part::Bytes(bytes) => bytes.len(),
                Part::Alignment { log2, most } => {
                    let padding = offset.wrapping_neg() % (1 << log2);
                    if padding <= *most { padding } else { 0 }
                }
                Part::Branch { instruction, form, .. } => self.target.branch_forms(instruction)[*form].bytes.into(),
            };
            starts.push(offset);
        }
        starts
    }
}

fn data(arguments: &str, size: usize) -> Option<Part<'static>> {
    let mut bytes = Vec::new();
    let bits = 8 * size as u32;
    for argument in split_arguments(arguments) {
        let value = evaluate(argument)?;
        if value != sign_extend(value, bits) && value != zero_extend(value, bits) {
            return None;
        }
        bytes.extend(&value.to_le_bytes()[..size]);
    }
    Some(Part::Bytes(bytes))
}
