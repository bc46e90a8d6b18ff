//! The whole verifier: the engine's checks, and those that need the target.

use clew_engine::{Fault, Function, Operand, verify};
use clew_machine::Subtarget;
use clew_machine::features::Features;

use super::flags::FlagReadings;

/// What the verifier must know of a function from before a change.
pub struct Verification {
    subtarget: Subtarget,
    flags: FlagReadings,
    /// The features that the function's instructions may need.
    available: Features,
}

impl Verification {
    /// The function must be [`Function::of`] a world that has a [`Subtarget`].
    pub fn before(function: &Function) -> Self {
        let subtarget = function.world().resource::<Subtarget>().clone();
        let flags = FlagReadings::of(function, subtarget.target);
        let available = subtarget.features | features_in_use(function, &subtarget);
        Self { subtarget, flags, available }
    }

    /// Checks the function after the change, which with `keeps_meaning` mustn't have altered what it computes.
    pub fn after(self, function: &Function, keeps_meaning: bool) -> Result<(), Fault> {
        verify(function)?;
        self.check_features(function)?;
        self.flags.check(function, self.subtarget.target, keeps_meaning)
    }

    fn check_features(&self, function: &Function) -> Result<(), Fault> {
        let machine = self.subtarget.machine;
        for entity in function.all_instructions() {
            let opcode = function.instruction(entity).opcode;
            let missing = machine.features_needed_by(opcode) - self.available;
            if let Some(feature) = machine.features.name_of(missing) {
                let name = function.info(opcode).name;
                let message = format!("{name} needs the target feature `{feature}`, which the function lacks");
                return Err(Fault { text: Some(function.location(entity).text), ..Fault::internal(message) });
            }
        }
        Ok(())
    }
}

/// The features that the function's instructions need already. Input that calls an intrinsic, or names an opcode in
/// MIR, has asked for that feature whether or not its attributes say so. These stay out of the [`Subtarget`], where
/// they could change how the function passes its arguments.
fn features_in_use(function: &Function, subtarget: &Subtarget) -> Features {
    let machine = subtarget.machine;
    let mut features = Features::empty();
    for entity in function.all_instructions() {
        let instruction = function.instruction(entity);
        let opcode = match instruction.input(0) {
            Operand::Intrinsic(id) => machine.intrinsics.get(id).map_or(instruction.opcode, |row| row.opcode),
            _ => instruction.opcode,
        };
        features |= machine.features_needed_by(opcode);
    }
    features
}
