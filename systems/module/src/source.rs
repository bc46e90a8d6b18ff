//! An input text and its name.

#![warn(missing_docs)]

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use rayon::iter::{IndexedParallelIterator, ParallelIterator};
use rayon::slice::ParallelSliceMut;

use crate::Error;

/// How much of a file one thread reads at a time.
const PIECE_BYTES: usize = 2 << 20;

/// LLVM IR or MIR to compile. Clones share the text.
#[derive(Clone)]
pub struct Source {
    name: Arc<str>,
    text: Arc<dyn AsRef<[u8]> + Send + Sync>,
}

impl Source {
    /// Text from memory; errors call it `name`.
    pub fn new(name: impl AsRef<str>, text: impl Into<Vec<u8>>) -> Self {
        Self::shared(name, text.into())
    }

    /// Text that needn't be copied. It must stay as it is.
    pub fn shared(name: impl AsRef<str>, text: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self { name: name.as_ref().into(), text: Arc::new(text) }
    }

    /// Reads a file whole, so that nothing that is done to it later matters. It is an error if it changes meanwhile.
    /// Within a rayon pool, its threads share the reading of a large one.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let text =
            read_unchanged(path).map_err(|error| Error::new(format!("cannot read {}: {error}", path.display())))?;
        Ok(Self::new(path.to_string_lossy(), text))
    }

    /// The name that errors give it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text.
    pub fn text(&self) -> &[u8] {
        (*self.text).as_ref()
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

impl fmt::Debug for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Source").field("name", &self.name).finish_non_exhaustive()
    }
}
