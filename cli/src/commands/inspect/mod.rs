//! `clew inspect`.

mod dot;
mod text;

use std::path::PathBuf;

use clew_systems::inspect::call_sites::CallSite;
use clew_systems::inspect::stack_maps::StackMaps;
use clew_systems::inspect::{Binary, call_graph};
use clew_systems::{Error, Source};

use crate::failure::{Failure, tell_user};
use crate::output::Destination;

const EXAMPLES: &str = "Examples:
  clew inspect primes.o                               All three views
  clew inspect primes.o --call-sites --format json    One of them, for a program to read";

/// Show the call sites, stack maps and call graph of an object or executable
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// An ELF object, executable or shared library, Clew's or LLVM's
    file: PathBuf,
    /// Show each call that the debug information describes, with its arguments' values
    #[arg(long)]
    call_sites: bool,
    /// Show where the values of each stack map record are
    #[arg(long)]
    stack_maps: bool,
    /// Show what each function calls, with indirect calls resolved by type id
    #[arg(long)]
    call_graph: bool,
    /// How to show it
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// Graphviz
    Dot,
}

/// The views that were asked for.
#[derive(serde::Serialize)]
struct Views {
    #[serde(skip_serializing_if = "Option::is_none")]
    call_sites: Option<Vec<CallSite>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stack_maps: Option<StackMaps>,
    #[serde(skip_serializing_if = "Option::is_none")]
    call_graph: Option<Vec<call_graph::Function>>,
}

pub fn run(arguments: Arguments) -> Result<(), Failure> {
    let file = Source::read(&arguments.file)?;
    let in_file = |error: Error| Error::new(format!("{}: {error}", file.name()));
    let binary = Binary::parse(file.text()).map_err(in_file)?;
    let views = arguments.views(&binary).map_err(in_file)?;
    let shown = match arguments.format {
        Format::Text => text::render(&views, &binary),
        Format::Dot => dot::render(&views, &binary),
        Format::Json => serde_json::to_string_pretty(&views).map_err(|error| Error::new(error.to_string()))? + "\n",
    };
    Destination::StandardOutput.write(shown.as_bytes())?;
    views.explain_absences(file.name());
    Ok(())
}

impl Arguments {
    fn views(&self, binary: &Binary) -> Result<Views, Error> {
        let wants_all = !(self.call_sites || self.stack_maps || self.call_graph);
        Ok(Views {
            call_sites: (wants_all || self.call_sites).then(|| binary.call_sites()).transpose()?,
            stack_maps: (wants_all || self.stack_maps).then(|| binary.stack_maps()).transpose()?,
            call_graph: (wants_all || self.call_graph).then(|| binary.call_graph()).transpose()?,
        })
    }
}

impl Views {
    fn explain_absences(&self, file: &str) {
        let absences = [
            (self.call_sites.as_ref().map(Vec::len), "call sites; they come with optimisation and -g"),
            (self.stack_maps.as_ref().map(|maps| maps.functions().len()), "stack maps; they come with statepoints"),
            (self.call_graph.as_ref().map(Vec::len), "call graph; it comes with --call-graph-section"),
        ];
        for (_, what) in absences.iter().filter(|(count, _)| *count == Some(0)) {
            tell_user(&format!("note: {file} has no {what}"));
        }
    }
}
