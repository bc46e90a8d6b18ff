//! The frames of compiled code on this thread's stack, as their stack map records describe them.

#![expect(unsafe_code, reason = "it calls the unwinder, and reads and writes the stack")]

use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::sync::Arc;

use clew_engine::Type;
use clew_machine::compiled::stack_map::Location;
use clew_machine::compiled::{SiteKind, SiteValue, ValueKind};
use rustc_hash::FxHashMap;

use crate::loaded::{self, Loaded, LoadedSite};
use crate::memory::pointer;

type Context = *mut c_void;

unsafe extern "C" {
    fn _Unwind_Backtrace(visit: unsafe extern "C" fn(Context, *mut c_void) -> c_int, argument: *mut c_void) -> c_int;
    fn _Unwind_GetIP(context: Context) -> usize;
    fn _Unwind_GetCFA(context: Context) -> usize;
    fn _Unwind_GetGR(context: Context, register: c_int) -> usize;
}

/// A statepoint's record starts with its convention, its flags and the number of its deopt values.
const STATEPOINT_HEADER: usize = 3;
const POINTER_BYTES: usize = size_of::<usize>();

/// A function of a JIT that is stopped at a call with deopt state or managed pointers, or at a patched site.
pub struct Frame<'stack> {
    module: Arc<Loaded>,
    /// An index into the module's sites.
    site: usize,
    /// One for each of the site's values.
    spots: Vec<Spot>,
    _stack: PhantomData<&'stack mut *mut ()>,
}

/// Where a value is while its frame is stopped.
#[derive(Clone, Copy)]
enum Spot {
    Known(i64),
    Memory(usize),
}

/// A deopt value, by its type in the IR.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names are those of the types")]
pub enum Value {
    I1(bool),
    I8(i8),
    I16(i16),
    I32(i32),
    I64(i64),
    F32(f32),
    F64(f64),
    /// An address that no collector follows.
    Pointer(usize),
    /// The address of an object that a collector may move: a pointer into address space 1.
    Managed(usize),
    /// The bytes of any other integer, float or vector, lowest first.
    Other(Vec<u8>),
}

/// Gives `visit` the frames of JIT code that have led to this call, innermost first. Frames of other code may lie
/// between them, and so may those of JIT code at a call that records nothing.
pub fn with_frames<Outcome>(visit: impl FnOnce(&mut [Frame<'_>]) -> Outcome) -> Outcome {
    unsafe extern "C" fn collect(context: Context, frames: *mut c_void) -> c_int {
        // SAFETY: the unwinder gives the context, and passes the vector on.
        unsafe { (*frames.cast::<Vec<Frame>>()).extend(Frame::of(context)) };
        0
    }
    let mut frames: Vec<Frame> = Vec::new();
    // SAFETY: `collect` takes such a vector.
    unsafe { _Unwind_Backtrace(collect, (&raw mut frames).cast()) };
    visit(&mut frames)
}

impl Frame<'_> {
    /// # Safety
    /// The context must be one that the unwinder is giving.
    unsafe fn of(context: Context) -> Option<Self> {
        // SAFETY: the context is valid.
        let return_address = unsafe { _Unwind_GetIP(context) };
        let module = loaded::containing(return_address)?;
        let index = module.parts.sites.binary_search_by_key(&return_address, |site| site.return_address).ok()?;
        let LoadedSite { record, site, .. } = &module.parts.sites[index];
        let stack_pointer = module.parts.architecture.stack_pointer;
        // SAFETY: besides the stack pointer, a record's values name only registers that the C convention preserves,
        // which the unwinder knows in every frame. What it calls the CFA is that of the frame's callee.
        let read = |register: u16| unsafe {
            if register == stack_pointer { _Unwind_GetCFA(context) } else { _Unwind_GetGR(context, register.into()) }
        };
        let spot = |location: &Location| match *location {
            Location::Constant { value } => Spot::Known(value),
            Location::Register { register, .. } => Spot::Known(read(register) as i64),
            Location::Address { register, offset } => Spot::Known(read(register) as i64 + i64::from(offset)),
            Location::Memory { register, offset, .. } => {
                Spot::Memory(read(register).wrapping_add_signed(offset as isize))
            }
        };
        let spots = record.locations[record.locations.len() - site.values.len()..].iter().map(spot).collect();
        Some(Self { module, site: index, spots, _stack: PhantomData })
    }

    /// The symbol of its function.
    pub fn function(&self) -> &str {
        &self.site().function
    }

    /// The id that its call or guard was given.
    pub fn id(&self) -> u64 {
        self.site().record.id
    }

    /// Its deopt state, in the order that it was given. Managed pointers are as any collector has left them.
    pub fn deopt_values(&self) -> Vec<Value> {
        let values = &self.site().site.values;
        self.deopt_places().map(|index| self.read(self.spots[index], values[index])).collect()
    }

    /// The objects that its managed pointers keep alive. Null is none.
    pub fn pointers(&self) -> Vec<usize> {
        let roots = self.roots();
        let mut bases: Vec<usize> = roots.iter().map(|&(base, _)| self.load(base)).filter(|&base| base != 0).collect();
        bases.sort_unstable();
        bases.dedup();
        bases
    }

    /// Asks `relocate` once for the new address of each of [those objects](Self::pointers), and changes every pointer
    /// to it or into it.
    pub fn update_pointers(&mut self, mut relocate: impl FnMut(usize) -> usize) {
        let mut moved = FxHashMap::default();
        let mut stores = Vec::new();
        // Pointers share their base's place, so all are read before any is written.
        for (base, derived) in self.roots() {
            let old = self.load(base);
            if old != 0 {
                let new = *moved.entry(old).or_insert_with(|| relocate(old));
                stores.extend([(base, new), (derived, self.load(derived).wrapping_sub(old).wrapping_add(new))]);
            }
        }
        for (place, address) in stores {
            // SAFETY: the place is a pointer in a frame that is stopped below this call, and expects to see it change.
            unsafe { pointer(place).cast::<usize>().write_unaligned(address) };
        }
    }

    fn site(&self) -> &LoadedSite {
        &self.module.parts.sites[self.site]
    }

    fn deopt_places(&self) -> std::ops::Range<usize> {
        let LoadedSite { record, site, .. } = self.site();
        match record.as_statepoint().filter(|_| site.kind == SiteKind::Statepoint) {
            Some(statepoint) => STATEPOINT_HEADER..STATEPOINT_HEADER + statepoint.deopt_values.len(),
            None => 0..self.spots.len(),
        }
    }

    /// Where each base is, and a pointer that is derived from it.
    fn roots(&self) -> Vec<(usize, usize)> {
        let first = self.deopt_places().end;
        let mut rest = self.spots[first..].iter().zip(&self.site().site.values[first..]);
        let mut roots = Vec::new();
        while let Some((&spot, value)) = rest.next() {
            match spot {
                // The address of a frame object, which holds a pointer.
                Spot::Known(object) => roots.push((object as usize, object as usize)),
                Spot::Memory(base) => {
                    let Some((&Spot::Memory(derived), derived_value)) = rest.next() else { break };
                    for lane in 0..derived_value.ty.lanes() as usize {
                        let base_lane = if value.ty.is_vector() { lane } else { 0 };
                        roots.push((base + base_lane * POINTER_BYTES, derived + lane * POINTER_BYTES));
                    }
                }
            }
        }
        roots
    }

    fn load(&self, place: usize) -> usize {
        // SAFETY: the place is a pointer in a frame that is stopped below this call.
        unsafe { pointer(place).cast::<usize>().read_unaligned() }
    }

    fn read(&self, spot: Spot, SiteValue { ty, kind }: SiteValue) -> Value {
        let size = ty.bytes() as usize;
        let known;
        let bytes = match spot {
            // SAFETY: the record says that the value is there, in a frame that is stopped below this call.
            Spot::Memory(place) => unsafe { std::slice::from_raw_parts(pointer(place).cast::<u8>(), size) },
            Spot::Known(value) => {
                known = value.to_le_bytes();
                &known[..size.min(known.len())]
            }
        };
        let word = bytes.iter().take(8).rfold(0, |word, &byte| word << 8 | u64::from(byte));
        match (ty, kind) {
            (Type::I64, ValueKind::Managed) => Value::Managed(word as usize),
            (Type::I64, ValueKind::Pointer) => Value::Pointer(word as usize),
            (Type::I1, _) => Value::I1(word & 1 == 1),
            (Type::I8, _) => Value::I8(word as i8),
            (Type::I16, _) => Value::I16(word as i16),
            (Type::I32, _) => Value::I32(word as i32),
            (Type::I64, _) => Value::I64(word as i64),
            (Type::F32, _) => Value::F32(f32::from_bits(word as u32)),
            (Type::F64, _) => Value::F64(f64::from_bits(word)),
            _ => Value::Other(bytes.to_vec()),
        }
    }
}
