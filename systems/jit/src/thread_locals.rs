//! Thread-local variables. The C library has room only for those of the files that it loads, so code asks
//! [`thread_address`] for each.

#![expect(unsafe_code, reason = "compiled code calls it, and the C library keeps each thread's table")]

use std::ffi::{CString, c_void};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex};

use crate::lock;

/// What a thread-local variable's symbol stands for.
#[repr(C)]
pub(crate) struct Descriptor {
    block: *const Block,
    offset: usize,
}

/// Variables of which each thread has its own copy.
pub(crate) struct Block {
    /// Its place in each thread's table, which a later block may take.
    slot: usize,
    /// Tells it from every other block that has had that place.
    serial: u64,
    contents: Contents,
}

pub(crate) enum Contents {
    /// Those of a module. The initial bytes are at an address, and the rest of the size is zeros.
    Own { initial: usize, initial_bytes: usize, bytes: usize, alignment: usize },
    /// One variable of the process.
    Named(CString),
}

/// One thread's copy of a block.
#[derive(Default)]
struct Instance {
    /// 0 for none.
    serial: u64,
    address: usize,
    _storage: Vec<u8>,
}

type Table = Vec<Instance>;

struct Slots {
    count: usize,
    free: Vec<usize>,
}

static SLOTS: Mutex<Slots> = Mutex::new(Slots { count: 0, free: Vec::new() });
static NEXT_SERIAL: AtomicU64 = AtomicU64::new(1);

/// Unlike a `thread_local!`, a key's value outlasts the destructors of C++ objects, which may still read variables.
static TABLE_KEY: LazyLock<libc::pthread_key_t> = LazyLock::new(|| {
    unsafe extern "C" fn drop_table(table: *mut c_void) {
        // SAFETY: `thread_address` made it from a box, and the thread has ended.
        drop(unsafe { Box::from_raw(table.cast::<Table>()) });
    }
    let mut key = 0;
    // SAFETY: the pointer is valid.
    let status = unsafe { libc::pthread_key_create(&mut key, Some(drop_table)) };
    assert_eq!(status, 0, "the process has no key left for thread-local data");
    key
});

impl Block {
    /// It is boxed since descriptors point to it.
    pub fn new(contents: Contents) -> Box<Self> {
        let mut slots = lock(&SLOTS);
        let slot = slots.free.pop().unwrap_or(slots.count);
        slots.count = slots.count.max(slot + 1);
        Box::new(Self { slot, serial: NEXT_SERIAL.fetch_add(1, Ordering::Relaxed), contents })
    }

    /// The bytes of the descriptor of the variable at an offset.
    pub fn descriptor(&self, offset: usize) -> Vec<u8> {
        [std::ptr::from_ref(self).expose_provenance(), offset].map(usize::to_ne_bytes).concat()
    }

    /// # Safety
    /// The block's module must still be loaded.
    unsafe fn instantiate(&self) -> Instance {
        match self.contents {
            Contents::Own { initial, initial_bytes, bytes, alignment } => {
                let mut storage = vec![0_u8; bytes + alignment];
                let address = storage.as_mut_ptr().expose_provenance().next_multiple_of(alignment);
                let [from, to] = [initial, address].map(|address| crate::memory::pointer(address).cast::<u8>());
                // SAFETY: the module has that many bytes there, and the storage has room for them.
                unsafe { from.copy_to_nonoverlapping(to, initial_bytes) };
                Instance { serial: self.serial, address, _storage: storage }
            }
            Contents::Named(ref name) => {
                // SAFETY: the name is a C string. For a thread-local symbol this gives the calling thread's copy.
                let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }.expose_provenance();
                Instance { serial: self.serial, address, _storage: Vec::new() }
            }
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        lock(&SLOTS).free.push(self.slot);
    }
}

/// The address of the calling thread's copy of a variable.
///
/// # Safety
/// The descriptor must be one of a module that is loaded.
pub(crate) unsafe extern "C" fn thread_address(descriptor: &Descriptor) -> usize {
    // SAFETY: a module owns the blocks that its descriptors name. The key's value is null or this thread's table, and
    // no other reference to that is live.
    unsafe {
        let block = &*descriptor.block;
        let mut table = libc::pthread_getspecific(*TABLE_KEY).cast::<Table>();
        if table.is_null() {
            table = Box::into_raw(Box::default());
            libc::pthread_setspecific(*TABLE_KEY, table.cast());
        }
        let table = &mut *table;
        if table.len() <= block.slot {
            table.resize_with(block.slot + 1, Instance::default);
        }
        if table[block.slot].serial != block.serial {
            table[block.slot] = block.instantiate();
        }
        table[block.slot].address + descriptor.offset
    }
}
