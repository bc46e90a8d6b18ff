//! A function in the making: its blocks, values and variables.

use std::panic::Location;

use smallvec::SmallVec;

use super::debug::FunctionDebug;
use super::module::holds_managed;
use super::recording::{
    BlockData, BlockId, Body, Item, Operation, Origin, Owner, Phi, Statement, ValueId, VariableData, VariableId,
};
use super::{Constant, Global, ModuleBuilder, Signature, Type};

/// Adds operations to the end of the current block of one function. There is nothing to call when it is complete.
pub struct FunctionBuilder<'module> {
    pub(super) module: &'module mut ModuleBuilder,
    /// An index among the module's bodies.
    body: usize,
    pub(super) signature: Signature,
    pub(super) block: BlockId,
    pub(super) debug: FunctionDebug,
}

/// Something of one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Handle {
    pub owner: Owner,
    /// An index among the module's bodies.
    pub function: u32,
    pub index: u32,
}

/// A parameter, a constant, or the result of an operation. It can be used wherever its operation must have run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(Handle);

/// A run of operations that ends in a jump, a branch or a return.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(pub(super) Handle);

/// A local that can be set any number of times. It lives in no memory: the builder makes the phis that it needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable(pub(super) Handle);

impl<'module> FunctionBuilder<'module> {
    #[track_caller]
    pub(super) fn new(module: &'module mut ModuleBuilder, function: Global) -> Self {
        let (body, mut found) = (module.recording.bodies.len(), None);
        module.edit(function).change(|global| match &mut global.item {
            Item::Function { signature, body: own @ None, .. } => {
                (*own, found) = (Some(body), Some(signature.clone()));
                Ok(())
            }
            _ => Err("only a function without a body can be defined".into()),
        });
        // After a mistake, the operations go to a function that is never compiled.
        let (function, signature) = match found {
            Some(signature) => (function, signature),
            None => {
                let signature = Signature::new(Type::VOID, &[]);
                (
                    module.add_any_global(
                        "",
                        Item::Function { signature: signature.clone(), body: Some(body), personality: None },
                    ),
                    signature,
                )
            }
        };
        let (values, blocks, variables, slots) = Default::default();
        let mut data = Body {
            function: function.index as usize,
            values,
            blocks,
            order: vec![Body::ENTRY],
            variables,
            slots,
            positions: 0..0,
        };
        data.blocks.push(BlockData {
            caller: Location::caller(),
            is_begun: true,
            phis: Vec::new(),
            statements: Vec::new(),
        });
        for ty in std::iter::once(Type::VOID).chain(signature.0.parameters.iter().copied()) {
            data.new_value(ty, Origin::Defined);
        }
        module.recording.bodies.push(data);
        Self { module, body, signature, block: Body::ENTRY, debug: FunctionDebug::default() }
    }

    /// The module, for the types, functions and variables that this body turns out to need.
    pub fn module(&mut self) -> &mut ModuleBuilder {
        self.module
    }

    /// The parameter at that index.
    #[track_caller]
    pub fn parameter(&mut self, index: usize) -> Value {
        let count = self.signature.0.parameters.len();
        let found = if index < count {
            Ok(Body::parameter(index))
        } else {
            Err(format!("the function has {count} parameters"))
        };
        let value = self.check("parameter", found).unwrap_or(Body::NOTHING);
        self.value(value)
    }

    /// The type of a value.
    pub fn type_of(&self, Value(handle): Value) -> Type {
        if self.owns(handle) { self.body().type_of(ValueId::new(handle.index as usize)) } else { Type::VOID }
    }

    /// A constant, which any block can use.
    #[track_caller]
    pub fn constant(&mut self, constant: Constant) -> Value {
        let ty = self.module.admit_constant(&constant);
        let value = self
            .check("constant", ty)
            .map_or(Body::NOTHING, |ty| self.body_mut().new_value(ty, Origin::Constant(constant)));
        self.value(value)
    }

    /// Short for a [`Constant::integer`].
    #[track_caller]
    pub fn integer(&mut self, ty: Type, value: impl Into<i128>) -> Value {
        self.constant(Constant::integer(ty, value))
    }

    /// Short for a [`Constant::float`].
    #[track_caller]
    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        self.constant(Constant::float(ty, value))
    }

    /// The address of a function or a variable.
    #[track_caller]
    pub fn address(&mut self, global: Global) -> Value {
        self.constant(Constant::address(global, 0))
    }

    /// A new, empty block.
    #[track_caller]
    pub fn new_block(&mut self) -> Block {
        let caller = Location::caller();
        self.body_mut().blocks.push(BlockData { caller, is_begun: false, phis: Vec::new(), statements: Vec::new() });
        Block(self.handle(self.body().blocks.len() - 1))
    }

    /// Makes a block the current one. Blocks can be filled in any order, and returned to until they end.
    #[track_caller]
    pub fn switch_to(&mut self, block: Block) {
        self.block = self.block_id("switch_to", block);
        let (block, body) = (self.block, self.body_mut());
        if !std::mem::replace(&mut body.blocks[block.index()].is_begun, true) {
            body.order.push(block);
        }
    }

    /// The block that operations are added to.
    pub fn current_block(&self) -> Block {
        Block(self.handle(self.block.index()))
    }

    /// Whether the current block has ended, so that it takes no more operations.
    pub fn is_terminated(&self) -> bool {
        self.body().blocks[self.block.index()].successors().is_some()
    }

    /// Declares a variable, which is zero until it is set. [`Self::named_variable`] makes one that a debugger shows.
    #[track_caller]
    pub fn variable(&mut self, ty: Type) -> Variable {
        let mut outcome = self.module.require_sized(ty);
        if ty != Type::MANAGED && holds_managed(ty, &self.module.facts) {
            outcome = Err("a managed pointer needs a variable to itself".into());
        }
        self.check("variable", outcome);
        self.body_mut().variables.push(VariableData { ty, debug: None });
        Variable(self.handle(self.body().variables.len() - 1))
    }

    /// The value that a variable has here.
    #[track_caller]
    pub fn get(&mut self, variable: Variable) -> Value {
        match self.variable_id("get", variable) {
            Some(id) => self.push(Operation::Get(id), &[], self.body().variables[id.index()].ty),
            None => self.value(Body::NOTHING),
        }
    }

    /// Gives a variable a new value.
    #[track_caller]
    pub fn set(&mut self, variable: Variable, value: Value) {
        if let Some(id) = self.variable_id("set", variable) {
            self.push(Operation::Set(id), &[value], Type::VOID);
            self.expect("set", value, self.body().variables[id.index()].ty);
        }
    }

    /// Adds a phi to the current block, for a front end that has SSA form of its own.
    #[track_caller]
    pub fn phi(&mut self, ty: Type) -> Value {
        self.check("phi", self.module.require_sized(ty));
        let (caller, block, body) = (Location::caller(), self.block, self.body_mut());
        let result = body.new_value(ty, Origin::Defined);
        body.blocks[block.index()].phis.push(Phi { result, incoming: SmallVec::new(), variable: None, caller });
        self.value(result)
    }

    /// Gives a phi of `block` the value that it has when that is entered from `predecessor`.
    #[track_caller]
    pub fn add_incoming(&mut self, (block, phi): (Block, Value), predecessor: Block, value: Value) {
        const NAME: &str = "add_incoming";
        let [block, predecessor] = [self.block_id(NAME, block), self.block_id(NAME, predecessor)];
        let [result, incoming] = [self.value_id(NAME, phi), self.value_id(NAME, value)];
        self.expect(NAME, value, self.type_of(phi));
        let phis = &mut self.body_mut().blocks[block.index()].phis;
        match phis.binary_search_by_key(&result.index(), |phi| phi.result.index()) {
            Ok(place) => phis[place].incoming.push((predecessor, incoming)),
            Err(_) => _ = self.check::<()>(NAME, Err("the value is no phi of that block".into())),
        }
    }

    #[inline]
    pub(super) fn body(&self) -> &Body {
        &self.module.recording.bodies[self.body]
    }

    #[inline]
    pub(super) fn body_mut(&mut self) -> &mut Body {
        &mut self.module.recording.bodies[self.body]
    }

    /// Adds a statement to the current block, and gives its result.
    #[track_caller]
    pub(super) fn push(&mut self, operation: Operation, operands: &[Value], ty: Type) -> Value {
        if self.is_terminated() {
            self.check::<()>(operation.name(), Err("the current block has ended: switch to another".into()));
        }
        let (statement, block) = (self.statement(operation, operands, ty), self.block);
        let result = statement.result;
        self.body_mut().blocks[block.index()].statements.push(statement);
        self.value(result)
    }

    #[track_caller]
    pub(super) fn statement(&mut self, operation: Operation, operands: &[Value], ty: Type) -> Statement {
        let mut ids = SmallVec::with_capacity(operands.len());
        for &operand in operands {
            ids.push(self.value_id(operation.name(), operand));
        }
        if ty != Type::VOID {
            self.check(operation.name(), self.module.require_sized(ty));
        }
        let result = self.body_mut().new_result(ty);
        Statement { operation, operands: ids, result, location: self.debug.location, caller: Location::caller() }
    }

    /// Reports a problem with an operation of this function.
    #[track_caller]
    #[inline]
    pub(super) fn check<Outcome>(&mut self, operation: &str, outcome: Result<Outcome, String>) -> Option<Outcome> {
        let (caller, function) = (Location::caller(), self.body().function);
        let report = |problem: String| {
            self.module.report(|recording| recording.describe(function, Some(operation), caller, &problem))
        };
        outcome.map_err(report).ok()
    }

    /// Reports a value that is not of that type.
    #[track_caller]
    pub(super) fn expect(&mut self, operation: &str, value: Value, wanted: Type) {
        self.check(operation, self.module.recording.require(self.type_of(value), wanted));
    }

    #[inline]
    pub(super) fn value(&self, id: ValueId) -> Value {
        Value(self.handle(id.index()))
    }

    #[track_caller]
    pub(super) fn block_id(&mut self, operation: &str, Block(handle): Block) -> BlockId {
        self.own_index(operation, handle, "block").map_or(Body::ENTRY, BlockId::new)
    }

    #[track_caller]
    #[inline]
    fn value_id(&mut self, operation: &str, Value(handle): Value) -> ValueId {
        let id = self.own_index(operation, handle, "value").map_or(Body::NOTHING, ValueId::new);
        if id == Body::NOTHING {
            self.check::<()>(operation, Err("an operand is the result of something that has none".into()));
        }
        id
    }

    #[track_caller]
    fn variable_id(&mut self, operation: &str, Variable(handle): Variable) -> Option<VariableId> {
        self.own_index(operation, handle, "variable").map(VariableId::new)
    }

    #[track_caller]
    #[inline]
    pub(super) fn own_index(&mut self, operation: &str, handle: Handle, what: &str) -> Option<usize> {
        if self.owns(handle) {
            return Some(handle.index as usize);
        }
        self.check(operation, Err(format!("the {what} is another function's")))
    }

    #[inline]
    fn owns(&self, handle: Handle) -> bool {
        handle.owner == self.module.recording.owner && handle.function as usize == self.body
    }

    #[inline]
    pub(super) fn handle(&self, index: usize) -> Handle {
        Handle { owner: self.module.recording.owner, function: self.body as u32, index: index as u32 }
    }
}
