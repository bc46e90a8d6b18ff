//! The `clew` command: a thin shell over `clew-systems` and `clew-scenarios`.

mod commands;
mod failure;
mod input;
mod invocation;
mod memory;
mod output;
mod threads;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use commands::cc::Language;

const EXAMPLES: &str = "Examples:
  clew compile primes.ll                            Make primes.o from LLVM IR
  clew cc -O2 -g primes.c -o primes                 Build a C program, with clang as the front end
  clew explain primes.ll --function count_primes    See why a variable is optimised out
  clew help compile                                 One command's options and examples";

/// A fast compiler back end that keeps debug information: LLVM IR in, ELF objects out.
#[derive(Parser)]
#[command(name = "clew", version, after_help = format!("{EXAMPLES}\n\n{}", failure::EXIT_STATUSES))]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Compile(commands::compile::Arguments),
    Run(commands::run::Arguments),
    Inspect(commands::inspect::Arguments),
    Explain(commands::explain::Arguments),
    /// Compile and link C as clang does, with Clew generating the code
    Cc(commands::cc::Arguments),
    /// Compile and link C++ as clang++ does, with Clew generating the code
    #[command(name = "c++")]
    CPlusPlus(commands::cc::Arguments),
    Cargo(commands::cargo::Arguments),
    /// Compile LLVM IR with the flags and defaults of llc
    Llc(commands::llc::Arguments),
    Jit(commands::jit::Arguments),
    Completions(commands::completions::Arguments),
}

fn main() -> ExitCode {
    threads::join_jobserver();
    if let Some(tool) = commands::cargo::Tool::of_this_process() {
        return failure::exit_status_of(|| tool.run());
    }
    let Arguments { command } = Arguments::parse_from(invocation::with_implied_subcommand(std::env::args_os()));
    failure::exit_status_of(|| match command {
        Command::Compile(arguments) => commands::compile::run(arguments),
        Command::Run(arguments) => commands::run::run(arguments),
        Command::Inspect(arguments) => commands::inspect::run(arguments),
        Command::Explain(arguments) => commands::explain::run(arguments),
        Command::Cc(arguments) => commands::cc::run(Language::C, arguments),
        Command::CPlusPlus(arguments) => commands::cc::run(Language::CPlusPlus, arguments),
        Command::Cargo(arguments) => commands::cargo::run(arguments),
        Command::Llc(arguments) => commands::llc::run(arguments),
        Command::Jit(arguments) => commands::jit::run(arguments),
        Command::Completions(arguments) => commands::completions::run(arguments, Arguments::command()),
    })
}
