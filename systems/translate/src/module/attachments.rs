//! What the metadata on a global says about it.

use clew_engine::{Fault, GlobalId};
use clew_module::metadata::{Item as Element, Kind};
use clew_module::{Item, Module};

use crate::Result;
use crate::accept::metadata::OnGlobal;
use crate::nodes::{Mention, require_kind, type_id};

/// Metadata on a global, which can be followed only once all of the module has been read.
pub struct Attachment {
    pub global: GlobalId,
    pub kind: OnGlobal,
    pub node: Mention,
}

pub(super) fn attach(module: &mut Module, attachment: &Attachment) -> Result<()> {
    let (metadata, position) = (&module.metadata, attachment.node.position);
    let node = metadata.node(attachment.node.id);
    let global = &mut module.globals[attachment.global.index()];
    let text = |index| metadata.text(node.items().nth(index)?);
    match (attachment.kind, &mut global.item) {
        (OnGlobal::Debug, Item::Function(function)) => {
            function.subprogram = Some(require_kind(node, Kind::Subprogram, position)?.id);
        }
        (OnGlobal::Debug, Item::Variable(variable)) => {
            variable.debug.push(require_kind(node, Kind::GlobalVariableExpression, position)?.id);
        }
        (OnGlobal::TypeId, Item::Function(function)) => {
            function.type_id = function.type_id.or_else(|| type_id(metadata, node));
        }
        (OnGlobal::Signature, Item::Function(function)) => {
            let [Element::Integer(signature), Element::Integer(hash)] = node.items().collect::<Vec<_>>()[..] else {
                return Err(Fault::input(position, "`!func_sanitize` must be a signature and a hash"));
            };
            function.prefix.extend([signature, hash].into_iter().flat_map(|word| (word as u32).to_le_bytes()));
        }
        (OnGlobal::Profile, Item::Function(function)) => {
            // A count of -1 says that the profile has none.
            if let (Some(b"function_entry_count"), Some(Element::Integer(count))) =
                (text(0).as_deref(), node.items().nth(1))
            {
                function.entry_count = u64::try_from(count).ok();
            }
        }
        // These say nothing that code depends on for any other kind of global.
        (OnGlobal::Debug | OnGlobal::TypeId | OnGlobal::Signature | OnGlobal::Profile, _) => {}
        (OnGlobal::Associated, _) => {
            // The optimiser leaves null here when it deletes the other global.
            if let Some(Element::Global(other)) = node.items().next() {
                global.associated = Some(other);
            }
        }
        (OnGlobal::Exclude, _) => global.is_excluded = true,
        (OnGlobal::AbsoluteSymbol, _) => global.is_absolute = true,
        (OnGlobal::SectionPrefix, _) => match text(1) {
            Some(prefix) if !prefix.contains(&0) => global.section_prefix = Some(prefix.into()),
            _ => return Err(Fault::input(position, "`!section_prefix` must give part of a section's name")),
        },
    }
    Ok(())
}
