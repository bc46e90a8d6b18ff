//! Writes the unwind tables: one entry for each function and each outlined body.

use clew_engine::generic::Unwind;
use clew_engine::{Fault, Register};
use clew_machine::{Registers, TargetModule, UnwindTables};
use gimli::write::{
    CallFrameInstruction, CommonInformationEntry, DebugFrame, EhFrame, FrameDescriptionEntry, FrameTable,
};
use rustc_hash::FxHashMap;

use super::exception_index::add_exception_index;
use super::exceptions::{ExceptionWriter, THROUGH_POINTER, add_personality_pointer};
use super::image::Image;
use super::layout::PlacedFunction;
use super::relocated::{Contents, Relocated, address, gimli_fault};

pub(super) fn add_unwind_tables(
    image: &mut Image,
    module: &TargetModule,
    functions: &[PlacedFunction],
) -> Result<(), Fault> {
    if image.machine.elf.unwind_tables == UnwindTables::EhFrame {
        let mut section = EhFrame(Relocated::default());
        frame_table(image, module, functions)?.write_eh_frame(&mut section).map_err(gimli_fault)?;
        return Contents::from(section.0).add_to(image, gimli::SectionId::EhFrame);
    }
    add_exception_index(image, module, functions)?;
    let is_debugged =
        |placed: &PlacedFunction| module.global(placed.id).as_function().is_some_and(|item| item.subprogram.is_some());
    if functions.iter().any(is_debugged) {
        let mut section = DebugFrame(Relocated::default());
        frame_table(image, module, functions)?.write_debug_frame(&mut section).map_err(gimli_fault)?;
        Contents::from(section.0).add_to(image, gimli::SectionId::DebugFrame)?;
    }
    Ok(())
}

fn frame_table(image: &mut Image, module: &TargetModule, functions: &[PlacedFunction]) -> Result<FrameTable, Fault> {
    let machine = image.machine;
    let mut table = FrameTable::default();
    let plain = common_entry(image)?;
    let mut commons = FxHashMap::default();
    let mut exceptions = ExceptionWriter::default();
    for function in functions {
        let mut rows = function.compiled.unwind_rows.iter().peekable();
        for fragment in function.fragments.iter().filter(|fragment| !fragment.is_empty()) {
            let start = address(image.address_of(function.start.plus(fragment.start)));
            let mut entry = FrameDescriptionEntry::new(start, fragment.len() as u32);
            let is_read_by_unwinder = fragment.start == 0 && machine.elf.unwind_tables == UnwindTables::EhFrame;
            let handling = if is_read_by_unwinder { function.compiled.exceptions.as_ref() } else { None };
            if let Some(handling) = handling {
                let place = exceptions.add_table(image, module, function, handling);
                entry.lsda = Some(address(image.address_of(place)));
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
            while let Some(&(offset, change)) = rows.next_if(|row| row.0 < fragment.end) {
                entry.add_instruction(offset - fragment.start, instruction(&machine.registers, change)?);
            }
            table.add_fde(common, entry);
        }
    }
    Ok(table)
}

/// The rules as a call leaves them.
fn common_entry(image: &Image) -> Result<CommonInformationEntry, Fault> {
    let registers = &image.machine.registers;
    let address_size = image.pointer_bytes();
    let encoding = gimli::Encoding { format: gimli::Format::Dwarf32, version: 1, address_size };
    let return_address = gimli::Register(registers.return_address_column);
    let mut entry = CommonInformationEntry::new(encoding, 1, -(address_size as i8), return_address);
    if image.machine.elf.unwind_tables == UnwindTables::EhFrame {
        entry.fde_address_encoding = gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4;
    }
    let pushed = if registers.link.is_none() { i32::from(address_size) } else { 0 };
    entry.add_instruction(instruction(registers, Unwind::Cfa(registers.stack_pointer, pushed))?);
    if pushed != 0 {
        entry.add_instruction(CallFrameInstruction::Offset(return_address, -pushed));
    }
    Ok(entry)
}

fn instruction(registers: &Registers, change: Unwind) -> Result<CallFrameInstruction, Fault> {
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
