//! Reads the metadata after an instruction, and source locations.

use clew_engine::{Fault, SourceAtom, SourcePoint};
use clew_module::metadata::{Key, Kind, Node};
use clew_translate::accept::metadata::OnInstruction;
use clew_translate::accept::{self, judge, unsupported};
use clew_translate::{Attachments, Mention, require_kind};

use super::BodyReader;
use crate::Result;
use crate::text::metadata::numbered_node;

impl<'load> BodyReader<'load, '_> {
    #[inline]
    pub(super) fn attachments(&mut self) -> Result<Attachments<'load>> {
        let mut attachments = Attachments::default();
        while self.input.peek() == b',' {
            match self.plain_location() {
                Some((point, atom)) => (attachments.point, attachments.atom) = (Some(point), atom),
                None => self.any_attachment(&mut attachments)?,
            }
        }
        Ok(attachments)
    }

    /// Reads the `!dbg` that nearly every instruction has, if it is spelled as LLVM prints it and is sound.
    #[inline(always)]
    fn plain_location(&mut self) -> Option<(SourcePoint, Option<SourceAtom>)> {
        let mut ahead = self.input;
        let node = self.metadata.node(self.metadata.numbered(ahead.short_number_after(b", !dbg !")?)?);
        let location = node.plain_location()?;
        self.input = ahead;
        Some(location)
    }

    fn any_attachment(&mut self, attachments: &mut Attachments<'load>) -> Result<()> {
        self.input.expect(b',')?;
        let (position, name) = (self.input.position(), self.input.name(b'!')?);
        let kind = judge(accept::metadata::on_instruction(&name), position, "metadata kind", &name)?;
        if self.input.peek_ahead(1).is_ascii_digit() {
            let node = self.mention_node()?;
            return kind.map_or(Ok(()), |kind| self.translator.attach(attachments, kind, node));
        }
        match kind {
            Some(OnInstruction::Location) => attachments.point = Some(self.source_point()?),
            // Skipping it would lose edges of the call graph.
            Some(OnInstruction::CalleeTypes) => {
                return Err(self.input.error("`!callee_type` must name a numbered node, such as `!0`"));
            }
            _ => {
                self.input.expect(b'!')?;
                self.input.word();
                self.input.skip_token()?;
            }
        }
        Ok(())
    }

    /// Reads `!N`.
    #[inline]
    pub(super) fn mention_node(&mut self) -> Result<Mention> {
        Ok(Mention { position: self.input.position(), id: numbered_node(&mut self.input, self.metadata)?.id })
    }

    /// Reads a `DILocation`, by number or written in place.
    #[inline]
    pub(super) fn source_point(&mut self) -> Result<SourcePoint> {
        let position = self.input.position();
        if self.input.peek_ahead(1).is_ascii_digit() {
            let location = self.mention_node()?;
            return self.translator.source_point(location);
        }
        self.inline_location()?.ok_or_else(|| Fault::input(position, "this location has no local scope"))
    }

    fn inline_location(&mut self) -> Result<Option<SourcePoint>> {
        self.input.expect(b'!')?;
        self.input.expect_word("DILocation")?;
        self.input.expect(b'(')?;
        let (mut line, mut column, mut scope, mut inlined_at, mut is_first) = (0, 0, None, None, true);
        while self.input.has_item(b')', std::mem::take(&mut is_first))? {
            let key = Key::from_name(self.input.word());
            self.input.expect(b':')?;
            match key {
                Some(Key::Line) => line = self.input.unsigned()? as u32,
                Some(Key::Column) => column = self.input.unsigned()? as u32,
                Some(Key::Scope) => scope = Some(numbered_node(&mut self.input, self.metadata)?),
                Some(Key::InlinedAt) if self.input.peek_ahead(1) == b'D' => {
                    return Err(unsupported(self.input.position(), "an `inlinedAt` without a number of its own"));
                }
                Some(Key::InlinedAt) => inlined_at = Some(self.node_of_kind(Kind::Location)?.id),
                _ => self.input.skip_item()?,
            }
        }
        Ok(scope.filter(|scope| scope.kind().is_local_scope()).map(|scope| SourcePoint {
            line,
            column,
            scope: scope.id,
            inlined_at,
        }))
    }

    #[inline]
    pub(super) fn node_of_kind(&mut self, kind: Kind) -> Result<Node<'load>> {
        let position = self.input.position();
        require_kind(numbered_node(&mut self.input, self.metadata)?, kind, position)
    }
}
