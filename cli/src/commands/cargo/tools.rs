//! The links through which cargo and rustc call this program. Neither can be given a command of several words.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

use clew_systems::Error;

use super::{cannot, linker, wrapper};
use crate::failure::Failure;

/// A part that Clew plays in a build. The folder of a link tells which, since the linker's link must have the name of
/// the user's linker: that is how rustc knows what flags to give it.
#[derive(Clone, Copy)]
pub enum Tool {
    Wrapper,
    Rustdoc,
    Linker,
}

impl Tool {
    /// The tool that this process was started as, if any.
    pub fn of_this_process() -> Option<Self> {
        Self::at(Path::new(&env::args_os().next()?))
    }

    /// The tool that a program's path stands for, if any.
    pub(super) fn at(program: &Path) -> Option<Self> {
        let folder = program.parent()?.file_name()?;
        [Self::Wrapper, Self::Rustdoc, Self::Linker].into_iter().find(|tool| tool.folder() == folder)
    }

    /// Plays the part, with the arguments of this process.
    pub fn run(self) -> Result<(), Failure> {
        let mut words = env::args_os();
        let program = PathBuf::from(words.next().unwrap_or_default());
        let arguments: Vec<OsString> = words.collect();
        let tools = program.ancestors().nth(2).unwrap_or(&program);
        match self {
            Self::Wrapper => wrapper::run_rustc(tools, &arguments),
            Self::Rustdoc => wrapper::run_rustdoc(tools, &arguments),
            Self::Linker => linker::run(arguments),
        }
    }

    /// Makes a link to this program below `tools`, in one step, as another process may be using or making it.
    pub(super) fn install(self, tools: &Path, name: &OsStr) -> Result<PathBuf, Error> {
        let clew = env::current_exe().map_err(cannot("find", "clew"))?;
        let folder = tools.join(self.folder());
        let link = folder.join(name);
        if fs::read_link(&link).is_ok_and(|destination| destination == clew) {
            return Ok(link);
        }
        fs::create_dir_all(&folder).map_err(cannot("create", &folder))?;
        let made = tempfile::Builder::new().make_in(&folder, |path| symlink(&clew, path));
        made.and_then(|temporary| Ok(temporary.persist(&link)?)).map_err(cannot("create", &link))?;
        Ok(link)
    }

    fn folder(self) -> &'static str {
        match self {
            Self::Wrapper => "clew-as-wrapper",
            Self::Rustdoc => "clew-as-rustdoc",
            Self::Linker => "clew-as-linker",
        }
    }
}
