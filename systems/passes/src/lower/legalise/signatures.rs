//! Entries, calls and returns whose values aren't passed as they are: each is split into its [parts](super::parts),
//! and results that the convention has no registers for go through memory that the caller provides.

use clew_engine::generic::*;
use clew_engine::{
    CallingConvention, Entity, Flags, FrameObjectKind, Function, Instruction, Operand, Parameter, Passing, Position,
    Signature,
};
use clew_machine::is_passed_whole;

use super::emitter::operands;
use super::{Access, Legaliser, Term, Terms};
use crate::lower::convention::returns_results;

/// The most that a callee counts on for the memory of its results, short of AVX.
const RESULTS_ALIGNMENT: u32 = 16;
/// Every convention has registers for this many results that each fit one.
const ALWAYS_RETURNED: usize = 2;

impl<'emit> Legaliser<'emit, '_> {
    #[inline]
    pub(super) fn signature_fits(&self, function: &Function, entity: Entity, instruction: &Instruction) -> bool {
        let Some(signature) = signature_of(function, instruction) else { return true };
        self.are_passed_whole(&signature.parameters)
            && self.has_plain_results(signature)
            && self.recorded_values_fit(function, entity, instruction)
    }

    /// Gives a tail call that jumps to a shared return one of its own, where the results would be rearranged on the
    /// way. True if there was one, since the shared return may now be unreachable.
    pub(super) fn unshare_returns(&self) -> bool {
        let mut function = self.edit();
        let Some(entry) = function.first(function.entry()) else { return false };
        let Some(own) = signature_of(&function, function.instruction(entry)) else { return false };
        let may_jump = self.subtarget.optimises || own.convention == CallingConvention::TAIL;
        let has_vectors = own.results.iter().any(|result| result.ty.is_vector());
        if !may_jump || self.has_plain_results(own) || !has_vectors && !self.returns_in_memory(own) {
            return false;
        }
        let signature = function.instruction(entry).input(0);
        let count = own.results.len();
        let mut has_changed = false;
        for call in function.calls().collect::<Vec<_>>() {
            let Some(exit) = function.next(call) else { continue };
            let instruction = function.instruction(call);
            if instruction.flags.contains(Flags::MAY_TAIL)
                && instruction.results().len() == count
                && function.instruction(exit).opcode == G_BR
                && returns_results(&function, call, exit)
            {
                let inputs = [&[signature], instruction.results()].concat();
                function.replace_equivalent(exit, Instruction::new(G_RETURN, &[], &inputs));
                has_changed = true;
            }
        }
        has_changed
    }

    /// Makes a `G_ARGUMENTS`, `G_CALL` or `G_RETURN` pass parts.
    pub(super) fn split_signature(&'emit self, entity: Entity, instruction: &Instruction) {
        let Some(signature) = signature_of(&self.function(), instruction).cloned() else { return };
        match instruction.opcode {
            G_ARGUMENTS => self.split_entry(entity, instruction, &signature),
            G_CALL => self.split_call(entity, instruction, &signature),
            _ => self.split_return(entity, instruction, &signature),
        }
    }

    /// The signature as the convention takes it.
    pub(super) fn signature_of_parts(&self, signature: &Signature) -> Operand {
        let mut split = self.split_each(signature);
        if self.returns_in_memory(signature) {
            split.results.clear();
            for parameter in &mut split.parameters {
                parameter.argument += 1;
            }
            split.parameters.insert(0, Parameter { passing: Passing::StructReturn, ..Parameter::new(self.word, 0) });
        }
        self.edit().tables_mut().signature(split)
    }

    fn split_entry(&'emit self, entity: Entity, entry: &Instruction, signature: &Signature) {
        let pointer = self.returns_in_memory(signature).then(|| self.fresh(self.word).operand);
        self.result_pointer.set(pointer);
        let inputs = [self.signature_of_parts(signature)];
        self.receive_parts(entity, entry, pointer, &inputs);
    }

    fn split_return(&'emit self, entity: Entity, exit: &Instruction, signature: &Signature) {
        let results = &signature.results;
        let values = &exit.inputs()[1..];
        let mut inputs = vec![self.signature_of_parts(signature)];
        match self.result_pointer.get() {
            None => inputs.extend(self.passed_parts(results, values)),
            Some(pointer) => {
                for ((result, &value), place) in results.iter().zip(values).zip(places_of(results, pointer)) {
                    if value != Operand::Undefined {
                        self.store(place, self.term(result.ty, value));
                    }
                }
            }
        }
        self.replace(entity, Instruction::new(G_RETURN, &[], &inputs).like(exit));
    }

    fn split_call(&'emit self, entity: Entity, call: &Instruction, signature: &Signature) {
        let exit = self.exit_with_same_results(entity, call, signature);
        let pointer = if !self.returns_in_memory(signature) {
            None
        } else if exit.is_some() {
            self.result_pointer.get()
        } else {
            Some(self.memory_for(&signature.results))
        };
        let (arguments, recorded) = call.inputs()[2..].split_at(signature.parameters.len());
        let mut inputs = vec![self.signature_of_parts(signature), call.input(1)];
        inputs.extend(pointer);
        inputs.extend(self.passed_parts(&signature.parameters, arguments));
        inputs.extend(recorded);
        self.store_recorded_values(entity, &mut inputs);
        let with_results = |results: &[Operand]| Instruction::new(G_CALL, results, &inputs).like(call);

        if let Some((exit, own)) = exit {
            // The results stay as they arrive, so that nothing comes between the call and the return.
            let results = if pointer.is_some() { &[] } else { &signature.results[..] };
            let parts: Terms = results.iter().flat_map(|result| self.fresh_parts(result.ty)).collect();
            let returned = [&[self.signature_of_parts(&own)], &operands(&parts)[..]].concat();
            self.replace(exit, Instruction::new(G_RETURN, &[], &returned));
            self.replace(entity, with_results(&operands(&parts)));
        } else if let Some(pointer) = pointer {
            self.edit().position = Position::After(entity);
            let values = call.results().iter().filter_map(|result| result.value());
            for ((value, result), place) in values.zip(&signature.results).zip(places_of(&signature.results, pointer)) {
                self.stand_for(value, self.load(result.ty, place));
            }
            self.replace(entity, with_results(&[]));
        } else {
            self.receive_parts(entity, call, None, &inputs);
        }
    }

    /// The return that follows a tail call, and its signature, if it gives the same results in the same way.
    fn exit_with_same_results(
        &self,
        entity: Entity,
        call: &Instruction,
        signature: &Signature,
    ) -> Option<(Entity, Signature)> {
        if !call.flags.contains(Flags::MAY_TAIL) || self.has_plain_results(signature) {
            return None;
        }
        let function = self.edit();
        let exit = function.next(entity)?;
        let own = signature_of(&function, function.instruction(exit))?;
        let is_alike = function.instruction(exit).opcode == G_RETURN
            && function.instruction(exit).inputs()[1..] == *call.results()
            && own.results == signature.results
            && self.split_each(own).results == self.split_each(signature).results
            && self.result_pointer.get().is_some() == self.returns_in_memory(signature);
        is_alike.then(|| (exit, own.clone()))
    }

    /// Gives an entry or a call new inputs, and as its results `first` and then the parts of the old ones.
    fn receive_parts(&'emit self, entity: Entity, old: &Instruction, first: Option<Operand>, inputs: &[Operand]) {
        let mut results = Vec::from_iter(first);
        let mut split = Vec::new();
        for value in old.results().iter().filter_map(|result| result.value()) {
            let ty = self.function().type_of(value);
            if is_passed_whole(ty, self.subtarget) {
                results.push(value.into());
            } else {
                let parts = self.fresh_parts(ty);
                results.extend(operands(&parts));
                split.push((value, ty, parts));
            }
        }
        self.redefine(entity, old, &results, inputs, || {
            for (value, ty, parts) in split {
                self.stand_for(value, self.join_parts(ty, &parts));
            }
        });
    }

    fn passed_parts(&'emit self, described: &[Parameter], values: &[Operand]) -> Vec<Operand> {
        let mut passed = Vec::new();
        for (parameter, &value) in described.iter().zip(values) {
            let parts = self.split_into_parts(self.term(parameter.ty, value), parameter.passing);
            passed.extend(parts.iter().map(|part: &Term| part.operand));
        }
        passed
    }

    fn split_each(&self, signature: &Signature) -> Signature {
        let parts = |whole: &Parameter| self.describe_parts(*whole);
        let parameters = signature.parameters.iter().flat_map(parts).collect();
        Signature { parameters, results: signature.results.iter().flat_map(parts).collect(), ..*signature }
    }

    #[inline]
    fn are_passed_whole(&self, values: &[Parameter]) -> bool {
        values.iter().all(|value| is_passed_whole(value.ty, self.subtarget))
    }

    /// Whether each result is returned as it is, in a register.
    #[inline]
    fn has_plain_results(&self, signature: &Signature) -> bool {
        self.are_passed_whole(&signature.results)
            && (signature.results.len() <= ALWAYS_RETURNED || !self.returns_in_memory(signature))
    }

    fn returns_in_memory(&self, signature: &Signature) -> bool {
        let results = signature.results.iter().flat_map(|&whole| self.describe_parts(whole));
        let only_results = Signature { parameters: Default::default(), results: results.collect(), ..*signature };
        // A convention that the target lacks is refused when it is applied.
        let applied = self.subtarget.target.convention(&only_results, self.subtarget);
        applied.is_ok_and(|convention| convention.results.is_none())
    }

    fn memory_for(&self, results: &[Parameter]) -> Operand {
        let ends = offsets_of(results).zip(results).map(|(offset, result)| offset + u64::from(result.ty.bytes()));
        let bytes = ends.max().unwrap_or(0).next_multiple_of(RESULTS_ALIGNMENT.into());
        Operand::frame(self.edit().frame_mut().add(FrameObjectKind::Local, bytes, RESULTS_ALIGNMENT))
    }
}

fn signature_of<'function>(function: &'function Function, instruction: &Instruction) -> Option<&'function Signature> {
    let Operand::Signature(id) = instruction.input(0) else { return None };
    Some(&function.tables().signatures[id.index()])
}

/// Where each result is in the memory at `pointer`.
fn places_of(results: &[Parameter], pointer: Operand) -> impl Iterator<Item = Access> {
    offsets_of(results).zip(results).map(move |(offset, result)| Access {
        address: Address::at(pointer, offset as i64),
        alignment_log2: result.alignment_log2.min((offset | u64::from(RESULTS_ALIGNMENT)).trailing_zeros() as u8),
        flags: Flags::empty(),
    })
}

fn offsets_of(results: &[Parameter]) -> impl Iterator<Item = u64> {
    let mut end = 0_u64;
    results.iter().map(move |result| {
        let bytes = u64::from(result.ty.bytes());
        let offset = result.offset.map_or(end.next_multiple_of(bytes.next_power_of_two()), u64::from);
        end = offset + bytes;
        offset
    })
}
