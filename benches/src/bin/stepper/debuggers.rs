//! Drives gdb and lldb through a program. At each stop, both print `tick = …`, the instruction, and the variables.

use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use clew_benches::tools::{Result, Tools};

use crate::program::LAST_TICK;

const TIME_LIMIT: Duration = Duration::from_secs(900);
/// Far more than any generated program takes, so that wrong code can't loop for ever.
const STEP_LIMIT: u32 = 100_000;
const STEP_COUNT: &str = "steps taken: ";

fn architecture<'case>(tools: &Tools<'case>) -> &'case str {
    tools.target.split('-').next().unwrap_or_default()
}

pub fn is_native(tools: &Tools) -> bool {
    architecture(tools) == std::env::consts::ARCH
}

/// Shows the variables of every frame, at each instruction that Clew compiled.
pub fn step_in_gdb(tools: &Tools) -> Result<String> {
    let start = if is_native(tools) { "starti" } else { "target remote socket" };
    let script = format!(
        r#"set output-radix 16
set trust-readonly-sections on
{start}
tbreak *main
continue
set $steps = 0
while tick != {LAST_TICK} && $steps < {STEP_LIMIT}
  if $pc >= (char *) main && $pc < (char *) end_of_code
    printf "tick = 0x%x\n", tick
    x/i $pc
    frame apply all -q -s info args
    frame apply all -q -s info locals
  end
  with suppress-cli-notifications on -- stepi
  set $steps = $steps + 1
end
printf "tick = 0x%x\n{STEP_COUNT}%d\n", tick, $steps
kill
"#
    );
    fs::write(tools.folder.join("steps.gdb"), script)?;
    debug(tools, if is_native(tools) { "gdb" } else { "gdb-multiarch" }, "-nx -batch -x steps.gdb program")
}

/// Runs a debugger. On another machine than the host, the program waits for it in qemu.
fn debug(tools: &Tools, debugger: &str, arguments: &str) -> Result<String> {
    if is_native(tools) {
        return Ok(tools.run(debugger, arguments, TIME_LIMIT)?.output().to_owned());
    }
    let (emulator, socket) = (format!("qemu-{}", architecture(tools)), tools.folder.join("socket"));
    if socket.exists() {
        fs::remove_file(&socket)?;
    }
    let mut qemu = Command::new(&emulator);
    qemu.args(["-g", "socket", "program"]).current_dir(tools.folder).stdout(Stdio::null()).stderr(Stdio::null());
    let mut qemu = qemu.spawn().map_err(|error| format!("cannot run {emulator}: {error}"))?;
    while !socket.exists() && qemu.try_wait()?.is_none() {
        thread::sleep(Duration::from_millis(5));
    }
    let ending = tools.run(debugger, arguments, TIME_LIMIT);
    qemu.kill()?;
    qemu.wait()?;
    Ok(ending?.output().to_owned())
}

/// How many instructions gdb ran.
pub fn step_count(transcript: &str) -> Result<usize> {
    let count = transcript.lines().find_map(|line| line.strip_prefix(STEP_COUNT));
    Ok(count.ok_or("gdb didn't say how many steps it took")?.parse()?)
}

/// Shows the variables of the innermost frame. lldb's commands have no loop, so the script repeats them.
pub fn step_in_lldb(tools: &Tools, steps: usize) -> Result<String> {
    // A container may forbid turning address randomisation off.
    let settings = "settings set target.disable-aslr false
settings set interpreter.stop-command-source-on-error false
settings set interpreter.echo-commands false
settings set frame-format stopped\\n
settings set stop-line-count-before 0
settings set stop-line-count-after 0
settings set stop-disassembly-display never
breakpoint set --name main --skip-prologue false
";
    let run =
        if is_native(tools) { "run\n" } else { "process connect -p gdb-remote unix-connect://socket\ncontinue\n" };
    let show = "target variable --format hex tick\ndisassemble --pc --count 1\nframe variable --format hex\n";
    let steps = format!("thread step-inst\n{show}").repeat(steps);
    fs::write(tools.folder.join("steps.lldb"), [settings, run, show, &steps, "kill\n"].concat())?;
    debug(tools, "lldb-22", "-x -b -s steps.lldb program")
}
