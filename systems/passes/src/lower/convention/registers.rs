//! Getting values into and out of the registers that a convention names.
//!
//! The allocator only puts a value in the low bytes of a register of its own class. Any other is reshaped: it
//! crosses to the other register file, a double is cut into two words, or two floats are joined into a double.

use clew_engine::generic::*;
use clew_engine::{Builder, Instruction, Operand, Register, Type, Unit, Value};
use clew_machine::shared::{arrival, word_register};
use clew_machine::{Subtarget, in_register};

/// An operand, its type, and the register that it goes to.
pub(super) type Outgoing = (Operand, Type, Register);

/// Adds each operand to `lowered` as fixed inputs.
pub(super) fn send(builder: &mut Builder, subtarget: &Subtarget, outgoing: &[Outgoing], lowered: &mut Instruction) {
    for &(operand, ty, register) in outgoing {
        let in_same_unit = |offset| outgoing.iter().find(|it| (it.2.unit, it.2.offset) == (register.unit, offset));
        if is_pair(ty, register) {
            for half in 0..2 {
                let word = match operand {
                    Operand::Immediate(bits) => i64::from((bits >> (32 * half)) as i32).into(),
                    _ => builder.convert(G_HALF, ty, Type::I32, &[operand, i64::from(half).into()]),
                };
                lowered.push_input(fixed(builder, word, Type::I32, word_register(register.unit, half)));
            }
        } else if register.offset != 0 {
            let halves = [in_same_unit(0), Some(&(operand, ty, register))].map(|half| match half {
                Some(&(operand, ty, register)) => in_file_of(builder, subtarget, operand, ty, register).0,
                None => in_register(builder, Operand::Undefined, Type::F32),
            });
            let joined = builder.convert(G_JOIN, Type::F32, Type::F64, &halves);
            lowered.push_input(fixed(builder, joined, Type::F64, register.unit.view(8)));
        } else if in_same_unit(4).is_none() {
            let (operand, ty) = in_file_of(builder, subtarget, operand, ty, register);
            lowered.push_input(fixed(builder, operand, ty, register));
        }
    }
}

/// Adds fixed results to `lowered` from which each value follows. The builder is just after `lowered`.
pub(super) fn receive(
    builder: &mut Builder,
    subtarget: &Subtarget,
    incoming: &[(Value, Register)],
    lowered: &mut Instruction,
) {
    let mut joined = smallvec::SmallVec::<[(Unit, Operand); 4]>::new();
    for &(value, register) in incoming {
        let ty = builder.type_of(value);
        let arrives_as = type_in_file(subtarget, ty, register);
        if is_pair(ty, register) {
            let words = [0, 1].map(|half| arrival(builder, Type::I32, word_register(register.unit, half), lowered));
            builder.emit(Instruction::new(G_JOIN, &[value.into()], &words).with_type(Type::I32));
            continue;
        }
        let arrived = if arrives_as == ty { value } else { builder.new_value(arrives_as) };
        if incoming.iter().any(|it| it.1.unit == register.unit && it.1.offset != 0) {
            let known = joined.iter().find(|it| it.0 == register.unit).map(|it| it.1);
            let both = known.unwrap_or_else(|| arrival(builder, Type::F64, register.unit.view(8), lowered));
            joined.push((register.unit, both));
            let inputs = [both, i64::from(register.offset / 4).into()];
            builder.emit(Instruction::new(G_HALF, &[arrived.into()], &inputs).with_type(Type::F64));
        } else {
            lowered.push_result(Operand::Fixed(arrived, register));
        }
        if arrived != value {
            builder.emit(Instruction::new(G_BITCAST, &[value.into()], &[arrived.into()]).with_type(arrives_as));
        }
    }
}

/// Whether a value takes the next register too.
pub(super) fn is_pair(ty: Type, register: Register) -> bool {
    ty == Type::F64 && register.bytes == 4
}

/// The type as which `register` holds a value of at most 32 bits.
fn type_in_file(subtarget: &Subtarget, ty: Type, register: Register) -> Type {
    match subtarget.target.register_class(ty) {
        Some(class) if class.units.contains(register.unit) => ty,
        // The allocator never sees such a register: selection deals with it.
        _ if !register.unit.is_tracked() => ty,
        _ if ty.is_integer() => Type::F32,
        _ => Type::I32,
    }
}

fn in_file_of(
    builder: &mut Builder,
    subtarget: &Subtarget,
    operand: Operand,
    ty: Type,
    register: Register,
) -> (Operand, Type) {
    let held = type_in_file(subtarget, ty, register);
    match operand {
        _ if held == ty => (operand, ty),
        Operand::Immediate(bits) if held.is_integer() => (i64::from(bits as i32).into(), held),
        Operand::Immediate(bits) => (i64::from(bits as u32).into(), held),
        _ => (builder.convert(G_BITCAST, if ty.is_integer() { Type::I32 } else { ty }, held, &[operand]), held),
    }
}

/// `operand` as an input that must be in `register`.
fn fixed(builder: &mut Builder, operand: Operand, ty: Type, register: Register) -> Operand {
    in_register(builder, operand, ty).value().map_or(Operand::None, |value| Operand::Fixed(value, register))
}
