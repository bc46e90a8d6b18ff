//! Encodes the line programs: one sequence for each run of functions.

use clew_machine::compiled::LineRow;
use clew_module::metadata::Metadata;
use gimli::write::{LineProgram, LineStringTable};

use super::files::Files;
use super::units::{Described, Units};
use crate::image::Image;
use crate::relocated::address;

/// By unit: its files, and the rows of its functions.
pub(super) struct LineTables(Vec<(Files, Vec<FunctionRows>)>);

struct FunctionRows {
    run: usize,
    /// Where the function starts in its section.
    offset: u64,
    rows: Vec<LineRow>,
}

impl LineTables {
    /// Takes the functions' rows. Also gives a copy of each unit's files, for entries to add to.
    pub fn take(
        metadata: &Metadata,
        units: &Units,
        functions: &mut [Described],
        strings: &mut LineStringTable,
    ) -> (Self, Vec<Files>) {
        let files = units.all.iter().map(|unit| Files::new(metadata.node(unit.node), units.encoding, strings));
        let mut tables: Vec<_> = files.map(|files| (files, Vec::new())).collect();
        for function in functions {
            let (files, unit_rows) = &mut tables[function.unit];
            let rows = std::mem::take(&mut function.placed.compiled.debug.rows);
            for same_file in rows.chunk_by(|one, next| one.file == next.file) {
                files.id(same_file[0].file.map(|file| metadata.node(file)), strings);
            }
            unit_rows.push(FunctionRows { run: function.run, offset: function.placed.start.offset, rows });
        }
        let files = tables.iter().map(|(files, _)| files.clone()).collect();
        (Self(tables), files)
    }

    pub fn encode(self, image: &Image, units: &Units) -> Vec<LineProgram> {
        let tables = self.0.into_iter().zip(&units.all);
        let programs = tables.map(|((mut files, functions), unit)| {
            let mut functions = functions.into_iter().peekable();
            for (index, run) in unit.runs.iter().enumerate() {
                files.program.begin_sequence(Some(address(image.address_of(run.start))));
                while let Some(function) = functions.next_if(|function| function.run == index) {
                    add_rows(&mut files, function.offset - run.start.offset, &function.rows);
                }
                files.program.end_sequence(run.size);
            }
            files.program
        });
        programs.collect()
    }
}

fn add_rows(files: &mut Files, start: u64, rows: &[LineRow]) {
    for same_file in rows.chunk_by(|one, next| one.file == next.file) {
        files.program.row().file = files.ids[&same_file[0].file];
        same_file.iter().for_each(|row| add_row(&mut files.program, start, row));
    }
}

fn add_row(program: &mut LineProgram, start: u64, row: &LineRow) {
    let next = program.row();
    next.address_offset = start + u64::from(row.offset);
    next.line = row.line.into();
    next.column = row.column.into();
    next.is_statement = row.is_statement;
    next.prologue_end = row.ends_prologue;
    next.epilogue_begin = row.begins_epilogue;
    program.generate_row();
}
