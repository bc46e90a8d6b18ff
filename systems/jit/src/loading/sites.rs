//! Gives stack map records their addresses, and patch areas a shape that can be patched while they run.

use std::sync::Arc;

use clew_emit::PlacedFunction;
use clew_emit::image::Image;
use clew_machine::TargetModule;
use clew_machine::compiled::{PatchTarget, Site, SiteKind};

use super::Loader;
use crate::architecture::Transfer;
use crate::loaded::{LoadedSite, Switch};
use crate::placement::address_of;

/// No relocation names the target of a patchpoint, which must be bound all the same.
pub(super) fn reference_patch_targets(module: &TargetModule, image: &mut Image, functions: &[PlacedFunction]) {
    for function in functions {
        for site in &function.compiled.stack_map.sites {
            if let Some(PatchTarget::Symbol(symbol)) = site.patch_target {
                image[function.symbols.get(module, symbol)].is_referenced = true;
            }
        }
    }
}

pub(super) fn count_stubs(functions: &[PlacedFunction]) -> usize {
    let sites = functions.iter().flat_map(|function| &function.compiled.stack_map.sites);
    sites.filter(|site| !site.patch_area.is_empty()).count()
}

impl Loader<'_, '_> {
    pub(super) fn add_sites(&mut self, functions: &mut [PlacedFunction]) {
        for function in functions.iter_mut().filter(|function| !function.compiled.stack_map.records.is_empty()) {
            let name: Arc<str> = self.module.global(function.id).display_name().into();
            let start = address_of(self.image, function.start);
            let map = std::mem::take(&mut function.compiled.stack_map);
            for (record, site) in map.records.into_iter().zip(map.sites) {
                // Nothing returns to a mere mark, which may have the address of a call that something does return to.
                if site.kind != SiteKind::Statepoint && site.patch_area.is_empty() {
                    continue;
                }
                let target = site.patch_target.map(|target| match target {
                    PatchTarget::Address(address) => address as usize,
                    PatchTarget::Symbol(symbol) => self.addresses[function.symbols.get(self.module, symbol).index()],
                });
                let switch = self.add_switch(start, &site, target);
                let return_address = start + site.patch_area.end as usize;
                self.parts.sites.push(LoadedSite { function: name.clone(), return_address, record, site, switch });
            }
        }
        self.parts.sites.sort_by_key(|site| site.return_address);
    }

    /// Ends a patch area with the one instruction that ever changes, so that no thread can be in the middle of it.
    fn add_switch(&mut self, function_start: usize, site: &Site, target: Option<usize>) -> Option<Switch> {
        let start = function_start + site.patch_area.start as usize;
        let padding = site.patch_area.len().checked_sub(self.architecture.nop.len())?;
        let switch = Switch { instruction: start + padding, stub: self.new_stub(target.unwrap_or(0)) };
        let mut bytes = Vec::new();
        self.module.target.encode_padding(padding, &mut bytes);
        match target {
            Some(_) => bytes.extend((self.architecture.transfer)(Transfer::Call, switch.instruction, switch.stub)),
            None => bytes.extend(self.architecture.nop),
        }
        self.placement.memory.write(start, &bytes);
        Some(switch)
    }
}
