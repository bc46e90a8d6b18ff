//! The flags of llc that Clew takes. Each is honoured, or harmless for the reason in its help.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction, CommandFactory, FromArgMatches, Parser, ValueEnum};
use clew_systems::{CodeModel, Emit, Error, FramePointer, Level, Options, RelocationModel};

use crate::commands::response_files::expanded;
use crate::commands::settings::alignment_log2;

const EXAMPLES: &str = "A flag takes one dash or two, and its value follows = or a space.

Examples:
  clew llc -filetype=obj -relocation-model=pic primes.bc    Make primes.o
  ln -s \"$(command -v clew)\" bin/llc                        Stand in for llc";

/// Compile LLVM IR with the flags and defaults of llc
#[derive(Parser)]
#[command(name = "clew llc", after_help = EXAMPLES, args_override_self = true)]
pub struct Flags {
    /// IR as text or bitcode, or - for standard input
    #[arg(value_name = "IN", default_value = "-")]
    pub input: PathBuf,
    /// Where to write, or - for standard output [default: beside the input]
    #[arg(short = 'o', long = "o", value_name = "OUT", allow_hyphen_values = true)]
    pub output: Option<PathBuf>,
    /// 0 compiles fastest; every other level optimises
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2", value_parser = ["0", "1", "2", "3"])]
    level: String,
    /// What to write
    #[arg(long, value_name = "KIND", default_value = "asm")]
    pub filetype: FileType,
    /// The target [default: the module's, or else the host]
    #[arg(long, value_name = "TRIPLE")]
    mtriple: Option<String>,
    /// The architecture, in place of the target's
    #[arg(long, value_name = "NAME")]
    march: Option<String>,
    /// The processor of each function that names none
    #[arg(long, value_name = "NAME")]
    mcpu: Option<String>,
    /// Changes to each function's target features, such as +cx16,-avx
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    mattr: Vec<String>,
    /// static or pic
    #[arg(long, value_name = "MODEL", default_value = "static")]
    relocation_model: String,
    /// tiny, small, medium or large
    #[arg(long, value_name = "MODEL", default_value = "small")]
    code_model: String,
    /// Only hard, or default
    #[arg(long, value_name = "ABI", default_value = "default")]
    float_abi: String,
    /// Which functions keep a frame pointer, besides those that ask for one
    #[arg(long, value_name = "WHICH", default_value = "none")]
    frame_pointer: KeptFramePointer,
    /// The alignment of busy loops [default: the target's]
    #[arg(long, value_name = "BYTES", value_parser = alignment_log2)]
    align_loops: Option<u8>,
    /// Give each function a section of its own
    #[arg(long)]
    function_sections: bool,
    /// Give each variable a section of its own
    #[arg(long)]
    data_sections: bool,
    /// Put variables that are all zeros in .data rather than .bss
    #[arg(long)]
    nozero_initialized_in_bss: bool,
    /// Write the .llvm.callgraph section
    #[arg(long)]
    call_graph_section: bool,
    /// Write the .debug_aranges section
    #[arg(long)]
    generate_arange_section: bool,
    /// Run the verifier after every system
    #[arg(long)]
    verify_machineinstrs: bool,
    /// No effect: without the table, a linker takes every address for significant
    #[arg(long = "addrsig")]
    _addrsig: bool,
    /// No effect: it only adds comments
    #[arg(long = "asm-verbose")]
    _asm_verbose: bool,
    /// No effect: the IR is checked as it is read
    #[arg(long = "disable-verify")]
    _disable_verify: bool,
    /// Print the version
    #[arg(long)]
    pub version: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum FileType {
    Asm,
    Obj,
    Null,
}

#[derive(Clone, Copy, ValueEnum)]
enum KeptFramePointer {
    #[value(alias = "reserved")]
    All,
    #[value(alias = "non-leaf-no-reserve")]
    NonLeaf,
    None,
}

impl Flags {
    /// Ends the process, with clap's message, if the words are wrong or ask for help.
    pub fn read(words: &[OsString]) -> Self {
        let command = Self::command().no_binary_name(true).mut_args(with_optional_truth_value);
        let matches = command.get_matches_from(in_claps_spelling(words));
        Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
    }

    /// The error names the flag that Clew can't honour.
    pub fn options(&self) -> Result<Options, Error> {
        let refusal = |flag: &str, value: &str| Error::new(format!("-{flag}={value} is not supported"));
        if self.float_abi != "default" && self.float_abi != "hard" {
            return Err(refusal("float-abi", &self.float_abi));
        }
        let mut options = Options::default();
        options.level = if self.level == "0" { Level::O0 } else { Level::O2 };
        options.emit = if self.filetype == FileType::Asm { Emit::Assembly } else { Emit::Object };
        options.target = self.mtriple.clone().filter(|triple| !triple.is_empty());
        options.architecture = match self.march.as_deref() {
            None | Some("") => None,
            Some("x86-64") => Some("x86_64-linux-gnu".into()),
            Some("aarch64" | "arm64") => Some("aarch64-linux-gnu".into()),
            Some("arm") => Some("arm-linux-gnueabihf".into()),
            Some("mipsel") => Some("mipsel-linux-gnu".into()),
            Some(other) => return Err(refusal("march", other)),
        };
        self.choose_processor(&mut options);
        options.code_model = match self.code_model.as_str() {
            "tiny" | "small" => CodeModel::Small,
            "medium" => CodeModel::Medium,
            "large" => CodeModel::Large,
            other => return Err(refusal("code-model", other)),
        };
        options.relocation_model = match self.relocation_model.as_str() {
            "static" => RelocationModel::Static,
            "pic" => RelocationModel::Pic,
            other => return Err(refusal("relocation-model", other)),
        };
        options.frame_pointer = match self.frame_pointer {
            KeptFramePointer::All => FramePointer::All,
            KeptFramePointer::NonLeaf => FramePointer::NonLeaf,
            KeptFramePointer::None => FramePointer::None,
        };
        options.loop_alignment_log2 = self.align_loops;
        options.function_sections = self.function_sections;
        options.data_sections = self.data_sections;
        options.zeros_in_data = self.nozero_initialized_in_bss;
        options.call_graph_section = self.call_graph_section;
        options.debug_aranges = self.generate_arange_section;
        options.verify = self.verify_machineinstrs;
        Ok(options)
    }

    fn choose_processor(&self, options: &mut Options) {
        let (processor, mut changes) = match self.mcpu.as_deref() {
            Some("native") => clew_systems::jit::host_processor(),
            named => (named.unwrap_or_default(), Vec::new()),
        };
        changes.extend(self.mattr.iter().map(String::as_str));
        options.cpu = (!processor.is_empty()).then(|| processor.to_owned());
        options.features = (!changes.is_empty()).then(|| changes.join(","));
    }
}

/// Lets a switch be written as LLVM's can: `-data-sections`, `-data-sections=true` or `-data-sections=0`.
fn with_optional_truth_value(flag: Arg) -> Arg {
    if !matches!(flag.get_action(), ArgAction::SetTrue) {
        return flag;
    }
    let switch = flag.action(ArgAction::Set).value_parser(BoolishValueParser::new()).value_name("BOOL");
    let switch = switch.num_args(0..=1).require_equals(true).default_value("false").default_missing_value("true");
    switch.hide_default_value(true).hide_possible_values(true)
}

/// The words with response files expanded, two dashes before each long flag, and one before a level.
fn in_claps_spelling(words: &[OsString]) -> Vec<OsString> {
    let mut words = words.iter().flat_map(expanded);
    let mut respelt = Vec::new();
    while let Some(word) = words.next() {
        let Some(flag) = word.as_bytes().strip_prefix(b"--").or_else(|| word.as_bytes().strip_prefix(b"-")) else {
            respelt.push(word);
            continue;
        };
        let dashes: &[u8] = if matches!(flag, [b'O', ..] | b"h" | b"o") { b"-" } else { b"--" };
        respelt.push(if flag.is_empty() { word.clone() } else { OsString::from_vec([dashes, flag].concat()) });
        // The values of these flags, and all that follows `--`, may start with a dash of their own.
        if flag == b"mattr" || flag == b"o" {
            respelt.extend(words.next());
        } else if word == "--" {
            respelt.extend(&mut words);
        }
    }
    respelt
}
