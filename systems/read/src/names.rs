//! The values of the names that IR uses for numbers.

use std::sync::LazyLock;

use clew_module::metadata::llvm_op;
use clew_translate::operators::AtomicOperation;
use rustc_hash::FxHashMap;

pub(crate) const LOCAL_TO_UNIT: i64 = 1 << 2;
pub(crate) const DEFINITION: i64 = 1 << 3;
pub(crate) const OPTIMIZED: i64 = 1 << 4;

/// In the order of their numbers in bitcode.
pub(crate) const ATOMIC_OPERATIONS: [(&str, AtomicOperation); 21] = [
    ("xchg", AtomicOperation::Exchange),
    ("add", AtomicOperation::Add),
    ("sub", AtomicOperation::Subtract),
    ("and", AtomicOperation::And),
    ("nand", AtomicOperation::Nand),
    ("or", AtomicOperation::Or),
    ("xor", AtomicOperation::Xor),
    ("max", AtomicOperation::SignedMax),
    ("min", AtomicOperation::SignedMin),
    ("umax", AtomicOperation::UnsignedMax),
    ("umin", AtomicOperation::UnsignedMin),
    ("fadd", AtomicOperation::FloatAdd),
    ("fsub", AtomicOperation::FloatSubtract),
    ("fmax", AtomicOperation::FloatMax),
    ("fmin", AtomicOperation::FloatMin),
    ("uinc_wrap", AtomicOperation::IncrementWrap),
    ("udec_wrap", AtomicOperation::DecrementWrap),
    ("usub_cond", AtomicOperation::SubtractIfNoLess),
    ("usub_sat", AtomicOperation::SubtractSaturating),
    ("fmaximum", AtomicOperation::FloatMaximum),
    ("fminimum", AtomicOperation::FloatMinimum),
];

const LLVM_OPERATIONS: [(&str, u64); 8] = [
    ("DW_OP_LLVM_fragment", llvm_op::FRAGMENT),
    ("DW_OP_LLVM_convert", llvm_op::CONVERT),
    ("DW_OP_LLVM_tag_offset", llvm_op::TAG_OFFSET),
    ("DW_OP_LLVM_entry_value", llvm_op::ENTRY_VALUE),
    ("DW_OP_LLVM_implicit_pointer", llvm_op::IMPLICIT_POINTER),
    ("DW_OP_LLVM_arg", llvm_op::ARG),
    ("DW_OP_LLVM_extract_bits_sext", llvm_op::EXTRACT_BITS_SEXT),
    ("DW_OP_LLVM_extract_bits_zext", llvm_op::EXTRACT_BITS_ZEXT),
];

/// The tags and languages that Clew knows: the standard's, then the GNU tags and the first vendor languages.
const NAMED_RANGES: [std::ops::Range<u16>; 3] = [0..0x100, 0x4100..0x4110, 0x8000..0x8002];

static DWARF_CONSTANTS: LazyLock<FxHashMap<&[u8], u64>> = LazyLock::new(|| {
    let mut table: FxHashMap<_, _> = LLVM_OPERATIONS.iter().map(|&(name, value)| (name.as_bytes(), value)).collect();
    let mut add =
        |name: Option<&'static str>, value: u16| table.extend(name.map(|name| (name.as_bytes(), value.into())));
    for value in 0..=u8::MAX {
        add(gimli::DwOp(value).static_string(), value.into());
        add(gimli::DwAte(value).static_string(), value.into());
        add(gimli::DwCc(value).static_string(), value.into());
        add(gimli::DwVirtuality(value).static_string(), value.into());
    }
    for value in NAMED_RANGES.into_iter().flatten() {
        add(gimli::DwTag(value).static_string(), value);
        add(gimli::DwLang(value).static_string(), value);
    }
    table
});

/// The value of a name such as `DW_TAG_member` or `DW_OP_LLVM_arg`.
pub fn dwarf_constant(name: &[u8]) -> Option<u64> {
    DWARF_CONSTANTS.get(name).copied()
}

/// Whether Clew knows a tag by its number. The next three are alike.
pub(crate) fn is_tag(number: u64) -> bool {
    u16::try_from(number).is_ok_and(|tag| is_named(tag) && gimli::DwTag(tag).static_string().is_some())
}

pub(crate) fn is_language(number: u64) -> bool {
    u16::try_from(number).is_ok_and(|language| is_named(language) && gimli::DwLang(language).static_string().is_some())
}

pub(crate) fn is_encoding(number: u64) -> bool {
    u8::try_from(number).is_ok_and(|encoding| gimli::DwAte(encoding).static_string().is_some())
}

pub(crate) fn is_convention(number: u64) -> bool {
    u8::try_from(number).is_ok_and(|convention| gimli::DwCc(convention).static_string().is_some())
}

fn is_named(tag_or_language: u16) -> bool {
    NAMED_RANGES.iter().any(|range| range.contains(&tag_or_language))
}

/// The `DW_LANG` code for the number of one of DWARF 6's language names.
pub(crate) fn language_of_name(number: u64) -> Option<u64> {
    const NAMES: &str = "Ada BLISS C C_plus_plus Cobol Crystal D Dylan Fortran Go Haskell Java Julia Kotlin Modula2 Modula3 \
        ObjC ObjC_plus_plus OCaml OpenCL_C Pascal PLI Python RenderScript Rust Swift UPC Zig";
    language(NAMES.split(' ').nth(number.checked_sub(1)? as usize)?.as_bytes())
}

/// The name of an operation of a `DIExpression`.
pub fn operation_name(operation: u64) -> Option<&'static str> {
    match u8::try_from(operation) {
        Ok(code) => gimli::DwOp(code).static_string(),
        Err(_) => LLVM_OPERATIONS.iter().find(|row| row.1 == operation).map(|row| row.0),
    }
}

pub(crate) fn keyword(word: &[u8]) -> Option<u64> {
    if let Some(name) = word.strip_prefix(b"DIFlag") {
        return flag(name);
    }
    if let Some(name) = word.strip_prefix(b"DISPFlag") {
        return subprogram_flag(name).map(|flag| flag as u64);
    }
    match word {
        b"false" | b"NoDebug" | b"Binary" => Some(0),
        b"true" | b"FullDebug" | b"CSK_MD5" | b"Decimal" => Some(1),
        b"LineTablesOnly" | b"CSK_SHA1" | b"Rational" => Some(2),
        b"DebugDirectivesOnly" | b"CSK_SHA256" => Some(3),
        _ => dwarf_constant(word).or_else(|| language(word.strip_prefix(b"DW_LNAME_")?)),
    }
}

/// The `DW_LANG` code for one of DWARF 6's language names, which have no edition in them.
fn language(name: &[u8]) -> Option<u64> {
    let edition: &[u8] = match name {
        b"Ada" | b"Fortran" => b"95",
        b"Cobol" => b"85",
        b"Pascal" => b"83",
        _ => b"",
    };
    dwarf_constant(&[b"DW_LANG_", name, edition].concat())
}

/// Whether a field of a type that Clew drops is known to leave the meaning of its values alone.
pub(crate) fn is_harmless_in_type(field: &[u8]) -> bool {
    matches!(
        field,
        // Tags for BPF's type format.
        b"annotations"
        // Bit patterns that no value has, which Swift's enumerations may use.
        | b"num_extra_inhabitants"
        // The generic type that this one is an instance of.
        | b"specification"
        // Which runtime describes a class, and whether an enumeration may gain cases.
        | b"runtimeLang" | b"enumKind"
    )
}

fn flag(name: &[u8]) -> Option<u64> {
    Some(match name {
        b"Zero" => 0,
        b"Private" => 1,
        b"Protected" => 2,
        b"Public" => 3,
        b"FwdDecl" => 1 << 2,
        b"Virtual" => 1 << 5,
        b"IndirectVirtualBase" => 1 << 2 | 1 << 5,
        b"Artificial" => 1 << 6,
        b"Explicit" => 1 << 7,
        b"Prototyped" => 1 << 8,
        b"ObjectPointer" => 1 << 10,
        b"Vector" => 1 << 11,
        b"StaticMember" => 1 << 12,
        b"LValueReference" => 1 << 13,
        b"RValueReference" => 1 << 14,
        b"ExportSymbols" => 1 << 15,
        b"BitField" => 1 << 19,
        b"NoReturn" => 1 << 20,
        b"TypePassByValue" => 1 << 22,
        b"TypePassByReference" => 1 << 23,
        b"EnumClass" | b"FixedEnum" => 1 << 24,
        b"Thunk" => 1 << 25,
        b"NonTrivial" => 1 << 26,
        b"BigEndian" => 1 << 27,
        b"LittleEndian" => 1 << 28,
        b"AllCallsDescribed" => 1 << 29,
        // These serve Objective-C and CodeView, or say how a name is spelled.
        b"AppleBlock"
        | b"ReservedBit4"
        | b"ObjcClassComplete"
        | b"SingleInheritance"
        | b"MultipleInheritance"
        | b"VirtualInheritance"
        | b"IntroducedVirtual"
        | b"NameIsSimplified" => 0,
        _ => return None,
    })
}

fn subprogram_flag(name: &[u8]) -> Option<i64> {
    Some(match name {
        b"Zero" => 0,
        b"Virtual" => 1,
        b"PureVirtual" => 2,
        b"LocalToUnit" => LOCAL_TO_UNIT,
        b"Definition" => DEFINITION,
        b"Optimized" => OPTIMIZED,
        b"Pure" => 1 << 5,
        b"Elemental" => 1 << 6,
        b"Recursive" => 1 << 7,
        b"MainSubprogram" => 1 << 8,
        b"Deleted" => 1 << 9,
        _ => return None,
    })
}
