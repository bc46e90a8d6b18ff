//! The function as the allocator sees it: numbered steps, and what each operand asks for.
//!
//! Step `i` reads at point `2i` and writes at point `2i + 1`. Moves go in the gap before a step, all at once, from
//! where values are at `2i - 1` to where they are at `2i`. Each block starts with a step for its label, which
//! defines its parameters, and its terminators share one step, since nothing may come between them.

use std::ops::Range;

use clew_engine::generic::{COPY, G_BR, G_PARAMETERS, IMPLICIT_DEF, LIVE_IN};
use clew_engine::{
    Block, Effects, Entity, Fault, Flags, Flow, FrameObjectKind, Function, Instruction, Operand, OperandKind, Type,
    Unit, UnitSet, Value,
};

use super::occupancy::Occupancy;
use crate::analysis::EdgeFrequencies;
use crate::assembly;
use crate::context::Context;
use crate::finish::reserved_units;
use crate::targets::RegisterClass;

pub(super) type Point = u32;

/// What any instruction is taken to cost for its size alone, in runs for each call of the function.
const SIZE_COST: f32 = 0.02;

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
        2 * self.step
            + match self.role {
                Role::FixedUse(_) | Role::EarlyDefinition | Role::Parameter => 0,
                Role::Use | Role::Foldable | Role::Tied { .. } | Role::Definition => 1,
                Role::Argument | Role::Recorded { .. } | Role::FixedDefinition(_) => 2,
            }
    }
}

impl Program {
    /// Numbers the blocks in `order`. The occupancy has the registers that instructions name or destroy.
    pub fn of(
        function: &Function,
        context: &Context,
        flow: &Flow,
        order: &[Block],
    ) -> Result<(Self, Occupancy), Fault> {
        let program =
            Self { preserved: function.tables().frame.preserved, optimises: context.optimises(), ..Self::default() };
        let mut reader = Reader {
            function,
            context,
            program,
            variable_of: vec![None; function.value_limit()],
            known_types: Vec::new(),
            reserved: reserved_units(function, context),
            fixed: Vec::with_capacity(2 * (function.instruction_count() + order.len())),
            pads: Vec::new(),
        };
        reader.program.reserve(function.instruction_count(), order.len());
        for &block in order {
            reader.read_block(block, flow.successors(block).len())?;
        }
        let Reader { mut program, fixed, pads, .. } = reader;
        program.link(function, flow, &pads);
        program.group_mentions();
        if context.options.verify {
            program.destroyed = fixed.iter().skip(1).step_by(2).copied().collect();
        }
        Ok((program, Occupancy::new(fixed)))
    }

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
        let target = self.successors(self.node_at(2 * argument.step))[0].node as usize;
        &self.mentions[(self.nodes[target].mentions.start + argument.operand - 1) as usize]
    }

    fn reserve(&mut self, instructions: usize, blocks: usize) {
        self.nodes.reserve(blocks);
        self.step_nodes.reserve(instructions + blocks);
        self.step_entities.reserve(instructions + blocks);
        self.mentions.reserve(2 * instructions);
        self.variables.reserve(instructions);
    }

    fn link(&mut self, function: &Function, flow: &Flow, pads: &[(Block, Point)]) {
        let frequencies = EdgeFrequencies::of(function, flow);
        let mut node_of = vec![0; function.block_limit()];
        for (index, node) in self.nodes.iter().enumerate() {
            node_of[node.block.index()] = index as u32;
        }
        self.edges.reserve(4 * self.nodes.len());
        for (node, index) in self.nodes.iter_mut().zip(0..) {
            let edge = |other: Block, from, to| Edge {
                node: node_of[other.index()],
                weight: frequencies.get(function, flow, from, to) + SIZE_COST,
            };
            let start = self.edges.len() as u32;
            self.edges.extend(flow.predecessors(node.block).iter().map(|&from| edge(from, from, node.block)));
            let middle = self.edges.len() as u32;
            node.is_header = self.edges[start as usize..].iter().any(|edge| edge.node >= index);
            self.edges.extend(flow.successors(node.block).iter().map(|&to| edge(to, node.block, to)));
            (node.predecessors, node.successors) = (start..middle, middle..self.edges.len() as u32);
        }
        for &(pad, point) in pads {
            self.nodes[node_of[pad.index()] as usize].unwinds_from = Some(point);
        }
    }

    fn group_mentions(&mut self) {
        let mut total = 0;
        for variable in &mut self.variables {
            (variable.mentions, total) = (total..total, total + variable.mentions.end);
        }
        self.by_variable = vec![0; total as usize];
        for (index, mention) in self.mentions.iter().enumerate() {
            let span = &mut self.variables[mention.variable.index()].mentions;
            self.by_variable[span.end as usize] = index as u32;
            span.end += 1;
        }
    }
}

#[inline]
pub(super) fn slice<'it, Item>(items: &'it [Item], span: &Range<u32>) -> &'it [Item] {
    &items[span.start as usize..span.end as usize]
}

struct Reader<'it, 'world> {
    function: &'it Function<'world>,
    context: &'it Context,
    program: Program,
    variable_of: Vec<Option<Variable>>,
    known_types: Vec<(Type, u8)>,
    reserved: UnitSet,
    /// The registers that aren't to be had at each point.
    fixed: Vec<UnitSet>,
    pads: Vec<(Block, Point)>,
}

impl Reader<'_, '_> {
    fn read_block(&mut self, block: Block, successor_count: usize) -> Result<(), Fault> {
        let function = self.function;
        let (start, first_mention) = (self.fixed.len() as Point, self.program.mentions.len() as u32);
        let label =
            function.first(block).filter(|&it| matches!(function.instruction(it).opcode, G_PARAMETERS | LIVE_IN));
        self.begin_step(None);
        let (mut terminators, mut jump) = (0, None);
        for entity in function.instructions(block) {
            let instruction = function.instruction(entity);
            let effects = function.effects_of(instruction);
            if terminators == 0 && Some(entity) != label {
                self.begin_step(Some(entity));
            }
            terminators += u32::from(effects.is_terminator());
            jump = (effects.is_jump() && terminators == 1 && successor_count == 1).then_some(entity);
            self.read_instruction(entity, instruction, effects)?;
        }
        self.program.nodes.push(Node {
            block,
            points: start..self.fixed.len() as Point,
            weight: function.facts(block).frequency + SIZE_COST,
            label,
            jump,
            mentions: first_mention..self.program.mentions.len() as u32,
            unwinds_from: None,
            is_header: false,
            predecessors: 0..0,
            successors: 0..0,
        });
        Ok(())
    }

    #[inline]
    fn begin_step(&mut self, entity: Option<Entity>) {
        self.program.step_entities.push(entity);
        self.program.step_nodes.push(self.program.nodes.len() as u32);
        self.fixed.extend_from_slice(&[UnitSet::EMPTY; 2]);
    }

    fn read_instruction(&mut self, entity: Entity, instruction: &Instruction, effects: Effects) -> Result<(), Fault> {
        let info = self.function.info(instruction.opcode);
        let (step, first_mention) = (self.fixed.len() as u32 / 2 - 1, self.program.mentions.len() as u32);
        let is_tied = info.inputs.iter().any(|kind| matches!(kind, OperandKind::Tied(_)));
        let is_early = effects.contains(Effects::EARLY_CLOBBER) || instruction.opcode == LIVE_IN;
        let (mut read, mut written) = (UnitSet::EMPTY, UnitSet::EMPTY);
        let statement = self.function.tables().assembly(instruction);
        if let Some(statement) = statement {
            assembly::check_room(self.function, self.context, entity, self.reserved)?;
            read = assembly::early_units(statement);
        }
        for (index, &operand) in instruction.results().iter().enumerate() {
            written |= operand.register().map_or(UnitSet::EMPTY, |register| UnitSet::single(register.unit));
            let Some(value) = operand.value() else { continue };
            let role = match operand {
                Operand::Fixed(_, register) => Role::FixedDefinition(register.unit),
                _ if instruction.opcode == G_PARAMETERS => Role::Parameter,
                _ if is_early || is_tied && index == 0 => Role::EarlyDefinition,
                _ if statement.is_some_and(|it| assembly::writes_early(it, index)) => Role::EarlyDefinition,
                _ => Role::Definition,
            };
            let variable =
                self.define(value, role == Role::Definition && self.is_rematerialisable(instruction, effects))?;
            self.mention(
                Mention { entity, step, operand: index as u32, variable, role, bytes: 0 },
                info.results.get(index),
            );
        }
        let mut may_fold = true;
        for (index, &operand) in instruction.inputs().iter().enumerate() {
            read |= operand.register().map_or(UnitSet::EMPTY, |register| UnitSet::single(register.unit));
            if let Operand::Clobbers(clobbered) = operand {
                written |= clobbered;
            }
            let Some(value) = operand.value() else { continue };
            let variable = self.variable_of[value.index()]
                .ok_or_else(|| Fault::internal(format!("{} reads an undefined value", info.name)))?;
            let role = match (operand, info.inputs.get(index)) {
                (Operand::Fixed(_, register), _) => Role::FixedUse(register.unit),
                (_, Some(OperandKind::Tied(_))) => Role::Tied {
                    result: first_mention,
                    is_commutative: index == 0 && effects.contains(Effects::COMMUTATIVE),
                },
                _ if instruction.opcode == G_BR => Role::Argument,
                _ if let Some(result) = statement.and_then(|it| assembly::tied_result(it, index)) => {
                    Role::Tied { result: first_mention + result, is_commutative: false }
                }
                (_, None) if effects.contains(Effects::CALL) => {
                    self.program.variables[variable.index()].is_rematerialisable = false;
                    // An unwinder gives a word for each register, which on a 32-bit target is half a float register.
                    let is_recovered = self.context.pointer().bytes() == 8 || self.function.type_of(value).is_integer();
                    Role::Recorded { needs_slot: !(self.context.options.deopt_in_registers && is_recovered) }
                }
                _ if may_fold && self.context.target.accepts_slot(instruction, index) => Role::Foldable,
                _ => Role::Use,
            };
            may_fold &= role != Role::Foldable;
            let operand = (instruction.results().len() + index) as u32;
            self.mention(Mention { entity, step, operand, variable, role, bytes: 0 }, info.inputs.get(index));
        }
        if let (COPY, [result, source]) = (instruction.opcode, &self.program.mentions[first_mention as usize..]) {
            self.program.copies.push((source.variable, result.variable));
        }
        if effects.contains(Effects::CALL) {
            self.pads.extend(self.function.call_site(entity).and_then(|it| Some((it.landing_pad?, 2 * step + 1))));
            if instruction.flags.contains(Flags::RETURNS_TWICE) {
                (self.program.returns_twice, written) = (true, !UnitSet::EMPTY);
            }
        }
        self.fixed[2 * step as usize] |= if is_early { read | written } else { read };
        self.fixed[2 * step as usize + 1] |= written;
        Ok(())
    }

    /// A constant, or a load of an argument that stays on the stack.
    fn is_rematerialisable(&self, instruction: &Instruction, effects: Effects) -> bool {
        let frame = &self.function.tables().frame;
        let is_argument = |operand: &Operand| matches!(*operand, Operand::Frame { slot, .. } if matches!(frame[slot].kind, FrameObjectKind::Argument { .. }));
        let is_constant = effects.contains(Effects::REMATERIALISABLE) && !effects.contains(Effects::SIDE_EFFECT);
        let stays =
            |operand: &Operand| operand.value().is_none() && operand.register().is_none_or(|it| !it.unit.is_tracked());
        (instruction.opcode == IMPLICIT_DEF
            || is_constant
            || effects == Effects::LOAD && instruction.inputs().iter().any(is_argument))
            && instruction.results().len() == 1
            && instruction.inputs().iter().all(stays)
    }

    fn define(&mut self, value: Value, is_rematerialisable: bool) -> Result<Variable, Fault> {
        let (class, variable) =
            (self.class_of(self.function.type_of(value))?, Variable::new(self.program.variables.len()));
        let definition = self.program.mentions.len() as u32;
        self.program.variables.push(VariableFacts { class, is_rematerialisable, definition, mentions: 0..0 });
        self.variable_of[value.index()] = Some(variable);
        Ok(variable)
    }

    /// An index into the program's classes.
    fn class_of(&mut self, ty: Type) -> Result<u8, Fault> {
        if let Some(&(_, class)) = self.known_types.iter().find(|known| known.0 == ty) {
            return Ok(class);
        }
        let class =
            self.context.target.register_class(ty).ok_or_else(|| Fault::internal(format!("no register holds {ty}")))?;
        let class = RegisterClass { units: class.units & !self.reserved, ..class };
        let classes = &mut self.program.classes;
        let known = classes.iter().position(|other| (other.units, other.bytes) == (class.units, class.bytes));
        let class = known.unwrap_or_else(|| {
            classes.push(class);
            classes.len() - 1
        }) as u8;
        self.known_types.push((ty, class));
        Ok(class)
    }

    #[inline]
    fn mention(&mut self, mention: Mention, kind: Option<&OperandKind>) {
        let bytes = match kind {
            Some(&(OperandKind::Register(bytes) | OperandKind::Tied(bytes))) => bytes,
            _ => self.program.class(mention.variable).bytes,
        };
        self.program.variables[mention.variable.index()].mentions.end += 1;
        self.program.mentions.push(Mention { bytes, ..mention });
    }
}
