//! Makes the rows of the line table.
//!
//! An instruction without a source point continues the row before it. Where that would be a lie, because control
//! can come from elsewhere or because the instruction is a call that a backtrace would show, it gets line 0.
//!
//! A statement starts wherever the line changes, unless the function has [`KeyInstructions`].

use bevy_ecs::prelude::{Res, ResMut};
use clew_engine::{Block, Code, Effects, Flags, Function, MetadataId, SourcePoint};
use clew_machine::Definition;
use clew_machine::compiled::{CompiledFunction, LineRow, Placed, Placement};
use clew_module::metadata::{Key, Metadata};

use crate::code::{attributed_point, own_blocks};
use crate::key_instructions::KeyInstructions;

/// Needs the placed code. Leaves the rows of the line table, in order of address, for a function that has a subprogram.
pub fn collect_lines(
    function: Code,
    definition: Res<Definition>,
    placement: Res<Placement>,
    mut compiled: ResMut<CompiledFunction>,
) {
    let Some(subprogram) = definition.item().subprogram else { return };
    let mut table = Table::new(&definition.module.metadata, subprogram, function.block_limit());
    table.keys = KeyInstructions::of(&function, &placement);
    table.rows.reserve(function.instruction_count());
    for block in own_blocks(&function) {
        table.add_block(&function, block, placement.of_block(block));
    }
    table.mark_jump_targets(&function);
    compiled.debug.rows = table.finish();
}

/// What a debugger steps by: one line of one inlined instance.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Statement {
    file: Option<MetadataId>,
    line: u32,
    inlined_at: Option<MetadataId>,
}

#[derive(Clone, Copy, Default)]
struct BlockLines {
    /// Its first statement, with the index of that row unless key instructions govern it.
    first: Option<(Statement, Option<usize>)>,
    last: Option<Statement>,
}

#[derive(Clone, Copy)]
struct ScopeFacts {
    id: MetadataId,
    file: Option<MetadataId>,
    has_keys: bool,
}

struct Table<'module> {
    metadata: &'module Metadata,
    rows: Vec<LineRow>,
    /// By block id.
    blocks: Vec<BlockLines>,
    /// The last statement in order of address.
    statement: Statement,
    /// The scope of the last point.
    scope: Option<ScopeFacts>,
    keys: Option<KeyInstructions>,
    is_in_prologue: bool,
}

impl<'module> Table<'module> {
    fn new(metadata: &'module Metadata, subprogram: MetadataId, block_limit: usize) -> Self {
        let subprogram = metadata.node(subprogram);
        let line =
            [Key::ScopeLine, Key::Line].into_iter().filter_map(|key| subprogram.integer(key)).find(|&line| line > 0);
        let file = subprogram.node(Key::File).map(|file| file.id);
        let line = line.unwrap_or(0) as u32;
        Self {
            metadata,
            rows: vec![LineRow { is_statement: true, ..plain_row(0, file, line, 0) }],
            blocks: vec![BlockLines::default(); block_limit],
            statement: Statement { file, line, inlined_at: None },
            scope: None,
            keys: None,
            is_in_prologue: true,
        }
    }

    fn add_block(&mut self, function: &Function, block: Block, instructions: &[Placed]) {
        let mut is_first = block != function.entry();
        let mut is_in_epilogue = false;
        let mut previous = None;
        for placed in instructions.iter().filter(|placed| placed.start < placed.end) {
            let instruction = function.instruction(placed.entity);
            let is_key = self.keys.as_mut().is_some_and(|keys| keys.starts_at(placed.start));
            match attributed_point(function, placed) {
                Some(point) if previous == Some(point) && !is_key => {}
                Some(point) if point.line != 0 => {
                    self.add_point(block, placed.start, point, is_key);
                    previous = Some(point);
                }
                point if point.is_some() || is_first || function.effects(placed.entity).contains(Effects::CALL) => {
                    self.rows.push(plain_row(placed.start, self.statement.file, 0, 0));
                    previous = None;
                }
                _ => {}
            }
            is_first = false;
            if instruction.flags.contains(Flags::FRAME_DESTROY) && !is_in_epilogue {
                is_in_epilogue = true;
                self.begin_epilogue(placed.start);
            }
        }
    }

    fn add_point(&mut self, block: Block, offset: u32, point: SourcePoint, is_key: bool) {
        let ScopeFacts { file, has_keys, .. } = self.enter_scope(point.scope);
        let statement = Statement { file, line: point.line, inlined_at: point.inlined_at };
        let ends_prologue = std::mem::take(&mut self.is_in_prologue);
        let is_new_line = std::mem::replace(&mut self.statement, statement) != statement;
        let is_statement = ends_prologue || if has_keys { is_key } else { is_new_line };
        let lines = &mut self.blocks[block.index()];
        lines.first.get_or_insert((statement, (!has_keys).then_some(self.rows.len())));
        lines.last = Some(statement);
        self.rows.push(LineRow { is_statement, ends_prologue, ..plain_row(offset, file, point.line, point.column) });
    }

    fn enter_scope(&mut self, id: MetadataId) -> ScopeFacts {
        match self.scope {
            Some(facts) if facts.id == id => facts,
            _ => {
                let file = self.metadata.node(id).node(Key::File).map(|file| file.id);
                let has_keys = self.keys.as_mut().is_some_and(|keys| keys.govern(self.metadata, id));
                *self.scope.insert(ScopeFacts { id, file, has_keys })
            }
        }
    }

    fn begin_epilogue(&mut self, offset: u32) {
        match self.rows.last_mut() {
            Some(last) if last.offset == offset => last.begins_epilogue = true,
            Some(last) => {
                let row = plain_row(offset, last.file, last.line, last.column);
                self.rows.push(LineRow { begins_epilogue: true, ..row });
            }
            None => {}
        }
    }

    /// A jump from another line starts a statement even if the code laid out before is of the same line.
    fn mark_jump_targets(&mut self, function: &Function) {
        for block in own_blocks(function) {
            let last = self.blocks[block.index()].last;
            function.for_each_target(block, |target| {
                if let Some((first, Some(row))) = self.blocks[target.index()].first {
                    self.rows[row].is_statement |= last.is_some_and(|last| last != first);
                }
            });
        }
    }

    /// The rows, less those that say nothing new.
    fn finish(mut self) -> Vec<LineRow> {
        self.rows.dedup_by(|row, previous| {
            let is_marked = row.is_statement || row.ends_prologue || row.begins_epilogue;
            !is_marked && (row.file, row.line, row.column) == (previous.file, previous.line, previous.column)
        });
        self.rows.shrink_to_fit();
        self.rows
    }
}

fn plain_row(offset: u32, file: Option<MetadataId>, line: u32, column: u32) -> LineRow {
    LineRow { offset, file, line, column, is_statement: false, ends_prologue: false, begins_epilogue: false }
}
