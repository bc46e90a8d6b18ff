//! The language: each line is one statement, which becomes one instruction.

/// An index among a function's variables. The first two are its parameters.
pub type Slot = usize;

pub struct Function {
    pub name: String,
    pub line: u32,
    pub variables: Vec<String>,
    /// Each with its line.
    pub code: Vec<(Instruction, u32)>,
}

#[derive(Clone)]
pub enum Instruction {
    Assign(Slot, Expression),
    /// Goes to that instruction if the operand is 0 or nil.
    JumpUnless(Operand, usize),
    Jump(usize),
    Return(Operand),
}

#[derive(Clone)]
pub enum Expression {
    Copy(Operand),
    Arithmetic(Operator, Operand, Operand),
    Pair(Operand, Operand),
    Head(Operand),
    Tail(Operand),
    /// Of the function at an index.
    Call(usize, Operand, Operand),
}

#[derive(Clone, Copy)]
pub enum Operand {
    Nil,
    Integer(i32),
    Variable(Slot),
}

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
}

pub fn parse(text: &str) -> Result<Vec<Function>, String> {
    let lines: Vec<Vec<&str>> = text.lines().map(|line| line.split_whitespace().collect()).collect();
    let names: Vec<&str> =
        lines.iter().filter_map(|words| words.strip_prefix(&["function"])?.first().copied()).collect();
    let mut functions: Vec<Function> = Vec::new();
    // The test of each loop that has not ended.
    let mut loops = Vec::new();
    for (words, line) in lines.iter().zip(1..) {
        match (&words[..], functions.last_mut()) {
            ([] | ["#", ..], _) => {}
            (["function", name, parameters @ ..], _) if parameters.len() <= 2 => {
                let mut variables: Vec<String> = parameters.iter().map(|&name| name.into()).collect();
                variables.resize(2, "_".into());
                functions.push(Function { name: (*name).into(), line, variables, code: Vec::new() });
            }
            (_, Some(function)) => {
                let instruction = function.statement(words, &names, &mut loops);
                function.code.push((instruction.ok_or(format!("line {line} is no statement"))?, line));
            }
            (_, None) => return Err(format!("line {line} is in no function")),
        }
    }
    Ok(functions)
}

impl Function {
    fn statement(&mut self, words: &[&str], functions: &[&str], loops: &mut Vec<usize>) -> Option<Instruction> {
        Some(match *words {
            ["while", condition] => {
                loops.push(self.code.len());
                Instruction::JumpUnless(self.operand(condition), 0)
            }
            ["end"] if let Some(test) = loops.pop() => {
                let after = self.code.len() + 1;
                if let (Instruction::JumpUnless(_, target), _) = &mut self.code[test] {
                    *target = after;
                }
                Instruction::Jump(test)
            }
            ["end"] => Instruction::Return(Operand::Nil),
            ["return", result] => Instruction::Return(self.operand(result)),
            [name, "=", ref rest @ ..] => Instruction::Assign(self.slot(name), self.expression(rest, functions)?),
            _ => return None,
        })
    }

    fn expression(&mut self, words: &[&str], functions: &[&str]) -> Option<Expression> {
        let mut operand = |index: usize| words.get(index).map_or(Operand::Nil, |word| self.operand(word));
        Some(match *words {
            [_] => Expression::Copy(operand(0)),
            [_, "+", _] => Expression::Arithmetic(Operator::Add, operand(0), operand(2)),
            [_, "-", _] => Expression::Arithmetic(Operator::Subtract, operand(0), operand(2)),
            [_, "*", _] => Expression::Arithmetic(Operator::Multiply, operand(0), operand(2)),
            ["pair", _, _] => Expression::Pair(operand(1), operand(2)),
            ["head", _] => Expression::Head(operand(1)),
            ["tail", _] => Expression::Tail(operand(1)),
            ["call", name, ..] if words.len() <= 4 => {
                Expression::Call(functions.iter().position(|&known| known == name)?, operand(2), operand(3))
            }
            _ => return None,
        })
    }

    fn operand(&mut self, word: &str) -> Operand {
        match word.parse() {
            Ok(integer) => Operand::Integer(integer),
            Err(_) if word == "nil" => Operand::Nil,
            Err(_) => Operand::Variable(self.slot(word)),
        }
    }

    fn slot(&mut self, name: &str) -> Slot {
        self.variables.iter().position(|known| known == name).unwrap_or_else(|| {
            self.variables.push(name.into());
            self.variables.len() - 1
        })
    }
}
