//! From the text of an instruction to its word.

use super::template::{Kind, Operand, Piece, Sign};
use super::{Language, Relocating, eat, take_word};
use crate::Refusal;
use crate::assembler::{Assembler, Value};
use crate::compiled::RelocationKind;

/// How far a text has been matched with a spelling.
#[derive(Clone, Copy)]
struct Progress<'text> {
    rest: &'text str,
    word: u32,
    /// The bits that operands have set.
    known: u32,
    relocation: Option<(RelocationKind, Value)>,
}

impl Language {
    /// Appends an instruction, and gives its word.
    pub fn assemble(&self, assembler: &mut Assembler, mnemonic: &str, operands: &str) -> Result<u32, Refusal> {
        for &(index, word) in self.by_mnemonic.get(mnemonic).ok_or(Refusal::Mnemonic)? {
            let spelling = &self.spellings[index];
            let known = super::template::mask_of(&spelling.mnemonic);
            let start = Progress { rest: operands, word, known, relocation: None };
            if let Some(Progress { word, relocation, .. }) = self.match_all(assembler, &spelling.operands, start) {
                if let Some((kind, value)) = relocation {
                    assembler.relocate(0, kind, value).ok_or(Refusal::Operands)?;
                }
                assembler.emit(&word.to_le_bytes());
                return Ok(word);
            }
        }
        Err(Refusal::Operands)
    }

    /// Matches pieces with all that is left of the text.
    fn match_all<'text>(
        &self,
        assembler: &mut Assembler,
        pieces: &[Piece],
        so_far: Progress<'text>,
    ) -> Option<Progress<'text>> {
        let Some((first, others)) = pieces.split_first() else {
            return so_far.rest.trim().is_empty().then_some(so_far);
        };
        if let Some(further) = self.match_one(assembler, first, so_far)
            && let Some(whole) = self.match_all(assembler, others, further)
        {
            return Some(whole);
        }
        if let Piece::Optional(_) = first { self.match_all(assembler, others, so_far) } else { None }
    }

    fn match_one<'text>(
        &self,
        assembler: &mut Assembler,
        piece: &Piece,
        mut progress: Progress<'text>,
    ) -> Option<Progress<'text>> {
        match piece {
            Piece::Literal(text) => {
                for token in text.matches(|letter| letter != ' ') {
                    if !eat(&mut progress.rest, token) && token != "#" {
                        return None;
                    }
                }
            }
            Piece::Optional(inner) => {
                return inner.iter().try_fold(progress, |so_far, piece| self.match_one(assembler, piece, so_far));
            }
            Piece::Operand(operand) => {
                let bits = self.operand_bits(assembler, operand, &mut progress)?;
                if (bits ^ progress.word) & operand.mask & progress.known != 0 {
                    return None;
                }
                progress.word |= bits;
                progress.known |= operand.mask;
            }
        }
        Some(progress)
    }

    fn operand_bits(&self, assembler: &mut Assembler, operand: &Operand, progress: &mut Progress) -> Option<u32> {
        let value = match operand.kind {
            Kind::Codec(index) => return (self.codecs[index].parse)(assembler, &mut progress.rest),
            Kind::Names(list) => self.name(list, &mut progress.rest)?.wrapping_sub(operand.bias as u32),
            Kind::Number(sign) | Kind::Distance(sign) => self.number(assembler, operand, sign, progress)?,
            Kind::Symbol => self.number(assembler, operand, Sign::None, progress)?,
        };
        Some(operand.deposit(value))
    }

    /// A name is a word, a sign, or nothing.
    fn name(&self, list: usize, rest: &mut &str) -> Option<u32> {
        let (_, names) = &self.lists[list];
        let mut after = *rest;
        if let Some(value) = names.value_of(&take_word(&mut after)).filter(|_| after.len() < rest.trim_start().len()) {
            *rest = after;
            return Some(value);
        }
        match rest.trim_start().split_at_checked(1) {
            Some((sign, after)) if !sign.starts_with(char::is_alphanumeric) && names.value_of(sign).is_some() => {
                *rest = after;
                names.value_of(sign)
            }
            _ => names.value_of(""),
        }
    }

    fn number(&self, assembler: &mut Assembler, operand: &Operand, sign: Sign, progress: &mut Progress) -> Option<u32> {
        let word = progress.word;
        let suits = |row: &&Relocating| operand.may_be_relocated() && word & row.word[0] == row.word[1];
        let mut prefixes = self.relocations.iter().filter(suits).map(|row| row.around);
        let around = prefixes.find(|[before, _]| !before.is_empty() && eat(&mut progress.rest, before));
        let [before, after] = around.unwrap_or_default();
        let (mut value, rest) = assembler.leading_value(progress.rest)?;
        progress.rest = rest;
        if !eat(&mut progress.rest, after) || !matches!(value.modifier, "" | "PLT") {
            return None;
        }
        match (operand.kind, before, value.constant()) {
            (Kind::Number(_), "", Some(number)) => return operand.encode(number, sign),
            (Kind::Distance(_), "", _) if let Some(distance) = assembler.distance_to(value) => {
                return operand.encode(distance, sign);
            }
            _ => {}
        }
        let is_difference = value.less.is_some();
        let mut rows = self.relocations.iter().filter(suits);
        let row = rows.find(|row| row.around[0] == before && row.is_difference == is_difference)?;
        if is_difference {
            value = assembler.as_distance_from(0, value)?;
        }
        if value.base.is_none() {
            return (!before.is_empty()).then(|| (row.of_number)(value.number) as u32);
        }
        progress.relocation = Some((row.kind, value));
        let holds_addend = !assembler.target.has_explicit_addends();
        Some(if holds_addend { (row.held)(value.number) as u32 } else { 0 })
    }
}
