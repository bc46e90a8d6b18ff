//! Hands the statements of one body to the [`Translator`].

use clew_engine::{Fault, Function, GlobalId, MetadataId, SourcePoint, TextOffset};
use clew_machine::{BranchHints, Definition, Subtarget};
use clew_module::types::IrType;
use clew_translate::accept::metadata::OnInstruction;
use clew_translate::attributes::{known_alignment_log2, storage_alignment_log2};
use clew_translate::constants::{Piece, TypedConstant};
use clew_translate::operators::Predicate;
use clew_translate::*;
use smallvec::smallvec;

use super::{ReplayedTypes, Terms};
use crate::Result;
use crate::builder::recording::{BlockId, Body, Item, NodeId, Operation, Origin, Phi, Recording, Statement, ValueId};

pub(super) struct BodyReplayer<'load, 'world> {
    pub translator: Translator<'load, 'world>,
    pub terms: Terms<'load>,
    pub body: &'load Body,
    /// By value, and by block: its local, once that has been named.
    locals: Vec<Option<LocalId>>,
    labels: Vec<Option<LocalId>>,
    pub position: TextOffset,
}

/// Fills the function from its recording.
pub(crate) fn load_body(
    function: &mut Function,
    subtarget: &Subtarget,
    definition: &Definition,
    hints: &mut BranchHints,
    instruction_limit: usize,
    (recording, compounds): (&Recording, &ReplayedTypes),
) -> Result<()> {
    let Item::Function { ref signature, body: Some(index), .. } = recording.globals[definition.id.index()].item else {
        return Err(Fault::internal("the function has no body"));
    };
    let body = &recording.bodies[index];
    let is_address_taken = |id: GlobalId| recording.globals[id.index()].is_addressed;
    let surroundings = Surroundings {
        subtarget,
        definition,
        hints,
        instruction_limit,
        is_address_taken: &is_address_taken,
        expected_instructions: body.positions.len(),
    };
    let mut replayer = BodyReplayer {
        translator: Translator::new(function, surroundings),
        terms: Terms { recording, compounds, pointer: subtarget.pointer() },
        body,
        locals: vec![None; body.values.len()],
        labels: vec![None; body.blocks.len()],
        position: TextOffset(body.positions.start),
    };
    let parameters = 0..signature.0.parameters.len();
    let parameters: Vec<_> =
        parameters.map(|index| (replayer.local(Body::parameter(index)), replayer.position)).collect();
    replayer.translator.arguments(&parameters)?;
    body.order.iter().try_for_each(|&block| replayer.block(block))?;
    if !recording.block_addresses.is_empty() {
        for &block in &body.order {
            if let Some(&symbol) = recording.block_addresses.get(&(index as u32, block.index() as u32)) {
                let target = replayer.target(block);
                replayer.translator.take_address(target, symbol);
            }
        }
    }
    replayer.translator.finish()
}

impl BodyReplayer<'_, '_> {
    fn block(&mut self, block: BlockId) -> Result<()> {
        let (label, data) = (self.target(block).label, &self.body.blocks[block.index()]);
        self.translator.begin_block(label, self.position)?;
        for phi in &data.phis {
            self.position.0 += 1;
            self.phi(phi)?;
        }
        for statement in &data.statements {
            self.position.0 += 1;
            match statement.operation {
                Operation::DebugValue(variable) => self.debug_record(RecordKind::Value, variable, statement)?,
                Operation::DebugDeclare(variable) => self.debug_record(RecordKind::Declare, variable, statement)?,
                _ => self.instruction(statement)?,
            }
        }
        Ok(())
    }

    fn phi(&mut self, phi: &Phi) -> Result<()> {
        self.translator.begin_phi(self.type_of(phi.result), self.position)?;
        for &(predecessor, value) in &phi.incoming {
            let (value, predecessor) = (self.reference(value)?, self.target(predecessor));
            self.translator.add_incoming(value, self.position, predecessor)?;
        }
        let local = self.local(phi.result);
        self.translator.finish_phi((local, self.position), None)
    }

    fn debug_record(&mut self, kind: RecordKind, variable: NodeId, statement: &Statement) -> Result<()> {
        let (operand, position) = (statement.operands[0], self.position);
        let value = match (self.type_of(operand).held(), self.reference(operand)?) {
            (_, Reference::Local(local)) => self.translator.debug_local(self.type_of(operand), local, position)?,
            (Some(held), Reference::Constant(constant)) => DebugValue::constant(constant, held),
            _ => DebugValue::UNNAMEABLE,
        };
        let record = DebugRecord {
            kind,
            position,
            subject: self.mention(variable),
            values: smallvec![value],
            expression: Words::new(),
            link: None,
        };
        self.translator.begin_debug_record(record)?;
        let point = self.point(statement)?.ok_or_else(|| Fault::internal("a debug record has no location"))?;
        self.translator.finish_debug_record(point);
        Ok(())
    }

    #[inline]
    fn instruction(&mut self, statement: &Statement) -> Result<()> {
        self.translator.begin_instruction(self.position)?;
        let (result, mut attachments) = (self.operation(statement)?, Attachments::default());
        attachments.point = self.point(statement)?;
        if let Operation::Branch(_, Some(weights)) = statement.operation {
            self.translator.attach(&mut attachments, OnInstruction::Profile, self.mention(weights))?;
        }
        let local = (statement.result != Body::NOTHING).then(|| (self.local(statement.result), self.position));
        self.translator.finish_instruction(result, local, &attachments)
    }

    #[inline]
    fn operation(&mut self, statement: &Statement) -> Result<Typed> {
        let (operands, ty, position) = (&statement.operands[..], self.type_of(statement.result), self.position);
        match statement.operation {
            Operation::Binary(operator, flags) => {
                let [left, right] = self.inputs(operands)?;
                self.translator.binary(operator, flags, left, right)
            }
            Operation::Negate => self.inputs(operands).and_then(|[source]| self.translator.negate(source)),
            Operation::Compare(condition) => {
                let [left, right] = self.inputs(operands)?;
                self.translator.compare(Predicate::Holds(condition), left, right)
            }
            Operation::Cast(cast) => {
                self.inputs(operands).and_then(|[source]| self.translator.cast(cast, Default::default(), source, ty))
            }
            Operation::Select => {
                let (choice, if_true, if_false) =
                    (self.input(operands[0])?, self.value(operands[1])?, self.value(operands[2])?);
                self.translator.select(choice, if_true, if_false)
            }
            Operation::Freeze => self.value(operands[0]).map(|value| self.translator.freeze(value)),
            Operation::ExtractValue(index) => {
                self.value(operands[0]).and_then(|whole| self.translator.extract_value(whole, &[(index, position)]))
            }
            Operation::InsertValue(index) => {
                let (whole, member) = (self.value(operands[0])?, self.value(operands[1])?);
                self.translator.insert_value(whole, member, &[(index, position)])
            }
            Operation::ExtractElement => {
                self.inputs(operands).and_then(|[vector, index]| self.translator.extract_element(vector, index))
            }
            Operation::InsertElement => self
                .inputs(operands)
                .and_then(|[vector, lane, index]| self.translator.insert_element(vector, lane, index)),
            Operation::Shuffle => {
                let ([first, second], mask) = (self.inputs(operands)?, self.constant(operands[2])?);
                self.translator.shuffle(first, second, &mask)
            }
            Operation::Call(ref call) => self.call(call, operands),
            Operation::Jump(_) | Operation::Branch(..) | Operation::Switch(_) | Operation::IndirectJump(_) => {
                self.branch(&statement.operation, operands)
            }
            Operation::Return if operands.is_empty() => self.translator.return_nothing(position),
            Operation::Return => self.value(operands[0]).and_then(|value| self.translator.return_value(value)),
            Operation::Unreachable => Ok(self.translator.unreachable()),
            Operation::LandingPad { cleans_up, ref clauses } => {
                let clauses: Vec<_> = clauses
                    .iter()
                    .zip(operands)
                    .map(|(&kind, &operand)| Ok((kind, self.value(operand)?)))
                    .collect::<Result<_>>()?;
                self.translator.landing_pad(ty, cleans_up, &clauses)
            }
            Operation::Resume => self.value(operands[0]).and_then(|exception| self.translator.resume(exception)),
            _ => self.memory_operation(&statement.operation, operands, ty),
        }
    }

    fn branch(&mut self, operation: &Operation, operands: &[ValueId]) -> Result<Typed> {
        match *operation {
            Operation::Branch(targets, _) => {
                let (choice, targets) = (self.input(operands[0])?, targets.map(|target| self.target(target)));
                self.translator.branch(choice, targets)
            }
            Operation::Switch(ref targets) => {
                let (value, default, mut cases) = (self.input(operands[0])?, self.target(targets[0]), Vec::new());
                for (&case, &target) in operands.iter().zip(targets).skip(1) {
                    cases.push(Case { value: self.constant(case)?, target: self.target(target) });
                }
                self.translator.switch(value, default, &cases)
            }
            Operation::IndirectJump(ref targets) => {
                let (address, targets) =
                    (self.input(operands[0])?, targets.iter().map(|&target| self.target(target)).collect());
                self.translator.indirect_branch(address, targets)
            }
            Operation::Jump(target) => {
                let target = self.target(target);
                Ok(self.translator.jump(target))
            }
            _ => Err(Fault::internal("this is no branch")),
        }
    }

    fn memory_operation(&mut self, operation: &Operation, operands: &[ValueId], ty: IrType) -> Result<Typed> {
        let position = self.position;
        let translated = |access: crate::builder::Access| {
            let alignment_log2 = access.alignment.map(|bytes| known_alignment_log2(bytes, position)).transpose()?;
            Ok::<_, Fault>(Access { position, is_volatile: access.is_volatile, alignment_log2 })
        };
        match *operation {
            Operation::Allocate { ty, alignment } => {
                let count = operands.first().map(|&count| self.input(count)).transpose()?;
                let alignment_log2 = alignment.map(|bytes| storage_alignment_log2(bytes, position)).transpose()?;
                self.translator.allocate(self.terms.ty(ty), count, alignment_log2, position)
            }
            Operation::ElementAddress(source) => {
                let base = self.input(operands[0])?;
                let mut address = self.translator.begin_element_address(self.terms.ty(source), base)?;
                for &index in &operands[1..] {
                    let index = self.input(index)?;
                    self.translator.add_index(&mut address, index)?;
                }
                Ok(self.translator.finish_element_address(address))
            }
            Operation::Load(access) => match (self.input(operands[0])?, access.ordering) {
                (address, Some(ordering)) => {
                    self.translator.atomic_load(ty, address, translated(access)?, (ordering, position))
                }
                (address, None) => self.translator.load(ty, address, translated(access)?),
            },
            Operation::Store(access) => match (self.value(operands[0])?, self.input(operands[1])?, access.ordering) {
                (value, address, Some(ordering)) => {
                    self.translator.atomic_store(value, address, translated(access)?, (ordering, position))
                }
                (value, address, None) => self.translator.store(value, address, translated(access)?),
            },
            Operation::ReadModifyWrite(operation, access) => {
                let inputs = self.inputs(operands)?;
                self.translator.read_modify_write(
                    operation,
                    inputs,
                    translated(access)?,
                    (access.atomic_ordering(), position),
                )
            }
            Operation::CompareExchange(access, on_failure) => {
                let (inputs, orderings) =
                    (self.inputs(operands)?, [(access.atomic_ordering(), position), (on_failure, position)]);
                self.translator.compare_exchange(inputs, translated(access)?, orderings)
            }
            Operation::Fence { ordering, is_single_thread } => {
                self.translator.fence((ordering, position), is_single_thread)
            }
            Operation::VariadicArgument => {
                self.input(operands[0]).and_then(|list| self.translator.next_variadic_argument(list, ty, position))
            }
            _ => Err(Fault::internal(format!("`{}` is left in a finished body", operation.name()))),
        }
    }

    #[inline]
    fn type_of(&self, value: ValueId) -> IrType {
        self.terms.ty(self.body.type_of(value))
    }

    fn mention(&self, node: NodeId) -> Mention {
        Mention { id: MetadataId::new(node.index()), position: self.position }
    }

    #[inline]
    fn point(&self, statement: &Statement) -> Result<Option<SourcePoint>> {
        statement.location.map(|location| self.translator.source_point(self.mention(location))).transpose()
    }

    /// It has the name that the printed module gives it.
    #[inline]
    pub fn local(&mut self, value: ValueId) -> LocalId {
        let name = LocalName::Number(value.index() as u64);
        *self.locals[value.index()].get_or_insert_with(|| self.translator.new_local(name, self.position))
    }

    pub fn target(&mut self, block: BlockId) -> Target {
        let (name, position) = (LocalName::Number(block.index() as u64), self.position);
        Target {
            label: *self.labels[block.index()].get_or_insert_with(|| self.translator.new_local(name, position)),
            position,
        }
    }

    #[inline]
    pub fn input(&mut self, value: ValueId) -> Result<Input> {
        let (ty, position) = (self.type_of(value), self.position);
        if let (Origin::Constant(constant), Some(_)) = (&self.body.values[value.index()].origin, ty.held()) {
            return self.translator.constant_input(
                ty,
                &self.terms.scalar(constant, &self.translator.types, position)?,
                position,
            );
        }
        let local = self.local(value);
        self.translator.local_input(ty, local, position)
    }

    /// The first so many operands.
    #[inline]
    fn inputs<const COUNT: usize>(&mut self, operands: &[ValueId]) -> Result<[Input; COUNT]> {
        let mut inputs = [self.input(operands[0])?; COUNT];
        for (input, &operand) in inputs.iter_mut().zip(operands).skip(1) {
            *input = self.input(operand)?;
        }
        Ok(inputs)
    }

    #[inline]
    pub fn value(&mut self, value: ValueId) -> Result<Typed> {
        let reference = self.reference(value)?;
        self.translator.value(self.type_of(value), &reference, self.position)
    }

    fn constant(&mut self, value: ValueId) -> Result<TypedConstant> {
        let Reference::Constant(constant) = self.reference(value)? else {
            return Err(Fault::internal("a constant is missing"));
        };
        Ok(TypedConstant { ty: self.type_of(value), constant, position: self.position })
    }

    #[inline]
    fn reference(&mut self, value: ValueId) -> Result<Reference> {
        let Origin::Constant(constant) = &self.body.values[value.index()].origin else {
            return Ok(Reference::Local(self.local(value)));
        };
        let (ty, types, position) = (self.type_of(value), &self.translator.types, self.position);
        if ty.held().is_some() {
            return self.terms.scalar(constant, types, position).map(Reference::Constant);
        }
        // This refuses a type of too many members before they are made.
        types.flatten(ty, position, |_, _| {})?;
        let mut leaves = Vec::new();
        self.terms.pieces(constant, ty, 0, types, position, &mut |piece: Piece, _| {
            piece.add_leaves(&mut leaves, types, position)
        })?;
        Ok(Reference::Aggregate(leaves))
    }
}
