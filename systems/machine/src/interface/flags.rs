//! The condition flags, one by one: which an instruction reads, and what each says once another has written it.

use clew_engine::{Effects, Instruction, Opcode};

bitflags::bitflags! {
    /// A set of condition flags.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct StatusFlags: u8 {
        const ZERO = 1;
        const SIGN = 1 << 1;
        const CARRY = 1 << 2;
        const OVERFLOW = 1 << 3;
        const PARITY = 1 << 4;
    }
}

/// What a flag says of the operation that wrote it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlagMeaning {
    /// Nothing: it is undefined, or left over from earlier.
    Undefined,
    /// It has this value, whatever the operands.
    Constant(bool),
    /// What its name says of the result: that this is zero, or negative, or has even parity.
    OfResult,
    /// The unsigned sum didn't fit.
    Carry,
    /// The unsigned difference didn't fit; on ARM, that it did.
    Borrow,
    /// The signed result didn't fit.
    Overflow,
    /// Whatever this family of opcodes sets it to.
    Own(Opcode),
}

/// The meaning of each flag, in the order of their bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FlagMeanings([FlagMeaning; 5]);

impl FlagMeanings {
    pub const UNDEFINED: Self = Self::all(FlagMeaning::Undefined);

    pub const fn all(meaning: FlagMeaning) -> Self {
        Self([meaning; 5])
    }

    /// The flags of an operation that describes its result, with these meanings for the other two.
    pub const fn of_result(carry: FlagMeaning, overflow: FlagMeaning) -> Self {
        Self([FlagMeaning::OfResult, FlagMeaning::OfResult, carry, overflow, FlagMeaning::OfResult])
    }

    /// The flags that say the same in both.
    pub fn agreement(self, other: Self) -> StatusFlags {
        let mut agreed = StatusFlags::empty();
        for ((ours, theirs), flag) in self.0.into_iter().zip(other.0).zip(StatusFlags::all()) {
            agreed.set(flag, ours == theirs);
        }
        agreed
    }

    /// The flags that say something.
    pub fn defined(self) -> StatusFlags {
        !self.agreement(Self::UNDEFINED)
    }
}

/// Which flags each instruction reads, and what it leaves in them.
pub trait Flagging {
    /// The flags that an instruction with [`Effects::READS_FLAGS`] depends on.
    fn flags_read(&self, _reader: &Instruction) -> StatusFlags {
        StatusFlags::all()
    }

    /// What an instruction with [`Effects::WRITES_FLAGS`] leaves in the flags. One instruction may stand in for
    /// another only if they agree on each flag that is read.
    fn flags_written(&self, writer: &Instruction) -> FlagMeanings {
        FlagMeanings::all(FlagMeaning::Own(writer.opcode))
    }

    /// The flags that are live before an instruction, given those that are after it.
    fn live_flags_before(&self, instruction: &Instruction, effects: Effects, live_after: StatusFlags) -> StatusFlags {
        let is_overwritten = effects.intersects(Effects::WRITES_FLAGS | Effects::CALL);
        let passing = if is_overwritten { StatusFlags::empty() } else { live_after };
        if effects.contains(Effects::READS_FLAGS) { passing | self.flags_read(instruction) } else { passing }
    }
}

/// The flags that one of the condition codes of ARM and AArch64 tests. A code and its inverse differ in bit 0.
pub fn tested_by_arm_condition(code: i64) -> StatusFlags {
    match code >> 1 {
        0 => StatusFlags::ZERO,
        1 => StatusFlags::CARRY,
        2 => StatusFlags::SIGN,
        3 => StatusFlags::OVERFLOW,
        4 => StatusFlags::CARRY | StatusFlags::ZERO,
        5 => StatusFlags::SIGN | StatusFlags::OVERFLOW,
        6 => StatusFlags::ZERO | StatusFlags::SIGN | StatusFlags::OVERFLOW,
        _ => StatusFlags::empty(),
    }
}
