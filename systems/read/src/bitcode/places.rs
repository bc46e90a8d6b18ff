//! Says what a position in bitcode stands for. Bitcode has no lines to show, so this reads it again for names.

use std::sync::OnceLock;

use clew_engine::{Fault, MetadataId, SourcePoint, TextOffset};
use clew_module::Source;
use clew_module::metadata::{Item, Key, Node};

use super::metadata::{Chunk, Linked, VisibleSlots, link};
use super::outline::{Outline, code};
use super::statements::{Statement, Statements};
use super::stream::{Block, BlockInfo, Stream};
use super::survey::Survey;
use crate::Result;

/// Names the function or variable that a position in bitcode is in, and the place in the source program.
pub struct Places {
    source: Source,
    /// Read when first needed. `None` if the bitcode is too damaged.
    index: OnceLock<Option<Index>>,
}

struct Index {
    info: BlockInfo,
    /// By id: the position of its record, and words such as "function `f`".
    globals: Vec<(TextOffset, String)>,
    /// In the order of their positions.
    bodies: Vec<Body>,
    linked: Option<Linked>,
}

struct Body {
    block: Block,
    /// An index among the globals.
    function: usize,
    /// In the order of their positions: each instruction and debug record, with its location.
    points: OnceLock<Vec<(TextOffset, Option<SourcePoint>)>>,
}

impl Places {
    /// Reads nothing until it is asked.
    pub fn of(source: &Source) -> Self {
        Self { source: source.clone(), index: OnceLock::new() }
    }

    /// The same fault, with its place in its message.
    pub fn restate(&self, fault: Fault) -> Fault {
        let Some(position) = fault.text else { return fault };
        let place = match (self.global(position), self.source_line(position)) {
            (Some(global), Some(line)) => format!("in {global}, at {line}: "),
            (Some(global), None) => format!("in {global}: "),
            (None, Some(line)) => format!("at {line}: "),
            (None, None) => String::new(),
        };
        Fault { message: place + &fault.message, text: None, ..fault }
    }

    /// Such as "function `f`".
    fn global(&self, position: TextOffset) -> Option<&str> {
        let index = self.index()?;
        let global = match index.body_at(position) {
            Some(body) => &index.globals[index.bodies[body].function],
            None => index.globals.iter().find(|(start, _)| *start == position)?,
        };
        Some(&global.1)
    }

    /// As `file:line`, if debug information has that for the instruction, the node or the global that is there.
    pub fn source_line(&self, position: TextOffset) -> Option<String> {
        let index = self.index()?;
        let (linked, body) = (index.linked.as_ref()?, index.body_at(position));
        let metadata = &linked.metadata;
        if let Ok(node) = metadata.records.binary_search_by_key(&position, |record| record.position) {
            return declared_at(metadata.node(MetadataId::new(node)));
        }
        let Some(body) = body else {
            let mut attached = linked.attachments.iter().filter(|attachment| attachment.node.position == position);
            return attached.find_map(|attachment| {
                let node = metadata.node(attachment.node.id);
                declared_at(node.node(Key::Variable).unwrap_or(node))
            });
        };
        let points = index.bodies[body].points.get_or_init(|| {
            let mut points = Vec::new();
            // What comes before any damage still has its places.
            _ = index.read_points(self.source.text(), body, linked, &mut points);
            points
        });
        let point = points[..points.partition_point(|&(start, _)| start <= position)].last()?.1?;
        file_and_line(metadata.node(point.scope), point.line.into())
    }

    fn index(&self) -> Option<&Index> {
        self.index.get_or_init(|| Index::read(&self.source).ok()).as_ref()
    }
}

impl Index {
    fn read(source: &Source) -> Result<Self> {
        let outline = Outline::read(source)?;
        let mut globals = Vec::new();
        for record in &outline.globals {
            let kind = match record.code {
                code::VARIABLE => "variable",
                code::ALIAS => "alias",
                _ => "function",
            };
            globals.push((record.position, format!("{kind} `{}`", String::from_utf8_lossy(outline.name(record)?))));
        }
        let bodies = outline.bodies.iter();
        let bodies = bodies.map(|body| Body {
            block: body.block.clone(),
            function: body.function.index(),
            points: OnceLock::new(),
        });
        let read_metadata = || {
            let chunks = Survey::of_each_body(&outline, false)?.into_iter().map(|survey| survey.metadata).collect();
            link(source, &outline, Chunk::of_module(&outline)?, chunks, &|_, _| Item::Null)
        };
        Ok(Self { info: outline.info.clone(), globals, bodies: bodies.collect(), linked: read_metadata().ok() })
    }

    fn body_at(&self, position: TextOffset) -> Option<usize> {
        let index = self.bodies.partition_point(|body| body.block.position() <= position).checked_sub(1)?;
        self.bodies[index].block.holds(position).then_some(index)
    }

    fn read_points(
        &self,
        bytes: &[u8],
        body: usize,
        linked: &Linked,
        points: &mut Vec<(TextOffset, Option<SourcePoint>)>,
    ) -> Result<()> {
        let slots = VisibleSlots { shared: &linked.shared_slots, own: &linked.body_slots[body] };
        let mut statements = Statements::new(Stream::new(bytes, &self.bodies[body].block, &self.info))?;
        let mut statement = Statement::default();
        while statements.next(&mut statement)? {
            for record in statement.debug_records.as_slice() {
                let location = linked.metadata.node(slots.node(record.get(0)?, record.position)?);
                points.push((record.position, location.point()));
            }
            let position = statement.instruction.position;
            let point = statement.location.map(|location| location.point(slots, &linked.metadata, position));
            points.push((position, point.transpose()?));
        }
        Ok(())
    }
}

fn declared_at(node: Node) -> Option<String> {
    file_and_line(node, node.integer(Key::Line)?)
}

fn file_and_line(scope: Node, line: i64) -> Option<String> {
    let name = scope.node(Key::File)?.text(Key::FileName)?;
    (line != 0).then(|| format!("{}:{line}", String::from_utf8_lossy(&name)))
}
