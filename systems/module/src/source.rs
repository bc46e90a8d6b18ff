//! An input text and its name.

#![warn(missing_docs)]

use std::any::Any;
use std::fmt;
use std::sync::Arc;

/// What to compile: LLVM IR as text or bitcode, MIR, or a built module. Clones share it.
#[derive(Clone)]
pub struct Source {
    name: Arc<str>,
    text: Arc<dyn AsRef<[u8]> + Send + Sync>,
    recording: Option<Arc<dyn Any + Send + Sync>>,
}

impl Source {
    /// Text from memory; errors call it `name`.
    pub fn new(name: impl AsRef<str>, text: impl Into<Vec<u8>>) -> Self {
        Self::shared(name, text.into())
    }

    /// Text that needn't be copied. It must stay as it is.
    pub fn shared(name: impl AsRef<str>, text: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self { name: name.as_ref().into(), text: Arc::new(text), recording: None }
    }

    /// What a front end has that reads no text.
    #[doc(hidden)]
    pub fn recorded(name: &str, recording: Arc<dyn Any + Send + Sync>) -> Self {
        Self { recording: Some(recording), ..Self::shared(name, []) }
    }

    #[doc(hidden)]
    pub fn recording<Recording: Any + Send + Sync>(&self) -> Option<Arc<Recording>> {
        self.recording.clone()?.downcast().ok()
    }

    /// The name that errors give it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text, or the bytes of bitcode. A built module has none.
    pub fn text(&self) -> &[u8] {
        (*self.text).as_ref()
    }
}

impl From<&Self> for Source {
    fn from(source: &Self) -> Self {
        source.clone()
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Source").field("name", &self.name).finish_non_exhaustive()
    }
}
