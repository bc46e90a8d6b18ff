//! Random edits, checked after each against a simple model.

/// Switches the removal hook of `CallSiteInfo` off, to show that the model notices.
#[derive(bevy_ecs::resource::Resource)]
pub(crate) struct CallHookTakenOut;
