//! The registers. `x<n>` is unit n, `sp` 31 and `v<n>` 32 + n, so the low five bits are the number in the encoding.

use clew_engine::{Register, Unit, UnitSet};
use clew_machine::{RegisterClass, Registers, units};

pub(super) const fn x(number: u8) -> Unit {
    Unit(number)
}

pub(super) const fn v(number: u8) -> Unit {
    Unit(32 + number)
}

/// Reads as zero and ignores writes. It shares its number in the encoding with the stack pointer.
pub(super) const ZERO: Unit = Unit(64 + 31);
pub(super) const SCRATCH: Register = x(16).view(8);
pub(super) const SECOND_SCRATCH: Register = x(17).view(8);
pub(super) const BASE_POINTER: Register = x(19).view(8);
pub(super) const FRAME_POINTER: Register = x(29).view(8);
pub(super) const LINK: Register = x(30).view(8);
pub(super) const STACK_POINTER: Register = x(31).view(8);

/// Temporaries come before the argument registers, whose values a debugger can then see for longer.
const GENERAL_ORDER: &[Unit] = &units!(x: 8 9 10 11 12 13 14 15 18 7 6 5 4 3 2 1 0 19 20 21 22 23 24 25 26 27 28);
const VECTOR_ORDER: &[Unit] =
    &units!(v: 0 1 2 3 4 5 6 7 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 8 9 10 11 12 13 14 15);
/// A callee preserves only the low halves of `v8` to `v15`, so no wider value is put there.
const WIDE_VECTOR_ORDER: &[Unit] = VECTOR_ORDER.split_at(24).0;
pub(super) const CALLEE_SAVED: UnitSet =
    UnitSet(UnitSet::of(&units!(x: 19 20 21 22 23 24 25 26 27 28 29)).0 | UnitSet::of(VECTOR_ORDER.split_at(24).1).0);
/// What `aarch64_vector_pcs` preserves, with all 16 bytes of `v8` to `v23`.
pub(super) const VECTOR_CALLEE_SAVED: UnitSet =
    UnitSet(CALLEE_SAVED.0 | UnitSet::of(&units!(v: 16 17 18 19 20 21 22 23)).0);

pub(super) const REGISTERS: Registers = Registers {
    names: NAMES,
    dwarf_number,
    stack_pointer: STACK_POINTER,
    frame_pointer: FRAME_POINTER,
    base_pointer: BASE_POINTER,
    link: Some(LINK),
    return_address_column: 30,
    callee_saved: CALLEE_SAVED,
    patch_scratch: UnitSet::of(&[x(16), x(17), x(30)]),
    exception: [x(0), x(1)],
    clears_upper_half: UnitSet(u32::MAX as u64),
    halved: UnitSet::EMPTY,
};

macro_rules! names {
    ($($number:literal)* ; $($last:literal)*) => {
        names!(@ $($number)* ; $($number)* $($last)*)
    };
    (@ $($general:literal)* ; $($vector:literal)*) => {
        &[
            $((concat!("x", $general), x($general).view(8)), (concat!("w", $general), x($general).view(4)),)*
            ("fp", FRAME_POINTER),
            ("w29", x(29).view(4)),
            ("lr", LINK),
            ("w30", x(30).view(4)),
            ("sp", STACK_POINTER),
            ("wsp", x(31).view(4)),
            ("xzr", ZERO.view(8)),
            ("wzr", ZERO.view(4)),
            $(
                (concat!("q", $vector), v($vector).view(16)),
                (concat!("d", $vector), v($vector).view(8)),
                (concat!("s", $vector), v($vector).view(4)),
                (concat!("h", $vector), v($vector).view(2)),
                (concat!("b", $vector), v($vector).view(1)),
            )*
        ]
    };
}

const NAMES: &[(&str, Register)] =
    names!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 ; 29 30 31);

pub(super) const fn general_class(bytes: u8) -> RegisterClass {
    RegisterClass { order: GENERAL_ORDER, units: const { UnitSet::of(GENERAL_ORDER) }, bytes }
}

pub(super) const fn vector_class(bytes: u8) -> RegisterClass {
    match bytes {
        ..=8 => RegisterClass { order: VECTOR_ORDER, units: const { UnitSet::of(VECTOR_ORDER) }, bytes },
        _ => RegisterClass { order: WIDE_VECTOR_ORDER, units: const { UnitSet::of(WIDE_VECTOR_ORDER) }, bytes },
    }
}

pub(super) const fn is_vector(unit: Unit) -> bool {
    matches!(unit.0, 32..64)
}

fn dwarf_number(register: Register) -> Option<u16> {
    match register.unit.0 {
        number @ 0..32 => Some(number.into()),
        number @ 32..64 => Some(u16::from(number) + 32),
        _ => None,
    }
}
