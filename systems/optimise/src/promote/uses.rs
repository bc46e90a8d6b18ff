//! What a function does with the address of each frame object.

use std::ops::Range;

use clew_engine::generic::*;
use clew_engine::{Block, Entity, Flags, FrameObjectKind, FrameSlot, Function, Instruction, Operand, Type};

pub(super) struct Uses {
    /// In layout order.
    pub all: Vec<Use>,
    /// By slot: whether it must stay in the frame.
    pub is_pinned: Vec<bool>,
    /// By block: its span of `all`.
    spans: Vec<Range<u32>>,
}

pub(super) struct Use {
    pub entity: Entity,
    pub block: Block,
    pub slot: FrameSlot,
    /// Within the object.
    pub bytes: Range<u32>,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Load(Type),
    Store(Type),
    /// Either side of a `G_MEMCPY` or `G_MEMMOVE`, or a `G_MEMSET` of a constant.
    Copy,
    /// Its lifetime starts or ends.
    Marker,
    /// An address that nothing reads.
    Unused,
}

impl Uses {
    /// An object that `is_gone` counts as pinned.
    pub fn of(function: &Function, is_gone: &[bool]) -> Self {
        let objects = function.frame().objects.iter().zip(is_gone);
        let is_pinned = objects.map(|(object, &is_gone)| is_gone || object.kind != FrameObjectKind::Local).collect();
        let mut uses = Self { all: Vec::new(), is_pinned, spans: vec![0..0; function.block_limit()] };
        for block in function.blocks() {
            let start = uses.all.len() as u32;
            for entity in function.instructions(block) {
                let instruction = function.instruction(entity);
                // Control comes back to such a call by no edge.
                if instruction.flags.contains(Flags::RETURNS_TWICE) {
                    uses.is_pinned.fill(true);
                    return uses;
                }
                for (input, operand) in instruction.inputs().iter().enumerate() {
                    let Operand::Frame { slot, offset } = *operand else { continue };
                    match classify(function, instruction, input, (slot, offset)) {
                        Some((kind, bytes)) => uses.all.push(Use { entity, block, slot, bytes, kind }),
                        None => uses.is_pinned[slot.index()] = true,
                    }
                }
            }
            uses.spans[block.index()] = start..uses.all.len() as u32;
        }
        uses
    }

    pub fn in_block(&self, block: Block) -> &[Use] {
        let span = &self.spans[block.index()];
        &self.all[span.start as usize..span.end as usize]
    }
}

/// `None` if the object must be in memory for it.
#[inline]
fn classify(
    function: &Function,
    instruction: &Instruction,
    input: usize,
    (slot, offset): (FrameSlot, i32),
) -> Option<(Kind, Range<u32>)> {
    let size = u32::try_from(function.frame()[slot].size).ok()?;
    let (kind, displacement, length) = match (instruction.opcode, input) {
        _ if instruction.flags.contains(Flags::VOLATILE) => return None,
        (G_LOAD | G_STORE, 0) => {
            let (address, ty) =
                (Some(Address::of(instruction)).filter(|address| !address.has_index())?, instruction.ty);
            (
                if instruction.opcode == G_LOAD { Kind::Load(ty) } else { Kind::Store(ty) },
                address.offset,
                ty.bytes().into(),
            )
        }
        (G_MEMCPY | G_MEMMOVE, 0 | 1) => (Kind::Copy, 0, instruction.input(2).immediate()?),
        (G_MEMSET, 0) => (Kind::Copy, 0, instruction.input(1).immediate().and(instruction.input(2).immediate())?),
        (G_LIFETIME_START | G_LIFETIME_END, _) => return Some((Kind::Marker, 0..size)),
        (G_ADDRESS, 0) if function.use_count(instruction.value()?) == 0 => return Some((Kind::Unused, 0..0)),
        _ => return None,
    };
    let start = u32::try_from(displacement.checked_add(offset.into())?).ok()?;
    let end = start.checked_add(u32::try_from(length).ok()?).filter(|&end| end <= size)?;
    Some((kind, start..end))
}
