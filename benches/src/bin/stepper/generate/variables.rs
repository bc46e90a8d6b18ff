//! Source variables, and the records that assign them.

use super::Generator;
use crate::program::Node;
use crate::values::{BOOLEAN, LONG, Type, Value, WORD};

#[derive(Clone)]
pub(super) struct Variable {
    node: Node,
    /// A record must name the inlined instance that the variable is in.
    location: Node,
    home: Home,
}

#[derive(Clone)]
enum Home {
    /// Records give its value. The lanes of a vector are cells of their own, which follow this one.
    Value(Cell),
    /// A struct, whose members records give one by one. Each comes with its offset in bits.
    Fragments(Vec<(Cell, u32)>),
    /// It is declared at this address.
    Memory(Cell, String),
}

#[derive(Clone, Copy)]
struct Cell {
    index: usize,
    ty: Type,
}

impl Generator {
    /// Describes the parameters, and keeps some of those and perhaps a local in the frame, as clang does at -O0.
    pub(super) fn declare_frame_variables(&mut self, parameters: &[Value]) {
        let has_frame = self.one_in(3);
        for (parameter, number) in parameters.iter().zip(1..) {
            // A wider variable would be written by two stores on some targets, and be torn in between.
            if has_frame && parameter.ty == WORD {
                let (cell, address) = self.declare_in_memory(number, Some(parameter));
                self.program.print_bits(cell.index, parameter);
                self.values.push(Value { ty: WORD, text: format!("{address}.copy") });
            } else {
                let variable = self.declare_value(parameter.ty, number);
                self.assign_value(&variable, parameter);
            }
        }
        if has_frame {
            let (cell, _) = self.declare_in_memory(0, None);
            self.program.print("anything", cell.index);
        }
        if has_frame && self.one_in(3) {
            let any = self.local(WORD);
            let (size, buffer) = (self.compute(WORD, &format!("and {any}, 63")), self.program.name("%buffer"));
            self.emit(&format!("{buffer} = alloca i32, {size}"));
            self.emit(&format!("store volatile ptr {buffer}, ptr @sink"));
        }
    }

    fn declare_in_memory(&mut self, argument: u32, initial: Option<&Value>) -> (Cell, String) {
        let ((index, ty), address) = (self.program.cell(WORD), self.program.name("%address"));
        let (cell, alignment) = (Cell { index, ty: WORD }, self.pick(&[4, 4, 4, 64]));
        let Variable { node, location, .. } =
            self.declare(&format!("v{index}"), ty, argument, Home::Memory(cell, address.clone()));
        self.program.line(&format!("  {address} = alloca i32, align {alignment}"));
        if let Some(initial) = initial {
            self.program.line(&format!("  store {initial}, ptr {address}, align 4"));
        }
        self.program.subject_line(&format!("    #dbg_declare(ptr {address}, !{node}, !DIExpression(), !{location})"));
        if initial.is_some() {
            self.program.line(&format!("  {address}.copy = load i32, ptr {address}, align 4"));
        }
        (cell, address)
    }

    pub(super) fn declare_variables(&mut self, count: u32) {
        for _ in 0..count {
            if self.one_in(5) {
                let types = [(); 3].map(|()| self.pick(&[Type::Integer(8), WORD, WORD, LONG, Type::Float]));
                let (members, ty) = self.struct_of(&types);
                let name = self.program.name("s");
                self.declare(&name, ty, 0, Home::Fragments(members));
            } else {
                let ty = self.any_type();
                self.declare_value(ty, 0);
            }
        }
    }

    fn declare_value(&mut self, ty: Type, argument: u32) -> Variable {
        if ty == Type::Vector {
            let ((lanes, node), name) = (self.struct_of(&[WORD; 4]), self.program.name("s"));
            return self.declare(&name, node, argument, Home::Value(Cell { ty, ..lanes[0].0 }));
        }
        let (index, node) = self.program.cell(ty);
        self.forget(index);
        self.declare(&format!("v{index}"), node, argument, Home::Value(Cell { index, ty }))
    }

    fn struct_of(&mut self, types: &[Type]) -> (Vec<(Cell, u32)>, Node) {
        let (mut members, mut elements, mut end) = (Vec::new(), Vec::new(), 0_u32);
        for &ty in types {
            let ((index, base), offset) = (self.program.cell(ty), end.next_multiple_of(ty.bits()));
            let fields = format!("name: \"v{index}\", baseType: !{base}, size: {}, offset: {offset}", ty.bits());
            elements.push(format!("!{}", self.program.node(&format!("!DIDerivedType(tag: DW_TAG_member, {fields})"))));
            members.push((Cell { index, ty }, offset));
            self.forget(index);
            end = offset + ty.bits();
        }
        let (name, size, elements) = (self.program.name("record"), end.next_multiple_of(64), elements.join(", "));
        let fields = format!("name: \"{name}\", size: {size}, elements: !{{{elements}}}");
        (members, self.program.node(&format!("distinct !DICompositeType(tag: DW_TAG_structure_type, {fields})")))
    }

    /// A call starts with no value in a cell. One that is declared further on may be in a loop, where no record
    /// ends the value that it had in the last round.
    fn forget(&mut self, cell: usize) {
        if self.block == "entry" {
            self.program.print("nothing", cell);
        }
    }

    /// `argument` counts from 1, and is 0 for a local.
    fn declare(&mut self, name: &str, ty: Node, argument: u32, home: Home) -> Variable {
        let fields = format!("name: \"{name}\", arg: {argument}, scope: !{}, file: !1, type: !{ty}", self.scope.node);
        let node = self.program.node(&format!("!DILocalVariable({fields})"));
        let variable = Variable { node, location: self.location(), home };
        self.variables.push(variable.clone());
        variable
    }

    /// Assigns some variable, most often a value that is computed for the purpose.
    pub(super) fn assignment(&mut self) {
        let variable = self.pick(&self.variables.clone());
        match &variable.home {
            &Home::Value(cell) if cell.ty != Type::Vector && self.one_in(12) => {
                self.record(&variable, &format!("{} poison", cell.ty), "");
                self.program.print("nothing", cell.index);
            }
            &Home::Value(cell @ Cell { ty: WORD | LONG, .. }) if self.one_in(6) => self.assign_formula(&variable, cell),
            &Home::Value(cell) => {
                let value = self.assigned(cell.ty);
                self.assign_value(&variable, &value);
            }
            Home::Fragments(members) => {
                let first = if self.one_in(2) { 0 } else { self.random.usize(..members.len()) };
                for &(cell, offset) in &members[first..] {
                    let (value, size) = (self.assigned(cell.ty), cell.ty.bits());
                    self.record(&variable, &value.to_string(), &format!("DW_OP_LLVM_fragment, {offset}, {size}"));
                    self.program.print_bits(cell.index, &value);
                }
            }
            Home::Memory(cell, address) => {
                let value = self.assigned(cell.ty);
                self.emit(&format!("store volatile {value}, ptr {address}, align 4"));
                self.program.print_bits(cell.index, &value);
            }
        }
    }

    fn assigned(&mut self, ty: Type) -> Value {
        if self.one_in(4) { self.operand(ty) } else { self.operation(ty) }
    }

    /// Assigns a value to some variable of its type, if there is one.
    pub(super) fn name_value(&mut self, value: &Value) {
        let suits = |variable: &&Variable| matches!(variable.home, Home::Value(cell) if cell.ty == value.ty);
        let candidates: Vec<Variable> = self.variables.iter().filter(suits).cloned().collect();
        if !candidates.is_empty() {
            let variable = self.pick(&candidates);
            self.assign_value(&variable, value);
        }
    }

    /// A type that some variable has, for a phi.
    pub(super) fn variable_type(&mut self) -> Type {
        match self.pick(&self.variables.clone()).home {
            Home::Value(cell) if cell.ty != BOOLEAN => cell.ty,
            _ => WORD,
        }
    }

    fn assign_value(&mut self, variable: &Variable, value: &Value) {
        let Home::Value(cell) = variable.home else { return };
        self.record(variable, &value.to_string(), "");
        if cell.ty != Type::Vector {
            return self.program.print_bits(cell.index, value);
        }
        for lane in 0..4 {
            let element = self.in_oracle(WORD, &format!("extractelement {value}, i32 {lane}"));
            self.program.print_bits(cell.index + lane, &element);
        }
    }

    /// The record that LLVM's optimiser leaves when it deletes an instruction.
    fn assign_formula(&mut self, variable: &Variable, cell: Cell) {
        let (left, right) = (self.local(cell.ty), self.local(cell.ty));
        let amount = self.random.u32(1..cell.ty.bits());
        let (operator, operation) = self.pick(&[("add", "plus"), ("sub", "minus"), ("mul", "mul"), ("xor", "xor")]);
        let instruction = if self.one_in(2) {
            let expression = format!("DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_{operation}, DW_OP_stack_value");
            self.record(variable, &format!("!DIArgList({left}, {right})"), &expression);
            format!("{operator} {left}, {}", right.text)
        } else {
            let (operator, operation) =
                self.pick(&[("ashr", "shra"), ("lshr", "shr"), ("sdiv", "div"), ("srem", "mod")]);
            let expression = format!("DW_OP_constu, {amount}, DW_OP_{operation}, DW_OP_stack_value");
            self.record(variable, &left.to_string(), &expression);
            format!("{operator} {left}, {amount}")
        };
        let value = self.in_oracle(cell.ty, &instruction);
        self.program.print_bits(cell.index, &value);
    }

    fn in_oracle(&mut self, ty: Type, instruction: &str) -> Value {
        let text = self.program.name("%known");
        self.program.oracle_line(&format!("  {text} = {instruction}"));
        Value { ty, text }
    }

    fn record(&mut self, variable: &Variable, operand: &str, expression: &str) {
        let Variable { node, location, .. } = variable;
        self.program
            .subject_line(&format!("    #dbg_value({operand}, !{node}, !DIExpression({expression}), !{location})"));
    }
}
