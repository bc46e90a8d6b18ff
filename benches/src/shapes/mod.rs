//! The shapes of function and of module that make compilers slow.

mod control;
mod modules;
mod values;
mod writer;

use writer::Writer;

/// How deep each nest of [`Shape::Loops`] goes.
const LOOP_DEPTH: usize = 8;
/// It is odd, so that no two cases get one value.
const SCATTER: usize = 0x9E_3779_B97F;

/// A kind of generated module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// One long block of arithmetic, loads and stores.
    Straight,
    /// One long block of calls.
    Calls,
    /// A chain of if-then-else.
    Diamonds,
    /// Nests of loops, one after another.
    Loops,
    /// One nest of loops, as deep as the size allows.
    DeepNest,
    /// One huge switch, with runs of neighbouring values and wide gaps, and a phi for its outcome.
    Switch,
    /// The same with scattered values, in no order.
    SparseSwitch,
    /// One huge switch in a loop, whose cases end alike.
    Interpreter,
    /// An interpreter whose handlers end in a computed goto.
    ComputedGoto,
    /// Thousands of variables, all live through calls and branches.
    LiveVariables,
    /// A loop with a phi for every third instruction.
    Phis,
    /// Calls that each have a landing pad.
    LandingPads,
    /// One long block of statepoints.
    Statepoints,
    /// Nests of inlined calls, one after another.
    InlinedScopes,
    /// A module with a function for each ten instructions.
    Functions,
    /// A module with a global variable where that has a function.
    Globals,
}

impl Shape {
    /// Every shape.
    pub const ALL: [Self; 16] = [
        Self::Straight,
        Self::Calls,
        Self::Diamonds,
        Self::Loops,
        Self::DeepNest,
        Self::Switch,
        Self::SparseSwitch,
        Self::Interpreter,
        Self::ComputedGoto,
        Self::LiveVariables,
        Self::Phis,
        Self::LandingPads,
        Self::Statepoints,
        Self::InlinedScopes,
        Self::Functions,
        Self::Globals,
    ];

    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Straight => "straight",
            Self::Calls => "calls",
            Self::Diamonds => "diamonds",
            Self::Loops => "loops",
            Self::DeepNest => "deep_nest",
            Self::Switch => "switch",
            Self::SparseSwitch => "sparse_switch",
            Self::Interpreter => "interpreter",
            Self::ComputedGoto => "computed_goto",
            Self::LiveVariables => "live_variables",
            Self::Phis => "phis",
            Self::LandingPads => "landing_pads",
            Self::Statepoints => "statepoints",
            Self::InlinedScopes => "inlined_scopes",
            Self::Functions => "functions",
            Self::Globals => "globals",
        }
    }

    /// A module that has this shape and about that many instructions.
    pub fn module(self, instructions: usize) -> String {
        let writer = &mut Writer::new();
        let result = match self {
            Self::Straight => chain(writer, instructions, values::arithmetic),
            Self::Calls => chain(writer, instructions, values::call),
            Self::Diamonds => chain(writer, instructions, control::diamond),
            Self::Loops => chain(writer, instructions, |writer, value| control::nest(writer, value, LOOP_DEPTH)),
            Self::DeepNest => control::deep_nest(writer, instructions),
            Self::Switch => control::switch(writer, instructions, |case| case + case / 16 * 1000),
            Self::SparseSwitch => control::switch(writer, instructions, |case| case * SCATTER % (1 << 40)),
            Self::Interpreter => control::interpreter(writer, instructions),
            Self::ComputedGoto => control::computed_goto(writer, instructions),
            Self::LiveVariables => values::live_variables(writer, instructions),
            Self::Phis => values::phis(writer, instructions),
            Self::LandingPads => control::landing_pads(writer, instructions),
            Self::Statepoints => values::statepoints(writer, instructions),
            Self::InlinedScopes => chain(writer, instructions, values::inlined_calls),
            Self::Functions => modules::functions(writer, instructions),
            Self::Globals => modules::globals(writer, instructions),
        };
        writer.effect(format_args!("ret i64 {result}"));
        writer.finish()
    }
}

/// Repeats `link` on its own result, which one variable follows.
fn chain(writer: &mut Writer, instructions: usize, link: impl Fn(&mut Writer, &str) -> String) -> String {
    let (variable, mut value) = (writer.variable(), "%a".to_owned());
    while writer.instructions < instructions {
        value = link(writer, &value);
        writer.assign(variable, &value);
    }
    value
}
