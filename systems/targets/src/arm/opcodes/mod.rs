//! Every opcode, with LLVM's name and operands where LLVM has one.
//!
//! Effects belong to opcodes, so selection makes no ordinary instruction read or set the flags: it uses those, such
//! as `MOVCCr` and `ADDSri`, that always do.

mod computes;
mod operands;
mod operation;
mod patterns;

use Field::*;
use clew_engine::{Effects, Instruction, Opcode, Operand};
use clew_machine::opcode_table;
pub(super) use operands::*;
pub(super) use operation::{Details, Field, FloatField, Form};
use operation::{pseudo, unconditional, word};
use patterns::*;

use super::registers::STATUS;

opcode_table! {
    Form, Details;

    moving(13) => MOVi: RI, MOVr: RR, MOVsi: Rsi, MOVsr: Rsr;
    moving(15) => MVNi: RI, MVNr: RR, MVNsi: Rsi;
    word(0x0300_0000, &[Core(12)], &[Halfword]).with(CONSTANT).computing(computes::copy) => MOVi16: Only;
    word(0x0340_0000, &[Core(12)], &[Tied, Halfword]).computing(computes::new_top_half) => MOVTi16: Only;
    word(13 << 21, &[Core(12)], &[Tied]).with(READS_FLAGS) => MOVCCi: RI, MOVCCr: RR, MOVCCsi: Rsi;
    word(15 << 21, &[Core(12)], &[Tied]).with(READS_FLAGS) => MVNCCi: RI;
    word(0x0300_0000, &[Core(12)], &[Tied, Halfword]).with(READS_FLAGS) => MOVCCi16: Only;

    binary(0) => ANDri: RI, ANDrr: RR, ANDrsi: Rsi;
    binary(1) => EORri: RI, EORrr: RR, EORrsi: Rsi;
    binary(2) => SUBri: RI, SUBrr: RR, SUBrsi: Rsi;
    binary(3) => RSBri: RI, RSBrr: RR, RSBrsi: Rsi;
    binary(4).with(CONSTANT) => ADDri: RI, ADDrr: RR, ADDrsi: Rsi;
    binary(5).with(READS_FLAGS) => ADCri: RI, ADCrr: RR, ADCrsi: Rsi;
    binary(6).with(READS_FLAGS) => SBCri: RI, SBCrr: RR, SBCrsi: Rsi;
    binary(7).with(READS_FLAGS) => RSCri: RI, RSCrr: RR, RSCrsi: Rsi;
    binary(12) => ORRri: RI, ORRrr: RR, ORRrsi: Rsi;
    binary(14) => BICri: RI, BICrr: RR, BICrsi: Rsi;
    binary_with_flags(0) => ANDSri: RI, ANDSrr: RR, ANDSrsi: Rsi;
    binary_with_flags(1) => EORSri: RI, EORSrr: RR, EORSrsi: Rsi;
    binary_with_flags(2) => SUBSri: RI, SUBSrr: RR, SUBSrsi: Rsi;
    binary_with_flags(3) => RSBSri: RI, RSBSrr: RR, RSBSrsi: Rsi;
    binary_with_flags(4) => ADDSri: RI, ADDSrr: RR, ADDSrsi: Rsi;
    binary_with_flags(6).with(READS_FLAGS) => SBCSri: RI, SBCSrr: RR, SBCSrsi: Rsi;
    binary_with_flags(7).with(READS_FLAGS) => RSCSri: RI, RSCSrr: RR, RSCSrsi: Rsi;
    binary_with_flags(12) => ORRSri: RI, ORRSrr: RR, ORRSrsi: Rsi;
    comparing(8) => TSTri: RI, TSTrr: RR, TSTrsi: Rsi;
    comparing(10) => CMPri: RI, CMPrr: RR, CMPrsi: Rsi;
    comparing(11) => CMNri: RI;

    word(0x0000_0090, &[Core(16)], &[Core(0), Core(8)]).may_set_flags().computing(computes::product) => MUL: Only;
    word(0x0020_0090, &[Core(16)], &[Core(0), Core(8), Core(12)]).may_set_flags().computing(computes::product)
        => MLA: Only;
    word(0x0060_0090, &[Core(16)], &[Core(0), Core(8), Core(12)]).computing(computes::product) => MLS: Only;
    word(0x0750_f010, &[Core(16)], &[Core(0), Core(8)]) => SMMUL: Only;
    long_product(0x0080_0090) => UMULL: Only;
    long_product(0x00c0_0090) => SMULL: Only;

    extending(0x06af_0070) => SXTB: Only;
    extending(0x06bf_0070) => SXTH: Only;
    extending(0x06ef_0070) => UXTB: Only;
    extending(0x06ff_0070) => UXTH: Only;
    field_of(0x07a0_0050) => SBFX: Only;
    field_of(0x07e0_0050).computing(computes::unsigned_field) => UBFX: Only;
    word(0x07c0_001f, &[Core(12)], &[Tied, ClearedBits]) => BFC: Only;
    unary(0x016f_0f10) => CLZ: Only;
    unary(0x06ff_0f30) => RBIT: Only;
    unary(0x06bf_0f30) => REV: Only;
    unary(0x06bf_0fb0) => REV16: Only;

    word(0x0510_0000, &[Core(12)], &[]).with(Effects::LOAD) => LDRi12: I12, LDRrs: RS;
    word(0x0550_0000, &[Core(12)], &[]).with(Effects::LOAD) => LDRBi12: I12, LDRBrs: RS;
    word(0x0500_0000, &[], &[Core(12)]).with(Effects::STORE) => STRi12: I12, STRrs: RS;
    word(0x0540_0000, &[], &[Core(12)]).with(Effects::STORE) => STRBi12: I12, STRBrs: RS;
    half_load(0x0110_00b0) => LDRH: Only;
    half_load(0x0110_00d0) => LDRSB: Only;
    half_load(0x0110_00f0) => LDRSH: Only;
    word(0x0100_00b0, &[], &[Core(12), Core(16), HalfIndex, HalfOffset]).with(Effects::STORE) => STRH: Only;
    word(0x0d10_0a00, &[Float(VD)], &[Core(16), FloatOffset]).with(Effects::LOAD) => VLDRS: S, VLDRD: D;
    word(0x0d00_0a00, &[], &[Float(VD), Core(16), FloatOffset]).with(Effects::STORE) => VSTRS: S, VSTRD: D;
    multiple(0x0920_0000, Effects::STORE) => STMDB_UPD: Only;
    multiple(0x08b0_0000, Effects::LOAD) => LDMIA_UPD: Only;
    multiple(0x08b0_0000, Effects::LOAD.union(RETURN)) => LDMIA_RET: Only;
    multiple(0x0d20_0b00, Effects::STORE) => VSTMDDB_UPD: Only;
    multiple(0x0cb0_0b00, Effects::LOAD) => VLDMDIA_UPD: Only;
    unconditional(0xf550_f000, &[], &[]).with(Effects::SIDE_EFFECT) => PLDi12: I12;

    float_binary(0x0e30_0a00) => VADDS: S, VADDD: D;
    float_binary(0x0e30_0a40) => VSUBS: S, VSUBD: D;
    float_binary(0x0e20_0a00) => VMULS: S, VMULD: D;
    float_binary(0x0e80_0a00) => VDIVS: S, VDIVD: D;
    float_unary(0x0eb0_0a40).computing(computes::copy) => VMOVS: S, VMOVD: D;
    float_unary(0x0eb0_0ac0) => VABSS: S, VABSD: D;
    float_unary(0x0eb1_0a40) => VNEGS: S, VNEGD: D;
    float_unary(0x0eb1_0ac0) => VSQRTS: S, VSQRTD: D;
    word(0x0eb0_0a40, &[Float(VD)], &[Tied, Float(VM)]).with(READS_FLAGS) => VMOVScc: S, VMOVDcc: D;
    word(0x0eb0_0a00, &[Float(VD)], &[FloatByte]).with(CONSTANT).computing(computes::float_constant)
        => FCONSTS: S, FCONSTD: D;
    word(0x0eb4_0a40, &[], &[Float(VD), Float(VM)]).with(WRITES_FLAGS) => VCMPS: S, VCMPD: D;
    word(0x0eb5_0a40, &[], &[Float(VD)]).with(WRITES_FLAGS) => VCMPZS: S, VCMPZD: D;
    word(0x0ef1_fa10, &[], &[]).with(READS_FLAGS).with(WRITES_FLAGS) => FMSTAT: Only;
    word(0x0eb7_0ac0, &[Double(VD)], &[Single(VM)]) => VCVTDS: Only;
    word(0x0eb7_0bc0, &[Single(VD)], &[Double(VM)]) => VCVTSD: Only;
    word(0x0eb8_0ac0, &[Float(VD)], &[Single(VM)]) => VSITOS: S, VSITOD: D;
    word(0x0eb8_0a40, &[Float(VD)], &[Single(VM)]) => VUITOS: S, VUITOD: D;
    word(0x0ebd_0ac0, &[Single(VD)], &[Float(VM)]) => VTOSIZS: S, VTOSIZD: D;
    word(0x0ebc_0ac0, &[Single(VD)], &[Float(VM)]) => VTOUIZS: S, VTOUIZD: D;
    word(0x0e00_0a10, &[Single(VN)], &[Core(12)]).computing(computes::copy) => VMOVSR: Only;
    word(0x0e10_0a10, &[Core(12)], &[Single(VN)]).computing(computes::copy) => VMOVRS: Only;
    word(0x0c40_0b10, &[Double(VM)], &[Core(12), Core(16)]) => VMOVDRR: Only;
    word(0x0c50_0b10, &[Core(12), Core(16)], &[Double(VM)]) => VMOVRRD: Only;
    word(0x0e10_0b10, &[Core(12)], &[Double(VN), Number(21, 1)]) => VGETLNi32: Only;

    unconditional(0xea00_0000, &[], &[Other]).with(Effects::JUMP) => B: Only;
    word(0x0a00_0000, &[], &[Other]).with(Effects::BRANCH).with(READS_FLAGS) => Bcc: Only;
    unconditional(0xe12f_ff10, &[], &[Core(0)]).with(COMPUTED_JUMP) => BX: Only;
    unconditional(0xe080_f000, &[], &[Core(16), Core(0), Other]).with(COMPUTED_JUMP) => BR_JTadd: Only;
    unconditional(0xeb00_0000, &[], &[Other]).with(Effects::CALL) => BL: Only;
    unconditional(0xe12f_ff30, &[], &[Core(0)]).with(Effects::CALL) => BLX: Only;
    unconditional(0xea00_0000, &[], &[Other]).with(Effects::CALL).with(RETURN) => TAILJMPd: Only;
    unconditional(0xe12f_ff10, &[], &[Core(0)]).with(Effects::CALL).with(RETURN) => TAILJMPr: Only;
    word(0x012f_ff1e, &[], &[]).with(RETURN) => BX_RET: Only;

    unconditional(0xf57f_f050, &[], &[Number(0, 4)]).with(Effects::SIDE_EFFECT) => DMB: Only;
    pseudo(&[], &[]).with(Effects::SIDE_EFFECT).with(Effects::NO_CODE) => COMPILER_BARRIER: Only;
    unconditional(0xe7ff_defe, &[], &[]).with(Effects::SIDE_EFFECT) => TRAP: Only;
    unconditional(0xe120_0070, &[], &[Number(0, 4)]).with(Effects::SIDE_EFFECT) => BKPT: Only;
    word(0x0320_f000, &[], &[Number(0, 8)]).with(Effects::SIDE_EFFECT) => HINT: Only;
    // `mrc p15, 0, r, c13, c0, 3`
    word(0x0e1d_0f70, &[Core(12)], &[]) => READ_THREAD_POINTER: Only;

    materialising(&[Loose(4)]) => MOVi32imm: Only;
    materialising(&[Loose(4)]) => MOV_ga_pcrel: Only;
    materialising(&[Loose(4)]) => MOVf32imm: Only;
    materialising(&[Loose(8)]) => MOVf64imm: Only;
    // These three hold a word for the linker, and branch over it.
    materialising(&[Loose(4)]) => LDRLIT_ga_abs: Only;
    materialising(&[Loose(4)]) => LDRLIT_ga_pcrel: Only;
    materialising(&[Loose(4)]).computing(computes::got_entry) => LDRLIT_ga_pcrel_ldr: Only;
    // Calls `__tls_get_addr`. The source has no such call, so this is no call site.
    unconditional(0xeb00_0000, &[], &[Other]).with(WRITES_FLAGS) => TLS_CALL: Only;
    // The allocator knows no odd s register, so these become `VMOVS` after it.
    pseudo(&[Loose(8)], &[Loose(4), Loose(4)]) => JOIN_SINGLES: Only;
    pseudo(&[Loose(4)], &[Loose(8)]) => UPPER_SINGLE: Only;

    exclusive(&[Loose(4)], &[Loose(4), Loose(4), Other]) => ATOMIC_SWAP: Only;
    exclusive(&[Loose(4), Loose(4)], &[Loose(4), Loose(4), Other]) => ATOMIC_LOAD_ADD: Only;
    exclusive(&[Loose(4)], &[Loose(4), Loose(4), Loose(4), Other]) => CMP_SWAP: Only;
    // A doubleword is in an even register and the next, so these have theirs fixed: the old value in r0 and r1, and
    // the new one in r2 and r3.
    exclusive(&[], &[Loose(4)]) => ATOMIC_LOAD_64: Only;
    exclusive(&[], &[Loose(4), Loose(4), Loose(4)]) => CMP_SWAP_64: Only;
}

/// An instruction that always runs, given its inputs up to the predicate.
pub(super) fn instruction(opcode: Opcode, results: &[Operand], inputs: &[Operand]) -> Instruction {
    predicated(FlagTest::Always, opcode, results, inputs)
}

/// An instruction that runs if the flags pass a test.
pub(super) fn predicated(test: FlagTest, opcode: Opcode, results: &[Operand], inputs: &[Operand]) -> Instruction {
    let mut instruction = Instruction::new(opcode, results, inputs);
    for field in TABLE.row(opcode).map_or(&[][..], |row| row.declaration.details.operation.suffix) {
        instruction.push_input(match field {
            Test => test.into(),
            TestedFlags if test != FlagTest::Always => STATUS.into(),
            _ => Operand::None,
        });
    }
    instruction
}

pub(super) fn is_predicated(instruction: &Instruction) -> bool {
    let position = TABLE.row(instruction.opcode).and_then(|row| row.declaration.details.test_position());
    position.is_some_and(|position| instruction.input(position) != FlagTest::Always.into())
}
