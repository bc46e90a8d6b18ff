//! What a statement asks of the register allocator.

use clew_engine::{Assembly, AssemblyOperand, Binding, Entity, Fault, Function, Operand, Type, Unit, UnitSet};

use crate::{Selector, Subtarget, in_register};

/// Selects a statement: makes values of its constants, fixes operands in the registers that they ask for, and adds
/// an unused result for each other register that it may write.
pub fn pin(function: &mut Function, subtarget: &Subtarget, entity: Entity) {
    let mut instruction = function.instruction(entity).clone();
    let Some(assembly) = function.tables().assembly(&instruction).cloned() else { return };
    let class = |ty| subtarget.target.register_class(ty);
    let fixed = |operand, ty, unit: Unit| Selector::pinned(operand, unit.view(class(ty).map_or(0, |it| it.bytes)));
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
        let ty =
            if class(Type::F64).is_some_and(|it| it.units.contains(unit)) { Type::F64 } else { subtarget.pointer() };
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
    assembly.clobbers | assembly.borrowed | units_of(assembly.outputs().filter(|it| it.binding == Binding::EarlyOutput))
}

/// Refuses a statement that asks for a register that is kept for the frame, or for more registers than are left.
pub fn check_room(function: &Function, subtarget: &Subtarget, entity: Entity, reserved: UnitSet) -> Result<(), Fault> {
    let instruction = function.instruction(entity);
    let Some(assembly) = function.tables().assembly(instruction) else { return Ok(()) };
    let class = |ty| subtarget.target.register_class(ty).map_or(UnitSet::EMPTY, |class| class.units);
    let is_read = |result: &Operand| result.value().is_some_and(|value| function.use_count(value) > 0);
    let read_outputs = assembly.outputs().zip(instruction.results()).filter(|it| is_read(it.1)).map(|it| it.0);
    let carried = units_of(assembly.inputs().chain(read_outputs));
    let written = assembly.clobbers | units_of(assembly.outputs());
    let kept = (carried | written) & reserved | carried & !(class(subtarget.pointer()) | class(Type::F64));
    if let Some(unit) = kept.iter().next() {
        let name = subtarget.machine.registers.name(unit.view(8)).unwrap_or_default();
        return Err(Fault::unsupported(
            function,
            entity,
            format_args!("inline assembly that claims the reserved register `{name}`"),
        ));
    }
    let (before, after) = (early_units(assembly) | units_of(assembly.inputs()), written | assembly.borrowed);
    for operand in assembly.operands.iter().filter(|it| it.binding != Binding::Constant && it.unit.is_none()) {
        let competes =
            |other: &AssemblyOperand| other.unit.is_none() && !(class(other.ty) & class(operand.ty)).is_empty();
        let outputs = || assembly.outputs().enumerate().filter(|it| competes(it.1));
        let early = outputs().filter(|it| writes_early(assembly, it.0)).count();
        let inputs =
            assembly.inputs().filter(|it| competes(it) && matches!(it.binding, Binding::Input | Binding::Memory));
        let room = |taken: UnitSet| (class(operand.ty) & !reserved & !taken).iter().count();
        if early > room(before | after) || early + inputs.count() > room(before) || outputs().count() > room(after) {
            let text = function.location(entity).text;
            return Err(Fault::input(text, "this inline assembly needs more registers than there are"));
        }
    }
    Ok(())
}

fn units_of<'it>(operands: impl Iterator<Item = &'it AssemblyOperand>) -> UnitSet {
    operands.filter_map(|operand| operand.unit).fold(UnitSet::EMPTY, |units, unit| units | UnitSet::single(unit))
}
