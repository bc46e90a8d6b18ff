//! `clew compile`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use clew_systems::{Compiler, Emit, Options, Stage, Timings};

use super::settings::{CodeSettings, stage_with_mir};
use crate::failure::{Failure, tell_user, wants_colour};
use crate::input::read_source;
use crate::memory;
use crate::output::Destination;
use crate::threads::Threads;

const EXAMPLES: &str = "Examples:
  clew compile primes.ll -o primes.o            One module, optimised, on every core
  clew compile ir --out-dir objects -O0         Every .ll and .mir file below a folder
  clew compile primes.ll --stop-after select    Its MIR after instruction selection
  clew compile primes.ll --time-stages -j1      Where the time goes";

/// Compile LLVM IR or MIR to an ELF object
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A .ll, .bc or .mir file, or - for standard input; with --out-dir, any files, folders and @response files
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
    /// What to write [default: obj, or mir with --stop-after]
    #[arg(long, value_name = "KIND")]
    emit: Option<Kind>,
    /// Write MIR as this stage leaves it
    #[arg(long, value_name = "STAGE", value_parser = stage_with_mir())]
    stop_after: Option<Stage>,
    #[command(flatten)]
    code: CodeSettings,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    /// An ELF object
    Obj,
    /// Assembly, for GNU as or llvm-mc
    Asm,
    /// Machine IR
    Mir,
    /// The call sites, variable locations, lines and unwind rules of each function
    Ron,
}

pub fn run(arguments: Arguments) -> Result<(), Failure> {
    let options = arguments.settings.options()?;
    if let Some(folder) = &arguments.out_dir {
        let pool = arguments.threads.start()?;
        return super::batch::run(&arguments.inputs, folder, options, &pool, arguments.time_stages);
    }
    let (input, pool) = (arguments.only_input()?, arguments.threads.start_on_main_thread()?);
    let destination = arguments.destination(input, options.emit)?;

    let mut timings = Timings::default();
    let compiler = Compiler::new(options);
    let (source, mut output) = pool.run(|| {
        let source = timings.measure("read", "file", || read_source(input))?;
        memory::compile_alone(&compiler, &source).map(|output| (source, output))
    })?;
    output.warnings.iter().for_each(|warning| tell_user(&warning.render(wants_colour())));
    timings.merge(std::mem::take(&mut output.timings));
    timings.measure("write", "file", || destination.write(&output.bytes))?;
    if arguments.time_stages {
        tell_user(&timings.to_string());
    }
    // The process is about to end, which frees a large module much faster than dropping it does.
    std::mem::forget((compiler, source, output));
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
        let mut options = self.code.options();
        options.emit = match (self.emit, self.stop_after) {
            (Some(Kind::Mir), _) | (None, Some(_)) => Emit::Mir,
            (Some(Kind::Obj) | None, None) => Emit::Object,
            (Some(Kind::Asm), None) => Emit::Assembly,
            (Some(Kind::Ron), None) => Emit::Ron,
            (Some(_), Some(_)) => return Err(Failure::Usage("--stop-after goes with --emit mir only".into())),
        };
        if let (Some(start), Some(stop)) = (options.start_after, self.stop_after)
            && stop < start
        {
            return Err(Failure::Usage(format!("--stop-after {stop} comes before --start-after {start}")));
        }
        options.stop_after = self.stop_after;
        Ok(options)
    }
}
