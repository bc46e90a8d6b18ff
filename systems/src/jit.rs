//! Compiles modules into this process, on x86-64 and AArch64 Linux.
//!
//! ```
//! use clew_systems::Jit;
//! use clew_systems::builder::{ModuleBuilder, Signature, Type};
//!
//! let mut module = ModuleBuilder::new("example");
//! let twice = module.function("twice", &Signature::new(Type::I64, &[Type::I64]));
//! let mut body = module.define(twice);
//! let number = body.parameter(0);
//! let sum = body.add(number, number);
//! body.return_value(sum);
//!
//! let jit = Jit::new()?;
//! jit.add(module.finish()?)?;
//! // SAFETY: that is its signature, and it only adds.
//! let twice: extern "C" fn(i64) -> i64 = unsafe { jit.function("twice")? };
//! assert_eq!(twice(21), 42);
//! # Ok::<(), clew_systems::Error>(())
//! ```

#![expect(unsafe_code, reason = "only its user can vouch for compiled code")]

use std::path::Path;
use std::sync::Arc;

use clew_engine::Fault;
#[doc(hidden)]
pub use clew_jit::host_processor;
#[doc(inline)]
pub use clew_jit::{Code, Frame, Value, with_frames};
use clew_jit::{Linker, Mode};
use clew_machine::{Emit, Options, RelocationModel};
use clew_module::{Error, Source};

use crate::compiler::Compiler;
use crate::input::error_in;

/// Compiles and links modules, and owns their code until it is [freed](Self::free) or the JIT is dropped. Threads can
/// share one, and add to it while its code runs.
///
/// A symbol that a module only names comes from [your table](Self::define_symbol), or else from an earlier module, or
/// else from the process.
pub struct Jit {
    compiler: Compiler,
    linker: Linker,
}

impl Jit {
    /// One that optimises, for this host's processor.
    pub fn new() -> Result<Self, Error> {
        Self::with_compiler(Compiler::new(Options::default()))
    }

    /// One with a compiler's options and systems. Unless those name a processor, it is the host's.
    pub fn with_compiler(compiler: Compiler) -> Result<Self, Error> {
        let mut options = compiler.options().clone();
        if options.emit != Emit::Object || options.relocation_model != RelocationModel::Pic {
            return Err(Error::new("the JIT needs the options `emit` and `relocation_model` as they are by default"));
        }
        options.is_for_jit = true;
        if options.cpu.is_none() {
            let (processor, mut changes) = host_processor();
            changes.extend(options.features.as_deref());
            options.features = (!changes.is_empty()).then(|| changes.join(","));
            options.cpu = Some(processor.to_owned());
        }
        Ok(Self { compiler: compiler.with_options(options), linker: Linker::new()? })
    }

    /// Gives later modules a function or a variable of yours.
    pub fn define_symbol(&self, name: &str, address: *const ()) {
        self.linker.define_symbol(name, address.expose_provenance());
    }

    /// Makes the symbols of a shared library the process's, until that ends.
    ///
    /// # Safety
    /// It runs the library's initialisers.
    pub unsafe fn load_library(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        // SAFETY: the caller vouches for the library.
        unsafe { self.linker.load_library(path.as_ref()) }
    }

    /// Has all further code of this process recorded for `perf inject --jit`, in a file `jit-PID.dump` in that folder.
    pub fn write_jitdump(&self, folder: impl AsRef<Path>) -> Result<(), Error> {
        self.linker.write_jitdump(folder.as_ref())
    }

    /// Compiles a built module, or a [`Source`] of text or bitcode. It is an error if a symbol is missing, or if an
    /// earlier module defines one of its names, unless either definition is weak.
    pub fn add(&self, module: impl Into<Source>) -> Result<Code, Error> {
        self.compile(&module.into(), Mode::Add)
    }

    /// Likewise, but its functions take the place of earlier ones with their names and signatures. Every call from
    /// then on reaches the new one, through whatever pointer, until its module is freed. Calls in progress go on.
    pub fn redefine(&self, module: impl Into<Source>) -> Result<Code, Error> {
        self.compile(&module.into(), Mode::Redefine)
    }

    /// A function that a module exports, as a pointer such as `extern "C" fn(i64) -> i64`. It needs `"C-unwind"` if
    /// a panic or an exception may leave it.
    ///
    /// The first call runs the constructors of the modules so far, and from then on a module's run as it is added.
    ///
    /// # Safety
    /// `Pointer` must be a function pointer with the function's signature. You vouch for all code that this JIT has or
    /// is given later, with the addresses that you give it by symbols, patches and moved objects. The code must not
    /// be called or running once its module is freed, or the JIT dropped.
    pub unsafe fn function<Pointer: Copy>(&self, name: &str) -> Result<Pointer, Error> {
        const { assert!(size_of::<Pointer>() == size_of::<usize>(), "the type must be a function pointer") };
        // SAFETY: the caller vouches for the code, and for the type.
        unsafe {
            let address: *const () = std::ptr::with_exposed_provenance(self.linker.initialised_address(name)?);
            Ok(std::mem::transmute_copy(&address))
        }
    }

    /// The address of a function or a variable that a module exports.
    pub fn address(&self, name: &str) -> Result<*const (), Error> {
        self.linker.address(name).map(std::ptr::with_exposed_provenance)
    }

    /// Forgets a module's names, and undoes its redefinitions. Its destructors run and its memory goes once no other
    /// module uses its symbols, and no clone of `code` is left.
    pub fn free(&self, code: Code) {
        self.linker.free(&code);
    }

    fn compile(&self, source: &Source, mode: Mode) -> Result<Code, Error> {
        self.try_compile(source, mode).map_err(|fault| error_in(source, fault))
    }

    fn try_compile(&self, source: &Source, mode: Mode) -> Result<Code, Fault> {
        let mut input = self.compiler.read(source)?;
        self.linker.check_target(&input.module)?;
        if input.mir.is_some() {
            return Err(Fault::refusal("the JIT takes IR, and this is MIR"));
        }
        clew_jit::prepare(Arc::get_mut(&mut input.module).expect("no worker has the module yet"));
        let functions = self.compiler.compile_functions(&input, None)?;
        self.linker.add((&input.module, &input.options), functions, input.take_warnings(), mode)
    }
}
