//! The registers. A general register's unit is its number, and `$f<2n>` with `$f<2n+1>` is unit 32 + n.

use clew_engine::{Register, Unit, UnitSet};
use clew_machine::{RegisterClass, Registers, units};

pub(super) const ZERO: Register = Unit(64).view(4);
pub(super) const SCRATCH: Register = general(1);
pub(super) const FIRST_RESULT: Register = general(2);
pub(super) const FIRST_ARGUMENT: Register = general(4);
pub(super) const BASE_POINTER: Register = general(23);
/// Holds a function's own address as it is entered.
pub(super) const CALLEE: Register = general(25);
pub(super) const GLOBAL_POINTER: Register = general(28);
pub(super) const STACK_POINTER: Register = general(29);
pub(super) const FRAME_POINTER: Register = general(30);
pub(super) const LINK: Register = general(31);
/// The outcome of a floating-point comparison.
pub(super) const CONDITION: Register = Unit(65).view(4);

const FIRST_FLOAT_UNIT: u8 = 32;

/// Temporaries come before the argument registers, whose values a debugger can then see for longer.
const GENERAL_ORDER: &[Unit] = &units!(Unit: 2 3 8 9 10 11 12 13 14 15 24 25 28 7 6 5 4 16 17 18 19 20 21 22 23 30);
const FLOAT_ORDER: &[Unit] = &units!(float_unit: 0 1 2 3 4 5 8 9 7 6 10 11 12 13 14 15);
pub(super) const FLOAT_UNITS: UnitSet = UnitSet::of(FLOAT_ORDER);
/// `$s0` to `$s7`, `$fp`, and `$f20` to `$f31`.
pub(super) const CALLEE_SAVED: UnitSet = UnitSet(0xff << 16 | 1 << 30 | 0x3f << (FIRST_FLOAT_UNIT + 10));

pub(super) const GENERAL_CLASS: RegisterClass =
    RegisterClass { order: GENERAL_ORDER, units: UnitSet::of(GENERAL_ORDER), bytes: 4 };

pub(super) const REGISTERS: Registers = Registers {
    names: NAMES,
    dwarf_number: |register| {
        number(register).map(|number| number as u16 + if is_float(register.unit) { 32 } else { 0 })
    },
    stack_pointer: STACK_POINTER,
    frame_pointer: FRAME_POINTER,
    base_pointer: BASE_POINTER,
    link: Some(LINK),
    return_address_column: 31,
    callee_saved: CALLEE_SAVED,
    halved: UnitSet::EMPTY,
    patch_scratch: UnitSet::EMPTY,
    exception: [general(4).unit, general(5).unit],
    clears_upper_half: UnitSet::EMPTY,
};

macro_rules! names {
    ($($name:ident $general:literal)*; $($double:literal: $low:literal $high:literal,)*) => {
        &[
            ("zero", ZERO),
            ("fcc0", CONDITION),
            $((stringify!($name), general($general)),)*
            $(
                (concat!("d", $double), double($double)),
                (concat!("f", $low), halves(double($double))[0]),
                (concat!("f", $high), halves(double($double))[1]),
            )*
        ]
    };
}

const NAMES: &[(&str, Register)] = names! {
    at 1 v0 2 v1 3 a0 4 a1 5 a2 6 a3 7 t0 8 t1 9 t2 10 t3 11 t4 12 t5 13 t6 14 t7 15
    s0 16 s1 17 s2 18 s3 19 s4 20 s5 21 s6 22 s7 23 t8 24 t9 25 k0 26 k1 27 gp 28 sp 29 fp 30 ra 31;
    0: 0 1, 1: 2 3, 2: 4 5, 3: 6 7, 4: 8 9, 5: 10 11, 6: 12 13, 7: 14 15,
    8: 16 17, 9: 18 19, 10: 20 21, 11: 22 23, 12: 24 25, 13: 26 27, 14: 28 29, 15: 30 31,
};

pub(super) const fn general(number: u8) -> Register {
    Unit(number).view(4)
}

pub(super) const fn double(number: u8) -> Register {
    float_unit(number).view(8)
}

const fn float_unit(number: u8) -> Unit {
    Unit(FIRST_FLOAT_UNIT + number)
}

/// The even and the odd register of a double.
pub(super) const fn halves(double: Register) -> [Register; 2] {
    [double.unit.view(4), Register { unit: double.unit, bytes: 4, offset: 4 }]
}

pub(super) const fn float_class(bytes: u8) -> RegisterClass {
    RegisterClass { order: FLOAT_ORDER, units: FLOAT_UNITS, bytes }
}

pub(super) const fn is_float(unit: Unit) -> bool {
    FLOAT_UNITS.contains(unit)
}

/// A register's number in its own file.
pub(super) fn number(register: Register) -> Option<u32> {
    match register.unit.0 {
        number @ 1..FIRST_FLOAT_UNIT => Some(number.into()),
        unit if is_float(register.unit) => Some((2 * (unit - FIRST_FLOAT_UNIT) + register.offset / 4).into()),
        _ => (register.unit == ZERO.unit).then_some(0),
    }
}
