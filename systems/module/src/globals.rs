//! Functions, variables and aliases, with their data already laid out for the target.

use std::ops::Range;
use std::sync::Arc;

use clew_engine::{GlobalId, MetadataId, Symbol, TextOffset};

use crate::prototype::Prototype;

pub struct Global {
    /// The symbol's name, unescaped. An unnamed global has its number.
    pub name: Box<[u8]>,
    pub position: TextOffset,
    pub linkage: Linkage,
    /// An `_odr` linkage: whichever weak definition the linker picks does what this one does.
    pub is_same_everywhere: bool,
    /// A `linkonce` linkage: an object that doesn't use it needn't define it.
    pub is_optional: bool,
    /// In `llvm.used` or `llvm.compiler.used`: something that the compiler can't see may name it.
    pub has_hidden_users: bool,
    pub visibility: Visibility,
    pub is_dso_local: bool,
    /// `unnamed_addr`: equal constants may share an address.
    pub is_address_insignificant: bool,
    /// In `llvm.used`: the linker must keep it.
    pub is_retained: bool,
    pub thread_local: Option<TlsModel>,
    pub section: Option<Box<[u8]>>,
    /// From `!section_prefix`, such as `hot`: it follows the usual section's name.
    pub section_prefix: Option<Box<[u8]>>,
    /// From `!associated`: the linker keeps this for as long as it keeps that one.
    pub associated: Option<GlobalId>,
    /// `!exclude`: its section stays out of the linked program.
    pub is_excluded: bool,
    /// `!absolute_symbol`: its address doesn't move with the program.
    pub is_absolute: bool,
    /// Whether the code model lets it lie too far from the code to be named directly.
    pub is_large: bool,
    /// An index into `Module::comdats`.
    pub comdat: Option<usize>,
    /// What code may count on, in bytes. A variable always has one; a function only if the source gives it.
    pub alignment: Option<u32>,
    pub item: Item,
}

pub enum Item {
    Function(Box<FunctionItem>),
    Variable(VariableItem),
    /// Another name for an address in a function or variable of this module, never for another alias.
    Alias {
        target: GlobalId,
        offset: i64,
        size: u64,
        is_function: bool,
    },
    IndirectFunction {
        resolver: GlobalId,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    External,
    Private,
    Internal,
    /// `weak`, `linkonce` and their `_odr` forms.
    Weak,
    Common,
    ExternalWeak,
    /// A definition for inlining only; nothing is emitted for it.
    AvailableExternally,
    /// One of LLVM's own arrays, such as `llvm.used`; nothing is emitted for it.
    Appending,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Default,
    Hidden,
    Protected,
}

/// How a thread-local variable is reached, cheapest last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TlsModel {
    GeneralDynamic,
    LocalDynamic,
    InitialExec,
    LocalExec,
}

pub struct Comdat {
    pub name: Box<[u8]>,
    /// False for `nodeduplicate`.
    pub deduplicates: bool,
}

/// A function that runs before `main`, or at exit.
pub struct Initialiser {
    pub function: GlobalId,
    pub priority: u16,
    pub is_destructor: bool,
    /// It is dropped if this global's comdat is.
    pub associated: Option<GlobalId>,
}

pub struct FunctionItem {
    /// Where a definition's body is in the source.
    pub body: Option<Range<usize>>,
    pub prototype: Prototype,
    pub attributes: FunctionAttributes,
    /// Its `!dbg`.
    pub subprogram: Option<MetadataId>,
    /// The id of its `.generalized` type.
    pub type_id: Option<u64>,
    pub personality: Option<Personality>,
    /// The bytes just before its entry: its `prefix` data, the nops of a patchable entry, and `!func_sanitize`.
    pub prefix: Vec<u8>,
    pub prefix_pointers: Vec<DataPointer>,
    /// Its `prologue` data.
    pub prologue: Vec<u8>,
    /// How often a profile saw it called.
    pub entry_count: Option<u64>,
}

/// What decides, while the stack unwinds, whether an exception enters a landing pad.
#[derive(Clone, Copy)]
pub struct Personality {
    /// `None` if the IR gives a constant that is no function, so that no pad is ever entered.
    pub routine: Option<GlobalId>,
}

/// The attributes that change a function's code, or that of calls to it.
#[derive(Clone, Debug, Default)]
pub struct FunctionAttributes {
    pub frame_pointer: FramePointer,
    pub stack_protector: StackProtector,
    /// `"stack-protector-buffer-size"`: an array this large goes next to the canary.
    pub buffer_bytes: Option<u64>,
    pub no_red_zone: bool,
    /// Whether the frame must never step over the guard page.
    pub probes_stack: bool,
    /// `"stack-probe-size"`: the size of that page.
    pub guard_bytes: Option<u64>,
    pub protections: Protections,
    pub no_return: bool,
    pub no_unwind: bool,
    pub has_unwind_table: bool,
    pub returns_twice: bool,
    pub no_merge: bool,
    pub no_jump_tables: bool,
    pub no_tail_calls: bool,
    pub no_outline: bool,
    pub inlining: Inlining,
    /// `noduplicate` or `convergent`
    pub no_duplicate: bool,
    /// `nobuiltin`, or a string that says the same of one of the few library functions whose meaning Clew knows.
    pub no_builtins: bool,
    /// `strictfp`: the rounding mode and the exceptions of floating point matter to it.
    pub is_strict: bool,
    /// `optnone`
    pub no_optimisation: bool,
    /// `optsize` or `minsize`
    pub prefers_size: bool,
    pub is_cold: bool,
    pub is_hot: bool,
    /// `nocf_check`: the function has no mark for indirect calls to land on, or the call needs none.
    pub is_untracked: bool,
    /// `"warn-stack-size"`: a frame of more bytes gets a warning.
    pub frame_limit: Option<u64>,
    pub call_diagnostic: Option<CallDiagnostic>,
    /// `"trap-func-name"`, on a call of a trapping intrinsic: what to call instead.
    pub trap_function: Option<Arc<[u8]>>,
    /// `nonlazybind`: call it through the GOT.
    pub binds_eagerly: bool,
    pub xray: XRay,
    /// `naked`: it has no prologue and no epilogue.
    pub is_naked: bool,
    /// The alignment that it gives the stack on entry, whatever its caller did. `Some(0)` is the usual one.
    pub forced_stack_alignment: Option<u32>,
    /// `"probe-stack"`: what to call for a frame that may step over the guard page.
    pub probe_routine: Option<Arc<[u8]>>,
    /// The nops of a patchable entry, after its symbol and before it; and the section that lists such entries.
    pub entry_nops: u16,
    pub prefix_nops: u16,
    pub patch_section: Option<Arc<[u8]>>,
    /// Whether its first instruction has room for a short jump.
    pub is_hot_patchable: bool,
    /// What a profiler has it call.
    pub entry_hooks: Vec<Arc<[u8]>>,
    pub exit_hooks: Vec<Arc<[u8]>>,
    pub cleared_registers: Option<ClearedRegisters>,
}

/// What a function or a call says of inlining. Of several attributes, the last of these counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Inlining {
    #[default]
    IfWorthIt,
    /// `inlinehint`
    Encouraged,
    Always,
    Never,
}

/// `"zero-call-used-regs"`: which of the registers that a function needn't preserve it clears as it returns.
#[derive(Clone, Copy, Debug)]
pub struct ClearedRegisters {
    pub only_used: bool,
    pub only_general: bool,
    pub only_arguments: bool,
}

/// `"dontcall-error"` or `"dontcall-warn"`: what to say of a call to the function that stays in the code.
#[derive(Clone, Debug)]
pub struct CallDiagnostic {
    pub is_error: bool,
    pub note: Arc<[u8]>,
}

/// What a function's attributes ask of XRay.
#[derive(Clone, Debug, Default)]
pub struct XRay {
    pub instrumentation: Instrumentation,
    /// How many machine instructions make a function large. Without this, none is.
    pub threshold: Option<u64>,
    /// Whether a loop doesn't make it large.
    pub ignores_loops: bool,
    pub skips_entry: bool,
    pub skips_exit: bool,
    /// Whether the runtime is given the first argument on entry.
    pub logs_argument: bool,
}

impl XRay {
    /// Whether the function may have sleds.
    pub fn is_possible(&self) -> bool {
        self.instrumentation == Instrumentation::Always || self.threshold.is_some()
    }
}

/// When a function gets XRay sleds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Instrumentation {
    #[default]
    IfLarge,
    Always,
    Never,
}

bitflags::bitflags! {
    /// What `-fcf-protection` and `-mbranch-protection` ask for.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Protections: u32 {
        /// Indirect calls and jumps may land only on a mark.
        const MARKED_TARGETS = 1;
        /// Saved return addresses are signed, or on a target that pushes them, checked against a shadow stack.
        const RETURNS = 2;
        /// AArch64's shadow stack, which like x86-64's needs no code.
        const GUARDED_STACK = 4;
        /// Even a function that calls nothing signs its return address.
        const LEAF_RETURNS = 8;
    }
}

impl Protections {
    /// The bits of the GNU property that tells the linker of them.
    pub fn property_bits(self) -> u32 {
        (self - Self::LEAF_RETURNS).bits()
    }
}

/// Whether a function checks that its frame wasn't overrun.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum StackProtector {
    #[default]
    None,
    /// `ssp` or `sspstrong`
    WhereExposed,
    /// `sspreq`
    Always,
}

/// Which functions keep a frame pointer though they could do without.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum FramePointer {
    /// None does.
    #[default]
    None,
    /// Those that make a call.
    NonLeaf,
    /// Every function.
    All,
}

pub struct VariableItem {
    pub size: u64,
    pub is_constant: bool,
    /// The alignment that this object gives it. The optimiser counts on more than the ABI's if the IR states none.
    pub storage_alignment: u32,
    /// From `#pragma clang section`: its section, if it is of that class.
    pub class_sections: Vec<(VariableClass, Arc<[u8]>)>,
    /// `None` for a declaration.
    pub initial: Option<Data>,
    /// Its `DIGlobalVariableExpression`s.
    pub debug: Vec<MetadataId>,
}

/// The classes of variable that a section pragma tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariableClass {
    Zeros,
    Data,
    ReadOnly,
    /// Read-only once the dynamic linker has filled in its pointers.
    Relocated,
}

/// Initial contents: zeros, but for what is listed.
#[derive(Default)]
pub struct Data {
    /// Bytes at offsets, in order and apart.
    pub runs: Vec<(u64, Vec<u8>)>,
    pub pointers: Vec<DataPointer>,
    /// The size of a character, if this is an array of integers in which the last alone is zero.
    pub string_unit: Option<u8>,
}

/// A field that holds `target + addend`, less the address of `base` if there is one.
pub struct DataPointer {
    pub offset: u64,
    pub bytes: u8,
    /// A global or a block address.
    pub target: Symbol,
    pub addend: i64,
    pub base: Option<Symbol>,
}

impl Global {
    pub fn as_function(&self) -> Option<&FunctionItem> {
        if let Item::Function(function) = &self.item { Some(function) } else { None }
    }

    /// The name, for messages.
    pub fn display_name(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.name)
    }

    /// Whether this object defines the symbol.
    pub fn is_definition(&self) -> bool {
        !matches!(self.linkage, Linkage::AvailableExternally | Linkage::Appending)
            && match &self.item {
                Item::Function(function) => function.body.is_some(),
                Item::Variable(variable) => variable.initial.is_some(),
                Item::Alias { .. } | Item::IndirectFunction { .. } => true,
            }
    }

    pub fn is_local(&self) -> bool {
        matches!(self.linkage, Linkage::Private | Linkage::Internal)
    }

    /// Whether it is known to end up in the same executable or shared library, so that code may reach it without the
    /// GOT. An undefined weak symbol never is: it may be null.
    pub fn is_near(&self, is_static: bool) -> bool {
        let stays = self.is_local() || self.is_dso_local || self.visibility != Visibility::Default;
        let is_resolved_late = matches!(self.item, Item::IndirectFunction { .. });
        let may_be_anywhere = self.linkage == Linkage::ExternalWeak || self.is_absolute || self.is_large;
        (stays || is_static && self.is_definition()) && !may_be_anywhere && !is_resolved_late
    }

    /// Whether only `dso_local` makes this definition the final one: a linker would let a shared object's be preempted.
    pub fn is_bound_by_promise(&self) -> bool {
        let is_exported = self.linkage == Linkage::External && self.visibility == Visibility::Default;
        is_exported && self.is_definition() && self.is_near(false)
    }

    /// Whether the linker may drop its section for another object's copy.
    pub fn may_be_deduplicated(&self, comdats: &[Comdat]) -> bool {
        self.comdat.is_some_and(|index| comdats[index].deduplicates)
    }
}
