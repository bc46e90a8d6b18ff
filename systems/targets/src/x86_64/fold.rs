//! Memory operands: a load folded into its user, and a load, an operation and a store folded into one.

use clew_engine::{Effects, Flags, Instruction, Opcode, Operand, sign_extend, zero_extend};
use clew_machine::Folding;

use super::X86_64;
use super::address::Memory;
use super::moves::transfer;
use super::opcodes::*;

impl Folding for X86_64 {
    fn fold_load(&self, user: &Instruction, input: usize, load: &Instruction) -> Option<Instruction> {
        if load.flags.contains(Flags::VOLATILE) {
            return None;
        }
        let (Form::RM, bytes) = transfer(load)? else { return None };
        let memory = Memory::of(load, 0)?;
        let is_aligned = load.opcode != MOVUPSrm || operation(user.opcode)?.vex == Vex::Always;
        if let (BSWAP32r_MOVBE, 4) | (BSWAP64r_MOVBE, 8) = (user.opcode, bytes) {
            let opcode = if bytes == 4 { MOVBE32rm } else { MOVBE64rm };
            return user.input(0).value().map(|_| memory.instruction(opcode, user.results(), &[], &[]).like(user));
        }
        let fold = |user: &Instruction, input: usize| {
            let opcode = memory_form(user.opcode, input)?;
            let read = operation(opcode)?.memory_bytes;
            let (before, [_, after @ ..]) = user.inputs().split_at_checked(input)? else { return None };
            (read <= bytes && (read < 16 || is_aligned))
                .then(|| memory.instruction(opcode, user.results(), before, after))
        };
        let mut folded = fold_mask_test(user, memory, bytes)
            .or_else(|| fold(user, input))
            .or_else(|| fold(&commuted(user)?, 1usize.checked_sub(input)?))?;
        folded.flags = user.flags;
        folded.slot = load.slot;
        Some(folded)
    }

    /// A scalar in an xmm register has too small a slot for an operation on the whole register.
    fn accepts_slot(&self, user: &Instruction, input: usize) -> bool {
        memory_form(user.opcode, input).and_then(operation).is_some_and(|operation| operation.memory_bytes <= 8)
    }

    fn fold_update(
        &self,
        load: &Instruction,
        (update, input): (&Instruction, usize),
        store: &Instruction,
    ) -> Option<Instruction> {
        let ((Form::RM, loaded), (Form::MR, bytes)) = (transfer(load)?, transfer(store)?) else { return None };
        let memory = Memory::of(store, 0)?;
        let row = TABLE.row(update.opcode)?;
        let operation = &row.declaration.details.operation;
        let is_first = input == 0 || input == 1 && row.declaration.effects.contains(Effects::COMMUTATIVE);
        let is_same_memory = Memory::of(load, 0)? == memory && loaded == bytes;
        let is_volatile = (load.flags | store.flags).contains(Flags::VOLATILE);
        if !is_first || !is_same_memory || is_volatile || operation.access != Access::Update {
            return None;
        }
        let family = if bytes == operation.size { update.opcode } else { narrowed(row.family, bytes, operation.size)? };
        let (form, rest) = match (row.form, update.input(1 - input)) {
            (Form::RR, source) => (Form::MR, &[source][..]),
            (Form::RI, Operand::Immediate(value)) => (Form::MI, &[sign_extend(value, u32::from(bytes) * 8).into()][..]),
            (Form::R, _) => (Form::M, &update.inputs()[1..]),
            _ => return None,
        };
        Some(memory.instruction(TABLE.sibling(family, form)?, &[], &[], rest).like(store))
    }
}

/// The opcode that reads memory in place of the register at one input.
fn memory_form(opcode: Opcode, input: usize) -> Option<Opcode> {
    let row = TABLE.row(opcode)?;
    let operation = &row.declaration.details.operation;
    let form = match (row.form, operation.access, input) {
        // The epilogue may restore the registers of the address.
        _ if row.declaration.effects.contains(Effects::RETURN) => return None,
        (Form::RR, ..) if input == operation.second_input() => Form::RM,
        (Form::RR, Access::Read, 0) => Form::MR,
        (Form::RI, Access::Read, 0) => Form::MI,
        (Form::R, Access::Read, 0) => Form::M,
        _ => return None,
    };
    TABLE.sibling(opcode, form)
}

/// The same operation with its first two inputs exchanged. Once allocated, the first is tied to the result.
fn commuted(instruction: &Instruction) -> Option<Instruction> {
    if instruction.input(0).value().is_none() || instruction.input(1).value().is_none() {
        return None;
    }
    let mut commuted = instruction.clone();
    if let CMOV32rr | CMOV64rr = instruction.opcode {
        commuted.inputs_mut()[2] = FlagTest::of(instruction.input(2))?.inverse().into();
    } else if !instruction.opcode.info(&OPCODES).effects.contains(Effects::COMMUTATIVE) {
        return None;
    }
    commuted.inputs_mut().swap(0, 1);
    Some(commuted)
}

/// Tests only the byte or two that a mask covers. Nothing but the zero flag is read after a test of a mask.
fn fold_mask_test(user: &Instruction, memory: Memory, bytes: u8) -> Option<Instruction> {
    let (TEST32ri | TEST64ri32, Operand::Immediate(mask)) = (user.opcode, user.input(1)) else { return None };
    let mask = zero_extend(mask, u32::from(operation(user.opcode)?.size) * 8) as u64;
    let lowest = mask.trailing_zeros() / 8;
    let highest = mask.checked_ilog2()? / 8;
    let (opcode, bits) = match highest - lowest {
        _ if highest >= bytes.into() => return None,
        0 => (TEST8mi, 8),
        1 if bytes == 2 => (TEST16mi, 16),
        _ => return None,
    };
    let mask = sign_extend((mask >> (lowest * 8)) as i64, bits);
    Some(memory.plus(lowest.into())?.instruction(opcode, &[], &[], &[mask.into()]))
}

/// The family that does the same on fewer bytes, for an operation whose low bits depend on no higher ones.
fn narrowed(family: Opcode, bytes: u8, size: u8) -> Option<Opcode> {
    const BY_SIZE: [[Opcode; 4]; 5] = [
        [ADD8mr, ADD16mr, ADD32rr, ADD64rr],
        [SUB8mr, SUB16mr, SUB32rr, SUB64rr],
        [AND8mr, AND16mr, AND32rr, AND64rr],
        [OR8mr, OR16mr, OR32rr, OR64rr],
        [XOR8mr, XOR16mr, XOR32rr, XOR64rr],
    ];
    let families = BY_SIZE.iter().find(|families| families.contains(&family))?;
    (bytes < size).then(|| families[bytes.ilog2() as usize])
}
