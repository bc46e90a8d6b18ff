//! Runs generated IR for each operation at each type, and compares what it computes with values computed here.

mod assembly;
mod calls;
mod control;
mod flags;
mod floats;
mod frames;
mod hardening;
mod harness;
mod idioms;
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

/// Declares a test for each of these functions with SSE4 and AVX, and with AVX2.
macro_rules! on_later_x86_64 {
    ($($test:ident),+) => {
        mod on_later_x86_64 {$(
            #[test]
            #[ignore = "needs a processor with AVX2"]
            fn $test() {
                for name in ["sandybridge", "x86-64-v3"] {
                    println!("for {name}");
                    super::$test(&$crate::support::Target { processor: Some(name), ..$crate::support::X86_64 });
                }
            }
        )+}
    };
}
pub(crate) use on_later_x86_64;
