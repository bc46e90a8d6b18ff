//! The plain facts of a target: its sizes, its registers, and its variants of ELF and MIR.

use clew_engine::{Opcode, OpcodeInfo, Register, Type, Unit, UnitSet};

use super::IntrinsicTable;
use crate::compiled::RelocationKind;
use crate::features::{FeatureTable, Features};

/// How much higher than a unit the stand-in for its upper half is numbered. See [`Registers::halved`].
const HALF_DISTANCE: u8 = 32;

/// The facts of a target. All targets are little-endian.
pub struct Description {
    pub triple: &'static str,
    /// Whether a triple means this target.
    pub accepts: fn(&target_lexicon::Triple) -> bool,
    /// The data layout of a module that states none.
    pub data_layout: &'static str,
    /// The integer type of a pointer, which is also the widest that a register holds.
    pub pointer: Type,
    /// See [`Subtarget::vector_bytes`](super::Subtarget::vector_bytes).
    pub vector_bytes: fn(Features) -> u32,
    /// The C `long double`, which decides the names of library routines.
    pub long_double: Type,
    pub va_list_bytes: u32,
    /// Whether ordinary loads and stores work at any alignment.
    pub allows_unaligned_access: bool,
    pub stack_alignment: u32,
    /// How far below the stack pointer a function without calls may keep data.
    pub red_zone_bytes: u32,
    pub function_alignment_log2: u8,
    pub loop_alignment_log2: u8,
    /// The line of code that is fetched in a cycle, where a short loop is worth padding to stay within one.
    pub fetch_line_log2: Option<u8>,
    /// Whether an indirect call can say that its target needs no mark, as `nocf_check` asks.
    pub has_untracked_calls: bool,
    pub features: &'static FeatureTable,
    pub opcodes: &'static [OpcodeInfo],
    pub intrinsics: &'static IntrinsicTable,
    pub registers: Registers,
    pub elf: Elf,
    pub mir: MirNames,
}

impl Description {
    /// The features that an opcode's declaration names.
    pub fn features_needed_by(&self, opcode: Opcode) -> Features {
        Features::from_bits_retain(opcode.info(self.opcodes).features)
    }
}

/// What LLVM's MIR calls things that Clew numbers in its own way, or doesn't track.
pub struct MirNames {
    /// Flag and control registers, without the `$`. Implicit operands that name one are dropped on reading.
    pub status_registers: &'static [&'static str],
    /// Each `modifier` of a symbol operand, with what stands in its `target-flags(...)`.
    pub symbol_modifiers: &'static [(u8, &'static str)],
    /// Each sub-register index that means the low bits of a register, with how many bits.
    pub subregisters: &'static [(u16, u16)],
}

pub struct Registers {
    /// Every register by LLVM's name, without the `$`.
    pub names: &'static [(&'static str, Register)],
    pub dwarf_number: fn(Register) -> Option<u16>,
    pub stack_pointer: Register,
    pub frame_pointer: Register,
    /// Holds the bottom of a realigned frame while the stack pointer moves.
    pub base_pointer: Register,
    /// Where a call leaves the return address; `None` if it pushes it.
    pub link: Option<Register>,
    /// The return address's column in unwind tables.
    pub return_address_column: u16,
    /// What the C convention preserves, and so what a debugger can recover in a caller's frame. Not the stack
    /// pointer.
    pub callee_saved: UnitSet,
    /// What the code that a runtime writes into a patch area may destroy, whatever the convention.
    pub patch_scratch: UnitSet,
    /// Where a landing pad finds the exception pointer and the selector.
    pub exception: [Unit; 2],
    /// The units in which writing the low four bytes clears the next four.
    pub clears_upper_half: UnitSet,
    /// The units whose second four bytes are a register too. Values are followed through that as through a unit 32
    /// higher, which must be unused.
    pub halved: UnitSet,
}

impl Registers {
    pub fn name(&self, register: Register) -> Option<&'static str> {
        self.names.iter().find(|(_, named)| *named == register).map(|&(name, _)| name)
    }

    /// The stand-ins for the upper halves of some units.
    #[inline]
    pub fn upper_halves(&self, units: UnitSet) -> UnitSet {
        UnitSet((units & self.halved).0 << HALF_DISTANCE)
    }

    /// A register as the low bytes of a unit or of a stand-in, where it can be.
    #[inline]
    pub fn as_low_bytes(&self, register: Register) -> Register {
        let is_upper_half = register.offset == 4 && self.halved.contains(register.unit);
        if is_upper_half { Unit(register.unit.0 + HALF_DISTANCE).view(register.bytes) } else { register }
    }

    /// The register that is the low bytes of a unit or of a stand-in.
    #[inline]
    pub fn view(&self, unit: Unit, bytes: u8) -> Register {
        if self.upper_halves(self.halved).contains(unit) {
            Register { unit: Unit(unit.0 - HALF_DISTANCE), bytes, offset: 4 }
        } else {
            unit.view(bytes)
        }
    }

    pub fn named(&self, name: &str) -> Option<Register> {
        self.names.iter().find(|(known, _)| *known == name).map(|&(_, register)| register)
    }
}

pub struct Elf {
    pub machine: u16,
    pub flags: u32,
    /// RELA rather than REL.
    pub has_explicit_addends: bool,
    pub absolute_pointer: RelocationKind,
    pub absolute_32: RelocationKind,
    pub relative_pointer: RelocationKind,
    pub relative_32: RelocationKind,
    /// A pointer-sized offset in a module's thread-local block, for debug information, and the addend that it needs.
    pub thread_offset: Option<(RelocationKind, i64)>,
    /// Whether a relocation against a local symbol may be made against its section instead.
    pub allows_section_symbol: fn(RelocationKind) -> bool,
    /// Whether code reaches every global through the GOT, so that it never matters whether one can be preempted.
    pub always_uses_got: bool,
    /// Whether linkers and the loader resolve an `ifunc`.
    pub has_indirect_functions: bool,
    pub unwind_tables: UnwindTables,
    /// Sections that are the same in every object, and tell the linker which variant of the ABI it follows.
    pub abi_sections: &'static [AbiSection],
    pub mapping_symbols: Option<MappingSymbols>,
}

/// What the run-time library reads to unwind.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnwindTables {
    EhFrame,
    /// `.ARM.exidx`, which is right only at calls, so debuggers get `.debug_frame` too.
    ExceptionIndex,
}

pub struct AbiSection {
    pub name: &'static str,
    pub kind: object::elf::SectionType,
    pub flags: object::elf::SectionFlags,
    pub alignment: u64,
    pub bytes: &'static [u8],
}

/// The symbols that tell instructions from data in a section of code.
pub struct MappingSymbols {
    pub code: &'static str,
    pub data: &'static str,
    /// The relocations that mark a 32-bit word of data.
    pub data_words: &'static [RelocationKind],
}

/// The registers that can hold a type.
#[derive(Clone, Copy)]
pub struct RegisterClass {
    /// Most wanted first, so callee-saved ones come last.
    pub order: &'static [Unit],
    pub units: UnitSet,
    /// How much of a register is copied and spilled.
    pub bytes: u8,
}

/// An array of the units that a function gives for some register numbers.
#[macro_export]
macro_rules! units {
    ($unit_of:ident: $($number:literal)*) => { [$($unit_of($number)),*] };
}
