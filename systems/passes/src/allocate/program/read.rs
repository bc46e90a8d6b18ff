//! Reads a function into a [`Program`].

use clew_engine::generic::{COPY, FAKE_USE, G_BR, G_PARAMETERS, IMPLICIT_DEF, LIVE_IN};
use clew_engine::{
    Block, Effects, Entity, Fault, Flags, Flow, FrameObjectKind, Function, Instruction, Operand, OperandKind, Type,
    UnitSet, Value,
};
use clew_machine::shared::reserved_units;
use clew_machine::{Options, RegisterClass, Subtarget, assembly};

use super::{Edge, Mention, Node, Point, Program, Role, Variable, VariableFacts};
use crate::allocate::occupancy::Occupancy;
use crate::analysis::EdgeFrequencies;

/// What any instruction is taken to cost for its size alone, in runs for each call of the function.
const SIZE_COST: f32 = 0.02;

impl Program {
    /// Numbers the blocks in `order`. The occupancy has the registers that instructions name or destroy.
    pub fn of(
        function: &Function,
        subtarget: &Subtarget,
        options: &Options,
        flow: &Flow,
        order: &[Block],
    ) -> Result<(Self, Occupancy), Fault> {
        let program = Self { preserved: function.frame().preserved, optimises: subtarget.optimises, ..Self::default() };
        let mut reader = Reader {
            function,
            subtarget,
            deopt_in_registers: options.deopt_in_registers,
            program,
            variable_of: vec![None; function.value_limit()],
            known_types: Vec::new(),
            reserved: reserved_units(function, subtarget),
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
        if options.verify {
            program.destroyed = fixed.iter().skip(1).step_by(2).copied().collect();
        }
        Ok((program, Occupancy::new(fixed)))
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

struct Reader<'it, 'world> {
    function: &'it Function<'world>,
    subtarget: &'it Subtarget,
    deopt_in_registers: bool,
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
            assembly::check_room(self.function, self.subtarget, entity, self.reserved)?;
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
                _ if instruction.opcode == FAKE_USE => {
                    self.program.variables[variable.index()].is_rematerialisable = false;
                    Role::Recorded { needs_slot: false }
                }
                (_, None) if effects.contains(Effects::CALL) => {
                    self.program.variables[variable.index()].is_rematerialisable = false;
                    // An unwinder gives a word for each register, which on a 32-bit target is half a float register.
                    let is_recovered =
                        self.subtarget.pointer().bytes() == 8 || self.function.type_of(value).is_integer();
                    Role::Recorded { needs_slot: !(self.deopt_in_registers && is_recovered) }
                }
                _ if may_fold && self.subtarget.target.accepts_slot(instruction, index) => Role::Foldable,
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
        let frame = self.function.frame();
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
        let class = self
            .subtarget
            .target
            .register_class(ty)
            .ok_or_else(|| Fault::internal(format!("no register holds {ty}")))?;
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
