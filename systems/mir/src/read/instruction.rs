//! One line of a body that is an instruction.

use std::sync::LazyLock;

use clew_engine::generic::{CFI_INSTRUCTION, Unwind};
use clew_engine::{
    CallSiteInfo, Clause, DeoptState, Effects, Flags, FrameSlot, Instruction, Opcode, Operand, Recorded,
    SourceLocation, TextOffset, ValueKind,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::operands::{is_at_slot, is_register_flag, offset};
use super::{Cursor, Parsed, Reader};
use crate::write::{flag_name, named_callee};

/// Flags that llc prints, and that allow optimisations which Clew doesn't make.
const HINTS: [&str; 14] = [
    "nnan",
    "ninf",
    "nsz",
    "arcp",
    "contract",
    "afn",
    "reassoc",
    "nofpexcept",
    "unpredictable",
    "noconvergent",
    "nneg",
    "disjoint",
    "samesign",
    "inbounds",
];

static FLAGS: LazyLock<FxHashMap<String, Flags>> = LazyLock::new(|| {
    let own = Flags::all().iter_names().map(|(constant, flag)| (flag_name(constant), flag));
    HINTS.into_iter().map(|hint| (hint.to_owned(), Flags::empty())).chain(own).collect()
});

/// An instruction with all that its line says of it.
pub(super) struct InstructionLine {
    pub instruction: Instruction,
    pub location: SourceLocation,
    /// Its `debug-instr-number`, and where that stands.
    pub number: Option<(u32, TextOffset)>,
    /// For each result, its index among the operands as written.
    pub result_positions: SmallVec<[u32; 2]>,
    pub call_site: Option<CallSiteInfo>,
    pub deopt_state: Option<DeoptState>,
    /// The slots that it writes in a way that `Instruction::slot` can't state.
    pub obscured_slots: Vec<FrameSlot>,
}

impl Reader<'_, '_> {
    pub(super) fn instruction(&mut self, cursor: &mut Cursor) -> Parsed<InstructionLine> {
        let mut line = InstructionLine {
            instruction: Instruction::new(CFI_INSTRUCTION, &[], &[]),
            location: SourceLocation { point: None, text: cursor.position() },
            number: None,
            result_positions: SmallVec::new(),
            call_site: None,
            deopt_state: None,
            obscured_slots: Vec::new(),
        };
        let mut position = 0;
        if starts_with_results(*cursor) {
            cursor.separated(|cursor| self.add_operand(cursor, &mut line, &mut position, true))?;
            cursor.expect("=")?;
        }
        while let Some(flag) = cursor.try_word(|word| FLAGS.get(word)) {
            line.instruction.flags |= *flag;
        }
        let at_opcode = *cursor;
        let opcode = self.opcode(cursor)?;
        line.instruction.opcode = opcode;
        line.instruction.ty = cursor.try_type().unwrap_or(line.instruction.ty);
        line.call_site = self.function.info(opcode).effects.contains(Effects::CALL).then(CallSiteInfo::default);
        if opcode == CFI_INSTRUCTION {
            line.instruction = self.unwind_rule(cursor)?.instruction().like(&line.instruction);
            cursor.eat(",");
        }
        let mut stated_callee = None;
        if !(cursor.is_at_end() || cursor.starts_with("::") || cursor.starts_with("{")) {
            cursor.separated(|cursor| match cursor.peek_word() {
                "callee" if line.call_site.is_some() => {
                    cursor.word();
                    stated_callee = Some(if cursor.eat_word("none") { None } else { Some(self.symbol(cursor)?) });
                    Ok(())
                }
                "debug-location" | "debug-instr-number" | "landing-pad" | "deopt" => self.annotation(cursor, &mut line),
                _ => self.add_operand(cursor, &mut line, &mut position, false),
            })?;
        }
        if let Some(info) = &mut line.call_site {
            info.callee = stated_callee.unwrap_or(named_callee(&line.instruction));
        }
        if cursor.eat("::") {
            self.memory_operands(cursor, &mut line)?;
        }
        if !cursor.starts_with("{") {
            cursor.finish()?;
        }
        self.check_shape(&line).map_err(|message| at_opcode.fault(message))?;
        Ok(line)
    }

    pub(super) fn opcode(&self, cursor: &mut Cursor) -> Parsed<Opcode> {
        let start = *cursor;
        let name = cursor.word();
        self.opcodes.get(name).copied().ok_or_else(|| match name {
            "" => start.expected("an opcode"),
            _ => start.fault(format!("Clew has no opcode `{name}` for {}", self.subtarget.machine.triple)),
        })
    }

    fn add_operand(
        &mut self,
        cursor: &mut Cursor,
        line: &mut InstructionLine,
        position: &mut u32,
        is_before_opcode: bool,
    ) -> Parsed<()> {
        let written = self.operand(cursor)?;
        // llc has a call define the stack pointer, though the call leaves it as it was.
        let stack_pointer = Operand::Implicit(self.subtarget.machine.registers.stack_pointer);
        match (written.operand, written.is_result || is_before_opcode) {
            (None, _) => {}
            (Some(operand), true) if operand == stack_pointer && line.call_site.is_some() => {}
            (Some(operand), true) => {
                line.instruction.push_result(operand);
                line.result_positions.push(*position);
            }
            (Some(operand), false) => line.instruction.push_input(operand),
        }
        *position += 1;
        Ok(())
    }

    fn annotation(&mut self, cursor: &mut Cursor, line: &mut InstructionLine) -> Parsed<()> {
        let start = *cursor;
        match (cursor.word(), &mut line.call_site) {
            ("debug-location", _) => line.location.point = Some(self.point(cursor)?),
            ("debug-instr-number", _) => line.number = Some((self.instruction_number(cursor)?, start.position())),
            ("landing-pad", Some(info)) => {
                info.landing_pad = Some(self.block(cursor)?);
                let mut clauses = Vec::new();
                if cursor.starts_with("(") {
                    cursor.list(|cursor| self.clause(cursor).map(|clause| clauses.push(clause)))?;
                }
                info.handler = self.function.tables_mut().handler(&clauses);
            }
            ("deopt", Some(_)) => line.deopt_state = Some(deopt_state(cursor)?),
            (word, _) => return Err(start.fault(format!("only a call can have `{word}`"))),
        }
        Ok(())
    }

    fn clause(&self, cursor: &mut Cursor) -> Parsed<Clause> {
        let known = 1..=self.function.tables().exception_types.len() as u32;
        let selector = |cursor: &mut Cursor| match (*cursor, cursor.number::<u32>()?) {
            (_, selector) if known.contains(&selector) => Ok(selector),
            (start, _) => Err(start.fault("`exceptionTypes` has no such entry; they count from 1")),
        };
        let start = *cursor;
        let mut selectors = Vec::new();
        match cursor.word() {
            "catch" => selector(cursor).map(Clause::Catch),
            "filter" => {
                cursor.list(|cursor| selector(cursor).map(|selector| selectors.push(selector)))?;
                Ok(Clause::Filter(selectors))
            }
            "cleanup" => Ok(Clause::Cleanup),
            _ => Err(start.expected("`catch`, `filter` or `cleanup`")),
        }
    }

    fn unwind_rule(&self, cursor: &mut Cursor) -> Parsed<Unwind> {
        let start = *cursor;
        let offset = |cursor: &mut Cursor| cursor.expect(",").and_then(|()| cursor.number());
        let rule = match cursor.word() {
            "def_cfa" => Unwind::Cfa(self.register(cursor)?, offset(cursor)?),
            "def_cfa_register" => Unwind::CfaRegister(self.register(cursor)?),
            "def_cfa_offset" => Unwind::CfaOffset(cursor.number()?),
            "offset" => Unwind::Saved(self.register(cursor)?, offset(cursor)?),
            "negate_ra_sign_state" => Unwind::SignatureToggled,
            "restore" | "same_value" => Unwind::Restored(self.register(cursor)?),
            other => return Err(start.fault(format!("the unwind rule `{other}` is not supported"))),
        };
        let machine = self.subtarget.machine;
        let stated = rule.instruction();
        let is_numbered =
            stated.input(1).register().is_none_or(|register| (machine.registers.dwarf_number)(register).is_some());
        // The tables count a saved register's offset, and any negative one, in words.
        let in_words = stated.input(2).immediate().filter(|&offset| offset < 0 || matches!(rule, Unwind::Saved(..)));
        if is_numbered && in_words.is_none_or(|offset| offset % i64::from(machine.pointer.bytes()) == 0) {
            Ok(rule)
        } else {
            Err(start.fault("unwind tables can't hold this register or offset"))
        }
    }

    /// Takes from the operands after `::` the slot, the alignment and `volatile`.
    fn memory_operands(&self, cursor: &mut Cursor, line: &mut InstructionLine) -> Parsed<()> {
        let mut slots = Vec::new();
        let mut count = 0;
        let mut is_partial = false;
        cursor.separated(|cursor| {
            count += 1;
            cursor.expect("(")?;
            while !cursor.eat(")") {
                match cursor.peek_word() {
                    _ if is_at_slot(cursor) => {
                        slots.push(self.slot(cursor)?);
                        is_partial |= offset(cursor)? != 0;
                    }
                    "align" if cursor.eat("align") => line.instruction.alignment_log2 = cursor.alignment()?,
                    "volatile" if cursor.eat("volatile") => line.instruction.flags |= Flags::VOLATILE,
                    _ => cursor.skip()?,
                }
            }
            Ok(())
        })?;
        if count == 1 && !is_partial {
            line.instruction.slot = slots.pop();
        } else if self.function.effects_of(&line.instruction).contains(Effects::STORE) {
            line.obscured_slots = slots;
        }
        Ok(())
    }
}

/// Whether a register or a value comes before the opcode.
fn starts_with_results(mut cursor: Cursor) -> bool {
    while cursor.try_word(|word| is_register_flag(word).then_some(())).is_some() {}
    cursor.starts_with("$") || cursor.starts_with("%")
}

fn deopt_state(cursor: &mut Cursor) -> Parsed<DeoptState> {
    let mut state = DeoptState { id: 0, patch_bytes: 0, is_marker: false, patchpoint: None, values: Vec::new() };
    cursor.list(|cursor| {
        if cursor.eat_word("id") {
            state.id = cursor.number()?;
        } else if cursor.eat_word("patch-bytes") {
            state.patch_bytes = cursor.number::<u16>()?.into();
        } else if cursor.eat_word("marker") {
            state.is_marker = true;
        } else if cursor.eat_word("patchpoint") {
            state.patchpoint.get_or_insert_default().address = cursor.number()?;
        } else if cursor.eat_word("has-callee") {
            state.patchpoint.get_or_insert_default().has_callee = true;
        } else if cursor.eat_word("any-registers") {
            state.patchpoint.get_or_insert_default().is_in_any_registers = true;
        } else {
            state.values.push(recorded(cursor)?);
        }
        Ok(())
    })?;
    Ok(state)
}

fn recorded(cursor: &mut Cursor) -> Parsed<Recorded> {
    let is_stored = cursor.eat_word("stored");
    let kind = if cursor.eat_word("pointer") {
        ValueKind::Pointer
    } else if cursor.eat_word("managed") {
        ValueKind::Managed
    } else {
        ValueKind::Number
    };
    Ok(Recorded { ty: cursor.ty()?, kind, is_stored })
}
