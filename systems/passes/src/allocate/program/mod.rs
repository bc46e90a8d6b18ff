//! The function as the allocator sees it: numbered steps, and what each operand asks for.
//!
//! Step `i` reads at point `2i` and writes at point `2i + 1`. Moves go in the gap before a step, all at once, from
//! where values are at `2i - 1` to where they are at `2i`. Each block starts with a step for its label, which
//! defines its parameters, and its terminators share one step, since nothing may come between them.

mod read;

use std::ops::Range;

use clew_engine::{Block, Entity, Unit, UnitSet};
use clew_machine::RegisterClass;

pub(super) type Point = u32;

/// The first point of the step that `point` is in.
#[inline]
pub(super) fn step_start(point: Point) -> Point {
    point & !1
}

/// The first point of the next step.
#[inline]
pub(super) fn step_end(point: Point) -> Point {
    step_start(point) + 2
}

clew_engine::index_type! {
    /// A value, numbered in order of definition so that nothing depends on the engine's ids.
    pub(super) Variable
}

#[derive(Default)]
pub(super) struct Program {
    pub nodes: Vec<Node>,
    edges: Vec<Edge>,
    /// The node of each step.
    step_nodes: Vec<u32>,
    /// The first instruction of each step; `None` for a label.
    pub step_entities: Vec<Option<Entity>>,
    /// The registers that each step overwrites whatever the allocation; kept only for the checker.
    pub destroyed: Vec<UnitSet>,
    /// The source and result of each copy, which would rather share a register but needn't.
    pub copies: Vec<(Variable, Variable)>,
    /// In order of steps, and within an instruction in order of operands.
    pub mentions: Vec<Mention>,
    pub variables: Vec<VariableFacts>,
    /// Indexes into `mentions`, grouped by variable.
    by_variable: Vec<u32>,
    classes: Vec<RegisterClass>,
    /// The registers that cost a save and a restore once they are used.
    pub preserved: UnitSet,
    pub optimises: bool,
    /// After a second return only memory is as it was, so values must have slots of their own.
    pub returns_twice: bool,
}

/// A block.
pub(super) struct Node {
    pub block: Block,
    pub points: Range<Point>,
    /// What an instruction here costs.
    pub weight: f32,
    /// Its `G_PARAMETERS` or `LIVE_IN`.
    pub label: Option<Entity>,
    /// Its lone terminator, if that is a jump and the only way out.
    pub jump: Option<Entity>,
    pub mentions: Range<u32>,
    /// For a landing pad, the point of the call at which values leave for it.
    pub unwinds_from: Option<Point>,
    /// Whether an edge comes to it from itself or a later node.
    pub is_header: bool,
    predecessors: Range<u32>,
    successors: Range<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    /// The node at the other end.
    pub node: u32,
    pub weight: f32,
}

pub(super) struct VariableFacts {
    class: u8,
    /// Whether its definition can be repeated instead of spilling it.
    pub is_rematerialisable: bool,
    /// Its definition, as an index into `Program::mentions`.
    pub definition: u32,
    mentions: Range<u32>,
}

/// One operand that names a value.
#[derive(Clone, Copy)]
pub(super) struct Mention {
    pub entity: Entity,
    pub step: u32,
    /// Its position among the instruction's operands.
    pub operand: u32,
    pub variable: Variable,
    pub role: Role,
    /// How much of the register the operand names.
    pub bytes: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Read from a register.
    Use,
    /// Read from a register or from its slot.
    Foldable,
    /// Copied, in the gap, to the register of the result at this index of `Program::mentions`.
    Tied {
        result: u32,
        is_commutative: bool,
    },
    /// Copied, in the gap, to this register.
    FixedUse(Unit),
    /// Passed to a block's parameter.
    Argument,
    /// Must be findable while a call runs: in a slot, or if allowed in a preserved register.
    Recorded {
        needs_slot: bool,
    },
    Definition,
    /// Takes its register before the inputs are read.
    EarlyDefinition,
    /// Arrives in this register, and is copied from it in the next gap.
    FixedDefinition(Unit),
    Parameter,
}

impl Mention {
    pub fn is_definition(&self) -> bool {
        matches!(self.role, Role::Definition | Role::EarlyDefinition | Role::FixedDefinition(_) | Role::Parameter)
    }

    /// Where a definition's range starts, or where a use lets it end.
    pub fn boundary(&self) -> Point {
        let offset = match self.role {
            Role::FixedUse(_) | Role::Recorded { needs_slot: true } | Role::EarlyDefinition | Role::Parameter => 0,
            Role::Use | Role::Foldable | Role::Tied { .. } | Role::Definition => 1,
            Role::Argument | Role::Recorded { .. } | Role::FixedDefinition(_) => 2,
        };
        2 * self.step + offset
    }
}

impl Program {
    #[inline]
    pub fn node_at(&self, point: Point) -> usize {
        self.step_nodes[point as usize / 2] as usize
    }

    /// Whether a block starts at `point`, or the function ends there.
    #[inline]
    pub fn is_block_boundary(&self, point: Point) -> bool {
        self.step_nodes.get(point as usize / 2).is_none_or(|&node| self.nodes[node as usize].points.start == point)
    }

    #[inline]
    pub fn weight_at(&self, point: Point) -> f32 {
        self.nodes[self.node_at(point)].weight
    }

    #[inline]
    pub fn node_of(&self, step: u32) -> usize {
        self.step_nodes[step as usize] as usize
    }

    /// What an instruction costs at a step.
    #[inline]
    pub fn weight_of(&self, step: u32) -> f32 {
        self.nodes[self.node_of(step)].weight
    }

    #[inline]
    pub fn predecessors(&self, node: usize) -> &[Edge] {
        slice(&self.edges, &self.nodes[node].predecessors)
    }

    #[inline]
    pub fn successors(&self, node: usize) -> &[Edge] {
        slice(&self.edges, &self.nodes[node].successors)
    }

    /// Where values are as they leave `from` for `to`.
    pub fn departure(&self, from: usize, to: usize) -> Point {
        self.nodes[to].unwinds_from.unwrap_or(self.nodes[from].points.end - 1)
    }

    pub fn all_variables(&self) -> impl Iterator<Item = Variable> + use<> {
        (0..self.variables.len()).map(Variable::new)
    }

    #[inline]
    pub fn facts(&self, variable: Variable) -> &VariableFacts {
        &self.variables[variable.index()]
    }

    #[inline]
    pub fn class(&self, variable: Variable) -> &RegisterClass {
        &self.classes[usize::from(self.facts(variable).class)]
    }

    /// The most bytes that any value of this function may have in a register.
    pub fn widest_use_of(&self, unit: Unit) -> u8 {
        self.classes.iter().filter(|class| class.units.contains(unit)).map(|class| class.bytes).max().unwrap_or(0)
    }

    #[inline]
    pub fn definition(&self, variable: Variable) -> &Mention {
        &self.mentions[self.facts(variable).definition as usize]
    }

    /// A variable's definition and uses, in order.
    #[inline]
    pub fn mentions_of(&self, variable: Variable) -> impl Iterator<Item = &Mention> {
        slice(&self.by_variable, &self.facts(variable).mentions).iter().map(|&index| &self.mentions[index as usize])
    }

    /// A variable's last use in the order of steps, or else its definition.
    #[inline]
    pub fn last_mention(&self, variable: Variable) -> &Mention {
        &self.mentions[self.by_variable[self.facts(variable).mentions.end as usize - 1] as usize]
    }

    /// The parameter that an argument is passed to.
    pub fn parameter_for(&self, argument: &Mention) -> &Mention {
        let target = self.successors(self.node_of(argument.step))[0].node as usize;
        &self.mentions[(self.nodes[target].mentions.start + argument.operand - 1) as usize]
    }
}

#[inline]
pub(super) fn slice<'items, Item>(items: &'items [Item], span: &Range<u32>) -> &'items [Item] {
    &items[span.start as usize..span.end as usize]
}
