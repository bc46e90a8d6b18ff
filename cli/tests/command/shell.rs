//! How the command behaves in a shell: help, completions, colour and pipes.

use std::fs::File;
use std::io::Read;
use std::process::{Command, Stdio};

use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};

use super::{Folder, VARIED, assert_says, standard_output};

const CLEW: &str = env!("CARGO_BIN_EXE_clew");
const PRIMES: &str = include_str!("../../../examples/primes.ll");

#[test]
fn the_version_is_the_packages() {
    Folder::with(&[]).clew("--version").assert().success().stdout(format!("clew {}\n", env!("CARGO_PKG_VERSION")));
}

#[test]
fn every_command_has_examples_and_those_that_need_only_clew_run() {
    let scenario = r#"Scenario(version: 1, about: "It returns", target: "x86_64",
        input: Ir("define void @f() { ret void }"), steps: [RunThrough(Finish), Expect(Contains("RET"))])"#;
    let folder = Folder::with(&[("primes.ll", PRIMES)]);
    for (name, file, text) in [("ir", "primes.ll", PRIMES), ("scenarios", "returns.ron", scenario)] {
        std::fs::create_dir(folder.0.path().join(name)).unwrap();
        std::fs::write(folder.0.path().join(name).join(file), text).unwrap();
    }
    for command in ["", " compile", " run", " inspect", " explain", " cc", " c++", " completions"] {
        let help = standard_output(&folder.clew(&format!("help{command}")).assert().success());
        let examples = help.split_once("Examples:\n").unwrap_or_else(|| panic!("no examples in:\n{help}")).1;
        let calls = examples.lines().filter_map(|line| line.strip_prefix("  clew ")?.split("  ").next());
        for arguments in calls.filter(|call| !call.starts_with("cc") && !call.contains(".c ") && !call.contains('>')) {
            folder.clew(arguments).assert().success();
        }
    }
}

#[test]
fn bash_completes_commands_options_and_their_values() {
    for (words, completion) in [("ex", "explain"), ("compile --outl", "--outline"), ("compile --emit r", "ron")] {
        let script = format!(
            r#"source <("$0" completions bash); COMP_WORDS=(clew {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
               _clew clew "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}""#
        );
        assert_cmd::Command::new("bash").args(["-c", &script, CLEW]).assert().stdout(format!("{completion}\n"));
    }
    for shell in ["zsh", "fish"] {
        assert_says(&Folder::with(&[]).clew(&format!("completions {shell}")).assert().success(), &["stop-after"]);
    }
}

/// What the command writes when both of its streams are a terminal.
fn on_terminal(folder: &Folder, arguments: &str, no_color: &str) -> String {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let screen = openpt(flags).unwrap();
    unlockpt(&screen).unwrap();
    let stream = || ioctl_tiocgptpeer(&screen, flags).unwrap();
    let mut child = Command::new(CLEW)
        .current_dir(folder.0.path())
        .args(arguments.split(' '))
        .env_clear()
        .envs([("NO_COLOR", no_color), ("TERM", "xterm")])
        .stdout(stream())
        .stderr(stream())
        .spawn()
        .unwrap();
    let mut shown = Vec::new();
    // A terminal reports an error rather than an end once nobody has it open.
    _ = File::from(screen).read_to_end(&mut shown);
    child.wait().unwrap();
    String::from_utf8(shown).unwrap()
}

#[test]
fn a_terminal_gets_colour_unless_no_color_is_set() {
    let folder = Folder::with(&[("bad.ll", "define nonsense"), ("primes.ll", PRIMES)]);
    for arguments in ["compile bad.ll", "explain primes.ll --function count_primes", "--help", "compile --wrong"] {
        assert!(on_terminal(&folder, arguments, "").contains('\x1b'), "{arguments}");
        let plain = on_terminal(&folder, arguments, "1");
        assert!(!plain.is_empty() && !plain.contains('\x1b'), "{arguments}: {plain}");
    }
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let folder = Folder::with(&[("in.ll", VARIED), ("primes.ll", PRIMES)]);
    folder.clew("compile primes.ll").assert().success();
    let commands = [
        "--help",
        "compile in.ll --emit mir",
        "compile in.ll -o -",
        "inspect primes.o --call-sites",
        "explain primes.ll",
    ];
    for arguments in commands.into_iter().chain(["completions zsh"]) {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = Command::new(CLEW);
        command.current_dir(folder.0.path()).args(arguments.split(' ')).stdout(writer).stderr(Stdio::piped());
        let output = command.output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{arguments}: {output:?}");
    }
}
