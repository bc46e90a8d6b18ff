//! A function's type, and how its arguments and its result are passed.

use clew_engine::{CallingConvention, Fault, Passing};

use crate::types::IrType;

pub struct Prototype {
    pub convention: CallingConvention,
    pub result: (IrType, Passed),
    pub parameters: Vec<(IrType, Passed)>,
    pub is_variadic: bool,
    /// Why it can't be called, if it can't.
    pub refusal: Option<Fault>,
}

/// The attributes of one parameter or result that decide how it is passed.
#[derive(Clone, Copy)]
pub struct Passed {
    pub passing: Passing,
    /// Of the copy that `byval` makes, or from `alignstack`.
    pub alignment_log2: Option<u8>,
    /// From `align`.
    pub pointee_alignment_log2: Option<u8>,
    /// From `elementtype`.
    pub element_type: Option<IrType>,
    /// `inreg`
    pub is_in_register: bool,
}

impl Passed {
    /// With no attribute.
    pub const PLAIN: Self = Self {
        passing: Passing::Plain,
        alignment_log2: None,
        pointee_alignment_log2: None,
        element_type: None,
        is_in_register: false,
    };
}
