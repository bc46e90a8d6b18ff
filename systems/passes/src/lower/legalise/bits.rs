//! Any value as the words that it is in memory, and back. This is how bit casts cross register classes and shapes.

use clew_engine::generic::*;
use clew_engine::{Instruction, Operand, Type};

use super::{Legaliser, Operation, Term, Terms};

impl<'a> Legaliser<'a, '_> {
    pub(super) fn bitcast(&'a self, source: Term<'a>, to: Type) -> Term<'a> {
        let from = source.ty;
        let is_constant = source.operand.value().is_none();
        let keeps_immediate = from.lanes() == to.lanes() && from.lane().bits() <= 64 || source.constant() == Some(0);
        if from == to || source.constant().is_some() && keeps_immediate {
            return source.viewed(to);
        }
        if self.fits(from) && self.fits(to) && !(is_constant && from.is_vector()) {
            if from.is_vector() && to.is_vector() {
                return source.viewed(to);
            }
            return self.emit_operation(Operation::new(G_BITCAST, from, to, &[source]));
        }
        let piece_bits = |ty| self.piece_types(ty).next().map(Type::bits);
        if from.is_vector() && to.is_vector() && !self.fits(from) && piece_bits(from) == piece_bits(to) {
            let pieces = self.pieces(source).into_iter().zip(self.piece_types(to));
            return self.join(to, &pieces.map(|(piece, ty)| piece.bitcast(ty)).collect::<Terms>());
        }
        self.assemble_words(to, &self.words(source))
    }

    /// The words of a value, lowest first. The bits past its end are undefined.
    pub(super) fn words(&'a self, term: Term<'a>) -> Terms<'a> {
        let ty = term.ty;
        let as_word = |piece: Term<'a>| piece.viewed(self.word);
        if let Some(words) = self.mask_of(term).and_then(|mask| self.mask_bits(mask)) {
            return words;
        }
        match self.fits(ty) {
            false if ty.is_integer() => self.pieces(term).into_iter().map(as_word).collect(),
            false => self.pack(&self.pieces(term)),
            true if ty.is_vector() && term.operand.value().is_none() => self.pack(&self.lanes(term)),
            true if ty.bits() <= self.word.bits() => {
                Terms::from_slice(&[as_word(term.bitcast(Type::integer(ty.bits())))])
            }
            true if ty.bits() <= 64 && term.constant().is_some() => self.words(term.bits()),
            true if ty == Type::F64 => {
                let half = |index: i64| [term, self.term(Type::I32, index)];
                (0..2).map(|index| self.emit_operation(Operation::new(G_HALF, ty, Type::I32, &half(index)))).collect()
            }
            true => match self.word_vector(ty) {
                Some(vector) => self.lanes(term.bitcast(vector)),
                None => {
                    let slot = self.temporary(ty.bytes());
                    self.store(slot, term);
                    self.load_words(ty.bytes(), slot)
                }
            },
        }
    }

    /// The value of type `ty` that these words start with.
    pub(super) fn assemble_words(&'a self, ty: Type, words: &[Term<'a>]) -> Term<'a> {
        if ty.is_integer() {
            return self.join(ty, words);
        }
        if !self.fits(ty) {
            let piece = |(piece, index): (Type, u32)| {
                self.assemble_words(piece, &self.bit_field(words, index * piece.bits(), piece.bits()))
            };
            return self.join(ty, &self.piece_types(ty).zip(0..).map(piece).collect::<Terms>());
        }
        let is_constant = words.iter().all(|word| word.constant().is_some());
        if ty.is_vector() && is_constant {
            let bits = ty.lane().bits();
            let lane = |index| self.assemble_words(ty.lane(), &self.bit_field(words, index * bits, bits));
            return self.build_vector(ty, &(0..ty.lanes()).map(lane).collect::<Terms>());
        }
        if ty.bits() <= self.word.bits() {
            return words[0].viewed(Type::integer(ty.bits())).bitcast(ty);
        }
        if is_constant {
            return self.float_constant(ty, words);
        }
        if ty == Type::F64 {
            return self.emit_operation(Operation::new(G_JOIN, Type::I32, ty, &words[..2]));
        }
        match self.word_vector(ty) {
            Some(vector) => self.build_vector(vector, &words[..vector.lanes() as usize]).bitcast(ty),
            None => {
                let slot = self.temporary(ty.bytes());
                self.store_words(ty.bytes(), slot, words);
                self.load(ty, slot)
            }
        }
    }

    /// The words of `bits` bits from `start` on. What follows them is undefined.
    pub(super) fn bit_field(&'a self, words: &[Term<'a>], start: u32, bits: u32) -> Terms<'a> {
        let width = self.word.bits();
        let word = |offset: u32| {
            let (index, shift) = (((start + offset) / width) as usize, (start + offset) % width);
            let (low, amount) = (words[index], words[index].number(shift.into()));
            match shift != 0 && shift + (bits - offset) > width {
                true => low.apply(G_FSHR, &[words[index + 1], low, amount]),
                false => low >> amount,
            }
        };
        (0..bits).step_by(width as usize).map(word).collect()
    }

    /// The words of values that follow each other without a gap.
    pub(super) fn pack(&'a self, fields: &[Term<'a>]) -> Terms<'a> {
        let (width, mut words, mut used) = (self.word.bits(), Terms::new(), 0);
        for &field in fields {
            for (word, offset) in self.words(field).into_iter().zip((0..).step_by(width as usize)) {
                let bits = (field.ty.bits() - offset).min(width);
                let word = word.viewed(Type::integer(bits)).zext(self.word);
                match words.last_mut().filter(|_| used != 0) {
                    Some(last) => *last = *last | word << i64::from(used),
                    None => words.push(word),
                }
                if used + bits > width {
                    words.push(word >> i64::from(width - used));
                }
                used = (used + bits) % width;
            }
        }
        words
    }

    /// The legal vector of words that is as large as `ty`.
    fn word_vector(&self, ty: Type) -> Option<Type> {
        Some(self.word.vector(ty.bits() / self.word.bits())).filter(|&it| it.bits() == ty.bits() && self.fits(it))
    }

    fn float_constant(&'a self, ty: Type, words: &[Term<'a>]) -> Term<'a> {
        let immediate = |start: u32| {
            let bits = (ty.bits() - start).min(64);
            let field = self.join(Type::integer(bits), &self.bit_field(words, start, bits));
            field.unsigned_constant().map(|bits| Operand::Immediate(bits as i64))
        };
        let inputs: Vec<Operand> = (0..ty.bits()).step_by(64).filter_map(immediate).collect();
        let result = self.fresh(ty);
        self.emit(Instruction::new(G_CONSTANT, &[result.operand], &inputs).with_type(ty));
        result
    }
}
