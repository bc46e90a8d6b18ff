//! A module's own records, and where its blocks are.

use std::ops::{Range, RangeInclusive};

use clew_engine::{Fault, GlobalId, TextOffset};
use clew_module::Source;
use clew_translate::Stated;
use clew_translate::accept::unsupported;
use rustc_hash::FxHashMap;

use super::stream::{BITS_PER_POSITION, Block, BlockInfo, Entry, Record, Stream, damaged};
use crate::Result;

const MAGIC: &[u8] = b"BC\xc0\xde";
/// Starts a header that says where in the file the bitcode is.
const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";
pub(super) const VERSIONS: RangeInclusive<u32> = 15..=22;
const MAX_BYTES: usize = u32::MAX as usize / (8 / BITS_PER_POSITION);

/// Where the record of a function, and of a variable, has one more than the number of its comdat.
pub(super) const FUNCTION_COMDAT: usize = 14;
pub(super) const VARIABLE_COMDAT: usize = 13;

/// The ids of the kinds of block.
pub(super) mod block {
    pub const INFO: u64 = 0;
    pub const MODULE: u64 = 8;
    pub const ATTRIBUTE_LISTS: u64 = 9;
    pub const ATTRIBUTE_GROUPS: u64 = 10;
    pub const CONSTANTS: u64 = 11;
    pub const FUNCTION: u64 = 12;
    pub const IDENTIFICATION: u64 = 13;
    pub const METADATA: u64 = 15;
    pub const ATTACHMENTS: u64 = 16;
    pub const TYPES: u64 = 17;
    pub const BUNDLE_TAGS: u64 = 21;
    pub const METADATA_KINDS: u64 = 22;
    pub const STRING_TABLE: u64 = 23;
}

/// The codes of the module's records. Those of the globals are in the order that text lists them.
pub(super) mod code {
    pub const VERSION: u64 = 1;
    pub const TRIPLE: u64 = 2;
    pub const DATA_LAYOUT: u64 = 3;
    pub const ASSEMBLY: u64 = 4;
    pub const SECTION_NAME: u64 = 5;
    pub const COLLECTOR_NAME: u64 = 11;
    pub const COMDAT: u64 = 12;
    pub const FILE_NAME: u64 = 16;

    pub const VARIABLE: u64 = 7;
    pub const ALIAS: u64 = 14;
    pub const INDIRECT_FUNCTION: u64 = 18;
    pub const FUNCTION: u64 = 8;
    pub const GLOBALS: [u64; 4] = [VARIABLE, ALIAS, INDIRECT_FUNCTION, FUNCTION];
}

/// Whether a source is bitcode, by its content.
pub fn is_bitcode(source: &Source) -> bool {
    source.text().starts_with(MAGIC) || source.text().starts_with(WRAPPER_MAGIC)
}

/// The text of a record.
#[derive(Default)]
pub(super) struct Setting {
    pub text: Vec<u8>,
    position: TextOffset,
}

/// The block of a function that has one.
pub(super) struct Body {
    pub function: GlobalId,
    pub block: Block,
}

#[derive(Default)]
pub(super) struct Outline<'input> {
    pub bytes: &'input [u8],
    pub info: BlockInfo,
    /// Such as `LLVM22.1.8`.
    pub producer: String,
    pub triple: Setting,
    pub data_layout: Setting,
    pub file_name: Setting,
    pub assembly: clew_module::ModuleAssembly,
    pub sections: Vec<Vec<u8>>,
    pub collectors: Vec<Vec<u8>>,
    /// In the order of text, which is that of their first functions and then of their first variables.
    pub comdats: Vec<Record>,
    /// The index of each of those, by its number in the bitcode.
    pub comdat_indexes: Vec<usize>,
    /// By [`GlobalId`].
    pub globals: Vec<Record>,
    /// The id of each global, by its number as a value.
    pub ids: Vec<GlobalId>,
    pub bodies: Vec<Body>,
    metadata_kinds: FxHashMap<u64, Vec<u8>>,
    blocks: Vec<Block>,
    string_table: Range<usize>,
}

impl Setting {
    fn of(record: &Record) -> Self {
        Self { text: record.text(0), position: record.position }
    }

    pub fn stated(&self) -> Stated<'_> {
        Some((self.position, &self.text))
    }
}

impl<'input> Outline<'input> {
    pub fn read(source: &'input Source) -> Result<Self> {
        let mut outline = Self { bytes: source.text(), ..Self::default() };
        if outline.bytes.len() > MAX_BYTES {
            return Err(Fault::refusal("bitcode must be smaller than 2 GiB"));
        }
        let module = outline.read_top_level()?;
        outline.read_module(&module)?;
        outline.order_globals(&module)?;
        outline.order_comdats();
        let (mut kinds, mut record) = (FxHashMap::default(), Record::default());
        for mut stream in outline.streams(block::METADATA_KINDS) {
            while stream.next_record(&mut record)? {
                kinds.insert(record.get(0)?, record.text(1));
            }
        }
        outline.metadata_kinds = kinds;
        Ok(outline)
    }

    pub fn stream(&self, block: &Block) -> Stream<'_> {
        Stream::new(self.bytes, block, &self.info)
    }

    /// The module's blocks of one kind.
    pub fn streams(&self, id: u64) -> impl Iterator<Item = Stream<'_>> {
        self.blocks.iter().filter(move |block| block.id == id).map(|block| self.stream(block))
    }

    #[inline]
    pub fn metadata_kind(&self, number: u64, position: TextOffset) -> Result<&[u8]> {
        self.metadata_kinds
            .get(&number)
            .map(Vec::as_slice)
            .ok_or_else(|| damaged(position, "a kind of metadata has no name"))
    }

    /// The name of a global or a comdat, which its record starts with.
    pub fn name(&self, record: &Record) -> Result<&'input [u8]> {
        let (start, length) = (record.get(0)? as usize, record.get(1)? as usize);
        let name = self.bytes[self.string_table.clone()].get(start..).and_then(|rest| rest.get(..length));
        name.ok_or_else(|| record.damaged("a name is outside the string table"))
    }

    /// Finds the module's block, and reads what stands beside it.
    fn read_top_level(&mut self) -> Result<Block> {
        /// Archives pad their members, and no block is this short.
        const PADDING_BITS: usize = 64;
        let (none, mut record, mut module) = (BlockInfo::default(), Record::default(), None);
        let mut stream = Stream::new(self.bytes, &Block::top_level(contents(self.bytes)?), &none);
        while stream.remaining_bits() > PADDING_BITS {
            let Entry::Block(found) = stream.next(&mut record)? else { break };
            let mut inner = Stream::new(self.bytes, &found, &none);
            match found.id {
                block::IDENTIFICATION if inner.next_record(&mut record)? => self.identify(&record)?,
                block::STRING_TABLE if inner.next_record(&mut record)? => self.string_table = record.blob.clone(),
                block::MODULE if module.is_some() => {
                    return Err(unsupported(found.position(), "bitcode with several modules"));
                }
                block::MODULE => module = Some(found),
                _ => {}
            }
        }
        module.ok_or_else(|| damaged(TextOffset(0), "it has no module"))
    }

    /// Another writer than LLVM's has versions of its own, and is taken at its word.
    fn identify(&mut self, record: &Record) -> Result<()> {
        self.producer = record.text(0).escape_ascii().to_string();
        let major = self.producer.strip_prefix("LLVM").and_then(|version| version.split('.').next()?.parse().ok());
        match major {
            Some(major) if !VERSIONS.contains(&major) => Err(self.wrong_version("")),
            _ => Ok(()),
        }
    }

    /// `detail` follows the name of the producer.
    pub fn wrong_version(&self, detail: &str) -> Fault {
        let producer = match self.producer.strip_prefix("LLVM") {
            Some(version) => format!("LLVM {version}"),
            None if self.producer.is_empty() => "LLVM 3.7 or older".to_owned(),
            None => self.producer.clone(),
        };
        let (oldest, newest) = VERSIONS.into_inner();
        Fault::refusal(format!(
            "this bitcode is from {producer}{detail}; Clew reads that of LLVM {oldest} to {newest}, with opaque pointers"
        ))
    }

    fn read_module(&mut self, module: &Block) -> Result<()> {
        let (none, mut record) = (BlockInfo::default(), Record::default());
        let mut stream = Stream::new(self.bytes, module, &none);
        loop {
            match stream.next(&mut record)? {
                Entry::Block(inner) if inner.id == block::INFO => self.info = BlockInfo::read(self.bytes, &inner)?,
                Entry::Block(inner) => self.blocks.push(inner),
                Entry::Record => self.add_record(&record)?,
                Entry::End => return Ok(()),
            }
        }
    }

    fn add_record(&mut self, record: &Record) -> Result<()> {
        match record.code {
            code::VERSION if record.get(0)? != 2 => return Err(self.wrong_version("")),
            code::TRIPLE => self.triple = Setting::of(record),
            code::DATA_LAYOUT => self.data_layout = Setting::of(record),
            code::FILE_NAME => self.file_name = Setting::of(record),
            code::ASSEMBLY => self.assembly.add_lines(&record.text(0), record.position),
            code::SECTION_NAME => self.sections.push(record.text(0)),
            code::COLLECTOR_NAME => self.collectors.push(record.text(0)),
            code::COMDAT => self.comdats.push(record.clone()),
            global if code::GLOBALS.contains(&global) => self.globals.push(record.clone()),
            // The rest are the module's hash and the place of its symbol table.
            _ => {}
        }
        Ok(())
    }

    fn order_comdats(&mut self) {
        let mut first_users = vec![usize::MAX; self.comdats.len()];
        let users = |(code, place): (u64, usize)| {
            self.globals.iter().filter(move |record| record.code == code).map(move |record| record.optional(place))
        };
        for (user, number) in [(code::FUNCTION, FUNCTION_COMDAT), (code::VARIABLE, VARIABLE_COMDAT)]
            .into_iter()
            .flat_map(users)
            .enumerate()
        {
            if let Some(first) = first_users.get_mut((number as usize).wrapping_sub(1)) {
                *first = user.min(*first);
            }
        }
        let mut numbered: Vec<(usize, Record)> = std::mem::take(&mut self.comdats).into_iter().enumerate().collect();
        numbered.sort_by_key(|&(number, _)| first_users[number]);
        self.comdat_indexes = vec![0; numbered.len()];
        for (number, record) in numbered {
            self.comdat_indexes[number] = self.comdats.len();
            self.comdats.push(record);
        }
    }

    /// Gives each global its id, and each definition its block.
    fn order_globals(&mut self, module: &Block) -> Result<()> {
        const IS_DECLARATION: usize = 4;
        let mut numbered: Vec<(usize, Record)> = std::mem::take(&mut self.globals).into_iter().enumerate().collect();
        numbered.sort_by_key(|(_, record)| code::GLOBALS.iter().position(|&code| code == record.code));
        self.ids = vec![GlobalId::new(0); numbered.len()];
        let mut blocks = self.blocks.iter().filter(|inner| inner.id == block::FUNCTION).cloned();
        for (value, record) in numbered {
            self.ids[value] = GlobalId::new(self.globals.len());
            if record.code == code::FUNCTION && record.get(IS_DECLARATION)? == 0 {
                let block = blocks.next().ok_or_else(|| record.damaged("a function's body is missing"))?;
                self.bodies.push(Body { function: self.ids[value], block });
            }
            self.globals.push(record);
        }
        match blocks.next() {
            Some(_) => Err(damaged(module.position(), "a body belongs to no function")),
            None => Ok(()),
        }
    }
}

/// Where the blocks are: after the magic number, and within any wrapper.
fn contents(bytes: &[u8]) -> Result<Range<usize>> {
    let word = |index: usize| Some(u32::from_le_bytes(*bytes.get(4 * index..)?.first_chunk()?) as usize);
    let mut whole = Some(0..bytes.len());
    if bytes.starts_with(WRAPPER_MAGIC) {
        whole = word(2).zip(word(3)).map(|(start, length)| start..start + length);
    }
    match whole {
        Some(whole)
            if whole.start % 4 == 0 && bytes.get(whole.clone()).is_some_and(|inner| inner.starts_with(MAGIC)) =>
        {
            Ok(whole.start + MAGIC.len()..whole.end)
        }
        _ => Err(damaged(TextOffset(0), "its wrapper holds no bitcode")),
    }
}
