//! What a user can ask of a compilation.

#![warn(missing_docs)]

use bevy_ecs::resource::Resource;
use clew_engine::Stage;
use clew_module::FramePointer;

/// How to compile. Start from [`Options::default`] and set fields.
#[derive(Resource, Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// How hard to try.
    pub level: Level,
    /// Run Clew's optimiser first, for IR that nothing has optimised.
    pub optimise: bool,
    /// With [`Self::optimise`]: keep each variable in its place in the frame, and the code in the order of the source.
    pub keep_variables: bool,
    /// The target triple. Without one it is the module's, or else the host's.
    pub target: Option<String>,
    /// A triple that replaces that one only if their architectures differ, as llc's `-march` does.
    pub architecture: Option<String>,
    /// The processor of each function that names none, as LLVM calls it.
    pub cpu: Option<String>,
    /// Changes to each function's target features, such as `+cx16,-avx`. They come after the function's own.
    pub features: Option<String>,
    /// Whether the code can be loaded at any address.
    pub relocation_model: RelocationModel,
    /// Which functions keep a frame pointer, besides those whose attributes ask for one.
    pub frame_pointer: FramePointer,
    /// What to produce.
    pub emit: Emit,
    /// The last stage to run, with [`Emit::Mir`].
    pub stop_after: Option<Stage>,
    /// The last stage that MIR input has been through.
    pub start_after: Option<Stage>,
    /// Run the verifier after every system, and check the register allocation.
    pub verify: bool,
    /// Write `.llvm.callgraph`.
    pub call_graph_section: bool,
    /// Write `.debug_aranges`, which maps addresses to compile units.
    pub debug_aranges: bool,
    /// Move sequences that repeat within a function to local functions.
    pub outline: bool,
    /// Give each function a section of its own.
    pub function_sections: bool,
    /// Give each variable a section of its own.
    pub data_sections: bool,
    /// Put variables that are all zeros in `.data` and `.tdata`, with their bytes.
    pub zeros_in_data: bool,
    /// The base-2 logarithm of the alignment of busy loops, in place of the target's.
    pub loop_alignment_log2: Option<u8>,
    /// How to compress the debug sections, if at all.
    pub debug_compression: Option<Compression>,
    /// Let deopt values stay in callee-saved registers.
    pub deopt_in_registers: bool,
    /// The least code model; a module may ask for a larger one.
    pub code_model: clew_module::CodeModel,
    /// Say in `Output::stack_usage` how much stack each function takes.
    pub stack_usage: bool,
    /// Where `.incbin` and `.include` in assembly look for a file, after the current folder.
    pub include_folders: Vec<std::path::PathBuf>,
    /// The code is for the JIT, which patches it and keeps its thread-local variables.
    #[doc(hidden)]
    pub is_for_jit: bool,
}

/// How hard to try. Levels never differ in what they accept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    /// Compile fastest.
    O0,
    /// Optimise.
    #[default]
    O2,
}

/// Whether the code can be loaded at any address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum RelocationModel {
    /// It can.
    #[default]
    Pic,
    /// It is linked at a fixed address.
    Static,
}

/// What a compilation produces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Emit {
    /// An ELF object.
    #[default]
    Object,
    /// Assembly that GNU as and llvm-mc accept.
    Assembly,
    /// Machine IR, as text.
    Mir,
    /// What was collected for each function, as RON.
    Ron,
}

/// A format for compressed sections.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Compression {
    /// zlib, which every linker and debugger reads.
    Zlib,
    /// Zstandard.
    Zstd,
}
