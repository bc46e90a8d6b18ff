//! Reads phis, terminators and landing pads.

use clew_engine::{SourcePoint, TextOffset};
use clew_module::types::IrType;
use clew_translate::constants::TypedConstant;
use clew_translate::{Case, ClauseKind, Target, Typed};

use super::BodyReader;
use crate::text::{Result, operators};

impl BodyReader<'_, '_> {
    /// Reads a phi after its first word, which is at `position`, and gives its place in the source program.
    pub(super) fn phi(&mut self, position: TextOffset) -> Result<Option<SourcePoint>> {
        operators::flags(&mut self.input);
        let ty = self.ty()?;
        self.translator.begin_phi(ty, position)?;
        while self.input.eat(b'[') {
            let (position, value) = (self.input.position(), self.reference(ty)?);
            self.input.expect(b',')?;
            let predecessor = Target { position: self.input.position(), label: self.local()? };
            self.input.expect(b']')?;
            self.translator.add_incoming(value, position, predecessor)?;
            if !self.input.eat_operand_comma() {
                break;
            }
        }
        Ok(self.attachments()?.point)
    }

    pub(super) fn exit(&mut self) -> Result<Typed> {
        let (position, ty) = (self.input.position(), self.ty()?);
        if ty == IrType::Void {
            return self.translator.return_nothing(position);
        }
        let value = self.value_of(ty, position)?;
        self.translator.return_value(value)
    }

    pub(super) fn branch(&mut self) -> Result<Typed> {
        if self.input.peek() == b'l' {
            let target = self.target()?;
            return Ok(self.translator.jump(target));
        }
        let (choice, targets) = (self.typed_input()?, [self.next_target()?, self.next_target()?]);
        self.translator.branch(choice, targets)
    }

    pub(super) fn switch(&mut self) -> Result<Typed> {
        let (value, default, mut cases) = (self.typed_input()?, self.next_target()?, Vec::new());
        self.input.expect(b'[')?;
        while !self.input.eat(b']') {
            let (ty, position) = (self.ty()?, self.input.position());
            let value = TypedConstant { ty, constant: self.parser().constant(ty)?, position };
            cases.push(Case { value, target: self.next_target()? });
        }
        self.translator.switch(value, default, &cases)
    }

    pub(super) fn indirect_branch(&mut self) -> Result<Typed> {
        let (pointer, mut targets) = (self.typed_input()?, Vec::new());
        self.input.expect(b',')?;
        self.input.expect(b'[')?;
        while self.input.has_item(b']', targets.is_empty())? {
            targets.push(self.target()?);
        }
        self.translator.indirect_branch(pointer, targets)
    }

    pub(super) fn invoke(&mut self) -> Result<Typed> {
        let result = self.call(b"invoke")?;
        self.input.expect_word("to")?;
        let normal = self.target()?;
        self.input.expect_word("unwind")?;
        let unwind = self.target()?;
        self.translator.invoke(normal, unwind);
        Ok(result)
    }

    pub(super) fn call_and_branch(&mut self) -> Result<Typed> {
        let result = self.call(b"callbr")?;
        self.input.expect_word("to")?;
        let (fallthrough, mut labels) = (self.target()?, Vec::new());
        self.input.expect(b'[')?;
        while self.input.has_item(b']', labels.is_empty())? {
            labels.push(self.target()?);
        }
        self.translator.branch_from_assembly(fallthrough, &labels)?;
        Ok(result)
    }

    pub(super) fn landing_pad(&mut self) -> Result<Typed> {
        let (ty, cleans_up, mut clauses) = (self.ty()?, self.input.eat_word("cleanup"), Vec::new());
        loop {
            let kind = match self.input.peek_word() {
                b"catch" => ClauseKind::Catch,
                b"filter" => ClauseKind::Filter,
                _ => return self.translator.landing_pad(ty, cleans_up, &clauses),
            };
            self.input.word();
            clauses.push((kind, self.typed_value()?));
        }
    }

    pub(super) fn resume(&mut self) -> Result<Typed> {
        let exception = self.typed_value()?;
        self.translator.resume(exception)
    }

    #[inline]
    fn target(&mut self) -> Result<Target> {
        self.input.expect_word("label")?;
        Ok(Target { position: self.input.position(), label: self.local()? })
    }

    #[inline]
    fn next_target(&mut self) -> Result<Target> {
        self.input.expect(b',')?;
        self.target()
    }
}
