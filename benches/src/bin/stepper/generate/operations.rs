//! Instructions that compute values. Many are left unused, so that Clew must describe them by formulas.

use super::Generator;
use crate::values::{BOOLEAN, LONG, Type, Value, WORD};

const PREDICATES: [&str; 10] = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];
const INTEGERS: [Type; 6] = [Type::Integer(8), Type::Integer(16), WORD, WORD, LONG, LONG];

impl Generator {
    /// A constant, or more often a local.
    pub(super) fn operand(&mut self, ty: Type) -> Value {
        if self.one_in(5) { self.constant(ty) } else { self.local(ty) }
    }

    /// A local of that type, most often a recent one.
    pub(super) fn local(&mut self, ty: Type) -> Value {
        let candidates: Vec<Value> = self.values.iter().filter(|value| value.ty == ty).cloned().collect();
        let skipped = if self.one_in(2) { candidates.len().saturating_sub(2) } else { 0 };
        if candidates.is_empty() { self.conversion(ty) } else { self.pick(&candidates[skipped..]) }
    }

    pub(super) fn constant(&mut self, ty: Type) -> Value {
        let text = match ty {
            BOOLEAN => self.random.bool().to_string(),
            Type::Integer(_) if self.one_in(2) => self.random.i8(-9..100).to_string(),
            Type::Integer(bits) => (self.random.i128(..) >> (128 - bits)).to_string(),
            Type::Float => format!("0x{:016X}", f64::from(self.random.i32(..) as f32 / 1024.0).to_bits()),
            Type::Double => format!("0x{:016X}", (f64::from(self.random.i32(..)) / 1000.0).to_bits()),
            Type::Vector => format!("<{}>", super::listed(&[(); 4].map(|()| self.constant(WORD)))),
        };
        Value { ty, text }
    }

    /// A new value.
    pub(super) fn operation(&mut self, ty: Type) -> Value {
        match (self.random.u32(..10), ty) {
            (0 | 1, _) | (_, BOOLEAN) => self.conversion(ty),
            (2, _) => {
                let (choice, first, second) = (self.conversion(BOOLEAN), self.operand(ty), self.operand(ty));
                self.compute(ty, &format!("select {choice}, {first}, {second}"))
            }
            (3, WORD) if self.program.has_atomics => self.atomic(),
            (3 | 4, WORD | LONG) => self.load(ty),
            (5 | 6, Type::Integer(..=64)) => self.shift_or_division(ty),
            _ => self.arithmetic(ty),
        }
    }

    fn arithmetic(&mut self, ty: Type) -> Value {
        let operators: &[&str] =
            if ty.is_float() { &["fadd", "fsub"] } else { &["add", "add", "add", "sub", "mul", "and", "or", "xor"] };
        let left = self.local(ty);
        let right = if self.one_in(3) { self.constant(ty) } else { self.local(ty) };
        let operator = self.pick(operators);
        self.compute(ty, &format!("{operator} {left}, {}", right.text))
    }

    fn shift_or_division(&mut self, ty: Type) -> Value {
        let (left, most) = (self.local(ty), ty.bits() - 1);
        let right = if self.one_in(3) {
            let any = self.local(ty);
            let small = self.compute(ty, &format!("and {any}, {most}"));
            self.compute(ty, &format!("or {small}, 1")).text
        } else {
            self.random.u32(1..=most).to_string()
        };
        // A 32-bit target calls its library for a wide division, which takes hundreds of steps.
        let operators = ["shl", "lshr", "ashr", "ashr", "sdiv", "udiv", "srem", "urem"];
        let operator = if ty == LONG && !self.one_in(4) { self.pick(&operators[..4]) } else { self.pick(&operators) };
        self.compute(ty, &format!("{operator} {left}, {right}"))
    }

    /// A value made from one of another type. A word needs none, so that this ends.
    fn conversion(&mut self, ty: Type) -> Value {
        let from = self.pick(&INTEGERS);
        let has_source = self.values.iter().any(|value| value.ty == from);
        let instruction = match ty {
            BOOLEAN => {
                let (left, right) = (self.local(from), self.operand(from));
                format!("icmp {} {left}, {}", self.pick(&PREDICATES), right.text)
            }
            WORD | LONG if !has_source || from == ty => return self.load(ty),
            WORD if self.one_in(6) => {
                format!("extractelement {}, i32 {}", self.local(Type::Vector), self.random.u32(..4))
            }
            WORD if self.one_in(6) => format!("bitcast {} to {ty}", self.local(Type::Float)),
            LONG if self.one_in(6) => format!("bitcast {} to {ty}", self.local(Type::Double)),
            WORD | LONG if self.one_in(5) => format!("zext {} to {ty}", self.local(BOOLEAN)),
            Type::Integer(bits) => {
                let source = self.local(if from == ty || !has_source { WORD } else { from });
                let cast = if source.ty.bits() > bits { "trunc" } else { self.pick(&["zext", "sext"]) };
                format!("{cast} {source} to {ty}")
            }
            Type::Float | Type::Double => format!("sitofp {} to {ty}", self.local(WORD)),
            Type::Vector => {
                let (vector, lane) = (self.constant(ty), self.local(WORD));
                format!("insertelement {vector}, {lane}, i32 {}", self.random.u32(..4))
            }
        };
        self.compute(ty, &instruction)
    }

    /// Each kind of global is reached by a sequence of its own.
    fn global(&mut self) -> String {
        let element = format!("getelementptr (i64, ptr @table, i32 {})", self.random.u32(..8));
        self.pick(&["@private", "@local", &element, &element, &element]).to_owned()
    }

    fn load(&mut self, ty: Type) -> Value {
        let (global, kind) = (self.global(), self.pick(&["load", "load", "load volatile"]));
        self.compute(ty, &format!("{kind} {ty}, ptr {global}, align 8"))
    }

    fn atomic(&mut self) -> Value {
        let operand = self.operand(WORD);
        if self.one_in(3) {
            let (expected, pair) = (self.operand(WORD), self.program.name("%pair"));
            self.emit(&format!("{pair} = cmpxchg ptr @word, {expected}, {operand} monotonic monotonic"));
            return self.compute(WORD, &format!("extractvalue {{ i32, i1 }} {pair}, 0"));
        }
        let operator = self.pick(&["add", "xchg", "xor"]);
        self.compute(WORD, &format!("atomicrmw {operator} ptr @word, {operand} monotonic"))
    }

    /// Uses a value, which keeps it alive until here.
    pub(super) fn store(&mut self) {
        let ty = self.any_type();
        let value = self.operand(ty);
        if matches!(ty, WORD | LONG) && self.one_in(3) {
            let global = self.global();
            self.emit(&format!("store {value}, ptr {global}, align 8"));
        } else {
            self.emit(&format!("store volatile {value}, ptr @sink, align 16"));
        }
    }
}
