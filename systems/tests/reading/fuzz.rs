//! Mutated modules are loaded or refused, and never cause a fault in Clew.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::{CURRENT, OLD, load};

/// Changes one token of the text, using another one where it needs to.
fn mutate(tokens: &mut Vec<&str>, kind: u8, place: Index, other: Index) {
    const EXTREMES: [&str; 10] =
        ["0 ", "-1 ", "4294967296 ", "18446744073709551615 ", "undef ", "void ", "i1 ", "i129 ", "{} ", "<1 x ptr> "];
    let (place, other_place) = (place.index(tokens.len()), other.index(tokens.len()));
    match kind {
        0 => drop(tokens.remove(place)),
        1 => tokens.insert(place, tokens[other_place]),
        2 => tokens[place] = EXTREMES[other.index(EXTREMES.len())],
        // A token that starts and ends alike usually keeps the syntax right, and so reaches the later checks.
        _ => {
            let ends = |token: &str| (token.chars().next(), token.chars().next_back());
            let alike = tokens.iter().cycle().skip(other_place).find(|token| ends(token) == ends(tokens[place]));
            tokens[place] = alike.copied().unwrap_or_default();
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn mutations_cause_no_internal_fault(rounds in prop::collection::vec(any::<(bool, Index, Index, u8)>(), 24)) {
        for (is_old, place, other, kind) in rounds {
            let mut tokens: Vec<_> = if is_old { OLD } else { CURRENT }.split_inclusive([' ', '\n', ',', '(', ')']).collect();
            mutate(&mut tokens, kind % 8, place, other);
            let text = tokens.concat();
            if let Err(error) = load(text.as_str()) {
                prop_assert!(!error.is_internal() && error.position().is_some(), "{}", error.render(false));
            }
        }
    }
}
