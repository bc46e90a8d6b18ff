//! Which targets, processors and features are accepted, and that what is harmless changes nothing.

use std::process::{Command, Stdio};

use clew_systems::{Compiler, Emit, Error, Options, Source};

const X86_64: &str = "x86_64-linux-gnu";
const AARCH64: &str = "aarch64-linux-gnu";
const ARM: &str = "armv7-linux-gnueabihf";
const MIPS: &str = "mipsel-linux-gnu";

fn compile_for(triple: &str, text: &str) -> Result<Vec<u8>, Error> {
    let mut options = Options::default();
    options.target = Some(triple.into());
    Compiler::new(options).compile(&Source::new("input.ll", text)).map(|output| output.bytes)
}

fn function_with(attributes: &str) -> String {
    format!("define i32 @f(i32 %x) {attributes} {{\n  ret i32 %x\n}}\n")
}

#[track_caller]
fn assert_verdict(outcome: Result<Vec<u8>, Error>, refusal: Option<&str>, case: &str) {
    match (outcome, refusal) {
        (Ok(_), None) => {}
        (Err(error), Some(phrase)) if error.message().contains(phrase) => {}
        (outcome, _) => panic!("{case}: wanted {refusal:?}, got {:?}", outcome.err()),
    }
}

#[test]
fn features_are_resolved_in_order_on_top_of_the_processor() {
    for (triple, processor, features, refusal) in [
        (X86_64, "x86-64", "-sse2,+sse4.1", None),
        (X86_64, "x86-64", "+soft-float,-soft-float,-unheard-of", None),
        (X86_64, "x86-64", "-x87,-mmx,-cmov", None),
        (X86_64, "pentium4", "", Some("a 32-bit processor")),
        (X86_64, "", "+seses", Some("`+seses`")),
        (AARCH64, "generic", "+v8a,-fp-armv8", Some("`-fp-armv8`")),
        (AARCH64, "neoverse-v2", "+sve2,-fmv", None),
        (ARM, "cortex-a7", "+vfp3,-d32,-neon", None),
        (ARM, "generic", "+vfp2,-vfp3d16,-vfp3d16sp", Some("below VFPv3-D16")),
        (ARM, "generic", "-fp64", Some("below VFPv3-D16")),
        (ARM, "cortex-m7", "", Some("the M profile")),
        (MIPS, "mips32r5", "+dsp,+strict-align", None),
        (MIPS, "mips32", "", Some("before release 2")),
        (MIPS, "mips32r6", "", Some("release 6")),
        (MIPS, "mips32r2", "+use-indirect-jump-hazard", Some("hazard barriers")),
        // IR for one target, compiled for another.
        (AARCH64, "x86-64", "+cmov,+sse2", None),
        (AARCH64, "x86-64", "+retpoline", Some("a retpoline")),
    ] {
        let text = function_with(&format!(r#""target-cpu"="{processor}" "target-features"="{features}""#));
        assert_verdict(compile_for(triple, &text), refusal, &format!("{triple} {processor} {features}"));
    }
}

#[test]
fn a_platform_is_refused_only_for_what_it_does_otherwise() {
    let (plain, protected, threaded) =
        (function_with(""), function_with("sspreq"), "@v = thread_local global i32 0".into());
    for (triple, text, refusal) in [
        ("x86_64-unknown-openbsd", &plain, None),
        ("x86_64-unknown-openbsd", &protected, Some("stack protector")),
        ("x86_64-linux-android", &protected, None),
        ("x86_64-linux-android", &threaded, Some("emulated thread-local storage")),
        ("aarch64-linux-android", &plain, Some("x18")),
        ("aarch64-unknown-none", &threaded, None),
        ("x86_64-pc-windows-msvc-elf", &plain, Some("windows")),
        ("x86_64-fortanix-unknown-sgx", &plain, Some("sgx")),
    ] {
        assert_verdict(compile_for(triple, text), refusal, triple);
    }
    for (triple, uses_variable) in [("x86_64-unknown-freebsd", true), ("x86_64-linux-musl", false)] {
        let object = compile_for(triple, &protected).unwrap();
        assert_eq!(object.windows(17).any(|name| name == b"__stack_chk_guard"), uses_variable, "{triple}");
    }
}

#[test]
fn what_is_harmless_or_private_changes_nothing() {
    let decorated = r#"
        @v = global i32 1, no_sanitize_address, !lang.note !0 "lang-key"="value"
        declare void @unused(ptr unheard_of) unheard_of "target-cpu"="z99"
        define noundef i32 @f(i32 returned "lang-role"="first" %x) local_unnamed_addr addrspace(0) #0 !lang.note !0 {
          ret i32 %x, !lang.note !0, !nosanitize !0
        }
        attributes #0 = { memory(none) willreturn "lang-inline"="never" "safestack" "zero-call-used-regs"="skip" }
        !lang.units = !{!0}
        !llvm.ldc.typeinfo.T = !{!0}
        !llvm.module.flags = !{!1, !2}
        !0 = !{}
        !1 = !{i32 1, !"lang-version", !"2.0"}
        !2 = !{i32 1, !"kcfi", i32 0}"#;
    let plain = format!("@v = global i32 1\n{}", function_with(""));
    assert!(compile_for(X86_64, decorated).unwrap() == compile_for(X86_64, &plain).unwrap());
}

/// An attribute for each processor and each feature that llc has for a target.
fn attributes_of_llc(triple: &str) -> Vec<String> {
    let help = Command::new("llc-22").args(["-mattr=help", "-mtriple", triple]).stdin(Stdio::null()).output().unwrap();
    let help = String::from_utf8(help.stderr).unwrap();
    let (processors, features) = help.split_once("Available features").expect("llc lists features");
    let names = |list: &str, lead: &str| -> Vec<String> {
        let entries = list.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        entries.map(|name| format!("{lead}{name}\"")).collect()
    };
    [names(processors, r#""target-cpu"=""#), names(features, r#""target-features"="+"#)].concat()
}

#[test]
#[ignore = "needs llc-22"]
fn each_processor_and_feature_of_llvm_is_accepted_or_refused_for_a_reason() {
    for triple in [X86_64, AARCH64, ARM, MIPS] {
        let attributes = attributes_of_llc(triple);
        assert!(attributes.len() > 50, "{triple}");
        for attribute in attributes {
            if let Err(error) = compile_for(triple, &function_with(&attribute)) {
                assert!(error.message().contains(" (the "), "{triple}: {error}");
            }
        }
    }
}

#[test]
#[ignore = "needs llc-22"]
fn a_function_has_avx_just_where_llc_says_so() {
    let doubling = |name: usize, attribute: &str| {
        format!(
            "define <8 x float> @f{name}(<8 x float> %x) {attribute} {{\n%y = fadd <8 x float> %x, %x\nret <8 x float> %y\n}}\n"
        )
    };
    let mut attributes = attributes_of_llc(X86_64);
    attributes.retain(|attribute| compile_for(X86_64, &function_with(attribute)).is_ok());
    let module = tempfile::NamedTempFile::new().unwrap();
    let functions: String = attributes.iter().enumerate().map(|(name, attribute)| doubling(name, attribute)).collect();
    std::fs::write(&module, functions).unwrap();
    let assembly = Command::new("llc-22").args(["-o", "-", "-mtriple", X86_64]).arg(module.path()).output().unwrap();
    let assembly = String::from_utf8(assembly.stdout).unwrap();
    let bodies: Vec<_> = assembly.split("Begin function").skip(1).collect();
    assert_eq!(bodies.len(), attributes.len());
    for (attribute, body) in attributes.iter().zip(bodies) {
        let mut options = Options::default();
        (options.target, options.emit) = (Some(X86_64.into()), Emit::Assembly);
        let own = Compiler::new(options).compile(&Source::new("input.ll", doubling(0, attribute))).unwrap();
        assert_eq!(String::from_utf8_lossy(&own.bytes).contains("%ymm"), body.contains("%ymm"), "{attribute}");
    }
}
