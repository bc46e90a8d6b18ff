//! The o32 convention, and llc's `fastcc`. In o32, arguments are laid out like a struct on the stack, whose first 16
//! bytes travel in registers but keep their room.

use clew_engine::{CallingConvention, Entity, Function, Parameter, Passing, Register, Signature, Type, Unit};
use clew_machine::features::Features;
use clew_machine::shared::lower_variadic_in_words;
use clew_machine::{
    ArgumentPlace, ArgumentStack, Calling, Convention, HalvedRegisters, Subtarget, VectorPassing, members,
    require_plain_c, units,
};
use smallvec::SmallVec;

use super::Mips;
use super::registers::*;

/// The room that every o32 caller leaves for the argument registers.
pub(super) const HOME_BYTES: u64 = 16;
const GENERAL_ARGUMENTS: u8 = 4;
const FLOAT_ARGUMENTS: [Register; 2] = [double(6), double(7)];
const FLOAT_RESULTS: [Register; 2] = [double(0), double(1)];
const GENERAL_RESULTS: [Register; 4] = [general(2), general(3), general(4), general(5)];
/// `$a0` to `$a3`, `$t0` to `$t8`, and `$v1`.
const FAST_GENERAL_ARGUMENTS: [Unit; 14] = units!(Unit: 4 5 6 7 8 9 10 11 12 13 14 15 24 3);
const FAST_FLOAT_ARGUMENTS: HalvedRegisters = HalvedRegisters::new(double(0).unit, 10);

impl Calling for Mips {
    fn convention(&self, signature: &Signature, subtarget: &Subtarget) -> Result<Convention, String> {
        require_plain_c(signature, &[])?;
        let places = match signature.convention {
            CallingConvention::FAST if !signature.is_variadic => Places::of_fast(signature, subtarget),
            _ => Places::of(signature, subtarget),
        };
        let convention = Convention::new(places.arguments, place_results(signature), places.stack.bytes, CALLEE_SAVED)?;
        Ok(Convention { struct_pointer_result: Some(FIRST_RESULT), ..convention })
    }

    fn vector_passing(&self, vector: Type, _: &Subtarget) -> VectorPassing {
        let lane_bits = vector.lane().bits();
        if vector.lanes().is_power_of_two() && lane_bits.is_power_of_two() && lane_bits >= 8 {
            VectorPassing::Words
        } else {
            VectorPassing::Lanes(vector.lane())
        }
    }

    fn lower_variadic(
        &self,
        function: &mut Function,
        subtarget: &Subtarget,
        live_in: Entity,
        (signature, _): (&Signature, &Convention),
        starts: &[Entity],
    ) {
        let Places { next, stack, .. } = Places::of(signature, subtarget);
        let offset = if next < GENERAL_ARGUMENTS { 4 * i32::from(next) } else { stack.bytes as i32 };
        let registers = (argument_register(next).unit, GENERAL_ARGUMENTS - next);
        lower_variadic_in_words(function, live_in, registers, offset, starts);
    }
}

/// The arguments placed so far.
#[derive(Default)]
struct Places {
    arguments: SmallVec<[ArgumentPlace; 8]>,
    /// How many of o32's general registers are used or passed over.
    next: u8,
    stack: ArgumentStack,
}

impl Places {
    fn of(signature: &Signature, subtarget: &Subtarget) -> Self {
        let mut places = Self { stack: ArgumentStack { bytes: HOME_BYTES }, ..Self::default() };
        // Only floats that nothing else comes before go in floating-point registers.
        let mut floats = if signature.is_variadic { &[][..] } else { &FLOAT_ARGUMENTS }.iter();
        for member in members(&signature.parameters, subtarget) {
            let is_split_float_vector = is_float_vector(member.ty) && member.parts.len() > 1;
            for (index, part) in member.parts.iter().enumerate() {
                if !part.ty.is_float() {
                    floats = [].iter();
                }
                if let Passing::ByValue(bytes) = part.passing {
                    places.add_copy(bytes, part.alignment_log2);
                    continue;
                }
                let bytes = slot_bytes(part);
                let alignment = member.alignment_of_part(index);
                let starts_pair = alignment == 8 || is_split_float_vector && index == 0;
                let first = places.take(bytes / 4, bytes == 8 || part.ty.is_integer() && starts_pair);
                let place = match (floats.next(), first) {
                    (Some(float), _) => ArgumentPlace::Register(float.unit.view(bytes)),
                    (None, Some(first)) => ArgumentPlace::Register(argument_register(first)),
                    (None, None) => places.stack.add(bytes.into(), alignment),
                };
                places.arguments.push(place);
            }
        }
        places
    }

    /// Each part takes the first free register of its own file, and there is no room for those on the stack.
    fn of_fast(signature: &Signature, subtarget: &Subtarget) -> Self {
        let mut places = Self::default();
        let mut floats = FAST_FLOAT_ARGUMENTS;
        let mut words = FAST_GENERAL_ARGUMENTS.into_iter();
        let has_odd_singles = !subtarget.features.contains(Features::NO_ODD_SINGLES);
        for part in &signature.parameters {
            if let Passing::ByValue(bytes) = part.passing {
                places.arguments.push(places.stack.add(copy_bytes(bytes), 1 << part.alignment_log2.max(2)));
                continue;
            }
            let bytes = slot_bytes(part);
            let register = if part.ty.is_float() {
                floats.take(bytes, 1, if has_odd_singles { bytes } else { 8 }).and_then(Iterator::last)
            } else {
                words.next().map(|unit| unit.view(4))
            };
            let on_stack = || places.stack.add(bytes.into(), bytes.into());
            places.arguments.push(register.map_or_else(on_stack, ArgumentPlace::Register));
        }
        places
    }

    /// Takes general registers, and gives the number of the first among the argument registers if there is one.
    fn take(&mut self, words: u8, starts_even: bool) -> Option<u8> {
        let first = if starts_even { self.next.next_multiple_of(2) } else { self.next };
        self.next = GENERAL_ARGUMENTS.min(first + words);
        (first < GENERAL_ARGUMENTS).then_some(first)
    }

    fn add_copy(&mut self, bytes: u32, alignment_log2: u8) {
        let bytes = copy_bytes(bytes);
        let first = self.take((bytes / 4).min(GENERAL_ARGUMENTS.into()) as u8, alignment_log2 > 2);
        let words = first.map_or(0, |first| self.next - first);
        let rest = self.stack.add(bytes - 4 * u64::from(words), 1 << alignment_log2.max(2));
        self.arguments.push(match first {
            Some(first) => {
                ArgumentPlace::Split { first: argument_register(first).unit, words, offset: 4 * i32::from(first) }
            }
            None => rest,
        });
    }
}

/// No vector of floats is returned in registers.
fn place_results(signature: &Signature) -> Option<SmallVec<[Register; 2]>> {
    let mut floats = FLOAT_RESULTS.into_iter();
    let mut words = GENERAL_RESULTS.into_iter();
    let place = |result: &Parameter| {
        if result.split_from.is_some_and(is_float_vector) {
            None
        } else if result.ty.is_float() {
            floats.next().map(|float| float.unit.view(slot_bytes(result)))
        } else {
            words.next()
        }
    };
    signature.results.iter().map(place).collect()
}

fn is_float_vector(ty: Type) -> bool {
    ty.is_vector() && ty.lane().is_float()
}

fn slot_bytes(part: &Parameter) -> u8 {
    if part.ty == Type::F64 { 8 } else { 4 }
}

fn copy_bytes(bytes: u32) -> u64 {
    u64::from(bytes.max(1)).next_multiple_of(4)
}

fn argument_register(number: u8) -> Register {
    general(FIRST_ARGUMENT.unit.0 + number)
}
