//! The registers. A core register's unit is its number, and `d<n>`, with its two s registers, is unit 16 + n.

use clew_engine::{Register, Unit, UnitSet};
use clew_machine::{RegisterClass, Registers, units};

pub(super) const R0: Unit = Unit(0);
pub(super) const R1: Unit = Unit(1);
pub(super) const R3: Unit = Unit(3);
pub(super) const BASE_POINTER: Register = core(6);
pub(super) const FRAME_POINTER: Register = core(11);
pub(super) const SCRATCH: Register = core(12);
pub(super) const STACK_POINTER: Register = core(13);
pub(super) const LINK: Register = core(14);
pub(super) const PROGRAM_COUNTER: Register = Unit(64).view(4);
/// The condition flags, which a predicated instruction names.
pub(super) const STATUS: Register = Unit(65).view(4);

const FIRST_FLOAT_UNIT: u8 = 16;

const CORE_ORDER: [Unit; 13] = units!(Unit: 0 1 2 3 14 4 5 6 7 8 9 10 11);
const FLOAT_ORDER: [Unit; 16] = units!(float_unit: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
pub(super) const FLOAT_UNITS: UnitSet = UnitSet::of(&FLOAT_ORDER);
/// r4 to r11, and d8 to d15.
pub(super) const CALLEE_SAVED: UnitSet = UnitSet(0xff << 4 | 0xff << (FIRST_FLOAT_UNIT + 8));

pub(super) const CORE_CLASS: RegisterClass =
    RegisterClass { order: &CORE_ORDER, units: UnitSet::of(&CORE_ORDER), bytes: 4 };

pub(super) const REGISTERS: Registers = Registers {
    names: NAMES,
    dwarf_number,
    stack_pointer: STACK_POINTER,
    frame_pointer: FRAME_POINTER,
    base_pointer: BASE_POINTER,
    link: Some(LINK),
    return_address_column: 14,
    callee_saved: CALLEE_SAVED,
    patch_scratch: UnitSet::EMPTY,
    exception: [R0, R1],
    clears_upper_half: UnitSet::EMPTY,
    halved: FLOAT_UNITS,
};

macro_rules! names {
    ($($core:literal)*; $($double:literal: $low:literal $high:literal,)*) => {
        &[
            $((concat!("r", $core), core($core)),)*
            ("sp", STACK_POINTER),
            ("lr", LINK),
            ("pc", PROGRAM_COUNTER),
            ("cpsr", STATUS),
            $(
                (concat!("d", $double), double($double)),
                (concat!("s", $low), single($low)),
                (concat!("s", $high), single($high)),
            )*
        ]
    };
}

const NAMES: &[(&str, Register)] = names! {
    0 1 2 3 4 5 6 7 8 9 10 11 12;
    0: 0 1, 1: 2 3, 2: 4 5, 3: 6 7, 4: 8 9, 5: 10 11, 6: 12 13, 7: 14 15,
    8: 16 17, 9: 18 19, 10: 20 21, 11: 22 23, 12: 24 25, 13: 26 27, 14: 28 29, 15: 30 31,
};

pub(super) const fn core(number: u8) -> Register {
    Unit(number).view(4)
}

pub(super) const fn double(number: u8) -> Register {
    float_unit(number).view(8)
}

const fn float_unit(number: u8) -> Unit {
    Unit(FIRST_FLOAT_UNIT + number)
}

pub(super) const fn single(number: u8) -> Register {
    Register { unit: double(number / 2).unit, bytes: 4, offset: number % 2 * 4 }
}

/// The odd s register of a d register.
pub(super) const fn upper_half(unit: Unit) -> Register {
    Register { unit, bytes: 4, offset: 4 }
}

pub(super) const fn float_class(bytes: u8) -> RegisterClass {
    RegisterClass { order: &FLOAT_ORDER, units: FLOAT_UNITS, bytes }
}

pub(super) const fn is_float(unit: Unit) -> bool {
    FLOAT_UNITS.contains(unit)
}

/// The number of a core register.
pub(super) fn core_number(register: Register) -> Option<u32> {
    match register.unit.0 {
        number @ 0..15 => Some(number.into()),
        _ => (register == PROGRAM_COUNTER).then_some(15),
    }
}

/// The number of the s register that a floating-point register starts with.
pub(super) fn single_number(register: Register) -> Option<u32> {
    is_float(register.unit).then(|| u32::from(2 * (register.unit.0 - FIRST_FLOAT_UNIT) + register.offset / 4))
}

/// An even s register goes by its d register, which is what unwind rules restore. An odd one has only its old number.
fn dwarf_number(register: Register) -> Option<u16> {
    let number = match single_number(register) {
        Some(odd) if odd % 2 == 1 => 64 + odd,
        Some(even) => 256 + even / 2,
        None => core_number(register)?,
    };
    Some(number as u16)
}
