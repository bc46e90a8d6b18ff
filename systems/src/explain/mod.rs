//! Why a variable is `<optimized out>` where it is, and why an argument has no value at a call.
//!
//! ```
//! use clew_systems::{Compiler, Options, Source};
//!
//! let source = Source::read("../examples/primes.ll")?;
//! for function in Compiler::new(Options::default()).explain(&source, Some("count_primes"))? {
//!     for variable in &function.variables {
//!         for span in &variable.spans {
//!             match (&span.location, &span.cause) {
//!                 (Some(location), _) => println!("{} {:x?}: {location}", variable.name, span.code),
//!                 (None, cause) => println!("{} {:x?}: {}", variable.name, span.code, cause.as_ref().unwrap().text),
//!             }
//!         }
//!     }
//! }
//! # Ok::<(), clew_systems::Error>(())
//! ```
//!
//! Offsets count from a function's first byte, and values are written as in a [report](clew_emit::report).

mod causes;
mod demangling;
mod draft;
mod input_lines;
mod lookup;
mod source_lines;
mod trace;

use std::ops::Range;
use std::path::PathBuf;

pub use demangling::demangled;
pub(crate) use draft::{Draft, prepare};
pub(crate) use input_lines::InputLines;
pub(crate) use lookup::functions_named;
pub(crate) use trace::trace;
pub use trace::{Change, Life, Line, Listing, Step, Trace};

/// What the object's DWARF says of one function, and why it says no more.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Function {
    /// Its symbol.
    pub name: String,
    /// The file and line that define it.
    pub source: Option<(String, u32)>,
    /// The path of the file that was compiled.
    pub main_file: Option<PathBuf>,
    /// The lines that have code: its own, then those of each inlined call.
    pub lines: Vec<SourceLine>,
    /// The bytes of its code, without any outlined bodies.
    pub size: u32,
    /// Whether it has debug information about variables. If not, the lists are empty.
    pub is_described: bool,
    /// Its own, then those of each inlined call.
    pub variables: Vec<Variable>,
    /// In order of address.
    pub calls: Vec<Call>,
}

/// A line of the source, in one inlined instance.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceLine {
    /// The path of its file.
    pub file: PathBuf,
    /// Its number.
    pub line: u32,
    /// 0 in the function itself. Otherwise a number that the lines, variables and calls of one inlined call share.
    pub frame: usize,
    /// In order, with that of the calls which were inlined there.
    pub code: Vec<Range<u32>>,
}

/// A source variable, in one inlined instance.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// The line that declares it, or 0.
    pub line: u32,
    /// The function that declares it and the line of the call, if that was inlined here.
    pub inlined_from: Option<(String, u32)>,
    /// See [`SourceLine::frame`].
    pub frame: usize,
    /// The code of its scope, all of it and in order. Empty if the scope has none.
    pub spans: Vec<Span>,
}

/// Code throughout which a variable is in one place, or is missing for one cause. A variable that is in pieces, of
/// which some are missing, has both.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Span {
    /// The offsets.
    pub code: Range<u32>,
    /// Where a debugger finds the variable.
    pub location: Option<String>,
    /// Why it doesn't.
    pub cause: Option<Cause>,
}

/// One call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// Where it is.
    pub offset: u32,
    /// The callee of a direct call.
    pub callee: Option<String>,
    /// Its source line, or 0.
    pub line: u32,
    /// See [`SourceLine::frame`].
    pub frame: usize,
    /// The register of each argument that is passed in one, with the value or why there is none.
    pub arguments: Vec<(String, Result<String, Cause>)>,
}

/// Why something is missing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cause {
    /// The kind.
    pub kind: Kind,
    /// A few words that narrow the kind down and name no place, to group causes by: `by a call`.
    pub detail: String,
    /// The whole story, in a sentence.
    pub text: String,
    /// The instruction that the sentence is about.
    pub offset: Option<u32>,
}

/// The kinds of [`Cause`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// Some path gets here without assigning the variable.
    NotAssigned,
    /// The input already has no value.
    GoneInInput,
    /// A system erased what computed the value, or withdrew the assignment.
    Erased,
    /// An instruction overwrote the last copy of the value.
    Overwritten,
    /// Paths meet that have no one location in common.
    PathsDisagree,
    /// The instruction that computes the value hasn't run.
    NotComputed,
    /// DWARF or Clew can't state the expression.
    Inexpressible,
    /// One of the limits that `docs/explain.md` lists.
    Limit,
}

impl Kind {
    /// Its name for people: `gone in the input`.
    pub fn name(self) -> &'static str {
        match self {
            Self::NotAssigned => "not yet assigned",
            Self::GoneInInput => "gone in the input",
            Self::Erased => "erased",
            Self::Overwritten => "overwritten",
            Self::PathsDisagree => "paths disagree",
            Self::NotComputed => "not yet computed",
            Self::Inexpressible => "inexpressible",
            Self::Limit => "limit",
        }
    }
}
