//! Symbols and sections, read back.

use std::fmt::Write;

use object::read::elf::{ElfFile64, ElfSection64, ElfSymbol64, SectionHeader};
use object::{LittleEndian, Object, ObjectComdat, ObjectSection, ObjectSymbol, elf};

use crate::{FRAMES, GLOBALS, object_of};

type File<'data> = ElfFile64<'data, LittleEndian>;

fn symbol<'data, 'file>(file: &'file File<'data>, name: &str) -> ElfSymbol64<'data, 'file, LittleEndian> {
    file.symbol_by_name(name).unwrap_or_else(|| panic!("no symbol `{name}`"))
}

fn section_of<'data, 'file>(file: &'file File<'data>, name: &str) -> ElfSection64<'data, 'file, LittleEndian> {
    file.section_by_index(symbol(file, name).section_index().unwrap()).unwrap()
}

#[test]
fn symbols_have_their_linkage_visibility_and_section() {
    use elf::*;
    let bytes = object_of(GLOBALS, &[]);
    let file = File::parse(&*bytes).unwrap();
    for (name, binding, kind, visibility, section) in [
        ("exported", STB_GLOBAL, STT_OBJECT, STV_DEFAULT, ".data"),
        ("hidden", STB_GLOBAL, STT_OBJECT, STV_HIDDEN, ".data"),
        ("protected", STB_GLOBAL, STT_OBJECT, STV_PROTECTED, ".data"),
        ("internal", STB_LOCAL, STT_OBJECT, STV_DEFAULT, ".data"),
        ("weak", STB_WEAK, STT_OBJECT, STV_DEFAULT, ".data"),
        ("zeros", STB_GLOBAL, STT_OBJECT, STV_DEFAULT, ".bss"),
        ("constant", STB_GLOBAL, STT_OBJECT, STV_DEFAULT, ".rodata"),
        ("second", STB_GLOBAL, STT_OBJECT, STV_DEFAULT, ".rodata"),
        ("number", STB_LOCAL, STT_OBJECT, STV_DEFAULT, ".rodata.cst8"),
        ("table", STB_GLOBAL, STT_OBJECT, STV_DEFAULT, ".data.rel.ro"),
        ("named", STB_GLOBAL, STT_OBJECT, STV_DEFAULT, "registry"),
        ("counter", STB_GLOBAL, STT_TLS, STV_DEFAULT, ".tdata"),
        ("spare", STB_GLOBAL, STT_TLS, STV_DEFAULT, ".tbss"),
        ("main", STB_GLOBAL, STT_FUNC, STV_DEFAULT, ".text"),
        ("chosen", STB_GLOBAL, STT_GNU_IFUNC, STV_DEFAULT, ".text"),
        ("shared", STB_WEAK, STT_FUNC, STV_DEFAULT, ".text.shared"),
    ] {
        let raw = symbol(&file, name).elf_symbol();
        assert_eq!((raw.st_bind(), raw.st_type(), raw.st_visibility()), (binding, kind, visibility), "{name}");
        assert_eq!(section_of(&file, name).name(), Ok(section), "{name}");
    }
    assert!(symbol(&file, "common").is_common());
    assert!(symbol(&file, "optional").is_undefined() && symbol(&file, "optional").is_weak());
    assert_eq!(symbol(&file, "globals.c").kind(), object::SymbolKind::File);
    for absent in ["secret", "unused", "never_called", "llvm.used"] {
        assert!(file.symbols().all(|symbol| !symbol.name().unwrap().contains(absent)), "{absent}");
    }
}

#[test]
fn sections_have_their_types_flags_and_alignments() {
    let bytes = object_of(GLOBALS, &[]);
    let file = File::parse(&*bytes).unwrap();
    let flags = |section: ElfSection64<LittleEndian>| section.elf_section_header().sh_flags(LittleEndian);
    assert_eq!((section_of(&file, "zeros").align(), symbol(&file, "zeros").address() % 4096), (4096, 0));
    assert_eq!((section_of(&file, "thirteen").align(), symbol(&file, "thirteen").address() % 64), (64, 0));
    assert_eq!(section_of(&file, "named_zeros").elf_section_header().sh_type(LittleEndian), elf::SHT_NOBITS);
    assert!(flags(section_of(&file, "kept")).contains(elf::SHF_GNU_RETAIN));
    assert!(!flags(section_of(&file, "exported")).contains(elf::SHF_GNU_RETAIN));
    assert!(!flags(file.section_by_name(".note.GNU-stack").unwrap()).contains(elf::SHF_EXECINSTR));
    let strings = file.section_by_name(".rodata.str1.1").unwrap();
    assert_eq!(strings.data().unwrap(), b"hello\0");
    assert!(flags(strings).contains(elf::SHF_MERGE | elf::SHF_STRINGS));
}

#[test]
fn a_comdat_holds_all_that_its_function_needs() {
    let bytes = object_of(GLOBALS, &[]);
    let file = File::parse(&*bytes).unwrap();
    let comdat = file.comdats().next().unwrap();
    let members: Vec<_> = comdat.sections().map(|index| file.section_by_index(index).unwrap()).collect();
    let mut names: Vec<_> = members.iter().map(|section| section.name().unwrap()).collect();
    names.sort_unstable();
    assert_eq!(comdat.name(), Ok("shared"));
    assert_eq!(names, [".rela.rodata.shared", ".rela.text.shared", ".rodata.cst8", ".rodata.shared", ".text.shared"]);
}

#[test]
fn options_move_data() {
    let bytes = object_of(GLOBALS, &["--function-sections", "--data-sections", "--relocation-model", "static"]);
    let file = File::parse(&*bytes).unwrap();
    for (name, section) in
        [("main", ".text.main"), ("zeros", ".bss.zeros"), ("table", ".rodata.table"), ("named", "registry")]
    {
        assert_eq!(section_of(&file, name).name(), Ok(section));
    }
}

#[test]
fn functions_share_a_constant() {
    let function =
        |name| format!("define double @{name}(double %x) {{\n %y = fmul double %x, 7.25\n ret double %y\n}}\n");
    let bytes = object_of(&(function("one") + &function("two")), &[]);
    let file = File::parse(&*bytes).unwrap();
    assert_eq!(file.section_by_name(".rodata.cst8").unwrap().data().unwrap(), 7.25f64.to_le_bytes());
}

#[test]
fn huge_zeros_take_no_room() {
    let ir = "@a = global [68719476736 x i8] zeroinitializer\n@b = constant [1073741824 x i8] zeroinitializer\n";
    let bytes = object_of(ir, &[]);
    let file = File::parse(&*bytes).unwrap();
    assert_eq!((section_of(&file, "a").size(), section_of(&file, "b").size()), (1 << 36, 1 << 30));
    assert!(bytes.len() < 4096);
}

#[test]
fn sections_may_outnumber_a_header_field() {
    let mut ir = String::new();
    (0..70_000).for_each(|index| writeln!(ir, "@v{index} = global i32 {}", index + 1).unwrap());
    let bytes = object_of(&ir, &["--data-sections"]);
    let file = File::parse(&*bytes).unwrap();
    let last = section_of(&file, "v69999");
    assert_eq!((last.name().unwrap(), last.data().unwrap()), (".data.v69999", &70_000u32.to_le_bytes()[..]));
}

#[test]
fn bytes_do_not_depend_on_threads() {
    for ir in [GLOBALS, FRAMES] {
        assert!(object_of(ir, &["-j1"]) == object_of(ir, &["-j4"]));
    }
}

#[test]
fn a_variable_is_aligned_as_the_optimiser_expects() {
    let variables = [
        ("large", "[5 x i32] zeroinitializer", 16),
        ("small", "[4 x i32] zeroinitializer", 4),
        ("record", "{ i8, i8 } zeroinitializer", 8),
        ("records", "[2 x <{ i8, i16 }>] zeroinitializer", 8),
        ("wide", "<16 x i32> zeroinitializer", 64),
        ("stated", "[5 x i32] zeroinitializer, align 8", 8),
        ("understated", "i32 0, align 1", 4),
        ("packed_in_a_list", "i32 0, section \"list\", align 1", 1),
    ];
    let ir: String = variables.iter().map(|(name, rest, _)| format!("@{name} = global {rest}\n")).collect();
    let bytes = object_of(&ir, &["--data-sections"]);
    let file = File::parse(&*bytes).unwrap();
    for (name, _, alignment) in variables {
        assert_eq!(section_of(&file, name).align(), alignment, "{name}");
    }
}

#[test]
fn attributes_and_metadata_choose_sections() {
    let ir = r#"
        @zeros = global i32 0 #0
        @data = global i32 1 #0
        @text = unnamed_addr constant [2 x i8] c"a\00" #0
        @table = constant ptr @data #0
        @threaded = thread_local global i32 0 #0
        @named = global i32 0, section "own" #0
        @busy = global i32 1, !section_prefix !0
        @image = constant i8 1, section "offload", !exclude !1
        define void @old_pragma() "implicit-section-name"="code" { ret void }
        define void @rare() !section_prefix !2 { ret void }
        attributes #0 = { "bss-section"="z" "data-section"="d" "rodata-section"="r" "relro-section"="p" }
        !0 = !{!"section_prefix", !"hot"}
        !1 = !{}
        !2 = !{!"function_section_prefix", !"unlikely"}"#;
    let bytes = object_of(ir, &[]);
    let file = File::parse(&*bytes).unwrap();
    let (read, write) = (elf::SHF_ALLOC, elf::SHF_ALLOC | elf::SHF_WRITE);
    for (name, section, kind, flags) in [
        ("zeros", "z", elf::SHT_NOBITS, write),
        ("data", "d", elf::SHT_PROGBITS, write),
        ("text", "r", elf::SHT_PROGBITS, read),
        ("table", "p", elf::SHT_PROGBITS, write),
        ("threaded", ".tbss", elf::SHT_NOBITS, write | elf::SHF_TLS),
        ("named", "own", elf::SHT_PROGBITS, write),
        ("busy", ".data.hot.", elf::SHT_PROGBITS, write),
        ("image", "offload", elf::SHT_PROGBITS, elf::SHF_EXCLUDE),
        ("old_pragma", "code", elf::SHT_PROGBITS, read | elf::SHF_EXECINSTR),
        ("rare", ".text.unlikely.", elf::SHT_PROGBITS, read | elf::SHF_EXECINSTR),
    ] {
        let found = section_of(&file, name);
        let header = found.elf_section_header();
        assert_eq!(
            (found.name(), header.sh_type(LittleEndian), header.sh_flags(LittleEndian)),
            (Ok(section), kind, flags)
        );
    }
    let bytes = object_of(ir, &["--zeros-in-data"]);
    let file = File::parse(&*bytes).unwrap();
    assert_eq!((section_of(&file, "zeros").name(), section_of(&file, "threaded").name()), (Ok("d"), Ok(".tdata")));
}

#[test]
fn named_metadata_becomes_notes() {
    let ir = r#"
        !llvm.dependent-libraries = !{!0, !1}
        !llvm.linker.options = !{!2}
        !llvm.commandline = !{!3}
        !0 = !{!"m"}
        !1 = !{!"z"}
        !2 = !{!"key", !"value"}
        !3 = !{!"cc -O2"}"#;
    let bytes = object_of(ir, &[]);
    let file = File::parse(&*bytes).unwrap();
    for (section, contents) in
        [(".deplibs", "m\0z\0"), (".linker-options", "key\0value\0"), (".GCC.command.line", "\0cc -O2\0")]
    {
        assert_eq!(file.section_by_name(section).unwrap().data().unwrap(), contents.as_bytes());
    }
}

#[test]
fn a_loop_has_the_alignment_that_is_asked_for() {
    let ir = |request: &str| {
        format!(
            r#"declare void @work(i32)
            define void @repeat(i32 %count) {{
            entry:
              br label %again
            again:
              %index = phi i32 [ 0, %entry ], [ %next, %again ]
              call void @work(i32 %index)
              %next = add i32 %index, 1
              %is_done = icmp eq i32 %next, %count
              br i1 %is_done, label %done, label %again{request}
            done:
              ret void
            }}
            !0 = distinct !{{!0, !1}}
            !1 = !{{!"llvm.loop.align", i32 256}}"#
        )
    };
    for (request, options, alignment) in [
        ("", &["--align-loops", "128"][..], 128),
        (", !llvm.loop !0", &["-O2"], 256),
        (", !llvm.loop !0", &["-O0"], 256),
    ] {
        let bytes = object_of(&ir(request), options);
        let file = File::parse(&*bytes).unwrap();
        let text = section_of(&file, "repeat");
        let (call, _) = text.relocations().next().unwrap();
        assert_eq!(text.align(), alignment);
        assert!((alignment..alignment + 24).contains(&call), "the loop's call is at {call}");
    }
}
