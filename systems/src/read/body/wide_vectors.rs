//! Vectors wider than a register. Clew keeps one as its parts, in calls too, which other compilers do only for a
//! function that lacks the wider registers.

use clew_engine::{CallingConvention, GlobalId, Operand, Signature, Symbol, TextOffset};
use memchr::{memchr, memchr_iter};
use rustc_hash::FxHashSet;

use super::Loader;
use crate::module::Module;
use crate::read::cursor::{is_name_byte, unescape};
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

    /// Whether this function's address goes nowhere. Only one of the C convention can be called from outside, so few
    /// modules need their mentions found.
    fn is_only_called(&self) -> bool {
        let module = &self.context.module;
        let addressed = || module.declarations.addressed.get_or_init(|| addressed_globals(module));
        self.prototype.convention != CallingConvention::C || !addressed().contains(&self.context.id)
    }
}

/// The globals that are mentioned without arguments anywhere in the text, comments and strings included.
fn addressed_globals(module: &Module) -> FxHashSet<GlobalId> {
    let text = module.source.text();
    let addressed = |sigil: usize| {
        let (name, rest) = match &text[sigil + 1..] {
            [b'"', quoted @ ..] => memchr(b'"', quoted).map(|end| (&quoted[..end], &quoted[end + 1..]))?,
            bare => bare.split_at(bare.iter().take_while(|&&byte| is_name_byte(byte)).count()),
        };
        if rest.starts_with(b"(") { None } else { module.global_named(&unescape(name)) }
    };
    memchr_iter(b'@', text).filter_map(addressed).collect()
}
