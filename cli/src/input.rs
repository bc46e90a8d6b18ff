//! Where a module comes from: a file, or standard input.

use std::io::Read;
use std::path::Path;

use clew_systems::{Error, Source};

/// Reads the file at `path`, or for `-` standard input.
pub fn read_source(path: &Path) -> Result<Source, Error> {
    if path != Path::new("-") {
        return Source::read(path);
    }
    let mut text = Vec::new();
    let outcome = std::io::stdin().read_to_end(&mut text);
    outcome.map_err(|error| Error::new(format!("cannot read standard input: {error}")))?;
    Ok(Source::new("<stdin>", text))
}
