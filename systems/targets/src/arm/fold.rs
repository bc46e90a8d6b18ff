//! Only loads and stores reach memory, so nothing folds into an operation.

use clew_machine::Folding;

use super::Arm;

impl Folding for Arm {}
