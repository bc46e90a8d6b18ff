//! What Clew accepts, as tables of what it knows. They are free of any syntax, so that each front end can ask them.
//!
//! Each name is honoured, harmless for the reason that stands beside it, or refused. A name that no table has is
//! refused too, since it may ask for anything. The exception is a front end's private string attribute or metadata:
//! the tables have all that LLVM's code generator reads, so any other means nothing to it either.

pub mod attributes;
pub mod conventions;
pub mod metadata;
pub mod module_flags;

/// What Clew does with a name.
pub enum Verdict<Meaning> {
    Honoured(Meaning),
    Harmless,
    /// With what it asks for.
    Refused(&'static str),
    Unknown,
}
