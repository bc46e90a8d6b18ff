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
    /// An object in [`Frame::objects`](crate::Frame::objects).
    pub FrameSlot
}
index_type! {
    /// An entry of [`Tables::signatures`](crate::Tables::signatures).
    pub SignatureId
}
index_type! {
    /// An entry of [`Tables::assemblies`](crate::Tables::assemblies).
    pub AssemblyId
}
index_type! {
    /// An entry of [`Tables::handlers`](crate::Tables::handlers).
    pub HandlerId
}
index_type! {
    /// A debug expression, interned in [`Tables::expressions`](crate::Tables::expressions).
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
    /// A system that has edited the function; see [`Function::system_name`](crate::Function::system_name).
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
    /// A run-time library routine or variable, by its index in [`Tables::externals`](crate::Tables::externals).
    External(u32),
    /// A constant, by its index in [`Tables::pool`](crate::Tables::pool).
    Pool(u32),
    /// A table, by its index in [`Tables::jump_tables`](crate::Tables::jump_tables).
    JumpTable(u32),
    /// A `blockaddress`, by its index among the module's.
    BlockAddress(u32),
    /// The start of one of this function's code fragments: 0 is the function, the rest its outlined bodies.
    Fragment(u32),
}
