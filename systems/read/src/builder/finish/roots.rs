//! Finds the managed pointers that each call must hand to the collector.
//!
//! Those are all the managed variables, and any other managed value that is used after the call. A pointer into an
//! object keeps the pointer to its start alive too, since the collector needs both.

use std::collections::BTreeSet;

use clew_translate::TailCall;
use rustc_hash::FxHashMap;

use super::{Flow, Mistake};
use crate::builder::Type;
use crate::builder::module::{CompoundFacts, holds_managed};
use crate::builder::recording::{BlockId, Body, Callee, Operation, Origin, Statement, ValueId, VariableId};

#[derive(Default)]
pub(super) struct Roots {
    pub variables: Vec<VariableId>,
    /// The values that outlive each call that may collect, by its block and its index there.
    live: FxHashMap<(BlockId, usize), Vec<ValueId>>,
    /// By value: whether it is among those of any call.
    moving: Vec<bool>,
    /// What each pointer into an object was computed from, ultimately.
    bases: FxHashMap<ValueId, ValueId>,
    /// By value: the block of its operation. `None` for a parameter.
    homes: Vec<Option<BlockId>>,
}

/// The values that are managed, or hold something that is, and are no constants.
struct Tracked(Vec<bool>);

impl Roots {
    pub fn of(body: &Body, flow: &Flow, facts: &[CompoundFacts]) -> Result<Self, Mistake> {
        let mut roots = Self::default();
        if !body.values.iter().any(|value| holds_managed(value.ty, facts)) {
            return Ok(roots);
        }
        let tracked = Tracked(
            body.values
                .iter()
                .map(|value| matches!(value.origin, Origin::Defined) && holds_managed(value.ty, facts))
                .collect(),
        );
        roots.variables = (0..body.variables.len())
            .map(VariableId::new)
            .filter(|id| body.variables[id.index()].ty == Type::MANAGED)
            .collect();
        roots.find_definitions(body)?;
        roots.moving = vec![false; body.values.len()];
        let mut live_out = roots.live_out(body, flow, &tracked)?;
        for &block in &body.order {
            roots.scan_block(body, block, std::mem::take(&mut live_out[block.index()]), &tracked)?;
        }
        Ok(roots)
    }

    pub fn is_empty(&self) -> bool {
        self.live.is_empty()
    }

    /// `None` unless the statement is a call that may collect.
    #[inline]
    pub fn live_across(&self, block: BlockId, statement: usize) -> Option<&[ValueId]> {
        if self.live.is_empty() { None } else { self.live.get(&(block, statement)).map(Vec::as_slice) }
    }

    #[inline]
    pub fn moves(&self, value: ValueId) -> bool {
        self.moving.get(value.index()) == Some(&true)
    }

    pub fn moving_parameters(&self) -> impl Iterator<Item = ValueId> {
        (0..self.moving.len()).filter(|&index| self.moving[index] && self.homes[index].is_none()).map(ValueId::new)
    }

    pub fn base_of(&self, value: ValueId) -> ValueId {
        self.bases.get(&value).copied().unwrap_or(value)
    }

    fn find_definitions(&mut self, body: &Body) -> Result<(), Mistake> {
        const ESCAPES: &str =
            "a pointer into a managed object can only be loaded from, stored to, offset, compared or passed on";
        self.homes = vec![None; body.values.len()];
        let mut derived = Vec::new();
        for &block in &body.order {
            let data = &body.blocks[block.index()];
            data.phis.iter().for_each(|phi| self.homes[phi.result.index()] = Some(block));
            for statement in &data.statements {
                self.homes[statement.result.index()] = Some(block);
                if matches!(statement.operation, Operation::ElementAddress(_))
                    && body.type_of(statement.result) == Type::MANAGED
                {
                    derived.push((statement.result, statement.operands[0]));
                }
            }
        }
        // An operand is older than the result, so its own base is known by then.
        derived.sort_unstable_by_key(|(result, _)| result.index());
        for (result, operand) in derived {
            self.bases.insert(result, self.base_of(operand));
        }
        for data in body.order.iter().map(|block| &body.blocks[block.index()]) {
            if let Some(phi) =
                data.phis.iter().find(|phi| phi.incoming.iter().any(|(_, value)| self.bases.contains_key(value)))
            {
                return Err(Mistake("phi", phi.caller, ESCAPES));
            }
            let escapes =
                |statement: &&Statement| copied_operands(statement).iter().any(|value| self.bases.contains_key(value));
            if let Some(statement) = data.statements.iter().find(escapes) {
                return Err(Mistake(statement.operation.name(), statement.caller, ESCAPES));
            }
        }
        Ok(())
    }

    /// The tracked values that a use of `value` needs.
    fn needed(&self, value: ValueId, tracked: &Tracked) -> impl Iterator<Item = ValueId> {
        [value, self.base_of(value)].into_iter().filter(|value| tracked.0[value.index()])
    }

    /// By block: the values that are used after it. Each is followed back from its uses to its definition.
    fn live_out(&self, body: &Body, flow: &Flow, tracked: &Tracked) -> Result<Vec<BTreeSet<usize>>, Mistake> {
        let mut live_out = vec![BTreeSet::new(); body.blocks.len()];
        let mut waiting = Vec::new();
        for &block in &body.order {
            let data = &body.blocks[block.index()];
            for phi in &data.phis {
                for &(predecessor, value) in &phi.incoming {
                    waiting.extend(self.needed(value, tracked).map(|value| (predecessor, value, "phi", phi.caller)));
                }
            }
            for statement in &data.statements {
                let needed = statement.operands.iter().flat_map(|&operand| self.needed(operand, tracked));
                for value in needed.filter(|value| self.home(*value) != block) {
                    let (name, caller) = (statement.operation.name(), statement.caller);
                    if block == Body::ENTRY {
                        return Err(Mistake(name, caller, UNDOMINATED));
                    }
                    waiting
                        .extend(flow.predecessors(block).iter().map(|&predecessor| (predecessor, value, name, caller)));
                }
            }
        }
        while let Some((block, value, name, caller)) = waiting.pop() {
            if !live_out[block.index()].insert(value.index()) || self.home(value) == block {
                continue;
            }
            if block == Body::ENTRY {
                return Err(Mistake(name, caller, UNDOMINATED));
            }
            waiting.extend(flow.predecessors(block).iter().map(|&predecessor| (predecessor, value, name, caller)));
        }
        Ok(live_out)
    }

    fn home(&self, value: ValueId) -> BlockId {
        self.homes[value.index()].unwrap_or(Body::ENTRY)
    }

    fn scan_block(
        &mut self,
        body: &Body,
        block: BlockId,
        mut live: BTreeSet<usize>,
        tracked: &Tracked,
    ) -> Result<(), Mistake> {
        for (index, statement) in body.blocks[block.index()].statements.iter().enumerate().rev() {
            live.remove(&statement.result.index());
            if may_collect(statement) {
                let values: Vec<ValueId> = live.iter().map(|&index| ValueId::new(index)).collect();
                if values.iter().any(|&value| body.type_of(value) != Type::MANAGED) {
                    let problem = "a struct, an array or a vector with a managed pointer in it is used after this call";
                    return Err(Mistake(statement.operation.name(), statement.caller, problem));
                }
                live.iter().for_each(|&index| self.moving[index] = true);
                self.live.insert((block, index), values);
            }
            live.extend(
                statement.operands.iter().flat_map(|&operand| self.needed(operand, tracked)).map(ValueId::index),
            );
        }
        Ok(())
    }
}

const UNDOMINATED: &str = "an operand is used where its operation may not have run";

fn may_collect(statement: &Statement) -> bool {
    matches!(&statement.operation, Operation::Call(call) if matches!(call.callee, Callee::Pointer) && !call.is_leaf && call.tail_call != TailCall::Always)
}

/// The operands that live on in something that doesn't know their base.
fn copied_operands(statement: &Statement) -> &[ValueId] {
    match &statement.operation {
        Operation::Set(_)
        | Operation::Select
        | Operation::Freeze
        | Operation::InsertValue(_)
        | Operation::InsertElement => &statement.operands,
        Operation::Call(call) => call.split(&statement.operands).deopt.unwrap_or_default(),
        _ => &[],
    }
}
