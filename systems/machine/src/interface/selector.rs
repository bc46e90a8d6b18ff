//! The steps from which a target builds its selection of one instruction.

use clew_engine::generic::*;
use clew_engine::{
    Builder, Condition, Entity, Fault, Flags, Function, Instruction, Opcode, Operand, Position, Register, Type, Value,
};
use smallvec::SmallVec;

use crate::Subtarget;

/// How far before a branch the arithmetic whose overflow it tests is looked for.
const MAX_OVERFLOW_DISTANCE: usize = 16;
/// And before a sum, the comparison that it counts.
const MAX_COMPARISON_DISTANCE: usize = 4;

/// Emits instructions before a generic one, and at last replaces it, so that its identity and location stay.
pub struct Selector<'edit, 'world> {
    pub function: &'edit mut Function<'world>,
    pub subtarget: &'edit Subtarget,
    pub entity: Entity,
    /// The generic instruction as it was.
    pub original: Instruction,
}

impl<'edit, 'world> Selector<'edit, 'world> {
    #[inline]
    pub fn new(function: &'edit mut Function<'world>, subtarget: &'edit Subtarget, entity: Entity) -> Self {
        Self { original: function.instruction(entity).clone(), function, subtarget, entity }
    }

    #[inline]
    pub fn ty(&self) -> Type {
        self.original.ty
    }

    #[inline]
    pub fn input(&self, index: usize) -> Operand {
        self.original.input(index)
    }

    /// The type of the first result, if there is one.
    #[inline]
    pub fn result_type(&self) -> Type {
        self.original.value().map_or(Type::NONE, |value| self.function.type_of(value))
    }

    /// The instruction that defines an operand, if it has that opcode.
    #[inline]
    pub fn producer(&self, operand: Operand, opcode: Opcode) -> Option<&Instruction> {
        self.function.producer(operand).map(|(_, producer)| producer).filter(|producer| producer.opcode == opcode)
    }

    /// Likewise, if nothing else reads the operand, so that absorbing the instruction removes it.
    pub fn sole_producer(&self, operand: Operand, opcode: Opcode) -> Option<&Instruction> {
        let producer = self.producer(operand, opcode)?;
        (self.function.use_count(operand.value()?) == 1).then_some(producer)
    }

    /// The two inputs of an operand's [sole producer](Self::sole_producer), if that works on as many bytes as this.
    pub fn sole_inputs(&self, operand: Operand, opcode: Opcode) -> Option<[Operand; 2]> {
        let producer =
            self.sole_producer(operand, opcode).filter(|producer| producer.ty.bytes() == self.ty().bytes())?;
        Some([producer.input(0), producer.input(1)])
    }

    /// The vector of 16 bytes whose upper half an operand is, as `ty`.
    pub fn upper_half_of(&self, operand: Operand, ty: Type) -> Option<Operand> {
        let shuffle = self.producer(operand, G_SHUFFLE).filter(|shuffle| shuffle.ty == ty.vector(2 * ty.lanes()))?;
        let upper_lanes = (ty.lanes()..2 * ty.lanes()).map(|lane| Operand::Immediate(lane.into()));
        let is_half = ty.bytes() == 8 && shuffle.inputs()[2..].iter().copied().eq(upper_lanes);
        shuffle.input(0).value().filter(|_| is_half).map(Operand::Value)
    }

    /// If this `G_SHUFFLE` joins two vectors whose lanes have each just been halved, the two `G_TRUNC`s.
    pub fn joined_truncations(&self) -> Option<[Instruction; 2]> {
        let ty = self.ty();
        let all_lanes = (0..2 * ty.lanes()).map(|lane| Operand::Immediate(lane.into()));
        if !self.original.inputs()[2..].iter().copied().eq(all_lanes) {
            return None;
        }
        let halving = |input| {
            let truncation = self.sole_producer(self.input(input), G_TRUNC)?;
            let is_halving = truncation.ty == ty.with_lane(Type::integer(2 * ty.lane().bits()));
            let has_type = self.function.type_of(truncation.value()?) == ty;
            (is_halving && has_type && truncation.input(0).value().is_some()).then(|| truncation.clone())
        };
        Some([halving(0)?, halving(1)?])
    }

    /// Whether each lane of an operand, as `ty`, is all ones or all zeros.
    pub fn is_mask(&self, operand: Operand, ty: Type) -> bool {
        let Some((_, producer)) = self.function.producer(operand) else { return false };
        producer.value().is_some_and(|value| self.function.type_of(value) == ty)
            && match producer.opcode {
                G_ICMP | G_FCMP => true,
                G_SEXT => self.is_mask(producer.input(0), producer.ty),
                _ => false,
            }
    }

    /// If this `G_ADD` of vectors counts the lanes that a mask has set: the counts, and the mask to take from them.
    pub fn counted_mask(&self) -> Option<[Operand; 2]> {
        [[0, 1], [1, 0]].into_iter().find_map(|[counts, ones]| {
            let lowest = self.producer(self.input(ones), G_AND).filter(|lowest| lowest.ty == self.ty())?;
            let is_count = lowest.input(1) == Operand::Immediate(1) && self.is_mask(lowest.input(0), self.ty());
            is_count.then(|| [self.input(counts), lowest.input(0)])
        })
    }

    /// If this `G_ADD` or `G_SUB` counts whether a comparison of integers holds, and can do that itself: the count so
    /// far, and the comparison.
    pub fn counted_comparison(&self) -> Option<(Operand, Instruction)> {
        let orders: &[_] = if self.original.opcode == G_ADD { &[[0, 1], [1, 0]] } else { &[[0, 1]] };
        orders.iter().find_map(|&[count, answer]| {
            let comparison = self.sole_producer(self.input(answer), G_ICMP).filter(|test| test.ty.is_integer())?;
            let is_near = comparison.input(1).value().is_some() && self.is_just_before(comparison.value()?);
            is_near.then(|| (self.input(count), comparison.clone()))
        })
    }

    /// Whether a value is defined by one of the few instructions before this one, so that absorbing it keeps its inputs
    /// alive for little longer.
    fn is_just_before(&self, value: Value) -> bool {
        let earlier =
            std::iter::successors(self.function.previous(self.entity), |&entity| self.function.previous(entity));
        earlier.take(MAX_COMPARISON_DISTANCE).any(|entity| self.function.definition(value) == Some(entity))
    }

    /// Has what follows work on another instruction's type and inputs, though it emits before this one.
    pub fn in_place_of<Outcome>(&mut self, other: Instruction, work: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let own = std::mem::replace(&mut self.original, other);
        let outcome = work(self);
        self.original = own;
        outcome
    }

    /// If this `G_SUB` of vectors ends an average that rounds up, or this `G_ADD` one that rounds down: whether the
    /// terms have signs, and the terms.
    pub fn average(&self) -> Option<(bool, [Operand; 2])> {
        let made_by = |operand, opcode| {
            let producer = self.producer(operand, opcode).filter(|producer| producer.ty == self.ty())?;
            Some([producer.input(0), producer.input(1)])
        };
        let terms = made_by(self.input(0), if self.original.opcode == G_SUB { G_OR } else { G_AND })?;
        [G_LSHR, G_ASHR].into_iter().find_map(|shift| {
            let [odd, amount] = made_by(self.input(1), shift)?;
            (amount == Operand::Immediate(1) && made_by(odd, G_XOR)? == terms).then_some((shift == G_ASHR, terms))
        })
    }

    /// If this `G_AND` has an inverted input: what that inverts, and the other input.
    pub fn and_not(&self) -> Option<[Operand; 2]> {
        [[0, 1], [1, 0]].into_iter().find_map(|[own, other]| match self.producer(self.input(own), G_XOR)? {
            xor if xor.input(1) == Operand::Immediate(-1) && xor.ty.bytes() == self.ty().bytes() => {
                Some([xor.input(0), self.input(other)])
            }
            _ => None,
        })
    }

    /// If this `G_XOR` ends a choice of bits: the mask, the arm for its ones and the arm for its zeros.
    pub fn bitwise_choice(&self) -> Option<[Operand; 3]> {
        let [difference, mask] = self.sole_inputs(self.input(0), G_AND)?;
        let [if_set, if_clear] = self.sole_inputs(difference, G_XOR)?;
        // An immediate is one lane, of its own instruction's type.
        let has_same_lanes = self.producer(difference, G_XOR)?.ty == self.ty() && mask.value().is_some();
        (if_clear == self.input(1) && has_same_lanes).then_some([mask, if_set, if_clear])
    }

    /// If this branch is all that tests whether some arithmetic overflowed, and that can wait until the branch, moves
    /// it there. Gives it, and whether the branch is taken on overflow. The caller must select the arithmetic
    /// with its first result alone, after the branch.
    pub fn take_tested_overflow(&mut self) -> Option<(Entity, bool)> {
        let is_taken_on_overflow = match (self.input(0).condition()?, self.input(2)) {
            (Condition::SomeBitsShared, Operand::Immediate(1)) => true,
            (Condition::NoBitsShared, Operand::Immediate(1)) => false,
            _ => return None,
        };
        let overflowed = self.input(1);
        let arithmetic = self.function.definition(overflowed.value()?)?;
        let instruction = self.function.instruction(arithmetic);
        let is_overflowing = matches!(instruction.opcode, G_UADDO | G_SADDO | G_USUBO | G_SSUBO | G_UMULO | G_SMULO);
        if !is_overflowing || instruction.result(1) != overflowed || self.function.use_count(overflowed.value()?) != 1 {
            return None;
        }
        let outcome = instruction.result(0).value();
        let reads_outcome =
            |entity| self.function.instruction(entity).inputs().iter().any(|input| input.value() == outcome);
        let earlier =
            std::iter::successors(self.function.previous(self.entity), |&entity| self.function.previous(entity));
        let obstacle =
            earlier.take(MAX_OVERFLOW_DISTANCE).find(|&entity| entity == arithmetic || reads_outcome(entity));
        if obstacle != Some(arithmetic) {
            return None;
        }
        if self.function.next(arithmetic) != Some(self.entity) {
            self.function.move_to(arithmetic, Position::Before(self.entity));
        }
        Some((arithmetic, is_taken_on_overflow))
    }

    /// An operand as a value of type `ty`.
    #[inline]
    pub fn register(&mut self, operand: Operand, ty: Type) -> Operand {
        if let Operand::Value(_) = operand {
            return operand;
        }
        in_register(&mut self.function.before(self.entity), operand, ty)
    }

    /// One of the inputs as a value of the instruction's type.
    #[inline]
    pub fn input_register(&mut self, index: usize) -> Operand {
        self.register(self.input(index), self.ty())
    }

    /// An operand as a value that must be in one register.
    pub fn fixed(&mut self, operand: Operand, ty: Type, register: Register) -> Operand {
        Self::pinned(self.register(operand, ty), register)
    }

    /// A value, as an operand that must be in one register.
    pub fn pinned(operand: Operand, register: Register) -> Operand {
        operand.value().map_or(operand, |value| Operand::Fixed(value, register))
    }

    /// A value for an instruction to define.
    #[inline]
    pub fn temporary(&mut self, ty: Type) -> Operand {
        self.function.new_value(ty).into()
    }

    /// The symbol of a read-only copy of `bytes`.
    pub fn pooled(&mut self, bytes: &[u8]) -> Operand {
        Operand::symbol(self.function.tables_mut().constant(bytes))
    }

    #[inline]
    pub fn insert(&mut self, instruction: Instruction) {
        self.function.before(self.entity).emit(instruction);
    }

    /// Emits an instruction that defines a new value. A generic one is selected in its turn.
    #[inline]
    pub fn emit(&mut self, opcode: Opcode, ty: Type, inputs: &[Operand]) -> Operand {
        self.function.before(self.entity).compute(opcode, ty, inputs)
    }

    /// Emits an instruction without results.
    #[inline]
    pub fn effect(&mut self, opcode: Opcode, inputs: &[Operand]) {
        self.insert(Instruction::new(opcode, &[], inputs));
    }

    /// Ends with an instruction that has the original's results.
    #[inline]
    pub fn finish(&mut self, opcode: Opcode, inputs: &[Operand]) {
        self.finish_with(Instruction::new(opcode, self.original.results(), inputs));
    }

    /// Ends with any instruction. Promises about overflow are dropped: they would only keep equal code apart.
    #[inline]
    pub fn finish_with(&mut self, mut instruction: Instruction) {
        instruction.flags |= self.original.flags - (Flags::NO_SIGNED_WRAP | Flags::NO_UNSIGNED_WRAP | Flags::EXACT);
        self.function.replace_equivalent(self.entity, instruction);
    }

    /// Ends with the result being `value`. If the last instruction emitted defines that, it becomes the ending.
    pub fn finish_as(&mut self, value: Operand) {
        let is_unread = value.value().is_some_and(|value| self.function.use_count(value) == 0);
        match self.function.producer(value) {
            Some((last, instruction)) if is_unread && self.function.next(last) == Some(self.entity) => {
                let mut instruction = instruction.clone();
                instruction.operands_mut()[0] = self.original.result(0);
                self.function.erase(last);
                self.finish_with(instruction);
            }
            _ => self
                .finish_with(Instruction::new(COPY, self.original.results(), &[value]).with_type(self.result_type())),
        }
    }

    /// The fault for an instruction that the target has no pattern for.
    pub fn unsupported(&self) -> Fault {
        let name = self.function.info(self.original.opcode).name;
        Fault::unsupported(self.function, self.entity, format_args!("{name} on {}", self.ty()))
    }
}

/// `operand` as a value of type `ty`, made just before the builder's position unless it is one already.
pub fn in_register(builder: &mut Builder, operand: Operand, ty: Type) -> Operand {
    match operand {
        Operand::Value(_) => operand,
        Operand::Undefined => builder.compute(IMPLICIT_DEF, ty, &[]),
        constant => builder.compute(G_CONSTANT, ty, &[constant]),
    }
}

/// The bytes of a value of type `ty` that has `lane` in every lane.
pub fn splat_bytes(lane: i64, ty: Type) -> SmallVec<[u8; 16]> {
    let lane = &lane.to_le_bytes()[..ty.lane().bytes() as usize];
    lane.iter().copied().cycle().take(ty.bytes() as usize).collect()
}

/// Whether a generic opcode stays as it is when a function is selected.
pub fn outlives_selection(opcode: Opcode) -> bool {
    matches!(
        opcode,
        COPY | IMPLICIT_DEF | G_PARAMETERS | LIVE_IN | CFI_INSTRUCTION | INLINEASM | FAKE_USE | G_BR | G_UNREACHABLE
    )
}
