//! Reads attributes and calling conventions. `accept` says what each means.

use std::borrow::Cow;
use std::sync::Arc;

use clew_engine::{CallingConvention, Fault, Passing, TextOffset};
use clew_module::{FunctionAttributes, VariableClass};
use clew_translate::accept::attributes::{Meaning, ParameterMeaning};
use clew_translate::accept::{Verdict, attributes, conventions};
use rustc_hash::FxHashMap;

use super::constants::is_constant_keyword;
use super::cursor::{Cursor, decimal};
use super::operators::is_fast_math_flag;
use super::parser::{Parser, is_type_keyword};
use super::types::IrType;
use super::{Result, judge, unsupported};

/// What one attribute of a function, a call or a variable does.
pub(super) enum Effect {
    /// With its value, and that as a number if it must be one.
    Honour(Meaning, Text, u64),
    RefuseBody(Fault),
    RefuseCalls(Fault),
}

/// The value of a string attribute.
#[derive(Clone)]
pub(super) struct Text {
    /// Where the attribute is.
    pub position: TextOffset,
    pub value: Arc<[u8]>,
}

/// The effects of each `attributes #N`.
pub(super) type Groups = FxHashMap<u64, Vec<Effect>>;

/// The attributes of one parameter or result that decide how it is passed.
#[derive(Clone, Copy)]
pub(super) struct Passed {
    pub passing: Passing,
    /// Of the copy that `byval` makes, or from `alignstack`.
    pub alignment_log2: Option<u8>,
    /// From `align`.
    pub pointee_alignment_log2: Option<u8>,
    /// `inreg`
    pub is_in_register: bool,
}

/// What the attributes of a function or call have said so far.
#[derive(Default)]
pub(super) struct Attributes {
    pub function: FunctionAttributes,
    pub convention: CallingConvention,
    pub processor: Option<Text>,
    pub features: Option<Text>,
    pub alignment: Option<u32>,
    pub code_section: Option<Text>,
    pub variable_sections: Vec<(VariableClass, Text)>,
    pub statepoint_id: Option<u64>,
    pub patch_bytes: u64,
    /// From the first `elementtype` among the arguments.
    pub element_type: Option<IrType>,
    /// The first thing about the signature that Clew can't honour, which matters once it is defined or called.
    pub signature_refusal: Option<Fault>,
    /// Likewise about the body, which matters only if there is one.
    pub body_refusal: Option<Fault>,
}

impl Attributes {
    /// Reads a function attribute, or a reference to a group of them. A group that is never defined is empty.
    pub fn read_function_attribute(&mut self, cursor: &mut Cursor, groups: &Groups) -> Result<()> {
        if cursor.eat(b'#') {
            groups.get(&cursor.unsigned()?).into_iter().flatten().for_each(|effect| self.apply(effect));
        } else if let Some(effect) = function_attribute(cursor)? {
            self.apply(&effect);
        }
        Ok(())
    }

    fn apply(&mut self, effect: &Effect) {
        match *effect {
            Effect::Honour(meaning, ref text, number) => match meaning {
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
            Effect::RefuseBody(ref fault) => drop(self.body_refusal.get_or_insert_with(|| fault.clone())),
            Effect::RefuseCalls(ref fault) => self.refuse(fault.clone()),
        }
    }

    /// Reads the attributes between a parameter's type and its value, or those and the convention before a
    /// result's type.
    #[inline]
    pub fn read_passed(&mut self, parser: &mut Parser) -> Result<Passed> {
        let mut passed = Passed {
            passing: Passing::Plain,
            alignment_log2: None,
            pointee_alignment_log2: None,
            is_in_register: false,
        };
        let mut copy_alignment = None;
        while parser.peek().is_ascii_lowercase() || parser.peek() == b'"' {
            let (position, word) = (parser.position(), parser.peek_word());
            if word != b"noundef" && (is_type_keyword(word) || is_constant_keyword(word)) {
                break;
            }
            parser.advance(word.len());
            match attributes::parameter(word) {
                Verdict::Harmless => {}
                Verdict::Honoured(meaning) => match meaning {
                    ParameterMeaning::ZeroExtended => passed.passing = Passing::ZeroExtended,
                    ParameterMeaning::SignExtended => passed.passing = Passing::SignExtended,
                    ParameterMeaning::StructReturn => passed.passing = Passing::StructReturn,
                    ParameterMeaning::InRegister => passed.is_in_register = true,
                    ParameterMeaning::Nest => passed.passing = Passing::Nest,
                    ParameterMeaning::Alignment => passed.pointee_alignment_log2 = Some(alignment(parser)?),
                    ParameterMeaning::StackAlignment => passed.alignment_log2 = Some(alignment(parser)?),
                    ParameterMeaning::ElementType => {
                        parser.expect(b'(')?;
                        self.element_type.get_or_insert(parser.ty()?);
                        parser.expect(b')')?;
                    }
                    ParameterMeaning::ByValue => {
                        let (size, alignment_log2) = copied_extent(parser)?;
                        (passed.passing, copy_alignment) = (Passing::ByValue(size), Some(alignment_log2));
                    }
                },
                verdict => self.read_other_word(parser, position, word, verdict)?,
            }
            if parser.peek() == b'(' {
                parser.skip_token()?;
            }
        }
        if copy_alignment.is_some() {
            passed.alignment_log2 = passed.alignment_log2.or(passed.pointee_alignment_log2).or(copy_alignment);
        }
        Ok(passed)
    }

    /// Reads on after a word that is no accepted attribute of a parameter. A call has more than those before its type.
    fn read_other_word(
        &mut self,
        cursor: &mut Cursor,
        position: TextOffset,
        word: &[u8],
        verdict: Verdict<ParameterMeaning>,
    ) -> Result<()> {
        if word.is_empty() {
            cursor.raw_string()?;
            if cursor.eat(b'=') {
                cursor.raw_string()?;
            }
        } else if is_fast_math_flag(word) || word == b"addrspace" {
            // The flags only allow optimisations, and the callee's type has been checked for its address space.
        } else if let Some(number) = convention_number(word, cursor)? {
            match conventions::numbered(number) {
                Ok(convention) => self.convention = convention,
                Err(what) => self.refuse(unsupported(position, what)),
            }
        } else if let Err(fault) = judge(verdict, position, "attribute", word) {
            self.refuse(fault);
        }
        Ok(())
    }

    fn refuse(&mut self, fault: Fault) {
        self.signature_refusal.get_or_insert(fault);
    }
}

/// Reads the number and the attributes of a group, after `attributes`.
pub(super) fn read_group(cursor: &mut Cursor, groups: &mut Groups) -> Result<()> {
    cursor.expect(b'#')?;
    let effects = groups.entry(cursor.unsigned()?).or_default();
    cursor.expect(b'=')?;
    cursor.expect(b'{')?;
    while !cursor.eat(b'}') {
        effects.extend(function_attribute(cursor)?);
    }
    Ok(())
}

fn function_attribute(cursor: &mut Cursor) -> Result<Option<Effect>> {
    let (position, is_string) = (cursor.position(), cursor.peek() == b'"');
    let name = word_or_string(cursor)?;
    let has_value = cursor.eat(b'=');
    let start_of_value = *cursor;
    let value = if has_value { word_or_string(cursor)? } else { Cow::default() };
    if cursor.peek() == b'(' {
        cursor.skip_token()?;
    }
    let verdict = if is_string { attributes::string(&name, &value) } else { attributes::keyword(&name) };
    let concerns_callers = matches!(verdict, Verdict::Unknown) || attributes::concerns_callers(&name);
    let meaning = match judge(verdict, position, "attribute", &name) {
        Ok(Some(meaning)) => meaning,
        Ok(None) => return Ok(None),
        Err(fault) if concerns_callers => return Ok(Some(Effect::RefuseCalls(fault))),
        Err(fault) => return Ok(Some(Effect::RefuseBody(fault))),
    };
    let number = match meaning {
        Meaning::SetNumber(_) | Meaning::StatepointId | Meaning::PatchBytes => decimal(&value)
            .ok_or_else(|| Fault::input(position, format!("`{}` needs a number", name.escape_ascii())))?,
        Meaning::Alignment if has_value => 1 << { start_of_value }.alignment()?,
        Meaning::Alignment => 1 << cursor.alignment()?,
        _ => 0,
    };
    Ok(Some(Effect::Honour(meaning, Text { position, value: value.into() }, number)))
}

fn word_or_string<'text>(cursor: &mut Cursor<'text>) -> Result<Cow<'text, [u8]>> {
    match cursor.peek() {
        b'"' => cursor.string(),
        byte if byte.is_ascii_alphanumeric() => Ok(cursor.word().into()),
        _ => Err(cursor.expected("an attribute")),
    }
}

fn alignment(cursor: &mut Cursor) -> Result<u8> {
    let is_bracketed = cursor.eat(b'(');
    let alignment_log2 = cursor.known_alignment()?;
    if is_bracketed {
        cursor.expect(b')')?;
    }
    Ok(alignment_log2)
}

/// The size and alignment of the type that follows `byval`.
fn copied_extent(parser: &mut Parser) -> Result<(u32, u8)> {
    parser.expect(b'(')?;
    let (position, ty) = (parser.position(), parser.ty()?);
    parser.expect(b')')?;
    let extent = parser.types.sized(ty, position)?;
    let size = u32::try_from(extent.size).ok().filter(|&size| size < 1 << 30);
    Ok((size.ok_or_else(|| unsupported(position, "an argument of 1 GiB or more"))?, extent.alignment_log2))
}

/// The number of the calling convention that starts with `word`, if one does.
fn convention_number(word: &[u8], cursor: &mut Cursor) -> Result<Option<u64>> {
    if word == b"cc" {
        return cursor.unsigned().map(Some);
    }
    Ok(word.strip_prefix(b"cc").and_then(decimal).or_else(|| conventions::number_of(word)))
}
