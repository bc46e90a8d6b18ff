//! A function's blocks, and the call sites and references that point into them.

use clew_engine::generic::{G_BR, G_UNREACHABLE};
use clew_engine::{
    Anchor, Block, BlockFacts, DebugRef, Effects, Fault, Flags, ForwardedArgument, FrameObjectKind, Instruction,
    Position, Stage, TextOffset,
};
use rustc_hash::FxHashSet;

use super::debug::{ResultPositions, is_debug_line};
use super::instruction::InstructionLine;
use super::yaml::Node;
use super::{Cursor, Parsed, Reader};

enum Line {
    Instruction(Box<InstructionLine>),
    Debug(DebugRef, TextOffset),
    /// A `KILL`, which only tells llc what is live. It still counts in the offsets of call sites.
    Kill,
}

impl Reader<'_, '_> {
    /// Reads a whole document. Lines are parsed before any is added, since what follows one may bear on it.
    pub(super) fn read_body(&mut self, document: &Node) -> Parsed<()> {
        let body = document.require("body")?;
        let texts = self.declare_blocks(body)?;
        self.read_tables(document)?;
        let mut blocks = texts.iter().map(|lines| self.parse_block(lines)).collect::<Parsed<Vec<_>>>()?;
        self.read_call_sites(document, &mut blocks)?;
        let positions = self.settle(&blocks)?;
        for (lines, index) in blocks.into_iter().zip(0..) {
            for line in lines {
                self.append(Block::new(index), line, &positions)?;
            }
            self.close_block(Block::new(index));
        }
        self.read_fates(document, &positions)
    }

    /// Makes the blocks, whose ids are then their places in the layout, and gives the lines of each.
    fn declare_blocks<'text>(&mut self, body: &Node<'text>) -> Parsed<Vec<Vec<Cursor<'text>>>> {
        let mut blocks: Vec<Vec<Cursor>> = Vec::new();
        for mut line in body.lines()?.filter(|line| !line.is_at_end()) {
            let start = line;
            if !line.eat("bb.") {
                blocks.last_mut().ok_or_else(|| line.expected("a block, such as `bb.0:`"))?.push(line);
                continue;
            }
            let block = self.function.new_block(None, 1.0);
            if self.numbering.blocks.insert(line.id()?, block).is_some() {
                return Err(start.fault("an earlier block has the same number"));
            }
            let facts = self.block_facts(&mut line)?;
            let earlier = self.function.previous_block(block).map(|earlier| self.function.facts(earlier).fragment);
            if !earlier.map_or(facts.fragment == 0, |earlier| facts.fragment.wrapping_sub(earlier) <= 1) {
                return Err(start.fault("the fragments must follow one another, from 0"));
            }
            *self.function.facts_mut(block) = facts;
            blocks.push(Vec::new());
        }
        if blocks.is_empty() { Err(body.fault("the function has no block")) } else { Ok(blocks) }
    }

    fn block_facts(&self, header: &mut Cursor) -> Parsed<BlockFacts> {
        let mut facts = BlockFacts { frequency: 1.0, address: None, alignment_log2: 0, fragment: 0 };
        let mut attribute = |cursor: &mut Cursor| {
            let start = *cursor;
            match cursor.word() {
                "align" => facts.alignment_log2 = cursor.alignment()?,
                "frequency" => facts.frequency = cursor.decimal()? as f32,
                "fragment" => facts.fragment = cursor.number()?,
                "address-taken" => facts.address = Some(cursor.number()?),
                "landing-pad" => {}
                "call-frame-size" => cursor.skip()?,
                "" if cursor.eat("%ir-block.") => _ = cursor.name()?,
                other => return Err(start.fault(format!("the block attribute `{other}` is not supported"))),
            }
            let is_known =
                |index| self.definition.module.block_addresses.get(index as usize) == Some(&self.definition.id);
            match () {
                () if !facts.address.is_none_or(is_known) => Err(start.fault("the function has no such block address")),
                () if facts.alignment_log2 > 16 => Err(start.fault("a block can be aligned to 65536 bytes at most")),
                () if facts.frequency.is_nan() || facts.frequency < 0.0 => {
                    Err(start.expected("a frequency of 0 or more"))
                }
                () => Ok(()),
            }
        };
        if header.starts_with("(") {
            header.list(&mut attribute)?;
        }
        header.expect(":")?;
        header.finish().map(|()| facts)
    }

    fn parse_block(&mut self, texts: &[Cursor]) -> Parsed<Vec<Line>> {
        let mut lines = Vec::with_capacity(texts.len());
        let mut is_in_bundle = false;
        for mut cursor in texts.iter().copied() {
            // Both follow from the instructions.
            if cursor.starts_with("successors:") || cursor.starts_with("liveins:") {
                continue;
            }
            if is_in_bundle && cursor.eat("}") {
                is_in_bundle = false;
            } else if is_debug_line(cursor) {
                let start = cursor.position();
                lines.push(Line::Debug(self.debug_ref(&mut cursor)?, start));
            } else if self.stage >= Stage::Allocate && is_kill(cursor) {
                lines.push(Line::Kill);
                continue;
            } else {
                let mut line = self.instruction(&mut cursor)?;
                line.instruction.flags.set(Flags::IN_DELAY_SLOT, is_in_bundle);
                if self.function.effects_of(&line.instruction).contains(Effects::DELAY_SLOT) && !is_in_bundle {
                    is_in_bundle = cursor.eat("{");
                }
                lines.push(Line::Instruction(Box::new(line)));
            }
            cursor.finish()?;
        }
        if is_in_bundle && let Some(last) = texts.last() {
            return Err(last.fault("the delay slot has no `}`"));
        }
        Ok(lines)
    }

    fn read_call_sites(&self, document: &Node, blocks: &mut [Vec<Line>]) -> Parsed<()> {
        let mut seen = FxHashSet::default();
        for entry in document.items("callSites")? {
            let (number, offset): (u32, usize) = (entry.number("bb")?, entry.number("offset")?);
            let fault =
                |problem: &str| entry.fault(format!("the call site at offset {offset} of bb.{number} {problem}"));
            let block = self.numbering.blocks.get(&number).ok_or_else(|| fault("is in no block of the function"))?;
            let lines = &mut blocks[block.index()];
            let past_end = format!("is past the block's {} instructions", lines.len());
            let info = match lines.get_mut(offset).ok_or_else(|| fault(&past_end))? {
                Line::Instruction(line) => line.call_site.as_mut(),
                Line::Debug(..) | Line::Kill => None,
            };
            let info = info.ok_or_else(|| fault("is not a call"))?;
            if !seen.insert((number, offset)) {
                return Err(fault("is listed twice"));
            }
            for forwarded in entry.items("fwdArgRegs")? {
                let register = forwarded.require("reg")?.read(|cursor| self.register(cursor))?;
                info.arguments.push(ForwardedArgument { argument: forwarded.number("arg")?, register });
            }
            for id in entry.items("calleeTypeIds")? {
                info.callee_types.push(id.read(Cursor::number)?);
            }
        }
        Ok(())
    }

    /// Notes where each numbered instruction has its results, and stops trusting slots that are written unseen.
    fn settle(&mut self, blocks: &[Vec<Line>]) -> Parsed<ResultPositions> {
        let mut positions = ResultPositions::default();
        for line in blocks.iter().flatten() {
            let Line::Instruction(line) = line else { continue };
            for &slot in &line.obscured_slots {
                let object = &mut self.function.frame_mut()[slot];
                let offset = object.kind.fixed_offset();
                object.kind = offset.map_or(FrameObjectKind::Local, |offset| FrameObjectKind::Incoming { offset });
            }
            if let Some((number, text)) = line.number
                && positions.insert(number, line.result_positions.clone()).is_some()
            {
                return Err(Fault::input(text, format!("two instructions have the number {number}")));
            }
        }
        Ok(positions)
    }

    fn append(&mut self, block: Block, line: Line, positions: &ResultPositions) -> Parsed<()> {
        let line = match line {
            Line::Instruction(line) => *line,
            Line::Kill => return Ok(()),
            Line::Debug(mut debug_ref, text) => {
                super::debug::count_results(&mut debug_ref, positions)
                    .map_err(|message| Fault::input(text, message))?;
                self.function.add_debug_ref(Anchor::End(block), debug_ref);
                return Ok(());
            }
        };
        let entity = self.function.insert(Position::End(block), line.instruction, line.location);
        if let Some(info) = line.call_site {
            self.function.set_call_site(entity, info);
        }
        if let Some(state) = line.deopt_state {
            self.function.set_deopt_state(entity, state);
        }
        match line.number {
            Some((number, text)) if !self.function.restore_number(entity, number) => {
                Err(Fault::input(text, format!("the number {number} can't be given here")))
            }
            _ => Ok(()),
        }
    }

    /// Ends a block that falls through with a jump: until the layout is final, Clew's blocks never do.
    fn close_block(&mut self, block: Block) {
        let function = &mut *self.function;
        let is_closed =
            function.terminators_reversed(block).any(|entity| function.effects(entity).contains(Effects::BARRIER));
        if is_closed || self.stage >= Stage::Finish {
            return;
        }
        let jump = match function.next_block(block) {
            None => Instruction::new(G_UNREACHABLE, &[], &[]),
            Some(next) if self.stage < Stage::Allocate => Instruction::new(G_BR, &[], &[next.into()]),
            Some(next) => self.subtarget.target.jump(next),
        };
        let location = function.last(block).map(|last| function.location(last)).unwrap_or_default();
        function.insert(Position::End(block), jump, location);
    }
}

fn is_kill(line: Cursor) -> bool {
    line.remainder().split_once(" = ").is_some_and(|(_, rest)| rest.starts_with("KILL "))
}
