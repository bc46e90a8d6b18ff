//! Edits the function to match an allocation: registers for values, the moves, and blocks for edges that need them.

use clew_engine::generic::{FAKE_USE, G_BR, IMPLICIT_DEF};
use clew_engine::{
    Block, Builder, Entity, Function, Instruction, Operand, Place, Position, SourceLocation, Type, Unit,
};
use clew_machine::Subtarget;
use rustc_hash::FxHashMap;

use super::assign::Assignment;
use super::bundles::Bundles;
use super::moves::Site;
use super::parallel::{Sequence, Storage, Transfer};
use super::program::{Mention, Program, Role};

#[derive(Clone, Copy)]
pub(super) struct Allocation<'it> {
    pub program: &'it Program,
    pub bundles: &'it Bundles,
    pub assignment: &'it Assignment,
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
    let mut split_edges = FxHashMap::default();
    for group in sequence.transfers.chunk_by(|first, second| first.site == second.site) {
        let (position, location) = rewriter.position(function, group[0].site, &mut split_edges);
        let mut builder = function.builder(position, location);
        group.iter().for_each(|transfer| rewriter.emit(&mut builder, transfer));
    }
    for node in &allocation.program.nodes {
        if let Some(redirects) = split_edges.get(&node.block) {
            function.retarget(node.block, |target| redirects.get(&target).copied().unwrap_or(target));
        }
        if let Some(jump) = function.last(node.block).filter(|&last| function.instruction(last).opcode == G_BR) {
            let target = function.instruction(jump).input(0).block().unwrap_or(node.block);
            function.replace_equivalent(jump, subtarget.target.jump(target));
        }
        let mentions = super::program::slice(&allocation.program.mentions, &node.mentions);
        let label_mentions = mentions.iter().take_while(|mention| Some(mention.entity) == node.label).count();
        for group in mentions[label_mentions..].chunk_by(|first, second| first.entity == second.entity) {
            rewriter.rewrite_instruction(function, group);
        }
        if let Some(label) = node.label {
            let places: Vec<_> = mentions[..label_mentions].iter().map(|it| rewriter.place(function, it)).collect();
            function.dissolve_into_arrivals(label, places);
        }
    }
}

struct Rewriter<'it> {
    subtarget: &'it Subtarget,
    allocation: Allocation<'it>,
    sequence: &'it Sequence,
}

impl Rewriter<'_> {
    fn position(
        &self,
        function: &mut Function,
        site: Site,
        split_edges: &mut FxHashMap<Block, FxHashMap<Block, Block>>,
    ) -> (Position, SourceLocation) {
        let program = self.allocation.program;
        let before = |entity| (Position::Before(entity), function.location(entity));
        let (from, to) = match site {
            Site::Edge { from, to } => (from as usize, to as usize),
            Site::Gap(step) => {
                let (position, location) =
                    program.step_entities[step as usize].map(before).expect("no move precedes a label");
                // Moving the arguments into place belongs to the prologue.
                return (position, if step == 1 { SourceLocation { point: None, ..location } } else { location });
            }
        };
        let (source, target) = (&program.nodes[from], &program.nodes[to]);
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
        let (target, bytes) = (self.subtarget.target, transfer.bytes);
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
        let mut reload = None;
        if let Some(folded) = mentions.iter().find(|it| it.role == Role::Foldable && self.allocation.unit(it).is_none())
        {
            reload = self.reload_for_folding(function, folded);
        }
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
        let slot = load
            .inputs()
            .iter()
            .find_map(|it| if let Operand::Frame { slot, offset: 0 } = *it { Some(slot) } else { None });
        let loaded = if load.opcode == IMPLICIT_DEF { None } else { self.subtarget.target.transferred_register(&load) };
        let place = slot.zip(loaded).map(|(slot, register)| Place::Slot(slot, register.bytes));
        function.dissolve_into_arrivals(definition.entity, [place]);
    }

    fn place(&self, function: &Function, mention: &Mention) -> Option<Place> {
        let entity: Entity = mention.entity;
        match (
            function.instruction(entity).result(mention.operand as usize),
            self.allocation.storage(mention, self.sequence)?,
        ) {
            (Operand::Fixed(_, register), _) => Some(Place::Register(register)),
            (_, Storage::Register(unit)) => Some(Place::Register(unit.view(mention.bytes))),
            (_, Storage::Slot(slot)) => Some(Place::Slot(slot, mention.bytes)),
        }
    }
}
