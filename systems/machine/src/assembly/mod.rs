//! Inline assembly. A statement is one `INLINEASM` instruction from loading to encoding, so nothing comes inside it.
//!
//! Loading settles its `constraints`, and [`pin`] turns them into fixed operands at selection. Once its operands
//! are registers, `template` writes them into the text and [`assemble`] makes the bytes. A target supplies a
//! [`Syntax`](crate::Syntax).

mod assemble;
mod constraints;
mod numbers;
mod registers;
mod template;

pub use assemble::assemble;
pub use constraints::{Constraint, Constraints, Given};
pub use numbers::evaluate;
pub use registers::{check_room, early_units, pin, tied_result, writes_early};
pub use template::{is_blank, split_arguments};
