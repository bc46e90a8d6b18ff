//! The registers. A general register's unit is its number in the encoding, and `xmm<n>` is unit 16 + n.

use clew_engine::{Register, Unit, UnitSet};
use clew_machine::{RegisterClass, Registers, units};

pub(super) const RAX: Unit = Unit(0);
pub(super) const RCX: Unit = Unit(1);
pub(super) const RDX: Unit = Unit(2);
pub(super) const RBX: Unit = Unit(3);
pub(super) const RSP: Unit = Unit(4);
pub(super) const RBP: Unit = Unit(5);
pub(super) const RSI: Unit = Unit(6);
pub(super) const RDI: Unit = Unit(7);
pub(super) const R8: Unit = Unit(8);
pub(super) const R9: Unit = Unit(9);
pub(super) const R10: Unit = Unit(10);
pub(super) const R11: Unit = Unit(11);
pub(super) const R12: Unit = Unit(12);
pub(super) const R13: Unit = Unit(13);
pub(super) const R14: Unit = Unit(14);
pub(super) const R15: Unit = Unit(15);
pub(super) const RIP: Register = Unit(64).view(8);
/// The segment whose base is the thread pointer.
pub(super) const FS: Register = Unit(65).view(2);
/// The top of the x87 stack, which holds nothing from one operation to the next. The units end in the numbers.
pub(super) const ST: [Register; 2] = [Unit(80).view(10), Unit(81).view(10)];

pub(super) const STACK_POINTER: Register = RSP.view(8);
pub(super) const FRAME_POINTER: Register = RBP.view(8);
pub(super) const BASE_POINTER: Register = RBX.view(8);

pub(super) const XMM: [Unit; 16] = units!(Unit: 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);

const GENERAL_ORDER: &[Unit] = &[RAX, RCX, RDX, RSI, RDI, R8, R9, R10, R11, RBX, R14, R15, R12, R13, RBP];
const GENERAL_UNITS: UnitSet = UnitSet::of(GENERAL_ORDER);
const XMM_UNITS: UnitSet = UnitSet::of(&XMM);
pub(super) const CALLEE_SAVED: UnitSet = UnitSet::of(&[RBX, RBP, R12, R13, R14, R15]);
pub(super) const CALLER_SAVED: UnitSet = UnitSet((GENERAL_UNITS.0 | XMM_UNITS.0) & !CALLEE_SAVED.0);

pub(super) const REGISTERS: Registers = Registers {
    names: NAMES,
    dwarf_number,
    stack_pointer: STACK_POINTER,
    frame_pointer: FRAME_POINTER,
    base_pointer: BASE_POINTER,
    link: None,
    return_address_column: 16,
    callee_saved: CALLEE_SAVED,
    patch_scratch: UnitSet::single(R11),
    exception: [RAX, RDX],
    clears_upper_half: GENERAL_UNITS,
    halved: UnitSet::EMPTY,
};

macro_rules! names {
    ($($unit:ident: $quad:ident $double:ident $word:ident $byte:ident,)* ; $($number:literal)*) => {
        &[
            $(
                (stringify!($quad), $unit.view(8)),
                (stringify!($double), $unit.view(4)),
                (stringify!($word), $unit.view(2)),
                (stringify!($byte), $unit.view(1)),
            )*
            $(
                (concat!("ymm", $number), XMM[$number].view(32)),
                (concat!("xmm", $number), XMM[$number].view(16)),
                (concat!("xmm", $number, "_lo64"), XMM[$number].view(8)),
                (concat!("xmm", $number, "_lo32"), XMM[$number].view(4)),
            )*
            ("rip", RIP),
            ("fs", FS),
            ("st0", ST[0]),
            ("st1", ST[1]),
        ]
    };
}

/// LLVM has no names for the low parts of an xmm register. Here they say how wide an argument or a result is.
const NAMES: &[(&str, Register)] = names! {
    RAX: rax eax ax al,
    RCX: rcx ecx cx cl,
    RDX: rdx edx dx dl,
    RBX: rbx ebx bx bl,
    RSP: rsp esp sp spl,
    RBP: rbp ebp bp bpl,
    RSI: rsi esi si sil,
    RDI: rdi edi di dil,
    R8: r8 r8d r8w r8b,
    R9: r9 r9d r9w r9b,
    R10: r10 r10d r10w r10b,
    R11: r11 r11d r11w r11b,
    R12: r12 r12d r12w r12b,
    R13: r13 r13d r13w r13b,
    R14: r14 r14d r14w r14b,
    R15: r15 r15d r15w r15b,
    ; 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15
};

pub(super) const fn general_class(bytes: u8) -> RegisterClass {
    RegisterClass { order: GENERAL_ORDER, units: GENERAL_UNITS, bytes }
}

pub(super) const fn xmm_class(bytes: u8) -> RegisterClass {
    RegisterClass { order: &XMM, units: XMM_UNITS, bytes }
}

pub(super) const fn is_xmm(unit: Unit) -> bool {
    XMM_UNITS.contains(unit)
}

fn dwarf_number(register: Register) -> Option<u16> {
    const FIRST_EIGHT: [u16; 8] = [0, 2, 1, 3, 7, 6, 4, 5];
    match register.unit.0 {
        number @ 0..8 => Some(FIRST_EIGHT[usize::from(number)]),
        number @ 8..16 => Some(number.into()),
        number @ 16..32 => Some(u16::from(number) + 1),
        _ => None,
    }
}
