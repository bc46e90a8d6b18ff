//! `clew c++` in one word. Cargo can't build a program whose name has a `+`.

mod launcher;

fn main() -> std::process::ExitCode {
    launcher::launch("c++", std::env::args_os().skip(1))
}
