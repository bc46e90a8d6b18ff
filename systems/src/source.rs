//! An input text and its name.

use std::path::Path;
use std::sync::Arc;

use crate::Error;

/// LLVM IR or MIR to compile. Clones share the text.
#[derive(Clone, Debug)]
pub struct Source {
    name: Arc<str>,
    text: Arc<Vec<u8>>,
}

impl Source {
    /// Text from memory; errors call it `name`.
    pub fn new(name: impl AsRef<str>, text: impl Into<Vec<u8>>) -> Self {
        Self { name: name.as_ref().into(), text: Arc::new(text.into()) }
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
        &self.text
    }
}
