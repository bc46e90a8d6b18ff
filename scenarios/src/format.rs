//! The content of a scenario file.

use std::collections::BTreeMap;

use clew_engine::Stage;
use serde::{Deserialize, Serialize};

/// The version of the format. It changes when a scenario could come to mean something else.
pub(crate) const VERSION: u32 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Scenario {
    /// Checked before the rest is read.
    #[serde(rename = "version")]
    _version: u32,
    pub about: String,
    /// A scenario has either this or `targets`.
    pub target: Option<String>,
    pub targets: Option<Vec<String>>,
    #[serde(default)]
    pub options: Settings,
    pub input: Input,
    /// The function that the first steps are about; otherwise the first that the module defines.
    pub function: Option<String>,
    /// C source that is linked with the object when an expectation runs the code.
    pub driver: Option<String>,
    pub steps: Vec<Step>,
}

/// The flags of `clew compile`. The verifier is always on.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub level: Level,
    pub relocation_model: RelocationModel,
    pub start_after: Option<Stage>,
    pub optimise: bool,
    pub keep_variables: bool,
    pub outline: bool,
    pub call_graph_section: bool,
    pub deopt_in_registers: bool,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub(crate) enum Level {
    O0,
    #[default]
    O2,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub(crate) enum RelocationModel {
    #[default]
    Pic,
    Static,
}

#[derive(Deserialize)]
pub(crate) enum Input {
    Ir(String),
    Mir(String),
    /// A `.ll` or `.mir` file, relative to the scenario.
    File(String),
}

#[derive(Deserialize)]
pub(crate) enum Step {
    /// A step that is taken only on these targets.
    On(Vec<String>, Box<Step>),
    /// Turns to another function.
    Function(String),
    RunThrough(Stage),
    RunUpTo(String),
    Run(String),
    Erase(Pick),
    Replace(Pick, String),
    Insert(Place, String),
    Duplicate(Pick, Place),
    Move(Pick, Place),
    Number(Pick),
    Expect(Expectation),
}

/// Names one instruction.
#[derive(Debug, Deserialize)]
pub(crate) enum Pick {
    /// By its place among the calls.
    Call(usize),
    /// The only one whose MIR has this text.
    With(String),
    /// By its place among those whose MIR has this text.
    Nth(usize, String),
    Numbered(u32),
}

#[derive(Deserialize)]
pub(crate) enum Place {
    Before(Pick),
    After(Pick),
}

/// Something that must hold. [`observe`](crate::observe) states what does hold in the same form, which gives the
/// check, the diff and the blessed text alike.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) enum Expectation {
    Instructions(Vec<String>),
    Contains(String),
    Lacks(String),
    Count(String, usize),
    CallSites(Vec<CallSite>),
    CallLines(Vec<u32>),
    Numbers(BTreeMap<u32, String>),
    Refs(Vec<(String, RefValue)>),
    CallValues(Vec<BTreeMap<String, String>>),
    ReturnOffsets(Vec<u32>),
    Locations(BTreeMap<String, Vec<String>>),
    DuringCall(usize, BTreeMap<String, String>),
    Gaps(BTreeMap<String, Vec<String>>),
    ArgumentGaps(Vec<BTreeMap<String, String>>),
    CallGraph(BTreeMap<String, GraphNode>),
    StackMaps(Vec<StackMapRecord>),
    Output(String),
    ExitStatus(i32),
    Error {
        message: String,
        /// The text at the error's position starts with this.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        at: Option<String>,
    },
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CallSite {
    pub callee: Callee,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub args: BTreeMap<u16, String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub types: Vec<u64>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Callee {
    Direct(String),
    Indirect,
}

/// A record in the object's stack maps.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StackMapRecord {
    pub id: u64,
    pub locations: Vec<Recorded>,
}

/// The kind of a location, with its value or its size in bytes.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Recorded {
    Constant(i64),
    Address,
    Memory(u16),
    Register(u16),
}

/// A function in the object's call graph.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct GraphNode {
    /// Whether it may be called indirectly.
    pub target: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub direct: Vec<String>,
    /// For each type that it calls through, the functions of that type.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub indirect: Vec<Vec<String>>,
}

/// What a debug ref names, once substitutions are followed.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum RefValue {
    /// A result of an instruction with this opcode.
    Result(String),
    /// What a `DBG_PHI` finds.
    Arrival,
    Register(String),
    Constant(i64),
    Symbol(String),
    Frame,
    /// Computed from these.
    From(Vec<RefValue>),
    /// In these parts, lowest first.
    Parts(Vec<RefValue>),
    /// Erased by this system.
    Lost(String),
    Undefined,
}

impl Expectation {
    pub fn runs_code(&self) -> bool {
        matches!(self, Self::Output(_) | Self::ExitStatus(_))
    }
}

impl Step {
    /// The step without its `On`.
    pub fn action(&self) -> &Self {
        if let Self::On(_, step) = self { step } else { self }
    }

    pub fn expectation(&self) -> Option<&Expectation> {
        if let Self::Expect(expectation) = self.action() { Some(expectation) } else { None }
    }
}

/// RON in which an optional field needs no `Some`.
pub(crate) fn dialect() -> ron::Options {
    ron::Options::default().with_default_extension(ron::extensions::Extensions::IMPLICIT_SOME)
}
