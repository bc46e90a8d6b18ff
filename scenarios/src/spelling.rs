//! Suggestions for misspelt names.

/// Says that `found` is no such thing, and names the likeliest of `known`, or else all of them.
pub(crate) fn unknown_name(kind: &str, found: &str, known: &[&str]) -> String {
    let likeness = |name: &str| strsim::normalized_damerau_levenshtein(&found.to_lowercase(), &name.to_lowercase());
    match known.iter().max_by(|left, right| likeness(left).total_cmp(&likeness(right))) {
        Some(nearest) if likeness(nearest) >= 0.5 => format!("there is no {kind} `{found}`; did you mean `{nearest}`?"),
        _ => format!("there is no {kind} `{found}`; there are: {}", known.join(", ")),
    }
}
