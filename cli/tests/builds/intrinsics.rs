//! Each function of clang's headers of intrinsics on random arguments, against what clang makes of it.

use std::io::Write;

use crate::Project;
use crate::assembly::compare_with_clang;
use crate::support::{AARCH64, Workshop, X86_64};

const HARNESS: (&str, &str) = ("main.cpp", include_str!("inputs/intrinsics.cpp"));
const BASELINE: &str = "mmx sse sse2";
const UP_TO_AVX: &str = "sse3 ssse3 sse4.1 sse4.2 crc32 popcnt aes pclmul sha avx";
const LATER: &str = "avx2 fma f16c bmi bmi2 lzcnt movbe vpclmulqdq vaes";
/// These have no defined result, or have effects that the listed expressions try.
const APART: &str = "undefined malloc free csr fence pause clflush monitor mwait 128_ps256 128_pd256 128_si256 _empty";

#[test]
#[ignore = "needs clang"]
fn every_sse_and_sse2_function_gives_what_clangs_does() {
    assert!(check_x86("", include_str!("inputs/sse2.inc")) > 400);
}

/// Before AVX2, vectors of 32 bytes are mostly done in halves.
#[test]
#[ignore = "needs clang"]
fn every_function_up_to_avx_gives_what_clangs_does() {
    assert!(check_x86(UP_TO_AVX, include_str!("inputs/later.inc")) > 400);
}

#[test]
#[ignore = "needs clang"]
fn every_function_up_to_avx2_gives_what_clangs_does() {
    assert!(check_x86(&format!("{UP_TO_AVX} {LATER}"), include_str!("inputs/later.inc")) > 400);
}

#[test]
#[ignore = "needs clang, a cross gcc and qemu-user"]
fn every_neon_function_gives_what_clangs_does() {
    let flags = "-march=armv8.2-a+crypto+sha3+sm4+dotprod -ffp-contract=off";
    let project = Project::with(&[("main.c", include_str!("inputs/neon.c")), ("header.c", "#include <arm_neon.h>")]);
    let header = project.succeed(&format!("clang-22 --target={} {flags} -E -P -dD header.c", AARCH64.triple));
    let listed: String = header.lines().filter_map(neon_case).collect();
    std::fs::write(project.path("functions.inc"), listed).unwrap();
    let output = compare_with_clang(&AARCH64, &project, &format!("-w {flags} main.c"));
    assert!(output.lines().count() > 2500, "{output}");
}

/// Gives how many functions there are for those extensions.
fn check_x86(extensions: &str, expressions: &str) -> usize {
    let (present, absent): (Vec<_>, Vec<_>) = extensions.split_whitespace().partition(|name| processor_has(name));
    if !absent.is_empty() {
        // Unlike `eprintln!`, this shows although the test passes.
        #[expect(clippy::explicit_write, reason = "the harness would hide what `eprintln!` says")]
        writeln!(std::io::stderr(), "not tested, since this processor lacks them: {}", absent.join(", ")).unwrap();
    }
    let project = Project::with(&[HARNESS, ("header.c", "#include <immintrin.h>")]);
    let header = project.succeed(&format!("clang-22 --target={} -E -P header.c", X86_64.triple));
    let case = |definition: &str| {
        let (attributes, rest) = definition.split('{').next()?.split_once("__target__(\"")?;
        let (needed, rest) = rest.split_once('"').filter(|_| !attributes.contains(';'))?;
        let is_there = |name| present.contains(&name) || BASELINE.split(' ').any(|own| own == name);
        let name = words(rest).find(|word| word.starts_with('_') && !word.starts_with("__"))?;
        (needed.split(',').all(is_there) && !APART.split(' ').any(|part| name.contains(part)))
            .then(|| format!("FUNCTION({name})\n"))
    };
    let cases: Vec<_> = header.split("static ").filter_map(case).collect();
    std::fs::write(project.path("functions.inc"), cases.concat() + expressions).unwrap();
    let flags: String = present.iter().map(|name| format!("-m{name} ")).collect();
    let output = compare_with_clang(&X86_64, &project, &format!("-std=c++20 -w -fno-exceptions {flags}main.cpp -lm"));
    assert!(output.lines().count() > cases.len(), "{output}");
    cases.len()
}

/// The line of `neon.c` that tries a function or a macro of the header, unless it is for a later architecture.
fn neon_case(line: &str) -> Option<String> {
    const LATER: [&str; 15] = [
        "f16",
        "vbf",
        "vfml",
        "mf8",
        "reinterpret",
        "vusdot",
        "vsudot",
        "mmla",
        "vcmla",
        "vcadd",
        "vrnd32",
        "vrnd64",
        "vluti",
        "vldap1",
        "vstl1",
    ];
    let (name, parameters, result): (&str, Vec<&str>, &str) = if let Some(definition) = line.strip_prefix("#define ") {
        let (name, rest) = definition.split_once('(')?;
        let (names, body) = rest.split_once(')')?;
        let type_before = |marker: &str| words(body.split_once(marker)?.0).last();
        let parameters = (0..names.split(',').count()).map(|index| type_before(&format!(" __s{index}")).unwrap_or(""));
        (name, parameters.collect(), type_before(" __ret").unwrap_or("void"))
    } else {
        let (head, parameters) = line.strip_prefix("static ")?.strip_suffix(") {")?.rsplit_once('(')?;
        let [name, result] = words(head).rev().take(2).collect::<Vec<_>>()[..] else { return None };
        (name, parameters.split(", ").filter_map(|parameter| words(parameter).next()).collect(), result)
    };
    let is_later = LATER.iter().any(|part| name.contains(part))
        || ["vamax", "vamin", "vscale"].iter().any(|start| name.starts_with(start));
    if !name.starts_with('v') || is_later || name.starts_with("vcvt") && name.contains("fpm") {
        return None;
    }
    let has_one_lane =
        name.contains("64") && !name.contains("_n_") || name.contains("dot_lane") && name.contains("q_lane");
    let argument = |(index, ty): (usize, &&str)| match *ty {
        "" if name.starts_with("vcreate") => "integers(uint64_t, 0)".to_owned(),
        "" if index == 0 => "(void *)memory".to_owned(),
        "" if name.contains("_n_") => "3".to_owned(),
        "" => u8::from(!has_one_lane).to_string(),
        _ => format!("{}({ty}, {index})", if ty.starts_with("float") { &ty[..7] } else { "integers" }),
    };
    let arguments: Vec<_> = parameters.iter().enumerate().map(argument).collect();
    Some(format!("{}({name}, {})\n", if result == "void" { "STORE" } else { "VALUE" }, arguments.join(", ")))
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

/// Asks whatever runs x86-64 programs here, which may be qemu.
fn processor_has(extension: &str) -> bool {
    let project = Project::with(&[(
        "ask.c",
        "int puts(const char *); int main(void) { if (__builtin_cpu_supports(NAME)) puts(\"yes\"); }",
    )]);
    let name = if extension == "crc32" { "sse4.2" } else { extension };
    project.succeed(&format!("{} '-DNAME=\"{name}\"' ask.c", X86_64.compiler()));
    Workshop::new(&X86_64).run(&project.path("a.out"), b"") == b"yes\n"
}
