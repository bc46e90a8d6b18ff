//! The code-generation flags that `clew compile` and `clew explain` share.

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clew_systems::{Compression, Level, Options, RelocationModel, Stage};

#[derive(clap::Args)]
pub struct CodeSettings {
    /// 0 compiles fastest; every other level optimises
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2", overrides_with = "level")]
    #[arg(value_parser = ["0", "1", "2", "3", "s", "z"])]
    level: String,
    /// Run Clew's optimiser first, for IR that nothing has optimised
    #[arg(long)]
    optimise: bool,
    /// With --optimise: keep each variable readable to the end of its scope, and lines in order
    #[arg(long, requires = "optimise")]
    keep_variables: bool,
    /// The target [default: the module's, or else the host]
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    /// The processor of each function that names none, as LLVM calls it
    #[arg(long, value_name = "NAME")]
    cpu: Option<String>,
    /// Changes to each function's target features, such as +cx16,-avx
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    features: Option<String>,
    /// Whether the code can be loaded at any address
    #[arg(long, value_name = "MODEL", default_value = "pic")]
    relocation_model: Model,
    /// The last stage that MIR input has been through [default: the one that it states]
    #[arg(long, value_name = "STAGE", value_parser = stage_with_mir())]
    start_after: Option<Stage>,
    /// Run the verifier after every system, and check the register allocation
    #[arg(long)]
    verify: bool,
    /// Write the .llvm.callgraph section
    #[arg(long)]
    call_graph_section: bool,
    /// Move sequences that repeat within a function to local functions
    #[arg(long)]
    outline: bool,
    /// Give each function a section of its own
    #[arg(long)]
    function_sections: bool,
    /// Give each variable a section of its own
    #[arg(long)]
    data_sections: bool,
    /// Put variables that are all zeros in .data rather than .bss
    #[arg(long)]
    zeros_in_data: bool,
    /// The alignment of busy loops [default: the target's]
    #[arg(long, value_name = "BYTES", value_parser = alignment_log2)]
    align_loops: Option<u8>,
    /// Write the .debug_aranges section
    #[arg(long)]
    debug_aranges: bool,
    /// Compress the debug sections
    #[arg(long, value_name = "FORMAT")]
    compress_debug_sections: Option<Format>,
    /// Let deopt values stay in callee-saved registers
    #[arg(long)]
    deopt_in_registers: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Model {
    Pic,
    Static,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Zlib,
    Zstd,
}

impl CodeSettings {
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.level = if self.level == "0" { Level::O0 } else { Level::O2 };
        options.optimise = self.optimise;
        options.keep_variables = self.keep_variables;
        options.target.clone_from(&self.target);
        options.cpu.clone_from(&self.cpu);
        options.features.clone_from(&self.features);
        options.relocation_model = match self.relocation_model {
            Model::Pic => RelocationModel::Pic,
            Model::Static => RelocationModel::Static,
        };
        options.start_after = self.start_after;
        options.verify = self.verify;
        options.call_graph_section = self.call_graph_section;
        options.outline = self.outline;
        options.function_sections = self.function_sections;
        options.data_sections = self.data_sections;
        options.zeros_in_data = self.zeros_in_data;
        options.loop_alignment_log2 = self.align_loops;
        options.debug_aranges = self.debug_aranges;
        options.debug_compression = self.compress_debug_sections.map(|format| match format {
            Format::Zlib => Compression::Zlib,
            Format::Zstd => Compression::Zstd,
        });
        options.deopt_in_registers = self.deopt_in_registers;
        options
    }
}

/// Accepts the stages whose outcome MIR can state.
pub fn stage_with_mir() -> impl TypedValueParser<Value = Stage> {
    let stages = Stage::ALL.into_iter().filter(|&stage| stage <= Stage::Finish);
    PossibleValuesParser::new(stages.map(Stage::name)).try_map(|name| name.parse::<Stage>())
}

/// The logarithm of a loop's alignment in bytes.
pub fn alignment_log2(bytes: &str) -> Result<u8, &'static str> {
    match bytes.parse::<u32>() {
        Ok(bytes) if bytes.is_power_of_two() && bytes <= 1 << 16 => Ok(bytes.ilog2() as u8),
        _ => Err("it must be a power of two, at most 65536"),
    }
}
