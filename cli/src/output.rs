//! Where a result goes. A file is written whole or not at all.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use clew_systems::Error;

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
            Self::File(path) => (write_file(path, bytes), path.to_string_lossy()),
        };
        match outcome {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(Error::new(format!("cannot write {name}: {error}")))
            }
            _ => Ok(()),
        }
    }
}

fn write_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // A device or a pipe can't be replaced, and has no older content to keep.
    if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return fs::write(path, bytes);
    }
    let behind_links = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = behind_links.parent().unwrap_or(Path::new("."));
    // The umask narrows these, as it does for any new file.
    let permissions = Permissions::from_mode(0o666);
    let created = tempfile::Builder::new().prefix(".clew").permissions(permissions).tempfile_in(folder);
    // The error would name the temporary file, which means nothing to the user.
    let mut file = created.map_err(|error| io::Error::from(error.kind()))?;
    file.as_file_mut().write_all(bytes)?;
    file.persist(&behind_links).map(drop).map_err(|failure| failure.error)
}
