//! `cargo clew`: runs `clew cargo`.

mod launcher;

fn main() -> std::process::ExitCode {
    let mut arguments = std::env::args_os().skip(1).peekable();
    // Cargo repeats the name of the subcommand.
    arguments.next_if(|word| word == "clew");
    launcher::launch("cargo", arguments)
}
