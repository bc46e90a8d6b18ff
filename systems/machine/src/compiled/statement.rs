//! Assembly that a user wrote.

use std::ops::Range;

use clew_engine::TextOffset;

/// The module-level assembly, or one statement of inline assembly with its operands filled in.
#[derive(Clone, Debug, Default)]
pub struct Chunk {
    pub text: String,
    pub position: TextOffset,
    /// Whether it starts in the code of a function, rather than in `.text`.
    pub is_inline: bool,
    /// Whether it starts in Intel's dialect.
    pub is_intel: bool,
}

impl Chunk {
    /// A module's own assembly, if it has any.
    pub fn of_module(module: &clew_module::Module) -> Option<Self> {
        let clew_module::ModuleAssembly { text, position } = &module.assembly;
        (!text.trim().is_empty()).then(|| Self { text: text.clone(), position: *position, ..Self::default() })
    }
}

/// The code of one statement of inline assembly.
pub struct Statement {
    pub code: Range<u32>,
    pub chunk: Chunk,
    /// Whether its bytes are all there is to it. Otherwise the writer assembles it again, with the rest of the module's.
    pub is_whole: bool,
}
