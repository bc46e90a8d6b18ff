//! Where a result goes. A file is written whole or not at all.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use clew_systems::{Error, write_whole_file};

pub enum Destination {
    StandardOutput,
    File(PathBuf),
}

impl Destination {
    /// What `-o` names.
    pub fn named(path: &Path) -> Self {
        let is_standard = path == Path::new("-") || path == Path::new("/dev/stdout");
        if is_standard { Self::StandardOutput } else { Self::File(path.to_owned()) }
    }

    /// Whether writing here would destroy the file at `path`.
    pub fn overwrites(&self, path: &Path) -> bool {
        let Self::File(own) = self else { return false };
        own.is_file() && fs::canonicalize(own).ok() == fs::canonicalize(path).ok()
    }

    /// Writes all of `bytes`. A reader that has closed its pipe has all that it wants.
    pub fn write(&self, bytes: &[u8]) -> Result<(), Error> {
        let (outcome, name) = match self {
            Self::StandardOutput => {
                let mut stream = io::stdout().lock();
                (stream.write_all(bytes).and_then(|()| stream.flush()), "standard output".into())
            }
            Self::File(path) => (write_whole_file(path, bytes), path.to_string_lossy()),
        };
        match outcome {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(Error::new(format!("cannot write {name}: {error}")))
            }
            _ => Ok(()),
        }
    }
}
