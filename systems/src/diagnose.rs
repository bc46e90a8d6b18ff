//! The errors and warnings that attributes ask for. They are about the final code, so a call that was erased is none.

use bevy_ecs::resource::Resource;
use clew_engine::{Fault, Function, Symbol};

use crate::context::Context;
use crate::error::LineCounter;
use crate::{Error, Source, Warning, WarningKind};

/// Warnings that are still to be tied to their text.
#[derive(Resource, Default)]
pub(crate) struct Warnings(Vec<(WarningKind, Fault)>);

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

/// The `diagnose` system.
pub(crate) fn diagnose(function: &mut Function, context: &Context) -> Result<(), Fault> {
    let mut found = unwanted_calls(function, context)?;
    let (global, bytes) = (context.global(), function.tables().frame.size);
    if let Some(limit) = context.attributes().frame_limit
        && u64::from(bytes) > limit
    {
        let message =
            format!("the stack frame of `{}` has {bytes} bytes, over the limit of {limit}", global.display_name());
        found.push((WarningKind::LargeFrame, Fault::input(global.position, message)));
    }
    if !found.is_empty() {
        *function.resource_mut() = Warnings(found);
    }
    Ok(())
}

fn unwanted_calls(function: &Function, context: &Context) -> Result<Vec<(WarningKind, Fault)>, Fault> {
    let mut warnings = Vec::new();
    if !context.module.has_unwanted_callees {
        return Ok(warnings);
    }
    for call in function.calls() {
        let Some(Symbol::Global(id)) = function.call_site(call).and_then(|info| info.callee) else { continue };
        let callee = context.module.global(id);
        let Some(diagnostic) = callee.as_function().and_then(|item| item.attributes.call_diagnostic.as_ref()) else {
            continue;
        };
        let mut message = format!(
            "`{}` calls `{}`, which is marked as not to be called",
            context.global().display_name(),
            callee.display_name()
        );
        if !diagnostic.note.is_empty() {
            message = format!("{message}: {}", String::from_utf8_lossy(&diagnostic.note));
        }
        let fault = Fault::input(function.location(call).text, message);
        if diagnostic.is_error {
            return Err(fault);
        }
        warnings.push((WarningKind::UnwantedCall, fault));
    }
    Ok(warnings)
}
