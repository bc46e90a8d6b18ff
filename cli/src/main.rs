//! The `clew` command.

use clap::Parser;
use clew_systems::{Compiler, Level, Options, Source};

#[derive(Parser)]
struct Arguments {
    command: String,
    input: std::path::PathBuf,
    #[arg(short)]
    output: std::path::PathBuf,
    #[arg(short = 'O', default_value = "2")]
    level: String,
    #[arg(long)]
    verify: bool,
}

fn main() {
    let arguments = Arguments::parse();
    let mut options = Options::default();
    options.level = if arguments.level == "0" { Level::O0 } else { Level::O2 };
    options.verify = arguments.verify;
    match Source::read(&arguments.input).and_then(|source| Compiler::new(options).compile(&source)) {
        Ok(output) => std::fs::write(&arguments.output, output.bytes).unwrap(),
        Err(error) => {
            eprintln!("{}", error.render(false));
            std::process::exit(1)
        }
    }
}
