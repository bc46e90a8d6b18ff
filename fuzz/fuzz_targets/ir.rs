//! Any bytes as IR, which is bitcode if they start as that does.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| clew_fuzz::compile("fuzz.ll", text));
