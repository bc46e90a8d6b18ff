//! Stack allocation, addresses, loads and stores.

use clew_engine::generic::*;
use clew_engine::{Exposure, Flags, FrameObjectKind, Operand, TextOffset, Type, sign_extend};
use clew_module::StackProtector;
use clew_module::types::IrType;

use super::operands::defined;
use super::{Input, Leaves, Translator, Typed};
use crate::Result;
use crate::accept::unsupported;
use crate::operators::{self, Step, Walk};

/// Offsets in a frame have 32 bits, so objects past this many bytes in all are allocated as the function runs.
const MAX_FIXED_OBJECT_BYTES: u64 = 1 << 30;

/// The least size of an array that a stack protector takes for a buffer, unless the function says.
const DEFAULT_BUFFER_BYTES: u64 = 8;

/// How memory is accessed.
#[derive(Clone, Copy)]
pub struct Access {
    /// Where the accessed type is.
    pub position: TextOffset,
    pub is_volatile: bool,
    /// Without one, that of the type.
    pub alignment_log2: Option<u8>,
}

/// A `getelementptr` that is taking its indexes.
pub struct ElementAddress {
    walk: Walk,
    address: Address,
    /// The machine type of the result so far.
    held: Type,
}

impl Translator<'_, '_> {
    /// `alloca` of `count` objects, or of one. `position` is that of the type.
    pub fn allocate(
        &mut self,
        ty: IrType,
        count: Option<Input>,
        alignment_log2: Option<u8>,
        position: TextOffset,
    ) -> Result<Typed> {
        let extent = self.types.sized(ty, position)?;
        let alignment_log2 = alignment_log2.unwrap_or_else(|| self.types.preferred_alignment_log2(ty));
        let count = match count {
            Some(count) => {
                let (held, operand) = self.as_integer(count)?;
                self.resize(G_ZEXT, held, self.pointer, operand)
            }
            None => Operand::Immediate(1),
        };
        let room = MAX_FIXED_OBJECT_BYTES - self.fixed_object_bytes;
        let size = count.immediate().and_then(|count| extent.size.checked_mul(count as u64));
        let address = match size {
            Some(size) if size <= room && self.block == self.function.entry() => {
                self.fixed_object_bytes += size;
                let largest_array = if count == Operand::Immediate(1) { extent.largest_array } else { Some(size) };
                self.source_object(size, alignment_log2, largest_array)
            }
            Some(size) if size >> (self.pointer.bits() - 1) != 0 => {
                return Err(unsupported(position, "an object that takes half of the address space"));
            }
            _ => {
                let stride = sign_extend(extent.size as i64, self.pointer.bits()).into();
                let size = if extent.size == 1 { count } else { self.compute(G_MUL, self.pointer, &[count, stride]) };
                let address = self.compute(G_DYN_STACKALLOC, self.pointer, &[size]);
                self.newest().alignment_log2 = alignment_log2;
                self.function.frame_mut().is_dynamic = true;
                address
            }
        };
        Ok(self.scalar(IrType::Pointer(self.pointer), address))
    }

    /// The object of an `alloca`, whose type says where a stack protector wants it.
    fn source_object(&mut self, size: u64, alignment_log2: u8, largest_array: Option<u64>) -> Operand {
        let address = self.frame_object(size, alignment_log2);
        let attributes = self.definition.attributes();
        if let (Operand::Frame { slot, .. }, Some(bytes)) = (address, largest_array)
            && attributes.stack_protector != StackProtector::None
        {
            let is_large = bytes >= attributes.buffer_bytes.unwrap_or(DEFAULT_BUFFER_BYTES);
            self.function.frame_mut()[slot].exposure =
                if is_large { Exposure::LargeArray } else { Exposure::SmallArray };
        }
        address
    }

    /// Even an empty object gets an address of its own.
    pub(super) fn frame_object(&mut self, size: u64, alignment_log2: u8) -> Operand {
        Operand::frame(self.function.frame_mut().add(FrameObjectKind::Local, size.max(1), 1 << alignment_log2))
    }

    /// Starts a `getelementptr` from a pointer to a `source`.
    #[inline]
    pub fn begin_element_address(&self, source: IrType, base: Input) -> Result<ElementAddress> {
        let IrType::Pointer(held) = base.ty else {
            return Err(self.types.mismatch(base.ty, "a pointer", base.position));
        };
        Ok(ElementAddress { walk: Walk::new(source), address: Address::at(base.operand, 0), held })
    }

    #[inline]
    pub fn add_index(&mut self, so_far: &mut ElementAddress, index: Input) -> Result<()> {
        let ElementAddress { walk, address, held } = so_far;
        let widened = operators::indexed_type(&self.types, *held, index.ty, index.position)?;
        if widened != *held {
            let scalar = self.settle(*address, *held);
            (*address, *held) = (Address::at(self.splat(widened, scalar), 0), widened);
        }
        match walk.step(&self.types, index.operand.immediate(), index.position)? {
            Step::Offset(bytes) => *address = address.plus(bytes),
            Step::Stride(0) => {}
            Step::Stride(scale) => {
                let index = self.scaled_index(index, *held);
                if address.has_index() {
                    address.base = self.settle(Address { offset: 0, ..*address }, *held);
                }
                (address.index, address.scale) = (index, sign_extend(scale, self.pointer.bits()));
            }
        }
        Ok(())
    }

    #[inline]
    pub fn finish_element_address(&mut self, ElementAddress { address, held, .. }: ElementAddress) -> Typed {
        let sum = self.settle(address, held);
        self.scalar(IrType::Pointer(held), sum)
    }

    /// An index as a value of the shape of the address that it is added to.
    fn scaled_index(&mut self, index: Input, held: Type) -> Operand {
        let from = index.ty.held().unwrap_or(held);
        let wide = self.resize(G_SEXT, from, from.with_lane(self.pointer), index.operand);
        if held.is_vector() && !from.is_vector() { self.splat(held, wide) } else { self.as_value(held, wide) }
    }

    pub(super) fn splat(&mut self, ty: Type, lane: Operand) -> Operand {
        if lane.immediate().is_some() {
            lane
        } else {
            self.compute(G_BUILD_VECTOR, ty, &vec![lane; ty.lanes() as usize])
        }
    }

    /// The sum that an address stands for, as a pointer or a vector of them.
    pub(super) fn settle(&mut self, address: Address, held: Type) -> Operand {
        let bits = self.pointer.bits();
        let Address { mut base, index, scale, offset } =
            Address { offset: sign_extend(address.offset, bits), ..address };
        if held.is_vector() {
            if address.has_index() {
                let product = if scale == 1 { index } else { self.compute(G_MUL, held, &[index, scale.into()]) };
                base = self.compute(G_ADD, held, &[base, product]);
            }
            return if offset == 0 { base } else { self.compute(G_ADD, held, &[base, offset.into()]) };
        }
        let constant = match base {
            _ if address.has_index() => None,
            _ if offset == 0 => Some(base),
            Operand::Immediate(number) => Some(sign_extend(number.wrapping_add(offset), bits).into()),
            _ => base.displaced(offset),
        };
        constant.unwrap_or_else(|| self.compute(G_ADDRESS, held, &Address { base, index, scale, offset }.operands()))
    }

    #[inline]
    pub fn load(&mut self, ty: IrType, pointer: Input, access: Access) -> Result<Typed> {
        let (pointer, alignment_log2) = (self.as_pointer(pointer)?, self.access_alignment(ty, access)?);
        if let Some(held) = ty.held() {
            let value = self.load_leaf(held, (pointer, 0), access, alignment_log2);
            return Ok(self.scalar(ty, value));
        }
        let mut leaves = Leaves::new();
        for (held, offset) in self.leaf_types(ty, access.position)? {
            leaves.push(self.load_leaf(held, (pointer, offset), access, alignment_log2));
        }
        Ok(self.result(ty, leaves))
    }

    #[inline(always)]
    fn load_leaf(
        &mut self,
        ty: Type,
        (pointer, offset): (Operand, u64),
        access: Access,
        alignment_log2: u8,
    ) -> Operand {
        let leaf = self.compute(G_LOAD, ty, &Address::at(pointer, offset as i64).operands());
        self.mark_access(access, alignment_log2, offset);
        leaf
    }

    #[inline]
    pub fn store(&mut self, value: Typed, pointer: Input, access: Access) -> Result<Typed> {
        let (pointer, alignment_log2) = (self.as_pointer(pointer)?, self.access_alignment(value.ty, access)?);
        for ((held, offset), leaf) in self.leaf_types(value.ty, access.position)?.into_iter().zip(value.leaves) {
            let [base, index, scale, displacement] = Address::at(pointer, offset as i64).operands();
            self.effect(G_STORE, held, &[base, index, scale, displacement, defined(leaf)]);
            self.mark_access(access, alignment_log2, offset);
        }
        Ok(self.nothing())
    }

    #[inline]
    fn access_alignment(&self, ty: IrType, access: Access) -> Result<u8> {
        match access.alignment_log2 {
            Some(stated) if ty.held().is_some() => Ok(stated),
            stated => Ok(stated.unwrap_or(self.types.sized(ty, access.position)?.alignment_log2)),
        }
    }

    /// Describes the instruction just added, which is `offset` bytes into the access.
    #[inline]
    pub(super) fn mark_access(&mut self, access: Access, alignment_log2: u8, offset: u64) {
        let instruction = self.newest();
        instruction.flags.set(Flags::VOLATILE, access.is_volatile);
        instruction.alignment_log2 = alignment_log2.min(offset.trailing_zeros() as u8);
    }
}
