//! Attributes and calling conventions. What is neither honoured here nor listed in `refusals.rs` is a hint.

use std::sync::Arc;

use clew_engine::{CallingConvention, Fault, Passing, TextOffset};
use rustc_hash::FxHashMap;

use super::constants::is_constant_keyword;
use super::cursor::Cursor;
use super::parser::{Parser, is_type_keyword};
use super::types::IrType;
use super::{Result, refusals, unsupported};
use crate::accept::conventions;
use crate::module::{FramePointer, FunctionAttributes, Instrumentation, Protections, StackProtector};

/// What a function attribute does.
pub(super) enum Effect {
    Set(fn(&mut FunctionAttributes)),
    GuardBytes(u64),
    XRayThreshold(u64),
    StatepointId(u64),
    PatchBytes(u64),
    Processor(Text),
    Features(Text),
    Refuse(Fault),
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
        match effect {
            Effect::Set(set) => set(&mut self.function),
            Effect::GuardBytes(count) => self.function.guard_bytes = Some(*count),
            Effect::XRayThreshold(count) => self.function.xray.threshold = Some(*count),
            Effect::StatepointId(id) => self.statepoint_id = Some(*id),
            Effect::PatchBytes(count) => self.patch_bytes = *count,
            Effect::Processor(text) => self.processor = Some(text.clone()),
            Effect::Features(text) => self.features = Some(text.clone()),
            Effect::Refuse(fault) => drop(self.body_refusal.get_or_insert_with(|| fault.clone())),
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
            match word {
                b"" => drop(function_attribute(parser)?),
                b"noundef" | b"nonnull" => {}
                b"zeroext" => passed.passing = Passing::ZeroExtended,
                b"signext" => passed.passing = Passing::SignExtended,
                b"sret" => passed.passing = Passing::StructReturn,
                b"inreg" => passed.is_in_register = true,
                b"nest" => passed.passing = Passing::Nest,
                b"align" => passed.pointee_alignment_log2 = Some(alignment(parser)?),
                b"alignstack" => passed.alignment_log2 = Some(alignment(parser)?),
                b"elementtype" => {
                    parser.expect(b'(')?;
                    self.element_type.get_or_insert(parser.ty()?);
                    parser.expect(b')')?;
                }
                b"byval" => {
                    let (size, alignment_log2) = copied_extent(parser)?;
                    (passed.passing, copy_alignment) = (Passing::ByValue(size), Some(alignment_log2));
                }
                _ if refusals::is_refused_on_parameter(word) => {
                    self.refuse(unsupported(position, format_args!("the attribute `{}`", word.escape_ascii())));
                }
                _ => match convention_number(word, parser)?.map(conventions::numbered) {
                    Some(Ok(convention)) => self.convention = convention,
                    Some(Err(what)) => self.refuse(unsupported(position, what)),
                    None => {}
                },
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
    let position = cursor.position();
    let text = |cursor: &mut Cursor<'_>| -> Result<Vec<u8>> {
        match cursor.peek() {
            b'"' => cursor.raw_string().map(<[u8]>::to_vec),
            byte if byte.is_ascii_alphanumeric() => Ok(cursor.word().to_vec()),
            _ => Err(cursor.expected("an attribute")),
        }
    };
    let name = text(cursor)?;
    let value = if cursor.eat(b'=') { text(cursor)? } else { Vec::new() };
    if cursor.peek() == b'(' {
        cursor.skip_token()?;
    }
    if let Some(effect) = numeric(&name) {
        let fault = || Fault::input(position, format!("`{}` needs a number", name.escape_ascii()));
        return super::cursor::decimal(&value).map(effect).map(Some).ok_or_else(fault);
    }
    let refusal = || refusals::of_function_attribute(&name, &value).map(|what| unsupported(position, what));
    Ok(match &*name {
        b"target-cpu" => Some(Effect::Processor(Text { position, value: value.into() })),
        b"target-features" => Some(Effect::Features(Text { position, value: value.into() })),
        _ => setter(&name, &value).map(Effect::Set).or_else(|| refusal().map(Effect::Refuse)),
    })
}

fn numeric(name: &[u8]) -> Option<fn(u64) -> Effect> {
    match name {
        b"stack-probe-size" => Some(Effect::GuardBytes),
        b"xray-instruction-threshold" => Some(Effect::XRayThreshold),
        b"statepoint-id" => Some(Effect::StatepointId),
        b"statepoint-num-patch-bytes" => Some(Effect::PatchBytes),
        _ => None,
    }
}

fn setter(name: &[u8], value: &[u8]) -> Option<fn(&mut FunctionAttributes)> {
    Some(match (name, value) {
        (b"frame-pointer", b"all") | (b"no-frame-pointer-elim", b"true") => |it| it.frame_pointer = FramePointer::All,
        (b"frame-pointer", b"none") => return None,
        // Keeping the register reserved is met by making it the frame pointer.
        (b"frame-pointer", b"reserved") => |it| it.frame_pointer = FramePointer::All,
        (b"frame-pointer" | b"no-frame-pointer-elim-non-leaf", _) => |it| {
            if it.frame_pointer == FramePointer::None {
                it.frame_pointer = FramePointer::NonLeaf;
            }
        },
        (b"probe-stack", b"inline-asm") => |it| it.probes_stack = true,
        (b"ssp" | b"sspstrong", _) => |it| it.stack_protector = it.stack_protector.max(StackProtector::WhereExposed),
        (b"sspreq", _) => |it| it.stack_protector = StackProtector::Always,
        (b"branch-target-enforcement", b"" | b"true") => |it| it.protections |= Protections::MARKED_TARGETS,
        (b"sign-return-address", b"non-leaf") => |it| it.protections |= Protections::RETURNS,
        (b"sign-return-address", b"all") => |it| it.protections |= Protections::RETURNS | Protections::LEAF_RETURNS,
        (b"noredzone", _) => |it| it.no_red_zone = true,
        (b"noreturn", _) => |it| it.no_return = true,
        (b"nounwind", _) => |it| it.no_unwind = true,
        (b"uwtable", _) => |it| it.has_unwind_table = true,
        (b"returns_twice", _) => |it| it.returns_twice = true,
        (b"nomerge", _) => |it| it.no_merge = true,
        (b"no-jump-tables", b"true") => |it| it.no_jump_tables = true,
        (b"disable-tail-calls", b"true") => |it| it.no_tail_calls = true,
        (b"nooutline", _) => |it| it.no_outline = true,
        (b"function-instrument", b"xray-always") => |it| it.xray.instrumentation = Instrumentation::Always,
        (b"function-instrument", b"xray-never") => |it| it.xray.instrumentation = Instrumentation::Never,
        (b"xray-skip-entry", _) => |it| it.xray.skips_entry = true,
        (b"xray-skip-exit", _) => |it| it.xray.skips_exit = true,
        (b"xray-ignore-loops", _) => |it| it.xray.ignores_loops = true,
        (b"xray-log-args", _) => |it| it.xray.logs_argument = true,
        (b"optnone", _) => |it| it.no_optimisation = true,
        (b"optsize" | b"minsize", _) => |it| it.prefers_size = true,
        (b"cold", _) => |it| it.is_cold = true,
        (b"nonlazybind", _) => |it| it.binds_eagerly = true,
        _ => return None,
    })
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
    Ok(word.strip_prefix(b"cc").and_then(super::cursor::decimal).or_else(|| conventions::number_of(word)))
}
