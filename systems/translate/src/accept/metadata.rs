//! The kinds of metadata that are attached to globals and instructions, and the module's named lists.

use super::Verdict::{self, Harmless, Honoured, Refused, Unknown};

/// What metadata on a global says.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnGlobal {
    Debug,
    TypeId,
    /// The linker keeps the global for as long as it keeps the one that this names.
    Associated,
    /// Its section stays out of the linked program.
    Exclude,
    /// Its address is a number that doesn't move with the program.
    AbsoluteSymbol,
    SectionPrefix,
    /// The signature that `-fsanitize=function` finds before a function.
    Signature,
    /// How often a function was called.
    Profile,
}

/// What metadata on an instruction says.
#[derive(Clone, Copy)]
pub enum OnInstruction {
    Location,
    Profile,
    CalleeTypes,
    AssignId,
    /// `!tbaa`, which only the optimiser reads.
    AccessTag,
    /// Of a loop's properties the code generator reads one, its alignment.
    Loop,
}

/// What a named list holds.
#[derive(Clone, Copy)]
pub enum List {
    CompileUnits,
    ModuleFlags,
    Producers,
    CommandLines,
    DependentLibraries,
    LinkerOptions,
}

pub fn on_global(kind: &[u8]) -> Verdict<OnGlobal> {
    use OnGlobal::*;
    match kind {
        b"dbg" => Honoured(Debug),
        b"type" | b"callgraph" => Honoured(TypeId),
        b"associated" => Honoured(Associated),
        b"exclude" => Honoured(Exclude),
        b"absolute_symbol" => Honoured(AbsoluteSymbol),
        b"section_prefix" => Honoured(SectionPrefix),
        b"func_sanitize" => Honoured(Signature),
        b"prof" => Honoured(Profile),
        b"kcfi_type" => Refused("control-flow protection"),
        b"pcsections" => Refused("a table of code addresses"),
        b"implicit.ref" => Refused("a reference that only keeps a symbol"),
        // `!callback` and `!vcall_visibility` are for the optimiser. Any other kind is a front end's own.
        _ => Harmless,
    }
}

#[inline]
pub fn on_instruction(kind: &[u8]) -> Verdict<OnInstruction> {
    use OnInstruction::*;
    match kind {
        b"dbg" => Honoured(Location),
        b"prof" => Honoured(Profile),
        b"callee_type" => Honoured(CalleeTypes),
        b"DIAssignID" => Honoured(AssignId),
        b"tbaa" => Honoured(AccessTag),
        b"llvm.loop" => Honoured(Loop),
        b"pcsections" => Refused("a table of code addresses"),
        // LLVM's other kinds are harmless, and any that it lacks is a front end's own:
        // - `!tbaa.struct`, `!alias.scope`, `!noalias`, `!noalias.addrspace`, `!range`, `!nonnull`, `!noundef`,
        //   `!align`, `!dereferenceable`, `!dereferenceable_or_null`, `!invariant.load`, `!invariant.group`, `!callees`,
        //   `!captures`, `!nofree`, `!llvm.access.group` and `!llvm.mem.parallel_loop_access` are facts that only allow
        //   optimisations.
        // - `!fpmath`, `!mmra` and `!make.implicit` allow something weaker than what Clew does.
        // - `!nontemporal`, `!unpredictable` and `!irr_loop` are guesses at what is fast.
        // - `!nosanitize`, `!memprof`, `!callsite`, `!alloc_token`, `!annotation` and `!coro.outside.frame` are for passes
        //   on the IR.
        // - `!srcloc` places an error in the front end's source, and Clew places it in the IR.
        // - `!heapallocsite` and `!llvm.preserve.access.index` are for CodeView and BPF.
        _ => Harmless,
    }
}

pub fn list(name: &[u8]) -> Verdict<List> {
    use List::*;
    match name {
        b"llvm.dbg.cu" => Honoured(CompileUnits),
        b"llvm.module.flags" => Honoured(ModuleFlags),
        b"llvm.ident" => Honoured(Producers),
        b"llvm.commandline" => Honoured(CommandLines),
        b"llvm.dependent-libraries" => Honoured(DependentLibraries),
        b"llvm.linker.options" => Honoured(LinkerOptions),
        // Passes on the IR read them, and the code generator doesn't.
        b"llvm.asan.globals"
        | b"llvm.debugify"
        | b"llvm.embedded.objects"
        | b"llvm.errno.tbaa"
        | b"llvm.gcov"
        | b"llvm.mir.debugify"
        | b"llvm.tysan.globals" => Harmless,
        b"llvm.pseudo_probe_desc" => Refused("a table of pseudo probes"),
        b"llvm.stats" => Refused("a table of statistics"),
        // It only keeps the name that `llvm.read_register` is given.
        _ if name.starts_with(b"llvm.named.register.") => Harmless,
        // The D compiler's own passes on the IR read them.
        _ if name.starts_with(b"llvm.ldc.") => Harmless,
        _ if name.starts_with(b"llvm.") => Unknown,
        _ => Harmless,
    }
}
