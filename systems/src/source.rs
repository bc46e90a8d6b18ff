//! An input text and its name.

use std::fmt;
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

    /// Text that needn't be copied, such as a mapped file.
    pub fn shared(name: impl AsRef<str>, text: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self { name: name.as_ref().into(), text: Arc::new(text) }
    }

    /// Reads a file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let text =
            std::fs::read(path).map_err(|error| Error::new(format!("cannot read {}: {error}", path.display())))?;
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

impl fmt::Debug for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Source").field("name", &self.name).finish_non_exhaustive()
    }
}
