//! What metadata says about a module and its globals: module flags, compile units, subprograms and type ids.

use clew_engine::MetadataId;
use md5::{Digest, Md5};

use super::globals::Attachment;
use super::metadata::require_kind;
use super::{Result, refusals, unsupported};
use crate::module::metadata::{Item as Element, Kind, Metadata, Node};
use crate::module::{Item, Module, ModuleFlags, Protections};

/// Applies the lists such as `!llvm.module.flags`, each given with its name.
pub(super) fn apply_named_metadata(module: &mut Module, lists: &[(Box<[u8]>, MetadataId)]) -> Result<()> {
    let metadata = &module.metadata;
    for (name, list) in lists {
        let list = metadata.node(*list);
        for node in list.items().filter_map(|item| list.follow(item)) {
            match &**name {
                b"llvm.dbg.cu" if !module.compile_units.contains(&node.id) => {
                    module.compile_units.push(require_kind(node, Kind::CompileUnit, list.position())?.id);
                }
                b"llvm.ident" => {
                    module.producers.extend(node.items().filter_map(|item| metadata.text(item)).map(Into::into))
                }
                b"llvm.module.flags" => apply_flag(&mut module.flags, metadata, node)?,
                _ => {}
            }
        }
    }
    Ok(())
}

fn apply_flag(flags: &mut ModuleFlags, metadata: &Metadata, node: Node) -> Result<()> {
    let name = node.items().nth(1).and_then(|name| metadata.text(name));
    if name.as_deref().is_some_and(|name| name.starts_with(b"stack-protector-guard")) {
        return Err(unsupported(node.position(), "another place for the stack protector's secret"));
    }
    let (Some(name), Some(Element::Integer(value))) = (name, node.items().nth(2)) else { return Ok(()) };
    match &*name {
        b"Dwarf Version" => flags.dwarf_version = u16::try_from(value).ok(),
        b"PIE Level" => flags.is_executable = value != 0,
        b"RtLibUseGOT" => flags.library_calls_use_got = value != 0,
        b"cf-protection-branch" | b"branch-target-enforcement" => {
            flags.protections.set(Protections::MARKED_TARGETS, value != 0)
        }
        b"cf-protection-return" | b"sign-return-address" => flags.protections.set(Protections::RETURNS, value != 0),
        b"sign-return-address-all" => flags.protections.set(Protections::LEAF_RETURNS, value != 0),
        b"guarded-control-stack" => flags.protections.set(Protections::GUARDED_STACK, value != 0),
        name => {
            return refusals::of_module_flag(name, value)
                .map_or(Ok(()), |what| Err(unsupported(node.position(), what)));
        }
    }
    Ok(())
}

pub(super) fn attach(module: &mut Module, attachment: &Attachment) -> Result<()> {
    let (metadata, position) = (&module.metadata, attachment.node.position);
    let node = attachment.node.resolve(metadata)?;
    match (&mut module.globals[attachment.global.index()].item, attachment.is_debug) {
        (Item::Function(function), true) => {
            function.subprogram = Some(require_kind(node, Kind::Subprogram, position)?.id)
        }
        (Item::Function(function), false) => function.type_id = function.type_id.or_else(|| type_id(metadata, node)),
        (Item::Variable(variable), true) => {
            variable.debug.push(require_kind(node, Kind::GlobalVariableExpression, position)?.id);
        }
        _ => {}
    }
    Ok(())
}

/// The id of the function type that a `!type` node names, if it is a generalised one.
pub(super) fn type_id(metadata: &Metadata, node: Node) -> Option<u64> {
    let name = node.items().filter_map(|item| metadata.text(item)).find(|name| name.ends_with(b".generalized"))?;
    Md5::digest(&name).first_chunk().copied().map(u64::from_le_bytes)
}
