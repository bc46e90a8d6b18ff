//! Emitting a sequence of instructions at one place.

use std::ops::{Deref, DerefMut};

use bevy_ecs::entity::Entity;

use super::{Function, Position};
use crate::generic::{Address, G_CALL, G_FCMP, G_ICMP, G_LOAD, G_STORE};
use crate::{Block, CallSiteInfo, Condition, Instruction, Opcode, Operand, Signature, SourceLocation, Type};

/// Inserts instructions one after another, all with one source location. It derefs to its [`Function`].
pub struct Builder<'edit, 'world> {
    function: &'edit mut Function<'world>,
    /// Where the next instruction goes.
    pub position: Position,
    /// The location that it gets.
    pub source: SourceLocation,
}

impl<'world> Function<'world> {
    /// A builder that inserts before an instruction, with its location.
    #[inline]
    pub fn before(&mut self, entity: Entity) -> Builder<'_, 'world> {
        self.builder(Position::Before(entity), self.location(entity))
    }

    /// A builder that inserts after an instruction, with its location.
    pub fn after(&mut self, entity: Entity) -> Builder<'_, 'world> {
        self.builder(Position::After(entity), self.location(entity))
    }

    /// A builder that inserts at any position.
    #[inline]
    pub fn builder(&mut self, position: Position, source: SourceLocation) -> Builder<'_, 'world> {
        Builder { function: self, position, source }
    }
}

impl Builder<'_, '_> {
    /// Inserts an instruction.
    #[inline]
    pub fn emit(&mut self, instruction: Instruction) -> Entity {
        let entity = self.function.insert(self.position, instruction, self.source);
        if let Position::After(_) | Position::Start(_) = self.position {
            self.position = Position::After(entity);
        }
        entity
    }

    /// Inserts a generic call, with its call-site info. The results of the new instruction are the callee's.
    ///
    /// The system must run before `apply_convention`; before `legalise` too, unless each argument and result is an
    /// integer of the size of a pointer.
    ///
    /// # Panics
    /// Unless there is an argument for each parameter.
    pub fn call(&mut self, callee: Operand, signature: &Signature, arguments: &[Operand]) -> Entity {
        assert_eq!(arguments.len(), signature.parameters.len(), "a call needs an argument for each parameter");
        let results: Vec<Operand> = signature.results.iter().map(|result| self.new_value(result.ty).into()).collect();
        let inputs = [&[self.tables_mut().signature(signature.clone()), callee], arguments].concat();
        self.emit_call(Instruction::new(G_CALL, &results, &inputs))
    }

    /// Inserts a call, with the call-site info that its operands imply.
    #[doc(hidden)]
    pub fn emit_call(&mut self, call: Instruction) -> Entity {
        let entity = self.emit(call);
        self.set_call_site(entity, CallSiteInfo::default());
        entity
    }

    /// Inserts an instruction without results.
    #[inline]
    pub fn effect(&mut self, opcode: Opcode, inputs: &[Operand]) -> Entity {
        self.emit(Instruction::new(opcode, &[], inputs))
    }

    /// Inserts an instruction that defines a new value of type `ty`. A generic one reads its inputs as `ty` too.
    #[inline]
    pub fn compute(&mut self, opcode: Opcode, ty: Type, inputs: &[Operand]) -> Operand {
        self.convert(opcode, if opcode.is_generic() { ty } else { Type::NONE }, ty, inputs)
    }

    /// Inserts a generic instruction that reads its inputs as `from` and defines a new value of type `to`.
    #[inline]
    pub fn convert(&mut self, opcode: Opcode, from: Type, to: Type, inputs: &[Operand]) -> Operand {
        let result = self.new_value(to).into();
        self.emit(Instruction::new(opcode, &[result], inputs).with_type(from));
        result
    }

    /// Inserts a generic comparison.
    pub fn compare(&mut self, condition: Condition, ty: Type, left: Operand, right: Operand) -> Operand {
        let opcode = if condition.is_float() { G_FCMP } else { G_ICMP };
        self.convert(opcode, ty, ty.with_lane(Type::I1), &[condition.into(), left, right])
    }

    /// Inserts a generic load.
    pub fn load(&mut self, ty: Type, address: Address, alignment_log2: u8) -> Operand {
        let result = self.new_value(ty).into();
        let mut load = Instruction::new(G_LOAD, &[result], &address.operands()).with_type(ty);
        load.alignment_log2 = alignment_log2;
        self.emit(load);
        result
    }

    /// Inserts a generic store.
    pub fn store(&mut self, ty: Type, address: Address, value: Operand, alignment_log2: u8) -> Entity {
        let mut store = Instruction::new(G_STORE, &[], &address.operands()).with_type(ty);
        store.push_input(value);
        store.alignment_log2 = alignment_log2;
        self.emit(store)
    }

    /// Goes on at the end of a block.
    pub fn continue_in(&mut self, block: Block) {
        self.position = Position::End(block);
    }
}

impl<'world> Deref for Builder<'_, 'world> {
    type Target = Function<'world>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        self.function
    }
}

impl DerefMut for Builder<'_, '_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.function
    }
}
