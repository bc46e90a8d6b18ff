//! Signatures with types that no register holds, and calls to the run-time library.

use std::borrow::Cow;

use clew_engine::generic::*;
use clew_engine::{
    CallSiteInfo, CallingConvention, Entity, Function, Instruction, Operand, Origin, Parameter, Passing, Position,
    Signature, Symbol, Type,
};

use super::emitter::operands;
use super::{Legaliser, Term, Terms};

impl<'a> Legaliser<'a, '_> {
    #[inline]
    pub(super) fn signature_fits(&self, function: &Function, entity: Entity, instruction: &Instruction) -> bool {
        let Operand::Signature(id) = instruction.input(0) else { return true };
        let signature = &function.tables().signatures[id.index()];
        signature.parameters.iter().chain(&signature.results).all(|parameter| self.fits(parameter.ty))
            && self.recorded_values_fit(function, entity, instruction)
    }

    /// Makes a `G_ARGUMENTS`, `G_CALL` or `G_RETURN` pass leaves.
    pub(super) fn split_signature(&'a self, entity: Entity, instruction: &Instruction) {
        let Operand::Signature(id) = instruction.input(0) else { return };
        let signature = self.function().tables().signatures[id.index()].clone();
        let (passed, received, first): (&[Parameter], &[Parameter], _) = match instruction.opcode {
            G_ARGUMENTS => (&[], &signature.parameters, 1),
            G_CALL => (&signature.parameters, &signature.results, 2),
            _ => (&signature.results, &[], 1),
        };
        let mut inputs = vec![self.signature_of_leaves(&signature)];
        inputs.extend(&instruction.inputs()[1..first]);
        for (parameter, &operand) in passed.iter().zip(&instruction.inputs()[first..]) {
            inputs.extend(operands(&self.passed_leaves(self.term(parameter.ty, operand))));
        }
        inputs.extend(instruction.inputs().iter().skip(first + passed.len()));
        self.store_recorded_values(entity, &mut inputs);
        let types: Vec<Type> = received.iter().map(|parameter| self.passed_type(parameter.ty)).collect();
        self.redefine_in_leaves(entity, instruction, &types, &inputs);
    }

    /// Gives an instruction new inputs, and for each result that no register holds, the leaves of its entry in `types`.
    pub(super) fn redefine_in_leaves(&'a self, entity: Entity, old: &Instruction, types: &[Type], inputs: &[Operand]) {
        let (mut results, mut split) = (Vec::new(), Vec::new());
        for (value, &ty) in old.results().iter().filter_map(|result| result.value()).zip(types) {
            let own = self.function().type_of(value);
            if self.fits(own) {
                results.push(value.into());
            } else {
                let whole = self.fresh_in_pieces(ty);
                results.extend(operands(&self.leaves(whole)));
                split.push((value, own, whole));
            }
        }
        // The debugger can be told of the leaves only while they and the old results all have a definition.
        let with_results =
            |results: &[Operand]| Instruction::new(old.opcode, results, inputs).with_type(old.ty).like(old);
        self.replace(entity, with_results(&[old.results(), &fresh_only(old, &results)].concat()));
        self.edit().position = Position::After(entity);
        for (value, own, whole) in split {
            self.bind_pieces(value, self.repackaged(whole, own));
        }
        self.replace(entity, with_results(&results));
    }

    /// Calls a library routine by name.
    pub(super) fn call_library(
        &'a self,
        name: impl Into<Cow<'static, str>>,
        result: Type,
        arguments: &[Term<'a>],
    ) -> Term<'a> {
        let name = name.into();
        let Some(routine) = self.context.target.library_routine(&name) else {
            let callee = self.edit().tables_mut().external(name);
            return self.call(callee, result, arguments);
        };
        let callee = self.edit().tables_mut().external(routine.name);
        let results = &[result; 2][..1 + usize::from(routine.is_second_result)];
        self.call_by_convention(callee, routine.convention, results, arguments)
    }

    /// Calls a C function, which returns nothing if `result` is `Type::NONE`.
    pub(super) fn call(&'a self, callee: Symbol, result: Type, arguments: &[Term<'a>]) -> Term<'a> {
        self.call_by_convention(callee, CallingConvention::C, &[result], arguments)
    }

    /// Gives the last of the results.
    fn call_by_convention(
        &'a self,
        callee: Symbol,
        convention: CallingConvention,
        results: &[Type],
        arguments: &[Term<'a>],
    ) -> Term<'a> {
        let outcomes: Terms =
            results.iter().filter(|&&ty| ty != Type::NONE).map(|&ty| self.fresh_in_pieces(ty)).collect();
        let signature = Signature {
            convention,
            parameters: arguments.iter().zip(0..).map(|(argument, index)| Parameter::new(argument.ty, index)).collect(),
            results: outcomes.iter().map(|outcome| Parameter::new(outcome.ty, 0)).collect(),
            is_variadic: false,
        };
        let results = operands(&outcomes.iter().flat_map(|&outcome| self.leaves(outcome)).collect::<Terms>());
        let mut call =
            Instruction::new(G_CALL, &results, &[self.signature_of_leaves(&signature), Operand::symbol(callee)]);
        arguments.iter().flat_map(|&argument| self.leaves(argument)).for_each(|leaf| call.push_input(leaf.operand));
        let mut function = self.edit();
        let entity = function.emit(call);
        function.set_call_site(entity, CallSiteInfo { callee: Some(callee), ..CallSiteInfo::default() });
        outcomes.last().copied().unwrap_or(self.term(Type::NONE, Operand::None))
    }

    /// A vector such as C's three floats is passed as the next larger one, if a register holds that.
    fn passed_type(&self, ty: Type) -> Type {
        let padded = ty.vector(ty.lanes().next_power_of_two());
        match ty.is_vector() {
            true if self.fits(padded) => padded,
            true => self.context.target.vector_container(ty).unwrap_or(ty),
            false => ty,
        }
    }

    /// Turns a term into the type that it is passed as, or back.
    fn repackaged(&'a self, term: Term<'a>, ty: Type) -> Term<'a> {
        if term.ty != ty && term.ty.bits() == ty.bits() { term.bitcast(ty) } else { self.with_lane_count(term, ty) }
    }

    fn passed_leaves(&'a self, term: Term<'a>) -> Terms<'a> {
        self.leaves(self.repackaged(term, self.passed_type(term.ty)))
    }

    fn signature_of_leaves(&'a self, signature: &Signature) -> Operand {
        let split = |parameter: &Parameter| self.split_parameter(*parameter);
        let parameters = signature.parameters.iter().flat_map(split).collect();
        let results = signature.results.iter().flat_map(split).collect();
        self.edit().tables_mut().signature(Signature { parameters, results, ..*signature })
    }

    fn split_parameter(&'a self, whole: Parameter) -> impl Iterator<Item = Parameter> {
        let leaves = self.leaves(self.term(self.passed_type(whole.ty), Operand::Undefined));
        let (is_whole, last) = (self.fits(whole.ty), leaves.len() - 1);
        leaves.into_iter().enumerate().map(move |(index, leaf)| Parameter {
            ty: leaf.ty,
            origin: if is_whole { whole.origin } else { Origin::Whole },
            split_from: (!is_whole).then_some(whole.ty),
            passing: if index == last { whole.passing } else { Passing::Plain },
            ..whole
        })
    }
}

/// Those of `results` that `old` doesn't have.
fn fresh_only(old: &Instruction, results: &[Operand]) -> Vec<Operand> {
    let known: rustc_hash::FxHashSet<&Operand> = old.results().iter().collect();
    results.iter().filter(|result| !known.contains(result)).copied().collect()
}
