//! Turns a call that may collect into a `gc.statepoint`, with a `gc.relocate` for each pointer that may move.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{Mistake, Name, Rewriter};
use crate::builder::recording::{Body, CallData, Callee, Operation, Origin, Statement, ValueId};
use crate::builder::{Constant, Signature, Type};

/// The id that LLVM gives a statepoint that states none.
const DEFAULT_ID: u64 = 0xABCD_EF00;
/// An id, the size of a patch area, the callee, the count of its arguments, and flags.
const LEADING_PARAMETERS: [Type; 5] = [Type::I64, Type::I32, Type::POINTER, Type::I32, Type::I32];

impl Rewriter<'_> {
    /// `live` has the values that are used after the call, by the names that they were built with.
    pub(super) fn statepoint(&mut self, statement: Statement, live: &[ValueId]) -> Result<(), Mistake> {
        let Operation::Call(call) = &statement.operation else { unreachable!("only a call may collect") };
        let variables = self.roots.variables.iter().map(|&variable| Name::Variable(variable));
        let names: Vec<Name> = variables.chain(live.iter().map(|&value| Name::Pointer(value))).collect();
        let state = call.split(&statement.operands).deopt.unwrap_or_default();
        if names.is_empty() && state.iter().all(|&value| self.body.type_of(value) != Type::MANAGED) {
            self.output.push(statement);
            return Ok(());
        }
        if call.targets.is_some() {
            return Err(Mistake(
                "invoke",
                statement.caller,
                "a call that unwinds to a block must be a leaf if managed pointers outlive it",
            ));
        }
        let pointers: Vec<ValueId> = names.iter().map(|&name| self.renamer.read(self.body, self.block, name)).collect();
        let token = self.body.new_result(Type::TOKEN);
        let wrapper = self.wrap(call, &statement.operands, &pointers);
        let (location, caller) = (statement.location, statement.caller);
        let add = |output: &mut Vec<Statement>, (call, operands), result| {
            output.push(Statement { operation: Operation::Call(Box::new(call)), operands, result, location, caller });
        };
        add(&mut self.output, wrapper, token);
        if statement.result != Body::NOTHING {
            let call = self.intrinsic("llvm.experimental.gc.result", call.signature.0.result, smallvec![token]);
            add(&mut self.output, call, statement.result);
        }
        let places: FxHashMap<Name, usize> = names.iter().copied().zip(0..).collect();
        for (place, &name) in names.iter().enumerate() {
            let base = match name {
                Name::Pointer(value) => places.get(&Name::Pointer(self.roots.base_of(value))).copied().unwrap_or(place),
                Name::Variable(_) => place,
            };
            let operands =
                smallvec![token, self.integer(Type::I32, base as u64), self.integer(Type::I32, place as u64)];
            let (call, moved) = (
                self.intrinsic("llvm.experimental.gc.relocate", Type::MANAGED, operands),
                self.body.new_result(Type::MANAGED),
            );
            add(&mut self.output, call, moved);
            match name {
                Name::Variable(variable) => self.assign(variable, moved, caller),
                Name::Pointer(_) => self.renamer.write(self.block, name, moved),
            }
        }
        Ok(())
    }

    fn wrap(
        &mut self,
        call: &CallData,
        operands: &[ValueId],
        pointers: &[ValueId],
    ) -> (CallData, SmallVec<[ValueId; 4]>) {
        let (given, own) = (call.split(operands), &call.signature.0);
        let mut signature = Signature::new(Type::TOKEN, &LEADING_PARAMETERS).variadic().convention(own.convention);
        for &(index, attribute) in &own.attributes {
            if let Some(index) = index {
                signature = signature.parameter_attribute(LEADING_PARAMETERS.len() + index, attribute);
            }
        }
        let (id, zero) = (self.integer(Type::I64, call.id.unwrap_or(DEFAULT_ID)), self.integer(Type::I32, 0));
        let (patch_bytes, count) =
            (self.integer(Type::I32, call.patch_bytes.into()), self.integer(Type::I32, given.arguments.len() as u64));
        let mut operands: SmallVec<_> = smallvec![id, patch_bytes, operands[0], count, zero];
        // The two zeros count the state that older versions of LLVM had among the arguments.
        operands.extend(given.arguments.iter().copied().chain([zero, zero]));
        let plain =
            CallData::new(Callee::Intrinsic("llvm.experimental.gc.statepoint".into()), signature, operands.len());
        operands.extend(given.deopt.unwrap_or_default().iter().chain(pointers).copied());
        let (attributes, wrapped) = (call.attributes.clone(), Some(call.signature.clone()));
        (CallData { deopt_count: call.deopt_count, attributes, wrapped, ..plain }, operands)
    }

    fn intrinsic(
        &self,
        name: &str,
        result: Type,
        operands: SmallVec<[ValueId; 4]>,
    ) -> (CallData, SmallVec<[ValueId; 4]>) {
        let parameters: SmallVec<[Type; 4]> = operands.iter().map(|&operand| self.body.type_of(operand)).collect();
        (CallData::new(Callee::Intrinsic(name.into()), Signature::new(result, &parameters), operands.len()), operands)
    }

    fn integer(&mut self, ty: Type, value: u64) -> ValueId {
        self.body.new_value(ty, Origin::Constant(Constant::integer(ty, value)))
    }
}
