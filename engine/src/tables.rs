//! The plain data of a function that instructions refer to by index.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::{
    Assembly, AssemblyId, Block, ExpressionId, FrameSlot, GlobalId, HandlerId, Instruction, Operand, Signature,
    SignatureId, Symbol, Unit, UnitSet,
};

/// A function's frame, pools and other tables.
#[derive(Clone, Debug, Default)]
pub struct Tables {
    /// The stack frame.
    pub frame: Frame,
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
}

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

    /// The id of a debug expression.
    pub fn expression(&mut self, words: &[u64]) -> ExpressionId {
        ExpressionId::new(self.expressions.intern(words))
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

/// The objects of a stack frame, and what its layout must allow for.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// The objects, by [`FrameSlot`].
    pub objects: Vec<FrameObject>,
    /// Whether the stack pointer moves after the prologue.
    pub is_dynamic: bool,
    /// Whether the code reads the frame pointer.
    pub needs_frame_pointer: bool,
    /// The registers that this function's convention has it preserve. Lowering sets this.
    pub preserved: UnitSet,
    /// The size of the stack arguments, if this function's convention has it remove them. Likewise.
    pub popped_bytes: Option<u32>,
    /// How far the stack pointer is below the CFA after the prologue. Laying out the frame sets this.
    pub size: u32,
    /// How far the frame pointer is below the CFA, if the stack pointer's distance varies. Likewise.
    pub frame_pointer_depth: Option<u32>,
}

impl Frame {
    /// Adds an object.
    pub fn add(&mut self, kind: FrameObjectKind, size: u64, alignment: u32) -> FrameSlot {
        let offset = kind.fixed_offset().unwrap_or(0);
        self.objects.push(FrameObject { kind, size, alignment, exposure: Exposure::None, base: None, offset });
        FrameSlot::new(self.objects.len() - 1)
    }
}

impl std::ops::Index<FrameSlot> for Frame {
    type Output = FrameObject;

    fn index(&self, slot: FrameSlot) -> &FrameObject {
        &self.objects[slot.index()]
    }
}

impl std::ops::IndexMut<FrameSlot> for Frame {
    fn index_mut(&mut self, slot: FrameSlot) -> &mut FrameObject {
        &mut self.objects[slot.index()]
    }
}

/// Memory in the stack frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameObject {
    /// What it is for.
    pub kind: FrameObjectKind,
    /// Its size in bytes.
    pub size: u64,
    /// Its alignment in bytes.
    pub alignment: u32,
    /// How near the stack canary it must be.
    pub exposure: Exposure,
    /// The register that `offset` counts from in a realigned frame; otherwise `None`, for the CFA.
    pub base: Option<Unit>,
    /// Where it is, once the frame is laid out.
    pub offset: i32,
}

/// How likely an object of a protected frame is to be overrun. The likeliest are next to the canary, so that an
/// overrun reaches that before any other object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exposure {
    /// It is only loaded and stored at fixed places, or the frame has no canary.
    #[default]
    None,
    /// Its address is used for more.
    AddressTaken,
    /// It is or holds an array.
    SmallArray,
    /// It is or holds an array of at least the size that the function calls a buffer.
    LargeArray,
}

/// What a frame object is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameObjectKind {
    /// An `alloca` or a temporary. Its address may escape.
    Local,
    /// A register's value, put there by the allocator. Nothing else can reach it.
    Spill,
    /// An argument on the stack that nothing writes and whose address never escapes.
    Argument {
        /// Bytes from the CFA.
        offset: i32,
    },
    /// Any other memory whose place the calling convention fixes, such as a `byval` argument.
    Incoming {
        /// Bytes from the CFA.
        offset: i32,
    },
    /// The stack protector's canary. It lies above all other objects.
    Guard,
    /// The arguments that calls pass on the stack. It always starts at the stack pointer.
    Outgoing,
}

impl FrameObjectKind {
    /// The object's distance from the CFA, if the calling convention fixes it.
    pub const fn fixed_offset(self) -> Option<i32> {
        if let Self::Argument { offset } | Self::Incoming { offset } = self { Some(offset) } else { None }
    }

    /// Whether only this function's own loads and stores of the slot can reach it.
    pub const fn is_private(self) -> bool {
        matches!(self, Self::Spill | Self::Argument { .. })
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
