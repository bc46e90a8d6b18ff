//! Only loads and stores reach memory, so nothing folds into an operation.

use super::Arm;
use crate::targets::Folding;

impl Folding for Arm {}
