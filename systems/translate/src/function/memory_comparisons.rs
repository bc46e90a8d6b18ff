//! Makes a call of C's `memcmp` or `bcmp` on a few bytes the loads and comparisons that it would do.

use clew_engine::generic::*;
use clew_engine::{Builder, Condition, Entity, Instruction, Operand, Type, Value};

use clew_module::Module;

use super::Translator;

/// How many words are compared at most, and how many where size matters.
const MAX_WORDS: u32 = 4;
const MAX_WORDS_FOR_SIZE: u32 = 2;

impl Translator<'_, '_> {
    /// Whether a call has the library function's types, and a size that is short enough.
    pub(super) fn can_expand_comparison(&self, call: &Instruction) -> bool {
        let &[Operand::Value(result), _signature, _callee, left, right, Operand::Immediate(size)] = call.operands()
        else {
            return false;
        };
        let words = if self.subtarget.prefers_size { MAX_WORDS_FOR_SIZE } else { MAX_WORDS };
        let is_pointer =
            |operand: Operand| operand.value().is_none_or(|value| self.function.type_of(value) == self.pointer);
        self.subtarget.machine.allows_unaligned_access
            && self.function.type_of(result) == Type::I32
            && [left, right].into_iter().all(is_pointer)
            && (1..=i64::from(words * self.pointer.bytes())).contains(&size)
    }

    /// It waits for the end of the body, when it is known what each result is for.
    pub(super) fn expand_memory_comparisons(&mut self) {
        while let Some(result) = self.memory_comparisons.pop() {
            self.expand_memory_comparison(result);
        }
    }

    fn expand_memory_comparison(&mut self, result: Operand) -> Option<()> {
        let function = &mut *self.function;
        let (call, instruction) = function.producer(result)?;
        if function.deopt_state(call).is_some() || function.call_site(call)?.landing_pad.is_some() {
            return None;
        }
        let (result, size) = (result.value()?, instruction.input(4).immediate()? as u32);
        let sides = [instruction.input(2), instruction.input(3)];
        let ty = Type::integer(8 << size.min(self.pointer.bytes()).ilog2());
        match self.equality_tests(result) {
            Some(tests) => {
                let compared = differences(&mut self.function.before(call), &self.definition.module, sides, size, ty);
                for (test, condition) in tests {
                    let results = self.function.instruction(test).results();
                    let direct = Instruction::new(G_ICMP, results, &[condition.into(), compared[0], compared[1]]);
                    self.function.replace_equivalent(test, direct.with_type(ty));
                }
            }
            // The first byte counts most. Any number of the right sign will do.
            None if size == ty.bytes() && size > 1 => {
                let mut builder = self.function.before(call);
                let numbers = sides.map(|side| {
                    let bytes = builder.load(ty, Address::at(side, 0), 0);
                    builder.compute(G_BSWAP, ty, &[bytes])
                });
                let order = builder.convert(G_UCMP, ty, Type::I32, &numbers);
                self.function.replace_value(result, order);
            }
            None => return None,
        }
        self.function.erase(call);
        Some(())
    }

    /// The users of a result, with their conditions, if all only ask whether it is zero.
    fn equality_tests(&self, result: Value) -> Option<Vec<(Entity, Condition)>> {
        let as_test = |(user, _)| {
            let test = self.function.instruction(user);
            let condition = test.input(0).condition().filter(|condition| condition.is_equality())?;
            (test.opcode == G_ICMP && test.input(2) == Operand::Immediate(0)).then_some((user, condition))
        };
        self.function.users(result).map(as_test).collect()
    }
}

/// Two numbers of type `ty` that are equal if the bytes are. The last load may overlap the one before.
fn differences(builder: &mut Builder, module: &Module, sides: [Operand; 2], size: u32, ty: Type) -> [Operand; 2] {
    let load_both = |builder: &mut Builder, offset: u32| {
        let addresses = sides.map(|side| Address::at(side, offset.into()));
        addresses.map(|address| module.constant_at(address, ty).unwrap_or_else(|| builder.load(ty, address, 0)))
    };
    let first = load_both(builder, 0);
    if size == ty.bytes() {
        return first;
    }
    let mut all = builder.compute(G_XOR, ty, &first);
    for index in 1..size.div_ceil(ty.bytes()) {
        let words = load_both(builder, (index * ty.bytes()).min(size - ty.bytes()));
        let difference = builder.compute(G_XOR, ty, &words);
        all = builder.compute(G_OR, ty, &[all, difference]);
    }
    [all, 0.into()]
}
