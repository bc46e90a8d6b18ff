//! Turns instructions into words. Each operand fills the field that its opcode declares, and a pseudo instruction
//! is a short sequence. Relocations have no addend of their own, so that goes in the field.

use clew_engine::{Fault, Instruction, Opcode, Operand, Register};
use clew_machine::compiled::MachineCode;
use clew_machine::{BranchForm, Encoding, Subtarget};
use object::elf;

use super::address::{MAX_SYMBOL_OFFSET, Mode, modifier};
use super::opcodes::*;
use super::registers::*;
use super::{Arm, relocation};

/// How far ahead of an instruction the program counter reads.
const PIPELINE_BYTES: i64 = 8;
pub(super) const NOP: u32 = 0xe320_f000;
const ADDS_OFFSET_BIT: u32 = 1 << 23;
const LOAD_EXCLUSIVE: u32 = 0x0190_0f9f;
const STORE_EXCLUSIVE: u32 = 0x0180_0f90;
const CLEAR_EXCLUSIVE: u32 = 0xf57f_f01f;

impl Encoding for Arm {
    fn encode(&self, instruction: &Instruction, _: &Subtarget, code: &mut MachineCode) -> Result<(), Fault> {
        encode(instruction, code).ok_or_else(|| {
            let message = format!("{} can't be encoded with these operands", instruction.opcode.info(OPCODES).name);
            Fault { is_internal: false, ..Fault::internal(message) }
        })
    }

    fn branch_forms(&self, _: &Instruction) -> &'static [BranchForm] {
        &[BranchForm { bytes: 4, reach: (PIPELINE_BYTES - (1 << 25), PIPELINE_BYTES + (1 << 25) - 4) }]
    }

    fn encode_branch(&self, branch: &Instruction, _: usize, distance: i64, bytes: &mut Vec<u8>) {
        let stated = if branch.opcode == Bcc { branch.input(1).immediate() } else { None };
        let test = stated.unwrap_or(FlagTest::Always as i64);
        bytes.extend(branch_word(test as u32, distance).to_le_bytes());
    }

    fn syntax(&self) -> &'static clew_machine::Syntax {
        &super::assembly::SYNTAX
    }

    fn encode_padding(&self, count: usize, bytes: &mut Vec<u8>) {
        bytes.resize(bytes.len() + count % 4, 0);
        for _ in 0..count / 4 {
            bytes.extend(NOP.to_le_bytes());
        }
    }
}

/// Gives `None` if an operand doesn't fit.
pub(super) fn encode(instruction: &Instruction, code: &mut MachineCode) -> Option<()> {
    Encoder { code }.any(instruction)
}

fn branch_word(test: u32, distance: i64) -> u32 {
    test << 28 | 0x0a00_0000 | branch_field(distance)
}

fn branch_field(distance: i64) -> u32 {
    ((distance - PIPELINE_BYTES) >> 2) as u32 & 0x00ff_ffff
}

/// The word of an instruction that is one, but for what a field marked `Other` or a list of registers adds.
fn word_of(instruction: &Instruction) -> Option<u32> {
    let row = TABLE.row(instruction.opcode)?;
    let details = &row.declaration.details;
    let results = details.operation.results.iter().copied().zip(instruction.results());
    let mut operands = results.chain(details.input_fields().zip(instruction.inputs()));
    operands.try_fold(details.bits, |word, (field, &operand)| Some(word | field_bits(field, operand, row.form)?))
}

#[inline]
fn field_bits(field: Field, operand: Operand, form: Form) -> Option<u32> {
    let unsigned =
        |bits: u8| operand.immediate().filter(|value| (0..1 << bits).contains(value)).map(|value| value as u32);
    let adds_unless = |subtracts: bool| if subtracts { 0 } else { ADDS_OFFSET_BIT };
    Some(match field {
        Field::Core(position) => core_number(operand.register()?)? << position,
        Field::Double(at) => double_bits(at, operand)?,
        Field::Float(at) if form == Form::D => double_bits(at, operand)?,
        Field::Single(FloatField(four, fifth)) | Field::Float(FloatField(four, fifth)) => {
            single_number(operand.register()?).map(|number| number >> 1 << four | (number & 1) << fifth)?
        }
        Field::Tied | Field::Loose(_) | Field::Other | Field::TestedFlags => 0,
        Field::Number(position, bits) => unsigned(bits)? << position,
        Field::RotatedByte => rotated_byte(operand.immediate()?)?,
        Field::Halfword => unsigned(16).map(|half| half >> 12 << 16 | half & 0xfff)?,
        Field::FloatByte => unsigned(8).map(|byte| byte >> 4 << 16 | byte & 0xf)?,
        Field::ClearedBits => {
            let cleared = !(operand.immediate()? as u32);
            let low = cleared.trailing_zeros();
            let high = cleared.checked_ilog2()?;
            (cleared.count_ones() == high - low + 1).then_some(high << 16 | low << 7)?
        }
        Field::ShiftByConstant => {
            Shift::of(unsigned(9)?.into()).map(|(shift, by)| shift.bits() | (by as u32 & 31) << 7)?
        }
        Field::ShiftByRegister => Shift::of(unsigned(3)?.into()).map(|(shift, _)| shift.bits())?,
        Field::WordOffset => {
            let offset = operand.immediate().filter(|&offset| Mode::Word.reaches(offset))?;
            adds_unless(offset < 0) | offset.unsigned_abs() as u32
        }
        Field::WordIndexShift => {
            let mode = unsigned(16)?;
            let (shift, _) = Shift::of((mode >> 13).into())?;
            adds_unless(mode & 1 << 12 != 0) | shift.bits() | (mode & 31) << 7
        }
        Field::HalfIndex if operand == Operand::None => 1 << 22,
        Field::HalfIndex => core_number(operand.register()?)?,
        Field::HalfOffset => unsigned(9).map(|mode| adds_unless(mode > 0xff) | (mode & 0xf0) << 4 | mode & 0xf)?,
        Field::FloatOffset => unsigned(9).map(|mode| adds_unless(mode > 0xff) | mode & 0xff)?,
        Field::Test => unsigned(4).filter(|&test| test <= FlagTest::Always as u32)? << 28,
        Field::SetFlags => u32::from(operand != Operand::None) << 20,
    })
}

fn double_bits(FloatField(position, _): FloatField, operand: Operand) -> Option<u32> {
    Some((single_number(operand.register()?)? / 2) << position)
}

/// The field of a push or pop that names its registers.
fn list_bits(instruction: &Instruction) -> Option<u32> {
    let extra = instruction.results().iter().skip(1).chain(instruction.inputs().iter().skip(3));
    let mut listed =
        extra.filter_map(|operand| if let Operand::Register(register) = *operand { Some(register) } else { None });
    if !matches!(instruction.opcode, VSTMDDB_UPD | VLDMDIA_UPD) {
        return listed.try_fold(0, |mask, register| Some(mask | 1 << core_number(register)?));
    }
    let first = single_number(listed.next()?)?;
    let words = listed.try_fold(2, |words, next| (single_number(next)? == first + words).then_some(words + 2))?;
    Some((first / 2) << 12 | words)
}

/// Appends words. Each method gives `None` if an operand doesn't fit.
struct Encoder<'code> {
    code: &'code mut MachineCode,
}

impl Encoder<'_> {
    fn any(&mut self, instruction: &Instruction) -> Option<()> {
        let result = instruction.result(0);
        let source = instruction.input(0);
        match instruction.opcode {
            STMDB_UPD | LDMIA_UPD | LDMIA_RET | VSTMDDB_UPD | VLDMDIA_UPD => {
                self.word(word_of(instruction)? | list_bits(instruction)?)
            }
            BL | TLS_CALL => self.call(instruction, elf::R_ARM_CALL),
            TAILJMPd => self.call(instruction, elf::R_ARM_JUMP24),
            MOVi32imm => match source {
                Operand::Immediate(constant) => self.constant(result, constant as u32),
                _ => self.halves(result, source, [(elf::R_ARM_MOVW_ABS_NC, 0), (elf::R_ARM_MOVT_ABS, 0)]),
            },
            MOV_ga_pcrel => {
                // The addition is two instructions after the first, and one after the second.
                let distances = [8, 4].map(|bytes| bytes + PIPELINE_BYTES);
                self.halves(
                    result,
                    source,
                    [(elf::R_ARM_MOVW_PREL_NC, distances[0]), (elf::R_ARM_MOVT_PREL, distances[1])],
                )?;
                self.emit(ADDrr, &[result], &[PROGRAM_COUNTER.into(), result])
            }
            MOVf32imm => self.float_word(result.register()?, source.immediate()? as u32),
            MOVf64imm => self.double_constant(result.register()?, source.immediate()?),
            LDRLIT_ga_abs | LDRLIT_ga_pcrel | LDRLIT_ga_pcrel_ldr => self.literal(instruction.opcode, result, source),
            ATOMIC_SWAP | ATOMIC_LOAD_ADD => self.update(instruction),
            CMP_SWAP | CMP_SWAP_64 => self.compare_exchange(instruction),
            ATOMIC_LOAD_64 => {
                self.load_exclusive(8, result, source)?;
                self.word(CLEAR_EXCLUSIVE)
            }
            COMPILER_BARRIER | JOIN_SINGLES | UPPER_SINGLE => None,
            _ => self.word(word_of(instruction)?),
        }
    }

    fn word(&mut self, word: u32) -> Option<()> {
        self.code.bytes.extend(word.to_le_bytes());
        Some(())
    }

    fn emit(&mut self, opcode: Opcode, results: &[Operand], inputs: &[Operand]) -> Option<()> {
        self.word(word_of(&instruction(opcode, results, inputs))?)
    }

    /// Relocates the next word, and gives the addend for it to hold.
    fn relocate(&mut self, kind: elf::RelocationType, target: Operand, less: i64) -> Option<i64> {
        let Operand::Symbol { symbol, offset, .. } = target else { return None };
        self.code.relocate(relocation(kind), symbol, i64::from(offset) - less);
        (offset.unsigned_abs() <= MAX_SYMBOL_OFFSET).then_some(i64::from(offset) - less)
    }

    fn call(&mut self, call: &Instruction, kind: elf::RelocationType) -> Option<()> {
        let addend = self.relocate(kind, call.input(0), PIPELINE_BYTES)?;
        self.word(word_of(call)? | branch_field(addend + PIPELINE_BYTES))
    }

    fn constant(&mut self, register: Operand, constant: u32) -> Option<()> {
        if is_immediate(constant.into()) {
            return self.emit(MOVi, &[register], &[i64::from(constant).into()]);
        }
        self.emit(MOVi16, &[register], &[i64::from(constant & 0xffff).into()])?;
        match constant >> 16 {
            0 => Some(()),
            top => self.emit(MOVTi16, &[register], &[register, i64::from(top).into()]),
        }
    }

    /// A `movw` and a `movt`, each with its relocation and what to take off the address.
    fn halves(
        &mut self,
        register: Operand,
        symbol: Operand,
        [(low_kind, low_less), (high_kind, high_less)]: [(elf::RelocationType, i64); 2],
    ) -> Option<()> {
        let addend = self.relocate(low_kind, symbol, low_less)?;
        self.emit(MOVi16, &[register], &[(addend & 0xffff).into()])?;
        let addend = self.relocate(high_kind, symbol, high_less)?;
        self.emit(MOVTi16, &[register], &[register, (addend & 0xffff).into()])
    }

    fn float_word(&mut self, single: Register, bits: u32) -> Option<()> {
        self.constant(SCRATCH.into(), bits)?;
        self.emit(VMOVSR, &[single.into()], &[SCRATCH.into()])
    }

    fn double_constant(&mut self, double: Register, bits: i64) -> Option<()> {
        let low = bits as u32;
        let high = (bits >> 32) as u32;
        if low == high {
            self.constant(SCRATCH.into(), low)?;
            return self.emit(VMOVDRR, &[double.into()], &[SCRATCH.into(), SCRATCH.into()]);
        }
        self.float_word(double.unit.view(4), low)?;
        self.float_word(upper_half(double.unit), high)
    }

    /// Loads a word that only a data relocation can state. The program counter points at it as it is added.
    fn literal(&mut self, opcode: Opcode, register: Operand, symbol: Operand) -> Option<()> {
        let kind = match symbol {
            Operand::Symbol { modifier: modifier::GOT, .. } => elf::R_ARM_GOT_PREL,
            Operand::Symbol { modifier: modifier::TLS_VARIABLE, .. } => elf::R_ARM_TLS_GD32,
            Operand::Symbol { modifier: modifier::GOT_THREAD_OFFSET, .. } => elf::R_ARM_TLS_IE32,
            Operand::Symbol { modifier: modifier::THREAD_OFFSET, .. } => elf::R_ARM_TLS_LE32,
            _ => return None,
        };
        let counter = PROGRAM_COUNTER.into();
        self.emit(LDRi12, &[register], &[counter, if opcode == LDRLIT_ga_abs { 0 } else { 4 }.into()])?;
        match opcode {
            LDRLIT_ga_pcrel => self.emit(ADDrr, &[register], &[counter, register])?,
            LDRLIT_ga_pcrel_ldr => self.emit(LDRrs, &[register], &[counter, register, 0.into()])?,
            _ => {}
        }
        self.word(branch_word(FlagTest::Always as u32, 8))?;
        let addend = self.relocate(kind, symbol, 0)?;
        self.word(addend as u32)
    }

    fn update(&mut self, update: &Instruction) -> Option<()> {
        let start = self.code.bytes.len();
        let old = update.result(0);
        let address = update.input(0);
        let mut new = update.input(1);
        let bytes = update.input(2).immediate()?;
        self.load_exclusive(bytes, old, address)?;
        if update.opcode == ATOMIC_LOAD_ADD {
            self.emit(ADDrr, &[update.result(1)], &[old, new])?;
            new = update.result(1);
        }
        self.store_or_retry(bytes, new, address, start)
    }

    fn compare_exchange(&mut self, exchange: &Instruction) -> Option<()> {
        let start = self.code.bytes.len();
        let old = exchange.result(0);
        let address = exchange.input(0);
        let (new, bytes) = match exchange.opcode {
            CMP_SWAP => (exchange.input(2), exchange.input(3).immediate()?),
            _ => (exchange.input(3), 8),
        };
        self.load_exclusive(bytes, old, address)?;
        self.emit(CMPrr, &[], &[old, exchange.input(1)])?;
        if bytes == 8 {
            self.word(word_of(&predicated(FlagTest::Equal, CMPrr, &[], &[exchange.result(1), exchange.input(2)]))?)?;
        }
        self.word(branch_word(FlagTest::NotEqual as u32, 16))?;
        self.store_or_retry(bytes, new, address, start)?;
        self.word(CLEAR_EXCLUSIVE)
    }

    fn load_exclusive(&mut self, bytes: i64, register: Operand, address: Operand) -> Option<()> {
        self.word(exclusive_word(LOAD_EXCLUSIVE, bytes, address)? | core_number(register.register()?)? << 12)
    }

    /// Three instructions, which go back to `start` if another store came in between.
    fn store_or_retry(&mut self, bytes: i64, register: Operand, address: Operand, start: usize) -> Option<()> {
        let registers = core_number(SCRATCH)? << 12 | core_number(register.register()?)?;
        self.word(exclusive_word(STORE_EXCLUSIVE, bytes, address)? | registers)?;
        self.emit(CMPri, &[], &[SCRATCH.into(), 0.into()])?;
        self.word(branch_word(FlagTest::NotEqual as u32, start as i64 - self.code.bytes.len() as i64))
    }
}

fn exclusive_word(bits: u32, bytes: i64, address: Operand) -> Option<u32> {
    let size = [4, 8, 1, 2].iter().position(|&size| size == bytes)? as u32;
    Some((FlagTest::Always as u32) << 28 | bits | size << 21 | core_number(address.register()?)? << 16)
}
