//! The bits of LLVM's `flags` and `spFlags` fields.

use clew_module::metadata::{Key, Node};

/// A field, and some of its bits.
#[derive(Clone, Copy)]
pub(super) struct Flag(Key, i64);

/// 1 private, 2 protected, 3 public.
pub(super) const ACCESS: Flag = Flag(Key::Flags, 3);
pub(super) const DECLARATION: Flag = Flag(Key::Flags, 1 << 2);
pub(super) const VIRTUAL: Flag = Flag(Key::Flags, 1 << 5);
pub(super) const ARTIFICIAL: Flag = Flag(Key::Flags, 1 << 6);
pub(super) const EXPLICIT: Flag = Flag(Key::Flags, 1 << 7);
pub(super) const PROTOTYPED: Flag = Flag(Key::Flags, 1 << 8);
pub(super) const OBJECT_POINTER: Flag = Flag(Key::Flags, 1 << 10);
pub(super) const VECTOR: Flag = Flag(Key::Flags, 1 << 11);
pub(super) const STATIC_MEMBER: Flag = Flag(Key::Flags, 1 << 12);
pub(super) const LVALUE_REFERENCE: Flag = Flag(Key::Flags, 1 << 13);
pub(super) const RVALUE_REFERENCE: Flag = Flag(Key::Flags, 1 << 14);
pub(super) const EXPORT_SYMBOLS: Flag = Flag(Key::Flags, 1 << 15);
pub(super) const BIT_FIELD: Flag = Flag(Key::Flags, 1 << 19);
pub(super) const NO_RETURN: Flag = Flag(Key::Flags, 1 << 20);
pub(super) const PASS_BY_VALUE: Flag = Flag(Key::Flags, 1 << 22);
pub(super) const PASS_BY_REFERENCE: Flag = Flag(Key::Flags, 1 << 23);
pub(super) const ENUM_CLASS: Flag = Flag(Key::Flags, 1 << 24);
pub(super) const BIG_ENDIAN: Flag = Flag(Key::Flags, 1 << 27);
pub(super) const LITTLE_ENDIAN: Flag = Flag(Key::Flags, 1 << 28);

pub(super) const BYTE_ORDERS: [(Flag, gimli::DwEnd); 2] =
    [(BIG_ENDIAN, gimli::DW_END_big), (LITTLE_ENDIAN, gimli::DW_END_little)];

/// A `DW_VIRTUALITY` value.
pub(super) const VIRTUALITY: Flag = Flag(Key::SubprogramFlags, 3);
pub(super) const LOCAL_TO_UNIT: Flag = Flag(Key::SubprogramFlags, 1 << 2);
pub(super) const DEFINITION: Flag = Flag(Key::SubprogramFlags, 1 << 3);
pub(super) const MAIN: Flag = Flag(Key::SubprogramFlags, 1 << 8);
pub(super) const DELETED: Flag = Flag(Key::SubprogramFlags, 1 << 9);

/// The flags that mean an attribute on whichever entry has them.
pub(super) const ATTRIBUTES: [(Flag, gimli::DwAt); 12] = [
    (DECLARATION, gimli::DW_AT_declaration),
    (ARTIFICIAL, gimli::DW_AT_artificial),
    (EXPLICIT, gimli::DW_AT_explicit),
    (PROTOTYPED, gimli::DW_AT_prototyped),
    (VECTOR, gimli::DW_AT_GNU_vector),
    (LVALUE_REFERENCE, gimli::DW_AT_reference),
    (RVALUE_REFERENCE, gimli::DW_AT_rvalue_reference),
    (EXPORT_SYMBOLS, gimli::DW_AT_export_symbols),
    (NO_RETURN, gimli::DW_AT_noreturn),
    (ENUM_CLASS, gimli::DW_AT_enum_class),
    (MAIN, gimli::DW_AT_main_subprogram),
    (DELETED, gimli::DW_AT_deleted),
];

impl Flag {
    pub fn bits(self, node: Node) -> u8 {
        ((node.integer(self.0).unwrap_or(0) & self.1) >> self.1.trailing_zeros()) as u8
    }

    pub fn is_on(self, node: Node) -> bool {
        self.bits(node) != 0
    }
}

/// Whether a boolean field is true.
pub(super) fn is_true(node: Node, key: Key) -> bool {
    node.integer(key).is_some_and(|value| value != 0)
}
