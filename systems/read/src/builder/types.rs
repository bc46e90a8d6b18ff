//! Types and signatures, which belong to no target.

use std::sync::Arc;

use clew_engine::CallingConvention;
use smallvec::SmallVec;

use super::recording::Owner;

/// The type of a value. [`ModuleBuilder`](super::ModuleBuilder) makes those of structs and arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(pub(super) Form);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Form {
    Void,
    Token,
    Scalar(Scalar),
    Vector(Scalar, u32),
    /// An index among that module's.
    Compound(Owner, u32),
    /// What a mistake gives.
    Impossible,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Scalar {
    Integer(u32),
    /// With its bits.
    Float(u32),
    /// With its address space.
    Pointer(u32),
}

/// A struct or an array.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Compound {
    Struct { fields: Box<[Type]>, is_packed: bool },
    Array { element: Type, length: u64 },
}

#[expect(missing_docs, reason = "the names are LLVM's")]
impl Type {
    /// What a function without a result returns.
    pub const VOID: Self = Self(Form::Void);
    /// The result of a comparison.
    pub const I1: Self = Self::integer(1);
    pub const I8: Self = Self::integer(8);
    pub const I16: Self = Self::integer(16);
    pub const I32: Self = Self::integer(32);
    pub const I64: Self = Self::integer(64);
    pub const I128: Self = Self::integer(128);
    pub const F16: Self = Self(Form::Scalar(Scalar::Float(16)));
    pub const F32: Self = Self(Form::Scalar(Scalar::Float(32)));
    pub const F64: Self = Self(Form::Scalar(Scalar::Float(64)));
    /// `x86_fp80`
    pub const F80: Self = Self(Form::Scalar(Scalar::Float(80)));
    pub const F128: Self = Self(Form::Scalar(Scalar::Float(128)));
    pub const POINTER: Self = Self(Form::Scalar(Scalar::Pointer(0)));
    /// A pointer to an object that a collector may move. Each call gives the collector every one that the function
    /// still has, unless it is a [leaf](super::Call::leaf). One that is stored in memory is for you to find.
    pub const MANAGED: Self = Self(Form::Scalar(Scalar::Pointer(1)));
    pub(super) const TOKEN: Self = Self(Form::Token);
    pub(super) const IMPOSSIBLE: Self = Self(Form::Impossible);

    /// An integer of 1 to 16,384 bits.
    pub const fn integer(bits: u32) -> Self {
        if bits == 0 || bits > clew_engine::Type::MAX_BITS {
            Self::IMPOSSIBLE
        } else {
            Self(Form::Scalar(Scalar::Integer(bits)))
        }
    }

    /// A vector of 1 to 16,384 of this integer, float or pointer.
    pub const fn vector(self, lanes: u32) -> Self {
        match self.0 {
            Form::Scalar(lane) if lanes != 0 && lanes <= clew_engine::Type::MAX_LANES => {
                Self(Form::Vector(lane, lanes))
            }
            _ => Self::IMPOSSIBLE,
        }
    }

    /// The type of a vector's lanes. Any other type is its own.
    pub const fn lane(self) -> Self {
        if let Form::Vector(lane, _) = self.0 { Self(Form::Scalar(lane)) } else { self }
    }

    /// This scalar, as a vector if `model` is one.
    pub(super) fn shaped_like(self, model: Self) -> Self {
        if let Form::Vector(_, lanes) = model.0 { self.lane().vector(lanes) } else { self }
    }

    pub(super) fn scalar(self) -> Option<Scalar> {
        if let Form::Scalar(scalar) | Form::Vector(scalar, _) = self.0 { Some(scalar) } else { None }
    }
}

impl Compound {
    pub fn member(&self, index: u64) -> Option<Type> {
        match *self {
            Self::Struct { ref fields, .. } => fields.get(index as usize).copied(),
            Self::Array { element, length } => (index < length).then_some(element),
        }
    }

    /// Each type that it holds, though an array's only once.
    pub fn member_types(&self) -> &[Type] {
        match self {
            Self::Struct { fields, .. } => fields,
            Self::Array { element, .. } => std::slice::from_ref(element),
        }
    }
}

/// What a function takes and returns, and how. Clones share it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature(pub(super) Arc<SignatureData>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct SignatureData {
    pub result: Type,
    pub parameters: SmallVec<[Type; 4]>,
    pub is_variadic: bool,
    pub convention: CallingConvention,
    /// Each with the index of its parameter, or `None` for the result.
    pub attributes: Vec<(Option<usize>, ParameterAttribute)>,
}

/// What decides how a parameter or a result is passed, besides its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParameterAttribute {
    /// `zeroext`, as C's `bool` and its short unsigned types need.
    ZeroExtend,
    /// `signext`, as C's short signed types need.
    SignExtend,
    /// `byval`: the callee gets a copy of what the pointer points to.
    ByValue(Type),
    /// `sret`: the pointer says where the result goes.
    StructReturn(Type),
    /// `inreg`
    InRegister,
    /// `nest`
    Nest,
    /// `align`, in bytes.
    Align(u64),
    /// `alignstack`, in bytes.
    AlignStack(u64),
    /// `elementtype`, for a memory operand of inline assembly.
    ElementType(Type),
}

impl Signature {
    /// With the C convention.
    pub fn new(result: Type, parameters: &[Type]) -> Self {
        let convention = CallingConvention::C;
        Self(Arc::new(SignatureData {
            result,
            parameters: parameters.into(),
            is_variadic: false,
            convention,
            attributes: Vec::new(),
        }))
    }

    /// Lets further arguments follow the parameters.
    pub fn variadic(mut self) -> Self {
        Arc::make_mut(&mut self.0).is_variadic = true;
        self
    }

    /// Gives it another convention.
    pub fn convention(mut self, convention: CallingConvention) -> Self {
        Arc::make_mut(&mut self.0).convention = convention;
        self
    }

    /// Gives an attribute to the parameter at that index.
    pub fn parameter_attribute(mut self, index: usize, attribute: ParameterAttribute) -> Self {
        Arc::make_mut(&mut self.0).attributes.push((Some(index), attribute));
        self
    }

    /// Gives an attribute to the result.
    pub fn result_attribute(mut self, attribute: ParameterAttribute) -> Self {
        Arc::make_mut(&mut self.0).attributes.push((None, attribute));
        self
    }
}

impl SignatureData {
    /// Those of the parameter at that index, or else of the result.
    pub fn attributes_of(&self, owner: Option<usize>) -> impl Iterator<Item = ParameterAttribute> {
        self.attributes.iter().filter(move |(index, _)| *index == owner).map(|&(_, attribute)| attribute)
    }

    /// Every type that it names.
    pub fn types(&self) -> impl Iterator<Item = Type> {
        use ParameterAttribute::{ByValue, ElementType, StructReturn};
        let in_attributes = self.attributes.iter().filter_map(|(_, attribute)| match *attribute {
            ByValue(ty) | StructReturn(ty) | ElementType(ty) => Some(ty),
            _ => None,
        });
        self.parameters.iter().copied().chain([self.result]).chain(in_attributes)
    }
}
