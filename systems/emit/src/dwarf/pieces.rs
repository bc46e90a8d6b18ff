//! Puts a location together from pieces, in a form that makes no debugger invent the rest.
//!
//! lldb reads an empty `DW_OP_piece` as zeros, and misplaces what follows a `DW_OP_bit_piece`. But it refuses the
//! whole location at an empty `DW_OP_bit_piece`, which gdb takes for a part that is optimised out, as it does the
//! other. So that is how a missing part is written, unless it is only padding.
//!
//! A class that manages its members, such as a container, is shown by a summary that is computed from all of them. So
//! it gets no location at all while one is missing.

use std::ops::Range;

use clew_module::metadata::{Key, Node};

use super::bytecode::Bytecode;
use super::flags;
use super::tree::stated_tag;
use super::types::is_field;

/// How many members and types are looked at to learn whether some bits are padding.
const SEARCH_LIMIT: u32 = 128;

/// Ends the pieces of one variable, in order.
pub(super) struct Pieces<'module> {
    ty: Option<Node<'module>>,
    /// Where the last ends, in bits.
    pub end: u64,
    has_gap: bool,
}

impl<'module> Pieces<'module> {
    /// Starts a location whose pieces have those sizes in bits.
    pub fn begin(code: &mut Bytecode, ty: Option<Node<'module>>, mut sizes: impl Iterator<Item = u64>) -> Self {
        if !sizes.all(|bits| bits.is_multiple_of(8)) {
            code.bit_piece(0);
        }
        Self { ty, end: 0, has_gap: false }
    }

    /// Ends a piece whose location has just been appended.
    pub fn end_known(&mut self, code: &mut Bytecode, bits: u64) {
        self.end = self.end.saturating_add(bits);
        code.piece(bits);
    }

    pub fn add_missing(&mut self, code: &mut Bytecode, bits: u64) {
        let start = self.end;
        let mut effort = SEARCH_LIMIT;
        self.end = start.saturating_add(bits);
        if self.ty.is_some_and(|ty| is_padding(ty, start..self.end, &mut effort)) {
            code.piece(bits);
        } else {
            code.bit_piece(bits);
            self.has_gap = true;
        }
    }

    /// Whether a member is missing from a class that can't be copied as its bytes.
    pub fn is_broken_object(&self) -> bool {
        let aliases = std::iter::successors(self.ty, |&ty| aliased(ty));
        self.has_gap && aliases.take(SEARCH_LIMIT as usize).any(|ty| flags::PASS_BY_REFERENCE.is_on(ty))
    }
}

/// Whether some bits of a type are sure to belong to no scalar in it.
fn is_padding(ty: Node, bits: Range<u64>, effort: &mut u32) -> bool {
    if !spend(effort) {
        return false;
    }
    if let Some(base) = aliased(ty) {
        return is_padding(base, bits, effort);
    }
    let classes = [gimli::DW_TAG_structure_type, gimli::DW_TAG_class_type, gimli::DW_TAG_union_type];
    stated_tag(ty).is_some_and(|tag| classes.contains(&tag))
        && !flags::DECLARATION.is_on(ty)
        && ty.list(Key::Elements).all(|element| leaves_as_padding(element, &bits, effort))
}

/// The type that a typedef or a qualifier stands for.
fn aliased(ty: Node) -> Option<Node> {
    match stated_tag(ty)? {
        gimli::DW_TAG_typedef | gimli::DW_TAG_const_type | gimli::DW_TAG_volatile_type => ty.node(Key::BaseType),
        _ => None,
    }
}

/// Whether an element of a class has no scalar in those bits of the class.
fn leaves_as_padding(element: Node, bits: &Range<u64>, effort: &mut u32) -> bool {
    if !spend(effort) || flags::VIRTUAL.is_on(element) {
        return false;
    }
    if !is_field(element) || stated_tag(element) == Some(gimli::DW_TAG_friend) {
        return stated_tag(element) != Some(gimli::DW_TAG_variant_part);
    }
    let start = element.integer(Key::Offset).unwrap_or(0) as u64;
    let end = element.size_in_bits().map_or(u64::MAX, |size| start.saturating_add(size));
    if end <= bits.start || bits.end <= start {
        return true;
    }
    let within = bits.start.saturating_sub(start)..bits.end - start;
    element.node(Key::BaseType).is_some_and(|base| is_padding(base, within, effort))
}

fn spend(effort: &mut u32) -> bool {
    *effort = effort.saturating_sub(1);
    *effort > 0
}
