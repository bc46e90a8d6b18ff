//! What `clew explain` shows is what the object's DWARF says, byte for byte.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use clew_systems::explain::Function;
use clew_systems::inspect::Binary;
use clew_systems::{Compiler, Level, Options, Source};
use gimli::{AttributeValue, DebuggingInformationEntry, Operation, UnitRef};
use object::{Object, ObjectSymbol};

use crate::FRAMES;
use crate::dwarf::{Sections, Slice};
use crate::support::{AARCH64, ARM, MIPS, X86_64};

/// By address and name, the location of each variable that has one there.
type Locations<Location> = BTreeMap<(u64, String), Vec<Location>>;

/// A location as the object has it.
#[derive(Clone, Debug, PartialEq)]
enum Written {
    Register(u16),
    /// One that there is only one way to show.
    Text(String),
    Other(Vec<u8>),
}

#[test]
fn locations_and_arguments_are_those_of_the_object_on_every_target() {
    let read = |path| std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap();
    for ir in [FRAMES.to_owned(), read("../examples/primes.ll"), read("../scenarios/explaining/causes.ll")] {
        let is_portable = |line: &&str| !line.starts_with("target ") && !line.starts_with("attributes ");
        let source = Source::new("module.ll", ir.lines().filter(is_portable).collect::<Vec<_>>().join("\n"));
        for (target, level) in [X86_64, AARCH64, ARM, MIPS].iter().flat_map(|it| [(it, Level::O0), (it, Level::O2)]) {
            let mut options = Options::default();
            (options.target, options.level) = (Some(target.triple.to_owned()), level);
            let compiler = Compiler::new(options);
            let (object, functions) =
                (compiler.compile(&source).unwrap().bytes, compiler.explain(&source, None).unwrap());
            compare_variables(&object, &functions);
            compare_arguments(&object, &functions);
        }
    }
}

fn compare_variables(object: &[u8], functions: &[Function]) {
    let (file, binary) = (object::File::parse(object).unwrap(), Binary::parse(object).unwrap());
    let mut shown = Locations::new();
    for function in functions {
        let start = file.symbol_by_name(&function.name).unwrap().address();
        for variable in &function.variables {
            assert!(variable.spans.is_sorted_by(|first, second| first.code.end <= second.code.start));
            for span in &variable.spans {
                assert!(span.location.is_some() || span.cause.is_some());
                for (offset, location) in span.code.clone().filter_map(|it| Some((it, span.location.as_ref()?))) {
                    shown.entry((start + u64::from(offset), variable.name.clone())).or_default().push(location);
                }
            }
        }
    }
    let (written, scope_bytes) = written_locations(&Sections::read(object));
    assert!(!written.is_empty() && shown.keys().eq(written.keys()));
    let spans =
        functions.iter().flat_map(|it| &it.variables).filter(|it| it.inlined_from.is_none()).flat_map(|it| &it.spans);
    assert_eq!(spans.map(|span| span.code.len() as u64).sum::<u64>(), scope_bytes);

    let mut meanings = BTreeMap::new();
    for (texts, locations) in shown.values().zip(written.values()) {
        assert_eq!(texts.len(), locations.len());
        for (&text, location) in texts.iter().zip(locations) {
            match location {
                Written::Text(expected) => assert_eq!(text, expected),
                Written::Register(number) => assert!(is_same_register(text, &binary.register_name(*number)), "{text}"),
                Written::Other(_) => assert_eq!(*meanings.entry(text).or_insert(location), location, "{text}"),
            }
        }
    }
}

/// MIR names a part of a register where DWARF names the whole: `r8d` or `eax`, `w3`, `xmm0_lo64`.
fn is_same_register(part: &str, whole: &str) -> bool {
    let digits = |name: &str| name.split('_').next().unwrap().chars().filter(char::is_ascii_digit).collect::<String>();
    match whole.strip_prefix('$') {
        // MIPS has names for its roles as well as numbers.
        Some(_) => part.chars().all(|character| character.is_ascii_alphanumeric() || character == '_'),
        None if digits(whole).is_empty() => part[1..] == whole[1..],
        None => digits(part) == digits(whole) || ["lr", "fp"].contains(&part),
    }
}

fn compare_arguments(object: &[u8], functions: &[Function]) {
    let written = Binary::parse(object).unwrap().call_sites().unwrap();
    let shown = functions.iter().flat_map(|function| &function.calls);
    let shown = shown.map(|call| call.arguments.iter().filter(|(_, value)| value.is_ok()).count());
    assert_eq!(Vec::from_iter(shown), Vec::from_iter(written.iter().map(|site| site.arguments.len())));
}

/// Also sums the scopes of the variables that aren't inlined, each of which has an entry even without a location.
fn written_locations(sections: &Sections) -> (Locations<Written>, u64) {
    let (dwarf, mut found, mut scope_bytes) = (sections.dwarf(), Locations::new(), 0);
    for unit in sections.units() {
        let (unit, mut cursor) = (unit.unit_ref(&dwarf), unit.entries());
        // By depth: the code of the entry, and whether it is inlined.
        let mut scopes: Vec<(Vec<Range<u64>>, bool)> = Vec::new();
        while let Some(entry) = cursor.next_dfs().unwrap() {
            scopes.truncate(entry.depth() as usize);
            let is_local =
                scopes.len() > 1 && [gimli::DW_TAG_variable, gimli::DW_TAG_formal_parameter].contains(&entry.tag());
            if let Some((code, is_inlined)) = scopes.last().filter(|(code, _)| is_local && !code.is_empty()) {
                let (name, entries) = (name_of(unit, entry), entries_of(unit, entry));
                for address in code.iter().cloned().flatten() {
                    scope_bytes += u64::from(!is_inlined);
                    for (_, location) in entries.iter().filter(|(range, _)| range.contains(&address)) {
                        found.entry((address, name.clone())).or_default().push(location.clone());
                    }
                }
            }
            let code = unit.die_ranges(entry).unwrap().map(|range| range.map(|it| it.begin..it.end).unwrap()).collect();
            scopes
                .push((code, entry.tag() == gimli::DW_TAG_inlined_subroutine || scopes.last().is_some_and(|it| it.1)));
        }
    }
    (found, scope_bytes)
}

fn name_of<'data>(unit: UnitRef<Slice<'data>>, entry: &DebuggingInformationEntry<Slice<'data>>) -> String {
    match entry.attr_value(gimli::DW_AT_abstract_origin) {
        Some(AttributeValue::UnitRef(origin)) => name_of(unit, &unit.entry(origin).unwrap()),
        _ => unit.attr_string(entry.attr_value(gimli::DW_AT_name).unwrap()).unwrap().to_string_lossy().into_owned(),
    }
}

fn entries_of<'data>(
    unit: UnitRef<Slice<'data>>,
    entry: &DebuggingInformationEntry<Slice<'data>>,
) -> Vec<(Range<u64>, Written)> {
    let decode = |expression: gimli::Expression<Slice<'data>>| match Vec::from_iter(
        expression.operations(unit.encoding()).map(Result::unwrap),
    )[..]
    {
        [Operation::Register { register }] => Written::Register(register.0),
        [Operation::FrameOffset { offset: offset @ ..0 }] => Written::Text(format!("[cfa - {}]", -offset)),
        [Operation::UnsignedConstant { value }, Operation::StackValue] => Written::Text(value.to_string()),
        _ => Written::Other(expression.0.to_vec()),
    };
    match (entry.attr_value(gimli::DW_AT_const_value), entry.attr_value(gimli::DW_AT_location)) {
        (Some(constant), _) => vec![(0..u64::MAX, Written::Text(constant.sdata_value().unwrap().to_string()))],
        (_, Some(AttributeValue::Exprloc(expression))) => vec![(0..u64::MAX, decode(expression))],
        (_, Some(list)) => {
            let list = unit.attr_locations(list).unwrap().unwrap().map(Result::unwrap);
            list.map(|entry| (entry.range.begin..entry.range.end, decode(entry.data))).collect()
        }
        (None, None) => Vec::new(),
    }
}
