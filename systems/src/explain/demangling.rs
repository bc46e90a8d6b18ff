//! The symbols of C++ and Rust, as the source has their names.

/// The text with each symbol of C++ or Rust in it demangled.
pub fn demangled(text: &str) -> String {
    let is_in_symbol = |character: char| character.is_ascii_alphanumeric() || "_$.".contains(character);
    let mut plain = String::new();
    for piece in text.split_inclusive(|character| !is_in_symbol(character)) {
        let word = piece.trim_end_matches(|character| !is_in_symbol(character));
        plain += symbol(word).as_deref().unwrap_or(word);
        plain += &piece[word.len()..];
    }
    plain
}

fn symbol(word: &str) -> Option<String> {
    // Any C++ type is a mangled name too, so that `i` would be `int`.
    if !word.starts_with("_Z") && !word.starts_with("_R") {
        return None;
    }
    match rustc_demangle::try_demangle(word) {
        Ok(name) => Some(format!("{name:#}")),
        Err(_) => cpp_demangle::Symbol::new(word).ok()?.demangle().ok(),
    }
}
