//! A module in memory, from its constructors to its destructors.

#![expect(unsafe_code, reason = "it runs compiled code, and calls the unwinder and the C library")]

use std::collections::BTreeMap;
use std::ffi::{c_char, c_int, c_ulong, c_void};
use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError, RwLock, Weak};
use std::thread::{self, ThreadId};
use std::{io, mem, ptr};

use clew_machine::compiled::Site;
use clew_machine::compiled::stack_map::Record;

use crate::architecture::{Architecture, STUB_WORD_OFFSET, Transfer};
use crate::debugger::Registration;
use crate::lock;
use crate::memory::{Mapping, pointer};
use crate::thread_locals::Block;

unsafe extern "C" {
    fn __register_frame(eh_frame: *mut c_void);
    fn __deregister_frame(eh_frame: *mut c_void);
    fn __cxa_atexit(function: *mut c_void, argument: *mut c_void, handle: *mut c_void) -> c_int;
    fn __cxa_finalize(handle: *mut c_void);
    static environ: *const *const c_char;
}

/// Every module of every JIT, by the start of its mapping.
static ALL: RwLock<BTreeMap<usize, Weak<Loaded>>> = RwLock::new(BTreeMap::new());

pub(crate) struct Loaded {
    pub parts: Parts,
    pub debugger: OnceLock<Registration>,
    progress: Mutex<Progress>,
    has_progressed: Condvar,
    /// Held while code is replaced.
    patching: Mutex<()>,
    /// Last, so that it goes last.
    mapping: Mapping,
}

/// What is in a module's mapping. Everything here is an address in it.
pub(crate) struct Parts {
    pub architecture: &'static Architecture,
    pub eh_frame: Option<usize>,
    /// Each in the order that they are called or registered.
    pub constructors: Vec<usize>,
    pub destructors: Vec<usize>,
    /// The stub and the resolver of each indirect function.
    pub indirect_functions: Vec<(usize, usize)>,
    /// In order of return address.
    pub sites: Vec<LoadedSite>,
    /// The flag for each id of widenable conditions.
    pub invalid_flags: Vec<(u64, usize)>,
    /// Its descriptors point to these.
    #[expect(clippy::vec_box, reason = "they must not move")]
    pub _thread_blocks: Vec<Box<Block>>,
    /// The modules whose symbols it uses.
    pub providers: Vec<Arc<Loaded>>,
}

/// A stack map record, at an address.
pub(crate) struct LoadedSite {
    pub function: Arc<str>,
    pub return_address: usize,
    pub record: Record,
    pub site: Site,
    /// `None` unless its patch area has room for a call.
    pub switch: Option<Switch>,
}

/// A nop that can become a call or a jump to a stub, and so to anywhere.
#[derive(Clone, Copy)]
pub(crate) struct Switch {
    pub instruction: usize,
    pub stub: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Waiting,
    Initialising(ThreadId),
    Initialised,
}

/// The module whose mapping has an address.
pub(crate) fn containing(address: usize) -> Option<Arc<Loaded>> {
    let all = ALL.read().unwrap_or_else(PoisonError::into_inner);
    let nearest = all.range(..=address).next_back()?.1.upgrade();
    // Dropping the last reference to a module takes this lock.
    drop(all);
    nearest.filter(|module| module.mapping.range().contains(&address))
}

/// Has a function called when the module with that handle is freed, or else when the process ends.
///
/// # Safety
/// It must be a function without parameters.
pub(crate) unsafe fn call_at_exit(function: usize, handle: usize) -> c_int {
    // SAFETY: a function may be given an argument that it doesn't take.
    unsafe { __cxa_atexit(pointer(function), ptr::null_mut(), pointer(handle)) }
}

impl Loaded {
    /// # Safety
    /// The parts must be those of the mapping.
    pub unsafe fn new(mapping: Mapping, parts: Parts) -> Arc<Self> {
        if let Some(eh_frame) = parts.eh_frame {
            // SAFETY: it is a whole section that ends in a zero, and `drop` takes it back.
            unsafe { __register_frame(pointer(eh_frame)) };
        }
        let (debugger, has_progressed, patching) = Default::default();
        let progress = Mutex::new(Progress::Waiting);
        let loaded = Arc::new(Self { parts, debugger, progress, has_progressed, patching, mapping });
        ALL.write().unwrap_or_else(PoisonError::into_inner).insert(loaded.handle(), Arc::downgrade(&loaded));
        loaded
    }

    /// Its `__dso_handle`.
    pub fn handle(&self) -> usize {
        self.mapping.range().start
    }

    /// Makes a switch go to an address, or do nothing.
    pub fn set_switch(&self, switch: Switch, kind: Transfer, target: Option<usize>) -> io::Result<()> {
        let architecture = self.parts.architecture;
        let _patching = lock(&self.patching);
        // SAFETY: a switch and its stub are in the sealed part, and the lock is held. One whole instruction takes the
        // place of another, after the stub is ready for it.
        unsafe {
            let Some(target) = target else { return self.mapping.replace_code(switch.instruction, architecture.nop) };
            self.mapping.replace_code(switch.stub + STUB_WORD_OFFSET, &target.to_ne_bytes())?;
            let transfer = (architecture.transfer)(kind, switch.instruction, switch.stub);
            self.mapping.replace_code(switch.instruction, &transfer)
        }
    }

    /// Makes the widenable conditions with an id false, and says whether there are any.
    pub fn invalidate(&self, id: u64) -> bool {
        let Some(&(_, flag)) = self.parts.invalid_flags.iter().find(|(own, _)| *own == id) else { return false };
        // SAFETY: the flag is a byte of the writable part, which code only loads.
        unsafe { AtomicU8::from_ptr(pointer(flag).cast()) }.store(1, Ordering::SeqCst);
        true
    }

    /// Resolves its indirect functions and runs its constructors, unless that has been done. If another thread is at
    /// it, this waits.
    ///
    /// # Safety
    /// It runs the module's code.
    pub unsafe fn initialise(&self) -> io::Result<()> {
        let this_thread = Progress::Initialising(thread::current().id());
        let is_anothers =
            |progress: &mut Progress| matches!(progress, Progress::Initialising(_)) && *progress != this_thread;
        let mut progress =
            self.has_progressed.wait_while(lock(&self.progress), is_anothers).unwrap_or_else(PoisonError::into_inner);
        if *progress != Progress::Waiting {
            return Ok(());
        }
        *progress = this_thread;
        drop(progress);
        // SAFETY: the caller vouches for the code, and so for the code that it uses.
        let outcome = unsafe { self.run_initialisers() };
        *lock(&self.progress) = if outcome.is_ok() { Progress::Initialised } else { Progress::Waiting };
        self.has_progressed.notify_all();
        outcome
    }

    unsafe fn run_initialisers(&self) -> io::Result<()> {
        type Resolver = unsafe extern "C" fn(c_ulong) -> usize;
        type Constructor = unsafe extern "C" fn(c_int, *const *const c_char, *const *const c_char);
        // SAFETY: each address is a function of that kind, which is given what the dynamic linker would give it.
        unsafe {
            for provider in &self.parts.providers {
                provider.initialise()?;
            }
            for &(stub, resolver) in &self.parts.indirect_functions {
                let chosen =
                    mem::transmute::<*mut c_void, Resolver>(pointer(resolver))(libc::getauxval(libc::AT_HWCAP));
                let _patching = lock(&self.patching);
                self.mapping.replace_code(stub + STUB_WORD_OFFSET, &chosen.to_ne_bytes())?;
            }
            for &destructor in &self.parts.destructors {
                call_at_exit(destructor, self.handle());
            }
            for &constructor in &self.parts.constructors {
                mem::transmute::<*mut c_void, Constructor>(pointer(constructor))(0, [ptr::null()].as_ptr(), environ);
            }
        }
        Ok(())
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        if *lock(&self.progress) == Progress::Initialised {
            // SAFETY: whoever ran the constructors vouched for the destructors too.
            unsafe { __cxa_finalize(pointer(self.handle())) };
        }
        ALL.write().unwrap_or_else(PoisonError::into_inner).remove(&self.handle());
        if let Some(eh_frame) = self.parts.eh_frame {
            // SAFETY: `new` registered it.
            unsafe { __deregister_frame(pointer(eh_frame)) };
        }
        // A long chain of modules would overflow the stack if each dropped the next.
        let mut providers = mem::take(&mut self.parts.providers);
        while let Some(provider) = providers.pop() {
            if let Some(last) = Arc::into_inner(provider) {
                providers.extend(last.parts.providers.iter().cloned());
            }
        }
    }
}

pub(crate) fn cannot_patch(error: io::Error) -> String {
    format!("cannot patch the code: {error}")
}
