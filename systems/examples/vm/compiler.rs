//! The tier that speculates: a variable that has held only integers is an `I32`, and guards keep it one.

use clew_systems::Error;
use clew_systems::builder::{
    BinaryOperator, Block, Cast, Condition, Constant, FunctionBuilder, Module, ModuleBuilder, Overflowing, Signature,
    Type, Value, Variable,
};

use crate::heap::{PAIR, Word};
use crate::syntax::{Expression, Function, Instruction, Operand, Operator, Slot};

/// Any value of the language. The collector is told of each, and ignores the integers among them.
const WORD: Type = Type::MANAGED;

struct Compiler<'module> {
    body: FunctionBuilder<'module>,
    /// The function's index in the program.
    index: usize,
    holds_integers: &'module [bool],
    variables: Vec<Variable>,
    /// The instruction being compiled, and the state from which the interpreter would run it.
    counter: usize,
    state: Vec<Value>,
}

/// It has a prefix, so as not to be taken for a routine of the runtime.
pub fn symbol(function: &Function) -> String {
    format!("script.{}", function.name)
}

pub fn compile(file: &str, index: usize, function: &Function, holds_integers: &[bool]) -> Result<Module, Error> {
    let mut module = ModuleBuilder::new(file);
    let source = module.source_file(file);
    let global = module.function(&symbol(function), &Signature::new(WORD, &[WORD, WORD]));
    let mut body = module.define(global);
    body.describe(&function.name, source, function.line);
    let declare =
        |(name, &is_integer): (&String, _)| body.named_variable(name, if is_integer { Type::I32 } else { WORD });
    let variables = function.variables.iter().zip(holds_integers).map(declare).collect();
    let blocks: Vec<Block> = function.code.iter().map(|_| body.new_block()).collect();

    let mut compiler = Compiler { body, index, holds_integers, variables, counter: 0, state: Vec::new() };
    compiler.take_parameters();
    compiler.body.jump(blocks[0]);
    for (counter, (instruction, line)) in function.code.iter().enumerate() {
        compiler.body.switch_to(blocks[counter]);
        compiler.body.set_position(*line, 0);
        let variables = compiler.variables.iter().map(|&variable| compiler.body.get(variable)).collect();
        compiler.set_state(counter, variables);
        compiler.instruction(instruction, &blocks);
    }
    module.finish()
}

impl Compiler<'_> {
    fn take_parameters(&mut self) {
        let parameters = [0, 1].map(|index| self.body.parameter(index));
        self.set_state(0, parameters.into());
        for slot in 0..self.variables.len() {
            let initial = parameters.get(slot).copied().unwrap_or_else(|| self.body.integer(Type::I32, 0));
            self.assign(slot, initial);
        }
    }

    fn set_state(&mut self, counter: usize, variables: Vec<Value>) {
        self.counter = counter;
        self.state = [vec![self.body.integer(Type::I64, self.index as u64)], variables].concat();
    }

    /// Leaves for the interpreter, at the start of this instruction, unless the two values compare so.
    fn guard(&mut self, left: Value, condition: Condition, right: u64) {
        let holds = self.compare(left, condition, right);
        self.body.guard(holds, self.counter as u64, &self.state);
    }

    fn instruction(&mut self, instruction: &Instruction, blocks: &[Block]) {
        match *instruction {
            Instruction::Assign(slot, ref expression) => {
                let value = self.expression(expression, self.holds_integers[slot]);
                self.assign(slot, value);
                self.body.jump(blocks[self.counter + 1]);
            }
            Instruction::JumpUnless(test, target) => {
                let mut test = self.operand(test);
                if self.body.type_of(test) == WORD {
                    // Only nil and 0 have no bit set but the tag.
                    let bits = self.body.cast(Cast::PointerToInteger, test, Type::I64);
                    test = self.with_constant(BinaryOperator::And, bits, !Word::INTEGER_TAG as u64);
                }
                let holds = self.compare(test, Condition::NotEqual, 0);
                self.body.branch(holds, blocks[self.counter + 1], blocks[target]);
            }
            Instruction::Jump(target) => self.body.jump(blocks[target]),
            Instruction::Return(result) => {
                let result = self.word(result);
                self.body.return_value(result);
            }
        }
    }

    fn expression(&mut self, expression: &Expression, expects_integer: bool) -> Value {
        match *expression {
            Expression::Copy(operand) => self.operand(operand),
            Expression::Arithmetic(operator, left, right) if expects_integer => {
                let [left, right] = [left, right].map(|operand| {
                    let value = self.operand(operand);
                    self.unboxed(value)
                });
                let operator = match operator {
                    Operator::Add => Overflowing::SignedAdd,
                    Operator::Subtract => Overflowing::SignedSubtract,
                    Operator::Multiply => Overflowing::SignedMultiply,
                };
                let (result, overflowed) = self.body.overflowing(operator, left, right);
                self.guard(overflowed, Condition::Equal, 0);
                result
            }
            Expression::Arithmetic(operator, left, right) => {
                let operator = self.body.integer(Type::I32, operator as u32);
                self.call_runtime("arithmetic", Some(operator), [left, right])
            }
            Expression::Pair(head, tail) => self.call_runtime("pair", None, [head, tail]),
            Expression::Head(list) => self.field(list, 1),
            Expression::Tail(list) => self.field(list, 2),
            Expression::Call(callee, first, second) => {
                let callee = self.body.integer(Type::I64, callee as u64);
                self.call_runtime("call", Some(callee), [first, second])
            }
        }
    }

    /// The collector may run during it, and the builder sees to it that every managed value is found and updated.
    fn call_runtime(&mut self, name: &str, first: Option<Value>, operands: [Operand; 2]) -> Value {
        let arguments: Vec<Value> = first.into_iter().chain(operands.map(|operand| self.word(operand))).collect();
        let parameters: Vec<Type> = arguments.iter().map(|&argument| self.body.type_of(argument)).collect();
        let routine = self.body.module().function(name, &Signature::new(WORD, &parameters));
        self.body.call(routine, &arguments)
    }

    fn field(&mut self, list: Operand, index: i64) -> Value {
        let list = self.word(list);
        let bits = self.body.cast(Cast::PointerToInteger, list, Type::I64);
        let tag = self.with_constant(BinaryOperator::And, bits, Word::INTEGER_TAG as u64);
        self.guard(tag, Condition::Equal, 0);
        self.guard(bits, Condition::NotEqual, Word::NIL.0 as u64);
        let kind = self.body.load(Type::I64, list);
        self.guard(kind, Condition::Equal, PAIR as u64);
        let address = self.body.offset(list, 8 * index);
        self.body.load(WORD, address)
    }

    /// If the value isn't the integer that the variable expects, the interpreter runs this instruction again. The
    /// language has no side effects, so that is safe after a call too.
    fn assign(&mut self, slot: Slot, value: Value) {
        let value = if self.holds_integers[slot] { self.unboxed(value) } else { self.boxed(value) };
        self.body.set(self.variables[slot], value);
    }

    fn operand(&mut self, operand: Operand) -> Value {
        match operand {
            Operand::Nil => self.body.constant(Constant::zero(WORD)),
            Operand::Integer(integer) => self.body.integer(Type::I32, integer),
            Operand::Variable(slot) => self.body.get(self.variables[slot]),
        }
    }

    fn word(&mut self, operand: Operand) -> Value {
        let value = self.operand(operand);
        self.boxed(value)
    }

    fn boxed(&mut self, value: Value) -> Value {
        if self.body.type_of(value) == WORD {
            return value;
        }
        let wide = self.body.cast(Cast::ZeroExtend, value, Type::I64);
        let raised = self.with_constant(BinaryOperator::ShiftLeft, wide, 32);
        let tagged = self.with_constant(BinaryOperator::Or, raised, Word::INTEGER_TAG as u64);
        self.body.cast(Cast::IntegerToPointer, tagged, WORD)
    }

    fn unboxed(&mut self, value: Value) -> Value {
        if self.body.type_of(value) == Type::I32 {
            return value;
        }
        let bits = self.body.cast(Cast::PointerToInteger, value, Type::I64);
        let tag = self.with_constant(BinaryOperator::And, bits, Word::INTEGER_TAG as u64);
        self.guard(tag, Condition::NotEqual, 0);
        let lowered = self.with_constant(BinaryOperator::LogicalShiftRight, bits, 32);
        self.body.cast(Cast::Truncate, lowered, Type::I32)
    }

    fn with_constant(&mut self, operator: BinaryOperator, left: Value, right: u64) -> Value {
        let right = self.body.integer(self.body.type_of(left), right);
        self.body.binary(operator, left, right)
    }

    fn compare(&mut self, left: Value, condition: Condition, right: u64) -> Value {
        let right = self.body.integer(self.body.type_of(left), right);
        self.body.compare(condition, left, right)
    }
}
