//! The two kinds of command line that builds give most, told without asking clang, which takes as long to start as a
//! small file takes to compile. A word that isn't known here leaves the question to clang.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::optimiser::Optimiser;

/// The flags whose value is the next word.
const SEPARATE: &str = "-o -MF -MT -MQ -D -U -I -L -l -include -imacros -isystem -iquote -idirafter -isysroot -target \
    --sysroot -mllvm -Xlinker";

/// The flags that have no value.
const SWITCHES: &str = "-c -E -MD -MMD -MP -w -pipe -pthread -ansi -pedantic -pedantic-errors -nostdinc -nostdinc++ \
    -nostdlib -shared -static -pie -no-pie -rdynamic -s -Qunused-arguments";

/// How the other known flags start.
const JOINED: &str = "-D -U -I -L -l -O -W -f -g -m -isystem -iquote -std= -stdlib= --std= --target= --sysroot=";

/// How those among them start that add a job, change what it does, or make it mention its output or its arguments.
const ELABORATE: &str = "-Wp, -flto -fsyntax-only -fdriver-only -fno-integrated- -fembed- -fmodule -fthin -ftime-trace \
    -fstack-usage -fsave-optimization-record -foptimization-record- -ftest-coverage -fprofile-arcs -fproc-stat-report \
    -frecord- -grecord- -gsplit-dwarf -gen- -mcpu=help -mtune=help";

const SOURCE_EXTENSIONS: &str = "c i cc cp cpp cxx c++ C ii";
const LINKED_EXTENSIONS: &str = "o lo a so";

/// What a command line asks for.
pub enum Shape {
    /// No code: it only preprocesses or links.
    NoCode,
    OneObject(OneObject),
    Unknown,
}

/// A command line that compiles one source to an object.
pub struct OneObject {
    pub object: PathBuf,
    /// Flags that spell out what the driver would derive from the name of the object.
    pub implied: Vec<OsString>,
    pub optimiser: Optimiser,
}

impl Shape {
    pub fn of(arguments: &[OsString]) -> Self {
        let Some(words) = Words::sort(arguments) else { return Self::Unknown };
        if words.has("-E") || words.files.iter().all(|file| has_extension(file, LINKED_EXTENSIONS)) {
            return Self::NoCode;
        }
        match words.files[..] {
            [source] if words.has("-c") && is_source(source) => Self::OneObject(words.one_object(source)),
            _ => Self::Unknown,
        }
    }
}

/// A command line whose every flag is known.
#[derive(Default)]
struct Words<'arguments> {
    flags: Vec<&'arguments OsStr>,
    files: Vec<&'arguments Path>,
    output: Option<&'arguments Path>,
}

impl<'arguments> Words<'arguments> {
    fn sort(arguments: &'arguments [OsString]) -> Option<Self> {
        let mut words = Self::default();
        let mut arguments = arguments.iter();
        while let Some(word) = arguments.next() {
            if !starts_as_one_of(word, "- @") {
                words.files.push(Path::new(word));
                continue;
            }
            if is_one_of(word, SEPARATE) {
                let value = arguments.next()?;
                if word == "-o" {
                    words.output = Some(Path::new(value));
                }
            } else if starts_as_one_of(word, ELABORATE)
                || !(is_one_of(word, SWITCHES) || starts_as_one_of(word, JOINED))
            {
                return None;
            }
            words.flags.push(word);
        }
        Some(words)
    }

    fn has(&self, flag: &str) -> bool {
        self.flags.contains(&OsStr::new(flag))
    }

    fn one_object(&self, source: &Path) -> OneObject {
        let in_current_folder = Path::new(source.file_name().unwrap_or_default());
        let object = self.output.map_or_else(|| in_current_folder.with_extension("o"), Path::to_owned);
        let mut implied = Vec::new();
        if self.has("-MD") || self.has("-MMD") {
            if !self.has("-MF") {
                implied.extend(["-MF".into(), object.with_extension("d").into()]);
            }
            if !self.has("-MT") && !self.has("-MQ") {
                implied.extend(["-MQ".into(), object.clone().into()]);
            }
        }
        OneObject { object, implied, optimiser: Optimiser::for_flags(self.flags.iter().copied()) }
    }
}

pub fn is_source(file: &Path) -> bool {
    has_extension(file, SOURCE_EXTENSIONS)
}

fn is_one_of(word: &OsStr, list: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| word == listed)
}

fn starts_as_one_of(word: &OsStr, list: &str) -> bool {
    list.split_ascii_whitespace().any(|start| word.as_bytes().starts_with(start.as_bytes()))
}

fn has_extension(file: &Path, list: &str) -> bool {
    file.extension().is_some_and(|extension| is_one_of(extension, list))
}
