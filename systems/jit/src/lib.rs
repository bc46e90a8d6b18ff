//! Links compiled code into the running process, and tells unwinders, debuggers and profilers of it.
//!
//! A [`Linker`] keeps the names. For each module, `placement` gives everything an address in one mapping,
//! `loading` fills that in, and a `Loaded` owns it until nothing needs it.

#![cfg(target_os = "linux")]

mod architecture;
mod code;
mod debugger;
mod exports;
mod frames;
mod host;
mod linker;
mod loaded;
mod loading;
mod memory;
mod placement;
mod process;
mod profiler;
mod thread_locals;

pub use code::Code;
pub use frames::{Frame, Value, with_frames};
pub use host::host_processor;
pub use linker::{Linker, Mode};
pub use loading::prepare;

/// Locks a mutex. No panic leaves what one guards half changed.
fn lock<Guarded>(mutex: &std::sync::Mutex<Guarded>) -> std::sync::MutexGuard<'_, Guarded> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
