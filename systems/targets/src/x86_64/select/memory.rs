//! Addresses, loads, stores and atomic operations.

use clew_engine::generic::*;
use clew_engine::{Fault, Flags, Instruction, Opcode, Operand, Type, sign_extend};
use clew_machine::shared::reserved_units;
use clew_machine::{Legality, Selector};

use super::super::X86_64;
use super::super::address::{Memory, fits_32};

use super::super::opcodes::*;
use super::super::registers::{BASE_POINTER, RAX, RBX, RCX, RDI, RDX, RSI};
use super::{by_size, by_width};

const LOADS: [Opcode; 4] = [MOVZX32rm8, MOVZX32rm16, MOV32rm, MOV64rm];
const STORES: [Opcode; 4] = [MOV8mr, MOV16mr, MOV32mr, MOV64mr];
const EXCHANGES: [Opcode; 4] = [XCHG8rm, XCHG16rm, XCHG32rm, XCHG64rm];

/// The memory operand for an address, after computing whatever of it no operand can hold.
pub(super) fn memory(selector: &mut Selector, mut address: Address) -> Memory {
    let pointer = Type::I64;
    if address.has_index() {
        address.index = selector.register(address.index, pointer);
        if !matches!(address.scale, 1 | 2 | 4 | 8) {
            let scale = std::mem::replace(&mut address.scale, 1);
            address.index = selector.emit(G_MUL, pointer, &[address.index, scale.into()]);
        }
    }
    if address.base == Operand::Undefined || !X86_64.accepts_address(address, None, selector.subtarget) {
        address.base = selector.register(address.base, pointer);
        if !fits_32(address.offset) {
            let offset = std::mem::take(&mut address.offset);
            address.base = selector.emit(G_ADD, pointer, &[address.base, offset.into()]);
        }
    }
    let Address { base, index, scale, offset } = address;
    let indexed = |base, displacement| Memory { index, scale, displacement, ..Memory::at(base, 0) };
    match (base, base.displaced(offset)) {
        (Operand::Symbol { .. }, Some(symbol)) if address.has_index() && selector.subtarget.is_static => {
            indexed(Operand::None, symbol)
        }
        (Operand::Symbol { .. }, Some(symbol)) => Memory::relative(symbol),
        (_, Some(frame)) => indexed(frame, 0.into()),
        (Operand::Immediate(base), _) => indexed(Operand::None, base.wrapping_add(offset).into()),
        _ => indexed(base, offset.into()),
    }
}

/// Emits an instruction whose only input is a memory operand.
pub(super) fn compute_at(selector: &mut Selector, opcode: Opcode, ty: Type, memory: Memory) -> Operand {
    selector.emit(opcode, ty, &memory.operands())
}

/// Ends with an instruction whose only input is a memory operand.
pub(super) fn finish_at(selector: &mut Selector, opcode: Opcode, memory: Memory) {
    selector.finish(opcode, &memory.operands());
}

pub(super) fn address(selector: &mut Selector) {
    let mut address = Address::of(&selector.original);
    // Twice a register is shorter as a sum, which needs no 32-bit displacement.
    if let (Operand::Immediate(base), Operand::Value(_), 1 | 2) = (address.base, address.index, address.scale) {
        let index = if address.scale == 2 { address.index } else { Operand::None };
        address = Address { index, ..Address::at(address.index, address.offset.wrapping_add(base)) };
    }
    let memory = memory(selector, address);
    finish_at(selector, by_width(selector.ty(), [LEA64_32r, LEA64r]), memory);
}

pub(super) fn load(selector: &mut Selector) {
    let ty = selector.ty();
    let address = Address::of(&selector.original);
    let source = memory(selector, address);
    let opcode = match ty.bytes() {
        _ if selector.original.opcode == G_SEXTLOAD => match selector.result_type().bits() {
            ..=32 => by_size(ty, [MOVSX32rm8, MOVSX32rm16, MOV32rm, MOV64rm]),
            _ => by_size(ty, [MOVSX64rm8, MOVSX64rm16, MOVSX64rm32, MOV64rm]),
        },
        _ if ty.is_integer() => by_size(ty, LOADS),
        2 => {
            let bits = load_part(selector, MOVZX32rm16, Type::I32, source);
            return selector.finish(MOVDI2PDIrr, &[bits]);
        }
        4 => MOVSSrm,
        8 => MOVSDrm,
        10 => {
            let top = memory(selector, address.plus(8));
            let parts = [load_part(selector, MOVSDrm, ty, source), load_part(selector, MOVZX32rm16, Type::I32, top)];
            return selector.finish(PINSRWrri, &[parts[0], parts[1], 4.into()]);
        }
        32 => variant(MOVUPSrm, Width::Ymm),
        _ if selector.original.alignment_log2 >= 4 => MOVAPSrm,
        _ => MOVUPSrm,
    };
    finish_at(selector, opcode, source);
}

fn load_part(selector: &mut Selector, opcode: Opcode, ty: Type, source: Memory) -> Operand {
    let part = selector.temporary(ty);
    selector.insert(source.instruction(opcode, &[part], &[], &[]).with_flags(selector.original.flags));
    part
}

pub(super) fn store(selector: &mut Selector) {
    let ty = selector.ty();
    let address = Address::of(&selector.original);
    let value = selector.input(4);
    let is_scalar_constant = value.immediate().is_some() && !ty.is_vector() && ty.bits() <= 64;
    let (opcode, value) = match ty.bytes() {
        4 | 8
            if selector.subtarget.features.contains(clew_machine::features::Features::MOVBE)
                && let Some(swap) =
                    selector.sole_producer(value, G_BSWAP).filter(|swap| swap.ty == ty && ty.is_integer()) =>
        {
            let source = swap.input(0);
            (by_width(ty, [MOVBE32mr, MOVBE64mr]), selector.register(source, ty))
        }
        _ if ty.is_integer() || is_scalar_constant => with_source(selector, STORES, value),
        2 => {
            let value = selector.register(value, ty);
            (MOV16mr, selector.emit(MOVPDI2DIrr, Type::I32, &[value]))
        }
        4 => (MOVSSmr, selector.register(value, ty)),
        8 => (MOVSDmr, selector.register(value, ty)),
        10 => {
            let value = selector.register(value, ty);
            let top = selector.emit(PEXTRWrri, Type::I32, &[value, 4.into()]);
            let store = memory(selector, address.plus(8)).instruction(MOV16mr, &[], &[], &[top]);
            selector.insert(store.with_flags(selector.original.flags));
            (MOVSDmr, value)
        }
        32 => (variant(MOVUPSmr, Width::Ymm), selector.register(value, ty)),
        _ if selector.original.alignment_log2 >= 4 => (MOVAPSmr, selector.register(value, ty)),
        _ => (MOVUPSmr, selector.register(value, ty)),
    };
    let destination = memory(selector, address);
    selector.finish_with(destination.instruction(opcode, &[], &[], &[value]));
}

/// One of the opcodes that write a register to memory, or its sibling that takes `source` as an immediate.
fn with_source(selector: &mut Selector, opcodes: [Opcode; 4], source: Operand) -> (Opcode, Operand) {
    let ty = selector.ty().as_integer();
    let opcode = by_size(ty, opcodes);
    let immediate = source.immediate().map(|value| sign_extend(value, ty.bits()));
    match (immediate, TABLE.sibling(opcode, Form::MI)) {
        (Some(value), Some(opcode)) if fits_32(value) => (opcode, value.into()),
        _ => (opcode, selector.register(source, ty)),
    }
}

/// Plain loads acquire and plain stores release, so those only need keeping in their place.
pub(super) fn atomic(selector: &mut Selector) -> Result<(), Fault> {
    let is_sequential = |ordering| Ordering::of(ordering) == Some(Ordering::SequentiallyConsistent);
    let ty = selector.ty();
    let result = selector.original.result(0);
    if selector.original.opcode == G_FENCE {
        selector.finish(if is_sequential(selector.input(0)) { MFENCE } else { MEMBARRIER }, &[]);
        return Ok(());
    }
    let place = memory(selector, Address::at(selector.input(0), 0));
    let instruction = match selector.original.opcode {
        G_ATOMIC_LOAD => place.instruction(by_size(ty, LOADS), &[result], &[], &[]).with_flags(Flags::VOLATILE),
        G_ATOMIC_STORE if is_sequential(selector.input(2)) => {
            place.instruction(by_size(ty, EXCHANGES), &[selector.temporary(ty)], &[selector.input_register(1)], &[])
        }
        G_ATOMIC_STORE => {
            let (opcode, value) = with_source(selector, STORES, selector.input(1));
            place.instruction(opcode, &[], &[], &[value]).with_flags(Flags::VOLATILE)
        }
        G_ATOMIC_RMW => read_modify_write(selector, place).ok_or_else(|| selector.unsupported())?,
        G_ATOMIC_CMPXCHG => {
            let accumulator = RAX.view(ty.bytes().max(4) as u8);
            let inputs = [selector.input_register(2), selector.fixed(selector.input(1), ty, accumulator)];
            let opcode = by_size(ty, [LCMPXCHG8, LCMPXCHG16, LCMPXCHG32, LCMPXCHG64]);
            place.instruction(opcode, &[Selector::pinned(result, accumulator)], &[], &inputs)
        }
        _ => {
            let locality = selector.input(2).immediate().unwrap_or(3).clamp(0, 3) as usize;
            place.instruction([PREFETCHNTA, PREFETCHT2, PREFETCHT1, PREFETCHT0][locality], &[], &[], &[])
        }
    };
    selector.finish_with(instruction);
    Ok(())
}

/// One aligned load into an xmm register, whose halves are then taken out.
pub(super) fn load_pair(selector: &mut Selector) {
    let pair = Type::I64.vector(2);
    let place = memory(selector, Address::at(selector.input(0), 0));
    let whole = selector.temporary(pair);
    selector.insert(place.instruction(MOVAPSrm, &[whole], &[], &[]).with_flags(Flags::VOLATILE));
    selector.effect(MEMBARRIER, &[]);
    let upper = selector.emit(PSHUFDri, pair, &[whole, 0b1110_1110.into()]);
    let [low, high] = [0, 1].map(|index| selector.original.result(index));
    selector.function.after(selector.entity).emit(Instruction::new(MOVPQIto64rr, &[high], &[upper]));
    selector.finish_with(Instruction::new(MOVPQIto64rr, &[low], &[whole]));
}

pub(super) fn compare_exchange_pair(selector: &mut Selector) {
    let has_base_pointer = reserved_units(selector.function, selector.subtarget).contains(BASE_POINTER.unit);
    let units = [RAX, RDX, if has_base_pointer { RSI } else { RBX }, RCX];
    let inputs = [0, 1, 2, 3].map(|index| selector.fixed(selector.input(1 + index), Type::I64, units[index].view(8)));
    let results = [0, 1].map(|index| Selector::pinned(selector.original.result(index), units[index].view(8)));
    let exchange = if has_base_pointer {
        let mut exchange = Instruction::new(LCMPXCHG16B_SAVE_RBX, &results, &inputs);
        exchange.push_input(selector.fixed(selector.input(0), Type::I64, RDI.view(8)));
        exchange
    } else {
        memory(selector, Address::at(selector.input(0), 0)).instruction(LCMPXCHG16B, &results, &[], &inputs)
    };
    selector.finish_with(exchange);
}

fn read_modify_write(selector: &mut Selector, place: Memory) -> Option<Instruction> {
    let ty = selector.ty();
    let old = selector.original.value()?;
    let operation = AtomicOperation::of(selector.input(3))?;
    let operand = match (operation, selector.input(1)) {
        (AtomicOperation::Subtract, Operand::Immediate(value)) => value.wrapping_neg().into(),
        (AtomicOperation::Subtract, operand) => selector.emit(G_SUB, ty, &[0.into(), operand]),
        (_, operand) => operand,
    };
    let (with_old, without_old) = match operation {
        AtomicOperation::Exchange => (Some(EXCHANGES), None),
        AtomicOperation::Add | AtomicOperation::Subtract => {
            (Some([LXADD8, LXADD16, LXADD32, LXADD64]), Some([LOCK_ADD8mr, LOCK_ADD16mr, LOCK_ADD32mr, LOCK_ADD64mr]))
        }
        AtomicOperation::And => (None, Some([LOCK_AND8mr, LOCK_AND16mr, LOCK_AND32mr, LOCK_AND64mr])),
        AtomicOperation::Or => (None, Some([LOCK_OR8mr, LOCK_OR16mr, LOCK_OR32mr, LOCK_OR64mr])),
        AtomicOperation::Xor => (None, Some([LOCK_XOR8mr, LOCK_XOR16mr, LOCK_XOR32mr, LOCK_XOR64mr])),
        _ => return None,
    };
    if let Some(opcodes) = without_old.filter(|_| selector.function.use_count(old) == 0) {
        let (opcode, operand) = with_source(selector, opcodes, operand);
        return Some(place.instruction(opcode, &[], &[], &[operand]));
    }
    let opcode = by_size(ty, with_old?);
    Some(place.instruction(opcode, &[old.into()], &[selector.register(operand, ty)], &[]))
}
