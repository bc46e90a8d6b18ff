//! The views as one Graphviz graph, whose nodes are functions.

use clew_systems::inspect::call_sites::CallSite;
use clew_systems::inspect::{Binary, call_graph, stack_maps};

use super::{Views, text};

pub(super) fn render(views: &Views, binary: &Binary) -> String {
    let functions = views.stack_maps.iter().flat_map(|maps| maps.functions());
    let statements = (views.call_sites.iter().flatten().map(call_site))
        .chain(functions.flat_map(|function| stack_map(function, binary)))
        .chain(views.call_graph.iter().flatten().flat_map(callees));
    let body: String = statements.map(|statement| format!("  {statement};\n")).collect();
    format!("digraph {{\n  rankdir=LR;\n  node [shape=box];\n{body}}}\n")
}

fn call_site(site: &CallSite) -> String {
    let style = if site.callee.is_some() { "solid" } else { "dashed" };
    // One register means different things in different callers.
    let callee = site.callee.clone().unwrap_or_else(|| format!("{} in {}", text::destination(site), site.caller));
    format!("{} -> {} [style={style}, label={}]", quoted(&site.caller), quoted(&callee), label(&text::arguments(site)))
}

fn stack_map(function: &stack_maps::Function, binary: &Binary) -> Vec<String> {
    let name = function.name.as_deref().unwrap_or_default();
    let statements = function.records.iter().enumerate().flat_map(|(index, record)| {
        let node = quoted(&format!("record {index} of {name}"));
        let note = format!("{node} [shape=note, label={}]", label(&text::record(record, binary)));
        [note, format!("{} -> {node} [arrowhead=none]", quoted(name))]
    });
    statements.collect()
}

fn callees(function: &call_graph::Function) -> Vec<String> {
    let caller = quoted(&function.name);
    let mut statements = vec![caller.clone()];
    statements.extend(function.direct_callees.iter().map(|callee| format!("{caller} -> {}", quoted(callee))));
    for call in &function.indirect_calls {
        let unresolved = call.targets.is_empty().then(|| super::text::type_name(call.type_id));
        let targets = call.targets.iter().chain(&unresolved);
        statements.extend(targets.map(|target| format!("{caller} -> {} [style=dashed]", quoted(target))));
    }
    statements
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", escaped(name))
}

/// Lines, each set to the left.
fn label(lines: &[String]) -> String {
    format!("\"{}\"", lines.iter().map(|line| escaped(line) + "\\l").collect::<String>())
}

/// Graphviz reads HTML entities in any label.
fn escaped(words: &str) -> String {
    text::printable(words).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
