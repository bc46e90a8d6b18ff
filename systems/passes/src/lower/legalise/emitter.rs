//! The legaliser's state, and how legal instructions get into the function.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::fmt::Display;
use std::rc::Rc;

use clew_engine::{Block, Builder, Entity, Fault, Function, Instruction, Opcode, Operand, Position, Type, Value};
use clew_machine::Subtarget;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::pieces::Pieces;
use super::{Access, Operation, Term};

/// Every [`Term`] shares this, which is why its state is in cells.
pub(super) struct Legaliser<'emit, 'world> {
    pub subtarget: &'emit Subtarget,
    /// The widest integer that a register holds.
    pub word: Type,
    builder: RefCell<Builder<'emit, 'world>>,
    /// The latest instruction, held back because it may take the place of the one being rewritten.
    last: RefCell<Option<Instruction>>,
    /// What stands for each value that no register holds.
    pub pieces: RefCell<FxHashMap<Value, Pieces>>,
    /// The types that a block's parameters had before some were split.
    pub parameter_types: RefCell<FxHashMap<Block, Rc<[Type]>>>,
    /// Each new block, and the branch after which its instructions start.
    pub block_starts: RefCell<Vec<(Block, Entity)>>,
    /// The block that the code being emitted will be in.
    pub block: Cell<Option<Block>>,
    /// The frame objects for values that stack maps record, by their size and their count among those of that size.
    pub recorded_objects: RefCell<FxHashMap<(u32, u32), Access>>,
    /// Where this function's results go, if they are returned in memory.
    pub result_pointer: Cell<Option<Operand>>,
    refusal: Cell<Option<Fault>>,
}

impl<'emit, 'world> Legaliser<'emit, 'world> {
    pub fn new(builder: Builder<'emit, 'world>, subtarget: &'emit Subtarget) -> Self {
        Self {
            subtarget,
            word: subtarget.pointer(),
            builder: RefCell::new(builder),
            last: RefCell::default(),
            pieces: RefCell::default(),
            parameter_types: RefCell::default(),
            block_starts: RefCell::default(),
            block: Cell::default(),
            recorded_objects: RefCell::default(),
            result_pointer: Cell::default(),
            refusal: Cell::default(),
        }
    }

    pub fn term(&'emit self, ty: Type, operand: impl Into<Operand>) -> Term<'emit> {
        Term { operand: operand.into(), ty, emitter: self }
    }

    /// A new value, still to be defined.
    pub fn fresh(&'emit self, ty: Type) -> Term<'emit> {
        self.term(ty, self.builder.borrow_mut().new_value(ty))
    }

    /// The function, perhaps without the latest instruction.
    #[inline]
    pub fn function(&self) -> Ref<'_, Function<'world>> {
        Ref::map(self.builder.borrow(), |builder| &**builder)
    }

    /// The function with all that was emitted.
    pub fn edit(&self) -> RefMut<'_, Builder<'emit, 'world>> {
        let mut builder = self.builder.borrow_mut();
        if let Some(last) = self.last.take() {
            builder.emit(last);
        }
        builder
    }

    pub fn move_before(&self, entity: Entity) {
        let mut builder = self.edit();
        builder.position = Position::Before(entity);
        builder.source = builder.location(entity);
        self.block.set(Some(builder.block_of(entity)));
    }

    pub fn replace(&self, entity: Entity, instruction: Instruction) {
        self.edit().replace_equivalent(entity, instruction);
    }

    /// Gives an instruction other results and inputs. `rebuild` emits, just after it, what stands for the old results.
    pub fn redefine(
        &self,
        entity: Entity,
        old: &Instruction,
        results: &[Operand],
        inputs: &[Operand],
        rebuild: impl FnOnce(),
    ) {
        let with_results =
            |results: &[Operand]| Instruction::new(old.opcode, results, inputs).with_type(old.ty).like(old);
        // The debugger can be told of the new results only while they and the old ones all have a definition.
        let known: FxHashSet<&Operand> = old.results().iter().collect();
        let added = results.iter().filter(|result| !known.contains(result));
        self.replace(entity, with_results(&old.results().iter().chain(added).copied().collect::<Vec<_>>()));
        self.edit().position = Position::After(entity);
        rebuild();
        self.replace(entity, with_results(results));
    }

    /// Adds a legal instruction.
    pub fn emit(&self, instruction: Instruction) {
        if let Some(previous) = self.last.replace(Some(instruction)) {
            self.builder.borrow_mut().emit(previous);
        }
    }

    /// Adds a legal operation.
    pub fn emit_operation(&'emit self, operation: Operation<'emit, '_>) -> Term<'emit> {
        let result = self.fresh(operation.result);
        let instruction = Instruction::new(operation.opcode, &[result.operand], &operands(operation.inputs));
        self.emit(instruction.with_type(operation.ty).with_flags(operation.flags));
        result
    }

    /// Adds a legal operation with two results, the first of them typed as the inputs are.
    pub fn emit_pair(&'emit self, opcode: Opcode, second: Type, inputs: &[Term<'emit>]) -> (Term<'emit>, Term<'emit>) {
        let first = self.fresh(inputs[0].ty);
        let second = self.fresh(second);
        self.emit(Instruction::new(opcode, &[first.operand, second.operand], &operands(inputs)).with_type(first.ty));
        (first, second)
    }

    /// Takes back the latest instruction, now defining `value`, if `outcome` is its only result.
    pub fn take_last_as(&self, outcome: Term<'emit>, value: Value) -> Option<Instruction> {
        let function = self.function();
        let has_same_type = function.type_of(outcome.operand.value()?) == function.type_of(value);
        if !has_same_type {
            return None;
        }
        let mut last = self.last.borrow_mut().take_if(|last| last.results() == [outcome.operand])?;
        last.operands_mut()[0] = value.into();
        Some(last)
    }

    /// The instruction that defines a term, if it has that opcode and the term's type.
    pub fn defined_by(&self, term: Term<'emit>, opcode: Opcode) -> Option<Instruction> {
        let function = self.edit();
        let (_, instruction) = function.producer(term.operand)?;
        (instruction.opcode == opcode && instruction.ty == term.ty).then(|| instruction.clone())
    }

    /// Notes that the instruction being rewritten can't be compiled, and gives a term to go on with.
    pub fn refuse(&'emit self, construct: impl Display, result: Type) -> Term<'emit> {
        let fault = Fault::input(self.builder.borrow().source.text, format!("{construct} is not supported"));
        self.refusal.set(self.refusal.take().or(Some(fault)));
        self.term(result, 0)
    }

    pub fn refuse_operation(&'emit self, operation: Operation<'emit, '_>) -> Term<'emit> {
        let name = self.function().info(operation.opcode).name;
        self.refuse(format_args!("`{name}` on `{}`", operation.ty), operation.result)
    }

    /// Fails with the first refusal since the last time that this was asked.
    pub fn take_refusal(&self) -> Result<(), Fault> {
        self.refusal.take().map_or(Ok(()), Err)
    }
}

pub(super) fn operands(terms: &[Term]) -> SmallVec<[Operand; 6]> {
    terms.iter().map(|term| term.operand).collect()
}
