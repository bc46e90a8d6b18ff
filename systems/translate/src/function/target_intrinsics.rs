//! The target's own intrinsics: those of its table, and those that are statements of assembly.

use clew_engine::generic::{G_BUILD_VECTOR, G_INTRINSIC, G_SHUFFLE};
use clew_engine::{Flags, Instruction, IntrinsicId, Operand, Type};
use clew_machine::{IntrinsicArgument, IntrinsicCall};
use clew_module::Passed;
use clew_module::types::IrType;

use super::assembly::{Argument, typed_arguments};
use super::calls::Call;
use super::{Leaves, Translator, Typed};
use crate::Result;
use crate::accept::unsupported;

impl Translator<'_, '_> {
    /// A vector that fills several registers counts as that many arguments, unless the result is such a vector too.
    pub(super) fn target_intrinsic(&mut self, id: Option<IntrinsicId>, name: &[u8], call: Call) -> Result<Typed> {
        let signature = self.signature_of(&call)?;
        let results: Vec<Type> = signature.results.iter().map(|result| result.ty).collect();
        let parts: Vec<_> =
            typed_arguments(&signature, &call).map(|(ty, argument)| self.register_parts(ty, argument)).collect();
        let leaves = id.and_then(|id| match results[..] {
            [wide] if self.registers_for(wide) > 1 => self.on_each_part(id, wide, &parts),
            _ => self.emit_target_intrinsic(id, &results, &parts.concat()),
        });
        let leaves = leaves.or_else(|| self.as_statement(name, &call, &results, &parts));
        let refusal = || match id {
            Some(_) => unsupported(call.position, format_args!("`{}` with these operands", name.escape_ascii())),
            None => unsupported(call.position, format_args!("the intrinsic `{}`", name.escape_ascii())),
        };
        let (result_type, _) = call.result;
        Ok(self.result(result_type, leaves.ok_or_else(refusal)?))
    }

    /// An intrinsic that has no opcode, if the target has a statement for it.
    fn as_statement(&mut self, name: &[u8], call: &Call, results: &[Type], parts: &[Vec<Argument>]) -> Option<Leaves> {
        let argument = |(&(ty, passed), value): (&(IrType, Passed), &Operand)| {
            Some(IntrinsicArgument {
                ty: ty.held()?,
                constant: self.first_lane(*value).immediate(),
                element: passed.element_type.and_then(IrType::held),
            })
        };
        let arguments = call.parameters.iter().zip(&call.arguments).map(argument).collect::<Option<Vec<_>>>()?;
        let name = str::from_utf8(name).ok()?.strip_prefix("llvm.")?;
        let spelled = IntrinsicCall { name, results, arguments: &arguments, features: self.subtarget.features };
        let statement = (self.subtarget.target.syntax().intrinsic)(&spelled)?;
        let kept = parts.iter().zip(0..).filter(|&(_, index)| statement.skipped.unbounded_shr(index) & 1 == 0);
        let inputs: Vec<Argument> = kept.flat_map(|(parts, _)| parts.iter().copied()).collect();
        match *results {
            [wide] if self.registers_for(wide) == 2 => {
                let half = wide.vector(wide.lanes() / 2);
                let halves = self.own_statement(&statement, &[half; 2], &inputs)?;
                Some(smallvec::smallvec![self.lanes_of(half, [halves[0], halves[1]], 0..wide.lanes())])
            }
            _ => self.own_statement(&statement, results, &inputs),
        }
    }

    /// That of a vector which the current instruction has built. Any other operand is its own.
    fn first_lane(&self, vector: Operand) -> Operand {
        let builds =
            |instruction: &&Instruction| instruction.opcode == G_BUILD_VECTOR && instruction.result(0) == vector;
        self.pending.iter().find(builds).map_or(vector, |built| built.input(0))
    }

    /// Gives the results, or `None` if the operands aren't those of the row.
    fn emit_target_intrinsic(&mut self, id: IntrinsicId, results: &[Type], arguments: &[Argument]) -> Option<Leaves> {
        let row = &self.subtarget.machine.intrinsics[id];
        let ty = row.pattern.type_of_call(results, arguments, self.subtarget)?;
        let leaves: Leaves = results.iter().map(|&result| self.function.new_value(result).into()).collect();
        let mut instruction = Instruction::new(G_INTRINSIC, &leaves, &[Operand::Intrinsic(id)]).with_type(ty);
        for (shape, &(own, argument)) in row.pattern.parameters.iter().zip(arguments) {
            instruction.push_input(self.reinterpret(own, shape.read_as(ty).unwrap_or(own), argument));
        }
        instruction.flags.set(Flags::VOLATILE, row.is_ordered(self.subtarget));
        self.pending.push(instruction);
        Some(leaves)
    }

    /// An intrinsic with a wide result does the same in each register. Narrower arguments serve them all.
    fn on_each_part(&mut self, id: IntrinsicId, wide: Type, arguments: &[Vec<Argument>]) -> Option<Leaves> {
        let count = self.registers_for(wide);
        let mut ty = wide.vector(wide.lanes() / count);
        let mut parts = Leaves::new();
        for index in 0..count as usize {
            let arguments: Vec<_> = arguments.iter().map(|parts| parts[index % parts.len()]).collect();
            parts.extend(self.emit_target_intrinsic(id, &[ty], &arguments)?);
        }
        while parts.len() > 1 {
            parts = parts.chunks(2).map(|pair| self.lanes_of(ty, [pair[0], pair[1]], 0..2 * ty.lanes())).collect();
            ty = ty.vector(2 * ty.lanes());
        }
        Some(parts)
    }

    /// How many registers a vector fills, if that is two or four.
    fn registers_for(&self, ty: Type) -> u32 {
        let fills =
            |count: &u32| ty.bits() == count * 8 * self.subtarget.vector_bytes && ty.lanes().is_multiple_of(2 * count);
        [2, 4].into_iter().find(fills).unwrap_or(1)
    }

    fn register_parts(&mut self, ty: Type, argument: Operand) -> Vec<Argument> {
        let count = self.registers_for(ty);
        if count == 1 {
            return vec![(ty, argument)];
        }
        let lanes = ty.lanes() / count;
        (0..count)
            .map(|index| (ty.vector(lanes), self.lanes_of(ty, [argument; 2], index * lanes..(index + 1) * lanes)))
            .collect()
    }

    /// Some of the lanes of two vectors that lie end to end.
    fn lanes_of(&mut self, ty: Type, vectors: [Operand; 2], lanes: std::ops::Range<u32>) -> Operand {
        let inputs: Vec<_> = vectors.into_iter().chain(lanes.clone().map(|lane| i64::from(lane).into())).collect();
        self.convert(G_SHUFFLE, ty, ty.vector(lanes.len() as u32), &inputs)
    }
}
