//! AAPCS64 on signatures that clang has already classified, and llc's rules for others.

use clew_engine::generic::Address;
use clew_engine::{
    CallingConvention, Entity, FrameObjectKind, Function, Operand, Origin, Parameter, Passing, Register, Signature,
    Type, Unit, UnitSet,
};
use clew_machine::shared::start_lists;
use clew_machine::{
    ArgumentPlace, ArgumentStack, Calling, Convention, Member, MoreRegisters, SavedArguments, ShortVectors, Subtarget,
    VaList, VectorPassing, is_register_lane, members, results_with_error, units,
};
use smallvec::SmallVec;

use super::AArch64;
use super::legality::class_of;
use super::registers::*;

/// How many registers of each file carry arguments or results.
const REGISTER_COUNT: usize = 8;
const RESULT_POINTER: Unit = x(8);
const STATIC_CHAIN: Unit = x(15);
const SWIFT_CONTEXT: Unit = x(20);
const SWIFT_ERROR: Unit = x(21);
const GENERAL_ARGUMENTS: &[Unit] = &units!(x: 0 1 2 3 4 5 6 7);
const MORE: MoreRegisters =
    MoreRegisters { before: &units!(x: 20 21 22 23 24 25 26 27 28), after: &units!(x: 10 11 12 13 14 9 15) };
const VA_LIST: VaList = VaList {
    stack_field: 0,
    general: Some(SavedArguments { offset_field: 24, base_field: 8, end: 0, aligns_pairs: true }),
    vector: Some(SavedArguments { offset_field: 28, base_field: 16, end: 0, aligns_pairs: false }),
};

impl Calling for AArch64 {
    fn convention(&self, signature: &Signature, subtarget: &Subtarget) -> Result<Convention, String> {
        use CallingConvention as Known;
        let preserved = match signature.convention {
            Known::C | Known::FAST | Known::COLD | Known::TAIL | Known::SWIFT => CALLEE_SAVED,
            Known::GHC => return convention_of_ghc(signature),
            Known::PRESERVE_MOST => (9..16).fold(CALLEE_SAVED, |units, number| units | UnitSet::single(x(number))),
            Known::AARCH64_VECTOR => VECTOR_CALLEE_SAVED,
            Known::PRESERVE_NONE => UnitSet::single(FRAME_POINTER.unit),
            Known::ANY_REGISTER => return Convention::in_any_registers(signature, subtarget),
            other => return Err(format!("the calling convention {other}")),
        };
        let mut places = Places::of(signature, subtarget);
        if signature.convention == Known::TAIL && !signature.is_variadic {
            // The stack stays aligned, however many arguments a tail call passes.
            places.stack.bytes = places.stack.bytes.next_multiple_of(16);
        }
        let results = results_with_error(signature, SWIFT_ERROR.view(8), place_results)?;
        let preserved = results.iter().flatten().fold(preserved, |units, result| units & !UnitSet::single(result.unit));
        let stack_bytes = places.stack.bytes.next_multiple_of(8);
        Ok(Convention { extends_booleans: true, ..Convention::new(places.arguments, results, stack_bytes, preserved)? })
    }

    fn vector_passing(&self, vector: Type, _: &Subtarget) -> VectorPassing {
        let lane = vector.lane();
        if vector.lanes() == 1 && matches!(lane, Type::I8 | Type::I16 | Type::I32 | Type::F32) {
            return VectorPassing::Registers { register: lane.vector(64 / lane.bits()), count: 1 };
        }
        let is_register = |ty: Type| is_register_lane(ty.lane()) && matches!(ty.bits(), 64 | 128);
        VectorPassing::by_registers(vector, ShortVectors::GetWiderLanes, is_register)
    }

    /// Only the vector convention preserves the upper halves of vector registers.
    fn counted_as_preserved(&self, by_call: UnitSet, own: UnitSet, _: &Subtarget) -> UnitSet {
        let loses_upper_halves = own == VECTOR_CALLEE_SAVED && by_call != VECTOR_CALLEE_SAVED;
        if loses_upper_halves { by_call & !vector_class(8).units } else { by_call }
    }

    fn va_list(&self) -> VaList {
        VA_LIST
    }

    fn lower_variadic(
        &self,
        function: &mut Function,
        subtarget: &Subtarget,
        live_in: Entity,
        (signature, convention): (&Signature, &Convention),
        starts: &[Entity],
    ) {
        let named = Places::of(signature, subtarget);
        let on_stack = FrameObjectKind::Incoming { offset: convention.stack_bytes as i32 };
        let on_stack = Operand::frame(function.frame_mut().add(on_stack, 8, 8));
        let (vector_top, vector_offset) = save_unnamed(function, live_in, Type::I64.vector(2), named.vector_count);
        let (general_top, general_offset) = save_unnamed(function, live_in, Type::I64, named.general_count);
        let fields = [
            (0, Type::I64, on_stack),
            (8, Type::I64, general_top),
            (16, Type::I64, vector_top),
            (24, Type::I32, general_offset.into()),
            (28, Type::I32, vector_offset.into()),
        ];
        start_lists(function, starts, &fields);
    }
}

/// Each size of float has registers of its own, and only the frame pointer is preserved.
fn convention_of_ghc(signature: &Signature) -> Result<Convention, String> {
    let (mut singles, mut doubles, mut vectors) = (8..12, 12..16, 4..6);
    let unit_of = |parameter: &Parameter| match parameter.ty {
        Type::F32 => singles.next().map(v),
        ty if ty.bytes() <= 8 => doubles.next().map(v),
        _ => vectors.next().map(v),
    };
    let floating: Vec<_> =
        signature.parameters.iter().filter(|parameter| !parameter.ty.is_integer()).map_while(unit_of).collect();
    let files = [&units!(x: 19 20 21 22 23 24 25 26 27 28), &floating[..]];
    let (results, preserved) = (place_results(&signature.results), UnitSet::single(FRAME_POINTER.unit));
    Convention::in_listed_registers(signature, files, results, preserved, |unit, ty| unit.view(class_of(ty).bytes))
}

/// The arguments placed so far.
#[derive(Default)]
struct Places {
    arguments: SmallVec<[ArgumentPlace; 8]>,
    /// How many general registers are used or passed over.
    general_count: usize,
    vector_count: usize,
    more: MoreRegisters,
    stack: ArgumentStack,
}

impl Places {
    fn of(signature: &Signature, subtarget: &Subtarget) -> Self {
        let mut places = Self::default();
        if signature.convention == CallingConvention::PRESERVE_NONE && !signature.is_variadic {
            places.more = MORE;
        }
        for parts in signature.parameters.chunk_by(|first, second| first.argument == second.argument) {
            let members = members(parts, subtarget);
            if is_block(parts, members.clone()) {
                let placed = parts.iter().take_while(|part| places.add_to_more(part)).count();
                places.add_block(&parts[placed..]);
                continue;
            }
            for member in members {
                for (index, part) in member.parts.iter().enumerate() {
                    places.add(part, index == 0 && member.parts.len() > 1);
                }
            }
        }
        places
    }

    /// As in llc, an argument that is an `i1`, `i8` or `i16` keeps to the ordinary registers.
    fn add_to_more(&mut self, part: &Parameter) -> bool {
        let is_whole = part.origin == Origin::Whole && part.split_from.is_none();
        if !part.ty.is_integer() || is_whole && matches!(part.ty.bits(), 1 | 8 | 16) {
            return false;
        }
        let Some(unit) = self.more.take(GENERAL_ARGUMENTS, &mut self.general_count) else { return false };
        self.arguments.push(ArgumentPlace::Register(unit.view(class_of(part.ty).bytes)));
        true
    }

    fn add(&mut self, part: &Parameter, is_first_of_several: bool) {
        if self.add_to_more(part) {
            return;
        }
        let place = match part.passing {
            // With `inreg` it is an ordinary argument, if it comes early enough.
            Passing::StructReturn if !part.is_in_register || self.general_count >= 2 => {
                ArgumentPlace::Register(RESULT_POINTER.view(8))
            }
            Passing::SwiftSelf => ArgumentPlace::Register(SWIFT_CONTEXT.view(8)),
            Passing::SwiftError => ArgumentPlace::Register(SWIFT_ERROR.view(8)),
            Passing::Nest => ArgumentPlace::Register(STATIC_CHAIN.view(8)),
            Passing::ByValue(bytes) => self.stack.add(bytes.max(1).into(), 1 << part.alignment_log2.max(3)),
            _ => {
                let mut alignment = register_bytes(part.ty).max(8);
                // Several 64-bit integers start at an even register, or at a multiple of 16 on the stack.
                if is_first_of_several && is_doubleword(part.ty) {
                    self.general_count = self.general_count.next_multiple_of(2);
                    alignment = 16;
                }
                if self.add_to_registers(part.ty, 1) {
                    return;
                }
                self.stack.add(register_bytes(part.ty), alignment)
            }
        };
        self.arguments.push(place);
    }

    /// A homogeneous aggregate goes all in registers or, without gaps, all on the stack.
    fn add_block(&mut self, parts: &[Parameter]) {
        let Some(&Parameter { ty, alignment_log2, .. }) = parts.first() else { return };
        if !self.add_to_registers(ty, parts.len()) {
            self.stack.add(0, 1 << alignment_log2.clamp(3, 4));
            self.arguments.extend(parts.iter().map(|_| self.stack.add(register_bytes(ty), 1)));
        }
    }

    /// Once an argument doesn't fit, no later one uses that file.
    fn add_to_registers(&mut self, ty: Type, count: usize) -> bool {
        let taken = if ty.is_integer() { &mut self.general_count } else { &mut self.vector_count };
        let numbers = *taken..*taken + count;
        *taken = numbers.end.min(REGISTER_COUNT);
        let fits = numbers.end <= REGISTER_COUNT;
        if fits {
            self.arguments.extend(numbers.map(|number| ArgumentPlace::Register(argument_register(ty, number))));
        }
        fits
    }
}

/// Whether an argument is an array of one type, whose parts each take a whole general register or a vector one.
fn is_block<'parts>(parts: &[Parameter], mut members: impl Iterator<Item = Member<'parts>>) -> bool {
    let first = &parts[0];
    matches!(first.origin, Origin::Array | Origin::NestedArray)
        && (is_doubleword(first.ty) || !first.ty.is_integer())
        && members.all(|member| member.ty == first.split_from.unwrap_or(first.ty))
}

fn is_doubleword(ty: Type) -> bool {
    ty.is_integer() && ty.bits() > 32
}

/// How much of its register a part takes.
fn register_bytes(ty: Type) -> u64 {
    ty.bytes().next_power_of_two().into()
}

fn place_results(results: &[Parameter]) -> Option<SmallVec<[Register; 2]>> {
    let mut places = Places::default();
    let fits = results.iter().all(|result| places.add_to_registers(result.ty, 1));
    fits.then(|| places.arguments.into_iter().filter_map(ArgumentPlace::register).collect())
}

fn argument_register(ty: Type, number: usize) -> Register {
    if ty.is_integer() { x(number as u8) } else { v(number as u8) }.view(class_of(ty).bytes)
}

/// Stores the registers after the `named` ones. Gives the end of their area, and its start counted from there.
fn save_unnamed(function: &mut Function, live_in: Entity, ty: Type, named: usize) -> (Operand, i64) {
    let offset = |number: usize| ((number - named) as u32 * ty.bytes()) as i32;
    let bytes = offset(REGISTER_COUNT);
    let slot = function.frame_mut().add(FrameObjectKind::Local, bytes as u64, 16);
    let mut arrivals = function.instruction(live_in).clone();
    let mut builder = function.after(live_in);
    for number in named..REGISTER_COUNT {
        let value = builder.new_value(ty);
        arrivals.push_result(Operand::Fixed(value, argument_register(ty, number)));
        let address = Address::at(Operand::Frame { slot, offset: offset(number) }, 0);
        builder.store(ty, address, value.into(), ty.bytes().ilog2() as u8);
    }
    function.replace_equivalent(live_in, arrivals);
    (Operand::Frame { slot, offset: bytes }, -i64::from(bytes))
}
