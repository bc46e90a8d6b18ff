//! A unit's table of source files.

use clew_engine::MetadataId;
use clew_module::metadata::{Key, Node};
use gimli::write::{FileId, LineProgram, LineString, LineStringTable};
use rustc_hash::FxHashMap;

/// The `checksumkind` of the only checksum that DWARF has.
const MD5: i64 = 1;

#[derive(Clone)]
pub(super) struct Files {
    /// A line program without rows, which holds the table.
    pub header: LineProgram,
    /// The place of each `DIFile` in the table. Code without one is put down to the unit's own file.
    pub numbers: FxHashMap<Option<MetadataId>, u64>,
    /// The same by gimli's ids, which don't tell.
    numbers_of_ids: FxHashMap<FileId, u64>,
}

impl Files {
    pub fn new(unit: Node, encoding: gimli::Encoding, strings: &mut LineStringTable) -> Self {
        let file = unit.node(Key::File);
        let directory = file.and_then(|file| file.text(Key::Directory)).unwrap_or_default();
        let directory = LineString::new(c_string(&directory), encoding, strings);
        let name = file_name(file, encoding, strings);
        let mut program = LineProgram::new(encoding, Default::default(), directory, None, name.clone(), None);
        program.file_has_md5 = true;
        let id = program.add_file(name, program.default_directory(), None);
        describe_contents(&mut program, id, file, strings);
        let first = u64::from(encoding.version < 5);
        let numbers = [(None, first), (file.map(|file| file.id), first)].into_iter().collect();
        Self { header: program, numbers, numbers_of_ids: [(id, first)].into_iter().collect() }
    }

    /// A file's place in the table. The file is added if it is new.
    pub fn number(&mut self, file: Option<Node>, strings: &mut LineStringTable) -> u64 {
        *self.numbers.entry(file.map(|file| file.id)).or_insert_with(|| {
            let encoding = self.header.encoding();
            let program = &mut self.header;
            let directory = file.and_then(|file| file.text(Key::Directory)).unwrap_or_default();
            let directory = match c_string(&directory) {
                [] => program.default_directory(),
                directory => program.add_directory(LineString::new(directory, encoding, strings)),
            };
            let id = program.add_file(file_name(file, encoding, strings), directory, None);
            describe_contents(program, id, file, strings);
            let next = self.numbers_of_ids.len() as u64 + u64::from(encoding.version < 5);
            *self.numbers_of_ids.entry(id).or_insert(next)
        })
    }
}

/// As much of a string as DWARF can hold.
pub(super) fn c_string(text: &[u8]) -> &[u8] {
    &text[..memchr::memchr(0, text).unwrap_or(text.len())]
}

fn file_name(file: Option<Node>, encoding: gimli::Encoding, strings: &mut LineStringTable) -> LineString {
    let name = file.and_then(|file| file.text(Key::FileName)).unwrap_or_default();
    // An empty name would end the table.
    let name = Some(c_string(&name)).filter(|name| !name.is_empty()).unwrap_or(b"<unknown>");
    LineString::new(name, encoding, strings)
}

/// Gives a file of the table the checksum and the embedded source that a `DIFile` has. Only DWARF 5 holds either.
fn describe_contents(program: &mut LineProgram, id: FileId, file: Option<Node>, strings: &mut LineStringTable) {
    // Every file has a checksum, or none has.
    match file.and_then(checksum) {
        Some(md5) => program.get_file_info_mut(id).md5 = md5,
        None => program.file_has_md5 = false,
    }
    if let Some(source) = file.and_then(|file| file.text(Key::Source))
        && program.version() >= 5
    {
        program.get_file_info_mut(id).source = Some(LineString::new(c_string(&source), program.encoding(), strings));
        program.file_has_source = true;
    }
}

fn checksum(file: Node) -> Option<[u8; 16]> {
    if file.integer(Key::ChecksumKind) != Some(MD5) {
        return None;
    }
    let digits = file.text(Key::Checksum)?;
    Some(u128::from_str_radix(str::from_utf8(&digits).ok()?, 16).ok()?.to_be_bytes())
}
