//! The JIT interface of gdb and lldb: a list of objects in memory, and a function on which they keep a breakpoint.

#![expect(unsafe_code, reason = "debuggers look for two symbols by name, and follow a list of pointers")]

use std::ptr;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicPtr, AtomicU32};
use std::sync::{Arc, Mutex};

use crate::lock;

const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

#[repr(C)]
struct Descriptor {
    version: u32,
    action: AtomicU32,
    subject: AtomicPtr<Entry>,
    first: AtomicPtr<Entry>,
}

#[repr(C)]
struct Entry {
    next: AtomicPtr<Entry>,
    previous: AtomicPtr<Entry>,
    object_address: usize,
    object_bytes: u64,
}

#[unsafe(export_name = "__jit_debug_descriptor")]
static DESCRIPTOR: Descriptor = Descriptor {
    version: 1,
    action: AtomicU32::new(0),
    subject: AtomicPtr::new(ptr::null_mut()),
    first: AtomicPtr::new(ptr::null_mut()),
};

/// Held while the list changes.
static LIST: Mutex<()> = Mutex::new(());

#[unsafe(export_name = "__jit_debug_register_code")]
#[inline(never)]
extern "C" fn tell_debugger() {
    // This keeps the call, and the stores before it.
    std::hint::black_box(&DESCRIPTOR);
}

/// An ELF object that debuggers know of until this is dropped.
pub(crate) struct Registration {
    entry: Arc<Entry>,
    _object: Vec<u8>,
}

impl Registration {
    pub fn new(object: Vec<u8>) -> Self {
        let _list = lock(&LIST);
        let next = DESCRIPTOR.first.load(SeqCst);
        let entry = Arc::new(Entry {
            next: next.into(),
            previous: AtomicPtr::default(),
            object_address: object.as_ptr().expose_provenance(),
            object_bytes: object.len() as u64,
        });
        let own = Arc::as_ptr(&entry).cast_mut();
        // SAFETY: an entry takes itself off the list, under the lock, before it is freed.
        if let Some(next) = unsafe { next.as_ref() } {
            next.previous.store(own, SeqCst);
        }
        DESCRIPTOR.first.store(own, SeqCst);
        announce(REGISTER, own);
        Self { entry, _object: object }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let _list = lock(&LIST);
        let [previous, next] = [&self.entry.previous, &self.entry.next].map(|link| link.load(SeqCst));
        // SAFETY: as in `new`.
        let (earlier, later) = unsafe { (previous.as_ref(), next.as_ref()) };
        earlier.map_or(&DESCRIPTOR.first, |earlier| &earlier.next).store(next, SeqCst);
        if let Some(later) = later {
            later.previous.store(previous, SeqCst);
        }
        announce(UNREGISTER, Arc::as_ptr(&self.entry).cast_mut());
    }
}

fn announce(action: u32, entry: *mut Entry) {
    DESCRIPTOR.subject.store(entry, SeqCst);
    DESCRIPTOR.action.store(action, SeqCst);
    tell_debugger();
}

/// Whether a debugger is attached to this process.
pub(crate) fn is_attached() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status.lines().filter_map(|line| line.strip_prefix("TracerPid:")).any(|tracer| tracer.trim() != "0")
}
