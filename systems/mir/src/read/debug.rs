//! Source locations, debug refs, and what became of numbered values.

use clew_engine::{
    Absence, Assignment, DebugOperand, DebugRef, Entity, Fate, Formula, MetadataId, NumberedValue, Operand, Operator,
    Place, SourceAtom, SourceLocation, SourcePoint, Step,
};
use clew_module::metadata;
use clew_module::metadata::{Item, Kind, llvm_op, operations};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::operands::{condition, is_at_slot};
use super::tables::constant_bytes;
use super::yaml::Node;
use super::{Cursor, Parsed, Reader};
use crate::write::OPERATOR_NAMES;

/// Numbers index tables, which a stray digit must not make huge.
const MAX_NUMBER: u32 = 1 << 26;
const SCOPES: &[Kind] = &[Kind::Subprogram, Kind::LexicalBlock, Kind::LexicalBlockFile];

/// For each numbered instruction, the operand index of each result.
pub(super) type ResultPositions = FxHashMap<u32, SmallVec<[u32; 2]>>;

pub(super) fn is_debug_line(mut cursor: Cursor) -> bool {
    cursor.eat_word("declare") || cursor.starts_with("DBG_")
}

/// Turns the operand indexes of a debug ref as written into indexes of results.
pub(super) fn count_results(debug_ref: &mut DebugRef, positions: &ResultPositions) -> Result<(), String> {
    match debug_ref {
        DebugRef::Assignment(assignment) => assignment.values.iter_mut().try_for_each(|value| {
            if let DebugOperand::Numbered(value) = value {
                *value = counted_as_result(*value, positions)?;
            }
            Ok(())
        }),
        DebugRef::Arrival { number, .. } if positions.contains_key(number) => {
            Err(format!("an instruction and a DBG_PHI have the number {number}"))
        }
        _ => Ok(()),
    }
}

fn counted_as_result(written: NumberedValue, positions: &ResultPositions) -> Result<NumberedValue, String> {
    let NumberedValue { number, result: index } = written;
    let Some(positions) = positions.get(&number) else { return Ok(written) };
    if positions.is_empty() && index == NumberedValue::STORED_OPERAND {
        return Ok(NumberedValue { number, result: 0 });
    }
    let result = positions.iter().position(|&position| position == index);
    let result = result.ok_or_else(|| format!("operand {index} of instruction {number} is none of its results"))?;
    Ok(NumberedValue { number, result: result as u32 })
}

impl Reader<'_, '_> {
    pub(super) fn debug_ref(&mut self, cursor: &mut Cursor) -> Parsed<DebugRef> {
        let is_declaration = cursor.eat_word("declare");
        let start = *cursor;
        let mut values = SmallVec::new();
        let mut is_indirect = false;
        match cursor.word() {
            "DBG_PHI" => return self.arrival(cursor),
            "DBG_LABEL" => {
                let label = self.node(cursor, &[Kind::Label], "a DILabel")?.id;
                return Ok(DebugRef::Label { label, point: self.trailing_point(cursor)? });
            }
            "DBG_VALUE" => {
                values.push(self.debug_operand(cursor)?);
                cursor.expect(",")?;
                is_indirect = !matches!(self.debug_operand(cursor)?, DebugOperand::Undefined(_));
                cursor.expect(",")?;
            }
            // The older order has the reference first.
            "DBG_INSTR_REF" if cursor.is_at_number() => {
                values.push(DebugOperand::Numbered(self.reference(cursor)?));
                cursor.expect(",")?;
            }
            "DBG_INSTR_REF" | "DBG_VALUE_LIST" => {}
            other => return Err(start.fault(format!("Clew has no opcode `{other}`"))),
        }
        let variable = self.node(cursor, &[Kind::LocalVariable], "a DILocalVariable")?.id;
        cursor.expect(",")?;
        let mut words = self.expression(cursor)?;
        let is_list = values.is_empty();
        while is_list && is_at_further_operand(*cursor) {
            cursor.expect(",")?;
            values.push(self.debug_operand(cursor)?);
        }
        let arguments = || {
            operations(&words).filter(|&(operation, _)| operation == llvm_op::ARG).flat_map(|(_, arguments)| arguments)
        };
        if arguments().any(|&index| index >= values.len() as u64) {
            return Err(start.fault("the expression names an operand that isn't there"));
        }
        if values.len() == 1 && words.starts_with(&[llvm_op::ARG, 0]) && arguments().count() == 1 {
            words.drain(..2);
        }
        if is_indirect {
            add_dereference(&mut words);
        }
        let expression = self.function.tables_mut().expression(&words);
        let point = self.trailing_point(cursor)?;
        Ok(DebugRef::Assignment(Assignment { variable, point, expression, values, is_declaration }))
    }

    /// What follows `debug-location`: a `DILocation`, written out or by its number.
    pub(super) fn point(&self, cursor: &mut Cursor) -> Parsed<SourcePoint> {
        let start = *cursor;
        if !cursor.eat("!DILocation") {
            let point = self.node(cursor, &[Kind::Location], "a DILocation")?.point();
            return point.ok_or_else(|| start.fault("the location has no scope"));
        }
        let mut line = 0;
        let mut column = 0;
        let mut scope = None;
        let mut inlined_at = None;
        cursor.list(|cursor| {
            let key = cursor.word();
            cursor.expect(":")?;
            match key {
                "line" => line = cursor.number()?,
                "column" => column = cursor.number()?,
                "scope" => scope = Some(self.node(cursor, SCOPES, "a subprogram or a lexical block")?.id),
                "inlinedAt" if !cursor.starts_with("!") => {
                    let (place, index) = (*cursor, cursor.number::<usize>()?);
                    if index >= self.function.tables().inlined_calls.len() {
                        return Err(place.fault(format!("no earlier entry of `inlinedCalls` has the number {index}")));
                    }
                    inlined_at = Some(clew_engine::Tables::inlined_call_id(index));
                }
                "inlinedAt" => inlined_at = Some(self.node(cursor, &[Kind::Location], "a numbered DILocation")?.id),
                _ => cursor.skip()?,
            }
            Ok(())
        })?;
        Ok(SourcePoint {
            line,
            column,
            scope: scope.ok_or_else(|| start.fault("the location has no scope"))?,
            inlined_at,
        })
    }

    /// An instruction's number, which no other is given afterwards.
    pub(super) fn instruction_number(&mut self, cursor: &mut Cursor) -> Parsed<u32> {
        let start = *cursor;
        let number = cursor.number()?;
        if !(1..=MAX_NUMBER).contains(&number) {
            return Err(start.fault(format!("an instruction number must be from 1 to {MAX_NUMBER}")));
        }
        self.function.reserve_numbers(number);
        Ok(number)
    }

    pub(super) fn read_fates(&mut self, document: &Node, positions: &ResultPositions) -> Parsed<()> {
        if let Some(last) = document.get("lastInstrNumber") {
            last.read(|cursor| self.instruction_number(cursor))?;
        }
        for key in ["debugValueSubstitutions", "debugValueRestatements", "debugValueSplits", "debugValueLosses"] {
            for entry in document.items(key)? {
                let value = self.keyed_value(entry, ["srcinst", "srcop"], positions)?;
                if self.function.fate(value).is_some() {
                    return Err(entry.fault("an earlier entry is about the same value"));
                }
                let fate = match key {
                    "debugValueSubstitutions" => self.substitution(entry, positions)?,
                    "debugValueRestatements" => self.restatement(entry, positions)?,
                    "debugValueSplits" => self.split(entry, positions)?,
                    _ => Fate::Lost {
                        system: String::from_utf8_lossy(&entry.require("system")?.scalar()?.as_name())
                            .into_owned()
                            .into(),
                        opcode: entry.require("opcode")?.read(|cursor| self.opcode(cursor))?,
                    },
                };
                self.function.record_fate(value, fate);
            }
        }
        for entry in document.items("debugValueTwins")? {
            let original = entry.require("srcinst")?.read(|cursor| self.instruction_number(cursor))?;
            let twin = entry.require("dstinst")?.read(|cursor| self.instruction_number(cursor))?;
            self.function.record_twin(original, twin);
        }
        self.function.pin_all_arrivals();
        self.read_statements(document)
    }

    /// Reads the atoms, and the locations of fused comparisons.
    fn read_statements(&mut self, document: &Node) -> Parsed<()> {
        let instructions: Vec<Entity> = self.function.all_instructions().collect();
        let instruction_of = |entry: &Node| {
            let index: usize = entry.number("index")?;
            instructions.get(index).copied().ok_or_else(|| entry.fault("the function has no such instruction"))
        };
        let atom_of = |entry: &Node| -> Parsed<_> {
            let group = entry.optional_number("atomGroup")?;
            let rank = entry.optional_number("atomRank")?;
            Ok(SourceAtom::new(group.unwrap_or(0), rank.unwrap_or(0)))
        };
        for entry in document.items("sourceAtoms")? {
            let text = self.function.location(instruction_of(entry)?).text;
            let atom = atom_of(entry)?.ok_or_else(|| entry.fault("an atom needs a positive group and rank"))?;
            self.function.set_atom(text, atom);
        }
        for entry in document.items("fusedComparisons")? {
            let point = entry.require("from")?.read(|cursor| {
                cursor.expect("debug-location")?;
                self.point(cursor)
            })?;
            let location = SourceLocation { point: Some(point), text: entry.position() };
            self.function.set_comparison_location(instruction_of(entry)?, location);
            if let Some(atom) = atom_of(entry)? {
                self.function.set_atom(location.text, atom);
            }
        }
        Ok(())
    }

    fn substitution(&mut self, entry: &Node, positions: &ResultPositions) -> Parsed<Fate> {
        let by = self.keyed_value(entry, ["dstinst", "dstop"], positions)?;
        let narrowed_to = match entry.optional_number("subreg")?.unwrap_or(0) {
            0 => entry.optional_number("bits")?,
            index => match self.subtarget.machine.mir.subregisters.iter().find(|known| known.0 == index) {
                Some(&(_, bits)) => Some(bits),
                // Not the low bits, which is all that a substitution can say.
                None => return Ok(Fate::Lost { system: "load".into(), opcode: clew_engine::generic::COPY }),
            },
        };
        Ok(Fate::Substituted { by, narrowed_to })
    }

    fn restatement(&mut self, entry: &Node, positions: &ResultPositions) -> Parsed<Fate> {
        let steps = self.steps(entry.require("steps")?, positions)?;
        let depth = steps.iter().try_fold(0usize, |depth, step| match step {
            Step::Input(..) | Step::Constant(_) => Some(depth + 1),
            Step::Apply(_) => depth.checked_sub(2).map(|rest| rest + 1),
            Step::ZeroExtend(_) | Step::SignExtend(_) => depth.checked_sub(1).map(|rest| rest + 1),
        });
        match depth {
            Some(1) => Ok(Fate::Restated(Formula { bits: entry.number("bits")?, steps })),
            _ => Err(entry.fault("the steps don't leave exactly one value")),
        }
    }

    fn split(&mut self, entry: &Node, positions: &ResultPositions) -> Parsed<Fate> {
        let parts = self.steps(entry.require("parts")?, positions)?.into_iter().map(|step| match step {
            Step::Input(part, bits) => Ok((part, bits)),
            _ => Err(entry.fault("each part must be `bits(N)` and an operand")),
        });
        parts.collect::<Parsed<_>>().map(Fate::Split)
    }

    fn steps(&mut self, node: &Node, positions: &ResultPositions) -> Parsed<SmallVec<[Step<DebugOperand>; 4]>> {
        let mut steps = SmallVec::new();
        if !node.scalar()?.is_at_end() {
            node.read(|cursor| cursor.separated(|cursor| self.step(cursor, positions).map(|step| steps.push(step))))?;
        }
        Ok(steps)
    }

    fn step(&mut self, cursor: &mut Cursor, positions: &ResultPositions) -> Parsed<Step<DebugOperand>> {
        let start = *cursor;
        if cursor.is_at_number() {
            return cursor.bits().map(Step::Constant);
        }
        if cursor.starts_with("intpred") {
            return Ok(Step::Apply(Operator::Compare(condition(cursor)?)));
        }
        match cursor.word() {
            "zext" => cursor.enclosed(Cursor::number).map(Step::ZeroExtend),
            "sext" => cursor.enclosed(Cursor::number).map(Step::SignExtend),
            "bits" => {
                let bits = cursor.enclosed(Cursor::number)?;
                let mut input = self.debug_operand(cursor)?;
                if let DebugOperand::Numbered(value) = &mut input {
                    *value = counted_as_result(*value, positions).map_err(|message| start.fault(message))?;
                }
                Ok(Step::Input(input, bits))
            }
            name => {
                let operator = OPERATOR_NAMES.iter().find(|entry| entry.1 == name);
                operator.map(|entry| Step::Apply(entry.0)).ok_or_else(|| start.expected("a step"))
            }
        }
    }

    fn keyed_value(&mut self, entry: &Node, keys: [&str; 2], positions: &ResultPositions) -> Parsed<NumberedValue> {
        let number = entry.require(keys[0])?.read(|cursor| self.instruction_number(cursor))?;
        let written = NumberedValue { number, result: entry.number(keys[1])? };
        counted_as_result(written, positions).map_err(|message| entry.fault(message))
    }

    fn arrival(&mut self, cursor: &mut Cursor) -> Parsed<DebugRef> {
        let slot = if is_at_slot(cursor) { Some(self.slot(cursor)?) } else { None };
        let mut place = match slot {
            Some(slot) => Place::Slot(slot, self.function.frame()[slot].size.try_into().unwrap_or(u8::MAX)),
            None => {
                cursor.eat_word("renamable");
                Place::Register(self.register(cursor)?)
            }
        };
        cursor.expect(",")?;
        let number = self.instruction_number(cursor)?;
        if let Place::Slot(_, bytes) = &mut place
            && is_at_further_operand(*cursor)
        {
            cursor.expect(",")?;
            *bytes = (cursor.number::<u16>()? / 8).try_into().unwrap_or(u8::MAX);
        }
        if !cursor.is_at_end() {
            self.trailing_point(cursor)?;
        }
        Ok(DebugRef::Arrival { number, place })
    }

    fn debug_operand(&mut self, cursor: &mut Cursor) -> Parsed<DebugOperand> {
        let start = *cursor;
        if cursor.eat_word("dbg-instr-ref") {
            return cursor.enclosed(|cursor| self.reference(cursor)).map(DebugOperand::Numbered);
        }
        if matches!(cursor.peek_word(), "float" | "double") || { *cursor }.try_type().is_some() {
            let bytes = constant_bytes(cursor)?;
            let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | i64::from(byte));
            let too_wide = DebugOperand::Undefined(Absence::Unnameable(start.position()));
            return Ok(if bytes.len() <= 8 { DebugOperand::Constant(bits) } else { too_wide });
        }
        Ok(match self.operand(cursor)?.operand {
            Some(Operand::None | Operand::Undefined) => DebugOperand::Undefined(Absence::Stated(start.position())),
            Some(Operand::Register(register)) => DebugOperand::Register(register),
            Some(Operand::Immediate(value)) => DebugOperand::Constant(value),
            Some(Operand::Frame { slot, offset }) => DebugOperand::Frame(slot, offset),
            Some(Operand::Symbol { symbol, offset, modifier: 0 }) => DebugOperand::Symbol(symbol, offset),
            _ => return Err(start.expected("a register, a constant, an address or `dbg-instr-ref`")),
        })
    }

    fn reference(&mut self, cursor: &mut Cursor) -> Parsed<NumberedValue> {
        let number = self.instruction_number(cursor)?;
        cursor.expect(",")?;
        Ok(NumberedValue { number, result: cursor.number()? })
    }

    fn trailing_point(&self, cursor: &mut Cursor) -> Parsed<SourcePoint> {
        cursor.expect(",")?;
        cursor.expect("debug-location")?;
        self.point(cursor)
    }

    fn expression(&self, cursor: &mut Cursor) -> Parsed<Vec<u64>> {
        if !cursor.eat("!DIExpression") {
            let words = self.node(cursor, &[Kind::Expression], "a DIExpression")?.items();
            return Ok(words
                .filter_map(|item| if let Item::Integer(word) = item { Some(word as u64) } else { None })
                .collect());
        }
        let mut words = Vec::new();
        cursor.list(|cursor| {
            let named = cursor.try_word(|name| clew_read::dwarf_constant(name.as_bytes()));
            words.push(named.map_or_else(|| cursor.bits().map(|bits| bits as u64), Ok)?);
            Ok(())
        })?;
        Ok(words)
    }

    /// `!12`, or `!node(34)` for a node that has no number.
    fn node(&self, cursor: &mut Cursor, kinds: &[Kind], wanted: &str) -> Parsed<metadata::Node<'_>> {
        let start = *cursor;
        let metadata = &self.definition.module.metadata;
        let id = if cursor.eat("!node") {
            Some(cursor.enclosed(Cursor::number)?).filter(|&index| index < metadata.limit()).map(MetadataId::new)
        } else if cursor.eat("!") && cursor.is_at_number() {
            metadata.numbered(cursor.number()?)
        } else {
            return Err(start.expected(wanted));
        };
        let node = metadata.node(id.ok_or_else(|| start.fault("the module has no such metadata"))?);
        if kinds.contains(&node.kind()) { Ok(node) } else { Err(start.expected(wanted)) }
    }
}

fn is_at_further_operand(mut cursor: Cursor) -> bool {
    cursor.eat(",") && !cursor.starts_with("debug-location")
}

/// Makes an expression that gives a variable's address give its value.
fn add_dereference(words: &mut Vec<u64>) {
    let stack_value = u64::from(gimli::DW_OP_stack_value.0);
    let computing =
        operations(words).take_while(|&(operation, _)| operation != llvm_op::FRAGMENT && operation != stack_value);
    words.insert(computing.map(|(_, arguments)| 1 + arguments.len()).sum(), gimli::DW_OP_deref.0.into());
}
