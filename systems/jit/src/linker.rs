//! The modules of one JIT, and the names that they share.

#![expect(unsafe_code, reason = "it decides when compiled code first runs")]

use std::collections::BTreeMap;
use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::{io, mem};

use clew_engine::{Fault, GlobalId, Timings};
use clew_machine::compiled::CompiledFunction;
use clew_machine::{Options, TargetModule};
use clew_module::{Error, Warning};
use rustc_hash::FxHashMap;

use crate::architecture::Architecture;
use crate::code::Code;
use crate::debugger::{self, Registration};
use crate::exports::{Exports, Kind};
use crate::loaded::{Loaded, cannot_patch};
use crate::loading::{self, Scope};
use crate::{lock, process, profiler};

/// Owns modules until they are freed. No compiled code and no rayon job runs under its lock, as either may come back.
pub struct Linker {
    architecture: &'static Architecture,
    /// Whether a debugger was attached at the start, so that it is told even of modules without debug information.
    is_debugged: bool,
    state: Mutex<State>,
}

/// What becomes of a function that an earlier module defines too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// It is an error.
    Add,
    /// It takes that one's place.
    Redefine,
}

#[derive(Default)]
struct State {
    given: FxHashMap<Box<[u8]>, usize>,
    exports: Exports,
    /// By serial number.
    modules: BTreeMap<u64, Member>,
    next_serial: u64,
    /// Whether the user has vouched for the code, by asking for a function. Until then no constructor runs.
    may_run: bool,
}

struct Member {
    loaded: Arc<Loaded>,
    names: Vec<Box<[u8]>>,
}

impl Linker {
    /// Fails on a host that the JIT lacks.
    pub fn new() -> Result<Self, Error> {
        let architecture = Architecture::HOST.ok_or_else(|| Error::new("the JIT needs an x86-64 or AArch64 host"))?;
        Ok(Self { architecture, is_debugged: debugger::is_attached(), state: Mutex::default() })
    }

    /// Fails unless a module is for this process.
    pub fn check_target(&self, module: &TargetModule) -> Result<(), Fault> {
        let machine = module.target.description();
        if machine.elf.machine == self.architecture.elf_machine {
            return Ok(());
        }
        Err(Fault::refusal(format!("the JIT can't run code for {} on this host", machine.triple)))
    }

    /// Adds to the user's table.
    pub fn define_symbol(&self, name: &str, address: usize) {
        lock(&self.state).given.insert(name.as_bytes().into(), address);
    }

    /// Makes the symbols of a shared library the process's.
    ///
    /// # Safety
    /// It runs the library's initialisers.
    pub unsafe fn load_library(&self, path: &Path) -> Result<(), Error> {
        let name = CString::new(path.as_os_str().as_bytes()).map_err(|error| Error::new(error.to_string()))?;
        // SAFETY: the caller vouches for the library.
        unsafe { process::open(&name) }.map_err(|reason| Error::new(format!("cannot load {reason}")))
    }

    /// Records all further code of this process in a jitdump file.
    pub fn write_jitdump(&self, folder: &Path) -> Result<(), Error> {
        profiler::start(folder, self.architecture.elf_machine)
            .map_err(|error| Error::new(format!("cannot write a jitdump file in {}: {error}", folder.display())))
    }

    /// Links a module that was [prepared](crate::prepare) and compiled.
    pub fn add(
        &self,
        (module, options): (&TargetModule, &Options),
        functions: Vec<(GlobalId, CompiledFunction)>,
        warnings: Vec<Warning>,
        mode: Mode,
    ) -> Result<Code, Fault> {
        let timings = &mut Timings::default();
        let (mut image, mut functions) = clew_emit::program_image(module, options, functions, timings)?;
        let is_described = self.is_debugged || !module.compile_units.is_empty();

        let mut state = lock(&self.state);
        let may_redefine = mode == Mode::Redefine;
        let scope =
            Scope { architecture: self.architecture, given: &state.given, exports: &state.exports, may_redefine };
        let (loaded, exports) = loading::load(&scope, module, &mut image, &mut functions, is_described)?;
        let code = Code { loaded: loaded.clone(), serial: state.next_serial, warnings };
        let names = exports.iter().map(|export| export.name.clone()).collect();
        exports.into_iter().for_each(|export| state.exports.add(&loaded, export));
        state.modules.insert(code.serial, Member { loaded, names });
        state.next_serial += 1;
        let may_run = state.may_run;
        drop(state);

        let finish = || {
            if is_described {
                let object = clew_emit::finish_object(image, module, options, functions, timings, None)?;
                code.loaded.debugger.get_or_init(|| Registration::new(object));
            }
            // SAFETY: the user has vouched for all code of this JIT.
            let initialised = if may_run { unsafe { code.loaded.initialise() } } else { Ok(()) };
            initialised.and_then(|()| self.put_in_force(&code)).map_err(|error| Fault::refusal(cannot_patch(error)))
        };
        match finish() {
            Ok(()) => Ok(code),
            Err(fault) => {
                self.free(&code);
                Err(fault)
            }
        }
    }

    fn put_in_force(&self, code: &Code) -> io::Result<()> {
        let mut held = Vec::new();
        let mut state = lock(&self.state);
        let State { modules, exports, .. } = &mut *state;
        let Some(member) = modules.get(&code.serial) else { return Ok(()) };
        member.names.iter().try_for_each(|name| exports.complete(&member.loaded, name, &mut held))
    }

    /// The address of the newest function or variable of that name.
    pub fn address(&self, name: &str) -> Result<usize, Error> {
        self.find(name).map(|(address, _)| address)
    }

    /// Likewise, once the constructors of every module have run.
    ///
    /// # Safety
    /// It runs those, and those of every later module.
    pub unsafe fn initialised_address(&self, name: &str) -> Result<usize, Error> {
        let (address, owner) = self.find(name)?;
        let mut state = lock(&self.state);
        let mut waiting = Vec::new();
        if !mem::replace(&mut state.may_run, true) {
            waiting.extend(state.modules.values().map(|member| member.loaded.clone()));
        }
        drop(state);
        for module in waiting.into_iter().chain(owner) {
            // SAFETY: the caller vouches for the code.
            unsafe { module.initialise() }.map_err(|error| Error::new(cannot_patch(error)))?;
        }
        Ok(address)
    }

    fn find(&self, name: &str) -> Result<(usize, Option<Arc<Loaded>>), Error> {
        match lock(&self.state).exports.get(name.as_bytes()) {
            Some(found) if matches!(found.kind, Kind::ThreadLocal) => {
                Err(Error::new(format!("`{name}` is thread-local, so it has no one address")))
            }
            Some(found) => Ok((found.address, found.owner.upgrade())),
            None => Err(Error::new(format!("no module of this JIT exports `{name}`"))),
        }
    }

    /// Forgets a module, if it is one of this linker's.
    pub fn free(&self, code: &Code) {
        let is_own =
            lock(&self.state).modules.get(&code.serial).is_some_and(|own| Arc::ptr_eq(&own.loaded, &code.loaded));
        if is_own {
            self.forget(code.serial);
        }
    }

    fn forget(&self, serial: u64) {
        let mut held = Vec::new();
        let mut state = lock(&self.state);
        let Some(Member { loaded, names }) = state.modules.remove(&serial) else { return };
        let failures = names.iter().filter(|name| state.exports.remove(&loaded, name, &mut held).is_err()).count();
        drop(state);
        if failures != 0 {
            // An earlier definition still jumps into it.
            mem::forget(loaded);
        }
    }
}

impl Drop for Linker {
    fn drop(&mut self) {
        let serials: Vec<u64> = lock(&self.state).modules.keys().copied().collect();
        serials.into_iter().rev().for_each(|serial| self.forget(serial));
    }
}
