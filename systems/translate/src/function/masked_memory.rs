//! Masked loads and stores, a lane at a time. A lane that is masked off must not touch its address, so it goes to a
//! spare frame object instead, which takes no branch.

use clew_engine::generic::*;
use clew_engine::{Operand, Type};
use smallvec::smallvec;

use super::intrinsics::Operands;
use super::{Leaves, Translator};

#[derive(Clone, Copy)]
pub(super) enum MaskedAccess {
    Load(Addresses),
    Store(Addresses),
}

/// Where the lanes are in memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Addresses {
    /// One after another.
    Adjacent,
    /// One after another, with no room for those that are masked off.
    Packed,
    /// Each at its own pointer.
    Given,
}

/// The checked operands of an access.
struct Access {
    ty: Type,
    pointer: Operand,
    mask: Operand,
    /// The lanes to store, or those that a load gives where it is masked off.
    lanes: Operand,
    alignment_log2: u8,
}

impl Translator<'_, '_> {
    pub(super) fn masked_access(&mut self, kind: MaskedAccess, operands: &Operands) -> Option<Leaves> {
        let (MaskedAccess::Load(addresses) | MaskedAccess::Store(addresses)) = kind;
        let Access { ty, mut pointer, mask, lanes, alignment_log2 } = self.check_access(kind, addresses, operands)?;
        let (lane_type, lane_bytes) = (ty.lane(), i64::from(ty.lane().bytes()));
        let alignment_log2 = alignment_log2.min(lane_bytes.trailing_zeros() as u8);
        let spare = self.frame_object(lane_bytes as u64, alignment_log2);
        let mut loaded = Vec::new();
        for index in 0..ty.lanes() {
            let is_active = self.lane(ty.with_lane(Type::I1), mask, index);
            let own = match addresses {
                Addresses::Adjacent => self.displaced_by(pointer, (i64::from(index) * lane_bytes).into()),
                Addresses::Given => self.lane(ty.with_lane(self.pointer), pointer, index),
                Addresses::Packed => pointer,
            };
            let address = Address::at(self.compute(G_SELECT, self.pointer, &[is_active, own, spare]), 0).operands();
            let lane = self.lane(ty, lanes, index);
            if let MaskedAccess::Load(_) = kind {
                let value = self.compute(G_LOAD, lane_type, &address);
                self.newest().alignment_log2 = alignment_log2;
                loaded.push(self.compute(G_SELECT, lane_type, &[is_active, value, lane]));
            } else {
                self.effect(G_STORE, lane_type, &address).push_input(lane);
                self.newest().alignment_log2 = alignment_log2;
            }
            if addresses == Addresses::Packed {
                let step = self.compute(G_SELECT, self.pointer, &[is_active, lane_bytes.into(), 0.into()]);
                pointer = self.displaced_by(pointer, step);
            }
        }
        Some(if loaded.is_empty() { Leaves::new() } else { smallvec![self.compute(G_BUILD_VECTOR, ty, &loaded)] })
    }

    /// A load takes `pointer, mask, lanes` and a store `lanes, pointer, mask`. Before LLVM 22, an alignment follows
    /// the pointer.
    fn check_access(&self, kind: MaskedAccess, addresses: Addresses, operands: &Operands) -> Option<Access> {
        let mut arguments = operands.typed()?;
        let is_load = matches!(kind, MaskedAccess::Load(_));
        let mut alignment_log2 = operands.alignment_log2;
        if arguments.len() == 4 {
            let (_, stated) = arguments.remove(if is_load { 1 } else { 2 });
            alignment_log2 = stated.immediate()?.checked_ilog2().unwrap_or(0) as u8;
        }
        if !is_load && !arguments.is_empty() {
            arguments.rotate_left(1);
        }
        let [(pointer_type, pointer), (mask_type, mask), (ty, lanes)] = arguments[..] else { return None };
        let wanted_pointer = if addresses == Addresses::Given { ty.with_lane(self.pointer) } else { self.pointer };
        let is_sound = ty.is_vector()
            && ty.lane().bits().is_multiple_of(8)
            && mask_type == ty.with_lane(Type::I1)
            && pointer_type == wanted_pointer
            && operands.results[..] == [ty][..usize::from(is_load)];
        is_sound.then_some(Access { ty, pointer, mask, lanes, alignment_log2 })
    }
}
