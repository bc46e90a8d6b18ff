//! The regularities of the instruction set, from which the table's lines are made. Sizes are in bytes.

use clew_engine::Effects;
use clew_machine::features::Features;

use super::computes;
use super::operation::Access::{self, *};
use super::operation::{Growth, Immediate, Layout, Operation, Vex};

/// The prefixes that make an SSE code work on packed singles, packed doubles or integers, one single, one double.
pub(super) const PS: u8 = 0;
pub(super) const PD: u8 = 0x66;
pub(super) const SS: u8 = 0xF3;
pub(super) const SD: u8 = 0xF2;
const LOCK: u8 = 0xF0;

pub(super) const TAIL_CALL: Effects = Effects::CALL.union(Effects::RETURN).union(Effects::BARRIER);

/// A 64-bit operation takes a sign-extended 32-bit immediate.
const fn immediate_bytes(size: u8) -> u8 {
    if size == 8 { 4 } else { size }
}

pub(super) const fn mov(size: u8) -> Operation {
    let operation = Operation::general(Write, size).load(0x8B).store(0x89).digit(0xC7, 0);
    operation.immediate(Immediate::Bytes(immediate_bytes(size))).transfer().computes(computes::copy)
}

pub(super) const fn move_immediate(size: u8, bytes: u8, layout: Layout) -> Operation {
    let operation = Operation::general(Write, size).layout(layout).immediate(Immediate::Bytes(bytes));
    operation.constant().computes(computes::constant)
}

pub(super) const fn extend(size: u8, from: u8, code: u16) -> Operation {
    Operation::general(Write, size).registers(size, from).memory(from).load(code).transfer()
}

pub(super) const fn lea(size: u8) -> Operation {
    Operation::general(Write, size).load(0x8D).constant().computes(computes::address)
}

/// One of the eight operations that share their encodings.
const fn arithmetic(access: Access, digit: u8, size: u8) -> Operation {
    let code = digit * 8;
    let immediate = if size == 1 { Immediate::Bytes(1) } else { Immediate::Shrinking(immediate_bytes(size)) };
    let operation = Operation::general(access, size).store(code as u16 + 1).load(code as u16 + 3).digit(0x81, digit);
    operation.accumulator(code + 5).immediate(immediate).writes_flags()
}

pub(super) const fn add(size: u8) -> Operation {
    arithmetic(Update, 0, size).commutative().computes(computes::add)
}

pub(super) const fn or(size: u8) -> Operation {
    arithmetic(Update, 1, size).commutative().computes(computes::or)
}

pub(super) const fn and(size: u8) -> Operation {
    arithmetic(Update, 4, size).commutative().computes(computes::and)
}

pub(super) const fn sub(size: u8) -> Operation {
    arithmetic(Update, 5, size).computes(computes::subtract)
}

pub(super) const fn xor(size: u8) -> Operation {
    arithmetic(Update, 6, size).commutative().computes(computes::xor)
}

pub(super) const fn with_carry(digit: u8, size: u8) -> Operation {
    arithmetic(Update, digit, size).with(Effects::READS_FLAGS)
}

pub(super) const fn cmp(size: u8) -> Operation {
    arithmetic(Read, 7, size)
}

pub(super) const fn test(size: u8) -> Operation {
    let operation = Operation::general(Read, size).store(0x85).digit(0xF7, 0).accumulator(0xA9);
    operation.immediate(Immediate::Bytes(immediate_bytes(size))).commutative().writes_flags()
}

pub(super) const fn bit_test(size: u8) -> Operation {
    Operation::general(Read, size).store(0x0FA3).digit(0x0FBA, 4).immediate(Immediate::Bytes(1)).writes_flags()
}

pub(super) const fn bit_count(size: u8, code: u16) -> Operation {
    Operation::general(Write, size).prefix(SS).load(code).writes_flags()
}

pub(super) const fn unary(size: u8, code: u16, digit: u8) -> Operation {
    Operation::general(Update, size).digit(code, digit)
}

pub(super) const fn inc(size: u8) -> Operation {
    unary(size, 0xFF, 0).writes_flags().computes(computes::increment)
}

pub(super) const fn dec(size: u8) -> Operation {
    unary(size, 0xFF, 1).writes_flags().computes(computes::decrement)
}

pub(super) const fn binary(size: u8, code: u16) -> Operation {
    Operation::general(Update, size).load(code)
}

pub(super) const fn multiply_immediate(size: u8) -> Operation {
    let operation = Operation::general(Write, size).load(0x69).trailing(Immediate::Shrinking(4));
    operation.writes_flags().computes(computes::multiply)
}

/// A multiplication or division that works on `rdx:rax`.
pub(super) const fn double_width(size: u8, digit: u8) -> Operation {
    Operation::general(Read, size).digit(0xF7, digit).writes_flags()
}

pub(super) const fn shift(size: u8, digit: u8) -> Operation {
    unary(size, 0xC1, digit).immediate(Immediate::Count).writes_flags()
}

pub(super) const fn shift_by_cl(size: u8, digit: u8) -> Operation {
    unary(size, 0xD3, digit).writes_flags()
}

pub(super) const fn double_shift(size: u8, code: u16) -> Operation {
    Operation::general(Update, size).store(code).writes_flags()
}

pub(super) const fn conditional(operation: Operation) -> Operation {
    operation.trailing(Immediate::Condition).with(Effects::READS_FLAGS)
}

pub(super) const fn atomic(operation: Operation) -> Operation {
    operation.with(Effects::LOAD.union(Effects::STORE).union(Effects::SIDE_EFFECT))
}

pub(super) const fn locked(operation: Operation) -> Operation {
    atomic(operation).prefix(LOCK).writes_flags()
}

pub(super) const fn compare_exchange(size: u8) -> Operation {
    locked(Operation::general(Update, size).store(0x0FB1))
}

/// An instruction that names no register.
pub(super) const fn bare(layout: Layout, effects: Effects) -> Operation {
    Operation::of_one_size(Read, 8).layout(layout).with(effects)
}

/// An instruction that names no register, and that must stay as it is.
pub(super) const fn system(code: u16) -> Operation {
    bare(Layout::Alone(code), Effects::SIDE_EFFECT).writes_flags()
}

/// A call or jump to a symbol.
pub(super) const fn direct(code: u16, effects: Effects) -> Operation {
    bare(Layout::Alone(code), effects).immediate(Immediate::Relative)
}

/// A call or jump through a register or memory.
pub(super) const fn indirect(digit: u8, effects: Effects) -> Operation {
    bare(Layout::Digit(0xFF, digit), effects)
}

pub(super) const fn prefetch(digit: u8) -> Operation {
    bare(Layout::Digit(0x0F18, digit), Effects::SIDE_EFFECT)
}

/// The x87 stack is no operand, so its instructions all keep their order.
pub(super) const fn x87(access: Access, code: u16, digit: u8) -> Operation {
    Operation::of_one_size(access, 10).digit(code, digit).with(Effects::SIDE_EFFECT).needs(Features::X87)
}

/// An operation on the top of the x87 stack alone.
pub(super) const fn x87_unary(code: u8) -> Operation {
    bare(Layout::Alone(0xD9), Effects::SIDE_EFFECT).immediate(Immediate::Suffix(code)).needs(Features::X87)
}

const fn xmm(access: Access, prefix: u8) -> Operation {
    let memory_bytes = match prefix {
        SS => 4,
        SD => 8,
        _ => 16,
    };
    let growth = if memory_bytes == 16 { Growth::Everything } else { Growth::Nothing };
    Operation::of_one_size(access, 16).prefix(prefix).memory(memory_bytes).vex(Vex::Optional).growing(growth)
}

/// An operation on all 16 bytes, whatever its prefix says.
pub(super) const fn packed(operation: Operation) -> Operation {
    operation.memory(16).growing(Growth::Everything)
}

/// An operation that has no variant on 32 bytes.
pub(super) const fn short(operation: Operation) -> Operation {
    operation.growing(Growth::Nothing)
}

/// A conversion of that many bytes to 16.
pub(super) const fn widening(operation: Operation, bytes: u8) -> Operation {
    operation.memory(bytes).growing(Growth::Widening)
}

pub(super) const fn extend_lanes(code: u16, bytes: u8) -> Operation {
    widening(later(Features::SSE4_1, Write, PD, code), bytes)
}

/// An operation that came with AVX or after it.
pub(super) const fn avx(extension: Features, access: Access, code: u16) -> Operation {
    later(extension, access, PD, code).vex(Vex::Always)
}

/// One that works on 32 bytes only.
pub(super) const fn across_halves(extension: Features, access: Access, code: u16) -> Operation {
    short(avx(extension, access, code)).registers(32, 32).memory(32)
}

pub(super) const fn broadcast(code: u16, bytes: u8) -> Operation {
    avx(Features::AVX2, Write, code).memory(bytes).growing(Growth::FirstOperand)
}

/// A fused multiply-add on that many bytes.
pub(super) const fn fused(code: u16, bytes: u8) -> Operation {
    let operation = avx(Features::FMA, Update, code).accumulating().memory(bytes);
    if bytes == 16 { operation } else { short(operation) }
}

/// An operation of BMI on general registers.
pub(super) const fn bits(extension: Features, size: u8, prefix: u8, code: u16) -> Operation {
    binary(size, code).prefix(prefix).vex(Vex::Always).needs(extension)
}

pub(super) const fn lowest_bit(size: u8, digit: u8) -> Operation {
    unary(size, 0x38F3, digit).vex(Vex::Always).needs(Features::BMI).writes_flags()
}

pub(super) const fn rotate_apart(size: u8) -> Operation {
    with_byte(Operation::general(Write, size).prefix(SD).load(0x3AF0)).vex(Vex::Always).needs(Features::BMI2)
}

pub(super) const fn move_swapped(size: u8) -> Operation {
    Operation::general(Write, size).load(0x38F0).store(0x38F1).needs(Features::MOVBE)
}

/// An SSE operation that combines its second operand into its first.
pub(super) const fn sse(prefix: u8, code: u8) -> Operation {
    xmm(Update, prefix).load(0x0F00 | code as u16)
}

/// An SSE operation that sets its first operand from its second.
pub(super) const fn sse_unary(prefix: u8, code: u8) -> Operation {
    xmm(Write, prefix).load(0x0F00 | code as u16)
}

pub(super) const fn sse_move(prefix: u8, code: u8) -> Operation {
    sse_unary(prefix, code).store(0x0F01 + code as u16).transfer()
}

/// An operation of a later extension, whose code follows two escape bytes.
pub(super) const fn later(extension: Features, access: Access, prefix: u8, code: u16) -> Operation {
    xmm(access, prefix).load(code).needs(extension)
}

/// A step of a CRC over that many bytes.
pub(super) const fn checksum(size: u8) -> Operation {
    binary(size, 0x38F1).prefix(SD).registers(if size == 8 { 8 } else { 4 }, size).needs(Features::SSE4_2)
}

pub(super) const fn sse_compare(prefix: u8, bytes: u8) -> Operation {
    short(xmm(Read, prefix)).load(0x0F2E).memory(bytes).writes_flags()
}

pub(super) const fn sse_shift(code: u8, digit: u8) -> Operation {
    xmm(Update, PD).digit(0x0F00 | code as u16, digit).immediate(Immediate::Bytes(1)).growing(Growth::FirstOperand)
}

pub(super) const fn with_byte(operation: Operation) -> Operation {
    operation.trailing(Immediate::Bytes(1))
}

/// From a general register of that size to an xmm register.
pub(super) const fn from_general(prefix: u8, code: u16, size: u8) -> Operation {
    Operation::general(Write, size).prefix(prefix).registers(16, size).load(code).vex(Vex::Optional)
}

/// From an xmm register to a general register of that size.
pub(super) const fn to_general(prefix: u8, size: u8) -> Operation {
    Operation::general(Write, size).prefix(prefix).registers(size, 16).vex(Vex::Optional)
}

/// Tests a bit, and then sets, clears or flips it.
pub(super) const fn bit_update(size: u8, digit: u8) -> Operation {
    let operation = Operation::general(Update, size).store(0x0F83 + 8 * digit as u16).digit(0x0FBA, digit);
    operation.immediate(Immediate::Bytes(1)).writes_flags()
}

pub(super) const fn sse_store(prefix: u8, code: u8) -> Operation {
    xmm(Write, prefix).store(0x0F00 | code as u16)
}

/// An operation on the memory at `rdi`.
pub(super) const fn string(size: u8, code: u16) -> Operation {
    Operation::general(Read, size).layout(Layout::Alone(code)).with(Effects::LOAD.union(Effects::STORE))
}
