//! The AAPCS on signatures that clang has already classified, and llc's rules for others. A variadic function uses
//! the base variant, which passes floats in core registers.

use clew_engine::{CallingConvention, Entity, Function, Origin, Passing, Register, Signature, Type, Unit};
use clew_machine::features::Features;
use clew_machine::shared::lower_variadic_in_words;
use clew_machine::{
    ArgumentPlace, ArgumentStack, Calling, Convention, HalvedRegisters, LibraryRoutine, Member, ShortVectors,
    Subtarget, VectorPassing, is_register_lane, members, require_plain_c,
};
use smallvec::SmallVec;

use super::Arm;
use super::registers::*;

const CORE_ARGUMENTS: u8 = 4;
const FLOAT_ARGUMENTS: HalvedRegisters = HalvedRegisters::new(double(0).unit, 8);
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
    fn convention(&self, signature: &Signature, subtarget: &Subtarget) -> Result<Convention, String> {
        require_plain_c(signature, &[CallingConvention::ARM_AAPCS, CallingConvention::ARM_AAPCS_VFP])?;
        let places = Places::of(signature, subtarget);
        let results = place_results(signature, subtarget);
        Convention::new(places.arguments, results, places.stack.bytes, CALLEE_SAVED)
    }

    /// The AAPCS puts vectors of 64 and 128 bits in d and q registers, but llc does only with NEON. A function that
    /// says what it has gets llc's way. For one that doesn't, llc's way would depend on its command line.
    fn vector_passing(&self, vector: Type, subtarget: &Subtarget) -> VectorPassing {
        let features = subtarget.features;
        if vector == Type::F16.vector(1) && !features.contains(Features::FULL_FP16) {
            return VectorPassing::Lanes(Type::F32);
        }
        let has_registers = features.contains(Features::NEON);
        let is_register = |ty: Type| {
            is_register_lane(ty.lane())
                && matches!(ty.bits(), 64 | 128)
                && ty != Type::F64.vector(1)
                && (ty.lane() != Type::F16 || has_registers && features.contains(Features::FULL_FP16))
        };
        if is_register(vector) && features.intersects(Features::NEON | Features::UNSTATED) {
            return VectorPassing::Registers { register: vector, count: 1 };
        }
        VectorPassing::by_registers(vector, ShortVectors::GetWiderLanes, |ty| has_registers && is_register(ty))
    }

    fn library_routine(&self, name: &str) -> Option<LibraryRoutine> {
        let &(_, name, is_second_result) = LIBRARY_ROUTINES.iter().find(|&&(usual, ..)| usual == name)?;
        Some(LibraryRoutine { name, convention: CallingConvention::ARM_AAPCS, is_second_result })
    }

    fn lower_variadic(
        &self,
        function: &mut Function,
        subtarget: &Subtarget,
        live_in: Entity,
        (signature, convention): (&Signature, &Convention),
        starts: &[Entity],
    ) {
        let first = Places::of(signature, subtarget).next_core;
        let offset = if first < CORE_ARGUMENTS { spill_offset(first) } else { convention.stack_bytes as i32 };
        lower_variadic_in_words(function, live_in, (Unit(first), CORE_ARGUMENTS - first), offset, starts);
    }
}

/// What a part travels in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Word,
    Single,
    Double,
    /// A q register, whose two doubles are a part each.
    Quad,
}

impl Kind {
    /// That of each part of a member. A half is an integer by now, but travels as a float.
    fn of(member: Member, subtarget: &Subtarget) -> Self {
        let passing = member.ty.is_vector().then(|| Arm.vector_passing(member.ty, subtarget));
        match (passing, member.ty.lane()) {
            (Some(VectorPassing::Registers { register, .. }), _) if register.bits() == 128 => Self::Quad,
            (Some(VectorPassing::Registers { .. }), _) | (_, Type::F64) => Self::Double,
            (_, Type::F16 | Type::F32) => Self::Single,
            _ => Self::Word,
        }
    }

    fn part_bytes(self) -> u8 {
        if matches!(self, Self::Word | Self::Single) { 4 } else { 8 }
    }

    fn parts_in_register(self) -> u8 {
        if self == Self::Quad { 2 } else { 1 }
    }
}

/// The arguments placed so far.
struct Places {
    arguments: SmallVec<[ArgumentPlace; 8]>,
    next_core: u8,
    floats: HalvedRegisters,
    stack: ArgumentStack,
}

impl Places {
    fn of(signature: &Signature, subtarget: &Subtarget) -> Self {
        let mut places =
            Self { arguments: SmallVec::new(), next_core: 0, floats: FLOAT_ARGUMENTS, stack: ArgumentStack::default() };
        let kind_of = |member| Kind::of(member, subtarget);
        for parts in signature.parameters.chunk_by(|first, second| first.argument == second.argument) {
            if let Passing::ByValue(bytes) = parts[0].passing {
                places.add_copy(bytes, parts[0].alignment_log2);
                continue;
            }
            let members: SmallVec<[Member; 4]> = members(parts, subtarget).collect();
            let kind = kind_of(members[0]);
            let alignment = members[0].alignment_of_part(0).min(8);
            let is_uniform = members.iter().all(|&member| kind_of(member) == kind);
            if !has_float_registers(signature) {
                for &member in members.iter() {
                    places.add_to_core(member);
                }
            } else if !is_uniform || !is_block(parts[0].origin, &members) {
                for &member in &members {
                    places.add_member(member, kind_of(member));
                }
            } else if kind == Kind::Word {
                places.add_word_block(parts.len(), alignment);
            } else {
                // Clang states with `alignstack` what the AAPCS asks for a struct whose members are over-aligned.
                places.add_floats(kind, parts.len(), alignment.max(1 << parts[0].alignment_log2.min(3)));
            }
        }
        places
    }

    fn add_member(&mut self, member: Member, kind: Kind) {
        if kind == Kind::Word {
            return self.add_to_core(member);
        }
        for parts in member.parts.chunks(kind.parts_in_register().into()) {
            self.add_floats(kind, parts.len(), kind.part_bytes().into());
        }
    }

    /// The parts go all in consecutive registers, or all on the stack, and then so does every later float.
    fn add_floats(&mut self, kind: Kind, count: usize, alignment: u64) {
        match take_floats(&mut self.floats, kind, count) {
            Some(registers) => self.arguments.extend(registers.map(ArgumentPlace::Register)),
            None => {
                self.floats.take_all();
                self.stack.add(0, alignment);
                self.arguments.extend((0..count).map(|_| self.stack.add(kind.part_bytes().into(), 4)));
            }
        }
    }

    fn add_to_core(&mut self, member: Member) {
        for (index, part) in member.parts.iter().enumerate() {
            let words = if part.ty == Type::F64 { 2 } else { 1 };
            let is_aligned = words == 2 || member.alignment_of_part(index) == 8;
            self.add_words(words, if is_aligned { 8 } else { 4 });
        }
    }

    /// Places one part.
    fn add_words(&mut self, words: u8, alignment: u64) {
        let first = self.next_core.next_multiple_of(alignment as u8 / 4);
        self.next_core = CORE_ARGUMENTS.min(first + words);
        self.arguments.push(if first < CORE_ARGUMENTS {
            ArgumentPlace::Register(core(first))
        } else {
            self.stack.add(4 * u64::from(words), alignment)
        });
    }

    /// A block goes on from the core registers to the stack only if that is still empty.
    fn add_word_block(&mut self, count: usize, alignment: u64) {
        let alignment = alignment.max(4);
        self.next_core = self.next_core.next_multiple_of(alignment as u8 / 4);
        self.leave_registers_unless_split(4 * count as u64);
        for index in 0..count {
            self.add_words(1, if index == 0 { alignment } else { 4 });
        }
    }

    fn add_copy(&mut self, bytes: u32, alignment_log2: u8) {
        let bytes = u64::from(bytes.max(1)).next_multiple_of(4);
        let alignment = 1_u64 << alignment_log2.max(2);
        // The registers count as the 16 bytes below the stack arguments, and the copy is aligned among them.
        let free_bytes = 4 * u64::from(CORE_ARGUMENTS - self.next_core) / alignment * alignment;
        self.next_core = CORE_ARGUMENTS - (free_bytes / 4) as u8;
        self.leave_registers_unless_split(bytes);
        let words = (bytes / 4).min((CORE_ARGUMENTS - self.next_core).into()) as u8;
        let rest = self.stack.add(bytes - 4 * u64::from(words), alignment);
        let first = Unit(self.next_core);
        let offset = spill_offset(self.next_core);
        self.arguments.push(if words == 0 { rest } else { ArgumentPlace::Split { first, words, offset } });
        self.next_core += words;
    }

    fn leave_registers_unless_split(&mut self, bytes: u64) {
        if self.stack.bytes != 0 && bytes > 4 * u64::from(CORE_ARGUMENTS - self.next_core) {
            self.next_core = CORE_ARGUMENTS;
        }
    }
}

/// Whether an argument is an array of integers, or a homogeneous aggregate of floats, doubles or vectors of one size.
fn is_block(origin: Origin, members: &[Member]) -> bool {
    let first = members[0].ty;
    let is_like_first = |member: &Member| match member.ty {
        ty if ty.is_vector() => first.is_vector() && ty.bits() == first.bits() && matches!(ty.bits(), 64 | 128),
        ty => ty == first && matches!(ty, Type::F32 | Type::F64),
    };
    origin == Origin::Array && first.is_integer()
        || members.len() <= MAX_HOMOGENEOUS_MEMBERS && members.iter().all(is_like_first)
}

fn take_floats(
    floats: &mut HalvedRegisters,
    kind: Kind,
    count: usize,
) -> Option<impl Iterator<Item = Register> + use<>> {
    floats.take(kind.part_bytes(), count, kind.part_bytes() * kind.parts_in_register())
}

/// Each result takes the first register that is free, even one that an earlier result passed over.
fn place_results(signature: &Signature, subtarget: &Subtarget) -> Option<SmallVec<[Register; 2]>> {
    let mut registers = SmallVec::new();
    let mut floats = FLOAT_ARGUMENTS;
    let mut is_taken = [false; CORE_ARGUMENTS as usize];
    for member in members(&signature.results, subtarget) {
        let kind = Kind::of(member, subtarget);
        if kind != Kind::Word && has_float_registers(signature) {
            for parts in member.parts.chunks(kind.parts_in_register().into()) {
                registers.extend(take_floats(&mut floats, kind, parts.len())?);
            }
            continue;
        }
        let words = usize::from(kind.part_bytes() / 4);
        for _ in member.parts {
            let first = (0..is_taken.len()).step_by(words).find(|&number| !is_taken[number])?;
            is_taken[first..first + words].fill(true);
            registers.push(core(first as u8));
        }
    }
    Some(registers)
}

fn has_float_registers(signature: &Signature) -> bool {
    !signature.is_variadic && signature.convention != CallingConvention::ARM_AAPCS
}

/// Where an argument register is stored so that the last one ends at the arguments on the stack.
fn spill_offset(register: u8) -> i32 {
    -4 * i32::from(CORE_ARGUMENTS - register)
}
