//! Lays each variable's locations and reasons over its scope, and then takes out what the DWARF writer left out.

use std::ops::Range;

use bevy_ecs::resource::Resource;
use clew_collect::{Reason, Reasons};
use clew_emit::{Omission, Omissions};
use clew_engine::{DebugRef, Fault, GlobalId, MetadataId, Tables};
use clew_machine::compiled::{CompiledFunction, DebugRecords, Locations, Scope};
use clew_machine::{Definition, compiled};
use clew_module::metadata;
use clew_module::metadata::{Key, Node};
use rustc_hash::{FxHashMap, FxHashSet};

use super::causes::Wording;
use super::lookup::name_of;
use super::source_lines::{frame_of, frames_by_offset, path_of, source_lines};
use super::{Call, Cause, Function, InputLines, Kind, Span, Variable};

/// A variable or a scope, and the call that it was inlined at.
type Instance = (MetadataId, Option<MetadataId>);

/// The variables that the input has a record for.
#[derive(Resource, Default)]
struct Mentioned(FxHashSet<Instance>);

/// Asks that a function which has just been loaded, and not yet changed, keep what [`Draft::of`] needs.
pub(crate) fn prepare(function: &mut clew_engine::Function) {
    function.with_world(|world| {
        let mut mentioned = FxHashSet::default();
        for debug_ref in world.query::<&DebugRef>().iter(world) {
            if let DebugRef::Assignment(assignment) = debug_ref {
                mentioned.insert((assignment.variable, assignment.point.inlined_at));
            }
        }
        world.insert_resource(Mentioned(mentioned));
        world.insert_resource(Reasons::default());
    });
}

/// An explanation whose variables and calls are still in the order of the function's records.
pub(crate) struct Draft {
    id: GlobalId,
    function: Function,
    /// By variable: its scope, unless that has no code.
    scopes: Vec<Option<usize>>,
    /// By variable.
    ranks: Vec<Rank>,
}

/// What variables are sorted by: those of each inlined call together, with the parameters first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    /// The scope of its function or inlined call.
    frame: usize,
    /// Its position among the parameters, or `i64::MAX` if it is none.
    position: i64,
    line: u32,
}

impl Draft {
    /// Explains a [prepared](prepare) function that has been through every stage.
    pub fn of(function: &clew_engine::Function, definition: &Definition, lines: &InputLines) -> Result<Self, Fault> {
        let compiled = function.world().resource::<CompiledFunction>();
        let reasons = function.world().resource::<Reasons>();
        let subprogram = definition.item().subprogram.map(|id| definition.module.metadata.node(id));
        let file = subprogram.and_then(|subprogram| subprogram.node(Key::File)?.text(Key::FileName));
        let size = compiled.fragments().next().map_or(0, |own| own.end);
        let frames = frames_by_offset(&compiled.debug, size);
        let explained = Function {
            name: definition.global().display_name().into_owned(),
            source: file.map(|file| String::from_utf8_lossy(&file).into_owned()).zip(subprogram.map(line_of)),
            main_file: subprogram.and_then(|subprogram| subprogram.node(Key::Unit)?.node(Key::File)).map(path_of),
            lines: source_lines(&compiled.debug, &frames, &definition.module.metadata),
            size,
            is_described: reasons.is_described,
            variables: Vec::new(),
            calls: Vec::new(),
        };
        let mut draft = Self { id: definition.id, function: explained, scopes: Vec::new(), ranks: Vec::new() };
        if reasons.is_described {
            let records = &compiled.debug;
            let wording = Wording::new(function, definition, lines);
            for (variable, reasons) in records.variables.iter().zip(&reasons.variables) {
                let spans = spans(records, variable, reasons, &wording)?;
                draft.add(definition.module.metadata.node(variable.variable), Some(variable.scope), records, spans);
            }
            let Mentioned(mentioned) = function.world().resource();
            draft.add_untracked(definition, records, mentioned, lines);
            let own_calls = compiled.call_sites.iter().take_while(|site| site.start < draft.function.size);
            let explain = |(index, site): (usize, &compiled::CallSite)| Call {
                frame: frames[site.start as usize],
                ..call(index, site, records, reasons, &wording)
            };
            draft.function.calls = own_calls.enumerate().map(explain).collect();
        }
        Ok(draft)
    }

    /// `omissions` are those of the whole module, in order of function.
    pub fn finish(mut self, omissions: &Omissions) -> Function {
        let id = self.id;
        let first = omissions.partition_point(|&(function, _)| function < id);
        for (_, omission) in omissions[first..].iter().take_while(|&&(function, _)| function == id) {
            self.omit(omission);
        }
        let mut ranked: Vec<_> = self.ranks.into_iter().zip(self.function.variables).collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        for (_, variable) in &mut ranked {
            variable.spans.dedup_by(|next, span| {
                let continues =
                    (span.code.end, &span.location, &span.cause) == (next.code.start, &next.location, &next.cause);
                if continues {
                    span.code.end = next.code.end;
                }
                continues
            });
        }
        Function { variables: ranked.into_iter().map(|(_, variable)| variable).collect(), ..self.function }
    }

    fn omit(&mut self, omission: &Omission) {
        let replace = |spans: &mut [Span], location: &Option<String>, cause: Cause| {
            for span in spans.iter_mut().filter(|span| span.location.is_some()) {
                span.location = location.clone();
                span.cause = Some(cause.clone());
            }
        };
        match omission {
            Omission::Location { variable, code, kept, symbol } => {
                let spans = starting_in(&mut self.function.variables[*variable].spans, code);
                replace(spans, kept, Cause::unwritten(symbol.as_deref()));
            }
            Omission::Argument { call, argument, symbol } => {
                let (_, value) = &mut self.function.calls[*call].arguments[*argument];
                *value = Err(Cause::unwritten(symbol.as_deref()));
            }
            Omission::PartialObject { variable, code } => {
                // Each keeps the cause of its missing member.
                for span in starting_in(&mut self.function.variables[*variable].spans, code) {
                    span.location = None;
                    span.cause.get_or_insert_with(Cause::not_assigned);
                }
            }
            &Omission::Type { variable } => {
                let text = "its type has something that Clew can't describe, so a debugger would misread it";
                let cause = Cause::new(Kind::Inexpressible, "opaque type", text);
                replace(&mut self.function.variables[variable].spans, &None, cause);
            }
            &Omission::Scope(scope) => {
                let cause = Cause::new(Kind::Limit, "scope too deep", "its scope is nested too deeply to be written");
                for (variable, &home) in self.function.variables.iter_mut().zip(&self.scopes) {
                    if home == Some(scope) {
                        replace(&mut variable.spans, &None, cause.clone());
                    }
                }
            }
        }
    }

    /// Adds the variables that a subprogram lists and that no debug ref names any more, if one ever did.
    fn add_untracked(
        &mut self,
        definition: &Definition,
        records: &DebugRecords,
        mentioned: &FxHashSet<Instance>,
        lines: &InputLines,
    ) {
        let places: FxHashMap<Instance, usize> =
            records.scopes.iter().map(|scope| (scope.scope, scope.inlined_at)).zip(0..).collect();
        let mut seen: FxHashSet<Instance> = records
            .variables
            .iter()
            .map(|variable| (variable.variable, records.scopes[variable.scope].inlined_at))
            .collect();
        for &Scope { scope, inlined_at, .. } in &records.scopes {
            for local in definition.module.metadata.node(scope).list(Key::RetainedNodes) {
                let home = local
                    .node(Key::Scope)
                    .and_then(|scope| places.get(&(scope.proper_scope().id, inlined_at)))
                    .copied();
                let is_wanted =
                    local.kind() == metadata::Kind::LocalVariable && (home.is_some() || inlined_at.is_none());
                if !is_wanted || !seen.insert((local.id, inlined_at)) {
                    continue;
                }
                let is_inlined_by_clew = inlined_at.and_then(Tables::inlined_call_index).is_some();
                let cause = if is_inlined_by_clew || mentioned.contains(&(local.id, inlined_at)) {
                    Cause::not_assigned()
                } else {
                    let text = format!("no record names the variable that {} declares", lines.place(local.position()));
                    Cause::new(Kind::GoneInInput, "no record", text)
                };
                let ranges =
                    home.map_or(&[][..], |home| &records.scopes[home].ranges).iter().filter(|code| !code.is_empty());
                let spans = ranges.map(|code| Span { code: code.clone(), location: None, cause: Some(cause.clone()) });
                self.add(local, home, records, spans.collect());
            }
        }
    }

    fn add(&mut self, variable: Node, scope: Option<usize>, records: &DebugRecords, spans: Vec<Span>) {
        let follow = |id| variable.follow(metadata::Item::Node(id)).expect("the item is a node");
        let frame = frame_of(records, scope);
        let Scope { scope: subprogram, call, .. } = records.scopes[frame];
        let inlined_from = call.map(|call| (name_of(follow(subprogram)), call.line));
        let position = variable.integer(Key::Argument).filter(|&position| position > 0).unwrap_or(i64::MAX);
        self.ranks.push(Rank { frame, position, line: line_of(variable) });
        self.scopes.push(scope);
        self.function.variables.push(Variable {
            name: name_of(variable),
            line: line_of(variable),
            inlined_from,
            frame,
            spans,
        });
    }
}

fn line_of(node: Node) -> u32 {
    node.integer(Key::Line).unwrap_or(0) as u32
}

/// The spans that start within `code`.
fn starting_in<'spans>(spans: &'spans mut [Span], code: &Range<u32>) -> &'spans mut [Span] {
    let first = spans.partition_point(|span| span.code.start < code.start);
    let end = spans.partition_point(|span| span.code.start < code.end);
    &mut spans[first..end]
}

/// Cuts a variable's scope wherever its location or its reason changes.
fn spans(
    records: &DebugRecords,
    variable: &compiled::Variable,
    reasons: &[(u32, Option<Reason>)],
    wording: &Wording,
) -> Result<Vec<Span>, Fault> {
    let entries: &[(Range<u32>, _)] = match &variable.locations {
        Locations::Throughout(span) => &[(0..u32::MAX, *span)],
        Locations::List(entries) => entries,
    };
    let mut spans = Vec::new();
    for range in &records.scopes[variable.scope].ranges {
        let mut start = range.start;
        while start < range.end {
            let entry = entries.get(entries.partition_point(|(code, _)| code.end <= start));
            let (terms, located_until) = match entry {
                Some((code, span)) if code.start <= start => (Some(records.terms(*span)), code.end),
                _ => (None, entry.map_or(u32::MAX, |(code, _)| code.start)),
            };
            let next = reasons.partition_point(|&(offset, _)| offset <= start);
            let end = range.end.min(located_until).min(reasons.get(next).map_or(u32::MAX, |&(offset, _)| offset));
            let (_, reason) = &reasons[next - 1];
            let mut cause = reason.as_ref().map(|reason| wording.cause(reason));
            if terms.is_none() && cause.is_none() && variable.is_trimmed {
                cause = Some(Cause::outside_frame());
            }
            if terms.is_none() && cause.is_none() {
                return Err(Fault::internal(format!("nothing was recorded of a variable's gap at {start:#x}")));
            }
            spans.push(Span { code: start..end, location: terms.map(|terms| wording.names.text(terms)), cause });
            start = end;
        }
    }
    Ok(spans)
}

fn call(index: usize, site: &compiled::CallSite, records: &DebugRecords, reasons: &Reasons, wording: &Wording) -> Call {
    let argument = |(position, argument): (usize, &compiled::CallArgument)| {
        let value = argument.value.map(|span| wording.names.text(records.terms(span)));
        let cause = || wording.cause(&reasons.arguments[&(index, position)]);
        (wording.names.register(argument.forwarded.register), value.ok_or_else(cause))
    };
    Call {
        offset: site.start,
        callee: site.callee.map(|symbol| wording.names.symbol(symbol)),
        frame: 0,
        line: site.point.map_or(0, |point| point.line),
        arguments: site.arguments.iter().enumerate().map(argument).collect(),
    }
}
