//! The `Instruction` component and its operands.

use bevy_ecs::component::Component;
use smallvec::SmallVec;

use crate::{
    AssemblyId, Block, Condition, FrameSlot, IntrinsicId, MetadataId, Opcode, Register, SignatureId, Symbol, Type,
    UnitSet, Value,
};

/// A result or an input of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// An optional operand that is absent; `$noreg` in MIR.
    None,
    /// Any bits will do. Appears only as an argument of a jump, call or return, or as a lane of a vector.
    Undefined,
    /// An SSA value, in whichever register the allocator picks.
    Value(Value),
    /// An SSA value that must be in one register here. Allocation turns it into `Implicit`.
    Fixed(Value, Register),
    /// A physical register that the encoding names.
    Register(Register),
    /// A physical register that is read or written without being named in the encoding.
    Implicit(Register),
    /// An integer, sign-extended from its width, or the bits of a float. For a vector type, that in every lane.
    Immediate(i64),
    /// The predicate of a generic comparison.
    Condition(Condition),
    /// A branch target.
    Block(Block),
    /// An address in the stack frame.
    Frame {
        /// The object.
        slot: FrameSlot,
        /// Bytes from its start.
        offset: i32,
    },
    /// An address that the linker supplies.
    Symbol {
        /// The symbol.
        symbol: Symbol,
        /// Bytes from its start.
        offset: i32,
        /// How the target refers to it (through the GOT, by its page); 0 is the plain address.
        modifier: u8,
    },
    /// The registers that the instruction destroys.
    Clobbers(UnitSet),
    /// The types and attributes of a call, return or entry that is still to be lowered.
    Signature(SignatureId),
    /// The text and constraints of inline assembly.
    Assembly(AssemblyId),
    /// A row of the target's table of intrinsics.
    Intrinsic(IntrinsicId),
}

impl Operand {
    /// The plain address of a symbol.
    pub const fn symbol(symbol: Symbol) -> Self {
        Self::Symbol { symbol, offset: 0, modifier: 0 }
    }

    /// The address of a frame object.
    pub const fn frame(slot: FrameSlot) -> Self {
        Self::Frame { slot, offset: 0 }
    }

    /// The SSA value, fixed or not.
    #[inline]
    pub const fn value(self) -> Option<Value> {
        match self {
            Self::Value(value) | Self::Fixed(value, _) => Some(value),
            _ => None,
        }
    }

    /// The physical register: named, implicit or fixed.
    #[inline]
    pub const fn register(self) -> Option<Register> {
        match self {
            Self::Register(register) | Self::Implicit(register) | Self::Fixed(_, register) => Some(register),
            _ => None,
        }
    }

    /// The immediate.
    #[inline]
    pub const fn immediate(self) -> Option<i64> {
        if let Self::Immediate(value) = self { Some(value) } else { None }
    }

    /// The symbol that an address is in.
    #[inline]
    pub const fn as_symbol(self) -> Option<Symbol> {
        if let Self::Symbol { symbol, .. } = self { Some(symbol) } else { None }
    }

    /// The branch target.
    #[inline]
    pub const fn block(self) -> Option<Block> {
        if let Self::Block(block) = self { Some(block) } else { None }
    }

    /// The predicate.
    #[inline]
    pub const fn condition(self) -> Option<Condition> {
        if let Self::Condition(condition) = self { Some(condition) } else { None }
    }

    /// This constant address moved by `bytes`, if it is one and the sum fits.
    pub fn displaced(self, bytes: i64) -> Option<Self> {
        let add = |offset: i32| offset.checked_add(i32::try_from(bytes).ok()?);
        match self {
            Self::Frame { slot, offset } => Some(Self::Frame { slot, offset: add(offset)? }),
            Self::Symbol { symbol, offset, modifier } => Some(Self::Symbol { symbol, offset: add(offset)?, modifier }),
            _ => None,
        }
    }
}

impl From<Value> for Operand {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl From<i64> for Operand {
    fn from(value: i64) -> Self {
        Self::Immediate(value)
    }
}

impl From<Block> for Operand {
    fn from(block: Block) -> Self {
        Self::Block(block)
    }
}

impl From<Condition> for Operand {
    fn from(condition: Condition) -> Self {
        Self::Condition(condition)
    }
}

bitflags::bitflags! {
    /// What is true of one instruction rather than of its opcode.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u32 {
        /// A memory access that must happen exactly as written.
        const VOLATILE = 1;
        /// Never merged with another instruction.
        const NO_MERGE = 1 << 1;
        /// Part of the prologue.
        const FRAME_SETUP = 1 << 2;
        /// Part of an epilogue.
        const FRAME_DESTROY = 1 << 3;
        /// A call that may become a jump if only a return of its results follows.
        const MAY_TAIL = 1 << 4;
        /// A call that must become a jump.
        const MUST_TAIL = 1 << 5;
        /// A call that doesn't return.
        const NO_RETURN = 1 << 6;
        /// A call such as `setjmp`.
        const RETURNS_TWICE = 1 << 7;
        /// Signed overflow gives poison. On a zero extension, the operand isn't negative.
        const NO_SIGNED_WRAP = 1 << 8;
        /// Unsigned overflow gives poison.
        const NO_UNSIGNED_WRAP = 1 << 9;
        /// A division or right shift drops no set bit, an `or` has disjoint operands, or a count's operand isn't 0.
        const EXACT = 1 << 10;
        /// Sits in the delay slot of the instruction before it.
        const IN_DELAY_SLOT = 1 << 11;
        /// An indirect call whose target needs no mark, though other indirect branches do.
        const NO_TRACK = 1 << 12;
        /// A call that stays one. This and the flags below are set only for the optimiser.
        const NO_INLINE = 1 << 13;
        /// A call that is inlined whatever that costs.
        const ALWAYS_INLINE = 1 << 14;
        /// A call that no exception leaves.
        const NO_UNWIND = 1 << 15;
        /// A call of which there must be no copy.
        const NO_DUPLICATE = 1 << 16;
        /// A `G_BRCOND` that is nearly always taken.
        const LIKELY = 1 << 17;
        /// One that is hardly ever taken.
        const UNLIKELY = 1 << 18;
    }
}

/// One operation. The component is immutable: it changes only through [`Function`](crate::Function).
#[derive(Component, Debug, PartialEq, Eq, Hash)]
#[component(immutable)]
pub struct Instruction {
    /// What it does.
    pub opcode: Opcode,
    /// The type that a generic instruction reads its inputs as; see [`generic`](crate::generic).
    pub ty: Type,
    /// Facts about this instruction alone.
    pub flags: Flags,
    /// The base-2 logarithm of the alignment that a memory access can rely on.
    pub alignment_log2: u8,
    /// The spill or incoming-argument slot that it accesses, noted when frame operands become offsets.
    pub slot: Option<FrameSlot>,
    /// The `!tbaa` of a load or a store, for the optimiser.
    #[doc(hidden)]
    pub access_tag: Option<MetadataId>,
    result_count: u32,
    operands: SmallVec<[Operand; INLINE_OPERANDS]>,
}

/// Enough for a load or a store. With more, an instruction would be too large to move without calling `memcpy`.
const INLINE_OPERANDS: usize = 6;

impl Clone for Instruction {
    #[inline]
    fn clone(&self) -> Self {
        Self { operands: joined(&self.operands, &[]), ..*self }
    }
}

/// Unlike `SmallVec`'s own ways, this comes down to a few moves where the lengths are constants.
#[inline(always)]
fn joined(first: &[Operand], second: &[Operand]) -> SmallVec<[Operand; INLINE_OPERANDS]> {
    let length = first.len() + second.len();
    if length > INLINE_OPERANDS {
        return SmallVec::from_vec([first, second].concat());
    }
    let mut operands = [Operand::None; INLINE_OPERANDS];
    for (index, operand) in operands.iter_mut().enumerate() {
        if let Some(&given) = first.get(index).or_else(|| second.get(index - first.len())) {
            *operand = given;
        }
    }
    SmallVec::from_buf_and_len(operands, length)
}

impl Instruction {
    /// An instruction with those results and inputs.
    #[inline]
    pub fn new(opcode: Opcode, results: &[Operand], inputs: &[Operand]) -> Self {
        let operands = joined(results, inputs);
        let (ty, flags, result_count) = (Type::NONE, Flags::empty(), results.len() as u32);
        Self { opcode, ty, flags, alignment_log2: 0, slot: None, access_tag: None, result_count, operands }
    }

    /// This instruction at that type.
    #[inline]
    pub fn with_type(mut self, ty: Type) -> Self {
        self.ty = ty;
        self
    }

    /// This instruction with those flags added.
    #[inline]
    pub fn with_flags(mut self, flags: Flags) -> Self {
        self.flags |= flags;
        self
    }

    /// This instruction with the flags, alignment and slot of the one that it stands in for.
    #[inline]
    pub fn like(mut self, original: &Self) -> Self {
        (self.flags, self.alignment_log2, self.slot) = (original.flags, original.alignment_log2, original.slot);
        self
    }

    /// The results, then the inputs.
    #[inline]
    pub fn operands(&self) -> &[Operand] {
        &self.operands
    }

    /// The results, then the inputs.
    #[inline]
    pub fn operands_mut(&mut self) -> &mut [Operand] {
        &mut self.operands
    }

    /// What it writes.
    #[inline]
    pub fn results(&self) -> &[Operand] {
        &self.operands[..self.result_count as usize]
    }

    /// What it reads.
    #[inline]
    pub fn inputs(&self) -> &[Operand] {
        &self.operands[self.result_count as usize..]
    }

    /// What it reads.
    #[inline]
    pub fn inputs_mut(&mut self) -> &mut [Operand] {
        &mut self.operands[self.result_count as usize..]
    }

    /// One input, or [`Operand::None`] past the last.
    #[inline]
    pub fn input(&self, index: usize) -> Operand {
        self.operands.get(index.saturating_add(self.result_count as usize)).copied().unwrap_or(Operand::None)
    }

    /// One result, or [`Operand::None`] past the last.
    #[inline]
    pub fn result(&self, index: usize) -> Operand {
        self.results().get(index).copied().unwrap_or(Operand::None)
    }

    /// The value that its first result defines.
    #[inline]
    pub fn value(&self) -> Option<Value> {
        self.result(0).value()
    }

    /// Appends an input.
    #[inline]
    pub fn push_input(&mut self, operand: Operand) {
        self.operands.push(operand);
    }

    /// Appends a result.
    pub fn push_result(&mut self, operand: Operand) {
        self.operands.insert(self.result_count as usize, operand);
        self.result_count += 1;
    }

    /// The units that it writes or destroys, as far as they are physical.
    #[inline]
    pub fn written_units(&self) -> UnitSet {
        let mut units = units_of(self.results());
        for operand in self.inputs() {
            if let Operand::Clobbers(clobbered) = operand {
                units |= *clobbered;
            }
        }
        units
    }

    /// The units that it reads, as far as they are physical.
    #[inline]
    pub fn read_units(&self) -> UnitSet {
        units_of(self.inputs())
    }
}

#[inline]
fn units_of(operands: &[Operand]) -> UnitSet {
    let registers = operands.iter().filter_map(|operand| operand.register());
    registers.fold(UnitSet::EMPTY, |units, register| units | UnitSet::single(register.unit))
}
