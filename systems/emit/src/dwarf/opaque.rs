//! Finds the types that Clew can't describe truthfully.
//!
//! A debugger that isn't told of an attribute shows a value as if it weren't there: a descriptor as its elements, say.
//! So a type with anything that isn't written is *opaque*, and so is each type that holds one by value. It is written
//! as a declaration, and a variable of it gets no location.

use std::cell::LazyCell;

use clew_engine::MetadataId;
use clew_module::metadata::{Item, Key, Kind, Metadata, Node};
use rustc_hash::{FxHashMap, FxHashSet};

use super::globals::translate;
use super::tree::stated_tag;
use super::types::{DYNAMIC_ATTRIBUTES, constant_item, is_field};

/// `located` gives the local variables whose own entries have a location.
pub(super) fn opaque_types(
    metadata: &Metadata,
    located: impl FnOnce() -> FxHashSet<MetadataId>,
) -> FxHashSet<MetadataId> {
    let located = LazyCell::new(located);
    let nodes = || (0..metadata.limit()).map(|index| metadata.node(MetadataId::new(index)));
    let types = || nodes().filter(|node| node.kind().shapes_values());
    let mut pending: Vec<MetadataId> =
        types().filter(|&node| !is_describable(node, |id| located.contains(&id))).map(|node| node.id).collect();
    let mut holders = FxHashMap::<MetadataId, Vec<MetadataId>>::default();
    if !pending.is_empty() {
        for holder in types() {
            for part in parts(holder) {
                holders.entry(part.id).or_default().push(holder.id);
            }
        }
    }
    let mut opaque = FxHashSet::default();
    while let Some(id) = pending.pop() {
        if opaque.insert(id) {
            pending.extend(holders.get(&id).into_iter().flatten());
        }
    }
    opaque
}

/// The types, members and dimensions that make up a value of a type.
fn parts(ty: Node) -> impl Iterator<Item = Node> {
    let is_reference = matches!(
        stated_tag(ty),
        Some(
            gimli::DW_TAG_pointer_type
                | gimli::DW_TAG_reference_type
                | gimli::DW_TAG_rvalue_reference_type
                | gimli::DW_TAG_ptr_to_member_type
                | gimli::DW_TAG_friend
        )
    );
    let is_array = stated_tag(ty) == Some(gimli::DW_TAG_array_type);
    let is_part = move |element: &Node| {
        is_array || is_field(*element) || stated_tag(*element) == Some(gimli::DW_TAG_variant_part)
    };
    let base = if is_reference { None } else { ty.node(Key::BaseType) };
    ty.list(Key::Elements).filter(is_part).chain(base).chain(ty.node(Key::Discriminator))
}

/// Whether all that a node itself says of its values can be written.
fn is_describable(node: Node, is_located: impl Fn(MetadataId) -> bool) -> bool {
    let is_number = |item| matches!(item, Item::Null | Item::Integer(_));
    node.fields().iter().map(|field| (field.key, field.item())).all(|(key, item)| match key {
        Key::Unknown => false,
        Key::Name | Key::Scope | Key::File | Key::Line | Key::Tag | Key::Flags => true,
        // gdb 13 knows no size or offset that is computed as the program runs.
        Key::Size | Key::Offset | Key::Factor | Key::Numerator | Key::Denominator => is_number(item),
        Key::BaseType => node.follow(item).is_none_or(|base| base.kind() != Kind::Other),
        Key::Elements => match stated_tag(node) {
            Some(gimli::DW_TAG_array_type) => node.list(key).all(|dimension| dimension.kind() != Kind::Other),
            Some(gimli::DW_TAG_variant_part) => node.list(key).all(has_plain_discriminant),
            _ => true,
        },
        _ if DYNAMIC_ATTRIBUTES.iter().any(|attribute| attribute.0 == key) => match node.follow(item) {
            None => is_number(item),
            Some(expression) if expression.kind() == Kind::Expression => translate(expression).is_some(),
            // Without a location or a name to look it up by, gdb ignores the attribute.
            Some(local) if local.kind() == Kind::LocalVariable => {
                local.text(Key::Name).is_some_and(|name| !name.is_empty()) || is_located(local.id)
            }
            Some(other) => other.kind() == Kind::GlobalVariable,
        },
        _ => true,
    })
}

/// Whether a variant is the default one, or is chosen by one value rather than by a list.
fn has_plain_discriminant(variant: Node) -> bool {
    let states_one = variant.fields().iter().any(|field| field.key == Key::ExtraData);
    !states_one || matches!(constant_item(variant), Item::Integer(_) | Item::Text { .. })
}
