//! The operand bundles of a call.

use clew_engine::{Fault, Operand, TextOffset, Type};
use clew_module::types::IrType;

use super::callees::IntrinsicKind;
use super::statepoints::StatepointIntrinsic;
use super::{Call, Callee, Translator, Typed};
use crate::Result;
use crate::accept::unsupported;

/// That of the pointers that a collector follows.
const MANAGED_ADDRESS_SPACE: u64 = 1;

/// A bundle whose values matter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BundleKind {
    Deopt,
    /// `"gc-live"`
    Live,
}

#[derive(Default)]
pub(super) struct Bundles {
    pub deopt: Option<Vec<Bundled>>,
    /// `"gc-live"`
    pub live: Option<Vec<Bundled>>,
}

/// A value that a stack map is to record.
#[derive(Clone, Copy)]
pub struct Bundled {
    pub(super) ty: Type,
    pub(super) operand: Operand,
    /// Whether it points into the collector's address space.
    pub(super) is_managed: bool,
}

impl Callee<'_> {
    /// What a bundle of that name is on a call of this. `None` if its values can be passed over.
    pub fn bundle_kind(&self, name: &[u8], position: TextOffset) -> Result<Option<BundleKind>> {
        let (is_statepoint, takes_state) = match self {
            Self::Pointer(_) => (false, true),
            Self::Intrinsic(intrinsic) if *intrinsic.name == *b"llvm.assume" => return Ok(None),
            Self::Intrinsic(intrinsic) => match intrinsic.kind {
                IntrinsicKind::Statepoint(StatepointIntrinsic::Statepoint) => (true, true),
                IntrinsicKind::Statepoint(StatepointIntrinsic::Deoptimise) => (false, true),
                _ => (false, false),
            },
            Self::Assembly(_) => (false, false),
        };
        let place = match name {
            // A funclet needs no lowering, and no target runs code of its own for a transition.
            b"funclet" => return Ok(None),
            b"gc-transition" if is_statepoint => return Ok(None),
            b"deopt" if takes_state => return Ok(Some(BundleKind::Deopt)),
            b"gc-live" if is_statepoint => return Ok(Some(BundleKind::Live)),
            b"deopt" => " on this intrinsic",
            b"gc-live" | b"gc-transition" => " outside `gc.statepoint`",
            _ => "",
        };
        Err(unsupported(position, format_args!("the operand bundle \"{}\"{place}", name.escape_ascii())))
    }
}

impl Call {
    pub fn add_bundle(&mut self, kind: BundleKind, values: Vec<Bundled>, position: TextOffset) -> Result<()> {
        let (name, bundle) = match kind {
            BundleKind::Deopt => ("deopt", &mut self.bundles.deopt),
            BundleKind::Live => ("gc-live", &mut self.bundles.live),
        };
        match bundle.replace(values) {
            Some(_) => Err(Fault::input(position, format!("the operand bundle \"{name}\" is given twice"))),
            None => Ok(()),
        }
    }
}

impl Translator<'_, '_> {
    /// A value of a bundle. Types don't keep their `address_space`, which is 0 for anything but a pointer.
    pub fn bundled(&self, value: Typed, address_space: u64) -> Result<Bundled> {
        let ty = self.recorded_type(value.ty, value.position)?;
        Ok(Bundled { ty, operand: value.leaves[0], is_managed: address_space == MANAGED_ADDRESS_SPACE })
    }

    /// A stack map has one location for a value, which can't hold a struct or an array.
    pub(super) fn recorded_type(&self, ty: IrType, position: TextOffset) -> Result<Type> {
        let types = &self.types;
        ty.held()
            .ok_or_else(|| unsupported(position, format!("a deoptimisation value of type `{}`", types.display(ty))))
    }
}
