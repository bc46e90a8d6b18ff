//! Legalisation: afterwards every value fits a register, and the target can select every instruction.
//!
//! One walk leaves legal instructions alone and restates each of the others as simpler operations. Those are made
//! legal in turn before they are inserted, so nothing is visited twice and constants fold on the way. A value that
//! no register holds loses its definition and is known only by its pieces, so a function that has one is walked
//! with definitions before uses.

mod atomics;
mod bits;
mod calls;
mod control;
mod conversions;
mod emitter;
mod floats;
mod fold;
mod integers;
mod lanes;
mod masks;
mod memory;
mod narrow;
mod narrow_lanes;
mod operations;
mod parts;
mod pieces;
mod recorded;
mod signatures;
mod single_bit;
mod term;
mod transfers;
mod vector_conversions;
mod vectors;
mod wide;

use bevy_ecs::prelude::Res;
use clew_engine::generic::*;
use clew_engine::{Block, EditInPlace, Entity, Fault, Flow, Function, Instruction, Operand, Position, Type, Value};
use clew_machine::Subtarget;
use clew_machine::compiled::THREAD_ADDRESS_ROUTINE;
use emitter::Legaliser;
use memory::Access;
use term::{Lower, Operation, Term, Terms};
pub(super) use transfers::copy_memory;

/// Needs generic instructions of any type. Leaves only values that fit a register and instructions that the target can
/// select, or that a later system of this stage lowers. Fails on an operation that has no expansion and no routine.
pub fn legalise(mut function: EditInPlace, subtarget: Res<Subtarget>) -> Result<(), Fault> {
    if subtarget.optimises {
        narrow_lanes::narrow_lanes(&mut function, &subtarget);
    }
    let needs_splitting = |value| !subtarget.fits(function.type_of(value)) && function.definition(value).is_some();
    let splits_values = (0..function.value_limit()).map(Value::new).any(needs_splitting);
    let start = Position::Start(function.entry());
    let legaliser = Legaliser::new(function.builder(start, Default::default()), &subtarget);
    let has_new_returns = legaliser.unshare_returns();
    let order = if has_new_returns || splits_values {
        dominators_first(&mut legaliser.edit())
    } else {
        legaliser.function().blocks().collect()
    };
    if splits_values {
        for &block in &order {
            legaliser.split_parameters(block);
        }
    }
    for &block in &order {
        legaliser.walk(block)?;
    }
    legaliser.separate_blocks();
    Ok(())
}

/// The blocks that can be reached. The others are erased, since their values may be defined in a cycle.
fn dominators_first(function: &mut Function) -> Vec<Block> {
    let flow = Flow::of(function);
    let unreachable: Vec<Block> = function.blocks().filter(|&block| flow.rank(block).is_none()).collect();
    for block in unreachable.into_iter().rev() {
        function.erase_block(block);
    }
    flow.reverse_postorder().to_vec()
}

impl<'emit> Legaliser<'emit, '_> {
    fn walk(&'emit self, block: Block) -> Result<(), Fault> {
        let mut cursor = self.function().first(block);
        while let Some((entity, instruction)) = self.next_illegal(&mut cursor) {
            self.move_before(entity);
            self.rewrite(entity, &instruction);
            self.take_refusal()?;
        }
        Ok(())
    }

    fn next_illegal(&self, cursor: &mut Option<Entity>) -> Option<(Entity, Instruction)> {
        let function = self.function();
        loop {
            let entity = (*cursor)?;
            *cursor = function.next(entity);
            let instruction = function.instruction(entity);
            if !self.is_legal(&function, entity, instruction) {
                return Some((entity, instruction.clone()));
            }
        }
    }

    #[inline]
    fn is_legal(&self, function: &Function, entity: Entity, instruction: &Instruction) -> bool {
        let opcode = instruction.opcode;
        let ty = instruction.ty;
        let result = || instruction.value().map_or(Type::NONE, |value| function.type_of(value));
        match opcode {
            G_ADDRESS | G_BRCOND | G_PARAMETERS | G_UNREACHABLE | G_BRJT | G_BRINDIRECT | G_LANDING_PAD | G_FENCE
            | G_DYN_STACKALLOC | G_STACKSAVE | G_STACKRESTORE | G_VASTART | G_RETURN_ADDRESS | G_FRAME_ADDRESS
            | G_TRAP | G_DEBUGTRAP | G_LOWERED_CALL | G_LOWERED_TAIL_CALL | G_LOWERED_RETURN | LIVE_IN
            | CFI_INSTRUCTION | INLINEASM | G_INTRINSIC | G_ADD_PAIR | G_SUB_PAIR => true,
            G_TLS_ADDRESS => !self.subtarget.is_for_jit,
            G_LOAD | G_STORE | G_SEXTLOAD => self.is_one_access(ty, instruction.alignment_log2) && self.fits(result()),
            G_BR => !self.passes_split_values(instruction),
            G_ARGUMENTS | G_CALL | G_RETURN => self.signature_fits(function, entity, instruction),
            G_SWITCH => self.is_register_wide(ty),
            FAKE_USE => self.fits(ty),
            G_BRCMP | G_SELECT_CMP => {
                let comparison = if ty.is_float() { G_FCMP } else { G_ICMP };
                self.can_select(comparison, ty, Type::I1) && self.can_select(G_SELECT, result(), result())
            }
            G_SELECT if ty.is_vector() => {
                let is_lanewise =
                    instruction.input(0).value().is_some_and(|choice| function.type_of(choice).is_vector());
                !is_lanewise && self.can_select(opcode, ty, ty)
            }
            G_EXTRACT_ELEMENT | G_INSERT_ELEMENT => {
                let index = instruction.inputs().last().and_then(|index| index.immediate());
                let is_built =
                    function.producer(instruction.input(0)).is_some_and(|(_, source)| source.opcode == G_BUILD_VECTOR);
                self.fits(ty) && !is_built && index.is_some_and(|index| (0..ty.lanes().into()).contains(&index))
            }
            G_ATOMIC_LOAD | G_ATOMIC_STORE | G_ATOMIC_RMW | G_ATOMIC_CMPXCHG => self.is_native_atomic(instruction),
            G_MEMCPY | G_MEMMOVE | G_MEMSET => false,
            _ => !opcode.is_generic() || self.can_select(opcode, ty, result()),
        }
    }

    /// Multiplies by a constant divisor's reciprocal, which the combine stage couldn't do to a library call.
    fn avoids_division(&self, entity: Entity) -> bool {
        let mut function = self.edit();
        if self.subtarget.optimises {
            crate::combine::divide_by_constant(&mut function, self.subtarget, entity);
        }
        !function.contains(entity)
    }

    /// Replaces or erases an illegal instruction.
    fn rewrite(&'emit self, entity: Entity, instruction: &Instruction) {
        let opcode = instruction.opcode;
        let ty = instruction.ty;
        let input = |index| self.term(ty, instruction.input(index));
        let result = instruction.value().map_or(Type::NONE, |value| self.function().type_of(value));
        let outcome = match opcode {
            G_BR => return self.split_jump(entity, instruction),
            G_SDIV | G_UDIV | G_SREM | G_UREM if ty == self.word && self.avoids_division(entity) => return,
            G_CTPOP
                if self.fits(ty) && self.subtarget.optimises && single_bit::restate_test(&mut self.edit(), entity) =>
            {
                return;
            }
            G_ARGUMENTS | G_CALL | G_RETURN => return self.split_signature(entity, instruction),
            FAKE_USE => {
                for leaf in self.leaves(input(0)) {
                    self.emit(Instruction::new(FAKE_USE, &[], &[leaf.operand]).with_type(leaf.ty));
                }
                return self.retire(entity, instruction, &[]);
            }
            G_BRCMP => {
                let choice = input(1).compare_by(instruction.input(0), input(2));
                return self.replace(entity, Instruction::new(G_BRCOND, &[], &[choice.operand, instruction.input(3)]));
            }
            G_UADDO | G_SADDO | G_USUBO | G_SSUBO | G_UMULO | G_SMULO => {
                let (value, overflowed) = self.with_overflow(opcode, input(0), input(1));
                return self.retire(entity, instruction, &[value, overflowed]);
            }
            G_SWITCH | G_STORE | G_MEMCPY | G_MEMMOVE | G_MEMSET | G_PREFETCH => {
                match opcode {
                    G_SWITCH => self.widen_or_split_switch(instruction),
                    G_STORE => self.store(Access::of(instruction), input(4)),
                    G_PREFETCH => {}
                    _ => self.transfer(instruction),
                }
                return self.retire(entity, instruction, &[]);
            }
            G_LOAD => self.load(ty, Access::of(instruction)).zext(result),
            G_SEXTLOAD => self.load(ty, Access::of(instruction)).sext(result),
            G_ATOMIC_LOAD | G_ATOMIC_STORE | G_ATOMIC_RMW | G_ATOMIC_CMPXCHG => self.atomic(instruction),
            G_SELECT_CMP => {
                let arm = |index| self.term(result, instruction.input(index));
                input(1).compare_by(instruction.input(0), input(2)).select(arm(3), arm(4))
            }
            G_TLS_ADDRESS => self.call_library(THREAD_ADDRESS_ROUTINE, result, &[input(0)]),
            IMPLICIT_DEF => self.term(result, 0),
            COPY => self.term(result, instruction.input(0)),
            G_CONSTANT if !self.fits(ty) => self.split_constant(ty, instruction.inputs()),
            _ => {
                let typed = |(index, &operand)| self.term(self.input_type(instruction, index), operand);
                let inputs: Terms = instruction.inputs().iter().enumerate().map(typed).collect();
                self.lower(Operation { opcode, ty, result, flags: instruction.flags, inputs: &inputs })
            }
        };
        self.retire(entity, instruction, &[outcome]);
    }

    /// The type that an instruction without effects reads an input as.
    fn input_type(&self, instruction: &Instruction, index: usize) -> Type {
        let ty = instruction.ty;
        let own = || instruction.input(index).value().map(|value| self.function().type_of(value));
        match (instruction.opcode, index) {
            (G_ICMP | G_FCMP | G_MATH_ROUTINE, 0) | (G_IS_FPCLASS | G_REDUCE, 1) | (G_SHUFFLE, 2..) => Type::NONE,
            (G_SELECT, 0) => own().filter(|own| own.is_vector()).unwrap_or(Type::I1),
            (G_BUILD_VECTOR, _) | (G_INSERT_ELEMENT, 1) | (G_REDUCE, 2) => ty.lane(),
            (G_EXTRACT_ELEMENT, 1) | (G_INSERT_ELEMENT, 2) => self.word,
            (G_MATH_ROUTINE, _) => own().unwrap_or(ty),
            _ => ty,
        }
    }

    /// Makes `outcomes` stand for the results of an instruction, which then goes.
    fn retire(&'emit self, entity: Entity, instruction: &Instruction, outcomes: &[Term<'emit>]) {
        if let ([Operand::Value(value)], [outcome]) = (instruction.results(), outcomes)
            && let Some(last) = self.take_last_as(*outcome, *value)
        {
            return self.replace(entity, last);
        }
        for (value, &outcome) in instruction.results().iter().filter_map(|result| result.value()).zip(outcomes) {
            self.stand_for(value, outcome);
        }
        self.edit().erase_superseded(entity);
    }

    /// Makes the users of `value` read `outcome`.
    fn stand_for(&'emit self, value: Value, outcome: Term<'emit>) {
        let ty = self.function().type_of(value);
        if !self.fits(ty) {
            return self.bind_pieces(value, outcome);
        }
        let mut function = self.edit();
        // A routine knows the type of an argument only from its value.
        let is_routine = |(user, _)| function.instruction(user).opcode == G_MATH_ROUTINE;
        let changes_type = outcome.operand.value().is_none_or(|new| function.type_of(new) != ty);
        // A user that came earlier in the layout may already read a vector as other lanes, which would give a
        // constant another meaning.
        let is_splat = ty.is_vector() && outcome.operand.immediate().is_some_and(|lane| lane != 0);
        let reads_other_lanes = |(user, _)| function.instruction(user).ty != ty;
        let needs_value = is_splat && function.users(value).any(reads_other_lanes);
        if needs_value || changes_type && function.users(value).any(is_routine) {
            let opcode = if outcome.operand.value().is_some() { COPY } else { G_CONSTANT };
            function.emit(Instruction::new(opcode, &[value.into()], &[outcome.operand]).with_type(self.rounded(ty)));
        } else {
            function.replace_value(value, outcome.operand);
        }
    }
}
