//! Which accesses may touch the same bytes.
//!
//! Two are apart if they are at different offsets from one address, in different objects, or of [`types`] that can't
//! alias. For whole blocks and loops, each access also falls in some of 64 [`Classes`].

mod types;

use clew_engine::generic::*;
use clew_engine::{Effects, Entity, Flags, FrameSlot, Function, GlobalId, Instruction, Operand, Symbol};
use clew_module::{Item, Module};
use types::{AccessType, AccessTypes};

/// How many address computations are looked through for the object that a pointer is in.
const MAX_DEPTH: usize = 6;

/// The low bits stand for types of memory that others can reach, and the high ones for private objects.
pub(crate) type Classes = u64;
const SHARED_CLASSES: usize = 56;
const ALL_SHARED: Classes = (1 << SHARED_CLASSES) - 1;

pub(crate) struct Memory<'module> {
    module: &'module Module,
    /// By slot: whether only this function's plain accesses reach it.
    is_private: Vec<bool>,
    types: AccessTypes<'module>,
}

/// The bytes that an instruction reads or writes.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub address: Address,
    /// `None` if the length isn't known.
    bytes: Option<u32>,
    object: Object,
    ty: Option<AccessType>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Object {
    Private(FrameSlot),
    Frame(FrameSlot),
    Variable(GlobalId),
    Constant(GlobalId),
    Unknown,
}

/// What an instruction may write.
#[derive(Clone, Copy)]
pub(crate) enum Write {
    Place(Place),
    Anywhere(Classes),
}

impl<'module> Memory<'module> {
    pub fn of(function: &Function, module: &'module Module) -> Self {
        Self { module, is_private: private_objects(function), types: AccessTypes::new(&module.metadata) }
    }

    /// That of a load or a store.
    pub fn place(&mut self, function: &Function, access: &Instruction) -> Place {
        let place = self.at(function, Address::of(access), Some(access.ty.bytes()));
        // Programs pun the types of their own variables, whatever the rules say.
        let is_typed = matches!(place.object, Object::Variable(_) | Object::Unknown);
        Place { ty: access.access_tag.filter(|_| is_typed).and_then(|tag| self.types.of_tag(tag)), ..place }
    }

    #[inline]
    pub fn write_of(&mut self, function: &Function, entity: Entity) -> Option<Write> {
        let effects = function.effects(entity);
        if !effects.intersects(Effects::CHANGES_MEMORY) || effects.contains(Effects::NO_CODE) {
            return None;
        }
        let instruction = function.instruction(entity);
        Some(match instruction.opcode {
            _ if effects.intersects(Effects::SIDE_EFFECT | Effects::CALL) => Write::Anywhere(ALL_SHARED),
            G_STORE => Write::Place(self.place(function, instruction)),
            G_MEMCPY | G_MEMMOVE | G_MEMSET => {
                let bytes = instruction.input(2).immediate().and_then(|length| u32::try_from(length).ok());
                Write::Place(self.at(function, Address::at(instruction.input(0), 0), bytes))
            }
            _ => Write::Anywhere(ALL_SHARED),
        })
    }

    pub fn may_change(&mut self, write: &Write, read: &Place) -> bool {
        let written = match write {
            Write::Place(written) => written,
            Write::Anywhere(classes) => return classes & read.classes() != 0,
        };
        if written.address == (Address { offset: written.address.offset, ..read.address }) {
            let ends_before = |first: &Place, second: &Place| {
                let distance = second.address.offset.saturating_sub(first.address.offset);
                first.bytes.is_some_and(|bytes| (i64::from(bytes)..1 << 30).contains(&distance))
            };
            return !ends_before(written, read) && !ends_before(read, written);
        }
        match (written.object, read.object) {
            (_, Object::Constant(_))
            | (Object::Private(_), Object::Unknown)
            | (Object::Unknown, Object::Private(_)) => false,
            (Object::Unknown, _) | (_, Object::Unknown) => match (written.ty, read.ty) {
                (Some(first), Some(second)) => self.types.may_alias(first, second),
                _ => true,
            },
            (first, second) => first == second,
        }
    }

    /// Whether a place can be read at any time without a fault.
    pub fn is_always_readable(&self, function: &Function, place: &Place) -> bool {
        let size = match place.address.base {
            Operand::Frame { slot, .. } => function.frame()[slot].size,
            Operand::Symbol { symbol: Symbol::Global(id), .. } => match self.module.global(id) {
                global if global.linkage == clew_module::Linkage::ExternalWeak || global.is_absolute => 0,
                clew_module::Global { item: Item::Variable(variable), .. } => variable.size,
                _ => 0,
            },
            _ => 0,
        };
        let end =
            u64::try_from(place.address.offset).ok().zip(place.bytes).map(|(start, bytes)| start + u64::from(bytes));
        !place.address.has_index() && end.is_some_and(|end| end <= size)
    }

    /// Gathers the constant offsets of an address, and finds its object.
    fn at(&self, function: &Function, mut address: Address, bytes: Option<u32>) -> Place {
        let mut root = address.base;
        for _ in 0..MAX_DEPTH {
            let Some(inner) = computed_address(function, root) else { break };
            if address.base == root && !address.has_index() {
                address = inner.plus(address.offset);
            } else if address.base == root && !inner.has_index() {
                address = Address { base: inner.base, ..address.plus(inner.offset) };
            }
            root = inner.base;
        }
        if let Operand::Frame { offset, .. } | Operand::Symbol { offset, .. } = &mut address.base {
            address.offset = address.offset.wrapping_add(std::mem::take(offset).into());
        }
        let object = match root {
            Operand::Frame { slot, .. } if self.is_private[slot.index()] => Object::Private(slot),
            Operand::Frame { slot, .. } => Object::Frame(slot),
            // One of no size may only mark a place, as a linker's symbols do.
            Operand::Symbol { symbol: Symbol::Global(id), .. } => match &self.module.global(id).item {
                Item::Variable(variable) if variable.is_constant => Object::Constant(id),
                Item::Variable(variable) if variable.size != 0 => Object::Variable(id),
                _ => Object::Unknown,
            },
            _ => Object::Unknown,
        };
        Place { address, bytes, object, ty: None }
    }
}

impl Place {
    pub fn classes(&self) -> Classes {
        match (self.object, self.ty) {
            (Object::Constant(_), _) => 0,
            (Object::Private(slot), _) => {
                1 << (SHARED_CLASSES + slot.index() % (Classes::BITS as usize - SHARED_CLASSES))
            }
            (_, Some(ty)) => 1 << (ty.class % SHARED_CLASSES),
            (_, None) => ALL_SHARED,
        }
    }
}

impl Write {
    pub fn classes(&self) -> Classes {
        match self {
            Self::Place(place) => place.classes(),
            Self::Anywhere(classes) => *classes,
        }
    }
}

#[inline]
fn computed_address(function: &Function, pointer: Operand) -> Option<Address> {
    let (_, instruction) = function.producer(pointer)?;
    (instruction.opcode == G_ADDRESS).then(|| Address::of(instruction))
}

fn private_objects(function: &Function) -> Vec<bool> {
    let mut is_private = vec![true; function.frame().objects.len()];
    if is_private.is_empty() {
        return is_private;
    }
    for instruction in function.all_instructions().map(|entity| function.instruction(entity)) {
        if instruction.flags.contains(Flags::RETURNS_TWICE) {
            is_private.fill(false);
        }
        for (input, operand) in instruction.inputs().iter().enumerate() {
            if let Operand::Frame { slot, .. } = *operand {
                is_private[slot.index()] = is_private[slot.index()] && only_accesses(function, instruction, input, 0);
            }
        }
    }
    is_private
}

/// Whether a pointer at that input goes no further than plain accesses whose object [`Memory::at`] will find.
fn only_accesses(function: &Function, instruction: &Instruction, input: usize, depth: usize) -> bool {
    match (instruction.opcode, input, instruction.value()) {
        _ if instruction.flags.contains(Flags::VOLATILE) => false,
        (G_LOAD | G_STORE | G_MEMSET | G_LIFETIME_START | G_LIFETIME_END, 0, _) | (G_MEMCPY | G_MEMMOVE, 0 | 1, _) => {
            true
        }
        // Folding may add a step.
        (G_ADDRESS, 0, Some(derived)) if depth + 2 < MAX_DEPTH => function
            .users(derived)
            .all(|(user, input)| only_accesses(function, function.instruction(user), input, depth + 1)),
        _ => false,
    }
}
