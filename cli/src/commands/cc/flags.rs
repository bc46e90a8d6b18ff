//! The flags of clang's front end that reach the code generator outside the IR. Each is honoured, harmless for the
//! reason beside it, or refused. Any other flag acts before the code generator, or is stated in the IR and judged there.

use clew_systems::{Compression, Emit, Level, Options, RelocationModel, WarningKind};

use crate::commands::settings::alignment_log2;

/// The flags whose value is the next word, if that matters here or may look like a flag.
const SEPARATE: &str = "-mllvm -triple -target-abi -target-feature -mfloat-abi -mrelocation-model -exception-model \
    -split-dwarf-file -split-dwarf-output -stack-usage-file -o -D -U -I -MT -MQ -include -main-file-name \
    -dependency-file -dwarf-debug-flags -record-command-line";

/// How the names start of LLVM's options that act on the IR alone, which clang's optimiser heeds before Clew starts.
const OPTIMISER_OPTIONS: &str = "asan- attributor- debug-info-correlate dfsan- disable-auto-upgrade-debug-info \
    disable-vp dse- enable-constraint-elimination enable-dfa-jump-thread enable-gvn- enable-loop enable-matrix \
    enable-name-compression enable-newgvn enable-partial-inlining enable-unroll enable-value-profiling \
    enable-vtable- force-attribute force-vector- gvn- hot-cold-split hwasan- import- inline instcombine- instrprof- \
    jump-threading- licm- limited-coverage-experimental loop- matrix- memprof- msan- nsan- pgo- polly \
    pragma-unroll- profile- runtime-counter-relocation sample-profile- sampled-instr sanitizer-coverage- scalar-evolution- \
    scev- simplifycfg- slp- sroa- static-func- tsan- tysan- unroll- vectorize vp-";

/// Likewise for those that only report on LLVM's own work.
const REPORTING_OPTIONS: &str = "crash-diagnostics-dir debug-pass filter-print-funcs opt-bisect-limit pass-remarks print- stats time-passes verify-";

/// The options for what the words of a front-end job ask. The error is what isn't supported, as the user knows it.
pub fn options(words: &[String]) -> Result<Options, String> {
    let mut options = Options::default();
    options.level = Level::O0;
    let has = |flag: &str| flags(words).any(|(name, _)| name == flag);
    let value_of = |flag: &str| flags(words).find_map(|(name, value)| (name == flag).then_some(value));
    let is_arm = value_of("-triple").is_some_and(|triple| triple.starts_with("arm") || triple.starts_with("thumb"));
    for (name, value) in flags(words) {
        match (name, value) {
            ("-S", _) => options.emit = Emit::Assembly,
            ("-I", _) => options.include_folders.push(value.into()),
            ("-stack-usage-file", _) => options.stack_usage = true,
            ("-O0", _) => options.level = Level::O0,
            _ if name.starts_with("-O") => options.level = Level::O2,
            ("-mrelocation-model", "pic") => options.relocation_model = RelocationModel::Pic,
            ("-mrelocation-model", "static") => options.relocation_model = RelocationModel::Static,
            ("-ffunction-sections", _) => options.function_sections = true,
            ("-fdata-sections", _) => options.data_sections = true,
            ("-fexperimental-call-graph-section", _) => options.call_graph_section = true,
            ("-fno-zero-initialized-in-bss", _) => options.zeros_in_data = true,
            ("-falign-loops", "0") => options.loop_alignment_log2 = None,
            ("-falign-loops", _) if let Ok(log2) = alignment_log2(value) => options.loop_alignment_log2 = Some(log2),
            ("-compress-debug-sections", "none") => options.debug_compression = None,
            ("-compress-debug-sections", "zlib" | "") => options.debug_compression = Some(Compression::Zlib),
            ("-compress-debug-sections", "zstd") => options.debug_compression = Some(Compression::Zstd),
            ("-mllvm", _) => apply_llvm_option(&mut options, value)?,

            // These ask for what Clew does anyway.
            ("-target-abi", "aapcs" | "aapcs-linux" | "o32")
            | ("-mfloat-abi", "hard")
            | ("-mrelax-relocations", "" | "yes")
            | ("-mtls-size", "0" | "12" | "24")
            | ("-fbasic-block-sections" | "-exception-model", "none") => {}
            ("-exception-model", "dwarf") if !is_arm => {}
            // Before version 5, call sites take GNU's forms.
            ("-gstrict-dwarf", _) if !has("-debug-info-kind") || value_of("-dwarf-version") == Some("5") => {}

            ("-mrelocation-model", _) => return Err("-fropi or -frwpi".into()),
            ("-exception-model", _) => return Err(format!("-f{value}-exceptions")),
            ("-target-abi", _) => return Err(format!("-mabi={value}")),
            ("-gstrict-dwarf", _) => return Err("-gstrict-dwarf before DWARF 5".into()),
            ("-crel" | "-gsframe", _) => return Err(format!("-Wa,-{name}")),
            (
                "-falign-loops"
                | "-compress-debug-sections"
                | "-mfloat-abi"
                | "-mtls-size"
                | "-fbasic-block-sections"
                | "-mrelax-relocations"
                | "-mmapsyms",
                _,
            ) => return Err(format!("{name}={value}")),
            (
                "-femulated-tls"
                | "-fno-use-init-array"
                | "-fstack-size-section"
                | "-fbasic-block-address-map"
                | "-gdwarf64"
                | "-fforce-dwarf-frame"
                | "-fseparate-named-sections"
                | "-fjmc"
                | "-msse2avx"
                | "-msave-temp-labels",
                _,
            ) => return Err(name.into()),

            // The code generator gets these too, but each is harmless:
            // - -ffp-contract, -mlimit-float-precision, -mthread-model and -fveclib allow what Clew doesn't do.
            // - -fsplit-machine-functions, -fpartition-static-data-sections, -mrelax-all and -fno-unique-section-names
            //   only tune.
            // - -split-dwarf-file only saves the linker work: the object keeps all its debug information.
            // - -faddrsig: without the table, a linker takes every address for significant.
            // - -enable-tlsdesc, -meabi and -fbinutils-version choose among forms that link with each other.
            // - -debugger-tuning, -gcall-site-info, -gno-call-site-info and -fno-xray-function-index: what Clew
            //   writes serves every reader.
            // - -mnoexecstack, -fdwarf2-cfi-asm and -femit-dwarf-unwind ask for what Clew does anyway.
            // - -massembler-fatal-warnings, -massembler-no-warn, -mdebug-pass, -Rpass and -opt-record-file are about
            //   the reports of LLVM's own passes.
            _ => {}
        }
    }
    Ok(options)
}

/// What follows `-mllvm`. Any option that isn't known is refused, since some harden the code.
fn apply_llvm_option(options: &mut Options, word: &str) -> Result<(), String> {
    let (name, value) = word.split_once('=').unwrap_or((word, ""));
    let name = name.trim_start_matches('-');
    let starts_as = |list: &str| list.split_ascii_whitespace().any(|start| name.starts_with(start));
    match (name, value) {
        ("generate-arange-section", _) => options.debug_aranges = !matches!(value, "0" | "false"),
        ("enable-machine-outliner", _) => options.outline = value != "never",
        // They choose the syntax of assembly output, or are about instructions and types that Clew doesn't have.
        ("x86-asm-syntax" | "arm-implicit-it" | "arm-restrict-it" | "arm-default-it" | "mips-compact-branches", _)
        | ("treat-scalable-fixed-error-as-warning", _) => {}
        // They only tune, or concern the small data that position-independent code never has.
        (
            "aarch64-enable-global-merge" | "arm-global-merge" | "enable-ext-tsp-block-placement" | "mips-jalr-reloc",
            _,
        )
        | ("mgpopt" | "mlocal-sdata" | "mextern-sdata" | "membedded-data" | "mips-ssection-threshold", _)
        | ("mno-check-zero-division", _) => {}
        // Type units only save room: each compile unit describes its types in full.
        ("generate-type-units", _) => {}
        _ if starts_as(OPTIMISER_OPTIONS) || starts_as(REPORTING_OPTIONS) => {}
        _ => return Err(format!("-mllvm {word}")),
    }
    Ok(())
}

/// The flags without their values.
pub fn names(words: &[String]) -> Vec<&str> {
    flags(words).map(|(name, _)| name).collect()
}

/// Each flag with its value, which is empty if it has none. A flag that starts with two dashes loses one.
fn flags(words: &[String]) -> impl Iterator<Item = (&str, &str)> {
    let mut words = words.iter().map(String::as_str);
    std::iter::from_fn(move || {
        let word = words.next()?;
        let word = if word.starts_with("--") { &word[1..] } else { word };
        if SEPARATE.split_ascii_whitespace().any(|flag| flag == word) {
            return Some((word, words.next().unwrap_or_default()));
        }
        Some(word.split_once('=').unwrap_or((word, "")))
    })
}

/// What becomes of a warning.
#[derive(PartialEq, Eq)]
pub enum Severity {
    Ignored,
    Warning,
    Error,
}

/// What `-w`, `-Werror` and their like make of a warning, under the name that clang has for it.
pub fn severity(words: &[String], kind: WarningKind) -> Severity {
    let groups: &[&str] = match kind {
        WarningKind::UnwantedCall => &["attribute-warning"],
        WarningKind::LargeFrame => &["frame-larger-than", "frame-larger-than="],
        _ => &[],
    };
    let (mut is_shown, mut is_any_fatal, mut is_fatal) = (true, false, None);
    for (name, value) in flags(words) {
        let names_group = |lead: &str| name.strip_prefix(lead).is_some_and(|group| groups.contains(&group));
        match (name, value) {
            ("-w", _) => return Severity::Ignored,
            ("-Werror", "") => is_any_fatal = true,
            ("-Wno-error", "") => is_any_fatal = false,
            ("-Werror", group) if groups.contains(&group) => (is_shown, is_fatal) = (true, Some(true)),
            ("-Wno-error", group) if groups.contains(&group) => is_fatal = Some(false),
            _ if name == "-Wno-everything" || names_group("-Wno-") => is_shown = false,
            _ if names_group("-W") => is_shown = true,
            _ => {}
        }
    }
    match (is_shown, is_fatal.unwrap_or(is_any_fatal)) {
        (false, _) => Severity::Ignored,
        (true, false) => Severity::Warning,
        (true, true) => Severity::Error,
    }
}
