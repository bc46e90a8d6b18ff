//! States a value in terms of what is at hand: a location that holds it, what it was computed from, what was
//! computed from it, or the registers on entry.

use clew_engine::{Formula, Function, Step, UnitSet};
use clew_machine::Subtarget;
use clew_machine::compiled::Term;
use smallvec::SmallVec;

use super::events::{Digest, Held, Location, Locations, ValueId};
use super::machine::{Machine, Source};
use super::obstacle::{Obstacle, Outcome, Want};
use super::terms::{self, Terms};

/// How many values one description may look at.
const EFFORT: u32 = 24;
/// How many of the locations that hold a value are considered.
const MAX_HOLDERS: usize = 8;
const NO_LOCATION: u32 = u32::MAX;

/// What doesn't change during the walk.
#[derive(Clone, Copy)]
pub(super) struct Facts<'analysis, 'world> {
    pub function: &'analysis Function<'world>,
    pub subtarget: &'analysis Subtarget,
    pub digest: &'analysis Digest,
    pub machine: &'analysis Machine,
}

impl Facts<'_, '_> {
    /// Pushes a location as the place of a variable of `bits` bits.
    pub fn whole_location(&self, location: Location, bits: u32, terms: &mut Terms) {
        match location.unit() {
            Some(unit) => terms.push(Term::InRegister(self.register(unit, bits))),
            None => {
                self.slot_address(location, terms);
                terms.push(Term::InMemory);
            }
        }
    }

    fn slot_address(&self, location: Location, terms: &mut Terms) {
        let slot = self.digest.slots[location.index() - clew_engine::Unit::TRACKED];
        terms::frame_address(terms, self.function.frame(), self.subtarget, slot, 0);
    }

    /// Enough of a unit that `bits` fit.
    fn register(&self, unit: clew_engine::Unit, bits: u32) -> clew_engine::Register {
        self.subtarget.machine.registers.view(unit, bits.div_ceil(8).next_power_of_two().clamp(4, 16) as u8)
    }
}

/// What each location holds now, and for each value a list of the locations that hold it.
pub(super) struct Holdings {
    /// By location.
    held: Vec<Held>,
    /// By value: the head of its list.
    first_holders: Vec<u32>,
    /// By location: the next in its list.
    next_holders: Vec<u32>,
    /// The registers that hold anything.
    pub occupied: UnitSet,
}

impl Holdings {
    pub fn new(facts: Facts) -> Self {
        let count = facts.digest.location_count();
        Self {
            held: vec![Held::default(); count],
            first_holders: vec![NO_LOCATION; facts.machine.value_count()],
            next_holders: vec![NO_LOCATION; count],
            occupied: UnitSet::EMPTY,
        }
    }

    /// Newest first.
    fn holders(&self, value: ValueId) -> impl Iterator<Item = Location> {
        let some = |link: u32| (link != NO_LOCATION).then(|| Location::new(link as usize));
        std::iter::successors(some(self.first_holders[value.index()]), move |holder| {
            some(self.next_holders[holder.index()])
        })
    }
}

impl Locations for Holdings {
    #[inline]
    fn held(&self, location: Location) -> Held {
        self.held[location.index()]
    }

    #[inline]
    fn put(&mut self, location: Location, held: Held) {
        let index = location.index();
        let link = location.index() as u32;
        let old = std::mem::replace(&mut self.held[index], held).value;
        if let Some(unit) = location.unit() {
            self.occupied.remove(unit);
            self.occupied |= if held == Held::default() { UnitSet::EMPTY } else { UnitSet::single(unit) };
        }
        if old != ValueId::NONE {
            let before = self.holders(old).find(|holder| self.next_holders[holder.index()] == link);
            match before {
                Some(before) => self.next_holders[before.index()] = self.next_holders[index],
                None => self.first_holders[old.index()] = self.next_holders[index],
            }
        }
        self.next_holders[index] = match held.value {
            ValueId::NONE => NO_LOCATION,
            value => std::mem::replace(&mut self.first_holders[value.index()], link),
        };
    }
}

/// The locations that a description may read.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    pub registers: UnitSet,
    /// Private slots and the addresses of frame objects.
    pub has_frame: bool,
    /// False in inlined code. Asked for an entry value there, gdb evaluates the caller's description of it in the
    /// frame around the inlined one rather than in the caller's, and shows whatever that gives.
    pub has_entry_values: bool,
}

pub(super) struct Describer<'analysis, 'world> {
    pub facts: Facts<'analysis, 'world>,
    holdings: &'analysis Holdings,
    reach: Reach,
    allows_entry_values: bool,
    /// Whether the last attempt passed over an entry value.
    has_declined_entry_value: bool,
    effort: u32,
    /// The locations that the description reads.
    pub used: SmallVec<[Location; 4]>,
    /// The values that it would rather have found in a location.
    pub wanted: SmallVec<[ValueId; 4]>,
}

impl<'analysis, 'world> Describer<'analysis, 'world> {
    pub fn new(facts: Facts<'analysis, 'world>, holdings: &'analysis Holdings, reach: Reach) -> Self {
        Self {
            facts,
            holdings,
            reach,
            allows_entry_values: false,
            has_declined_entry_value: false,
            effort: 0,
            used: SmallVec::new(),
            wanted: SmallVec::new(),
        }
    }

    /// Pushes a number whose low `bits` are the source's. An entry value is the last resort, since a debugger can
    /// only have it if the caller describes the argument.
    pub fn number(&mut self, source: Source, bits: u32, terms: &mut Terms) -> Outcome {
        self.allows_entry_values = false;
        self.has_declined_entry_value = false;
        self.effort = EFFORT;
        let outcome = self.attempt(terms, |this, terms| this.source(source, bits, terms));
        if outcome.is_ok() || !self.has_declined_entry_value {
            return outcome;
        }
        self.allows_entry_values = true;
        self.effort = EFFORT;
        self.attempt(terms, |this, terms| this.source(source, bits, terms))
    }

    /// Pushes the outcome of a formula.
    pub fn formula(&mut self, formula: &Formula<Source>, terms: &mut Terms) -> Outcome {
        self.allows_entry_values = true;
        self.effort = EFFORT;
        self.attempt(terms, |this, terms| this.steps(formula, formula.bits.into(), terms))
    }

    /// Pushes a whole location whose low `bits` are the source's.
    pub fn location(&mut self, source: Source, bits: u32, terms: &mut Terms) -> Outcome {
        if let Source::Value(held) = source
            && !self.is_constant(held, bits)
        {
            if let Some(holder) = self.holder(held, bits) {
                self.facts.whole_location(holder, bits, terms);
                return Ok(());
            }
            if (65..=u32::from(held.bytes) * 8).contains(&bits) && !self.facts.machine.is_added(held.value) {
                return Err(not_at_hand(held, bits));
            }
        }
        self.number(source, bits, terms)?;
        terms.push(Term::IsValue);
        Ok(())
    }

    /// Leaves no trace if `describe` fails.
    fn attempt(&mut self, terms: &mut Terms, describe: impl FnOnce(&mut Self, &mut Terms) -> Outcome) -> Outcome {
        let mut own = Terms::new();
        let used = self.used.len();
        let outcome = describe(self, &mut own);
        match outcome {
            Ok(()) => terms.extend_from_slice(&own),
            Err(_) => self.used.truncate(used),
        }
        outcome
    }

    fn source(&mut self, source: Source, bits: u32, terms: &mut Terms) -> Outcome {
        let subtarget = self.facts.subtarget;
        match source {
            Source::Missing(obstacle) => return Err(obstacle),
            Source::Value(held) if bits > u32::from(held.known_bytes()) * 8 => return Err(Obstacle::TooNarrow),
            Source::Value(held) if bits <= 64 => return self.held(held, bits, terms),
            Source::Constant(value) if bits <= 64 => terms.push(Term::Constant(value)),
            Source::Value(_) | Source::Constant(_) | Source::Split(_) => return Err(Obstacle::TooWide),
            _ if bits > subtarget.pointer().bits() => return Err(Obstacle::TooNarrow),
            Source::Symbol(symbol, offset) => terms.push(Term::Address(symbol, offset)),
            Source::Frame(..) if !self.reach.has_frame => return Err(Obstacle::UnknownContents),
            Source::Frame(slot, offset) => {
                terms::frame_address(terms, self.facts.function.frame(), subtarget, slot, offset)
            }
        }
        Ok(())
    }

    /// Pushes a value from a location that holds it, or else in any of the other ways.
    fn held(&mut self, held: Held, bits: u32, terms: &mut Terms) -> Outcome {
        self.effort = self.effort.checked_sub(1).ok_or(Obstacle::TooLong)?;
        if !self.is_constant(held, bits)
            && let Some(holder) = self.holder(held, bits)
        {
            return self.contents(holder, bits, terms);
        }
        let own_bits = u32::from(held.bytes) * 8;
        if bits > own_bits {
            self.held(Held { is_zero_extended: false, ..held }, own_bits, terms)?;
            terms::extend(terms, false, own_bits, self.facts.subtarget);
            return Ok(());
        }
        let computed = match self.facts.machine.definition(held.value).filter(|formula| bits <= formula.bits.into()) {
            Some(formula) => self.attempt(terms, |this, terms| this.steps(formula, bits, terms)),
            None => Err(Obstacle::TooNarrow),
        };
        // A value that no instruction computes is missing because its inputs are.
        if computed.is_ok() || self.facts.machine.is_added(held.value) {
            return computed;
        }
        let found = self.recovered(held.value, bits, terms).or_else(|| self.entry_value(held.value, bits, terms));
        found.ok_or(not_at_hand(held, bits))
    }

    /// Pushes the low `bits` of what a formula computes.
    fn steps(&mut self, formula: &Formula<Source>, bits: u32, terms: &mut Terms) -> Outcome {
        let subtarget = self.facts.subtarget;
        if let Some(constant) = formula.evaluate() {
            terms.push(Term::Constant(constant));
            return Ok(());
        }
        // Where no step looks at high bits, the low bits of the outcome need only those of the inputs.
        use clew_engine::Operator::*;
        let is_modular = formula.steps.iter().all(|step| {
            matches!(
                step,
                Step::Input(..) | Step::Constant(_) | Step::Apply(Add | Subtract | Multiply | And | Or | Xor)
            )
        });
        for &step in &formula.steps {
            match step {
                _ if bits > subtarget.pointer().bits() => return Err(Obstacle::TooWide),
                Step::Input(_, needed) if !is_modular && u32::from(needed) > subtarget.pointer().bits() => {
                    return Err(Obstacle::TooWide);
                }
                Step::Input(source, needed) => {
                    self.source(source, if is_modular { bits.min(needed.into()) } else { needed.into() }, terms)?
                }
                Step::Constant(value) => terms.push(Term::Constant(value)),
                Step::Apply(operator) => terms::apply(terms, operator),
                Step::ZeroExtend(from) => terms::extend(terms, false, from.into(), subtarget),
                Step::SignExtend(from) => terms::extend(terms, true, from.into(), subtarget),
            }
        }
        Ok(())
    }

    /// Undoes an addition or extension whose result is in a location, as after `r = r + 4`.
    fn recovered(&mut self, value: ValueId, bits: u32, terms: &mut Terms) -> Option<()> {
        self.facts.machine.recoveries(value).iter().filter(|recovery| bits <= recovery.bits.into()).find_map(
            |recovery| {
                let derived = Held { value: recovery.from, bytes: bits.div_ceil(8) as u8, is_zero_extended: false };
                let holder = self.holder(derived, bits)?;
                self.contents(holder, bits, terms).ok()?;
                terms::add_constant(terms, recovery.offset.wrapping_neg());
                Some(())
            },
        )
    }

    /// Pushes the register that held `value` on entry, if it is an argument and that is allowed.
    fn entry_value(&mut self, value: ValueId, bits: u32, terms: &mut Terms) -> Option<()> {
        let registers = &self.facts.subtarget.machine.registers;
        if !self.reach.has_entry_values {
            return None;
        }
        let unit = Location::new(value.index() - 1).unit()?;
        let is_argument = !(registers.callee_saved & self.facts.function.frame().preserved).contains(unit)
            && unit != registers.stack_pointer.unit
            && registers.link.is_none_or(|link| link.unit != unit);
        self.has_declined_entry_value |= is_argument;
        if !is_argument || !self.allows_entry_values {
            return None;
        }
        terms.push(Term::EntryValue(self.facts.register(unit, bits)));
        Some(())
    }

    fn is_constant(&self, held: Held, bits: u32) -> bool {
        let is_enough = |formula: &Formula<Source>| bits.min(u32::from(held.bytes) * 8) <= formula.bits.into();
        let is_fixed = |formula: &Formula<Source>| matches!(formula.steps[..], [Step::Constant(_)]);
        bits <= 64
            && self.facts.machine.definition(held.value).is_some_and(|formula| is_fixed(formula) && is_enough(formula))
    }

    /// The location with that much of the value that is likely to keep it longest.
    fn holder(&mut self, wanted: Held, bits: u32) -> Option<Location> {
        let callee_saved = self.facts.subtarget.machine.registers.callee_saved;
        let serves = |holder: &Location| {
            let held = self.holdings.held(*holder);
            let is_extended_alike =
                wanted.is_zero_extended && held.is_zero_extended && wanted.bytes == held.bytes && bits <= 64;
            (bits <= u32::from(held.bytes.min(wanted.bytes)) * 8 || is_extended_alike)
                && holder.unit().map_or(self.reach.has_frame, |unit| self.reach.registers.contains(unit))
        };
        let rank = |holder: &Location| match holder.unit() {
            Some(unit) if callee_saved.contains(unit) => 2,
            None => 1,
            Some(_) => 0,
        };
        let best = self.holdings.holders(wanted.value).take(MAX_HOLDERS).filter(serves).max_by_key(rank);
        match best {
            Some(holder) => self.used.push(holder),
            None if !self.wanted.contains(&wanted.value) => self.wanted.push(wanted.value),
            None => {}
        }
        best
    }

    /// Pushes the number that is in a location.
    fn contents(&self, holder: Location, bits: u32, terms: &mut Terms) -> Outcome {
        match holder.unit() {
            Some(unit) => terms.push(Term::Register(self.facts.register(unit, bits))),
            None if bits > self.facts.subtarget.pointer().bits() => return Err(Obstacle::TooWide),
            None => {
                self.facts.slot_address(holder, terms);
                terms.push(Term::Load(bits.div_ceil(8).next_power_of_two() as u8));
            }
        }
        Ok(())
    }
}

fn not_at_hand(held: Held, bits: u32) -> Obstacle {
    Obstacle::NotAtHand(Want { value: held.value, bytes: bits.div_ceil(8) as u8 })
}
