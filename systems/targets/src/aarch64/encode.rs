//! Instructions as words: each operand fills the field that its opcode declares.

use clew_engine::{Fault, Instruction, Opcode, Operand, Register, TextOffset};
use clew_machine::compiled::{MachineCode, RelocationKind};
use clew_machine::features::Features;
use clew_machine::{BranchForm, Encoding, PatchForms, Subtarget, Syntax};
use object::elf::{self, RelocationType};

use super::address::{modified, modifier};
use super::moves::{inverted, move_piece};
use super::opcodes::*;
use super::registers::*;
use super::{AArch64, relocation};

const WORD: i64 = 4;
pub(super) const NO_OPERATION: u32 = 0xD503_201F;

impl Encoding for AArch64 {
    fn encode(&self, instruction: &Instruction, subtarget: &Subtarget, code: &mut MachineCode) -> Result<(), Fault> {
        let start = code.bytes.len();
        Encoder { code }.instruction(instruction).ok_or_else(|| {
            let name = instruction.opcode.info(subtarget.machine.opcodes).name;
            Fault { text: None, ..Fault::input(TextOffset::default(), format!("{name} can't have these operands")) }
        })?;
        if subtarget.features.contains(Features::FIX_835769) {
            separate_multiply_from_access(&mut code.bytes, start);
        }
        Ok(())
    }

    fn branch_forms(&self, branch: &Instruction) -> &'static [BranchForm] {
        const fn near(bits: u32) -> BranchForm {
            BranchForm { bytes: 4, reach: (-WORD << (bits - 1), (WORD << (bits - 1)) - WORD) }
        }
        /// The opposite branch over a jump.
        const FAR: BranchForm = BranchForm { bytes: 8, reach: (near(26).reach.0 + WORD, near(26).reach.1 + WORD) };
        match branch.opcode {
            B => const { &[near(26)] },
            TBZW | TBZX | TBNZW | TBNZX => const { &[near(14), FAR] },
            _ => const { &[near(19), FAR] },
        }
    }

    fn encode_branch(&self, branch: &Instruction, form: usize, distance: i64, bytes: &mut Vec<u8>) {
        let mut append = |branch: &Instruction, distance: i64| {
            let Some(details) = TABLE.row(branch.opcode).map(|row| &row.declaration.details) else { return };
            let operands =
                branch.inputs().iter().map(|&input| if input.block().is_some() { distance.into() } else { input });
            let fields =
                details.inputs.iter().zip(operands).filter_map(|(&field, operand)| filled(details, field, operand));
            bytes.extend(fields.fold(details.bits, |word, field| word | field).to_le_bytes());
        };
        if form == 0 {
            return append(branch, distance);
        }
        // A branch that is always taken has no opposite, and so goes to the jump.
        match inverted(branch) {
            Some(opposite) => append(&opposite, 2 * WORD),
            None => append(branch, WORD),
        }
        append(&Instruction::new(B, &[], &[(distance - WORD).into()]), 0);
    }

    fn patch_forms(&self) -> Option<PatchForms> {
        let call_address = |address: u64| {
            let piece = |shift: u32| u32::from((address >> shift) as u16) << 5;
            // movz x16, #piece, lsl 32; movk x16, #piece, lsl 16; movk x16, #piece; blr x16
            let words = [0xD2C0_0010 | piece(32), 0xF2A0_0010 | piece(16), 0xF280_0010 | piece(0), 0xD63F_0200];
            (address >> 48 == 0).then(|| words.into_iter().flat_map(u32::to_le_bytes).collect())
        };
        Some(PatchForms { direct_bytes: 4, call_address })
    }

    fn distance_to_stub(&self) -> Option<RelocationKind> {
        Some(relocation(elf::R_AARCH64_PLT32))
    }

    fn trampoline_form(&self) -> Option<clew_machine::TrampolineForm> {
        // ldr x15, .+16; ldr x17, .+20; br x17
        let code = b"\x8F\0\0\x58\xB1\0\0\x58\x20\x02\x1F\xD6";
        Some(clew_machine::TrampolineForm { code, function_offset: 24, chain_offset: 16, needs_flush: true })
    }

    fn syntax(&self) -> &'static Syntax {
        &super::assembly::SYNTAX
    }

    fn encode_padding(&self, count: usize, bytes: &mut Vec<u8>) {
        bytes.extend(NO_OPERATION.to_le_bytes().into_iter().cycle().take(count));
    }
}

/// Each method gives `None` for operands that the instruction can't hold.
pub(super) struct Encoder<'code> {
    pub code: &'code mut MachineCode,
}

impl Encoder<'_> {
    pub fn instruction(&mut self, instruction: &Instruction) -> Option<()> {
        let row = TABLE.row(instruction.opcode)?;
        match (row.family, instruction.input(1)) {
            _ if row.declaration.details.is_pseudo => self.expand(instruction, row.family, row.form),
            // Hand-written MIR may state the value with any shift.
            (MOVZWi, Operand::Immediate(shift @ 0..64)) if shift % 16 != 0 => {
                let moved = instruction.input(0).immediate()? << (shift % 16);
                self.word(row.opcode, instruction.results(), &[moved.into(), (shift & !15).into()])
            }
            // llc leaves the shift to the modifier.
            (ADDWri, low @ Operand::Symbol { modifier: modifier::THREAD_HIGH, .. }) => {
                self.word(row.opcode, instruction.results(), &[instruction.input(0), low, 12.into()])
            }
            _ => self.word(row.opcode, instruction.results(), instruction.inputs()),
        }
    }

    fn word(&mut self, opcode: Opcode, results: &[Operand], inputs: &[Operand]) -> Option<()> {
        let details = &TABLE.row(opcode)?.declaration.details;
        let mut word = details.bits;
        for (&field, &operand) in details.results.iter().zip(results).chain(details.inputs.iter().zip(inputs)) {
            match operand {
                Operand::Symbol { modifier, .. } => self.relocate(relocation_for(details, field, modifier)?, operand),
                _ => word |= filled(details, field, operand)?,
            }
        }
        self.code.bytes.extend(word.to_le_bytes());
        Some(())
    }

    fn relocate(&mut self, kind: RelocationType, operand: Operand) {
        if let Operand::Symbol { symbol, offset, .. } = operand {
            self.code.relocate(relocation(kind), symbol, offset.into());
        }
    }

    /// An instruction whose last input the linker fills in.
    fn relocated(
        &mut self,
        kind: RelocationType,
        symbol: Operand,
        opcode: Opcode,
        registers: &[Operand],
    ) -> Option<()> {
        if !matches!(symbol, Operand::Symbol { .. }) {
            return None;
        }
        self.relocate(kind, symbol);
        self.word(opcode, &registers[..1], &registers[1..])
    }

    fn expand(&mut self, pseudo: &Instruction, family: Opcode, form: Form) -> Option<()> {
        use elf::*;
        let result = pseudo.result(0);
        let input = pseudo.input(0);
        let scratch = SCRATCH.into();
        match (family, form) {
            (MOVi32imm, Form::W) => self.integer(result.register()?, input.immediate()?, 32),
            (MOVi32imm, Form::X) => self.integer(result.register()?, input.immediate()?, 64),
            (MOVi32imm, _) => {
                let (bits, transfer) = if form == Form::S { (32, FMOVWSr) } else { (64, FMOVXDr) };
                self.integer(SCRATCH, input.immediate()?, bits)?;
                self.word(transfer, &[result], &[scratch])
            }
            (LDRDpool, _) => {
                self.word(ADRP, &[scratch], &[modified(input, modifier::PAGE)])?;
                let load = if form == Form::D { LDRDui } else { LDRQui };
                self.word(load, &[result], &[scratch, modified(input, modifier::PAGE_OFFSET)])
            }
            (MOVaddr, _) => {
                self.word(ADRP, &[result], &[input])?;
                self.word(ADDXri, &[result], &[result, pseudo.input(1), Shift::NONE])
            }
            (LOADgot, _) => {
                let [page, low] = match input {
                    Operand::Symbol { modifier: modifier::THREAD, .. } => {
                        [R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21, R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC]
                    }
                    _ => [R_AARCH64_ADR_GOT_PAGE, R_AARCH64_LD64_GOT_LO12_NC],
                };
                self.relocated(page, input, ADRP, &[result])?;
                self.relocated(low, input, LDRXui, &[result, result])
            }
            // Linkers rewrite exactly this sequence.
            (TLSDESC_CALLSEQ, _) => {
                let [descriptor, resolver] = [0, 1].map(|number| x(number).view(8).into());
                self.relocated(R_AARCH64_TLSDESC_ADR_PAGE21, input, ADRP, &[descriptor])?;
                self.relocated(R_AARCH64_TLSDESC_LD64_LO12, input, LDRXui, &[resolver, descriptor])?;
                self.relocated(R_AARCH64_TLSDESC_ADD_LO12, input, ADDXri, &[descriptor, descriptor])?;
                self.relocate(R_AARCH64_TLSDESC_CALL, input);
                self.word(BLR, &[], &[resolver])
            }
            (PROBED_STACKALLOC_DYN, _) => self.probes(input, pseudo.input(1).immediate()?),
            (CAS_PAIR_LOOP, _) => self.compare_exchange_pair(pseudo),
            _ => self.exclusive_loop(pseudo, family, form),
        }
    }

    fn integer(&mut self, destination: Register, value: i64, bits: u32) -> Option<()> {
        immediates::pieces(value, bits).into_iter().try_for_each(|piece| {
            let step = move_piece(piece, destination.into());
            self.word(step.opcode, &[destination.into()], step.inputs())
        })
    }

    /// Lowers the stack pointer to `limit`.
    fn probes(&mut self, limit: Operand, step: i64) -> Option<()> {
        let pointer = STACK_POINTER.into();
        let nowhere = ZERO.view(8).into();
        let [step, shift] = immediates::arithmetic(step)?;
        self.word(LDRXui, &[nowhere], &[pointer, 0.into()])?;
        self.word(SUBXri, &[pointer], &[pointer, step.into(), shift.into()])?;
        self.word(SUBSXrx64, &[nowhere], &[pointer, limit, Extension::unsigned(64).into()])?;
        self.word(Bcc, &[], &[FlagTest::HIGHER.into(), (-3 * WORD).into()])?;
        self.word(ADDXri, &[pointer], &[limit, 0.into(), Shift::NONE])?;
        self.word(LDRXui, &[nowhere], &[pointer, 0.into()])
    }

    /// A load of a pair is atomic only if its store succeeds, so an unexpected value is stored back.
    fn compare_exchange_pair(&mut self, pseudo: &Instruction) -> Option<()> {
        let old = [pseudo.result(0), pseudo.result(1)];
        let status = SCRATCH.into();
        let &[pointer, expected_low, expected_high, new_low, new_high] = pseudo.inputs().first_chunk()?;
        let start = self.code.bytes.len() as i64;
        let store = |encoder: &mut Self, [low, high]: [Operand; 2]| {
            encoder.word(STLXPX, &[status], &[low, high, pointer])?;
            encoder.word(CBNZW, &[], &[status, (start - encoder.code.bytes.len() as i64).into()])
        };
        self.word(LDAXPX, &old, &[pointer])?;
        self.word(SUBSXrs, &[ZERO.view(8).into()], &[old[0], expected_low, Shift::NONE])?;
        self.word(CCMPXr, &[], &[old[1], expected_high, 0.into(), FlagTest::EQUAL.into()])?;
        self.word(Bcc, &[], &[FlagTest::EQUAL.into(), (4 * WORD).into()])?;
        store(self, old)?;
        self.word(B, &[], &[(3 * WORD).into()])?;
        store(self, [new_low, new_high])
    }

    fn exclusive_loop(&mut self, pseudo: &Instruction, family: Opcode, form: Form) -> Option<()> {
        let old = pseudo.result(0);
        let pointer = pseudo.input(0);
        let operand = pseudo.input(1);
        let start = self.code.bytes.len() as i64;
        let status = SCRATCH.into();
        let bits = 8 << TABLE.row(pseudo.opcode)?.declaration.details.lane_log2;
        self.word(in_form(LDAXRB, form), &[old], &[pointer])?;
        let new = match family {
            SWAP_LOOPB => operand,
            ADD_LOOPB => {
                self.word(sized(ADDWrs, bits), &[SECOND_SCRATCH.into()], &[old, operand])?;
                SECOND_SCRATCH.into()
            }
            _ => {
                // The bits above a narrow expected value are undefined.
                let (compare, detail) =
                    if bits < 32 { (SUBSWrx, Extension::unsigned(bits).into()) } else { (SUBSWrs, Shift::NONE) };
                self.word(sized(compare, bits), &[ZERO.view(8).into()], &[old, operand, detail])?;
                self.word(Bcc, &[], &[FlagTest::EQUAL.inverse().into(), (3 * WORD).into()])?;
                pseudo.input(2)
            }
        };
        self.word(in_form(STLXRB, form), &[status], &[new, pointer])?;
        self.word(CBNZW, &[], &[status, (start - self.code.bytes.len() as i64).into()])
    }
}

/// The bits that an operand sets. A branch's target is given as a distance in bytes.
#[inline]
fn filled(details: &Details, field: Field, operand: Operand) -> Option<u32> {
    let number = |view, position: u8, excluded| {
        let unit = operand.register()?.unit;
        let (wants_vector, _) = details.resolve(view);
        (unit != excluded && is_vector(unit) == wants_vector).then(|| u32::from(unit.0 & 31) << position)
    };
    match field {
        Field::Register(view, position) => number(view, position, STACK_POINTER.unit),
        Field::Base(view, position) => number(view, position, ZERO),
        Field::Tied(_) | Field::Unplaced => Some(0),
        _ => filled_by_immediate(details, field, operand.immediate()?),
    }
}

fn filled_by_immediate(details: &Details, field: Field, value: i64) -> Option<u32> {
    let below = |value: i64, limit: i64, position: u8| (0..limit).contains(&value).then(|| (value as u32) << position);
    let multiple =
        |step: i64, limit: i64, position| if value % step == 0 { below(value / step, limit, position) } else { None };
    let signed = |value: i64, position: u8, bits: u8| {
        (clew_engine::sign_extend(value, bits.into()) == value).then(|| (value as u32 & ((1 << bits) - 1)) << position)
    };
    let width = i64::from(details.width());
    let lane_bits = 8 << details.lane_log2;
    match field {
        Field::Unsigned(position, bits) => below(value, 1 << bits, position),
        Field::Signed(position, bits) => signed(value, position, bits),
        Field::Distance(position, bits) => signed(value / WORD, position, bits),
        Field::Low12 => below(value, 1 << 12, 10),
        Field::Shift12 => multiple(12, 2, 22),
        Field::Halfword => multiple(16, width / 16, 21),
        Field::Shifter => Some(below(value >> 6, 4, 22)? | below(value & 63, width, 10)?),
        Field::Extender => Some(below(value >> 3, 8, 13)? | below(value & 7, Extension::MAX_SHIFT + 1, 10)?),
        Field::Bit(position) => below(value, width, position),
        Field::TestedBit => Some(below(value >> 5, width / 32, 31)? | below(value & 31, 32, 19)?),
        Field::Lane(position) => below(value, 128 / lane_bits, position + details.lane_log2),
        Field::LaneShiftLeft => below(value, lane_bits, 16),
        Field::LaneShiftRight => below(lane_bits.checked_sub(value)?, lane_bits, 16),
        Field::SplitByte => Some(below(value >> 5, 8, 16)? | below(value & 31, 32, 5)?),
        Field::ByteShift => multiple(8, lane_bits / 8, 13),
        _ => None,
    }
}

fn relocation_for(details: &Details, field: Field, modifier: u8) -> Option<RelocationType> {
    use elf::*;
    Some(match (field, modifier, details.memory_bytes) {
        (Field::Callee, 0, _) if details.bits >> 31 == 1 => R_AARCH64_CALL26,
        (Field::Callee, 0, _) => R_AARCH64_JUMP26,
        (Field::Page, modifier::PAGE, _) => R_AARCH64_ADR_PREL_PG_HI21,
        (Field::Page, modifier::GOT_PAGE, _) => R_AARCH64_ADR_GOT_PAGE,
        (Field::Low12, modifier::PAGE_OFFSET, 0) => R_AARCH64_ADD_ABS_LO12_NC,
        (Field::Low12, modifier::PAGE_OFFSET, 1) => R_AARCH64_LDST8_ABS_LO12_NC,
        (Field::Low12, modifier::PAGE_OFFSET, 2) => R_AARCH64_LDST16_ABS_LO12_NC,
        (Field::Low12, modifier::PAGE_OFFSET, 4) => R_AARCH64_LDST32_ABS_LO12_NC,
        (Field::Low12, modifier::PAGE_OFFSET, 8) => R_AARCH64_LDST64_ABS_LO12_NC,
        (Field::Low12, modifier::PAGE_OFFSET, 16) => R_AARCH64_LDST128_ABS_LO12_NC,
        (Field::Low12, modifier::GOT_PAGE_OFFSET, 8) => R_AARCH64_LD64_GOT_LO12_NC,
        (Field::Low12, modifier::THREAD_HIGH, 0) => R_AARCH64_TLSLE_ADD_TPREL_HI12,
        (Field::Low12, modifier::THREAD_LOW, 0) => R_AARCH64_TLSLE_ADD_TPREL_LO12_NC,
        _ => return None,
    })
}

/// On an early Cortex-A53, a 64-bit multiply-accumulate right after a load or store can give a wrong result. This puts
/// a nop before the instruction at `start` if it is such a one. It has no relocation to move.
fn separate_multiply_from_access(bytes: &mut Vec<u8>, start: usize) {
    let (before, after) = bytes.split_at(start);
    let (Some(&previous), Some(&own)) = (before.last_chunk(), after.first_chunk()) else { return };
    let previous = u32::from_le_bytes(previous);
    let own = u32::from_le_bytes(own);
    let is_access = previous & 0x0A00_0000 == 0x0800_0000;
    let has_addend = own >> 10 & 31 != 31;
    if is_access && own >> 24 == 0x9B && has_addend {
        bytes.splice(start..start, NO_OPERATION.to_le_bytes());
    }
}
