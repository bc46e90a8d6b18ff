//! Pages that are writable or executable, and never both.

#![expect(unsafe_code, reason = "it maps memory")]

use std::ffi::c_void;
use std::ops::Range;
use std::{io, ptr, slice};

use rustix::mm::{self, MapFlags, MprotectFlags, MremapFlags, ProtFlags};
use rustix::param::page_size;

/// Up to this size a mapping is surely all written, and one system call costs less than its page faults.
const POPULATED_BYTES: usize = 1 << 16;

/// Zeroed pages that are still being filled in.
pub(crate) struct Writable(Mapping);

/// Pages that are unmapped when this is dropped.
pub(crate) struct Mapping {
    start: usize,
    bytes: usize,
}

impl Writable {
    pub fn new(bytes: usize) -> io::Result<Self> {
        let bytes = bytes.max(1).checked_next_multiple_of(page_size()).ok_or(io::ErrorKind::OutOfMemory)?;
        let flags = MapFlags::PRIVATE | if bytes <= POPULATED_BYTES { MapFlags::POPULATE } else { MapFlags::empty() };
        // SAFETY: the system picks an address that nothing uses.
        let start = unsafe { mm::mmap_anonymous(ptr::null_mut(), bytes, ProtFlags::READ | ProtFlags::WRITE, flags)? };
        Ok(Self(Mapping { start: start.expose_provenance(), bytes }))
    }

    pub fn start(&self) -> usize {
        self.0.start
    }

    /// The bytes from an address to the end.
    pub fn from(&mut self, address: usize) -> &mut [u8] {
        // SAFETY: the pages are writable, and this is their only owner.
        let all = unsafe { slice::from_raw_parts_mut(pointer(self.0.start).cast(), self.0.bytes) };
        &mut all[address - self.0.start..]
    }

    pub fn write(&mut self, address: usize, bytes: &[u8]) {
        self.from(address)[..bytes.len()].copy_from_slice(bytes);
    }

    /// Makes the pages before an address executable and read-only.
    pub fn seal(self, code_end: usize) -> io::Result<Mapping> {
        let start = self.0.start;
        assert!(code_end <= self.0.range().end);
        if code_end <= start {
            return Ok(self.0);
        }
        // SAFETY: the pages are this mapping's, and `self` ends every borrow of them.
        unsafe { mm::mprotect(pointer(start), code_end - start, MprotectFlags::READ | MprotectFlags::EXEC)? };
        synchronise_instructions(start..code_end);
        Ok(self.0)
    }
}

impl Mapping {
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.bytes
    }

    /// Changes some executable bytes while other threads may be running them. They see all the old or all the new,
    /// since a copy of the pages takes their place in one step.
    ///
    /// # Safety
    /// The bytes must be in the sealed part, and no other thread may be changing that.
    pub unsafe fn replace_code(&self, address: usize, bytes: &[u8]) -> io::Result<()> {
        let start = address - address % page_size();
        let end = (address + bytes.len()).next_multiple_of(page_size());
        let mut copy = Writable::new(end - start)?;
        let copy_start = copy.start();
        // SAFETY: those pages are readable, and nothing writes them.
        copy.write(copy_start, unsafe { slice::from_raw_parts(pointer(start).cast(), end - start) });
        copy.write(copy_start + address - start, bytes);
        let copy = copy.seal(copy_start + end - start)?;
        // SAFETY: both ranges are owned, and the pages that go differ from those that come only as the caller asks.
        unsafe { mm::mremap_fixed(pointer(copy_start), copy.bytes, copy.bytes, MremapFlags::MAYMOVE, pointer(start))? };
        std::mem::forget(copy);
        synchronise_instructions(start..end);
        Ok(())
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the pages are this mapping's. If they can't be unmapped, they stay.
        _ = unsafe { mm::munmap(pointer(self.start), self.bytes) };
    }
}

pub(crate) fn pointer(address: usize) -> *mut c_void {
    ptr::with_exposed_provenance_mut(address)
}

/// Has every thread fetch the instructions that were just written.
#[cfg(target_arch = "aarch64")]
fn synchronise_instructions(code: Range<usize>) {
    use rustix::thread::{MembarrierCommand, membarrier};
    unsafe extern "C" {
        fn __clear_cache(start: *mut c_void, end: *mut c_void);
    }
    // SAFETY: the range is mapped.
    unsafe { __clear_cache(pointer(code.start), pointer(code.end)) };
    // A system without this barrier has no other to offer.
    if membarrier(MembarrierCommand::PrivateExpeditedSyncCore).is_err() {
        _ = membarrier(MembarrierCommand::RegisterPrivateExpeditedSyncCore);
        _ = membarrier(MembarrierCommand::PrivateExpeditedSyncCore);
    }
}

/// The caches of x86-64 need no help.
#[cfg(not(target_arch = "aarch64"))]
fn synchronise_instructions(_: Range<usize>) {}
