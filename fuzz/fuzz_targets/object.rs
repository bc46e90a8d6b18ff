//! Any bytes as an ELF file, and as a section of stack maps.

#![no_main]

use clew_systems::inspect::Binary;
use clew_systems::inspect::stack_maps::StackMaps;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = StackMaps::parse(bytes);
    if let Ok(binary) = Binary::parse(bytes) {
        _ = (binary.call_sites(), binary.stack_maps(), binary.call_graph());
    }
});
