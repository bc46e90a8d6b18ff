//! What every front end shares. A front end knows a syntax, and calls this crate as it reads: [`ModuleTranslator`]
//! for the globals, and then in each worker a [`Translator`] for one body. Types are checked here, once for all.
//!
//! An error carries the [`TextOffset`](clew_engine::TextOffset) that the front end gave with the operand at fault.
//! Only the front end knows what that stands for.

#![allow(missing_docs, reason = "it serves Clew's own crates")]

pub mod accept;
pub mod attributes;
pub mod constants;
mod function;
mod module;
mod nodes;
pub mod operators;

pub use function::*;
pub use module::*;
pub use nodes::{Mention, require_kind};

type Result<Value, Error = clew_engine::Fault> = std::result::Result<Value, Error>;
