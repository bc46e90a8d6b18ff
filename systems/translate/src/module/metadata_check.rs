//! Checks what the users of [`Metadata`] rely on: required fields, the kinds that fields name, and no cycles.

use clew_engine::{Fault, MetadataId, SourcePoint};
use clew_module::metadata::{Field, Item, Key, Kind, Metadata, Node};
use rayon::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator};

use crate::Result;
use crate::nodes::describe;

/// Fewer nodes than this aren't worth a task of their own.
const NODES_PER_TASK: usize = 1 << 13;

/// Each field that links nodes into chains, and what such a chain is called.
const CHAINS: [(Key, &str); 3] = [(Key::Scope, "scopes"), (Key::InlinedAt, "inlined calls"), (Key::BaseType, "types")];

pub(super) fn check(metadata: &Metadata) -> Result<()> {
    // Waking the pool would take longer.
    if metadata.limit() < NODES_PER_TASK {
        let faults =
            (0..metadata.limit()).filter_map(|index| check_fields(metadata.node(MetadataId::new(index))).err());
        faults.min_by_key(|fault| fault.text).map_or(Ok(()), Err)?;
        return CHAINS.into_iter().try_for_each(|(key, what)| check_chains(metadata, key, what));
    }
    let nodes = (0..metadata.limit()).into_par_iter().with_min_len(NODES_PER_TASK);
    let faults = nodes.filter_map(|index| check_fields(metadata.node(MetadataId::new(index))).err());
    if let Some(fault) = faults.min_by_key(|fault| fault.text) {
        return Err(fault);
    }
    let cycles: Vec<_> = CHAINS.into_par_iter().map(|(key, what)| check_chains(metadata, key, what)).collect();
    cycles.into_iter().collect()
}

fn check_fields(node: Node) -> Result<()> {
    let fault = |problem, key: Key| {
        Err(Fault::input(node.position(), format!("the `{}` of this `{}` {problem}", key.name(), node.kind().name())))
    };
    let is_location = node.kind() == Kind::Location;
    let is_sound = |point: SourcePoint| {
        let kind = |id| node.follow(Item::Node(id)).map(Node::kind);
        kind(point.scope).is_some_and(Kind::is_local_scope)
            && point.inlined_at.is_none_or(|id| kind(id) == Some(Kind::Location))
    };
    if is_location && node.fields().is_empty() && node.point().is_some_and(is_sound) {
        return Ok(());
    }
    let links;
    let mut fields = node.fields();
    if is_location && fields.is_empty() {
        links = [Key::Scope, Key::InlinedAt].map(|key| Field::new(key, node.get(key)));
        fields = &links;
    }
    for field in fields {
        let (key, item) = (field.key, field.item());
        if item == Item::Null {
            continue;
        }
        let Some(accepts) = accepted_kinds(node.kind(), key) else { continue };
        let Some(named) = node.follow(item) else { return fault("must be a node".into(), key) };
        if !accepts(named.kind()) {
            return fault(format!("can't be {}", describe(named.kind())), key);
        }
        if let Some(accepts) = accepted_elements(key)
            && let Some(element) = node.list(key).find(|element| !accepts(element.kind()))
        {
            return fault(format!("can't hold {}", describe(element.kind())), key);
        }
    }
    match required_fields(node.kind()).iter().find(|&&key| node.get(key) == Item::Null) {
        Some(&key) if node.get(Key::Unknown) == Item::Null => fault("is missing".into(), key),
        _ => Ok(()),
    }
}

fn required_fields(kind: Kind) -> &'static [Key] {
    match kind {
        Kind::Location | Kind::LexicalBlock | Kind::LexicalBlockFile | Kind::LocalVariable | Kind::Label => {
            &[Key::Scope]
        }
        Kind::DerivedType | Kind::CompositeType | Kind::ImportedEntity => &[Key::Tag],
        Kind::GlobalVariableExpression => &[Key::Variable],
        Kind::CompileUnit => &[Key::File],
        Kind::File => &[Key::FileName],
        _ => &[],
    }
}

/// Which kinds of node a field may name; `None` if it needn't name one.
#[inline]
fn accepted_kinds(kind: Kind, key: Key) -> Option<fn(Kind) -> bool> {
    use Kind::*;
    Some(match (kind, key) {
        (Location | LexicalBlock | LexicalBlockFile | LocalVariable | Label, Key::Scope) => Kind::is_local_scope,
        (_, Key::Scope) => |kind| {
            kind.is_local_scope()
                || is_type(kind)
                || matches!(kind, CompileUnit | File | Namespace | Module | CommonBlock)
        },
        (_, Key::InlinedAt) => |kind| kind == Location,
        (_, Key::File) => |kind| kind == File,
        (_, Key::Unit) => |kind| kind == CompileUnit,
        (Subprogram, Key::Type) => |kind| kind == SubroutineType,
        (Subprogram, Key::Declaration) => |kind| kind == Subprogram,
        (_, Key::Type | Key::BaseType | Key::ContainingType | Key::VtableHolder) => is_type,
        (GlobalVariableExpression, Key::Variable) => |kind| kind == GlobalVariable,
        (GlobalVariableExpression, Key::Expression) => |kind| kind == Expression,
        (_, Key::Elements | Key::Enums | Key::Globals | Key::Imports | Key::Types) => |kind| kind == Tuple,
        (_, Key::RetainedNodes | Key::RetainedTypes | Key::TemplateParameters) => |kind| kind == Tuple,
        _ => return None,
    })
}

fn accepted_elements(key: Key) -> Option<fn(Kind) -> bool> {
    Some(match key {
        Key::Types | Key::Enums => is_type,
        Key::Globals => |kind| kind == Kind::GlobalVariableExpression,
        Key::Imports => |kind| kind == Kind::ImportedEntity,
        _ => return None,
    })
}

/// Kinds that Clew doesn't know may be types.
fn is_type(kind: Kind) -> bool {
    kind.is_type() || kind == Kind::Other
}

/// Follows `key` from every node, visiting each once.
fn check_chains(metadata: &Metadata, key: Key, what: &str) -> Result<()> {
    const UNVISITED: u32 = 0;
    let mut reached_from = vec![UNVISITED; metadata.limit()];
    let can_be_in_cycle = |node: &Node| match key {
        Key::InlinedAt => node.kind() == Kind::Location && node.get(key) != Item::Null,
        Key::BaseType => is_type(node.kind()),
        _ => !matches!(node.kind(), Kind::Location | Kind::Tuple | Kind::LocalVariable),
    };
    for start in (0..metadata.limit()).map(|index| metadata.node(MetadataId::new(index))).filter(can_be_in_cycle) {
        let (mut next, mark) = (Some(start), start.id.index() as u32 + 1);
        while let Some(node) = next {
            match std::mem::replace(&mut reached_from[node.id.index()], mark) {
                UNVISITED => next = node.node(key),
                earlier if earlier == mark => {
                    return Err(Fault::input(node.position(), format!("this node is in a cycle of {what}")));
                }
                _ => break,
            }
        }
    }
    Ok(())
}
