//! The intrinsics of AArch64. `select/intrinsics.rs` has the patterns.

use clew_machine::shared::SAVE_ALL_REGISTERS;
use clew_machine::{Intrinsic, IntrinsicTable, Pattern};

use super::opcodes::*;
use super::select::intrinsics::*;

pub(super) static INTRINSICS: IntrinsicTable = IntrinsicTable::new(&[
    // Intrinsics that name no target.
    Intrinsic::row("thread.pointer thread.pointer.p0", MOVbaseTLS, Pattern::new(&[POINTER], &[])),
    Intrinsic::row("get.rounding flt.rounds", MRS, ROUNDING_MODE),
    Intrinsic::row("eh.unwind.init", MEMBARRIER, SAVE_ALL_REGISTERS),
    Intrinsic::row("readcyclecounter", MRS, COUNTER),
    // Hints and barriers.
    Intrinsic::row("aarch64.hint", HINT, NUMBERED_HINT),
    Intrinsic::row("aarch64.isb", ISB, BARRIER),
    Intrinsic::row("aarch64.dmb", DMB, BARRIER),
    Intrinsic::row("aarch64.dsb", DSB, BARRIER),
    Intrinsic::row("aarch64.clrex", CLREX, FULL_SYSTEM),
    // Checksums.
    Intrinsic::row("aarch64.crc32b", CRC32Brr, CHECKSUM),
    Intrinsic::row("aarch64.crc32h", CRC32Hrr, CHECKSUM),
    Intrinsic::row("aarch64.crc32w", CRC32Wrr, CHECKSUM),
    Intrinsic::row("aarch64.crc32x", CRC32Xrr, CHECKSUM_64),
    Intrinsic::row("aarch64.crc32cb", CRC32CBrr, CHECKSUM),
    Intrinsic::row("aarch64.crc32ch", CRC32CHrr, CHECKSUM),
    Intrinsic::row("aarch64.crc32cw", CRC32CWrr, CHECKSUM),
    Intrinsic::row("aarch64.crc32cx", CRC32CXrr, CHECKSUM_64),
    // NEON. An opcode stands for its family, of which the type of the call picks a member.
    Intrinsic::row("aarch64.neon.addp", ADDPv8i8, BINARY),
    Intrinsic::row("aarch64.neon.sqadd", SQADDv8i8, BINARY),
    Intrinsic::row("aarch64.neon.uqadd", UQADDv8i8, BINARY),
    Intrinsic::row("aarch64.neon.sqsub", SQSUBv8i8, BINARY),
    Intrinsic::row("aarch64.neon.uqsub", UQSUBv8i8, BINARY),
    Intrinsic::row("aarch64.neon.sshl", SSHLv8i8, BINARY),
    Intrinsic::row("aarch64.neon.ushl", USHLv8i8, BINARY),
    Intrinsic::row("aarch64.neon.smax", SMAXv8i8, BINARY_BELOW_64),
    Intrinsic::row("aarch64.neon.smin", SMINv8i8, BINARY_BELOW_64),
    Intrinsic::row("aarch64.neon.umax", UMAXv8i8, BINARY_BELOW_64),
    Intrinsic::row("aarch64.neon.umin", UMINv8i8, BINARY_BELOW_64),
    Intrinsic::row("aarch64.neon.smaxp", SMAXPv8i8, BINARY_BELOW_64),
    Intrinsic::row("aarch64.neon.sminp", SMINPv8i8, BINARY_BELOW_64),
    Intrinsic::row("aarch64.neon.umaxp", UMAXPv8i8, BINARY_BELOW_64),
    Intrinsic::row("aarch64.neon.uminp", UMINPv8i8, BINARY_BELOW_64),
    Intrinsic::row("aarch64.neon.vsli", SLIv8i8_shift, INSERT_LEFT),
    Intrinsic::row("aarch64.neon.vsri", SRIv8i8_shift, INSERT_RIGHT),
    Intrinsic::row("aarch64.neon.tbl1", TBLv8i8One, LOOKUP),
    Intrinsic::row("aarch64.neon.ld2", LDRQui, LOAD_TWO),
    Intrinsic::row("aarch64.neon.ld4", LDRQui, LOAD_FOUR),
]);
