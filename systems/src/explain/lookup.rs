//! Finds functions by their symbols or by the names that the source gives them.

use clew_engine::GlobalId;
use clew_module::Module;
use clew_module::metadata::{Key, Kind, Node};

const SUGGESTIONS: usize = 5;
/// How many namespaces and classes qualify a name at most; bad metadata may go round in a circle.
const MAX_QUALIFIERS: usize = 16;

/// The function with that symbol, or else all with that source name, qualified or not. The error suggests others.
pub(crate) fn functions_named(module: &Module, name: &str) -> Result<Vec<GlobalId>, String> {
    if let Some(id) = module.definitions().find(|&id| module.global(id).display_name() == name) {
        return Ok(vec![id]);
    }
    let known: Vec<(GlobalId, String)> = module.definitions().map(|id| (id, source_name(module, id))).collect();
    let is_named = |full: &str| full.strip_suffix(name).is_some_and(|rest| rest.is_empty() || rest.ends_with("::"));
    let found: Vec<GlobalId> = known.iter().filter(|(_, full)| is_named(full)).map(|&(id, _)| id).collect();
    if !found.is_empty() {
        return Ok(found);
    }
    let nearest = nearest_names(module, &known, name);
    if nearest.is_empty() {
        return Err("the module defines no function at all".to_owned());
    }
    Err(format!("the module defines no function `{name}`; the nearest are {}", nearest.join(", ")))
}

/// The names most like `name`, quoted. Each of the `known` functions offers its symbol or its name in the source.
fn nearest_names(module: &Module, known: &[(GlobalId, String)], name: &str) -> Vec<String> {
    let wanted = name.to_lowercase();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        strsim::normalized_damerau_levenshtein(&wanted, &name) + f64::from(name.contains(&wanted))
    };
    let mut nearest = Vec::new();
    for (id, full) in known {
        let symbol = module.global(*id).display_name();
        let by_symbol = likeness(&symbol);
        let by_source = likeness(full);
        nearest.push(if by_symbol > by_source {
            (by_symbol, format!("`{symbol}`"))
        } else {
            (by_source, format!("`{full}`"))
        });
    }
    nearest.sort_by(|(first_likeness, first), (second_likeness, second)| {
        second_likeness.total_cmp(first_likeness).then_with(|| first.cmp(second))
    });
    nearest.dedup();
    nearest.into_iter().take(SUGGESTIONS).map(|(_, name)| name).collect()
}

/// A function's name in the source, with its namespaces and classes; or else its symbol.
fn source_name(module: &Module, id: GlobalId) -> String {
    let global = module.global(id);
    let Some(subprogram) = global.as_function().and_then(|function| function.subprogram) else {
        return global.display_name().into_owned();
    };
    let qualifies = |scope: &Node| matches!(scope.kind(), Kind::Namespace | Kind::CompositeType);
    let scopes =
        std::iter::successors(Some(module.metadata.node(subprogram)), |inner| inner.node(Key::Scope).filter(qualifies));
    let mut parts: Vec<String> = scopes.take(MAX_QUALIFIERS).map(name_of).filter(|name| !name.is_empty()).collect();
    parts.reverse();
    parts.join("::")
}

pub(super) fn name_of(node: Node) -> String {
    String::from_utf8_lossy(&node.text(Key::Name).unwrap_or_default()).into_owned()
}
