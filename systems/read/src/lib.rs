//! Reads LLVM IR as text, and hands what it finds to `clew_translate`.
//!
//! [`read_module`] takes two passes: `scan` finds the entities and reads the metadata, then types and globals are
//! parsed with every name known. Bodies stay as text until [`load_function`] takes one.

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

pub use body::load_function;
pub use cursor::unescape;
pub use metadata::{dwarf_constant, operation_name};
pub use module::{Declarations, read_module, read_module_in, require_text};

type Result<Value, Error = clew_engine::Fault> = std::result::Result<Value, Error>;
