//! Turns instructions into words. Each operand fills the field that its opcode declares, and a pseudo instruction
//! is a short sequence. Relocations have no addend of their own, so that goes in the field.

use clew_engine::{Fault, Instruction, Opcode, Operand};
use clew_machine::compiled::MachineCode;
use clew_machine::{BranchForm, Encoding, Moves, Subtarget};
use object::elf;

use super::address::{high_and_low, is_short, modifier};
use super::opcodes::*;
use super::registers::*;
use super::sleds::SLED;
use super::{Mips, relocation};

const MOVE_FROM_HIGH: u32 = 0x10;
const MOVE_FROM_LOW: u32 = 0x12;
const MOVE_TO_LOW: u32 = 0x13;
const MULTIPLY: u32 = 0x18;
const DIVIDE: u32 = 0x1a;
const UNSIGNED: u32 = 1;
/// `bal` to the instruction after its delay slot.
const LINK_TO_NEXT: u32 = 0x0411_0001;
const READ_USER_LOCAL: u32 = 0x7c00_e83b;

pub(super) const NEAR: BranchForm = BranchForm { bytes: 4, reach: (4 - (1 << 17), 1 << 17) };
const FAR_JUMP: BranchForm = BranchForm { bytes: 28, reach: (i32::MIN as i64, i32::MAX as i64) };
const FAR_BRANCH: BranchForm = BranchForm { bytes: FAR_JUMP.bytes + 4, ..FAR_JUMP };

const AT: Operand = Operand::Register(SCRATCH);
const NOUGHT: Operand = Operand::Register(ZERO);

impl Encoding for Mips {
    fn encode(&self, instruction: &Instruction, _: &Subtarget, code: &mut MachineCode) -> Result<(), Fault> {
        encode(instruction, code).ok_or_else(|| {
            let message = format!("{} can't be encoded with these operands", instruction.opcode.info(OPCODES).name);
            Fault { is_internal: false, ..Fault::internal(message) }
        })
    }

    fn branch_forms(&self, branch: &Instruction) -> &'static [BranchForm] {
        if branch.opcode == B { &[NEAR, FAR_JUMP] } else { &[NEAR, FAR_BRANCH] }
    }

    fn encode_branch(&self, branch: &Instruction, form: usize, distance: i64, bytes: &mut Vec<u8>) {
        let end = bytes.len() + usize::from(self.branch_forms(branch)[form].bytes);
        let mut code = MachineCode { bytes: std::mem::take(bytes), relocations: Vec::new() };
        let mut encoder = Encoder { code: &mut code };
        let outcome = if form == 0 { encoder.branch(branch, distance) } else { encoder.far_branch(branch, distance) };
        // Only MIR can state a branch on what is no register, and that becomes a trap.
        if outcome.is_none() {
            while encoder.code.bytes.len() < end && encoder.emit(TRAP, &[], &[]).is_some() {}
        }
        *bytes = code.bytes;
    }

    fn syntax(&self) -> &'static clew_machine::Syntax {
        &super::assembly::SYNTAX
    }

    fn encode_padding(&self, count: usize, bytes: &mut Vec<u8>) {
        bytes.resize(bytes.len() + count, 0);
    }
}

/// Gives `None` if an operand doesn't fit.
pub(super) fn encode(instruction: &Instruction, code: &mut MachineCode) -> Option<()> {
    Encoder { code }.any(instruction)
}

/// The word of an instruction that is one, but for a branch's distance.
fn word_of(instruction: &Instruction) -> Option<u32> {
    let operation = &TABLE.row(instruction.opcode)?.declaration.details;
    let results = operation.results.iter().zip(0..).map(|(&field, at)| (field, instruction.result(at)));
    let inputs = operation.inputs.iter().zip(0..).map(|(&field, at)| (field, instruction.input(at)));
    results.chain(inputs).try_fold(operation.bits?, |word, (field, operand)| Some(word | field_bits(field, operand)?))
}

#[inline]
fn field_bits(field: Field, operand: Operand) -> Option<u32> {
    let in_file = |floats: bool| number(operand.register().filter(|register| is_float(register.unit) == floats)?);
    Some(match field {
        Field::General(at) => in_file(false)? << at,
        Field::Single(at) | Field::Double(at) | Field::Float(at) => in_file(true)? << at,
        Field::Number(at, bits) => (operand.immediate().filter(|value| (0..1 << bits).contains(value))? as u32) << at,
        Field::Signed => (operand.immediate().filter(|&value| is_short(value))? as u16).into(),
        Field::Tied | Field::Loose(_) | Field::GotOffset | Field::Other => 0,
    })
}

struct Encoder<'code> {
    code: &'code mut MachineCode,
}

impl Encoder<'_> {
    fn any(&mut self, instruction: &Instruction) -> Option<()> {
        let result = instruction.result(0);
        let first = instruction.input(0);
        let second = instruction.input(1);
        match instruction.opcode {
            // The result is named in two fields.
            CLZ => self.word(word_of(instruction)? | field_bits(Field::General(16), result)?),
            READ_THREAD_POINTER => self.word(READ_USER_LOCAL | field_bits(Field::General(16), result)?),
            LoadImm32 => self.constant(result, first.immediate()? as u32),
            LoadImmSingleFGR | LoadImmDoubleFGR => self.float_constant(instruction),
            BuildPairF64 => {
                self.emit(MTC1, &[result], &[first])?;
                self.emit(MTHC1_D32, &[result], &[result, second])
            }
            SIGNED_HIGH_PRODUCT => self.through_accumulator(instruction, MULTIPLY, MOVE_FROM_HIGH),
            UNSIGNED_HIGH_PRODUCT => self.through_accumulator(instruction, MULTIPLY | UNSIGNED, MOVE_FROM_HIGH),
            SIGNED_QUOTIENT => self.through_accumulator(instruction, DIVIDE, MOVE_FROM_LOW),
            UNSIGNED_QUOTIENT => self.through_accumulator(instruction, DIVIDE | UNSIGNED, MOVE_FROM_LOW),
            SIGNED_REMAINDER => self.through_accumulator(instruction, DIVIDE, MOVE_FROM_HIGH),
            UNSIGNED_REMAINDER => self.through_accumulator(instruction, DIVIDE | UNSIGNED, MOVE_FROM_HIGH),
            FIND_GLOBAL_POINTER => {
                // The linker gives the distance from here, and the register holds the start, or the end of a sled there.
                let since_start = self.code.bytes.strip_prefix(SLED).unwrap_or(&self.code.bytes).len();
                let displacement = second.displaced(since_start as i64)?;
                self.halves(AT, displacement, [elf::R_MIPS_HI16, elf::R_MIPS_LO16])?;
                self.emit(ADDu, &[result], &[AT, first])
            }
            LOAD_GOT_ENTRY | GOT_ENTRY_ADDRESS => self.with_got_offset(instruction),
            LOCAL_ADDRESS => {
                let (high, low) = high_and_low(self.relocate(elf::R_MIPS_GOT16, second)?);
                self.emit(LW, &[result], &[first, i64::from(high as i16).into()])?;
                self.relocate(elf::R_MIPS_LO16, second)?;
                self.emit(ADDiu, &[result], &[result, low.into()])
            }
            THREAD_OFFSET => self.halves(result, first, [elf::R_MIPS_TLS_TPREL_HI16, elf::R_MIPS_TLS_TPREL_LO16]),
            BAL_BR => {
                let addend = self.relocate(elf::R_MIPS_PC16, first)?;
                self.branch(instruction, addend)
            }
            TLS_CALL => {
                self.emit(JALRPseudo, &[], &[CALLEE.into()])?;
                self.emit(NOP, &[], &[])
            }
            ATOMIC_SWAP_I32 | ATOMIC_LOAD_ADD_I32 | ATOMIC_LOAD_SUB_I32 | ATOMIC_CMP_SWAP_I32 => {
                self.atomic(instruction)
            }
            _ => self.word(word_of(instruction)?),
        }
    }

    fn word(&mut self, word: u32) -> Option<()> {
        self.code.bytes.extend(word.to_le_bytes());
        Some(())
    }

    fn emit(&mut self, opcode: Opcode, results: &[Operand], inputs: &[Operand]) -> Option<()> {
        self.word(word_of(&Instruction::new(opcode, results, inputs))?)
    }

    /// Relocates the next word, and gives the addend.
    fn relocate(&mut self, kind: elf::RelocationType, target: Operand) -> Option<i64> {
        let Operand::Symbol { symbol, offset, modifier } = target else { return None };
        match (modifier, offset) {
            (modifier::GOT_CALL, 0) => self.code.relocate_callee(relocation(kind), symbol),
            _ => self.code.relocate(relocation(kind), symbol, offset.into()),
        }
        Some(offset.into())
    }

    fn branch(&mut self, branch: &Instruction, distance: i64) -> Option<()> {
        self.word(word_of(branch)? | u32::from(((distance - 4) >> 2) as u16))
    }

    /// Ends in a jump that shares the branch's delay slot. If the condition fails, control skips to that slot.
    /// The link register finds the program counter, and waits in `$lo` meanwhile.
    fn far_branch(&mut self, branch: &Instruction, distance: i64) -> Option<()> {
        let start = self.code.bytes.len();
        if let Some(inverted) = Mips.inverted_branch(branch) {
            self.branch(&inverted, FAR_BRANCH.bytes.into())?;
        }
        let link = number(LINK)?;
        self.word(MOVE_TO_LOW | link << 21)?;
        let (high, low) = high_and_low(distance - (self.code.bytes.len() + 12 - start) as i64);
        self.emit(LUi, &[AT], &[high.into()])?;
        self.word(LINK_TO_NEXT)?;
        self.emit(ADDiu, &[AT], &[AT, low.into()])?;
        self.emit(ADDu, &[AT], &[AT, LINK.into()])?;
        self.word(MOVE_FROM_LOW | link << 11)?;
        self.emit(PseudoIndirectBranch, &[], &[AT])
    }

    fn constant(&mut self, register: Operand, constant: u32) -> Option<()> {
        let high = i64::from(constant >> 16);
        let low = i64::from(constant & 0xffff);
        if high != 0 {
            self.emit(LUi, &[register], &[high.into()])?;
        }
        match (high, low) {
            (1.., 0) => Some(()),
            _ => self.emit(ORi, &[register], &[if high == 0 { NOUGHT } else { register }, low.into()]),
        }
    }

    /// The register that holds a constant for a moment.
    fn scratch_constant(&mut self, constant: u32) -> Option<Operand> {
        if constant == 0 { Some(NOUGHT) } else { self.constant(AT, constant).map(|()| AT) }
    }

    fn float_constant(&mut self, instruction: &Instruction) -> Option<()> {
        let result = instruction.result(0);
        let bits = instruction.input(0).immediate()?;
        let low = self.scratch_constant(bits as u32)?;
        self.emit(MTC1, &[result], &[low])?;
        if instruction.opcode == LoadImmDoubleFGR {
            let high = self.scratch_constant((bits >> 32) as u32)?;
            self.emit(MTHC1_D32, &[result], &[result, high])?;
        }
        Some(())
    }

    fn through_accumulator(&mut self, instruction: &Instruction, operation: u32, fetch: u32) -> Option<()> {
        let field = |operand: Operand, at: u8| field_bits(Field::General(at), operand);
        self.word(operation | field(instruction.input(0), 21)? | field(instruction.input(1), 16)?)?;
        self.word(fetch | field(instruction.result(0), 11)?)
    }

    /// A `lui` and an `addiu`, each with its relocation.
    fn halves(&mut self, register: Operand, symbol: Operand, kinds: [elf::RelocationType; 2]) -> Option<()> {
        let (high, low) = high_and_low(self.relocate(kinds[0], symbol)?);
        self.emit(LUi, &[register], &[high.into()])?;
        self.relocate(kinds[1], symbol)?;
        self.emit(ADDiu, &[register], &[register, low.into()])
    }

    fn with_got_offset(&mut self, instruction: &Instruction) -> Option<()> {
        let entry @ Operand::Symbol { modifier, offset: 0, .. } = instruction.input(1) else { return None };
        let kind = match modifier {
            modifier::GOT => elf::R_MIPS_GOT16,
            modifier::GOT_CALL => elf::R_MIPS_CALL16,
            modifier::TLS_VARIABLE => elf::R_MIPS_TLS_GD,
            modifier::GOT_THREAD_OFFSET => elf::R_MIPS_TLS_GOTTPREL,
            _ => return None,
        };
        self.relocate(kind, entry)?;
        self.word(word_of(instruction)?)
    }

    /// A loop that starts again if another store came in between.
    fn atomic(&mut self, update: &Instruction) -> Option<()> {
        let start = self.code.bytes.len();
        let old = update.result(0);
        let address = update.input(0);
        let operand = update.input(1);
        self.emit(LL, &[old], &[address, 0.into()])?;
        match update.opcode {
            ATOMIC_LOAD_ADD_I32 => self.emit(ADDu, &[AT], &[old, operand])?,
            ATOMIC_LOAD_SUB_I32 => self.emit(SUBu, &[AT], &[old, operand])?,
            ATOMIC_SWAP_I32 => self.emit(OR, &[AT], &[operand, NOUGHT])?,
            _ => {
                self.branch(&Instruction::new(BNE, &[], &[old, operand]), 20)?;
                self.emit(OR, &[AT], &[update.input(2), NOUGHT])?;
            }
        }
        self.emit(SC, &[AT], &[AT, address, 0.into()])?;
        self.branch(&Instruction::new(BEQ, &[], &[AT, NOUGHT]), start as i64 - self.code.bytes.len() as i64)?;
        self.emit(NOP, &[], &[])
    }
}
