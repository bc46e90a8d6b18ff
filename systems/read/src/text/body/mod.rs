//! Reads one body, and hands each statement to the [`Translator`] as it goes.

mod addresses;
mod attachments;
mod calls;
mod control;
mod debug;
mod locals;
mod memory;
mod operands;
mod values;

use clew_engine::{Fault, Function, GlobalId};
use clew_machine::{BranchHints, Definition, Subtarget};
use clew_module::metadata::Metadata;
use clew_module::types::IrType;
use clew_translate::accept::unsupported;
use clew_translate::{Surroundings, Translator, Typed};

use crate::text::attributes::Groups;
use crate::text::cursor::Cursor;
use crate::text::module::Spellings;
use crate::text::parser::{Names, Parser};
use crate::text::{Result, operators};

/// About how much text an instruction takes.
const BYTES_PER_INSTRUCTION: usize = 96;

struct BodyReader<'load, 'world> {
    input: Cursor<'load>,
    translator: Translator<'load, 'world>,
    names: Names<'load>,
    groups: &'load Groups,
    metadata: &'load Metadata,
    locals: locals::LocalNames<'load>,
}

/// Fills the function from its text.
pub(crate) fn load_body(
    function: &mut Function,
    subtarget: &Subtarget,
    definition: &Definition,
    hints: &mut BranchHints,
    instruction_limit: usize,
    spellings: &Spellings,
) -> Result<()> {
    let module = &*definition.module;
    let body = definition.item().body.clone().ok_or_else(|| Fault::internal("the function has no body"))?;
    let is_address_taken =
        |id: GlobalId| spellings.addressed.get_or_init(|| addresses::addressed_globals(module)).contains(&id);
    let surroundings = Surroundings {
        subtarget,
        definition,
        hints,
        instruction_limit,
        is_address_taken: &is_address_taken,
        expected_instructions: body.len() / BYTES_PER_INSTRUCTION,
    };
    let mut reader = BodyReader {
        input: Cursor::new(module.source.text(), body.clone()),
        translator: Translator::new(function, surroundings),
        names: Names { globals: &module.global_names, labels: &spellings.labels },
        groups: &spellings.groups,
        metadata: &module.metadata,
        locals: locals::LocalNames::new(body.len()),
    };
    reader.arguments(&spellings.parameter_names[&definition.id])?;
    reader.blocks()?;
    reader.take_addresses(definition.id);
    reader.translator.finish()
}

impl<'load> BodyReader<'load, '_> {
    /// What reads types and constants from here.
    #[inline(always)]
    fn parser(&mut self) -> Parser<'_, 'load> {
        Parser::new(&mut self.input, &mut self.translator.types, self.names)
    }

    fn blocks(&mut self) -> Result<()> {
        loop {
            self.label()?;
            while !self.translator.is_terminated() {
                self.statement()?;
            }
            while self.input.eat_word("uselistorder") {
                self.input.skip_item()?;
                self.input.expect(b',')?;
                self.input.skip_token()?;
            }
            if self.input.is_at_end() {
                return Ok(());
            }
        }
    }

    fn statement(&mut self) -> Result<()> {
        if self.input.peek() == b'#' {
            return self.debug_record();
        }
        let (start, name) = (self.input.position(), self.result_name()?);
        let (at_opcode, opcode) = (self.input, self.input.word());
        if opcode == b"phi" {
            let point = self.phi(at_opcode.position())?;
            let local = self.local_to_define(name, start)?;
            return self.translator.finish_phi((local, start), point);
        }
        self.translator.begin_instruction(at_opcode.position())?;
        let result = self.instruction(opcode, at_opcode)?;
        let attachments = self.attachments()?;
        let local = match (result.ty, name) {
            (IrType::Void, None) => None,
            (IrType::Void, Some(_)) => return Err(Fault::input(start, "this instruction has no result to name")),
            (_, name) => Some((self.local_to_define(name, start)?, start)),
        };
        self.translator.finish_instruction(result, local, &attachments)
    }

    /// Reads an instruction after its first word, which is at `start`.
    fn instruction(&mut self, opcode: &[u8], start: Cursor) -> Result<Typed> {
        match opcode {
            b"load" => self.load(),
            b"store" => self.store(),
            b"getelementptr" => self.element_address(),
            b"br" => self.branch(),
            b"icmp" => self.compare(false),
            b"call" | b"tail" | b"musttail" | b"notail" => self.call(opcode),
            b"invoke" => self.invoke(),
            b"callbr" => self.call_and_branch(),
            b"landingpad" => self.landing_pad(),
            b"resume" => self.resume(),
            b"alloca" => self.allocate(),
            b"ret" => self.exit(),
            b"select" => self.select(),
            b"switch" => self.switch(),
            b"indirectbr" => self.indirect_branch(),
            b"unreachable" => Ok(self.translator.unreachable()),
            b"fcmp" => self.compare(true),
            b"fneg" => self.negate(),
            b"freeze" => self.freeze(),
            b"extractvalue" => self.extract_value(),
            b"insertvalue" => self.insert_value(),
            b"extractelement" => self.extract_element(),
            b"insertelement" => self.insert_element(),
            b"shufflevector" => self.shuffle(),
            b"atomicrmw" => self.read_modify_write(),
            b"cmpxchg" => self.compare_exchange(),
            b"fence" => self.fence(),
            b"va_arg" => self.next_variadic_argument(),
            _ if let Some(operator) = operators::binary(opcode) => self.binary(operator),
            _ if let Some(cast) = operators::cast(opcode) => self.cast(cast),
            _ if is_unsupported_instruction(opcode) => {
                Err(unsupported(start.position(), format_args!("the instruction `{}`", opcode.escape_ascii())))
            }
            _ if start.is_at_end() || self.input.peek() == b':' => {
                Err(start.error("the block before this has no terminator"))
            }
            _ => Err(start.expected("an instruction")),
        }
    }
}

fn is_unsupported_instruction(word: &[u8]) -> bool {
    matches!(word, b"catchswitch" | b"catchpad" | b"catchret" | b"cleanuppad" | b"cleanupret")
}
