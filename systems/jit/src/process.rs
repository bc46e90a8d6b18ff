//! The symbols of the process.

#![expect(unsafe_code, reason = "it calls the dynamic linker")]

use std::ffi::{CStr, CString, c_int, c_void};
use std::sync::OnceLock;

use clew_machine::compiled::THREAD_ADDRESS_ROUTINE;

use crate::{loaded, thread_locals};

/// What compiled C and C++ count on, and a Rust program may not have. Each is opened when a name is first missing.
const RUNTIME_LIBRARIES: [&CStr; 4] = [c"libm.so.6", c"libgcc_s.so.1", c"libatomic.so.1", c"libstdc++.so.6"];

/// The address of a symbol. That of a thread-local variable is this thread's.
pub(crate) fn find(name: &[u8]) -> Option<usize> {
    if let Some(address) = built_in(name) {
        return Some(address);
    }
    let name = CString::new(name).ok()?;
    let look_up = || {
        // SAFETY: the name is a C string.
        let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
        (!address.is_null()).then(|| address.expose_provenance())
    };
    look_up().or_else(|| {
        (0..RUNTIME_LIBRARIES.len()).find_map(|index| {
            open_runtime_library(index);
            look_up()
        })
    })
}

fn open_runtime_library(index: usize) {
    static OPENED: [OnceLock<()>; RUNTIME_LIBRARIES.len()] = [const { OnceLock::new() }; _];
    // SAFETY: these are the system's own libraries, which any program may load. One that is missing has no symbols.
    OPENED[index].get_or_init(|| _ = unsafe { open(RUNTIME_LIBRARIES[index]) });
}

/// Makes the symbols of a shared library the process's, for good. The error has the system's words.
///
/// # Safety
/// It runs the library's initialisers.
pub(crate) unsafe fn open(library: &CStr) -> Result<(), String> {
    // SAFETY: the name is a C string, and so is the message, which is this thread's.
    unsafe {
        if !libc::dlopen(library.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL).is_null() {
            return Ok(());
        }
        Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned())
    }
}

/// The JIT's own routines, and those that glibc has only in the part of it that is linked statically.
fn built_in(name: &[u8]) -> Option<usize> {
    unsafe extern "C" {
        fn at_quick_exit(function: extern "C" fn()) -> c_int;
    }
    let routine = match name {
        b"atexit" => at_exit as *const (),
        b"at_quick_exit" => at_quick_exit as *const (),
        b"pthread_atfork" => libc::pthread_atfork as *const (),
        _ if name == THREAD_ADDRESS_ROUTINE.as_bytes() => thread_locals::thread_address as *const (),
        _ => return None,
    };
    Some(routine.expose_provenance())
}

/// `atexit`, for a function whose module may be freed before the process ends.
unsafe extern "C" fn at_exit(function: *mut c_void) -> c_int {
    let handle = loaded::containing(function.addr()).map_or(0, |module| module.handle());
    // SAFETY: the caller gives a function without parameters.
    unsafe { loaded::call_at_exit(function.addr(), handle) }
}
