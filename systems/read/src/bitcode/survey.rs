//! The first look at a body, for what the module must know before any body is translated.

use clew_translate::accept::metadata::OnInstruction;
use clew_translate::accept::{self, judge};
use rayon::iter::{IntoParallelRefIterator, ParallelIterator};

use super::constants::TakenBlock;
use super::metadata::Chunk;
use super::outline::{Body, Outline, block};
use super::stream::{Record, Stream};
use crate::Result;

#[derive(Default)]
pub(super) struct Survey {
    pub taken_blocks: Vec<TakenBlock>,
    pub metadata: Chunk,
    /// In the order of the instructions.
    pub attached: Vec<Attached>,
}

/// Metadata on an instruction, other than its location.
pub(super) struct Attached {
    /// Counted from 0 over the whole body.
    pub instruction: u64,
    pub kind: OnInstruction,
    pub slot: u64,
}

impl Survey {
    /// One for each of the outline's bodies. Most of what is attached is access tags, which only the optimiser reads.
    pub fn of_each_body(outline: &Outline, wants_access_tags: bool) -> Result<Vec<Self>> {
        let surveys: Vec<_> =
            outline.bodies.par_iter().map(|body| Self::of(outline, body, wants_access_tags)).collect();
        surveys.into_iter().collect()
    }

    fn of(outline: &Outline, body: &Body, wants_access_tags: bool) -> Result<Self> {
        let (mut survey, mut record, mut stream) = (Self::default(), Record::default(), outline.stream(&body.block));
        while let Some(inner) = stream.next_block()? {
            match inner.id {
                block::METADATA => survey.metadata.read(outline.stream(&inner))?,
                block::ATTACHMENTS => survey.read_attachments(outline.stream(&inner), outline, wants_access_tags)?,
                block::CONSTANTS => {
                    let mut constants = outline.stream(&inner);
                    while constants.next_record(&mut record)? {
                        survey.taken_blocks.extend(TakenBlock::of(&record));
                    }
                }
                _ => {}
            }
        }
        survey.attached.sort_by_key(|attached| attached.instruction);
        Ok(survey)
    }

    /// Each record has pairs of a kind and a slot. Unless they are the function's own, an instruction comes first.
    fn read_attachments(&mut self, mut stream: Stream, outline: &Outline, wants_access_tags: bool) -> Result<()> {
        let mut record = Record::default();
        while stream.next_record(&mut record)? {
            let (&[instruction], pairs) = record.operands.as_rchunks() else {
                self.metadata.attach(None, &record.operands, record.position);
                continue;
            };
            for &[kind, slot] in pairs {
                let name = outline.metadata_kind(kind, record.position)?;
                if let Some(kind) =
                    judge(accept::metadata::on_instruction(name), record.position, "metadata kind", name)?
                    && (wants_access_tags || !matches!(kind, OnInstruction::AccessTag))
                {
                    self.attached.push(Attached { instruction, kind, slot });
                }
            }
        }
        Ok(())
    }
}
