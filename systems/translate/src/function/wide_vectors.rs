//! Conventions that only a function's own module may rely on.
//!
//! With AVX-512, other compilers widen a vector of odd lanes to fill a `zmm` register, where Clew passes it in parts.

use clew_engine::{CallingConvention, GlobalId, Operand, Signature, Symbol, TextOffset, Type};
use clew_machine::Subtarget;
use clew_machine::features::Features;

use super::Translator;
use crate::Result;
use crate::accept::unsupported;

impl Translator<'_, '_> {
    /// Refuses a call that might pass such a vector to another compiler's code, or that passes a vector otherwise than
    /// its callee takes it.
    #[inline]
    pub(super) fn check_wide_call(&self, signature: &Signature, callee: Operand, position: TextOffset) -> Result<()> {
        let (subtarget, module) = (self.subtarget, &self.definition.module);
        let Operand::Symbol { symbol: Symbol::Global(id), .. } = callee else {
            return self.check_wide_vectors(signature, position, || false);
        };
        self.check_wide_vectors(signature, position, || module.global(id).is_local())?;
        for ty in vectors_of(signature) {
            let is_defined = module.global(id).is_definition() && module.global(id).as_function().is_some();
            let passing = |side: &Subtarget| {
                (side.target.vector_passing(ty, side), ty.bits() >= 512 && side.features.contains(Features::AVX512F))
            };
            if is_defined && passing(&subtarget.with_features_of(id)) != passing(subtarget) {
                let what = format_args!("passing a `{ty}` between functions whose target features pass it differently");
                return Err(unsupported(position, what));
            }
        }
        Ok(())
    }

    /// Refuses this function if another compiler's code might call it with one, or count on it to preserve one.
    pub(super) fn check_wide_definition(&self, signature: &Signature) -> Result<()> {
        let (position, is_internal) = (self.definition.global().position, || self.is_only_called(self.definition.id));
        if signature.convention == CallingConvention::PRESERVE_ALL
            && self.subtarget.features.contains(Features::AVX)
            && !is_internal()
        {
            return Err(unsupported(position, "preserving the ymm registers in an external `preserve_allcc` function"));
        }
        self.check_wide_vectors(signature, position, is_internal)
    }

    /// XRay's handlers preserve only C's argument registers, so a `fastcc` function that may have sleds keeps to
    /// those, if all of its callers can know.
    #[inline]
    pub(super) fn convention_of(&self, id: GlobalId, stated: CallingConvention) -> CallingConvention {
        let function = self.definition.module.global(id).as_function();
        let is_plain = stated == CallingConvention::FAST
            && function.is_some_and(|function| function.attributes.xray.is_possible())
            && self.is_only_called(id);
        if is_plain { CallingConvention::C } else { stated }
    }

    #[inline]
    fn check_wide_vectors(
        &self,
        signature: &Signature,
        position: TextOffset,
        is_internal: impl Fn() -> bool,
    ) -> Result<()> {
        if !self.subtarget.features.contains(Features::AVX) {
            return Ok(());
        }
        match vectors_of(signature).find(|&ty| self.subtarget.target.needs_wider_register(ty, self.subtarget)) {
            Some(ty) if !is_internal() => {
                let bits = ty.lane().bits().next_power_of_two().max(8) * ty.lanes();
                Err(unsupported(position, format_args!("passing a {bits}-bit vector across an external call")))
            }
            _ => Ok(()),
        }
    }

    /// Whether a function is local, and its address goes nowhere.
    fn is_only_called(&self, id: GlobalId) -> bool {
        self.definition.module.global(id).is_local() && !(self.is_address_taken)(id)
    }
}

fn vectors_of(signature: &Signature) -> impl Iterator<Item = Type> {
    signature.parameters.iter().chain(&signature.results).map(|parameter| parameter.ty).filter(|ty| ty.is_vector())
}
