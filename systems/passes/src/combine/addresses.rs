//! Address modes: each access absorbs as much of its address as the target accepts, and computes the rest first.

use bevy_ecs::prelude::Res;
use clew_engine::generic::*;
use clew_engine::{
    Block, Builder, EditInPlace, Entity, Flags, Function, Instruction, Operand, Type, Value, sign_extend,
};
use clew_machine::{Subtarget, in_register};

use super::arithmetic::multiply;
use super::{each_instruction, forward, is_single_use};

/// How many definitions deep one address looks.
const MAX_STEPS: usize = 4;
const MAX_PRODUCTS: usize = 4;
const MAX_SCALE_LOG2: u32 = 16;

/// Needs legal generic instructions. Leaves each load, store and `G_ADDRESS` with an address that the target accepts.
pub fn form_addresses(mut function: EditInPlace, subtarget: Res<Subtarget>) {
    let mut uses = vec![None; function.value_limit()];
    let mut products = Products::default();
    each_instruction(&mut function, |function, entity| {
        let instruction = function.instruction(entity);
        let access = match instruction.opcode {
            G_LOAD | G_SEXTLOAD | G_STORE => Some(instruction.ty),
            G_ADDRESS if instruction.ty == subtarget.pointer() => None,
            _ => return,
        };
        let original = Address::of(instruction);
        Mode { subtarget: &subtarget, access, entity }.form(function, original, &mut uses, &mut products);
    });
}

/// The indexes that have lately been multiplied in one block, since neighbouring accesses are to one element.
#[derive(Default)]
struct Products {
    block: Option<Block>,
    /// Each index and factor, with their product.
    known: Vec<(Operand, i64, Operand)>,
}

impl Products {
    /// The builder must be before `user`.
    fn of(
        &mut self,
        builder: &mut Builder,
        subtarget: &Subtarget,
        user: Entity,
        index: Operand,
        factor: i64,
    ) -> Operand {
        let block = Some(builder.block_of(user));
        if std::mem::replace(&mut self.block, block) != block || self.known.len() == MAX_PRODUCTS {
            self.known.clear();
        }
        if let Some(&(.., product)) = self.known.iter().find(|known| (known.0, known.1) == (index, factor)) {
            return product;
        }
        let product = scaled_field(builder, user, index, factor)
            .unwrap_or_else(|| multiply(builder, subtarget, subtarget.pointer(), index, factor));
        self.known.push((index, factor, product));
        product
    }
}

/// A bit field times a power of two, by shifting it less far down.
fn scaled_field(builder: &mut Builder, user: Entity, field: Operand, factor: i64) -> Option<Operand> {
    let (source, masking) = builder.producer(field).filter(|(_, masking)| masking.opcode == G_AND)?;
    let (ty, mask) = (masking.ty, masking.input(1).immediate()?.checked_mul(factor)?);
    let (_, shift) =
        builder.producer(masking.input(0)).filter(|(_, shift)| (shift.opcode, shift.ty) == (G_LSHR, ty))?;
    let (word, distance) = (shift.input(0), shift.input(1).immediate()? - i64::from(factor.trailing_zeros()));
    let fits =
        factor > 1 && factor.count_ones() == 1 && distance > 0 && mask > 0 && sign_extend(mask, ty.bits()) == mask;
    if !fits || !is_single_use(builder, masking.input(0)) || builder.block_of(source) != builder.block_of(user) {
        return None;
    }
    let shifted = builder.compute(G_LSHR, ty, &[word, distance.into()]);
    let result_type = builder.type_of(field.value()?);
    let product = builder.new_value(result_type).into();
    builder.emit(Instruction::new(G_AND, &[product], &[shifted, mask.into()]).with_type(ty));
    Some(product)
}

/// What the users of a computed address do with it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Uses {
    /// All of them can absorb it, and then it goes.
    OnlyAddressing,
    /// Likewise, but one adds an offset of its own.
    Displaced,
    /// A jump passes it on, most likely in place of its base, which shouldn't be kept alive beside it.
    Passed,
    Mixed,
}

impl Uses {
    fn of(function: &Function, value: Value) -> Self {
        let mut uses = Self::OnlyAddressing;
        for (user, input) in function.users(value) {
            let user = function.instruction(user);
            match user.opcode {
                G_BR => return Self::Passed,
                G_LOAD | G_SEXTLOAD | G_STORE | G_ADDRESS if input < 2 => {
                    if uses == Self::OnlyAddressing && Address::of(user).offset != 0 {
                        uses = Self::Displaced;
                    }
                }
                _ => uses = Self::Mixed,
            }
        }
        uses
    }

    /// A value that is newer than the cache was made for an address.
    fn cached(function: &Function, value: Value, cache: &mut [Option<Self>]) -> Self {
        match cache.get_mut(value.index()) {
            Some(known) => *known.get_or_insert_with(|| Self::of(function, value)),
            None => Self::OnlyAddressing,
        }
    }
}

/// The address of one instruction.
struct Mode<'subtarget> {
    subtarget: &'subtarget Subtarget,
    /// What it loads or stores; `None` if it only computes the address.
    access: Option<Type>,
    entity: Entity,
}

impl Mode<'_> {
    /// Gives the instruction its best address, or erases it if that is a plain operand. `uses` is a cache, by value.
    fn form(&self, function: &mut Function, original: Address, uses: &mut [Option<Uses>], products: &mut Products) {
        let mut address = self.grown(function, original, uses);
        if self.only_copies_base(address) && self.is_free(address.base) {
            return forward(function, self.entity, address.base);
        }
        if !self.accepts(address) {
            address = self.legalised(&mut function.before(self.entity), address, products);
        }
        if self.only_copies_base(address) && address.base.value().is_some() {
            forward(function, self.entity, address.base);
        } else if address != original {
            let results = usize::from(function.instruction(self.entity).opcode != G_STORE);
            function.rewrite_equivalent(self.entity, |operands| {
                operands[results..][..4].copy_from_slice(&address.operands());
            });
        }
    }

    /// The address with as many definitions folded in as are worth it.
    fn grown(&self, function: &Function, original: Address, uses: &mut [Option<Uses>]) -> Address {
        let mut address = self.normalised(original);
        for _ in 0..MAX_STEPS {
            let Some(larger) = self.absorb(function, address, uses) else { break };
            address = larger;
        }
        address
    }

    fn only_copies_base(&self, address: Address) -> bool {
        self.access.is_none() && !address.has_index() && address.offset == 0
    }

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
        if let Some(base) = address.base.displaced(address.offset)
            && self.is_free(address.base)
        {
            return Address { base, offset: 0, ..address };
        }
        address
    }

    /// The address with the definition of its base or index folded in, if that is legal and worth it.
    fn absorb(&self, function: &Function, address: Address, uses: &mut [Option<Uses>]) -> Option<Address> {
        let mut attempt = |operand: Operand, widen: fn(Address, &Instruction) -> Option<Address>| {
            let value = operand.value()?;
            let (definition, instruction) = function.producer(operand)?;
            if instruction.ty != self.subtarget.pointer() {
                return None;
            }
            let larger = self.normalised(widen(address, instruction)?);
            let needs_another_register = larger.has_index() && !address.has_index();
            let frequency = |entity| function.facts(function.block_of(entity)).frequency;
            let is_worth_it = match Uses::cached(function, value, uses) {
                Uses::Passed => false,
                _ if !needs_another_register => true,
                Uses::Mixed => false,
                // It stays for that user, and those that share a base may be paired.
                Uses::Displaced if !self.accepts(Address { offset: 1, ..larger }) => false,
                Uses::OnlyAddressing | Uses::Displaced => frequency(self.entity) <= 2.0 * frequency(definition),
            };
            // An index that must be multiplied anyway may as well be the one that its neighbours have.
            let keeps_scale = || larger.has_index() && larger.scale == address.scale && !self.accepts(address);
            let is_possible = || self.accepts(larger) || keeps_scale() && self.accepts(Address { scale: 1, ..larger });
            (is_worth_it && is_possible()).then_some(larger)
        };
        attempt(address.base, through_base).or_else(|| attempt(address.index, through_index))
    }

    /// Computes parts of the address beforehand until the target accepts what is left.
    fn legalised(&self, builder: &mut Builder, mut address: Address, products: &mut Products) -> Address {
        let pointer = self.subtarget.pointer();
        if address.has_index() {
            address.index = in_register(builder, address.index, pointer);
        }
        let keeps_base = matches!(address.base, Operand::Frame { .. }) && self.accepts(Address { scale: 1, ..address });
        if !keeps_base {
            address.base = in_register(builder, address.base, pointer);
        }
        if address.has_index() && !self.accepts(Address { offset: 0, ..address }) {
            address = self.with_smaller_scale(builder, address, products);
        }
        if address.has_index() && !self.accepts(address) {
            address = Address::at(self.base_plus_index(builder, address), address.offset);
        }
        if !self.accepts(address) {
            address = Address::at(builder.compute(G_ADD, pointer, &[address.base, address.offset.into()]), 0);
        }
        address
    }

    /// Keeps the largest part of the scale that the target accepts, and multiplies the index by the rest.
    fn with_smaller_scale(&self, builder: &mut Builder, address: Address, products: &mut Products) -> Address {
        let mut scales = (0..=address.scale.trailing_zeros().min(MAX_SCALE_LOG2)).rev().map(|shift| 1 << shift);
        let scale = scales.find(|&scale| self.accepts(Address { scale, offset: 0, ..address })).unwrap_or(1);
        let index = products.of(builder, self.subtarget, self.entity, address.index, address.scale / scale);
        Address { index, scale, ..address }
    }

    /// Computes the address without its offset.
    fn base_plus_index(&self, builder: &mut Builder, address: Address) -> Operand {
        let pointer = self.subtarget.pointer();
        let sum = Address { offset: 0, ..address };
        if self.subtarget.target.accepts_address(sum, None, self.subtarget) {
            return builder.compute(G_ADDRESS, pointer, &sum.operands());
        }
        let scaled = multiply(builder, self.subtarget, pointer, address.index, address.scale);
        builder.compute(G_ADD, pointer, &[address.base, scaled])
    }
}

/// The address with its base replaced by what `definition` computes it from.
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

/// The address with its index replaced by what `definition` computes it from.
fn through_index(address: Address, definition: &Instruction) -> Option<Address> {
    let index = definition.input(0).value()?.into();
    let constant = definition.input(1).immediate()?;
    match definition.opcode {
        G_OR if !definition.flags.contains(Flags::EXACT) => None,
        G_ADD | G_OR => Some(Address { index, ..address.plus(constant.wrapping_mul(address.scale)) }),
        G_SHL if (0..8).contains(&constant) => {
            Some(Address { index, scale: address.scale.checked_mul(1 << constant)?, ..address })
        }
        _ => None,
    }
}
