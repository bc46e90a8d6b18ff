//! Reads calls, with their attributes and operand bundles.

use clew_module::types::IrType;
use clew_translate::accept::unsupported;
use clew_translate::attributes::Attributes;
use clew_translate::{Bundled, Call, Callee, InlineAssembly, TailCall, Typed};

use super::BodyReader;
use crate::text::attributes::{read_function_attribute, read_passed};
use crate::text::cursor::Cursor;
use crate::text::{Result, operators};

impl<'load> BodyReader<'load, '_> {
    /// Reads a call, after its first word.
    pub(super) fn call(&mut self, first_word: &[u8]) -> Result<Typed> {
        if !matches!(first_word, b"call" | b"invoke") {
            self.input.expect_word("call")?;
        }
        let mut attributes = Attributes::default();
        let result = read_passed(&mut attributes, &mut self.parser())?;
        let mut call = Call::new(self.ty()?, result, attributes, self.input.position());
        let callee = self.callee()?;
        if let Callee::Intrinsic(intrinsic) = &callee
            && let Some(kind) = intrinsic.record_kind()
        {
            let record = self.record_operands(kind)?;
            self.input.expect(b')')?;
            self.call_suffix(&callee, &mut call)?;
            return self.translator.debug_intrinsic(record);
        }
        self.call_arguments(&callee, &mut call)?;
        self.call_suffix(&callee, &mut call)?;
        let tail_call = match first_word {
            b"musttail" => TailCall::Always,
            b"tail" => TailCall::IfPossible,
            _ => TailCall::Never,
        };
        self.translator.call(callee, call, tail_call)
    }

    fn callee(&mut self) -> Result<Callee<'load>> {
        let position = self.input.position();
        if self.input.rest().starts_with(b"@llvm.") || self.input.rest().starts_with(b"@\"llvm.") {
            return self.translator.intrinsic(self.input.name(b'@')?, position).map(Callee::Intrinsic);
        }
        if !self.input.eat_word("asm") {
            return self.input_of(self.translator.types.pointer(), position).map(Callee::Pointer);
        }
        let [has_effects, _, is_intel, _] =
            ["sideeffect", "alignstack", "inteldialect", "unwind"].map(|word| self.input.eat_word(word));
        let template = String::from_utf8_lossy(&self.input.string()?).into_owned();
        self.input.expect(b',')?;
        let constraints = String::from_utf8_lossy(&self.input.string()?).into_owned();
        Ok(Callee::Assembly(InlineAssembly { template, constraints, has_effects, is_intel }))
    }

    /// Reads a string of metadata, or a node that starts with one.
    fn metadata_word(&mut self) -> Result<Option<Vec<u8>>> {
        self.input.peek();
        if self.input.peek_ahead(1) == b'"' {
            self.input.expect(b'!')?;
            return Ok(Some(self.input.string()?.into_owned()));
        }
        let node = self.mention_node()?;
        Ok(self.translator.first_word_of(clew_module::metadata::Item::Node(node.id)))
    }

    fn call_arguments(&mut self, callee: &Callee, call: &mut Call) -> Result<()> {
        let mut is_first = true;
        self.input.expect(b'(')?;
        while self.input.has_item(b')', std::mem::take(&mut is_first))? {
            let position = self.input.position();
            if self.input.eat_word("...") {
                return Err(unsupported(position, "forwarding variable arguments"));
            }
            if callee.records_arguments() {
                let start = self.input;
                let mut parser = self.parser();
                parser.ty()?;
                call.note_address_space(parser.last_address_space);
                self.input = start;
            }
            let (ty, passed) = (self.ty()?, read_passed(&mut call.attributes, &mut self.parser())?);
            match ty {
                IrType::Metadata => {
                    let word = if callee.reads_metadata() {
                        self.metadata_word()?
                    } else {
                        self.input.skip_item().map(|_| None)?
                    };
                    self.translator.add_metadata_argument(call, word.as_deref(), position)?;
                }
                IrType::Token => {
                    let (position, token) = (self.input.position(), self.local()?);
                    self.translator.add_token_argument(call, token, position)?;
                }
                _ => {
                    let value = self.value_of(ty, position)?;
                    self.translator.add_argument(call, value, passed)?;
                }
            }
        }
        Ok(())
    }

    /// Reads the function attributes and the operand bundles.
    fn call_suffix(&mut self, callee: &Callee, call: &mut Call) -> Result<()> {
        while starts_attribute(self.input) {
            read_function_attribute(&mut call.attributes, &mut self.input, self.groups)?;
        }
        if !self.input.eat(b'[') {
            return Ok(());
        }
        let mut is_first = true;
        while self.input.has_item(b']', std::mem::take(&mut is_first))? {
            let (position, name) = (self.input.position(), self.input.string()?);
            match callee.bundle_kind(&name, position)? {
                Some(kind) => call.add_bundle(kind, self.bundled_values()?, position)?,
                None => self.input.skip_token()?,
            }
        }
        Ok(())
    }

    fn bundled_values(&mut self) -> Result<Vec<Bundled>> {
        let mut values = Vec::new();
        self.input.expect(b'(')?;
        while self.input.has_item(b')', values.is_empty())? {
            let mut parser = self.parser();
            let (position, ty, address_space) = (parser.position(), parser.ty()?, parser.last_address_space);
            let value = self.value_of(ty, position)?;
            values.push(self.translator.bundled(value, address_space)?);
        }
        Ok(values)
    }
}

/// Whether a function attribute comes next, rather than another statement.
#[inline]
fn starts_attribute(cursor: Cursor) -> bool {
    match cursor.peek() {
        b'#' => cursor.peek_ahead(1).is_ascii_digit(),
        b'"' => true,
        b'a'..=b'z' => !cursor.starts_line() && !is_opcode(cursor.peek_word()),
        _ => false,
    }
}

fn is_opcode(word: &[u8]) -> bool {
    const OTHERS: &str = "ret br switch indirectbr unreachable call tail musttail notail alloca load store fence cmpxchg \
        atomicrmw getelementptr icmp fcmp phi select freeze fneg extractvalue insertvalue extractelement insertelement \
        shufflevector invoke to landingpad resume";
    OTHERS.split(' ').any(|opcode| opcode.as_bytes() == word)
        || operators::binary(word).is_some()
        || operators::cast(word).is_some()
        || super::is_unsupported_instruction(word)
}
