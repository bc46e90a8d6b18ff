//! From bytes to AT&T's dialect, spelled so that an assembler finds an encoding of the same size.

use clew_machine::{Printed, Reference, Surroundings};
use iced_x86::{
    Decoder, DecoderOptions, Formatter, GasFormatter, Instruction, Mnemonic, OpKind, SymbolResolver, SymbolResult,
};
use object::elf;

/// No assembler could shorten a jump over this many bytes, even if it shortened every other that lies between.
const CERTAINLY_FAR: u64 = 400;

/// The text for an instruction's memory operand, and for its immediate or its target.
#[derive(Default)]
struct Addresses {
    displacement: Option<String>,
    immediate: Option<String>,
}

impl SymbolResolver for Addresses {
    fn symbol(
        &mut self,
        instruction: &Instruction,
        _: u32,
        operand: Option<u32>,
        address: u64,
        _: u32,
    ) -> Option<SymbolResult<'_>> {
        let text = if instruction.op_kind(operand?) == OpKind::Memory { &self.displacement } else { &self.immediate };
        Some(SymbolResult::with_str(address, text.as_ref()?))
    }
}

pub(super) fn print(code: &[u8], surroundings: &mut Surroundings) -> Option<Printed> {
    // The idle prefixes of a call to `__tls_get_addr`.
    let idle = match code {
        [0x66, 0x48, 0x8D, ..] => &code[..1],
        [0x66, 0x66, 0x48, 0xE8, ..] => &code[..3],
        _ => &[],
    };
    if !idle.is_empty() {
        let bytes: Vec<_> = idle.iter().map(|byte| format!("{byte:#x}")).collect();
        return Some(Printed { text: format!(".byte\t{}", bytes.join(", ")), bytes: idle.len() });
    }
    let mut decoder = Decoder::new(64, code, DecoderOptions::NONE);
    let instruction = Some(decoder.decode()).filter(|instruction| !instruction.is_invalid())?;
    let bytes = instruction.len();
    if instruction.mnemonic() == Mnemonic::Nop && bytes > 1 {
        return Some(Printed { text: format!(".nops\t{bytes}"), bytes });
    }
    let offsets = decoder.get_constant_offsets(&instruction);
    let mut addresses = Addresses::default();
    let mut distance = None;
    for reference in surroundings.references.iter().filter(|reference| reference.offset < bytes) {
        let text = Some(spelled(reference, bytes)?);
        if offsets.has_displacement() && reference.offset == offsets.displacement_offset() {
            addresses.displacement = text;
        } else {
            (addresses.immediate, distance) = (text, reference.distance);
        }
    }
    if instruction.op0_kind() == OpKind::NearBranch64 && addresses.immediate.is_none() {
        let target = instruction.near_branch64() as i64;
        (addresses.immediate, distance) = (Some((surroundings.label)(target)), Some(target));
    } else if instruction.is_ip_rel_memory_operand() && addresses.displacement.is_none() {
        addresses.displacement = Some((surroundings.label)(instruction.ip_rel_memory_address() as i64));
    }
    let is_long_jump = instruction.code().as_short_branch() != instruction.code();
    let mut text = String::from(match code {
        _ if is_long_jump && distance.is_some_and(|distance| distance.unsigned_abs() < CERTAINLY_FAR) => "{disp32} ",
        // With its operands exchanged it might do with the shorter prefix.
        [0xC4, map, details, ..] if map & 0x1F == 1 && details & 0x80 == 0 && !has_memory(&instruction) => "{vex3} ",
        _ => "",
    });
    formatter(addresses).format(&instruction, &mut text);
    Some(Printed { text, bytes })
}

fn has_memory(instruction: &Instruction) -> bool {
    instruction.op_kinds().any(|kind| kind == OpKind::Memory)
}

fn formatter(addresses: Addresses) -> GasFormatter {
    let mut formatter = GasFormatter::with_options(Some(Box::new(addresses)), None);
    let options = formatter.options_mut();
    options.set_gas_show_mnemonic_size_suffix(true);
    options.set_space_after_operand_separator(true);
    options.set_rip_relative_addresses(true);
    options.set_signed_immediate_operands(true);
    options.set_number_base(iced_x86::NumberBase::Decimal);
    options.set_first_operand_char_index(8);
    options.set_tab_size(8);
    formatter
}

/// A relocation in an instruction of that size, as an operand.
fn spelled(reference: &Reference, bytes: usize) -> Option<String> {
    let to_end = (bytes - reference.offset) as i64;
    let (modifier, ahead) = match elf::RelocationType(reference.kind.0) {
        elf::R_X86_64_32 | elf::R_X86_64_32S | elf::R_X86_64_64 => ("", 0),
        elf::R_X86_64_PC32 | elf::R_X86_64_GOTPC32 => ("", to_end),
        elf::R_X86_64_PLT32 => ("@PLT", to_end),
        elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => ("@GOTPCREL", to_end),
        elf::R_X86_64_GOTTPOFF => ("@GOTTPOFF", to_end),
        elf::R_X86_64_TLSGD => ("@TLSGD", to_end),
        elf::R_X86_64_TLSLD => ("@TLSLD", to_end),
        elf::R_X86_64_TPOFF32 => ("@TPOFF", 0),
        elf::R_X86_64_DTPOFF32 => ("@DTPOFF", 0),
        elf::R_X86_64_GOTOFF64 => ("@GOTOFF", 0),
        elf::R_X86_64_GOT64 => ("@GOT", 0),
        elf::R_X86_64_PC64 | elf::R_X86_64_GOTPC64 => {
            return Some(format!("{}-.", reference.spelled("", -(reference.offset as i64))));
        }
        _ => return None,
    };
    Some(reference.spelled(modifier, ahead))
}
