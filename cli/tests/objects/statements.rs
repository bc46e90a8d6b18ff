//! Where the line table says that statements start, and the other tables that lead from an address to its source.

use clew_systems::{Compiler, Options, Source};

use crate::dwarf::{Sections, module, subprogram};
use crate::support::{AARCH64, ARM, LEVELS, MIPS, Target, Workshop, X86_64};

const TARGETS: [&Target; 4] = [&X86_64, &AARCH64, &ARM, &MIPS];

/// The line of each row that starts a statement, in order of address.
fn statement_lines(object: &[u8]) -> Vec<u64> {
    let sections = Sections::read(object);
    let mut program = sections.units().remove(0).line_program.unwrap().rows();
    let rows = std::iter::from_fn(|| program.next_row().unwrap().map(|(_, row)| *row));
    rows.filter(|row| row.is_stmt() && !row.end_sequence()).filter_map(|row| row.line()).map(u64::from).collect()
}

/// Compiles straight through, and again by way of MIR after each early stage, which must give the same table.
fn statements_of(target: &Target, ir: &str, level: &str) -> Vec<u64> {
    let workshop = Workshop::new(target);
    let source = workshop.write("module.ll", ir);
    let lines = statement_lines(&std::fs::read(workshop.compile(&source, &[level])).unwrap());
    for stage in ["combine", "allocate"] {
        let mir = std::fs::read(workshop.compile(&source, &[level, "--emit=mir", "--stop-after", stage])).unwrap();
        let object = workshop.compile(&workshop.write("stopped.mir", mir), &[level]);
        assert_eq!(statement_lines(&std::fs::read(object).unwrap()), lines, "after {stage}");
    }
    lines
}

/// Line 3's arithmetic is scattered, and the jump into the loop has the line of a test that is inside it.
fn scattered(key_instructions: bool) -> String {
    let subprogram = subprogram("f", "!0").replace("unit:", &format!("keyInstructions: {key_instructions}, unit:"));
    let body = format!(
        "define void @f(ptr %p, i32 %a) !dbg !10 {{
        entry:
          store volatile i32 %a, ptr %p, !dbg !11
          %early = load volatile i32, ptr %p, !dbg !12
          store volatile i32 %a, ptr %p, !dbg !13
          store volatile i32 %early, ptr %p, !dbg !14
          br label %loop, !dbg !15
        loop:
          %i = phi i32 [ 0, %entry ], [ %next, %loop ]
          store volatile i32 %i, ptr %p, !dbg !16
          %next = load volatile i32, ptr %p, !dbg !17
          %again = icmp ne i32 %next, %a, !dbg !17
          br i1 %again, label %loop, label %done, !dbg !15
        done:
          ret void, !dbg !18
        }}
        !10 = {subprogram}
        !11 = !DILocation(line: 2, scope: !10, atomGroup: 1, atomRank: 1)
        !12 = !DILocation(line: 3, scope: !10, atomGroup: 2, atomRank: 2)
        !13 = !DILocation(line: 4, scope: !10, atomGroup: 3, atomRank: 1)
        !14 = !DILocation(scope: !10, line: 3, atomRank: 1, atomGroup: 2)
        !15 = !DILocation(line: 6, scope: !10, atomGroup: 4, atomRank: 1)
        !16 = !DILocation(line: 5, scope: !10, atomGroup: 5, atomRank: 1)
        !17 = !DILocation(line: 6, scope: !10, atomGroup: 4, atomRank: 2)
        !18 = !DILocation(line: 7, scope: !10, atomGroup: 6, atomRank: 1)"
    );
    module(&body, "", "")
}

#[test]
fn key_instructions_decide_where_statements_start() {
    for target in TARGETS {
        let mut lines = statements_of(target, &scattered(true), "-O2");
        lines.dedup();
        assert_eq!(lines, [1, 2, 4, 3, 5, 6, 7], "{}", target.triple);
    }
}

#[test]
fn without_key_instructions_each_change_of_line_starts_a_statement() {
    assert_eq!(statements_of(&X86_64, &scattered(false), "-O2")[..6], [1, 2, 3, 4, 3, 6]);
}

#[test]
fn a_comparison_keeps_its_line_when_a_select_or_a_branch_takes_it_in() {
    let body = format!(
        "define void @f(ptr %p, i32 %a, i32 %b) !dbg !10 {{
          store volatile i32 %a, ptr %p, !dbg !12
          %less = icmp slt i32 %a, %b, !dbg !13
          %chosen = select i1 %less, i32 %a, i32 7, !dbg !14
          store volatile i32 %chosen, ptr %p, !dbg !14
          %above = icmp ugt i32 %chosen, %b, !dbg !15
          br i1 %above, label %more, label %done, !dbg !16
        more:
          store volatile i32 %b, ptr %p, !dbg !16
          br label %done
        done:
          ret void, !dbg !16
        }}
        !10 = {}
        {}",
        subprogram("f", "!0"),
        (2..=6).map(|line| format!("!1{line} = !DILocation(line: {line}, scope: !10)\n")).collect::<String>()
    );
    for target in TARGETS {
        for level in LEVELS {
            let lines = statements_of(target, &module(&body, "", ""), level);
            assert!(lines.contains(&3) && lines.contains(&5), "{} {level}: {lines:?}", target.triple);
        }
    }
}

/// Two functions of the first unit, with one of a second unit between them. The first unit's file embeds its source.
fn two_units() -> String {
    let functions = [("f", 10, "!0"), ("g", 11, "!5"), ("h", 12, "!0")].map(|(name, node, unit)| {
        format!("define void @{name}() !dbg !{node} {{\n ret void\n}}\n!{node} = {}\n", subprogram(name, unit))
    });
    let second = "!5 = distinct !DICompileUnit(language: DW_LANG_C11, file: !6, emissionKind: FullDebug)
        !6 = !DIFile(filename: \"b.c\", directory: \"/src\")";
    module(&(functions.concat() + second), "", ", !5").replace("\"a.c\",", "\"a.c\", source: \"void f() {}\\0A\",")
}

#[test]
fn the_line_table_holds_embedded_source() {
    let sections = Sections::read(&crate::object_of(&two_units(), &[]));
    let source_of = |unit: &gimli::Unit<_>, index: usize| {
        let source = unit.line_program.as_ref()?.header().file_names()[index].source()?;
        Some(sections.dwarf().attr_string(unit, source).unwrap().to_string_lossy().into_owned())
    };
    let units = sections.units();
    assert_eq!(source_of(&units[0], 0).as_deref(), Some("void f() {}\n"));
    assert_eq!(source_of(&units[1], 0).as_deref(), Some(""), "b.c has none");
}

#[test]
fn address_ranges_are_those_of_the_units() {
    for (target, is_wanted) in TARGETS.into_iter().map(|target| (target, true)).chain([(&X86_64, false)]) {
        let mut options = Options::default();
        (options.target, options.debug_aranges) = (Some(target.triple.to_owned()), is_wanted);
        let output = Compiler::new(options).compile(&Source::new("a.ll", two_units())).unwrap();
        let sections = Sections::read(&output.bytes);
        let dwarf = sections.dwarf();
        let (mut listed, mut expected) = (Vec::new(), Vec::new());
        let mut headers = dwarf.debug_aranges.headers();
        while let Some(header) = headers.next().unwrap() {
            let mut entries = header.entries();
            while let Some(entry) = entries.next().unwrap() {
                listed.push((header.debug_info_offset().0, entry.range()));
            }
        }
        for unit in sections.units() {
            let mut ranges = dwarf.unit_ranges(&unit).unwrap();
            while let Some(range) = ranges.next().unwrap() {
                expected.push((unit.header.offset().0, range));
            }
        }
        assert_eq!(expected.len(), 3);
        assert_eq!(listed, if is_wanted { expected } else { Vec::new() }, "{}", target.triple);
    }
}
