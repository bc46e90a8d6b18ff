//! The settings of cargo's that `cargo clew` overrides, as the user has them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{env, fs};

use cargo_metadata::MetadataCommand;
use clew_systems::Error;
use serde::{Deserialize, Serialize};

use super::command_line::CommandLine;
use super::{Tool, cannot, from_variable};
use crate::failure::Failure;

/// What <https://bford.info/cachedir/> has a folder hold, so that backups leave it out.
const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";

/// Where `cargo clew` builds: in a folder `clew` inside each of plain cargo's.
pub struct Folders {
    pub target: PathBuf,
    /// Where intermediate files go, if the user keeps them apart.
    pub build: Option<PathBuf>,
}

impl Folders {
    pub fn of(line: &CommandLine) -> Result<Self, Failure> {
        let mut cargo = line.cargo();
        cargo.args(["metadata", "--no-deps", "--format-version=1"]).args(&line.workspace_options);
        if let Some(folder) = &line.target_folder {
            cargo.env("CARGO_TARGET_DIR", folder);
        }
        // Cargo will repeat any warning when it builds, so its messages are shown only if it fails.
        let output = cargo.stdin(Stdio::null()).output().map_err(cannot("run", cargo.get_program()))?;
        if !output.status.success() {
            crate::failure::tell_user(&String::from_utf8_lossy(&output.stderr));
            return Err(Failure::Reported { is_internal: false });
        }
        let metadata = MetadataCommand::parse(String::from_utf8_lossy(&output.stdout))
            .map_err(|error| Error::new(error.to_string()))?;
        let build = metadata.build_directory.filter(|folder| *folder != metadata.target_directory);
        Ok(Self {
            target: metadata.target_directory.join("clew").into(),
            build: build.map(|folder| folder.join("clew").into()),
        })
    }

    /// Cargo tags a target folder only if it is the one to create it, so this tags those that it creates.
    pub fn create(&self) -> Result<(), Error> {
        for folder in [self.target.parent().unwrap_or(&self.target), &self.target] {
            if !folder.exists() {
                fs::create_dir_all(folder).map_err(cannot("create", folder))?;
                let tag = folder.join("CACHEDIR.TAG");
                fs::write(&tag, CACHE_TAG).map_err(cannot("write", &tag))?;
            }
        }
        Ok(())
    }
}

/// The programs that plain cargo would run.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Programs {
    rustc: Option<PathBuf>,
    rustc_wrapper: Option<PathBuf>,
    rustdoc: Option<PathBuf>,
}

/// What one `--config` says.
#[derive(Deserialize)]
struct Setting {
    #[serde(default)]
    build: Programs,
}

impl Programs {
    /// Carries them to Clew's tools.
    pub const VARIABLE: &str = "CLEW_CARGO_PROGRAMS";

    pub fn inherited() -> Result<Self, Error> {
        from_variable(Self::VARIABLE)
    }

    pub fn configured(line: &CommandLine) -> Result<Self, Error> {
        let config = cargo_config2::Config::load();
        let build = config.map_err(|error| Error::new(format!("cannot read cargo's configuration: {error}")))?.build;
        let mut programs = Self { rustc: build.rustc, rustc_wrapper: build.rustc_wrapper, rustdoc: build.rustdoc };
        for setting in &line.settings {
            programs.apply(setting)?;
        }
        // A build script that runs `cargo clew` is told of Clew's tools, which must not call themselves.
        if programs.rustc_wrapper.as_deref().and_then(Tool::at).is_some() {
            programs.rustc_wrapper = Self::inherited()?.rustc_wrapper;
        }
        if programs.rustdoc.as_deref().and_then(Tool::at).is_some() {
            programs.rustdoc = Self::inherited()?.rustdoc;
        }
        Ok(programs)
    }

    pub fn rustc(&self) -> &Path {
        self.rustc.as_deref().unwrap_or(Path::new("rustc"))
    }

    /// An empty name means none.
    pub fn rustc_wrapper(&self) -> Option<&Path> {
        self.rustc_wrapper.as_deref().filter(|program| !program.as_os_str().is_empty())
    }

    pub fn rustdoc(&self) -> &Path {
        self.rustdoc.as_deref().unwrap_or(Path::new("rustdoc"))
    }

    /// Applies a `--config`, which overrides cargo's files but not variables such as `RUSTC_WRAPPER`.
    fn apply(&mut self, setting: &OsStr) -> Result<(), Error> {
        let here = env::current_dir().map_err(cannot("read", "."))?;
        let file = here.join(setting);
        let (text, base) = if file.is_file() {
            // A relative path starts beside the folder that holds the file, as it does beside `.cargo`.
            (fs::read_to_string(&file).map_err(cannot("read", &file))?, file.ancestors().nth(2).unwrap_or(&here))
        } else {
            (setting.to_string_lossy().into_owned(), here.as_path())
        };
        let Setting { build } = toml::from_str(&text)
            .map_err(|error| Error::new(format!("cannot read --config {}: {error}", setting.display())))?;
        for (current, stated, variable) in [
            (&mut self.rustc, build.rustc, "RUSTC"),
            (&mut self.rustc_wrapper, build.rustc_wrapper, "RUSTC_WRAPPER"),
            (&mut self.rustdoc, build.rustdoc, "RUSTDOC"),
        ] {
            if let Some(program) = stated
                && env::var_os(variable).is_none()
            {
                let is_path = program.components().count() > 1;
                *current = Some(if is_path { base.join(program) } else { program });
            }
        }
        Ok(())
    }
}
