//! Stack allocation, addresses, loads, stores and atomic operations.

use clew_engine::generic::*;
use clew_engine::{Condition, Exposure, Fault, Flags, FrameObjectKind, Operand, TextOffset, Type, sign_extend};
use clew_module::StackProtector;

use super::operands::{Input, defined};
use super::{Leaves, Loader, Typed};
use crate::operators::{Step, Walk};
use crate::types::{IrType, Shape};
use crate::{Result, operators, unsupported};

/// Offsets in a frame have 32 bits, so objects past this many bytes in all are allocated as the function runs.
const MAX_FIXED_OBJECT_BYTES: u64 = 1 << 30;

/// The least size of an array that a stack protector takes for a buffer, unless the function says.
const DEFAULT_BUFFER_BYTES: u64 = 8;

/// What the words around the operands of an access say.
struct Access {
    position: TextOffset,
    is_atomic: bool,
    flags: Flags,
}

impl Loader<'_, '_> {
    pub(super) fn allocate(&mut self) -> Result<Typed> {
        let position = self.input.position();
        if self.input.eat_word("inalloca") || self.input.eat_word("swifterror") {
            return Err(unsupported(position, format_args!("`{}`", self.input.since(position).escape_ascii())));
        }
        let ty = self.input.ty()?;
        let extent = self.input.types.sized(ty, position)?;
        let (mut count, mut alignment_log2) = (Operand::Immediate(1), self.input.types.preferred_alignment_log2(ty));
        while self.input.eat_operand_comma() {
            if self.input.eat_word("align") {
                alignment_log2 = self.input.alignment()?;
            } else if !self.input.address_space()? {
                let (held, operand) = self.integer_operand()?;
                count = self.resize(G_ZEXT, held, self.pointer, operand);
            }
        }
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
        Ok(Typed::scalar(IrType::Pointer(self.pointer), address))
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

    pub(super) fn element_address(&mut self) -> Result<Typed> {
        operators::flags(&mut self.input);
        let mut walk = Walk::new(self.input.ty()?);
        self.input.expect(b',')?;
        let base = self.typed_operand()?;
        let IrType::Pointer(mut held) = base.ty else {
            return Err(self.input.types.mismatch(base.ty, "a pointer", base.position));
        };
        let mut address = Address::at(base.operand, 0);
        while self.input.eat_operand_comma() {
            let index = self.typed_operand()?;
            let widened = operators::indexed_type(&self.input.types, held, index.ty, index.position)?;
            if widened != held {
                let scalar = self.settle(address, held);
                (address, held) = (Address::at(self.splat(widened, scalar), 0), widened);
            }
            match walk.step(&self.input.types, index.operand.immediate(), index.position)? {
                Step::Offset(bytes) => address = address.plus(bytes),
                Step::Stride(0) => {}
                Step::Stride(scale) => {
                    let index = self.scaled_index(index, held);
                    if address.has_index() {
                        address.base = self.settle(Address { offset: 0, ..address }, held);
                    }
                    (address.index, address.scale) = (index, sign_extend(scale, self.pointer.bits()));
                }
            }
        }
        Ok(Typed::scalar(IrType::Pointer(held), self.settle(address, held)))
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

    pub(super) fn load(&mut self) -> Result<Typed> {
        let access = self.access();
        let ty = self.input.ty()?;
        self.input.expect(b',')?;
        let pointer = self.pointer_operand()?;
        if access.is_atomic {
            let ordering = self.ordering(&[Ordering::Release, Ordering::AcquireRelease])?;
            return Ok(Typed::scalar(ty, self.atomic(&access, G_ATOMIC_LOAD, ty, &[pointer, ordering.operand()])?));
        }
        let (alignment_log2, mut leaves) = (self.access_alignment(ty, access.position)?, Leaves::new());
        if let Some(held) = ty.held() {
            return Ok(Typed::scalar(ty, self.load_leaf(held, (pointer, 0), &access, alignment_log2)));
        }
        for (held, offset) in self.leaf_types(ty, access.position)? {
            leaves.push(self.load_leaf(held, (pointer, offset), &access, alignment_log2));
        }
        Ok(Typed { ty, leaves })
    }

    #[inline(always)]
    fn load_leaf(
        &mut self,
        ty: Type,
        (pointer, offset): (Operand, u64),
        access: &Access,
        alignment_log2: u8,
    ) -> Operand {
        let leaf = self.compute(G_LOAD, ty, &Address::at(pointer, offset as i64).operands());
        self.mark_access(access, alignment_log2, offset);
        leaf
    }

    pub(super) fn store(&mut self) -> Result<Typed> {
        let access = self.access();
        let Typed { ty, leaves } = self.typed_value()?;
        self.input.expect(b',')?;
        let pointer = self.pointer_operand()?;
        if access.is_atomic {
            let ordering = self.ordering(&[Ordering::Acquire, Ordering::AcquireRelease])?;
            let value = leaves.first().copied().map_or(Operand::None, defined);
            self.atomic(&access, G_ATOMIC_STORE, ty, &[pointer, value, ordering.operand()])?;
            return Ok(Typed::nothing());
        }
        let alignment_log2 = self.access_alignment(ty, access.position)?;
        for ((held, offset), leaf) in self.leaf_types(ty, access.position)?.into_iter().zip(leaves) {
            let [base, index, scale, displacement] = Address::at(pointer, offset as i64).operands();
            self.effect(G_STORE, held, &[base, index, scale, displacement, defined(leaf)]);
            self.mark_access(&access, alignment_log2, offset);
        }
        Ok(Typed::nothing())
    }

    pub(super) fn read_modify_write(&mut self) -> Result<Typed> {
        use AtomicOperation::*;
        let access = self.access();
        let (position, name) = (self.input.position(), self.input.word());
        let operation = match name {
            b"xchg" => Exchange,
            b"add" => Add,
            b"sub" => Subtract,
            b"and" => And,
            b"nand" => Nand,
            b"or" => Or,
            b"xor" => Xor,
            b"max" => SignedMax,
            b"min" => SignedMin,
            b"umax" => UnsignedMax,
            b"umin" => UnsignedMin,
            b"fadd" => FloatAdd,
            b"fsub" => FloatSubtract,
            b"fmax" => FloatMax,
            b"fmin" => FloatMin,
            b"uinc_wrap" => IncrementWrap,
            b"udec_wrap" => DecrementWrap,
            b"usub_cond" => SubtractIfNoLess,
            b"usub_sat" => SubtractSaturating,
            b"fmaximum" => FloatMaximum,
            b"fminimum" => FloatMinimum,
            _ => return Err(unsupported(position, format_args!("the atomic operation `{}`", name.escape_ascii()))),
        };
        let (pointer, value) = self.pointer_and_operand()?;
        if operation != Exchange {
            operators::require_numbers(&self.input.types, value.ty, name.starts_with(b"f"), value.position)?;
        }
        let inputs = [pointer, value.operand, self.ordering(&[])?.operand(), operation.operand()];
        Ok(Typed::scalar(value.ty, self.atomic(&access, G_ATOMIC_RMW, value.ty, &inputs)?))
    }

    pub(super) fn compare_exchange(&mut self) -> Result<Typed> {
        self.input.eat_word("weak");
        let access = self.access();
        let (pointer, expected) = self.pointer_and_operand()?;
        let held = operators::compared(&self.input.types, expected.ty, false, expected.position)?;
        self.input.expect(b',')?;
        let new = self.operand_with_type(expected.ty)?;
        // One ordering serves for both outcomes, so it is at least as strong as each.
        let ordering = match (self.ordering(&[])?, self.ordering(&[Ordering::Release, Ordering::AcquireRelease])?) {
            (Ordering::Release, Ordering::Acquire) => Ordering::AcquireRelease,
            (Ordering::Relaxed, on_failure) | (_, on_failure @ Ordering::SequentiallyConsistent) => on_failure,
            (on_success, _) => on_success,
        };
        let old =
            self.atomic(&access, G_ATOMIC_CMPXCHG, expected.ty, &[pointer, expected.operand, new, ordering.operand()])?;
        let succeeded = self.convert(G_ICMP, held, Type::I1, &[Condition::Equal.into(), old, expected.operand]);
        let shape = Shape::Struct { fields: vec![expected.ty, IrType::Number(Type::I1)], is_packed: false };
        Ok(Typed { ty: self.input.types.intern(shape, access.position)?, leaves: Leaves::from_buf([old, succeeded]) })
    }

    pub(super) fn fence(&mut self) -> Result<Typed> {
        let is_single_thread = self.scope()?;
        let ordering = self.ordering(&[Ordering::Relaxed])?;
        self.effect(G_FENCE, Type::NONE, &[if is_single_thread { Ordering::Relaxed } else { ordering }.operand()]);
        Ok(Typed::nothing())
    }

    fn pointer_and_operand(&mut self) -> Result<(Operand, Input)> {
        let pointer = self.pointer_operand()?;
        self.input.expect(b',')?;
        Ok((pointer, self.typed_operand()?))
    }

    #[inline]
    fn access(&mut self) -> Access {
        let is_atomic = self.input.eat_word("atomic");
        let flags = if self.input.eat_word("volatile") { Flags::VOLATILE } else { Flags::empty() };
        Access { position: self.input.position(), is_atomic, flags }
    }

    #[inline]
    fn stated_alignment(&mut self) -> Result<Option<u8>> {
        let mut ahead = self.input.cursor;
        if let Some(bytes) = ahead.short_number_after(b", align ").filter(|bytes| bytes.is_power_of_two()) {
            self.input.cursor = ahead;
            return Ok(Some(bytes.ilog2() as u8));
        }
        if !self.input.eat_operand_comma() {
            return Ok(None);
        }
        self.input.expect_word("align")?;
        self.input.known_alignment().map(Some)
    }

    #[inline]
    fn access_alignment(&mut self, ty: IrType, position: TextOffset) -> Result<u8> {
        match self.stated_alignment()? {
            Some(stated) if ty.held().is_some() => Ok(stated),
            stated => Ok(stated.unwrap_or(self.input.types.sized(ty, position)?.alignment_log2)),
        }
    }

    #[inline]
    fn mark_access(&mut self, access: &Access, alignment_log2: u8, offset: u64) {
        let instruction = self.newest();
        (instruction.flags, instruction.alignment_log2) =
            (access.flags, alignment_log2.min(offset.trailing_zeros() as u8));
    }

    /// Reads the alignment of an atomic access, and adds its instruction.
    fn atomic(
        &mut self,
        access: &Access,
        opcode: clew_engine::Opcode,
        ty: IrType,
        inputs: &[Operand],
    ) -> Result<Operand> {
        let held = ty.held().filter(|held| held.bits() >= 8 && held.bits().is_power_of_two());
        let held = held.ok_or_else(|| {
            unsupported(access.position, format_args!("an atomic `{}`", self.input.types.display(ty)))
        })?;
        let natural = held.bytes().ilog2() as u8;
        let alignment_log2 = self.stated_alignment()?.map_or(natural, |stated| stated.min(natural));
        let mut result = Operand::None;
        if opcode == G_ATOMIC_STORE {
            self.effect(opcode, held, inputs);
        } else {
            result = self.compute(opcode, held, inputs);
        }
        self.mark_access(access, alignment_log2, 0);
        Ok(result)
    }

    /// Reads a `syncscope` if it is there. True if only this thread's signal handlers are in it.
    fn scope(&mut self) -> Result<bool> {
        if !self.input.eat_word("syncscope") {
            return Ok(false);
        }
        self.input.expect(b'(')?;
        let name = self.input.raw_string()?;
        self.input.expect(b')').map(|()| name == b"singlethread")
    }

    fn ordering(&mut self, forbidden: &[Ordering]) -> Result<Ordering> {
        self.scope()?;
        let start = self.input.cursor;
        let ordering = match self.input.word() {
            b"unordered" | b"monotonic" => Ordering::Relaxed,
            b"acquire" => Ordering::Acquire,
            b"release" => Ordering::Release,
            b"acq_rel" => Ordering::AcquireRelease,
            b"seq_cst" => Ordering::SequentiallyConsistent,
            _ => return Err(start.expected("an atomic ordering")),
        };
        if forbidden.contains(&ordering) {
            return Err(Fault::input(start.position(), "this instruction can't have that ordering"));
        }
        Ok(ordering)
    }
}
