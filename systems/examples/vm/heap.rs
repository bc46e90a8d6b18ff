//! Values, and a collector that copies the live objects from one space to another.

use std::cell::Cell;

/// Nil, an integer, or the address of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Word(pub usize);

impl Word {
    pub const NIL: Self = Self(0);
    /// An integer has this bit set, and its value in the upper half.
    pub const INTEGER_TAG: usize = 1;

    pub fn integer(value: i32) -> Self {
        Self((value as usize) << 32 | Self::INTEGER_TAG)
    }

    pub fn as_integer(self) -> Option<i32> {
        (self.0 & Self::INTEGER_TAG != 0).then_some((self.0 >> 32) as i32)
    }
}

/// A kind, and two fields.
pub type Object = [usize; 3];

pub const PAIR: usize = 1;
/// Its first field has the bits.
pub const FLOAT: usize = 2;
/// Its first field is where it went.
const MOVED: usize = 3;

pub struct Heap {
    /// Compiled code reads these through their addresses.
    objects: Vec<Cell<Object>>,
}

impl Heap {
    pub fn with_room_for(count: usize) -> Self {
        Self { objects: Vec::with_capacity(count) }
    }

    pub fn is_full(&self) -> bool {
        self.objects.len() == self.objects.capacity()
    }

    pub fn count(&self) -> usize {
        self.objects.len()
    }

    /// It must not be full, or the objects would move.
    pub fn add(&mut self, object: Object) -> Word {
        assert!(!self.is_full());
        Word(std::ptr::from_ref(self.objects.push_mut(Cell::new(object))).expose_provenance())
    }

    /// `None` for nil and integers.
    pub fn get(&self, word: Word) -> Option<&Cell<Object>> {
        let is_object = word != Word::NIL && word.as_integer().is_none();
        is_object.then(|| &self.objects[(word.0 - self.objects.as_ptr().addr()) / size_of::<Object>()])
    }

    /// Copies an object of the old heap here, unless it has been, and gives its new address.
    pub fn rescue(&mut self, old: &Self, word: Word) -> Word {
        let Some(object) = old.get(word) else { return word };
        if let [MOVED, address, _] = object.get() {
            return Word(address);
        }
        let copy = self.add(object.get());
        object.set([MOVED, copy.0, 0]);
        copy
    }

    /// Rescues all that the objects here point to, and so on.
    pub fn rescue_reachable(&mut self, old: &Self) {
        let mut scanned = 0;
        while let Some(object) = self.objects.get(scanned).map(Cell::get) {
            if let [PAIR, head, tail] = object {
                let [head, tail] = [head, tail].map(|field| self.rescue(old, Word(field)).0);
                self.objects[scanned].set([PAIR, head, tail]);
            }
            scanned += 1;
        }
    }
}
