//! Reads the operand bundles of a call.

use clew_engine::{Fault, Operand, TextOffset, Type};

use super::Loader;
use crate::types::IrType;
use crate::{Result, unsupported};

/// That of the pointers that a collector follows.
const MANAGED_ADDRESS_SPACE: u64 = 1;

/// What is called, which decides the bundles that it takes. All take `"funclet"`, which needs no lowering.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bundling {
    Call,
    /// `gc.statepoint`
    Statepoint,
    Intrinsic,
    /// `llvm.assume`
    Hints,
}

#[derive(Default)]
pub(super) struct Bundles {
    pub deopt: Option<Vec<Bundled>>,
    /// `"gc-live"`
    pub live: Option<Vec<Bundled>>,
}

/// A value that a stack map is to record.
#[derive(Clone, Copy)]
pub(super) struct Bundled {
    pub ty: Type,
    pub operand: Operand,
    /// Whether it points into the collector's address space.
    pub is_managed: bool,
}

impl Loader<'_, '_> {
    pub(super) fn bundles(&mut self, bundling: Bundling) -> Result<Bundles> {
        let (mut bundles, mut is_first) = (Bundles::default(), true);
        self.input.expect(b'[')?;
        while self.input.has_item(b']', std::mem::take(&mut is_first))? {
            let (position, name) = (self.input.position(), self.input.string()?);
            let described = |place: &str| format!("the operand bundle \"{}\"{place}", name.escape_ascii());
            let values = match (&*name, bundling) {
                // No target runs code of its own for a transition.
                (b"funclet", _) | (_, Bundling::Hints) | (b"gc-transition", Bundling::Statepoint) => {
                    self.input.skip_token()?;
                    continue;
                }
                (b"deopt", Bundling::Call | Bundling::Statepoint) => &mut bundles.deopt,
                (b"gc-live", Bundling::Statepoint) => &mut bundles.live,
                (b"deopt", _) => return Err(unsupported(position, described(" on this intrinsic"))),
                (b"gc-live" | b"gc-transition", _) => {
                    return Err(unsupported(position, described(" outside `gc.statepoint`")));
                }
                _ => return Err(unsupported(position, described(""))),
            };
            if values.replace(self.bundled_values()?).is_some() {
                return Err(Fault::input(position, described(" is given twice")));
            }
        }
        Ok(bundles)
    }

    fn bundled_values(&mut self) -> Result<Vec<Bundled>> {
        let mut values = Vec::new();
        self.input.expect(b'(')?;
        while self.input.has_item(b')', values.is_empty())? {
            self.input.last_address_space = 0;
            let (position, ty) = (self.input.position(), self.input.ty()?);
            let is_managed = self.input.last_address_space == MANAGED_ADDRESS_SPACE;
            let held = self.recorded_type(ty, position)?;
            values.push(Bundled { ty: held, operand: self.value(ty)?[0], is_managed });
        }
        Ok(values)
    }

    /// A stack map has one location for a value, which can't hold a struct or an array.
    pub(super) fn recorded_type(&self, ty: IrType, position: TextOffset) -> Result<Type> {
        let types = &self.input.types;
        ty.held()
            .ok_or_else(|| unsupported(position, format!("a deoptimisation value of type `{}`", types.display(ty))))
    }
}
