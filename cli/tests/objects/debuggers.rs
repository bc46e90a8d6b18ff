//! What gdb and lldb show of programs that Clew compiled, and what LLVM's verifier says of their DWARF.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use object::{Object, ObjectSection};

use crate::support::{LEVELS, Workshop, X86_64, output_of};
use crate::{input, text_of};

struct Program {
    workshop: Workshop<'static>,
    object: PathBuf,
}

impl Program {
    /// Takes a source through clang with those options, then through Clew at `level`.
    fn compile(name: &str, options: &[&str], level: &str) -> Self {
        Self::of_ir(Command::new("clang-22").args(["-S", "-emit-llvm", "-o-"]).args(options).arg(input(name)), level)
    }

    fn of_ir(front_end: &mut Command, level: &str) -> Self {
        let workshop = Workshop::new(&X86_64);
        let object = workshop.compile(&workshop.write("module.ll", output_of(front_end)), &[level]);
        output_of(Command::new("llvm-dwarfdump-22").arg("--verify").arg(&object));
        Self { workshop, object }
    }

    fn link(&self) -> PathBuf {
        self.workshop.link(&[&self.object, Path::new("-lstdc++")])
    }

    fn gdb(&self, commands: &[&str]) -> Transcript {
        self.gdb_on(&self.link(), commands)
    }

    fn gdb_on(&self, file: &Path, commands: &[&str]) -> Transcript {
        let script = self.workshop.write("script.gdb", commands.join("\n") + "\n");
        Transcript(text_of(Command::new("gdb").args(["-nx", "-batch", "-x"]).arg(script).arg(file)))
    }

    fn lldb(&self, commands: &[&str]) -> Transcript {
        // A container may forbid turning address randomisation off.
        let script = format!("settings set target.disable-aslr false\n{}\n", commands.join("\n"));
        let script = self.workshop.write("script.lldb", script);
        Transcript(text_of(Command::new("lldb-22").args(["-x", "-b", "-s"]).arg(script).arg(self.link())))
    }

    /// From each debugger, the backtrace at one of the stops of frames.c, counted from 0, once `stop` has
    /// overwritten the registers.
    fn backtraces(&self, stop: usize) -> [Transcript; 2] {
        [
            self.gdb(&[
                "set print entry-values no",
                "break stop",
                &format!("ignore 1 {stop}"),
                "run",
                "next",
                "next",
                "next",
                "bt full",
            ]),
            self.lldb(&[
                &format!("breakpoint set -n stop -i {stop}"),
                "run",
                "next",
                "next",
                "next",
                "bt",
                "up",
                "frame variable",
            ]),
        ]
    }
}

struct Transcript(String);

impl Transcript {
    /// Checks that the parts appear, in this order.
    #[track_caller]
    fn shows(&self, parts: &[&str]) {
        let mut rest = self.0.as_str();
        for part in parts {
            let Some((_, after)) = rest.split_once(part) else { panic!("no `{part}` at its place in:\n{}", self.0) };
            rest = after;
        }
    }
}

fn optimised_frames() -> [Program; 2] {
    ["-gdwarf-5", "-gdwarf-4"].map(|version| Program::compile("frames.c", &["-O2", version], "-O2"))
}

#[test]
#[ignore = "needs clang-22, llvm-dwarfdump-22, gdb and lldb-22"]
fn parameters_are_recovered_through_their_entry_values() {
    for transcript in optimised_frames().iter().flat_map(|program| program.backtraces(0)) {
        transcript.shows(&["forgets", "(count=41, ratio=2.5)", "frames.c:20", "main", "frames.c:55"]);
    }
}

#[test]
#[ignore = "needs clang-22, llvm-dwarfdump-22, gdb and lldb-22"]
fn a_frame_is_recovered_across_a_tail_call() {
    for [gdb, lldb] in optimised_frames().map(|program| program.backtraces(1)) {
        gdb.shows(&["forgets (count=17, ratio=0.5)", "jumps (count=16)", "frames.c:26", "main", "frames.c:56"]);
        lldb.shows(&["forgets(", "jumps(", "frames.c:26", "main", "frames.c:56"]);
    }
}

#[test]
#[ignore = "needs clang-22, llvm-dwarfdump-22, gdb and lldb-22"]
fn an_inlined_frame_has_its_variables() {
    for transcript in optimised_frames().iter().flat_map(|program| program.backtraces(2)) {
        transcript.shows(&["scale", "(factor=7)", "frames.c:31", "inlines", "(factor=7)", "frames.c:37", "main"]);
        transcript.shows(&["product = "]);
    }
}

#[test]
#[ignore = "needs clang-22, llvm-dwarfdump-22, gdb and lldb-22"]
fn an_argument_is_never_read_from_a_local_that_the_callee_overwrote() {
    for Transcript(text) in optimised_frames().iter().flat_map(|program| program.backtraces(3)) {
        let honest = ["old=5)", "old=<optimized out>)", "old=<unavailable>)"];
        assert!(honest.iter().any(|value| text.contains(value)), "{text}");
    }
}

#[test]
#[ignore = "needs clang-22, llvm-dwarfdump-22, gdb and lldb-22"]
fn line_tables_alone_give_backtraces() {
    let program = Program::compile("frames.c", &["-O2", "-gline-tables-only"], "-O2");
    let gdb = program.gdb(&["break stop", "ignore 1 2", "run", "bt"]);
    for transcript in [gdb, program.lldb(&["breakpoint set -n stop -i 2", "run", "bt"])] {
        transcript.shows(&["scale", "frames.c:31", "inlines", "frames.c:37", "main", "frames.c:57"]);
    }
}

#[test]
#[ignore = "needs clang-22, llvm-dwarfdump-22 and gdb"]
fn the_stack_unwinds_at_every_instruction() {
    let state = r#"printf "state %p %p %p %p %p %p %p %p\n", $pc, $sp, $rbx, $rbp, $r12, $r13, $r14, $r15"#;
    // The registers of `main`, unwound at each step, must be those that it finds when `all` returns.
    let start = ["break *all", "run", "up", "set $end = $pc", "down"];
    let commands =
        [&start[..], &["while $pc != $end", "frame function main", state, "frame 0", "stepi", "end", state]].concat();
    let variants =
        [("-O0", "-fno-omit-frame-pointer"), ("-O2", "-fomit-frame-pointer"), ("-O2", "-fno-omit-frame-pointer")];
    for (level, frames) in variants {
        let Transcript(text) = Program::compile("unwinding.c", &[level, frames, "-g"], level).gdb(&commands);
        let states: Vec<_> = text.lines().filter(|line| line.starts_with("state ")).collect();
        assert!(states.len() > 300, "{text}");
        assert_eq!(states.iter().find(|state| state != &&states[0]), None, "{level} {frames}: {}", states[0]);
    }
}

#[test]
#[ignore = "needs clang-22, llvm-dwarfdump-22 and gdb"]
fn gdb_prints_c_values_and_steps_by_line() {
    let expectations = [
        ("print ring", "<ring>, low = 5, high = 100, {real = 1.5, whole = 1069547520}"),
        ("print paint", "= RED"),
        ("whatis paint", "const volatile enum colour"),
        ("print grid", "{{1, 2, 3}, {4, 5, -6}}"),
        ("whatis printer", "int (*)(const char *, ...)"),
        ("print per_thread", "= 77"),
        ("print wave", "= 1 + 2i"),
        ("print huge", "= 1267650600228229401496703205376"),
        ("print lanes", "{1, 2, 3, 4}"),
        ("up", "visit (length=4, mark=113 'q')"),
        ("print visits", "= 3"),
        ("print squares", "{0, 1, 4, 9}"),
        ("print both", "{left = 113 'q', right = 122 'z'}"),
        ("print length", "= -9"),
        ("down", "stop ()"),
        ("next", "29\t"),
        ("next", "32\t"),
        ("print length", "= 4"),
        ("break visit:done", "line 3"),
    ];
    let (commands, parts): (Vec<_>, Vec<_>) = expectations.into_iter().unzip();
    for version in ["-gdwarf-5", "-gdwarf-4", "-gdwarf-3", "-gdwarf-2"] {
        Program::compile("types.c", &[version], "-O0")
            .gdb(&[&["break stop", "run"], &commands[..]].concat())
            .shows(&parts);
    }
}

#[test]
#[ignore = "needs clang-22, llvm-dwarfdump-22 and lldb-22"]
fn lldb_prints_c_values() {
    let commands = ["b stop", "run", "up", "target variable ring paint per_thread", "frame variable both visits mark"];
    let parts =
        ["low = 5", "high = 100", "real = 1.5", "paint = RED", "per_thread = 77", "right = 'z'", "visits = 3", "'q'"];
    Program::compile("types.c", &["-g"], "-O0").lldb(&commands).shows(&parts);
}

#[test]
#[ignore = "needs clang-22, llvm-dwarfdump-22, gdb and lldb-22"]
fn debuggers_print_cpp_values() {
    let program = Program::compile("classes.cpp", &["-g", "-fno-exceptions"], "-O0");
    let expectations = [
        ("up", "shapes::Square::area (this="),
        ("print *this", "id = 1,"),
        ("print edge", "= 4"),
        ("print corners", "= 4"),
        ("print made", "= 8"),
        ("ptype Square", "class shapes::Square : public virtual shapes::Base"),
        ("print side", "shapes::Side::Right"),
        ("print row", "{items = {3, -4}}"),
        ("ptype row", "[with Item = long]"),
        ("print field", "&shapes::Base::id"),
    ];
    let (commands, parts): (Vec<_>, Vec<_>) = expectations.into_iter().unzip();
    program.gdb(&[&["break stop", "run"], &commands[..]].concat()).shows(&parts);
    let transcript = program.lldb(&["b stop", "run", "up", "frame variable *this", "target variable row"]);
    transcript.shows(&["id = 1", "edge = 4", "shapes::Row<long, 2, char>", "[1] = -4"]);
}

#[test]
#[ignore = "needs llvm-dwarfdump-22 and gdb"]
fn gdb_prints_rust_enumerations() {
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "--crate-type=lib", "-g", "--emit=llvm-ir=-"]).arg(input("variants.rs"));
    let commands = ["set language rust", "print variants::SHAPE", "print variants::PRESENT", "print variants::ABSENT"];
    let library = Program::of_ir(&mut rustc, "-O0");
    library.gdb_on(&library.object, &commands).shows(&["Box{width: 3, height: -4}", "::Some(120 'x')", "::None"]);
}

#[test]
#[ignore = "needs clang-22 and llvm-dwarfdump-22"]
fn debug_information_changes_no_code() {
    for (name, level) in
        ["frames.c", "types.c", "unwinding.c"].into_iter().flat_map(|name| LEVELS.map(|level| (name, level)))
    {
        let [with, without] = ["-g", "-g0"].map(|debug| {
            let program = Program::compile(name, &[level, debug], level);
            let bytes = fs::read(&program.object).unwrap();
            object::File::parse(&*bytes).unwrap().section_by_name(".text").unwrap().data().unwrap().to_vec()
        });
        assert!(with == without, "{name} at {level}");
    }
}

#[test]
#[ignore = "needs clang-22, llvm-dwarfdump-22, gdb and lldb-22"]
fn a_call_through_an_outlined_body_keeps_its_line_and_entry_values() {
    let program = Program::compile("repeats.c", &["-O2", "-g"], "--outline");
    let gdb = program.gdb(&["info functions OUTLINED", "break stop", "ignore 1 1", "run", "bt"]);
    gdb.shows(&["OUTLINED_FUNCTION_0", "#1", "report (first=first@entry=8,", "#2", "main () at", "repeats.c:16"]);
}
