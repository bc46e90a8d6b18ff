//! What a call can go to.

use std::borrow::Cow;

use clew_engine::{IntrinsicId, TextOffset};

use super::intrinsic_table::{self, Intrinsic, Meaning};
use super::statepoints::StatepointIntrinsic;
use super::{Input, RecordKind, Translator};
use crate::Result;

/// What a call runs.
pub enum Callee<'input> {
    /// The function at an address.
    Pointer(Input),
    Intrinsic(KnownIntrinsic<'input>),
    Assembly(InlineAssembly),
}

/// A statement of inline assembly.
pub struct InlineAssembly {
    pub template: String,
    pub constraints: String,
    /// `sideeffect`
    pub has_effects: bool,
    /// `inteldialect`
    pub is_intel: bool,
}

/// An intrinsic that [`Translator::intrinsic`] has found.
pub struct KnownIntrinsic<'input> {
    pub(super) name: Cow<'input, [u8]>,
    pub(super) kind: IntrinsicKind,
}

pub(super) enum IntrinsicKind {
    Generic(Intrinsic),
    Statepoint(StatepointIntrinsic),
    OfTarget(IntrinsicId),
}

impl KnownIntrinsic<'_> {
    /// The kind of record that it stands for, if it is one of `llvm.dbg`. Its operands are then a record's, for
    /// [`Translator::debug_intrinsic`].
    pub fn record_kind(&self) -> Option<RecordKind> {
        match self.kind {
            IntrinsicKind::Generic(Intrinsic { meaning: Meaning::Debug(kind), .. }) => Some(kind),
            _ => None,
        }
    }
}

impl Translator<'_, '_> {
    /// The intrinsic of a name that starts with `llvm.`. An unknown one is refused.
    pub fn intrinsic<'input>(&self, name: Cow<'input, [u8]>, position: TextOffset) -> Result<KnownIntrinsic<'input>> {
        if let Some(intrinsic) = StatepointIntrinsic::named(&name) {
            return Ok(KnownIntrinsic { name, kind: IntrinsicKind::Statepoint(intrinsic) });
        }
        let kind = match intrinsic_table::find(&name, position) {
            Ok(intrinsic) => IntrinsicKind::Generic(intrinsic),
            Err(unknown) => IntrinsicKind::OfTarget(self.subtarget.machine.intrinsics.find(&name).ok_or(unknown)?),
        };
        Ok(KnownIntrinsic { name, kind })
    }
}
