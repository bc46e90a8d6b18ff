//! Inline assembly. A statement is one `INLINEASM` instruction from loading to encoding, so nothing comes inside it.
//!
//! Loading settles its `constraints`, and [`pin`] turns them into fixed operands at selection. Once its operands
//! are registers, `template` writes them into the text, which the [assembler](crate::assembler) reads.
//!
//! What the allocator can't provide is made of text around the template: the way to and from an x87 register, the
//! saving of a frame pointer that is clobbered, the landing places of an `asm goto`.

mod constraints;
mod registers;
mod template;

pub use constraints::{Constraint, Constraints, Given, Known};
pub use registers::{check_room, early_units, pin, tied_result, writes_early};
pub use template::{expand, with_landings};
