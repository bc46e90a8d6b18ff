//! What is true of a function, stated in the form of an expectation.

use std::collections::BTreeMap;

use clew_engine::{Anchor, DebugOperand, DebugRef, Entity, Fate, Function};
use clew_systems::explain::{self, Cause};
use clew_systems::inspect::Binary;
use clew_systems::inspect::stack_maps::Location;
use clew_systems::report::{Argument, FunctionReport, Variable};
use clew_systems::{Error, Names, Source};

use crate::format::{CallSite, Callee, Expectation, GraphNode, Recorded, RefValue, StackMapRecord};
use crate::play::{Player, Stop, listing};

/// Stands for a value that isn't described.
const UNKNOWN: &str = "?";
/// How many restatements deep a ref is followed.
const MAX_DEPTH: usize = 8;

/// The expectation of the same kind that would hold.
pub(crate) fn observe(player: &mut Player, expected: &Expectation) -> Result<Expectation, Stop> {
    let session = &mut player.session;
    Ok(match expected {
        Expectation::Instructions(_) => Expectation::Instructions(listing(session)),
        Expectation::Contains(text) | Expectation::Lacks(text) => {
            if session.mir().contains(text) {
                Expectation::Contains(text.clone())
            } else {
                Expectation::Lacks(text.clone())
            }
        }
        Expectation::Count(text, _) => {
            let count = session.instructions().iter().filter(|(_, line)| line.contains(text)).count();
            Expectation::Count(text.clone(), count)
        }
        Expectation::CallSites(_) => Expectation::CallSites(session.inspect(call_sites)),
        Expectation::CallLines(_) => Expectation::CallLines(session.inspect(call_lines)),
        Expectation::Numbers(_) => Expectation::Numbers(session.inspect(numbers)),
        Expectation::Refs(_) => Expectation::Refs(session.inspect(refs)),
        Expectation::CallValues(_) => Expectation::CallValues(call_values(&session.report()?)),
        Expectation::ReturnOffsets(_) => {
            Expectation::ReturnOffsets(session.report()?.call_sites.iter().map(|site| site.return_offset).collect())
        }
        Expectation::Locations(named) => Expectation::Locations(each_variable(named, &session.report()?, locations)?),
        Expectation::DuringCall(call, named) => {
            Expectation::DuringCall(*call, during_call(*call, named, &session.report()?)?)
        }
        Expectation::Gaps(named) => Expectation::Gaps(gaps(named, &session.explain()?)?),
        Expectation::ArgumentGaps(_) => Expectation::ArgumentGaps(argument_gaps(&session.explain()?)),
        Expectation::CallGraph(_) => Expectation::CallGraph(call_graph(&session.object()?)?),
        Expectation::StackMaps(_) => Expectation::StackMaps(stack_maps(&session.object()?)?),
        Expectation::Output(_) => {
            let execution = player.execute()?;
            if execution.status != 0 && !player.expects_exit_status() {
                return Err(Stop::Misstep(format!("the program exited with status {}", execution.status)));
            }
            Expectation::Output(execution.output)
        }
        Expectation::ExitStatus(_) => Expectation::ExitStatus(player.execute()?.status),
        Expectation::Error { .. } => return Err(Stop::Misstep("the step before this one gave no error".into())),
    })
}

/// The expectation that `error` meets: `message` and `at` as they are, where they fit.
pub(crate) fn observe_error(error: &Error, source: &Source, message: &str, at: Option<&str>) -> Expectation {
    let text = String::from_utf8_lossy(source.text());
    let rest_of_line: String = match error.position() {
        Some((file, line, column)) if file == source.name() => {
            text.lines().nth(line - 1).unwrap_or_default().chars().skip(column - 1).collect()
        }
        _ => String::new(),
    };
    Expectation::Error {
        message: if error.message().contains(message) { message } else { error.message() }.to_owned(),
        at: at.map(|at| if rest_of_line.starts_with(at) { at.to_owned() } else { rest_of_line }),
    }
}

fn call_sites(function: &Function) -> Vec<CallSite> {
    let names = Names::of(function);
    let site = |info: &clew_engine::CallSiteInfo| CallSite {
        callee: info.callee.map_or(Callee::Indirect, |symbol| Callee::Direct(names.symbol(function, symbol))),
        args: info.arguments.iter().map(|forwarded| (forwarded.argument, names.register(forwarded.register))).collect(),
        types: info.callee_types.to_vec(),
    };
    function.calls().filter_map(|call| function.call_site(call)).map(site).collect()
}

fn call_lines(function: &Function) -> Vec<u32> {
    function.calls().map(|call| function.location(call).point.map_or(0, |point| point.line)).collect()
}

fn numbers(function: &Function) -> BTreeMap<u32, String> {
    function
        .all_instructions()
        .filter_map(|entity| Some((function.number(entity)?, opcode_name(function, entity))))
        .collect()
}

fn refs(function: &Function) -> Vec<(String, RefValue)> {
    let names = Names::of(function);
    let assignments = all_refs(function).filter_map(|debug_ref| match debug_ref {
        DebugRef::Assignment(assignment) => Some(assignment),
        _ => None,
    });
    let value = |operands: &[DebugOperand]| match operands {
        [only] => resolve(function, *only, MAX_DEPTH),
        several => RefValue::From(several.iter().map(|&operand| resolve(function, operand, MAX_DEPTH)).collect()),
    };
    assignments.map(|assignment| (names.source_name(assignment.variable), value(&assignment.values))).collect()
}

fn all_refs<'function>(function: &'function Function) -> impl Iterator<Item = &'function DebugRef> {
    let anchors = |block| function.instructions(block).map(Anchor::Before).chain([Anchor::End(block)]);
    function.blocks().flat_map(anchors).flat_map(|anchor| function.debug_refs(anchor)).map(|(_, debug_ref)| debug_ref)
}

fn resolve(function: &Function, operand: DebugOperand, depth: usize) -> RefValue {
    let names = Names::of(function);
    let mut value = match operand {
        DebugOperand::Numbered(value) if depth > 0 => value,
        DebugOperand::Numbered(_) | DebugOperand::Undefined(_) => return RefValue::Undefined,
        DebugOperand::Constant(value) => return RefValue::Constant(value),
        DebugOperand::Symbol(symbol, _) => return RefValue::Symbol(names.symbol(function, symbol)),
        DebugOperand::Frame(..) => return RefValue::Frame,
        DebugOperand::Register(register) => return RefValue::Register(names.register(register)),
    };
    // The verifier has ruled out a cycle.
    while let Some(Fate::Substituted { by, .. }) = function.fate(value) {
        value = *by;
    }
    let deeper = |operand| resolve(function, operand, depth - 1);
    let arrives =
        |debug_ref: &DebugRef| matches!(debug_ref, DebugRef::Arrival { number, .. } if *number == value.number);
    match (function.fate(value), function.numbered(value.number)) {
        (Some(Fate::Restated(formula)), _) => match (formula.evaluate(), formula.as_copy()) {
            (Some(constant), _) => RefValue::Constant(constant),
            (_, Some((original, _))) => deeper(original),
            _ => RefValue::From(formula.inputs().map(deeper).collect()),
        },
        (Some(Fate::Split(parts)), _) => RefValue::Parts(parts.iter().map(|&(part, _)| deeper(part)).collect()),
        (Some(Fate::Lost { system, .. }), _) => RefValue::Lost(system.to_string()),
        (_, Some(entity)) => RefValue::Result(opcode_name(function, entity)),
        _ if all_refs(function).any(arrives) => RefValue::Arrival,
        _ => RefValue::Undefined,
    }
}

fn opcode_name(function: &Function, entity: Entity) -> String {
    function.info(function.instruction(entity).opcode).name.to_owned()
}

fn call_values(report: &FunctionReport) -> Vec<BTreeMap<String, String>> {
    let value = |argument: &Argument| (argument.register.clone(), argument.value.clone().unwrap_or(UNKNOWN.into()));
    report.call_sites.iter().map(|site| site.arguments.iter().map(value).collect()).collect()
}

fn call_graph(object: &[u8]) -> Result<BTreeMap<String, GraphNode>, Stop> {
    let functions = Binary::parse(object)?.call_graph()?;
    if functions.is_empty() {
        return Err(Stop::Misstep("`CallGraph` needs `options: (call_graph_section: true)`".into()));
    }
    let nodes = functions.into_iter().map(|function| {
        let indirect = function.indirect_calls.iter().map(|call| call.targets.to_vec()).collect();
        (function.name, GraphNode { target: function.is_indirect_target, direct: function.direct_callees, indirect })
    });
    Ok(nodes.collect())
}

fn stack_maps(object: &[u8]) -> Result<Vec<StackMapRecord>, Stop> {
    let recorded = |location: &Location| match *location {
        Location::Constant { value } => Recorded::Constant(value),
        Location::Address { .. } => Recorded::Address,
        Location::Memory { bytes, .. } => Recorded::Memory(bytes),
        Location::Register { bytes, .. } => Recorded::Register(bytes),
    };
    let maps = Binary::parse(object)?.stack_maps()?;
    let records = maps.functions().iter().flat_map(|function| &function.records);
    Ok(records
        .map(|record| StackMapRecord { id: record.id, locations: record.locations.iter().map(recorded).collect() })
        .collect())
}

fn locations(variable: &Variable) -> Vec<String> {
    let mut values: Vec<String> = variable.locations.iter().map(|location| location.value.clone()).collect();
    values.dedup();
    values
}

/// What a debugger shows in this frame while a call runs: it looks at the byte before the return address.
fn during_call(
    call: usize,
    named: &BTreeMap<String, String>,
    report: &FunctionReport,
) -> Result<BTreeMap<String, String>, Stop> {
    let site = report.call_sites.get(call).ok_or_else(|| Stop::Misstep(format!("there is no call {call}")))?;
    each_variable(named, report, |variable| {
        let location =
            variable.locations.iter().find(|span| span.start < site.return_offset && site.return_offset <= span.end);
        location.map_or(UNKNOWN, |location| &location.value).to_owned()
    })
}

/// The causes that each variable has in turn.
fn gaps(
    named: &BTreeMap<String, Vec<String>>,
    function: &explain::Function,
) -> Result<BTreeMap<String, Vec<String>>, Stop> {
    let causes = |variable: &explain::Variable| {
        let mut causes: Vec<String> =
            variable.spans.iter().filter_map(|span| span.cause.as_ref()).map(heading).collect();
        causes.dedup();
        (full_name(&variable.name, variable.inlined_from.as_ref().map(|(callee, _)| callee)), causes)
    };
    only_named(named, function.variables.iter().map(causes))
}

fn argument_gaps(function: &explain::Function) -> Vec<BTreeMap<String, String>> {
    let gap = |(register, value): &(String, Result<_, Cause>)| Some((register.clone(), heading(value.as_ref().err()?)));
    function.calls.iter().map(|call| call.arguments.iter().filter_map(gap).collect()).collect()
}

fn heading(cause: &Cause) -> String {
    if cause.detail.is_empty() {
        cause.kind.name().to_owned()
    } else {
        format!("{}: {}", cause.kind.name(), cause.detail)
    }
}

fn each_variable<Description>(
    named: &BTreeMap<String, Description>,
    report: &FunctionReport,
    describe: impl Fn(&Variable) -> Description,
) -> Result<BTreeMap<String, Description>, Stop> {
    let entry = |variable: &Variable| (full_name(&variable.name, variable.inlined_from.as_ref()), describe(variable));
    only_named(named, report.variables.iter().map(entry))
}

fn full_name(variable: &str, inlined_from: Option<&String>) -> String {
    inlined_from.map_or(variable.to_owned(), |from| format!("{from}::{variable}"))
}

/// The descriptions of the variables that are `named`; of all of them, if none is.
fn only_named<Description>(
    named: &BTreeMap<String, Description>,
    variables: impl DoubleEndedIterator<Item = (String, Description)>,
) -> Result<BTreeMap<String, Description>, Stop> {
    // Of several with one name, the first counts.
    let mut all: BTreeMap<_, _> = variables.rev().collect();
    if let Some(missing) = named.keys().find(|name| !all.contains_key(*name)) {
        let known: Vec<&str> = all.keys().map(String::as_str).collect();
        return Err(Stop::Misstep(crate::spelling::unknown_name("variable", missing, &known)));
    }
    all.retain(|name, _| named.is_empty() || named.contains_key(name));
    Ok(all)
}
