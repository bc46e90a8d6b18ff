//! Address modes: each access absorbs as much of its address as the target accepts, and computes the rest first.

use bevy_ecs::prelude::Res;
use clew_engine::generic::*;
use clew_engine::{Builder, EditInPlace, Entity, Function, Instruction, Operand, Type, Value, sign_extend};
use clew_machine::{Subtarget, in_register};

use super::arithmetic::multiply;
use super::{each_instruction, forward};

/// How many definitions deep one address looks.
const MAX_STEPS: usize = 4;

pub fn form_addresses(mut function: EditInPlace, subtarget: Res<Subtarget>) {
    let mut uses = vec![None; function.value_limit()];
    each_instruction(&mut function, |function, entity| {
        let instruction = function.instruction(entity);
        let access = match instruction.opcode {
            G_LOAD | G_SEXTLOAD | G_STORE => Some(instruction.ty),
            G_ADDRESS if instruction.ty == subtarget.pointer() => None,
            _ => return,
        };
        let original = Address::of(instruction);
        let mode = Mode { subtarget: &subtarget, access, entity };
        let mut address = mode.normalised(original);
        for _ in 0..MAX_STEPS {
            let Some(larger) = mode.absorb(function, address, &mut uses) else { break };
            address = larger;
        }
        if access.is_none() && !address.has_index() && address.offset == 0 && mode.is_free(address.base) {
            return forward(function, entity, address.base);
        }
        if !mode.accepts(address) {
            address = mode.legalised(&mut function.before(entity), address);
        }
        if access.is_none() && !address.has_index() && address.offset == 0 && address.base.value().is_some() {
            forward(function, entity, address.base);
        } else if address != original {
            let results = usize::from(function.instruction(entity).opcode != G_STORE);
            function
                .rewrite_equivalent(entity, |operands| operands[results..][..4].copy_from_slice(&address.operands()));
        }
    });
}

/// What the users of a computed address do with it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Uses {
    /// All of them can absorb it, and then it goes.
    OnlyAddressing,
    /// A jump passes it on, most likely in place of its base, which shouldn't be kept alive beside it.
    Passed,
    Mixed,
}

impl Uses {
    fn of(function: &Function, value: Value) -> Self {
        let mut uses = Self::OnlyAddressing;
        for (user, input) in function.users(value) {
            match function.instruction(user).opcode {
                G_BR => return Self::Passed,
                G_LOAD | G_SEXTLOAD | G_STORE | G_ADDRESS if input < 2 => {}
                _ => uses = Self::Mixed,
            }
        }
        uses
    }
}

/// The address of one instruction.
struct Mode<'it> {
    subtarget: &'it Subtarget,
    access: Option<Type>,
    entity: Entity,
}

impl Mode<'_> {
    fn accepts(&self, address: Address) -> bool {
        self.subtarget.target.accepts_address(address, self.access, self.subtarget)
    }

    /// Whether users are better off naming this base themselves than sharing a register that holds it.
    fn is_free(&self, base: Operand) -> bool {
        !matches!(base, Operand::Symbol { symbol, .. } if !self.subtarget.is_near(symbol))
    }

    /// Constants gathered into the offset, and that into a constant base.
    fn normalised(&self, mut address: Address) -> Address {
        if let Operand::Immediate(index) = address.index {
            address = Address::at(address.base, address.offset.wrapping_add(index.wrapping_mul(address.scale)));
        }
        if address.scale == 0 || !address.has_index() {
            address = Address::at(address.base, address.offset);
        }
        address.offset = sign_extend(address.offset, self.subtarget.pointer().bits());
        match address.base.displaced(address.offset).filter(|_| self.is_free(address.base)) {
            Some(base) => Address { base, offset: 0, ..address },
            None => address,
        }
    }

    /// The address with the definition of its base or index folded in, if that is legal and worth it.
    fn absorb(&self, function: &Function, address: Address, uses: &mut [Option<Uses>]) -> Option<Address> {
        let mut attempt = |operand: Operand, widen: fn(Address, &Instruction) -> Option<Address>| {
            let (definition, instruction) =
                function.producer(operand).filter(|it| it.1.ty == self.subtarget.pointer())?;
            let larger = self.normalised(widen(address, instruction)?);
            let value = operand.value()?;
            let uses = match uses.get_mut(value.index()) {
                Some(known) => *known.get_or_insert_with(|| Uses::of(function, value)),
                None => Uses::OnlyAddressing,
            };
            let frequency = |entity| function.facts(function.block_of(entity)).frequency;
            let needs_another_register = larger.has_index() && !address.has_index();
            let is_worth_it = match uses {
                Uses::Passed => false,
                _ if !needs_another_register => true,
                Uses::Mixed => false,
                Uses::OnlyAddressing => frequency(self.entity) <= 2.0 * frequency(definition),
            };
            (is_worth_it && self.accepts(larger)).then_some(larger)
        };
        let through_base = address.base.value().and_then(|_| attempt(address.base, through_base));
        through_base.or_else(|| address.index.value().and_then(|_| attempt(address.index, through_index)))
    }

    /// Computes parts of the address beforehand until the target accepts what is left.
    fn legalised(&self, builder: &mut Builder, mut address: Address) -> Address {
        let pointer = self.subtarget.pointer();
        if address.has_index() {
            address.index = in_register(builder, address.index, pointer);
        }
        let keeps_base = matches!(address.base, Operand::Frame { .. }) && self.accepts(Address { scale: 1, ..address });
        if !keeps_base {
            address.base = in_register(builder, address.base, pointer);
        }
        if address.has_index() && !self.accepts(Address { offset: 0, ..address }) {
            let shifts = (0..=address.scale.trailing_zeros().min(4)).rev();
            let scale =
                shifts.map(|shift| 1 << shift).find(|&scale| self.accepts(Address { scale, offset: 0, ..address }));
            let factor = address.scale / scale.unwrap_or(1);
            address.index = multiply(builder, self.subtarget, pointer, address.index, factor);
            address.scale = scale.unwrap_or(1);
        }
        if address.has_index() && !self.accepts(address) {
            let sum = Address { offset: 0, ..address };
            let base = match self.subtarget.target.accepts_address(sum, None, self.subtarget) {
                true => builder.compute(G_ADDRESS, pointer, &sum.operands()),
                false => {
                    let scaled = multiply(builder, self.subtarget, pointer, address.index, address.scale);
                    builder.compute(G_ADD, pointer, &[address.base, scaled])
                }
            };
            address = Address::at(base, address.offset);
        }
        if !self.accepts(address) {
            address = Address::at(builder.compute(G_ADD, pointer, &[address.base, address.offset.into()]), 0);
        }
        address
    }
}

fn through_base(address: Address, definition: &Instruction) -> Option<Address> {
    let inner = match (definition.opcode, definition.input(1)) {
        (G_ADDRESS, _) => Address::of(definition),
        (G_ADD, Operand::Immediate(offset)) => Address::at(definition.input(0), offset),
        (G_ADD, index @ Operand::Value(_)) => Address { index, ..Address::at(definition.input(0), 0) },
        _ => return None,
    };
    match (address.has_index(), inner.has_index()) {
        (true, true) => None,
        (true, false) => Some(Address { base: inner.base, ..address.plus(inner.offset) }),
        (false, _) => Some(inner.plus(address.offset)),
    }
}

fn through_index(address: Address, definition: &Instruction) -> Option<Address> {
    let (index, constant) = (definition.input(0).value()?.into(), definition.input(1).immediate()?);
    match definition.opcode {
        G_ADD => Some(Address { index, ..address.plus(constant.wrapping_mul(address.scale)) }),
        G_SHL if (0..8).contains(&constant) => {
            Some(Address { index, scale: address.scale.checked_mul(1 << constant)?, ..address })
        }
        _ => None,
    }
}
