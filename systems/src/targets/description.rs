//! The plain facts of a target, and the data that its hooks exchange with shared systems.

use clew_engine::{Instruction, OpcodeInfo, Operand, Register, Symbol, Type, Unit, UnitSet};
use smallvec::SmallVec;

use crate::compiled::{RelocationKind, SledKind};

const HALF_DISTANCE: u8 = 32;

/// The facts of a target. All targets are little-endian.
pub(crate) struct Description {
    pub triple: &'static str,
    /// Whether a triple means this target.
    pub accepts: fn(&target_lexicon::Triple) -> bool,
    /// The data layout of a module that states none.
    pub data_layout: &'static str,
    /// The integer type of a pointer, which is also the widest that a register holds.
    pub pointer: Type,
    /// The size of a vector register, or 0. A vector is legal if it fits one, its lanes number a power of two
    /// above 1, and they are `i8`, `i16`, `i32`, `i64`, `f32` or `f64`. A short one is in the low bytes.
    pub vector_bytes: u32,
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
    pub opcodes: &'static [OpcodeInfo],
    pub registers: Registers,
    pub elf: Elf,
    pub mir: MirNames,
}

/// What LLVM's MIR calls things that Clew numbers in its own way, or doesn't track.
pub(crate) struct MirNames {
    /// Flag and control registers, without the `$`. Implicit operands that name one are dropped on reading.
    pub status_registers: &'static [&'static str],
    /// Each `modifier` of a symbol operand, with what stands in its `target-flags(...)`.
    pub symbol_modifiers: &'static [(u8, &'static str)],
    /// Each sub-register index that means the low bits of a register, with how many bits.
    pub subregisters: &'static [(u16, u16)],
}

pub(crate) struct Registers {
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
        self.names.iter().find(|entry| entry.1 == register).map(|entry| entry.0)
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
        match self.upper_halves(self.halved).contains(unit) {
            true => Register { unit: Unit(unit.0 - HALF_DISTANCE), bytes, offset: 4 },
            false => unit.view(bytes),
        }
    }

    pub fn named(&self, name: &str) -> Option<Register> {
        self.names.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
    }
}

pub(crate) struct Elf {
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
    /// Whether linkers and the loader resolve an `ifunc`.
    pub has_indirect_functions: bool,
    pub unwind_tables: UnwindTables,
    /// Sections that are the same in every object, and tell the linker which variant of the ABI it follows.
    pub abi_sections: &'static [AbiSection],
    pub mapping_symbols: Option<MappingSymbols>,
}

/// What the run-time library reads to unwind.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum UnwindTables {
    EhFrame,
    /// `.ARM.exidx`, which is right only at calls, so debuggers get `.debug_frame` too.
    ExceptionIndex,
}

pub(crate) struct AbiSection {
    pub name: &'static str,
    pub kind: object::elf::SectionType,
    pub flags: object::elf::SectionFlags,
    pub alignment: u64,
    pub bytes: &'static [u8],
}

/// The symbols that tell instructions from data in a section of code.
pub(crate) struct MappingSymbols {
    pub code: &'static str,
    pub data: &'static str,
    /// The relocations that mark a 32-bit word of data.
    pub data_words: &'static [RelocationKind],
}

/// The registers that can hold a type.
#[derive(Clone, Copy)]
pub(crate) struct RegisterClass {
    /// Most wanted first, so callee-saved ones come last.
    pub order: &'static [Unit],
    pub units: UnitSet,
    /// How much of a register is copied and spilled.
    pub bytes: u8,
}

/// A calling convention applied to one signature.
pub(crate) struct Convention {
    /// One for each parameter. A `byval` parameter's is that of the copy, or a register for its address.
    pub arguments: SmallVec<[ArgumentPlace; 8]>,
    /// One for each result, or `None` if they don't fit: they are then returned through a hidden `sret` pointer.
    pub results: Option<SmallVec<[Register; 2]>>,
    /// The size of the arguments on the stack.
    pub stack_bytes: u32,
    /// The allocatable units that the callee preserves.
    pub preserved: UnitSet,
    /// A register that the caller sets to a constant, such as the count of vector arguments.
    pub hidden_argument: Option<(Register, i64)>,
    /// Where the callee returns its `sret` pointer, if it must.
    pub struct_pointer_result: Option<Register>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ArgumentPlace {
    /// The register is named at the width of the value's class. As for results, it may be of the other file, or
    /// the upper half of a unit; and a double in a 32-bit register has its high word in the next unit.
    Register(Register),
    /// Bytes from the stack pointer at the call, which is the callee's CFA.
    Stack(u32),
    /// A `byval` copy whose first `words` travel in consecutive 32-bit registers. The callee stores those, so
    /// that the whole copy is at `offset` from its CFA.
    Split { first: Unit, words: u8, offset: i32 },
}

impl ArgumentPlace {
    pub fn register(self) -> Option<Register> {
        if let Self::Register(register) = self { Some(register) } else { None }
    }
}

/// The integer argument registers that a convention has besides the C one's, less those that are taken.
#[derive(Clone, Copy, Default)]
pub(crate) struct MoreRegisters {
    pub before: &'static [Unit],
    pub after: &'static [Unit],
}

impl MoreRegisters {
    /// The next register of all, given how many `ordinary` ones are taken. `None` leaves the argument to C's rules.
    pub fn take(&mut self, ordinary: &[Unit], taken: &mut usize) -> Option<Unit> {
        let (None, Some(&unit), false) = (self.before.first(), ordinary.get(*taken), self.after.is_empty()) else {
            return self.before.split_off_first().or_else(|| self.after.split_off_first()).copied();
        };
        *taken += 1;
        Some(unit)
    }
}

/// The fields of a `va_list`, by their offsets. The default is a plain pointer.
#[derive(Default)]
pub(crate) struct VaList {
    /// The address of the next argument on the stack.
    pub stack_field: i64,
    pub general: Option<SavedArguments>,
    pub vector: Option<SavedArguments>,
}

/// How a `va_list` finds the saved argument registers of one file.
#[derive(Clone, Copy)]
pub(crate) struct SavedArguments {
    /// A signed 32-bit offset of the next one from the base.
    pub offset_field: i64,
    pub base_field: i64,
    /// The offset past the last one.
    pub end: i64,
    /// Whether an argument in two registers starts at an even one.
    pub aligns_pairs: bool,
}

/// What a target calls one of the routines of the compiler's run-time library, and how it is called.
pub(crate) struct LibraryRoutine {
    pub name: &'static str,
    pub convention: clew_engine::CallingConvention,
    /// Whether the result is the second of two of the same type, as a remainder follows its quotient.
    pub is_second_result: bool,
}

/// What a prologue must set up. From the CFA down: the saved area, the objects, the outgoing arguments.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FramePlan {
    /// The registers to save, with the frame pointer and link register where they are overwritten.
    pub saved: UnitSet,
    pub has_frame_pointer: bool,
    /// Whether the prologue copies the final stack pointer to the base pointer.
    pub has_base_pointer: bool,
    /// Whether the stack pointer moves after the prologue, so that epilogues recover it from the frame pointer.
    pub is_dynamic: bool,
    /// The alignment to round the final stack pointer down to. There is then a frame pointer.
    pub realignment: Option<u32>,
    /// How far below the CFA arguments are stored: those that arrive in registers but belong in memory, or those of
    /// a tail call that passes more than this function got. That room is the top of the saved area.
    pub spilled_argument_bytes: u32,
    /// How far the final stack pointer is below the CFA, before any rounding. At least the saved area.
    pub size: u32,
    /// If what lies below the saved area must be probed, the step for [`Framing::probe_stack`](super::Framing).
    pub probe_step: Option<u32>,
    /// Whether the link register is signed while it is saved.
    pub signs_link: bool,
}

/// The top of a frame, which the target arranges.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SavedArea {
    /// Its size, a pushed return address included.
    pub bytes: u32,
    /// How far below the CFA the frame pointer points.
    pub frame_pointer_depth: u32,
}

/// The way into an outlined body and out again. Neither instruction may change the flags.
pub(crate) struct BodyLinkage {
    /// A call that writes only the link register, if there is one. Its first input is left for the body.
    pub call: Instruction,
    pub leave: Instruction,
}

impl BodyLinkage {
    pub fn call(&self, body: u32) -> Instruction {
        let mut call = self.call.clone();
        call.inputs_mut()[0] = Operand::symbol(Symbol::Fragment(body));
        call
    }
}

/// How a target protects indirect branches and returns.
pub(crate) struct ProtectionForms {
    /// The type of the GNU property that says which protections an object has.
    pub property: u32,
    /// What an indirect call must land on.
    pub call_mark: Instruction,
    pub jump_mark: Instruction,
    /// Takes the signature off the link register, if there is one.
    pub strip_link: Option<Instruction>,
}

/// The bytes that the XRay runtime expects to patch.
pub(crate) struct SledForms {
    pub entry: &'static [u8],
    pub exit: &'static [u8],
    pub tail_call: &'static [u8],
    /// Whether `exit` takes the place of the return, rather than stands before it.
    pub exit_returns: bool,
    pub tail_calls: TailCallsAfterSled,
    /// The alignment of a sled, if instructions don't have it anyway.
    pub alignment_log2: u8,
    /// What a patched sled, or the runtime's code that it calls, overwrites.
    pub scratch: &'static [Register],
}

/// The tail calls whose registers the XRay runtime preserves.
#[derive(Clone, Copy)]
pub(crate) enum TailCallsAfterSled {
    None,
    Direct,
    All,
}

impl SledForms {
    /// One sled of every kind, which branches over itself and whose runtime saves little more than the arguments.
    pub const fn skipped(sled: &'static [u8], scratch: &'static [Register]) -> Self {
        let (entry, exit, tail_call) = (sled, sled, sled);
        Self {
            entry,
            exit,
            tail_call,
            exit_returns: false,
            tail_calls: TailCallsAfterSled::Direct,
            alignment_log2: 0,
            scratch,
        }
    }

    pub fn bytes(&self, kind: SledKind) -> &'static [u8] {
        match kind {
            SledKind::Entry => self.entry,
            SledKind::Exit => self.exit,
            SledKind::TailCall => self.tail_call,
        }
    }
}

/// One encoding of a direct branch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BranchForm {
    pub bytes: u8,
    /// The least and greatest distance from the branch's first byte to its target.
    pub reach: (i64, i64),
}
