//! DWARF, read back with gimli.

use std::fmt::Write;

use gimli::{AttributeValue, DwAt, DwTag, EndianSlice, LittleEndian};
use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget};

use crate::{FRAMES, object_of};

pub type Slice<'data> = EndianSlice<'data, LittleEndian>;

/// The debug sections of an object, relocated as if every section were at address 0.
pub struct Sections(gimli::DwarfSections<Vec<u8>>);

/// An entry, with references as offsets in the section.
struct Entry<'data> {
    offset: usize,
    depth: isize,
    tag: DwTag,
    name: Option<String>,
    attributes: Vec<(DwAt, AttributeValue<Slice<'data>>)>,
}

impl Sections {
    fn of(ir: &str) -> Self {
        Self::read(&object_of(ir, &[]))
    }

    pub fn read(object: &[u8]) -> Self {
        let file = object::File::parse(object).unwrap();
        let load = |id: gimli::SectionId| {
            let Some(section) = file.section_by_name(id.name()) else { return Ok(Vec::new()) };
            let mut data = section.data()?.to_vec();
            for (offset, relocation) in section.relocations() {
                let RelocationTarget::Symbol(symbol) = relocation.target() else { panic!("{relocation:?}") };
                let field = &mut data[offset as usize..][..usize::from(relocation.size() / 8)];
                let in_place = || field.iter().rev().fold(0, |value, &byte| value << 8 | i64::from(byte));
                let addend = if relocation.has_implicit_addend() { in_place() } else { relocation.addend() };
                let value = file.symbol_by_index(symbol)?.address().wrapping_add_signed(addend);
                field.copy_from_slice(&value.to_le_bytes()[..field.len()]);
            }
            object::Result::Ok(data)
        };
        Self(gimli::DwarfSections::load(load).unwrap())
    }

    pub fn dwarf(&self) -> gimli::Dwarf<Slice<'_>> {
        self.0.borrow(|data| EndianSlice::new(data, LittleEndian))
    }

    pub fn units(&self) -> Vec<gimli::Unit<Slice<'_>>> {
        let (dwarf, mut headers) = (self.dwarf(), self.dwarf().units());
        std::iter::from_fn(|| headers.next().unwrap()).map(|header| dwarf.unit(header).unwrap()).collect()
    }

    fn entries(&self) -> Vec<Entry<'_>> {
        let (dwarf, mut entries) = (self.dwarf(), Vec::new());
        for unit in self.units() {
            let absolute = |offset: gimli::UnitOffset| offset.to_debug_info_offset(&unit.header).unwrap();
            let mut cursor = unit.entries();
            while let Some(entry) = cursor.next_dfs().unwrap() {
                let attributes = entry.attrs().iter().map(|attribute| match attribute.value() {
                    AttributeValue::UnitRef(offset) => {
                        (attribute.name(), AttributeValue::DebugInfoRef(absolute(offset)))
                    }
                    value => (attribute.name(), value),
                });
                let name = entry.attr_value(gimli::DW_AT_name).map(|name| dwarf.attr_string(&unit, name).unwrap());
                entries.push(Entry {
                    offset: absolute(entry.offset()).0,
                    depth: entry.depth(),
                    tag: entry.tag(),
                    name: name.map(|name| name.to_string_lossy().into_owned()),
                    attributes: attributes.collect(),
                });
            }
        }
        entries
    }
}

impl<'data> Entry<'data> {
    fn get(&self, name: DwAt) -> Option<AttributeValue<Slice<'data>>> {
        self.attributes.iter().find(|attribute| attribute.0 == name).map(|attribute| attribute.1)
    }

    fn follow<'all>(&self, name: DwAt, entries: &'all [Self]) -> Option<&'all Self> {
        let AttributeValue::DebugInfoRef(offset) = self.get(name)? else { return None };
        Some(&entries[entries.binary_search_by_key(&offset.0, |entry| entry.offset).unwrap()])
    }
}

fn named<'all, 'data>(entries: &'all [Entry<'data>], name: &str) -> &'all Entry<'data> {
    entries.iter().find(|entry| entry.name.as_deref() == Some(name)).unwrap_or_else(|| panic!("no entry `{name}`"))
}

/// The line of frames.c that holds `text`.
fn line_of(text: &str) -> u64 {
    include_str!("inputs/frames.c").lines().position(|line| line.contains(text)).unwrap() as u64 + 1
}

fn in_version(ir: &str, version: u16) -> String {
    ir.replace("\"Dwarf Version\", i32 5", &format!("\"Dwarf Version\", i32 {version}"))
}

/// Completes a module whose unit `!0` lists `globals`. `!1` is a file and `!2` a signature.
pub fn module(body: &str, globals: &str, other_units: &str) -> String {
    format!(
        r#"{body}
        !llvm.dbg.cu = !{{!0{other_units}}}
        !llvm.module.flags = !{{!3, !4}}
        !0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug, globals: !{{{globals}}})
        !1 = !DIFile(filename: "a.c", directory: "/src")
        !2 = !DISubroutineType(types: !{{null}})
        !3 = !{{i32 7, !"Dwarf Version", i32 5}}
        !4 = !{{i32 2, !"Debug Info Version", i32 3}}
        "#
    )
}

pub fn subprogram(name: &str, unit: &str) -> String {
    format!(
        "distinct !DISubprogram(name: \"{name}\", file: !1, line: 1, type: !2, spFlags: DISPFlagDefinition, unit: {unit})"
    )
}

#[test]
fn a_function_starts_at_its_brace_and_its_prologue_ends_at_its_first_statement() {
    let sections = Sections::of(FRAMES);
    let start = named(&sections.entries(), "main").get(gimli::DW_AT_low_pc);
    let mut program = sections.units().remove(0).line_program.unwrap().rows();
    let rows = std::iter::from_fn(|| program.next_row().unwrap().map(|(_, row)| *row));
    let rows: Vec<_> = rows.skip_while(|row| Some(AttributeValue::Addr(row.address())) != start).collect();
    let line = |row: &gimli::LineRow| row.line().map_or(0, u64::from);
    assert_eq!(line(&rows[0]), line_of("int main"));
    let first = rows.iter().find(|row| row.prologue_end()).unwrap();
    assert_eq!((line(first), first.is_stmt()), (line_of("stop_pointer = stop"), true));
    assert_eq!(first.column(), gimli::ColumnType::Column(18.try_into().unwrap()));
    assert_eq!(rows.iter().find(|row| row.epilogue_begin()).map(line), Some(line_of("return 0")));
}

#[test]
fn an_inlined_call_names_its_origin_and_its_place() {
    let sections = Sections::of(FRAMES);
    let entries = sections.entries();
    let inlined = entries.iter().find(|entry| entry.tag == gimli::DW_TAG_inlined_subroutine).unwrap();
    let origin = inlined.follow(gimli::DW_AT_abstract_origin, &entries).unwrap();
    assert_eq!((origin.name.as_deref(), origin.get(gimli::DW_AT_low_pc)), (Some("scale"), None));
    assert_eq!(inlined.get(gimli::DW_AT_call_line), Some(AttributeValue::Udata(line_of("return scale"))));
}

#[test]
fn call_sites_have_the_forms_of_their_version() {
    use gimli::*;
    let standard = (DW_TAG_call_site, DW_AT_call_return_pc, DW_AT_call_origin, DW_AT_call_tail_call);
    let gnu = (DW_TAG_GNU_call_site, DW_AT_low_pc, DW_AT_abstract_origin, DW_AT_GNU_tail_call);
    for (version, (tag, return_pc, origin, tail_call)) in [(5, standard), (4, gnu), (2, gnu)] {
        let sections = Sections::of(&in_version(FRAMES, version));
        assert_eq!(sections.units()[0].header.version(), version);
        let entries = sections.entries();
        let sites: Vec<_> = entries.iter().filter(|entry| entry.tag == tag).collect();
        assert_eq!(sites.len(), 9);
        assert!(sites.iter().all(|site| site.depth == 2 && site.get(return_pc).is_some()));
        let tail_calls = sites.iter().filter(|site| site.get(tail_call).is_some());
        let callees: Vec<_> = tail_calls.map(|site| site.follow(origin, &entries).unwrap().name.as_deref()).collect();
        assert_eq!(callees, [Some("forgets")]);
    }
}

#[test]
fn a_callee_without_debug_information_gets_a_declaration() {
    let body = "declare void @outside()
        define void @f() !dbg !5 {\n call void @outside(), !dbg !DILocation(line: 2, scope: !5)\n ret void\n}\n!5 = ";
    let sections = Sections::of(&module(&(body.to_owned() + &subprogram("f", "!0")), "", ""));
    let entries = sections.entries();
    let origin = entries.iter().find_map(|entry| entry.follow(gimli::DW_AT_call_origin, &entries)).unwrap();
    assert_eq!(origin.name.as_deref(), Some("outside"));
    assert!(origin.get(gimli::DW_AT_declaration).is_some());
}

#[test]
fn a_location_never_makes_an_undefined_reference() {
    let body = r#"@elsewhere = external hidden global i32
        define void @f() !dbg !5 {
          #dbg_value(ptr @elsewhere, !6, !DIExpression(), !7)
          ret void, !dbg !7
        }
        !6 = !DILocalVariable(name: "p", scope: !5, type: !8)
        !7 = !DILocation(line: 2, scope: !5)
        !8 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: null, size: 64)
        !5 = "#;
    let bytes = object_of(&module(&(body.to_owned() + &subprogram("f", "!0")), "", ""), &[]);
    assert!(object::File::parse(&*bytes).unwrap().symbol_by_name("elsewhere").is_none());
}

#[test]
fn a_call_inlined_from_another_unit_refers_to_that_unit() {
    let body = format!(
        "define void @outer(ptr %p) !dbg !5 {{\n store i32 1, ptr %p, !dbg !8\n ret void\n}}
        !5 = {}\n!6 = {}
        !7 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: LineTablesOnly)
        !8 = !DILocation(line: 2, scope: !6, inlinedAt: !9)
        !9 = distinct !DILocation(line: 3, scope: !5)",
        subprogram("outer", "!0"),
        subprogram("inner", "!7"),
    );
    let sections = Sections::of(&module(&body, "", ", !7"));
    let entries = sections.entries();
    let second_unit = entries.iter().rfind(|entry| entry.tag == gimli::DW_TAG_compile_unit).unwrap().offset;
    let origin = entries.iter().find_map(|entry| entry.follow(gimli::DW_AT_abstract_origin, &entries)).unwrap();
    assert_eq!(origin.name.as_deref(), Some("inner"));
    assert!(named(&entries, "outer").offset < second_unit && second_unit < origin.offset);
}

#[test]
fn a_long_chain_of_types_is_described_whole() {
    const LENGTH: usize = 50_000;
    let mut body = String::from(
        "@g = global ptr null, !dbg !5
        !5 = !DIGlobalVariableExpression(var: !6, expr: !DIExpression())
        !6 = distinct !DIGlobalVariable(name: \"g\", scope: !0, type: !10, isDefinition: true)\n",
    );
    for id in 10..10 + LENGTH {
        writeln!(body, "!{id} = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !{}, size: 64)", id + 1).unwrap();
    }
    writeln!(body, "!{} = !DIBasicType(name: \"int\", size: 32, encoding: DW_ATE_signed)", 10 + LENGTH).unwrap();
    let sections = Sections::of(&module(&body, "!5", ""));
    let entries = sections.entries();
    let chain = std::iter::successors(Some(named(&entries, "g")), |entry| entry.follow(gimli::DW_AT_type, &entries));
    assert_eq!(chain.map(|entry| entry.name.as_deref()).position(|name| name == Some("int")), Some(LENGTH + 1));
}

#[test]
fn a_deep_nest_of_inlined_calls_keeps_its_outer_scopes() {
    const DEPTH: usize = 50_000;
    let mut body = format!(
        "define void @f(ptr %p) !dbg !5 {{\n store i32 1, ptr %p, !dbg !10\n ret void\n}}\n!5 = {}\n",
        subprogram("f", "!0")
    );
    for id in 10..10 + DEPTH {
        writeln!(body, "!{id} = distinct !DILocation(line: 2, scope: !5, inlinedAt: !{})", id + 1).unwrap();
    }
    writeln!(body, "!{} = distinct !DILocation(line: 2, scope: !5)", 10 + DEPTH).unwrap();
    let sections = Sections::of(&module(&body, "", ""));
    assert_eq!(sections.entries().iter().map(|entry| entry.depth).max(), Some(500));
}

#[test]
fn a_variable_of_a_type_that_cannot_be_described_has_no_location() {
    let sections = Sections::of(include_str!("inputs/attributes.ll"));
    let entries = sections.entries();
    let variables = entries.iter().filter(|entry| entry.tag == gimli::DW_TAG_variable);
    let mut nowhere: Vec<_> =
        variables.filter(|entry| entry.get(gimli::DW_AT_location).is_none()).flat_map(|entry| &entry.name).collect();
    nowhere.sort();
    assert_eq!(nowhere, ["holder", "local", "novel_field", "novel_flag", "novel_operation"]);
    assert!(named(&entries, "wrapper").get(gimli::DW_AT_declaration).is_some());
}

#[test]
fn code_that_goes_in_and_out_of_a_deep_nest_keeps_only_the_outer_scopes() {
    let inlined_calls = |rounds: usize| {
        const DEPTH: usize = 400;
        let round = format!("call void @g(), !dbg !10\ncall void @g(), !dbg !{}\n", 10 + DEPTH);
        let mut body =
            format!("define void @f() !dbg !5 {{\n{}ret void\n}}\ndeclare void @g()\n", round.repeat(rounds));
        _ = writeln!(body, "!5 = {}\n!6 = {}", subprogram("f", "!0"), subprogram("inner", "!0"));
        _ = writeln!(body, "!10 = !DILocation(line: 1, scope: !5)");
        for node in 11..=10 + DEPTH {
            _ = writeln!(body, "!{node} = distinct !DILocation(line: 2, scope: !6, inlinedAt: !{})", node - 1);
        }
        let sections = Sections::of(&module(&body, "", ""));
        sections.entries().iter().filter(|entry| entry.tag == gimli::DW_TAG_inlined_subroutine).count()
    };
    assert_eq!([10, 400].map(inlined_calls), [400, 32]);
}

#[test]
fn a_variable_leaves_its_register_inside_the_sequence_that_overwrites_it() {
    let body = format!(
        "define void @f(ptr %p) !dbg !5 {{
          %old = load volatile i32, ptr %p, !dbg !7
            #dbg_value(i32 %old, !6, !DIExpression(), !7)
          store volatile i32 %old, ptr %p, !dbg !7
          store volatile i32 305419896, ptr %p, !dbg !7
          ret void, !dbg !7
        }}
        !5 = {}
        !6 = !DILocalVariable(name: \"old\", scope: !5, type: !DIBasicType(size: 32, encoding: DW_ATE_signed))
        !7 = !DILocation(line: 2, scope: !5)",
        subprogram("f", "!0")
    );
    // Each loads and stores in a word apiece, then builds the constant in the same register, in two more.
    for target in ["aarch64-linux-gnu", "arm-linux-gnueabihf", "mipsel-linux-gnu"] {
        let mut options = clew_systems::Options::default();
        options.target = Some(target.to_owned());
        let source = clew_systems::Source::new("a.ll", module(&body, "", ""));
        let sections = Sections::read(&clew_systems::Compiler::new(options).compile(&source).unwrap().bytes);
        let list = named(&sections.entries(), "old").get(gimli::DW_AT_location).unwrap();
        let mut entries = sections.dwarf().attr_locations(&sections.units()[0], list).unwrap().unwrap();
        let ranges: Vec<_> = std::iter::from_fn(|| entries.next().unwrap()).map(|entry| entry.range).collect();
        assert_eq!(ranges, [gimli::Range { begin: 4, end: 9 }], "{target}");
    }
}
