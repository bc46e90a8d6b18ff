//! Finds the shortest encoding that a mnemonic and its operands allow.

use clew_engine::{sign_extend, zero_extend};
use clew_machine::Refusal;
use clew_machine::assembler::words::take_word;
use clew_machine::assembler::{Assembler, Value};
use iced_x86::{
    Code, ConstantOffsets, Encoder, EncodingKind, Instruction, MemorySize, OpCodeOperandKind, OpKind, Register,
};
use object::elf;

use super::super::relocation;
use super::arguments::{Argument, Decorations, Memory, parse};
use super::mnemonics::{Reading, readings};

const PREFIXES: [(&str, u8); 16] = [
    ("lock", 0xF0),
    ("rep", 0xF3),
    ("repe", 0xF3),
    ("repz", 0xF3),
    ("xrelease", 0xF3),
    ("repne", 0xF2),
    ("repnz", 0xF2),
    ("xacquire", 0xF2),
    ("bnd", 0xF2),
    ("notrack", 0x3E),
    ("ds", 0x3E),
    ("cs", 0x2E),
    ("fs", 0x64),
    ("data16", 0x66),
    ("addr32", 0x67),
    ("rex64", 0x48),
];

/// An instruction as it is written, but for its mnemonic.
#[derive(Clone, Copy)]
struct Request<'text> {
    reading: &'text Reading,
    arguments: &'text [Argument],
    decorations: Decorations,
    /// What a word in braces before the mnemonic asks for.
    encoding: Option<EncodingKind>,
    is_long: bool,
}

/// One of iced's codes, as it is being given its operands.
struct Candidate {
    instruction: Instruction,
    /// What the linker must put in the displacement, and in the immediate.
    displacement: Option<Value>,
    immediate: Option<Value>,
    /// Whether each of those counts from the end of the instruction.
    is_relative: [bool; 2],
    has_memory: bool,
}

struct Encoded {
    candidate: Candidate,
    bytes: Vec<u8>,
    offsets: ConstantOffsets,
}

pub(super) fn assemble(assembler: &mut Assembler, mnemonic: &str, mut text: &str) -> Result<(), Refusal> {
    let mut mnemonic = mnemonic.to_owned();
    let (mut encoding, mut is_long) = (None, assembler.is_impatient());
    loop {
        if let Some(&(_, prefix)) = PREFIXES.iter().find(|(name, _)| *name == mnemonic) {
            assembler.emit(&[prefix]);
            if text.trim().is_empty() {
                return Ok(());
            }
        } else if mnemonic.is_empty() {
            let (request, rest) =
                text.trim_start().strip_prefix('{').and_then(|rest| rest.split_once('}')).ok_or(Refusal::Mnemonic)?;
            match request {
                "vex" | "vex2" | "vex3" => encoding = Some(EncodingKind::VEX),
                "evex" => encoding = Some(EncodingKind::EVEX),
                "disp32" => is_long = true,
                _ => return Err(Refusal::Mnemonic),
            }
            text = rest;
        } else {
            break;
        }
        mnemonic = take_word(&mut text);
    }
    let readings = readings(&mnemonic, assembler.mode.is_intel);
    if readings.is_empty() {
        return Err(Refusal::Mnemonic);
    }
    let (mut written, decorations) = parse(assembler, text).ok_or(Refusal::Operands)?;
    match (&*mnemonic, &written[..]) {
        ("enter" | "enterq", _) if !assembler.mode.is_intel => written.reverse(),
        ("int", [Argument::Immediate(number) | Argument::Bare(number)]) if number.constant() == Some(3) => {
            assembler.emit(&[0xCC]);
            return Ok(());
        }
        // The short form of this one is `nop`, which doesn't clear the upper half.
        ("xchg" | "xchgl", [Argument::Register(Register::EAX), Argument::Register(Register::EAX)]) => {
            assembler.emit(&[0x87, 0xC0]);
            return Ok(());
        }
        (_, [Argument::Register(first), Argument::Register(second)]) if mnemonic.starts_with("xchg") => {
            let is_accumulator = |register: &Register| matches!(register, Register::AX | Register::EAX | Register::RAX);
            if is_accumulator(first) || !is_accumulator(second) {
                written.reverse();
            }
        }
        _ => {}
    }
    for reading in readings {
        let reading = &if assembler.mode.is_intel { reading } else { reading.unswapped(&written) };
        for arguments in &reading.spellings(&written) {
            if let Some(best) = shortest(assembler, Request { reading, arguments, decorations, encoding, is_long }) {
                return best.emit(assembler).ok_or(Refusal::Operands);
            }
        }
    }
    Err(Refusal::Operands)
}

/// `None` if there is no encoding, or if the operands leave their size open.
fn shortest(assembler: &Assembler, request: Request) -> Option<Encoded> {
    let encoded = |&code: &Code| Candidate::new(assembler, code, request)?.encode(assembler, request.is_long);
    let mut all: Vec<Encoded> = request.reading.codes().iter().filter_map(encoded).collect();
    let code_of = |encoded: &Encoded| encoded.candidate.instruction.code();
    // The stack and branches work on eight bytes unless they are told otherwise.
    if all.iter().any(|encoded| {
        code_of(encoded).op_code().default_op_size64() && code_of(encoded).op_code().operand_size() == 64
    }) {
        all.retain(|encoded| code_of(encoded).op_code().operand_size() == 64);
    }
    // The state of the x87 unit has a short form too, from 16-bit days.
    if request.reading.stem.starts_with('f') {
        all.retain(|encoded| code_of(encoded).op_code().operand_size() != 16);
    }
    // A few instructions came with AVX-512 first, and mean that.
    let came_late = ["vpdp", "vpmadd52", "vcvtneps2bf16"].iter().any(|start| request.reading.stem.starts_with(start));
    let is_second_choice = |encoded: &Encoded| (code_of(encoded).encoding() == EncodingKind::EVEX) != came_late;
    all.sort_by_key(|encoded| (is_second_choice(encoded), encoded.bytes.len()));
    let size =
        |encoded: &Encoded| encoded.candidate.has_memory.then(|| encoded.candidate.instruction.memory_size().size());
    let is_settled = all.iter().all(|other| size(other) == size(&all[0]));
    all.into_iter().next().filter(|_| is_settled)
}

impl Candidate {
    fn new(assembler: &Assembler, code: Code, request: Request) -> Option<Self> {
        let kinds = code.op_code().op_kinds();
        let mut instruction = Instruction::default();
        instruction.set_code(code);
        let mut candidate =
            Self { instruction, displacement: None, immediate: None, is_relative: [false; 2], has_memory: false };
        let is_string = kinds.iter().any(|&kind| implied_kind(kind).is_some());
        // An operation on strings may leave out all its operands, and `maskmovq` must leave out its first.
        let mut arguments = request.arguments.iter();
        let are_all_written = request.arguments.len() == kinds.len();
        for (operand, &kind) in (0..).zip(kinds) {
            match implied_kind(kind) {
                Some(implied)
                    if !are_all_written
                        || matches!(arguments.next()?, Argument::Memory(memory) if memory.base.is_gpr64() && !matches!(memory.segment, Register::FS | Register::GS)) =>
                {
                    candidate.instruction.set_op_kind(operand, implied);
                }
                Some(_) => return None,
                None if is_string && request.arguments.is_empty() => {
                    candidate.set_register(operand, kind, fixed_register(kind)?)?
                }
                None => candidate.set_operand(assembler, (operand, kind), *arguments.next()?, request.reading)?,
            }
        }
        let has_encoding = request.encoding.is_none_or(|wanted| wanted == code.encoding());
        candidate.decorate(request.decorations)?;
        (arguments.next().is_none() && has_encoding && candidate.has_sizes(request)).then_some(candidate)
    }

    fn set_operand(
        &mut self,
        assembler: &Assembler,
        (operand, kind): (u32, OpCodeOperandKind),
        argument: Argument,
        reading: &Reading,
    ) -> Option<()> {
        use OpCodeOperandKind::*;
        let is_intel = assembler.mode.is_intel;
        match (kind, argument) {
            (_, Argument::Register(register)) => self.set_register(operand, kind, register),
            (br64_1 | br64_4 | xbegin_4, Argument::Bare(target)) => {
                self.instruction.set_op_kind(operand, OpKind::NearBranch64);
                (self.immediate, self.is_relative[1]) = (Some(target), true);
                Some(())
            }
            (_, Argument::Immediate(value)) => self.set_immediate((operand, kind), value, reading.is_absolute),
            (_, Argument::Bare(value)) if is_intel && value.base.is_none() => {
                self.set_immediate((operand, kind), value, reading.is_absolute)
            }
            // Without a `*` it is no memory to jump through.
            (_, Argument::Bare(_)) if matches!(&*reading.stem, "jmp" | "call") => Option::None,
            (_, Argument::Bare(displacement)) => self.set_memory(
                (operand, kind),
                Memory { scale: 1, displacement, ..Memory::default() },
                reading.is_absolute,
            ),
            (_, Argument::Memory(memory)) => self.set_memory((operand, kind), memory, reading.is_absolute),
        }
    }

    /// The encoder checks its class.
    fn set_register(&mut self, operand: u32, kind: OpCodeOperandKind, register: Register) -> Option<()> {
        if fixed_register(kind).is_some_and(|fixed| fixed != register) || operand >= 4 {
            return None;
        }
        self.instruction.set_op_kind(operand, OpKind::Register);
        self.instruction.set_op_register(operand, register);
        Some(())
    }

    fn set_immediate(
        &mut self,
        (operand, kind): (u32, OpCodeOperandKind),
        value: Value,
        is_absolute: bool,
    ) -> Option<()> {
        use OpCodeOperandKind::*;
        let is_second =
            operand > 0 && matches!(self.instruction.op_kind(operand - 1), OpKind::Immediate8 | OpKind::Immediate16);
        // The bits that the instruction holds, and those that it extends them to.
        let (op_kind, held, used) = match kind {
            imm8 if is_second => (OpKind::Immediate8_2nd, 8, 8),
            imm8 | imm8_const_1 => (OpKind::Immediate8, 8, 8),
            imm8sex16 => (OpKind::Immediate8to16, 8, 16),
            imm8sex32 => (OpKind::Immediate8to32, 8, 32),
            imm8sex64 => (OpKind::Immediate8to64, 8, 64),
            imm16 => (OpKind::Immediate16, 16, 16),
            imm32 => (OpKind::Immediate32, 32, 32),
            imm32sex64 => (OpKind::Immediate32to64, 32, 64),
            imm64 => (OpKind::Immediate64, 64, 64),
            _ => return Option::None,
        };
        let number = value.constant().unwrap_or(0);
        let fits = [sign_extend(number, used), zero_extend(number, used)].contains(&number)
            && sign_extend(number, used) == sign_extend(number, held);
        if !fits || is_absolute && held != 64 || value.constant().is_none() && held < 32 {
            return Option::None;
        }
        self.immediate = Some(value).filter(|value| value.constant().is_none());
        self.instruction.set_op_kind(operand, op_kind);
        self.instruction.try_set_immediate_i64(operand, number).ok()
    }

    fn set_memory(
        &mut self,
        (operand, kind): (u32, OpCodeOperandKind),
        memory: Memory,
        is_absolute: bool,
    ) -> Option<()> {
        let Memory { segment, base, index, scale, displacement, .. } = memory;
        let size = self.instruction.code().op_code().memory_size();
        let is_far = matches!(size, MemorySize::SegPtr16 | MemorySize::SegPtr32 | MemorySize::SegPtr64);
        let is_short = base.is_gpr32() || index.is_gpr32();
        let number = displacement.constant().unwrap_or(0);
        let number = if is_short && u32::try_from(number).is_ok() { sign_extend(number, 32) } else { number };
        if is_absolute != (kind == OpCodeOperandKind::mem_offs)
            || is_far
            || operand >= 4
            || !matches!(scale, 1 | 2 | 4 | 8)
        {
            return None;
        }
        let is_address = |register: Register| register == Register::None || register.is_gpr32() || register.is_gpr64();
        let is_mixed = base.is_gpr() && index.is_gpr() && base.size() != index.size();
        if is_mixed
            || !(is_address(base) || base == Register::RIP && index == Register::None)
            || !(is_address(index) || index.is_vector_register())
        {
            return None;
        }
        if !is_absolute && i32::try_from(number).is_err() || displacement.less.is_some() {
            return None;
        }
        self.displacement = Some(displacement).filter(|value| value.constant().is_none() || base == Register::RIP);
        self.is_relative[0] = base == Register::RIP && displacement.constant().is_none();
        self.has_memory = true;
        let full = if is_short { 4 } else { 8 };
        let is_lone_register = base != Register::None && self.displacement.is_none();
        let instruction = &mut self.instruction;
        instruction.set_op_kind(operand, OpKind::Memory);
        instruction.set_segment_prefix(segment);
        instruction.set_memory_base(base);
        instruction.set_memory_index(index);
        instruction.set_memory_index_scale(scale);
        instruction.set_memory_displacement64(if base == Register::RIP { 0 } else { number as u64 });
        instruction.set_memory_displ_size(if is_lone_register { u32::from(number != 0) } else { full });
        Some(())
    }

    fn decorate(&mut self, decorations: Decorations) -> Option<()> {
        let Decorations { mask, zeroes, copies, rounding, suppresses_exceptions } = decorations;
        let facts = self.instruction.code().op_code();
        if decorations != Decorations::default() && facts.encoding() != EncodingKind::EVEX {
            return None;
        }
        self.instruction.set_op_mask(mask);
        self.instruction.set_zeroing_masking(zeroes);
        self.instruction.set_is_broadcast(copies.is_some());
        self.instruction.set_rounding_control(rounding);
        self.instruction.set_suppress_all_exceptions(suppresses_exceptions);
        let fills = |copies: usize| {
            copies.checked_mul(facts.broadcast_memory_size().size()) == Some(facts.memory_size().size())
        };
        copies.is_none_or(fills).then_some(())
    }

    /// Whether it works on as many bytes as the suffixes and the memory operand say.
    fn has_sizes(&self, request: Request) -> bool {
        let instruction = &self.instruction;
        let facts = instruction.code().op_code();
        let in_memory = instruction.memory_size().size();
        let size_of = |operand: u32| match instruction.op_kind(operand) {
            OpKind::Register => instruction.op_register(operand).size(),
            _ => in_memory,
        };
        let is_stated = |argument: &Argument| match argument {
            Argument::Memory(Memory { size: Some(size), .. }) => *size == in_memory || in_memory == 0,
            _ => true,
        };
        let operates_on = |size: usize| match facts.operand_size() {
            _ if request.reading.source_size.is_some() => size_of(0) == size,
            0 if self.has_memory && in_memory != 0 && in_memory == size => true,
            0 if matches!(&*request.reading.stem, "shl" | "shr" | "sar" | "rol" | "ror" | "rcl" | "rcr") => {
                size_of(0) == size
            }
            0 => (0..instruction.op_count())
                .any(|operand| instruction.op_kind(operand) == OpKind::Register && size_of(operand) == size),
            bits => bits as usize == size * 8,
        };
        request.arguments.iter().all(is_stated)
            && request.reading.size.is_none_or(operates_on)
            && request.reading.source_size.is_none_or(|size| instruction.op_count() == 2 && size_of(1) == size)
    }

    /// The fields that are still open hold zeros.
    fn encode(self, assembler: &Assembler, is_long: bool) -> Option<Encoded> {
        let mut encoder = Encoder::new(64);
        encoder.encode(&self.instruction, 0).ok()?;
        let (offsets, bytes) = (encoder.get_constant_offsets(), encoder.take_buffer());
        if let (Some(target), true, 1) = (self.immediate, self.is_relative[1], offsets.immediate_size()) {
            let has_long_form = self.instruction.code().as_near_branch() != self.instruction.code();
            let distance = assembler.distance_to(target).filter(|_| !(is_long && has_long_form))?;
            i8::try_from(distance.wrapping_sub(bytes.len() as i64)).ok()?;
        }
        Some(Encoded { candidate: self, bytes, offsets })
    }
}

impl Encoded {
    fn emit(mut self, assembler: &mut Assembler) -> Option<()> {
        let (Candidate { displacement, immediate, is_relative, .. }, offsets) = (&self.candidate, &self.offsets);
        let fields = [
            (*displacement, offsets.displacement_offset(), offsets.displacement_size(), is_relative[0], false),
            (*immediate, offsets.immediate_offset(), offsets.immediate_size(), is_relative[1], true),
        ];
        for (value, start, size, is_relative, is_immediate) in fields {
            let Some(mut value) = value else { continue };
            let known = if is_relative {
                assembler.distance_to(value).map(|distance| distance.wrapping_sub(self.bytes.len() as i64))
            } else {
                value.constant()
            };
            if known.is_none() {
                let kind = self.relocation_kind(assembler, value, size, (is_relative, is_immediate))?;
                if value.less.is_some() {
                    value = assembler.as_distance_from(start, value)?;
                } else if is_relative {
                    value.number = value.number.wrapping_sub((self.bytes.len() - start) as i64);
                }
                assembler.relocate(start, relocation(kind), value)?;
            }
            let number = known.unwrap_or(0);
            (number == sign_extend(number, 8 * size as u32)).then_some(())?;
            self.bytes[start..][..size].copy_from_slice(&number.to_le_bytes()[..size]);
        }
        assembler.emit(&self.bytes);
        Some(())
    }

    fn relocation_kind(
        &self,
        assembler: &Assembler,
        value: Value,
        size: usize,
        (is_relative, is_immediate): (bool, bool),
    ) -> Option<elf::RelocationType> {
        let is_got = assembler.name_in(value) == "_GLOBAL_OFFSET_TABLE_";
        let is_extended = !is_immediate
            || self.candidate.instruction.code().op_code().op_kinds().contains(&OpCodeOperandKind::imm32sex64);
        Some(match (value.modifier, size, is_relative || value.less.is_some()) {
            ("", 4, true) if is_got => elf::R_X86_64_GOTPC32,
            ("", 8, true) if is_got => elf::R_X86_64_GOTPC64,
            ("", 4, true) if !(is_relative && is_immediate) => elf::R_X86_64_PC32,
            ("" | "PLT", 4, true) => elf::R_X86_64_PLT32,
            ("", 8, true) => elf::R_X86_64_PC64,
            ("", 4, false) if is_extended => elf::R_X86_64_32S,
            ("", 4, false) => elf::R_X86_64_32,
            ("", 8, false) => elf::R_X86_64_64,
            ("GOTPCREL", 4, true) => elf::R_X86_64_GOTPCREL,
            ("GOTTPOFF", 4, true) => elf::R_X86_64_GOTTPOFF,
            ("TLSGD", 4, true) => elf::R_X86_64_TLSGD,
            ("TLSLD", 4, true) => elf::R_X86_64_TLSLD,
            ("TPOFF", 4, false) => elf::R_X86_64_TPOFF32,
            ("DTPOFF", 4, false) => elf::R_X86_64_DTPOFF32,
            ("GOTOFF", 8, false) => elf::R_X86_64_GOTOFF64,
            ("GOT", 8, false) => elf::R_X86_64_GOT64,
            _ => return None,
        })
    }
}

/// What stands for an operand that is always at the same address.
fn implied_kind(kind: OpCodeOperandKind) -> Option<OpKind> {
    match kind {
        OpCodeOperandKind::seg_rSI => Some(OpKind::MemorySegRSI),
        OpCodeOperandKind::es_rDI => Some(OpKind::MemoryESRDI),
        OpCodeOperandKind::seg_rDI => Some(OpKind::MemorySegRDI),
        _ => None,
    }
}

fn fixed_register(kind: OpCodeOperandKind) -> Option<Register> {
    use OpCodeOperandKind::*;
    Some(match kind {
        al => Register::AL,
        ax => Register::AX,
        eax => Register::EAX,
        rax => Register::RAX,
        cl => Register::CL,
        dx => Register::DX,
        st0 => Register::ST0,
        _ => return Option::None,
    })
}
