//! Turns calls of intrinsics into generic instructions.

use clew_engine::generic::*;
use clew_engine::{
    Condition, Fault, Flags, Instruction, Opcode, Operand, Parameter, Signature, Symbol, Type, sign_extend,
};
use clew_module::types::{IrType, Shape};
use smallvec::{SmallVec, smallvec};

use super::brain_floats::working_type;
use super::calls::Call;
use super::intrinsic_table::{Intrinsic, Meaning};
use super::operands::defined;
use super::{Leaves, Translator, Typed};
use crate::Result;
use crate::accept::unsupported;

/// The checked operands of an intrinsic.
pub(super) struct Operands {
    pub inputs: SmallVec<[Operand; 8]>,
    /// The type of each argument; `Type::NONE` for an aggregate.
    pub types: SmallVec<[Type; 4]>,
    /// The type that the intrinsic is overloaded on, or else that of a pointer.
    pub main: Type,
    pub results: SmallVec<[Type; 2]>,
    /// What all of the pointers are known to be aligned to.
    pub alignment_log2: u8,
    /// The string in its first metadata argument.
    pub word: Option<Box<[u8]>>,
}

/// The longest `llvm.memcpy.inline` or `llvm.memset.inline`, each word of which takes instructions of its own.
const MAX_INLINE_BYTES: i64 = 1 << 12;

impl Operands {
    /// Each argument with its type, unless one is an aggregate.
    pub fn typed(&self) -> Option<Vec<(Type, Operand)>> {
        let is_flat = !self.types.contains(&Type::NONE);
        is_flat.then(|| self.types.iter().copied().zip(self.inputs.iter().copied()).collect())
    }
}

impl Translator<'_, '_> {
    pub(super) fn generic_intrinsic(&mut self, intrinsic: Intrinsic, name: &[u8], mut call: Call) -> Result<Typed> {
        if let Meaning::Debug(_) = intrinsic.meaning {
            return Err(Fault::input(call.position, "a debug intrinsic takes the operands of a debug record"));
        }
        if intrinsic.is_constrained || matches!(intrinsic.meaning, Meaning::NamedRegister) {
            call.parameters.retain(|parameter| parameter.0 != IrType::Metadata);
        }
        let result_type = call.result.0;
        let computes = intrinsic.types.contains('F') && call.parameters.len() == call.arguments.len();
        if computes && call.parameters.iter().any(|parameter| parameter.0.has_brain_lanes()) {
            for ((ty, _), argument) in call.parameters.iter_mut().zip(&mut call.arguments) {
                if let IrType::Brain(held) = *ty {
                    (*ty, *argument) = (working_type(*ty), self.brain_to_float(held, defined(*argument)));
                }
            }
            call.result.0 = working_type(result_type);
            let result = self.generic_intrinsic(intrinsic, name, call)?;
            return Ok(self.narrow_to_brain(result_type, result));
        }
        let Some(main) = self.match_types(intrinsic.types.as_bytes(), &call) else {
            return Err(Fault::input(
                call.position,
                format!("`{}` doesn't take or return these types", name.escape_ascii()),
            ));
        };
        if let (Meaning::Plain(G_TRAP | G_DEBUGTRAP, _), Some(handler)) =
            (intrinsic.meaning, call.attributes.function.trap_function.take())
        {
            return self.call_trap_function(&handler, call);
        }
        let pointers = call.parameters.iter().filter(|parameter| parameter.0.has_pointer_lanes());
        let operands = Operands {
            inputs: call.arguments.iter().copied().map(defined).collect(),
            types: call.parameters.iter().map(|parameter| parameter.0.held().unwrap_or(Type::NONE)).collect(),
            main,
            word: call.word.take(),
            alignment_log2: pointers.map(|(_, passed)| passed.pointee_alignment_log2.unwrap_or(0)).min().unwrap_or(0),
            results: self.leaf_types(call.result.0, call.position)?.into_iter().map(|leaf| leaf.0).collect(),
        };
        let refusal = || unsupported(call.position, format_args!("`{}` with these operands", name.escape_ascii()));
        let leaves = match intrinsic.is_constrained {
            true if result_type.has_brain_lanes() => None,
            true => self.constrained(intrinsic.meaning, &operands),
            false => self.expand(intrinsic.meaning, &operands),
        };
        let leaves = leaves.ok_or_else(refusal)?;
        if call.attributes.function.no_merge {
            self.pending.iter_mut().for_each(|instruction| instruction.flags |= Flags::NO_MERGE);
        }
        Ok(self.result(call.result.0, leaves))
    }

    /// Holds a call to [`Intrinsic::types`], and gives the type that it is overloaded on.
    fn match_types(&self, letters: &[u8], call: &Call) -> Option<Type> {
        let (result, letters) = (letters[0], &letters[2..]);
        let (letters, takes_more) = letters.strip_suffix(b"*").map_or((letters, false), |letters| (letters, true));
        if call.parameters.len() < letters.len() || call.parameters.len() > letters.len() && !takes_more {
            return None;
        }
        let arguments = || letters.iter().zip(&call.parameters).map(|(&letter, parameter)| (letter, parameter.0));
        let main =
            arguments().find(|(letter, _)| letter.is_ascii_uppercase()).map_or(self.types.pointer(), |(_, ty)| ty);
        let held = main.held()?;
        let is_pair = |ty, second| matches!(self.types.shape(ty), Some(Shape::Struct { fields, .. }) if *fields == [main, second]);
        let fits = |(letter, ty): (u8, IrType)| match letter {
            b'I' => ty == main && ty.has_integer_lanes(),
            b'F' => ty == main && ty.has_float_lanes(),
            b'P' => ty == main && ty.has_pointer_lanes(),
            b'T' => ty == main,
            b'l' => ty == main.lane() && held.is_vector(),
            b'b' => ty == IrType::Number(held.with_lane(Type::I1)),
            b'j' => ty.has_integer_lanes() && ty.held().is_some_and(|own| held.with_lane(own.lane()) == own),
            b'O' => is_pair(ty, IrType::Number(held.with_lane(Type::I1))),
            b'E' => is_pair(ty, IrType::Number(held.with_lane(Type::I32))),
            b'D' => is_pair(ty, main),
            b'i' | b'c' => matches!(ty, IrType::Number(number) if number.is_integer()),
            b'y' => ty == IrType::Number(Type::I8),
            b'p' => ty == self.types.pointer(),
            b'v' => ty == IrType::Void,
            _ => true,
        };
        let are_constant = || {
            letters
                .iter()
                .zip(&call.arguments)
                .all(|(&letter, argument)| letter != b'c' || argument.immediate().is_some())
        };
        (arguments().chain([(result, call.result.0)]).all(fits) && are_constant()).then_some(held)
    }

    /// `None` if Clew has no way to do it for these operands.
    pub(super) fn expand(&mut self, meaning: Meaning, operands: &Operands) -> Option<Leaves> {
        let Operands { inputs, types, main, results, .. } = operands;
        let (main, pointer, is_set) = (*main, self.pointer, |index: usize| inputs[index] != Operand::Immediate(0));
        let result = match meaning {
            Meaning::Hint | Meaning::Debug(_) => return Some(Leaves::new()),
            Meaning::Lifetime(opcode) => return Some(self.mark_lifetime(opcode, inputs)),
            Meaning::FakeUse => return Some(self.keep_alive(inputs)),
            Meaning::InlineBytes(opcode) => return self.inline_bytes(opcode, operands),
            Meaning::Lanes(operation) => return self.lane_intrinsic(operation, operands),
            Meaning::Masked(access) => return self.masked_access(access, operands),
            Meaning::Plain(opcode, count) => return self.plain_intrinsic(opcode, &inputs[..count], operands),
            Meaning::Bytes(_) | Meaning::Prefetch | Meaning::CopyVaList => {
                return Some(self.memory_intrinsic(meaning, operands));
            }
            Meaning::MathWithPointer(name) => return self.routine_with_pointer(name, inputs[0], results),
            Meaning::Procedure(name) => return Some(self.procedure(name, inputs)),
            Meaning::SineAndCosine => {
                return ["sin", "cos"].map(|name| self.routine(name, operands)).into_iter().collect();
            }
            Meaning::Math(name) => self.routine(name, operands)?,
            Meaning::Selector if self.subtarget.meets_optimiser => {
                self.selector(inputs[0])?;
                self.compute(G_SELECTOR, Type::I32, &inputs[..1])
            }
            Meaning::Selector => i64::from(self.selector(inputs[0])?).into(),
            Meaning::FirstArgument => inputs[0],
            Meaning::Expect => {
                self.expectations.extend(inputs[1].immediate().map(|likely| (inputs[0], likely)));
                inputs[0]
            }
            Meaning::Constant(bits) => bits.into(),
            Meaning::IsConstant => match inputs[..] {
                [Operand::Immediate(_)] => Operand::Immediate(-1),
                [source @ Operand::Value(value)] if self.subtarget.meets_optimiser => {
                    let (ty, answer) = (self.function.type_of(value), self.compute(G_IS_CONSTANT, Type::I1, &[source]));
                    self.newest().ty = ty;
                    answer
                }
                _ => Operand::Immediate(0),
            },
            Meaning::ObjectSize => Operand::Immediate(if is_set(1) { 0 } else { -1 }),
            Meaning::Count(opcode) => {
                let count = self.compute(opcode, main, &inputs[..1]);
                self.newest().flags.set(Flags::EXACT, is_set(1));
                count
            }
            Meaning::Reduce(opcode) => {
                let (&vector, start) = inputs.split_last()?;
                self.convert(G_REDUCE, main, main.lane(), &[&[vector, i64::from(opcode.0).into()], start].concat())
            }
            Meaning::PassingOverNan(opcode) => {
                let [left, right] = [(inputs[0], inputs[1]), (inputs[1], inputs[0])].map(|(own, other)| {
                    let is_nan =
                        self.convert(G_FCMP, main, main.with_lane(Type::I1), &[Condition::Unordered.into(), own, own]);
                    self.compute(G_SELECT, main, &[is_nan, other, own])
                });
                self.compute(opcode, main, &[left, right])
            }
            Meaning::LoadRelative => {
                let offset = self.resize(G_SEXT, types[1], pointer, inputs[1]);
                let entry = self.displaced_by(inputs[0], offset);
                let distance = self.compute(G_LOAD, Type::I32, &Address::at(entry, 0).operands());
                self.newest().alignment_log2 = 2;
                let distance = self.resize(G_SEXT, Type::I32, pointer, distance);
                self.displaced_by(inputs[0], distance)
            }
            Meaning::MaskPointer => {
                let mask = self.resize(G_ZEXT, types[1], main, inputs[1]);
                self.compute(G_AND, main, &[inputs[0], mask])
            }
            Meaning::Canonicalise => {
                let one = self.convert(G_UITOFP, main.with_lane(Type::I32), main, &[1.into()]);
                self.compute(G_FMUL, main, &[inputs[0], one])
            }
            Meaning::DynamicAreaOffset => {
                self.function.frame_mut().is_dynamic = true;
                let area = self.compute(G_DYN_STACKALLOC, pointer, &[0.into()]);
                let bottom = self.compute(G_STACKSAVE, pointer, &[]);
                let offset = self.compute(G_SUB, pointer, &[area, bottom]);
                self.resize(G_ZEXT, pointer, results[0], offset)
            }
            Meaning::Frame(opcode) => self.frame_at_level(opcode, inputs[0].immediate()?)?,
            Meaning::JumpBuffer { is_setting } => return self.jump_buffer(is_setting, operands),
            Meaning::Trampoline => return self.initialise_trampoline(*inputs.first_chunk()?),
            Meaning::NamedRegister => return self.named_register(operands),
            Meaning::Conversion(opcode) => self.constrained_conversion(opcode, operands)?,
            Meaning::Comparison { is_signalling } => self.constrained_comparison(is_signalling, operands)?,
        };
        Some(smallvec![result])
    }

    fn plain_intrinsic(&mut self, opcode: Opcode, inputs: &[Operand], operands: &Operands) -> Option<Leaves> {
        let (opcode, inputs) = match (opcode, inputs) {
            (G_BSWAP, _) if !operands.main.lane().bits().is_multiple_of(16) => return None,
            (G_SCMP | G_UCMP, _) if operands.results[0].lane() == Type::I1 => return None,
            (G_FSHL, [high, low, _]) if high == low => (G_ROTL, &inputs[1..]),
            (G_FSHR, [high, low, _]) if high == low => (G_ROTR, &inputs[1..]),
            unchanged => unchanged,
        };
        self.function.frame_mut().is_dynamic |= opcode == G_STACKRESTORE;
        let results: Leaves = operands.results.iter().map(|&ty| self.function.new_value(ty).into()).collect();
        self.pending.push(Instruction::new(opcode, &results, inputs).with_type(operands.main));
        Some(results)
    }

    pub(super) fn displaced_by(&mut self, base: Operand, distance: Operand) -> Operand {
        let address = match distance {
            Operand::Immediate(bytes) => Address::at(base, bytes),
            _ => Address { index: self.as_value(self.pointer, distance), ..Address::at(base, 0) },
        };
        self.settle(address, self.pointer)
    }

    fn memory_intrinsic(&mut self, meaning: Meaning, operands: &Operands) -> Leaves {
        let (inputs, pointer) = (&operands.inputs, self.pointer);
        match meaning {
            Meaning::Bytes(opcode) => {
                let length = self.resize(G_ZEXT, operands.types[2], pointer, inputs[2]);
                let instruction = self.effect(opcode, pointer, &[inputs[0], inputs[1], length]);
                instruction.flags.set(Flags::VOLATILE, inputs[3] != Operand::Immediate(0));
                instruction.alignment_log2 = operands.alignment_log2;
            }
            Meaning::CopyVaList => {
                let length = i64::from(self.subtarget.machine.va_list_bytes).into();
                self.effect(G_MEMCPY, pointer, &[inputs[0], inputs[1], length]).alignment_log2 =
                    pointer.bytes().ilog2() as u8;
            }
            // Only the data cache can be filled, and only with what the opcode can say.
            _ if matches!(
                inputs[1..],
                [Operand::Immediate(0..=1), Operand::Immediate(0..=3), Operand::Immediate(1)]
            ) =>
            {
                self.effect(G_PREFETCH, pointer, &inputs[..3]);
            }
            _ => {}
        }
        Leaves::new()
    }

    /// Splits a transfer into pieces that every target does without a call.
    fn inline_bytes(&mut self, opcode: Opcode, operands: &Operands) -> Option<Leaves> {
        let inputs = &operands.inputs;
        let length = inputs[2].immediate().filter(|length| (0..=MAX_INLINE_BYTES).contains(length))?;
        let flags = if inputs[3] == Operand::Immediate(0) { Flags::empty() } else { Flags::VOLATILE };
        let mut offset = 0;
        while offset < length {
            let bytes = 1 << (length - offset).min(self.pointer.bytes().into()).ilog2();
            let (ty, mut accesses) = (Type::integer(bytes as u32 * 8), SmallVec::<[usize; 2]>::new());
            let value = if opcode == G_MEMCPY {
                accesses.push(self.pending.len());
                self.compute(G_LOAD, ty, &Address::at(inputs[1], offset).operands())
            } else {
                let byte = self.resize(G_ZEXT, Type::I8, ty, inputs[1]);
                self.compute(G_MUL, ty, &[byte, sign_extend(0x0101_0101_0101_0101, ty.bits()).into()])
            };
            accesses.push(self.pending.len());
            self.effect(G_STORE, ty, &Address::at(inputs[0], offset).operands()).push_input(value);
            for access in accesses {
                self.pending[access].flags = flags;
                self.pending[access].alignment_log2 = operands.alignment_log2.min(offset.trailing_zeros() as u8);
            }
            offset += bytes;
        }
        Some(Leaves::new())
    }

    /// Calls a pure library routine on each lane. `half` goes through `float`.
    fn routine(&mut self, name: &str, operands: &Operands) -> Option<Operand> {
        let widened = |ty: Type| if ty.lane() == Type::F16 { ty.with_lane(Type::F32) } else { ty };
        let (ty, result_type) = (widened(operands.main), operands.results[0]);
        let mut inputs: Leaves = smallvec![Operand::symbol(self.routine_symbol(name, ty.lane())?)];
        for (&input, &from) in operands.inputs.iter().zip(&operands.types) {
            inputs.push(match from.lane() {
                Type::F16 => self.convert(G_FPEXT, from, ty, &[input]),
                Type::I32 => self.as_value(from, input),
                lane if lane.is_float() => input,
                _ => return None,
            });
        }
        let result = self.convert(G_MATH_ROUTINE, ty, widened(result_type), &inputs);
        Some(if result_type.lane() == Type::F16 { self.convert(G_FPTRUNC, ty, result_type, &[result]) } else { result })
    }

    /// Calls a routine that returns its second result through a pointer, on each lane. `half` goes through `float`.
    fn routine_with_pointer(&mut self, name: &str, source: Operand, results: &[Type]) -> Option<Leaves> {
        if results[0].is_vector() {
            let (mut firsts, mut seconds) = (Vec::new(), Vec::new());
            for index in 0..results[0].lanes() {
                let lane = self.lane(results[0], source, index);
                let outcome = self.routine_with_pointer(name, lane, &[results[0].lane(), results[1].lane()])?;
                firsts.push(outcome[0]);
                seconds.push(outcome[1]);
            }
            let first = self.compute(G_BUILD_VECTOR, results[0], &firsts);
            return Some(smallvec![first, self.compute(G_BUILD_VECTOR, results[1], &seconds)]);
        }
        if results[0] == Type::F16 {
            let second = if results[1] == Type::F16 { Type::F32 } else { results[1] };
            let source = self.convert(G_FPEXT, Type::F16, Type::F32, &[source]);
            let mut outcome = self.routine_with_pointer(name, source, &[Type::F32, second])?;
            for (value, _) in outcome.iter_mut().zip(results).filter(|(_, ty)| **ty == Type::F16) {
                *value = self.convert(G_FPTRUNC, Type::F32, Type::F16, &[*value]);
            }
            return Some(outcome);
        }
        let (ty, alignment_log2) = (results[0], Parameter::new(results[1], 0).alignment_log2);
        let (callee, slot) = (self.routine_symbol(name, ty)?, self.frame_object(1 << alignment_log2, alignment_log2));
        let parameters = smallvec![Parameter::new(ty, 0), Parameter::new(self.pointer, 1)];
        let signature = Signature { parameters, results: smallvec![Parameter::new(ty, 0)], ..Signature::default() };
        let signature = self.function.tables_mut().signature(signature);
        let first = self.convert(G_CALL, Type::NONE, ty, &[signature, Operand::symbol(callee), source, slot]);
        let second = self.compute(G_LOAD, results[1], &Address::at(slot, 0).operands());
        self.newest().alignment_log2 = alignment_log2;
        Some(smallvec![first, second])
    }

    pub(super) fn procedure(&mut self, name: &'static str, pointers: &[Operand]) -> Leaves {
        let parameters = (0..pointers.len() as u32).map(|index| Parameter::new(self.pointer, index)).collect();
        let tables = self.function.tables_mut();
        let (signature, callee) =
            (tables.signature(Signature { parameters, ..Signature::default() }), tables.external(name));
        self.effect(G_CALL, Type::NONE, &[&[signature, Operand::symbol(callee)], pointers].concat());
        Leaves::new()
    }

    fn routine_symbol(&mut self, name: &str, ty: Type) -> Option<Symbol> {
        let (suffix, mode) = match ty {
            Type::F32 => ("f", "sf"),
            Type::F64 => ("", "df"),
            Type::F80 if self.subtarget.machine.long_double == ty => ("l", "xf"),
            Type::F128 => (if self.subtarget.machine.long_double == ty { "l" } else { "f128" }, "tf"),
            _ => return None,
        };
        let name = if name == "powi" { format!("__powi{mode}2") } else { format!("{name}{suffix}") };
        Some(self.function.tables_mut().external(name))
    }
}
