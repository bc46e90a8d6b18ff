//! What changes the required code in a way that Clew doesn't honour. Each is an error that names it.
//!
//! To support one, take it out of its table and give it a meaning in `attributes.rs` or `flags.rs`.

/// Function attributes, and what each asks for. They are harmless on a declaration, or with the value `0`,
/// `false` or `none`.
const FUNCTION_ATTRIBUTES: &[(&str, &str)] = &[
    ("safestack", "a separate safe stack"),
    ("shadowcallstack", "a shadow call stack"),
    ("sanitize_memtag", "memory tagging"),
    ("probe-stack", "stack probing"),
    ("split-stack", "a segmented stack"),
    ("alignstack", "forced stack alignment"),
    ("stackrealign", "forced stack alignment"),
    ("naked", "a function without a prologue"),
    ("interrupt", "an interrupt handler"),
    ("no_caller_saved_registers", "preserving every register"),
    ("no_callee_saved_registers", "preserving no register"),
    ("zero-call-used-regs", "clearing registers on return"),
    ("patchable-function", "a patchable entry"),
    ("patchable-function-entry", "a patchable entry"),
    ("patchable-function-prefix", "a patchable entry"),
    ("fentry-call", "a profiling call"),
    ("instrument-function-entry", "a profiling call"),
    ("instrument-function-exit", "a profiling call"),
    ("instrument-function-entry-inlined", "a profiling call"),
    ("instrument-function-exit-inlined", "a profiling call"),
    ("branch-protection-pauth-lr", "signing with the program counter"),
    ("sign-return-address-key", "signing with the B key"),
    ("ptrauth-returns", "pointer authentication"),
    ("ptrauth-calls", "pointer authentication"),
    ("fn_ret_thunk_extern", "a return thunk"),
    ("speculative_load_hardening", "speculative load hardening"),
    ("noimplicitfloat", "avoiding floating-point registers"),
    ("use-soft-float", "avoiding floating-point registers"),
];

/// The values with which an attribute asks for nothing.
const INERT_VALUES: &[&str] = &["0", "false", "none", "skip", "a_key"];

/// Module flags, each with the value that asks for nothing.
const MODULE_FLAGS: &[(&str, i64, &str)] = &[
    ("Code Model", 1, "a code model other than small"),
    ("kcfi", 0, "control-flow protection"),
    ("branch-protection-pauth-lr", 0, "signing with the program counter"),
    ("sign-return-address-with-bkey", 0, "signing with the B key"),
    ("function_return_thunk_extern", 0, "a return thunk"),
    ("override-stack-alignment", 0, "another stack alignment"),
];

/// Parameter attributes that belong to conventions that Clew doesn't have.
#[inline]
pub(super) fn is_refused_on_parameter(name: &[u8]) -> bool {
    matches!(name, b"inalloca" | b"preallocated" | b"swiftself" | b"swifterror" | b"swiftasync")
}

/// Whether a `gc` strategy needs no more of a back end than statepoints.
pub(super) fn collects_at_statepoints(strategy: &[u8]) -> bool {
    matches!(strategy, b"statepoint-example" | b"coreclr")
}

/// Names what a function attribute asks for, if that is refused.
pub(super) fn of_function_attribute(name: &[u8], value: &[u8]) -> Option<String> {
    let (name, what) = FUNCTION_ATTRIBUTES.iter().find(|row| row.0.as_bytes() == name)?;
    let is_inert = INERT_VALUES.iter().any(|inert| inert.as_bytes() == value);
    (!is_inert).then(|| format!("{what} (the attribute `{name}`)"))
}

/// Names what a module flag asks for, if that is refused.
pub(super) fn of_module_flag(name: &[u8], value: i64) -> Option<String> {
    let (name, _, what) = MODULE_FLAGS.iter().find(|row| row.0.as_bytes() == name && row.1 != value)?;
    Some(format!("{what} (the module flag `{name}`)"))
}
