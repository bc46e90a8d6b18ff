//! Encodes the line programs: one sequence for each run of functions.
//!
//! gimli writes the headers. It would keep some 60 bytes for each row until then, where these take five.

use clew_machine::compiled::LineRow;
use clew_module::metadata::Metadata;
use gimli::write::LineStringTable;
use gimli::{DwLne, DwLns, LineEncoding};

use super::files::Files;
use super::units::{Described, Units};
use crate::image::{Image, Place};
use crate::relocated::Contents;

/// The first special opcode in gimli's headers.
const OPCODE_BASE: u64 = 13;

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
                files.number(same_file[0].file.map(|file| metadata.node(file)), strings);
            }
            unit_rows.push(FunctionRows { run: function.run, offset: function.placed.start.offset, rows });
        }
        let files = tables.iter().map(|(files, _)| files.clone()).collect();
        (Self(tables), files)
    }

    /// What follows each unit's header.
    pub fn encode(self, image: &Image, units: &Units) -> Vec<Contents> {
        let tables = self.0.into_iter().zip(&units.all);
        let programs = tables.map(|((files, functions), unit)| {
            let (mut program, mut functions) = (Contents::default(), functions.into_iter().peekable());
            for (index, run) in unit.runs.iter().enumerate() {
                let mut sequence = Sequence::begin(&mut program, image, run.start);
                while let Some(function) = functions.next_if(|function| function.run == index) {
                    for same_file in function.rows.chunk_by(|one, next| one.file == next.file) {
                        sequence.set_file(files.numbers[&same_file[0].file]);
                        same_file.iter().for_each(|row| sequence.add_row(function.offset, row));
                    }
                }
                sequence.end(run.start.offset + run.size);
            }
            program
        });
        programs.collect()
    }
}

/// The registers of DWARF's line machine, with the address as an offset in the section.
struct Sequence<'program> {
    program: &'program mut Contents,
    address: u64,
    file: u64,
    line: u32,
    column: u32,
    is_statement: bool,
}

impl<'program> Sequence<'program> {
    fn begin(program: &'program mut Contents, image: &Image, start: Place) -> Self {
        let is_statement = LineEncoding::default().default_is_stmt;
        let mut sequence = Self { program, address: start.offset, file: 1, line: 1, column: 0, is_statement };
        sequence.extended(gimli::DW_LNE_set_address, image.pointer_bytes());
        sequence.program.address(image.address_of(start), image.pointer_bytes());
        sequence
    }

    fn set_file(&mut self, file: u64) {
        if std::mem::replace(&mut self.file, file) != file {
            self.standard(gimli::DW_LNS_set_file).unsigned(file);
        }
    }

    fn add_row(&mut self, function_start: u64, row: &LineRow) {
        if row.ends_prologue {
            self.standard(gimli::DW_LNS_set_prologue_end);
        }
        if row.begins_epilogue {
            self.standard(gimli::DW_LNS_set_epilogue_begin);
        }
        if std::mem::replace(&mut self.is_statement, row.is_statement) != row.is_statement {
            self.standard(gimli::DW_LNS_negate_stmt);
        }
        if std::mem::replace(&mut self.column, row.column) != row.column {
            self.standard(gimli::DW_LNS_set_column).unsigned(row.column.into());
        }
        let address = function_start + u64::from(row.offset);
        self.advance(address - self.address, i64::from(row.line) - i64::from(self.line));
        (self.address, self.line) = (address, row.line);
    }

    /// Makes a row with a special opcode, after stating whatever part of the step that can't hold.
    fn advance(&mut self, mut bytes: u64, mut lines: i64) {
        let LineEncoding { line_base, line_range, .. } = LineEncoding::default();
        let (line_base, line_range) = (i64::from(line_base), u64::from(line_range));
        if !(line_base..line_base + line_range as i64).contains(&lines) {
            self.standard(gimli::DW_LNS_advance_line).signed(std::mem::take(&mut lines));
        }
        let opcode = OPCODE_BASE + (lines - line_base) as u64;
        let reach = |opcode| (u64::from(u8::MAX) - opcode) / line_range;
        if bytes > reach(opcode) + reach(OPCODE_BASE) {
            self.standard(gimli::DW_LNS_advance_pc).unsigned(std::mem::take(&mut bytes));
        } else if bytes > reach(opcode) {
            self.standard(gimli::DW_LNS_const_add_pc);
            bytes -= reach(OPCODE_BASE);
        }
        self.program.bytes.push((opcode + bytes * line_range) as u8);
    }

    fn end(mut self, address: u64) {
        if let bytes @ 1.. = address - self.address {
            self.standard(gimli::DW_LNS_advance_pc).unsigned(bytes);
        }
        self.extended(gimli::DW_LNE_end_sequence, 0);
    }

    /// Gives where its operand goes.
    fn standard(&mut self, opcode: DwLns) -> &mut Contents {
        self.program.bytes.push(opcode.0);
        self.program
    }

    fn extended(&mut self, opcode: DwLne, operand_bytes: u8) {
        self.program.bytes.extend([0, 1 + operand_bytes, opcode.0]);
    }
}
