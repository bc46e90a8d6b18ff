//! The lower stage.

mod convention;
mod legalise;
mod switch;

pub(crate) use convention::apply_convention;
pub(crate) use legalise::legalise;
pub(crate) use switch::lower_switches;
