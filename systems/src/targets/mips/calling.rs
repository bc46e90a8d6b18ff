//! The o32 convention. Arguments are laid out like a struct on the stack, whose first 16 bytes travel in registers
//! but keep their room.

use clew_engine::{Entity, Function, Parameter, Passing, Register, Signature, Type};
use smallvec::SmallVec;

use super::Mips;
use super::registers::*;
use crate::context::Context;
use crate::lower::lower_variadic_in_words;
use crate::targets::{ArgumentPlace, Calling, Convention, require_plain_c};

/// The room that every caller leaves for the argument registers.
pub(super) const HOME_BYTES: u64 = 16;
const FLOAT_ARGUMENTS: [Register; 2] = [double(6), double(7)];
const FLOAT_RESULTS: [Register; 2] = [double(0), double(1)];
const GENERAL_RESULTS: [Register; 4] = [general(2), general(3), general(4), general(5)];

impl Calling for Mips {
    fn convention(&self, signature: &Signature) -> Result<Convention, String> {
        require_plain_c(signature, &[])?;
        let (arguments, end) = place_arguments(signature);
        let convention = Convention::new(arguments, place_results(signature), end.max(HOME_BYTES), CALLEE_SAVED)?;
        Ok(Convention { struct_pointer_result: Some(FIRST_RESULT), ..convention })
    }

    fn lower_variadic(
        &self,
        function: &mut Function,
        _: &Context,
        live_in: Entity,
        (signature, _): (&Signature, &Convention),
        starts: &[Entity],
    ) {
        let (_, end) = place_arguments(signature);
        let registers = (register_at(end.min(HOME_BYTES)).unit, words_in_registers(end, HOME_BYTES));
        lower_variadic_in_words(function, live_in, registers, end as i32, starts);
    }
}

/// The place of each parameter, and the offset at which the last one ends.
fn place_arguments(signature: &Signature) -> (SmallVec<[ArgumentPlace; 8]>, u64) {
    let (mut places, mut end) = (SmallVec::new(), 0_u64);
    // Only floats that nothing else comes before go in floating-point registers.
    let mut floats = if signature.is_variadic { &[][..] } else { &FLOAT_ARGUMENTS }.iter();
    for parts in signature.parameters.chunk_by(|first, second| first.argument == second.argument) {
        end = end.next_multiple_of(1 << parts[0].alignment_log2.clamp(2, 3));
        for part in parts {
            if !is_scalar_float(part) {
                floats = [].iter();
            }
            let (bytes, alignment) = match part.passing {
                Passing::ByValue(bytes) => (u64::from(bytes).next_multiple_of(4), 4),
                _ if part.ty == Type::F64 => (8, 8),
                _ => (4, 4),
            };
            let start = end.next_multiple_of(alignment);
            end = start + bytes;
            places.push(match (floats.next(), words_in_registers(start, bytes)) {
                (Some(float), _) => ArgumentPlace::Register(float.unit.view(bytes as u8)),
                (_, 0) => ArgumentPlace::Stack(start as u32),
                (_, words) if matches!(part.passing, Passing::ByValue(_)) => {
                    ArgumentPlace::Split { first: register_at(start).unit, words, offset: start as i32 }
                }
                _ => ArgumentPlace::Register(register_at(start)),
            });
        }
    }
    (places, end)
}

fn place_results(signature: &Signature) -> Option<SmallVec<[Register; 2]>> {
    let (mut floats, mut words) = (FLOAT_RESULTS.into_iter(), GENERAL_RESULTS.into_iter());
    let place = |result: &Parameter| match result.ty.is_float() {
        true if is_scalar_float(result) => floats.next().map(|it| it.unit.view(result.ty.bytes() as u8)),
        true => None,
        false => words.next(),
    };
    signature.results.iter().map(place).collect()
}

fn is_scalar_float(part: &Parameter) -> bool {
    part.ty.is_float() && part.split_from.is_none()
}

fn register_at(offset: u64) -> Register {
    general(FIRST_ARGUMENT.unit.0 + (offset / 4) as u8)
}

fn words_in_registers(start: u64, bytes: u64) -> u8 {
    (HOME_BYTES.saturating_sub(start).min(bytes) / 4) as u8
}
