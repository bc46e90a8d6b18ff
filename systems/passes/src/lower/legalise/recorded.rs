//! The values that a stack map records. It has one location for each, so one that no register holds goes to the frame.

use clew_engine::{Entity, Function, Instruction, Operand, Recorded, Type};
use rustc_hash::FxHashMap;

use super::Legaliser;

impl<'emit> Legaliser<'emit, '_> {
    #[inline]
    pub(super) fn recorded_values_fit(&self, function: &Function, entity: Entity, call: &Instruction) -> bool {
        function.deopt_state(entity).is_none_or(|state| {
            let mut values = state.values.iter().zip(&call.inputs()[state.first_input(call)..]);
            values.all(|(&recorded, &operand)| self.type_to_store(recorded, operand).is_none())
        })
    }

    /// Stores those of a call's last `inputs` that need it, and names their frame objects instead.
    pub(super) fn store_recorded_values(&'emit self, entity: Entity, inputs: &mut [Operand]) {
        let Some(mut kinds) = self.function().deopt_state(entity).map(|state| state.values.clone()) else { return };
        let first = inputs.len() - kinds.len();
        let mut counts = FxHashMap::<u32, u32>::default();
        for (recorded, operand) in kinds.iter_mut().zip(&mut inputs[first..]) {
            let Some(ty) = self.type_to_store(*recorded, *operand) else { continue };
            let count = counts.entry(ty.bytes()).or_default();
            *count += 1;
            // An object is read only during its call, so all calls share them.
            let key = (ty.bytes(), *count);
            let place = *self.recorded_objects.borrow_mut().entry(key).or_insert_with(|| self.temporary(ty.bytes()));
            self.store(place, self.term(ty, *operand));
            recorded.is_stored = true;
            *operand = place.address.base;
        }
        let values: Vec<_> = kinds.into_iter().zip(inputs[first..].iter().copied()).collect();
        self.edit().record_values(entity, &values);
    }

    /// `None` if a register holds the value, or the map can state it as a constant.
    fn type_to_store(&self, recorded: Recorded, operand: Operand) -> Option<Type> {
        let ty = recorded.value_type().filter(|&ty| !self.fits(ty))?;
        let is_number = matches!(operand, Operand::Immediate(_) | Operand::Undefined);
        (!is_number || ty.is_vector() || ty.bits() > 64).then_some(ty)
    }
}
