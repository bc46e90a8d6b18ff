//! The lower stage.

mod legalise;
mod switch;

pub(crate) use legalise::legalise;
pub(crate) use switch::lower_switches;
