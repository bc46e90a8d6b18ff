//! `.llvm.callgraph`, written and read back.

use std::fs;
use std::path::Path;

use clew_systems::inspect::Binary;
use clew_systems::inspect::call_graph::{Function, TypeId};
use object::{Object, ObjectSection, SectionKind};

use crate::Project;
use crate::support::{LEVELS, Target, Workshop, on_each_target};

pub const GRAPH: &str = include_str!("inputs/graph.ll");
/// The id of `_ZTSFiiE.generalized`.
const INT_TO_INT: TypeId = TypeId(0xb23c_fe0c_3eb8_50a1);

fn graph_of(file: &Path) -> Vec<Function> {
    Binary::parse(&fs::read(file).unwrap()).unwrap().call_graph().unwrap()
}

fn named<'graph>(graph: &'graph [Function], name: &str) -> &'graph Function {
    graph.iter().find(|function| function.name == name).unwrap_or_else(|| panic!("no {name} in {graph:#?}"))
}

on_each_target!(every_call_is_an_edge, a_linker_keeps_the_records_of_what_it_keeps, the_section_changes_no_code);

fn every_call_is_an_edge(target: &Target) {
    let workshop = Workshop::new(target);
    let source = workshop.write("graph.ll", GRAPH);
    for options in [LEVELS[0], LEVELS[1], "--function-sections", "--relocation-model=static"] {
        let graph = graph_of(&workshop.compile(&source, &["--call-graph-section", options]));
        let dispatch = named(&graph, "dispatch");
        assert_eq!(dispatch.direct_callees, ["only_called", "memcpy", "in_code", "shared"]);
        let [to_int, to_void, untyped] = &dispatch.indirect_calls[..] else { panic!("{dispatch:#?}") };
        assert_eq!(to_int.type_id, INT_TO_INT);
        assert_eq!(*to_int.targets, ["in_data", "in_code", "shared"]);
        assert!(to_void.targets.is_empty());
        assert_eq!((untyped.type_id, untyped.targets.len()), (TypeId::UNKNOWN, 7));
        let hidden: Vec<_> =
            graph.iter().filter(|it| !it.is_indirect_target).map(|it| (&*it.name, it.type_id)).collect();
        assert_eq!((hidden, graph.len()), (vec![("only_called", None)], 8));
    }
}

/// For ARM and AArch64, GNU ld lets no unloaded section name a function of a shared library, or an ifunc.
fn linker_flags(target: &Target) -> Vec<String> {
    match target.architecture {
        "arm" => vec!["-static".into()],
        "aarch64" => {
            let lld = crate::support::output_of(std::process::Command::new("clang-22").arg("-print-prog-name=ld.lld"));
            let folder = Path::new(str::from_utf8(&lld).unwrap().trim()).parent().unwrap();
            vec!["-pie".into(), "-fuse-ld=lld".into(), format!("-B{}", folder.display())]
        }
        _ => vec!["-pie".into()],
    }
}

fn a_linker_keeps_the_records_of_what_it_keeps(target: &Target) {
    let workshop = Workshop::new(target);
    let options = ["--call-graph-section", "--function-sections"];
    let second = GRAPH.replace("@main", "@second").replace("@dispatch", "@again");
    let second = second.replace("@table", "@another_table").replace("@other_name", "@third_name");
    let objects =
        [("a.ll", GRAPH), ("b.ll", &second)].map(|(name, ir)| workshop.compile(&workshop.write(name, ir), &options));

    let flags = linker_flags(target);
    let link = |inputs: &[&Path]| workshop.link(&[inputs, &flags.iter().map(Path::new).collect::<Vec<_>>()].concat());
    let program = link(&[&objects[0], &objects[1]]);
    workshop.run(&program, b"");
    let graph = graph_of(&program);
    assert_eq!(graph.len(), 15, "one copy of the comdat goes");
    let (first, second) = (named(&graph, "dispatch"), named(&graph, "again"));
    assert!(
        first.direct_callees[0].starts_with("only_called@0x") && first.direct_callees[0] != second.direct_callees[0]
    );
    assert_eq!(first.indirect_calls[0].targets.len(), 5);

    let graph = graph_of(&link(&[&objects[0], Path::new("-Wl,--gc-sections")]));
    assert_eq!(named(&graph, "main").direct_callees, ["shared"]);
    assert!(graph.iter().all(|function| function.name != "dispatch"), "{graph:#?}");
}

fn the_section_changes_no_code(target: &Target) {
    let workshop = Workshop::new(target);
    let code = |options| {
        let bytes = fs::read(workshop.compile(&workshop.write("graph.ll", GRAPH), options)).unwrap();
        let file = object::File::parse(&*bytes).unwrap();
        let code = file.sections().filter(|section| section.kind() == SectionKind::Text);
        code.flat_map(|section| section.data().unwrap().to_vec()).collect::<Vec<_>>()
    };
    assert_eq!(code(&[]), code(&["--call-graph-section"]));
}

on_each_target!(ignore = "needs llc-22": the_graph_is_llcs);

fn the_graph_is_llcs(target: &Target) {
    // Position-independent code loses its direct callees in llc on MIPS, and ARM has its own names for memcpy.
    let project = Project::with(&[("graph.ll", &GRAPH.replace("  call void @llvm.memcpy", "  ;"))]);
    let flags = "graph.ll --call-graph-section --relocation-model=static";
    project.succeed(&format!("llc-22 {flags} -mtriple={} -filetype=obj -o llc.o", target.triple));
    project.succeed(&format!("clew compile {flags} --target {} -o clew.o", target.triple));
    // llc leaves out a call that has no type id.
    let mut graph = graph_of(&project.path("clew.o"));
    for function in &mut graph {
        function.indirect_calls.retain(|call| call.type_id != TypeId::UNKNOWN);
    }
    assert_eq!(graph, graph_of(&project.path("llc.o")));
}
