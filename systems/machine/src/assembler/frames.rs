//! The `.cfi_` directives, which say how to unwind.

use std::ops::Range;

use gimli::write::{CallFrameInstruction, Expression};
use gimli::{EndianSlice, LittleEndian, Reader, Register};

use super::text::split_arguments;
use super::{Assembler, SectionId, Value};

/// What one `.cfi_startproc` describes, or what an inline chunk adds to the rules of its function.
pub struct Frame {
    pub section: SectionId,
    /// `None` for the rules of a function.
    pub code: Option<Range<u32>>,
    /// Each with the offset in the section from which it holds.
    pub rules: Vec<(u32, FrameRule)>,
    /// Whether it starts without the rules that a call leaves.
    pub is_simple: bool,
    pub is_signal_frame: bool,
    pub return_column: Option<Register>,
    /// Each with the encoding of its pointer.
    pub personality: Option<(gimli::DwEhPe, Value)>,
    pub exception_table: Option<(gimli::DwEhPe, Value)>,
}

/// A change of the unwind rules.
#[derive(Clone, Debug)]
pub enum FrameRule {
    Stated(CallFrameInstruction),
    /// The CFA is that much further from its register.
    AdjustedOffset(i32),
    /// The register is saved at that offset from the CFA's own register.
    SavedFromRegister(Register, i32),
}

#[derive(Default)]
pub(super) struct Frames {
    pub all: Vec<Frame>,
    is_open: bool,
}

impl Frames {
    pub fn is_open(&self) -> bool {
        self.is_open
    }
}

impl Frame {
    fn new(section: SectionId, code: Option<Range<u32>>, is_simple: bool) -> Self {
        let (rules, return_column, personality, exception_table) = Default::default();
        Self { section, code, rules, is_simple, is_signal_frame: false, return_column, personality, exception_table }
    }
}

impl Assembler<'_> {
    pub(super) fn frame_directive(&mut self, directive: &str, arguments: &str) -> Option<()> {
        let (section, offset) = self.sections.next_place();
        let offset = u32::try_from(offset).ok()?;
        let name = directive.strip_prefix(".cfi_")?;
        let parts = split_arguments(arguments);
        if let Some(rule) = self.frame_rule(name, &parts) {
            let is_in_function = !self.frames.is_open && self.sections.current().chunk.is_some();
            if is_in_function {
                self.frames.all.push(Frame::new(section, None, false));
            }
            let frame = self.frames.all.last_mut().filter(|_| self.frames.is_open || is_in_function)?;
            return (frame.section == section).then(|| frame.rules.push((offset, rule)));
        }
        match (name, &parts[..], self.frames.is_open) {
            // Every frame goes in the table that the target has.
            ("sections", ..) => {}
            ("startproc", [] | ["simple"], false) => {
                self.frames.all.push(Frame::new(section, Some(offset..offset), !parts.is_empty()));
                self.frames.is_open = true;
            }
            ("endproc", [], true) => {
                let frame = self.frames.all.last_mut().filter(|frame| frame.section == section)?;
                frame.code.as_mut()?.end = offset;
                self.frames.is_open = false;
            }
            ("signal_frame", [], true) => self.frames.all.last_mut()?.is_signal_frame = true,
            ("return_column", [column], true) => self.frames.all.last_mut()?.return_column = Some(self.column(column)?),
            ("personality", _, true) => self.frames.all.last_mut()?.personality = self.encoded_pointer(&parts)?,
            ("lsda", _, true) => self.frames.all.last_mut()?.exception_table = self.encoded_pointer(&parts)?,
            _ => return None,
        }
        Some(())
    }

    fn frame_rule(&mut self, name: &str, parts: &[&str]) -> Option<FrameRule> {
        use CallFrameInstruction::*;
        Some(FrameRule::Stated(match (name, parts) {
            ("adjust_cfa_offset", [offset]) => return Some(FrameRule::AdjustedOffset(self.offset(offset)?)),
            ("rel_offset", [saved, offset]) => {
                return Some(FrameRule::SavedFromRegister(self.column(saved)?, self.offset(offset)?));
            }
            ("def_cfa", [base, offset]) => Cfa(self.column(base)?, self.offset(offset)?),
            ("def_cfa_register", [base]) => CfaRegister(self.column(base)?),
            ("def_cfa_offset", [offset]) => CfaOffset(self.offset(offset)?),
            ("offset", [saved, offset]) => Offset(self.column(saved)?, self.offset(offset)?),
            ("val_offset", [saved, offset]) => ValOffset(self.column(saved)?, self.offset(offset)?),
            ("register", [saved, holder]) => Register(self.column(saved)?, self.column(holder)?),
            ("restore", [saved]) => Restore(self.column(saved)?),
            ("undefined", [lost]) => Undefined(self.column(lost)?),
            ("same_value", [kept]) => SameValue(self.column(kept)?),
            ("remember_state", []) => RememberState,
            ("restore_state", []) => RestoreState,
            ("negate_ra_state" | "window_save", []) => NegateRaState,
            ("escape", _) => {
                let bytes = parts.iter().map(|part| u8::try_from(self.number(part)?).ok()).collect::<Option<Vec<_>>>();
                escaped(&bytes?).ok()??
            }
            _ => return None,
        }))
    }

    fn offset(&mut self, text: &str) -> Option<i32> {
        i32::try_from(self.number(text)?).ok()
    }

    /// A register by its name or its DWARF number.
    fn column(&mut self, text: &str) -> Option<Register> {
        let name = text.trim_start_matches('%').to_ascii_lowercase();
        let number = match (self.syntax.register)(&name) {
            _ if let Ok(number) = text.parse() => number,
            Some(register) => self.target.dwarf_number(register)?,
            None if matches!(&*name, "rip" | "pc") => self.target.return_address_column(),
            None => self.number(text)?.try_into().ok()?,
        };
        Some(Register(number))
    }

    /// `encoding, symbol`, of the encodings that need no more than a plain relocation.
    fn encoded_pointer(&mut self, parts: &[&str]) -> Option<Option<(gimli::DwEhPe, Value)>> {
        let encoding = gimli::DwEhPe(self.number(parts.first()?)?.try_into().ok()?);
        if encoding.is_absent() {
            return Some(None);
        }
        let is_plain = matches!(encoding.application(), gimli::DW_EH_PE_absptr | gimli::DW_EH_PE_pcrel)
            && matches!(encoding.format(), gimli::DW_EH_PE_absptr | gimli::DW_EH_PE_udata4 | gimli::DW_EH_PE_sdata4);
        let pointer =
            self.value(parts.get(1)?).filter(|value| is_plain && value.base.is_some() && value.less.is_none());
        Some(Some((encoding, pointer?)))
    }
}

/// The instruction with these bytes, of those that no directive states.
fn escaped(bytes: &[u8]) -> gimli::Result<Option<CallFrameInstruction>> {
    let mut reader = EndianSlice::new(bytes, LittleEndian);
    let expression = |reader: &mut EndianSlice<LittleEndian>| {
        let length = reader.read_uleb128()?;
        reader.split(length as usize).map(|operations| Expression::raw(operations.to_vec()))
    };
    let instruction = match gimli::DwCfa(reader.read_u8()?) {
        gimli::DW_CFA_def_cfa_expression => CallFrameInstruction::CfaExpression(expression(&mut reader)?),
        gimli::DW_CFA_expression => {
            CallFrameInstruction::Expression(Register(reader.read_uleb128_u16()?), expression(&mut reader)?)
        }
        gimli::DW_CFA_val_expression => {
            CallFrameInstruction::ValExpression(Register(reader.read_uleb128_u16()?), expression(&mut reader)?)
        }
        gimli::DW_CFA_GNU_args_size => CallFrameInstruction::ArgsSize(reader.read_uleb128_u32()?),
        _ => return Ok(None),
    };
    Ok(reader.is_empty().then_some(instruction))
}
