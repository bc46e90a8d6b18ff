//! jitdump: the file from which `perf inject --jit` learns what code was where, and when.

#![expect(unsafe_code, reason = "perf finds the file by its mapping")]

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Mutex;

use rustix::mm::{MapFlags, ProtFlags, mmap};
use rustix::time::{ClockId, clock_gettime};

use crate::lock;

const MAGIC: u32 = 0x4A69_5444;
const VERSION: u32 = 1;
const HEADER_BYTES: u32 = 40;
const CODE_LOAD: u32 = 0;
/// Those of a `CODE_LOAD` record, before its name.
const RECORD_BYTES: usize = 56;

/// perf expects one file for a process.
static DUMP: Mutex<Option<Dump>> = Mutex::new(None);

struct Dump {
    file: File,
    function_count: u64,
}

/// Creates `jit-PID.dump` in a folder, unless this process has one.
pub(crate) fn start(folder: &Path, elf_machine: u16) -> io::Result<()> {
    let mut dump = lock(&DUMP);
    if dump.is_some() {
        return Ok(());
    }
    let path = folder.join(format!("jit-{}.dump", std::process::id()));
    let mut file = File::options().read(true).write(true).create(true).truncate(true).open(path)?;
    let words = [MAGIC, VERSION, HEADER_BYTES, elf_machine.into(), 0, std::process::id()];
    let flags = 0;
    file.write_all(&[words.map(u32::to_ne_bytes).concat(), [now(), flags].map(u64::to_ne_bytes).concat()].concat())?;
    let protection = ProtFlags::READ | ProtFlags::EXEC;
    // SAFETY: the system picks the address, and nothing reads it.
    unsafe { mmap(std::ptr::null_mut(), HEADER_BYTES as usize, protection, MapFlags::PRIVATE, &file, 0)? };
    *dump = Some(Dump { file, function_count: 0 });
    Ok(())
}

pub(crate) fn is_started() -> bool {
    lock(&DUMP).is_some()
}

/// Records that a function is at an address from now on.
pub(crate) fn record(name: &[u8], address: usize, code: &[u8]) -> io::Result<()> {
    let Some(dump) = &mut *lock(&DUMP) else { return Ok(()) };
    let size = RECORD_BYTES + name.len() + 1 + code.len();
    let thread = rustix::thread::gettid().as_raw_pid() as u32;
    let mut record = Vec::with_capacity(size);
    record.extend([CODE_LOAD, size as u32].into_iter().flat_map(u32::to_ne_bytes));
    record.extend(now().to_ne_bytes());
    record.extend([std::process::id(), thread].into_iter().flat_map(u32::to_ne_bytes));
    let place = [address as u64, address as u64, code.len() as u64, dump.function_count];
    record.extend(place.into_iter().flat_map(u64::to_ne_bytes));
    record.extend([name, b"\0", code].concat());
    dump.function_count += 1;
    dump.file.write_all(&record)
}

/// In nanoseconds, by the clock of `perf record -k mono`.
fn now() -> u64 {
    let time = clock_gettime(ClockId::Monotonic);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
