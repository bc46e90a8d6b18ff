//! What a target and the last stages tell each other: the plan of a frame, and the forms of the code that they add.

use clew_engine::{Instruction, Operand, Register, Symbol, UnitSet};

use crate::compiled::SledKind;

/// What a prologue must set up. From the CFA down: the saved area, the objects, the outgoing arguments.
#[derive(Clone, Copy, Debug)]
pub struct FramePlan {
    /// The registers to save, with the frame pointer and link register where they are overwritten.
    pub saved: UnitSet,
    /// All that the function's convention preserves, which may decide how much of a register is saved.
    pub preserved: UnitSet,
    pub has_frame_pointer: bool,
    /// Whether the prologue copies the final stack pointer to the base pointer.
    pub has_base_pointer: bool,
    /// Whether the stack pointer moves after the prologue, so that epilogues recover it from the frame pointer.
    pub is_dynamic: bool,
    /// The alignment to round the final stack pointer down to. There is then a frame pointer.
    pub realignment: Option<u32>,
    /// How far below the CFA arguments are stored: those that arrive in registers but belong in memory, or those of
    /// a tail call that passes more than this function got. That room is the top of the saved area.
    pub spilled_argument_bytes: u32,
    /// How far the final stack pointer is below the CFA, before any rounding. At least the saved area.
    pub size: u32,
    /// If what lies below the saved area must be probed, the step for [`Framing::probe_stack`](super::Framing).
    pub probe_step: Option<u32>,
    /// Whether the link register is signed while it is saved.
    pub signs_link: bool,
}

/// The top of a frame, which the target arranges.
#[derive(Clone, Copy, Debug)]
pub struct SavedArea {
    /// Its size, a pushed return address included.
    pub bytes: u32,
    /// How far below the CFA the frame pointer points.
    pub frame_pointer_depth: u32,
}

/// The way into an outlined body and out again. Neither instruction may change the flags.
pub struct BodyLinkage {
    /// A call that writes only the link register, if there is one. Its first input is left for the body.
    pub call: Instruction,
    pub leave: Instruction,
}

impl BodyLinkage {
    pub fn call(&self, body: u32) -> Instruction {
        let mut call = self.call.clone();
        call.inputs_mut()[0] = Operand::symbol(Symbol::Fragment(body));
        call
    }
}

/// How a target protects indirect branches and returns.
pub struct ProtectionForms {
    /// The type of the GNU property that says which protections an object has.
    pub property: u32,
    /// What an indirect call must land on.
    pub call_mark: Instruction,
    pub jump_mark: Instruction,
    /// Takes the signature off the link register, if there is one.
    pub strip_link: Option<Instruction>,
}

/// The bytes that the XRay runtime expects to patch.
pub struct SledForms {
    pub entry: &'static [u8],
    pub exit: &'static [u8],
    pub tail_call: &'static [u8],
    /// Whether `exit` takes the place of the return, rather than stands before it.
    pub exit_returns: bool,
    pub tail_calls: TailCallsAfterSled,
    /// The alignment of a sled, if instructions don't have it anyway.
    pub alignment_log2: u8,
    /// What a patched sled, or the runtime's code that it calls, overwrites.
    pub scratch: &'static [Register],
}

/// The tail calls whose registers the XRay runtime preserves.
#[derive(Clone, Copy)]
pub enum TailCallsAfterSled {
    None,
    Direct,
    All,
}

impl SledForms {
    /// One sled of every kind, which branches over itself and whose runtime saves little more than the arguments.
    pub const fn skipped(sled: &'static [u8], scratch: &'static [Register]) -> Self {
        Self {
            entry: sled,
            exit: sled,
            tail_call: sled,
            exit_returns: false,
            tail_calls: TailCallsAfterSled::Direct,
            alignment_log2: 0,
            scratch,
        }
    }

    pub fn bytes(&self, kind: SledKind) -> &'static [u8] {
        match kind {
            SledKind::Entry => self.entry,
            SledKind::Exit => self.exit,
            SledKind::TailCall => self.tail_call,
        }
    }
}

/// One encoding of a direct branch.
#[derive(Clone, Copy, Debug)]
pub struct BranchForm {
    pub bytes: u8,
    /// The least and greatest distance from the branch's first byte to its target.
    pub reach: (i64, i64),
}

/// The code that a runtime may overwrite.
pub struct PatchForms {
    /// The size of a direct call or jump.
    pub direct_bytes: u32,
    /// A call to an address as llc writes it in a patchpoint, where runtimes change that address. It destroys
    /// [`patch_scratch`](crate::Registers::patch_scratch). `None` if the address has too many bits.
    pub call_address: fn(u64) -> Option<Vec<u8>>,
}

/// Code that loads a static chain and jumps to a function.
pub struct TrampolineForm {
    pub code: &'static [u8],
    pub function_offset: i64,
    pub chain_offset: i64,
    /// Whether the instruction cache must be told of it.
    pub needs_flush: bool,
}
