//! What a statement asks of the register allocator.

use clew_engine::generic::Address;
use clew_engine::{Assembly, AssemblyOperand, Binding, Entity, Fault, Function, Operand, Symbol, Type, Unit, UnitSet};

use super::template::with_references;
use crate::shared::reserved_units;
use crate::{Selector, Substitute, Subtarget, in_register};

/// Selects a statement: makes values of its constants, fixes operands in the registers that they ask for, and adds
/// an unused result for each other register that it may write.
pub fn pin(function: &mut Function, subtarget: &Subtarget, entity: Entity) {
    let mut instruction = function.instruction(entity).clone();
    let Some(mut assembly) = function.tables().assembly(&instruction).cloned() else { return };
    if reach_withheld_registers(&mut assembly, reserved_units(function, subtarget), subtarget) {
        instruction.inputs_mut()[0] = function.tables_mut().add_assembly(&assembly);
    }
    let class_bytes = |ty| subtarget.target.register_class(ty).map_or(0, |class| class.bytes);
    let fixed = |operand, ty, unit: Unit| Selector::pinned(operand, unit.view(class_bytes(ty)));
    for (operand, declared) in instruction.operands_mut().iter_mut().zip(assembly.outputs()) {
        *operand = declared.unit.map_or(*operand, |unit| fixed(*operand, declared.ty, unit));
    }
    for (operand, declared) in instruction.inputs_mut()[1..].iter_mut().zip(assembly.inputs()) {
        if declared.binding == Binding::Constant || declared.binding == Binding::Memory && is_named(*operand, subtarget)
        {
            continue;
        }
        let value = in_register(&mut function.before(entity), *operand, declared.ty);
        *operand = declared.unit.map_or(value, |unit| fixed(value, declared.ty, unit));
    }
    let stack = subtarget.machine.registers.stack_pointer.unit;
    for unit in ((assembly.clobbers | assembly.borrowed) & !UnitSet::single(stack)).iter() {
        let ty = if units_for(Type::F64, subtarget).contains(unit) { Type::F64 } else { subtarget.pointer() };
        instruction.push_result(fixed(function.new_value(ty).into(), ty, unit));
    }
    // One that may push gets a frame as a call does, without a red zone.
    if assembly.borrowed.contains(stack) {
        instruction.push_input(Operand::Clobbers(UnitSet::EMPTY));
    }
    function.replace_equivalent(entity, instruction);
}

/// Whether a memory operand can be the symbol that its address is.
fn is_named(address: Operand, subtarget: &Subtarget) -> bool {
    matches!(address, Operand::Symbol { symbol: Symbol::Global(_), .. })
        && subtarget.target.accepts_address(Address::at(address, 0), None, subtarget)
        && (subtarget.target.syntax().inline.spell)(Substitute::MemoryAt(""), None, false).is_some()
}

/// Rewrites a statement that asks for registers which the allocator doesn't hand out, and says whether it did. Their
/// operands are copied from and to others, and the frame's own pointers wait on the stack meanwhile.
fn reach_withheld_registers(assembly: &mut Assembly, reserved: UnitSet, subtarget: &Subtarget) -> bool {
    let (syntax, stack) = (&subtarget.target.syntax().inline, subtarget.machine.registers.stack_pointer.unit);
    let free = (units_for(subtarget.pointer(), subtarget) | units_for(Type::F64, subtarget)) & !reserved;
    let withheld = units_of(assembly.operands.iter()) & !free;
    let preserved = (withheld | assembly.clobbers) & reserved & !UnitSet::single(stack);
    if (withheld | preserved).is_empty() {
        return false;
    }
    let (is_intel, word_bytes) = (assembly.is_intel, subtarget.pointer().bytes() as u8);
    let name = |register, modifier| {
        Some((syntax.spell)(Substitute::Register(register), modifier, is_intel)?.replace('$', "$$"))
    };
    let whole = |unit: Unit| name(unit.view(word_bytes), None).unwrap_or_default();
    let withheld_unit = |operand: &AssemblyOperand| operand.unit.filter(|&unit| withheld.contains(unit));
    let mut template = with_references(&assembly.template, |number, modifier| {
        let operand = assembly.operands.get(number)?;
        name(withheld_unit(operand)?.view(operand.ty.bytes().next_power_of_two() as u8), modifier)
    });
    for (number, operand) in assembly.operands.iter_mut().enumerate() {
        let Some(unit) = withheld_unit(operand) else { continue };
        let (own, other) = (whole(unit), format!("${number}"));
        template = match operand.binding.is_output() {
            true => format!(
                "{template}
{}",
                (syntax.copy)(&other, &own)
            ),
            false => format!(
                "{}
{template}",
                (syntax.copy)(&own, &other)
            ),
        };
        (operand.unit, operand.ty) = (None, subtarget.pointer());
    }
    for unit in preserved.iter() {
        let [save, restore] = (syntax.preserve)(&whole(unit));
        template = format!(
            "{save}
{template}
{restore}"
        );
        assembly.borrowed.insert(stack);
    }
    assembly.template = template;
    assembly.clobbers = (assembly.clobbers | withheld) & !reserved;
    true
}

/// The result in whose register an input of the instruction must be.
pub fn tied_result(assembly: &Assembly, input: usize) -> Option<u32> {
    match assembly.inputs().nth(input.checked_sub(1)?)?.binding {
        Binding::Tied(result) => Some(result.into()),
        _ => None,
    }
}

/// Whether a result needs its register before the inputs are read.
pub fn writes_early(assembly: &Assembly, result: usize) -> bool {
    assembly.outputs().nth(result).is_some_and(|output| output.binding == Binding::EarlyOutput)
        || assembly.inputs().any(|input| input.binding == Binding::Tied(result as u8))
}

/// The registers that may be overwritten before the inputs are read.
pub fn early_units(assembly: &Assembly) -> UnitSet {
    assembly.clobbers
        | assembly.borrowed
        | units_of(assembly.outputs().filter(|output| output.binding == Binding::EarlyOutput))
}

/// Refuses a statement that asks for more registers than are left.
pub fn check_room(function: &Function, subtarget: &Subtarget, entity: Entity, reserved: UnitSet) -> Result<(), Fault> {
    let instruction = function.instruction(entity);
    let Some(assembly) = function.tables().assembly(instruction) else { return Ok(()) };
    if let Some(unit) = ((units_of(assembly.operands.iter()) | assembly.clobbers) & reserved).iter().next() {
        let name = subtarget.machine.registers.name(unit.view(subtarget.pointer().bytes() as u8)).unwrap_or_default();
        let what = format_args!("inline assembly that claims the reserved register `{name}`");
        return Err(Fault::unsupported(function, entity, what));
    }
    let is_symbol = |(declared, input): &(&AssemblyOperand, &Operand)| {
        declared.binding == Binding::Memory && input.as_symbol().is_some()
    };
    let named = assembly.inputs().zip(&instruction.inputs()[1..]).filter(is_symbol).count();
    let mut unplaced =
        assembly.operands.iter().filter(|operand| operand.binding != Binding::Constant && operand.unit.is_none());
    if !unplaced.all(|operand| has_room(assembly, named, units_for(operand.ty, subtarget), reserved, subtarget)) {
        let text = function.location(entity).text;
        return Err(Fault::input(text, "this inline assembly needs more registers than there are"));
    }
    Ok(())
}

/// Whether a register class has enough registers left for the operands that may be in any of them. `named` memory
/// operands need none.
fn has_room(assembly: &Assembly, named: usize, class: UnitSet, reserved: UnitSet, subtarget: &Subtarget) -> bool {
    let competes =
        |operand: &AssemblyOperand| operand.unit.is_none() && !(units_for(operand.ty, subtarget) & class).is_empty();
    let outputs = || assembly.outputs().enumerate().filter(|(_, output)| competes(output));
    let early_outputs = outputs().filter(|&(result, _)| writes_early(assembly, result)).count();
    let is_untied = |input: &AssemblyOperand| matches!(input.binding, Binding::Input | Binding::Memory);
    let inputs = assembly.inputs().filter(|input| competes(input) && is_untied(input)).count();
    let inputs = inputs - if class == units_for(subtarget.pointer(), subtarget) { named } else { 0 };

    let taken_before = early_units(assembly) | units_of(assembly.inputs());
    let taken_after = assembly.clobbers | assembly.borrowed | units_of(assembly.outputs());
    let room = |taken: UnitSet| (class & !reserved & !taken).iter().count();
    early_outputs <= room(taken_before | taken_after)
        && early_outputs + inputs <= room(taken_before)
        && outputs().count() <= room(taken_after)
}

/// The registers that can hold a type.
fn units_for(ty: Type, subtarget: &Subtarget) -> UnitSet {
    subtarget.target.register_class(ty).map_or(UnitSet::EMPTY, |class| class.units)
}

/// The registers that some operands are fixed in.
fn units_of<'assembly>(operands: impl Iterator<Item = &'assembly AssemblyOperand>) -> UnitSet {
    operands.filter_map(|operand| operand.unit).fold(UnitSet::EMPTY, |units, unit| units | UnitSet::single(unit))
}
