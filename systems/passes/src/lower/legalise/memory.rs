//! Loads and stores of any type, at any alignment. Lanes that aren't whole bytes are packed, as in LLVM.

use clew_engine::generic::*;
use clew_engine::{Flags, FrameObjectKind, Instruction, Operand, Type};

use super::{Legaliser, Term, Terms};

/// Where a load or store goes, and what it may assume.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub address: Address,
    pub alignment_log2: u8,
    pub flags: Flags,
}

impl Access {
    pub fn of(instruction: &Instruction) -> Self {
        Self { address: Address::of(instruction), ..Self::through(instruction.input(0), instruction) }
    }

    /// At a pointer, with the alignment and flags of an instruction.
    pub fn through(pointer: Operand, instruction: &Instruction) -> Self {
        Self { address: Address::at(pointer, 0), alignment_log2: instruction.alignment_log2, flags: instruction.flags }
    }

    pub fn plus(self, bytes: u32) -> Self {
        let alignment_log2 = self.alignment_log2.min(bytes.trailing_zeros() as u8);
        Self { address: self.address.plus(bytes.into()), alignment_log2, ..self }
    }

    /// Gives an instruction this alignment and these flags.
    pub fn mark(self, mut instruction: Instruction) -> Instruction {
        instruction.alignment_log2 = self.alignment_log2;
        instruction.with_flags(self.flags)
    }
}

impl<'emit> Legaliser<'emit, '_> {
    /// Whether one instruction loads or stores the type.
    #[inline]
    pub(super) fn is_one_access(&self, ty: Type, alignment_log2: u8) -> bool {
        let has_usual_size = !ty.is_integer() || matches!(ty.bits(), 8 | 16 | 32 | 64);
        let is_aligned = || u32::from(alignment_log2) >= ty.bytes().ilog2();
        has_usual_size && self.fits(ty) && (self.subtarget.machine.allows_unaligned_access || is_aligned())
    }

    /// New memory in the frame.
    pub(super) fn temporary(&self, bytes: u32) -> Access {
        let alignment = bytes.next_power_of_two().min(self.subtarget.machine.stack_alignment);
        let slot = self.edit().frame_mut().add(FrameObjectKind::Local, bytes.into(), alignment);
        Access {
            address: Address::at(Operand::frame(slot), 0),
            alignment_log2: alignment.ilog2() as u8,
            flags: Flags::empty(),
        }
    }

    pub(super) fn load(&'emit self, ty: Type, access: Access) -> Term<'emit> {
        if self.is_one_access(ty, access.alignment_log2) {
            let value = self.fresh(ty);
            let load = Instruction::new(G_LOAD, &[value.operand], &access.address.operands()).with_type(ty);
            self.emit(access.mark(load));
            value
        } else if self.has_addressable_pieces(ty) {
            let piece = |(piece, index): (Type, u32)| self.load(piece, access.plus(index * piece.bytes()));
            self.join(ty, &self.piece_types(ty).zip(0..).map(piece).collect::<Terms>())
        } else {
            self.assemble_words(ty, &self.load_words(ty.bytes(), access))
        }
    }

    pub(super) fn store(&'emit self, access: Access, value: Term<'emit>) {
        let ty = value.ty;
        if self.is_one_access(ty, access.alignment_log2) {
            let mut store = Instruction::new(G_STORE, &[], &access.address.operands()).with_type(ty);
            store.push_input(value.operand);
            self.emit(access.mark(store));
        } else if self.has_addressable_pieces(ty) {
            for (piece, index) in self.pieces(value).into_iter().zip(0..) {
                self.store(access.plus(index * piece.ty.bytes()), piece);
            }
        } else {
            let mut words = self.words(value);
            // The rest of the last byte is zero.
            if !ty.bits().is_multiple_of(8)
                && let Some(last) = words.last_mut()
            {
                let used = Type::integer(ty.bits() % self.word.bits());
                *last = last.viewed(used).zext(self.rounded(used)).viewed(self.word);
            }
            self.store_words(ty.bytes(), access, &words);
        }
    }

    pub(super) fn load_words(&'emit self, bytes: u32, access: Access) -> Terms<'emit> {
        let mut words = Terms::new();
        for (offset, ty) in self.integer_accesses(bytes, access) {
            let loaded = self.load(ty, access.plus(offset));
            let shift = offset * 8 % self.word.bits();
            match words.last_mut() {
                Some(word) if shift != 0 => *word = word.zext(self.word) | loaded.zext(self.word) << i64::from(shift),
                _ => words.push(loaded),
            }
        }
        words.into_iter().map(|word| word.viewed(self.word)).collect()
    }

    pub(super) fn store_words(&'emit self, bytes: u32, access: Access, words: &[Term<'emit>]) {
        for (offset, ty) in self.integer_accesses(bytes, access) {
            self.store(access.plus(offset), self.bit_field(words, offset * 8, ty.bits())[0].viewed(ty));
        }
    }

    fn has_addressable_pieces(&self, ty: Type) -> bool {
        ty.is_vector() && !self.fits(ty) && ty.lane().bits().is_multiple_of(8)
    }

    /// The offsets and types of the legal accesses that cover some bytes. None straddles two words.
    fn integer_accesses(&self, bytes: u32, access: Access) -> impl Iterator<Item = (u32, Type)> + use<> {
        let is_free = self.subtarget.machine.allows_unaligned_access;
        let widest = self.word.bytes().min(if is_free { u32::MAX } else { 1 << access.alignment_log2.min(3) });
        let at = move |offset: u32| {
            (offset < bytes).then(|| (offset, Type::integer(8 << (bytes - offset).min(widest).ilog2())))
        };
        std::iter::successors(at(0), move |&(offset, ty)| at(offset + ty.bytes()))
    }
}
