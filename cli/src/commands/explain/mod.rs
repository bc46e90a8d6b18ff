//! `clew explain`.

mod page;
mod question;
mod tally;
mod text;

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clew_systems::explain::demangled;
use clew_systems::{Compiler, Error, Options, Source};
use question::{Answer, Question};

use super::cc;
use super::settings::CodeSettings;
use crate::failure::{Failure, takes_colour, tell_user};
use crate::input::read_source;
use crate::output::Destination;
use crate::threads::Threads;

const EXAMPLES: &str = "Examples:
  clew explain primes.ll                                       The module's gaps by cause, and its worst functions
  clew explain primes.ll --function count_primes               Each variable and call of one function
  clew explain primes.ll --function count_primes -o page.html  The same as a page, with the code after each stage
  clew explain primes.c --line 15 --variable count -- -O1      One variable at one line, as `clew cc -O1` has it";

/// Say why a variable is optimised out, and why an argument has no value
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("subject").multiple(true))]
pub struct Arguments {
    /// A .ll, .bc or .mir file, a C or C++ source, or - for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    #[command(flatten)]
    question: Question,
    /// Write one self-contained web page instead of text, or - for standard output
    #[arg(short, long, value_name = "PAGE.html", requires = "subject")]
    output: Option<PathBuf>,
    /// How many functions the summary lists
    #[arg(long, value_name = "N", default_value = "20", conflicts_with = "subject")]
    worst: usize,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    code: CodeSettings,
    /// For a source: the flags that it is compiled with
    #[arg(value_name = "FLAGS", last = true)]
    for_clang: Vec<OsString>,
}

pub fn run(arguments: Arguments) -> Result<(), Failure> {
    let destination = arguments.output.as_deref().map(Destination::named);
    if destination.as_ref().is_some_and(|destination| destination.overwrites(&arguments.input)) {
        return Err(Failure::Usage(format!("the output would overwrite the input {}", arguments.input.display())));
    }
    let (source, options) = module_and_options(&arguments)?;
    let (pool, compiler, question) = (arguments.threads.start()?, Compiler::new(options), &arguments.question);
    let functions = pool.run(|| compiler.explain(&source, question.function.as_deref()))?;
    let mut text = text::Text::new(takes_colour(&std::io::stdout()));
    if question.is_about_module() {
        text.summary(source.name(), &functions, arguments.worst);
    } else if let Some(destination) = destination {
        let answers = question.answers(functions)?;
        let page = pool.run(|| page_of(&compiler, &source, &answers, &arguments.input))?;
        return Ok(destination.write(page.as_bytes())?);
    } else {
        question.answers(functions)?.iter().for_each(|answer| text.answer(answer, question.is_narrow()));
    }
    Ok(Destination::StandardOutput.write(text.finish().as_bytes())?)
}

fn module_and_options(Arguments { input, for_clang, code, .. }: &Arguments) -> Result<(Source, Options), Failure> {
    if !cc::is_source(input) {
        if !for_clang.is_empty() {
            return Err(Failure::Usage("flags after `--` are for clang, and the input is no C or C++ source".into()));
        }
        return Ok((read_source(input)?, code.options()));
    }
    if code.options() != Options::default() {
        return Err(Failure::Usage("a source takes clang's flags instead, after `--`, as in `-- -O1`".into()));
    }
    cc::ir_of(input, for_clang)
}

fn page_of(compiler: &Compiler, source: &Source, answers: &[Answer], input: &Path) -> Result<String, Error> {
    let [answer] = answers else {
        let names: Vec<String> =
            answers.iter().map(|answer| format!("`{}`", demangled(&answer.function.name))).collect();
        // The constructors of one class, and the instances of a Rust generic, differ only in their symbols.
        let are_distinct = names.iter().collect::<HashSet<_>>().len() == names.len();
        let symbols = answers.iter().map(|answer| answer.function.name.clone()).collect();
        let choices: Vec<String> = if are_distinct { names } else { symbols };
        return Err(Error::new(format!("a page shows one function; name one of {}", choices.join(", "))));
    };
    if !answer.function.is_described {
        tell_user(&format!("note: the function {}", text::NO_DEBUG_INFORMATION));
    }
    Ok(page::render(answer, &compiler.trace(source, &answer.function.name)?, input))
}
