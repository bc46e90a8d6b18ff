//! Lists of names, as the tables of what Clew accepts have them.

/// Names what isn't supported, such as "a retpoline (the target feature `+retpoline`)".
pub fn describe(request: Option<&str>, category: &str, name: &[u8]) -> String {
    let named = format!("the {category} `{}`", name.escape_ascii());
    match request {
        Some(request) => format!("{request} ({named})"),
        None => named,
    }
}

/// Whether a name is in a list that spaces separate. An entry that ends in `*` is a prefix.
pub fn is_among(list: &str, name: &[u8]) -> bool {
    list.split_ascii_whitespace().any(|entry| match entry.strip_suffix('*') {
        Some(prefix) => name.starts_with(prefix.as_bytes()),
        None => name == entry.as_bytes(),
    })
}

/// What stands beside the first list that has a name.
pub(crate) fn row_of<Value: Copy>(rows: &[(&str, Value)], name: &[u8]) -> Option<Value> {
    rows.iter().find(|(list, _)| is_among(list, name)).map(|&(_, value)| value)
}
