//! Instructions to bytes, in the shortest encoding of each.

use clew_engine::{Fault, Flags, Instruction, Operand, Register, Unit, sign_extend};
use clew_machine::compiled::{MachineCode, RelocationKind};
use clew_machine::{BranchForm, Encoding, PatchForms, Subtarget, Syntax};
use object::elf;

use super::address::{Memory, fits_8, fits_32, modifier};
use super::opcodes::*;
use super::registers::{BASE_POINTER, FS, RAX, RBP, RDI, RIP, RSI, RSP, ST, STACK_POINTER};
use super::{X86_64, relocation};

/// Lets an indirect call or jump land anywhere.
const NO_TRACK_PREFIX: u8 = 0x3E;

impl Encoding for X86_64 {
    fn encode(&self, instruction: &Instruction, subtarget: &Subtarget, code: &mut MachineCode) -> Result<(), Fault> {
        encode_with(instruction, subtarget.vector_bytes > 16, code).ok_or_else(|| {
            let name = instruction.opcode.info(&OPCODES).name;
            Fault::internal(format!("{name} has no encoding with the operands {:?}", instruction.operands()))
        })
    }

    fn branch_forms(&self, branch: &Instruction) -> &'static [BranchForm] {
        const fn form(bytes: u8, reach: i64) -> BranchForm {
            BranchForm { bytes, reach: (bytes as i64 - reach, bytes as i64 + reach - 1) }
        }
        const CONDITIONAL: &[BranchForm] = &[form(2, 1 << 7), form(6, 1 << 31)];
        const UNCONDITIONAL: &[BranchForm] = &[form(2, 1 << 7), form(5, 1 << 31)];
        if branch.opcode == JCC_1 { CONDITIONAL } else { UNCONDITIONAL }
    }

    fn encode_branch(&self, branch: &Instruction, form: usize, distance: i64, bytes: &mut Vec<u8>) {
        let from_end = (distance - i64::from(self.branch_forms(branch)[form].bytes)).to_le_bytes();
        match (FlagTest::of(branch.input(1)), form) {
            (Some(test), 0) => bytes.push(0x70 + test.0),
            (Some(test), _) => bytes.extend([0x0F, 0x80 + test.0]),
            (None, 0) => bytes.push(0xEB),
            (None, _) => bytes.push(0xE9),
        }
        bytes.extend_from_slice(&from_end[..if form == 0 { 1 } else { 4 }]);
    }

    fn trampoline_form(&self) -> Option<clew_machine::TrampolineForm> {
        // movabs $function, %r11; movabs $chain, %r10; jmp *%r11
        let code = b"\x49\xBB\0\0\0\0\0\0\0\0\x49\xBA\0\0\0\0\0\0\0\0\x49\xFF\xE3";
        Some(clew_machine::TrampolineForm { code, function_offset: 2, chain_offset: 12, needs_flush: false })
    }

    fn syntax(&self) -> &'static Syntax {
        &super::assembly::SYNTAX
    }

    fn patch_forms(&self) -> Option<PatchForms> {
        // movabs r11, address; call r11
        let call_address =
            |address: u64| Some([&[0x49, 0xBB], &address.to_le_bytes()[..], &[0x41, 0xFF, 0xD3]].concat());
        Some(PatchForms { direct_bytes: 5, call_address })
    }

    fn nop_bytes(&self) -> u32 {
        1
    }

    fn distance_to_stub(&self) -> Option<RelocationKind> {
        Some(relocation(elf::R_X86_64_PLT32))
    }

    fn encode_padding(&self, mut count: usize, bytes: &mut Vec<u8>) {
        const NOPS: [&[u8]; 10] = [
            &[0x90],
            &[0x66, 0x90],
            &[0x0F, 0x1F, 0x00],
            &[0x0F, 0x1F, 0x40, 0],
            &[0x0F, 0x1F, 0x44, 0, 0],
            &[0x66, 0x0F, 0x1F, 0x44, 0, 0],
            &[0x0F, 0x1F, 0x80, 0, 0, 0, 0],
            &[0x0F, 0x1F, 0x84, 0, 0, 0, 0, 0],
            &[0x66, 0x0F, 0x1F, 0x84, 0, 0, 0, 0, 0],
            &[0x66, 0x2E, 0x0F, 0x1F, 0x84, 0, 0, 0, 0, 0],
        ];
        while count > 0 {
            let nop = NOPS[count.min(NOPS.len()) - 1];
            bytes.extend_from_slice(nop);
            count -= nop.len();
        }
    }
}

/// An operand that ModRM can name.
#[derive(Clone, Copy)]
enum Place {
    Absent,
    Register(Register),
    Memory(Memory),
}

/// An instruction sorted into the fields of its encoding.
struct Fields {
    code: u16,
    /// What goes in the middle of ModRM, if there is one: a digit, or the number of `register`.
    middle: Option<u8>,
    register: Place,
    /// What ModRM's r/m names, or else the register that is added to the code.
    place: Place,
    immediate: Operand,
    immediate_bytes: u8,
    /// The number of the further register that a VEX prefix names, if there is such a prefix.
    vex: Option<u8>,
}

/// Appends an instruction. `None` means that its operands don't suit its opcode.
pub(super) fn encode(instruction: &Instruction, code: &mut MachineCode) -> Option<()> {
    encode_with(instruction, false, code)
}

/// With AVX, all of SSE gets a VEX prefix: the old forms would wait for the upper halves of their registers.
pub(super) fn encode_with(instruction: &Instruction, has_avx: bool, code: &mut MachineCode) -> Option<()> {
    let row = TABLE.row(instruction.opcode)?;
    let Details { operation, layout } = &row.declaration.details;
    let (first, second, immediate) = operands(instruction, row.form, operation)?;
    let (number, register, place, digit) = match (*layout, second) {
        (Layout::Nothing, _) => return Some(()),
        (Layout::ThreadLocalCall, _) => return encode_thread_local_call(instruction, code),
        (Layout::TrapWithKind, _) => return encode_trap_with_kind(immediate, code),
        (Layout::HalfOfZmm { is_joining }, _) => {
            return super::zmm_arguments::encode(is_joining, immediate, &mut code.bytes);
        }
        (Layout::Probes, _) => return encode_probes(instruction.input(0), immediate, code),
        (Layout::ExchangeAroundBase, _) => return encode_exchange_around_base(code),
        (Layout::Alone(number) | Layout::InCode(number), _) => (number, Place::Absent, first, None),
        (Layout::Digit(number, digit), _) => (number, Place::Absent, first, Some(digit)),
        (Layout::Load(number), Place::Absent) => (number, first, first, None),
        (Layout::Load(number), _) => (number, first, second, None),
        (Layout::Store(number), _) => (number, second, first, None),
    };
    let middle = if let Place::Register(register) = register { Some(low_bits(register)) } else { digit };
    let mut fields = Fields { code: number, middle, register, place, immediate, immediate_bytes: 0, vex: None };
    if operation.vex == Vex::Always || has_avx && operation.vex == Vex::Optional {
        fields.add_vex(instruction, row.form, operation, *layout)?;
    }
    fields.choose_immediate(operation)?;
    if operation.size == 1 {
        fields.code &= !1;
    }
    if instruction.flags.contains(Flags::NO_TRACK) && matches!(layout, Layout::Digit(0xFF, 2 | 4)) {
        code.bytes.push(NO_TRACK_PREFIX);
    }
    fields.write(operation, code)
}

/// The first operand, the second, and the immediate.
fn operands(instruction: &Instruction, form: Form, operation: &Operation) -> Option<(Place, Place, Operand)> {
    let register = |operand: Operand| {
        operand.register().filter(|register| register.unit.0 < 32 || ST.contains(register)).map(Place::Register)
    };
    let memory = |input| Memory::of(instruction, input).map(Place::Memory);
    let (first, next) = match (form, operation.access) {
        (Form::Bare | Form::I, _) => (Place::Absent, 0),
        (Form::M | Form::MR | Form::MI, _) => (memory(0)?, Memory::INPUTS),
        (_, Access::Read) => (register(instruction.input(0))?, 1),
        (_, Access::Update)
            if (operation.vex != Vex::Always || operation.accumulates)
                && instruction.result(0).register()?.unit != instruction.input(0).register()?.unit =>
        {
            return None;
        }
        _ => (register(instruction.result(0))?, operation.second_input()),
    };
    let (second, next) = match form {
        Form::RR | Form::MR => (register(instruction.input(next))?, next + 1),
        Form::RM => (memory(next)?, next + Memory::INPUTS),
        _ => (Place::Absent, next),
    };
    let has_immediate = operation.has_trailing_input || matches!(form, Form::I | Form::RI | Form::MI);
    match instruction.input(next) {
        _ if !has_immediate => Some((first, second, Operand::None)),
        Operand::None => None,
        immediate => Some((first, second, immediate)),
    }
}

impl Fields {
    /// Settles which register the VEX prefix names. One that names none names register 0.
    fn add_vex(&mut self, instruction: &Instruction, form: Form, operation: &Operation, layout: Layout) -> Option<()> {
        // These write the low lane, and take the others from that register.
        let is_scalar = matches!(
            (operation.prefix, self.code),
            (0xF2 | 0xF3, 0x0F2A | 0x0F51..=0x0F53 | 0x0F5A) | (_, 0x3A0A | 0x3A0B)
        );
        let named = match (operation.access, layout) {
            (Access::Update, Layout::Digit(..)) => {
                self.place = Place::Register(instruction.input(0).register()?);
                instruction.result(0)
            }
            (Access::Update, _) => instruction.input(operation.second_input() - 1),
            (Access::Write, _) if is_scalar || form == Form::R => instruction.result(0),
            _ => RAX.view(8).into(),
        };
        self.vex = Some(named.register()?.unit.0 & 15);
        if operation.immediate == Immediate::Register {
            self.immediate = i64::from((self.immediate.register()?.unit.0 & 15) << 4).into();
            self.immediate_bytes = 1;
        }
        Some(())
    }

    /// It holds what the other prefixes and the escape bytes would.
    fn write_vex(&self, register: u8, operation: &Operation, bytes: &mut Vec<u8>) -> Option<()> {
        let rex = self.rex(operation).unwrap_or(0);
        let map = [0x0F, 0x38, 0x3A].iter().position(|&escape| escape == self.code >> 8)? as u8 + 1;
        let prefix = [0, 0x66, 0xF3, 0xF2].iter().position(|&prefix| prefix == operation.prefix)? as u8;
        let last = (!register & 15) << 3 | u8::from(operation.register_bytes.contains(&32)) << 2 | prefix;
        if map == 1 && rex & 0b1011 == 0 {
            bytes.extend([0xC5, (!rex & 4) << 5 | last]);
        } else {
            bytes.extend([0xC4, (!rex & 7) << 5 | map, (rex & 8) << 4 | last]);
        }
        Some(())
    }

    /// Settles the size of the immediate, and the code that goes with it.
    fn choose_immediate(&mut self, operation: &Operation) -> Option<()> {
        if let Operand::Immediate(value) = &mut self.immediate {
            let is_widened = operation.size == 8 && operation.immediate != Immediate::Bytes(8);
            if is_widened && !fits_32(*value) {
                return None;
            }
            *value = sign_extend(*value, u32::from(operation.size) * 8);
        }
        match (operation.immediate, self.immediate) {
            (Immediate::Suffix(byte), _) => {
                self.immediate = i64::from(byte).into();
                self.immediate_bytes = 1;
            }
            (Immediate::Omitted | Immediate::Register, _) | (_, Operand::None) => {}
            (Immediate::Condition, test) => self.code += u16::from(FlagTest::of(test)?.0),
            (Immediate::Count, Operand::Immediate(1)) => self.code += 0x10,
            (Immediate::Count, _) => self.immediate_bytes = 1,
            (Immediate::Relative, _) => self.immediate_bytes = 4,
            (Immediate::Shrinking(_), Operand::Immediate(value)) if fits_8(value) => {
                self.code |= 2;
                self.immediate_bytes = 1;
            }
            (Immediate::Shrinking(bytes) | Immediate::Bytes(bytes), _) => {
                self.immediate_bytes = bytes;
                if let (Some(code), Place::Register(Register { unit: RAX, .. })) =
                    (operation.accumulator_code, self.place)
                {
                    self.code = code.into();
                    self.middle = None;
                    self.place = Place::Absent;
                }
            }
        }
        Some(())
    }

    /// Appends the prefixes for the segment, the operand size, SSE or `lock`, and REX.
    fn write_prefixes(&self, operation: &Operation, bytes: &mut Vec<u8>) -> Option<()> {
        match self.place {
            Place::Memory(Memory { segment: Operand::Register(FS), .. }) => bytes.push(0x64),
            Place::Memory(Memory { segment, .. }) if segment != Operand::None => return None,
            _ => {}
        }
        if let Some(register) = self.vex {
            return self.write_vex(register, operation, bytes);
        }
        if operation.size == 2 {
            bytes.push(0x66);
        }
        if operation.prefix != 0 {
            bytes.push(operation.prefix);
        }
        if let Some(rex) = self.rex(operation) {
            // Under that prefix, the numbers of `ah` to `bh` mean other registers.
            let is_high_byte = |place| matches!(place, Place::Register(Register { offset: 1, .. }));
            if is_high_byte(self.register) || is_high_byte(self.place) {
                return None;
            }
            bytes.push(rex);
        }
        Some(())
    }

    fn write(&self, operation: &Operation, code: &mut MachineCode) -> Option<()> {
        let bytes = &mut code.bytes;
        self.write_prefixes(operation, bytes)?;
        let [escape, last] = self.code.to_be_bytes();
        if escape > 0x0F && self.vex.is_none() {
            bytes.push(0x0F);
        }
        if escape != 0 && self.vex.is_none() {
            bytes.push(escape);
        }
        match (self.middle, self.place) {
            (None, Place::Register(register)) => bytes.push(last + low_bits(register)),
            (Some(middle), Place::Register(register)) => bytes.extend([last, triple(3, middle, low_bits(register))]),
            (Some(middle), Place::Memory(memory)) => {
                bytes.push(last);
                self.write_memory(middle, memory, operation, code)?;
            }
            _ => bytes.push(last),
        }
        self.write_immediate(operation, code)
    }

    /// The prefix that selects 64 bits, the upper eight registers, or the low bytes of `rsp` to `rdi`.
    fn rex(&self, operation: &Operation) -> Option<u8> {
        let is_upper = |operand: Operand| operand.register().map_or(0, |register| register.unit.0 >> 3 & 1);
        let bits = |place, shift: u8| match place {
            Place::Register(Register { unit, bytes: 1, .. }) if (4..8).contains(&unit.0) => 0x40,
            Place::Register(register) => is_upper(register.into()) << shift,
            Place::Memory(memory) => is_upper(memory.index) << 1 | is_upper(memory.base),
            Place::Absent => 0,
        };
        let rex = u8::from(operation.size == 8) << 3 | bits(self.register, 2) | bits(self.place, 0);
        (rex != 0).then_some(0x40 | rex)
    }

    fn write_memory(&self, middle: u8, memory: Memory, operation: &Operation, code: &mut MachineCode) -> Option<()> {
        // In r/m, `rsp` calls for a SIB byte and a bare `rbp` means `rip`; in SIB they mean no index and no base.
        let [Unit(with_sib), Unit(without_base)] = [RSP, RBP];
        if memory.base == Operand::Register(RIP) {
            if memory.index != Operand::None {
                return None;
            }
            code.bytes.push(triple(0, middle, without_base));
            return self.write_displacement(memory, operation, code);
        }
        let number = |operand: Operand| match operand {
            Operand::None => Some(None),
            _ => operand.register().filter(|register| register.unit.0 < 16).map(|register| Some(register.unit.0)),
        };
        let base = number(memory.base)?;
        let index = number(memory.index).filter(|&index| index != Some(RSP.0))?;
        let mode = match (base, memory.displacement) {
            (None, _) => 0,
            (Some(base), Operand::Immediate(0)) if base & 7 != without_base => 0,
            (_, Operand::Immediate(offset)) if fits_8(offset) => 1,
            _ => 2,
        };
        match base {
            Some(base) if index.is_none() && base & 7 != with_sib => code.bytes.push(triple(mode, middle, base)),
            _ => {
                let scale = [1, 2, 4, 8].iter().position(|&scale| scale == memory.scale)? as u8;
                let sib = triple(scale, index.unwrap_or(with_sib), base.unwrap_or(without_base));
                code.bytes.extend([triple(mode, middle, with_sib), sib]);
            }
        }
        match mode {
            0 if base.is_some() => {}
            1 => code.bytes.push(memory.displacement.immediate()? as u8),
            _ => self.write_displacement(memory, operation, code)?,
        }
        Some(())
    }

    fn write_displacement(&self, memory: Memory, operation: &Operation, code: &mut MachineCode) -> Option<()> {
        let Operand::Symbol { modifier, .. } = memory.displacement else {
            code.bytes.extend(i32::try_from(memory.displacement.immediate()?).ok()?.to_le_bytes());
            return Some(());
        };
        let is_relative = memory.base == Operand::Register(RIP);
        let kind = match (modifier, is_relative) {
            (0, true) => elf::R_X86_64_PC32,
            (0, false) => elf::R_X86_64_32S,
            // The linker may rewrite these two to do without the GOT.
            (modifier::GOT, true) if self.code == 0x8B && operation.size == 8 => elf::R_X86_64_REX_GOTPCRELX,
            (modifier::GOT, true) if self.code == 0xFF && operation.size == 0 => elf::R_X86_64_GOTPCRELX,
            (modifier::GOT, true) => elf::R_X86_64_GOTPCREL,
            (modifier::GOT_THREAD_OFFSET, true) => elf::R_X86_64_GOTTPOFF,
            (modifier::THREAD_OFFSET, false) => elf::R_X86_64_TPOFF32,
            (modifier::MODULE_OFFSET, false) => elf::R_X86_64_DTPOFF32,
            _ => return None,
        };
        let to_end = if is_relative { 4 + i64::from(self.immediate_bytes) } else { 0 };
        write_symbol(memory.displacement, kind, -to_end, code)
    }

    fn write_immediate(&self, operation: &Operation, code: &mut MachineCode) -> Option<()> {
        match (self.immediate, self.immediate_bytes) {
            (_, 0) => Some(()),
            (callee, _) if operation.immediate == Immediate::Relative => {
                write_symbol(callee, elf::R_X86_64_PLT32, -4, code)
            }
            (Operand::Immediate(value), bytes) => {
                code.bytes.extend_from_slice(&value.to_le_bytes()[..usize::from(bytes)]);
                Some(())
            }
            (symbol @ Operand::Symbol { modifier: 0, .. }, 4) => {
                write_symbol(symbol, if operation.size == 8 { elf::R_X86_64_32S } else { elf::R_X86_64_32 }, 0, code)
            }
            _ => None,
        }
    }
}

/// The part of a register's number that isn't in the REX prefix.
fn low_bits(register: Register) -> u8 {
    (register.unit.0 + 4 * register.offset) & 7
}

/// A ModRM or SIB byte.
fn triple(top: u8, middle: u8, bottom: u8) -> u8 {
    top << 6 | (middle & 7) << 3 | bottom & 7
}

/// Appends four bytes for the linker to fill in.
fn write_symbol(operand: Operand, kind: elf::RelocationType, bias: i64, code: &mut MachineCode) -> Option<()> {
    let Operand::Symbol { symbol, offset, .. } = operand else { return None };
    code.relocate(relocation(kind), symbol, i64::from(offset) + bias);
    code.bytes.extend([0; 4]);
    Some(())
}

fn encode_trap_with_kind(kind: Operand, code: &mut MachineCode) -> Option<()> {
    const UD1_WITH_SHORT_ADDRESS: [u8; 3] = [0x67, 0x0F, 0xB9];
    let kind = u8::try_from(kind.immediate()?).ok()?;
    code.bytes.extend(UD1_WITH_SHORT_ADDRESS);
    match kind {
        0 => code.bytes.push(triple(0, 0, 0)),
        1..0x80 => code.bytes.extend([triple(1, 0, 0), kind]),
        _ => code.bytes.extend([triple(2, 0, 0), kind, 0, 0, 0]),
    }
    Some(())
}

fn encode_probes(limit: Operand, step: Operand, code: &mut MachineCode) -> Option<()> {
    const JUMP_IF_ABOVE: u8 = 0x77;
    let start = code.bytes.len();
    let pointer = STACK_POINTER.into();
    let touch = Memory::at(pointer, 0).instruction(TEST64mr, &[], &[], &[pointer]);
    encode(&touch, code)?;
    encode(&Instruction::new(SUB64ri32, &[pointer], &[pointer, step]), code)?;
    encode(&Instruction::new(CMP64rr, &[], &[pointer, limit]), code)?;
    code.bytes.extend([JUMP_IF_ABOVE, start.wrapping_sub(code.bytes.len() + 2) as u8]);
    encode(&Instruction::new(MOV64rr, &[pointer], &[limit]), code)?;
    encode(&touch, code)
}

fn encode_exchange_around_base(code: &mut MachineCode) -> Option<()> {
    let base = BASE_POINTER.into();
    let swap = Instruction::new(XCHG64rr, &[base], &[base, RSI.view(8).into()]);
    encode(&swap, code)?;
    encode(&Memory::at(RDI.view(8).into(), 0).instruction(LCMPXCHG16B, &[], &[], &[]), code)?;
    encode(&swap, code)
}

/// `lea rdi, [rip + variable]; call __tls_get_addr`. The idle prefixes leave the linker room for a cheaper model.
fn encode_thread_local_call(instruction: &Instruction, code: &mut MachineCode) -> Option<()> {
    let (lea, kind, call): (&[u8], _, &[u8]) = match instruction.opcode {
        TLS_addr64 => (&[0x66, 0x48, 0x8D, 0x3D], elf::R_X86_64_TLSGD, &[0x66, 0x66, 0x48, 0xE8]),
        _ => (&[0x48, 0x8D, 0x3D], elf::R_X86_64_TLSLD, &[0xE8]),
    };
    code.bytes.extend_from_slice(lea);
    write_symbol(instruction.input(Memory::DISPLACEMENT), kind, -4, code)?;
    code.bytes.extend_from_slice(call);
    write_symbol(instruction.input(Memory::INPUTS), elf::R_X86_64_PLT32, -4, code)
}
