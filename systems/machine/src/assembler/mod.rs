//! An assembler for GNU's language. A target supplies its instructions, as a [`Syntax`].
//!
//! It reads its whole text once for each *pass*. A symbol that is used before its definition has the value that the
//! last pass gave it, and the first pass in which every such guess was right is the result. So every expression has a
//! value as it is read, and a branch takes the form that its distance allows.

mod data;
mod expression;
mod frames;
mod macros;
mod sections;
mod symbols;
pub(crate) mod syntax;
mod text;
pub mod words;

use std::path::PathBuf;
use std::sync::Arc;

use clew_engine::{Fault, Register, TextOffset};
pub use expression::{Base, Value};
pub use frames::{Frame, FrameRule};
use macros::{Condition, Macro};
use rustc_hash::FxHashMap;
pub use sections::{Relocation, Section, SectionHeader, SectionId};
use symbols::Symbols;
pub use symbols::{Meaning, Symbol, SymbolId, Version};
pub use text::{is_blank, is_name_byte, split_arguments};

pub use crate::compiled::Chunk;
use crate::{Refusal, Syntax};

/// From this pass on every branch takes its longest form, which ends any oscillation.
const PATIENT_PASSES: u32 = 8;
const MAX_PASSES: u32 = 12;

/// What the assembler needs of a target.
pub trait Processor {
    fn syntax(&self) -> &'static Syntax;
    fn pointer_bytes(&self) -> u8;
    /// Whether a relocation holds its addend, rather than the field that it fills.
    fn has_explicit_addends(&self) -> bool;
    fn nop_bytes(&self) -> u32;
    fn encode_padding(&self, count: usize, code: &mut Vec<u8>);
    fn dwarf_number(&self, register: Register) -> Option<u16>;
    fn return_address_column(&self) -> u16;
}

/// What assembly leaves for the text that follows it.
#[derive(Clone, Default)]
pub struct Context {
    macros: FxHashMap<String, Arc<Macro>>,
    constants: FxHashMap<String, i64>,
    /// Where `.incbin` and `.include` look, after the current folder.
    include_folders: Vec<PathBuf>,
}

/// What some chunks assemble to.
pub struct Unit {
    /// Each inline chunk has one of its own, in the order of the chunks.
    pub sections: Vec<Section>,
    pub symbols: Vec<Symbol>,
    pub versions: Vec<Version>,
    pub frames: Vec<Frame>,
    /// The context for what follows, if it has changed.
    pub context: Option<Context>,
}

/// Why a statement can't be assembled.
enum Problem {
    /// Names the construct. A later pass may find that there is none.
    Unsupported(String),
    /// A whole message, likewise.
    Mistake(String),
    /// A whole message, after which nothing more is read.
    Limit(String),
}

type Outcome<Success = ()> = Result<Success, Problem>;

/// The switches that a target's directives set.
#[derive(Clone, Copy, Default)]
pub struct Mode {
    pub is_intel: bool,
    /// Whether the text fills its own delay slots.
    pub fills_delay_slots: bool,
}

/// The state of one pass, and the symbols of the one before.
pub struct Assembler<'context> {
    pub mode: Mode,
    /// What the target has set aside of [`Self::mode`].
    pub saved_modes: Vec<Mode>,
    target: &'context dyn Processor,
    syntax: &'static Syntax,
    context: &'context Context,
    pass: u32,
    /// The index of the chunk that is being read, and its position.
    chunk: (usize, TextOffset),
    symbols: Symbols,
    sections: sections::Sections,
    frames: frames::Frames,
    /// The changes to the context's macros.
    macros: FxHashMap<String, Option<Arc<Macro>>>,
    conditions: Vec<Condition>,
    expansions: macros::Expansions,
    /// The first problem of this pass.
    fault: Option<Fault>,
}

impl Unit {
    /// Whether the bytes of its first section are all that it has to give.
    pub fn is_only_bytes(&self) -> bool {
        let is_trivial = |symbol: &Symbol| symbol.is_nameless || !symbol.is_described();
        matches!(&self.sections[..], [only] if only.relocations.is_empty())
            && self.symbols.iter().all(is_trivial)
            && self.versions.is_empty()
            && self.frames.is_empty()
    }
}

impl Context {
    pub fn new(include_folders: Vec<PathBuf>) -> Self {
        Self { include_folders, ..Self::default() }
    }
}

/// Assembles some chunks as one text. The fault has the position of a chunk.
pub fn assemble(chunks: &[&Chunk], target: &dyn Processor, context: &Context) -> Result<Unit, Fault> {
    let mut symbols = Symbols::default();
    for pass in 0..MAX_PASSES {
        let mut assembler = Assembler::new(target, context, pass, symbols);
        for (index, chunk) in chunks.iter().enumerate() {
            assembler.read_chunk(index, chunk)?;
        }
        if assembler.symbols.end_pass() {
            return assembler.finish();
        }
        symbols = assembler.symbols;
    }
    let position = chunks.first().map(|chunk| chunk.position).unwrap_or_default();
    Err(Fault::input(position, "the labels of this assembly never settle on their addresses"))
}

impl<'context> Assembler<'context> {
    fn new(target: &'context dyn Processor, context: &'context Context, pass: u32, symbols: Symbols) -> Self {
        Self {
            mode: Mode::default(),
            saved_modes: Vec::new(),
            target,
            syntax: target.syntax(),
            context,
            pass,
            chunk: Default::default(),
            symbols,
            sections: Default::default(),
            frames: Default::default(),
            macros: FxHashMap::default(),
            conditions: Vec::new(),
            expansions: Default::default(),
            fault: None,
        }
    }

    /// Whether a branch must take its longest form.
    pub fn is_impatient(&self) -> bool {
        self.pass >= PATIENT_PASSES
    }

    fn read_chunk(&mut self, index: usize, chunk: &Chunk) -> Result<(), Fault> {
        self.chunk = (index, chunk.position);
        self.mode = Mode { is_intel: chunk.is_intel, ..Mode::default() };
        self.sections.begin_chunk(chunk.is_inline.then_some(index));
        self.read(&chunk.text).map_err(|problem| self.fault_for(problem))?;
        if !std::mem::take(&mut self.conditions).is_empty() {
            self.note(Problem::Mistake("a conditional of this assembly lacks its `.endif`".into()));
        }
        Ok(())
    }

    /// Fails only at a limit.
    fn read(&mut self, text: &str) -> Outcome {
        let statements = text::statements(text, self.syntax.comment);
        let mut rest = statements.iter();
        while let Some(statement) = rest.next() {
            match self.statement(statement, &mut rest) {
                Err(limit @ Problem::Limit(_)) => return Err(limit),
                Err(problem) => self.note(problem),
                Ok(()) => {}
            }
            if self.expansions.is_leaving {
                break;
            }
        }
        Ok(())
    }

    fn note(&mut self, problem: Problem) {
        if self.fault.is_none() {
            self.fault = Some(self.fault_for(problem));
        }
    }

    fn fault_for(&self, problem: Problem) -> Fault {
        let (_, position) = self.chunk;
        match problem {
            Problem::Unsupported(what) => Fault::input(position, format!("{what} in assembly is not supported")),
            Problem::Mistake(message) | Problem::Limit(message) => Fault::input(position, message),
        }
    }

    /// A directive that has a body takes it from `following`.
    fn statement(&mut self, whole: &str, following: &mut std::slice::Iter<String>) -> Outcome {
        let mut rest = whole;
        while let Some((label, after)) = text::leading_label(rest) {
            if self.is_active() {
                self.define_label(&label)?;
            }
            rest = after;
        }
        let (word, arguments) = text::leading_word(rest);
        let name = word.to_ascii_lowercase();
        let refusal = |kind| Problem::Unsupported(format!("the {kind} `{}`", text::quoted_in_message(rest)));
        if let Some(outcome) = self.conditional(&name, arguments) {
            return outcome.ok_or_else(|| refusal("conditional"));
        }
        if rest.is_empty() || !self.is_active() {
            return Ok(());
        }
        if let Some(value) = arguments.strip_prefix('=').filter(|_| !word.is_empty()) {
            return self.assign(word, value).unwrap_or_else(|| Err(refusal("assignment")));
        }
        if let Some(definition) = self.macro_named(&name) {
            return self.expand_macro(&definition, arguments);
        }
        if name.starts_with('.') {
            return self.directive(&name, arguments, following).unwrap_or_else(|| Err(refusal("directive")));
        }
        self.note_instructions();
        (self.syntax.assemble)(self, &name, arguments).map_err(|why| match why {
            Refusal::Mnemonic => refusal("instruction"),
            Refusal::Operands => refusal("form of the instruction"),
        })
    }

    /// `None` if Clew doesn't know the directive, or these arguments of it.
    fn directive(&mut self, name: &str, arguments: &str, following: &mut std::slice::Iter<String>) -> Option<Outcome> {
        if (self.syntax.directive)(self, name, arguments) {
            return Some(Ok(()));
        }
        match name {
            // They describe the assembly's own source, or ask for what an object of Clew's has no table for.
            ".file" | ".loc" | ".ident" | ".addrsig" | ".addrsig_sym" => Some(Ok(())),
            ".error" | ".err" | ".abort" => {
                Some(Err(Problem::Mistake(format!("the assembly says: {name} {arguments}"))))
            }
            _ if name.starts_with(".cfi_") => self.frame_directive(name, arguments).map(Ok),
            _ => self
                .repetition(name, arguments, following)
                .or_else(|| self.data_directive(name, arguments))
                .or_else(|| self.symbol_directive(name, arguments))
                .or_else(|| self.section_directive(name, arguments).map(Ok)),
        }
    }

    fn finish(mut self) -> Result<Unit, Fault> {
        if self.frames.is_open() {
            self.note(Problem::Mistake("a `.cfi_startproc` lacks its `.cfi_endproc`".into()));
        }
        if let Some(fault) = self.fault {
            return Err(fault);
        }
        let context = self.changed_context();
        let Symbols { all: symbols, versions, .. } = self.symbols;
        Ok(Unit { sections: self.sections.all, symbols, versions, frames: self.frames.all, context })
    }

    fn changed_context(&mut self) -> Option<Context> {
        let mut constants = self.symbols.constants().peekable();
        if self.macros.is_empty() && constants.peek().is_none() {
            return None;
        }
        let mut context = self.context.clone();
        context.constants.extend(constants);
        for (name, definition) in std::mem::take(&mut self.macros) {
            match definition {
                Some(definition) => context.macros.insert(name, definition),
                None => context.macros.remove(&name),
            };
        }
        Some(context)
    }
}
