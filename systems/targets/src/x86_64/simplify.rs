//! Peepholes that need to know the registers, or whether the flags are live.

use clew_engine::{Effects, Entity, Flags, Function, Instruction, Opcode, Operand, Register};
use clew_machine::shared::flag_writer;
use clew_machine::{Flagging, StatusFlags};

use super::X86_64;
use super::address::{Memory, fits_32};
use super::opcodes::*;
use super::registers::{RIP, RSP};

pub(super) fn simplify(function: &mut Function, entity: Entity, live_flags: StatusFlags) {
    let flags_are_live = !live_flags.is_empty();
    let instruction = function.instruction(entity);
    let Some(row) = TABLE.row(instruction.opcode) else { return };
    if instruction.flags.intersects(Flags::FRAME_SETUP | Flags::FRAME_DESTROY) {
        return;
    }
    let better = match row.family {
        CMP8rr | CMP16rr | CMP32rr | CMP64rr | TEST8rr | TEST16rr | TEST32rr | TEST64rr | UCOMISSrr | UCOMISDrr => {
            return simplify_comparison(function, entity, live_flags);
        }
        CVTSI2SSrr | CVTSI642SSrr | CVTSI2SDrr | CVTSI642SDrr | CVTSS2SDrr | CVTSD2SSrr | SQRTSSr | SQRTSDr
        | ROUNDSSri | ROUNDSDri => {
            return break_dependency(function, entity);
        }
        LEA64r | LEA64_32r => without_address(instruction, flags_are_live),
        _ if flags_are_live => shorter_addition(instruction).filter(|shorter| agree(instruction, shorter, live_flags)),
        MOV32ri if instruction.input(0) == Operand::Immediate(0) => {
            Some(Instruction::new(MOV32r0, instruction.results(), &[]))
        }
        ADD32rr | ADD64rr if let Some((copy, sum)) = sum_of_copy(function, entity) => {
            function.replace_equivalent(entity, sum);
            return function.erase(copy);
        }
        _ => shorter_addition(instruction),
    };
    if let Some(better) = better {
        replace(function, entity, better);
    }
}

fn replace(function: &mut Function, entity: Entity, better: Instruction) {
    let better = better.like(function.instruction(entity));
    function.replace_equivalent(entity, better);
}

/// The copy before an addition, and the `lea` that does the work of both.
fn sum_of_copy(function: &Function, entity: Entity) -> Option<(Entity, Instruction)> {
    let addition = function.instruction(entity);
    let previous = function.previous(entity)?;
    let copy = function.instruction(previous);
    let sum = addition.result(0).register()?;
    let copied = copy.result(0).register()?;
    if !matches!(copy.opcode, MOV32rr | MOV64rr) || copied.unit != sum.unit || copied.bytes < sum.bytes {
        return None;
    }
    let base = copy.input(0).register()?.unit.view(8).into();
    let memory = match (addition.opcode, addition.input(1)) {
        (ADD32ri | ADD64ri32, Operand::Immediate(offset)) if fits_32(offset) => Memory::at(base, offset),
        (ADD32rr | ADD64rr, Operand::Register(other)) => {
            let index = if other.unit == sum.unit { base } else { other.unit.view(8).into() };
            Memory { index, ..Memory::at(base, 0) }
        }
        _ => return None,
    };
    let opcode = if sum.bytes == 8 { LEA64r } else { LEA64_32r };
    let lea = memory.instruction(opcode, addition.results(), &[], &[]).like(addition);
    (memory.index != RSP.view(8).into()).then_some((previous, lea))
}

/// The copy, addition or shift that an address computation amounts to.
fn without_address(lea: &Instruction, flags_are_live: bool) -> Option<Instruction> {
    let memory = Memory::of(lea, 0)?;
    let result = lea.result(0).register()?;
    let sized = |opcodes: [Opcode; 2]| opcodes[usize::from(result.bytes == 8)];
    let narrow = |operand: Operand| match operand {
        Operand::None => Some(None),
        Operand::Register(register) if register != RIP => Some(Some(register.unit.view(result.bytes))),
        _ => None,
    };
    let update = |opcodes, source: Operand| Instruction::new(sized(opcodes), lea.results(), &[result.into(), source]);
    match (narrow(memory.base)?, narrow(memory.index)?, memory.scale, memory.displacement.immediate()?) {
        (Some(base), None, _, 0) => Some(Instruction::new(sized([MOV32rr, MOV64rr]), lea.results(), &[base.into()])),
        _ if flags_are_live => None,
        (Some(base), None, _, offset) if base == result => {
            let addition = update([ADD32ri, ADD64ri32], offset.into());
            shorter_addition(&addition).or(Some(addition))
        }
        (Some(base), Some(index), 1, 0) if base == result => Some(update([ADD32rr, ADD64rr], index.into())),
        (Some(base), Some(index), 1, 0) if index == result => Some(update([ADD32rr, ADD64rr], base.into())),
        (None, Some(index), scale, 0) if index == result => {
            Some(update([SHL32ri, SHL64ri], i64::from(scale.checked_ilog2()?).into()))
        }
        _ => None,
    }
}

/// An addition of 1, -1 or 128 in fewer bytes. It sets the zero and sign flags as before, but not the carry.
fn shorter_addition(addition: &Instruction) -> Option<Instruction> {
    let [increment, decrement, subtract] = match addition.opcode {
        ADD32ri => [INC32r, DEC32r, SUB32ri],
        ADD64ri32 => [INC64r, DEC64r, SUB64ri32],
        ADD8mi => [INC8m, DEC8m, SUB8mi],
        ADD16mi => [INC16m, DEC16m, SUB16mi],
        ADD32mi => [INC32m, DEC32m, SUB32mi],
        ADD64mi32 => [INC64m, DEC64m, SUB64mi32],
        _ => return None,
    };
    let (amount, updated) = addition.inputs().split_last()?;
    let shorter = |opcode| Instruction::new(opcode, addition.results(), updated);
    match amount.immediate()? {
        1 => Some(shorter(increment)),
        -1 => Some(shorter(decrement)),
        128 => {
            let mut subtraction = shorter(subtract);
            subtraction.push_input((-128).into());
            Some(subtraction)
        }
        _ => None,
    }
}

/// These write only the low lane, and so would wait for whatever last wrote the register.
fn break_dependency(function: &mut Function, entity: Entity) {
    let instruction = function.instruction(entity);
    let clear = Instruction::new(V_SET0, instruction.results(), &[]);
    let is_cleared = function.previous(entity).is_some_and(|previous| *function.instruction(previous) == clear);
    if !is_cleared && (instruction.read_units() & instruction.written_units()).is_empty() {
        function.before(entity).emit(clear);
    }
}

fn simplify_comparison(function: &mut Function, entity: Entity, live_flags: StatusFlags) {
    let comparison = function.instruction(entity);
    let tested = tested_register(comparison);
    if let Some(writer) = flag_writer(function, entity) {
        let earlier = function.instruction(writer);
        let is_repeat = earlier == comparison && !function.effects_of(comparison).contains(Effects::LOAD);
        let has_tested_it = tested.is_some_and(|tested| earlier.result(0) == tested.into());
        if is_repeat || has_tested_it && agree(earlier, comparison, live_flags) {
            return function.erase(entity);
        }
    }
    if let Some(tested) = tested {
        let opcode = [TEST8rr, TEST16rr, TEST32rr, TEST64rr][tested.bytes.ilog2() as usize & 3];
        replace(function, entity, Instruction::new(opcode, &[], &[tested.into(); 2]));
    }
}

/// The register that is compared with zero. Selection leaves that a `cmp`, into which a load can be folded.
fn tested_register(comparison: &Instruction) -> Option<Register> {
    match (comparison.opcode, comparison.input(1)) {
        (CMP8ri | CMP16ri | CMP32ri | CMP64ri32, Operand::Immediate(0)) => comparison.input(0).register(),
        _ => None,
    }
}

/// Whether two instructions with the same result leave the same in those flags.
fn agree(first: &Instruction, second: &Instruction, flags: StatusFlags) -> bool {
    X86_64.flags_written(first).agreement(X86_64.flags_written(second)).contains(flags)
}
