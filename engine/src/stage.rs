//! The stages of compilation.

use std::fmt;
use std::str::FromStr;

use bevy_ecs::schedule::ScheduleLabel;
use serde::{Deserialize, Serialize};

/// A phase of compilation. Each is a bevy schedule, and they run in this order.
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Stage {
    /// Spawns the function's blocks and generic instructions.
    Load,
    /// Inlines calls, keeps variables in values, and simplifies code and loops, if the options ask for that.
    Optimise,
    /// Legalises types and operations, and applies the calling convention.
    Lower,
    /// Improves generic instructions: constants, address modes, compare with branch.
    Combine,
    /// Rewrites generic opcodes into the target's.
    Select,
    /// Folds loads and stores into their users.
    Fold,
    /// Erases dead instructions and unreachable blocks.
    Erase,
    /// Assigns registers and spill slots.
    Allocate,
    /// Lays out the frame and the blocks, and expands what is left of pseudo instructions.
    Finish,
    /// Produces bytes and relocations.
    Encode,
    /// Gathers debug, unwind and call records.
    Collect,
}

impl Stage {
    /// Every stage, in order.
    pub const ALL: [Self; 11] = {
        use Stage::*;
        [Load, Optimise, Lower, Combine, Select, Fold, Erase, Allocate, Finish, Encode, Collect]
    };

    /// Its name on the command line.
    pub const fn name(self) -> &'static str {
        ["load", "optimise", "lower", "combine", "select", "fold", "erase", "allocate", "finish", "encode", "collect"]
            [self as usize]
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Stage {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let unknown = || format!("no stage is called `{name}`; there are: {}", Self::ALL.map(Self::name).join(", "));
        Self::ALL.into_iter().find(|stage| stage.name() == name).ok_or_else(unknown)
    }
}
