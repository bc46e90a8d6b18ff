//! The errors and warnings that attributes ask for. They are about the final code, so a call that was erased is none.

use bevy_ecs::prelude::{Query, Res, ResMut, Resource};
use clew_engine::{CallSiteInfo, Fault, Frame, SourceLocation, Symbol};
use clew_machine::Definition;
use clew_module::{Error, LineCounter, Source, Warning, WarningKind};

/// Warnings that are still to be tied to their text.
#[derive(Resource, Default)]
pub struct Warnings(Vec<(WarningKind, Fault)>);

impl Warnings {
    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// In the order of the text, and once for each place, though a pass may have copied a call.
    pub fn placed_in(mut self, source: &Source) -> Vec<Warning> {
        self.0.sort_by_key(|(_, fault)| fault.text);
        self.0.dedup_by_key(|(kind, fault)| (*kind, fault.text));
        let mut lines = LineCounter::default();
        self.0.into_iter().map(|(kind, fault)| Warning::new(kind, Error::on_line(fault, source, &mut lines))).collect()
    }
}

/// Gives the error of the first call that is forbidden, and warns of unwanted calls and of a frame that is too large.
pub fn diagnose(
    calls: Query<(&CallSiteInfo, &SourceLocation)>,
    frame: Res<Frame>,
    definition: Res<Definition>,
    mut warnings: ResMut<Warnings>,
) -> Result<(), Fault> {
    if definition.module.has_unwanted_callees {
        let mut found: Vec<_> =
            calls.iter().filter_map(|(call, location)| complaint(&definition, call, location)).collect();
        found.sort_by_key(|(_, fault)| fault.text);
        for (is_error, fault) in found {
            if is_error {
                return Err(fault);
            }
            warnings.0.push((WarningKind::UnwantedCall, fault));
        }
    }
    let (global, bytes) = (definition.global(), frame.size);
    if let Some(limit) = definition.attributes().frame_limit
        && u64::from(bytes) > limit
    {
        let message =
            format!("the stack frame of `{}` has {bytes} bytes, over the limit of {limit}", global.display_name());
        warnings.0.push((WarningKind::LargeFrame, Fault::input(global.position, message)));
    }
    Ok(())
}

/// What to say of a call whose callee is marked as not to be called, after whether that is an error.
fn complaint(definition: &Definition, call: &CallSiteInfo, location: &SourceLocation) -> Option<(bool, Fault)> {
    let Symbol::Global(id) = call.callee? else { return None };
    let callee = definition.module.global(id);
    let diagnostic = callee.as_function()?.attributes.call_diagnostic.as_ref()?;
    let (caller, callee) = (definition.global().display_name(), callee.display_name());
    let mut message = format!("`{caller}` calls `{callee}`, which is marked as not to be called");
    if !diagnostic.note.is_empty() {
        message = format!("{message}: {}", String::from_utf8_lossy(&diagnostic.note));
    }
    Some((diagnostic.is_error, Fault::input(location.text, message)))
}
