//! Cargo forbids a cycle between crates. This forbids one between the top-level modules of a crate.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use walkdir::WalkDir;

/// For each module, those that it uses.
type Graph = BTreeMap<String, BTreeSet<String>>;

#[test]
fn no_crate_has_a_cycle_of_modules() {
    let systems = Path::new(env!("CARGO_MANIFEST_DIR"));
    let inner = fs::read_dir(systems).unwrap().map(|entry| entry.unwrap().path());
    let crates: Vec<_> = inner.chain([systems.to_owned()]).filter(|path| path.join("Cargo.toml").exists()).collect();
    assert!(crates.len() > 1);
    let cycles: Vec<_> = crates.iter().map(|path| (path, on_cycles(graph_of(&path.join("src"))))).collect();
    assert!(cycles.iter().all(|(_, cycle)| cycle.is_empty()), "{cycles:#?}");
}

#[test]
fn a_cycle_through_a_name_that_the_root_exports_is_found() {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("lib.rs", "pub use first::{One, Other};"),
        ("first.rs", "use super::second::Two;"),
        ("second.rs", "use crate::{third::Three, One};"),
        ("third.rs", "// Unlike crate::first, this uses nothing."),
    ];
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    assert_eq!(on_cycles(graph_of(folder.path())).into_keys().collect::<Vec<_>>(), ["first", "second"]);
}

/// What is left once the modules that use none, or that none uses, are taken away again and again.
fn on_cycles(mut graph: Graph) -> Graph {
    loop {
        let before = graph.clone();
        graph.values_mut().for_each(|used| used.retain(|module| before.contains_key(module)));
        graph.retain(|module, used| !used.is_empty() && before.values().any(|others| others.contains(module)));
        if graph == before {
            return graph;
        }
    }
}

fn graph_of(source: &Path) -> Graph {
    let mut texts = BTreeMap::<String, String>::new();
    for file in WalkDir::new(source).into_iter().map(Result::unwrap) {
        let Some(path) = file.path().strip_prefix(source).unwrap().to_str().unwrap().strip_suffix(".rs") else {
            continue;
        };
        let steps: Vec<&str> = path.trim_end_matches("/mod").split('/').collect();
        let text = fs::read_to_string(file.path()).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests").next().unwrap().lines();
        let code = code.map(|line| line.split("//").next().unwrap()).collect::<Vec<_>>().join("\n");
        *texts.entry(steps[0].to_owned()).or_default() += &code.replace(&"super::".repeat(steps.len()), "crate::");
    }
    let root = texts.remove("lib").unwrap();
    let owner_of = |name: &str| {
        let exports = |module: &str| {
            let defines = ["struct", "enum", "trait", "type", "fn", "const", "static"].iter().any(|keyword| {
                [" ", "<", "(", ":", ";"]
                    .iter()
                    .any(|after| texts[module].contains(&format!("pub {keyword} {name}{after}")))
            });
            names_after(&root, &format!("use {module}::"))
                .iter()
                .any(|&listed| listed == name || listed == "*" && defines)
        };
        texts.keys().find(|module| *module == name || exports(module)).cloned()
    };
    let uses = |(module, text): (&String, &String)| {
        let used = BTreeSet::from_iter(names_after(text, "crate::")).into_iter().filter_map(owner_of);
        (module.clone(), used.filter(|used| used != module).collect())
    };
    texts.iter().map(uses).collect()
}

/// The first name of each path that follows `prefix`, be it alone or in braces.
fn names_after<'text>(text: &'text str, prefix: &str) -> Vec<&'text str> {
    let first_name = |path: &'text str| {
        path.trim_start().split(|letter: char| !letter.is_alphanumeric() && !"_*".contains(letter)).next()
    };
    let paths = text.split(prefix).skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(group) => group.split(';').next().unwrap().split(',').collect(),
        None => vec![rest],
    });
    paths.filter_map(first_name).collect()
}
