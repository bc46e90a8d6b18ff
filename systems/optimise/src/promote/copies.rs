//! Turns the copies and fills of small frame objects into loads and stores of their fields.
//!
//! The fields of an object are what it is accessed as, or what an object is that it is copied to or from.

use clew_engine::generic::*;
use clew_engine::{Entity, Function, Operand, Type, sign_extend};
use clew_machine::Subtarget;
use smallvec::SmallVec;

use super::uses::{Kind, Use, Uses};

/// A copy stays if either is exceeded, and so keeps its object in the frame.
const MAX_OBJECT_BYTES: u64 = 256;
const MAX_FIELDS: usize = 12;
/// Each sweep takes fields along any chain of copies in one direction.
const SWEEPS: usize = 3;

/// Where a field starts, with its type; or where one ends, with none.
type Edge = (u32, Option<Type>);
type Edges = SmallVec<[Edge; 8]>;

/// Says whether there was any to expand.
pub(super) fn expand(function: &mut Function, subtarget: &Subtarget, uses: &Uses) -> bool {
    let is_small =
        |own: &&Use| !uses.is_pinned[own.slot.index()] && function.frame()[own.slot].size <= MAX_OBJECT_BYTES;
    let copies: Vec<&Use> = uses.all.iter().filter(|own| own.kind == Kind::Copy).filter(is_small).collect();
    if copies.is_empty() {
        return false;
    }
    let mut edges = vec![Edges::new(); uses.is_pinned.len()];
    for own in uses.all.iter().filter(is_small) {
        let ty = if let Kind::Load(ty) | Kind::Store(ty) = own.kind { Some(ty) } else { None };
        note(&mut edges[own.slot.index()], [(own.bytes.start, ty), (own.bytes.end, None)]);
    }
    let mut sides: Vec<&[&Use]> = copies.chunk_by(|first, second| first.entity == second.entity).collect();
    for _ in 0..SWEEPS {
        for (from, to) in
            sides.iter().filter(|sides| sides.len() == 2).flat_map(|both| [(both[0], both[1]), (both[1], both[0])])
        {
            let moved: Edges = within(&edges, from).map(|(offset, ty)| (to.bytes.start + offset, ty)).collect();
            note(&mut edges[to.slot.index()], moved);
        }
        sides.reverse();
    }
    let mut has_expanded = false;
    for sides in sides {
        let mut own: Edges = sides.iter().flat_map(|side| within(&edges, side)).collect();
        own.sort_by_key(|&(offset, _)| offset);
        if let Some(fields) = fields(&own, sides[0], subtarget.pointer().bytes()) {
            replace(function, sides[0].entity, &fields);
            has_expanded = true;
        }
    }
    has_expanded
}

fn note(known: &mut Edges, edges: impl IntoIterator<Item = Edge>) {
    for (offset, ty) in edges {
        match known.iter_mut().find(|edge| edge.0 == offset) {
            Some((_, old)) => *old = old.or(ty),
            None => known.push((offset, ty)),
        }
    }
}

/// The edges in one side of a copy, counted from its start.
fn within<'edges>(edges: &'edges [Edges], side: &'edges Use) -> impl Iterator<Item = Edge> + 'edges {
    let inside = edges[side.slot.index()].iter().filter(|edge| side.bytes.contains(&edge.0));
    inside.map(|&(offset, ty)| (offset - side.bytes.start, ty))
}

/// The offset and the type of each access. Bytes that are no field go in aligned integers.
fn fields(edges: &[Edge], side: &Use, word_bytes: u32) -> Option<SmallVec<[(u32, Type); MAX_FIELDS]>> {
    let (mut fields, mut offset, length) = (SmallVec::new(), 0, side.bytes.len() as u32);
    // Other floats might not keep their bits on the way through a register.
    let is_faithful = |ty: Type| {
        matches!(ty.lane(), Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::I128 | Type::F32 | Type::F64)
    };
    while offset < length {
        let room = edges.iter().map(|edge| edge.0).find(|&next| next > offset).unwrap_or(length) - offset;
        let mut stated = edges.iter().filter(|edge| edge.0 == offset).filter_map(|edge| edge.1);
        let aligned = (side.bytes.start + offset).trailing_zeros().min(room.min(word_bytes).ilog2());
        let ty = stated.find(|&ty| ty.bytes() == room && is_faithful(ty)).unwrap_or(Type::integer(8 << aligned));
        if fields.len() == MAX_FIELDS {
            return None;
        }
        fields.push((offset, ty));
        offset += ty.bytes();
    }
    Some(fields)
}

/// All loads come first, since the two sides may overlap.
fn replace(function: &mut Function, entity: Entity, fields: &[(u32, Type)]) {
    let copy = function.instruction(entity).clone();
    let alignment_log2 = |offset: u32| copy.alignment_log2.min(offset.trailing_zeros() as u8);
    let mut builder = function.before(entity);
    let read = |&(offset, ty): &(u32, Type)| match copy.input(1) {
        Operand::Immediate(byte) if copy.opcode == G_MEMSET => {
            let word = i64::from_le_bytes([byte as u8; 8]);
            match ty.lane().bits() {
                bits @ ..=64 => sign_extend(word, bits).into(),
                _ => builder.compute(G_CONSTANT, ty, &[word.into(); 2]),
            }
        }
        source => builder.load(ty, Address::at(source, offset.into()), alignment_log2(offset)),
    };
    let values: SmallVec<[Operand; MAX_FIELDS]> = fields.iter().map(read).collect();
    for (&(offset, ty), value) in fields.iter().zip(values) {
        builder.store(ty, Address::at(copy.input(0), offset.into()), value, alignment_log2(offset));
    }
    function.erase(entity);
}
