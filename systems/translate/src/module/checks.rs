//! What can be checked and settled only once every global is known.

use clew_engine::{Fault, GlobalId};
use clew_machine::Target;
use clew_machine::platforms::{Canary, Platform};
use clew_module::{Global, Item, StackProtector};

use crate::Result;
use crate::accept::unsupported;

pub(super) fn check_indirect_functions(globals: &[Global], target: &dyn Target) -> Result<()> {
    let machine = target.description();
    for global in globals {
        let Item::IndirectFunction { resolver } = global.item else { continue };
        if !machine.elf.has_indirect_functions {
            return Err(Fault::input(global.position, format!("an `ifunc` is not supported on {}", machine.triple)));
        }
        if !globals[resolver.index()].is_definition() {
            return Err(Fault::input(global.position, "the resolver must be defined in this module"));
        }
    }
    Ok(())
}

pub(super) fn check_platform(globals: &[Global], platform: Platform) -> Result<()> {
    for global in globals {
        if platform.emulates_thread_locals && global.thread_local.is_some() {
            return Err(unsupported(global.position, "this platform's emulated thread-local storage"));
        }
        let is_protected =
            global.as_function().is_some_and(|item| item.attributes.stack_protector != StackProtector::None);
        if platform.canary == Canary::Elsewhere && is_protected && global.is_definition() {
            return Err(unsupported(global.position, "this platform's stack protector"));
        }
    }
    Ok(())
}

/// Makes each alias name a definition that is no alias.
pub(super) fn resolve_aliases(globals: &mut [Global]) -> Result<()> {
    let mut chain = Vec::new();
    for index in 0..globals.len() {
        let (position, mut end) = (globals[index].position, index);
        while let Item::Alias { target, .. } = globals[end].item {
            if chain.len() == globals.len() {
                return Err(Fault::input(position, "this alias leads to a cycle of aliases"));
            }
            chain.push(std::mem::replace(&mut end, target.index()));
        }
        if !chain.is_empty() && globals[index].is_definition() && !globals[end].is_definition() {
            return Err(Fault::input(position, "an alias must name something that this module defines"));
        }
        let mut total = 0i64;
        for alias in chain.drain(..).rev() {
            if let Item::Alias { target, offset, .. } = &mut globals[alias].item {
                total = total.wrapping_add(*offset);
                (*target, *offset) = (GlobalId::new(end), total);
            }
        }
    }
    Ok(())
}
