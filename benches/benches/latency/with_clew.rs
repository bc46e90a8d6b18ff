//! Clew's builder and JIT.

use clew_systems::Jit;
use clew_systems::builder::{BinaryOperator, Condition, FunctionBuilder, ModuleBuilder, Signature, Type, Value};
use clew_systems::jit::Code;

use crate::Contender;
use crate::program::{Entry, Step, VARIABLES};

pub struct Clew {
    jit: Jit,
    codes: Vec<Code>,
}

impl Contender for Clew {
    const NAME: &str = "clew";

    fn new() -> Self {
        Self { jit: Jit::new().expect("the host has a JIT"), codes: Vec::new() }
    }

    fn compile(&mut self, name: &str, steps: &[Step]) -> Entry {
        let mut module = ModuleBuilder::new("latency");
        let function = module.function(name, &Signature::new(Type::I64, &[Type::I64, Type::POINTER]));
        let mut body = module.define(function);
        let result = if steps.is_empty() { body.integer(Type::I64, 42) } else { build_loop(&mut body, steps) };
        body.return_value(result);
        self.codes.push(module.finish().and_then(|module| self.jit.add(module)).expect("the function is right"));
        // SAFETY: that is its signature, and it reads only the memory that it is given.
        unsafe { self.jit.function(name) }.expect("it was just added")
    }

    fn free_all(&mut self) {
        self.codes.drain(..).rev().for_each(|code| self.jit.free(code));
    }
}

fn build_loop(body: &mut FunctionBuilder, steps: &[Step]) -> Value {
    let variables = [(); VARIABLES].map(|()| body.variable(Type::I64));
    for (&variable, initial) in variables.iter().zip(1..) {
        let initial = body.integer(Type::I64, initial);
        body.set(variable, initial);
    }
    let (rounds, count, memory) = (body.variable(Type::I64), body.parameter(0), body.parameter(1));
    body.set(rounds, count);
    let [again, done] = [body.new_block(), body.new_block()];
    body.jump(again);
    body.switch_to(again);
    let apply = |body: &mut FunctionBuilder, operator, [to, left, right]: [usize; 3]| {
        let [left, right] = [left, right].map(|index| body.get(variables[index]));
        let result = body.binary(operator, left, right);
        body.set(variables[to], result);
    };
    for &step in steps {
        match step {
            Step::Add(operands) => apply(body, BinaryOperator::Add, operands),
            Step::Multiply(operands) => apply(body, BinaryOperator::Multiply, operands),
            Step::Xor(operands) => apply(body, BinaryOperator::Xor, operands),
            Step::AddLoaded(to, offset) => {
                let address = body.offset(memory, offset.into());
                let [old, loaded] = [body.get(variables[to]), body.load(Type::I64, address)];
                let sum = body.add(old, loaded);
                body.set(variables[to], sum);
            }
            Step::SubtractIfLess([to, left, right]) => {
                let [first, second] = [left, right].map(|index| body.get(variables[index]));
                let is_less = body.compare(Condition::SignedLess, first, second);
                let [then, after] = [body.new_block(), body.new_block()];
                body.branch(is_less, then, after);
                body.switch_to(then);
                apply(body, BinaryOperator::Subtract, [to, to, left]);
                body.jump(after);
                body.switch_to(after);
            }
        }
    }
    let [old, one, zero] = [body.get(rounds), body.integer(Type::I64, 1), body.integer(Type::I64, 0)];
    let left = body.subtract(old, one);
    body.set(rounds, left);
    let goes_on = body.compare(Condition::NotEqual, left, zero);
    body.branch(goes_on, again, done);
    body.switch_to(done);
    let values = variables.map(|variable| body.get(variable));
    values[1..].iter().fold(values[0], |all, &value| body.binary(BinaryOperator::Xor, all, value))
}
