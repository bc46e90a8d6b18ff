//! Gathers what the attributes of a function, a call, a parameter or a variable say. [`crate::accept`] knows what each
//! means.

use std::sync::Arc;

use clew_engine::{CallingConvention, Fault, Passing, TextOffset};
use clew_module::types::{IrType, Types};
use clew_module::{FunctionAttributes, Passed, VariableClass, decimal};

use crate::Result;
use crate::accept::attributes::{self, Meaning, ParameterMeaning};
use crate::accept::{Verdict, conventions, judge, unsupported};

/// An attribute of a function, a call or a variable, as the input has it.
pub struct Attribute<'input> {
    pub position: TextOffset,
    pub name: &'input [u8],
    /// Whether it is a string attribute rather than one of LLVM's keywords.
    pub is_string: bool,
    /// Empty if it has none. A number is in decimal.
    pub value: &'input [u8],
}

/// What one [`Attribute`] does. Groups of attributes are judged once, and applied many times.
pub struct Effect(Judgement);

enum Judgement {
    /// With its value, and that as a number if it must be one.
    Honour(Meaning, Text, u64),
    RefuseBody(Fault),
    RefuseCalls(Fault),
}

/// The value of a string attribute.
#[derive(Clone)]
pub(crate) struct Text {
    /// Where the attribute is.
    pub position: TextOffset,
    pub value: Arc<[u8]>,
}

/// What the attributes of a function or call have said so far.
#[derive(Default)]
pub struct Attributes {
    pub(crate) function: FunctionAttributes,
    pub(crate) convention: CallingConvention,
    pub(crate) processor: Option<Text>,
    pub(crate) features: Option<Text>,
    pub(crate) alignment: Option<u32>,
    pub(crate) code_section: Option<Text>,
    pub(crate) variable_sections: Vec<(VariableClass, Text)>,
    pub(crate) statepoint_id: Option<u64>,
    pub(crate) patch_bytes: u64,
    /// The first thing about the signature that Clew can't honour, which matters once it is defined or called.
    pub(crate) signature_refusal: Option<Fault>,
    /// Likewise about the body, which matters only if there is one.
    pub(crate) body_refusal: Option<Fault>,
}

/// What follows the name of a parameter's attribute.
#[derive(Clone, Copy)]
pub enum Argument {
    None,
    AlignmentLog2(u8),
    Type(IrType, TextOffset),
}

/// What the attributes of one parameter or result have said so far.
pub struct ParameterAttributes {
    passed: Passed,
    /// That of the type of a `byval`.
    copy_alignment_log2: Option<u8>,
}

impl Attribute<'_> {
    /// `None` if it is harmless.
    pub fn effect(&self) -> Result<Option<Effect>> {
        let Self { position, name, is_string, value } = *self;
        let verdict = if is_string { attributes::string(name, value) } else { attributes::keyword(name) };
        let concerns_callers = matches!(verdict, Verdict::Unknown) || attributes::concerns_callers(name);
        let judgement = match judge(verdict, position, "attribute", name) {
            Ok(None) => return Ok(None),
            Ok(Some(meaning)) => {
                Judgement::Honour(meaning, Text { position, value: value.into() }, self.number(meaning)?)
            }
            Err(fault) if concerns_callers => Judgement::RefuseCalls(fault),
            Err(fault) => Judgement::RefuseBody(fault),
        };
        Ok(Some(Effect(judgement)))
    }

    /// The value as a number, if the meaning takes one.
    fn number(&self, meaning: Meaning) -> Result<u64> {
        if !matches!(meaning, Meaning::SetNumber(_) | Meaning::StatepointId | Meaning::PatchBytes | Meaning::Alignment)
        {
            return Ok(0);
        }
        let fault = || Fault::input(self.position, format!("`{}` needs a number", self.name.escape_ascii()));
        let number = decimal(self.value).ok_or_else(fault)?;
        if let Meaning::Alignment = meaning {
            storage_alignment_log2(number, self.position)?;
        }
        Ok(number)
    }
}

impl Attributes {
    pub fn apply(&mut self, Effect(judgement): &Effect) {
        match *judgement {
            Judgement::Honour(meaning, ref text, number) => match meaning {
                Meaning::Set(set) => set(&mut self.function),
                Meaning::SetNumber(set) => set(&mut self.function, number),
                Meaning::SetText(set) => set(&mut self.function, text.value.clone()),
                Meaning::Alignment => self.alignment = Some(number as u32),
                Meaning::Processor => self.processor = Some(text.clone()),
                Meaning::Features => self.features = Some(text.clone()),
                Meaning::CodeSection => self.code_section = Some(text.clone()),
                Meaning::VariableSection(class) => self.variable_sections.push((class, text.clone())),
                Meaning::StatepointId => self.statepoint_id = Some(number),
                Meaning::PatchBytes => self.patch_bytes = number,
            },
            Judgement::RefuseBody(ref fault) => _ = self.body_refusal.get_or_insert_with(|| fault.clone()),
            Judgement::RefuseCalls(ref fault) => self.refuse_signature(fault.clone()),
        }
    }

    /// Sets the calling convention by LLVM's number for it.
    pub fn set_convention(&mut self, number: u64, position: TextOffset) {
        match conventions::numbered(number) {
            Ok(convention) => self.convention = convention,
            Err(what) => self.refuse_signature(unsupported(position, what)),
        }
    }

    /// What an attribute of a parameter means, if it is honoured. One that is refused stands against the signature.
    #[inline]
    pub fn parameter_meaning(&mut self, name: &[u8], position: TextOffset) -> Option<ParameterMeaning> {
        judge(attributes::parameter(name), position, "attribute", name).unwrap_or_else(|fault| {
            self.refuse_signature(fault);
            None
        })
    }

    fn refuse_signature(&mut self, fault: Fault) {
        self.signature_refusal.get_or_insert(fault);
    }
}

impl Default for ParameterAttributes {
    #[inline]
    fn default() -> Self {
        Self { passed: Passed::PLAIN, copy_alignment_log2: None }
    }
}

impl ParameterAttributes {
    pub fn add(
        &mut self,
        meaning: ParameterMeaning,
        argument: Argument,
        types: &Types,
        position: TextOffset,
    ) -> Result<()> {
        let passed = &mut self.passed;
        match (meaning, argument) {
            (ParameterMeaning::ZeroExtended, _) => passed.passing = Passing::ZeroExtended,
            (ParameterMeaning::SignExtended, _) => passed.passing = Passing::SignExtended,
            (ParameterMeaning::StructReturn, _) => passed.passing = Passing::StructReturn,
            (ParameterMeaning::Nest, _) => passed.passing = Passing::Nest,
            (ParameterMeaning::SwiftSelf, _) => passed.passing = Passing::SwiftSelf,
            (ParameterMeaning::SwiftError, _) => passed.passing = Passing::SwiftError,
            (ParameterMeaning::InRegister, _) => passed.is_in_register = true,
            (ParameterMeaning::Alignment, Argument::AlignmentLog2(log2)) => passed.pointee_alignment_log2 = Some(log2),
            (ParameterMeaning::StackAlignment, Argument::AlignmentLog2(log2)) => passed.alignment_log2 = Some(log2),
            (ParameterMeaning::ElementType, Argument::Type(ty, _)) => passed.element_type = Some(ty),
            (ParameterMeaning::ByValue, Argument::Type(ty, position)) => {
                let extent = types.sized(ty, position)?;
                if extent.size >= 1 << 30 {
                    return Err(unsupported(position, "an argument of 1 GiB or more"));
                }
                passed.passing = Passing::ByValue(extent.size as u32);
                self.copy_alignment_log2 = Some(extent.alignment_log2);
            }
            _ => return Err(Fault::input(position, "this attribute lacks its argument")),
        }
        Ok(())
    }

    #[inline]
    pub fn finish(self) -> Passed {
        let Self { mut passed, copy_alignment_log2 } = self;
        if copy_alignment_log2.is_some() {
            passed.alignment_log2 = passed.alignment_log2.or(passed.pointee_alignment_log2).or(copy_alignment_log2);
        }
        passed
    }
}

/// The logarithm of an alignment that a global or a frame object asks for.
pub fn storage_alignment_log2(bytes: u64, position: TextOffset) -> Result<u8> {
    if !bytes.is_power_of_two() || bytes > 1 << 30 {
        return Err(Fault::input(position, "an alignment must be a power of two, at most 2^30"));
    }
    Ok(bytes.ilog2() as u8)
}

/// The logarithm of what a pointer is known to be aligned to. The optimiser says 2^32 of null; knowing less loses
/// nothing.
#[inline]
pub fn known_alignment_log2(bytes: u64, position: TextOffset) -> Result<u8> {
    if !bytes.is_power_of_two() || bytes > 1 << 32 {
        return Err(Fault::input(position, "an alignment must be a power of two, at most 2^32"));
    }
    Ok(bytes.ilog2().min(30) as u8)
}
