//! `clew explain`.

mod page;
mod tally;
mod text;

use std::path::PathBuf;

use clew_systems::explain::Function;
use clew_systems::{Compiler, Error, Source};

use super::settings::CodeSettings;
use crate::failure::{Failure, takes_colour, tell_user};
use crate::input::read_source;
use crate::output::Destination;
use crate::threads::Threads;

const EXAMPLES: &str = "Examples:
  clew explain primes.ll                                       The module's gaps by cause, and its worst functions
  clew explain primes.ll --function count_primes               Each variable and call of one function
  clew explain primes.ll --function count_primes -o page.html  The same as a page, with the code after each stage";

/// Say why a variable is optimised out, and why an argument has no value
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A .ll, .bc or .mir file, or - for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The function's symbol, or its name in the source [default: sum up the module]
    #[arg(short, long, value_name = "NAME")]
    function: Option<String>,
    /// Write one self-contained web page instead of text, or - for standard output
    #[arg(short, long, value_name = "PAGE.html", requires = "function")]
    output: Option<PathBuf>,
    /// How many functions the summary lists
    #[arg(long, value_name = "N", default_value = "20", conflicts_with = "function")]
    worst: usize,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    code: CodeSettings,
}

pub fn run(arguments: Arguments) -> Result<(), Failure> {
    let destination = arguments.output.as_deref().map(Destination::named);
    if destination.as_ref().is_some_and(|destination| destination.overwrites(&arguments.input)) {
        return Err(Failure::Usage(format!("the output would overwrite the input {}", arguments.input.display())));
    }
    let (pool, source) = (arguments.threads.start()?, read_source(&arguments.input)?);
    let compiler = Compiler::new(arguments.code.options());
    let functions = pool.run(|| compiler.explain(&source, arguments.function.as_deref()))?;
    if let Some(destination) = destination {
        let page = pool.run(|| page_of(&compiler, &source, &functions))?;
        return Ok(destination.write(page.as_bytes())?);
    }
    let mut text = text::Text::new(takes_colour(&std::io::stdout()));
    match arguments.function {
        Some(_) => functions.iter().for_each(|function| text.function(function)),
        None => text.summary(source.name(), &functions, arguments.worst),
    }
    Ok(Destination::StandardOutput.write(text.finish().as_bytes())?)
}

fn page_of(compiler: &Compiler, source: &Source, functions: &[Function]) -> Result<String, Error> {
    let [function] = functions else {
        let symbols: Vec<&str> = functions.iter().map(|function| &*function.name).collect();
        return Err(Error::new(format!("a page shows one function; name one of {}", symbols.join(", "))));
    };
    if !function.is_described {
        tell_user(&format!("note: the function {}", text::NO_DEBUG_INFORMATION));
    }
    Ok(page::render(function, &compiler.trace(source, &function.name)?))
}
