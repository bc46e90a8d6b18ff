//! What a statement asks of the register allocator.

use clew_engine::{Assembly, AssemblyOperand, Binding, Entity, Fault, Function, Operand, Type, Unit, UnitSet};

use crate::{Selector, Subtarget, in_register};

/// Selects a statement: makes values of its constants, fixes operands in the registers that they ask for, and adds
/// an unused result for each other register that it may write.
pub fn pin(function: &mut Function, subtarget: &Subtarget, entity: Entity) {
    let mut instruction = function.instruction(entity).clone();
    let Some(assembly) = function.tables().assembly(&instruction).cloned() else { return };
    let class_bytes = |ty| subtarget.target.register_class(ty).map_or(0, |class| class.bytes);
    let fixed = |operand, ty, unit: Unit| Selector::pinned(operand, unit.view(class_bytes(ty)));
    for (operand, declared) in instruction.operands_mut().iter_mut().zip(assembly.outputs()) {
        *operand = declared.unit.map_or(*operand, |unit| fixed(*operand, declared.ty, unit));
    }
    let inputs = instruction.inputs_mut()[1..].iter_mut().zip(assembly.inputs());
    for (operand, declared) in inputs.filter(|(_, declared)| declared.binding != Binding::Constant) {
        let value = in_register(&mut function.before(entity), *operand, declared.ty);
        *operand = declared.unit.map_or(value, |unit| fixed(value, declared.ty, unit));
    }
    let stack = subtarget.machine.registers.stack_pointer.unit;
    for unit in ((assembly.clobbers | assembly.borrowed) & !UnitSet::single(stack)).iter() {
        let ty = if units_for(Type::F64, subtarget).contains(unit) { Type::F64 } else { subtarget.pointer() };
        instruction.push_result(fixed(function.new_value(ty).into(), ty, unit));
    }
    // One that may push gets a frame as a call does, without a red zone, and unwinding through the frame pointer.
    if assembly.borrowed.contains(stack) {
        instruction.push_input(Operand::Clobbers(UnitSet::EMPTY));
        function.frame_mut().needs_frame_pointer = true;
    }
    function.replace_equivalent(entity, instruction);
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

/// Refuses a statement that asks for a register that is kept for the frame, or for more registers than are left.
pub fn check_room(function: &Function, subtarget: &Subtarget, entity: Entity, reserved: UnitSet) -> Result<(), Fault> {
    let instruction = function.instruction(entity);
    let Some(assembly) = function.tables().assembly(instruction) else { return Ok(()) };
    let is_read = |result: &Operand| result.value().is_some_and(|value| function.use_count(value) > 0);
    let outputs = assembly.outputs().zip(instruction.results());
    let read_outputs = outputs.filter(|(_, result)| is_read(result)).map(|(declared, _)| declared);
    let carried = units_of(assembly.inputs().chain(read_outputs));
    let written = assembly.clobbers | units_of(assembly.outputs());
    let allocatable = units_for(subtarget.pointer(), subtarget) | units_for(Type::F64, subtarget);
    let forbidden = (carried | written) & reserved | carried & !allocatable;
    if let Some(unit) = forbidden.iter().next() {
        let name = subtarget.machine.registers.name(unit.view(8)).unwrap_or_default();
        let what = format_args!("inline assembly that claims the reserved register `{name}`");
        return Err(Fault::unsupported(function, entity, what));
    }
    let mut unplaced =
        assembly.operands.iter().filter(|operand| operand.binding != Binding::Constant && operand.unit.is_none());
    if !unplaced.all(|operand| has_room(assembly, units_for(operand.ty, subtarget), reserved, subtarget)) {
        let text = function.location(entity).text;
        return Err(Fault::input(text, "this inline assembly needs more registers than there are"));
    }
    Ok(())
}

/// Whether a register class has enough registers left for the operands that may be in any of them.
fn has_room(assembly: &Assembly, class: UnitSet, reserved: UnitSet, subtarget: &Subtarget) -> bool {
    let competes =
        |operand: &AssemblyOperand| operand.unit.is_none() && !(units_for(operand.ty, subtarget) & class).is_empty();
    let outputs = || assembly.outputs().enumerate().filter(|(_, output)| competes(output));
    let early_outputs = outputs().filter(|&(result, _)| writes_early(assembly, result)).count();
    let is_untied = |input: &AssemblyOperand| matches!(input.binding, Binding::Input | Binding::Memory);
    let inputs = assembly.inputs().filter(|input| competes(input) && is_untied(input)).count();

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
