//! The code-generation flags that `clew compile` and `clew explain` share.

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clew_systems::{Level, Options, RelocationModel, Stage};

#[derive(clap::Args)]
pub struct CodeSettings {
    /// 0 compiles fastest; every other level optimises
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2", overrides_with = "level")]
    #[arg(value_parser = ["0", "1", "2", "3", "s", "z"])]
    level: String,
    /// The target [default: the module's, or else the host]
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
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
    /// Let deopt values stay in callee-saved registers
    #[arg(long)]
    deopt_in_registers: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Model {
    Pic,
    Static,
}

impl CodeSettings {
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.level = if self.level == "0" { Level::O0 } else { Level::O2 };
        options.target.clone_from(&self.target);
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
        options.deopt_in_registers = self.deopt_in_registers;
        options
    }
}

/// Accepts the stages whose outcome MIR can state.
pub fn stage_with_mir() -> impl TypedValueParser<Value = Stage> {
    let stages = Stage::ALL.into_iter().filter(|&stage| stage <= Stage::Finish);
    PossibleValuesParser::new(stages.map(Stage::name)).try_map(|name| name.parse::<Stage>())
}
