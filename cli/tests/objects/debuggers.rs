//! What gdb and lldb show of programs that Clew compiled, and what LLVM's verifier says of their DWARF.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use object::{Object, ObjectSection};

use crate::support::{LEVELS, Target, Workshop, X86_64, on_each_target, output_of};
use crate::{input, text_of};

struct Program<'target> {
    target: &'target Target,
    workshop: Workshop<'target>,
    object: PathBuf,
}

impl<'target> Program<'target> {
    /// Takes a source through clang with those options, then through Clew at `level`.
    fn compile(target: &'target Target, name: &str, options: &[&str], level: &str) -> Self {
        let mut clang = Command::new("clang-22");
        clang.args(["-S", "-emit-llvm", "-o-", "-target", target.triple]).args(options).arg(input(name));
        Self::of_ir(target, &mut clang, level)
    }

    fn of_ir(target: &'target Target, front_end: &mut Command, level: &str) -> Self {
        let workshop = Workshop::new(target);
        let object = workshop.compile(&workshop.write("module.ll", output_of(front_end)), &[level]);
        output_of(Command::new("llvm-dwarfdump-22").arg("--verify").arg(&object));
        Self { target, workshop, object }
    }

    fn link(&self) -> PathBuf {
        self.workshop.link(&[&self.object, Path::new("-lstdc++")])
    }

    /// On another machine than the host, the program waits in qemu at its first instruction.
    fn gdb(&self, commands: &[&str]) -> Transcript {
        let program = self.link();
        if self.target.is_native() {
            return self.gdb_on("gdb", &program, commands);
        }
        let (socket, mut qemu) = (program.with_extension("socket"), Command::new(self.target.emulator));
        qemu.arg("-L").arg(self.target.root()).arg("-g").arg(&socket).arg(&program);
        let mut qemu = qemu.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while !socket.exists() && qemu.try_wait().unwrap().is_none() {
            thread::sleep(Duration::from_millis(5));
        }
        let connect = format!("set sysroot {}\ntarget remote {}", self.target.root().display(), socket.display());
        let commands = commands.iter().map(|&command| if command == "run" { "continue" } else { command });
        let transcript =
            self.gdb_on("gdb-multiarch", &program, &[&*connect].into_iter().chain(commands).collect::<Vec<_>>());
        qemu.wait().unwrap();
        transcript
    }

    fn gdb_on(&self, gdb: &str, file: &Path, commands: &[&str]) -> Transcript {
        let script = self.workshop.write("script.gdb", commands.join("\n") + "\n");
        Transcript(text_of(Command::new(gdb).args(["-nx", "-batch", "-x"]).arg(script).arg(file)))
    }

    fn lldb(&self, commands: &[&str]) -> Transcript {
        // A container may forbid turning address randomisation off.
        let script = format!("settings set target.disable-aslr false\n{}\n", commands.join("\n"));
        let script = self.workshop.write("script.lldb", script);
        Transcript(text_of(Command::new("lldb-22").args(["-x", "-b", "-s"]).arg(script).arg(self.link())))
    }

    /// The backtrace at one of the stops of frames.c, counted from 0, once `stop` has overwritten the registers: from
    /// gdb, and on the host from lldb too.
    fn backtraces(&self, stop: usize) -> Vec<Transcript> {
        let (ignore, breakpoint) = (format!("ignore 1 {stop}"), format!("breakpoint set -n stop -i {stop}"));
        let gdb = ["set print entry-values no", "break stop", &ignore, "run", "next", "next", "next", "bt full"];
        let lldb = [&breakpoint, "run", "next", "next", "next", "bt", "up", "frame variable"];
        [self.gdb(&gdb)].into_iter().chain(self.target.is_native().then(|| self.lldb(&lldb))).collect()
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

on_each_target!(ignore = "needs clang-22, llvm-dwarfdump-22, lldb-22, gdb-multiarch, a cross gcc and qemu-user":
    parameters_are_recovered_through_their_entry_values,
    a_frame_is_recovered_across_a_tail_call,
    an_inlined_frame_has_its_variables,
    an_argument_is_never_read_from_a_local_that_the_callee_overwrote,
    the_stack_unwinds_at_every_instruction,
    debug_information_changes_no_code,
    a_call_through_an_outlined_body_keeps_its_line_and_entry_values,
);

fn optimised_frames(target: &Target) -> [Program<'_>; 2] {
    ["-gdwarf-5", "-gdwarf-4"].map(|version| Program::compile(target, "frames.c", &["-O2", version], "-O2"))
}

/// What each of [`optimised_frames`] shows of a `double` that follows an integer argument. MIPS passes that in two
/// registers, and ARM needs the typed operations of DWARF 5.
fn recovered_double(target: &Target, value: &'static str) -> [&'static str; 2] {
    match target.architecture {
        "mips" => ["<optimized out>"; 2],
        "arm" => [value, "<optimized out>"],
        _ => [value; 2],
    }
}

fn parameters_are_recovered_through_their_entry_values(target: &Target) {
    for (program, ratio) in optimised_frames(target).iter().zip(recovered_double(target, "2.5")) {
        for transcript in program.backtraces(0) {
            transcript.shows(&["forgets", &format!("(count=41, ratio={ratio})"), "frames.c:20", "main", "frames.c:55"]);
        }
    }
}

fn a_frame_is_recovered_across_a_tail_call(target: &Target) {
    for (program, ratio) in optimised_frames(target).iter().zip(recovered_double(target, "0.5")) {
        let transcripts = program.backtraces(1);
        transcripts[0].shows(&["x = 0.5", &format!("forgets (count=17, ratio={ratio})"), "jumps (count=16)"]);
        transcripts.iter().for_each(|it| it.shows(&["forgets", "jumps", "frames.c:26", "main", "frames.c:56"]));
    }
}

fn an_inlined_frame_has_its_variables(target: &Target) {
    for transcript in optimised_frames(target).iter().flat_map(|program| program.backtraces(2)) {
        transcript.shows(&["scale", "(factor=7)", "frames.c:31", "inlines", "(factor=7)", "frames.c:37", "main"]);
        transcript.shows(&["product = "]);
    }
}

fn an_argument_is_never_read_from_a_local_that_the_callee_overwrote(target: &Target) {
    for Transcript(text) in optimised_frames(target).iter().flat_map(|program| program.backtraces(3)) {
        let honest = ["old=5)", "old=<optimized out>)", "old=<unavailable>)"];
        assert!(honest.iter().any(|value| text.contains(value)), "{text}");
    }
}

#[test]
#[ignore = "needs clang-22, llvm-dwarfdump-22, gdb and lldb-22"]
fn line_tables_alone_give_backtraces() {
    let program = Program::compile(&X86_64, "frames.c", &["-O2", "-gline-tables-only"], "-O2");
    let gdb = program.gdb(&["break stop", "ignore 1 2", "run", "bt"]);
    for transcript in [gdb, program.lldb(&["breakpoint set -n stop -i 2", "run", "bt"])] {
        transcript.shows(&["scale", "frames.c:31", "inlines", "frames.c:37", "main", "frames.c:57"]);
    }
}

fn the_stack_unwinds_at_every_instruction(target: &Target) {
    let saved = match target.architecture {
        "x86_64" => "$rbx, $rbp, $r12, $r13, $r14, $r15",
        "aarch64" => "$x19, $x20, $x21, $x22, $x23, $x29",
        "arm" => "$r4, $r5, $r6, $r7, $r10, $r11",
        _ => "$s0, $s1, $s2, $s3, $s7, $s8",
    };
    let state = &*format!(r#"printf "state %p %p %p %p %p %p %p %p\n", $pc, $sp, {saved}"#);
    // The registers of `main`, unwound at each step, must be those that it finds when `all` returns.
    let start = ["break *all", "run", "up", "set $end = $pc", "down"];
    let commands =
        [&start[..], &["while $pc != $end", "frame function main", state, "frame 0", "stepi", "end", state]].concat();
    let variants =
        [("-O0", "-fno-omit-frame-pointer"), ("-O2", "-fomit-frame-pointer"), ("-O2", "-fno-omit-frame-pointer")];
    for (level, frames) in variants {
        let Transcript(text) = Program::compile(target, "unwinding.c", &[level, frames, "-g"], level).gdb(&commands);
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
        ("next", "31\t"),
        ("next", "34\t"),
        ("print length", "= 4"),
        ("break visit:done", "line 3"),
    ];
    let (commands, parts): (Vec<_>, Vec<_>) = expectations.into_iter().unzip();
    for version in ["-gdwarf-5", "-gdwarf-4", "-gdwarf-3", "-gdwarf-2"] {
        Program::compile(&X86_64, "types.c", &[version], "-O0")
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
    Program::compile(&X86_64, "types.c", &["-g"], "-O0").lldb(&commands).shows(&parts);
}

#[test]
#[ignore = "needs clang-22, llvm-dwarfdump-22, gdb and lldb-22"]
fn debuggers_print_cpp_values() {
    let program = Program::compile(&X86_64, "classes.cpp", &["-g", "-fno-exceptions"], "-O0");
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
    let library = Program::of_ir(&X86_64, &mut rustc, "-O0");
    library.gdb_on("gdb", &library.object, &commands).shows(&[
        "Box{width: 3, height: -4}",
        "::Some(120 'x')",
        "::None",
    ]);
}

fn debug_information_changes_no_code(target: &Target) {
    for (name, level) in
        ["frames.c", "types.c", "unwinding.c"].into_iter().flat_map(|name| LEVELS.map(|level| (name, level)))
    {
        let [with, without] = ["-g", "-g0"].map(|debug| {
            let program = Program::compile(target, name, &[level, debug], level);
            let bytes = fs::read(&program.object).unwrap();
            object::File::parse(&*bytes).unwrap().section_by_name(".text").unwrap().data().unwrap().to_vec()
        });
        assert!(with == without, "{name} at {level}");
    }
}

fn a_call_through_an_outlined_body_keeps_its_line_and_entry_values(target: &Target) {
    let program = Program::compile(target, "repeats.c", &["-O2", "-g"], "--outline");
    let gdb = program.gdb(&["info functions OUTLINED", "break stop", "ignore 1 1", "run", "bt"]);
    gdb.shows(&["OUTLINED_FUNCTION_0", "#1", "report (first=first@entry=8,", "#2", "main () at", "repeats.c:16"]);
}

#[test]
#[ignore = "needs llvm-dwarfdump-22 and gdb"]
fn gdb_reads_values_by_the_attributes_of_their_types() {
    let expectations = [
        ("print matrix", "= ((5, 6) (7, 8))"),
        ("print unallocated", "= <not allocated>"),
        ("print unassociated", "= <not associated>"),
        ("print deferred", "= 'hell'"),
        ("print fixed", "= 'xyz'"),
        ("print network", "= 4660"),
        ("info common", "'shared':\nfirst = 11\nsecond = 12"),
        ("print binary", "= 2.5"),
        ("print decimal", "= 0.25"),
        ("print ratio", "= 4.5"),
        ("print biased", "= 1903"),
        ("print narrow", "= 5"),
        ("print local", "= <optimized out>"),
        ("set language ada\nprint packed", "= (1, 2)"),
        ("set language c\nprint *pointer", "= <incomplete type>"),
    ];
    let (commands, parts): (Vec<_>, Vec<_>) = expectations.into_iter().unzip();
    let program = Program::of_ir(&X86_64, Command::new("cat").arg(input("attributes.ll")), "-O0");
    program.gdb(&[&["break main", "run"], &commands[..]].concat()).shows(&parts);
}

#[test]
#[ignore = "needs clang-22, llvm-dwarfdump-22, gdb and lldb-22"]
fn no_debugger_invents_a_missing_member() {
    let program = Program::compile(&X86_64, "pieces.cpp", &["-O2", "-g"], "-O2");
    program.gdb(&["break stop", "run", "up", "info locals"]).shows(&[
        "plain = {kept = 41, gone = <optimized out>}",
        "padded = {tag = 42 '*', wide = 43}",
        "managed = <optimized out>",
    ]);
    program.lldb(&["b stop", "run", "up", "frame variable"]).shows(&[
        "plain = <",
        "padded = (tag = '*', wide = 43)",
        "managed = <",
    ]);
}
