//! `memcpy`, `memmove` and `memset`: in line when short, otherwise calls.

use clew_engine::generic::*;
use clew_engine::{Builder, Flags, Instruction, Operand, Type};
use clew_machine::Subtarget;

use super::{Access, Legaliser, Terms};

/// The most stores that stand in for a call.
const MAX_STORES: usize = 8;
const MAX_STORES_FOR_SIZE: usize = 4;

/// Emits a legal copy between two addresses that don't overlap: loads and stores, or a `G_CALL`.
pub(in crate::lower) fn copy_memory(
    builder: &mut Builder,
    subtarget: &Subtarget,
    destination: Operand,
    source: Operand,
    bytes: u32,
    alignment_log2: u8,
) {
    let mut copy = Instruction::new(G_MEMCPY, &[], &[destination, source, i64::from(bytes).into()]);
    copy.alignment_log2 = alignment_log2;
    let position = builder.position;
    let location = builder.source;
    let legaliser = Legaliser::new(builder.builder(position, location), subtarget);
    legaliser.transfer(&copy);
    let end = legaliser.edit().position;
    builder.position = end;
}

impl<'emit> Legaliser<'emit, '_> {
    /// Emits a `G_MEMCPY`, `G_MEMMOVE` or `G_MEMSET`.
    pub(super) fn transfer(&'emit self, instruction: &Instruction) {
        let [destination, source, length] = [0, 1, 2].map(|index| self.term(self.word, instruction.input(index)));
        let opcode = instruction.opcode;
        let byte = source.viewed(Type::I8);
        let to = Access::through(destination.operand, instruction);
        let from = Access::through(source.operand, instruction);
        let may_use_vectors = opcode != G_MEMSET || byte.constant().is_some();
        let Some(steps) = length.unsigned_constant().and_then(|bytes| self.plan_transfer(bytes, to, may_use_vectors))
        else {
            let (name, second) = match opcode {
                G_MEMCPY => ("memcpy", source),
                G_MEMMOVE => ("memmove", source),
                _ => ("memset", byte.zext(Type::I32)),
            };
            self.call_library(name, Type::NONE, &[destination, second, length]);
            return;
        };
        let load = |&(offset, ty): &(u32, Type)| self.load(ty, from.plus(offset));
        match opcode {
            G_MEMCPY => {
                for step @ &(offset, _) in &steps {
                    self.store(to.plus(offset), load(step));
                }
            }
            G_MEMMOVE => {
                // The two may overlap, so every load comes first.
                let values: Terms = steps.iter().map(load).collect();
                for (&(offset, _), value) in steps.iter().zip(values) {
                    self.store(to.plus(offset), value);
                }
            }
            _ => {
                let word = byte.zext(self.word) * 0x0101_0101_0101_0101;
                for (offset, ty) in steps {
                    self.store(to.plus(offset), word.viewed(ty));
                }
            }
        }
    }

    /// The offset and type of each access, unless there would be too many.
    fn plan_transfer(&self, bytes: u64, access: Access, may_use_vectors: bool) -> Option<Vec<(u32, Type)>> {
        let bytes = u32::try_from(bytes).ok()?;
        let machine = self.subtarget.machine;
        let limit = if self.subtarget.prefers_size { MAX_STORES_FOR_SIZE } else { MAX_STORES };
        let type_of = |size: u32| {
            if size > self.word.bytes() { self.word.vector(size / self.word.bytes()) } else { Type::integer(size * 8) }
        };
        let register = self.word.bytes().max(if may_use_vectors { self.subtarget.vector_bytes } else { 0 });
        let widest =
            if machine.allows_unaligned_access { register } else { register.min(1 << access.alignment_log2.min(6)) };
        let may_overlap = machine.allows_unaligned_access && !access.flags.contains(Flags::VOLATILE);
        let mut steps = Vec::new();
        let mut offset = 0;
        while offset < bytes && steps.len() <= limit {
            let rest = (bytes - offset).min(widest);
            // A tail of an odd size is one access that ends with it.
            let size = if may_overlap && offset != 0 { rest.next_power_of_two() } else { 1 << rest.ilog2() };
            steps.push((offset.min(bytes - size), type_of(size)));
            offset += size;
        }
        (steps.len() <= limit).then_some(steps)
    }
}
