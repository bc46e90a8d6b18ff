//! Gives bundles their slots, and turns the simultaneous moves of each site into a sequence of instructions.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use clew_engine::{Frame, FrameObjectKind, FrameSlot, Function, Unit, UnitSet};

use super::moves::{Home, Move, Site};
use super::program::{Point, Role, Variable};
use super::rewrite::Allocation;

/// Up to this many slots none is shared, so that a debugger finds a value long after its last use.
const UNSHARED_SLOTS: usize = 64;
const MIN_SLOT_BYTES: u8 = 8;
/// More would take a frame pointer, whose register has been handed out by now.
const MAX_SLOT_ALIGNMENT: u8 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Storage {
    Register(Unit),
    Slot(FrameSlot),
}

/// One instruction. It never goes from a slot to a slot.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub site: Site,
    pub variable: Variable,
    /// `None` repeats the variable's definition, into a register.
    pub from: Option<Storage>,
    pub to: Storage,
    pub bytes: u8,
}

pub(super) struct Sequence {
    /// Ordered by site.
    pub transfers: Vec<Transfer>,
    /// By leader.
    pub slots: Vec<Option<FrameSlot>>,
}

/// Adds the spill slots to the frame, and orders `moves`, which are sorted by site.
pub(super) fn sequence(function: &mut Function, allocation: Allocation, moves: Vec<Move>) -> Sequence {
    let frame = function.frame_mut();
    let slots = assign_slots(frame, allocation, &moves);
    let mut sequencer = Sequencer {
        allocation,
        locations: vec![Traffic::default(); Unit::TRACKED + frame.objects.len()],
        frame,
        transfers: Vec::with_capacity(moves.len()),
        spare_slots: [None; 2],
        free: UnitSet::EMPTY,
    };
    let mut pending = Vec::new();
    for group in moves.chunk_by(|first, second| first.site == second.site) {
        let storage = |home| match home {
            Home::Register(unit) => Some(Storage::Register(unit)),
            Home::Memory(leader) => slots[leader.index()].map(Storage::Slot),
        };
        let transfer = |planned: &Move| {
            let bytes = allocation.program.class(planned.variable).bytes;
            Some(Transfer {
                site: planned.site,
                variable: planned.variable,
                from: storage(planned.from),
                to: storage(planned.to)?,
                bytes,
            })
        };
        pending.clear();
        pending.extend(group.iter().filter_map(transfer).map(Some));
        sequencer.run(group[0].site, &mut pending);
    }
    Sequence { transfers: sequencer.transfers, slots }
}

/// A slot for each bundle that is ever in memory. Bundles whose lives don't overlap may share one.
fn assign_slots(frame: &mut Frame, allocation: Allocation, moves: &[Move]) -> Vec<Option<FrameSlot>> {
    let Allocation { program, bundles, .. } = allocation;
    let needs_slot = bundles_in_memory(allocation, moves);
    let life = |leader| match bundles.ranges(leader) {
        // Stores come as early as the gap before a range, and arguments are read on the edge after it.
        ranges @ [first, ..] if !program.returns_twice => {
            (first.start.saturating_sub(2), ranges[ranges.len() - 1].end + 2)
        }
        _ => (0, Point::MAX),
    };
    let is_spilled = |leader: &Variable| needs_slot[leader.index()] && !program.facts(*leader).is_rematerialisable;
    let mut spilled: Vec<_> = program.all_variables().filter(is_spilled).map(|leader| (life(leader), leader)).collect();
    spilled.sort_unstable();
    let mut slots = vec![None; needs_slot.len()];
    // The slots of each size, by the point from which they are free.
    let mut in_use = BTreeMap::<u8, BinaryHeap<_>>::new();
    for (count, ((start, end), leader)) in spilled.into_iter().enumerate() {
        let bytes = bundles.members(leader).map(|member| program.class(member).bytes).fold(MIN_SLOT_BYTES, u8::max);
        let heap = in_use.entry(bytes).or_default();
        let is_free =
            |&Reverse((free_from, _)): &Reverse<(Point, FrameSlot)>| count >= UNSHARED_SLOTS && free_from <= start;
        let reused = if heap.peek().is_some_and(is_free) { heap.pop() } else { None };
        let slot = match reused {
            Some(Reverse((_, slot))) => slot,
            None => frame.add(FrameObjectKind::Spill, bytes.into(), bytes.min(MAX_SLOT_ALIGNMENT).into()),
        };
        heap.push(Reverse((end, slot)));
        slots[leader.index()] = Some(slot);
    }
    slots
}

/// By leader: whether a move or an operand names its slot.
fn bundles_in_memory(allocation: Allocation, moves: &[Move]) -> Vec<bool> {
    let Allocation { program, bundles, .. } = allocation;
    let mut is_in_memory = vec![false; program.variables.len()];
    for home in moves.iter().flat_map(|planned| [planned.from, planned.to]) {
        if let Home::Memory(leader) = home {
            is_in_memory[leader.index()] = true;
        }
    }
    // A parameter that is undefined on every edge is read without ever being written.
    for mention in &program.mentions {
        if matches!(mention.role, Role::Foldable | Role::Recorded { .. }) && allocation.unit(mention).is_none() {
            is_in_memory[bundles.leader(mention.variable).index()] = true;
        }
    }
    is_in_memory
}

/// The pending moves that name one register or slot.
#[derive(Clone, Copy, Default)]
struct Traffic {
    readers: u32,
    /// An index into the pending moves.
    writer: Option<usize>,
}

/// What a slot is for that is needed only when no register is free.
#[derive(Clone, Copy)]
enum Spare {
    /// It holds one value of a cycle of moves.
    Cycle,
    /// It holds the contents of a register while that carries a move from slot to slot.
    BorrowedRegister,
}

struct Sequencer<'allocation> {
    allocation: Allocation<'allocation>,
    frame: &'allocation mut Frame,
    transfers: Vec<Transfer>,
    /// By [`Storage::index`].
    locations: Vec<Traffic>,
    /// By [`Spare`].
    spare_slots: [Option<FrameSlot>; 2],
    /// The registers that hold nothing at the current site.
    free: UnitSet,
}

impl Sequencer<'_> {
    /// A move goes once nothing still reads its destination. What then remains is cycles.
    fn run(&mut self, site: Site, pending: &mut [Option<Transfer>]) {
        let Allocation { program, assignment, .. } = self.allocation;
        let point = match site {
            Site::Gap(step) => 2 * step,
            Site::Edge { to, .. } => program.nodes[to as usize].points.start,
        };
        self.free = assignment.paid_for & !assignment.occupancy.at(point);
        for (index, entry) in pending.iter_mut().enumerate() {
            let Some(transfer) = *entry else { continue };
            for storage in transfer.from.into_iter().chain([transfer.to]) {
                if let Storage::Register(unit) = storage {
                    self.free.remove(unit);
                }
            }
            if self.location(transfer.to).writer.is_some() {
                *entry = None;
                continue;
            }
            self.location(transfer.to).writer = Some(index);
            if let Some(from) = transfer.from {
                self.location(from).readers += 1;
            }
        }
        for index in 0..pending.len() {
            self.drain_from(index, pending);
        }
        for index in 0..pending.len() {
            self.break_cycle(index, pending);
        }
    }

    /// Emits a move if it is ready, and then each that it makes ready.
    fn drain_from(&mut self, mut index: usize, pending: &mut [Option<Transfer>]) {
        while let Some(transfer) = pending[index].take_if(|transfer| self.location(transfer.to).readers == 0) {
            self.emit(transfer);
            self.location(transfer.to).writer = None;
            let Some(from) = transfer.from else { return };
            self.location(from).readers -= 1;
            let Some(writer) = self.location(from).writer else { return };
            index = writer;
        }
    }

    /// Sets one value of a cycle aside, which lets the other moves go, and then puts it in its place.
    fn break_cycle(&mut self, index: usize, pending: &mut [Option<Transfer>]) {
        let Some(transfer @ Transfer { from: Some(from), .. }) = pending[index].take() else { return };
        let free = self.free;
        let register = self.free_register(transfer.variable);
        let temporary = register.map_or_else(|| Storage::Slot(self.spare_slot(Spare::Cycle)), Storage::Register);
        self.emit(Transfer { to: temporary, ..transfer });
        self.free = register.map_or(free, |unit| free & !UnitSet::single(unit));
        self.location(from).readers -= 1;
        self.location(transfer.to).writer = None;
        if let Some(writer) = self.location(from).writer {
            self.drain_from(writer, pending);
        }
        self.emit(Transfer { from: Some(temporary), ..transfer });
        self.free = free;
    }

    /// Appends a transfer. One that has no register at either end goes through a free register, or else a borrowed one.
    fn emit(&mut self, transfer: Transfer) {
        if matches!((transfer.from, transfer.to), (Some(Storage::Register(_)), _) | (_, Storage::Register(_))) {
            return self.transfers.push(transfer);
        }
        let through = |unit| {
            [
                Transfer { to: Storage::Register(unit), ..transfer },
                Transfer { from: Some(Storage::Register(unit)), ..transfer },
            ]
        };
        if let Some(unit) = self.free_register(transfer.variable) {
            return self.transfers.extend(through(unit));
        }
        let program = self.allocation.program;
        let unit = program.class(transfer.variable).order[0];
        let register = Storage::Register(unit);
        let slot = Storage::Slot(self.spare_slot(Spare::BorrowedRegister));
        let whole = Transfer { bytes: program.widest_use_of(unit), ..transfer };
        self.transfers.push(Transfer { from: Some(register), to: slot, ..whole });
        self.transfers.extend(through(unit));
        self.transfers.push(Transfer { from: Some(slot), to: register, ..whole });
    }

    fn free_register(&self, variable: Variable) -> Option<Unit> {
        let class = self.allocation.program.class(variable);
        class.order.iter().copied().find(|&unit| (self.free & class.units).contains(unit))
    }

    fn spare_slot(&mut self, purpose: Spare) -> FrameSlot {
        let program = self.allocation.program;
        let bytes = || (!UnitSet::EMPTY).iter().map(|unit| program.widest_use_of(unit)).fold(MIN_SLOT_BYTES, u8::max);
        *self.spare_slots[purpose as usize].get_or_insert_with(|| {
            self.frame.add(FrameObjectKind::Spill, bytes().into(), bytes().min(MAX_SLOT_ALIGNMENT).into())
        })
    }

    fn location(&mut self, storage: Storage) -> &mut Traffic {
        &mut self.locations[storage.index()]
    }
}

impl Storage {
    /// Numbers registers, then slots.
    pub fn index(self) -> usize {
        match self {
            Self::Register(unit) => unit.index(),
            Self::Slot(slot) => Unit::TRACKED + slot.index(),
        }
    }
}
