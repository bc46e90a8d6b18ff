//! Follows a function's instructions through the pipeline, by looking at it after every system.
//!
//! An instruction is an entity, which it stays when it is replaced or moved, so identity needs no record of its own.

use clew_engine::{Entity, Fault, Function, Instruction, Operand, Stage, TextOffset};
use clew_machine::compiled::Placement;
use clew_machine::{Definition, Subtarget};
use clew_mir::write::brief_instruction_texts;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::InputLines;
use crate::runner::Runner;

/// A function after each stage, and what happened to each instruction on the way.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Trace {
    /// From the stage that the input is in, through `encode`.
    pub listings: Vec<Listing>,
    /// Every instruction that there ever was. An index into this is an instruction's id.
    pub lives: Vec<Life>,
}

/// A function as one stage leaves it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listing {
    /// The stage.
    pub stage: Stage,
    /// The blocks in layout order, which is how instructions number them.
    pub blocks: Vec<Vec<Line>>,
}

/// An instruction in a listing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Line {
    /// Its id.
    pub id: usize,
    /// Its MIR, without the operands that only matter to the compiler.
    pub text: String,
    /// Where it is, once it is encoded.
    pub offset: Option<u32>,
}

/// The story of one instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Life {
    /// The number and the text of the input line that it was made for, which all of an expansion share.
    pub input: Option<(usize, String)>,
    /// Its line in the source program, or 0.
    pub source_line: u32,
    /// In order.
    pub steps: Vec<Step>,
}

/// What one system did to an instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// The system.
    pub system: String,
    /// What it did.
    pub change: Change,
}

/// What a system can do to an instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// Made it, with this text.
    Made(String),
    /// Changed it to this text.
    Rewritten(String),
    /// Moved it.
    Moved,
    /// Had its last user, which has this id, read its inputs instead of its result.
    FoldedInto(usize),
    /// Erased it.
    Erased,
}

/// What is remembered of an instruction from one system to the next.
struct Seen {
    id: usize,
    instruction: Instruction,
    users: SmallVec<[Entity; 2]>,
}

struct Tracer<'input> {
    lines: &'input InputLines,
    trace: Trace,
    seen: FxHashMap<Entity, Seen>,
    /// How many of the function's moves have been noted.
    moves: usize,
}

/// Takes a function that has just been begun through `encode`.
pub(crate) fn trace(runner: &mut Runner, lines: &InputLines) -> Result<Trace, Fault> {
    let mut tracer = Tracer { lines, trace: Trace::default(), seen: FxHashMap::default(), moves: 0 };
    let subtarget = runner.subtarget();
    let definition = runner.definition();
    let pipeline = runner.pipeline().clone();
    let systems = &pipeline.systems;
    let mut last = (runner.next() > 0).then(|| (runner.stage(), "the input"));
    loop {
        let next = systems.get(runner.next()).filter(|next| next.stage <= Stage::Encode);
        if let Some((stage, system)) = last {
            let ends_stage = next.is_none_or(|next| next.stage != stage);
            tracer.observe(&runner.function(), &subtarget, &definition, system, ends_stage.then_some(stage));
        }
        let Some(next) = next else { return Ok(tracer.trace) };
        runner.run_up_to(runner.next() + 1)?;
        last = Some((next.stage, &next.name));
    }
}

impl Tracer<'_> {
    /// Notes what `system` has done since the last look, and lists the function if that `ended` a stage.
    fn observe(
        &mut self,
        function: &Function,
        subtarget: &Subtarget,
        definition: &Definition,
        system: &str,
        ended: Option<Stage>,
    ) {
        let texts = brief_instruction_texts(function, subtarget, definition);
        for (id, change) in self.changes(function, &texts) {
            self.trace.lives[id].steps.push(Step { system: system.to_owned(), change });
        }
        if let Some(stage) = ended {
            self.list(function, stage, texts);
        }
    }

    /// Remembers the function as it is now, and returns how each instruction has changed, by id.
    fn changes(&mut self, function: &Function, texts: &[(Entity, String)]) -> Vec<(usize, Change)> {
        let before = std::mem::take(&mut self.seen);
        let mut changes = Vec::new();
        for (entity, text) in texts {
            let instruction = function.instruction(*entity);
            let earlier = before.get(entity);
            let id = earlier.map_or_else(|| self.add_life(function, *entity), |earlier| earlier.id);
            match earlier {
                None => changes.push((id, Change::Made(text.clone()))),
                Some(earlier) if earlier.instruction != *instruction => {
                    changes.push((id, Change::Rewritten(text.clone())))
                }
                Some(_) => {}
            }
            let users = instruction.value().into_iter().flat_map(|value| function.users(value)).map(|(user, _)| user);
            self.seen.insert(*entity, Seen { id, instruction: instruction.clone(), users: users.collect() });
        }
        for (entity, _) in &function.moves()[self.moves..] {
            if let Some(moved) = self.seen.get(entity) {
                changes.push((moved.id, Change::Moved));
            }
        }
        self.moves = function.moves().len();
        for (entity, earlier) in &before {
            if let Some(user) = self.absorber(*entity, earlier) {
                changes.push((earlier.id, Change::FoldedInto(user)));
            }
            if !self.seen.contains_key(entity) {
                changes.push((earlier.id, Change::Erased));
            }
        }
        changes
    }

    /// The user that now reads an instruction's inputs, if its result has just lost its last use.
    fn absorber(&self, entity: Entity, earlier: &Seen) -> Option<usize> {
        if self.seen.get(&entity).is_some_and(|now| !now.users.is_empty() || now.instruction != earlier.instruction) {
            return None;
        }
        let is_carried =
            |input: &&Operand| matches!(input, Operand::Value(_) | Operand::Symbol { .. } | Operand::Frame { .. });
        let users = earlier.users.iter().filter_map(|user| self.seen.get(user));
        let carried = || earlier.instruction.inputs().iter().filter(is_carried);
        let absorbers = users.filter(|user| carried().any(|input| user.instruction.inputs().contains(input)));
        absorbers.map(|user| user.id).min()
    }

    fn add_life(&mut self, function: &Function, entity: Entity) -> usize {
        let location = function.location(entity);
        let has_place = location.text != TextOffset::default();
        self.trace.lives.push(Life {
            input: if has_place { self.lines.line(location.text) } else { None },
            source_line: location.point.map_or(0, |point| point.line),
            steps: Vec::new(),
        });
        self.trace.lives.len() - 1
    }

    fn list(&mut self, function: &Function, stage: Stage, texts: Vec<(Entity, String)>) {
        let placed =
            if stage == Stage::Encode { &function.world().resource::<Placement>().instructions[..] } else { &[] };
        let offsets: FxHashMap<Entity, u32> = placed.iter().map(|placed| (placed.entity, placed.start)).collect();
        let line = |(entity, text)| Line { id: self.seen[&entity].id, text, offset: offsets.get(&entity).copied() };
        let mut lines = texts.into_iter().map(line);
        let blocks = function.blocks().map(|block| lines.by_ref().take(function.instructions(block).count()).collect());
        let listing = Listing { stage, blocks: blocks.collect() };
        self.trace.listings.push(listing);
    }
}
