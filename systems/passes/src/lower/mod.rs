//! The lower stage: from the generic instructions that were loaded to those that a target can select.

mod convention;
mod frame_sharing;
mod legalise;
mod stack_protector;
mod switch;

pub use convention::apply_convention;
pub use frame_sharing::share_frame_objects;
pub use legalise::legalise;
pub use stack_protector::protect_stack;
pub use switch::lower_switches;
