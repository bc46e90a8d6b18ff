//! Phis, which become the parameters of their block and the arguments of the jumps to it.

use clew_engine::generic::G_PARAMETERS;
use clew_engine::{Block, Fault, Instruction, Operand, SourceLocation, SourcePoint, TextOffset};
use clew_module::types::IrType;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{LocalId, Reference, Target, Translator};
use crate::Result;

#[derive(Default)]
pub(super) struct Phis {
    /// Whether the current block has had nothing but phis.
    pub are_allowed: bool,
    /// The results of the current block's.
    parameters: Vec<Operand>,
    /// That of its first.
    location: Option<SourceLocation>,
    /// Where each of its phis is, with its type.
    current: SmallVec<[(TextOffset, IrType); 2]>,
    /// The same for each earlier block that has any.
    finished: FxHashMap<Block, SmallVec<[(TextOffset, IrType); 2]>>,
    /// By predecessor and block.
    incoming: FxHashMap<(LocalId, Block), Incoming>,
}

/// What one predecessor passes to the phis of a block.
#[derive(Default)]
struct Incoming {
    /// Each value, with its place.
    values: SmallVec<[(Reference, TextOffset); 2]>,
    /// Where the first phi names the predecessor.
    position: TextOffset,
    is_taken: bool,
}

impl Phis {
    pub fn are_in(&self, block: Block) -> bool {
        self.finished.contains_key(&block)
    }
}

impl Translator<'_, '_> {
    /// Starts a phi. [`Self::add_incoming`] and [`Self::finish_phi`] follow.
    pub fn begin_phi(&mut self, ty: IrType, position: TextOffset) -> Result<()> {
        if !self.phis.are_allowed {
            return Err(Fault::input(position, "a phi must come before the other instructions of its block"));
        }
        if self.block == self.function.entry() {
            return Err(Fault::input(position, "the entry block can't have a phi"));
        }
        self.types.sized(ty, position)?;
        self.phis.current.push((position, ty));
        self.position = position;
        Ok(())
    }

    /// Gives the current phi the value, with its place, that it has on the edge from `predecessor`.
    pub fn add_incoming(&mut self, value: Reference, position: TextOffset, predecessor: Target) -> Result<()> {
        let (index, label) = (self.phis.current.len() - 1, predecessor.label);
        let incoming = self.phis.incoming.entry((label, self.block));
        let values =
            &mut incoming.or_insert_with(|| Incoming { position: predecessor.position, ..Incoming::default() }).values;
        let problem = match values.get(index) {
            Some((earlier, _)) if *earlier == value => return Ok(()),
            Some(_) => "is given two different values",
            None if values.len() < index => "is missing from an earlier phi of this block",
            None => {
                values.push((value, position));
                return Ok(());
            }
        };
        Err(self.locals.fault(label, predecessor.position, problem))
    }

    /// `local`, given with its place, stands for the current phi from now on.
    pub fn finish_phi(&mut self, (local, position): (LocalId, TextOffset), point: Option<SourcePoint>) -> Result<()> {
        let &(text, ty) = self.phis.current.last().expect("a phi has been begun");
        self.phis.location.get_or_insert(SourceLocation { point, text });
        let promised = &self.locals[local];
        let leaves = if promised.ty == ty { promised.leaves.clone() } else { self.new_values(ty, text)? };
        self.phis.parameters.extend_from_slice(&leaves);
        self.bind(local, position, ty, leaves)
    }

    /// Adds the instruction that defines the current block's phis, now that something else has come.
    #[inline]
    pub(super) fn end_phis(&mut self) {
        self.phis.are_allowed = false;
        if let Some(location) = self.phis.location.take() {
            self.emit_parameters(location);
        }
    }

    fn emit_parameters(&mut self, location: SourceLocation) {
        self.phis.finished.insert(self.block, std::mem::take(&mut self.phis.current));
        if !self.phis.parameters.is_empty() {
            self.pending.push(Instruction::new(G_PARAMETERS, &self.phis.parameters, &[]));
            self.phis.parameters.clear();
        }
        self.flush(location);
    }

    /// Adds to `arguments` what the IR's block `from` passes to the phis of `to`.
    pub(super) fn pass_to_phis(&mut self, from: Block, to: Block, arguments: &mut impl Extend<Operand>) -> Result<()> {
        let Some(phis) = self.phis.finished.get(&to) else { return Ok(()) };
        let label = self.control.labels[from.index()];
        let incoming = self.phis.incoming.entry((label, to)).or_default();
        if let Some(&(phi, _)) = phis.get(incoming.values.len()) {
            return Err(self.locals.fault(label, phi, "branches here, but this phi has no value for it"));
        }
        incoming.is_taken = true;
        let types: SmallVec<[IrType; 8]> = phis.iter().map(|&(_, ty)| ty).collect();
        for (ty, (value, position)) in types.into_iter().zip(std::mem::take(&mut incoming.values)) {
            arguments.extend(self.value(ty, &value, position)?.leaves);
        }
        Ok(())
    }

    /// Fails if a phi has a value for an edge that there isn't.
    pub(super) fn require_edges_of_phis(&self) -> Result<()> {
        let untaken = self.phis.incoming.iter().filter(|(_, incoming)| !incoming.is_taken);
        let Some((position, label)) = untaken.map(|(&(label, _), incoming)| (incoming.position, label)).min() else {
            return Ok(());
        };
        self.locals.block(label, position)?;
        Err(self.locals.fault(label, position, "doesn't branch to this block"))
    }
}
