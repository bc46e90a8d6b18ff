//! Starting a `va_list`, and arguments that arrive in 32-bit registers but must lie next to those on the stack.

use clew_engine::generic::Address;
use clew_engine::{Builder, Entity, FrameObjectKind, FrameSlot, Function, Instruction, Operand, Register, Type, Unit};

/// Lowers `starts` for a `va_list` that is a plain pointer. The unnamed arguments begin at `offset` from the CFA,
/// once the consecutive `registers`, given as the first and a count, are stored there.
pub fn lower_variadic_in_words(
    function: &mut Function,
    live_in: Entity,
    registers: (Unit, u8),
    offset: i32,
    starts: &[Entity],
) {
    let (_, count) = registers;
    let bytes = 4 * u64::from(count.max(1));
    let unnamed = function.frame_mut().add(FrameObjectKind::Incoming { offset }, bytes, 4);
    let mut arrivals = function.instruction(live_in).clone();
    store_words(&mut function.after(live_in), registers, unnamed, &mut arrivals);
    function.replace_equivalent(live_in, arrivals);
    start_lists(function, starts, &[(0, Type::I32, Operand::frame(unnamed))]);
}

/// Replaces each `G_VASTART` with stores of its list's fields, given by offset, type and value.
pub fn start_lists(function: &mut Function, starts: &[Entity], fields: &[(i64, Type, Operand)]) {
    for &start in starts {
        let list = function.instruction(start).input(0);
        for &(offset, ty, value) in fields {
            function.before(start).store(ty, Address::at(list, offset), value, 2);
        }
        function.erase(start);
    }
}

/// Adds consecutive registers to `live_in`, and stores them at the start of `slot`.
pub fn store_words(builder: &mut Builder, (first, count): (Unit, u8), slot: FrameSlot, live_in: &mut Instruction) {
    for index in 0..count {
        let word = arrival(builder, Type::I32, word_register(first, index), live_in);
        builder.store(Type::I32, Address::at(Operand::Frame { slot, offset: 4 * i32::from(index) }, 0), word, 2);
    }
}

/// A new value that `lowered` leaves in `register`.
pub fn arrival(builder: &mut Builder, ty: Type, register: Register, lowered: &mut Instruction) -> Operand {
    let value = builder.new_value(ty);
    lowered.push_result(Operand::Fixed(value, register));
    value.into()
}

/// The 32-bit register that many after `first`.
pub fn word_register(first: Unit, index: u8) -> Register {
    Unit(first.0 + index).view(4)
}
