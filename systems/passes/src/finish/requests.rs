//! The code that attributes ask for outside the frame. It is added once the rest has its final order, as statements
//! of assembly that the target words.

use bevy_ecs::prelude::Res;
use clew_engine::generic::INLINEASM;
use clew_engine::{
    Assembly, Edit, Effects, Entity, Fault, Flags, Function, Instruction, Operand, Parameter, Position, Signature,
    SourceLocation, Type, UnitSet,
};
use clew_machine::{Definition, Sequence, Subtarget};
use clew_module::ClearedRegisters;

/// A mark for indirect calls is this long on every target that has one.
const MARK_BYTES: usize = 4;

/// Needs the final order of the blocks, and the mark at the entry. Leaves the prologue data, the idle bytes of a
/// patchable entry, profiling calls, calls of a named stack probe, and registers cleared before each return.
pub fn add_requested_code(
    mut function: Edit,
    subtarget: Res<Subtarget>,
    definition: Res<Definition>,
) -> Result<(), Fault> {
    add_entry_code(&mut function, &subtarget, &definition)?;
    let attributes = definition.attributes();
    if let Some(routine) = &attributes.probe_routine {
        call_probe_routine(&mut function, &subtarget, routine)?;
    }
    attributes.cleared_registers.map_or(Ok(()), |cleared| clear_registers(&mut function, &subtarget, cleared))
}

fn add_entry_code(function: &mut Function, subtarget: &Subtarget, definition: &Definition) -> Result<(), Fault> {
    let (attributes, prologue) = (definition.attributes(), &definition.item().prologue);
    let is_patchable = attributes.entry_nops > 0 || attributes.prefix_nops > 0;
    if !is_patchable && prologue.is_empty() && attributes.entry_hooks.is_empty() && !attributes.is_hot_patchable {
        return Ok(());
    }
    let entry = function.entry();
    let mark = subtarget.target.protection_forms().map(|forms| forms.call_mark.opcode);
    let mark = function
        .instructions(entry)
        .find(|&entity| !function.effects(entity).contains(Effects::NO_CODE))
        .filter(|&first| {
            Some(function.instruction(first).opcode) == mark
                && subtarget.protections.contains(clew_module::Protections::MARKED_TARGETS)
        });
    // Code on MIPS finds its GOT from its first instruction's address.
    let has_lead = is_patchable || !prologue.is_empty() || attributes.is_hot_patchable;
    if has_lead && subtarget.machine.elf.always_uses_got || !prologue.is_empty() && mark.is_some() {
        return Err(Fault::refusal(
            "prologue data or a patchable entry is not supported with this target and its protections",
        ));
    }
    let mut lines: Vec<_> = prologue.iter().map(|byte| format!(".byte {byte}")).collect();
    let (syntax, nop_bytes) = (subtarget.target.syntax(), subtarget.target.nop_bytes() as usize);
    if is_patchable {
        let name = syntax.spelled_name(&syntax.name_of_global(&definition.module, definition.id));
        let section =
            syntax.spelled_name(attributes.patch_section.as_deref().unwrap_or(b"__patchable_function_entries"));
        let (name, section) =
            name.zip(section).ok_or_else(|| Fault::refusal("a patchable entry with this name is not supported"))?;
        let before = match attributes.prefix_nops as usize {
            0 => 0,
            count => count * nop_bytes + prologue.len() + mark.map_or(0, |_| MARK_BYTES),
        };
        let alignment = subtarget.pointer().bytes();
        lines.push(format!("1:\n.pushsection {section}, \"awo?\", %progbits, {name}\n.balign {alignment}\n.dc.a 1b - {before}\n.popsection").replace('$', "$$"));
        lines.push(format!(".rept {}\nnop\n.endr", attributes.entry_nops));
    }
    if attributes.is_hot_patchable {
        lines.extend(template_of(subtarget, Sequence::RoomForShortJump));
    }
    let hooks = attributes.entry_hooks.iter().filter(|_| !attributes.is_naked);
    lines.extend(hooks.filter_map(|name| template_of(subtarget, Sequence::ProfilingCall(str::from_utf8(name).ok()?))));
    let start = mark.map(Position::After).or(function.first(entry).map(Position::Before));
    add_statement(function, start.unwrap_or(Position::End(entry)), lines.join("\n"), &[], Flags::FRAME_SETUP);
    Ok(())
}

/// The routine is called ahead of Clew's own probes, which then find the pages there.
fn call_probe_routine(function: &mut Function, subtarget: &Subtarget, routine: &[u8]) -> Result<(), Fault> {
    let Some(model) = subtarget.target.probe_stack(Operand::None, 0) else { return Ok(()) };
    let probes: Vec<Entity> =
        function.all_instructions().filter(|&entity| function.instruction(entity).opcode == model.opcode).collect();
    let syntax = subtarget.target.syntax();
    for probe in probes {
        let instruction = function.instruction(probe);
        let operands = instruction.input(0).register().zip(syntax.spelled_name(routine));
        let text = operands.and_then(|(limit, routine)| {
            template_of(subtarget, Sequence::ProbeCall { routine: &routine.replace('$', "$$"), limit })
        });
        let text = text.ok_or_else(|| Fault::unsupported(function, probe, "stack probing by a call on this target"))?;
        let flags = instruction.flags & Flags::FRAME_SETUP;
        add_statement(function, Position::Before(probe), text, &[], flags);
    }
    Ok(())
}

fn clear_registers(function: &mut Function, subtarget: &Subtarget, cleared: ClearedRegisters) -> Result<(), Fault> {
    let units_of = |ty| subtarget.target.register_class(ty).map_or(UnitSet::EMPTY, |class| class.units);
    let (general, floating) = (units_of(subtarget.pointer()), units_of(Type::F64));
    let mut units = if cleared.only_general { general } else { general | floating };
    units = units & !function.frame().preserved;
    if cleared.only_arguments {
        let parameters =
            (0..32).map(|index| Parameter::new(if index < 16 { subtarget.pointer() } else { Type::F64 }, index));
        let signature = Signature { parameters: parameters.collect(), ..Signature::default() };
        let places = subtarget.target.convention(&signature, subtarget).map_err(Fault::internal)?.arguments;
        let registers = places.iter().filter_map(|place| place.register());
        units = units & registers.fold(UnitSet::EMPTY, |all, register| all | UnitSet::single(register.unit));
    }
    if cleared.only_used {
        let mentions = function.all_instructions().flat_map(|entity| function.instruction(entity).operands());
        let registers = mentions.filter_map(|operand| operand.register()).filter(|register| register.unit.is_tracked());
        units = units & registers.fold(UnitSet::EMPTY, |all, register| all | UnitSet::single(register.unit));
    }
    let is_return = |&entity: &Entity| function.effects(entity).contains(Effects::RETURN) && !function.is_call(entity);
    for exit in function.all_instructions().filter(is_return).collect::<Vec<_>>() {
        for unit in (units & !function.instruction(exit).read_units()).iter() {
            let register =
                unit.view(
                    if general.contains(unit) { subtarget.pointer().bytes() } else { subtarget.vector_bytes } as u8
                );
            let text = template_of(subtarget, Sequence::Clear(register));
            let text =
                text.ok_or_else(|| Fault::refusal("clearing registers on return is not supported on this target"))?;
            add_statement(function, Position::Before(exit), text, &[register.into()], Flags::FRAME_DESTROY);
        }
    }
    Ok(())
}

fn template_of(subtarget: &Subtarget, sequence: Sequence) -> Option<String> {
    Some((subtarget.target.syntax().sequence)(sequence)?.template)
}

fn add_statement(function: &mut Function, position: Position, template: String, written: &[Operand], flags: Flags) {
    let text = function.tables_mut().add_assembly(&Assembly { template, ..Assembly::default() });
    let location = match position {
        Position::Before(next) if flags == Flags::FRAME_DESTROY => function.location(next),
        _ => SourceLocation::default(),
    };
    function.insert(
        position,
        Instruction::new(INLINEASM, written, &[text]).with_flags(flags | Flags::VOLATILE | Flags::NO_MERGE),
        location,
    );
}
