//! Runs generated IR for each operation at each type, and compares what it computes with values computed here.

mod assembly;
mod calls;
mod control;
mod flags;
mod floats;
mod frames;
mod hardening;
mod harness;
mod integers;
mod memory;
mod other_conventions;
mod probes;
mod signatures;
#[path = "../support/mod.rs"]
mod support;
mod values;
mod variadic;
mod vectors;
mod wide_atomics;
mod x87;
