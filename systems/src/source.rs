//! An input text and its name.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use crate::Error;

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
    let (mut file, mut text) = (File::open(path)?, Vec::new());
    let before = file.metadata()?;
    file.read_to_end(&mut text)?;
    let after = file.metadata()?;
    if before.is_file() && (before.len() != after.len() || before.modified()? != after.modified()?) {
        return Err(io::Error::other("it changed while it was being read"));
    }
    Ok(text)
}

impl fmt::Debug for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Source").field("name", &self.name).finish_non_exhaustive()
    }
}
