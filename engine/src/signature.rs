//! The signature of a function or a call, as a calling convention sees it.

use smallvec::SmallVec;

use crate::Type;

/// A calling convention, by LLVM's number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CallingConvention(pub u16);

#[expect(missing_docs, reason = "the names are LLVM's")]
impl CallingConvention {
    pub const C: Self = Self(0);
    pub const FAST: Self = Self(8);
    pub const COLD: Self = Self(9);
    pub const GHC: Self = Self(10);
    pub const ANY_REGISTER: Self = Self(13);
    pub const PRESERVE_MOST: Self = Self(14);
    pub const PRESERVE_ALL: Self = Self(15);
    pub const SWIFT: Self = Self(16);
    pub const TAIL: Self = Self(18);
    pub const PRESERVE_NONE: Self = Self(21);
    pub const ARM_AAPCS: Self = Self(67);
    pub const ARM_AAPCS_VFP: Self = Self(68);
    pub const X86_64_SYSV: Self = Self(78);
    pub const WINDOWS_64: Self = Self(79);
    pub const X86_INTERRUPT: Self = Self(83);
    pub const AARCH64_VECTOR: Self = Self(97);
}

impl std::fmt::Display for CallingConvention {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self::AARCH64_VECTOR => formatter.write_str("aarch64_vector_pcs"),
            Self::ANY_REGISTER => formatter.write_str("anyregcc"),
            Self::COLD => formatter.write_str("coldcc"),
            Self::PRESERVE_ALL => formatter.write_str("preserve_allcc"),
            Self::PRESERVE_MOST => formatter.write_str("preserve_mostcc"),
            Self::PRESERVE_NONE => formatter.write_str("preserve_nonecc"),
            Self::GHC => formatter.write_str("ghccc"),
            Self::SWIFT => formatter.write_str("swiftcc"),
            Self::WINDOWS_64 => formatter.write_str("win64cc"),
            Self::X86_INTERRUPT => formatter.write_str("x86_intrcc"),
            Self::TAIL => formatter.write_str("tailcc"),
            Self(number) => write!(formatter, "cc {number}"),
        }
    }
}

/// What a calling convention needs to know of a function or a call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature {
    /// The convention.
    pub convention: CallingConvention,
    /// The arguments, aggregates split into their members. Lowering splits further what no register holds.
    pub parameters: SmallVec<[Parameter; 4]>,
    /// The results, split likewise.
    pub results: SmallVec<[Parameter; 1]>,
    /// Whether the function takes more arguments than it names.
    pub is_variadic: bool,
}

/// One argument or result, or one part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Parameter {
    /// Its type.
    pub ty: Type,
    /// What its attributes ask for.
    pub passing: Passing,
    /// The position of the IR argument that it is, or is part of.
    pub argument: u32,
    /// What that argument is. Conventions keep the members of some aggregates together.
    pub origin: Origin,
    /// The scalar or vector that it is a part of, or stands for, if that isn't passed as it is.
    pub split_from: Option<Type>,
    /// Where a member of a result is in memory, in bytes, unless it is at the next multiple of its size.
    pub offset: Option<u32>,
    /// The base-2 logarithm of the alignment of the whole argument, `alignstack` included.
    pub alignment_log2: u8,
    /// Whether it is among the arguments that `...` stands for.
    pub is_unnamed: bool,
    /// `inreg`
    pub is_in_register: bool,
}

impl Signature {
    /// That of a C function that takes and returns those types. A pointer is an integer of its width.
    pub fn new(parameters: &[Type], results: &[Type]) -> Self {
        Self {
            parameters: parameters.iter().zip(0..).map(|(&ty, argument)| Parameter::new(ty, argument)).collect(),
            results: results.iter().map(|&ty| Parameter::new(ty, 0)).collect(),
            ..Self::default()
        }
    }
}

impl Parameter {
    /// A whole, named argument without attributes.
    pub fn new(ty: Type, argument: u32) -> Self {
        let alignment_log2 = ty.bytes().next_power_of_two().min(16).ilog2() as u8;
        Self {
            ty,
            passing: Passing::Plain,
            argument,
            origin: Origin::Whole,
            split_from: None,
            offset: None,
            alignment_log2,
            is_unnamed: false,
            is_in_register: false,
        }
    }
}

/// The attribute that decides how a parameter is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Passing {
    /// None.
    Plain,
    /// `zeroext`
    ZeroExtended,
    /// `signext`
    SignExtended,
    /// `byval`: the argument points to this many bytes, of which the callee gets a copy.
    ByValue(u32),
    /// `sret`: the argument points to where the result goes.
    StructReturn,
    /// `nest`: the static chain.
    Nest,
    /// `swiftself`: the context.
    SwiftSelf,
    /// `swifterror`: the error itself, which is the last result too.
    SwiftError,
}

/// The kind of argument that a [`Parameter`] belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// A scalar or a vector.
    Whole,
    /// A struct.
    Struct,
    /// An array of numbers or vectors, which is how clang passes homogeneous aggregates.
    Array,
    /// An array of pointers or aggregates.
    NestedArray,
}
