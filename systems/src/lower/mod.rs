//! The lower stage.

mod convention;
mod legalise;
mod switch;

pub(crate) use convention::{apply_convention, lower_variadic_in_words};
pub(crate) use legalise::legalise;
pub(crate) use switch::lower_switches;
