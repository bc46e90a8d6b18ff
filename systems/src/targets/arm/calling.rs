//! The AAPCS, on signatures that clang has already classified. A variadic function uses its base variant, which
//! passes floats in core registers.

use clew_engine::{CallingConvention, Entity, Function, Parameter, Passing, Register, Signature, Type, Unit};
use smallvec::SmallVec;

use super::Arm;
use super::registers::*;
use crate::context::Context;
use crate::lower::lower_variadic_in_words;
use crate::targets::{ArgumentPlace, Calling, Convention, LibraryRoutine, require_plain_c};

const CORE_ARGUMENTS: u8 = 4;
const SINGLE_ARGUMENTS: u8 = 16;
const MAX_HOMOGENEOUS_MEMBERS: usize = 4;

/// libgcc's usual name, its name here, and whether the answer is the second result.
const LIBRARY_ROUTINES: &[(&str, &str, bool)] = &[
    ("__divsi3", "__aeabi_idiv", false),
    ("__udivsi3", "__aeabi_uidiv", false),
    ("__modsi3", "__aeabi_idivmod", true),
    ("__umodsi3", "__aeabi_uidivmod", true),
    ("__divdi3", "__aeabi_ldivmod", false),
    ("__udivdi3", "__aeabi_uldivmod", false),
    ("__moddi3", "__aeabi_ldivmod", true),
    ("__umoddi3", "__aeabi_uldivmod", true),
    ("__fixsfdi", "__aeabi_f2lz", false),
    ("__fixunssfdi", "__aeabi_f2ulz", false),
    ("__fixdfdi", "__aeabi_d2lz", false),
    ("__fixunsdfdi", "__aeabi_d2ulz", false),
    ("__floatdisf", "__aeabi_l2f", false),
    ("__floatundisf", "__aeabi_ul2f", false),
    ("__floatdidf", "__aeabi_l2d", false),
    ("__floatundidf", "__aeabi_ul2d", false),
    ("__extendhfsf2", "__gnu_h2f_ieee", false),
    ("__truncsfhf2", "__gnu_f2h_ieee", false),
    ("__truncdfhf2", "__gnu_d2h_ieee", false),
];

impl Calling for Arm {
    fn convention(&self, signature: &Signature) -> Result<Convention, String> {
        require_plain_c(signature, &[CallingConvention::ARM_AAPCS, CallingConvention::ARM_AAPCS_VFP])?;
        let places = Places::of(signature);
        Convention::new(places.arguments, place_results(signature), places.stack_bytes, CALLEE_SAVED)
    }

    /// These go in d and q registers whether or not there is NEON to work on them.
    fn vector_container(&self, vector: Type) -> Option<Type> {
        match vector.bits() {
            64 => Some(Type::F64),
            128 => Some(Type::F64.vector(2)),
            _ => None,
        }
    }

    fn library_routine(&self, name: &str) -> Option<LibraryRoutine> {
        let &(_, name, is_second_result) = LIBRARY_ROUTINES.iter().find(|routine| routine.0 == name)?;
        Some(LibraryRoutine { name, convention: CallingConvention::ARM_AAPCS, is_second_result })
    }

    fn lower_variadic(
        &self,
        function: &mut Function,
        _: &Context,
        live_in: Entity,
        (signature, convention): (&Signature, &Convention),
        starts: &[Entity],
    ) {
        let first = Places::of(signature).next_core;
        let offset = if first < CORE_ARGUMENTS { spill_offset(first) } else { convention.stack_bytes as i32 };
        lower_variadic_in_words(function, live_in, (Unit(first), CORE_ARGUMENTS - first), offset, starts);
    }
}

/// The arguments placed so far.
#[derive(Default)]
struct Places {
    arguments: SmallVec<[ArgumentPlace; 8]>,
    next_core: u8,
    /// A bit for each s register that is taken. A later float may fill a gap.
    taken_singles: u32,
    stack_bytes: u64,
}

impl Places {
    fn of(signature: &Signature) -> Self {
        let (mut places, has_float_registers) = (Self::default(), has_float_registers(signature));
        for parts in signature.parameters.chunk_by(|first, second| first.argument == second.argument) {
            let is_like_first = |part: &Parameter| is_floating(part) && part.ty == parts[0].ty;
            match parts[0].passing {
                Passing::ByValue(bytes) => places.add_copy(bytes, parts[0].alignment_log2),
                _ if !has_float_registers || !parts.iter().any(is_floating) => places.add_words(parts),
                _ if parts.len() <= MAX_HOMOGENEOUS_MEMBERS * parts_of_member(&parts[0])
                    && parts.iter().all(is_like_first) =>
                {
                    places.add_floats(parts)
                }
                _ => {
                    for run in parts.chunk_by(|first, second| !is_floating(first) && !is_floating(second)) {
                        if is_floating(&run[0]) { places.add_floats(run) } else { places.add_words(run) }
                    }
                }
            }
        }
        places
    }

    /// Floats of one size go all in consecutive registers, or all on the stack, and then so does every later one.
    fn add_floats(&mut self, parts: &[Parameter]) {
        match self.take_floats(parts[0].ty, parts.len() as u8, parts_of_member(&parts[0])) {
            Some(registers) => self.arguments.extend(registers.map(ArgumentPlace::Register)),
            None => {
                self.taken_singles = u32::MAX;
                let bytes = slot_bytes(parts[0].ty);
                self.stack_bytes = self.stack_bytes.next_multiple_of(slot_alignment(parts[0].alignment_log2));
                parts.iter().for_each(|_| self.add_to_stack(bytes, bytes));
            }
        }
    }

    /// The first register's number is a multiple of `alignment`.
    fn take_floats(&mut self, ty: Type, count: u8, alignment: usize) -> Option<impl Iterator<Item = Register> + use<>> {
        let width = (slot_bytes(ty) / 4) as u8;
        let mask = (1 << (width * count)) - 1;
        let mut starts = (0..=SINGLE_ARGUMENTS - width * count).step_by(usize::from(width) * alignment);
        let first = starts.find(|start| self.taken_singles & mask << start == 0)?;
        self.taken_singles |= mask << first;
        Some((0..count).map(move |index| if width == 2 { double(first / 2 + index) } else { single(first + index) }))
    }

    fn add_words(&mut self, parts: &[Parameter]) {
        self.begin_argument(parts.iter().map(|part| slot_bytes(part.ty)).sum(), parts[0].alignment_log2);
        let mut is_high_word = false;
        for part in parts {
            let is_word_of_pair = part.split_from == Some(Type::I64);
            let alignment = if is_word_of_pair && !is_high_word { 8 } else { slot_bytes(part.ty) };
            is_high_word = is_word_of_pair && !is_high_word;
            match self.take_core(slot_bytes(part.ty), alignment) {
                Some(register) => self.arguments.push(ArgumentPlace::Register(register)),
                None => self.add_to_stack(slot_bytes(part.ty), alignment),
            }
        }
    }

    fn add_copy(&mut self, bytes: u32, alignment_log2: u8) {
        let bytes = u64::from(bytes).next_multiple_of(4);
        self.begin_argument(bytes, alignment_log2);
        let words = (bytes / 4).min((CORE_ARGUMENTS - self.next_core).into()) as u8;
        if words == 0 {
            return self.add_to_stack(bytes, 4);
        }
        let (first, offset) = (Unit(self.next_core), spill_offset(self.next_core));
        self.arguments.push(ArgumentPlace::Split { first, words, offset });
        self.next_core += words;
        self.stack_bytes += bytes - 4 * u64::from(words);
    }

    /// Aligns an argument for the core registers. It may go on from them to the stack only if that is still empty.
    fn begin_argument(&mut self, bytes: u64, alignment_log2: u8) {
        let alignment = slot_alignment(alignment_log2);
        self.next_core = self.next_core.next_multiple_of(alignment as u8 / 4);
        if self.stack_bytes != 0 && bytes > 4 * u64::from(CORE_ARGUMENTS - self.next_core) {
            self.next_core = CORE_ARGUMENTS;
        }
        if self.next_core == CORE_ARGUMENTS {
            self.stack_bytes = self.stack_bytes.next_multiple_of(alignment);
        }
    }

    fn take_core(&mut self, bytes: u64, alignment: u64) -> Option<Register> {
        let first = self.next_core.next_multiple_of(alignment as u8 / 4);
        self.next_core = CORE_ARGUMENTS.min(first + bytes as u8 / 4);
        (first < CORE_ARGUMENTS).then(|| core(first))
    }

    fn add_to_stack(&mut self, bytes: u64, alignment: u64) {
        let offset = self.stack_bytes.next_multiple_of(alignment);
        self.arguments.push(ArgumentPlace::Stack(offset as u32));
        self.stack_bytes = offset + bytes;
    }
}

fn place_results(signature: &Signature) -> Option<SmallVec<[Register; 2]>> {
    let mut places = Places::default();
    let place = |result: &Parameter| match is_floating(result) && has_float_registers(signature) {
        true => places.take_floats(result.ty, 1, 1)?.next(),
        false => places.take_core(slot_bytes(result.ty), slot_bytes(result.ty)),
    };
    signature.results.iter().map(place).collect()
}

fn has_float_registers(signature: &Signature) -> bool {
    !signature.is_variadic && signature.convention != CallingConvention::ARM_AAPCS
}

/// A half is an integer by now, but travels as a float.
fn is_floating(part: &Parameter) -> bool {
    part.ty.is_float() || part.split_from == Some(Type::F16)
}

/// A 128-bit vector is two doubles by now, but takes one q register.
fn parts_of_member(part: &Parameter) -> usize {
    if matches!(part.split_from, Some(whole) if whole.is_vector() && whole.bits() == 128) { 2 } else { 1 }
}

fn slot_bytes(ty: Type) -> u64 {
    if ty == Type::F64 { 8 } else { 4 }
}

fn slot_alignment(alignment_log2: u8) -> u64 {
    1 << alignment_log2.clamp(2, 3)
}

/// Where an argument register is stored so that the last one ends at the arguments on the stack.
fn spill_offset(register: u8) -> i32 {
    -4 * i32::from(CORE_ARGUMENTS - register)
}
