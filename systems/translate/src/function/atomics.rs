//! Atomic accesses and fences.

use clew_engine::generic::*;
use clew_engine::{Condition, Fault, Opcode, Operand, TextOffset, Type};
use clew_module::types::{IrType, Shape};

use super::operands::defined;
use super::{Access, Input, Leaves, Translator, Typed};
use crate::accept::unsupported;
use crate::{Result, operators};

/// An ordering, and its place.
type StatedOrdering = (Ordering, TextOffset);

/// What an access that only reads can't be.
const RELEASING: [Ordering; 2] = [Ordering::Release, Ordering::AcquireRelease];

impl Translator<'_, '_> {
    pub fn atomic_load(
        &mut self,
        ty: IrType,
        pointer: Input,
        access: Access,
        ordering: StatedOrdering,
    ) -> Result<Typed> {
        let inputs = [self.as_pointer(pointer)?, other_than(&RELEASING, ordering)?.operand()];
        let value = self.atomic(G_ATOMIC_LOAD, ty, access, &inputs)?;
        Ok(self.scalar(ty, value))
    }

    pub fn atomic_store(
        &mut self,
        value: Typed,
        pointer: Input,
        access: Access,
        ordering: StatedOrdering,
    ) -> Result<Typed> {
        let ordering = other_than(&[Ordering::Acquire, Ordering::AcquireRelease], ordering)?;
        let stored = value.leaves.first().copied().map_or(Operand::None, defined);
        self.atomic(G_ATOMIC_STORE, value.ty, access, &[self.as_pointer(pointer)?, stored, ordering.operand()])?;
        Ok(self.nothing())
    }

    pub fn read_modify_write(
        &mut self,
        operation: AtomicOperation,
        [pointer, value]: [Input; 2],
        access: Access,
        (ordering, _): StatedOrdering,
    ) -> Result<Typed> {
        use AtomicOperation::*;
        if operation != Exchange {
            let is_float =
                matches!(operation, FloatAdd | FloatSubtract | FloatMax | FloatMin | FloatMaximum | FloatMinimum);
            operators::require_numbers(&self.types, value.ty, is_float, value.position)?;
        }
        let inputs = [self.as_pointer(pointer)?, value.operand, ordering.operand(), operation.operand()];
        let old = self.atomic(G_ATOMIC_RMW, value.ty, access, &inputs)?;
        Ok(self.scalar(value.ty, old))
    }

    pub fn compare_exchange(
        &mut self,
        [pointer, expected, new]: [Input; 3],
        access: Access,
        [(on_success, _), on_failure]: [StatedOrdering; 2],
    ) -> Result<Typed> {
        let pointer = self.as_pointer(pointer)?;
        let held = operators::compared(&self.types, expected.ty, false, expected.position)?;
        // One ordering serves for both outcomes, so it is at least as strong as each.
        let ordering = match (on_success, other_than(&RELEASING, on_failure)?) {
            (Ordering::Release, Ordering::Acquire) => Ordering::AcquireRelease,
            (Ordering::Relaxed, on_failure) | (_, on_failure @ Ordering::SequentiallyConsistent) => on_failure,
            (on_success, _) => on_success,
        };
        let inputs = [pointer, expected.operand, self.of_type(new, expected.ty)?, ordering.operand()];
        let old = self.atomic(G_ATOMIC_CMPXCHG, expected.ty, access, &inputs)?;
        let succeeded = self.convert(G_ICMP, held, Type::I1, &[Condition::Equal.into(), old, expected.operand]);
        let shape = Shape::Struct { fields: vec![expected.ty, IrType::Number(Type::I1)], is_packed: false };
        let ty = self.types.intern(shape, access.position)?;
        Ok(self.result(ty, Leaves::from_buf([old, succeeded])))
    }

    /// A fence that `is_single_thread` orders only against this thread's signal handlers.
    pub fn fence(&mut self, ordering: StatedOrdering, is_single_thread: bool) -> Result<Typed> {
        let ordering = other_than(&[Ordering::Relaxed], ordering)?;
        self.effect(G_FENCE, Type::NONE, &[if is_single_thread { Ordering::Relaxed } else { ordering }.operand()]);
        Ok(self.nothing())
    }

    /// Adds the instruction, and gives its result if it has one.
    fn atomic(&mut self, opcode: Opcode, ty: IrType, access: Access, inputs: &[Operand]) -> Result<Operand> {
        let Some(held) = ty.held().filter(|held| held.bits() >= 8 && held.bits().is_power_of_two()) else {
            return Err(unsupported(access.position, format_args!("an atomic `{}`", self.types.display(ty))));
        };
        let result = if opcode == G_ATOMIC_STORE {
            self.effect(opcode, held, inputs);
            Operand::None
        } else {
            self.compute(opcode, held, inputs)
        };
        let natural = held.bytes().ilog2() as u8;
        self.mark_access(access, access.alignment_log2.map_or(natural, |stated| stated.min(natural)), 0);
        Ok(result)
    }
}

fn other_than(forbidden: &[Ordering], (ordering, position): StatedOrdering) -> Result<Ordering> {
    if forbidden.contains(&ordering) {
        return Err(Fault::input(position, "this instruction can't have that ordering"));
    }
    Ok(ordering)
}
