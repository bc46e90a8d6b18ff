//! The whole verifier: the engine's checks, and those that need the target.

use clew_engine::{Fault, Function, verify};
use clew_machine::{Subtarget, Target};

use super::flags::FlagReadings;

/// What the verifier must know of a function from before a change.
pub struct Verification {
    target: &'static dyn Target,
    flags: FlagReadings,
}

impl Verification {
    /// The function must be [`Function::of`] a world that has a [`Subtarget`].
    pub fn before(function: &Function) -> Self {
        let target = function.world().resource::<Subtarget>().target;
        Self { target, flags: FlagReadings::of(function, target) }
    }

    /// Checks the function after the change, which with `keeps_meaning` mustn't have altered what it computes.
    pub fn after(self, function: &Function, keeps_meaning: bool) -> Result<(), Fault> {
        verify(function)?;
        self.flags.check(function, self.target, keeps_meaning)
    }
}
