//! llc, for the codegen units that Clew refuses.

use std::env;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use clew_systems::Error;

use super::cannot;
use super::codegen::{Crate, Unit};
use super::configuration::Programs;

pub const ADVICE: &str = "With CLEW_FALLBACK=1, llc compiles the codegen units that Clew can't.";

pub struct Llc {
    program: PathBuf,
}

impl Llc {
    /// The one that the user names, or else one of the same major version as rustc's LLVM.
    pub fn find() -> Result<Self, Error> {
        if let Some(program) = env::var_os("CLEW_LLC").filter(|program| !program.is_empty()) {
            return Ok(Self { program: program.into() });
        }
        let programs = Programs::inherited()?;
        let Some(version) = llvm_version(programs.rustc(), "-vV") else {
            return Err(Error::new("rustc doesn't say which LLVM it has, so set CLEW_LLC to an llc"));
        };
        let mut candidates = Vec::new();
        if let Some(libraries) = printed_by(programs.rustc(), "--print=target-libdir") {
            candidates.push(Path::new(libraries.trim_end()).with_file_name("bin/llc"));
        }
        candidates.extend([format!("llc-{version}").into(), "llc".into()]);
        match candidates.into_iter().find(|llc| llvm_version(llc, "--version") == Some(version)) {
            Some(program) => Ok(Self { program }),
            None => Err(Error::new(format!(
                "There is no llc of LLVM {version} to fall back to: run `rustup component add llvm-tools`, or set CLEW_LLC."
            ))),
        }
    }

    pub fn compile(&self, krate: &Crate, unit: &Unit) -> Result<Vec<u8>, Error> {
        let write_input = || {
            let mut file = tempfile::tempfile()?;
            file.write_all(unit.bitcode)?;
            file.rewind().map(|()| file)
        };
        let mut llc = Command::new(&self.program);
        llc.args(["-filetype=obj", "-function-sections", "-data-sections", "-generate-arange-section", "-o", "-"]);
        llc.arg(if krate.is_optimised { "-O2" } else { "-O0" });
        llc.arg(if krate.is_position_independent { "-relocation-model=pic" } else { "-relocation-model=static" });
        llc.stdin(write_input().map_err(cannot("write", "a temporary file"))?);
        let output = llc.output().map_err(cannot("run", &self.program))?;
        if !output.status.success() {
            let (program, messages) = (self.program.display(), String::from_utf8_lossy(&output.stderr));
            return Err(Error::new(format!("{program} cannot compile crate `{}` either:\n{messages}", krate.name)));
        }
        Ok(output.stdout)
    }
}

/// rustc prints "LLVM version: 22.1.2", and llc the same without the colon.
fn llvm_version(program: &Path, flag: &str) -> Option<u32> {
    let text = printed_by(program, flag)?;
    let (_, rest) = text.split_once("LLVM version")?;
    rest.trim_start_matches([':', ' ']).split('.').next()?.parse().ok()
}

fn printed_by(program: &Path, flag: &str) -> Option<String> {
    String::from_utf8(Command::new(program).arg(flag).output().ok()?.stdout).ok()
}
