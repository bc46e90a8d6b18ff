//! The allocator, and the size of the pages that it gets.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The largest input that gains from huge pages. They save a small file a tenth of its time in page faults, but a
/// large one would take half as much memory again, and longer to clear it than the faults would.
const MAX_BYTES_FOR_HUGE_PAGES: usize = 1 << 20;

/// Readies the process to compile one input of that size.
pub fn suit_input_of(bytes: usize) {
    if bytes > MAX_BYTES_FOR_HUGE_PAGES {
        // A kernel that refuses has no huge pages to turn off.
        #[cfg(target_os = "linux")]
        let _ = rustix::thread::disable_transparent_huge_pages(true);
    }
}
