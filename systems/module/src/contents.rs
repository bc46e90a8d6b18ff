//! What loads from constant variables read.

use clew_engine::generic::Address;
use clew_engine::{Operand, Symbol, Type, sign_extend};

use crate::{Data, Item, Module};

impl Module {
    /// What a load of that type reads, if its address is in a constant whose contents are known.
    pub fn constant_at(&self, address: Address, ty: Type) -> Option<Operand> {
        let Operand::Symbol { symbol: Symbol::Global(id), offset, .. } = address.base else { return None };
        let global = self.global(id);
        let Item::Variable(variable) = &global.item else { return None };
        let start = u64::try_from(address.offset.checked_add(offset.into())?).ok()?;
        let is_scalar = matches!(ty, Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::F32 | Type::F64);
        let is_within = !address.has_index() && start + u64::from(ty.bytes()) <= variable.size;
        if !variable.is_constant || !is_scalar || !is_within || !self.is_authoritative(global) {
            return None;
        }
        read(self, variable.initial.as_ref()?, start, ty)
    }
}

fn read(module: &Module, data: &Data, start: u64, ty: Type) -> Option<Operand> {
    let end = start + u64::from(ty.bytes());
    let next =
        data.pointers.get(data.pointers.partition_point(|pointer| pointer.offset + u64::from(pointer.bytes) <= start));
    if let Some(pointer) = next.filter(|pointer| pointer.offset < end) {
        let Symbol::Global(id) = pointer.target else { return None };
        let is_whole = pointer.offset == start && u32::from(pointer.bytes) == ty.bytes() && ty == module.layout.pointer;
        let is_plain = pointer.base.is_none() && module.global(id).thread_local.is_none();
        return Operand::symbol(pointer.target).displaced(pointer.addend).filter(|_| is_whole && is_plain);
    }
    let byte_at = |offset: u64| {
        let (run_start, run) = data.runs[..data.runs.partition_point(|run| run.0 <= offset)].last()?;
        run.get((offset - run_start) as usize).copied()
    };
    let bits = (start..end).rev().fold(0, |number, offset| number << 8 | i64::from(byte_at(offset).unwrap_or(0)));
    Some(Operand::Immediate(sign_extend(bits, ty.bits())))
}
