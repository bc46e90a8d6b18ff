//! One command of clang's plan, and what Clew has to do with it.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::process::Command;

use clew_systems::{Options, WarningKind};

use super::clang::BITCODE_VERSIONS;
use super::flags::{self, Severity};
use super::optimiser::Optimiser;

/// What a front end is told when it is to write an object, or assembly.
const CODE_ACTIONS: [&str; 2] = ["-emit-obj", "-S"];

pub struct Job {
    program: OsString,
    arguments: Vec<OsString>,
}

pub enum Role {
    /// It compiles a source to an object or to assembly, which Clew does with these options.
    Code(Options),
    /// It generates code in a way that Clew can't, because of this.
    Unsupported(String),
    /// It generates no code: it preprocesses, checks, assembles or links.
    Other,
}

impl Job {
    /// Reads a command as `clang -###` prints it. There is none while a quote is open.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let mut words = shlex::bytes::split(text)?.into_iter().map(OsString::from_vec);
        Some(Self { program: words.next()?, arguments: words.collect() })
    }

    pub fn role(&self) -> Role {
        if !self.is_front_end() {
            return Role::Other;
        }
        if !CODE_ACTIONS.iter().any(|action| self.has(action)) {
            return Role::Other;
        }
        flags::options(&self.words()).map_or_else(Role::Unsupported, Role::Code)
    }

    pub fn optimiser(&self) -> Optimiser {
        let words = self.words();
        Optimiser::for_flags(flags::names(&words).into_iter().map(OsStr::new))
    }

    /// Whether it writes IR for the linker to compile.
    pub fn leaves_code_to_linker(&self) -> bool {
        self.is_front_end() && self.has_prefix("-flto=") && (self.has("-emit-llvm-bc") || self.has("-emit-llvm"))
    }

    pub fn severity_of(&self, kind: WarningKind) -> Severity {
        flags::severity(&self.words(), kind)
    }

    /// The arguments as text. Only a file's name can be anything else.
    fn words(&self) -> Vec<String> {
        self.arguments.iter().map(|argument| argument.to_string_lossy().into_owned()).collect()
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments);
        command
    }

    /// The job, stopping at IR and writing that to a file, since standard output may get the dependencies. The front
    /// end heeds the last `-o`.
    pub fn command_for_ir(&self, optimiser: Optimiser, file: &Path) -> Command {
        let mut command = Command::new(&self.program);
        command.args(self.arguments.iter().filter(|&argument| CODE_ACTIONS.iter().all(|action| argument != action)));
        command.args(optimiser.front_end_flags(self.version()));
        let writes_known_bitcode = self.version().is_some_and(|version| BITCODE_VERSIONS.contains(&version));
        command.args([if writes_known_bitcode { "-emit-llvm-bc" } else { "-emit-llvm" }, "-o"]).arg(file);
        command
    }

    /// The major version of the front end, which the name of its resource folder starts with.
    fn version(&self) -> Option<u32> {
        let name = Path::new(self.value_of("-resource-dir")?).file_name()?.to_str()?;
        name.split('.').next()?.parse().ok()
    }

    /// Makes a job that `additions` told to write bitcode to `ir` into the one that writes `object`. There is none if
    /// the job does anything else, or if the driver has derived another argument from the name of `ir`.
    pub fn redirected(mut self, additions: &[&str], ir: &Path, object: &Path) -> Option<Self> {
        for addition in additions {
            self.arguments.remove(self.arguments.iter().rposition(|argument| argument == addition)?);
        }
        let output = self.arguments.iter().rposition(|argument| argument == ir)?;
        self.arguments[output] = object.into();
        let folder = ir.parent()?.file_name()?.to_str()?;
        let is_plain = !self.words().iter().any(|word| word.contains(folder)) && self.output() == Some(object);
        (is_plain && matches!(self.role(), Role::Code(_))).then_some(self)
    }

    pub fn output(&self) -> Option<&Path> {
        self.value_of("-o").map(Path::new)
    }

    pub fn triple(&self) -> Option<String> {
        Some(self.value_of("-triple")?.to_str()?.to_owned())
    }

    pub fn stack_usage_file(&self) -> Option<&Path> {
        self.value_of("-stack-usage-file").map(Path::new)
    }

    /// The `.dwo` file that a build expects beside the object.
    pub fn split_dwarf_file(&self) -> Option<&Path> {
        self.value_of("-split-dwarf-output").map(Path::new)
    }

    /// Whether it would read that file.
    pub fn reads(&self, file: &Path) -> bool {
        self.output() != Some(file) && self.has(file)
    }

    /// The source of a front-end job.
    pub fn source_name(&self) -> Cow<'_, str> {
        self.arguments.last().map(|source| source.to_string_lossy()).unwrap_or_default()
    }

    pub fn reads_standard_input(&self) -> bool {
        self.is_front_end() && self.source_name() == "-"
    }

    pub fn is_verbose(&self) -> bool {
        self.is_front_end() && self.has("-v")
    }

    fn is_front_end(&self) -> bool {
        self.arguments.first().is_some_and(|first| first == "-cc1")
    }

    fn has(&self, word: impl AsRef<OsStr>) -> bool {
        self.arguments.iter().any(|argument| argument == word.as_ref())
    }

    fn has_prefix(&self, prefix: &str) -> bool {
        self.arguments.iter().any(|argument| argument.as_bytes().starts_with(prefix.as_bytes()))
    }

    fn value_of(&self, flag: &str) -> Option<&OsStr> {
        self.arguments.windows(2).rfind(|pair| pair[0] == flag).map(|pair| &*pair[1])
    }
}

/// The line that `clang -v` prints, from which CMake learns the libraries of a link.
impl fmt::Display for Job {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, " {:?}", self.program)?;
        self.arguments.iter().try_for_each(|argument| {
            let needs_quotes = argument.as_bytes().iter().any(|byte| b" \"\\$".contains(byte));
            if needs_quotes { write!(formatter, " {argument:?}") } else { write!(formatter, " {}", argument.display()) }
        })
    }
}
