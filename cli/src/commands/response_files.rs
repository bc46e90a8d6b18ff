//! `@FILE` among the arguments of clang or llc.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// The words of a response file. Any other argument stays, as does one that names a file which can't be read.
pub fn expanded(argument: &OsString) -> Vec<OsString> {
    if let Some(name) = argument.as_bytes().strip_prefix(b"@")
        && let Ok(text) = fs::read(OsStr::from_bytes(name))
        && let Some(words) = shlex::bytes::split(&text)
    {
        return words.into_iter().map(OsString::from_vec).collect();
    }
    vec![argument.clone()]
}
