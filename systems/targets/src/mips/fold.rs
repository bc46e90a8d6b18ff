//! Only loads and stores reach memory, and each moves one register, so nothing folds.

use clew_machine::Folding;

use super::Mips;

impl Folding for Mips {}
