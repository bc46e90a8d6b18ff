//! Operands and signatures.

use clew_engine::{
    Assembly, AssemblyOperand, Binding, Block, FrameSlot, Operand, Origin, Parameter, Passing, Register, Signature,
    Symbol, Unit, UnitSet, Value,
};
use clew_machine::spelling::symbol_text;

use super::{Printer, put_list};

impl Printer<'_> {
    pub(super) fn operand(&self, out: &mut String, operand: Operand, is_result: bool) {
        match operand {
            Operand::None => out.push_str("$noreg"),
            Operand::Undefined => out.push_str("undef"),
            Operand::Value(value) => self.value(out, value, is_result),
            Operand::Fixed(value, register) => {
                self.value(out, value, is_result);
                put!(out, "({})", self.register(register));
            }
            Operand::Register(register) => out.push_str(&self.register(register)),
            Operand::Implicit(register) => {
                put!(out, "implicit{} {}", if is_result { "-def" } else { "" }, self.register(register));
            }
            Operand::Immediate(value) => put!(out, "{value}"),
            Operand::Condition(condition) => {
                put!(out, "{}pred({})", if condition.is_float() { "float" } else { "int" }, condition.name());
            }
            Operand::Block(block) => self.block(out, block),
            Operand::Frame { slot, offset } => {
                self.slot(out, slot);
                put_offset(out, offset);
            }
            Operand::Symbol { symbol, offset, modifier } => {
                match self.subtarget.machine.mir.symbol_modifiers.iter().find(|entry| entry.0 == modifier) {
                    _ if modifier == 0 => {}
                    Some((_, name)) => put!(out, "target-flags({name}) "),
                    None => put!(out, "target-flags({modifier}) "),
                }
                self.symbol(out, symbol);
                put_offset(out, offset);
            }
            Operand::Clobbers(units) => {
                out.push_str("CustomRegMask(");
                put_list(out, self.whole_registers(!units), |out, name| put!(out, "${name}"));
                out.push(')');
            }
            Operand::Assembly(id) => self.assembly(out, &self.function.tables().assemblies[id.index()]),
            Operand::Intrinsic(id) => put!(out, "intrinsic(@llvm.{})", self.subtarget.machine.intrinsics[id].name()),
            Operand::Signature(id) => put_signature(out, &self.function.tables().signatures[id.index()]),
        }
    }

    fn assembly(&self, out: &mut String, assembly: &Assembly) {
        out.push_str(if assembly.is_intel { "asm intel \"" } else { "asm \"" });
        for byte in assembly.template.bytes() {
            let is_plain = (b' '..=b'~').contains(&byte) && !b"\"\\;/".contains(&byte);
            if is_plain { out.push(byte.into()) } else { put!(out, "\\{byte:02X}") }
        }
        out.push_str("\" (");
        put_list(out, &assembly.operands, |out, &AssemblyOperand { binding, ty, unit }| {
            match binding {
                Binding::Output => put!(out, "out {ty}"),
                Binding::EarlyOutput => put!(out, "early {ty}"),
                Binding::Input => put!(out, "in {ty}"),
                Binding::Tied(result) => put!(out, "tied({result}) {ty}"),
                Binding::Constant => put!(out, "const {ty}"),
                Binding::Memory => put!(out, "memory {ty}"),
            }
            if let Some(unit) = unit {
                put!(out, " ${}", self.unit(unit));
            }
        });
        out.push(')');
        for (word, units) in [("clobbers", assembly.clobbers), ("borrows", assembly.borrowed)] {
            if !units.is_empty() {
                put!(out, " {word}(");
                put_list(out, self.whole_registers(units), |out, name| put!(out, "${name}"));
                out.push(')');
            }
        }
    }

    /// A register with its `$`. A part that has no name is given as bytes of the whole.
    pub(super) fn register(&self, register: Register) -> String {
        match self.subtarget.machine.registers.name(register) {
            Some(name) => format!("${name}"),
            None => format!("${}[{}, {}]", self.unit(register.unit), register.offset, register.bytes),
        }
    }

    pub(super) fn unit(&self, unit: Unit) -> &'static str {
        self.widest_name(unit).unwrap_or("noreg")
    }

    /// The names of the units in a set that the target has.
    pub(super) fn whole_registers(&self, units: UnitSet) -> impl Iterator<Item = &'static str> + '_ {
        units.iter().filter_map(|unit| self.widest_name(unit))
    }

    pub(super) fn block(&self, out: &mut String, block: Block) {
        match self.block_numbers[block.index()] {
            Some(number) => put!(out, "%bb.{number}"),
            None => out.push_str("%bb.erased"),
        }
    }

    pub(super) fn slot(&self, out: &mut String, slot: FrameSlot) {
        let is_fixed = self.function.frame()[slot].kind.fixed_offset().is_some();
        put!(out, "%{}stack.{}", if is_fixed { "fixed-" } else { "" }, slot.index());
    }

    pub(super) fn symbol(&self, out: &mut String, symbol: Symbol) {
        out.push_str(&symbol_text(symbol, &self.definition.module, &self.function.tables().externals));
    }

    fn widest_name(&self, unit: Unit) -> Option<&'static str> {
        let names = self.subtarget.machine.registers.names.iter().rev().filter(|entry| entry.1.unit == unit);
        names.max_by_key(|entry| entry.1.bytes).map(|entry| entry.0)
    }

    fn value(&self, out: &mut String, value: Value, is_result: bool) {
        put!(out, "%{}", self.value_numbers[value.index()]);
        if is_result || self.function.definition(value).is_none() {
            put!(out, ":{}", self.function.type_of(value));
        }
    }
}

pub(super) fn put_offset(out: &mut String, offset: i32) {
    if offset != 0 {
        put!(out, " {} {}", if offset < 0 { '-' } else { '+' }, offset.unsigned_abs());
    }
}

fn put_signature(out: &mut String, signature: &Signature) {
    let Signature { convention, parameters, results, is_variadic } = signature;
    out.push_str("signature");
    if convention.0 != 0 {
        put!(out, " cc({})", convention.0);
    }
    out.push('(');
    put_list(out, parameters.iter().zip(0..), put_parameter);
    if *is_variadic {
        out.push_str(if parameters.is_empty() { "..." } else { ", ..." });
    }
    out.push_str(") -> (");
    put_list(out, results.iter().zip(0..), put_parameter);
    out.push(')');
}

fn put_parameter(out: &mut String, (parameter, position): (&Parameter, u32)) {
    let Parameter { ty, passing, argument, origin, split_from, offset, alignment_log2, is_unnamed, is_in_register } =
        *parameter;
    put!(out, "{ty}");
    match passing {
        Passing::Plain => {}
        Passing::ZeroExtended => out.push_str(" zeroext"),
        Passing::SignExtended => out.push_str(" signext"),
        Passing::ByValue(bytes) => put!(out, " byval({bytes})"),
        Passing::StructReturn => out.push_str(" sret"),
        Passing::SwiftSelf => out.push_str(" swiftself"),
        Passing::SwiftError => out.push_str(" swifterror"),
        Passing::Nest => out.push_str(" nest"),
    }
    if argument != position {
        put!(out, " arg({argument})");
    }
    match origin {
        Origin::Whole => {}
        Origin::Struct => out.push_str(" of(struct)"),
        Origin::Array => out.push_str(" of(array)"),
        Origin::NestedArray => out.push_str(" of(nested)"),
    }
    if let Some(whole) = split_from {
        put!(out, " of({whole})");
    }
    if let Some(offset) = offset {
        put!(out, " at({offset})");
    }
    if is_in_register {
        out.push_str(" inreg");
    }
    if alignment_log2 != Parameter::new(ty, argument).alignment_log2 {
        put!(out, " align({})", 1u64 << alignment_log2);
    }
    if is_unnamed {
        out.push_str(" unnamed");
    }
}
