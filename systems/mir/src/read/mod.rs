//! Reads MIR: an IR module, then one YAML document for each function. docs/mir.md describes the format.
//!
//! [`MirFile::read`] only finds the documents. A worker parses one when it takes the function, checks each
//! instruction against its opcode and the stage, and runs the verifier, so that bad MIR is an error with a position.

use clew_machine::spelling::quoted_name;
use clew_machine::{Definition, Targets};
use clew_read::Declarations;
mod body;
mod cursor;
mod debug;
mod instruction;
mod operands;
mod shapes;
mod tables;
mod yaml;

use std::ops::Range;

use clew_engine::{
    Block, CallSiteInfo, DeoptState, Fault, FrameSlot, Function, GlobalId, Instruction, Opcode, Stage, Symbol,
    TextOffset, Value,
};
use clew_machine::{Options, Subtarget, TargetModule};
use clew_module::Source;
use cursor::Cursor;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::write::numbering;

type Parsed<Outcome> = Result<Outcome, Fault>;

/// A MIR file, split into its documents.
pub struct MirFile {
    source: Source,
    /// Where the IR is in the module's source.
    pub ir: Range<usize>,
    documents: FxHashMap<GlobalId, Range<usize>>,
    opcodes: OpcodeNames,
}

type OpcodeNames = FxHashMap<&'static str, Opcode>;

/// What the numbers in one function's text stand for.
#[derive(Default)]
struct Numbering {
    blocks: FxHashMap<u32, Block>,
    values: Vec<Value>,
    /// One more than the highest number that a value may have.
    value_limit: usize,
    /// By whether the object is in `fixedStack:`, and its id.
    slots: FxHashMap<(bool, u32), FrameSlot>,
    constants: FxHashMap<u32, Symbol>,
    jump_tables: FxHashMap<u32, Symbol>,
}

/// Reads one function's text into a world.
struct Reader<'read, 'world> {
    function: &'read mut Function<'world>,
    subtarget: &'read Subtarget,
    definition: &'read Definition,
    opcodes: &'read OpcodeNames,
    numbering: Numbering,
    /// The last stage that the function has been through.
    stage: Stage,
}

/// Whether a source is MIR: by its name, or because it starts as YAML does and IR can't.
pub fn is_mir(source: &Source) -> bool {
    let text = source.text().strip_prefix(yaml::BYTE_ORDER_MARK).unwrap_or(source.text());
    let mut lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_start);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with(b"#"));
    source.name().ends_with(".mir") || first.is_some_and(|line| line.starts_with(b"---"))
}

impl MirFile {
    /// Reads the module, and finds each function's document.
    pub fn read(source: &Source, options: &Options, targets: Targets) -> Parsed<(Self, TargetModule, Declarations)> {
        if u32::try_from(source.text().len()).is_err() {
            return Err(Fault::input(TextOffset(0), "MIR of 4 GiB or more is not supported"));
        }
        let yaml::Stream { literal, documents } = yaml::split(source.text())?;
        let names = documents.iter().map(|document| yaml::top_level_scalar(source.text(), document.clone(), "name"));
        let names: Vec<Cursor> = names.collect::<Parsed<_>>()?;
        let (module_source, ir) = match literal {
            Some(ir) => (source.clone(), ir),
            None if names.is_empty() => {
                return Err(Fault::input(TextOffset(0), "the MIR has no module and no function"));
            }
            None => {
                let stubs = stub_module(&names);
                let whole = 0..stubs.len();
                (Source::new(source.name(), stubs), whole)
            }
        };
        let (module, declarations) = clew_read::read_module_in(&module_source, ir.clone(), options, targets)?;
        let mut by_function = FxHashMap::default();
        for (name, document) in names.into_iter().zip(documents) {
            let has_body = |id: &GlobalId| module.global(*id).as_function().is_some_and(|item| item.body.is_some());
            let Some(id) = module.global_named(&name.as_name()).filter(has_body) else {
                return Err(name.fault(format!("the module defines no function `{}`", name.remainder())));
            };
            if by_function.insert(id, document).is_some() {
                return Err(name.fault(format!("the function `{}` has two documents", name.remainder())));
            }
        }
        Ok((
            Self { source: source.clone(), ir, documents: by_function, opcodes: opcode_names(&module) },
            module,
            declarations,
        ))
    }

    /// Where a function's document starts. A function without one is compiled from its IR.
    pub fn position(&self, id: GlobalId) -> Option<TextOffset> {
        self.documents.get(&id).map(|document| TextOffset(document.start as u32))
    }

    /// Fills an empty function from its document, and says which stage it has been through.
    pub fn load(
        &self,
        function: &mut Function,
        subtarget: &Subtarget,
        definition: &Definition,
        options: &Options,
    ) -> Parsed<Stage> {
        let range = self.documents[&definition.id].clone();
        // Numbers index a table, which a stray digit must not make huge.
        let numbering = Numbering { value_limit: range.len().max(1 << 16), ..Numbering::default() };
        let document = yaml::parse(self.source.text(), range)?;
        let stage = stage_of(&document, options)?;
        let mut reader = Reader { function, subtarget, definition, opcodes: &self.opcodes, numbering, stage };
        reader.read_body(&document)?;
        clew_engine::verify(function).map_err(|fault| {
            // Of the faults that have no instruction, only a cycle of substitutions gets past the reader.
            let fates = document.get("debugValueSubstitutions").or(document.get("debugValueRestatements"));
            Fault::input(fault.text.unwrap_or(fates.unwrap_or(&document).position()), fault.message)
        })?;
        Ok(stage)
    }
}

/// Reads one instruction, whose values and blocks have the numbers that printing `function` now would give them.
pub fn read_instruction(
    text: &[u8],
    function: &mut Function,
    subtarget: &Subtarget,
    definition: &Definition,
    stage: Stage,
) -> Parsed<ParsedInstruction> {
    let (blocks, values) = numbering(function);
    let tables = function.tables();
    let slots = function.frame().objects.iter().enumerate();
    let numbering = Numbering {
        blocks: (0..).zip(blocks).collect(),
        value_limit: values.len() + (1 << 16),
        values,
        slots: slots
            .map(|(id, object)| ((object.kind.fixed_offset().is_some(), id as u32), FrameSlot::new(id)))
            .collect(),
        constants: (0..tables.pool.len() as u32).map(|id| (id, Symbol::Pool(id))).collect(),
        jump_tables: (0..tables.jump_tables.len() as u32).map(|id| (id, Symbol::JumpTable(id))).collect(),
    };
    let opcodes = opcode_names(&definition.module);
    let mut reader = Reader { function, subtarget, definition, opcodes: &opcodes, numbering, stage };
    let line = reader.instruction(&mut Cursor::new(text, 0..text.len()))?;
    Ok(ParsedInstruction { instruction: line.instruction, call_site: line.call_site, deopt_state: line.deopt_state })
}

/// An instruction that is in no function yet, with the records that its text implies if it is a call.
pub struct ParsedInstruction {
    pub instruction: Instruction,
    pub call_site: Option<CallSiteInfo>,
    pub deopt_state: Option<DeoptState>,
}

fn opcode_names(module: &TargetModule) -> OpcodeNames {
    let generic = clew_engine::generic::OPCODES.iter().zip(0..);
    let own = module.target.description().opcodes.iter().zip(Opcode::FIRST_OF_TARGET..);
    generic.chain(own).map(|(info, number)| (info.name, Opcode(number))).collect()
}

/// A module for MIR that comes without one.
fn stub_module(names: &[Cursor]) -> String {
    let mut seen = FxHashSet::default();
    let distinct = names.iter().map(Cursor::as_name).filter(|name| seen.insert(name.clone()));
    distinct.map(|name| format!("define void @{}() {{\n  unreachable\n}}\n", quoted_name(&name))).collect()
}

fn stage_of(document: &yaml::Node, options: &Options) -> Parsed<Stage> {
    let Some(node) = document.get("stage") else {
        let unstated =
            "the function doesn't say which stage it has been through; give --start-after, or a `stage:` key";
        return options.start_after.ok_or_else(|| document.fault(unstated));
    };
    let stage: Stage = node.scalar()?.remainder().parse().map_err(|message: String| node.fault(message))?;
    match options.start_after {
        _ if stage > Stage::Finish => Err(node.fault("MIR can't state a function after `finish`")),
        Some(asked) if asked != stage => {
            Err(node.fault(format!("the function has been through `{stage}`, so it can't start after `{asked}`")))
        }
        _ => Ok(stage),
    }
}
