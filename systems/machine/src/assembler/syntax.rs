//! A target's assembly language: what inline assembly, the assembler and the printer need of it.

use clew_engine::{Register, Type, Unit};

use super::Assembler;
use crate::compiled::RelocationKind;

/// A target's assembly language.
pub struct Syntax {
    pub inline: InlineSyntax,
    /// A register by any of its names, in lower case.
    pub register: fn(&str) -> Option<Register>,
    /// Appends one instruction, given as its mnemonic in lower case and the rest.
    pub assemble: fn(&mut Assembler, &str, &str) -> Result<(), Refusal>,
    /// Follows a directive, given likewise, if it is one of the target's own.
    pub directive: fn(&mut Assembler, &str, &str) -> bool,
    /// The instruction that some code starts with.
    pub print: fn(&[u8], &mut Surroundings) -> Option<Printed>,
    /// A statement that Clew writes itself, if the target has it.
    pub sequence: fn(Sequence) -> Option<OwnStatement>,
    /// The statement for one of the target's intrinsics that has no opcode.
    pub intrinsic: fn(&IntrinsicCall) -> Option<OwnStatement>,
    /// What starts a comment anywhere.
    pub comment: &'static str,
    /// Whether `.align` takes a number of bytes, rather than its logarithm.
    pub aligns_by_bytes: bool,
    /// Whether GNU as takes a pc-relative encoding in `.cfi_personality` and `.cfi_lsda`.
    pub has_relative_frame_pointers: bool,
    /// The size of a `.word`.
    pub word_bytes: u8,
    /// A byte that does nothing when a run of it is executed, or else zero.
    pub filler: u8,
    /// How the name of a label starts that stays out of the object.
    pub private_prefix: &'static str,
    /// The words that may follow a symbol, as in `f@PLT`.
    pub modifiers: &'static [&'static str],
    pub data_relocations: &'static [DataRelocation],
    /// The lines that start a file.
    pub preamble: &'static str,
    /// The lines that put an assembler in the state that users' assembly expects, and back in that of the preamble.
    pub around_users_text: [&'static str; 2],
}

/// A few instructions that are too rare to have opcodes.
#[derive(Clone, Copy)]
pub enum Sequence<'text> {
    /// `__builtin_setjmp` and `__builtin_longjmp`.
    SetJump,
    LongJump,
    /// Reads into the only operand, or writes that.
    SystemRegister {
        name: &'text str,
        is_written: bool,
    },
    /// A call of a profiler's routine that expects no frame and preserves every register.
    ProfilingCall(&'text str),
    RoomForShortJump,
    /// Has a routine probe the stack down to a limit, and preserves every register.
    ProbeCall {
        routine: &'text str,
        limit: Register,
    },
    Clear(Register),
}

/// A call of an intrinsic.
pub struct IntrinsicCall<'call> {
    /// Without `llvm.`.
    pub name: &'call str,
    pub results: &'call [Type],
    pub arguments: &'call [IntrinsicArgument],
    pub features: crate::features::Features,
}

pub struct IntrinsicArgument {
    pub ty: Type,
    /// Its value, or that of its first lane, if that is a constant.
    pub constant: Option<i64>,
    /// Its `elementtype`.
    pub element: Option<Type>,
}

/// A statement whose operands are a call's results and arguments. A vector is an operand for each register it fills.
pub struct OwnStatement {
    pub template: String,
    pub constraints: String,
    pub has_effects: bool,
    /// A bit for each argument that is no operand.
    pub skipped: u32,
}

impl IntrinsicCall<'_> {
    pub fn constant(&self, index: usize) -> Option<i64> {
        self.arguments.get(index)?.constant
    }
}

impl OwnStatement {
    pub fn pure(template: impl Into<String>, constraints: impl Into<String>) -> Self {
        Self { template: template.into(), constraints: constraints.into(), has_effects: false, skipped: 0 }
    }

    pub fn ordered(template: impl Into<String>, constraints: impl Into<String>) -> Self {
        Self { has_effects: true, ..Self::pure(template, constraints) }
    }

    pub fn without(self, argument: usize) -> Self {
        Self { skipped: self.skipped | 1 << argument.min(31), ..self }
    }
}

/// How statements of inline assembly get their operands.
pub struct InlineSyntax {
    /// What a constraint code of its own asks for: a letter or several, or a name that is no [`Syntax::register`].
    pub code: fn(&str) -> Option<Letter>,
    /// Spells an operand under a modifier, in Intel's dialect or not.
    pub spell: fn(Substitute, Option<char>, bool) -> Option<String>,
    /// The template that puts 0 or 1 in the operand of that number, by a condition on the flags.
    pub read_flag: Option<fn(&str, usize) -> String>,
    /// The template that puts a small constant in the operand of that number.
    pub set: fn(usize, usize) -> String,
    /// The mnemonic of a jump, and the templates that copy a register and that keep one on the stack.
    pub jump: &'static str,
    pub copy: fn(&str, &str) -> String,
    pub preserve: fn(&str) -> [String; 2],
    /// Brings [`Letter::Staged`] operands to their registers and back, given the names of the clobbers and the template.
    pub stage: fn(&[Staged], &[&str], &str) -> Option<Staging>,
    /// The mnemonics that use the stack without naming its pointer.
    pub stack_mnemonics: &'static [&'static str],
    /// The units that a register overlaps.
    pub units_of: fn(Register) -> clew_engine::UnitSet,
    /// The first registers of the pairs that can hold an integer of two words.
    pub pairs: &'static [Unit],
}

/// What a constraint code asks for.
#[derive(Clone, Copy)]
pub enum Letter {
    General,
    Vector,
    Among(&'static [Unit]),
    /// A constant that passes this test.
    Constant(fn(i64) -> bool),
    /// An address that the linker supplies.
    Symbol,
    Memory,
    /// A register that the allocator doesn't know. The operand is in memory or a general register around the template.
    Staged {
        is_in_memory: bool,
    },
}

/// An operand that asks for a register which the allocator doesn't know.
pub struct Staged<'text> {
    pub number: usize,
    /// That of the output, if this is tied to one.
    pub code: &'text str,
    pub ty: Type,
    pub is_output: bool,
    pub tied_to: Option<usize>,
}

/// The templates that go before and after a statement's own, and the name of each staged operand within that.
#[derive(Default)]
pub struct Staging {
    pub before: String,
    pub after: String,
    pub names: Vec<(usize, String)>,
}

/// What takes an operand's place in a template.
#[derive(Clone, Copy)]
pub enum Substitute<'text> {
    /// At the size of the operand's type.
    Register(Register),
    Constant(i64),
    /// An address, as an expression.
    Symbol(&'text str),
    /// The memory at the address in this register.
    Memory(Register),
    /// The memory at a symbol that the code can name directly.
    MemoryAt(&'text str),
}

/// Why an instruction can't be assembled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Mnemonic,
    Operands,
}

/// A relocation of a field of data.
pub struct DataRelocation {
    pub kind: RelocationKind,
    pub bytes: u8,
    /// Whether the field's address is taken off.
    pub is_relative: bool,
    /// One of [`Syntax::modifiers`], or empty.
    pub modifier: &'static str,
    /// How it is printed unless it is a plain number: `SYMBOL` and `ADDEND` stand for those.
    pub spelling: &'static str,
}

/// What an instruction's text depends on besides its bytes.
pub struct Surroundings<'around> {
    /// The next relocations.
    pub references: &'around [Reference],
    /// Names the place that is so far from the instruction's start.
    pub label: &'around mut dyn FnMut(i64) -> String,
}

/// A relocation, for printing.
#[derive(Clone)]
pub struct Reference {
    /// From the start of the instruction.
    pub offset: usize,
    pub kind: RelocationKind,
    pub symbol: String,
    pub addend: i64,
    /// How far the symbol is from the start of the instruction, if it is in the same section.
    pub distance: Option<i64>,
}

/// One instruction as text, and its size. A line break separates several.
pub struct Printed {
    pub text: String,
    pub bytes: usize,
}

impl DataRelocation {
    pub const fn absolute(kind: object::elf::RelocationType, bytes: u8) -> Self {
        Self { kind: RelocationKind(kind.0), bytes, is_relative: false, modifier: "", spelling: "" }
    }

    pub const fn relative(kind: object::elf::RelocationType, bytes: u8) -> Self {
        Self { is_relative: true, ..Self::absolute(kind, bytes) }
    }

    pub const fn modified(self, modifier: &'static str, spelling: &'static str) -> Self {
        Self { modifier, spelling, ..self }
    }
}

impl Reference {
    /// The symbol, a modifier, and the addend plus `ahead`.
    pub fn spelled(&self, modifier: &str, ahead: i64) -> String {
        match self.addend.wrapping_add(ahead) {
            0 => format!("{}{modifier}", self.symbol),
            offset => format!("{}{modifier}{offset:+}", self.symbol),
        }
    }
}

impl Syntax {
    /// The name of a symbol as the assembler must be given it, unless there is no way to.
    pub fn spelled_name(&self, name: &[u8]) -> Option<String> {
        let name = str::from_utf8(name).ok().filter(|name| !name.contains(char::is_control))?;
        let is_plain = name.bytes().all(|byte| byte.is_ascii() && crate::assembler::is_name_byte(byte))
            && name.starts_with(|first: char| !first.is_ascii_digit() && first != '$')
            && name != ".";
        let is_keyword = name.len() <= 5 && (self.register)(&name.to_ascii_lowercase()).is_some();
        if is_plain && !is_keyword || name.starts_with(self.private_prefix) && name[1..].bytes().all(is_plain_byte) {
            return Some(name.to_owned());
        }
        (!name.contains(['"', '\\'])).then(|| format!("\"{name}\""))
    }

    /// The name of a label that stands for the symbol with this index in the object.
    pub fn private_label(&self, index: usize) -> String {
        format!("{}{PRIVATE_LABEL}{index}", self.private_prefix)
    }

    /// The name by which assembly knows a global.
    pub fn name_of_global(&self, module: &clew_module::Module, id: clew_engine::GlobalId) -> Vec<u8> {
        let global = module.global(id);
        let name = global.name.strip_prefix(b"\x01").unwrap_or(&global.name);
        match global.linkage {
            clew_module::Linkage::Private
                if name.starts_with(PRIVATE_LABEL.as_bytes()) || !name.iter().copied().all(is_plain_byte) =>
            {
                self.private_label(id.index()).into_bytes()
            }
            clew_module::Linkage::Private => [self.private_prefix.as_bytes(), name].concat(),
            _ => name.to_vec(),
        }
    }

    /// The index in a name that [`Self::private_label`] has made.
    pub fn index_of_private_label(&self, name: &str) -> Option<usize> {
        name.strip_prefix(self.private_prefix)?.strip_prefix(PRIVATE_LABEL)?.parse().ok()
    }
}

/// What the names of Clew's own labels have after the private prefix.
const PRIVATE_LABEL: &str = "c.";

fn is_plain_byte(byte: u8) -> bool {
    byte.is_ascii() && crate::assembler::is_name_byte(byte)
}
