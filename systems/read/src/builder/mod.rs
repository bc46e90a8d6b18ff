//! Makes a module by calls, with no text.
//!
//! ```
//! # use clew_read::builder::{ModuleBuilder, Signature, Type};
//! let mut module = ModuleBuilder::new("example");
//! let twice = module.function("twice", &Signature::new(Type::I64, &[Type::I64]));
//! let mut body = module.define(twice);
//! let number = body.parameter(0);
//! let sum = body.add(number, number);
//! body.return_value(sum);
//! assert!(module.finish()?.to_string().contains("add i64"));
//! # Ok::<(), clew_module::Error>(())
//! ```
//!
//! An operation means what the instruction of that name does in LLVM's IR. None returns an error: the first mistake is
//! reported by [`ModuleBuilder::finish`], or else when the module is compiled. The error names the function, the
//! operation, and the line of your program that asked for it.

#![warn(missing_docs)]

mod calls;
mod constants;
mod control;
mod debug;
mod finish;
mod function;
mod memory;
mod module;
mod print;
mod recording;
mod replay;
mod types;
mod values;

pub use calls::Call;
pub use clew_engine::{CallingConvention, Condition, Flags};
pub use clew_module::{Linkage, TlsModel, Visibility};
pub use clew_translate::operators::{AtomicOperation, BinaryOperator, Cast, Ordering};
pub use constants::Constant;
pub use control::Clause;
pub use debug::{DebugType, Encoding, Scope, SourceFile};
pub use function::{Block, FunctionBuilder, Value, Variable};
pub use memory::Access;
pub use module::{Global, GlobalEditor, Module, ModuleBuilder};
pub(crate) use recording::Recording;
pub(crate) use replay::{ReplayedTypes, load_body, read_module};
pub use types::{ParameterAttribute, Signature, Type};
pub use values::Overflowing;
