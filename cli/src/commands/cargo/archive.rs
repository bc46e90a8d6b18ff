//! Compiles the bitcode inside an rlib or a staticlib.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, write_archive_to_stream};
use clew_systems::{Error, write_whole_file};
use object::read::archive::ArchiveFile;

use super::cache::Cache;
use super::cannot;
use super::codegen::{Crate, Unit, Warnings};

struct Member<'archive> {
    name: &'archive [u8],
    bytes: &'archive [u8],
}

impl Member<'_> {
    /// The others are metadata, the standard library's objects, and those of C code.
    fn is_unit(&self) -> bool {
        Unit::is_named(self.name) && Unit::is_bitcode(self.bytes)
    }
}

/// Writes the archive at `input` to `output`, with an object for each codegen unit and a new index of symbols.
/// If it has no bitcode, this writes nothing and returns false.
pub fn compile(
    input: &Path,
    output: &Path,
    krate: &Crate,
    cache: &mut Cache,
    warnings: &mut Warnings,
) -> Result<bool, Error> {
    let bytes = fs::read(input).map_err(cannot("read", input))?;
    let members = members_of(&bytes).map_err(|error| Error::new(format!("{}: {error}", input.display())))?;
    let units: Vec<Unit> =
        members.iter().filter(|member| member.is_unit()).map(|member| Unit::new(member.name, member.bytes)).collect();
    if units.is_empty() {
        return Ok(false);
    }
    let mut objects = krate.compile(&units, cache, warnings)?.into_iter();
    let mut new_members = Vec::new();
    for member in &members {
        let name = String::from_utf8_lossy(member.name).into_owned();
        if member.is_unit()
            && let Some(path) = objects.next()
        {
            let object = fs::read(&path).map_err(cannot("read", &path))?;
            new_members.push(NewArchiveMember::new(object, &DEFAULT_OBJECT_READER, name));
        } else {
            new_members.push(NewArchiveMember::new(member.bytes, &DEFAULT_OBJECT_READER, name));
        }
    }
    let mut archive = Cursor::new(Vec::new());
    let is_thin = false;
    write_archive_to_stream(&mut archive, &new_members, ArchiveKind::Gnu, is_thin, None)
        .and_then(|()| write_whole_file(output, archive.get_ref()))
        .map_err(cannot("write", output))?;
    Ok(true)
}

fn members_of(archive: &[u8]) -> object::Result<Vec<Member<'_>>> {
    let mut members = Vec::new();
    for member in ArchiveFile::parse(archive)?.members() {
        let member = member?;
        members.push(Member { name: member.name(), bytes: member.data(archive)? });
    }
    Ok(members)
}
