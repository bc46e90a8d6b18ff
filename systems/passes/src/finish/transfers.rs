//! What a target must do before other code runs.

use bevy_ecs::prelude::Res;
use clew_engine::Edit;
use clew_machine::Subtarget;

/// Needs the epilogues. Leaves what the target wants just before each call and return, such as `vzeroupper`.
pub fn prepare_transfers(mut function: Edit, subtarget: Res<Subtarget>) {
    subtarget.target.prepare_transfers(&mut function, &subtarget);
}
