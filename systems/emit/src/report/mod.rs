//! What was collected for each function, in the form that [`Emit::Ron`](clew_machine::Emit::Ron) writes.
//!
//! Offsets count from a function's first byte. Values are written as people read them: `rbx - 4`,
//! `entry(rdi) + 2`, `&table + 8`, and `[cfa - 24]` for what is in memory there.

mod terms;

use clew_engine::Fault;
use clew_machine::compiled::{CompiledFunction, Locations};
use clew_machine::spelling::unwind_text;
use clew_machine::{Definition, compiled};
use clew_module::metadata::{Key, Kind};
use serde::{Deserialize, Serialize};
pub use terms::TermNames;

/// The records of one module.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// [`Report::VERSION`]
    pub version: u32,
    /// The target's triple.
    pub target: String,
    /// In source order.
    pub functions: Vec<FunctionReport>,
}

/// The records of one function.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FunctionReport {
    /// Its symbol.
    pub name: String,
    /// The bytes of its code.
    pub size: u32,
    /// In order of address.
    pub call_sites: Vec<CallSite>,
    /// The variables that its debug refs name.
    pub variables: Vec<Variable>,
    /// The rows of the line table.
    pub lines: Vec<Line>,
    /// Each change of the unwind rules, by the offset from which it holds.
    pub unwind: Vec<(u32, String)>,
}

/// One call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CallSite {
    /// Where the call is.
    pub offset: u32,
    /// Where it returns to.
    pub return_offset: u32,
    /// Whether it is a jump.
    pub is_tail_call: bool,
    /// The callee of a direct call.
    pub callee: Option<String>,
    /// The address that an indirect call goes to, if it can be described.
    pub target: Option<String>,
    /// Whether `target` reads something that the call destroys.
    pub is_target_clobbered: bool,
    /// The type ids of the functions that an indirect call may reach.
    pub callee_types: Vec<u64>,
    /// Its source line.
    pub line: Option<u32>,
    /// The arguments that it passes in registers.
    pub arguments: Vec<Argument>,
}

/// An argument in a register.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Argument {
    /// Its position among the parts that the arguments are split into.
    pub argument: u16,
    /// The register.
    pub register: String,
    /// Its value, in terms that stay true while the callee runs.
    pub value: Option<String>,
}

/// A source variable, in one inlined instance.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// The function that declares it, if that was inlined here.
    pub inlined_from: Option<String>,
    /// In order of address. Elsewhere the variable is optimised out.
    pub locations: Vec<Location>,
}

/// The value of a variable over a range of code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Location {
    /// The first offset.
    pub start: u32,
    /// The offset after the last.
    pub end: u32,
    /// The value.
    pub value: String,
}

/// A row of the line table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Line {
    /// Where it starts.
    pub offset: u32,
    /// The line, or 0 for code with no one place.
    pub line: u32,
    /// The column, or 0.
    pub column: u32,
    /// Whether a debugger may stop here for the line.
    pub is_statement: bool,
    /// Whether a breakpoint on the function goes here.
    pub ends_prologue: bool,
}

impl Report {
    #[doc(hidden)]
    pub fn new(target: String, functions: Vec<FunctionReport>) -> Self {
        Self { version: Self::VERSION, target, functions }
    }

    /// The version of the format. It changes when a field goes or changes its meaning.
    pub const VERSION: u32 = 1;

    #[doc(hidden)]
    pub fn to_ron(&self) -> Result<Vec<u8>, Fault> {
        let layout = ron::ser::PrettyConfig::new().depth_limit(4);
        let text = ron::ser::to_string_pretty(self, layout).map_err(|error| Fault::internal(error.to_string()))?;
        Ok((text + "\n").into_bytes())
    }
}

impl FunctionReport {
    #[doc(hidden)]
    pub fn of(compiled: &CompiledFunction, definition: &Definition) -> Self {
        let names = TermNames { module: &definition.module, externals: &compiled.externals };
        let line = |row: &compiled::LineRow| Line {
            offset: row.offset,
            line: row.line,
            column: row.column,
            is_statement: row.is_statement,
            ends_prologue: row.ends_prologue,
        };
        let rule = |&(offset, rule): &(u32, _)| (offset, unwind_text(rule, |register| names.register(register)));
        Self {
            name: definition.global().display_name().into_owned(),
            size: compiled.code.bytes.len() as u32,
            call_sites: compiled.call_sites.iter().map(|site| call_site(site, compiled, &names)).collect(),
            variables: compiled.debug.variables.iter().map(|record| variable(record, compiled, &names)).collect(),
            lines: compiled.debug.rows.iter().map(line).collect(),
            unwind: compiled.unwind_rows.iter().map(rule).collect(),
        }
    }
}

fn call_site(site: &compiled::CallSite, compiled: &CompiledFunction, names: &TermNames) -> CallSite {
    let text = |span| names.text(compiled.debug.terms(span));
    let argument = |argument: &compiled::CallArgument| Argument {
        argument: argument.forwarded.argument,
        register: names.register(argument.forwarded.register),
        value: argument.value.map(text),
    };
    CallSite {
        offset: site.start,
        return_offset: site.return_offset,
        is_tail_call: site.is_tail_call,
        callee: site.callee.map(|symbol| names.symbol(symbol)),
        target: site.target.as_ref().map(|target| text(target.address)),
        is_target_clobbered: site.target.as_ref().is_some_and(|target| target.is_clobbered),
        callee_types: site.callee_types.to_vec(),
        line: site.point.map(|point| point.line),
        arguments: site.arguments.iter().map(argument).collect(),
    }
}

fn variable(variable: &compiled::Variable, compiled: &CompiledFunction, names: &TermNames) -> Variable {
    let metadata = &names.module.metadata;
    let scope = &compiled.debug.scopes[variable.scope];
    let name_of = |node: clew_module::metadata::Node| {
        String::from_utf8_lossy(&node.text(Key::Name).unwrap_or_default()).into_owned()
    };
    let location = |range: &std::ops::Range<u32>, span| Location {
        start: range.start,
        end: range.end,
        value: names.text(compiled.debug.terms(span)),
    };
    let mut scopes = std::iter::successors(Some(metadata.node(scope.scope)), |scope| scope.node(Key::Scope));
    Variable {
        name: name_of(metadata.node(variable.variable)),
        inlined_from: scope.inlined_at.and_then(|_| scopes.find(|outer| outer.kind() == Kind::Subprogram)).map(name_of),
        locations: match &variable.locations {
            Locations::Throughout(span) => scope.ranges.iter().map(|range| location(range, *span)).collect(),
            Locations::List(entries) => entries.iter().map(|(range, span)| location(range, *span)).collect(),
        },
    }
}
