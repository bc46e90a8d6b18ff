//! Calls to the run-time library.

use std::borrow::Cow;

use clew_engine::generic::*;
use clew_engine::{CallingConvention, Instruction, Operand, Parameter, Passing, Signature, Symbol, Type};

use super::emitter::operands;
use super::{Legaliser, Term, Terms};

impl<'emit> Legaliser<'emit, '_> {
    /// Calls a library routine by name.
    pub(super) fn call_library(
        &'emit self,
        name: impl Into<Cow<'static, str>>,
        result: Type,
        arguments: &[Term<'emit>],
    ) -> Term<'emit> {
        let name = name.into();
        let Some(routine) = self.subtarget.target.library_routine(&name) else {
            let callee = self.edit().tables_mut().external(name);
            return self.call(callee, result, arguments);
        };
        let callee = self.edit().tables_mut().external(routine.name);
        let results = &[result; 2][..1 + usize::from(routine.is_second_result)];
        self.call_by_convention(callee, routine.convention, results, arguments)
    }

    /// Calls a C function, which returns nothing if `result` is `Type::NONE`.
    pub(super) fn call(&'emit self, callee: Symbol, result: Type, arguments: &[Term<'emit>]) -> Term<'emit> {
        self.call_by_convention(callee, CallingConvention::C, &[result], arguments)
    }

    /// Gives the last of the results.
    fn call_by_convention(
        &'emit self,
        callee: Symbol,
        convention: CallingConvention,
        results: &[Type],
        arguments: &[Term<'emit>],
    ) -> Term<'emit> {
        let types = results.iter().copied().filter(|&ty| ty != Type::NONE);
        let signature = Signature {
            convention,
            parameters: arguments.iter().zip(0..).map(|(argument, index)| Parameter::new(argument.ty, index)).collect(),
            results: types.clone().map(|ty| Parameter::new(ty, 0)).collect(),
            is_variadic: false,
        };
        let mut parts = Terms::new();
        let mut last = self.term(Type::NONE, Operand::None);
        for ty in types {
            let own = self.fresh_parts(ty);
            // Joining the parts of a scalar takes no instruction.
            last = self.join_parts(ty, &own);
            parts.extend(own);
        }
        let mut inputs = vec![self.signature_of_parts(&signature), Operand::symbol(callee)];
        for &argument in arguments {
            inputs.extend(operands(&self.split_into_parts(argument, Passing::Plain)));
        }
        self.edit().emit_call(Instruction::new(G_CALL, &operands(&parts), &inputs));
        last
    }
}
