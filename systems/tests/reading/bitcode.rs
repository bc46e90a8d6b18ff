//! Bitcode gives what its text gives, or an error that says where and why.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::compile;

macro_rules! input {
    ($name:literal) => {
        include_bytes!(concat!("inputs/bitcode/", $name)).as_slice()
    };
}

const BITCODE: [&[u8]; 3] = [input!("llvm-15.bc"), input!("llvm-19.bc"), input!("llvm-22.bc")];
const TEXTS: [&[u8]; 3] = [input!("llvm-15.ll"), input!("llvm-19.ll"), input!("llvm-22.ll")];

fn message(bitcode: impl Into<Vec<u8>>) -> String {
    compile(bitcode, None).unwrap_err().to_string()
}

#[test]
fn each_version_gives_the_object_of_its_text() {
    for (bitcode, text) in BITCODE.into_iter().zip(TEXTS) {
        assert!(compile(bitcode, None).unwrap() == compile(text, None).unwrap());
    }
}

/// Zig has a writer of its own, which orders blocks otherwise and defines an abbreviation that no record could use.
#[test]
fn zigs_bitcode_is_read_with_its_debug_information() {
    let object = compile(input!("zig-0.14.bc"), None).unwrap();
    for name in [&b"twice\0"[..], b"sample.zig\0", b"value\0"] {
        assert!(object.windows(name.len()).any(|bytes| bytes == name), "{}", name.escape_ascii());
    }
}

#[test]
fn a_wrapper_and_padding_change_nothing() {
    let header = [0x0b17c0de, 0, 20, BITCODE[2].len() as u32, 7].map(u32::to_le_bytes).concat();
    let plain = compile(BITCODE[2], None).unwrap();
    assert!(compile([&header, BITCODE[2], &[0; 12]].concat(), None).unwrap() == plain);
    assert!(compile([BITCODE[2], b"\n\n\n\n"].concat(), None).unwrap() == plain);
}

#[test]
fn an_old_file_is_refused_by_its_version() {
    assert!(message(input!("llvm-14.bc")).contains("this bitcode is from LLVM 14."));
}

#[test]
fn an_error_names_the_function_and_the_source_line() {
    let message = message(input!("refused.bc"));
    assert!(
        message.contains("in function `_Z6callerv`, at sample.cpp:47: ") && message.contains("it is withdrawn"),
        "{message}"
    );
}

#[test]
fn a_file_that_is_cut_short_says_so() {
    for length in (4..BITCODE[2].len() - 8).step_by(97) {
        assert!(message(&BITCODE[2][..length]).contains("the bitcode is damaged"), "at {length} bytes");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// One changed bit usually leaves the container whole, and so reaches the later checks.
    #[test]
    fn changed_bits_cause_no_internal_fault(rounds in prop::collection::vec(any::<(Index, Index, u8)>(), 6)) {
        for (file, place, kind) in rounds {
            let mut bytes = file.get(&BITCODE).to_vec();
            *place.get_mut(&mut bytes) ^= if kind < 192 { 1 << (kind % 8) } else { kind.wrapping_mul(37) };
            if let Err(error) = compile(bytes, None) {
                prop_assert!(!error.is_internal(), "{error}");
            }
        }
    }
}
