//! Finds functions by their symbols or by the names that the source gives them.

use clew_engine::GlobalId;
use clew_module::Module;
use clew_module::metadata::{Key, Kind, Node};

use super::demangled;

const SUGGESTIONS: usize = 5;
/// How many namespaces and classes qualify a name at most; bad metadata may go round in a circle.
const MAX_QUALIFIERS: usize = 16;

/// The function with that symbol, or else all with that source name, qualified or not, and with or without a signature.
/// The error suggests others.
pub(crate) fn functions_named(module: &Module, name: &str) -> Result<Vec<GlobalId>, String> {
    if let Some(id) = module.definitions().find(|&id| module.global(id).display_name() == name) {
        return Ok(vec![id]);
    }
    let known: Vec<(GlobalId, String)> = module.definitions().map(|id| (id, source_name(module, id))).collect();
    let signatures: Vec<String> = known.iter().map(|&(id, _)| demangled(&module.global(id).display_name())).collect();
    for detail in [Detail::All, Detail::NoConst, Detail::NoTemplateArguments] {
        let wanted = tokens(name, detail);
        let is_named = |full: &str| !wanted.is_empty() && tokens(full, detail).ends_with(&wanted);
        let is_found = |full: &str, signature: &str| is_named(full) || name.contains('(') && is_named(signature);
        let found = known.iter().zip(&signatures).filter(|((_, full), signature)| is_found(full, signature));
        let found: Vec<GlobalId> = found.map(|(&(id, _), _)| id).collect();
        if !found.is_empty() {
            return Ok(found);
        }
    }
    let is_overload = |full: &str| name.split_once('(').is_some_and(|(stem, _)| full.ends_with(stem.trim()));
    let named = known.into_iter().zip(signatures);
    let known: Vec<_> =
        named.map(|((id, full), signature)| (id, if is_overload(&full) { signature } else { full })).collect();
    let nearest = nearest_names(module, &known, name);
    if nearest.is_empty() {
        return Err("the module defines no function at all".to_owned());
    }
    Err(format!("the module defines no function `{name}`; the nearest are {}", nearest.join(", ")))
}

/// How much of two names must agree. People put `const` on either side of a type, or leave it out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Detail {
    All,
    NoConst,
    NoTemplateArguments,
}

/// The words and the signs of a name.
fn tokens(name: &str, detail: Detail) -> Vec<&str> {
    let is_in_word = |character: char| character.is_alphanumeric() || "_$.".contains(character);
    let (mut tokens, mut rest, mut depth) = (Vec::new(), name.trim_start(), 0_usize);
    while let Some(first) = rest.chars().next() {
        let length = rest.find(|character| !is_in_word(character)).unwrap_or(rest.len()).max(first.len_utf8());
        let (token, after) = rest.split_at(length);
        rest = after.trim_start();
        depth += usize::from(token == "<" && detail == Detail::NoTemplateArguments && !tokens.contains(&"operator"));
        if depth == 0 && (token != "const" || detail == Detail::All) {
            tokens.push(token);
        }
        depth = depth.saturating_sub(usize::from(token == ">"));
    }
    tokens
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

/// A function's name in the source, with its namespaces and classes; or else what its symbol has of that.
fn source_name(module: &Module, id: GlobalId) -> String {
    let global = module.global(id);
    let Some(subprogram) = global.as_function().and_then(|function| function.subprogram) else {
        return demangled(&global.display_name()).split('(').next().unwrap_or_default().to_owned();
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
