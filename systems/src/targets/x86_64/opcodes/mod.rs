//! Every opcode, with LLVM's name and explicit operands. The flags are effects here, not operands.

mod computes;
mod operands;
mod operation;
mod patterns;

use clew_engine::{Effects, Opcode};
pub(super) use operands::FlagTest;
use operation::Access::*;
use operation::Layout::*;
pub(super) use operation::{Access, Details, Form, Immediate, Layout, Operation};
use patterns::*;

use crate::targets::opcode_table;

opcode_table! {
    Form, Details;

    // Moves and constants. The constant loads are Clew's own: unlike other loads they can be repeated anywhere.
    mov(1) => MOV8mr: MR, MOV8mi: MI;
    mov(2) => MOV16mr: MR, MOV16mi: MI;
    mov(4) => MOV32rr: RR, MOV32rm: RM, MOV32mr: MR, MOV32mi: MI;
    mov(8) => MOV64rr: RR, MOV64rm: RM, MOV64mr: MR, MOV64mi32: MI;
    move_immediate(4, 4, InCode(0xB8)) => MOV32ri: RI;
    move_immediate(8, 4, Digit(0xC7, 0)) => MOV64ri32: RI;
    move_immediate(8, 8, InCode(0xB8)) => MOV64ri: RI;
    Operation::general(Write, 4).load(0x31).writes_flags().computes(computes::zero) => MOV32r0: R;
    mov(8).constant().computes(computes::got_entry) => MOV64rm_GOT: RM;
    sse_move(SS, 0x10).constant().computes(computes::pooled) => MOVSSrm_POOL: RM;
    sse_move(SD, 0x10).constant().computes(computes::pooled) => MOVSDrm_POOL: RM;
    sse_move(PS, 0x28).constant() => MOVAPSrm_POOL: RM;
    sse_unary(PS, 0x57).constant().computes(computes::zero) => V_SET0: R;
    sse_unary(PD, 0x76).constant() => V_SETALLONES: R;
    lea(4) => LEA64_32r: RM;
    lea(8) => LEA64r: RM;
    extend(4, 1, 0x0FB6).computes(computes::zero_extension) => MOVZX32rr8: RR, MOVZX32rm8: RM;
    extend(4, 2, 0x0FB7).computes(computes::zero_extension) => MOVZX32rr16: RR, MOVZX32rm16: RM;
    extend(4, 1, 0x0FBE).computes(computes::sign_extension) => MOVSX32rr8: RR, MOVSX32rm8: RM;
    extend(4, 2, 0x0FBF).computes(computes::sign_extension) => MOVSX32rr16: RR, MOVSX32rm16: RM;
    extend(8, 1, 0x0FBE).computes(computes::sign_extension) => MOVSX64rr8: RR, MOVSX64rm8: RM;
    extend(8, 2, 0x0FBF).computes(computes::sign_extension) => MOVSX64rr16: RR, MOVSX64rm16: RM;
    extend(8, 4, 0x63).computes(computes::sign_extension) => MOVSX64rr32: RR, MOVSX64rm32: RM;

    // Integer arithmetic. Below 32 bits it is done only in memory.
    add(1) => ADD8mr: MR, ADD8mi: MI;
    add(2) => ADD16mr: MR, ADD16mi: MI;
    add(4) => ADD32rr: RR, ADD32ri: RI, ADD32rm: RM, ADD32mr: MR, ADD32mi: MI;
    add(8) => ADD64rr: RR, ADD64ri32: RI, ADD64rm: RM, ADD64mr: MR, ADD64mi32: MI;
    sub(1) => SUB8mr: MR, SUB8mi: MI;
    sub(2) => SUB16mr: MR, SUB16mi: MI;
    sub(4) => SUB32rr: RR, SUB32ri: RI, SUB32rm: RM, SUB32mr: MR, SUB32mi: MI;
    sub(8) => SUB64rr: RR, SUB64ri32: RI, SUB64rm: RM, SUB64mr: MR, SUB64mi32: MI;
    and(1) => AND8mr: MR, AND8mi: MI;
    and(2) => AND16mr: MR, AND16mi: MI;
    and(4) => AND32rr: RR, AND32ri: RI, AND32rm: RM, AND32mr: MR, AND32mi: MI;
    and(8) => AND64rr: RR, AND64ri32: RI, AND64rm: RM, AND64mr: MR, AND64mi32: MI;
    or(1) => OR8mr: MR, OR8mi: MI;
    or(2) => OR16mr: MR, OR16mi: MI;
    or(4) => OR32rr: RR, OR32ri: RI, OR32rm: RM, OR32mr: MR, OR32mi: MI;
    or(8) => OR64rr: RR, OR64ri32: RI, OR64rm: RM, OR64mr: MR, OR64mi32: MI;
    xor(1) => XOR8mr: MR, XOR8mi: MI;
    xor(2) => XOR16mr: MR, XOR16mi: MI;
    xor(4) => XOR32rr: RR, XOR32ri: RI, XOR32rm: RM, XOR32mr: MR, XOR32mi: MI;
    xor(8) => XOR64rr: RR, XOR64ri32: RI, XOR64rm: RM, XOR64mr: MR, XOR64mi32: MI;
    with_carry(2, 8) => ADC64rr: RR, ADC64ri32: RI, ADC64rm: RM;
    with_carry(3, 8) => SBB64rr: RR, SBB64ri32: RI, SBB64rm: RM;
    inc(1) => INC8m: M;
    inc(2) => INC16m: M;
    inc(4) => INC32r: R, INC32m: M;
    inc(8) => INC64r: R, INC64m: M;
    dec(1) => DEC8m: M;
    dec(2) => DEC16m: M;
    dec(4) => DEC32r: R, DEC32m: M;
    dec(8) => DEC64r: R, DEC64m: M;
    unary(4, 0xF7, 2).computes(computes::not) => NOT32r: R, NOT32m: M;
    unary(8, 0xF7, 2).computes(computes::not) => NOT64r: R, NOT64m: M;
    unary(4, 0xF7, 3).writes_flags().computes(computes::negate) => NEG32r: R, NEG32m: M;
    unary(8, 0xF7, 3).writes_flags().computes(computes::negate) => NEG64r: R, NEG64m: M;
    binary(4, 0x0FAF).commutative().writes_flags().computes(computes::multiply) => IMUL32rr: RR, IMUL32rm: RM;
    binary(8, 0x0FAF).commutative().writes_flags().computes(computes::multiply) => IMUL64rr: RR, IMUL64rm: RM;
    multiply_immediate(4) => IMUL32rri: RR, IMUL32rmi: RM;
    multiply_immediate(8) => IMUL64rri32: RR, IMUL64rmi32: RM;
    double_width(4, 4) => MUL32r: R, MUL32m: M;
    double_width(8, 4) => MUL64r: R, MUL64m: M;
    double_width(4, 5) => IMUL32r: R, IMUL32m: M;
    double_width(8, 5) => IMUL64r: R, IMUL64m: M;
    double_width(4, 6).with(Effects::MAY_TRAP) => DIV32r: R, DIV32m: M;
    double_width(8, 6).with(Effects::MAY_TRAP) => DIV64r: R, DIV64m: M;
    double_width(4, 7).with(Effects::MAY_TRAP) => IDIV32r: R, IDIV32m: M;
    double_width(8, 7).with(Effects::MAY_TRAP) => IDIV64r: R, IDIV64m: M;
    Operation::general(Read, 4).layout(Alone(0x99)) => CDQ: Bare;
    Operation::general(Read, 8).layout(Alone(0x99)) => CQO: Bare;

    // Shifts and bits. A bit scan of zero leaves its first operand as it was.
    shift(4, 4).computes(computes::shift_left) => SHL32ri: RI, SHL32mi: MI;
    shift_by_cl(4, 4).computes(computes::shift_left) => SHL32rCL: R, SHL32mCL: M;
    shift(8, 4).computes(computes::shift_left) => SHL64ri: RI, SHL64mi: MI;
    shift_by_cl(8, 4).computes(computes::shift_left) => SHL64rCL: R, SHL64mCL: M;
    shift(4, 5).computes(computes::shift_right) => SHR32ri: RI, SHR32mi: MI;
    shift_by_cl(4, 5).computes(computes::shift_right) => SHR32rCL: R, SHR32mCL: M;
    shift(8, 5).computes(computes::shift_right) => SHR64ri: RI, SHR64mi: MI;
    shift_by_cl(8, 5).computes(computes::shift_right) => SHR64rCL: R, SHR64mCL: M;
    shift(4, 7).computes(computes::shift_right_signed) => SAR32ri: RI, SAR32mi: MI;
    shift_by_cl(4, 7).computes(computes::shift_right_signed) => SAR32rCL: R, SAR32mCL: M;
    shift(8, 7).computes(computes::shift_right_signed) => SAR64ri: RI, SAR64mi: MI;
    shift_by_cl(8, 7).computes(computes::shift_right_signed) => SAR64rCL: R, SAR64mCL: M;
    shift(1, 0) => ROL8ri: RI;
    shift(2, 0) => ROL16ri: RI;
    shift(4, 0) => ROL32ri: RI;
    shift(8, 0) => ROL64ri: RI;
    shift_by_cl(1, 0) => ROL8rCL: R;
    shift_by_cl(2, 0) => ROL16rCL: R;
    shift_by_cl(4, 0) => ROL32rCL: R;
    shift_by_cl(8, 0) => ROL64rCL: R;
    shift_by_cl(1, 1) => ROR8rCL: R;
    shift_by_cl(2, 1) => ROR16rCL: R;
    shift_by_cl(4, 1) => ROR32rCL: R;
    shift_by_cl(8, 1) => ROR64rCL: R;
    with_byte(double_shift(4, 0x0FA4)) => SHLD32rri8: RR;
    double_shift(4, 0x0FA5) => SHLD32rrCL: RR;
    with_byte(double_shift(8, 0x0FA4)) => SHLD64rri8: RR;
    double_shift(8, 0x0FA5) => SHLD64rrCL: RR;
    with_byte(double_shift(4, 0x0FAC)) => SHRD32rri8: RR;
    double_shift(4, 0x0FAD) => SHRD32rrCL: RR;
    with_byte(double_shift(8, 0x0FAC)) => SHRD64rri8: RR;
    double_shift(8, 0x0FAD) => SHRD64rrCL: RR;
    binary(4, 0x0FBC).writes_flags() => BSF32rr: RR, BSF32rm: RM;
    binary(8, 0x0FBC).writes_flags() => BSF64rr: RR, BSF64rm: RM;
    binary(4, 0x0FBD).writes_flags() => BSR32rr: RR, BSR32rm: RM;
    binary(8, 0x0FBD).writes_flags() => BSR64rr: RR, BSR64rm: RM;
    Operation::general(Update, 4).layout(InCode(0x0FC8)) => BSWAP32r: R;
    Operation::general(Update, 8).layout(InCode(0x0FC8)) => BSWAP64r: R;

    // Comparisons and their readers.
    cmp(1) => CMP8rr: RR, CMP8ri: RI, CMP8rm: RM, CMP8mr: MR, CMP8mi: MI;
    cmp(2) => CMP16rr: RR, CMP16ri: RI, CMP16rm: RM, CMP16mr: MR, CMP16mi: MI;
    cmp(4) => CMP32rr: RR, CMP32ri: RI, CMP32rm: RM, CMP32mr: MR, CMP32mi: MI;
    cmp(8) => CMP64rr: RR, CMP64ri32: RI, CMP64rm: RM, CMP64mr: MR, CMP64mi32: MI;
    test(1) => TEST8rr: RR, TEST8ri: RI, TEST8mr: MR, TEST8mi: MI;
    test(2) => TEST16rr: RR, TEST16ri: RI, TEST16mr: MR, TEST16mi: MI;
    test(4) => TEST32rr: RR, TEST32ri: RI, TEST32mr: MR, TEST32mi: MI;
    test(8) => TEST64rr: RR, TEST64ri32: RI, TEST64mr: MR, TEST64mi32: MI;
    bit_test(4) => BT32rr: RR;
    bit_test(8) => BT64rr: RR, BT64ri8: RI;
    conditional(Operation::of_one_size(Write, 1).digit(0x0F90, 0)) => SETCCr: R;
    conditional(binary(4, 0x0F40)) => CMOV32rr: RR, CMOV32rm: RM;
    conditional(binary(8, 0x0F40)) => CMOV64rr: RR, CMOV64rm: RM;

    // Control and the stack. A `TCRETURN` is a tail call whose epilogue is still to come.
    bare(Alone(0xEB), Effects::JUMP) => JMP_1: I;
    conditional(bare(Alone(0x70), Effects::BRANCH)) => JCC_1: I;
    indirect(4, Effects::JUMP.union(Effects::INDIRECT)) => JMP64r: R, JMP64m: M;
    direct(0xE8, Effects::CALL) => CALL64pcrel32: I;
    indirect(2, Effects::CALL) => CALL64r: R, CALL64m: M;
    direct(0xE9, TAIL_CALL).trailing(Immediate::Relative) => TCRETURNdi64: I;
    indirect(4, TAIL_CALL).trailing(Immediate::Omitted) => TCRETURNri64: R, TCRETURNmi64: M;
    direct(0xE9, TAIL_CALL) => TAILJMPd64: I;
    indirect(4, TAIL_CALL) => TAILJMPr64: R, TAILJMPm64: M;
    bare(Alone(0xC3), Effects::RETURN.union(Effects::BARRIER)) => RET64: Bare;
    bare(InCode(0x50), Effects::MOVES_STACK.union(Effects::STORE)) => PUSH64r: R;
    Operation::of_one_size(Write, 8).layout(InCode(0x58)).with(Effects::MOVES_STACK.union(Effects::LOAD)) => POP64r: R;
    bare(Alone(0x0F0B), Effects::SIDE_EFFECT) => TRAP: Bare;
    bare(Alone(0xCC), Effects::SIDE_EFFECT) => INT3: Bare;
    bare(ThreadLocalCall, Effects::WRITES_FLAGS) => TLS_addr64: M;
    bare(ThreadLocalCall, Effects::WRITES_FLAGS) => TLS_base_addr64: M;

    // Atomics and hints.
    atomic(binary(1, 0x87)) => XCHG8rm: RM;
    atomic(binary(2, 0x87)) => XCHG16rm: RM;
    atomic(binary(4, 0x87)) => XCHG32rm: RM;
    atomic(binary(8, 0x87)) => XCHG64rm: RM;
    locked(binary(1, 0x0FC1)) => LXADD8: RM;
    locked(binary(2, 0x0FC1)) => LXADD16: RM;
    locked(binary(4, 0x0FC1)) => LXADD32: RM;
    locked(binary(8, 0x0FC1)) => LXADD64: RM;
    locked(add(1)) => LOCK_ADD8mr: MR, LOCK_ADD8mi: MI;
    locked(add(2)) => LOCK_ADD16mr: MR, LOCK_ADD16mi: MI;
    locked(add(4)) => LOCK_ADD32mr: MR, LOCK_ADD32mi: MI;
    locked(add(8)) => LOCK_ADD64mr: MR, LOCK_ADD64mi32: MI;
    compare_exchange(1) => LCMPXCHG8: MR;
    compare_exchange(2) => LCMPXCHG16: MR;
    compare_exchange(4) => LCMPXCHG32: MR;
    compare_exchange(8) => LCMPXCHG64: MR;
    bare(Alone(0x0FAE), Effects::SIDE_EFFECT).immediate(Immediate::Suffix(0xF0)) => MFENCE: Bare;
    bare(Nothing, Effects::SIDE_EFFECT.union(Effects::NO_CODE)) => MEMBARRIER: Bare;
    prefetch(0) => PREFETCHNTA: M;
    prefetch(1) => PREFETCHT0: M;
    prefetch(2) => PREFETCHT1: M;
    prefetch(3) => PREFETCHT2: M;

    // SSE moves and conversions.
    sse_move(PS, 0x28).computes(computes::copy_xmm) => MOVAPSrr: RR, MOVAPSrm: RM, MOVAPSmr: MR;
    sse_move(PS, 0x10) => MOVUPSrm: RM, MOVUPSmr: MR;
    sse_move(SS, 0x10) => MOVSSrm: RM, MOVSSmr: MR;
    sse_move(SD, 0x10) => MOVSDrm: RM, MOVSDmr: MR;
    sse(SS, 0x10) => MOVSSrr: RR;
    sse(SD, 0x10) => MOVSDrr: RR;
    from_general(PD, 0x0F6E, 4).computes(computes::copy) => MOVDI2PDIrr: RR, MOVDI2PDIrm: RM;
    from_general(PD, 0x0F6E, 8).computes(computes::copy) => MOV64toPQIrr: RR, MOV64toPQIrm: RM;
    to_general(PD, 4).store(0x0F7E).computes(computes::copy) => MOVPDI2DIrr: RR;
    to_general(PD, 8).store(0x0F7E).computes(computes::copy) => MOVPQIto64rr: RR;
    from_general(SS, 0x0F2A, 4) => CVTSI2SSrr: RR, CVTSI2SSrm: RM;
    from_general(SS, 0x0F2A, 8) => CVTSI642SSrr: RR, CVTSI642SSrm: RM;
    from_general(SD, 0x0F2A, 4) => CVTSI2SDrr: RR, CVTSI2SDrm: RM;
    from_general(SD, 0x0F2A, 8) => CVTSI642SDrr: RR, CVTSI642SDrm: RM;
    to_general(SS, 4).load(0x0F2C).memory(4) => CVTTSS2SIrr: RR, CVTTSS2SIrm: RM;
    to_general(SS, 8).load(0x0F2C).memory(4) => CVTTSS2SI64rr: RR, CVTTSS2SI64rm: RM;
    to_general(SD, 4).load(0x0F2C).memory(8) => CVTTSD2SIrr: RR, CVTTSD2SIrm: RM;
    to_general(SD, 8).load(0x0F2C).memory(8) => CVTTSD2SI64rr: RR, CVTTSD2SI64rm: RM;
    sse_unary(SS, 0x5A) => CVTSS2SDrr: RR, CVTSS2SDrm: RM;
    sse_unary(SD, 0x5A) => CVTSD2SSrr: RR, CVTSD2SSrm: RM;
    sse_unary(PS, 0x5A).memory(8) => CVTPS2PDrr: RR, CVTPS2PDrm: RM;
    sse_unary(PD, 0x5A) => CVTPD2PSrr: RR, CVTPD2PSrm: RM;
    sse_unary(PS, 0x5B) => CVTDQ2PSrr: RR, CVTDQ2PSrm: RM;
    sse_unary(SS, 0xE6).memory(8) => CVTDQ2PDrr: RR, CVTDQ2PDrm: RM;
    sse_unary(SS, 0x5B).memory(16) => CVTTPS2DQrr: RR, CVTTPS2DQrm: RM;
    sse_unary(PD, 0xE6) => CVTTPD2DQrr: RR, CVTTPD2DQrm: RM;

    // Floating-point arithmetic.
    sse(SS, 0x58).commutative() => ADDSSrr: RR, ADDSSrm: RM;
    sse(SD, 0x58).commutative() => ADDSDrr: RR, ADDSDrm: RM;
    sse(PS, 0x58).commutative() => ADDPSrr: RR, ADDPSrm: RM;
    sse(PD, 0x58).commutative() => ADDPDrr: RR, ADDPDrm: RM;
    sse(SS, 0x5C) => SUBSSrr: RR, SUBSSrm: RM;
    sse(SD, 0x5C) => SUBSDrr: RR, SUBSDrm: RM;
    sse(PS, 0x5C) => SUBPSrr: RR, SUBPSrm: RM;
    sse(PD, 0x5C) => SUBPDrr: RR, SUBPDrm: RM;
    sse(SS, 0x59).commutative() => MULSSrr: RR, MULSSrm: RM;
    sse(SD, 0x59).commutative() => MULSDrr: RR, MULSDrm: RM;
    sse(PS, 0x59).commutative() => MULPSrr: RR, MULPSrm: RM;
    sse(PD, 0x59).commutative() => MULPDrr: RR, MULPDrm: RM;
    sse(SS, 0x5E) => DIVSSrr: RR, DIVSSrm: RM;
    sse(SD, 0x5E) => DIVSDrr: RR, DIVSDrm: RM;
    sse(PS, 0x5E) => DIVPSrr: RR, DIVPSrm: RM;
    sse(PD, 0x5E) => DIVPDrr: RR, DIVPDrm: RM;
    sse(SS, 0x5D) => MINSSrr: RR, MINSSrm: RM;
    sse(SD, 0x5D) => MINSDrr: RR, MINSDrm: RM;
    sse(SS, 0x5F) => MAXSSrr: RR, MAXSSrm: RM;
    sse(SD, 0x5F) => MAXSDrr: RR, MAXSDrm: RM;
    sse_unary(SS, 0x51) => SQRTSSr: RR, SQRTSSm: RM;
    sse_unary(SD, 0x51) => SQRTSDr: RR, SQRTSDm: RM;
    sse_unary(PS, 0x51) => SQRTPSr: RR, SQRTPSm: RM;
    sse_unary(PD, 0x51) => SQRTPDr: RR, SQRTPDm: RM;
    with_byte(sse(SS, 0xC2)) => CMPSSrri: RR, CMPSSrmi: RM;
    with_byte(sse(SD, 0xC2)) => CMPSDrri: RR, CMPSDrmi: RM;
    with_byte(sse(PS, 0xC2)) => CMPPSrri: RR, CMPPSrmi: RM;
    with_byte(sse(PD, 0xC2)) => CMPPDrri: RR, CMPPDrmi: RM;
    sse_compare(PS, 4) => UCOMISSrr: RR, UCOMISSrm: RM;
    sse_compare(PD, 8) => UCOMISDrr: RR, UCOMISDrm: RM;
    sse(PS, 0x54).commutative() => ANDPSrr: RR, ANDPSrm: RM;
    sse(PS, 0x55) => ANDNPSrr: RR, ANDNPSrm: RM;
    sse(PS, 0x56).commutative() => ORPSrr: RR, ORPSrm: RM;
    sse(PS, 0x57).commutative() => XORPSrr: RR, XORPSrm: RM;

    // x87.
    x87(Read, 0xD9, 0) => LD_F32m: M;
    x87(Read, 0xDD, 0) => LD_F64m: M;
    x87(Read, 0xDB, 5) => LD_F80m: M;
    x87(Read, 0xDB, 0) => ILD_F32m: M;
    x87(Read, 0xDF, 5) => ILD_F64m: M;
    x87(Read, 0xD9, 5) => FLDCW16m: M;
    x87(Write, 0xD9, 3) => ST_FP32m: M;
    x87(Write, 0xDD, 3) => ST_FP64m: M;
    x87(Write, 0xDB, 7) => ST_FP80m: M;
    x87(Write, 0xDB, 3) => IST_FP32m: M;
    x87(Write, 0xDF, 7) => IST_FP64m: M;
    x87(Write, 0xD9, 7) => FNSTCW16m: M;
    x87(Read, 0xDE, 0) => ADD_FPrST0: R;
    x87(Read, 0xDE, 1) => MUL_FPrST0: R;
    x87(Read, 0xDE, 5) => SUB_FPrST0: R;
    x87(Read, 0xDE, 7) => DIV_FPrST0: R;
    x87(Read, 0xDD, 3) => ST_FPrr: R;
    x87(Read, 0xDF, 5).writes_flags() => UCOM_FIPr: R;
    x87_unary(0xE0) => CHS_F: Bare;
    x87_unary(0xE1) => ABS_F: Bare;
    x87_unary(0xFA) => SQRT_F: Bare;

    // Integer vectors.
    sse(PD, 0xDB).commutative() => PANDrr: RR, PANDrm: RM;
    sse(PD, 0xDF) => PANDNrr: RR, PANDNrm: RM;
    sse(PD, 0xEB).commutative() => PORrr: RR, PORrm: RM;
    sse(PD, 0xEF).commutative() => PXORrr: RR, PXORrm: RM;
    sse(PD, 0xFC).commutative() => PADDBrr: RR, PADDBrm: RM;
    sse(PD, 0xFD).commutative() => PADDWrr: RR, PADDWrm: RM;
    sse(PD, 0xFE).commutative() => PADDDrr: RR, PADDDrm: RM;
    sse(PD, 0xD4).commutative() => PADDQrr: RR, PADDQrm: RM;
    sse(PD, 0xF8) => PSUBBrr: RR, PSUBBrm: RM;
    sse(PD, 0xF9) => PSUBWrr: RR, PSUBWrm: RM;
    sse(PD, 0xFA) => PSUBDrr: RR, PSUBDrm: RM;
    sse(PD, 0xFB) => PSUBQrr: RR, PSUBQrm: RM;
    sse(PD, 0xEC).commutative() => PADDSBrr: RR, PADDSBrm: RM;
    sse(PD, 0xED).commutative() => PADDSWrr: RR, PADDSWrm: RM;
    sse(PD, 0xDC).commutative() => PADDUSBrr: RR, PADDUSBrm: RM;
    sse(PD, 0xDD).commutative() => PADDUSWrr: RR, PADDUSWrm: RM;
    sse(PD, 0xE8) => PSUBSBrr: RR, PSUBSBrm: RM;
    sse(PD, 0xE9) => PSUBSWrr: RR, PSUBSWrm: RM;
    sse(PD, 0xD8) => PSUBUSBrr: RR, PSUBUSBrm: RM;
    sse(PD, 0xD9) => PSUBUSWrr: RR, PSUBUSWrm: RM;
    sse(PD, 0xD5).commutative() => PMULLWrr: RR, PMULLWrm: RM;
    sse(PD, 0xE5).commutative() => PMULHWrr: RR, PMULHWrm: RM;
    sse(PD, 0xE4).commutative() => PMULHUWrr: RR, PMULHUWrm: RM;
    sse(PD, 0xF4).commutative() => PMULUDQrr: RR, PMULUDQrm: RM;
    sse(PD, 0xDA).commutative() => PMINUBrr: RR, PMINUBrm: RM;
    sse(PD, 0xDE).commutative() => PMAXUBrr: RR, PMAXUBrm: RM;
    sse(PD, 0xEA).commutative() => PMINSWrr: RR, PMINSWrm: RM;
    sse(PD, 0xEE).commutative() => PMAXSWrr: RR, PMAXSWrm: RM;
    sse(PD, 0x74).commutative() => PCMPEQBrr: RR, PCMPEQBrm: RM;
    sse(PD, 0x75).commutative() => PCMPEQWrr: RR, PCMPEQWrm: RM;
    sse(PD, 0x76).commutative() => PCMPEQDrr: RR, PCMPEQDrm: RM;
    sse(PD, 0x64) => PCMPGTBrr: RR, PCMPGTBrm: RM;
    sse(PD, 0x65) => PCMPGTWrr: RR, PCMPGTWrm: RM;
    sse(PD, 0x66) => PCMPGTDrr: RR, PCMPGTDrm: RM;
    sse_shift(0x71, 6).load(0x0FF1) => PSLLWri: RI, PSLLWrr: RR;
    sse_shift(0x72, 6).load(0x0FF2) => PSLLDri: RI, PSLLDrr: RR;
    sse_shift(0x73, 6).load(0x0FF3) => PSLLQri: RI, PSLLQrr: RR;
    sse_shift(0x71, 2).load(0x0FD1) => PSRLWri: RI, PSRLWrr: RR;
    sse_shift(0x72, 2).load(0x0FD2) => PSRLDri: RI, PSRLDrr: RR;
    sse_shift(0x73, 2).load(0x0FD3) => PSRLQri: RI, PSRLQrr: RR;
    sse_shift(0x71, 4).load(0x0FE1) => PSRAWri: RI, PSRAWrr: RR;
    sse_shift(0x72, 4).load(0x0FE2) => PSRADri: RI, PSRADrr: RR;

    // Moving lanes.
    sse(PD, 0x60) => PUNPCKLBWrr: RR, PUNPCKLBWrm: RM;
    sse(PD, 0x61) => PUNPCKLWDrr: RR, PUNPCKLWDrm: RM;
    sse(PD, 0x62) => PUNPCKLDQrr: RR, PUNPCKLDQrm: RM;
    sse(PD, 0x6C) => PUNPCKLQDQrr: RR, PUNPCKLQDQrm: RM;
    sse(PD, 0x68) => PUNPCKHBWrr: RR, PUNPCKHBWrm: RM;
    sse(PD, 0x69) => PUNPCKHWDrr: RR, PUNPCKHWDrm: RM;
    sse(PD, 0x6A) => PUNPCKHDQrr: RR, PUNPCKHDQrm: RM;
    sse(PD, 0x6D) => PUNPCKHQDQrr: RR, PUNPCKHQDQrm: RM;
    sse(PD, 0x6B) => PACKSSDWrr: RR, PACKSSDWrm: RM;
    sse(PD, 0x67) => PACKUSWBrr: RR, PACKUSWBrm: RM;
    with_byte(sse_unary(PD, 0x70).memory(16)) => PSHUFDri: RR, PSHUFDmi: RM;
    with_byte(sse_unary(SD, 0x70).memory(16)) => PSHUFLWri: RR, PSHUFLWmi: RM;
    with_byte(sse_unary(SS, 0x70).memory(16)) => PSHUFHWri: RR, PSHUFHWmi: RM;
    with_byte(sse(PS, 0xC6)) => SHUFPSrri: RR, SHUFPSrmi: RM;
    sse_shift(0x73, 3) => PSRLDQri: RI;
    sse_shift(0x73, 7) => PSLLDQri: RI;
    with_byte(sse(PD, 0xC4).registers(16, 4).memory(2)) => PINSRWrri: RR, PINSRWrmi: RM;
    with_byte(to_general(PD, 4).load(0x0FC5)) => PEXTRWrri: RR;
}

/// What one of the target's opcodes does; `None` for a generic one.
#[inline]
pub(super) fn operation(opcode: Opcode) -> Option<&'static Operation> {
    Some(&TABLE.row(opcode)?.declaration.details.operation)
}
