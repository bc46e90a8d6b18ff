//! Conventions that only a function's own module may rely on.
//!
//! Clew passes a vector that is wider than its registers in parts, which other compilers do only for a function that
//! lacks the wider registers.

use clew_engine::{CallingConvention, GlobalId, Operand, Signature, Symbol, TextOffset, Type};
use clew_module::Module;
use rustc_hash::FxHashSet;

use super::Loader;
use crate::cursor::Cursor;
use crate::{Result, unsupported};

impl Loader<'_, '_> {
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
            let in_callee = || subtarget.target.vector_passing(ty, &subtarget.with_features_of(id));
            if is_defined && in_callee() != subtarget.target.vector_passing(ty, subtarget) {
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
            && self.subtarget.features.contains(clew_machine::features::Features::AVX)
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
        if !self.subtarget.features.contains(clew_machine::features::Features::AVX) {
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
        let module = &self.definition.module;
        let addressed = || self.declarations.addressed.get_or_init(|| addressed_globals(module));
        module.global(id).is_local() && !addressed().contains(&id)
    }
}

fn vectors_of(signature: &Signature) -> impl Iterator<Item = Type> {
    signature.parameters.iter().chain(&signature.results).map(|parameter| parameter.ty).filter(|ty| ty.is_vector())
}

/// The globals that code or data names without arguments. Debug information doesn't count.
fn addressed_globals(module: &Module) -> FxHashSet<GlobalId> {
    let text = module.source.text();
    let (mut cursor, mut addressed) = (Cursor::new(text, 0..text.len()), FxHashSet::default());
    // Malformed text is reported where it is read, and then nothing is compiled.
    while !cursor.is_at_end() && note_address(&mut cursor, module, &mut addressed).is_ok() {}
    addressed
}

/// Reads one token, or one piece of metadata.
fn note_address(cursor: &mut Cursor, module: &Module, addressed: &mut FxHashSet<GlobalId>) -> Result<()> {
    match cursor.peek() {
        b'@' => {
            let name = cursor.name(b'@')?;
            if cursor.peek() != b'(' {
                addressed.extend(module.global_named(&name));
            }
        }
        b'!' | b'#' => {
            cursor.skip_token()?;
            if cursor.peek() == b'(' {
                cursor.skip_token()?;
            }
        }
        b'"' | b'%' => cursor.skip_token()?,
        _ if cursor.peek_word().is_empty() => cursor.advance(1),
        _ => match (cursor.word(), cursor.peek()) {
            // A label may have any name.
            (_, b':') => {}
            (b"metadata", _) => cursor.skip_item()?,
            (b"blockaddress", _) => cursor.skip_token()?,
            _ => {}
        },
    }
    Ok(())
}
