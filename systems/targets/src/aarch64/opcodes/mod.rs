//! Every opcode, with LLVM's name and explicit operands. The flags are effects here, not operands.

mod computes;
mod operands;
mod operation;
mod patterns;

use clew_engine::{Effects, Opcode};
use clew_machine::features::Features;
use clew_machine::opcode_table;
pub(super) use operands::{Extension, FlagTest, Shift, immediates};
use operation::Field::*;
use operation::View::{LaneGeneral, LaneVector, Own};
pub(super) use operation::{Details, Field, Form};
use operation::{Operation, Sizing};
use patterns::*;

opcode_table! {
    Form, Details;

    // Constants and addresses. The pseudo instructions take several words, and may overwrite `x16`.
    move_wide(0x5280_0000) => MOVZWi: W, MOVZXi: X;
    move_wide(0x1280_0000) => MOVNWi: W, MOVNXi: X;
    integer(0x7280_0000, &[Tied(Own), Unsigned(5, 16), Halfword]).computes(computes::keep_others) => MOVKWi: W,
        MOVKXi: X;
    built(&[Unplaced]).computes(computes::constant) => MOVi32imm: W, MOVi64imm: X, FMOVSimm: S, FMOVDimm: D;
    built(&[Unplaced]).with(Effects::LOAD) => LDRDpool: D, LDRQpool: B16;
    Operation::new(0x9000_0000, &[RD], &[Page]).constant() => ADRP: Only;
    built(&[Unplaced, Unplaced]).computes(computes::symbol) => MOVaddr: Only;
    built(&[Unplaced]).computes(computes::symbol) => LOADgot: Only;
    Operation::new(0xD53B_D040, &[RD], &[]).constant() => MOVbaseTLS: Only;
    Operation::new(0, &[], &[Unplaced]).writes_flags().pseudo() => TLSDESC_CALLSEQ: Only;

    // Integer arithmetic and logic.
    add_immediate(0x1100_0000).constant() => ADDWri: W, ADDXri: X;
    add_shifted(0x0B00_0000) => ADDWrs: W, ADDXrs: X;
    add_extended(0x0B20_0000) => ADDWrx: W, ADDXrx: X;
    add_immediate(0x3100_0000) => ADDSWri: W, ADDSXri: X;
    add_shifted(0x2B00_0000) => ADDSWrs: W, ADDSXrs: X;
    add_extended(0x2B20_0000) => ADDSWrx: W, ADDSXrx: X;
    add_immediate(0x5100_0000) => SUBWri: W, SUBXri: X;
    add_shifted(0x4B00_0000) => SUBWrs: W, SUBXrs: X;
    add_extended(0x4B20_0000) => SUBWrx: W, SUBXrx: X;
    add_immediate(0x7100_0000) => SUBSWri: W, SUBSXri: X;
    add_shifted(0x6B00_0000) => SUBSWrs: W, SUBSXrs: X;
    add_extended(0x6B20_0000) => SUBSWrx: W, SUBSXrx: X;
    add_to_stack_pointer(0x0B20_0000) => ADDXrx64: X;
    add_to_stack_pointer(0x4B20_0000) => SUBXrx64: X;
    Operation { results: &[RD], ..add_to_stack_pointer(0x6B20_0000) }.writes_flags() => SUBSXrx64: X;
    integer(0x1A00_0000, &[RN, RM]).reads_flags() => ADCWr: W, ADCXr: X;
    integer(0x5A00_0000, &[RN, RM]).reads_flags() => SBCWr: W, SBCXr: X;
    logical_to_base(0x1200_0000) => ANDWri: W, ANDXri: X;
    logical_to_base(0x3200_0000).constant() => ORRWri: W, ORRXri: X;
    logical_to_base(0x5200_0000) => EORWri: W, EORXri: X;
    logical_immediate(0x7200_0000).writes_flags() => ANDSWri: W, ANDSXri: X;
    logical_shifted(0x0A00_0000) => ANDWrs: W, ANDXrs: X;
    logical_shifted(0x0A20_0000) => BICWrs: W, BICXrs: X;
    logical_shifted(0x2A00_0000) => ORRWrs: W, ORRXrs: X;
    logical_shifted(0x2A20_0000) => ORNWrs: W, ORNXrs: X;
    logical_shifted(0x4A00_0000) => EORWrs: W, EORXrs: X;
    logical_shifted(0x4A20_0000) => EONWrs: W, EONXrs: X;
    logical_shifted(0x6A00_0000).writes_flags() => ANDSWrs: W, ANDSXrs: X;
    logical_shifted(0x6A20_0000).writes_flags() => BICSWrs: W, BICSXrs: X;
    bit_field(0x1300_0000, &[RN, Bit(16), Bit(10)]).computes(computes::bit_field) => SBFMWri: W, SBFMXri: X;
    bit_field(0x5300_0000, &[RN, Bit(16), Bit(10)]).computes(computes::bit_field) => UBFMWri: W, UBFMXri: X;
    bit_field(0x3300_0000, &[Tied(Own), RN, Bit(16), Bit(10)]) => BFMWri: W, BFMXri: X;
    bit_field(0x1380_0000, &[RN, RM, Bit(10)]) => EXTRWrri: W, EXTRXrri: X;
    integer(0x1AC0_2000, &[RN, RM]).computes(computes::shift) => LSLVWr: W, LSLVXr: X;
    integer(0x1AC0_2400, &[RN, RM]).computes(computes::shift) => LSRVWr: W, LSRVXr: X;
    integer(0x1AC0_2800, &[RN, RM]).computes(computes::shift) => ASRVWr: W, ASRVXr: X;
    integer(0x1AC0_2C00, &[RN, RM]) => RORVWr: W, RORVXr: X;
    integer(0x1AC0_0800, &[RN, RM]) => UDIVWr: W, UDIVXr: X;
    integer(0x1AC0_0C00, &[RN, RM]) => SDIVWr: W, SDIVXr: X;
    integer(0x5AC0_0000, &[RN]) => RBITWr: W, RBITXr: X;
    integer(0x5AC0_1000, &[RN]) => CLZWr: W, CLZXr: X;
    integer(0x5AC0_0400, &[RN]) => REV16Wr: W, REV16Xr: X;
    integer(0x5AC0_0800, &[RN]).sizing(Sizing::Wide(0x8000_0400)) => REVWr: W, REVXr: X;
    integer(0x1B00_0000, &[RN, RM, RA]).computes(computes::product) => MADDWrrr: W, MADDXrrr: X;
    integer(0x1B00_8000, &[RN, RM, RA]).computes(computes::product) => MSUBWrrr: W, MSUBXrrr: X;
    multiply_long(0x1B20_0000) => SMADDLrrr: X;
    multiply_long(0x1BA0_0000) => UMADDLrrr: X;
    integer(0x1B40_7C00, &[RN, RM]) => SMULHrr: X;
    integer(0x1BC0_7C00, &[RN, RM]) => UMULHrr: X;
    choose(0x1A80_0000) => CSELWr: W, CSELXr: X;
    choose(0x1A80_0400) => CSINCWr: W, CSINCXr: X;
    choose(0x5A80_0000) => CSINVWr: W, CSINVXr: X;
    choose(0x5A80_0400) => CSNEGWr: W, CSNEGXr: X;
    comparison(integer(0x7A40_0000, &[RN, RM, NZCV, CONDITION])).reads_flags() => CCMPWr: W, CCMPXr: X;
    comparison(integer(0x7A40_0800, &[RN, Unsigned(16, 5), NZCV, CONDITION])).reads_flags() => CCMPWi: W, CCMPXi: X;
    comparison(integer(0x3A40_0800, &[RN, Unsigned(16, 5), NZCV, CONDITION])).reads_flags() => CCMNWi: W, CCMNXi: X;

    // Loads and stores.
    load(1, W) => LDRBBui: Scaled, LDURBBi: Unscaled, LDRBBroW: IndexW, LDRBBroX: IndexX,
        LDRBBpre: PreIndexed, LDRBBpost: PostIndexed;
    load(2, W) => LDRHHui: Scaled, LDURHHi: Unscaled, LDRHHroW: IndexW, LDRHHroX: IndexX,
        LDRHHpre: PreIndexed, LDRHHpost: PostIndexed;
    load(4, W) => LDRWui: Scaled, LDURWi: Unscaled, LDRWroW: IndexW, LDRWroX: IndexX, LDPWi: Pair,
        LDRWpre: PreIndexed, LDRWpost: PostIndexed;
    load(8, X) => LDRXui: Scaled, LDURXi: Unscaled, LDRXroW: IndexW, LDRXroX: IndexX, LDRXpre: PreIndexed,
        LDRXpost: PostIndexed, LDPXi: Pair, LDPXpre: PairPreIndexed, LDPXpost: PairPostIndexed;
    load(2, H) => LDRHui: Scaled, LDURHi: Unscaled, LDRHroW: IndexW, LDRHroX: IndexX;
    load(4, S) => LDRSui: Scaled, LDURSi: Unscaled, LDRSroW: IndexW, LDRSroX: IndexX, LDPSi: Pair;
    load(8, D) => LDRDui: Scaled, LDURDi: Unscaled, LDRDroW: IndexW, LDRDroX: IndexX, LDRDpre: PreIndexed,
        LDRDpost: PostIndexed, LDPDi: Pair, LDPDpre: PairPreIndexed, LDPDpost: PairPostIndexed;
    load(16, Q) => LDRQui: Scaled, LDURQi: Unscaled, LDRQroW: IndexW, LDRQroX: IndexX, LDPQi: Pair,
        LDRQpre: PreIndexed, LDRQpost: PostIndexed, LDPQpre: PairPreIndexed, LDPQpost: PairPostIndexed;
    store(1, W) => STRBBui: Scaled, STURBBi: Unscaled, STRBBroW: IndexW, STRBBroX: IndexX,
        STRBBpre: PreIndexed, STRBBpost: PostIndexed;
    store(2, W) => STRHHui: Scaled, STURHHi: Unscaled, STRHHroW: IndexW, STRHHroX: IndexX,
        STRHHpre: PreIndexed, STRHHpost: PostIndexed;
    store(4, W) => STRWui: Scaled, STURWi: Unscaled, STRWroW: IndexW, STRWroX: IndexX, STPWi: Pair,
        STRWpre: PreIndexed, STRWpost: PostIndexed;
    store(8, X) => STRXui: Scaled, STURXi: Unscaled, STRXroW: IndexW, STRXroX: IndexX, STRXpre: PreIndexed,
        STRXpost: PostIndexed, STPXi: Pair, STPXpre: PairPreIndexed, STPXpost: PairPostIndexed;
    store(2, H) => STRHui: Scaled, STURHi: Unscaled, STRHroW: IndexW, STRHroX: IndexX;
    store(4, S) => STRSui: Scaled, STURSi: Unscaled, STRSroW: IndexW, STRSroX: IndexX, STPSi: Pair;
    store(8, D) => STRDui: Scaled, STURDi: Unscaled, STRDroW: IndexW, STRDroX: IndexX, STRDpre: PreIndexed,
        STRDpost: PostIndexed, STPDi: Pair, STPDpre: PairPreIndexed, STPDpost: PairPostIndexed;
    store(16, Q) => STRQui: Scaled, STURQi: Unscaled, STRQroW: IndexW, STRQroX: IndexX, STPQi: Pair,
        STRQpre: PreIndexed, STRQpost: PostIndexed, STPQpre: PairPreIndexed, STPQpost: PairPostIndexed;
    load_signed(1, W) => LDRSBWui: Scaled, LDURSBWi: Unscaled, LDRSBWroW: IndexW, LDRSBWroX: IndexX;
    load_signed(1, X) => LDRSBXui: Scaled, LDURSBXi: Unscaled, LDRSBXroW: IndexW, LDRSBXroX: IndexX;
    load_signed(2, W) => LDRSHWui: Scaled, LDURSHWi: Unscaled, LDRSHWroW: IndexW, LDRSHWroX: IndexX;
    load_signed(2, X) => LDRSHXui: Scaled, LDURSHXi: Unscaled, LDRSHXroW: IndexW, LDRSHXroX: IndexX;
    load_signed(4, X) => LDRSWui: Scaled, LDURSWi: Unscaled, LDRSWroW: IndexW, LDRSWroX: IndexX;
    effect(0xF980_0000, &[Unsigned(0, 5), BASE, Unsigned(10, 12)], Effects::SIDE_EFFECT) => PRFMui: Only;

    // Atomics. The loops are Clew's own, and overwrite `x16` and `x17`.
    ordered(0x08DF_FC00, &[RD], &[BASE]) => LDARB: Byte, LDARH: Half, LDARW: W, LDARX: X;
    ordered(0x089F_FC00, &[], &[RD, BASE]) => STLRB: Byte, STLRH: Half, STLRW: W, STLRX: X;
    ordered(0x085F_FC00, &[RD], &[BASE]) => LDAXRB: Byte, LDAXRH: Half, LDAXRW: W, LDAXRX: X;
    ordered(0x0800_FC00, &[Register(W, 16)], &[RD, BASE]).with(Effects::STORE).with(Effects::EARLY_CLOBBER) =>
        STLXRB: Byte, STLXRH: Half, STLXRW: W, STLXRX: X;
    ordered(0x087F_8000, &[RD, RA], &[BASE]) => LDAXPX: X;
    ordered(0x0820_8000, &[Register(W, 16)], &[RD, RA, BASE]).with(Effects::STORE).with(Effects::EARLY_CLOBBER) =>
        STLXPX: X;
    exclusive_pair_loop(&[BASE, RM, RM, RA, RA]) => CAS_PAIR_LOOP: X;
    exclusive_loop(&[BASE, RM]) => SWAP_LOOPB: Byte, SWAP_LOOPH: Half, SWAP_LOOPW: W, SWAP_LOOPX: X;
    exclusive_loop(&[BASE, RM]) => ADD_LOOPB: Byte, ADD_LOOPH: Half, ADD_LOOPW: W, ADD_LOOPX: X;
    exclusive_loop(&[BASE, RM, RA]) => CAS_LOOPB: Byte, CAS_LOOPH: Half, CAS_LOOPW: W, CAS_LOOPX: X;
    atomic_update(0x38E0_8000) => SWPALB: Byte, SWPALH: Half, SWPALW: W, SWPALX: X;
    atomic_update(0x38E0_0000) => LDADDALB: Byte, LDADDALH: Half, LDADDALW: W, LDADDALX: X;
    atomic_update(0x38E0_1000) => LDCLRALB: Byte, LDCLRALH: Half, LDCLRALW: W, LDCLRALX: X;
    atomic_update(0x38E0_2000) => LDEORALB: Byte, LDEORALH: Half, LDEORALW: W, LDEORALX: X;
    atomic_update(0x38E0_3000) => LDSETALB: Byte, LDSETALH: Half, LDSETALW: W, LDSETALX: X;
    ordered(0x08E0_FC00, &[RM], &[Tied(Own), RD, BASE]).with(Effects::STORE).needs(Features::LSE) => CASALB: Byte, CASALH: Half, CASALW: W, CASALX: X;
    effect(0xD503_30BF, &[Unsigned(8, 4)], Effects::SIDE_EFFECT) => DMB: Only;
    effect(0, &[], Effects::SIDE_EFFECT).with(Effects::NO_CODE).pseudo() => MEMBARRIER: Only;
    effect(0, &[RN, Unplaced], Effects::SIDE_EFFECT).with(Effects::MOVES_STACK).writes_flags().pseudo()
        => PROBED_STACKALLOC_DYN: Only;

    // Control.
    effect(0x1400_0000, &[Distance(0, 26)], Effects::JUMP) => B: Only;
    effect(0x5400_0000, &[Unsigned(0, 4), Distance(5, 19)], Effects::BRANCH).reads_flags() => Bcc: Only;
    branch_on_zero(0x3400_0000) => CBZW: W, CBZX: X;
    branch_on_zero(0x3500_0000) => CBNZW: W, CBNZX: X;
    branch_on_bit(0x3600_0000) => TBZW: W, TBZX: X;
    branch_on_bit(0x3700_0000) => TBNZW: W, TBNZX: X;
    effect(0xD61F_0000, &[RN], Effects::JUMP).with(Effects::INDIRECT) => BR: Only;
    effect(0x9400_0000, &[Callee], Effects::CALL) => BL: Only;
    effect(0xD63F_0000, &[RN], Effects::CALL) => BLR: Only;
    effect(0x1400_0000, &[Callee, Unplaced], TAIL_CALL) => TCRETURNdi: Only;
    effect(0xD61F_0000, &[RN, Unplaced], TAIL_CALL) => TCRETURNri: Only;
    effect(0xD65F_0000, &[RN], Effects::RETURN).with(Effects::BARRIER) => RET: Only;
    effect(0xD420_0000, &[Unsigned(5, 16)], Effects::SIDE_EFFECT) => BRK: Only;
    effect(0xD503_201F, &[Unsigned(5, 7)], Effects::SIDE_EFFECT) => HINT: Only;

    // Floats.
    float(0x1E20_1000, &[Unsigned(13, 8)]).constant().computes(computes::float_constant) => FMOVSi: S, FMOVDi: D;
    float(0x1E20_4000, &[RN]).computes(computes::copy) => FMOVSr: S, FMOVDr: D;
    Operation::new(0x1E27_0000, &[RD], &[Register(W, 5)]).computes(computes::copy) => FMOVWSr: S;
    Operation::new(0x9E67_0000, &[RD], &[Register(X, 5)]).computes(computes::copy) => FMOVXDr: D;
    Operation::new(0x1E26_0000, &[Register(W, 0)], &[RN]).computes(computes::copy) => FMOVSWr: S;
    Operation::new(0x9E66_0000, &[Register(X, 0)], &[RN]).computes(computes::copy) => FMOVDXr: D;
    float(0x1E20_2800, &[RN, RM]) => FADDSrr: S, FADDDrr: D;
    float(0x0E20_D400, &[RN, RM]) => FADDv2f32: S2, FADDv4f32: S4, FADDv2f64: D2;
    float(0x1E20_3800, &[RN, RM]) => FSUBSrr: S, FSUBDrr: D;
    float(0x0EA0_D400, &[RN, RM]) => FSUBv2f32: S2, FSUBv4f32: S4, FSUBv2f64: D2;
    float(0x1E20_0800, &[RN, RM]) => FMULSrr: S, FMULDrr: D;
    float(0x2E20_DC00, &[RN, RM]) => FMULv2f32: S2, FMULv4f32: S4, FMULv2f64: D2;
    float(0x1E20_1800, &[RN, RM]) => FDIVSrr: S, FDIVDrr: D;
    float(0x2E20_FC00, &[RN, RM]) => FDIVv2f32: S2, FDIVv4f32: S4, FDIVv2f64: D2;
    float(0x1E20_4800, &[RN, RM]) => FMAXSrr: S, FMAXDrr: D;
    float(0x0E20_F400, &[RN, RM]) => FMAXv2f32: S2, FMAXv4f32: S4, FMAXv2f64: D2;
    float(0x1E20_5800, &[RN, RM]) => FMINSrr: S, FMINDrr: D;
    float(0x0EA0_F400, &[RN, RM]) => FMINv2f32: S2, FMINv4f32: S4, FMINv2f64: D2;
    float(0x1E20_6800, &[RN, RM]) => FMAXNMSrr: S, FMAXNMDrr: D;
    float(0x0E20_C400, &[RN, RM]) => FMAXNMv2f32: S2, FMAXNMv4f32: S4, FMAXNMv2f64: D2;
    float(0x1E20_7800, &[RN, RM]) => FMINNMSrr: S, FMINNMDrr: D;
    float(0x0EA0_C400, &[RN, RM]) => FMINNMv2f32: S2, FMINNMv4f32: S4, FMINNMv2f64: D2;
    float(0x1E20_C000, &[RN]) => FABSSr: S, FABSDr: D;
    float(0x0EA0_F800, &[RN]) => FABSv2f32: S2, FABSv4f32: S4, FABSv2f64: D2;
    float(0x1E21_4000, &[RN]) => FNEGSr: S, FNEGDr: D;
    float(0x2EA0_F800, &[RN]) => FNEGv2f32: S2, FNEGv4f32: S4, FNEGv2f64: D2;
    float(0x1E21_C000, &[RN]) => FSQRTSr: S, FSQRTDr: D;
    float(0x2EA1_F800, &[RN]) => FSQRTv2f32: S2, FSQRTv4f32: S4, FSQRTv2f64: D2;
    float(0x1E24_4000, &[RN]) => FRINTNSr: S, FRINTNDr: D;
    float(0x0E21_8800, &[RN]) => FRINTNv2f32: S2, FRINTNv4f32: S4, FRINTNv2f64: D2;
    float(0x1E24_C000, &[RN]) => FRINTPSr: S, FRINTPDr: D;
    float(0x0EA1_8800, &[RN]) => FRINTPv2f32: S2, FRINTPv4f32: S4, FRINTPv2f64: D2;
    float(0x1E25_4000, &[RN]) => FRINTMSr: S, FRINTMDr: D;
    float(0x0E21_9800, &[RN]) => FRINTMv2f32: S2, FRINTMv4f32: S4, FRINTMv2f64: D2;
    float(0x1E25_C000, &[RN]) => FRINTZSr: S, FRINTZDr: D;
    float(0x0EA1_9800, &[RN]) => FRINTZv2f32: S2, FRINTZv4f32: S4, FRINTZv2f64: D2;
    float(0x1E26_4000, &[RN]) => FRINTASr: S, FRINTADr: D;
    float(0x2E21_8800, &[RN]) => FRINTAv2f32: S2, FRINTAv4f32: S4, FRINTAv2f64: D2;
    float(0x1E27_4000, &[RN]) => FRINTXSr: S, FRINTXDr: D;
    float(0x2E21_9800, &[RN]) => FRINTXv2f32: S2, FRINTXv4f32: S4, FRINTXv2f64: D2;
    float(0x1E27_C000, &[RN]) => FRINTISr: S, FRINTIDr: D;
    float(0x2EA1_9800, &[RN]) => FRINTIv2f32: S2, FRINTIv4f32: S4, FRINTIv2f64: D2;
    float(0x1F00_0000, &[RN, RM, RA]) => FMADDSrrr: S, FMADDDrrr: D;
    float(0x1F00_8000, &[RN, RM, RA]) => FMSUBSrrr: S, FMSUBDrrr: D;
    float(0x1F20_0000, &[RN, RM, RA]) => FNMADDSrrr: S, FNMADDDrrr: D;
    float(0x1F20_8000, &[RN, RM, RA]) => FNMSUBSrrr: S, FNMSUBDrrr: D;
    float(0x0E20_CC00, &[Tied(Own), RN, RM]) => FMLAv2f32: S2, FMLAv4f32: S4, FMLAv2f64: D2;
    comparison(float(0x1E20_2000, &[RN, RM])) => FCMPSrr: S, FCMPDrr: D;
    comparison(float(0x1E20_2008, &[RN])) => FCMPSri: S, FCMPDri: D;
    comparison(float(0x1E20_0400, &[RN, RM, NZCV, CONDITION])).reads_flags() => FCCMPSrr: S, FCCMPDrr: D;
    float(0x1E20_0C00, &[RN, RM, CONDITION]).reads_flags() => FCSELSrrr: S, FCSELDrrr: D;
    float(0x0E20_E400, &[RN, RM]) => FCMEQv2f32: S2, FCMEQv4f32: S4, FCMEQv2f64: D2;
    float(0x2E20_E400, &[RN, RM]) => FCMGEv2f32: S2, FCMGEv4f32: S4, FCMGEv2f64: D2;
    float(0x2EA0_E400, &[RN, RM]) => FCMGTv2f32: S2, FCMGTv4f32: S4, FCMGTv2f64: D2;

    // Conversions.
    Operation::new(0x1E23_C000, &[Register(H, 0)], &[Register(S, 5)]) => FCVTHSr: Only;
    Operation::new(0x1E63_C000, &[Register(H, 0)], &[Register(D, 5)]) => FCVTHDr: Only;
    Operation::new(0x1EE2_4000, &[Register(S, 0)], &[Register(H, 5)]) => FCVTSHr: Only;
    Operation::new(0x1E62_4000, &[Register(S, 0)], &[Register(D, 5)]) => FCVTSDr: Only;
    Operation::new(0x1EE2_C000, &[Register(D, 0)], &[Register(H, 5)]) => FCVTDHr: Only;
    Operation::new(0x1E22_C000, &[Register(D, 0)], &[Register(S, 5)]) => FCVTDSr: Only;
    Operation::new(0x0E61_7800, &[Register(Q, 0)], &[Register(D, 5)]) => FCVTLv2i32: Only;
    Operation::new(0x0E61_6800, &[Register(D, 0)], &[Register(Q, 5)]) => FCVTNv2i32: Only;
    float(0x1E22_0000, &[Register(W, 5)]) => SCVTFUWSri: S, SCVTFUWDri: D;
    float(0x9E22_0000, &[Register(X, 5)]) => SCVTFUXSri: S, SCVTFUXDri: D;
    float(0x0E21_D800, &[RN]) => SCVTFv2f32: S2, SCVTFv4f32: S4, SCVTFv2f64: D2;
    float(0x1E23_0000, &[Register(W, 5)]) => UCVTFUWSri: S, UCVTFUWDri: D;
    float(0x9E23_0000, &[Register(X, 5)]) => UCVTFUXSri: S, UCVTFUXDri: D;
    float(0x2E21_D800, &[RN]) => UCVTFv2f32: S2, UCVTFv4f32: S4, UCVTFv2f64: D2;
    to_integer(0x1E38_0000, &[Register(W, 0)]) => FCVTZSUWSr: S, FCVTZSUWDr: D;
    to_integer(0x9E38_0000, &[Register(X, 0)]) => FCVTZSUXSr: S, FCVTZSUXDr: D;
    float(0x0EA1_B800, &[RN]) => FCVTZSv2f32: S2, FCVTZSv4f32: S4, FCVTZSv2f64: D2;
    to_integer(0x1E39_0000, &[Register(W, 0)]) => FCVTZUUWSr: S, FCVTZUUWDr: D;
    to_integer(0x9E39_0000, &[Register(X, 0)]) => FCVTZUUXSr: S, FCVTZUUXDr: D;
    float(0x2EA1_B800, &[RN]) => FCVTZUv2f32: S2, FCVTZUv4f32: S4, FCVTZUv2f64: D2;

    // Vectors of integers.
    Operation::new(0x2F00_E400, &[RD], &[SplitByte]).constant().computes(computes::byte_mask) => MOVID: D,
        MOVIv2d_ns: D2;
    Operation::new(0x0F00_E400, &[RD], &[SplitByte]).constant() => MOVIv16b_ns: B16;
    Operation::new(0x0F00_8400, &[RD], &[SplitByte, ByteShift]).constant() => MOVIv8i16: H8;
    Operation::new(0x0F00_0400, &[RD], &[SplitByte, ByteShift]).constant() => MOVIv4i32: S4;
    lanes(0x0E20_1C00, &[RN, RM]) => ANDv8i8: B8, ANDv16i8: B16;
    lanes(0x0EA0_1C00, &[RN, RM]).computes(computes::copy_vector) => ORRv8i8: B8, ORRv16i8: B16;
    lanes(0x2E20_1C00, &[RN, RM]) => EORv8i8: B8, EORv16i8: B16;
    lanes(0x2E20_5800, &[RN]) => NOTv8i8: B8, NOTv16i8: B16;
    lanes(0x0E20_5800, &[RN]) => CNTv8i8: B8, CNTv16i8: B16;
    lanes(0x0E20_8400, &[RN, RM]) => ADDv8i8: B8, ADDv16i8: B16, ADDv4i16: H4, ADDv8i16: H8, ADDv2i32: S2, ADDv4i32: S4,
        ADDv2i64: D2;
    lanes(0x2E20_8400, &[RN, RM]) => SUBv8i8: B8, SUBv16i8: B16, SUBv4i16: H4, SUBv8i16: H8, SUBv2i32: S2, SUBv4i32: S4,
        SUBv2i64: D2;
    lanes(0x0E20_0C00, &[RN, RM]) => SQADDv8i8: B8, SQADDv16i8: B16, SQADDv4i16: H4, SQADDv8i16: H8, SQADDv2i32: S2,
        SQADDv4i32: S4, SQADDv2i64: D2;
    lanes(0x2E20_0C00, &[RN, RM]) => UQADDv8i8: B8, UQADDv16i8: B16, UQADDv4i16: H4, UQADDv8i16: H8, UQADDv2i32: S2,
        UQADDv4i32: S4, UQADDv2i64: D2;
    lanes(0x0E20_2C00, &[RN, RM]) => SQSUBv8i8: B8, SQSUBv16i8: B16, SQSUBv4i16: H4, SQSUBv8i16: H8, SQSUBv2i32: S2,
        SQSUBv4i32: S4, SQSUBv2i64: D2;
    lanes(0x2E20_2C00, &[RN, RM]) => UQSUBv8i8: B8, UQSUBv16i8: B16, UQSUBv4i16: H4, UQSUBv8i16: H8, UQSUBv2i32: S2,
        UQSUBv4i32: S4, UQSUBv2i64: D2;
    lanes(0x2E20_8C00, &[RN, RM]) => CMEQv8i8: B8, CMEQv16i8: B16, CMEQv4i16: H4, CMEQv8i16: H8, CMEQv2i32: S2,
        CMEQv4i32: S4, CMEQv2i64: D2;
    lanes(0x0E20_3400, &[RN, RM]) => CMGTv8i8: B8, CMGTv16i8: B16, CMGTv4i16: H4, CMGTv8i16: H8, CMGTv2i32: S2,
        CMGTv4i32: S4, CMGTv2i64: D2;
    lanes(0x0E20_3C00, &[RN, RM]) => CMGEv8i8: B8, CMGEv16i8: B16, CMGEv4i16: H4, CMGEv8i16: H8, CMGEv2i32: S2,
        CMGEv4i32: S4, CMGEv2i64: D2;
    lanes(0x2E20_3400, &[RN, RM]) => CMHIv8i8: B8, CMHIv16i8: B16, CMHIv4i16: H4, CMHIv8i16: H8, CMHIv2i32: S2,
        CMHIv4i32: S4, CMHIv2i64: D2;
    lanes(0x2E20_3C00, &[RN, RM]) => CMHSv8i8: B8, CMHSv16i8: B16, CMHSv4i16: H4, CMHSv8i16: H8, CMHSv2i32: S2,
        CMHSv4i32: S4, CMHSv2i64: D2;
    lanes(0x0E20_4400, &[RN, RM]) => SSHLv8i8: B8, SSHLv16i8: B16, SSHLv4i16: H4, SSHLv8i16: H8, SSHLv2i32: S2,
        SSHLv4i32: S4, SSHLv2i64: D2;
    lanes(0x2E20_4400, &[RN, RM]) => USHLv8i8: B8, USHLv16i8: B16, USHLv4i16: H4, USHLv8i16: H8, USHLv2i32: S2,
        USHLv4i32: S4, USHLv2i64: D2;
    lanes(0x0E20_9C00, &[RN, RM]) => MULv8i8: B8, MULv16i8: B16, MULv4i16: H4, MULv8i16: H8, MULv2i32: S2, MULv4i32: S4;
    lanes(0x0E20_6400, &[RN, RM]) => SMAXv8i8: B8, SMAXv16i8: B16, SMAXv4i16: H4, SMAXv8i16: H8, SMAXv2i32: S2,
        SMAXv4i32: S4;
    lanes(0x0E20_6C00, &[RN, RM]) => SMINv8i8: B8, SMINv16i8: B16, SMINv4i16: H4, SMINv8i16: H8, SMINv2i32: S2,
        SMINv4i32: S4;
    lanes(0x2E20_6400, &[RN, RM]) => UMAXv8i8: B8, UMAXv16i8: B16, UMAXv4i16: H4, UMAXv8i16: H8, UMAXv2i32: S2,
        UMAXv4i32: S4;
    lanes(0x2E20_6C00, &[RN, RM]) => UMINv8i8: B8, UMINv16i8: B16, UMINv4i16: H4, UMINv8i16: H8, UMINv2i32: S2,
        UMINv4i32: S4;
    lanes(0x0E20_0400, &[RN, RM]) => SHADDv8i8: B8, SHADDv16i8: B16, SHADDv4i16: H4, SHADDv8i16: H8, SHADDv2i32: S2,
        SHADDv4i32: S4;
    lanes(0x2E20_0400, &[RN, RM]) => UHADDv8i8: B8, UHADDv16i8: B16, UHADDv4i16: H4, UHADDv8i16: H8, UHADDv2i32: S2,
        UHADDv4i32: S4;
    lanes(0x0E20_1400, &[RN, RM]) => SRHADDv8i8: B8, SRHADDv16i8: B16, SRHADDv4i16: H4, SRHADDv8i16: H8, SRHADDv2i32: S2,
        SRHADDv4i32: S4;
    lanes(0x2E20_1400, &[RN, RM]) => URHADDv8i8: B8, URHADDv16i8: B16, URHADDv4i16: H4, URHADDv8i16: H8, URHADDv2i32: S2,
        URHADDv4i32: S4;
    lanes(0x0E20_7400, &[RN, RM]) => SABDv8i8: B8, SABDv16i8: B16, SABDv4i16: H4, SABDv8i16: H8, SABDv2i32: S2,
        SABDv4i32: S4;
    lanes(0x2E20_7400, &[RN, RM]) => UABDv8i8: B8, UABDv16i8: B16, UABDv4i16: H4, UABDv8i16: H8, UABDv2i32: S2,
        UABDv4i32: S4;
    lanes(0x0E20_B800, &[RN]) => ABSv8i8: B8, ABSv16i8: B16, ABSv4i16: H4, ABSv8i16: H8, ABSv2i32: S2, ABSv4i32: S4,
        ABSv2i64: D2;
    lanes(0x2E20_B800, &[RN]) => NEGv8i8: B8, NEGv16i8: B16, NEGv4i16: H4, NEGv8i16: H8, NEGv2i32: S2, NEGv4i32: S4,
        NEGv2i64: D2;
    lanes(0x2E20_4800, &[RN]) => CLZv8i8: B8, CLZv16i8: B16, CLZv4i16: H4, CLZv8i16: H8, CLZv2i32: S2, CLZv4i32: S4;
    lane_shift(0x0F00_5400, &[RN, LaneShiftLeft]) => SHLv8i8_shift: B8, SHLv16i8_shift: B16, SHLv4i16_shift: H4,
        SHLv8i16_shift: H8, SHLv2i32_shift: S2, SHLv4i32_shift: S4, SHLv2i64_shift: D2;
    lane_shift(0x0F00_0400, &[RN, LaneShiftRight]) => SSHRv8i8_shift: B8, SSHRv16i8_shift: B16, SSHRv4i16_shift: H4,
        SSHRv8i16_shift: H8, SSHRv2i32_shift: S2, SSHRv4i32_shift: S4, SSHRv2i64_shift: D2;
    lane_shift(0x2F00_0400, &[RN, LaneShiftRight]) => USHRv8i8_shift: B8, USHRv16i8_shift: B16, USHRv4i16_shift: H4,
        USHRv8i16_shift: H8, USHRv2i32_shift: S2, USHRv4i32_shift: S4, USHRv2i64_shift: D2;
    widening(0x0F00_A400) => SSHLLv8i8_shift: B8, SSHLLv4i16_shift: H4, SSHLLv2i32_shift: S2,
        SSHLLv16i8_shift: B16, SSHLLv8i16_shift: H8, SSHLLv4i32_shift: S4;
    widening(0x2F00_A400) => USHLLv8i8_shift: B8, USHLLv4i16_shift: H4, USHLLv2i32_shift: S2,
        USHLLv16i8_shift: B16, USHLLv8i16_shift: H8, USHLLv4i32_shift: S4;
    lanes(0x0E21_2800, &[Register(Q, 5)]) => XTNv8i8: B8, XTNv4i16: H4, XTNv2i32: S2;
    across(0x0E31_B800) => ADDVv8i8v: B8, ADDVv16i8v: B16, ADDVv4i16v: H4, ADDVv8i16v: H8, ADDVv4i32v: S4;
    across(0x0E30_A800) => SMAXVv8i8v: B8, SMAXVv16i8v: B16, SMAXVv4i16v: H4, SMAXVv8i16v: H8, SMAXVv4i32v: S4;
    across(0x0E31_A800) => SMINVv8i8v: B8, SMINVv16i8v: B16, SMINVv4i16v: H4, SMINVv8i16v: H8, SMINVv4i32v: S4;
    across(0x2E30_A800) => UMAXVv8i8v: B8, UMAXVv16i8v: B16, UMAXVv4i16v: H4, UMAXVv8i16v: H8, UMAXVv4i32v: S4;
    across(0x2E31_A800) => UMINVv8i8v: B8, UMINVv16i8v: B16, UMINVv4i16v: H4, UMINVv8i16v: H8, UMINVv4i32v: S4;
    lanes(0x0E60_1C00, &[RN, RM]) => BICv8i8: B8, BICv16i8: B16;
    lanes(0x2E60_1C00, &[Tied(Own), RN, RM]) => BSLv8i8: B8, BSLv16i8: B16;
    lanes(0x0E20_9400, &[Tied(Own), RN, RM]) => MLAv8i8: B8, MLAv16i8: B16, MLAv4i16: H4, MLAv8i16: H8, MLAv2i32: S2, MLAv4i32: S4;
    lane_shift(0x0F00_8400, &[Register(Q, 5), LaneShiftRight]) => SHRNv8i8_shift: B8, SHRNv4i16_shift: H4, SHRNv2i32_shift: S2;
    long_product(0x0E20_0000, &[RN, RM]) => SADDLv8i8_v8i16: B8, SADDLv4i16_v4i32: H4, SADDLv2i32_v2i64: S2,
        SADDLv16i8_v8i16: B16, SADDLv8i16_v4i32: H8, SADDLv4i32_v2i64: S4;
    long_product(0x2E20_0000, &[RN, RM]) => UADDLv8i8_v8i16: B8, UADDLv4i16_v4i32: H4, UADDLv2i32_v2i64: S2,
        UADDLv16i8_v8i16: B16, UADDLv8i16_v4i32: H8, UADDLv4i32_v2i64: S4;
    long_product(0x0E20_1000, &[Register(Q, 5), RM]) => SADDWv8i8_v8i16: B8, SADDWv4i16_v4i32: H4, SADDWv2i32_v2i64: S2,
        SADDWv16i8_v8i16: B16, SADDWv8i16_v4i32: H8, SADDWv4i32_v2i64: S4;
    long_product(0x2E20_1000, &[Register(Q, 5), RM]) => UADDWv8i8_v8i16: B8, UADDWv4i16_v4i32: H4, UADDWv2i32_v2i64: S2,
        UADDWv16i8_v8i16: B16, UADDWv8i16_v4i32: H8, UADDWv4i32_v2i64: S4;
    long_product(0x0E20_2000, &[RN, RM]) => SSUBLv8i8_v8i16: B8, SSUBLv4i16_v4i32: H4, SSUBLv2i32_v2i64: S2,
        SSUBLv16i8_v8i16: B16, SSUBLv8i16_v4i32: H8, SSUBLv4i32_v2i64: S4;
    long_product(0x2E20_2000, &[RN, RM]) => USUBLv8i8_v8i16: B8, USUBLv4i16_v4i32: H4, USUBLv2i32_v2i64: S2,
        USUBLv16i8_v8i16: B16, USUBLv8i16_v4i32: H8, USUBLv4i32_v2i64: S4;
    long_product(0x0E20_3000, &[Register(Q, 5), RM]) => SSUBWv8i8_v8i16: B8, SSUBWv4i16_v4i32: H4, SSUBWv2i32_v2i64: S2,
        SSUBWv16i8_v8i16: B16, SSUBWv8i16_v4i32: H8, SSUBWv4i32_v2i64: S4;
    long_product(0x2E20_3000, &[Register(Q, 5), RM]) => USUBWv8i8_v8i16: B8, USUBWv4i16_v4i32: H4, USUBWv2i32_v2i64: S2,
        USUBWv16i8_v8i16: B16, USUBWv8i16_v4i32: H8, USUBWv4i32_v2i64: S4;

    // Moving lanes.
    lanes(0x0E00_3800, &[RN, RM]) => ZIP1v8i8: B8, ZIP1v16i8: B16, ZIP1v4i16: H4, ZIP1v8i16: H8, ZIP1v2i32: S2,
        ZIP1v4i32: S4, ZIP1v2i64: D2;
    lanes(0x0E00_7800, &[RN, RM]) => ZIP2v8i8: B8, ZIP2v16i8: B16, ZIP2v4i16: H4, ZIP2v8i16: H8, ZIP2v2i32: S2,
        ZIP2v4i32: S4, ZIP2v2i64: D2;
    lanes(0x0E00_1800, &[RN, RM]) => UZP1v8i8: B8, UZP1v16i8: B16, UZP1v4i16: H4, UZP1v8i16: H8, UZP1v2i32: S2,
        UZP1v4i32: S4, UZP1v2i64: D2;
    lanes(0x0E00_5800, &[RN, RM]) => UZP2v8i8: B8, UZP2v16i8: B16, UZP2v4i16: H4, UZP2v8i16: H8, UZP2v2i32: S2,
        UZP2v4i32: S4, UZP2v2i64: D2;
    lanes(0x0E00_2800, &[RN, RM]) => TRN1v8i8: B8, TRN1v16i8: B16, TRN1v4i16: H4, TRN1v8i16: H8, TRN1v2i32: S2,
        TRN1v4i32: S4, TRN1v2i64: D2;
    lanes(0x0E00_6800, &[RN, RM]) => TRN2v8i8: B8, TRN2v16i8: B16, TRN2v4i16: H4, TRN2v8i16: H8, TRN2v2i32: S2,
        TRN2v4i32: S4, TRN2v2i64: D2;
    lanes(0x0E20_0800, &[RN]) => REV64v8i8: B8, REV64v16i8: B16, REV64v4i16: H4, REV64v8i16: H8, REV64v2i32: S2,
        REV64v4i32: S4;
    lanes(0x2E00_0000, &[RN, RM, Unsigned(11, 4)]) => EXTv8i8: B8, EXTv16i8: B16;
    lanes(0x0E00_0000, &[Register(Q, 5), RM]) => TBLv8i8One: B8, TBLv16i8One: B16;
    lanes(0x0E00_1000, &[Tied(Own), Register(Q, 5), RM]) => TBXv8i8One: B8, TBXv16i8One: B16;
    lane_move(0x0E00_0C00, &[RD], &[Register(LaneGeneral, 5)]) => DUPv8i8gpr: B8, DUPv16i8gpr: B16, DUPv4i16gpr: H4,
        DUPv8i16gpr: H8, DUPv2i32gpr: S2, DUPv4i32gpr: S4, DUPv2i64gpr: D2;
    lane_move(0x0E00_0400, &[RD], &[Register(Q, 5), Lane(17)]) => DUPv8i8lane: B8, DUPv16i8lane: B16, DUPv4i16lane: H4,
        DUPv8i16lane: H8, DUPv2i32lane: S2, DUPv4i32lane: S4, DUPv2i64lane: D2;
    lane_move(0x5E00_0400, &[Register(LaneVector, 0)], &[Register(Q, 5), Lane(17)]) => DUPi32: S4, DUPi64: D2;
    lane_move(0x0E00_3C00, &[Register(LaneGeneral, 0)], &[Register(Q, 5), Lane(17)]) => UMOVvi8: B8, UMOVvi16: H4,
        UMOVvi32: S2, UMOVvi64: D2;
    lane_move(0x0E00_1C00, &[RD], &[Tied(Own), Lane(17), Register(LaneGeneral, 5)]) => INSvi8gpr: B16, INSvi16gpr: H8,
        INSvi32gpr: S4, INSvi64gpr: D2;
    lane_move(0x2E00_0400, &[RD], &[Tied(Own), Lane(17), RN, Lane(11)]) => INSvi32lane: S4, INSvi64lane: D2;

    // What only intrinsics and the spellings of assembly use.
    integer(0x3A00_0000, &[RN, RM]).reads_flags().writes_flags() => ADCSWr: W, ADCSXr: X;
    integer(0x7A00_0000, &[RN, RM]).reads_flags().writes_flags() => SBCSWr: W, SBCSXr: X;
    comparison(integer(0x3A40_0000, &[RN, RM, NZCV, CONDITION])).reads_flags() => CCMNWr: W, CCMNXr: X;
    integer(0x5AC0_1400, &[RN]) => CLSWr: W, CLSXr: X;
    integer(0x5AC0_0800, &[RN]) => REV32Xr: X;
    checksum(0x1AC0_4000).needs(Features::CRC) => CRC32Brr: Byte, CRC32Hrr: Half, CRC32Wrr: W, CRC32Xrr: X;
    checksum(0x1AC0_5000).needs(Features::CRC) => CRC32CBrr: Byte, CRC32CHrr: Half, CRC32CWrr: W, CRC32CXrr: X;
    ordered(0x085F_7C00, &[RD], &[BASE]) => LDXRB: Byte, LDXRH: Half, LDXRW: W, LDXRX: X;
    ordered(0x0800_7C00, &[Register(W, 16)], &[RD, BASE]).with(Effects::STORE).with(Effects::EARLY_CLOBBER) =>
        STXRB: Byte, STXRH: Half, STXRW: W, STXRX: X;
    effect(0xD503_305F, &[Unsigned(8, 4)], Effects::SIDE_EFFECT) => CLREX: Only;
    effect(0xD503_309F, &[Unsigned(8, 4)], Effects::SIDE_EFFECT) => DSB: Only;
    effect(0xD503_30DF, &[Unsigned(8, 4)], Effects::SIDE_EFFECT) => ISB: Only;
    effect(0xD400_0001, &[Unsigned(5, 16)], Effects::SIDE_EFFECT) => SVC: Only;
    effect(0, &[Unsigned(0, 16)], Effects::SIDE_EFFECT) => UDF: Only;
    Operation::new(0xD530_0000, &[RD], &[Unsigned(5, 16)]).with(Effects::SIDE_EFFECT) => MRS: Only;
    effect(0xD510_0000, &[Unsigned(5, 16), RD], Effects::SIDE_EFFECT) => MSR: Only;
    lanes(0x0E20_BC00, &[RN, RM]) => ADDPv8i8: B8, ADDPv16i8: B16, ADDPv4i16: H4, ADDPv8i16: H8, ADDPv2i32: S2,
        ADDPv4i32: S4, ADDPv2i64: D2;
    lanes(0x0E20_A400, &[RN, RM]) => SMAXPv8i8: B8, SMAXPv16i8: B16, SMAXPv4i16: H4, SMAXPv8i16: H8, SMAXPv2i32: S2,
        SMAXPv4i32: S4;
    lanes(0x0E20_AC00, &[RN, RM]) => SMINPv8i8: B8, SMINPv16i8: B16, SMINPv4i16: H4, SMINPv8i16: H8, SMINPv2i32: S2,
        SMINPv4i32: S4;
    lanes(0x2E20_A400, &[RN, RM]) => UMAXPv8i8: B8, UMAXPv16i8: B16, UMAXPv4i16: H4, UMAXPv8i16: H8, UMAXPv2i32: S2,
        UMAXPv4i32: S4;
    lanes(0x2E20_AC00, &[RN, RM]) => UMINPv8i8: B8, UMINPv16i8: B16, UMINPv4i16: H4, UMINPv8i16: H8, UMINPv2i32: S2,
        UMINPv4i32: S4;
    lane_shift(0x2F00_5400, &[Tied(Own), RN, LaneShiftLeft]) => SLIv8i8_shift: B8, SLIv16i8_shift: B16,
        SLIv4i16_shift: H4, SLIv8i16_shift: H8, SLIv2i32_shift: S2, SLIv4i32_shift: S4, SLIv2i64_shift: D2;
    lane_shift(0x2F00_4400, &[Tied(Own), RN, LaneShiftRight]) => SRIv8i8_shift: B8, SRIv16i8_shift: B16,
        SRIv4i16_shift: H4, SRIv8i16_shift: H8, SRIv2i32_shift: S2, SRIv4i32_shift: S4, SRIv2i64_shift: D2;
    long_product(0x0E20_C000, &[RN, RM]) => SMULLv8i8_v8i16: B8, SMULLv4i16_v4i32: H4,
        SMULLv2i32_v2i64: S2,
        SMULLv16i8_v8i16: B16, SMULLv8i16_v4i32: H8, SMULLv4i32_v2i64: S4;
    long_product(0x2E20_C000, &[RN, RM]) => UMULLv8i8_v8i16: B8, UMULLv4i16_v4i32: H4,
        UMULLv2i32_v2i64: S2,
        UMULLv16i8_v8i16: B16, UMULLv8i16_v4i32: H8, UMULLv4i32_v2i64: S4;
    long_product(0x0E20_8000, &[Tied(Q), RN, RM]) => SMLALv8i8_v8i16: B8, SMLALv4i16_v4i32: H4,
        SMLALv2i32_v2i64: S2,
        SMLALv16i8_v8i16: B16, SMLALv8i16_v4i32: H8, SMLALv4i32_v2i64: S4;
    long_product(0x2E20_8000, &[Tied(Q), RN, RM]) => UMLALv8i8_v8i16: B8, UMLALv4i16_v4i32: H4,
        UMLALv2i32_v2i64: S2,
        UMLALv16i8_v8i16: B16, UMLALv8i16_v4i32: H8, UMLALv4i32_v2i64: S4;
}

/// The member of an opcode's family that has this form.
///
/// # Panics
/// If there is none.
#[inline]
pub(super) fn in_form(opcode: Opcode, form: Form) -> Opcode {
    TABLE.sibling(opcode, form).expect("the family has the form")
}

/// An integer opcode at the width that holds that many bits.
#[inline]
pub(super) fn sized(opcode: Opcode, bits: u32) -> Opcode {
    in_form(opcode, if bits > 32 { Form::X } else { Form::W })
}
