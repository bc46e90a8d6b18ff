//! What a function does unasked on entry and before it returns: the calls of `-pg` and `-finstrument-functions`, and
//! keeping Swift's error in a slot.

use clew_engine::generic::{G_CALL, G_RETURN_ADDRESS};
use clew_engine::{CallSiteInfo, Operand, Parameter, Signature, Symbol};
use clew_machine::Sequence;

use super::Translator;
use crate::Result;
use crate::accept::unsupported;

impl Translator<'_, '_> {
    pub(super) fn call_hooks(&mut self, names: &[std::sync::Arc<[u8]>]) -> Result<()> {
        if self.definition.attributes().is_naked {
            return Ok(());
        }
        for name in names {
            let name = String::from_utf8_lossy(name.strip_prefix(b"\x01").unwrap_or(name));
            // `add_entry_code` makes a call that must come before the frame.
            if (self.subtarget.target.syntax().sequence)(Sequence::ProfilingCall(&name)).is_some() {
                continue;
            }
            let arguments = match &*name {
                "__cyg_profile_func_enter" | "__cyg_profile_func_exit" => {
                    vec![
                        Operand::symbol(Symbol::Global(self.definition.id)),
                        self.compute(G_RETURN_ADDRESS, self.pointer, &[]),
                    ]
                }
                "__cyg_profile_func_enter_bare" => Vec::new(),
                // It follows the frame pointer, unless there is a link register to give it.
                "mcount" | "_mcount" | "__mcount" | ".mcount" if self.subtarget.target.chains_frames() => {
                    self.function.frame_mut().needs_frame_pointer = true;
                    let link = self.subtarget.machine.registers.link;
                    link.map(|_| self.compute(G_RETURN_ADDRESS, self.pointer, &[])).into_iter().collect()
                }
                _ => {
                    return Err(unsupported(
                        self.position,
                        format_args!("a profiling call of `{name}` on this target"),
                    ));
                }
            };
            let parameters = (0..arguments.len() as u32).map(|index| Parameter::new(self.pointer, index)).collect();
            let callee = match self.definition.module.global_named(name.as_bytes()) {
                Some(id) => Symbol::Global(id),
                None => self.function.tables_mut().external(name.into_owned()),
            };
            let signature = self.function.tables_mut().signature(Signature { parameters, ..Signature::default() });
            self.effect(
                G_CALL,
                clew_engine::Type::NONE,
                &[&[signature, Operand::symbol(callee)], &arguments[..]].concat(),
            );
            self.pending_call.get_or_insert(CallSiteInfo { callee: Some(callee), ..CallSiteInfo::default() });
        }
        Ok(())
    }

    /// To IR a `swifterror` parameter is the address of the error, which travels in a register both ways.
    pub(super) fn keep_error(&mut self, error: Operand) -> Operand {
        let slot = self.frame_object(self.pointer.bytes().into(), self.pointer.bytes().ilog2() as u8);
        self.store_at(clew_engine::generic::Address::at(slot, 0), self.pointer, error);
        *self.error_slot.insert(slot)
    }
}
