//! What Clew accepts, as tables of what it knows. They are free of any syntax, so that each front end can ask them.
//!
//! Each name is honoured, harmless for the reason that stands beside it, or refused. A name that no table has is
//! refused too, since it may ask for anything. The exception is a front end's private string attribute or metadata:
//! the tables have all that LLVM's code generator reads, so any other means nothing to it either.

pub mod attributes;
pub mod conventions;
pub mod metadata;
pub mod module_flags;

use clew_engine::{Fault, TextOffset};
use clew_machine::lists::describe;

/// What Clew does with a name.
pub enum Verdict<Meaning> {
    Honoured(Meaning),
    Harmless,
    /// With what it asks for.
    Refused(&'static str),
    Unknown,
}

#[cold]
pub fn unsupported(position: TextOffset, construct: impl std::fmt::Display) -> Fault {
    Fault::input(position, format!("{construct} is not supported"))
}

/// What a name means, if it is honoured. `category` says what it is the name of, for the error if it is refused.
#[inline]
pub fn judge<Meaning>(
    verdict: Verdict<Meaning>,
    position: TextOffset,
    category: &str,
    name: &[u8],
) -> Result<Option<Meaning>, Fault> {
    let request = match verdict {
        Verdict::Honoured(meaning) => return Ok(Some(meaning)),
        Verdict::Harmless => return Ok(None),
        Verdict::Refused(request) => Some(request),
        Verdict::Unknown => None,
    };
    Err(unsupported(position, describe(request, category, name)))
}
