//! The `va_arg` instruction, without branches: the argument is in a saved register if one is left, else on the stack.

use clew_engine::generic::*;
use clew_engine::{Condition, Operand, TextOffset, Type};
use clew_machine::{SavedArguments, VectorPassing};
use clew_module::types::IrType;

use super::{Input, Translator, Typed};
use crate::Result;
use crate::accept::unsupported;

/// The room that a saved vector register takes.
const VECTOR_BYTES: u32 = 16;

impl Translator<'_, '_> {
    /// `va_arg` of a type that is at `position`.
    pub fn next_variadic_argument(&mut self, list: Input, ty: IrType, position: TextOffset) -> Result<Typed> {
        let list = self.as_pointer(list)?;
        let held = ty
            .held()
            .filter(|&held| self.is_one_slot(held))
            .ok_or_else(|| unsupported(position, format_args!("`va_arg` of the type `{}`", self.types.display(ty))))?;
        // Where pairs aren't aligned, only an `i128` is kept together. The words of any other go their own ways.
        let parts_pairs = self.subtarget.target.va_list().general.is_some_and(|area| !area.aligns_pairs);
        if parts_pairs && held.is_integer() && (65..128).contains(&held.bits()) {
            let [low, high] = [(); 2].map(|()| {
                let word = self.take_argument(list, Type::I64);
                self.resize(G_ZEXT, Type::I64, held, word)
            });
            let raised = self.compute(G_SHL, held, &[high, 64.into()]);
            let value = self.compute(G_OR, held, &[raised, low]);
            return Ok(self.scalar(ty, value));
        }
        let value = self.take_argument(list, held);
        Ok(self.scalar(ty, value))
    }

    /// Whether a value is passed in one or two registers that hold it as memory does.
    fn is_one_slot(&self, ty: Type) -> bool {
        let fills_register = || {
            let passing = self.subtarget.target.vector_passing(ty, self.subtarget);
            ty.bytes() == VECTOR_BYTES && passing == VectorPassing::Registers { register: ty, count: 1 }
        };
        ty.bytes() <= 2 * self.pointer.bytes() && (!ty.is_vector() || fills_register())
    }

    fn take_argument(&mut self, list: Operand, held: Type) -> Operand {
        let (layout, bytes) = (self.subtarget.target.va_list(), held.bytes().next_multiple_of(self.pointer.bytes()));
        let saved = match held {
            Type::F80 => None,
            _ if held.is_integer() => layout.general.map(|area| (area, bytes)),
            _ => layout.vector.map(|area| (area, VECTOR_BYTES)),
        };
        let next_on_stack = self.load_field(self.pointer, list, layout.stack_field);
        let mut address = self.round_up(self.pointer, next_on_stack, bytes);
        let mut after = self.compute(G_ADD, self.pointer, &[address, i64::from(bytes).into()]);
        if let Some((area, bytes)) = saved {
            let (is_left, in_area) = self.take_saved(list, area, bytes);
            address = self.compute(G_SELECT, self.pointer, &[is_left, in_area, address]);
            after = self.compute(G_SELECT, self.pointer, &[is_left, next_on_stack, after]);
        }
        self.store_field(self.pointer, list, layout.stack_field, after);
        self.load_field(held, address, 0)
    }

    /// Whether that many bytes of saved registers were left to take, and their address.
    fn take_saved(&mut self, list: Operand, area: SavedArguments, bytes: u32) -> (Operand, Operand) {
        let unaligned = self.load_field(Type::I32, list, area.offset_field);
        let offset = if area.aligns_pairs { self.round_up(Type::I32, unaligned, bytes) } else { unaligned };
        let after = self.compute(G_ADD, Type::I32, &[offset, i64::from(bytes).into()]);
        let inputs = [Condition::SignedLessOrEqual.into(), after, area.end.into()];
        let is_left = self.convert(G_ICMP, Type::I32, Type::I1, &inputs);
        let next = self.compute(G_SELECT, Type::I32, &[is_left, after, offset]);
        self.store_field(Type::I32, list, area.offset_field, next);
        let base = self.load_field(self.pointer, list, area.base_field);
        let distance = self.resize(G_SEXT, Type::I32, self.pointer, offset);
        (is_left, self.compute(G_ADD, self.pointer, &[base, distance]))
    }

    /// Rounds a multiple of the word's size up to one of `bytes`.
    fn round_up(&mut self, ty: Type, number: Operand, bytes: u32) -> Operand {
        if bytes == self.pointer.bytes() {
            return number;
        }
        let raised = self.compute(G_ADD, ty, &[number, i64::from(bytes - 1).into()]);
        self.compute(G_AND, ty, &[raised, (-i64::from(bytes)).into()])
    }

    fn load_field(&mut self, ty: Type, object: Operand, offset: i64) -> Operand {
        let value = self.compute(G_LOAD, ty, &Address::at(object, offset).operands());
        self.newest().alignment_log2 = 2;
        value
    }

    fn store_field(&mut self, ty: Type, object: Operand, offset: i64, value: Operand) {
        let store = self.effect(G_STORE, ty, &Address::at(object, offset).operands());
        store.push_input(value);
        store.alignment_log2 = 2;
    }
}
