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
