//! Gives each part of a module its address. One mapping holds them all, so that each reaches every other:
//!
//! ```text
//! read and execute: stubs, code, constants, unwind tables, initial thread-local data │ read and write: variables
//! ```

use clew_emit::image::{Header, Image, Place, Section};
use clew_engine::Fault;
use object::elf;
use rustix::param::page_size;

use crate::architecture::STUB_BYTES;
use crate::memory::Writable;

/// The most that a direct call reaches on any host.
const MAX_CODE_BYTES: u64 = 1 << 27;
/// The unwinder reads entries up to a length of zero.
const EH_FRAME_END_BYTES: u64 = 4;

pub(crate) struct Placement {
    pub memory: Writable,
    /// The address after the part that becomes executable.
    pub code_end: usize,
    pub thread_data: ThreadData,
    /// The stubs that are not yet taken.
    stubs: std::ops::Range<usize>,
}

/// The thread-local sections, as one block. Those that are all zeros come last, and have addresses but no memory.
#[derive(Clone, Copy)]
pub(crate) struct ThreadData {
    pub start: usize,
    pub initial_bytes: usize,
    pub bytes: usize,
    pub alignment: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Region {
    Code,
    ThreadData,
    ThreadZeros,
    Variables,
}

impl Region {
    fn of(section: &Section) -> Option<Self> {
        let Header { flags, kind, .. } = section.header;
        if !flags.contains(elf::SHF_ALLOC) {
            None
        } else if flags.contains(elf::SHF_TLS) {
            Some(if kind == elf::SHT_NOBITS { Self::ThreadZeros } else { Self::ThreadData })
        } else if !flags.contains(elf::SHF_EXECINSTR) && (flags.contains(elf::SHF_WRITE) || kind == elf::SHT_NOBITS) {
            Some(Self::Variables)
        } else {
            Some(Self::Code)
        }
    }
}

impl Placement {
    /// Maps memory for an image and that many stubs, and gives each section that is loaded its address.
    pub fn new(image: &mut Image, stub_count: usize) -> Result<Self, Fault> {
        let stub_bytes = (stub_count * STUB_BYTES) as u64;
        let code_bytes = lay_out(image, Region::Code, stub_bytes);
        if code_bytes > MAX_CODE_BYTES {
            return Err(Fault::refusal("the JIT takes at most 128 MiB of code and constants in one module"));
        }
        let thread_alignment = alignment_of(image, |region| matches!(region, Region::ThreadData | Region::ThreadZeros));
        let thread_start = align(code_bytes, thread_alignment);
        let initial_end = lay_out(image, Region::ThreadData, thread_start);
        let thread_end = lay_out(image, Region::ThreadZeros, initial_end);
        let page = page_size() as u64;
        let code_end = align(initial_end, page);
        let end = lay_out(image, Region::Variables, code_end);

        let alignment = alignment_of(image, |_| true).max(page);
        let bytes = usize::try_from(end.saturating_add(alignment - page)).unwrap_or(usize::MAX);
        let memory =
            Writable::new(bytes).map_err(|error| Fault::refusal(format!("cannot map {bytes} bytes: {error}")))?;
        let base = memory.start().next_multiple_of(alignment as usize);
        for section in image.sections.iter_mut().filter(|section| Region::of(section).is_some()) {
            section.address = section.address.wrapping_add(base as u64);
        }
        let thread_data = ThreadData {
            start: base + thread_start as usize,
            initial_bytes: (initial_end - thread_start) as usize,
            bytes: (thread_end - thread_start) as usize,
            alignment: thread_alignment as usize,
        };
        Ok(Self { memory, code_end: base + code_end as usize, thread_data, stubs: base..base + stub_bytes as usize })
    }

    /// Takes one of the stubs.
    pub fn new_stub(&mut self) -> usize {
        assert!(!self.stubs.is_empty(), "every stub was counted");
        self.stubs.start += STUB_BYTES;
        self.stubs.start - STUB_BYTES
    }
}

pub(crate) fn address_of(image: &Image, place: Place) -> usize {
    image[place.section].address.wrapping_add(place.offset) as usize
}

/// Gives each section of a region its offset, and returns where the last ends.
fn lay_out(image: &mut Image, region: Region, mut end: u64) -> u64 {
    for section in image.sections.iter_mut().filter(|section| Region::of(section) == Some(region)) {
        if section.header.name == b".eh_frame" {
            section.size += EH_FRAME_END_BYTES;
        }
        section.address = align(end, section.alignment);
        end = section.address.saturating_add(section.size);
    }
    end
}

fn alignment_of(image: &Image, is_wanted: impl Fn(Region) -> bool) -> u64 {
    let sections = image.sections.iter().filter(|section| Region::of(section).is_some_and(&is_wanted));
    sections.map(|section| section.alignment).fold(1, u64::max)
}

/// A size that saturates is refused when it is mapped.
fn align(offset: u64, alignment: u64) -> u64 {
    offset.checked_next_multiple_of(alignment).unwrap_or(u64::MAX)
}
