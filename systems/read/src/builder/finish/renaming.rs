//! Builds SSA form by looking backwards from each use, as Braun and others do in "Simple and Efficient Construction of
//! Static Single Assignment Form". Every edge is known here, so no block needs sealing.

use rustc_hash::FxHashMap;

use super::Flow;
use crate::builder::Constant;
use crate::builder::recording::{BlockId, Body, Origin, Phi, ValueId, VariableId};

/// Each sweep may show more phis to be needless. Any that are left after these cost only a copy.
const MAX_SWEEPS: usize = 8;

/// Something that has different values at different places.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Name {
    Variable(VariableId),
    /// A managed pointer, which is a new value after each statepoint.
    Pointer(ValueId),
}

#[derive(Default)]
pub(super) struct Renamer {
    /// The last value so far in each block.
    latest: FxHashMap<(BlockId, Name), ValueId>,
    /// The values that stand for what a name has as a block starts.
    unresolved: Vec<(BlockId, Name, ValueId)>,
}

impl Renamer {
    pub fn write(&mut self, block: BlockId, name: Name, value: ValueId) {
        self.latest.insert((block, name), value);
    }

    pub fn read(&mut self, body: &mut Body, block: BlockId, name: Name) -> ValueId {
        *self.latest.entry((block, name)).or_insert_with(|| {
            let ty = match name {
                Name::Variable(variable) => body.variables[variable.index()].ty,
                Name::Pointer(value) => body.type_of(value),
            };
            let value = body.new_value(ty, Origin::Defined);
            self.unresolved.push((block, name, value));
            value
        })
    }

    /// Adds the phis, once every block has been through. `moves` says whether a value is a [`Name::Pointer`].
    pub fn finish(mut self, body: &mut Body, flow: &Flow, moves: impl Fn(ValueId) -> bool) {
        for index in 0..body.order.len() {
            let block = body.order[index].index();
            let mut phis = std::mem::take(&mut body.blocks[block].phis);
            for (predecessor, value) in
                phis.iter_mut().flat_map(|phi| &mut phi.incoming).filter(|(_, value)| moves(*value))
            {
                *value = self.read(body, *predecessor, Name::Pointer(*value));
            }
            body.blocks[block].phis = phis;
        }
        while let Some((block, name, value)) = self.unresolved.pop() {
            self.resolve(body, flow.predecessors(block), block, name, value);
        }
        for _ in 0..MAX_SWEEPS {
            if !remove_needless_phis(body) {
                break;
            }
        }
        name_values_directly(body);
    }

    fn resolve(&mut self, body: &mut Body, predecessors: &[BlockId], block: BlockId, name: Name, result: ValueId) {
        body.values[result.index()].origin = match *predecessors {
            [] => Origin::Constant(Constant::zero(body.type_of(result))),
            [only] => Origin::Same(self.read(body, only, name)),
            _ => {
                let incoming =
                    predecessors.iter().map(|&predecessor| (predecessor, self.read(body, predecessor, name))).collect();
                let (data, variable) = (
                    &mut body.blocks[block.index()],
                    if let Name::Variable(variable) = name { Some(variable) } else { None },
                );
                data.phis.push(Phi { result, incoming, variable, caller: data.caller });
                Origin::Defined
            }
        };
    }
}

/// The value that another is the same as. The way there is shortened for the next search.
fn find(body: &mut Body, start: ValueId) -> ValueId {
    let mut end = start;
    while let Origin::Same(next) = body.values[end.index()].origin {
        end = next;
    }
    let mut value = start;
    while let Origin::Same(next) = &mut body.values[value.index()].origin {
        value = std::mem::replace(next, end);
    }
    end
}

/// Removes the phis that have only one value besides their own. Says whether there were any.
fn remove_needless_phis(body: &mut Body) -> bool {
    let mut has_removed = false;
    for index in 0..body.order.len() {
        let block = body.order[index].index();
        let mut phis = std::mem::take(&mut body.blocks[block].phis);
        phis.retain_mut(|phi| {
            phi.incoming.iter_mut().for_each(|(_, value)| *value = find(body, *value));
            let mut others = phi.incoming.iter().map(|&(_, value)| value).filter(|&value| value != phi.result);
            let only = others.next().filter(|&first| phi.variable.is_some() && others.all(|other| other == first));
            if let Some(only) = only {
                (body.values[phi.result.index()].origin, has_removed) = (Origin::Same(only), true);
            }
            only.is_none()
        });
        body.blocks[block].phis = phis;
    }
    has_removed
}

fn name_values_directly(body: &mut Body) {
    let mut blocks = std::mem::take(&mut body.blocks);
    for block in &mut blocks {
        let incoming = block.phis.iter_mut().flat_map(|phi| &mut phi.incoming).map(|(_, value)| value);
        let operands = block.statements.iter_mut().flat_map(|statement| &mut statement.operands);
        incoming.chain(operands).for_each(|value| *value = find(body, *value));
    }
    body.blocks = blocks;
}
