//! Loads, stores, addresses and atomic operations.

use clew_engine::generic::*;
use clew_engine::{Fault, Flags, Instruction, Opcode, Operand, Type};
use clew_machine::Selector;

use super::super::address::{Mode, TRANSFERS, access, indexed_access};
use super::super::opcodes::*;
use super::super::registers::core;
use super::integer::{self, Flexible};
use super::operands::{emit, finish, word};

/// `dmb ish`
const INNER_SHAREABLE: i64 = 11;

pub(super) fn load(selector: &mut Selector) {
    let ty = selector.ty();
    let address = Address::of(&selector.original);
    if is_misaligned_float(selector) {
        let words: Vec<Operand> = (0..i64::from(ty.bytes() / 4))
            .map(|index| {
                let word = selector.temporary(Type::I32);
                insert_access(selector, LDRi12, word, address.plus(4 * index));
                word
            })
            .collect();
        return finish(selector, if ty == Type::F64 { VMOVDRR } else { VMOVSR }, &words);
    }
    let opcode = match (selector.original.opcode, ty) {
        (G_SEXTLOAD, Type::I8) => LDRSB,
        (G_SEXTLOAD, Type::I16) => LDRSH,
        _ => TRANSFERS.load_of(ty),
    };
    let load = access_at(selector, opcode, selector.original.result(0), address);
    selector.finish_with(load);
}

pub(super) fn store(selector: &mut Selector) {
    let ty = selector.ty();
    let mut address = Address::of(&selector.original);
    let value = selector.input(4);
    let (opcode, register) = if is_misaligned_float(selector) || ty == Type::F32 && value.immediate().is_some() {
        if ty == Type::F64 {
            let low = float_word(selector, value, 0);
            insert_access(selector, STRi12, low, address);
            address = address.plus(4);
        }
        (STRi12, float_word(selector, value, i64::from(ty == Type::F64)))
    } else {
        (TRANSFERS.store_of(ty), selector.register(value, if ty.is_float() { ty } else { Type::I32 }))
    };
    let store = access_at(selector, opcode, register, address);
    selector.finish_with(store);
}

pub(super) fn address(selector: &mut Selector) {
    let address = Address::of(&selector.original);
    if !address.has_index() {
        return integer::add(selector, address.base, address.offset.into());
    }
    let sum = scaled_sum(selector, address);
    if address.offset == 0 { selector.finish_as(sum) } else { integer::add(selector, sum, address.offset.into()) }
}

/// Only core registers can be loaded and stored at any alignment.
fn is_misaligned_float(selector: &Selector) -> bool {
    selector.ty().is_float() && selector.original.alignment_log2 < 2
}

fn float_word(selector: &mut Selector, float: Operand, index: i64) -> Operand {
    match float {
        Operand::Immediate(bits) => word(selector, (bits >> (32 * index)).into()),
        _ => {
            let float = selector.register(float, selector.ty());
            let inputs = [float, index.into()];
            if index == 0 {
                emit(selector, VMOVRS, Type::I32, &inputs[..1])
            } else {
                emit(selector, VGETLNi32, Type::I32, &inputs)
            }
        }
    }
}

/// One of several accesses that stand for the original.
fn insert_access(selector: &mut Selector, opcode: Opcode, register: Operand, address: Address) {
    let access = access_at(selector, opcode, register, address);
    selector.insert(access.with_flags(selector.original.flags));
}

/// The access, with whatever its addressing mode lacks computed first.
fn access_at(selector: &mut Selector, opcode: Opcode, register: Operand, address: Address) -> Instruction {
    let mode = Mode::of(opcode).unwrap_or(Mode::Word);
    let mut base = address.base;
    let mut offset = address.offset;
    if address.has_index() {
        let takes_scale =
            mode == Mode::Word && address.scale.count_ones() == 1 || mode == Mode::Half && address.scale == 1;
        if takes_scale && offset == 0 {
            let [base, index] = [base, address.index].map(|operand| word(selector, operand));
            return indexed_access(opcode, register, base, index, address.scale.trailing_zeros());
        }
        base = scaled_sum(selector, address);
    }
    if let Some(frame @ Operand::Frame { .. }) = base.displaced(offset) {
        return access(opcode, register, frame, 0);
    }
    if !mode.reaches(offset) {
        base = selector.emit(G_ADD, Type::I32, &[base, std::mem::take(&mut offset).into()]);
    }
    access(opcode, register, word(selector, base), offset)
}

/// `base + index * scale`.
fn scaled_sum(selector: &mut Selector, address: Address) -> Operand {
    let [base, index] = [address.base, address.index].map(|operand| word(selector, operand));
    let scale = address.scale as u32;
    if !scale.is_power_of_two() {
        let factor = word(selector, address.scale.into());
        return emit(selector, MLA, Type::I32, &[index, factor, base]);
    }
    let sum = selector.temporary(Type::I32);
    selector.insert(Flexible::shifted(index, Shift::Left, scale.ilog2().into()).apply(ADDri, &[sum], base));
    sum
}

pub(super) fn atomic(selector: &mut Selector) -> Result<(), Fault> {
    let barrier = instruction(DMB, &[], &[INNER_SHAREABLE.into()]);
    let operation = match selector.original.opcode {
        G_FENCE if selector.ordering() == Ordering::Relaxed => instruction(COMPILER_BARRIER, &[], &[]),
        G_FENCE => barrier,
        G_PREFETCH => instruction(PLDi12, &[], &[word(selector, selector.input(0)), 0.into()]),
        _ => {
            selector.surround_with(barrier);
            atomic_access(selector).ok_or_else(|| selector.unsupported())?.with_flags(Flags::VOLATILE)
        }
    };
    selector.finish_with(operation);
    Ok(())
}

fn atomic_access(selector: &mut Selector) -> Option<Instruction> {
    let ty = selector.ty();
    let old = selector.original.result(0);
    let address = word(selector, selector.input(0));
    let size = i64::from(ty.bytes()).into();
    let old_pair = [0, 1].map(|half| Selector::pinned(selector.original.result(half.into()), core(half)));
    Some(match selector.original.opcode {
        G_ATOMIC_LOAD => access(TRANSFERS.load_of(ty), old, address, 0),
        G_ATOMIC_STORE => access(TRANSFERS.store_of(ty), word(selector, selector.input(1)), address, 0),
        G_ATOMIC_RMW => {
            let operand = selector.input(1);
            let addend = match AtomicOperation::of(selector.input(3))? {
                AtomicOperation::Exchange => {
                    return Some(instruction(ATOMIC_SWAP, &[old], &[address, word(selector, operand), size]));
                }
                AtomicOperation::Add => word(selector, operand),
                AtomicOperation::Subtract => selector.emit(G_SUB, Type::I32, &[0.into(), operand]),
                _ => return None,
            };
            instruction(ATOMIC_LOAD_ADD, &[old, selector.temporary(Type::I32)], &[address, addend, size])
        }
        G_ATOMIC_CMPXCHG => {
            let mask = clew_engine::zero_extend(-1, ty.bits()).into();
            let mut expected = word(selector, selector.input(1));
            if ty != Type::I32 {
                expected = selector.emit(G_AND, Type::I32, &[expected, mask]);
            }
            instruction(CMP_SWAP, &[old], &[address, expected, word(selector, selector.input(2)), size])
        }
        G_ATOMIC_LOAD_PAIR => instruction(ATOMIC_LOAD_64, &old_pair, &[address]),
        _ => {
            let [low, high] = [1, 2].map(|index| selector.input_register(index));
            let new = [2, 3].map(|number| selector.fixed(selector.input(usize::from(number) + 1), ty, core(number)));
            instruction(CMP_SWAP_64, &old_pair, &[address, low, high, new[0], new[1]])
        }
    })
}
