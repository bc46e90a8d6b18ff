//! Prints a recorded module as LLVM IR.

mod body;
mod terms;

use std::fmt::{self, Formatter};

use clew_module::metadata::{Key, Kind};
use clew_module::{Linkage, TlsModel, Visibility};
use terms::{attributes, joined, quoted};

use super::recording::{Field, GlobalData, Item, Node, Recording};

pub(super) fn module(recording: &Recording, out: &mut Formatter) -> fmt::Result {
    writeln!(out, "source_filename = {}\n", quoted(&*recording.name))?;
    let mut comdats = rustc_hash::FxHashSet::default();
    for name in
        recording.globals.iter().filter_map(|global| global.comdat.as_deref()).filter(|&name| comdats.insert(name))
    {
        writeln!(out, "${} = comdat any", quoted(name))?;
    }
    for global in &recording.globals {
        self::global(recording, global, out)?;
    }
    for &(name, list) in &recording.named_lists {
        writeln!(out, "!{name} = {}", node(&recording.nodes[list.index()]))?;
    }
    for (index, own) in recording.nodes.iter().enumerate() {
        let is_distinct = matches!(
            own.kind,
            Kind::CompileUnit | Kind::Subprogram | Kind::LexicalBlock | Kind::Location | Kind::GlobalVariable
        );
        writeln!(out, "!{index} = {}{}", if is_distinct { "distinct " } else { "" }, node(own))?;
    }
    Ok(())
}

fn global(recording: &Recording, global: &GlobalData, out: &mut Formatter) -> fmt::Result {
    let (name, properties) = (quoted(&*global.name), properties(global));
    match &global.item {
        Item::Variable { ty, is_constant, initial } => {
            let external = if initial.is_none() && global.linkage == Linkage::External { "external " } else { "" };
            write!(
                out,
                "@{name} = {external}{properties}{} {}",
                if *is_constant { "constant" } else { "global" },
                recording.show(*ty)
            )?;
            if let Some(initial) = initial {
                write!(out, " {}", recording.show_constant(initial))?;
            }
            for suffix in placement(global).chain(global.debug.map(|node| format!("!dbg !{}", node.index()))) {
                write!(out, ", {suffix}")?;
            }
            writeln!(out, "{}", attributes(global.attributes.iter().cloned()))
        }
        &Item::Function { ref signature, body, personality } => {
            let body = body.map(|index| &recording.bodies[index]);
            let parameters = signature.0.parameters.iter().enumerate().map(|(index, &ty)| {
                format!("{}{} %v{}", recording.show(ty), recording.show_passing(signature, Some(index)), index + 1)
            });
            let parameters = joined(parameters.chain(signature.0.is_variadic.then(|| "...".to_owned())));
            let (keyword, lead) =
                (if body.is_some() { "define" } else { "declare" }, recording.show_convention_and_result(signature));
            write!(out, "\n{keyword} {properties}{lead}{} @{name}({parameters})", recording.show(signature.0.result))?;
            write!(out, "{}", attributes(global.attributes.iter().cloned()))?;
            placement(global).try_for_each(|suffix| write!(out, " {suffix}"))?;
            let Some(body) = body else { return writeln!(out) };
            if body::has_statepoints(body) {
                write!(out, " gc \"statepoint-example\"")?;
            }
            if let Some(routine) = personality {
                write!(out, " personality ptr @{}", quoted(&*recording.globals[routine].name))?;
            }
            if let Some(node) = global.debug {
                write!(out, " !dbg !{}", node.index())?;
            }
            body::body(recording, body, out)
        }
        &Item::Alias { target } => {
            let ty = match &recording.globals[recording.aliased(target)].item {
                Item::Function { signature, .. } | Item::IndirectFunction { signature, .. } => {
                    recording.show_function_type(signature)
                }
                Item::Variable { ty, .. } => recording.show(*ty),
                Item::Alias { .. } => "i8".into(),
            };
            writeln!(out, "@{name} = {properties}alias {ty}, ptr @{}", quoted(&*recording.globals[target].name))
        }
        Item::IndirectFunction { signature, resolver } => {
            let ty = recording.show_function_type(signature);
            writeln!(out, "@{name} = {properties}ifunc {ty}, ptr @{}", quoted(&*recording.globals[*resolver].name))
        }
    }
}

/// The words before a global's kind or its result, each followed by a space.
fn properties(global: &GlobalData) -> String {
    let linkage = match global.linkage {
        Linkage::External => "",
        Linkage::Private => "private ",
        Linkage::Internal => "internal ",
        Linkage::Weak => "weak ",
        Linkage::Common => "common ",
        Linkage::ExternalWeak => "extern_weak ",
        Linkage::AvailableExternally => "available_externally ",
        Linkage::Appending => "appending ",
    };
    let visibility = match global.visibility {
        Visibility::Default => "",
        Visibility::Hidden => "hidden ",
        Visibility::Protected => "protected ",
    };
    let thread_local = match global.thread_local {
        None => "",
        Some(TlsModel::GeneralDynamic) => "thread_local ",
        Some(TlsModel::LocalDynamic) => "thread_local(localdynamic) ",
        Some(TlsModel::InitialExec) => "thread_local(initialexec) ",
        Some(TlsModel::LocalExec) => "thread_local(localexec) ",
    };
    [linkage, if global.is_dso_local { "dso_local " } else { "" }, visibility, thread_local].concat()
}

fn placement(global: &GlobalData) -> impl Iterator<Item = String> {
    let section = global.section.as_deref().map(|name| format!("section {}", quoted(name)));
    let comdat = global.comdat.as_deref().map(|name| format!("comdat(${})", quoted(name)));
    section.into_iter().chain(comdat).chain(global.alignment.map(|bytes| format!("align {bytes}")))
}

fn node(node: &Node) -> String {
    let field = |(key, field): &(Key, Field)| {
        let is_element = *key == Key::Element;
        let value = match field {
            Field::Null => "null".into(),
            Field::Node(id) => format!("!{}", id.index()),
            Field::Integer(number) if is_element => format!("i32 {number}"),
            Field::Integer(number) => number.to_string(),
            Field::Boolean(truth) => truth.to_string(),
            Field::Text(text) => format!("{}{}", if is_element { "!" } else { "" }, quoted(&**text)),
        };
        if is_element { value } else { format!("{}: {value}", key.name()) }
    };
    let fields = joined(node.fields.iter().map(field));
    if node.kind == Kind::Tuple { format!("!{{{fields}}}") } else { format!("!{}({fields})", node.kind.name()) }
}
