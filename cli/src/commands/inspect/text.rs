//! The views as lines of text.

use clew_systems::inspect::call_sites::CallSite;
use clew_systems::inspect::stack_maps::{self, Location, Record};
use clew_systems::inspect::{Binary, call_graph};

use super::Views;

pub(super) fn render(views: &Views, binary: &Binary) -> String {
    let functions = views.stack_maps.iter().flat_map(|maps| maps.functions());
    let parts: [Vec<String>; 3] = [
        views.call_sites.iter().flatten().map(call_site).collect(),
        functions.flat_map(|function| stack_map(function, binary)).collect(),
        views.call_graph.iter().flatten().flat_map(callees).collect(),
    ];
    let part = |lines: &Vec<String>| lines.iter().map(|line| printable(line) + "\n").collect::<String>();
    parts.iter().filter(|lines| !lines.is_empty()).map(part).collect::<Vec<_>>().join("\n")
}

/// A name may hold anything, and must neither break a line nor command a terminal.
pub(super) fn printable(text: &str) -> String {
    text.chars()
        .map(|letter| if letter.is_control() { letter.escape_default().to_string() } else { letter.to_string() })
        .collect()
}

fn call_site(site: &CallSite) -> String {
    let offset = site.return_offset.or(site.offset).unwrap_or_default();
    let verb = if site.is_tail_call { "tail call" } else { "call" };
    format!("{}+{offset:#x}: {verb} {}({})", site.caller, destination(site), arguments(site).join(", "))
}

pub(super) fn destination(site: &CallSite) -> String {
    match (&site.callee, &site.target) {
        (Some(callee), _) => callee.clone(),
        (None, Some(target)) if site.is_target_clobbered => format!("*clobbered({target})"),
        (None, Some(target)) => format!("*({target})"),
        (None, None) => "*?".to_owned(),
    }
}

pub(super) fn arguments(site: &CallSite) -> Vec<String> {
    site.arguments.iter().map(|argument| format!("{} = {}", argument.location, argument.value)).collect()
}

fn stack_map(function: &stack_maps::Function, binary: &Binary) -> Vec<String> {
    let frame = function.frame_size.map_or("varying size".to_owned(), |size| format!("{size} bytes"));
    let head = format!("{}: frame of {frame}", function.name.as_deref().unwrap_or_default());
    let records = function.records.iter().flat_map(|own| record(own, binary)).map(|line| format!("  {line}"));
    std::iter::once(head).chain(records).collect()
}

pub(super) fn record(record: &Record, binary: &Binary) -> Vec<String> {
    let head = format!("+{:#x}: record {}", record.offset, record.id);
    let locations =
        record.locations.iter().enumerate().map(|(index, &place)| format!("  {index}: {}", location(place, binary)));
    let live_outs =
        record.live_outs.iter().map(|it| format!("  live: {}, {} bytes", binary.register_name(it.register), it.bytes));
    std::iter::once(head).chain(locations).chain(live_outs).collect()
}

fn location(location: Location, binary: &Binary) -> String {
    let sum = |register, offset: i32| {
        format!("{} {} {}", binary.register_name(register), if offset < 0 { '-' } else { '+' }, offset.unsigned_abs())
    };
    match location {
        Location::Register { register, offset: 0, bytes } => {
            format!("{}, {bytes} bytes", binary.register_name(register))
        }
        Location::Register { register, offset, bytes } => {
            format!("{} from bit {offset}, {bytes} bytes", binary.register_name(register))
        }
        Location::Address { register, offset } => sum(register, offset),
        Location::Memory { register, offset, bytes } => format!("[{}], {bytes} bytes", sum(register, offset)),
        Location::Constant { value } => value.to_string(),
    }
}

fn callees(function: &call_graph::Function) -> Vec<String> {
    let head = match function.type_id {
        Some(type_id) => format!("{}: indirect target of type {type_id}", function.name),
        None if function.is_indirect_target => format!("{}: indirect target of unknown type", function.name),
        None => format!("{}:", function.name),
    };
    let direct = function.direct_callees.iter().map(|callee| format!("  calls {callee}"));
    let indirect = function.indirect_calls.iter().map(|call| {
        let targets = if call.targets.is_empty() { "nothing in this file".to_owned() } else { call.targets.join(", ") };
        format!("  calls {}: {targets}", type_name(call.type_id))
    });
    std::iter::once(head).chain(direct).chain(indirect).collect()
}

pub(super) fn type_name(type_id: call_graph::TypeId) -> String {
    if type_id == call_graph::TypeId::UNKNOWN { "an unknown type".to_owned() } else { format!("type {type_id}") }
}
