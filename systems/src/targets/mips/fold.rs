//! Only loads and stores reach memory, and each moves one register, so nothing folds.

use super::Mips;
use crate::targets::Folding;

impl Folding for Mips {}
