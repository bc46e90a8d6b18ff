//! No flag of `clew cc` is ignored in silence: it takes effect, or is an error that names it.

use crate::cc::{is_clews, program};
use crate::support::{Target, Workshop, on_each_target};
use crate::{Project, assert_in_order};

on_each_target!(ignore = "needs clang, lld, llvm-dwarfdump-22, a cross gcc and qemu-user": compressed_debug_information_says_the_same);

fn compressed_debug_information_says_the_same(target: &Target) {
    let (project, cc) = (program(), format!("clew cc --target={} -O2 -g -gdwarf-4", target.triple));
    project.succeed("seq 200 | sed 's/.*/int variable_&;/' >> twice.c");
    let dump =
        |flag: &str| project.succeed(&format!("{cc} {flag} -c twice.c && llvm-dwarfdump-22 --debug-info twice.o"));
    let (plain, plain_size) = (dump(""), project.read("twice.o").len());
    for flag in ["-gz=zstd", "-gz"] {
        assert_eq!(dump(flag), plain, "{flag}");
        assert!(project.read("twice.o").len() < plain_size, "{flag}");
    }
    let linked = project.succeed(&format!("{cc} main.c twice.o && llvm-dwarfdump-22 --name variable_200 a.out"));
    assert_in_order(&linked, &["DW_TAG_variable", "twice.c"]);
    assert_eq!(Workshop::new(target).run(&project.path("a.out"), b""), b"42\n");
}

#[test]
#[ignore = "needs clang"]
fn flags_outside_the_ir_become_options() {
    let project = program();
    project.succeed("echo 'int zeros; void g(int); void f(int n) { while (n--) g(n); }' > loop.c");
    project.succeed("clew cc -O2 -g -S -emit-llvm loop.c && clew compile loop.ll -o plain.o");
    for (for_clang, for_clew) in [
        ("-fno-zero-initialized-in-bss", "--zeros-in-data"),
        ("-falign-loops=64", "--align-loops 64"),
        ("-gdwarf-aranges", "--debug-aranges"),
        ("-gz=zstd", "--compress-debug-sections zstd"),
        ("-masm=intel -mllvm -inline-threshold=100 -mtls-dialect=gnu2 -MD -MT -femulated-tls", ""),
    ] {
        project.succeed(&format!("clew cc -O2 -g {for_clang} -c loop.c"));
        project.succeed(&format!("clew compile loop.ll {for_clew} -o expected.o && cmp expected.o loop.o"));
        assert_eq!(project.read("loop.o") == project.read("plain.o"), for_clew.is_empty(), "{for_clang}");
    }
}

#[test]
#[ignore = "needs clang"]
fn what_would_be_dropped_is_refused_by_name() {
    let project = program();
    for (flags, phrase) in [
        ("-mllvm -x86-speculative-load-hardening", "-x86-speculative-load-hardening"),
        ("-mseses -mno-lvi-cfi", "+seses"),
        ("-gdwarf-4 -gstrict-dwarf", "-gstrict-dwarf"),
        ("-fforce-dwarf-frame", "-fforce-dwarf-frame"),
        ("-Wa,--crel,--allow-experimental-crel", "-Wa,--crel"),
        ("-fsjlj-exceptions", "-fsjlj-exceptions"),
        ("--target=aarch64-linux-gnu -mgeneral-regs-only", "-fp-armv8"),
        ("--target=aarch64-linux-gnu -mtls-size=48", "-mtls-size=48"),
        ("--target=arm-linux-gnueabihf -mabi=apcs-gnu", "-mabi=apcs-gnu"),
        ("--target=arm-linux-gnueabihf -mfpu=vfpv2", "VFPv3-D16"),
        ("--target=mipsel-linux-gnu -mips2", "mips2"),
    ] {
        assert_in_order(
            &project.messages(&format!("clew cc -c twice.c {flags}"), 1),
            &["error", phrase, "not supported"],
        );
    }
}

#[test]
#[ignore = "needs clang"]
fn the_drivers_other_outputs_are_as_from_clang() {
    let project = program();
    project.succeed("clang-22 -c twice.c -DA='\"b\"' -MJ expected.json && rm twice.o && echo '-MJlisted.json' > more");
    project.succeed("clew cc -c twice.c -DA='\"b\"' -MJ entry.json && cmp expected.json entry.json");
    project.succeed("clew cc -c twice.c -DA='\"b\"' @more && cmp expected.json listed.json");
    project.succeed("clew cc -c twice.c -DA='\"b\"' -gen-cdb-fragment-path parts && cmp expected.json parts/*");
    assert_eq!(project.succeed("clew cc -c main.c -MMD -MF -"), "main.o: main.c twice.h\n");
    assert!(is_clews(&project, "main.o") && is_clews(&project, "twice.o"));
    project.succeed("exec 5<> held && clew cc -c twice.c -o /proc/self/fd/5 && cmp - twice.o <&5");
}

#[test]
#[ignore = "needs clang"]
fn warnings_follow_clangs_flags() {
    let source =
        "__attribute__((warning(\"too slow\"))) void slow(char *);\nvoid f(void) { char room[500]; slow(room); }";
    let project = Project::with(&[("warned.c", source)]);
    for (flags, status, call, frame) in [
        ("", 0, true, false),
        ("-w -Werror", 0, false, false),
        ("-Werror", 1, true, false),
        ("-Werror -Wno-error=attribute-warning", 0, true, false),
        ("-Wno-attribute-warning -Wframe-larger-than=400", 0, false, true),
        ("-Wno-attribute-warning -Wframe-larger-than=400 -Werror=frame-larger-than", 1, false, true),
        ("-Wno-attribute-warning -Wframe-larger-than=600", 0, false, false),
    ] {
        let messages = project.messages(&format!("clew cc -O2 -c warned.c {flags}"), status);
        assert_eq!((messages.contains("too slow"), messages.contains("stack frame")), (call, frame), "{flags}");
        assert_eq!(project.path("warned.o").exists(), status == 0, "{flags}");
    }
}

#[test]
#[ignore = "needs clang and llvm-objdump-22"]
fn traps_and_hardening_reach_the_code() {
    let source = "int add(int a, int b) { return a + b; }\n\
        long gather(long *from, long a, long b) { return *from + a * b; }\n";
    let untracked = "void call(void (__attribute__((nocf_check)) *f)(void)) { f(); f(); }\n\
        __attribute__((nocf_check)) void unmarked(void) {}\n";
    let project = Project::with(&[("sums.c", source), ("untracked.c", untracked)]);
    let code = |arguments: &str| {
        let listing = project.succeed(&format!("clew cc -O2 -c {arguments} -o out.o && llvm-objdump-22 -dr out.o"));
        listing.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let (x86, arm) = ("--target=x86_64-linux-gnu", "--target=aarch64-linux-gnu");
    let checked = "sums.c -fsanitize=signed-integer-overflow -fsanitize-trap=all";
    assert_in_order(&code(&format!("{x86} {checked}")), &["<add>", "ud1l (%eax), %eax", "ud1l 0xc(%eax), %eax"]);
    assert_in_order(&code(&format!("{arm} {checked}")), &["<add>", "brk #0x5500", "brk #0x550c"]);
    assert_in_order(&code(&format!("{x86} {checked} -ftrap-function=stop")), &["<gather>", "$0xc, %edi", "PLT32 stop"]);
    assert_in_order(&code(&format!("{arm} sums.c -mfix-cortex-a53-835769")), &["ldr", "nop", "madd"]);
    assert!(!code(&format!("{arm} sums.c")).contains("nop"));
    let listing = code(&format!("{x86} untracked.c -fcf-protection"));
    assert_in_order(&listing, &["<call>", "endbr64", ": 3e ", "callq *", ": 3e ", "jmpq *", "<unmarked>"]);
    assert_eq!(listing.matches("endbr64").count(), 1);
}

#[test]
#[ignore = "needs clang with its profile library, llvm-profdata-22 and llvm-objdump-22"]
fn attributes_and_a_profile_sort_functions_as_for_clang() {
    let source = "#define APART __attribute__((noinline))\nvolatile int sink;\n\
        APART void spins(int n) { while (n--) sink = n; }\n\
        APART void turns(int n) { while (n--) sink = -n; }\n\
        APART void never(void) { sink = 1; }\n\
        APART __attribute__((hot)) void said_hot(void) { sink = 2; }\n\
        APART __attribute__((cold)) void said_cold(void) { sink = 3; }\n\
        int main(int count, char **words) { spins(count * 100000); turns(count * 20000); turns(9); if (count > 5) never(); }\n";
    let project = Project::with(&[("main.c", source)]);
    project.succeed(
        "clew cc -O2 -fprofile-instr-generate main.c && ./a.out && llvm-profdata-22 merge *.profraw -o counts",
    );
    let sections = |compiler: &str, flags: &str| {
        let symbols = "llvm-objdump-22 -t main.o | awk '$3 == \"F\" { print $6, $4 }' | sort";
        project.succeed(&format!("{compiler} -O2 -c main.c {flags} && {symbols}"))
    };
    for flags in ["", "-ffunction-sections", "-fprofile-instr-use=counts", "-O0"] {
        assert_eq!(sections("clew cc", flags), sections("clang-22", flags), "{flags}");
    }
    assert_in_order(&sections("clew cc", "-fprofile-instr-use=counts"), &["never .text.unlikely.", "spins .text.hot."]);
}
