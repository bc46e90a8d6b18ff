//! Generates a program from a seed: a few functions, each of which calls only later ones.
//!
//! No operation is undefined, makes a NaN or depends on an address, so every target computes what the host does.

mod control;
mod operations;
mod variables;

use fastrand::Rng;
use variables::Variable;

use crate::program::{LAST_TICK, Node, Program};
use crate::values::{BOOLEAN, LONG, Type, Value, WORD};

const FUNCTIONS: usize = 4;

/// Common types are listed more than once.
const TYPES: [Type; 14] = {
    use Type::*;
    [WORD, WORD, WORD, WORD, LONG, LONG, LONG, Integer(8), Integer(16), Integer(128), BOOLEAN, Float, Double, Vector]
};

#[derive(Clone)]
struct Signature {
    name: String,
    result: Type,
    parameters: Vec<Type>,
}

/// A subprogram or lexical block, in one inlined instance.
#[derive(Clone, Copy, Default)]
struct Scope {
    node: Node,
    inlined_at: Option<Node>,
}

struct Generator {
    random: Rng,
    program: Program,
    /// The functions that the current one may call.
    callees: Vec<Signature>,
    /// How many more calls it may make, which bounds the length of a run.
    calls_left: u32,
    /// The name and result type of the current function.
    name: String,
    result: Type,
    /// The label of the current block.
    block: String,
    scope: Scope,
    /// The locals that dominate the current point, newest last.
    values: Vec<Value>,
    /// Those that are in scope.
    variables: Vec<Variable>,
    line: u32,
    ticks: u32,
}

pub fn program(seed: u32) -> Program {
    let mut random = Rng::with_seed(seed.into());
    let program = Program::new(if random.u32(..4) == 0 { 4 } else { 5 }, seed.is_multiple_of(2));
    let mut generator = Generator {
        random,
        program,
        callees: Vec::new(),
        calls_left: 0,
        name: String::new(),
        result: WORD,
        block: String::new(),
        scope: Scope::default(),
        values: Vec::new(),
        variables: Vec::new(),
        line: 0,
        ticks: 0,
    };
    generator.callees = (0..FUNCTIONS).map(|index| generator.signature(index)).collect();
    generator.main();
    while !generator.callees.is_empty() {
        let signature = generator.callees.remove(0);
        generator.function(&signature);
    }
    generator.program.finish()
}

impl Generator {
    fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    fn pick<Item: Clone>(&mut self, items: &[Item]) -> Item {
        items[self.random.usize(..items.len())].clone()
    }

    fn any_type(&mut self) -> Type {
        self.pick(&TYPES)
    }

    fn signature(&mut self, index: usize) -> Signature {
        let count = if self.one_in(4) { self.random.u32(7..12) } else { self.random.u32(1..5) };
        let parameters = (0..count).map(|_| self.any_type()).collect();
        Signature { name: format!("f{index}"), result: self.pick(&[WORD, WORD, LONG, Type::Double]), parameters }
    }

    fn main(&mut self) {
        self.begin(&Signature { name: "main".to_owned(), result: WORD, parameters: Vec::new() });
        for callee in self.callees.clone() {
            self.call(&callee, "call");
        }
        self.tick_as(LAST_TICK);
        self.emit("ret i32 0");
        self.program.line("}");
    }

    fn function(&mut self, signature: &Signature) {
        let parameters = self.begin(signature);
        self.calls_left = 1;
        self.declare_frame_variables(&parameters);
        let count = self.random.u32(2..8);
        self.declare_variables(count);
        let count = self.random.u32(3..16);
        self.statements(count, 0);
        self.leave();
        self.program.line("}");
    }

    /// Opens a function, and gives its parameters.
    fn begin(&mut self, signature: &Signature) -> Vec<Value> {
        let Signature { name, result, parameters } = signature;
        let parameters: Vec<Value> = parameters.iter().map(|&ty| Value { ty, text: self.program.name("%p") }).collect();
        let attributes = self.pick(&["nounwind", "nounwind", "optsize", "sspreq", r#""frame-pointer"="all""#]);
        let header = format!("define dso_local {result} @{name}({}) {attributes}", listed(&parameters));
        self.scope = Scope { node: self.subprogram(name), inlined_at: None };
        self.program.subject_line(&format!("{header} !dbg !{} {{", self.scope.node));
        self.program.oracle_line(&format!("{header} {{"));
        (self.result, self.values, self.variables) = (*result, parameters.clone(), Vec::new());
        self.name.clone_from(name);
        self.start_block("entry");
        parameters
    }

    fn subprogram(&mut self, name: &str) -> Node {
        self.line += 1;
        self.program.node(&format!(
            "distinct !DISubprogram(name: \"{name}\", scope: !1, file: !1, line: {}, type: !3, unit: !0, \
             flags: DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized)",
            self.line
        ))
    }

    fn start_block(&mut self, label: &str) {
        self.program.line(&format!("{label}:"));
        self.block = label.to_owned();
    }

    /// A location on a new line of the current scope.
    fn location(&mut self) -> Node {
        self.line += 1;
        let inlined_at = self.scope.inlined_at.map(|call| format!(", inlinedAt: !{call}")).unwrap_or_default();
        self.program
            .node(&format!("distinct !DILocation(line: {}, scope: !{}{inlined_at})", self.line, self.scope.node))
    }

    fn emit(&mut self, instruction: &str) {
        let location = self.location();
        self.program.subject_line(&format!("  {instruction}, !dbg !{location}"));
        self.program.oracle_line(&format!("  {instruction}"));
    }

    /// Emits an instruction with a result, which later ones may use.
    fn compute(&mut self, ty: Type, instruction: &str) -> Value {
        let value = Value { ty, text: self.program.name("%x") };
        self.emit(&format!("{} = {instruction}", value.text));
        self.values.push(value.clone());
        value
    }

    fn tick(&mut self) {
        self.ticks += 1;
        self.tick_as(self.ticks);
    }

    fn tick_as(&mut self, number: u32) {
        self.emit(&format!("store volatile i32 {number}, ptr @tick, align 4"));
        self.program.print("tick", number as usize);
    }

    fn call(&mut self, callee: &Signature, keyword: &str) -> Value {
        let arguments: Vec<Value> = callee.parameters.iter().map(|&ty| self.operand(ty)).collect();
        if self.one_in(2) {
            self.tick();
        }
        self.compute(callee.result, &format!("{keyword} {} @{}({})", callee.result, callee.name, listed(&arguments)))
    }

    /// Returns, by a tail call if one suits.
    fn leave(&mut self) {
        let callee = self.callees.iter().find(|callee| callee.result == self.result).cloned();
        let result = match callee {
            Some(callee) if self.one_in(2) => self.call(&callee, "tail call"),
            _ => self.operand(self.result),
        };
        self.emit(&format!("ret {result}"));
    }
}

fn listed(values: &[Value]) -> String {
    values.iter().map(Value::to_string).collect::<Vec<_>>().join(", ")
}
