//! Writes the unwind tables: one entry for each function and each outlined body.

use clew_engine::generic::Unwind;
use clew_engine::{Fault, Register};
use clew_machine::assembler::FrameRule;
use clew_machine::shared::pushed_return_address;
use clew_machine::{Registers, TargetModule, UnwindTables};
use gimli::write::{
    CallFrameInstruction, CommonInformationEntry, DebugFrame, EhFrame, FrameDescriptionEntry, FrameTable,
};
use rustc_hash::FxHashMap;

use super::assembly::PlacedFrame;
use super::exception_index::add_exception_index;
use super::exceptions::{ExceptionWriter, THROUGH_POINTER, add_personality_pointer};
use super::image::{Image, Place};
use super::layout::PlacedFunction;
use super::relocated::{Contents, Relocated, address, gimli_fault};

pub(super) fn add_unwind_tables(
    image: &mut Image,
    module: &TargetModule,
    functions: &[PlacedFunction],
    stated: &[PlacedFrame],
) -> Result<(), Fault> {
    if image.machine.elf.unwind_tables == UnwindTables::EhFrame {
        let mut section = EhFrame(Relocated::default());
        frame_table(image, module, functions, stated)?
            .write_eh_frame(&mut section)
            .map_err(|error| fault(error, stated))?;
        return Contents::from(section.0).add_to(image, gimli::SectionId::EhFrame);
    }
    add_exception_index(image, module, functions)?;
    if is_any_debugged(module, functions) || !stated.is_empty() {
        let mut section = DebugFrame(Relocated::default());
        frame_table(image, module, functions, stated)?
            .write_debug_frame(&mut section)
            .map_err(|error| fault(error, stated))?;
        Contents::from(section.0).add_to(image, gimli::SectionId::DebugFrame)?;
    }
    Ok(())
}

pub(super) fn is_any_debugged(module: &TargetModule, functions: &[PlacedFunction]) -> bool {
    functions.iter().any(|placed| module.global(placed.id).as_function().is_some_and(|item| item.subprogram.is_some()))
}

fn fault(error: gimli::write::Error, stated: &[PlacedFrame]) -> Fault {
    match stated {
        [] => gimli_fault(error),
        _ => Fault::refusal(format!("the unwind rules that the assembly states can't be written: {error}")),
    }
}

fn frame_table(
    image: &mut Image,
    module: &TargetModule,
    functions: &[PlacedFunction],
    stated: &[PlacedFrame],
) -> Result<FrameTable, Fault> {
    let machine = image.machine;
    let mut table = FrameTable::default();
    let plain = common_entry(image, machine.registers.return_address_column, false)?;
    let mut commons = FxHashMap::default();
    let mut exceptions = ExceptionWriter::default();
    let inline = stated.iter().filter(|placed| placed.frame.code.is_none());
    let inline =
        inline.flat_map(|placed| placed.frame.rules.iter().map(|(offset, rule)| (placed.start.plus(*offset), rule)));
    let mut inline = inline.peekable();
    for function in functions {
        let mut rows = function.compiled.unwind_rows.iter().peekable();
        for fragment in function.fragments.iter().filter(|fragment| !fragment.is_empty()) {
            let start = function.start.plus(fragment.start);
            let mut entry = Entry::new(image, start, fragment.len() as u32);
            let is_read_by_unwinder = fragment.start == 0 && machine.elf.unwind_tables == UnwindTables::EhFrame;
            let handling = if is_read_by_unwinder { function.compiled.exceptions.as_ref() } else { None };
            if let Some(handling) = handling {
                let place = exceptions.add_table(image, module, function, handling);
                entry.described.lsda = Some(address(image.address_of(place)));
            }
            let common = *commons.entry(handling.map(|table| table.personality)).or_insert_with_key(|routine| {
                let mut common = plain.clone();
                if let Some(routine) = *routine {
                    let pointer = add_personality_pointer(image, module, routine);
                    common.personality = Some((THROUGH_POINTER, address((pointer, 0))));
                    common.lsda_encoding = Some(common.fde_address_encoding);
                }
                table.add_cie(common)
            });
            // What a statement says comes before what holds after it.
            let mut add_inline = |entry: &mut Entry, end: u32| {
                let end = function.start.plus(end);
                let is_due = |(place, _): &(Place, _)| (start..=end).contains(place);
                while let Some((place, rule)) = inline.next_if(is_due) {
                    entry.add((place.offset - start.offset) as u32, rule.clone());
                }
            };
            while let Some(&(offset, change)) = rows.next_if(|row| row.0 < fragment.end) {
                if offset > 0 {
                    add_inline(&mut entry, offset);
                }
                entry.add(offset - fragment.start, FrameRule::Stated(instruction(&machine.registers, change)?));
            }
            add_inline(&mut entry, fragment.end);
            table.add_fde(common, entry.described);
        }
    }
    stated.iter().try_for_each(|placed| add_stated_frame(image, &mut table, placed))?;
    Ok(table)
}

/// Adds what a `.cfi_startproc` describes.
fn add_stated_frame(image: &Image, table: &mut FrameTable, placed: &PlacedFrame) -> Result<(), Fault> {
    let PlacedFrame { frame, start, pointers: [personality, exception_table] } = placed;
    let Some(code) = &frame.code else { return Ok(()) };
    let column = frame.return_column.map_or(image.machine.registers.return_address_column, |column| column.0);
    let mut common = common_entry(image, column, frame.is_simple)?;
    let mut entry = Entry::new(image, start.plus(code.start), code.len() as u32);
    if image.machine.elf.unwind_tables == UnwindTables::EhFrame {
        common.signal_trampoline = frame.is_signal_frame;
        common.personality = personality.map(|(encoding, routine)| (encoding, address(routine)));
        common.lsda_encoding = exception_table.map(|(encoding, _)| encoding);
        entry.described.lsda = exception_table.map(|(_, place)| address(place));
    }
    for (offset, rule) in &frame.rules {
        entry.add(offset - code.start, rule.clone());
    }
    let common = table.add_cie(common);
    table.add_fde(common, entry.described);
    Ok(())
}

/// An entry that is taking its rules. Some of those that assembly states count from the CFA's offset so far.
struct Entry {
    described: FrameDescriptionEntry,
    cfa_offset: i32,
    remembered: Vec<i32>,
}

impl Entry {
    fn new(image: &Image, start: Place, size: u32) -> Self {
        let described = FrameDescriptionEntry::new(address(image.address_of(start)), size);
        Self { described, cfa_offset: pushed_return_address(image.machine) as i32, remembered: Vec::new() }
    }

    fn add(&mut self, offset: u32, rule: FrameRule) {
        use CallFrameInstruction::*;
        let instruction = match rule {
            FrameRule::Stated(instruction) => instruction,
            FrameRule::AdjustedOffset(more) => CfaOffset(self.cfa_offset.wrapping_add(more)),
            FrameRule::SavedFromRegister(saved, above) => Offset(saved, above.wrapping_sub(self.cfa_offset)),
        };
        match instruction {
            Cfa(_, offset) | CfaOffset(offset) => self.cfa_offset = offset,
            RememberState => self.remembered.push(self.cfa_offset),
            RestoreState => self.cfa_offset = self.remembered.pop().unwrap_or(self.cfa_offset),
            _ => {}
        }
        self.described.add_instruction(offset, instruction);
    }
}

/// The rules as a call leaves them, unless it `is_empty`.
fn common_entry(image: &Image, return_column: u16, is_empty: bool) -> Result<CommonInformationEntry, Fault> {
    let registers = &image.machine.registers;
    let address_size = image.pointer_bytes();
    let encoding = gimli::Encoding { format: gimli::Format::Dwarf32, version: 1, address_size };
    let return_address = gimli::Register(return_column);
    let mut entry = CommonInformationEntry::new(encoding, 1, -(address_size as i8), return_address);
    if image.machine.elf.unwind_tables == UnwindTables::EhFrame {
        entry.fde_address_encoding = gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4;
    }
    if is_empty {
        return Ok(entry);
    }
    let pushed = pushed_return_address(image.machine) as i32;
    entry.add_instruction(instruction(registers, Unwind::Cfa(registers.stack_pointer, pushed))?);
    if pushed != 0 {
        entry.add_instruction(CallFrameInstruction::Offset(return_address, -pushed));
    }
    Ok(entry)
}

pub(super) fn instruction(registers: &Registers, change: Unwind) -> Result<CallFrameInstruction, Fault> {
    let column = |register: Register| {
        let number = (registers.dwarf_number)(register).map(gimli::Register);
        number.ok_or_else(|| Fault::internal(format!("an unwind rule names {register:?}, which has no DWARF number")))
    };
    Ok(match change {
        Unwind::Cfa(register, offset) => CallFrameInstruction::Cfa(column(register)?, offset),
        Unwind::CfaRegister(register) => CallFrameInstruction::CfaRegister(column(register)?),
        Unwind::CfaOffset(offset) => CallFrameInstruction::CfaOffset(offset),
        Unwind::Saved(register, offset) => CallFrameInstruction::Offset(column(register)?, offset),
        Unwind::SignatureToggled => CallFrameInstruction::NegateRaState,
        Unwind::Restored(register) => CallFrameInstruction::Restore(column(register)?),
    })
}
