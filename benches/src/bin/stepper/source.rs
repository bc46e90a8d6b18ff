//! Generates a C program from a seed, with work for each pass of the optimiser: small functions to inline, structs and
//! pointers to promote, flags to thread, and loops with invariants and induction variables.
//!
//! Variables have at most 32 bits, so that no store tears one. Only loop counters are signed, so nothing overflows.

use std::fmt::Write;

use fastrand::Rng;

use crate::Case;
use crate::program::LAST_TICK;
use crate::values::WORD;

const FUNCTIONS: usize = 5;
const MAX_DEPTH: u32 = 3;

const SUBJECT_MACROS: &str = "#define TICK(number) tick = number
#define HOLDS(cell, value)
#define UNWRITTEN(cell)
";
const ORACLE_MACROS: &str = r#"int printf(const char *, ...);
#define TICK(number) printf("tick %d\n", number)
#define HOLDS(cell, value) printf("bits %d %x\n", cell, value)
#define UNWRITTEN(cell) printf("anything %d\n", cell)
"#;
const GLOBALS: &str = "volatile int tick;
unsigned word = 305419896, table[8] = {7, 99, 4242, 0, 123456789, 5, 1, 3141592653};
struct { unsigned first, second, third; } rows[4] = {{1, 2, 3}, {40, 50, 60}, {700, 800, 900}};
";

struct Generator {
    random: Rng,
    text: String,
    /// Whether every variable stays in the frame, where it has garbage until it is written.
    keeps_frame: bool,
    cells: usize,
    ticks: u32,
    /// Those that are in scope and have been assigned.
    variables: Vec<Variable>,
    function: usize,
    /// Bounds the length of a run.
    calls_left: u32,
}

#[derive(Clone)]
struct Variable {
    cell: usize,
    /// How the source names it.
    place: String,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Plain,
    /// Its address may be passed on.
    Lent,
    Counter,
}

pub fn program(seed: u32, keeps_frame: bool) -> Case {
    let mut generator = Generator {
        random: Rng::with_seed(seed.into()),
        text: GLOBALS.to_owned(),
        keeps_frame,
        cells: 0,
        ticks: 0,
        variables: Vec::new(),
        function: 0,
        calls_left: 0,
    };
    generator.main();
    (0..FUNCTIONS).for_each(|index| generator.function(index));
    generator.line("void end_of_code(void) {}");
    let [subject, oracle] = [SUBJECT_MACROS, ORACLE_MACROS].map(|macros| [macros, &generator.text].concat());
    Case { extension: "c", subject, oracle, cells: vec![WORD; generator.cells], has_atomics: false }
}

impl Generator {
    fn line(&mut self, line: &str) {
        _ = writeln!(self.text, "{line}");
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    fn pick<Item: Clone>(&mut self, items: &[Item]) -> Item {
        items[self.random.usize(..items.len())].clone()
    }

    fn main(&mut self) {
        for index in 0..FUNCTIONS {
            let attribute = self.pick(&["", "", "__attribute__((always_inline))", "__attribute__((noinline))"]);
            self.line(&format!("{attribute} unsigned f{index}(unsigned, unsigned, unsigned *, int);"));
        }
        self.line("int main(void) {");
        self.open_scope();
        (0..3).for_each(|callee| self.call(callee));
        self.line(&format!("TICK({LAST_TICK}); return 0; }}"));
    }

    /// A function gets two numbers, a pointer to a variable, and for the oracle that variable's cell.
    fn function(&mut self, index: usize) {
        (self.function, self.calls_left, self.variables) = (index, 2, Vec::new());
        let [first, second] = [(); 2].map(|()| self.new_cell());
        self.line(&format!("unsigned f{index}(unsigned v{first}, unsigned v{second}, unsigned *lent, int cell) {{"));
        for cell in [first, second] {
            self.begin_life(Variable { cell, place: format!("v{cell}"), kind: Kind::Plain });
            self.line(&format!("HOLDS({cell}, v{cell});"));
        }
        self.open_scope();
        let count = self.random.u32(1..3 * (FUNCTIONS - index) as u32);
        (0..count).for_each(|_| self.statement(0));
        let result = self.expression(2);
        self.line(&format!("return {result}; }}"));
    }

    fn new_cell(&mut self) -> usize {
        self.cells += 1;
        self.cells - 1
    }

    fn begin_life(&mut self, variable: Variable) {
        if self.keeps_frame || variable.kind == Kind::Lent {
            self.line(&format!("UNWRITTEN({});", variable.cell));
        }
        self.variables.push(variable);
    }

    /// Declares and assigns the variables of a block, with no tick or call before the last has a value.
    fn open_scope(&mut self) {
        let kinds = [self.pick(&[Kind::Plain, Kind::Lent]), Kind::Lent, Kind::Plain];
        let count = if self.variables.len() > 2 { self.random.usize(..2) } else { kinds.len() };
        for &kind in &kinds[..count] {
            let (cell, value) = (self.new_cell(), self.expression(1));
            let ty =
                if kind == Kind::Plain { self.pick(&["unsigned", "unsigned", "unsigned short"]) } else { "unsigned" };
            self.begin_life(Variable { cell, place: format!("v{cell}"), kind });
            self.line(&format!("{ty} v{cell} = {value}; HOLDS({cell}, v{cell});"));
        }
        if self.one_in(4) {
            let ([first, second], [one, other]) =
                ([(); 2].map(|()| self.new_cell()), [(); 2].map(|()| self.expression(1)));
            self.line(&format!("struct {{ unsigned v{first}, v{second}; }} s{first} = {{{one}, {other}}};"));
            for cell in [first, second] {
                self.begin_life(Variable { cell, place: format!("s{first}.v{cell}"), kind: Kind::Plain });
                self.line(&format!("HOLDS({cell}, s{first}.v{cell});"));
            }
        }
    }

    fn block(&mut self, depth: u32) {
        let visible = self.variables.len();
        self.line("{");
        if self.one_in(2) {
            self.open_scope();
        }
        for _ in 0..self.random.u32(1..4) {
            self.statement(depth + 1);
        }
        self.line("}");
        self.variables.truncate(visible);
    }

    fn statement(&mut self, depth: u32) {
        match self.random.u32(..if depth < MAX_DEPTH { 24 } else { 16 }) {
            0..6 => {
                let value = self.expression(2);
                self.assign(&value);
            }
            6..10 => self.tick(),
            10 | 11 => {
                let (place, value) = (self.memory(), self.expression(1));
                self.line(&format!("{place} = {value};"));
            }
            12 => {
                let value = self.expression(1);
                self.line(&format!("*lent += {value}; HOLDS(cell, *lent);"));
            }
            13..16 if self.calls_left > 0 && self.function + 1 < FUNCTIONS => {
                self.calls_left -= 1;
                let callee = self.random.usize(self.function + 1..FUNCTIONS);
                self.call(callee);
            }
            13..19 => self.choice(depth),
            19 => self.flag(depth),
            20 => {
                let (condition, result) = (self.condition(), self.expression(1));
                self.line(&format!("if ({condition} && word % 4 == 1) return {result};"));
            }
            _ => self.repetition(depth),
        }
    }

    fn tick(&mut self) {
        self.ticks += 1;
        self.line(&format!("TICK({});", self.ticks));
    }

    fn assign(&mut self, value: &str) -> Variable {
        let free: Vec<Variable> = self.variables.iter().filter(|own| own.kind != Kind::Counter).cloned().collect();
        let variable = self.pick(&free);
        self.set(&variable, value);
        variable
    }

    fn set(&mut self, Variable { cell, place, .. }: &Variable, value: &str) {
        self.line(&format!("{place} = {value}; HOLDS({cell}, {place});"));
    }

    fn call(&mut self, callee: usize) {
        let lendable: Vec<Variable> = self.variables.iter().filter(|own| own.kind == Kind::Lent).cloned().collect();
        let (Variable { cell, place, .. }, first, second) = (self.pick(&lendable), self.expression(1), self.operand());
        self.assign(&format!("f{callee}({first}, {second}, &{place}, {cell})"));
    }

    fn choice(&mut self, depth: u32) {
        let condition = self.condition();
        self.line(&format!("if ({condition})"));
        self.block(depth);
        if self.one_in(2) {
            self.line("else");
            self.block(depth);
        }
    }

    /// A variable that one branch sets and the next tests.
    fn flag(&mut self, depth: u32) {
        let (flag, condition) = (self.assign("0"), self.condition());
        self.line(&format!("if ({condition}) {{"));
        self.block(depth);
        self.set(&flag, "1");
        self.line("}");
        let value = self.expression(1);
        self.assign(&value);
        self.line(&format!("if ({})", flag.place));
        self.block(depth);
    }

    fn repetition(&mut self, depth: u32) {
        let (cell, limit) = (self.new_cell(), self.random.u32(1..4));
        self.line("{");
        self.begin_life(Variable { cell, place: format!("v{cell}"), kind: Kind::Counter });
        self.line(&format!("int v{cell} = 0; HOLDS({cell}, 0);"));
        self.line(&format!("while (v{cell} < {limit} + (int) (word & 1)) {{"));
        self.block(depth);
        if self.one_in(3) {
            let condition = self.condition();
            self.line(&format!("if ({condition}) break;"));
        }
        self.line(&format!("v{cell}++; HOLDS({cell}, v{cell}); }} }}"));
        self.variables.pop();
    }

    fn condition(&mut self) -> String {
        let (left, right, sign) = (self.expression(1), self.operand(), self.pick(&["<", ">=", "==", "!=", "&"]));
        match self.pick(&["", "", "&&", "||"]) {
            "" => format!("({left} {sign} {right})"),
            joint => format!("({left} {sign} {right} {joint} {})", self.condition()),
        }
    }

    fn expression(&mut self, depth: u32) -> String {
        if depth == 0 || self.one_in(4) {
            return self.operand();
        }
        let (left, right) = (self.expression(depth - 1), self.expression(depth - 1));
        match self.pick(&["+", "+", "-", "*", "^", "&", "|", ">>", "/", "?"]) {
            ">>" => format!("({left} >> {right} % 32)"),
            "/" => format!("({left} / ({right} | 1))"),
            "?" => format!("({left} & 1 ? {right} : {})", self.operand()),
            sign => format!("({left} {sign} {right})"),
        }
    }

    fn operand(&mut self) -> String {
        match self.random.u32(..8) {
            2.. if !self.variables.is_empty() => format!("(unsigned) {}", self.pick(&self.variables.clone()).place),
            0 => self.memory(),
            _ => format!("{}u", self.pick(&[0, 1, 2, 5, 8, 255, 0x8000_0000_u32, 123_456_789])),
        }
    }

    fn memory(&mut self) -> String {
        let counter = self.variables.iter().rfind(|own| own.kind == Kind::Counter).map(|own| own.place.clone());
        let index = counter.unwrap_or_else(|| self.random.u32(..4).to_string());
        self.pick(&[
            "word".to_owned(),
            "table[5]".to_owned(),
            format!("table[{index}]"),
            format!("rows[{index}].second"),
        ])
    }
}
