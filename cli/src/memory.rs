//! The allocator, and when it gives memory back.

use clew_systems::{Compiler, Error, Output, Source};
use mimalloc::sys::{mi_option_arena_purge_min_size, mi_option_purge_delay};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Below this size an input takes so little memory that giving any back would only cost page faults.
const LARGE_INPUT_BYTES: usize = 1 << 20;
/// Longer than the buffers of one system wait for the next, and shorter than those of a large function would for another.
const PURGE_DELAY_MILLISECONDS: std::ffi::c_long = 50;
/// mimalloc's own least is a huge page, few of which are ever wholly free.
const LEAST_PURGE_KIBIBYTES: std::ffi::c_long = 64;

/// Compiles an input that has the process to itself.
///
/// mimalloc keeps small and large blocks apart, so what functions free is of no use to the object's tables, or the other
/// way round. Unless it goes back to the system, the peak is a quarter higher.
pub fn compile_alone(compiler: &Compiler, source: &Source) -> Result<Output, Error> {
    if source.text().len() < LARGE_INPUT_BYTES {
        return compiler.compile(source);
    }
    mimalloc::option_set(mi_option_arena_purge_min_size, LEAST_PURGE_KIBIBYTES);
    mimalloc::option_set(mi_option_purge_delay, PURGE_DELAY_MILLISECONDS);
    compiler.compile_and_pause(source, || {
        mimalloc::collect(true);
        mimalloc::option_set(mi_option_purge_delay, 0);
    })
}
