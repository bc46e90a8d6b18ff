//! A unit's table of source files.

use clew_engine::MetadataId;
use clew_module::metadata::{Key, Node};
use gimli::write::{FileId, LineProgram, LineString, LineStringTable};
use rustc_hash::FxHashMap;

/// The `checksumkind` of the only checksum that DWARF has.
const MD5: i64 = 1;

#[derive(Clone)]
pub(super) struct Files {
    /// Holds the table.
    pub program: LineProgram,
    /// By `DIFile`. Code without one is put down to the unit's own file.
    pub ids: FxHashMap<Option<MetadataId>, FileId>,
    /// What entries call each file, which gimli doesn't tell.
    numbers: FxHashMap<FileId, u64>,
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
        let numbers = [(id, u64::from(encoding.version < 5))].into_iter().collect();
        Self { program, ids: [(None, id), (file.map(|file| file.id), id)].into_iter().collect(), numbers }
    }

    /// A file's id. The file is added if it is new.
    pub fn id(&mut self, file: Option<Node>, strings: &mut LineStringTable) -> FileId {
        *self.ids.entry(file.map(|file| file.id)).or_insert_with(|| {
            let encoding = self.program.encoding();
            let program = &mut self.program;
            let directory = file.and_then(|file| file.text(Key::Directory)).unwrap_or_default();
            let directory = match c_string(&directory) {
                [] => program.default_directory(),
                directory => program.add_directory(LineString::new(directory, encoding, strings)),
            };
            let id = program.add_file(file_name(file, encoding, strings), directory, None);
            describe_contents(program, id, file, strings);
            let next = self.numbers.len() as u64 + u64::from(encoding.version < 5);
            self.numbers.entry(id).or_insert(next);
            id
        })
    }

    /// A file's place in the table. The file is added if it is new.
    pub fn number(&mut self, file: Option<Node>, strings: &mut LineStringTable) -> u64 {
        let id = self.id(file, strings);
        self.numbers[&id]
    }

    /// Gives `program`, which began as a copy of this table's, the files that were added here since.
    pub fn complete(&self, mut program: LineProgram) -> LineProgram {
        for (id, name, directory) in self.program.files() {
            // The default directory may have an empty name, which no added one may.
            let directory = if directory == self.program.default_directory() {
                program.default_directory()
            } else {
                program.add_directory(self.program.get_directory(directory).clone())
            };
            program.add_file(name.clone(), directory, Some(self.program.get_file_info(id).clone()));
        }
        program.file_has_md5 = self.program.file_has_md5;
        program.file_has_source = self.program.file_has_source;
        program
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
