//! Any value as the words that it is in memory, and back. This is how bit casts cross register classes and shapes.

use clew_engine::generic::*;
use clew_engine::{Instruction, Operand, Type};

use super::{Legaliser, Operation, Term, Terms};

impl<'emit> Legaliser<'emit, '_> {
    pub(super) fn bitcast(&'emit self, source: Term<'emit>, to: Type) -> Term<'emit> {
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
    pub(super) fn words(&'emit self, term: Term<'emit>) -> Terms<'emit> {
        let ty = term.ty;
        let as_word = |piece: Term<'emit>| piece.viewed(self.word);
        if let Some(words) = self.mask_of(term).and_then(|mask| self.mask_bits(mask)) {
            return words;
        }
        if !self.fits(ty) {
            let pieces = self.pieces(term);
            return if ty.is_integer() { pieces.into_iter().map(as_word).collect() } else { self.pack(&pieces) };
        }
        if ty.is_vector() && term.operand.value().is_none() {
            return self.pack(&self.lanes(term));
        }
        if ty.bits() <= self.word.bits() {
            return Terms::from_slice(&[as_word(term.bitcast(Type::integer(ty.bits())))]);
        }
        if ty.bits() <= 64 && term.constant().is_some() {
            return self.words(term.bits());
        }
        if ty == Type::F64 {
            let half = |index: i64| [term, self.term(Type::I32, index)];
            return (0..2)
                .map(|index| self.emit_operation(Operation::new(G_HALF, ty, Type::I32, &half(index))))
                .collect();
        }
        if let Some(vector) = self.word_vector(ty) {
            return self.lanes(term.bitcast(vector));
        }
        let slot = self.temporary(ty.bytes());
        self.store(slot, term);
        self.load_words(ty.bytes(), slot)
    }

    /// The value of type `ty` that these words start with.
    pub(super) fn assemble_words(&'emit self, ty: Type, words: &[Term<'emit>]) -> Term<'emit> {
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
    pub(super) fn bit_field(&'emit self, words: &[Term<'emit>], start: u32, bits: u32) -> Terms<'emit> {
        let width = self.word.bits();
        let word = |offset: u32| {
            let index = ((start + offset) / width) as usize;
            let shift = (start + offset) % width;
            let low = words[index];
            let amount = words[index].number(shift.into());
            let straddles = shift != 0 && shift + (bits - offset) > width;
            if straddles { low.apply(G_FSHR, &[words[index + 1], low, amount]) } else { low >> amount }
        };
        (0..bits).step_by(width as usize).map(word).collect()
    }

    /// The words of values that follow each other without a gap.
    pub(super) fn pack(&'emit self, fields: &[Term<'emit>]) -> Terms<'emit> {
        let width = self.word.bits();
        let mut words = Terms::new();
        let mut used = 0;
        for &field in fields {
            for (word, offset) in self.words(field).into_iter().zip((0..).step_by(width as usize)) {
                let bits = (field.ty.bits() - offset).min(width);
                let word = word.viewed(Type::integer(bits)).zext(self.word);
                match words.last_mut() {
                    Some(last) if used != 0 => *last = *last | word << i64::from(used),
                    _ => words.push(word),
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
        let vector = self.word.vector(ty.bits() / self.word.bits());
        (vector.bits() == ty.bits() && self.fits(vector)).then_some(vector)
    }

    fn float_constant(&'emit self, ty: Type, words: &[Term<'emit>]) -> Term<'emit> {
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
