//! The System V calling convention on signatures that clang has already classified, and llc's rules for others.

use clew_engine::generic::Address;
use clew_engine::{
    Builder, CallingConvention, Entity, Flags, FrameObjectKind, Function, Operand, Origin, Parameter, Passing,
    Register, Signature, Type, Unit, UnitSet,
};
use clew_machine::features::Features;
use clew_machine::platforms::Canary;
use clew_machine::shared::start_lists;
use clew_machine::{
    ArgumentPlace, Calling, Convention, MoreRegisters, SavedArguments, ShortVectors, Subtarget, VaList, VectorPassing,
    is_register_lane, results_with_error,
};
use smallvec::SmallVec;

use super::address::Memory;
use super::legality::class_of;
use super::opcodes::MOV64rm;
use super::registers::*;
use super::zmm_arguments::{HIGH_HALVES, fills_zmm, is_half_of_zmm};
use super::{X86_64, other_conventions};

const GENERAL_ARGUMENTS: &[Unit] = &[RDI, RSI, RDX, RCX, R8, R9];
const XMM_ARGUMENTS: &[Unit] = XMM.split_at(8).0;
const GENERAL_RESULTS: &[Unit] = &[RAX, RDX, RCX, R8];
const VA_LIST: VaList = VaList {
    stack_field: 8,
    general: Some(SavedArguments { offset_field: 0, base_field: 16, end: 6 * 8, aligns_pairs: false }),
    vector: Some(SavedArguments { offset_field: 4, base_field: 16, end: 6 * 8 + 8 * 16, aligns_pairs: false }),
};
const STATIC_CHAIN: Unit = R10;
const SWIFT_CONTEXT: Unit = R13;
const SWIFT_ERROR: Unit = R12;
/// Where the C library keeps the stack protector's canary, from the thread pointer.
const STACK_GUARD_OFFSET: i64 = 0x28;

impl Calling for X86_64 {
    fn convention(&self, signature: &Signature, subtarget: &Subtarget) -> Result<Convention, String> {
        if signature.convention == CallingConvention::ANY_REGISTER {
            return Convention::in_any_registers(signature, subtarget);
        }
        let has_zmm = subtarget.features.contains(Features::AVX512F);
        let place = |results: &_| place_results(signature.convention, results, has_zmm);
        let results = results_with_error(signature, SWIFT_ERROR.view(8), place)?;
        if !subtarget.features.contains(Features::X87) && results.iter().flatten().any(|result| ST.contains(result)) {
            return Err("a result on the x87 stack without those registers (the target feature `-x87`)".into());
        }
        match signature.convention {
            CallingConvention::WINDOWS_64 => return other_conventions::of_windows(signature, results),
            CallingConvention::GHC => return other_conventions::of_ghc(signature, results),
            CallingConvention::X86_INTERRUPT => return other_conventions::of_interrupt(signature, subtarget),
            _ => {}
        }
        let preserved = preserved_by(signature, results.as_deref().unwrap_or_default())?;
        let is_swift = signature.convention == CallingConvention::SWIFT;
        let mut places = Places { is_swift, has_zmm, is_variadic: signature.is_variadic, ..Places::default() };
        if signature.convention == CallingConvention::PRESERVE_NONE {
            places.more = MoreRegisters { before: &[R12, R13, R14, R15], after: &[R11, RAX] };
        }
        for parts in signature.parameters.chunk_by(|first, second| first.argument == second.argument) {
            let placed = parts.iter().take_while(|part| places.add_to_more(part)).count();
            if placed == 0 && parts[0].origin == Origin::Whole && parts[0].split_from == Some(Type::I128) {
                places.add_pair();
                continue;
            }
            for part in &parts[placed..] {
                if !places.add_to_more(part) {
                    places.add(part);
                }
            }
        }
        if signature.convention == CallingConvention::TAIL && !signature.is_variadic {
            // With the return address the arguments keep the stack aligned, however many a tail call passes.
            places.stack_bytes = (places.stack_bytes + 8).next_multiple_of(16) - 8;
            u16::try_from(places.stack_bytes).map_err(|_| "64 KiB of `tailcc` arguments on the stack")?;
        }
        Ok(Convention {
            hidden_argument: signature.is_variadic.then_some((RAX.view(4), places.xmm_count as i64)),
            struct_pointer_result: (!preserved.contains(RAX) && !is_swift).then_some(RAX.view(8)),
            ..Convention::new(places.arguments, results, places.stack_bytes, preserved)?
        })
    }

    fn vector_passing(&self, vector: Type, subtarget: &Subtarget) -> VectorPassing {
        passing_in_registers_of(8 * subtarget.vector_bytes, vector)
    }

    /// No callee is counted on to preserve the upper half of a `ymm` register.
    fn counted_as_preserved(&self, by_call: UnitSet, _: UnitSet, subtarget: &Subtarget) -> UnitSet {
        if subtarget.vector_bytes > 16 { by_call & !xmm_class(16).units } else { by_call }
    }

    fn needs_wider_register(&self, vector: Type, subtarget: &Subtarget) -> bool {
        subtarget.features.contains(Features::AVX512F)
            && !fills_zmm(vector)
            && passing_in_registers_of(512, vector) != passing_in_registers_of(256, vector)
    }

    fn load_stack_guard(&self, builder: &mut Builder, subtarget: &Subtarget) -> Operand {
        if subtarget.canary() == Canary::Variable {
            return clew_machine::load_global_stack_guard(builder, subtarget.pointer());
        }
        let place = Memory { segment: FS.into(), ..Memory::at(Operand::None, STACK_GUARD_OFFSET) };
        let guard = builder.new_value(Type::I64).into();
        builder.emit(place.instruction(MOV64rm, &[guard], &[], &[]).with_flags(Flags::VOLATILE));
        guard
    }

    fn va_list(&self) -> VaList {
        VA_LIST
    }

    fn lower_variadic(
        &self,
        function: &mut Function,
        _: &Subtarget,
        live_in: Entity,
        (signature, convention): (&Signature, &Convention),
        starts: &[Entity],
    ) {
        if signature.convention == CallingConvention::WINDOWS_64 {
            return other_conventions::lower_windows_variadic(function, live_in, convention.arguments.len(), starts);
        }
        let frame = function.frame_mut();
        let save_area = Operand::frame(frame.add(FrameObjectKind::Local, 6 * 8 + 8 * 16, 16));
        let on_stack = FrameObjectKind::Incoming { offset: convention.stack_bytes as i32 };
        let on_stack = Operand::frame(frame.add(on_stack, 8, 8));
        // Saving the xmm registers whatever `al` says costs less than the branch that would skip them.
        let mut save = |units, ty, start| save_unnamed(function, live_in, convention, units, ty, (save_area, start));
        let xmm_offset = save(XMM_ARGUMENTS, Type::I64.vector(2), 6 * 8);
        let general_offset = save(GENERAL_ARGUMENTS, Type::I64, 0);
        let fields = [
            (0, Type::I32, general_offset.into()),
            (4, Type::I32, xmm_offset.into()),
            (8, Type::I64, on_stack),
            (16, Type::I64, save_area),
        ];
        start_lists(function, starts, &fields);
    }
}

fn passing_in_registers_of(widest_bits: u32, vector: Type) -> VectorPassing {
    let halves = Type::F16.vector(8);
    if vector.lane() == halves.lane() && vector.lanes() < halves.lanes() {
        return VectorPassing::Registers { register: halves, count: 1 };
    }
    let is_register = |ty: Type| {
        is_register_lane(ty.lane()) && ty.lanes().is_power_of_two() && (128..=widest_bits).contains(&ty.bits())
    };
    VectorPassing::by_registers(vector, ShortVectors::GetMoreLanes, is_register)
}

/// What a callee leaves as it was. The error names a convention that there isn't.
fn preserved_by(signature: &Signature, results: &[Register]) -> Result<UnitSet, String> {
    use CallingConvention as Known;
    let but_scratch = general_class(8).units & !UnitSet::single(R11);
    let xmm = xmm_class(16).units;
    let preserved = match signature.convention {
        Known::C | Known::FAST | Known::TAIL | Known::SWIFT | Known::X86_64_SYSV => CALLEE_SAVED,
        Known::PRESERVE_MOST => but_scratch,
        Known::PRESERVE_ALL => but_scratch | xmm,
        Known::COLD | Known::PRESERVE_NONE if signature.is_variadic => {
            return Err(format!("`...` with the calling convention {}", signature.convention));
        }
        Known::COLD => (general_class(8).units | xmm) & !UnitSet::single(RAX),
        Known::PRESERVE_NONE => UnitSet::single(RBP),
        other => return Err(format!("the calling convention {other}")),
    };
    Ok(results.iter().fold(preserved, |units, result| units & !UnitSet::single(result.unit)))
}

/// The arguments placed so far.
#[derive(Default)]
struct Places {
    arguments: SmallVec<[ArgumentPlace; 8]>,
    general_count: usize,
    xmm_count: usize,
    more: MoreRegisters,
    is_swift: bool,
    has_zmm: bool,
    /// Where the next part goes, if the last was the low half of a 512-bit vector.
    high_half: Option<ArgumentPlace>,
    is_variadic: bool,
    stack_bytes: u64,
}

impl Places {
    /// As in llc, bytes and 16-bit integers keep to the ordinary registers.
    fn add_to_more(&mut self, &Parameter { ty, .. }: &Parameter) -> bool {
        if !ty.is_integer() || ty.bits() <= 16 {
            return false;
        }
        let Some(unit) = self.more.take(GENERAL_ARGUMENTS, &mut self.general_count) else { return false };
        self.arguments.push(ArgumentPlace::Register(holding(unit, ty)));
        true
    }

    fn add(&mut self, parameter: &Parameter) {
        let ty = parameter.ty;
        let (units, taken) = match parameter.passing {
            Passing::ByValue(bytes) => return self.add_to_stack(bytes.max(1).into(), 1 << parameter.alignment_log2),
            Passing::Nest => return self.arguments.push(ArgumentPlace::Register(holding(STATIC_CHAIN, ty))),
            Passing::SwiftSelf => return self.arguments.push(ArgumentPlace::Register(holding(SWIFT_CONTEXT, ty))),
            Passing::SwiftError => return self.arguments.push(ArgumentPlace::Register(holding(SWIFT_ERROR, ty))),
            Passing::StructReturn if self.is_swift => {
                return self.arguments.push(ArgumentPlace::Register(holding(RAX, ty)));
            }
            _ if ty == Type::F80 => return self.add_to_stack(16, 16),
            _ if self.has_zmm && is_half_of_zmm(parameter) => return self.add_half_of_zmm(ty),
            _ if ty.bytes() > 16 && (self.is_variadic || self.xmm_count == XMM_ARGUMENTS.len()) => {
                return self.add_to_stack(32, 32);
            }
            _ if ty.is_integer() => (GENERAL_ARGUMENTS, &mut self.general_count),
            _ => (XMM_ARGUMENTS, &mut self.xmm_count),
        };
        if let Some(&unit) = units.get(*taken) {
            *taken += 1;
            self.arguments.push(ArgumentPlace::Register(holding(unit, ty)));
        } else {
            let bytes = if ty.is_vector() || ty.bytes() > 8 { 16 } else { 8 };
            self.add_to_stack(bytes, bytes);
        }
    }

    fn add_half_of_zmm(&mut self, ty: Type) {
        if let Some(place) = self.high_half.take() {
            self.arguments.push(place);
        } else if self.is_variadic || self.xmm_count == XMM_ARGUMENTS.len() {
            self.add_to_stack(64, 64);
            self.high_half = Some(ArgumentPlace::Stack(self.stack_bytes as u32 - 32));
        } else {
            self.arguments.push(ArgumentPlace::Register(holding(XMM[self.xmm_count], ty)));
            self.high_half = Some(ArgumentPlace::Register(holding(XMM[HIGH_HALVES + self.xmm_count], ty)));
            self.xmm_count += 1;
        }
    }

    /// The halves of an `i128` that is a whole argument go both in registers or both on the stack.
    fn add_pair(&mut self) {
        if let Some(units) = GENERAL_ARGUMENTS.get(self.general_count..self.general_count + 2) {
            self.general_count += 2;
            self.arguments.extend(units.iter().map(|unit| ArgumentPlace::Register(unit.view(8))));
        } else {
            self.add_to_stack(8, 16);
            self.add_to_stack(8, 8);
        }
    }

    fn add_to_stack(&mut self, bytes: u64, alignment: u64) {
        let offset = self.stack_bytes.next_multiple_of(alignment);
        self.arguments.push(ArgumentPlace::Stack(offset as u32));
        self.stack_bytes = offset + bytes.next_multiple_of(8);
    }
}

pub(super) fn holding(unit: Unit, ty: Type) -> Register {
    unit.view(class_of(ty).bytes)
}

/// Floats that find no xmm register go on the x87 stack, as `x86_fp80` does.
fn place_results(
    convention: CallingConvention,
    results: &[Parameter],
    has_zmm: bool,
) -> Option<SmallVec<[Register; 2]>> {
    let is_fast = matches!(convention, CallingConvention::FAST | CallingConvention::TAIL);
    let is_swift = convention == CallingConvention::SWIFT;
    let mut general = GENERAL_RESULTS.iter().take(if is_swift { 4 } else { 3 });
    let mut x87 = ST.into_iter();
    let mut xmm_count = 0;
    let mut is_high_half = true;
    let place = |result @ &Parameter { ty, .. }: &Parameter| {
        if has_zmm && is_half_of_zmm(result) {
            is_high_half = !is_high_half;
            if is_high_half {
                return Some(holding(XMM[HIGH_HALVES + xmm_count - 1], ty));
            }
        }
        let xmm_limit = match ty {
            _ if ty.is_integer() => return general.next().map(|&unit| holding(unit, ty)),
            _ if ty.is_vector() || is_swift && ty != Type::F80 => 4,
            Type::F16 => 3,
            Type::F32 | Type::F64 if is_fast => 3,
            Type::F80 => 0,
            _ => 2,
        };
        if xmm_count < xmm_limit {
            xmm_count += 1;
            return Some(holding(XMM[xmm_count - 1], ty));
        }
        if matches!(ty, Type::F32 | Type::F64 | Type::F80) { x87.next() } else { None }
    };
    results.iter().map(place).collect()
}

/// Stores the `units` that carry no named argument in their part of the save area, and returns the first's offset.
fn save_unnamed(
    function: &mut Function,
    live_in: Entity,
    convention: &Convention,
    units: &[Unit],
    ty: Type,
    (save_area, start): (Operand, i64),
) -> i64 {
    let is_named =
        |place: &&ArgumentPlace| matches!(place, ArgumentPlace::Register(register) if units.contains(&register.unit));
    let named = convention.arguments.iter().filter(is_named).count();
    let offset = |index: usize| start + index as i64 * i64::from(ty.bytes());
    let mut arrivals = function.instruction(live_in).clone();
    let mut builder = function.after(live_in);
    for (index, &unit) in units.iter().enumerate().skip(named) {
        let value = builder.new_value(ty);
        arrivals.push_result(Operand::Fixed(value, holding(unit, ty)));
        let address = Address::at(save_area.displaced(offset(index)).unwrap_or(save_area), 0);
        builder.store(ty, address, value.into(), ty.bytes().ilog2() as u8);
    }
    function.replace_equivalent(live_in, arrivals);
    offset(named)
}
