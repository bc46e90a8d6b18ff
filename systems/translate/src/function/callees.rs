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
    /// With its row, if it has an opcode.
    OfTarget(Option<IntrinsicId>),
}

impl Callee<'_> {
    /// Whether the string in a metadata argument matters to it.
    pub fn reads_metadata(&self) -> bool {
        let Self::Intrinsic(KnownIntrinsic { kind: IntrinsicKind::Generic(intrinsic), .. }) = self else {
            return false;
        };
        matches!(intrinsic.meaning, Meaning::Comparison { .. } | Meaning::NamedRegister)
    }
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
            Err(unknown) => match self.subtarget.machine.intrinsics.find(&name) {
                None if !name.starts_with(b"llvm.x86.") && !name.starts_with(b"llvm.aarch64.") => return Err(unknown),
                row => IntrinsicKind::OfTarget(row),
            },
        };
        Ok(KnownIntrinsic { name, kind })
    }
}
