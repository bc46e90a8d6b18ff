//! Reads call sites, stack maps and the call graph back from an ELF file, whether Clew or LLVM made it.
//!
//! ```no_run
//! # mod clew_systems { pub use clew_inspect as inspect; }
//! use clew_systems::inspect::Binary;
//!
//! let bytes = std::fs::read("program")?;
//! for function in Binary::parse(&bytes)?.call_graph()? {
//!     println!("{} calls {:?}", function.name, function.direct_callees);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod addresses;
pub mod call_graph;
pub mod call_sites;
mod expression;
pub mod stack_maps;

use addresses::Addresses;
use clew_module::Error;
use object::{Architecture, Object, ObjectSection};

type Reader<'data> = gimli::EndianSlice<'data, gimli::LittleEndian>;

/// A little-endian ELF object, executable or shared library, of 32 or 64 bits.
///
/// Its views call a place by its symbol. Where several symbols have one name, the address follows it after an `@`.
pub struct Binary<'data> {
    file: object::File<'data>,
    addresses: Addresses,
}

impl<'data> Binary<'data> {
    /// Reads the headers and the symbols.
    pub fn parse(bytes: &'data [u8]) -> Result<Self, Error> {
        if !bytes.starts_with(&object::elf::ELFMAG) {
            return Err(Error::new("not an ELF object, executable or shared library"));
        }
        let file = object::File::parse(bytes).map_err(|error| damaged("the ELF file", error))?;
        if !file.is_little_endian() {
            return Err(Error::new("big-endian ELF files are not supported"));
        }
        Ok(Self { addresses: Addresses::of(&file), file })
    }

    /// The name of the register with that DWARF number.
    pub fn register_name(&self, number: u16) -> String {
        let register = gimli::Register(number);
        let name = match self.file.architecture() {
            Architecture::X86_64 => gimli::X86_64::register_name(register),
            Architecture::Aarch64 => gimli::AArch64::register_name(register),
            Architecture::Arm => gimli::Arm::register_name(register),
            Architecture::Mips | Architecture::Mips64 => gimli::MIPS::register_name(register),
            _ => None,
        };
        name.map_or_else(|| format!("register{number}"), str::to_lowercase)
    }

    /// The contents of every section of that name, one after another, with relocations applied.
    fn contents(&self, name: &str) -> Result<Vec<u8>, Error> {
        let mut contents = Vec::new();
        for section in self.file.sections().filter(|section| section.name() == Ok(name)) {
            let data = section.compressed_data().map_err(|error| damaged(name, error))?;
            if data.format != object::CompressionFormat::None {
                return Err(Error::new(format!("{name} is compressed; run objcopy --decompress-debug-sections first")));
            }
            let start = contents.len();
            contents.extend_from_slice(data.data);
            let relocated = self.addresses.relocate(&self.file, &section, &mut contents[start..]);
            relocated.ok_or_else(|| damaged(name, "a relocation is out of range"))?;
        }
        Ok(contents)
    }
}

fn damaged(what: &str, reason: impl std::fmt::Display) -> Error {
    Error::new(format!("{what} is truncated or damaged: {reason}"))
}
