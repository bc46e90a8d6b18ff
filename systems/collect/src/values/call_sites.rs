//! A record for each call, and the values of its arguments in terms that stay true while the callee runs.

use clew_engine::{Effects, Formula, Function, Step, UnitSet};
use clew_machine::compiled::{CallArgument, CallSite, CallTarget, DebugRecords, Placement, Term};
use clew_machine::shared::{called_body, is_added_call};

use super::describe::{Describer, Facts, Holdings, Reach};
use super::events::{Callee, Input, Locations, ValueId, location_of, units_of};
use super::machine::Source;
use super::obstacle::Obstacle;
use super::terms::{self, Terms};
use crate::code::with_slots;

/// The calls of the source, in order of address, with no argument described yet.
pub(super) fn without_values(function: &Function, placement: &Placement) -> Vec<CallSite> {
    let placed = &placement.instructions;
    let mut sites = Vec::new();
    for index in (0..placed.len()).filter(|&index| function.is_call(placed[index].entity)) {
        let Some(call) = with_slots(function, &placed[index..]).next() else { continue };
        let Some(info) = function.call_site(call.entity).filter(|info| !is_added_call(info)) else { continue };
        if function.is_patch_area(call.entity) {
            continue;
        }
        sites.push(CallSite {
            start: call.start,
            return_offset: call.end,
            is_tail_call: function.effects(call.entity).contains(Effects::RETURN),
            is_through_body: called_body(function.instruction(call.entity)).is_some(),
            callee: info.callee,
            target: None,
            callee_types: info.callee_types.clone(),
            point: function.location(call.entity).point,
            arguments: info.arguments.iter().map(|&forwarded| CallArgument { forwarded, value: None }).collect(),
        });
    }
    sites
}

/// Describes a call that is about to happen. A tail call has given up its frame and its caller's registers.
/// `report` hears of each argument that gets no value, with what its register holds.
pub(super) fn describe_call(
    facts: Facts,
    holdings: &Holdings,
    site: &mut CallSite,
    index: u32,
    records: &mut DebugRecords,
    mut report: impl FnMut(usize, ValueId, Obstacle),
) {
    let registers = &facts.subtarget.machine.registers;
    let forwarding = units_of(site.arguments.iter().map(|argument| argument.forwarded.register));
    let surviving =
        (!facts.digest.lost_in_calls[index as usize] | UnitSet::single(registers.stack_pointer.unit)) & !forwarding;
    let reach = Reach {
        registers: if site.is_tail_call { UnitSet::EMPTY } else { surviving },
        has_frame: !site.is_tail_call,
        has_entry_values: site.point.is_none_or(|point| point.inlined_at.is_none()),
    };
    let mut describer = Describer::new(facts, holdings, reach);
    for (position, argument) in site.arguments.iter_mut().enumerate() {
        let register = registers.as_low_bytes(argument.forwarded.register);
        let held = location_of(register).map(|location| holdings.held(location)).unwrap_or_default();
        let mut terms = Terms::new();
        let outcome = match (held.bytes, register.bytes) {
            (_, 9..) => Err(Obstacle::TooWide),
            (0, _) => Err(Obstacle::UnknownContents),
            (_, bytes) => describer.number(Source::Value(held), u32::from(bytes) * 8, &mut terms),
        };
        match outcome {
            Ok(()) => argument.value = Some(records.add_terms(&terms)),
            Err(obstacle) => report(position, held.value, obstacle),
        }
    }
    if let Some(callee) = facts.digest.callees.get(&index) {
        site.target = describe_target(&mut describer, callee, records);
    }
}

/// Where an indirect call goes: in terms that outlive the call if there are any, and else in those that it destroys.
fn describe_target(describer: &mut Describer, callee: &Callee, records: &mut DebugRecords) -> Option<CallTarget> {
    let facts = describer.facts;
    let mut address = Terms::new();
    let formula = facts.machine.resolved(&callee.address);
    let is_clobbered = formula.is_none_or(|formula| describer.formula(&formula, &mut address).is_err());
    if is_clobbered {
        in_registers(facts, &callee.address, &mut address)?;
    }
    if callee.is_in_memory {
        address.push(Term::Load(facts.subtarget.machine.registers.stack_pointer.bytes));
    }
    Some(CallTarget { address: records.add_terms(&address), is_clobbered })
}

/// The address as the call instruction itself computes it.
fn in_registers(facts: Facts, address: &Formula<Input>, terms: &mut Terms) -> Option<()> {
    for &step in &address.steps {
        match step {
            Step::Input(Input::Probe(probe), bits) => {
                terms.push(Term::Register(facts.digest.probes[probe.index()].unit()?.view((bits / 8) as u8)))
            }
            Step::Input(Input::Symbol(symbol, offset), _) => terms.push(Term::Address(symbol, offset)),
            Step::Constant(value) => terms.push(Term::Constant(value)),
            Step::Apply(operator) => terms::apply(terms, operator),
            Step::ZeroExtend(_) | Step::SignExtend(_) => return None,
        }
    }
    Some(())
}
