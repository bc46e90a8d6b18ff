//! The stack frame. Its objects are rows rather than entities, since their order decides the layout.

use bevy_ecs::resource::Resource;

use crate::{FrameSlot, Unit, UnitSet};

/// The objects of a stack frame, and what its layout must allow for.
#[derive(Resource, Clone, Debug, Default)]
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
