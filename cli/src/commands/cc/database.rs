//! Entries of a compilation database, which `-MJ` and `-gen-cdb-fragment-path` ask for. The driver writes them itself,
//! but not when it only shows its plan.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{fs, io};

use clew_systems::Error;

use super::clang::{Clang, DRIVER_ONLY};
use crate::commands::response_files::expanded;
use crate::output::Destination;

const FRAGMENTS: &str = "-gen-cdb-fragment-path";

/// Has the driver write the entries that the arguments ask for into `scratch`, and moves them to where they belong.
pub fn write_entries(clang: &Clang, arguments: &[OsString], scratch: &Path) -> Result<(), Error> {
    let words: Vec<OsString> = arguments.iter().flat_map(expanded).collect();
    let (file, folder) = (value_of(&words, "-MJ"), value_of(&words, FRAGMENTS));
    if file.is_none() && folder.is_none() {
        return Ok(());
    }
    // The driver heeds the last of either flag, and leaves both out of an entry. `-MJ` wins over the other.
    let drafts = scratch.join("database");
    let cannot = |error: io::Error| Error::new(format!("cannot make a compilation database entry: {error}"));
    fs::create_dir(&drafts).map_err(cannot)?;
    let (flag, place) = if file.is_some() { ("-MJ", drafts.join("entry.json")) } else { (FRAGMENTS, drafts.clone()) };
    clang.run_driver_alone(arguments, &[flag.as_ref(), place.as_ref()], scratch)?;
    for draft in fs::read_dir(&drafts).map_err(cannot)? {
        let draft = draft.map_err(cannot)?;
        let text = fs::read(draft.path()).map_err(cannot)?;
        let entries = String::from_utf8_lossy(&text).replace(&format!(", \"{DRIVER_ONLY}\""), "");
        let destination = match (file, folder) {
            (Some(file), _) => Destination::named(file),
            (None, folder) => {
                let folder = folder.expect("one of the two is given");
                fs::create_dir_all(folder)
                    .map_err(|error| Error::new(format!("cannot write {}: {error}", folder.display())))?;
                Destination::File(folder.join(draft.file_name()))
            }
        };
        destination.write(entries.as_bytes())?;
    }
    Ok(())
}

/// The last value of a flag, be it joined to it or the next word.
fn value_of<'words>(words: &'words [OsString], flag: &str) -> Option<&'words Path> {
    let index = words.iter().rposition(|word| word.as_bytes().starts_with(flag.as_bytes()))?;
    match &words[index].as_bytes()[flag.len()..] {
        [] => words.get(index + 1).map(Path::new),
        joined => Some(Path::new(OsStr::from_bytes(joined))),
    }
}
