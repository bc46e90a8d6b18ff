//! What a target must supply, one trait for each of its files.

use clew_engine::generic::Address;
use clew_engine::{
    Block, Builder, Entity, Fault, FrameSlot, Function, Instruction, Opcode, Register, Signature, Type, UnitSet,
};

use super::{
    BodyLinkage, BranchForm, Convention, Description, Flagging, FramePlan, RegisterClass, SavedArea, SledForms,
    StatusFlags, VectorPassing,
};
use crate::compiled::MachineCode;
use crate::{Selector, Subtarget};

/// A machine that Clew compiles for.
pub trait Target:
    Legality + Calling + Selection + Folding + Flagging + Moves + Framing + Outlining + Sleds + Encoding + Sync
{
    fn description(&self) -> &'static Description;
}

/// What selection can take; lowering turns everything else into that.
pub trait Legality {
    /// Whether a generic instruction of type `ty` can be selected. `result` is the type of its first result, with a
    /// scalar integer rounded up to the register that holds it (`i32` or `i64`), or `Type::NONE`.
    ///
    /// Asked only about types that fit a register. If the answer is no for a narrow integer, lowering tries wider
    /// ones; after that it expands the operation, works lane by lane, or calls the run-time library.
    ///
    /// It isn't asked about what every target must select, at `i32` and at the pointer's width: `G_CONSTANT`, `G_ADD`,
    /// `G_SUB`, `G_MUL`, `G_AND`, `G_OR`, `G_XOR`, the shifts, `G_ICMP`, `G_BRCMP`, `G_SELECT_CMP`, `G_ADDRESS`,
    /// `G_BRJT`, `G_BRINDIRECT`, and the lowered calls and return; `G_ZEXT`, `G_SEXT`, `G_LOAD`, `G_SEXTLOAD` and
    /// `G_STORE` from 8, 16 and 32 bits too; `G_CONSTANT`, `G_LOAD`, `G_STORE` and `G_BITCAST` of every float and
    /// legal vector with a register class; `G_BUILD_VECTOR`, and `G_EXTRACT_ELEMENT` and `G_INSERT_ELEMENT` at a
    /// constant index. Support for `G_ICMP` or `G_FCMP` at a type covers `G_BRCMP` and `G_SELECT_CMP` on it, and
    /// support for `G_SELECT` at a type covers it as the result of `G_SELECT_CMP`. Scalar `G_SELECT`, `G_TRUNC`,
    /// `G_BRCOND` and `G_SWITCH` never reach selection. A 32-bit target selects `G_JOIN` and `G_HALF`.
    fn supports(&self, opcode: Opcode, ty: Type, result: Type, subtarget: &Subtarget) -> bool;

    /// Whether `G_ATOMIC_RMW` can do `and`, `or` and `xor`, besides exchanging, adding and subtracting. It
    /// `needs_old` if its result is used.
    fn has_atomic_logic(&self, _needs_old: bool, _subtarget: &Subtarget) -> bool {
        false
    }

    /// Whether `G_ATOMIC_LOAD_PAIR` or `G_ATOMIC_CMPXCHG_PAIR` can be selected at the pointer's width. Objects that
    /// share memory must agree on which sizes are native, so the second is supported exactly where it is in llc.
    fn supports_atomic_pair(&self, _opcode: Opcode, _subtarget: &Subtarget) -> bool {
        false
    }

    /// Whether one instruction can load or store `access` at this address, or compute the address if that is
    /// `None`. Must accept a lone value, and a frame address without an index. A base that is a symbol or a frame
    /// address carries its own offset, so `address.offset` is then 0.
    fn accepts_address(&self, address: Address, access: Option<Type>, subtarget: &Subtarget) -> bool;

    /// The registers that hold a type; `None` for a float that lives in integer registers as its bits.
    fn register_class(&self, ty: Type) -> Option<RegisterClass>;
}

/// The calling conventions.
pub trait Calling {
    /// Reads the stack protector's canary, afresh each time.
    fn load_stack_guard(&self, builder: &mut Builder, subtarget: &Subtarget) -> clew_engine::Operand {
        super::load_global_stack_guard(builder, subtarget.pointer())
    }

    /// Places a signature whose parameters and results each fit a register. The error names what isn't supported.
    fn convention(&self, signature: &Signature, subtarget: &Subtarget) -> Result<Convention, String>;

    /// Of the units that a call preserves, those that a function which must preserve `own` needn't save around it.
    fn counted_as_preserved(&self, by_call: UnitSet, _own: UnitSet, _subtarget: &Subtarget) -> UnitSet {
        by_call
    }

    /// How the function being compiled passes a vector, or takes one.
    fn vector_passing(&self, vector: Type, subtarget: &Subtarget) -> VectorPassing;

    /// Whether that function's processor passes a vector in a register that Clew doesn't use.
    fn needs_wider_register(&self, _vector: Type, _subtarget: &Subtarget) -> bool {
        false
    }

    /// What stands for a routine of libgcc, such as `__divsi3`, unless that is an ordinary C function here.
    fn library_routine(&self, _name: &str) -> Option<super::LibraryRoutine> {
        None
    }

    fn va_list(&self) -> super::VaList {
        super::VaList::default()
    }

    /// Saves the unnamed arguments of a variadic function, adding their registers to `live_in`, and replaces each
    /// `G_VASTART` with legal generic instructions.
    fn lower_variadic(
        &self,
        function: &mut Function,
        subtarget: &Subtarget,
        live_in: Entity,
        named: (&Signature, &Convention),
        starts: &[Entity],
    );
}

/// Instruction selection.
pub trait Selection {
    /// Replaces or erases one generic instruction. Blocks are selected from the end, users before definitions, so
    /// a pattern may absorb a generic definition, which is erased once unused. Generic instructions that this
    /// inserts next to its own, such as `G_CONSTANT`, are selected in their turn.
    fn select(&self, selector: &mut Selector) -> Result<(), Fault>;

    /// Has the last word once all instructions are selected.
    fn finish_selection(&self, _function: &mut Function, _subtarget: &Subtarget) {}
}

/// Memory operands. A load-store architecture has none.
pub trait Folding {
    /// `user` reading one input straight from the memory that the plain `load` reads. Works before allocation
    /// and after it.
    fn fold_load(&self, _user: &Instruction, _input: usize, _load: &Instruction) -> Option<Instruction> {
        None
    }

    /// Whether [`Self::fold_load`] takes a reload for this input.
    fn accepts_slot(&self, _user: &Instruction, _input: usize) -> bool {
        false
    }

    /// One instruction for `load`, then `operation` on its result at that input, then a `store` of the outcome, if
    /// the two addresses are the same.
    fn fold_update(
        &self,
        _load: &Instruction,
        _operation: (&Instruction, usize),
        _store: &Instruction,
    ) -> Option<Instruction> {
        None
    }

    /// Whether [`Self::pair`] ever succeeds.
    fn pairs_accesses(&self) -> bool {
        false
    }

    /// One instruction for two allocated loads or two stores, of which neither writes a register of the other.
    fn pair(&self, _first: &Instruction, _second: &Instruction) -> Option<Instruction> {
        None
    }
}

/// The instructions that shared systems insert or recognise after selection. None that is made here may write
/// the flags.
pub trait Moves {
    fn copy(&self, destination: Register, source: Register) -> Instruction;

    fn load_slot(&self, destination: Register, slot: FrameSlot) -> Instruction;

    fn store_slot(&self, source: Register, slot: FrameSlot) -> Instruction;

    /// If this only loads or only stores the low bytes of one register: those bytes.
    fn transferred_register(&self, instruction: &Instruction) -> Option<Register>;

    fn jump(&self, target: Block) -> Instruction;

    /// A conditional branch with the opposite condition and the same target.
    fn inverted_branch(&self, branch: &Instruction) -> Option<Instruction>;

    /// The jump that a tail-call pseudo instruction stands for, unless it is that already.
    fn expand_tail_call(&self, call: &Instruction) -> Option<Instruction>;

    /// Improves an allocated instruction, or expands a pseudo one; it may erase `entity` and those before it.
    /// Blocks are visited from the end, and `live_flags` are those that are read after `entity`.
    fn simplify(&self, function: &mut Function, entity: Entity, live_flags: StatusFlags);

    /// Adds what must come just before calls and returns, once the registers and the frame are final.
    fn prepare_transfers(&self, _function: &mut Function, _subtarget: &Subtarget) {}

    /// What goes in a delay slot that nothing else fills, if the target has delay slots.
    fn empty_delay_slot(&self) -> Option<Instruction> {
        None
    }

    /// Whether an instruction can be in a delay slot, whichever form the branch before it takes.
    fn fits_delay_slot(&self, _instruction: &Instruction) -> bool {
        false
    }
}

/// Prologues, epilogues and the addresses of frame objects.
pub trait Framing {
    /// Arranges the saved registers. `plan.size` isn't known yet.
    fn saved_area(&self, plan: &FramePlan) -> SavedArea;

    /// Emits the prologue, with `Flags::FRAME_SETUP` and unwind rules that are right after each instruction. It may
    /// overwrite the flags, but no allocatable register that it doesn't save: it can be in the middle of a function.
    fn prologue(&self, builder: &mut Builder, subtarget: &Subtarget, plan: &FramePlan);

    /// Emits an epilogue likewise, with `Flags::FRAME_DESTROY`, before a return, a tail call or a jump.
    fn epilogue(&self, builder: &mut Builder, subtarget: &Subtarget, plan: &FramePlan);

    /// A pseudo instruction that lowers the stack pointer to `limit` by `step` bytes at a time, a power of two, and
    /// reads the stack before each step and after the last. A target without one refuses frames that need probes.
    fn probe_stack(&self, _limit: clew_engine::Operand, _step: u32) -> Option<Instruction> {
        None
    }

    /// A target without them refuses `-fcf-protection` and `-mbranch-protection`.
    fn protection_forms(&self) -> Option<super::ProtectionForms> {
        None
    }

    /// Whether a frame pointer points to the caller's, with the return address in the next word.
    fn chains_frames(&self) -> bool {
        true
    }

    /// Replaces the frame address at one input with `base + offset`.
    fn resolve_frame_address(&self, function: &mut Function, entity: Entity, input: usize, base: Register, offset: i64);
}

/// Outlined bodies, which have no frame. A target that supplies nothing outlines nothing.
pub trait Outlining {
    fn body_linkage(&self, _subtarget: &Subtarget) -> Option<BodyLinkage> {
        None
    }

    /// How many bytes ahead the call to a body can go, if real functions are larger than that.
    fn body_reach(&self) -> Option<u64> {
        None
    }

    /// A jump, with the effects of a tail call, to where a call goes.
    fn call_as_jump(&self, _call: &Instruction) -> Option<Instruction> {
        None
    }

    /// An instruction that does the same in a body, unless it depends on where it is. Not asked about one that
    /// names the link register or moves the stack pointer.
    fn move_to_body(&self, instruction: Instruction) -> Option<Instruction> {
        Some(instruction)
    }
}

/// XRay.
pub trait Sleds {
    fn sled_forms(&self) -> &'static SledForms;
}

/// Instructions as bytes.
pub trait Encoding {
    /// Appends an instruction that is no direct branch.
    fn encode(&self, instruction: &Instruction, subtarget: &Subtarget, code: &mut MachineCode) -> Result<(), Fault>;

    /// The encodings of a direct branch, shortest first.
    fn branch_forms(&self, branch: &Instruction) -> &'static [BranchForm];

    /// Appends a direct branch in one of its forms.
    fn encode_branch(&self, branch: &Instruction, form: usize, distance: i64, bytes: &mut Vec<u8>);

    /// Appends that many bytes that do nothing.
    fn encode_padding(&self, count: usize, bytes: &mut Vec<u8>);

    fn syntax(&self) -> &'static crate::Syntax;

    /// The relocation for a 32-bit distance in data to a function, or else to its entry in the PLT.
    fn distance_to_stub(&self) -> Option<crate::compiled::RelocationKind> {
        None
    }

    /// A target without them has no patchpoints and no JIT.
    fn patch_forms(&self) -> Option<super::PatchForms> {
        None
    }

    /// A target without one has no nested functions whose address is taken.
    fn trampoline_form(&self) -> Option<super::TrampolineForm> {
        None
    }

    /// The size of the shortest instruction that does nothing.
    fn nop_bytes(&self) -> u32 {
        4
    }
}

impl crate::assembler::Processor for &dyn Target {
    fn syntax(&self) -> &'static crate::Syntax {
        (**self).syntax()
    }

    fn pointer_bytes(&self) -> u8 {
        self.description().pointer.bytes() as u8
    }

    fn has_explicit_addends(&self) -> bool {
        self.description().elf.has_explicit_addends
    }

    fn nop_bytes(&self) -> u32 {
        (**self).nop_bytes()
    }

    fn encode_padding(&self, count: usize, code: &mut Vec<u8>) {
        (**self).encode_padding(count, code);
    }

    fn dwarf_number(&self, register: Register) -> Option<u16> {
        (self.description().registers.dwarf_number)(register)
    }

    fn return_address_column(&self) -> u16 {
        self.description().registers.return_address_column
    }
}
