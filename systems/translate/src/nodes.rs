//! Metadata nodes as operands.

use clew_engine::{Fault, MetadataId, TextOffset};
use clew_module::metadata::{Kind, Metadata, Node};
use md5::{Digest, Md5};

use crate::Result;

/// A node, and the place that names it.
#[derive(Clone, Copy)]
pub struct Mention {
    pub id: MetadataId,
    pub position: TextOffset,
}

impl Mention {
    /// The node, which must be of that kind.
    #[inline]
    pub(crate) fn of_kind(self, metadata: &Metadata, kind: Kind) -> Result<Node<'_>> {
        require_kind(metadata.node(self.id), kind, self.position)
    }
}

/// Fails unless the node that is named at `position` is of that kind.
#[inline]
pub fn require_kind(node: Node, kind: Kind, position: TextOffset) -> Result<Node> {
    if node.kind() == kind { Ok(node) } else { Err(wrong_kind(node.kind(), kind, position)) }
}

#[cold]
fn wrong_kind(found: Kind, wanted: Kind, position: TextOffset) -> Fault {
    Fault::input(position, format!("expected {}, but this is {}", describe(wanted), describe(found)))
}

pub(crate) fn describe(kind: Kind) -> String {
    match kind {
        Kind::Tuple => "a list".into(),
        Kind::Other => "another kind of node".into(),
        _ => format!("a `{}`", kind.name()),
    }
}

/// The id of the function type that a `!type` node names, if it is a generalised one.
pub(crate) fn type_id(metadata: &Metadata, node: Node) -> Option<u64> {
    let name = node.items().filter_map(|item| metadata.text(item)).find(|name| name.ends_with(b".generalized"))?;
    Md5::digest(&name).first_chunk().copied().map(u64::from_le_bytes)
}
