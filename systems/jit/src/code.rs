//! A user's handle on a module in memory.

use std::fmt;
use std::sync::Arc;

use clew_module::{Error, Warning};

use crate::architecture::Transfer;
use crate::loaded::{Loaded, cannot_patch};

/// A module that a JIT has compiled. Dropping this frees nothing, but the memory stays for as long as a clone does.
#[derive(Clone)]
pub struct Code {
    pub(crate) loaded: Arc<Loaded>,
    /// Its place in the order that its JIT was given modules.
    pub(crate) serial: u64,
    pub(crate) warnings: Vec<Warning>,
}

impl Code {
    /// What the input asks to be warned of.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Makes each of its invalidation points with that id deoptimise when it is next reached, on any thread.
    ///
    /// In IR, such a point is a `llvm.experimental.widenable.condition` whose `"statepoint-id"` is the id, or else 0.
    pub fn invalidate(&self, id: u64) -> Result<(), Error> {
        if self.loaded.invalidate(id) {
            return Ok(());
        }
        Err(Error::new(format!("the code has no invalidation point with the id {id}")))
    }

    /// Makes each of its patch areas with that id call a function, or with `None` do nothing. Other threads may be
    /// running the code.
    ///
    /// The function gets the arguments of the patchpoint or statepoint, by its convention. A
    /// `llvm.experimental.stackmap` has none. An area needs room for a direct call: 5 bytes on x86-64, and 4 on AArch64.
    pub fn patch(&self, id: u64, function: Option<*const ()>) -> Result<(), Error> {
        let sites = self.loaded.parts.sites.iter().filter(|site| site.record.id == id);
        let switches: Option<Vec<_>> =
            sites.filter(|site| !site.site.patch_area.is_empty()).map(|site| site.switch).collect();
        let Some(switches) = switches.filter(|switches| !switches.is_empty()) else {
            return Err(Error::new(format!(
                "the code has no patch area with the id {id}, or one too small for a call"
            )));
        };
        let target = function.map(|function| function.expose_provenance());
        let patch = |switch| self.loaded.set_switch(switch, Transfer::Call, target);
        switches.into_iter().try_for_each(patch).map_err(|error| Error::new(cannot_patch(error)))
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Code({:#x})", self.loaded.handle())
    }
}
