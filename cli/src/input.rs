//! Where a module comes from: a file, or standard input.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use clew_systems::{Error, Source};
use memmap2::{Mmap, MmapOptions};

/// A smaller file is quicker to read than to map.
const MIN_MAPPED_BYTES: u64 = 32 << 10;

/// Reads the file at `path`, or for `-` standard input.
pub fn read_source(path: &Path) -> Result<Source, Error> {
    if path != Path::new("-") {
        return map(path).map_or_else(|| Source::read(path), |text| Ok(Source::shared(path.to_string_lossy(), text)));
    }
    let mut text = Vec::new();
    let outcome = std::io::stdin().read_to_end(&mut text);
    outcome.map_err(|error| Error::new(format!("cannot read standard input: {error}")))?;
    Ok(Source::new("<stdin>", text))
}

#[expect(unsafe_code, reason = "copying the text into fresh pages takes 5% of a compilation at -O0")]
fn map(path: &Path) -> Option<Mmap> {
    path.metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() >= MIN_MAPPED_BYTES)?;
    // SAFETY: as with any compiler or linker, nothing may rewrite an input while it is being compiled.
    unsafe { MmapOptions::new().populate().map(&File::open(path).ok()?) }.ok()
}
