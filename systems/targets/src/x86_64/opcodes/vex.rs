//! The table with AVX's variants of the listed opcodes. Each has a result apart from its inputs, and takes unaligned
//! memory; the wide one works on 32 bytes.

use clew_engine::{Opcode, OpcodeInfo};
use clew_machine::{Row, Table};

use super::{Details, Form, LISTED};

/// How many bytes an instruction works on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Width {
    Xmm,
    Ymm,
}

const WIDTHS: [Width; 2] = [Width::Xmm, Width::Ymm];
const LISTED_COUNT: usize = LISTED.rows.len();
const NAME_BYTES: usize = 24;

/// For each width and each listed opcode, its variant, or itself if it has none; and how many opcodes there are.
static VARIANTS: ([[Opcode; LISTED_COUNT]; 2], usize) = {
    let (mut variants, mut count, mut step) = ([[Opcode(0); LISTED_COUNT]; 2], LISTED_COUNT, 0);
    while step < 2 * LISTED_COUNT {
        let (width, row) = (step / LISTED_COUNT, &LISTED.rows[step % LISTED_COUNT]);
        let has_variant = row.declaration.details.operation.has_variant(WIDTHS[width]);
        variants[width][step % LISTED_COUNT] =
            if has_variant { Opcode(Opcode::FIRST_OF_TARGET + count as u16) } else { row.opcode };
        count += has_variant as usize;
        step += 1;
    }
    (variants, count)
};
const COUNT: usize = VARIANTS.1;

static NAMES: [[([u8; NAME_BYTES], usize); LISTED_COUNT]; 2] = {
    let (mut names, mut step) = ([[([0; NAME_BYTES], 0); LISTED_COUNT]; 2], 0);
    while step < 2 * LISTED_COUNT {
        names[step / LISTED_COUNT][step % LISTED_COUNT] =
            name_at(LISTED.rows[step % LISTED_COUNT].name.as_bytes(), WIDTHS[step / LISTED_COUNT]);
        step += 1;
    }
    names
};

static ROWS: [Row<Form, Details>; COUNT] = {
    let (mut rows, mut step) = ([LISTED.rows[0]; COUNT], 0);
    while step < 2 * LISTED_COUNT {
        let (width, index) = (WIDTHS[step / LISTED_COUNT], step % LISTED_COUNT);
        let listed = LISTED.rows[index];
        rows[index] = listed;
        let opcode = variant(listed.opcode, width);
        if opcode.0 != listed.opcode.0 {
            let (bytes, length) = &NAMES[width as usize][index];
            let Ok(name) = str::from_utf8(bytes.split_at(*length).0) else { panic!("a name is ASCII") };
            let declaration = listed.declaration.details.operation.at(width).declare(listed.form);
            rows[(opcode.0 - Opcode::FIRST_OF_TARGET) as usize] =
                declaration.row(opcode, name, variant(listed.family, width), listed.form);
        }
        step += 1;
    }
    rows
};

pub(in super::super) static TABLE: Table<Form, Details> = Table { rows: &ROWS };

pub(in super::super) static OPCODES: [OpcodeInfo; COUNT] = {
    let (mut all, mut index) = ([TABLE.info(Opcode(Opcode::FIRST_OF_TARGET)); COUNT], 0);
    while index < COUNT {
        all[index] = TABLE.info(ROWS[index].opcode);
        index += 1;
    }
    all
};

/// AVX's variant of a listed opcode. Any other opcode is its own.
pub(in super::super) const fn variant(opcode: Opcode, width: Width) -> Opcode {
    let index = opcode.0.wrapping_sub(Opcode::FIRST_OF_TARGET) as usize;
    if index < LISTED_COUNT { VARIANTS.0[width as usize][index] } else { opcode }
}

/// As LLVM has it: a `V` in front, and a `Y` after the capitals.
const fn name_at(listed: &[u8], width: Width) -> ([u8; NAME_BYTES], usize) {
    let (mut name, mut index, mut needs_mark) = ([b'V'; NAME_BYTES], 0, matches!(width, Width::Ymm));
    let mut length = (listed[0] != b'V' || listed[1] == b'_') as usize;
    while index < listed.len() || needs_mark {
        if needs_mark && (index == listed.len() || listed[index].is_ascii_lowercase()) {
            (name[length], needs_mark) = (b'Y', false);
        } else {
            name[length] = listed[index];
            index += 1;
        }
        length += 1;
    }
    (name, length)
}
