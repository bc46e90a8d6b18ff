//! What `!tbaa` says of two accesses.
//!
//! Its scalar types form a tree, in which a type aliases those above and below it. Here the root and its children, such
//! as C's `char`, alias everything, and each subtree below those is one class. Nodes are compared by name, since text
//! may have two copies of one.

use std::borrow::Cow;

use clew_engine::MetadataId;
use clew_module::metadata::{Item, Metadata, Node};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Past these, the answer is that the accesses may alias.
const MAX_HEIGHT: usize = 16;
const MAX_FIELDS: usize = 512;

#[derive(Clone, Copy)]
pub(super) struct AccessType {
    /// Classes count in the order that the function names them.
    pub class: usize,
    /// The struct that it is a field of, and its offset there.
    field: Option<(MetadataId, i64)>,
}

pub(super) struct AccessTypes<'module> {
    metadata: &'module Metadata,
    tags: FxHashMap<MetadataId, Option<AccessType>>,
    classes: FxHashMap<Cow<'module, [u8]>, usize>,
    /// That of the first tag. The types of another tree may alias these.
    root: Option<Cow<'module, [u8]>>,
    /// Whether one struct may hold another.
    holdings: FxHashMap<(MetadataId, MetadataId), bool>,
}

impl<'module> AccessTypes<'module> {
    pub fn new(metadata: &'module Metadata) -> Self {
        let (tags, classes, holdings) = Default::default();
        Self { metadata, tags, classes, root: None, holdings }
    }

    #[inline]
    pub fn of_tag(&mut self, tag: MetadataId) -> Option<AccessType> {
        if let Some(&known) = self.tags.get(&tag) {
            return known;
        }
        let ty = self.read(self.metadata.node(tag));
        self.tags.insert(tag, ty);
        ty
    }

    pub fn may_alias(&mut self, first: AccessType, second: AccessType) -> bool {
        match (first.field, second.field) {
            _ if first.class != second.class => false,
            (Some((one, offset)), Some((other, other_offset))) if one == other => offset == other_offset,
            (Some((one, _)), Some((other, _))) => self.may_hold(one, other) || self.may_hold(other, one),
            _ => true,
        }
    }

    fn read(&mut self, tag: Node<'module>) -> Option<AccessType> {
        let mut items = tag.items();
        let (base, accessed) = (tag.follow(items.next()?)?, tag.follow(items.next()?)?);
        let Item::Integer(offset) = items.next()? else { return None };
        let upwards = std::iter::successors(Some(accessed), |ty| ty.follow(ty.items().nth(1)?));
        let ancestors: SmallVec<[Node; 4]> = upwards.take(MAX_HEIGHT).collect();
        let &[.., class, _, root] = &ancestors[..] else { return None };
        let root = self.name_of(root).filter(|_| ancestors.len() < MAX_HEIGHT)?;
        if *self.root.get_or_insert_with(|| root.clone()) != root {
            return None;
        }
        let (name, next) = (self.name_of(class)?, self.classes.len());
        let field = (base.id != accessed.id).then_some((base.id, offset));
        Some(AccessType { class: *self.classes.entry(name).or_insert(next), field })
    }

    fn name_of(&self, ty: Node) -> Option<Cow<'module, [u8]>> {
        self.metadata.text(ty.items().next()?)
    }

    fn may_hold(&mut self, outer: MetadataId, inner: MetadataId) -> bool {
        if let Some(&known) = self.holdings.get(&(outer, inner)) {
            return known;
        }
        let wanted = self.name_of(self.metadata.node(inner));
        let (mut seen, mut next) = (vec![outer], 0);
        while let Some(ty) = seen.get(next).map(|&id| self.metadata.node(id))
            && self.name_of(ty) != wanted
            && seen.len() < MAX_FIELDS
        {
            seen.extend(ty.items().filter_map(|item| Some(ty.follow(item)?.id)).take(MAX_FIELDS));
            next += 1;
        }
        let holds = next < seen.len();
        self.holdings.insert((outer, inner), holds);
        holds
    }
}
