//! Inline assembly. A statement is one `INLINEASM` instruction from loading to encoding, so nothing comes inside it.
//!
//! Loading settles its [`constraints`], and [`pin`] turns them into fixed operands at selection. Once its operands
//! are registers, [`template`] writes them into the text and [`assemble`] makes the bytes. A target supplies a
//! [`Syntax`](crate::targets::Syntax), in which its own intrinsics are written too.

mod assemble;
mod constraints;
mod numbers;
mod registers;
mod template;

pub(crate) use assemble::assemble;
pub(crate) use constraints::{Constraint, Constraints, Given};
pub(crate) use numbers::evaluate;
pub(crate) use registers::{check_room, early_units, pin, tied_result, writes_early};
pub(crate) use template::{is_blank, split_arguments};
