//! Compresses the debug sections, as `-gz` asks. Their relocations still count in the uncompressed bytes.

use std::io::{self, Write};

use clew_engine::Fault;
use clew_machine::Compression;
use object::elf;
use rayon::iter::{IntoParallelRefMutIterator, ParallelIterator};

use super::image::{Image, Section};

pub(super) fn compress_debug_sections(image: &mut Image, format: Compression) -> Result<(), Fault> {
    let word_bytes = image.pointer_bytes();
    let has_explicit_addends = image.machine.elf.has_explicit_addends;
    let is_debug = |section: &&mut Section| {
        section.header.name.starts_with(b".debug_") && !section.header.flags.contains(elf::SHF_ALLOC)
    };
    image.sections.par_iter_mut().filter(is_debug).try_for_each(|section| {
        let mut plain = vec![0; section.size as usize];
        for (offset, bytes) in &section.chunks {
            plain[*offset as usize..][..bytes.len()].copy_from_slice(bytes);
        }
        if !has_explicit_addends {
            for fixup in &section.relocations {
                fixup.store_addend(&mut plain);
            }
        }
        let compressed = compress(&plain, section.alignment, format, word_bytes)
            .map_err(|error| Fault::internal(format!("a debug section can't be compressed: {error}")))?;
        if compressed.len() < plain.len() {
            section.header.flags |= elf::SHF_COMPRESSED;
            section.size = compressed.len() as u64;
            section.alignment = word_bytes.into();
            section.chunks = vec![(0, compressed.into())];
            for fixup in &mut section.relocations {
                fixup.field_bytes = None;
            }
        }
        Ok(())
    })
}

/// The compression header, which is three words, and then the stream.
fn compress(plain: &[u8], alignment: u64, format: Compression, word_bytes: u8) -> io::Result<Vec<u8>> {
    let kind = match format {
        Compression::Zlib => elf::ELFCOMPRESS_ZLIB,
        Compression::Zstd => elf::ELFCOMPRESS_ZSTD,
        _ => return Err(io::ErrorKind::Unsupported.into()),
    };
    let mut bytes = Vec::new();
    for word in [kind.0.into(), plain.len() as u64, alignment] {
        bytes.extend_from_slice(&word.to_le_bytes()[..word_bytes.into()]);
    }
    match format {
        Compression::Zlib => {
            let mut encoder = flate2::write::ZlibEncoder::new(bytes, flate2::Compression::default());
            encoder.write_all(plain)?;
            encoder.finish()
        }
        _ => {
            bytes.extend(zstd::bulk::compress(plain, zstd::DEFAULT_COMPRESSION_LEVEL)?);
            Ok(bytes)
        }
    }
}
