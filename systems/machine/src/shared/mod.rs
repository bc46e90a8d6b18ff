//! The helpers that targets and stages share.

mod adjuster;
mod comparisons;
mod frames;
mod intrinsics;
mod outlined;
mod probes;
mod variadic;

pub use adjuster::Adjuster;
pub use comparisons::{erase_repeated_comparison, flag_writer};
pub use frames::{address_of_object, frame_pointers, pushed_return_address, reserved_units};
pub use intrinsics::{SAVE_ALL_REGISTERS, WITHOUT_OPERANDS};
pub use outlined::{called_body, is_added_call};
pub use probes::{probe_down_to, prologue_probe_step};
pub use variadic::{arrival, lower_variadic_in_words, start_lists, store_words, word_register};
