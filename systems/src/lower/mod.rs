//! The lower stage.

mod convention;
mod frame_sharing;
mod legalise;
mod stack_protector;
mod switch;

pub(crate) use convention::{apply_convention, lower_variadic_in_words, start_lists};
pub(crate) use frame_sharing::share_frame_objects;
pub(crate) use legalise::{fits, legalise};
pub(crate) use stack_protector::{load_global_stack_guard, protect_stack};
pub(crate) use switch::lower_switches;
