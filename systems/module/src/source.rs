//! An input text and its name.

#![warn(missing_docs)]

use std::fmt;
use std::sync::Arc;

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
