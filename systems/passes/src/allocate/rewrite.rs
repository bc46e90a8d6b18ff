//! Edits the function to match an allocation: registers for values, the moves, and blocks for edges that need them.

use clew_engine::generic::{FAKE_USE, G_BR, IMPLICIT_DEF};
use clew_engine::{Block, Builder, Function, Instruction, Operand, Place, Position, SourceLocation, Type, Unit};
use clew_machine::Subtarget;
use rustc_hash::FxHashMap;

use super::assign::Assignment;
use super::bundles::Bundles;
use super::moves::Site;
use super::parallel::{Sequence, Storage, Transfer};
use super::program::{Mention, Node, Program, Role, slice};

#[derive(Clone, Copy)]
pub(super) struct Allocation<'allocation> {
    pub program: &'allocation Program,
    pub bundles: &'allocation Bundles,
    pub assignment: &'allocation Assignment,
}

impl Allocation<'_> {
    /// The register that an operand names, or `None` if its value is in memory there.
    #[inline]
    pub fn unit(&self, mention: &Mention) -> Option<Unit> {
        let (variable, offset) = match mention.role {
            Role::FixedUse(unit) | Role::FixedDefinition(unit) => return Some(unit),
            Role::Recorded { needs_slot: true } => return None,
            Role::Tied { result, .. } => (self.program.mentions[result as usize].variable, 1),
            Role::Use | Role::Foldable | Role::Parameter => (mention.variable, 0),
            Role::Definition | Role::EarlyDefinition | Role::Argument | Role::Recorded { .. } => (mention.variable, 1),
        };
        self.assignment.unit_at(self.bundles.leader(variable), 2 * mention.step + offset)
    }

    /// Where an operand's value is; `None` for a constant that is made again where needed.
    pub fn storage(&self, mention: &Mention, sequence: &Sequence) -> Option<Storage> {
        let slot = || sequence.slots[self.bundles.leader(mention.variable).index()].map(Storage::Slot);
        self.unit(mention).map(Storage::Register).or_else(slot)
    }
}

pub(super) fn rewrite(function: &mut Function, subtarget: &Subtarget, allocation: Allocation, sequence: &Sequence) {
    let rewriter = Rewriter { subtarget, allocation, sequence };
    let mut split_edges = SplitEdges::default();
    for group in sequence.transfers.chunk_by(|first, second| first.site == second.site) {
        let (position, location) = rewriter.position(function, group[0].site, &mut split_edges);
        let mut builder = function.builder(position, location);
        for transfer in group {
            rewriter.emit(&mut builder, transfer);
        }
    }
    for node in &allocation.program.nodes {
        if let Some(redirects) = split_edges.get(&node.block) {
            function.retarget(node.block, |target| redirects.get(&target).copied().unwrap_or(target));
        }
        rewriter.rewrite_block(function, node);
    }
}

/// By source and then by target: the block that was put on an edge to hold its moves.
type SplitEdges = FxHashMap<Block, FxHashMap<Block, Block>>;

struct Rewriter<'allocation> {
    subtarget: &'allocation Subtarget,
    allocation: Allocation<'allocation>,
    sequence: &'allocation Sequence,
}

impl Rewriter<'_> {
    /// Where the moves of a site go, and the place in the source that they get. A critical edge is split for them.
    fn position(
        &self,
        function: &mut Function,
        site: Site,
        split_edges: &mut SplitEdges,
    ) -> (Position, SourceLocation) {
        let program = self.allocation.program;

        let (from, to) = match site {
            Site::Edge { from, to } => (from as usize, to as usize),
            Site::Gap(step) => {
                let entity = program.step_entities[step as usize].expect("no move precedes a label");
                let mut location = function.location(entity);
                // Moving the arguments into place belongs to the prologue.
                if step == 1 {
                    location.point = None;
                }
                return (Position::Before(entity), location);
            }
        };
        let source = &program.nodes[from];
        let target = &program.nodes[to];
        if let Some(jump) = source.jump {
            return (Position::Before(jump), function.edge_location(jump));
        }
        if let [_] = program.predecessors(to) {
            return (target.label.map_or(Position::Start(target.block), Position::After), SourceLocation::default());
        }
        let weight = program.predecessors(to).len().min(program.successors(from).len()) as f32;
        let frequency = function.facts(source.block).frequency.min(function.facts(target.block).frequency) / weight;
        let block = function.new_block(None, frequency);
        split_edges.entry(source.block).or_default().insert(target.block, block);
        let jump =
            function.insert(Position::End(block), self.subtarget.target.jump(target.block), SourceLocation::default());
        (Position::Before(jump), SourceLocation::default())
    }

    fn emit(&self, builder: &mut Builder, transfer: &Transfer) {
        let target = self.subtarget.target;
        let bytes = transfer.bytes;
        let instruction = match (transfer.from, transfer.to) {
            (Some(Storage::Register(from)), Storage::Register(to)) => target.copy(to.view(bytes), from.view(bytes)),
            (Some(Storage::Register(from)), Storage::Slot(to)) => target.store_slot(from.view(bytes), to),
            (Some(Storage::Slot(from)), Storage::Register(to)) => target.load_slot(to.view(bytes), from),
            (None, Storage::Register(to)) => {
                let definition = self.allocation.program.definition(transfer.variable);
                let mut repeated = builder.instruction(definition.entity).clone();
                repeated.operands_mut()[0] = to.view(definition.bytes).into();
                repeated
            }
            (_, Storage::Slot(_)) => unreachable!("sequencing takes memory through a register"),
        };
        builder.emit(instruction);
    }

    /// Gives a block's operands their registers, and takes away its parameters and the arguments of its jump.
    fn rewrite_block(&self, function: &mut Function, node: &Node) {
        if let Some(jump) = function.last(node.block)
            && function.instruction(jump).opcode == G_BR
        {
            let target = function.instruction(jump).input(0).block().unwrap_or(node.block);
            function.replace_equivalent(jump, self.subtarget.target.jump(target));
        }
        let mentions = slice(&self.allocation.program.mentions, &node.mentions);
        let parameter_count = mentions.iter().take_while(|mention| Some(mention.entity) == node.label).count();
        let (parameters, others) = mentions.split_at(parameter_count);
        for group in others.chunk_by(|first, second| first.entity == second.entity) {
            self.rewrite_instruction(function, group);
        }
        if let Some(label) = node.label {
            let places: Vec<_> = parameters.iter().map(|parameter| self.place(function, parameter)).collect();
            function.dissolve_into_arrivals(label, places);
        }
    }

    fn rewrite_instruction(&self, function: &mut Function, mentions: &[Mention]) {
        let first = &mentions[0];
        if first.role == Role::Argument {
            return;
        }
        if function.instruction(first.entity).opcode == FAKE_USE {
            return function.erase(first.entity);
        }
        if first.role == Role::Definition && self.allocation.unit(first).is_none() {
            return self.erase_constant(function, first);
        }
        let is_folded = |mention: &&Mention| mention.role == Role::Foldable && self.allocation.unit(mention).is_none();
        let reload = mentions.iter().find(is_folded).and_then(|folded| self.reload_for_folding(function, folded));
        function.rewrite_equivalent(first.entity, |operands| {
            for mention in mentions {
                let operand = &mut operands[mention.operand as usize];
                *operand = match (*operand, self.allocation.storage(mention, self.sequence), mention.role) {
                    (Operand::Fixed(_, register), ..) => Operand::Implicit(register),
                    (_, Some(Storage::Register(unit)), _) => unit.view(mention.bytes).into(),
                    (_, Some(Storage::Slot(slot)), Role::Recorded { .. }) => Operand::frame(slot),
                    _ => reload.expect("an operand in memory is folded"),
                };
            }
        });
    }

    /// A reload into a value rather than a register, which `fold_reloads` then makes part of its user.
    fn reload_for_folding(&self, function: &mut Function, mention: &Mention) -> Option<Operand> {
        let Storage::Slot(slot) = self.allocation.storage(mention, self.sequence)? else { return None };
        let class = self.allocation.program.class(mention.variable);
        let mut reload = self.subtarget.target.load_slot(class.order[0].view(class.bytes.max(mention.bytes)), slot);
        let value = function.new_value(Type::integer(u32::from(class.bytes) * 8)).into();
        reload.operands_mut()[0] = value;
        function.before(mention.entity).emit(reload);
        Some(value)
    }

    /// Erases a definition that each use repeats. An argument on the stack stays where a debugger can find it.
    fn erase_constant(&self, function: &mut Function, definition: &Mention) {
        let mut load: Instruction = function.instruction(definition.entity).clone();
        load.operands_mut()[0] =
            self.allocation.program.class(definition.variable).order[0].view(definition.bytes).into();
        let slot = load.inputs().iter().find_map(|input| match *input {
            Operand::Frame { slot, offset: 0 } => Some(slot),
            _ => None,
        });
        let loaded = if load.opcode == IMPLICIT_DEF { None } else { self.subtarget.target.transferred_register(&load) };
        let place = slot.zip(loaded).map(|(slot, register)| Place::Slot(slot, register.bytes));
        function.dissolve_into_arrivals(definition.entity, [place]);
    }

    /// Where a parameter is as its block starts.
    fn place(&self, function: &Function, mention: &Mention) -> Option<Place> {
        let result = function.instruction(mention.entity).result(mention.operand as usize);
        match (result, self.allocation.storage(mention, self.sequence)?) {
            (Operand::Fixed(_, register), _) => Some(Place::Register(register)),
            (_, Storage::Register(unit)) => Some(Place::Register(unit.view(mention.bytes))),
            (_, Storage::Slot(slot)) => Some(Place::Slot(slot, mention.bytes)),
        }
    }
}
