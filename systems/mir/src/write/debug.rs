//! Source locations, debug refs, and what became of numbered values.

use clew_engine::{
    Anchor, Assignment, DebugOperand, DebugRef, Fate, Formula, MetadataId, NumberedValue, Operator, Place, SourceAtom,
    SourceLocation, SourcePoint, Step, Tables,
};
use clew_machine::spelling::quoted_name;
use clew_module::metadata::{llvm_op, operations};

use super::operands::put_offset;
use super::{Printer, printed_position, put_list, yaml_scalar};

/// What a restatement calls each operator but a comparison.
pub const OPERATOR_NAMES: [(Operator, &str); 11] = [
    (Operator::Add, "add"),
    (Operator::Subtract, "sub"),
    (Operator::Multiply, "mul"),
    (Operator::SignedDivide, "sdiv"),
    (Operator::UnsignedRemainder, "urem"),
    (Operator::And, "and"),
    (Operator::Or, "or"),
    (Operator::Xor, "xor"),
    (Operator::ShiftLeft, "shl"),
    (Operator::ShiftRight, "lshr"),
    (Operator::ShiftRightSigned, "ashr"),
];

impl Printer<'_> {
    pub(super) fn debug_refs(&self, out: &mut String, anchor: Anchor) {
        for (_, debug_ref) in self.function.debug_refs(anchor) {
            out.push_str("    ");
            match *debug_ref {
                DebugRef::Assignment(ref assignment) => self.assignment(out, assignment),
                DebugRef::Label { label, point } => {
                    put!(out, "DBG_LABEL {}, ", self.metadata(label));
                    self.location(out, point);
                }
                DebugRef::Arrival { number, place: Place::Register(register) } => {
                    put!(out, "DBG_PHI {}, {number}", self.register(register));
                }
                DebugRef::Arrival { number, place: Place::Slot(slot, bytes) } => {
                    out.push_str("DBG_PHI ");
                    self.slot(out, slot);
                    put!(out, ", {number}, {}", u32::from(bytes) * 8);
                }
            }
            out.push('\n');
        }
    }

    pub(super) fn location(&self, out: &mut String, point: SourcePoint) {
        let SourcePoint { line, column, scope, inlined_at } = point;
        put!(out, "debug-location !DILocation(line: {line}, column: {column}, scope: {}", self.metadata(scope));
        if let Some(inlined_at) = inlined_at {
            match Tables::inlined_call_index(inlined_at) {
                Some(index) => put!(out, ", inlinedAt: {index}"),
                None => put!(out, ", inlinedAt: {}", self.metadata(inlined_at)),
            }
        }
        out.push(')');
    }

    pub(super) fn fates(&self, out: &mut String) {
        if self.function.last_number() != 0 {
            put!(out, "debugInstrRef:   true\nlastInstrNumber: {}\n", self.function.last_number());
        }
        let mut lists = ["Substitutions", "Restatements", "Splits", "Losses"].map(|key| (key, String::new()));
        for (value, fate) in self.function.fates() {
            let mut rest = String::new();
            let list = self.fate(&mut rest, fate);
            let number = value.number;
            let position = self.position(value);
            let (_, entries) = &mut lists[list];
            put!(entries, "  - {{ srcinst: {number}, srcop: {position}, {rest} }}\n");
        }
        for (key, entries) in lists.iter().filter(|(_, entries)| !entries.is_empty()) {
            put!(out, "debugValue{key}:\n{entries}");
        }
        for (index, (original, twin)) in self.function.twins().into_iter().enumerate() {
            out.push_str(if index == 0 { "debugValueTwins:\n" } else { "" });
            put!(out, "  - {{ srcinst: {original}, dstinst: {twin} }}\n");
        }
        self.statements(out);
    }

    /// Atoms and the locations of fused comparisons, by the place of each instruction among all the function's.
    fn statements(&self, out: &mut String) {
        let mut atoms = String::new();
        let mut comparisons = String::new();
        let keys_of = |atom: SourceAtom| format!(", atomGroup: {}, atomRank: {}", atom.group, atom.rank);
        for (index, entity) in self.function.all_instructions().enumerate() {
            if let Some(atom) = self.function.atom(self.function.location(entity)) {
                put!(&mut atoms, "  - {{ index: {index}{} }}\n", keys_of(atom));
            }
            if let Some(location @ SourceLocation { point: Some(point), .. }) =
                self.function.comparison_location(entity)
            {
                put!(&mut comparisons, "  - {{ index: {index}, from: '");
                self.location(&mut comparisons, point);
                put!(&mut comparisons, "'{} }}\n", self.function.atom(location).map(keys_of).unwrap_or_default());
            }
        }
        for (key, entries) in [("sourceAtoms", atoms), ("fusedComparisons", comparisons)] {
            if !entries.is_empty() {
                put!(out, "{key}:\n{entries}");
            }
        }
    }

    /// Appends the keys of a fate, and says which list it belongs in.
    fn fate(&self, out: &mut String, fate: &Fate) -> usize {
        match fate {
            &Fate::Substituted { by, narrowed_to } => {
                put!(out, "dstinst: {}, dstop: {}, ", by.number, self.position(by));
                let indexes = self.subtarget.machine.mir.subregisters;
                match (narrowed_to, indexes.iter().find(|entry| Some(entry.1) == narrowed_to)) {
                    (None, _) => out.push_str("subreg: 0"),
                    (_, Some((index, _))) => put!(out, "subreg: {index}"),
                    (Some(bits), None) => put!(out, "subreg: 0, bits: {bits}"),
                }
                0
            }
            Fate::Restated(Formula { bits, steps }) => {
                put!(out, "bits: {bits}, steps: '");
                put_list(out, steps, |out, &step| self.step(out, step));
                out.push('\'');
                1
            }
            Fate::Split(parts) => {
                out.push_str("parts: '");
                put_list(out, parts, |out, &(part, bits)| self.step(out, Step::Input(part, bits)));
                out.push('\'');
                2
            }
            Fate::Lost { system, opcode } => {
                let system = yaml_scalar(&quoted_name(system.as_bytes()));
                put!(out, "system: {system}, opcode: {}", self.function.info(*opcode).name);
                3
            }
        }
    }

    fn step(&self, out: &mut String, step: Step<DebugOperand>) {
        match step {
            Step::Input(input, bits) => {
                put!(out, "bits({bits}) ");
                self.debug_operand(out, input);
            }
            Step::Constant(value) => put!(out, "{value}"),
            Step::Apply(Operator::Compare(condition)) => self.operand(out, condition.into(), false),
            Step::Apply(operator) => {
                out.extend(OPERATOR_NAMES.iter().find(|&&(known, _)| known == operator).map(|&(_, name)| name))
            }
            Step::ZeroExtend(bits) => put!(out, "zext({bits})"),
            Step::SignExtend(bits) => put!(out, "sext({bits})"),
        }
    }

    fn assignment(&self, out: &mut String, assignment: &Assignment) {
        let Assignment { variable, point, expression, values, is_declaration } = assignment;
        let words = &self.function.tables().expressions[expression.index()];
        let names_arguments = operations(words).any(|(operation, _)| operation == llvm_op::ARG);
        let is_reference = values.iter().any(|value| matches!(value, DebugOperand::Numbered(_)));
        out.push_str(if *is_declaration { "declare " } else { "" });
        if let ([value], false, false) = (&values[..], is_reference, names_arguments) {
            out.push_str("DBG_VALUE ");
            self.debug_operand(out, *value);
            put!(out, ", $noreg, {}, ", self.metadata(*variable));
            put_expression(out, words);
        } else {
            put!(out, "DBG_{} {}, ", if is_reference { "INSTR_REF" } else { "VALUE_LIST" }, self.metadata(*variable));
            // These two forms push no operand unless the expression says so.
            let push: &[u64] = if values.len() == 1 && !names_arguments { &[llvm_op::ARG, 0] } else { &[] };
            put_expression(out, &[push, words].concat());
            for &value in values {
                out.push_str(", ");
                self.debug_operand(out, value);
            }
        }
        out.push_str(", ");
        self.location(out, *point);
    }

    fn debug_operand(&self, out: &mut String, operand: DebugOperand) {
        match operand {
            DebugOperand::Undefined(_) => out.push_str("$noreg"),
            DebugOperand::Numbered(value) => put!(out, "dbg-instr-ref({}, {})", value.number, self.position(value)),
            DebugOperand::Constant(value) => put!(out, "{value}"),
            DebugOperand::Symbol(symbol, offset) => {
                self.symbol(out, symbol);
                put_offset(out, offset);
            }
            DebugOperand::Frame(slot, offset) => {
                self.slot(out, slot);
                put_offset(out, offset);
            }
            DebugOperand::Register(register) => out.push_str(&self.register(register)),
        }
    }

    /// The operand index of a value. Once its instruction is gone, that is the index among the results.
    fn position(&self, value: NumberedValue) -> usize {
        let result = value.result as usize;
        match self.function.numbered(value.number).map(|entity| self.function.instruction(entity)) {
            Some(store) if store.results().is_empty() => NumberedValue::STORED_OPERAND as usize,
            Some(instruction) => printed_position(instruction, result),
            None => result,
        }
    }

    fn metadata(&self, id: MetadataId) -> String {
        match self.definition.module.metadata.node(id).number() {
            Some(number) => format!("!{number}"),
            None => format!("!node({})", id.index()),
        }
    }
}

fn put_expression(out: &mut String, words: &[u64]) {
    out.push_str("!DIExpression(");
    put_list(out, operations(words), |out, (operation, arguments)| {
        match clew_read::operation_name(operation) {
            Some(name) => out.push_str(name),
            None => put!(out, "{operation}"),
        }
        for (index, &argument) in arguments.iter().enumerate() {
            let is_encoding = operation == llvm_op::CONVERT && index == 1;
            if is_encoding
                && let Ok(encoding) = u8::try_from(argument)
                && let Some(name) = gimli::DwAte(encoding).static_string()
            {
                put!(out, ", {name}");
            } else {
                put!(out, ", {argument}");
            }
        }
    });
    out.push(')');
}
