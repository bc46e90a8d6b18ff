//! The plain data of a function that instructions refer to by index.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::{
    Assembly, AssemblyId, Block, ExpressionId, GlobalId, HandlerId, Instruction, MetadataId, Operand, Signature,
    SignatureId, SourcePoint, Symbol,
};

/// A function's pools and other tables.
#[derive(Clone, Debug, Default)]
pub struct Tables {
    /// The targets of each jump table.
    pub jump_tables: Vec<Vec<Block>>,
    /// Read-only constants, each aligned to its size rounded up to a power of two.
    pub pool: Interner<Vec<u8>>,
    /// The names of symbols that the code needs and the module may not declare.
    pub externals: Interner<Cow<'static, str>>,
    /// The signatures that calls name until they are lowered.
    pub signatures: Vec<Signature>,
    /// The statements of inline assembly.
    pub assemblies: Interner<Assembly>,
    /// Debug expressions, as the words of a `DIExpression`.
    pub expressions: Interner<Vec<u64>>,
    /// The types of exception that the function names; `None` stands for all. A type's selector is its index plus 1.
    pub exception_types: Interner<Option<GlobalId>>,
    /// The clauses of landing pads, in the order in which they are tried.
    pub handlers: Interner<Vec<Clause>>,
    /// The personality routine that came with an inlined callee, to a function that has none of its own.
    pub personality: Option<GlobalId>,
    /// Where each call was that Clew has inlined. A call comes after the one that it was inlined at.
    pub inlined_calls: Vec<SourcePoint>,
}

/// The ids of [`Tables::inlined_calls`] start above those of any module's nodes.
const FIRST_INLINED_CALL: usize = 1 << 31;

/// A reason for an exception to enter a landing pad. Types are named by their selectors.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Clause {
    /// It has this type.
    Catch(u32),
    /// It has none of these types.
    Filter(Vec<u32>),
    /// It is on its way to a handler elsewhere.
    Cleanup,
}

impl Tables {
    /// The symbol of a read-only copy of `bytes`.
    pub fn constant(&mut self, bytes: &[u8]) -> Symbol {
        Symbol::Pool(self.pool.intern(bytes) as u32)
    }

    /// The symbol of that name.
    pub fn external(&mut self, name: impl Into<Cow<'static, str>>) -> Symbol {
        Symbol::External(self.externals.intern(&name.into()) as u32)
    }

    /// An operand that names `signature`.
    pub fn signature(&mut self, signature: Signature) -> Operand {
        self.signatures.push(signature);
        Operand::Signature(SignatureId::new(self.signatures.len() - 1))
    }

    /// That of a generic call, return or entry.
    #[inline]
    pub fn signature_of(&self, instruction: &Instruction) -> Option<&Signature> {
        if let Operand::Signature(id) = instruction.input(0) { Some(&self.signatures[id.index()]) } else { None }
    }

    /// An operand that names `assembly`.
    pub fn add_assembly(&mut self, assembly: &Assembly) -> Operand {
        Operand::Assembly(AssemblyId::new(self.assemblies.intern(assembly)))
    }

    /// The statement that an instruction runs, if it is inline assembly.
    #[inline]
    pub fn assembly(&self, instruction: &Instruction) -> Option<&Assembly> {
        match (instruction.opcode, instruction.input(0)) {
            (crate::generic::INLINEASM, Operand::Assembly(id)) => Some(&self.assemblies[id.index()]),
            _ => None,
        }
    }

    /// The number by which a landing pad is told that an exception has this type.
    pub fn selector(&mut self, exception_type: Option<GlobalId>) -> u32 {
        self.exception_types.intern(&exception_type) as u32 + 1
    }

    /// The id of a list of clauses, unless all that they ask for is a cleanup.
    pub fn handler(&mut self, clauses: &[Clause]) -> Option<HandlerId> {
        clauses.iter().any(|clause| *clause != Clause::Cleanup).then(|| HandlerId::new(self.handlers.intern(clauses)))
    }

    /// The id by which a [`SourcePoint::inlined_at`] names one of [`Self::inlined_calls`].
    pub const fn inlined_call_id(index: usize) -> MetadataId {
        MetadataId::new(FIRST_INLINED_CALL + index)
    }

    /// The reverse; `None` for a node of the module.
    #[inline]
    pub const fn inlined_call_index(id: MetadataId) -> Option<usize> {
        id.index().checked_sub(FIRST_INLINED_CALL)
    }

    /// Notes that a call is inlined, and gives its id.
    pub fn add_inlined_call(&mut self, call: SourcePoint) -> MetadataId {
        self.inlined_calls.push(call);
        Self::inlined_call_id(self.inlined_calls.len() - 1)
    }

    /// The id of a debug expression.
    pub fn expression(&mut self, words: &[u64]) -> ExpressionId {
        // Nearly all are the empty one, which is then among the first.
        let early = self.expressions.iter().take(2).position(|known| known.is_empty() && words.is_empty());
        ExpressionId::new(early.unwrap_or_else(|| self.expressions.intern(words)))
    }
}

/// A list without duplicates, in order of first use.
#[derive(Clone, Debug)]
pub struct Interner<Item> {
    items: Vec<Item>,
    indexes: FxHashMap<Item, usize>,
}

impl<Item> Default for Interner<Item> {
    fn default() -> Self {
        Self { items: Vec::new(), indexes: FxHashMap::default() }
    }
}

impl<Item: Eq + std::hash::Hash> Interner<Item> {
    /// The index of `item`, which is added if it is new.
    pub fn intern<Key>(&mut self, item: &Key) -> usize
    where
        Key: ToOwned<Owned = Item> + Eq + std::hash::Hash + ?Sized,
        Item: std::borrow::Borrow<Key>,
    {
        if let Some(&index) = self.indexes.get(item) {
            return index;
        }
        self.indexes.insert(item.to_owned(), self.items.len());
        self.items.push(item.to_owned());
        self.items.len() - 1
    }
}

impl<Item> std::ops::Deref for Interner<Item> {
    type Target = [Item];

    fn deref(&self) -> &[Item] {
        &self.items
    }
}

/// What is known of a block besides its instructions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BlockFacts {
    /// How often it is expected to run for each call of the function.
    pub frequency: f32,
    /// The index of the [`Symbol::BlockAddress`] that names it.
    pub address: Option<u32>,
    /// The base-2 logarithm of its alignment.
    pub alignment_log2: u8,
    /// The [`Symbol::Fragment`] that it belongs to. The blocks of a fragment are adjacent.
    pub fragment: u32,
}
