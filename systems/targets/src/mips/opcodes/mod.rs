//! Every opcode, with LLVM's name and operands where LLVM has one.

mod computes;
mod operands;
mod operation;
mod patterns;

use Field::*;
use clew_engine::Effects;
use clew_machine::opcode_table;
pub(super) use operands::Field;
pub(super) use operation::Form;
use operation::{Operation, pseudo, word};
use patterns::*;

opcode_table! {
    Form, Operation;

    binary(0x21) => ADDu: Only;
    binary(0x23) => SUBu: Only;
    binary(0x24) => AND: Only;
    binary(0x25) => OR: Only;
    binary(0x26) => XOR: Only;
    binary(0x27) => NOR: Only;
    binary(0x2a) => SLT: Only;
    binary(0x2b) => SLTu: Only;
    binary(0x7000_0002) => MUL: Only;
    with_signed(9).with(CONSTANT) => ADDiu: Only;
    with_signed(10) => SLTi: Only;
    with_signed(11) => SLTiu: Only;
    with_unsigned(12) => ANDi: Only;
    with_unsigned(13).with(CONSTANT) => ORi: Only;
    with_unsigned(14) => XORi: Only;
    word(15 << 26, &[RT], &[Number(0, 16)]).with(CONSTANT).computing(computes::upper_half) => LUi: Only;
    shift(0) => SLL: Only;
    shift(2) => SRL: Only;
    shift(3) => SRA: Only;
    shift(0x0020_0002) => ROTR: Only;
    variable_shift(4) => SLLV: Only;
    variable_shift(6) => SRLV: Only;
    variable_shift(7) => SRAV: Only;
    variable_shift(0x46) => ROTRV: Only;
    word(0x7c00_0420, &[RD], &[RT]).computing(computes::extension) => SEB: Only;
    word(0x7c00_0620, &[RD], &[RT]).computing(computes::extension) => SEH: Only;
    word(0x7c00_00a0, &[RD], &[RT]) => WSBH: Only;
    word(0x7000_0020, &[RD], &[RS]) => CLZ: Only;
    word(0x0a, &[RD], &[RS, RT, Tied]) => MOVZ_I_I: Only;
    word(0x0b, &[RD], &[RS, RT, Tied]) => MOVN_I_I: Only;
    word(0x0000_0001, &[RD], &[RS, Other, Tied]).with(READS_FLAGS) => MOVF_I: Only;
    word(0x0001_0001, &[RD], &[RS, Other, Tied]).with(READS_FLAGS) => MOVT_I: Only;

    load(0x20, &[RT]) => LB: Only;
    load(0x21, &[RT]) => LH: Only;
    load(0x23, &[RT]) => LW: Only;
    load(0x24, &[RT]) => LBu: Only;
    load(0x25, &[RT]) => LHu: Only;
    load(0x30, &[RT]) => LL: Only;
    load(0x31, &[Single(16)]) => LWC1: Only;
    load(0x35, &[Double(16)]) => LDC1: Only;
    store(0x28) => SB: Only;
    store(0x29) => SH: Only;
    store(0x2b) => SW: Only;
    word(0x38 << 26, &[RT], &[Tied, RS, Signed]).with(Effects::STORE) => SC: Only;
    word(0x39 << 26, &[], &[Single(16), RS, Signed]).with(Effects::STORE) => SWC1: Only;
    word(0x3d << 26, &[], &[Double(16), RS, Signed]).with(Effects::STORE) => SDC1: Only;

    float_binary(0) => FADD_S: S, FADD_D32: D;
    float_binary(1) => FSUB_S: S, FSUB_D32: D;
    float_binary(2) => FMUL_S: S, FMUL_D32: D;
    float_binary(3) => FDIV_S: S, FDIV_D32: D;
    float_unary(4) => FSQRT_S: S, FSQRT_D32: D;
    float_unary(6).computing(computes::copy) => FMOV_S: S, FMOV_D32: D;
    float_unary(7) => FNEG_S: S, FNEG_D32: D;
    word(SINGLE | 0x30, &[], &[FS, FT, Number(0, 4)]).with(Effects::WRITES_FLAGS) => FCMP_S32: S, FCMP_D32: D;
    word(SINGLE | 0x12, &[FD], &[FS, RT, Tied]) => MOVZ_I_S: S, MOVZ_I_D32: D;
    word(SINGLE | 0x13, &[FD], &[FS, RT, Tied]) => MOVN_I_S: S, MOVN_I_D32: D;
    word(SINGLE | 0x0_0011, &[FD], &[FS, Other, Tied]).with(READS_FLAGS) => MOVF_S: S, MOVF_D32: D;
    word(SINGLE | 0x1_0011, &[FD], &[FS, Other, Tied]).with(READS_FLAGS) => MOVT_S: S, MOVT_D32: D;
    word(SINGLE | 0x0d, &[Single(6)], &[FS]) => TRUNC_W_S: S, TRUNC_W_D32: D;
    word(0x4600_0021, &[Double(6)], &[Single(11)]) => CVT_D32_S: Only;
    word(0x4620_0020, &[Single(6)], &[Double(11)]) => CVT_S_D32: Only;
    word(0x4680_0020, &[Single(6)], &[Single(11)]) => CVT_S_W: Only;
    word(0x4680_0021, &[Double(6)], &[Single(11)]) => CVT_D32_W: Only;
    word(0x4400_0000, &[RT], &[Single(11)]).computing(computes::copy) => MFC1: Only;
    word(0x4480_0000, &[Single(11)], &[RT]).computing(computes::copy) => MTC1: Only;
    word(0x4460_0000, &[RT], &[Double(11)]) => MFHC1_D32: Only;
    word(0x44e0_0000, &[Double(11)], &[Tied, RT]) => MTHC1_D32: D;

    word(0x1000_0000, &[], &[Other]).with(BRANCH).with(Effects::JUMP) => B: Only;
    word(0x1000_0000, &[], &[RS, RT, Other]).with(BRANCH) => BEQ: Only;
    word(0x1400_0000, &[], &[RS, RT, Other]).with(BRANCH) => BNE: Only;
    word(0x1800_0000, &[], &[RS, Other]).with(BRANCH) => BLEZ: Only;
    word(0x1c00_0000, &[], &[RS, Other]).with(BRANCH) => BGTZ: Only;
    word(0x0400_0000, &[], &[RS, Other]).with(BRANCH) => BLTZ: Only;
    word(0x0401_0000, &[], &[RS, Other]).with(BRANCH) => BGEZ: Only;
    word(0x4500_0000, &[], &[Other, Other]).with(BRANCH).with(READS_FLAGS) => BC1F: Only;
    word(0x4501_0000, &[], &[Other, Other]).with(BRANCH).with(READS_FLAGS) => BC1T: Only;
    word(0x08, &[], &[RS]).with(BRANCH).with(Effects::JUMP).with(Effects::INDIRECT) => PseudoIndirectBranch: Only;
    word(0x08, &[], &[RS]).with(RETURN) => PseudoReturn: Only;
    word(0x08, &[], &[RS]).with(CALL).with(RETURN) => TAILCALLREG: Only;
    word(0xf809, &[], &[RS]).with(CALL) => JALRPseudo: Only;
    word(0x0411_0000, &[], &[Other]).with(CALL) => BAL_BR: Only;

    word(0, &[], &[]) => NOP: Only;
    word(0x0f, &[], &[Number(6, 5)]).with(Effects::SIDE_EFFECT) => SYNC: Only;
    word(0x0d, &[], &[]).with(Effects::SIDE_EFFECT) => TRAP: Only;
    pseudo(&[], &[]).with(Effects::SIDE_EFFECT).with(Effects::NO_CODE) => COMPILER_BARRIER: Only;
    // `rdhwr r, $29`. The kernel may emulate it, slowly in a delay slot, so it counts as a pseudo instruction.
    pseudo(&[WORD], &[]) => READ_THREAD_POINTER: Only;

    materialising(&[WORD]) => LoadImm32: Only;
    materialising(&[WORD]) => LoadImmSingleFGR: Only;
    materialising(&[Loose(8)]) => LoadImmDoubleFGR: Only;
    pseudo(&[Loose(8)], &[WORD, WORD]) => BuildPairF64: Only;
    through_accumulator() => SIGNED_HIGH_PRODUCT: Only;
    through_accumulator() => UNSIGNED_HIGH_PRODUCT: Only;
    through_accumulator() => SIGNED_QUOTIENT: Only;
    through_accumulator() => UNSIGNED_QUOTIENT: Only;
    through_accumulator() => SIGNED_REMAINDER: Only;
    through_accumulator() => UNSIGNED_REMAINDER: Only;

    // From the function's own address and `_gp_disp`. It must come before the first branch.
    pseudo(&[WORD], &[WORD, Other]) => FIND_GLOBAL_POINTER: Only;
    // These three take the global pointer. The last is two words, whose relocations the linker reads as a pair.
    word(0x23 << 26, &[RT], &[RS, GotOffset]).computing(computes::symbol_address) => LOAD_GOT_ENTRY: Only;
    word(9 << 26, &[RT], &[RS, GotOffset]) => GOT_ENTRY_ADDRESS: Only;
    pseudo(&[WORD], &[WORD, Other]).computing(computes::symbol_address) => LOCAL_ADDRESS: Only;
    pseudo(&[WORD], &[Other]).with(CONSTANT) => THREAD_OFFSET: Only;
    // Calls `__tls_get_addr`. The source has no such call, so this is no call site.
    pseudo(&[], &[]).with(Effects::WRITES_FLAGS) => TLS_CALL: Only;

    pseudo(&[WORD], &[WORD, WORD]).with(ATOMIC) => ATOMIC_SWAP_I32: Only;
    pseudo(&[WORD], &[WORD, WORD]).with(ATOMIC) => ATOMIC_LOAD_ADD_I32: Only;
    pseudo(&[WORD], &[WORD, WORD]).with(ATOMIC) => ATOMIC_LOAD_SUB_I32: Only;
    pseudo(&[WORD], &[WORD, WORD, WORD]).with(ATOMIC) => ATOMIC_CMP_SWAP_I32: Only;
}
