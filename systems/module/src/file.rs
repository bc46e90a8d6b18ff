//! Reading a source from a file.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use rayon::iter::{IndexedParallelIterator, ParallelIterator};
use rayon::slice::ParallelSliceMut;

use crate::{Error, Source};

/// How much of a file one thread reads at a time.
const PIECE_BYTES: usize = 2 << 20;

impl Source {
    /// Reads a file whole, so that nothing that is done to it later matters. It is an error if it changes meanwhile.
    /// Within a rayon pool, its threads share the reading of a large one.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let text =
            read_unchanged(path).map_err(|error| Error::new(format!("cannot read {}: {error}", path.display())))?;
        Ok(Self::new(path.to_string_lossy(), text))
    }
}

fn read_unchanged(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let before = file.metadata()?;
    let text = read_all(&mut file, before.len());
    let after = file.metadata()?;
    if before.is_file() && (before.len() != after.len() || before.modified()? != after.modified()?) {
        return Err(io::Error::other("it changed while it was being read"));
    }
    text
}

fn read_all(file: &mut File, size: u64) -> io::Result<Vec<u8>> {
    // A caller that is in no pool hasn't asked for threads.
    if !(PIECE_BYTES as u64..u32::MAX.into()).contains(&size) || rayon::current_thread_index().is_none() {
        let mut text = Vec::new();
        return file.read_to_end(&mut text).map(|_| text);
    }
    let mut text = vec![0; size as usize];
    let pieces = text.par_chunks_mut(PIECE_BYTES).enumerate();
    pieces.try_for_each(|(index, piece)| file.read_exact_at(piece, (index * PIECE_BYTES) as u64))?;
    Ok(text)
}
