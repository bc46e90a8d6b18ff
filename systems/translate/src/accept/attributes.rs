//! The attributes of functions, calls, variables and parameters, as of LLVM 9 to 22.

use std::sync::Arc;

use clew_module::{
    CallDiagnostic, ClearedRegisters, FramePointer, FunctionAttributes, Inlining, Instrumentation, Protections,
    StackProtector, VariableClass,
};

use super::Verdict::{self, Harmless, Honoured, Refused, Unknown};

/// What an attribute of a function, a call or a variable does.
#[derive(Clone, Copy)]
pub enum Meaning {
    Set(fn(&mut FunctionAttributes)),
    /// Its value is a number.
    SetNumber(fn(&mut FunctionAttributes, u64)),
    SetText(fn(&mut FunctionAttributes, Arc<[u8]>)),
    Alignment,
    Processor,
    Features,
    /// Names the section of a function.
    CodeSection,
    /// Names the section of a variable, if it turns out to be of this class.
    VariableSection(VariableClass),
    StatepointId,
    PatchBytes,
}

/// What an attribute of a parameter or a result does.
#[derive(Clone, Copy)]
pub enum ParameterMeaning {
    ZeroExtended,
    SignExtended,
    StructReturn,
    InRegister,
    Nest,
    SwiftSelf,
    SwiftError,
    ByValue,
    Alignment,
    StackAlignment,
    ElementType,
}

fn set(change: fn(&mut FunctionAttributes)) -> Verdict<Meaning> {
    Honoured(Meaning::Set(change))
}

/// A function attribute that is a keyword.
pub fn keyword(name: &[u8]) -> Verdict<Meaning> {
    match name {
        b"align" => Honoured(Meaning::Alignment),
        b"alwaysinline" => set(|function| function.inlining = function.inlining.max(Inlining::Always)),
        b"inlinehint" => set(|function| function.inlining = function.inlining.max(Inlining::Encouraged)),
        b"noinline" => set(|function| function.inlining = Inlining::Never),
        b"convergent" | b"noduplicate" => set(|function| function.no_duplicate = true),
        b"nobuiltin" => set(|function| function.no_builtins = true),
        b"strictfp" => set(|function| function.is_strict = true),
        b"cold" => set(|function| function.is_cold = true),
        b"hot" => set(|function| function.is_hot = true),
        b"minsize" | b"optsize" => set(|function| function.prefers_size = true),
        b"naked" => set(|function| function.is_naked = true),
        b"nocf_check" => set(|function| function.is_untracked = true),
        b"nomerge" => set(|function| function.no_merge = true),
        b"nonlazybind" => set(|function| function.binds_eagerly = true),
        b"nooutline" => set(|function| function.no_outline = true),
        b"noredzone" => set(|function| function.no_red_zone = true),
        b"noreturn" => set(|function| function.no_return = true),
        b"nounwind" => set(|function| function.no_unwind = true),
        b"optnone" => set(|function| function.no_optimisation = true),
        b"returns_twice" => set(|function| function.returns_twice = true),
        b"ssp" | b"sspstrong" => {
            set(|function| function.stack_protector = function.stack_protector.max(StackProtector::WhereExposed))
        }
        b"sspreq" => set(|function| function.stack_protector = StackProtector::Always),
        b"uwtable" => set(|function| function.has_unwind_table = true),

        // Facts about what the function does, which only allow optimisations.
        b"allockind"
        | b"allocsize"
        | b"argmemonly"
        | b"inaccessiblemem_or_argmemonly"
        | b"inaccessiblememonly"
        | b"memory"
        | b"mustprogress"
        | b"nocallback"
        | b"nocreateundeforpoison"
        | b"nodivergencesource"
        | b"nofree"
        | b"norecurse"
        | b"nosync"
        | b"readnone"
        | b"readonly"
        | b"speculatable"
        | b"vscale_range"
        | b"willreturn"
        | b"writeonly" => Harmless,
        // The first only allows an optimisation, and the second forbids one that Clew never does: taking an access to
        // null for unreachable. The last two only tune.
        b"builtin" | b"null_pointer_is_valid" | b"optdebug" | b"optforfuzzing" => Harmless,
        // Passes on the IR have acted on them. What those leave is ordinary code, or intrinsics that are judged alone.
        b"sanitize_address"
        | b"sanitize_alloc_token"
        | b"sanitize_hwaddress"
        | b"sanitize_memory"
        | b"sanitize_numerical_stability"
        | b"sanitize_realtime"
        | b"sanitize_realtime_blocking"
        | b"sanitize_thread"
        | b"sanitize_type"
        | b"disable_sanitizer_instrumentation"
        | b"nosanitize_bounds"
        | b"nosanitize_coverage"
        | b"noprofile"
        | b"skipprofile"
        | b"presplitcoroutine"
        | b"coro_elide_safe"
        | b"coro_only_destroy_when_complete" => Harmless,
        // No code generator of LLVM 9 or later acts on it.
        b"jumptable" => Harmless,

        b"alignstack" => Refused("forced stack alignment"),
        b"fn_ret_thunk_extern" => Refused("a return thunk"),
        b"hybrid_patchable" => Refused("a patchable entry"),
        b"noimplicitfloat" => Refused("avoiding floating-point registers"),
        b"preallocated" => Refused("a preallocated argument"),
        b"safestack" => Refused("a separate safe stack"),
        b"sanitize_memtag" => Refused("memory tagging"),
        b"shadowcallstack" => Refused("a shadow call stack"),
        b"speculative_load_hardening" => Refused("speculative load hardening"),
        _ => Unknown,
    }
}

/// An attribute that is a string, with its value.
pub fn string(name: &[u8], value: &[u8]) -> Verdict<Meaning> {
    if let Some(meaning) = meaning_of_string(name, value) {
        return Honoured(meaning);
    }
    let request = match name {
        // Other values of what is honoured.
        b"frame-pointer" => "another use of the frame pointer",
        b"function-instrument" => "another kind of instrumentation",
        b"branch-target-enforcement" | b"guarded-control-stack" | b"sign-return-address" => {
            "another kind of protection"
        }

        b"split-stack" => "a segmented stack",
        b"interrupt" => "an interrupt handler",
        b"no_caller_saved_registers" => "preserving every register",
        b"no_callee_saved_registers" => "preserving no register",
        b"zero-call-used-regs" => "clearing these registers on return",
        b"patchable-function" | b"patchable-function-entry" | b"patchable-function-prefix" => "such a patchable entry",
        b"mnop-mcount" | b"mrecord-mcount" => "a record of profiling calls",
        b"branch-protection-pauth-lr" => "signing with the program counter",
        b"sign-return-address-key" => "signing with the B key",
        b"ptrauth-auth-traps" | b"ptrauth-calls" | b"ptrauth-indirect-gotos" | b"ptrauth-returns" => {
            "pointer authentication"
        }
        b"aarch64-jump-table-hardening" => "hardened jump tables",
        b"cmse_nonsecure_call" | b"cmse_nonsecure_entry" => "a change of security state",
        b"micromips" => "microMIPS",
        b"use-soft-float" => "avoiding floating-point registers",
        _ if name.starts_with(b"aarch64_") => "the scalable matrix extension",

        // LLVM's code generator reads these too, but each is harmless:
        // - "less-precise-fpmad", "no-infs-fp-math", "no-nans-fp-math", "no-signed-zeros-fp-math", "no-trapping-math",
        //   "unsafe-fp-math", "approx-func-fp-math", "denormal-fp-math", "reciprocal-estimates", "no-realign-stack" and
        //   "deopt-lowering" allow what Clew doesn't do.
        // - "tune-cpu", "prefer-vector-width", "min-legal-vector-width", "use-sample-profile" and
        //   "profile-sample-accurate" tune. No vector over 128 bits crosses an external call where they would matter.
        // - "no-builtin-NAME": Clew replaces no other library calls than `sqrt`, `memcmp` and `bcmp` by their meaning.
        // - "indirect-tls-seg-refs", "long-call", "short-call", "mips16", "nomips16" and "nomicromips" choose among
        //   sequences that work alike.
        // - "save-fp" and "thunk" qualify what is refused.
        // - The rest are for other targets and object formats, such as "backchain" and "no-stack-arg-probe".
        _ => return Harmless,
    };
    let asks_for_nothing = matches!(value, b"0" | b"false" | b"none" | b"skip" | b"a_key");
    if asks_for_nothing { Harmless } else { Refused(request) }
}

fn meaning_of_string(name: &[u8], value: &[u8]) -> Option<Meaning> {
    use Meaning::*;
    Some(match (name, value) {
        (b"target-cpu", _) => Processor,
        (b"target-features", _) => Features,
        (b"implicit-section-name", _) => CodeSection,
        (b"bss-section", _) => VariableSection(VariableClass::Zeros),
        (b"data-section", _) => VariableSection(VariableClass::Data),
        (b"rodata-section", _) => VariableSection(VariableClass::ReadOnly),
        (b"relro-section", _) => VariableSection(VariableClass::Relocated),
        (b"no-builtins" | b"no-builtin-sqrt" | b"no-builtin-sqrtf" | b"no-builtin-memcmp" | b"no-builtin-bcmp", _) => {
            Set(|function| function.no_builtins = true)
        }
        (b"statepoint-id", _) => StatepointId,
        (b"statepoint-num-patch-bytes", _) => PatchBytes,

        // Keeping the register reserved is met by making it the frame pointer.
        (b"frame-pointer", b"all" | b"reserved") | (b"no-frame-pointer-elim", b"true") => {
            Set(|function| function.frame_pointer = FramePointer::All)
        }
        (b"frame-pointer", b"non-leaf" | b"non-leaf-no-reserve") | (b"no-frame-pointer-elim-non-leaf", _) => {
            Set(|function| function.frame_pointer = function.frame_pointer.max(FramePointer::NonLeaf))
        }
        (b"probe-stack", b"inline-asm") => Set(|function| function.probes_stack = true),
        (b"probe-stack", [_, ..]) => {
            SetText(|function, name| (function.probes_stack, function.probe_routine) = (true, Some(name)))
        }
        (b"stackrealign", b"" | b"true") => Set(|function| _ = function.forced_stack_alignment.get_or_insert(0)),
        (b"stack-probe-size", _) => SetNumber(|function, bytes| function.guard_bytes = Some(bytes)),
        (b"stack-protector-buffer-size", _) => SetNumber(|function, bytes| function.buffer_bytes = Some(bytes)),
        (b"warn-stack-size", _) => SetNumber(|function, bytes| function.frame_limit = Some(bytes)),

        (b"branch-target-enforcement", b"" | b"true") => {
            Set(|function| function.protections |= Protections::MARKED_TARGETS)
        }
        (b"guarded-control-stack", b"" | b"true") => Set(|function| function.protections |= Protections::GUARDED_STACK),
        (b"sign-return-address", b"non-leaf") => Set(|function| function.protections |= Protections::RETURNS),
        (b"sign-return-address", b"all") => {
            Set(|function| function.protections |= Protections::RETURNS | Protections::LEAF_RETURNS)
        }

        (b"patchable-function", b"prologue-short-redirect") => Set(|function| function.is_hot_patchable = true),
        (b"patchable-function-entry", _) if is_count(value) => {
            SetNumber(|function, count| function.entry_nops = count as u16)
        }
        (b"patchable-function-prefix", _) if is_count(value) => {
            SetNumber(|function, count| function.prefix_nops = count as u16)
        }
        (b"patchable-function-entry-section", [_, ..]) => SetText(|function, name| function.patch_section = Some(name)),
        (b"fentry-call", b"true") => Set(|function| function.entry_hooks.push(b"__fentry__"[..].into())),
        (b"instrument-function-entry" | b"instrument-function-entry-inlined", [_, ..]) => {
            SetText(|function, name| function.entry_hooks.push(name))
        }
        (b"instrument-function-exit" | b"instrument-function-exit-inlined", [_, ..]) => {
            SetText(|function, name| function.exit_hooks.push(name))
        }
        (
            b"zero-call-used-regs",
            b"used" | b"used-gpr" | b"used-arg" | b"used-gpr-arg" | b"all" | b"all-gpr" | b"all-arg" | b"all-gpr-arg",
        ) => SetText(|function, choice| {
            let has = |word: &[u8]| choice.split(|&byte| byte == b'-').any(|part| part == word);
            function.cleared_registers = Some(ClearedRegisters {
                only_used: has(b"used"),
                only_general: has(b"gpr"),
                only_arguments: has(b"arg"),
            });
        }),

        (b"no-jump-tables", b"true") => Set(|function| function.no_jump_tables = true),
        (b"disable-tail-calls", b"true") => Set(|function| function.no_tail_calls = true),
        (b"nooutline", _) => Set(|function| function.no_outline = true),
        (b"trap-func-name", [_, ..]) => SetText(|call, name| call.trap_function = Some(name)),
        (b"dontcall-error", _) => {
            SetText(|function, note| function.call_diagnostic = Some(CallDiagnostic { is_error: true, note }))
        }
        (b"dontcall-warn", _) => SetText(|function, note| {
            function.call_diagnostic.get_or_insert(CallDiagnostic { is_error: false, note });
        }),

        (b"function-instrument", b"xray-always") => {
            Set(|function| function.xray.instrumentation = Instrumentation::Always)
        }
        (b"function-instrument", b"xray-never") => {
            Set(|function| function.xray.instrumentation = Instrumentation::Never)
        }
        (b"xray-instruction-threshold", _) => SetNumber(|function, count| function.xray.threshold = Some(count)),
        (b"xray-skip-entry", _) => Set(|function| function.xray.skips_entry = true),
        (b"xray-skip-exit", _) => Set(|function| function.xray.skips_exit = true),
        (b"xray-ignore-loops", _) => Set(|function| function.xray.ignores_loops = true),
        (b"xray-log-args", _) => Set(|function| function.xray.logs_argument = true),
        _ => return None,
    })
}

fn is_count(value: &[u8]) -> bool {
    str::from_utf8(value).is_ok_and(|digits| digits.parse::<u16>().is_ok())
}

/// Whether a refused attribute changes what a caller must do, and not only the function's own code.
pub fn concerns_callers(name: &[u8]) -> bool {
    match name {
        b"no_callee_saved_registers" | b"cmse_nonsecure_call" | b"preallocated" => true,
        // A function that runs in either mode, or that makes its own state, is called as any other.
        b"aarch64_pstate_sm_compatible" | b"aarch64_pstate_sm_body" | b"aarch64_za_state_agnostic" => false,
        _ => name.starts_with(b"aarch64_") && !name.starts_with(b"aarch64_new_"),
    }
}

/// An attribute of a parameter or a result that is a keyword. No code generator reads one that is a string.
#[inline]
pub fn parameter(name: &[u8]) -> Verdict<ParameterMeaning> {
    use ParameterMeaning::*;
    match name {
        b"zeroext" => Honoured(ZeroExtended),
        b"signext" => Honoured(SignExtended),
        b"sret" => Honoured(StructReturn),
        b"inreg" => Honoured(InRegister),
        b"nest" => Honoured(Nest),
        b"swiftself" => Honoured(SwiftSelf),
        b"swifterror" => Honoured(SwiftError),
        b"byval" => Honoured(ByValue),
        b"align" => Honoured(Alignment),
        b"alignstack" => Honoured(StackAlignment),
        b"elementtype" => Honoured(ElementType),

        // Facts about the value or what it points to, which only allow optimisations.
        b"noundef"
        | b"nonnull"
        | b"noalias"
        | b"captures"
        | b"nocapture"
        | b"nofree"
        | b"dereferenceable"
        | b"dereferenceable_or_null"
        | b"readnone"
        | b"readonly"
        | b"writeonly"
        | b"writable"
        | b"initializes"
        | b"dead_on_return"
        | b"dead_on_unwind"
        | b"range"
        | b"nofpclass"
        | b"returned"
        | b"immarg"
        | b"allocalign"
        | b"allocptr" => Harmless,
        // On these targets the value is passed as it is without them.
        b"byref" | b"noext" => Harmless,

        b"inalloca" | b"preallocated" => Refused("an argument that the caller builds in place"),
        b"swiftasync" => Refused("Swift's asynchronous context"),
        _ => Unknown,
    }
}

/// Whether a `gc` strategy needs no more of a back end than statepoints.
pub fn collects_at_statepoints(strategy: &[u8]) -> bool {
    matches!(strategy, b"statepoint-example" | b"coreclr")
}
