//! Makes a call of C's `sqrt` the instruction, and keeps the call for a negative number, when it must set `errno`.

use clew_engine::generic::*;
use clew_engine::{Block, Condition, Entity, Instruction, Operand, Position, Type};
use rustc_hash::FxHashMap;

use super::Translator;

impl Translator<'_, '_> {
    /// Whether the target can do the work of a call to the library's function for that type.
    pub(super) fn can_expand_square_root(&self, call: &Instruction, ty: Type) -> bool {
        let has_type = |operand: &Operand| operand.value().is_some_and(|value| self.function.type_of(value) == ty);
        !self.subtarget.prefers_size
            && matches!(call.operands(), [result, _signature, _callee, argument] if has_type(result) && has_type(argument))
            && self.subtarget.target.supports(G_FSQRT, ty, ty, self.subtarget)
    }

    /// It goes from last to first, so that no instruction moves twice.
    pub(super) fn expand_square_roots(&mut self) {
        let mut last_parts = FxHashMap::default();
        while let Some(root) = self.square_roots.pop() {
            let call = self.function.producer(root).map(|(call, _)| call).filter(|&call| self.function.is_call(call));
            if let Some((block, rest)) = call.and_then(|call| self.expand_square_root(call)) {
                last_parts.entry(block).or_insert(rest);
            }
        }
        if !last_parts.is_empty() {
            self.follow_splits(&last_parts);
        }
    }

    /// Returns the block that the test now ends, and the one that has what followed the call.
    fn expand_square_root(&mut self, call: Entity) -> Option<(Block, Block)> {
        let function = &mut *self.function;
        if function.deopt_state(call).is_some() || function.call_site(call)?.landing_pad.is_some() {
            return None;
        }
        let mut fallback = function.instruction(call).clone();
        let (root, number, ty) = (fallback.result(0), fallback.input(2), function.type_of(fallback.value()?));
        let (head, location) = (function.block_of(call), function.location(call));
        let rest = function.split_block(function.next(call)?);
        let (quick, slow) = (function.new_block(Some(head), 1.0), function.new_block(None, 0.0));
        function.move_to(call, Position::End(slow));
        function.insert(Position::Start(rest), Instruction::new(G_PARAMETERS, &[root], &[]), location);
        let called = function.new_value(ty).into();
        fallback.operands_mut()[0] = called;
        function.replace_equivalent(call, fallback);

        let mut builder = function.builder(Position::End(head), location);
        let is_in_range = builder.compare(Condition::OrderedGreaterOrEqual, ty, number, 0.into());
        builder.emit(Instruction::new(G_BRCOND, &[], &[is_in_range, quick.into()]).with_type(Type::I1));
        builder.effect(G_BR, &[slow.into()]);
        builder.continue_in(quick);
        let computed = builder.compute(G_FSQRT, ty, &[number]);
        builder.effect(G_BR, &[rest.into(), computed]);
        builder.continue_in(slow);
        builder.effect(G_BR, &[rest.into(), called]);
        Some((head, rest))
    }
}
