//! The objects of one crate, by the content of their bitcode.
//!
//! Each crate that cargo builds has a folder beside its outputs, such as `deps/regex-1f2e.clew`. A build deletes the
//! entries that it didn't use, so a folder never holds more than one version of its crate. One process has it at a
//! time, under a lock that ends with the process, and an entry appears whole or not at all.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use clew_systems::{Error, write_whole_file};
use serde::Serialize;
use serde::de::DeserializeOwned;
use twox_hash::XxHash3_128;

use super::codegen::{Crate, Warnings};
use super::{cannot, to_json};

pub const EXTENSION: &str = "clew";
/// Holds [`build_of_clew`] while cargo runs.
pub const BUILD_VARIABLE: &str = "CLEW_CARGO_BUILD";

const LOCK: &str = "lock";
/// The [`Crate`] of a library that still has its bitcode.
const DEFERRED: &str = "deferred.json";
/// What the linker has to say, which rustc wouldn't show.
const WARNINGS: &str = "warnings.json";

/// Tells this build of Clew from any other, without the cost of reading it.
pub fn build_of_clew() -> Result<String, Error> {
    let clew = std::env::current_exe().map_err(cannot("find", "clew"))?;
    let file = fs::metadata(&clew).map_err(cannot("read", &clew))?;
    let facts = (env!("CARGO_PKG_VERSION"), clew, file.len(), file.mtime(), file.mtime_nsec());
    Ok(digest(format!("{facts:?}").as_bytes()))
}

pub fn digest(bytes: &[u8]) -> String {
    format!("{:032x}", XxHash3_128::oneshot(bytes))
}

pub struct Cache {
    folder: PathBuf,
    used: HashSet<OsString>,
    _lock: File,
}

impl Cache {
    /// Waits until no other process has the folder.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        fs::create_dir_all(folder).map_err(cannot("create", folder))?;
        let path = folder.join(LOCK);
        let lock = File::create(&path).map_err(cannot("create", &path))?;
        // Like cargo, this does without a lock on a file system that has none.
        if let Err(error) = lock.lock()
            && error.kind() != ErrorKind::Unsupported
        {
            return Err(cannot("lock", &path)(error));
        }
        Ok(Self { folder: folder.to_owned(), used: HashSet::new(), _lock: lock })
    }

    /// The crate and the cache of a library whose compilation was [deferred](Self::defer).
    pub fn of_deferred(library: &Path) -> Result<Option<(Crate, Self)>, Error> {
        let name = library.file_name().and_then(OsStr::to_str).unwrap_or_default();
        let Some(stem) = name.strip_prefix("lib").and_then(|name| name.strip_suffix(".rlib")) else { return Ok(None) };
        let folder = library.with_file_name(format!("{stem}.{EXTENSION}"));
        match read_note(&folder.join(DEFERRED))? {
            Some(krate) => Ok(Some((krate, Self::open(&folder)?))),
            None => Ok(None),
        }
    }

    /// Leaves the library to be compiled by the first link that needs its objects.
    pub fn defer(&self, krate: &Crate) -> Result<(), Error> {
        write_note(&self.folder.join(DEFERRED), krate)
    }

    pub fn leave_warnings(&self, warnings: &Warnings) -> Result<(), Error> {
        write_note(&self.folder.join(WARNINGS), warnings)
    }

    pub fn take_warnings(&self) -> Result<Warnings, Error> {
        let path = self.folder.join(WARNINGS);
        let Some(warnings) = read_note(&path)? else { return Ok(Warnings::default()) };
        fs::remove_file(&path).map_err(cannot("remove", &path))?;
        Ok(warnings)
    }

    /// Where an entry is or will be. Asking for it counts as using it.
    pub fn entry(&mut self, name: impl AsRef<OsStr>) -> PathBuf {
        self.used.insert(name.as_ref().to_owned());
        self.folder.join(name.as_ref())
    }

    /// Deletes what earlier builds left, if this process has had any use for the folder.
    pub fn drop_unused(&self) {
        if self.used.is_empty() {
            return;
        }
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let name = entry.file_name();
            if !self.used.contains(&name) && ![LOCK, DEFERRED, WARNINGS].iter().any(|kept| name == *kept) {
                // The next build tries again.
                _ = fs::remove_file(entry.path());
            }
        }
    }
}

fn read_note<Note: DeserializeOwned>(path: &Path) -> Result<Option<Note>, Error> {
    match fs::read(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        outcome => outcome.and_then(|text| Ok(serde_json::from_slice(&text)?)).map_err(cannot("read", path)),
    }
}

fn write_note(path: &Path, note: &impl Serialize) -> Result<(), Error> {
    write_whole_file(path, to_json(note)?.as_bytes()).map_err(cannot("write", path))
}
