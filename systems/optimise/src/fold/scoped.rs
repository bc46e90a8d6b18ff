//! A map that follows a walk down the dominator tree, and holds only what the blocks above have put in.

use std::hash::Hash;

use rustc_hash::FxHashMap;

pub(super) struct Scoped<Key, Entry> {
    entries: FxHashMap<Key, Entry>,
    /// Each insertion, with what it replaced.
    log: Vec<(Key, Option<Entry>)>,
    /// By depth: the length of the log on reaching that block.
    heights: Vec<usize>,
}

impl<Key, Entry> Default for Scoped<Key, Entry> {
    fn default() -> Self {
        Self { entries: FxHashMap::default(), log: Vec::new(), heights: Vec::new() }
    }
}

impl<Key: Copy + Eq + Hash, Entry> Scoped<Key, Entry> {
    /// Goes on to the next block of a preorder, which has that depth.
    pub fn enter(&mut self, depth: usize) {
        let height = self.heights.get(depth).copied().unwrap_or(self.log.len());
        for (key, replaced) in self.log.drain(height..).rev() {
            match replaced {
                Some(entry) => self.entries.insert(key, entry),
                None => self.entries.remove(&key),
            };
        }
        self.heights.truncate(depth);
        self.heights.push(height);
    }

    #[inline]
    pub fn get(&self, key: &Key) -> Option<&Entry> {
        self.entries.get(key)
    }

    #[inline]
    pub fn insert(&mut self, key: Key, entry: Entry) {
        self.log.push((key, self.entries.insert(key, entry)));
    }
}
