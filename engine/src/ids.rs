//! Small indexes, each a type of its own so that one can't stand in for another.

/// Declares a `u32` index type with `new` and `index`.
#[doc(hidden)]
#[macro_export]
macro_rules! index_type {
    ($(#[$attribute:meta])* $visibility:vis $name:ident) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(std::num::NonZeroU32);

        impl $name {
            /// The id of the item at `index`.
            #[inline]
            $visibility const fn new(index: usize) -> Self {
                // Counting from one makes an `Option` of it no larger.
                Self(std::num::NonZeroU32::MIN.saturating_add(index as u32))
            }

            /// The item's position in its table.
            #[inline]
            $visibility const fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(formatter, "{}({})", stringify!($name), self.index())
            }
        }
    };
}

index_type! {
    /// An SSA value. It keeps its id when its instruction is replaced.
    pub Value
}
index_type! {
    /// A basic block. Ids say nothing about the order of blocks.
    pub Block
}
index_type! {
    /// An object in the function's frame.
    pub FrameSlot
}
index_type! {
    /// A signature, among the function's.
    pub SignatureId
}
index_type! {
    /// A statement of inline assembly, among the function's.
    pub AssemblyId
}
index_type! {
    /// A row of the target's table of intrinsics.
    pub IntrinsicId
}
index_type! {
    /// The clauses of a landing pad, among the function's.
    pub HandlerId
}
index_type! {
    /// A debug expression, among the function's.
    pub ExpressionId
}
index_type! {
    /// A function, variable or alias of the module.
    pub GlobalId
}
index_type! {
    /// A metadata node of the module.
    pub MetadataId
}
index_type! {
    /// A system that has edited the function.
    pub SystemId
}

/// A byte offset in the input text, kept so that a late error can name its file and line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TextOffset(pub u32);

/// Something whose address only the linker knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Symbol {
    /// A global of the module.
    Global(GlobalId),
    /// A run-time library routine or variable, by its index among the function's.
    External(u32),
    /// A constant, by its index in the function's pool.
    Pool(u32),
    /// A jump table, by its index among the function's.
    JumpTable(u32),
    /// A `blockaddress`, by its index among the module's.
    BlockAddress(u32),
    /// The start of one of this function's code fragments: 0 is the function, the rest its outlined bodies.
    Fragment(u32),
}
