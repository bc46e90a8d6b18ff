//! Reads a function into a [`Program`].

use clew_engine::generic::{COPY, FAKE_USE, G_BR, G_PARAMETERS, IMPLICIT_DEF, LIVE_IN};
use clew_engine::{
    Assembly, Block, Effects, Entity, Fault, Flags, Flow, FrameObjectKind, Function, Instruction, OpcodeInfo, Operand,
    OperandKind, Type, UnitSet, Value,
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

    /// Adds the edges. `pads` has each landing pad, with the point at which its call leaves for it.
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
            node.predecessors = start..middle;
            node.successors = middle..self.edges.len() as u32;
        }
        for &(pad, point) in pads {
            self.nodes[node_of[pad.index()] as usize].unwinds_from = Some(point);
        }
    }

    /// Fills `by_variable` by a counting sort. Until now, the end of each variable's span has counted its mentions.
    fn group_mentions(&mut self) {
        let mut total = 0;
        for variable in &mut self.variables {
            let count = variable.mentions.end;
            variable.mentions = total..total;
            total += count;
        }
        self.by_variable = vec![0; total as usize];
        for (index, mention) in self.mentions.iter().enumerate() {
            let span = &mut self.variables[mention.variable.index()].mentions;
            self.by_variable[span.end as usize] = index as u32;
            span.end += 1;
        }
    }
}

struct Reader<'function, 'world> {
    function: &'function Function<'world>,
    subtarget: &'function Subtarget,
    deopt_in_registers: bool,
    program: Program,
    /// By value.
    variable_of: Vec<Option<Variable>>,
    /// The types seen so far, each with its index in the program's classes.
    known_types: Vec<(Type, u8)>,
    reserved: UnitSet,
    /// The registers that aren't to be had at each point.
    fixed: Vec<UnitSet>,
    /// Each landing pad, with the point at which its call leaves for it.
    pads: Vec<(Block, Point)>,
}

/// The instruction whose operands are being read.
#[derive(Clone, Copy)]
struct Current<'function> {
    entity: Entity,
    instruction: &'function Instruction,
    info: &'static OpcodeInfo,
    effects: Effects,
    /// The statement, if it is inline assembly.
    assembly: Option<&'function Assembly>,
    step: u32,
    /// The index in `Program::mentions` of its first result.
    first_mention: u32,
}

impl Current<'_> {
    /// Whether it writes its results before it has read all of its inputs.
    #[inline]
    fn writes_early(&self) -> bool {
        self.effects.contains(Effects::EARLY_CLOBBER) || self.instruction.opcode == LIVE_IN
    }

    #[inline]
    fn role_of_result(&self, index: usize, operand: Operand) -> Role {
        let is_tied = || index == 0 && self.info.inputs.iter().any(|kind| matches!(kind, OperandKind::Tied(_)));
        match operand {
            Operand::Fixed(_, register) => Role::FixedDefinition(register.unit),
            _ if self.instruction.opcode == G_PARAMETERS => Role::Parameter,
            _ if self.writes_early() || is_tied() => Role::EarlyDefinition,
            _ if self.assembly.is_some_and(|statement| assembly::writes_early(statement, index)) => {
                Role::EarlyDefinition
            }
            _ => Role::Definition,
        }
    }
}

/// The register that an operand names, if any.
#[inline]
fn units_of(operand: Operand) -> UnitSet {
    operand.register().map_or(UnitSet::EMPTY, |register| UnitSet::single(register.unit))
}

impl Reader<'_, '_> {
    fn read_block(&mut self, block: Block, successor_count: usize) -> Result<(), Fault> {
        let function = self.function;
        let start = self.fixed.len() as Point;
        let first_mention = self.program.mentions.len() as u32;
        let label =
            function.first(block).filter(|&first| matches!(function.instruction(first).opcode, G_PARAMETERS | LIVE_IN));
        self.begin_step(None);
        let mut terminators = 0;
        let mut jump = None;
        for entity in function.instructions(block) {
            let instruction = function.instruction(entity);
            let effects = function.effects(entity);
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
        let function = self.function;
        let step = self.fixed.len() as u32 / 2 - 1;
        let current = Current {
            entity,
            instruction,
            info: function.info(instruction.opcode),
            effects,
            assembly: function.tables().assembly(instruction),
            step,
            first_mention: self.program.mentions.len() as u32,
        };
        let mut read = UnitSet::EMPTY;
        if let Some(statement) = current.assembly {
            assembly::check_room(function, self.subtarget, entity, self.reserved)?;
            read = assembly::early_units(statement);
        }
        let mut written = self.read_results(&current)?;
        self.read_inputs(&current, &mut read, &mut written)?;
        if let (COPY, [result, source]) = (instruction.opcode, &self.program.mentions[current.first_mention as usize..])
        {
            self.program.copies.push((source.variable, result.variable));
        }
        if effects.contains(Effects::CALL)
            && let Some(pad) = function.call_site(entity).and_then(|call| call.landing_pad)
        {
            self.pads.push((pad, 2 * step + 1));
        }
        if instruction.flags.contains(Flags::RETURNS_TWICE) {
            self.program.returns_twice = true;
            written = !UnitSet::EMPTY;
        }
        self.fixed[2 * step as usize] |= if current.writes_early() { read | written } else { read };
        self.fixed[2 * step as usize + 1] |= written;
        Ok(())
    }

    /// Defines a variable for each result that is a value. Returns the registers that the results name.
    #[inline]
    fn read_results(&mut self, current: &Current) -> Result<UnitSet, Fault> {
        let Current { entity, instruction, info, effects, step, .. } = *current;
        let mut written = UnitSet::EMPTY;
        for (index, &operand) in instruction.results().iter().enumerate() {
            written |= units_of(operand);
            let Some(value) = operand.value() else { continue };
            let role = current.role_of_result(index, operand);
            let is_rematerialisable = role == Role::Definition && self.is_rematerialisable(instruction, effects);
            let variable = self.define(value, is_rematerialisable)?;
            let mention = Mention { entity, step, operand: index as u32, variable, role, bytes: 0 };
            self.mention(mention, info.results.get(index));
        }
        Ok(written)
    }

    /// Mentions each input that is a value, and adds the registers that the inputs name and those that they clobber.
    #[inline]
    fn read_inputs(&mut self, current: &Current, read: &mut UnitSet, clobbered: &mut UnitSet) -> Result<(), Fault> {
        let Current { entity, instruction, info, step, .. } = *current;
        // An instruction has room for only one memory operand.
        let mut may_fold = true;
        for (index, &operand) in instruction.inputs().iter().enumerate() {
            let Some(value) = operand.value() else {
                match operand {
                    Operand::Register(register) | Operand::Implicit(register) => read.insert(register.unit),
                    Operand::Clobbers(units) => *clobbered |= units,
                    _ => {}
                }
                continue;
            };
            *read |= units_of(operand);
            let Some(variable) = self.variable_of[value.index()] else {
                return Err(Fault::internal(format!("{} reads an undefined value", info.name)));
            };
            let role = self.role_of_input(current, index, value, may_fold);
            may_fold &= role != Role::Foldable;
            if matches!(role, Role::Recorded { .. }) {
                self.program.variables[variable.index()].is_rematerialisable = false;
            }
            let operand = (instruction.results().len() + index) as u32;
            self.mention(Mention { entity, step, operand, variable, role, bytes: 0 }, info.inputs.get(index));
        }
        Ok(())
    }

    #[inline]
    fn role_of_input(&self, current: &Current, index: usize, value: Value, may_fold: bool) -> Role {
        let Current { instruction, info, effects, first_mention, .. } = *current;
        match (instruction.input(index), info.inputs.get(index)) {
            (Operand::Fixed(_, register), _) => Role::FixedUse(register.unit),
            (_, Some(OperandKind::Tied(_))) => Role::Tied {
                result: first_mention,
                is_commutative: index == 0 && effects.contains(Effects::COMMUTATIVE),
            },
            _ if instruction.opcode == G_BR => Role::Argument,
            _ if let Some(result) = current.assembly.and_then(|statement| assembly::tied_result(statement, index)) => {
                Role::Tied { result: first_mention + result, is_commutative: false }
            }
            _ if instruction.opcode == FAKE_USE => Role::Recorded { needs_slot: false },
            (_, None) if effects.contains(Effects::CALL) => {
                // An unwinder gives a word for each register, which on a 32-bit target is half a float register.
                let is_recovered = self.subtarget.pointer().bytes() == 8 || self.function.type_of(value).is_integer();
                let is_allowed = self.deopt_in_registers && !self.hides_registers_from_jit(instruction);
                Role::Recorded { needs_slot: !(is_allowed && is_recovered) }
            }
            _ if may_fold && self.subtarget.target.accepts_slot(instruction, index) => Role::Foldable,
            _ => Role::Use,
        }
    }

    /// Whether a call preserves registers that the unwinder, through which the JIT reads frames, may not know.
    fn hides_registers_from_jit(&self, call: &Instruction) -> bool {
        let registers = &self.subtarget.machine.registers;
        let known = registers.callee_saved | UnitSet::single(registers.stack_pointer.unit);
        let clobbers = call.inputs().iter().find(|input| matches!(input, Operand::Clobbers(_)));
        self.subtarget.is_for_jit
            && matches!(clobbers, Some(&Operand::Clobbers(units)) if !(!units & !known).is_empty())
    }

    /// A constant, or a load of an argument that stays on the stack.
    fn is_rematerialisable(&self, instruction: &Instruction, effects: Effects) -> bool {
        let is_argument = |operand: &Operand| match *operand {
            Operand::Frame { slot, .. } => matches!(self.function.frame()[slot].kind, FrameObjectKind::Argument { .. }),
            _ => false,
        };
        let is_constant = effects.contains(Effects::REMATERIALISABLE) && !effects.contains(Effects::SIDE_EFFECT);
        let loads_argument = effects == Effects::LOAD && instruction.inputs().iter().any(is_argument);
        let is_same_everywhere = |operand: &Operand| {
            operand.value().is_none() && operand.register().is_none_or(|register| !register.unit.is_tracked())
        };
        (instruction.opcode == IMPLICIT_DEF || is_constant || loads_argument)
            && instruction.results().len() == 1
            && instruction.inputs().iter().all(is_same_everywhere)
    }

    fn define(&mut self, value: Value, is_rematerialisable: bool) -> Result<Variable, Fault> {
        let class = self.class_of(self.function.type_of(value))?;
        let variable = Variable::new(self.program.variables.len());
        let definition = self.program.mentions.len() as u32;
        self.program.variables.push(VariableFacts { class, is_rematerialisable, definition, mentions: 0..0 });
        self.variable_of[value.index()] = Some(variable);
        Ok(variable)
    }

    /// An index into the program's classes.
    fn class_of(&mut self, ty: Type) -> Result<u8, Fault> {
        if let Some(&(_, class)) = self.known_types.iter().find(|&&(known, _)| known == ty) {
            return Ok(class);
        }
        let Some(class) = self.subtarget.target.register_class(ty) else {
            return Err(Fault::internal(format!("no register holds {ty}")));
        };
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

    /// Adds a mention, with the width that its opcode declares for the operand, or else that of its class.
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
