//! The IR that each compiler gets: a caller and a callee for each case.

use std::fmt::{Display, Write};

use crate::case::{Case, LEVELS, PAIRS};
use crate::machine::Machine;
use crate::types::{Lane, Leaf, Type};
use crate::values::{ALIGNMENT, Slot, Value};

/// llc's module also has the data, and the table that the driver walks.
pub fn for_llc(cases: &[&Case], machine: &Machine) -> String {
    let (mut text, mut rows) = (prelude(machine), Vec::new());
    for case in cases {
        let (number, bytes) = (case.number, case.memory.input.len());
        for (name, data) in [("input", &case.memory.input), ("expected", &case.memory.expected)] {
            _ = write!(text, "@{name}_{number} = constant [{bytes} x i8] c\"");
            data.iter().for_each(|byte| _ = write!(text, "\\{byte:02X}"));
            _ = writeln!(text, "\", align {ALIGNMENT}");
        }
        text += &callee(case, "llc", case.signature.parameters.len());
        text += &caller(case, "llc", "%callee");
        for level in LEVELS {
            for role in ["caller", "callee", "relay"] {
                _ = writeln!(text, "declare void @clew{level}_{role}_{number}()");
            }
        }
        let pairs = PAIRS.map(|(caller, callee)| format!("ptr @{caller}_{number}, ptr @{callee}_{number}")).join(", ");
        let count = 2 * PAIRS.len();
        rows.push(format!("%case {{ i32 {number}, i32 {bytes}, ptr @expected_{number}, [{count} x ptr] [{pairs}] }}"));
    }
    _ = writeln!(text, "@cases = constant [{} x %case] [\n{}\n]", rows.len(), rows.join(",\n"));
    _ = writeln!(text, "@case_count = constant i32 {}", rows.len());
    text
}

pub fn for_clew(cases: &[&Case], machine: &Machine, level: &str) -> String {
    let (mut text, side) = (prelude(machine), format!("clew{level}"));
    for case in cases {
        let (number, signature) = (case.number, &case.signature);
        let named = signature.named.unwrap_or(signature.parameters.len());
        let parameters = signature.list(named, |_, parameter| parameter.to_string());
        _ = writeln!(text, "@input_{number} = external constant i8");
        _ = writeln!(text, "declare {} @llc_callee_{number}({parameters})", signature.head());
        // llc's `va_arg` doesn't work on every target, so only Clew's callee has any, for the last arguments.
        let needs_name = |ty: &Type| !ty.as_leaf().is_some_and(|leaf| machine.has_va_arg(leaf));
        let mut parameters = signature.parameters.iter();
        let last = parameters.rposition(|parameter| !parameter.attributes.is_empty() || needs_name(&parameter.ty));
        text += &callee(case, &side, named.max(last.map_or(0, |last| last + 1)));
        text += &caller(case, &side, &if case.is_direct { format!("@llc_callee_{number}") } else { "%callee".into() });
        text += &relay(case, &side);
    }
    text
}

fn prelude(machine: &Machine) -> String {
    let Machine { triple, processor, features, .. } = machine;
    let pointers = 2 * PAIRS.len();
    format!(
        "target triple = \"{triple}\"
%case = type {{ i32, i32, ptr, [{pointers} x ptr] }}
@seen = external global i8
declare void @overwrite_registers()
declare void @llvm.va_start.p0(ptr)
declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
attributes #0 = {{ nounwind \"target-cpu\"=\"{processor}\" \"target-features\"=\"{features}\" }}\n"
    )
}

/// Records its arguments, of which it names the first `named`, and returns the result.
fn callee(case: &Case, side: &str, named: usize) -> String {
    let (signature, mut body) = (&case.signature, Body::new(case));
    if named < signature.parameters.len() {
        body.line("%list = alloca [4 x i64], align 8");
        body.line("call void @llvm.va_start.p0(ptr %list)");
    }
    for (index, (parameter, value)) in signature.parameters.iter().zip(&case.arguments).enumerate() {
        if index >= named {
            body.line(format_args!("%a{index} = va_arg ptr %list, {}", parameter.ty));
        }
        body.record(&parameter.ty, value, &format!("%a{index}"));
    }
    if !case.kept_by_callee.is_empty() {
        body.keeping(&case.kept_by_callee, |body| body.line("call void @overwrite_registers()"));
    }
    match (&signature.result, &case.result, signature.returned) {
        (Some(result), _, Some(index)) => body.line(format_args!("ret {} %a{index}", result.ty)),
        (Some(result), Some(value), None) => {
            let value = body.make(&result.ty, value);
            body.line(format_args!("ret {} {value}", result.ty));
        }
        _ => body.line("ret void"),
    }
    let parameters = signature.list(named, |index, parameter| format!("{parameter} %a{index}"));
    format!("define {} @{side}_callee_{}({parameters}) #0 {{\n{}}}\n", signature.head(), case.number, body.text)
}

/// Passes the arguments, and records the result.
fn caller(case: &Case, side: &str, callee: &str) -> String {
    let (signature, mut body) = (&case.signature, Body::new(case));
    body.keeping(&case.kept_by_caller, |body| {
        let mut arguments = Vec::new();
        for (parameter, value) in signature.parameters.iter().zip(&case.arguments) {
            arguments.push(format!("{parameter} {}", body.make(&parameter.ty, value)));
        }
        let mut head = signature.head();
        if let Some(named) = signature.named {
            _ = write!(head, " ({})", signature.list(named, |_, parameter| parameter.ty.to_string()));
        }
        let call = format!("call {head} {callee}({})", arguments.join(", "));
        match signature.result.as_ref().zip(case.result.as_ref()) {
            Some((result, value)) => {
                let returned = body.define(call);
                body.record(&result.ty, value, &returned);
            }
            None => body.line(call),
        }
    });
    format!("define void @{side}_caller_{}(ptr %callee) #0 {{\n{}  ret void\n}}\n", case.number, body.text)
}

/// Hands its arguments to llc's callee in a tail call. A variadic function can't, so there it is Clew's own callee.
fn relay(case: &Case, side: &str) -> String {
    let (number, signature) = (case.number, &case.signature);
    if signature.named.is_some() {
        return format!("@{side}_relay_{number} = alias i8, ptr @{side}_callee_{number}\n");
    }
    let parameters = signature.list(signature.parameters.len(), |index, parameter| format!("{parameter} %a{index}"));
    // Other conventions may preserve a register that holds an argument, and `tailcc` forbids some attributes.
    let may_require = matches!(signature.convention, "ccc" | "fastcc")
        || signature.convention == "tailcc" && !parameters.contains("inreg");
    let kind = if may_require && case.is_direct { "musttail" } else { "tail" };
    let call = format!("{kind} call {} @llc_callee_{number}({parameters})", signature.head());
    let body = match &signature.result {
        Some(result) => format!("%result = {call}\n  ret {} %result", result.ty),
        None => format!("{call}\n  ret void"),
    };
    format!("define {} @{side}_relay_{number}({parameters}) #0 {{\n  {body}\n}}\n", signature.head())
}

/// The instructions of a function.
struct Body {
    text: String,
    input: String,
    value_count: u32,
}

impl Body {
    fn new(case: &Case) -> Self {
        Self { text: String::new(), input: format!("@input_{}", case.number), value_count: 0 }
    }

    fn line(&mut self, instruction: impl Display) {
        _ = writeln!(self.text, "  {instruction}");
    }

    fn define(&mut self, instruction: impl Display) -> String {
        self.value_count += 1;
        let name = format!("%v{}", self.value_count);
        self.line(format_args!("{name} = {instruction}"));
        name
    }

    /// Holds values in registers, as far as there are any that last, across what `between` adds.
    fn keeping(&mut self, slots: &[Slot], between: impl FnOnce(&mut Self)) {
        let values: Vec<String> = slots.iter().map(|slot| self.load(slot, slot.leaf, slot.offset)).collect();
        between(self);
        slots.iter().zip(values).for_each(|(slot, value)| self.store(slot, slot.leaf, slot.offset, &value));
    }

    fn make(&mut self, ty: &Type, value: &Value) -> String {
        let slots = match value {
            Value::Copy { offset, .. } => return address(&self.input, *offset),
            Value::Leaves(slots) => slots,
        };
        let mut whole = "poison".to_owned();
        for slot in slots {
            let leaf = self.make_leaf(slot);
            whole = match &*slot.path {
                "" => leaf,
                path => self.define(format_args!("insertvalue {ty} {whole}, {} {leaf}{path}", slot.leaf)),
            };
        }
        whole
    }

    fn make_leaf(&mut self, slot: &Slot) -> String {
        if let Some(constant) = &slot.constant {
            return constant.clone();
        }
        let Some(lanes) = separate_lanes(slot) else { return self.load(slot, slot.leaf, slot.offset) };
        let (mut vector, scalar) = ("poison".to_owned(), Leaf::scalar(slot.leaf.lane));
        for index in 0..lanes {
            let lane = self.load(slot, scalar, slot.offset + index * slot.stride);
            vector = self.define(format_args!("insertelement {} {vector}, {scalar} {lane}, i32 {index}", slot.leaf));
        }
        vector
    }

    fn record(&mut self, ty: &Type, value: &Value, name: &str) {
        let slots = match value {
            Value::Copy { offset, bytes } => {
                let place = address("@seen", *offset);
                self.line(format_args!("call void @llvm.memcpy.p0.p0.i32(ptr {place}, ptr {name}, i32 {bytes}, i1 0)"));
                // The original is read-only, so this faults unless there is a copy.
                return self.line(format_args!("store volatile i8 0, ptr {name}"));
            }
            Value::Leaves(slots) => slots,
        };
        for slot in slots {
            let leaf = match &*slot.path {
                "" => name.to_owned(),
                path => self.define(format_args!("extractvalue {ty} {name}{path}")),
            };
            let Some(lanes) = separate_lanes(slot) else {
                self.store(slot, slot.leaf, slot.offset, &leaf);
                continue;
            };
            for index in 0..lanes {
                let lane = self.define(format_args!("extractelement {} {leaf}, i32 {index}", slot.leaf));
                self.store(slot, Leaf::scalar(slot.leaf.lane), slot.offset + index * slot.stride, &lane);
            }
        }
    }

    /// Reads a slot, or one of its lanes.
    fn load(&mut self, slot: &Slot, ty: Leaf, offset: usize) -> String {
        let (stored, place) = (Leaf { lane: slot.stored, ..ty }, address(&self.input, offset));
        let loaded = self.define(format_args!("load volatile {stored}, ptr {place}, align {}", alignment(offset)));
        if stored == ty { loaded } else { self.define(format_args!("trunc {stored} {loaded} to {ty}")) }
    }

    fn store(&mut self, slot: &Slot, ty: Leaf, offset: usize, value: &str) {
        let (stored, place) = (Leaf { lane: slot.stored, ..ty }, address("@seen", offset));
        let extension = if slot.is_signed { "sext" } else { "zext" };
        let value =
            if stored == ty { value.into() } else { self.define(format_args!("{extension} {ty} {value} to {stored}")) };
        self.line(format_args!("store volatile {stored} {value}, ptr {place}, align {}", alignment(offset)));
    }
}

/// The count of a vector's lanes, if they are too wide to trust a load or a store of all at once.
fn separate_lanes(slot: &Slot) -> Option<usize> {
    let is_wide = matches!(slot.stored, Lane::Integer(65..) | Lane::X87 | Lane::Quad);
    if is_wide { slot.leaf.lanes.map(|lanes| lanes as usize) } else { None }
}

fn address(array: &str, offset: usize) -> String {
    format!("getelementptr (i8, ptr {array}, i32 {offset})")
}

fn alignment(offset: usize) -> usize {
    1 << (offset | ALIGNMENT).trailing_zeros()
}
