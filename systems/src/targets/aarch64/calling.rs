//! AAPCS64, on signatures that clang has already classified.

use clew_engine::generic::Address;
use clew_engine::{
    CallingConvention, Entity, FrameObjectKind, Function, Operand, Origin, Parameter, Passing, Register, Signature,
    Type, Unit, UnitSet,
};
use smallvec::SmallVec;

use super::AArch64;
use super::legality::class_of;
use super::registers::*;
use crate::context::Context;
use crate::lower::start_lists;
use crate::targets::{ArgumentPlace, Calling, Convention, MoreRegisters, SavedArguments, VaList, units};

/// How many registers of each file carry arguments or results.
const REGISTER_COUNT: usize = 8;
const RESULT_POINTER: Unit = x(8);
const STATIC_CHAIN: Unit = x(15);
const GENERAL_ARGUMENTS: &[Unit] = &units!(x: 0 1 2 3 4 5 6 7);
const MORE: MoreRegisters =
    MoreRegisters { before: &units!(x: 20 21 22 23 24 25 26 27 28), after: &units!(x: 10 11 12 13 14 9 15) };
const VA_LIST: VaList = VaList {
    stack_field: 0,
    general: Some(SavedArguments { offset_field: 24, base_field: 8, end: 0, aligns_pairs: true }),
    vector: Some(SavedArguments { offset_field: 28, base_field: 16, end: 0, aligns_pairs: false }),
};

impl Calling for AArch64 {
    fn convention(&self, signature: &Signature) -> Result<Convention, String> {
        use CallingConvention as Known;
        let preserved = match signature.convention {
            Known::C | Known::FAST | Known::COLD | Known::TAIL => CALLEE_SAVED,
            Known::PRESERVE_MOST => (9..16).fold(CALLEE_SAVED, |units, number| units | UnitSet::single(x(number))),
            Known::AARCH64_VECTOR => VECTOR_CALLEE_SAVED,
            Known::PRESERVE_NONE => UnitSet::single(FRAME_POINTER.unit),
            other => return Err(format!("the calling convention {other}")),
        };
        let has_more = signature.convention == Known::PRESERVE_NONE && !signature.is_variadic;
        let mut places = Places::of(&signature.parameters, if has_more { MORE } else { MoreRegisters::default() });
        let results = Places::of(&signature.results, MoreRegisters::default());
        if signature.convention == Known::TAIL && !signature.is_variadic {
            // The stack stays aligned, however many arguments a tail call passes.
            places.stack_bytes = places.stack_bytes.next_multiple_of(16);
        }
        let results = results.arguments.into_iter().map(ArgumentPlace::register).collect();
        Convention::new(places.arguments, results, places.stack_bytes, preserved)
    }

    /// Only the vector convention preserves the upper halves of vector registers.
    fn counted_as_preserved(&self, by_call: UnitSet, own: UnitSet) -> UnitSet {
        let loses_upper_halves = own == VECTOR_CALLEE_SAVED && by_call != VECTOR_CALLEE_SAVED;
        if loses_upper_halves { by_call & !vector_class(8).units } else { by_call }
    }

    fn va_list(&self) -> VaList {
        VA_LIST
    }

    fn lower_variadic(
        &self,
        function: &mut Function,
        _: &Context,
        live_in: Entity,
        (signature, convention): (&Signature, &Convention),
        starts: &[Entity],
    ) {
        let named = Places::of(&signature.parameters, MoreRegisters::default());
        let on_stack = FrameObjectKind::Incoming { offset: convention.stack_bytes as i32 };
        let on_stack = Operand::frame(function.tables_mut().frame.add(on_stack, 8, 8));
        let (vector_top, vector_offset) = save_unnamed(function, live_in, Type::I64.vector(2), named.taken[1]);
        let (general_top, general_offset) = save_unnamed(function, live_in, Type::I64, named.taken[0]);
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

/// The arguments placed so far.
#[derive(Default)]
struct Places {
    arguments: SmallVec<[ArgumentPlace; 8]>,
    /// How many general and how many vector registers are used or passed over.
    taken: [usize; 2],
    stack_bytes: u64,
}

impl Places {
    fn of(parameters: &[Parameter], mut more: MoreRegisters) -> Self {
        let mut places = Self::default();
        for parts in parameters.chunk_by(|first, second| first.argument == second.argument) {
            let placed = parts.iter().take_while(|part| places.add_to_more(part, &mut more)).count();
            if placed > 0 {
                parts[placed..].iter().for_each(|part| places.add_one(part.ty, 8));
                continue;
            }
            let first = &parts[0];
            let is_homogeneous = first.origin == Origin::Array && parts.iter().all(|part| part.ty == first.ty);
            match is_homogeneous && (first.ty == Type::I64 || !first.ty.is_integer()) {
                true => places.add_block(parts),
                false => places.add_each(parts),
            }
        }
        places
    }

    /// As in llc, `i1`, `i8` and `i16` keep to the ordinary registers.
    fn add_to_more(&mut self, &Parameter { ty, .. }: &Parameter, more: &mut MoreRegisters) -> bool {
        let is_eligible = ty.is_integer() && !matches!(ty.bits(), 1 | 8 | 16);
        let unit = is_eligible.then(|| more.take(GENERAL_ARGUMENTS, &mut self.taken[0])).flatten();
        self.arguments.extend(unit.map(|unit| ArgumentPlace::Register(unit.view(class_of(ty).bytes))));
        unit.is_some()
    }

    fn add_each(&mut self, mut parts: &[Parameter]) {
        while let [first, rest @ ..] = parts {
            parts = rest;
            match (first.passing, first.split_from) {
                (Passing::StructReturn, _) => self.arguments.push(ArgumentPlace::Register(RESULT_POINTER.view(8))),
                (Passing::Nest, _) => self.arguments.push(ArgumentPlace::Register(STATIC_CHAIN.view(8))),
                (Passing::ByValue(bytes), _) => self.add_to_stack(1, bytes.into(), 1 << first.alignment_log2),
                (_, Some(whole)) if whole.is_integer() => {
                    let (upper, after) = rest.split_at(rest.len().min(whole.bits().div_ceil(64) as usize - 1));
                    // A wide integer starts at an even register, or at a multiple of 16 on the stack.
                    self.taken[0] = self.taken[0].next_multiple_of(2);
                    self.add_one(first.ty, 16);
                    upper.iter().for_each(|part| self.add_one(part.ty, 8));
                    parts = after;
                }
                _ => self.add_one(first.ty, first.ty.bytes().into()),
            }
        }
    }

    fn add_one(&mut self, ty: Type, alignment: u64) {
        if !self.add_to_registers(ty, 1) {
            self.add_to_stack(1, ty.bytes().into(), alignment.next_power_of_two());
        }
    }

    /// A homogeneous aggregate goes all in registers or, laid out as in memory, all on the stack.
    fn add_block(&mut self, parts: &[Parameter]) {
        let (ty, alignment) = (parts[0].ty, 1_u64 << parts[0].alignment_log2);
        if !self.add_to_registers(ty, parts.len()) {
            self.add_to_stack(parts.len(), ty.bytes().into(), alignment.min(16));
        }
    }

    /// Once an argument doesn't fit, no later one uses that file.
    fn add_to_registers(&mut self, ty: Type, count: usize) -> bool {
        let taken = &mut self.taken[usize::from(!ty.is_integer())];
        let numbers = *taken..*taken + count;
        *taken = numbers.end.min(REGISTER_COUNT);
        let fits = numbers.end <= REGISTER_COUNT;
        if fits {
            self.arguments.extend(numbers.map(|number| ArgumentPlace::Register(argument_register(ty, number))));
        }
        fits
    }

    fn add_to_stack(&mut self, count: usize, bytes: u64, alignment: u64) {
        let start = self.stack_bytes.next_multiple_of(alignment);
        self.arguments.extend((0..count as u64).map(|index| ArgumentPlace::Stack((start + index * bytes) as u32)));
        self.stack_bytes = (start + count as u64 * bytes).next_multiple_of(8);
    }
}

fn argument_register(ty: Type, number: usize) -> Register {
    if ty.is_integer() { x(number as u8) } else { v(number as u8) }.view(class_of(ty).bytes)
}

/// Stores the registers after the `named` ones. Gives the end of their area, and its start counted from there.
fn save_unnamed(function: &mut Function, live_in: Entity, ty: Type, named: usize) -> (Operand, i64) {
    let offset = |number: usize| ((number - named) as u32 * ty.bytes()) as i32;
    let bytes = offset(REGISTER_COUNT);
    let slot = function.tables_mut().frame.add(FrameObjectKind::Local, bytes as u64, 16);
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
