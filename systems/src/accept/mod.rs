//! What Clew accepts, as tables of what it knows. They are free of any syntax, so that each front end can ask them.
//!
//! Each name is honoured, harmless for the reason that stands beside it, or refused. A name that no table has is
//! refused too, since it may ask for anything. The exception is a front end's private string attribute or metadata:
//! the tables have all that LLVM's code generator reads, so any other means nothing to it either.

pub(crate) mod attributes;
pub(crate) mod conventions;
pub(crate) mod features;
pub(crate) mod metadata;
pub(crate) mod module_flags;
pub(crate) mod platforms;

/// What Clew does with a name.
pub(crate) enum Verdict<Meaning> {
    Honoured(Meaning),
    Harmless,
    /// With what it asks for.
    Refused(&'static str),
    Unknown,
}

/// Names what isn't supported, such as "a retpoline (the target feature `+retpoline`)".
pub(crate) fn describe(request: Option<&str>, category: &str, name: &[u8]) -> String {
    let named = format!("the {category} `{}`", name.escape_ascii());
    match request {
        Some(request) => format!("{request} ({named})"),
        None => named,
    }
}

/// Whether a name is in a list that spaces separate. An entry that ends in `*` is a prefix.
fn is_among(list: &str, name: &[u8]) -> bool {
    list.split_ascii_whitespace().any(|entry| match entry.strip_suffix('*') {
        Some(prefix) => name.starts_with(prefix.as_bytes()),
        None => name == entry.as_bytes(),
    })
}

/// What stands beside the first list that has a name.
fn row_of<Value: Copy>(rows: &[(&str, Value)], name: &[u8]) -> Option<Value> {
    rows.iter().find(|(list, _)| is_among(list, name)).map(|&(_, value)| value)
}
