//! Reads LLVM IR and MIR.
//!
//! [`read_module`] takes two passes: `scan` finds the entities and reads the metadata, then types and globals are
//! parsed with every name known. Bodies stay as text until [`load_function`] turns one into generic instructions.

#![allow(missing_docs, reason = "it serves Clew's own crates, and what users see of it says otherwise")]

mod attachments;
mod attributes;
mod body;
mod constants;
mod cursor;
mod data;
mod flags;
mod globals;
mod layout;
mod metadata;
mod module;
mod numbers;
mod operators;
mod parser;
mod scan;
mod types;

pub use body::load_function;
use clew_engine::{Fault, TextOffset};
pub use cursor::unescape;
pub use metadata::{dwarf_constant, operation_name};
pub use module::{Declarations, read_module, read_module_in, require_text};

/// How deep types, constants and metadata may nest. It keeps recursion well within a thread's stack.
const MAX_NESTING: u32 = 200;

use clew_translate::accept::Verdict;

type Result<Value, Error = Fault> = std::result::Result<Value, Error>;

#[cold]
fn unsupported(position: TextOffset, construct: impl std::fmt::Display) -> Fault {
    Fault::input(position, format!("{construct} is not supported"))
}

/// What a name means, if it is honoured. `category` says what it is the name of, for the error if it is refused.
#[inline]
fn judge<Meaning>(
    verdict: Verdict<Meaning>,
    position: TextOffset,
    category: &str,
    name: &[u8],
) -> Result<Option<Meaning>> {
    let request = match verdict {
        Verdict::Honoured(meaning) => return Ok(Some(meaning)),
        Verdict::Harmless => return Ok(None),
        Verdict::Refused(request) => Some(request),
        Verdict::Unknown => None,
    };
    Err(unsupported(position, clew_machine::lists::describe(request, category, name)))
}

#[derive(bevy_ecs::resource::Resource, Clone)]
pub struct SharedDeclarations(pub std::sync::Arc<Declarations>);
