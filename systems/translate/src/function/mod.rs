//! Turns the operations of one body into generic instructions as a front end reads them, with no tree in between.
//!
//! A local stands for one operand for each leaf of its type, and need not be a value of its own: an `alloca` is a
//! frame address, and a cast that changes nothing is its operand. Terminators are emitted last, once it is known which
//! blocks have phis. That is also when the incoming values of phis are looked up, so they never refer forwards.

mod arithmetic;
mod assembly;
mod assignments;
mod atomics;
mod brain_floats;
mod bundles;
mod callees;
mod calls;
mod collector;
mod constrained;
mod control;
mod debug;
mod dispatch;
mod edges;
mod exceptions;
mod frames;
mod guards;
mod hooks;
mod intrinsic_table;
mod intrinsics;
mod lane_intrinsics;
mod lifetimes;
mod locals;
mod masked_memory;
mod members;
mod memory;
mod memory_comparisons;
mod operands;
mod phis;
mod requests;
mod square_roots;
mod statepoints;
mod target_intrinsics;
mod variadic;
mod wide_vectors;

pub use bundles::{BundleKind, Bundled};
pub use callees::{Callee, InlineAssembly, KnownIntrinsic};
pub use calls::{Call, TailCall};
use clew_engine::generic::{G_ARGUMENTS, G_CALL};
use clew_engine::{
    Block, CallSiteInfo, DeoptState, Entity, Fault, Function, GlobalId, Instruction, MetadataId, Opcode, Operand,
    Position, Signature, SourceAtom, SourceLocation, SourcePoint, TextOffset, Type,
};
use clew_machine::{BranchHints, Definition, Subtarget};
use clew_module::Prototype;
use clew_module::metadata::{Key, Kind, Metadata, Node};
use clew_module::types::{IrType, Types};
pub use control::{Case, Target};
pub use debug::{AssignLink, DebugRecord, DebugValue, RecordKind, Words};
pub use exceptions::ClauseKind;
pub use locals::{LocalId, LocalName};
pub use memory::{Access, ElementAddress};
use operands::Leaves;
pub use operands::{Input, Reference, Typed};
use rustc_hash::FxHashMap;

use crate::accept::metadata::OnInstruction;
use crate::{Mention, Result};

/// What a [`Translator`] works from, besides its front end.
pub struct Surroundings<'load> {
    pub subtarget: &'load Subtarget,
    pub definition: &'load Definition,
    /// Gets the weights of the branches.
    pub hints: &'load mut BranchHints,
    /// Whether any code or data of the module names a function other than to call it. Seldom asked.
    pub is_address_taken: &'load dyn Fn(GlobalId) -> bool,
    /// About how many instructions there will be.
    pub expected_instructions: usize,
    /// A body that comes to more instructions than this is a fault, for a caller that wants only small ones.
    pub instruction_limit: usize,
}

/// Fills an empty function. A front end calls, in this order:
///
/// 1. [`Self::arguments`].
/// 2. For each block, [`Self::begin_block`] and then any [`Self::begin_phi`].
/// 3. For each instruction, [`Self::begin_instruction`], what makes its operands, one operation such as
///    [`Self::binary`], and [`Self::finish_instruction`]. A [`Self::begin_debug_record`] goes between two.
/// 4. [`Self::finish`].
pub struct Translator<'load, 'world> {
    /// Those of the module, and any that only this body names.
    pub types: Types<'load>,
    function: &'load mut Function<'world>,
    subtarget: &'load Subtarget,
    definition: &'load Definition,
    hints: &'load mut BranchHints,
    is_address_taken: &'load dyn Fn(GlobalId) -> bool,
    metadata: &'load Metadata,
    prototype: &'load Prototype,
    /// The integer type of a pointer.
    pointer: Type,
    has_key_instructions: bool,
    locals: locals::Locals<'load>,
    control: control::Control<'load>,
    phis: phis::Phis,
    debug: debug::Records,
    tracker: assignments::Tracker,
    /// The block being filled.
    block: Block,
    /// Where the current instruction is.
    position: TextOffset,
    /// The first value that it may have made.
    first_value: usize,
    /// What it has come to so far. These wait for its `!dbg`, which comes last.
    pending: Vec<Instruction>,
    /// The facts of the call among them.
    pending_call: Option<CallSiteInfo>,
    /// What makes that call a statepoint.
    pending_state: Option<DeoptState>,
    /// What the `asm goto` that ends the current block has left for its terminator.
    landing: Option<assembly::Landing>,
    collector: collector::Collector,
    guards: Vec<guards::Guard>,
    /// The results of the calls of `sqrt`.
    square_roots: Vec<Operand>,
    /// Likewise for `memcmp` and `bcmp`.
    memory_comparisons: Vec<Operand>,
    /// The size of the `alloca`s that have a fixed place in the frame.
    fixed_object_bytes: u64,
    /// The latch of each loop that asks for an alignment, with the logarithm of that.
    aligned_loops: Vec<(Block, u8)>,
    /// Whether it has a `__builtin_setjmp`.
    sets_jump: bool,
    /// Where it keeps its `swifterror` parameter.
    error_slot: Option<Operand>,
    instruction_limit: usize,
    /// What `llvm.expect` says that each operand probably is.
    expectations: FxHashMap<Operand, i64>,
}

/// What the metadata on an instruction says.
#[derive(Default)]
pub struct Attachments<'module> {
    pub point: Option<SourcePoint>,
    pub atom: Option<SourceAtom>,
    profile: Option<Node<'module>>,
    callee_types: Option<Node<'module>>,
    assign_id: Option<MetadataId>,
}

impl<'load, 'world> Translator<'load, 'world> {
    pub fn new(function: &'load mut Function<'world>, surroundings: Surroundings<'load>) -> Self {
        let Surroundings { subtarget, definition, hints, is_address_taken, expected_instructions, instruction_limit } =
            surroundings;
        let module = &*definition.module;
        let subprogram = definition.item().subprogram.map(|id| module.metadata.node(id));
        *hints = BranchHints::default();
        Self {
            types: Types::new(&module.layout, &module.types),
            block: function.new_block(None, 1.0),
            function,
            subtarget,
            definition,
            hints,
            is_address_taken,
            metadata: &module.metadata,
            prototype: &definition.item().prototype,
            pointer: subtarget.pointer(),
            has_key_instructions: subprogram.is_some_and(|node| node.integer(Key::UsesKeyInstructions) == Some(1)),
            locals: locals::Locals::with_capacity(expected_instructions),
            control: control::Control::default(),
            phis: phis::Phis::default(),
            debug: debug::Records::default(),
            tracker: assignments::Tracker::default(),
            position: definition.global().position,
            first_value: 0,
            pending: Vec::new(),
            pending_call: None,
            pending_state: None,
            landing: None,
            collector: collector::Collector::default(),
            guards: Vec::new(),
            square_roots: Vec::new(),
            memory_comparisons: Vec::new(),
            fixed_object_bytes: 0,
            aligned_loops: Vec::new(),
            sets_jump: false,
            error_slot: None,
            instruction_limit,
            expectations: FxHashMap::default(),
        }
    }

    /// Defines a local, given with its place, for each parameter.
    pub fn arguments(&mut self, locals: &[(LocalId, TextOffset)]) -> Result<()> {
        let signature = self.own_signature()?;
        self.check_wide_definition(&signature)?;
        let signature = self.function.tables_mut().signature(signature);
        let mut results = Vec::new();
        for (&(ty, passed), &(local, position)) in self.prototype.parameters.iter().zip(locals) {
            let mut leaves = self.new_values(ty, position)?;
            results.extend_from_slice(&leaves);
            if passed.passing == clew_engine::Passing::SwiftError {
                leaves[0] = self.keep_error(leaves[0]);
            }
            self.bind(local, position, ty, leaves)?;
        }
        self.pending.insert(0, Instruction::new(G_ARGUMENTS, &results, &[signature]));
        self.call_hooks(&self.definition.attributes().entry_hooks)?;
        self.flush(SourceLocation { point: None, text: self.position });
        Ok(())
    }

    /// Starts the entry block, or another after one that has its terminator.
    pub fn begin_block(&mut self, label: LocalId, position: TextOffset) -> Result<()> {
        if !self.control.labels.is_empty() {
            self.require_terminator(position)?;
            self.block = self.function.new_block(None, 1.0);
        }
        self.control.labels.push(label);
        self.phis.are_allowed = true;
        self.bind(label, position, IrType::Label, Leaves::new())
    }

    /// Whether the current block has its terminator.
    #[inline]
    pub fn is_terminated(&self) -> bool {
        self.control.is_terminated(self.block)
    }

    #[inline]
    pub fn begin_instruction(&mut self, position: TextOffset) -> Result<()> {
        if self.is_terminated() {
            return Err(Fault::input(position, "nothing may follow the terminator of a block"));
        }
        if self.function.instruction_count() + self.control.exits.len() > self.instruction_limit {
            return Err(Fault::input(position, "this body is larger than was asked for"));
        }
        self.end_phis();
        (self.position, self.first_value) = (position, self.function.value_limit());
        Ok(())
    }

    /// Takes in one piece of metadata of the current instruction.
    pub fn attach(
        &mut self,
        attachments: &mut Attachments<'load>,
        kind: OnInstruction,
        mention: Mention,
    ) -> Result<()> {
        let node = self.metadata.node(mention.id);
        match kind {
            OnInstruction::Location => {
                (attachments.point, attachments.atom) = (Some(self.source_point(mention)?), node.atom())
            }
            OnInstruction::Profile => attachments.profile = Some(node),
            OnInstruction::CalleeTypes => attachments.callee_types = Some(node),
            OnInstruction::AssignId => attachments.assign_id = Some(node.id),
            OnInstruction::AccessTag if self.subtarget.meets_optimiser => {
                if let [access] = &mut self.pending[..] {
                    access.access_tag = Some(node.id);
                }
            }
            OnInstruction::AccessTag => {}
            OnInstruction::Loop => self.note_loop_alignment(node)?,
        }
        Ok(())
    }

    /// The content of a `DILocation`.
    #[inline]
    pub fn source_point(&self, location: Mention) -> Result<SourcePoint> {
        let point = location.of_kind(self.metadata, Kind::Location)?.point();
        point.ok_or_else(|| Fault::input(location.position, "this location has no local scope"))
    }

    /// Ends the current instruction. `local`, given with its place, stands for its result from now on.
    #[inline]
    pub fn finish_instruction(
        &mut self,
        mut result: Typed,
        local: Option<(LocalId, TextOffset)>,
        attachments: &Attachments<'load>,
    ) -> Result<()> {
        let location = SourceLocation { point: attachments.point, text: self.position };
        if let Some((local, position)) = local {
            self.adopt_forward_values(local, &mut result);
            self.bind(local, position, result.ty, result.leaves)?;
            self.collector.name_statepoint(local);
        }
        self.note_callee_types(attachments);
        self.control.locate(self.block, location, attachments.profile);
        if self.has_key_instructions
            && let Some(atom) = attachments.atom
        {
            self.function.set_atom(location.text, atom);
        }
        self.finish_debug_intrinsic(location)?;
        let last = self.flush(location);
        self.tracker.note_instruction(self.function, last, attachments.assign_id);
        Ok(())
    }

    /// Joins the blocks, and checks what only the whole body shows.
    pub fn finish(mut self) -> Result<()> {
        self.require_terminator(self.position)?;
        self.require_no_landing()?;
        self.emit_terminators()?;
        self.locals.check(self.function)?;
        self.align_loops();
        self.check_floating_point_unit()?;
        self.record_relocations()?;
        self.resolve_debug_records();
        std::mem::take(&mut self.tracker).finish(self.function, self.metadata);
        self.expand_guards()?;
        self.expand_square_roots();
        self.expand_memory_comparisons();
        if self.sets_jump {
            self.keep_frame_for_jumps();
        }
        dispatch::share(self.function, self.pointer);
        Ok(())
    }

    /// Makes the weights of each terminator follow it to the last part of its block.
    fn follow_splits(&mut self, last_parts: &FxHashMap<Block, Block>) {
        let hints = self.hints.0.drain();
        let moved = hints.map(|((from, to), weight)| ((*last_parts.get(&from).unwrap_or(&from), to), weight));
        self.hints.0 = moved.collect();
    }

    fn require_terminator(&self, position: TextOffset) -> Result<()> {
        if self.is_terminated() {
            Ok(())
        } else {
            Err(Fault::input(position, "the block before this has no terminator"))
        }
    }

    /// The signature of this function.
    fn own_signature(&self) -> Result<Signature> {
        let Prototype { convention, result, is_variadic, ref parameters, .. } = *self.prototype;
        let convention = self.convention_of(self.definition.id, convention);
        let mut signature = Signature { convention, is_variadic, ..Signature::default() };
        self.describe(&mut signature, result, parameters, self.definition.global().position)?;
        Ok(signature)
    }

    /// Inserts the pending instructions, and gives the last.
    #[inline]
    fn flush(&mut self, location: SourceLocation) -> Option<Entity> {
        let (position, mut last) = (Position::End(self.block), None);
        for instruction in self.pending.drain(..) {
            if instruction.opcode != G_CALL {
                last = Some(self.function.insert(position, instruction, location));
                continue;
            }
            let info = self.pending_call.take().unwrap_or_default();
            let call = self.function.insert_call(position, instruction, location, info);
            if let Some(state) = self.pending_state.take() {
                self.function.set_deopt_state(call, state);
                self.collector.place_statepoint(call);
            }
            last = Some(call);
        }
        last
    }

    /// Adds an instruction that reads its inputs as `ty` and has no result.
    #[inline]
    fn effect(&mut self, opcode: Opcode, ty: Type, inputs: &[Operand]) -> &mut Instruction {
        self.pending.push_mut(Instruction::new(opcode, &[], inputs).with_type(ty))
    }

    /// Adds an instruction that reads its inputs as `from` and defines a value of type `to`.
    #[inline]
    fn convert(&mut self, opcode: Opcode, from: Type, to: Type, inputs: &[Operand]) -> Operand {
        let result = self.function.new_value(to).into();
        self.pending.push(Instruction::new(opcode, &[result], inputs).with_type(from));
        result
    }

    #[inline]
    fn compute(&mut self, opcode: Opcode, ty: Type, inputs: &[Operand]) -> Operand {
        self.convert(opcode, ty, ty, inputs)
    }

    /// The instruction just added.
    #[inline]
    fn newest(&mut self) -> &mut Instruction {
        self.pending.last_mut().expect("an instruction was just added")
    }

    fn new_values(&mut self, ty: IrType, position: TextOffset) -> Result<Leaves> {
        let mut leaves = Leaves::new();
        self.types.flatten(ty, position, |leaf, _| leaves.push(self.function.new_value(leaf).into()))?;
        Ok(leaves)
    }
}
