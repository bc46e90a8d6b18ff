//! Loads one body, parsing each statement straight into generic instructions.
//!
//! A local stands for one operand for each leaf of its type, and need not be a value of its own: an `alloca` is a
//! frame address, and a cast that changes nothing is its operand. Terminators are emitted last, once it is known which
//! blocks have phis. That is also when the incoming values of phis are read, so they never refer forwards.

mod arithmetic;
mod assembly;
mod assignments;
mod bundles;
mod calls;
mod collector;
mod control;
mod debug;
mod dispatch;
mod edges;
mod exceptions;
mod intrinsic_table;
mod intrinsics;
mod lane_intrinsics;
mod lifetimes;
mod locals;
mod masked_memory;
mod members;
mod memory;
mod operands;
mod requests;
mod statepoints;
mod variadic;
mod wide_vectors;

use clew_engine::generic::G_ARGUMENTS;
use clew_engine::{
    Block, CallSiteInfo, DeoptState, Fault, Function, Instruction, MetadataId, Opcode, Operand, Position, Signature,
    SourceLocation, SourcePoint, TextOffset, Type,
};
use clew_machine::{BranchHints, Subtarget};
use clew_module::metadata::{Kind, Metadata, Node};
use clew_translate::accept;
use clew_translate::accept::metadata::OnInstruction;
use smallvec::{SmallVec, smallvec};

use super::cursor::Cursor;
use super::globals::Prototype;
use super::metadata::numbered_node;
use super::operators::{self, Cast};
use super::parser::Parser;
use super::types::{IrType, Types};
use super::{Result, judge, unsupported};

/// An operand for each leaf of a type.
type Leaves = SmallVec<[Operand; 2]>;

/// A value of the IR.
struct Typed {
    ty: IrType,
    leaves: Leaves,
}

/// What the metadata after an instruction says.
#[derive(Default)]
struct Attachments<'module> {
    point: Option<SourcePoint>,
    profile: Option<Node<'module>>,
    callee_types: Option<Node<'module>>,
    assign_id: Option<MetadataId>,
}

struct Loader<'load, 'world> {
    input: Parser<'load>,
    function: &'load mut Function<'world>,
    subtarget: &'load Subtarget,
    definition: &'load clew_machine::Definition,
    declarations: &'load crate::Declarations,
    hints: &'load mut BranchHints,
    metadata: &'load Metadata,
    prototype: &'load Prototype,
    /// The integer type of a pointer.
    pointer: Type,
    locals: locals::Locals<'load>,
    control: control::Control<'load>,
    debug: debug::Records,
    tracker: assignments::Tracker,
    /// The block being filled.
    block: Block,
    /// The instructions of the statement being read. They wait for its `!dbg`, which comes last.
    pending: Vec<Instruction>,
    /// The facts of the call among them, if it has more than its callee.
    pending_call: Option<CallSiteInfo>,
    /// What makes that call a statepoint.
    pending_state: Option<DeoptState>,
    collector: collector::Collector,
    /// The size of the `alloca`s that have a fixed place in the frame.
    fixed_object_bytes: u64,
    /// The latch of each loop that asks for an alignment, with the logarithm of that.
    aligned_loops: Vec<(Block, u8)>,
}

/// The `load` system.
pub fn load_function(
    mut edit: clew_engine::Edit,
    subtarget: bevy_ecs::prelude::Res<Subtarget>,
    definition: bevy_ecs::prelude::Res<clew_machine::Definition>,
    declarations: bevy_ecs::prelude::Res<crate::SharedDeclarations>,
    mut hints: bevy_ecs::prelude::ResMut<BranchHints>,
) -> Result<()> {
    let (function, subtarget, definition, declarations) = (&mut *edit, &*subtarget, &*definition, &*declarations.0);
    let module = &*definition.module;
    let body = definition.item().body.clone().ok_or_else(|| Fault::internal("the function has no body"))?;
    let cursor = Cursor::new(module.source.text(), body.clone());
    *hints = BranchHints::default();
    let mut loader = Loader {
        input: Parser::new(cursor, Types::new(&declarations.layout, &declarations.types), &declarations.names),
        block: function.new_block(None, 1.0),
        function,
        subtarget,
        definition,
        declarations,
        hints: &mut hints,
        metadata: &module.metadata,
        prototype: &declarations.prototypes[&definition.id],
        pointer: subtarget.pointer(),
        locals: locals::Locals::new(body.len()),
        control: control::Control::default(),
        debug: debug::Records::default(),
        tracker: assignments::Tracker::default(),
        pending: Vec::new(),
        pending_call: None,
        pending_state: None,
        collector: collector::Collector::default(),
        fixed_object_bytes: 0,
        aligned_loops: Vec::new(),
    };
    loader.arguments()?;
    loader.input.cursor = cursor;
    loader.blocks()?;
    loader.emit_terminators()?;
    loader.locals.check(loader.function)?;
    loader.align_loops();
    loader.check_floating_point_unit()?;
    loader.record_relocations()?;
    loader.resolve_debug_records();
    loader.tracker.finish(loader.function, loader.metadata);
    dispatch::share(loader.function, subtarget.pointer());
    Ok(())
}

impl Typed {
    #[inline]
    fn nothing() -> Self {
        Self { ty: IrType::Void, leaves: Leaves::new() }
    }

    #[inline]
    fn scalar(ty: IrType, operand: Operand) -> Self {
        Self { ty, leaves: smallvec![operand] }
    }
}

impl<'load> Loader<'load, '_> {
    fn arguments(&mut self) -> Result<()> {
        let (prototype, text) = (self.prototype, self.definition.global().position);
        let signature = self.own_signature()?;
        self.check_wide_definition(&signature)?;
        let signature = self.function.tables_mut().signature(signature);
        let mut results = Vec::new();
        for (&(ty, _), &position) in prototype.parameters.iter().zip(&prototype.name_positions) {
            self.input.seek(position);
            let name = self.optional_name()?;
            let leaves = self.new_values(ty, position)?;
            results.extend_from_slice(&leaves);
            self.define(name, position, Typed { ty, leaves })?;
        }
        self.pending.push(Instruction::new(G_ARGUMENTS, &results, &[signature]));
        self.flush(SourceLocation { point: None, text });
        Ok(())
    }

    /// The signature of this function.
    fn own_signature(&self) -> Result<Signature> {
        let Prototype { convention, result, is_variadic, ref parameters, .. } = *self.prototype;
        let convention = self.convention_of(self.definition.id, convention);
        let mut signature = Signature { convention, is_variadic, ..Signature::default() };
        self.describe(&mut signature, result, parameters, self.definition.global().position)?;
        Ok(signature)
    }

    fn blocks(&mut self) -> Result<()> {
        loop {
            self.label()?;
            self.phis()?;
            while !self.control.is_terminated(self.block) {
                self.statement()?;
            }
            while self.input.eat_word("uselistorder") {
                self.input.skip_item()?;
                self.input.expect(b',')?;
                self.input.skip_token()?;
            }
            if self.input.is_at_end() {
                return Ok(());
            }
            self.block = self.function.new_block(None, 1.0);
        }
    }

    fn statement(&mut self) -> Result<()> {
        if self.input.peek() == b'#' {
            return self.debug_record();
        }
        let (start, first_value) = (self.input.position(), self.function.value_limit());
        let name = self.result_name()?;
        let text = self.input.position();
        let mut result = self.instruction()?;
        let attachments = self.attachments()?;
        let location = SourceLocation { point: attachments.point, text };
        match (result.ty, name) {
            (IrType::Void, None) => {}
            (IrType::Void, Some(_)) => return Err(Fault::input(start, "this instruction has no result to name")),
            (_, name) => {
                let local = self.local_to_define(name, start)?;
                self.adopt_forward_values(local, &mut result, first_value);
                self.bind(local, start, result)?;
                self.collector.name_statepoint(local);
            }
        }
        self.note_callee_types(&attachments);
        self.control.locate(self.block, location, attachments.profile);
        self.finish_debug_intrinsic(location)?;
        let last = self.flush(location);
        self.tracker.note_instruction(self.function, last, attachments.assign_id);
        Ok(())
    }

    fn instruction(&mut self) -> Result<Typed> {
        let start = self.input.cursor;
        match self.input.word() {
            b"load" => self.load(),
            b"store" => self.store(),
            b"getelementptr" => self.element_address(),
            b"br" => self.branch(),
            b"icmp" => self.compare(false),
            word @ (b"call" | b"tail" | b"musttail" | b"notail") => self.call(word),
            b"invoke" => self.invoke(),
            b"landingpad" => self.landing_pad(start.position()),
            b"resume" => self.resume(),
            b"alloca" => self.allocate(),
            b"ret" => self.exit_with_value(),
            b"select" => self.select(),
            b"switch" => self.switch(),
            b"indirectbr" => self.indirect_branch(),
            b"unreachable" => self.unreachable(),
            b"fcmp" => self.compare(true),
            b"fneg" => self.negate(),
            b"freeze" => self.freeze(),
            b"extractvalue" => self.extract_value(),
            b"insertvalue" => self.insert_value(),
            b"extractelement" => self.extract_element(),
            b"insertelement" => self.insert_element(),
            b"shufflevector" => self.shuffle(),
            b"atomicrmw" => self.read_modify_write(),
            b"cmpxchg" => self.compare_exchange(),
            b"fence" => self.fence(),
            b"va_arg" => self.next_variadic_argument(),
            b"phi" => Err(start.error("a phi must come before the other instructions of its block")),
            word if is_unsupported_instruction(word) => {
                Err(unsupported(start.position(), format_args!("the instruction `{}`", word.escape_ascii())))
            }
            word => match (operators::binary(word), Cast::named(word)) {
                (Some((opcode, is_float)), _) => self.binary(opcode, is_float),
                (_, Some(cast)) => self.cast(cast),
                _ if start.is_at_end() || self.input.peek() == b':' => {
                    Err(start.error("the block before this has no terminator"))
                }
                _ => Err(start.expected("an instruction")),
            },
        }
    }

    #[inline]
    fn attachments(&mut self) -> Result<Attachments<'load>> {
        let mut attachments = Attachments::default();
        while self.input.peek() == b',' {
            if let Some(point) = self.plain_attached_point() {
                attachments.point = Some(point);
                continue;
            }
            self.input.advance(1);
            let (position, name) = (self.input.position(), self.input.name(b'!')?);
            let kind = judge(accept::metadata::on_instruction(&name), position, "metadata kind", &name)?;
            if let Some(OnInstruction::Location) = kind {
                attachments.point = Some(self.source_point()?);
            } else if self.input.peek_ahead(1).is_ascii_digit() {
                let node = numbered_node(&mut self.input, self.metadata)?;
                match kind {
                    Some(OnInstruction::Profile) => attachments.profile = Some(node),
                    Some(OnInstruction::CalleeTypes) => attachments.callee_types = Some(node),
                    Some(OnInstruction::AssignId) => attachments.assign_id = Some(node.id),
                    Some(OnInstruction::Loop) => self.note_loop_alignment(node)?,
                    Some(OnInstruction::Location) | None => {}
                }
            } else if let Some(OnInstruction::CalleeTypes) = kind {
                // Skipping it would lose edges of the call graph.
                return Err(self.input.error("`!callee_type` must name a numbered node, such as `!0`"));
            } else {
                self.skip_inline_node()?;
            }
        }
        Ok(attachments)
    }

    /// Reads the `!dbg` that nearly every instruction has, if it is spelled as LLVM prints it and is sound.
    #[inline(always)]
    fn plain_attached_point(&mut self) -> Option<SourcePoint> {
        let mut ahead = self.input.cursor;
        let node = self.metadata.node(self.metadata.numbered(ahead.short_number_after(b", !dbg !")?)?);
        let point = Some(node).filter(|node| node.kind() == Kind::Location)?.point()?;
        self.input.cursor = ahead;
        Some(point)
    }

    fn skip_inline_node(&mut self) -> Result<()> {
        self.input.expect(b'!')?;
        self.input.word();
        self.input.skip_token()
    }

    /// Inserts the pending instructions, and gives the last.
    #[inline]
    fn flush(&mut self, location: SourceLocation) -> Option<clew_engine::Entity> {
        let (position, mut last) = (Position::End(self.block), None);
        for instruction in self.pending.drain(..) {
            if instruction.opcode != clew_engine::generic::G_CALL {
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
        self.input.types.flatten(ty, position, |leaf, _| leaves.push(self.function.new_value(leaf).into()))?;
        Ok(leaves)
    }
}

fn is_unsupported_instruction(word: &[u8]) -> bool {
    matches!(word, b"callbr" | b"catchswitch" | b"catchpad" | b"catchret" | b"cleanuppad" | b"cleanupret")
}
