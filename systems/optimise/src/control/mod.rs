//! Passes that change the shape of the control flow.

mod dispatch;
mod duplication;
mod rotation;
mod selects;
mod threading;

pub use dispatch::spread_dispatch;
pub(crate) use rotation::rotate;
pub use rotation::rotate_loops;
pub(crate) use selects::convert;
pub use selects::convert_to_selects;
pub(crate) use threading::thread;
pub use threading::thread_jumps;
