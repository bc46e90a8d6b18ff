//! Only loads and stores reach memory, so nothing folds into an operation; but two of them can be one.

use clew_engine::{Instruction, Operand};
use clew_machine::Folding;

use super::AArch64;
use super::address::{Memory, with_offset};
use super::opcodes::{Form, TABLE};

impl Folding for AArch64 {
    fn pairs_accesses(&self) -> bool {
        true
    }

    fn pair(&self, first: &Instruction, second: &Instruction) -> Option<Instruction> {
        let row = TABLE.row(first.opcode)?;
        let other = TABLE.row(second.opcode)?;
        if row.family != other.family || row.form == Form::Pair || other.form == Form::Pair {
            return None;
        }
        let mut accesses = [(place(first)?, first), (place(second)?, second)];
        accesses.sort_by_key(|((_, offset), _)| *offset);
        let [((base, offset), low), (above, high)] = accesses;
        if above != (base, offset + i64::from(row.declaration.details.memory_bytes)) {
            return None;
        }
        let opcode = TABLE.sibling(first.opcode, Form::Pair)?;
        let (base, held) = match base.displaced(offset) {
            Some(object) => (object, 0),
            None => with_offset(opcode, offset).map(|(_, held)| (base, held))?,
        };
        let operands = [low.operands()[0], high.operands()[0], base, held.into()];
        let (results, inputs) = operands.split_at_checked(2 * first.results().len())?;
        Some(Instruction::new(opcode, results, inputs))
    }
}

/// A register or the start of a frame object, and the distance from it.
fn place(access: &Instruction) -> Option<(Operand, i64)> {
    let Memory { base, offset, .. } = Memory::of(access)?;
    Some(match base {
        Operand::Frame { slot, offset: start } => (Operand::frame(slot), offset + i64::from(start)),
        _ => (base, offset),
    })
}
