//! The pointers that a moving collector may change during a `gc.statepoint`.
//!
//! Each is stored to a frame object before the call, and `gc.relocate` loads it from there, on either edge of an
//! `invoke`. The object depends only on the pointer's place in the `"gc-live"` bundle, so all statepoints share a few.
//! Which pointer is whose base is known once every `gc.relocate` is read.

use clew_engine::generic::{Address, G_LOAD, G_STORE};
use clew_engine::{Block, Entity, Fault, Operand, Recorded, TextOffset, Type, ValueKind};
use clew_module::types::IrType;
use rustc_hash::{FxHashMap, FxHashSet};

use super::bundles::{Bundled, Bundles};
use super::calls::Call;
use super::locals::LocalId;
use super::operands::defined;
use super::statepoints::Entries;
use super::{Translator, Typed};
use crate::Result;

#[derive(Default)]
pub(super) struct Collector {
    /// By place in the bundle, and type.
    homes: FxHashMap<(usize, Type), Operand>,
    /// The statepoint being read, and its token.
    unplaced: Option<(Pointers, Option<LocalId>)>,
    statepoints: Vec<(Entity, Pointers, Option<LocalId>)>,
    relocations: Vec<Relocation>,
}

/// What one statepoint keeps alive.
pub(super) struct Pointers {
    live: Vec<Bundled>,
    /// Those of `live` that are deopt values, which must move though no `gc.relocate` names them.
    in_state: Vec<usize>,
}

struct Relocation {
    token: LocalId,
    base: usize,
    derived: usize,
    ty: Type,
    position: TextOffset,
}

/// What a relocation's token is the result of.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Origin {
    Statepoint(LocalId),
    LandingPad(Block),
}

impl Collector {
    pub fn begin_statepoint(&mut self, pointers: Pointers) {
        self.unplaced = Some((pointers, None));
    }

    /// Notes the result of the statement being read, if that is a `gc.statepoint`.
    #[inline]
    pub fn name_statepoint(&mut self, local: LocalId) {
        if let Some((_, token)) = &mut self.unplaced {
            *token = Some(local);
        }
    }

    /// Likewise its call.
    pub fn place_statepoint(&mut self, call: Entity) {
        self.statepoints.extend(self.unplaced.take().map(|(pointers, token)| (call, pointers, token)));
    }
}

impl Translator<'_, '_> {
    /// Gives the entries for the deopt values, of which the managed ones are where the collector updates them.
    pub(super) fn store_managed_pointers(&mut self, bundles: Bundles) -> (Entries, Pointers) {
        let (mut live, mut in_state) = (bundles.live.unwrap_or_default(), Vec::new());
        let mut places: FxHashMap<Operand, usize> = live.iter().map(|value| value.operand).zip(0..).collect();
        let mut entries = Entries::new();
        for value in bundles.deopt.unwrap_or_default() {
            if value.operand.value().is_none() || value.kind != ValueKind::Managed {
                entries.push(value.entry());
                continue;
            }
            let place = *places.entry(value.operand).or_insert(live.len());
            live.extend((place == live.len()).then_some(value));
            in_state.push(place);
            entries.push(self.stored(place, live[place]));
        }
        for (place, value) in live.iter().enumerate() {
            let address = Address::at(self.home(place, value.ty), 0).operands();
            self.effect(G_STORE, value.ty, &address).push_input(defined(value.operand));
            self.newest().alignment_log2 = self.pointer.bytes().ilog2() as u8;
        }
        (entries, Pointers { live, in_state })
    }

    /// The entry that names the home of the pointer at a place of the `"gc-live"` bundle.
    fn stored(&mut self, place: usize, Bundled { ty, kind, .. }: Bundled) -> (Recorded, Operand) {
        (Recorded { ty, kind, is_stored: true }, self.home(place, ty))
    }

    fn home(&mut self, place: usize, ty: Type) -> Operand {
        let known = self.collector.homes.get(&(place, ty)).copied();
        let home = known.unwrap_or_else(|| self.frame_object(ty.bytes().into(), self.pointer.bytes().ilog2() as u8));
        self.collector.homes.insert((place, ty), home);
        home
    }

    pub(super) fn gc_relocate(&mut self, call: Call) -> Result<Typed> {
        let IrType::Pointer(ty) = call.result.0 else {
            return Err(self.types.mismatch(call.result.0, "a pointer", call.position));
        };
        let (Some((token, position)), &[Operand::Immediate(base), Operand::Immediate(derived)]) =
            (call.token, &call.arguments[..])
        else {
            return Err(Fault::input(
                call.position,
                "`gc.relocate` takes a statepoint's token and two constant places",
            ));
        };
        let [base, derived] = [base, derived].map(|place| usize::try_from(place).unwrap_or(usize::MAX));
        self.collector.relocations.push(Relocation { token, base, derived, ty, position });
        let address = Address::at(self.home(derived, ty), 0).operands();
        let moved = self.compute(G_LOAD, ty, &address);
        self.newest().alignment_log2 = self.pointer.bytes().ilog2() as u8;
        Ok(self.scalar(call.result.0, moved))
    }

    /// Ends the record of each `gc.statepoint` with its pairs of base and derived pointer, then its frame objects.
    pub(super) fn record_relocations(&mut self) -> Result<()> {
        let statepoints = std::mem::take(&mut self.collector.statepoints);
        let tokens: FxHashSet<LocalId> = statepoints.iter().filter_map(|&(_, _, token)| token).collect();
        let mut relocations = FxHashMap::<Origin, Vec<Relocation>>::default();
        for relocation in std::mem::take(&mut self.collector.relocations) {
            let token = &self.locals[relocation.token];
            let origin = match token.block.filter(|block| self.control.pads.contains_key(block)) {
                _ if tokens.contains(&relocation.token) => Origin::Statepoint(relocation.token),
                Some(pad) if token.ty == IrType::Token => Origin::LandingPad(pad),
                _ => return Err(self.locals.fault(relocation.token, relocation.position, "is no statepoint's token")),
            };
            relocations.entry(origin).or_default().push(relocation);
        }
        for (call, pointers, token) in statepoints {
            let origins = [token.map(Origin::Statepoint), self.unwinds_to(call).map(Origin::LandingPad)];
            let own = origins.iter().flatten().filter_map(|origin| relocations.get(origin)).flatten();
            let pairs = pointers.pairs(own)?;
            let mut entries: Entries = pairs.into_iter().map(|at| self.stored(at, pointers.live[at])).collect();
            let objects = pointers.live.iter().filter(|value| matches!(value.operand, Operand::Frame { .. }));
            entries.extend(objects.map(Bundled::entry));
            self.extend_record(call, entries);
        }
        Ok(())
    }

    /// The block of the IR that a call unwinds to.
    fn unwinds_to(&self, call: Entity) -> Option<Block> {
        let jump = self.function.last(self.function.call_site(call)?.landing_pad?)?;
        self.function.instruction(jump).input(0).block()
    }

    fn extend_record(&mut self, call: Entity, entries: Entries) {
        let values = [self.function.recorded_values(call), entries].concat();
        self.function.record_values(call, &values);
    }
}

impl Pointers {
    /// The place of a base and then of a derived pointer, once for each pointer that must move.
    fn pairs<'list>(&self, relocations: impl Iterator<Item = &'list Relocation>) -> Result<Vec<usize>> {
        let mut pairs = Vec::new();
        for &Relocation { base, derived, ty, position, .. } in relocations {
            if base >= self.live.len() || self.live.get(derived).is_none_or(|value| value.ty != ty) {
                return Err(Fault::input(position, "the \"gc-live\" bundle of this statepoint has no such pointer"));
            }
            pairs.push([base, derived]);
        }
        pairs.extend(self.in_state.iter().map(|&place| [place; 2]));
        let mut seen = FxHashSet::default();
        Ok(pairs.into_iter().filter(|pair| seen.insert(pair[1])).flatten().collect())
    }
}
