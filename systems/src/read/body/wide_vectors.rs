//! Vectors wider than a register. Clew keeps one as its parts, in calls too, which other compilers do only for a
//! function that lacks the wider registers.

use clew_engine::{Operand, Signature, Symbol, TextOffset};

use super::Loader;
use crate::read::{Result, unsupported};

impl Loader<'_, '_> {
    /// Refuses a call that might pass such a vector to another compiler's code.
    #[inline]
    pub(super) fn check_wide_call(&self, signature: &Signature, callee: Operand, position: TextOffset) -> Result<()> {
        let module = &self.context.module;
        self.check_wide_vectors(
            signature,
            position,
            || matches!(callee, Operand::Symbol { symbol: Symbol::Global(id), .. } if module.global(id).is_local()),
        )
    }

    /// Refuses this function if another compiler's code might call it with one.
    pub(super) fn check_wide_definition(&self, signature: &Signature) -> Result<()> {
        let global = self.context.global();
        self.check_wide_vectors(signature, global.position, || global.is_local() && self.is_only_called())
    }

    #[inline]
    fn check_wide_vectors(
        &self,
        signature: &Signature,
        position: TextOffset,
        is_internal: impl Fn() -> bool,
    ) -> Result<()> {
        if !self.context.attributes().has_wider_vectors {
            return Ok(());
        }
        let mut types = signature.parameters.iter().chain(&signature.results).map(|parameter| parameter.ty);
        match types.find(|ty| ty.is_vector() && ty.bytes() > self.context.machine.vector_bytes) {
            Some(ty) if !is_internal() => {
                Err(unsupported(position, format_args!("passing a {}-bit vector across an external call", ty.bits())))
            }
            _ => Ok(()),
        }
    }

    /// Whether arguments follow each mention of this function, so that its address goes nowhere. Only a function of
    /// the C convention can be called from outside, so the module's text is seldom searched.
    fn is_only_called(&self) -> bool {
        let (text, name) = (self.context.module.source.text(), &self.context.global().name);
        let takes_address = |start: usize| {
            let (before, after) = (&text[..start], &text[start + name.len()..]);
            let continues = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.$-(".contains(byte);
            before.ends_with(b"@") && !after.first().is_some_and(continues)
                || before.ends_with(b"@\"") && after.starts_with(b"\"") && !after.starts_with(b"\"(")
        };
        self.prototype.convention != clew_engine::CallingConvention::C
            || !memchr::memmem::find_iter(text, name).any(takes_address)
    }
}
