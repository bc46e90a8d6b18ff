//! From a word to the text of its instruction.

use super::Language;
use super::template::{Kind, Operand, Piece, Spelling, mask_of};
use crate::{Printed, Reference, Surroundings};

/// The bits of a word that best tell its instruction on all the targets.
const KEY_MASK: u32 = 0x3FE0_0000;

pub(super) fn key(word: u32) -> usize {
    ((word & KEY_MASK) >> KEY_MASK.trailing_zeros()) as usize
}

/// One attempt to print a word by a spelling.
struct Printer<'work, 'around> {
    language: &'work Language,
    word: u32,
    /// The relocation, until an operand has taken it.
    reference: Option<&'around Reference>,
    label: &'work mut dyn FnMut(i64) -> String,
    text: String,
}

impl Language {
    /// The instruction that some code starts with.
    pub fn print(&self, code: &[u8], surroundings: &mut Surroundings) -> Option<Printed> {
        let word = u32::from_le_bytes(*code.first_chunk()?);
        let reference = surroundings.references.first().filter(|reference| reference.offset == 0);
        let candidates = &self.by_key.get_or_init(|| self.index_by_key())[key(word)];
        let mut spellings = candidates.iter().map(|&index| &self.spellings[index]);
        let text = spellings.find_map(|spelling| self.print_by(spelling, word, reference, surroundings.label))?;
        Some(Printed { text, bytes: 4 })
    }

    /// For each spelling, its fixed bits and the instructions that it makes of some words. Each label is a distance from `.`.
    pub fn samples(&self, words: &[u32]) -> Vec<(u32, Vec<String>)> {
        let of_spelling = |spelling: &Spelling| {
            let words = words.iter().map(|word| spelling.bits | word & !spelling.fixed);
            let mut label = |distance| format!(".{distance:+}");
            (
                spelling.bits,
                words
                    .filter_map(|word| self.print_by(spelling, with_copies(spelling, word), None, &mut label))
                    .collect(),
            )
        };
        self.spellings.iter().filter(|spelling| !has_symbol(&spelling.operands)).map(of_spelling).collect()
    }

    fn index_by_key(&self) -> Vec<Vec<usize>> {
        let for_key = |key: u32| {
            let fits = |spelling: &Spelling| {
                spelling.is_printed
                    && (key << KEY_MASK.trailing_zeros() ^ spelling.bits) & spelling.fixed & KEY_MASK == 0
            };
            (0..self.spellings.len()).filter(|&index| fits(&self.spellings[index])).collect()
        };
        (0..1 << KEY_MASK.count_ones()).map(for_key).collect()
    }

    fn print_by(
        &self,
        spelling: &Spelling,
        word: u32,
        reference: Option<&Reference>,
        label: &mut dyn FnMut(i64) -> String,
    ) -> Option<String> {
        if word & spelling.fixed != spelling.bits {
            return None;
        }
        let mut printer = Printer { language: self, word, reference, label, text: String::new() };
        printer.pieces(&spelling.mnemonic)?;
        printer.text.push('\t');
        printer.pieces(&spelling.operands)?;
        printer.reference.is_none().then(|| printer.text.trim_end().to_owned())
    }
}

fn operands(pieces: &[Piece]) -> impl Iterator<Item = &Operand> {
    pieces.iter().filter_map(|piece| if let Piece::Operand(operand) = piece { Some(operand) } else { None })
}

fn has_symbol(pieces: &[Piece]) -> bool {
    operands(pieces).any(|operand| operand.kind == Kind::Symbol)
}

/// A word in which each operand that has a copy agrees with it.
fn with_copies(spelling: &Spelling, word: u32) -> u32 {
    operands(&spelling.operands).fold(word, |word, operand| match (operand.kind, operand.extract(word)) {
        (Kind::Names(_), None) => word & !operand.mask | operand.deposit(word >> operand.mask.trailing_zeros()),
        _ => word,
    })
}

impl Printer<'_, '_> {
    fn pieces(&mut self, pieces: &[Piece]) -> Option<()> {
        for piece in pieces {
            match piece {
                Piece::Literal(text) => self.text += text,
                Piece::Operand(operand) => {
                    let text = self.operand(operand)?;
                    self.text += &text;
                }
                Piece::Optional(inner) => {
                    let is_relocated = self.reference.is_some() && operands(inner).any(Operand::may_be_relocated);
                    if is_relocated || self.word & mask_of(inner) != 0 {
                        self.pieces(inner)?;
                    }
                }
            }
        }
        Some(())
    }

    fn operand(&mut self, operand: &Operand) -> Option<String> {
        if let Some(reference) = self.reference.take_if(|_| operand.may_be_relocated()) {
            return self.relocated(operand, reference);
        }
        Some(match operand.kind {
            Kind::Codec(index) => (self.language.codecs[index].print)(self.word)?,
            Kind::Names(list) => {
                let value = (operand.extract(self.word)? + operand.bias as u32) % (1 << operand.width());
                self.language.lists[list].1.name_of(value)?.to_owned()
            }
            Kind::Number(sign) => operand.decode(operand.extract(self.word)?, sign)?.to_string(),
            Kind::Distance(sign) => (self.label)(operand.decode(operand.extract(self.word)?, sign)?),
            Kind::Symbol => return None,
        })
    }

    fn relocated(&self, operand: &Operand, reference: &Reference) -> Option<String> {
        let row = self.language.relocations.iter().find(|row| row.kind == reference.kind)?;
        // The addend of a branch counts from where its distance does.
        let ahead = if let Kind::Distance(_) = operand.kind { operand.bias } else { 0 };
        let ([before, after], address) = (row.around, reference.spelled("", ahead));
        Some(if row.is_difference {
            format!("{before}({address}-.){after}")
        } else {
            format!("{before}{address}{after}")
        })
    }
}
