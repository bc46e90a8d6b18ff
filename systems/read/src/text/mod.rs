//! Reads LLVM IR as text.
//!
//! [`read_module`] takes two passes: `scan` finds the entities and reads the metadata, then types and globals are
//! parsed with every name known. Bodies stay as text until [`load_body`] takes one.

mod attributes;
mod body;
mod constants;
mod cursor;
mod globals;
mod metadata;
mod module;
mod numbers;
mod operators;
mod parser;
mod scan;

pub(crate) use body::load_body;
pub use cursor::unescape;
pub use module::require_text;
pub(crate) use module::{Spellings, read_module, read_module_in};

use crate::Result;
