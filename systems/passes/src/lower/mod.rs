//! The lower stage.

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
