//! The variables that debug refs name, each cut into the atoms that its fragments imply.

use std::ops::Range;

use clew_engine::{Anchor, Assignment, DebugOperand, DebugRef, Entity, Function, MetadataId, SourcePoint};
use clew_machine::compiled::{DebugRecords, Label, Placement};
use clew_module::metadata::{Key, Metadata};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::expression::fragment;
use crate::code::own_blocks;

/// A variable in more fragments than this is left out, since each assignment would cost as many steps.
const MAX_ATOMS: usize = 256;

pub(super) struct VariableTable<'function> {
    pub variables: Vec<VariableEntry>,
    /// The assignments to variables whose scope has code, in layout order.
    pub assignments: Vec<AssignmentEntry<'function>>,
    /// The variable of each atom.
    pub owners: Vec<u32>,
}

/// One variable in one inlined instance.
pub(super) struct VariableEntry {
    pub id: MetadataId,
    pub scope: usize,
    /// Its size, if its type has one.
    pub bits: Option<u32>,
    /// The bit at which each atom starts, and then where the last ends.
    pub boundaries: SmallVec<[u32; 2]>,
    pub first_atom: usize,
    /// Whether it is left out for having too many atoms.
    pub is_shattered: bool,
    /// The assignments that hold throughout, and overrule all others.
    pub declarations: SmallVec<[u32; 1]>,
    /// For a parameter that is declared in the frame: the offset of the declaration, which follows the store that
    /// puts it there.
    pub stored_by: Option<u32>,
}

pub(super) struct AssignmentEntry<'function> {
    pub entity: Entity,
    pub variable: u32,
    pub assignment: &'function Assignment,
    /// The bits that it covers.
    pub bits: Range<u32>,
    /// The atoms that those are.
    pub atoms: Range<u32>,
}

impl VariableEntry {
    pub fn all_atoms(&self) -> Range<usize> {
        self.first_atom..self.first_atom + self.boundaries.len() - 1
    }

    fn atoms_within(&self, bits: &Range<u32>) -> Range<u32> {
        let place = |bit| self.boundaries.partition_point(|&boundary| boundary < bit).min(self.boundaries.len() - 1);
        (self.first_atom + place(bits.start)) as u32..(self.first_atom + place(bits.end)) as u32
    }
}

impl<'function> VariableTable<'function> {
    /// Reads the function's debug refs. Its labels go straight to `records`.
    pub fn of(
        function: &'function Function,
        metadata: &Metadata,
        placement: &Placement,
        records: &mut DebugRecords,
    ) -> Self {
        let scopes =
            records.scopes.iter().enumerate().map(|(index, scope)| ((scope.scope, scope.inlined_at), index)).collect();
        let expected = 2 * records.scopes.len();
        let table = Self {
            variables: Vec::with_capacity(expected),
            assignments: Vec::with_capacity(2 * expected),
            owners: Vec::new(),
        };
        let known = FxHashMap::with_capacity_and_hasher(expected, FxBuildHasher);
        let mut reader = Reader { function, metadata, table, scopes, known, labels: FxHashSet::default() };
        for block in own_blocks(function) {
            let is_entry = block == function.entry();
            let code = placement.of_block(block);
            for placed in code {
                reader.read_refs(Anchor::Before(placed.entity), placed.start, is_entry, records);
            }
            let end = code.last().map_or(placement.block_starts[block.index()], |last| last.end);
            reader.read_refs(Anchor::End(block), end, is_entry, records);
        }
        reader.table.number_atoms();
        reader.table
    }

    /// Whether any variable is somewhere other than at a fixed place in the frame.
    pub fn needs_tracking(&self) -> bool {
        let is_fixed = |assignment: &Assignment| {
            assignment.is_declaration
                && matches!(assignment.values[..], [DebugOperand::Frame(..) | DebugOperand::Undefined(_)])
        };
        !self.assignments.iter().all(|entry| is_fixed(entry.assignment))
    }

    fn number_atoms(&mut self) {
        for (variable, index) in self.variables.iter_mut().zip(0..) {
            variable.boundaries.sort_unstable();
            variable.boundaries.dedup();
            if variable.boundaries.len() > MAX_ATOMS {
                variable.boundaries.truncate(1);
                variable.is_shattered = true;
            }
            variable.first_atom = self.owners.len();
            self.owners.extend(std::iter::repeat_n(index, variable.boundaries.len() - 1));
        }
        for entry in &mut self.assignments {
            entry.atoms = self.variables[entry.variable as usize].atoms_within(&entry.bits);
        }
    }
}

struct Reader<'function, 'world, 'module> {
    function: &'function Function<'world>,
    metadata: &'module Metadata,
    table: VariableTable<'function>,
    scopes: FxHashMap<(MetadataId, Option<MetadataId>), usize>,
    /// The index of each variable seen, unless its scope has no code.
    known: FxHashMap<(MetadataId, Option<MetadataId>), Option<u32>>,
    /// The labels seen. Of the copies of one, the first counts.
    labels: FxHashSet<(MetadataId, Option<MetadataId>)>,
}

impl<'function> Reader<'function, '_, '_> {
    /// Reads the debug refs at an anchor, which is at that offset.
    #[inline]
    fn read_refs(&mut self, anchor: Anchor, offset: u32, is_in_entry: bool, records: &mut DebugRecords) {
        for (entity, debug_ref) in self.function.debug_refs(anchor) {
            match debug_ref {
                DebugRef::Assignment(assignment) => self.add(entity, assignment, if is_in_entry { offset } else { 0 }),
                &DebugRef::Label { label, point } => {
                    if self.labels.insert((label, point.inlined_at))
                        && let Some(scope) = self.scope_of(label, point)
                    {
                        records.labels.push(Label { label, scope, offset });
                    }
                }
                DebugRef::Arrival { .. } => {}
            }
        }
    }

    /// `entry_offset` is where the ref is in the entry block, or 0 in another.
    fn add(&mut self, entity: Entity, assignment: &'function Assignment, entry_offset: u32) {
        let key = (assignment.variable, assignment.point.inlined_at);
        let index = self.known.get(&key).copied().unwrap_or_else(|| {
            let index = self.add_variable(assignment);
            self.known.insert(key, index);
            index
        });
        let Some(index) = index else { return };
        let variable = &mut self.table.variables[index as usize];
        let whole = variable.bits.unwrap_or(u32::MAX);
        let stated = fragment(&self.function.tables().expressions[assignment.expression.index()]);
        let bits = stated.map_or(0..whole, |bits| bits.start.min(whole)..bits.end.min(whole));
        if bits != (0..whole) {
            variable.boundaries.extend([bits.start, bits.end]);
        }
        if assignment.is_declaration {
            variable.declarations.push(self.table.assignments.len() as u32);
            if matches!(assignment.values[..], [DebugOperand::Frame(..)])
                && assignment.point.inlined_at.is_none()
                && self.metadata.node(assignment.variable).integer(Key::Argument).is_some_and(|number| number > 0)
            {
                variable.stored_by = Some(entry_offset);
            }
        }
        self.table.assignments.push(AssignmentEntry { entity, variable: index, assignment, bits, atoms: 0..0 });
    }

    fn add_variable(&mut self, assignment: &Assignment) -> Option<u32> {
        let scope = self.scope_of(assignment.variable, assignment.point)?;
        let size = self.metadata.node(assignment.variable).node(Key::Type).and_then(|ty| ty.size_in_bits());
        let bits = size.and_then(|bits| u32::try_from(bits).ok());
        let boundaries = SmallVec::from_buf([0, bits.unwrap_or(u32::MAX)]);
        self.table.variables.push(VariableEntry {
            id: assignment.variable,
            scope,
            bits,
            boundaries,
            first_atom: 0,
            is_shattered: false,
            declarations: SmallVec::new(),
            stored_by: None,
        });
        Some(self.table.variables.len() as u32 - 1)
    }

    fn scope_of(&self, entity: MetadataId, point: SourcePoint) -> Option<usize> {
        let scope = self.metadata.node(entity).node(Key::Scope)?.proper_scope().id;
        self.scopes.get(&(scope, point.inlined_at)).copied()
    }
}
