//! `clew compile`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clew_systems::{Compiler, Emit, Level, Options, RelocationModel, Stage, Timings};

use crate::failure::{Failure, tell_user};
use crate::input::read_source;
use crate::output::Destination;
use crate::threads::Threads;

/// Compile LLVM IR or MIR to an ELF object
#[derive(clap::Args)]
pub struct Arguments {
    /// A .ll or .mir file, or - for standard input; with --out-dir, any files, folders and @response files
    #[arg(value_name = "IN", required = true)]
    inputs: Vec<PathBuf>,
    /// Where to write, or - for standard output [default: NAME.o for an object, standard output for text]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// The folder that gets an output for each input
    #[arg(long, value_name = "DIR", conflicts_with = "output")]
    out_dir: Option<PathBuf>,
    #[command(flatten)]
    threads: Threads,
    /// Show on standard error where the time went
    #[arg(long)]
    time_stages: bool,
    #[command(flatten)]
    settings: Settings,
}

/// The flags that become [`Options`].
#[derive(clap::Args)]
struct Settings {
    /// 0 compiles fastest; every other level optimises
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2", overrides_with = "level")]
    #[arg(value_parser = ["0", "1", "2", "3", "s", "z"])]
    level: String,
    /// The target [default: the module's, or else the host]
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    /// Whether the code can be loaded at any address
    #[arg(long, value_name = "MODEL", default_value = "pic")]
    relocation_model: Model,
    /// What to write [default: obj, or mir with --stop-after]
    #[arg(long, value_name = "KIND")]
    emit: Option<Kind>,
    /// Write MIR as this stage leaves it
    #[arg(long, value_name = "STAGE", value_parser = stage_with_mir())]
    stop_after: Option<Stage>,
    /// The last stage that MIR input has been through [default: the one that it states]
    #[arg(long, value_name = "STAGE", value_parser = stage_with_mir())]
    start_after: Option<Stage>,
    /// Run the verifier after every system, and check the register allocation
    #[arg(long)]
    verify: bool,
    /// Write the .llvm.callgraph section
    #[arg(long)]
    call_graph_section: bool,
    /// Move sequences that repeat within a function to local functions
    #[arg(long)]
    outline: bool,
    /// Give each function a section of its own
    #[arg(long)]
    function_sections: bool,
    /// Give each variable a section of its own
    #[arg(long)]
    data_sections: bool,
    /// Let deopt values stay in callee-saved registers
    #[arg(long)]
    deopt_in_registers: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Model {
    Pic,
    Static,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    /// An ELF object
    Obj,
    /// Machine IR
    Mir,
    /// The call sites, variable locations, lines and unwind rules of each function
    Ron,
}

pub fn run(arguments: Arguments) -> Result<(), Failure> {
    let options = arguments.settings.options()?;
    let pool = arguments.threads.start()?;
    if let Some(folder) = &arguments.out_dir {
        return super::batch::run(&arguments.inputs, folder, options, &pool, arguments.time_stages);
    }
    let input = arguments.only_input()?;
    let destination = arguments.destination(input, options.emit)?;

    let mut timings = Timings::default();
    let source = timings.measure("read", "file", || read_source(input))?;
    let mut output = pool.run(|| Compiler::new(options).compile(&source))?;
    timings.merge(std::mem::take(&mut output.timings));
    timings.measure("write", "file", || destination.write(&output.bytes))?;
    if arguments.time_stages {
        tell_user(&timings.to_string());
    }
    // The process is about to end, which frees a large module much faster than dropping it does.
    std::mem::forget((source, output));
    Ok(())
}

impl Arguments {
    fn only_input(&self) -> Result<&Path, Failure> {
        match &self.inputs[..] {
            [input] if !input.is_dir() && !input.to_string_lossy().starts_with('@') => Ok(input),
            _ => Err(Failure::Usage("several inputs, a folder or a response file need --out-dir DIR".into())),
        }
    }

    fn destination(&self, input: &Path, emit: Emit) -> Result<Destination, Failure> {
        let destination = match (&self.output, input.file_name()) {
            (Some(path), _) => Destination::named(path),
            (None, _) if emit != Emit::Object => Destination::StandardOutput,
            (None, Some(name)) if name != "-" => Destination::File(Path::new(name).with_extension("o")),
            (None, _) if std::io::stdout().is_terminal() => {
                return Err(Failure::Usage("an object can't be shown on a terminal; name a file with -o".into()));
            }
            (None, _) => Destination::StandardOutput,
        };
        if destination.overwrites(input) {
            return Err(Failure::Usage(format!("the output would overwrite the input {}", input.display())));
        }
        Ok(destination)
    }
}

impl Settings {
    fn options(&self) -> Result<Options, Failure> {
        let mut options = Options::default();
        options.emit = match (self.emit, self.stop_after) {
            (Some(Kind::Mir), _) | (None, Some(_)) => Emit::Mir,
            (Some(Kind::Obj) | None, None) => Emit::Object,
            (Some(Kind::Ron), None) => Emit::Ron,
            (Some(_), Some(_)) => return Err(Failure::Usage("--stop-after goes with --emit mir only".into())),
        };
        if let (Some(start), Some(stop)) = (self.start_after, self.stop_after)
            && stop < start
        {
            return Err(Failure::Usage(format!("--stop-after {stop} comes before --start-after {start}")));
        }
        options.level = if self.level == "0" { Level::O0 } else { Level::O2 };
        options.target.clone_from(&self.target);
        options.relocation_model = match self.relocation_model {
            Model::Pic => RelocationModel::Pic,
            Model::Static => RelocationModel::Static,
        };
        options.stop_after = self.stop_after;
        options.start_after = self.start_after;
        options.verify = self.verify;
        options.call_graph_section = self.call_graph_section;
        options.outline = self.outline;
        options.function_sections = self.function_sections;
        options.data_sections = self.data_sections;
        options.deopt_in_registers = self.deopt_in_registers;
        Ok(options)
    }
}

/// Accepts the stages whose outcome MIR can state.
fn stage_with_mir() -> impl TypedValueParser<Value = Stage> {
    let stages = Stage::ALL.into_iter().filter(|&stage| stage <= Stage::Finish);
    PossibleValuesParser::new(stages.map(Stage::name)).try_map(|name| name.parse::<Stage>())
}
