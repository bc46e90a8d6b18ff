//! Numbers that are loaded or stored a byte at a time, as portable code does for a fixed order of bytes.

use clew_engine::generic::*;
use clew_engine::{Effects, Entity, Flags, Function, Instruction, Operand, Type};
use clew_machine::Subtarget;
use smallvec::SmallVec;

use super::{forward, is_single_use};

/// How far apart the accesses may be.
const MAX_DISTANCE: usize = 48;
/// A chain of `or`s over eight bytes is this deep, with the shift and the extension at its end.
const MAX_DEPTH: u32 = 10;

/// For each byte of a number, lowest first: the load that gave it and its place there, or `None` for zero.
type Origins = [Option<(Entity, u8)>; 8];

/// Replaces an `or` of neighbouring loads with one load.
pub(super) fn merge_loads(function: &mut Function, subtarget: &Subtarget, entity: Entity) -> Option<()> {
    let origins = origins_of_result(function, entity, 0)?;
    let bytes: SmallVec<[(Entity, u8); 8]> = origins.iter().map_while(|&origin| origin).collect();
    if origins[bytes.len()..].iter().any(Option::is_some) {
        return None;
    }
    let addresses = bytes
        .iter()
        .map(|&(load, byte)| address_of(function, subtarget.pointer(), function.instruction(load)).plus(byte.into()));
    let run = Run::of(&addresses.collect::<SmallVec<[Address; 8]>>(), subtarget)?;
    let mut unseen: SmallVec<[Entity; 8]> = bytes.iter().map(|&(load, _)| load).collect();
    for earlier in std::iter::successors(Some(entity), |&entity| function.previous(entity)).take(MAX_DISTANCE) {
        unseen.retain(|load| *load != earlier);
        if unseen.is_empty() || function.effects(earlier).intersects(Effects::CHANGES_MEMORY) {
            break;
        }
    }
    if !unseen.is_empty() {
        return None;
    }
    let own = function.instruction(entity).ty;
    let mut builder = function.before(entity);
    let number = if run.is_reversed {
        let loaded = builder.load(run.ty, run.start, 0);
        let reversed = builder.compute(G_BSWAP, run.ty, &[loaded]);
        if run.ty == own { reversed } else { builder.convert(G_ZEXT, run.ty, own, &[reversed]) }
    } else {
        builder.convert(G_LOAD, run.ty, own, &run.start.operands())
    };
    forward(function, entity, number);
    Some(())
}

fn origins_of(function: &Function, operand: Operand, depth: u32) -> Option<Origins> {
    if depth == MAX_DEPTH || !is_single_use(function, operand) {
        return None;
    }
    origins_of_result(function, function.producer(operand)?.0, depth + 1)
}

/// Bytes above an instruction's type are zeros or may be anything, so they count as zeros.
fn origins_of_result(function: &Function, entity: Entity, depth: u32) -> Option<Origins> {
    let instruction = function.instruction(entity);
    if !matches!(instruction.ty, Type::I8 | Type::I16 | Type::I32 | Type::I64) {
        return None;
    }
    let width = instruction.ty.bytes() as usize;
    let input = |index| origins_of(function, instruction.input(index), depth);
    let mut origins = match (instruction.opcode, instruction.input(1)) {
        (G_LOAD, _) if !instruction.flags.contains(Flags::VOLATILE) => {
            std::array::from_fn(|byte| Some((entity, byte as u8)))
        }
        (G_ZEXT, _) => input(0)?,
        (G_BSWAP, _) => {
            let mut origins = input(0)?;
            origins[..width].reverse();
            origins
        }
        (G_SHL, Operand::Immediate(amount @ 0..64)) if amount % 8 == 0 => {
            let lower = input(0)?;
            std::array::from_fn(|byte| lower[byte.checked_sub(amount as usize / 8)?])
        }
        (G_OR, _) => {
            let (right, left) = (input(1)?, input(0)?);
            if left.iter().zip(&right).any(|(left, right)| left.and(*right).is_some()) {
                return None;
            }
            std::array::from_fn(|byte| left[byte].or(right[byte]))
        }
        _ => return None,
    };
    origins[width..].fill(None);
    Some(origins)
}

/// Makes the last of the stores of the bytes of a number store them all.
pub(super) fn merge_stores(function: &mut Function, subtarget: &Subtarget, entity: Entity) -> Option<()> {
    let last = StoredByte::of(function, subtarget.pointer(), entity)?;
    let neighbours = |step: fn(&Function, Entity) -> Option<Entity>| {
        let function = &*function;
        let others = std::iter::successors(step(function, entity), move |&entity| step(function, entity));
        let with_effects =
            others.take(MAX_DISTANCE).filter(|&other| !(function.effects(other) - Effects::COMMUTATIVE).is_empty());
        with_effects.map_while(|other| {
            StoredByte::of(function, subtarget.pointer(), other).filter(|byte| byte.number == last.number)
        })
    };
    if neighbours(|function, entity| function.next(entity)).next().is_some() {
        return None;
    }
    let mut bytes: SmallVec<[StoredByte; 8]> =
        neighbours(|function, entity| function.previous(entity)).take(7).collect();
    bytes.push(last);
    bytes.sort_unstable_by_key(|byte| byte.place);
    let lowest = bytes[0].place;
    let run = Run::of(&bytes.iter().map(|byte| byte.address).collect::<SmallVec<[Address; 8]>>(), subtarget)?;
    // A debugger is told that a variable is in the frame from where its store was.
    if matches!(run.start.base, Operand::Frame { .. })
        || bytes.iter().zip(lowest..).any(|(byte, place)| byte.place != place)
    {
        return None;
    }
    let mut builder = function.before(entity);
    let mut number = last.number;
    if lowest != 0 {
        let ty = if lowest + i64::from(run.ty.bytes()) > 4 { Type::I64 } else { Type::I32 };
        number = builder.compute(G_LSHR, ty, &[number, (8 * lowest).into()]);
    }
    if run.is_reversed {
        number = builder.compute(G_BSWAP, run.ty, &[number]);
    }
    builder.store(run.ty, run.start, number, 0);
    bytes.iter().for_each(|byte| function.erase(byte.store));
    Some(())
}

#[derive(Clone, Copy)]
struct StoredByte {
    store: Entity,
    address: Address,
    number: Operand,
    /// In the number, counted from its lowest byte.
    place: i64,
}

impl StoredByte {
    fn of(function: &Function, pointer: Type, store: Entity) -> Option<Self> {
        let instruction = function.instruction(store);
        if instruction.opcode != G_STORE || instruction.ty != Type::I8 || instruction.flags.contains(Flags::VOLATILE) {
            return None;
        }
        let (mut number, mut place) = (instruction.input(4).value()?.into(), 0);
        for _ in 0..MAX_DEPTH {
            let Some((_, producer)) = function.producer(number) else { break };
            let own_place = match (producer.opcode, producer.input(1)) {
                (G_LSHR | G_ASHR, Operand::Immediate(amount @ 0..64)) if amount % 8 == 0 => place + amount / 8,
                (G_ZEXT | G_SEXT, _) => place,
                _ => break,
            };
            let is_within = producer.ty.is_integer() && 8 * own_place + 8 <= producer.ty.bits().into();
            if !is_within || producer.input(0).value().is_none() {
                break;
            }
            (number, place) = (producer.input(0), own_place);
        }
        Some(Self { store, address: address_of(function, pointer, instruction), number, place })
    }
}

/// Neighbouring bytes that one instruction can access.
struct Run {
    start: Address,
    ty: Type,
    /// Whether the highest byte of the number comes first.
    is_reversed: bool,
}

impl Run {
    /// `addresses` are those of a number's bytes, lowest first.
    fn of(addresses: &[Address], subtarget: &Subtarget) -> Option<Self> {
        let ty = Type::integer(8 * addresses.len() as u32);
        if !matches!(addresses.len(), 2 | 4 | 8) || !subtarget.fits(ty) || !subtarget.machine.allows_unaligned_access {
            return None;
        }
        let steps_by = |step: i64| addresses.windows(2).all(|pair| pair[0].plus(step) == pair[1]);
        if steps_by(1) {
            return Some(Self { start: addresses[0], ty, is_reversed: false });
        }
        let can_reverse = steps_by(-1) && subtarget.target.supports(G_BSWAP, ty, ty, subtarget);
        can_reverse.then(|| Self { start: addresses[addresses.len() - 1], ty, is_reversed: true })
    }
}

/// Where an access goes, with as much as possible in its offset, so that neighbours differ in nothing else.
fn address_of(function: &Function, pointer: Type, access: &Instruction) -> Address {
    let mut address = Address::of(access);
    for _ in 0..MAX_DEPTH {
        match address.base {
            Operand::Symbol { offset, .. } | Operand::Frame { offset, .. } => {
                let Some(base) = address.base.displaced(-i64::from(offset)) else { break };
                return Address { base, ..address.plus(offset.into()) };
            }
            base => match function.producer(base) {
                Some((_, inner)) if inner.opcode == G_ADDRESS && !address.has_index() && inner.ty == pointer => {
                    address = Address::of(inner).plus(address.offset);
                }
                _ => break,
            },
        }
    }
    address
}
