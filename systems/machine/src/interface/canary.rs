//! Reading and writing the stack protector's canary, which no pass may move or merge.

use clew_engine::generic::{Address, G_LOAD};
use clew_engine::{Builder, Flags, Instruction, Operand, Type};

/// Reads the canary where most C libraries keep it.
pub fn load_global_stack_guard(builder: &mut Builder, pointer: Type) -> Operand {
    let variable = Operand::symbol(builder.tables_mut().external("__stack_chk_guard"));
    volatile_load(builder, pointer, Address::at(variable, 0))
}

pub fn volatile_load(builder: &mut Builder, ty: Type, address: Address) -> Operand {
    let value = builder.new_value(ty).into();
    builder.emit(volatile(Instruction::new(G_LOAD, &[value], &address.operands()), ty));
    value
}

/// A naturally aligned, volatile access of that type.
pub fn volatile(mut access: Instruction, ty: Type) -> Instruction {
    access.alignment_log2 = ty.bytes().ilog2() as u8;
    access.with_type(ty).with_flags(Flags::VOLATILE)
}
