//! The operand bundles of a call.

use clew_engine::{Fault, Operand, Recorded, TextOffset, Type, ValueKind};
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
    /// The places among the call's parameters of those in the collector's address space, in order.
    pub managed_parameters: Vec<usize>,
}

/// A value that a stack map is to record.
#[derive(Clone, Copy)]
pub struct Bundled {
    pub(super) ty: Type,
    pub(super) operand: Operand,
    pub(super) kind: ValueKind,
}

impl Bundled {
    /// Its entry in a record that says where the value itself is.
    pub(super) fn entry(&self) -> (Recorded, Operand) {
        (Recorded::value(self.ty, self.kind), self.operand)
    }
}

impl Callee<'_> {
    /// Whether a stack map records its arguments, so that it needs [`Call::note_address_space`].
    #[inline]
    pub fn records_arguments(&self) -> bool {
        let Self::Intrinsic(intrinsic) = self else { return false };
        matches!(
            intrinsic.kind,
            IntrinsicKind::Statepoint(StatepointIntrinsic::StackMap | StatepointIntrinsic::Patchpoint)
        )
    }

    /// What a bundle of that name is on a call of this. `None` if its values can be passed over.
    pub fn bundle_kind(&self, name: &[u8], position: TextOffset) -> Result<Option<BundleKind>> {
        let (is_statepoint, takes_state) = match self {
            Self::Pointer(_) => (false, true),
            Self::Intrinsic(intrinsic) if *intrinsic.name == *b"llvm.assume" => return Ok(None),
            Self::Intrinsic(intrinsic) => match intrinsic.kind {
                IntrinsicKind::Statepoint(StatepointIntrinsic::Statepoint) => (true, true),
                IntrinsicKind::Statepoint(StatepointIntrinsic::Deoptimise | StatepointIntrinsic::Guard) => {
                    (false, true)
                }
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
    /// Gives the address space of the argument that is added next, which its type doesn't keep.
    pub fn note_address_space(&mut self, address_space: u64) {
        if address_space == MANAGED_ADDRESS_SPACE {
            self.bundles.managed_parameters.push(self.parameters.len());
        }
    }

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
        self.recordable(value.ty, value.leaves.first(), address_space == MANAGED_ADDRESS_SPACE, value.position)
    }

    /// Takes from a call its arguments from the place `first` on, for a stack map to record.
    pub(super) fn take_recorded_arguments(&self, call: &mut Call, first: usize) -> Result<Vec<Bundled>> {
        let mut values = Vec::new();
        while call.parameters.len() > first
            && let Some((ty, _)) = call.parameters.pop()
        {
            let is_managed = call.bundles.managed_parameters.binary_search(&call.parameters.len()).is_ok();
            values.push(self.recordable(ty, call.arguments.pop().as_ref(), is_managed, call.position)?);
        }
        values.reverse();
        Ok(values)
    }

    /// A stack map has one location for a value, which can't hold a struct or an array.
    fn recordable(
        &self,
        ty: IrType,
        leaf: Option<&Operand>,
        is_managed: bool,
        position: TextOffset,
    ) -> Result<Bundled> {
        let (Some(held), Some(&operand)) = (ty.held(), leaf) else {
            return Err(unsupported(position, format!("a deoptimisation value of type `{}`", self.types.display(ty))));
        };
        let kind = if !ty.has_pointer_lanes() {
            ValueKind::Number
        } else if is_managed {
            ValueKind::Managed
        } else {
            ValueKind::Pointer
        };
        Ok(Bundled { ty: held, operand, kind })
    }
}
