//! Any bytes as MIR.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| clew_fuzz::compile("fuzz.mir", text));
