//! The conventions of Windows, of GHC and of interrupts.

use clew_engine::generic::Address;
use clew_engine::{
    Entity, FrameObjectKind, Function, Operand, Parameter, Passing, Register, Signature, Type, Unit, UnitSet,
};
use clew_machine::shared::start_lists;
use clew_machine::{ArgumentPlace, Convention, Subtarget};
use smallvec::SmallVec;

use super::calling::holding;
use super::registers::*;

const WORD: u32 = 8;
/// Each argument has a word on the stack, and the first four a register besides.
const WINDOWS_ARGUMENTS: [Unit; 4] = [RCX, RDX, R8, R9];
const GHC_ARGUMENTS: [Unit; 10] = [R13, RBP, R12, RBX, R14, RSI, RDI, R8, R9, R15];

type Results = Option<SmallVec<[Register; 2]>>;

pub(super) fn of_windows(signature: &Signature, results: Results) -> Result<Convention, String> {
    let place = |(parameter, position): (&Parameter, u32)| {
        let ty = parameter.ty;
        if ty.bytes() > WORD
            || !matches!(
                parameter.passing,
                Passing::Plain | Passing::ZeroExtended | Passing::SignExtended | Passing::StructReturn
            )
        {
            return Err(format!("this argument of type `{ty}` in the calling convention win64cc"));
        }
        Ok(match WINDOWS_ARGUMENTS.get(position as usize) {
            None => ArgumentPlace::Stack(position * WORD),
            Some(unit) if ty.is_integer() || parameter.is_unnamed => {
                ArgumentPlace::Register(unit.view(ty.bytes().next_power_of_two().max(4) as u8))
            }
            Some(_) => ArgumentPlace::Register(holding(XMM[position as usize], ty)),
        })
    };
    let arguments: SmallVec<_> = signature.parameters.iter().zip(0..).map(place).collect::<Result<_, _>>()?;
    let stack_bytes = arguments.len().max(WINDOWS_ARGUMENTS.len()) as u64 * u64::from(WORD);
    let preserved = CALLEE_SAVED | UnitSet::of(&[RSI, RDI]) | UnitSet::of(&XMM[6..]);
    Ok(Convention {
        struct_pointer_result: Some(RAX.view(8)),
        ..Convention::new(arguments, results, stack_bytes, preserved)?
    })
}

/// The unnamed registers go to their words, so that a `va_list` is one pointer.
pub(super) fn lower_windows_variadic(function: &mut Function, live_in: Entity, named: usize, starts: &[Entity]) {
    let bytes = WINDOWS_ARGUMENTS.len().saturating_sub(named).max(1) as u32 * WORD;
    let kind = FrameObjectKind::Incoming { offset: (named as u32 * WORD) as i32 };
    let slot = function.frame_mut().add(kind, bytes.into(), WORD);
    let mut arrivals = function.instruction(live_in).clone();
    let mut builder = function.after(live_in);
    for (unit, index) in WINDOWS_ARGUMENTS.iter().skip(named).zip(0..) {
        let value = builder.new_value(Type::I64);
        arrivals.push_result(Operand::Fixed(value, unit.view(8)));
        builder.store(Type::I64, Address::at(Operand::Frame { slot, offset: index * WORD as i32 }, 0), value.into(), 3);
    }
    function.replace_equivalent(live_in, arrivals);
    start_lists(function, starts, &[(0, Type::I64, Operand::frame(slot))]);
}

/// Every argument is in a register, and nothing is preserved.
pub(super) fn of_ghc(signature: &Signature, results: Results) -> Result<Convention, String> {
    Convention::in_listed_registers(signature, [&GHC_ARGUMENTS, &XMM[1..7]], results, UnitSet::EMPTY, holding)
}

/// The processor's frame starts where a return address would be, unless an error code is there.
pub(super) fn of_interrupt(signature: &Signature, subtarget: &Subtarget) -> Result<Convention, String> {
    if subtarget.vector_bytes > 16 {
        return Err("an interrupt handler that may use `ymm` registers".into());
    }
    let top = ArgumentPlace::Split { first: RAX, words: 0, offset: -(WORD as i32) };
    let is_frame = |parameter: &Parameter| matches!(parameter.passing, Passing::ByValue(_));
    let arguments: &[ArgumentPlace] = match (&signature.parameters[..], &signature.results[..]) {
        ([frame], []) if is_frame(frame) => &[top],
        ([frame, code], []) if is_frame(frame) && code.ty == Type::I64 => &[ArgumentPlace::Stack(0), top],
        _ => return Err("an interrupt handler with this signature".into()),
    };
    Convention::new(arguments.into(), Some(SmallVec::new()), 0, general_class(8).units | xmm_class(16).units)
}
