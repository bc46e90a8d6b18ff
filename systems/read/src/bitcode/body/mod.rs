//! Reads one body, and hands each statement to the [`Translator`] as it goes.

mod calls;
mod control;
mod debug;
mod memory;
mod operands;
mod values;

use clew_engine::{Fault, Function, GlobalId, TextOffset};
use clew_machine::{BranchHints, Definition, Subtarget};
use clew_module::Module;
use clew_module::types::IrType;
use clew_translate::accept::unsupported;
use clew_translate::{Attachments, LocalId, Mention, Surroundings, Translator, Typed};
use operands::{Fields, Locals, Spelling};

use super::addresses::addressed_globals;
use super::constants::{ConstantList, ConstantReader};
use super::metadata::VisibleSlots;
use super::statements::{Statement, Statements, code};
use super::stream::Stream;
use super::survey::Attached;
use super::tables::Tables;
use crate::Result;

/// About how much bitcode an instruction takes, with its debug information.
const BYTES_PER_INSTRUCTION: usize = 16;

struct BodyReader<'load, 'world> {
    translator: Translator<'load, 'world>,
    module: &'load Module,
    tables: &'load Tables,
    constants: ConstantReader<'load>,
    slots: VisibleSlots<'load>,
    locals: Locals,
    /// That of each block, once it has been named.
    labels: Vec<Option<LocalId>>,
    /// The metadata of the instructions still to come.
    attached: &'load [Attached],
    /// How many instructions have been read.
    instructions: u64,
    /// Where the current one is.
    position: TextOffset,
    /// How the bitcode would spell the type of its result.
    result_spelling: Spelling,
}

/// Fills the function from its block.
pub(crate) fn load_body(
    function: &mut Function,
    subtarget: &Subtarget,
    definition: &Definition,
    hints: &mut BranchHints,
    instruction_limit: usize,
    tables: &Tables,
) -> Result<()> {
    let module = &**definition.module;
    let bytes = module.source.text();
    let body = tables.bodies.get(&definition.id).ok_or_else(|| Fault::internal("the function has no body"))?;
    let mut statements = Statements::new(Stream::new(bytes, &body.block, &tables.info))?;
    let constants = ConstantList::of_body(bytes, tables, &statements.constants)?;
    let parameters = tables.types.parameters(body.ty);
    let (size, first_constant) = (body.block.bytes().len(), tables.value_count() + parameters.len() as u64);
    let is_address_taken =
        |id: GlobalId| tables.addressed.get_or_init(|| addressed_globals(bytes, tables)).contains(&id);
    let expected_instructions = size / BYTES_PER_INSTRUCTION;
    let surroundings = Surroundings {
        subtarget,
        definition,
        hints,
        is_address_taken: &is_address_taken,
        expected_instructions,
        instruction_limit,
    };
    let mut reader = BodyReader {
        translator: Translator::new(function, surroundings),
        module,
        tables,
        constants: ConstantReader::new(tables, Some((first_constant, &constants)), size),
        slots: VisibleSlots { shared: &tables.shared_slots, own: &body.slots },
        locals: Locals::new(
            tables.value_count(),
            first_constant..first_constant + constants.len() as u64,
            expected_instructions,
        ),
        labels: vec![None; statements.block_count],
        attached: &body.attached,
        instructions: 0,
        position: definition.global().position,
        result_spelling: Spelling::PLAIN,
    };
    reader.arguments(parameters)?;
    reader.blocks(&mut statements)?;
    reader.take_addresses(definition.id)?;
    reader.translator.finish()
}

impl<'load> BodyReader<'load, '_> {
    fn blocks(&mut self, statements: &mut Statements) -> Result<()> {
        let (mut statement, mut next_block) = (Statement::default(), 0);
        while statements.next(&mut statement)? {
            self.position = statement.instruction.position;
            if next_block == 0 || self.translator.is_terminated() {
                let label = self.target(next_block)?.label;
                self.translator.begin_block(label, self.position)?;
                next_block += 1;
            }
            self.statement(&statement)?;
            self.instructions += 1;
        }
        Ok(())
    }

    #[inline]
    fn statement(&mut self, statement: &Statement) -> Result<()> {
        let waiting = self.debug_records_before(statement)?;
        let fields = &mut Fields::of(&statement.instruction);
        if statement.instruction.code == code::PHI {
            let ty = self.phi(fields)?;
            let (point, local) = (self.attachments(statement)?.point, self.define(ty));
            return self.translator.finish_phi((local, self.position), point);
        }
        self.translator.begin_instruction(self.position)?;
        self.result_spelling = Spelling::PLAIN;
        let result = self.instruction(statement, fields)?;
        let attachments = self.attachments(statement)?;
        let local = (result.ty != IrType::Void).then(|| (self.define(result.ty), self.position));
        for record in waiting {
            self.debug_record(record, self.locals.next_value())?;
        }
        self.translator.finish_instruction(result, local, &attachments)
    }

    #[inline]
    fn instruction(&mut self, statement: &Statement, fields: &mut Fields) -> Result<Typed> {
        match statement.instruction.code {
            code::LOAD => self.load(fields, false),
            code::ATOMIC_LOAD => self.load(fields, true),
            code::STORE => self.store(fields, false),
            code::ATOMIC_STORE => self.store(fields, true),
            code::ELEMENT_ADDRESS => self.element_address(fields),
            code::ALLOCATE => self.allocate(fields),
            code::READ_MODIFY_WRITE => self.read_modify_write(fields),
            code::COMPARE_EXCHANGE => self.compare_exchange(fields),
            code::FENCE => self.fence(fields),
            code::VARIADIC_ARGUMENT => self.next_variadic_argument(fields),
            code::CALL => self.call(statement),
            code::INVOKE => self.invoke(statement),
            code::CALL_AND_BRANCH => self.call_and_branch(statement),
            code::BRANCH => self.branch(fields),
            code::SWITCH => self.switch(fields),
            code::INDIRECT_BRANCH => self.indirect_branch(fields),
            code::RETURN => self.exit(fields),
            code::UNREACHABLE => Ok(self.translator.unreachable()),
            code::LANDING_PAD => self.landing_pad(fields),
            code::RESUME => self.resume(fields),
            code::BINARY => self.binary(fields),
            code::NEGATE => self.negate(fields),
            code::COMPARE => self.compare(fields),
            code::CAST => self.cast(fields),
            code::SELECT => self.select(fields),
            code::FREEZE => self.freeze(fields),
            code::EXTRACT_VALUE => self.extract_value(fields),
            code::INSERT_VALUE => self.insert_value(fields),
            code::EXTRACT_ELEMENT => self.extract_element(fields),
            code::INSERT_ELEMENT => self.insert_element(fields),
            code::SHUFFLE => self.shuffle(fields),
            other => Err(unsupported(self.position, unsupported_instruction(other))),
        }
    }

    #[inline]
    fn attachments(&mut self, statement: &Statement) -> Result<Attachments<'load>> {
        let (mut attachments, position) = (Attachments::default(), self.position);
        if let Some(location) = statement.location {
            attachments.point = Some(location.point(self.slots, &self.module.metadata, position)?);
            attachments.atom = location.atom;
        }
        while let Some((attached, rest)) = self.attached.split_first()
            && attached.instruction == self.instructions
        {
            let node = Mention { id: self.slots.node(attached.slot, position)?, position };
            self.translator.attach(&mut attachments, attached.kind, node)?;
            self.attached = rest;
        }
        Ok(attachments)
    }

    /// Names the blocks of this function that a `blockaddress` anywhere in the module takes.
    fn take_addresses(&mut self, function: GlobalId) -> Result<()> {
        let mut taken: Vec<_> = self.tables.block_addresses.get(&function).into_iter().flatten().collect();
        taken.sort_unstable_by_key(|&(_, &index)| index);
        for (&block, &index) in taken {
            let target = self.target(block)?;
            self.translator.take_address(target, index);
        }
        Ok(())
    }
}

fn unsupported_instruction(code: u64) -> String {
    let name = match code {
        48 => "cleanupret",
        49 => "catchret",
        50 => "catchpad",
        51 => "cleanuppad",
        52 => "catchswitch",
        _ => return format!("the instruction with the code {code}"),
    };
    format!("the instruction `{name}`")
}
