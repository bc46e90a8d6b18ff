//! Getting values into and out of the registers that a convention names.
//!
//! The allocator only puts a value in the low bytes of a register of its own class. Any other is reshaped: it
//! crosses to the other register file, a double is cut into two words, or two floats are joined into a double.

use clew_engine::generic::*;
use clew_engine::{Builder, Instruction, Operand, Register, Type, Unit, Value};
use clew_machine::shared::{arrival, word_register};
use clew_machine::{Subtarget, in_register};

/// An operand and the register that it goes to.
#[derive(Clone, Copy)]
pub(super) struct Outgoing {
    pub operand: Operand,
    pub ty: Type,
    pub register: Register,
}

/// Adds each operand to `lowered` as fixed inputs.
pub(super) fn send(builder: &mut Builder, subtarget: &Subtarget, outgoing: &[Outgoing], lowered: &mut Instruction) {
    for &own in outgoing {
        let Outgoing { operand, ty, register } = own;
        let in_same_unit = |offset| {
            outgoing
                .iter()
                .copied()
                .find(|other| other.register.unit == register.unit && other.register.offset == offset)
        };
        if is_pair(ty, register) {
            for half in 0..2 {
                let word = match operand {
                    Operand::Immediate(bits) => i64::from((bits >> (32 * half)) as i32).into(),
                    _ => builder.convert(G_HALF, ty, Type::I32, &[operand, i64::from(half).into()]),
                };
                lowered.push_input(fixed(builder, word, Type::I32, word_register(register.unit, half)));
            }
        } else if register.offset != 0 {
            // An upper half takes the lower one with it.
            let lower = match in_same_unit(0) {
                Some(lower) => in_file_of(builder, subtarget, lower).operand,
                None => in_register(builder, Operand::Undefined, Type::F32),
            };
            let upper = in_file_of(builder, subtarget, own).operand;
            let joined = builder.convert(G_JOIN, Type::F32, Type::F64, &[lower, upper]);
            lowered.push_input(fixed(builder, joined, Type::F64, register.unit.view(8)));
        } else if in_same_unit(4).is_none() {
            let held = in_file_of(builder, subtarget, own);
            lowered.push_input(fixed(builder, held.operand, held.ty, register));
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
    // The doubles that arrive for registers whose halves hold two values.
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
        if incoming.iter().any(|(_, other)| other.unit == register.unit && other.offset != 0) {
            let known = joined.iter().find(|&&(unit, _)| unit == register.unit).map(|&(_, both)| both);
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
        _ if register.bytes == 8 && ty.bytes() == 8 => Type::I64,
        _ => Type::I32,
    }
}

/// The same bits, as a type that the register's file holds.
fn in_file_of(builder: &mut Builder, subtarget: &Subtarget, outgoing: Outgoing) -> Outgoing {
    let Outgoing { operand, ty, register } = outgoing;
    let held = type_in_file(subtarget, ty, register);
    let operand = match operand {
        _ if held == ty => operand,
        Operand::Immediate(_) if held == Type::I64 => operand,
        Operand::Immediate(bits) if held.is_integer() => i64::from(bits as i32).into(),
        Operand::Immediate(bits) => i64::from(bits as u32).into(),
        _ => builder.convert(G_BITCAST, if ty.is_integer() { Type::I32 } else { ty }, held, &[operand]),
    };
    Outgoing { operand, ty: held, register }
}

/// `operand` as an input that must be in `register`.
fn fixed(builder: &mut Builder, operand: Operand, ty: Type, register: Register) -> Operand {
    in_register(builder, operand, ty).value().map_or(Operand::None, |value| Operand::Fixed(value, register))
}
