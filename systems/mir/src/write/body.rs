//! Blocks, instructions and call sites.

use clew_engine::generic::Unwind;
use clew_engine::{
    Anchor, Block, BlockFacts, CallSiteInfo, Clause, DeoptState, Effects, Entity, Flags, Instruction, Operand,
    Patchpoint, Recorded, Symbol, Type, ValueKind,
};
use clew_machine::spelling::unwind_text;
use rustc_hash::FxHashSet;

use super::{Detail, Printer, put_list};

impl Printer<'_> {
    pub(super) fn body(&self, out: &mut String) {
        let function = self.function;
        let pads = function.call_sites().filter_map(|(_, info)| info.landing_pad);
        let pads: FxHashSet<Block> = pads.collect();
        out.push_str("body:             |\n");
        for (block, number) in function.blocks().zip(0..) {
            put!(out, "{}  bb.{number}", if number == 0 { "" } else { "\n" });
            self.block_header(out, block, pads.contains(&block));
            let is_in_slot = |entity| function.instruction(entity).flags.contains(Flags::IN_DELAY_SLOT);
            for entity in function.instructions(block) {
                self.debug_refs(out, Anchor::Before(entity));
                out.push_str(if is_in_slot(entity) { "      " } else { "    " });
                self.instruction(out, entity);
                out.push_str(match (is_in_slot(entity), function.next(entity).is_some_and(is_in_slot)) {
                    (false, true) => " {\n",
                    (true, false) => "\n    }\n",
                    _ => "\n",
                });
            }
            self.debug_refs(out, Anchor::End(block));
        }
    }

    /// The calls by position, which counts the debug refs that are printed among the instructions.
    pub(super) fn call_sites(&self, out: &mut String) {
        let function = self.function;
        out.push_str(if function.call_sites().next().is_none() { "callSites:       []\n" } else { "callSites:\n" });
        for (block, number) in function.blocks().zip(0..) {
            let mut offset = 0;
            for entity in function.instructions(block) {
                offset += function.debug_refs(Anchor::Before(entity)).count();
                if let Some(CallSiteInfo { arguments, callee_types, callee: _, landing_pad: _, handler: _ }) =
                    function.call_site(entity)
                {
                    put!(out, "  - {{ bb: {number}, offset: {offset}, fwdArgRegs:");
                    out.push_str(if arguments.is_empty() { " []" } else { "" });
                    for forwarded in arguments {
                        let register = self.register(forwarded.register);
                        put!(out, "\n      - {{ arg: {}, reg: '{register}' }}", forwarded.argument);
                    }
                    if !callee_types.is_empty() {
                        out.push_str(", calleeTypeIds: [ ");
                        put_list(out, callee_types, |out, id| put!(out, "{id}"));
                        out.push_str(" ]");
                    }
                    out.push_str(" }\n");
                }
                offset += 1;
            }
        }
    }

    pub(super) fn instruction(&self, out: &mut String, entity: Entity) {
        let instruction = self.function.instruction(entity);
        let (leading, trailing) = instruction.results().split_at(leading_results(instruction));
        put_list(out, leading, |out, &operand| self.operand(out, operand, true));
        out.push_str(if leading.is_empty() { "" } else { " = " });
        let flags =
            if self.detail == Detail::Brief { Flags::empty() } else { instruction.flags - Flags::IN_DELAY_SLOT };
        for (name, _) in flags.iter_names() {
            put!(out, "{} ", flag_name(name));
        }
        out.push_str(self.function.info(instruction.opcode).name);
        if instruction.ty != Type::NONE {
            put!(out, " {}", instruction.ty);
        }
        let mut separator = " ";
        let mut begin = |out: &mut String| out.push_str(std::mem::replace(&mut separator, ", "));
        if let Some(rule) = Unwind::of(instruction) {
            begin(out);
            self.unwind_rule(out, rule);
        } else {
            let is_noise = |operand: &Operand| {
                matches!(operand, Operand::Implicit(_) | Operand::Clobbers(_) | Operand::Signature(_))
            };
            let inputs = instruction.inputs().iter().filter(|input| self.detail != Detail::Brief || !is_noise(input));
            let inputs = inputs.map(|&operand| (operand, false));
            for (operand, is_result) in inputs.chain(trailing.iter().map(|&operand| (operand, true))) {
                begin(out);
                self.operand(out, operand, is_result);
            }
        }
        if self.detail == Detail::Brief {
            return;
        }
        self.call_facts(out, entity, &mut begin);
        if let Some(number) = self.function.number(entity) {
            begin(out);
            put!(out, "debug-instr-number {number}");
        }
        if let Some(point) = self.function.location(entity).point
            && self.detail == Detail::Full
        {
            begin(out);
            self.location(out, point);
        }
        self.memory_operand(out, instruction);
    }

    fn block_header(&self, out: &mut String, block: Block, is_landing_pad: bool) {
        let BlockFacts { frequency, address, alignment_log2, fragment } = *self.function.facts(block);
        let attributes = [
            address.map(|index| format!("address-taken {index}")),
            is_landing_pad.then(|| "landing-pad".to_owned()),
            (alignment_log2 != 0).then(|| format!("align {}", 1u64 << alignment_log2)),
            (frequency != 1.0).then(|| format!("frequency {frequency}")),
            (fragment != 0).then(|| format!("fragment {fragment}")),
        ];
        let attributes: Vec<String> = attributes.into_iter().flatten().collect();
        if !attributes.is_empty() {
            put!(out, " ({})", attributes.join(", "));
        }
        out.push_str(":\n");
        let mut successors = Vec::new();
        self.function.for_each_target(block, |target| successors.push(target));
        successors.sort_unstable_by_key(|target| self.block_numbers[target.index()]);
        successors.dedup();
        if !successors.is_empty() {
            out.push_str("    successors: ");
            put_list(out, successors, |out, target| self.block(out, target));
            out.push('\n');
        }
    }

    /// What `callSites:` has no key for.
    fn call_facts(&self, out: &mut String, entity: Entity, begin: &mut impl FnMut(&mut String)) {
        let Some(info) = self.function.call_site(entity) else { return };
        if info.callee != named_callee(self.function.instruction(entity)) {
            begin(out);
            out.push_str("callee ");
            match info.callee {
                Some(symbol) => self.symbol(out, symbol),
                None => out.push_str("none"),
            }
        }
        if let Some(pad) = info.landing_pad {
            begin(out);
            out.push_str("landing-pad ");
            self.block(out, pad);
            if let Some(handler) = info.handler {
                out.push_str(" (");
                put_list(out, &self.function.tables().handlers[handler.index()], put_clause);
                out.push(')');
            }
        }
        if let Some(DeoptState { id, patch_bytes, is_marker, patchpoint, values }) = self.function.deopt_state(entity) {
            begin(out);
            put!(out, "deopt(id {id}, patch-bytes {patch_bytes}");
            out.push_str(if *is_marker { ", marker" } else { "" });
            if let Some(Patchpoint { address, has_callee, is_in_any_registers }) = *patchpoint {
                put!(out, ", patchpoint {address}");
                out.push_str(if has_callee { ", has-callee" } else { "" });
                out.push_str(if is_in_any_registers { ", any-registers" } else { "" });
            }
            for &Recorded { ty, kind, is_stored } in values {
                out.push_str(if is_stored { ", stored " } else { ", " });
                match kind {
                    ValueKind::Number => put!(out, "{ty}"),
                    ValueKind::Pointer => put!(out, "pointer {ty}"),
                    ValueKind::Managed => put!(out, "managed {ty}"),
                }
            }
            out.push(')');
        }
    }

    fn unwind_rule(&self, out: &mut String, rule: Unwind) {
        out.push_str(&unwind_text(rule, |register| self.register(register)));
    }

    fn memory_operand(&self, out: &mut String, instruction: &Instruction) {
        if instruction.slot.is_none() && instruction.alignment_log2 == 0 {
            return;
        }
        let effects = self.function.effects_of(instruction);
        let (access, preposition) = match (effects.contains(Effects::LOAD), effects.contains(Effects::STORE)) {
            (true, false) => ("load", "from"),
            (false, true) => ("store", "into"),
            (true, true) => ("load store", "on"),
            (false, false) => ("address", "of"),
        };
        put!(out, " :: ({access}");
        if let Some(slot) = instruction.slot {
            match self.subtarget.target.transferred_register(instruction) {
                Some(register) => put!(out, " (s{}) {preposition} ", u32::from(register.bytes) * 8),
                None => put!(out, " unknown-size {preposition} "),
            }
            self.slot(out, slot);
        }
        if instruction.alignment_log2 != 0 {
            put!(out, ", align {}", 1u64 << instruction.alignment_log2);
        }
        out.push(')');
    }
}

fn put_clause(out: &mut String, clause: &Clause) {
    match clause {
        Clause::Catch(selector) => put!(out, "catch {selector}"),
        Clause::Filter(selectors) => {
            out.push_str("filter(");
            put_list(out, selectors, |out, selector| put!(out, "{selector}"));
            out.push(')');
        }
        Clause::Cleanup => out.push_str("cleanup"),
    }
}

/// What MIR calls the flag whose constant has that name.
pub fn flag_name(constant: &str) -> String {
    match constant {
        "NO_SIGNED_WRAP" => "nsw".to_owned(),
        "NO_UNSIGNED_WRAP" => "nuw".to_owned(),
        "NO_MERGE" => "nomerge".to_owned(),
        _ => constant.to_ascii_lowercase().replace('_', "-"),
    }
}

/// The callee of a call that states none: the symbol that its operands start with.
pub fn named_callee(call: &Instruction) -> Option<Symbol> {
    match call.inputs() {
        [Operand::Signature(_), Operand::Symbol { symbol, .. }, ..] | [Operand::Symbol { symbol, .. }, ..] => {
            Some(*symbol)
        }
        _ => None,
    }
}

/// Where a result stands among the printed operands, which is how MIR's references count.
pub fn printed_position(instruction: &Instruction, result: usize) -> usize {
    if result < leading_results(instruction) { result } else { result + instruction.inputs().len() }
}

/// How many results stand before the `=`. The implicit ones after them follow the inputs.
fn leading_results(instruction: &Instruction) -> usize {
    instruction.results().iter().rposition(|result| !matches!(result, Operand::Implicit(_))).map_or(0, |last| last + 1)
}
