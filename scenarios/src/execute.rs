//! Links an object with a C driver and runs it, under qemu if it is for another machine.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use wait_timeout::ChildExt;

use crate::format::{RelocationModel, Scenario};
use crate::spelling::unknown_name;

/// How long a program may run before it is taken to be in a loop.
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// A machine that scenarios can be written for.
#[derive(PartialEq)]
pub(crate) struct Platform {
    /// What a scenario calls it, and qemu too.
    pub name: &'static str,
    /// The prefix of its cross compiler, and the name of its system root.
    pub triple: &'static str,
}

const PLATFORMS: &[Platform] = &[
    Platform { name: "x86_64", triple: "x86_64-linux-gnu" },
    Platform { name: "aarch64", triple: "aarch64-linux-gnu" },
    Platform { name: "arm", triple: "arm-linux-gnueabihf" },
    Platform { name: "mipsel", triple: "mipsel-linux-gnu" },
];

/// What a program did.
pub(crate) struct Execution {
    pub output: String,
    pub status: i32,
}

/// Why a program gave no [`Execution`].
pub(crate) enum Mishap {
    MissingTool(String),
    Failed(String),
}

impl From<io::Error> for Mishap {
    fn from(error: io::Error) -> Self {
        Self::Failed(format!("cannot run the code: {error}"))
    }
}

impl Platform {
    /// The platform with that name or triple.
    pub fn named(name: &str) -> Result<&'static Self, String> {
        let unknown =
            || unknown_name("target", name, &PLATFORMS.iter().map(|platform| platform.name).collect::<Vec<_>>());
        PLATFORMS.iter().find(|platform| platform.name == name || platform.triple == name).ok_or_else(unknown)
    }

    pub fn is_host(&self) -> bool {
        self.name == std::env::consts::ARCH && cfg!(target_os = "linux")
    }

    pub fn execute(&self, object: &[u8], scenario: &Scenario) -> Result<Execution, Mishap> {
        let folder = tempfile::tempdir()?;
        self.link(object, scenario, folder.path())?;
        let program = folder.path().join("program");
        let output = folder.path().join("output");
        let mut command = Command::new(&program);
        if !self.is_host() {
            command = Command::new(format!("qemu-{}", self.name));
            command.arg("-L").arg(Path::new("/usr").join(self.triple)).arg(&program);
        }
        command.current_dir(&folder).stdin(Stdio::null()).stdout(fs::File::create(&output)?);
        let mut child = command.spawn().map_err(|error| not_started(&command, error))?;
        let Some(status) = child.wait_timeout(TIME_LIMIT)? else {
            child.kill().and_then(|()| child.wait())?;
            return Err(Mishap::Failed(format!("the program was still running after {TIME_LIMIT:?}")));
        };
        let status = status.code().ok_or_else(|| Mishap::Failed(format!("the program ended with {status}")))?;
        Ok(Execution { output: String::from_utf8_lossy(&fs::read(output)?).into_owned(), status })
    }

    fn link(&self, object: &[u8], scenario: &Scenario, folder: &Path) -> Result<(), Mishap> {
        let mut command = Command::new(if self.is_host() { "cc".to_owned() } else { format!("{}-gcc", self.triple) });
        command.current_dir(folder).args(["-o", "program", "input.o"]);
        fs::write(folder.join("input.o"), object)?;
        if let Some(driver) = &scenario.driver {
            fs::write(folder.join("driver.c"), driver)?;
            command.arg("driver.c");
        }
        if let RelocationModel::Static = scenario.options.relocation_model {
            command.arg("-no-pie");
        }
        let linked = command.arg("-lm").output().map_err(|error| not_started(&command, error))?;
        if !linked.status.success() {
            return Err(Mishap::Failed(format!("linking failed:\n{}", String::from_utf8_lossy(&linked.stderr))));
        }
        Ok(())
    }
}

fn not_started(command: &Command, error: io::Error) -> Mishap {
    let is_tool = Path::new(command.get_program()).is_relative();
    match error.kind() {
        ErrorKind::NotFound if is_tool => Mishap::MissingTool(command.get_program().to_string_lossy().into_owned()),
        _ => error.into(),
    }
}
