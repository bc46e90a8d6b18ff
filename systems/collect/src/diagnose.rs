//! The errors and warnings that attributes ask for. They are about the final code, so a call that was erased is none.

use bevy_ecs::prelude::{Query, Res, ResMut, Resource};
use clew_engine::{CallSiteInfo, Fault, Frame, SourceLocation, Symbol};
use clew_machine::Definition;
use clew_module::{Error, LineCounter, Source, Warning, WarningKind};

/// Warnings that are still to be tied to their text.
#[derive(Resource, Default)]
pub struct Warnings {
    found: Vec<(WarningKind, Fault)>,
}

impl Warnings {
    pub fn extend(&mut self, other: Self) {
        self.found.extend(other.found);
    }

    /// In the order of the text, and once for each place, though a pass may have copied a call. `restate` gets each
    /// before it is tied to the source.
    pub fn placed_in(mut self, source: &Source, restate: impl Fn(Fault) -> Fault) -> Vec<Warning> {
        self.found.sort_by_key(|(_, fault)| fault.text);
        self.found.dedup_by_key(|(kind, fault)| (*kind, fault.text));
        let mut lines = LineCounter::default();
        self.found
            .into_iter()
            .map(|(kind, fault)| Warning::new(kind, Error::on_line(restate(fault), source, &mut lines)))
            .collect()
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
        let mut complaints: Vec<_> =
            calls.iter().filter_map(|(call, location)| complaint(&definition, call, location)).collect();
        // A query has no order, and the first in the text is the one to report.
        complaints.sort_by_key(|complaint| complaint.fault.text);
        for Complaint { is_error, fault } in complaints {
            if is_error {
                return Err(fault);
            }
            warnings.found.push((WarningKind::UnwantedCall, fault));
        }
    }
    let global = definition.global();
    let bytes = frame.size;
    if let Some(limit) = definition.attributes().frame_limit
        && u64::from(bytes) > limit
    {
        let message =
            format!("the stack frame of `{}` has {bytes} bytes, over the limit of {limit}", global.display_name());
        warnings.found.push((WarningKind::LargeFrame, Fault::input(global.position, message)));
    }
    Ok(())
}

struct Complaint {
    is_error: bool,
    fault: Fault,
}

/// What to say of a call, if its callee is marked as not to be called.
fn complaint(definition: &Definition, call: &CallSiteInfo, location: &SourceLocation) -> Option<Complaint> {
    let Symbol::Global(id) = call.callee? else { return None };
    let callee = definition.module.global(id);
    let diagnostic = callee.as_function()?.attributes.call_diagnostic.as_ref()?;
    let caller = definition.global().display_name();
    let callee = callee.display_name();
    let mut message = format!("`{caller}` calls `{callee}`, which is marked as not to be called");
    if !diagnostic.note.is_empty() {
        message = format!("{message}: {}", String::from_utf8_lossy(&diagnostic.note));
    }
    Some(Complaint { is_error: diagnostic.is_error, fault: Fault::input(location.text, message) })
}
