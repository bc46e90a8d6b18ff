//! `clew cc` in one word, for the build tools that take no more.

mod launcher;

fn main() -> std::process::ExitCode {
    launcher::launch("cc", std::env::args_os().skip(1))
}
