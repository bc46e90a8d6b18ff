//! Turns `CFI_INSTRUCTION`s into unwind rows.
//!
//! The instructions state changes along the flow of control, but a table is read in order of address. So the rules
//! on entry to each block are found first, and each row is the difference from the rules at the address before.

use bevy_ecs::prelude::{Query, Res, ResMut};
use clew_engine::generic::Unwind;
use clew_engine::{Block, CallSiteInfo, Code, Effects, Flow, Function, Register};
use clew_machine::Subtarget;
use clew_machine::compiled::{CompiledFunction, Placement};
use smallvec::SmallVec;

/// Needs the placed code. Leaves the changes to the unwind rules in order of address, each fragment starting afresh.
pub fn collect_unwind_rows(
    function: Code,
    calls: Query<&CallSiteInfo>,
    subtarget: Res<Subtarget>,
    placement: Res<Placement>,
    mut compiled: ResMut<CompiledFunction>,
) {
    let changes = BlockChanges::of(&function, &calls, &placement);
    let initial = Rules::on_entry(&subtarget);
    let rows = if changes.all.is_empty() { Vec::new() } else { rows(&function, &placement, &changes, &initial) };
    compiled.unwind_rows = rows;
}

fn rows(function: &Function, placement: &Placement, changes: &BlockChanges, initial: &Rules) -> Vec<(u32, Unwind)> {
    let (versions, on_entry) = propagate(function, changes, initial);
    let mut rows = Vec::new();
    let mut stated = initial.clone();
    let mut fragment = 0;
    for block in function.blocks() {
        if function.facts(block).fragment != fragment {
            fragment = function.facts(block).fragment;
            stated.clone_from(initial);
        }
        let start = placement.block_starts[block.index()];
        let end = placement.of_block(block).last().map_or(start, |last| last.end);
        if start < end
            && let Some(version) = on_entry[block.index()]
        {
            stated.change_to(&versions[version], |change| rows.push((start, change)));
        }
        // A change after a block's last byte matters only to padding that follows it.
        let next = function.next_block(block).filter(|&next| function.facts(next).fragment == fragment);
        let limit = next.map_or(end, |next| placement.block_starts[next.index()]);
        for &(offset, event) in changes.of_block(block) {
            if let Event::Change(change) = event
                && offset < limit
            {
                stated.apply(change);
                rows.push((offset, change));
            }
        }
    }
    rows
}

/// The distinct rules, and by block id which of them hold on entry. A block that is never reached has none.
fn propagate(function: &Function, changes: &BlockChanges, initial: &Rules) -> (Vec<Rules>, Vec<Option<usize>>) {
    let flow = Flow::of(function);
    let mut versions = vec![initial.clone()];
    let mut on_entry = vec![None; function.block_limit()];
    for &block in flow.reverse_postorder() {
        // Only the start of a fragment has no predecessor earlier in this order.
        let mut version = *on_entry[block.index()].get_or_insert(0);
        let mut is_shared = true;
        for &(_, event) in changes.of_block(block) {
            match event {
                Event::Change(change) => {
                    if std::mem::take(&mut is_shared) {
                        versions.push(versions[version].clone());
                        version = versions.len() - 1;
                    }
                    versions[version].apply(change);
                }
                Event::MayUnwindTo(pad) => {
                    on_entry[pad.index()].get_or_insert(version);
                    is_shared = true;
                }
            }
        }
        for successor in flow.successors(block) {
            on_entry[successor.index()].get_or_insert(version);
        }
    }
    (versions, on_entry)
}

#[derive(Clone, Copy)]
enum Event {
    Change(Unwind),
    /// A landing pad starts with the rules at its call, whatever the rest of that block does.
    MayUnwindTo(Block),
}

/// What matters to unwinding in each block, by offset.
struct BlockChanges {
    all: Vec<(u32, Event)>,
    /// By block id: its span of `all`.
    spans: Vec<(usize, usize)>,
}

impl BlockChanges {
    fn of(function: &Function, calls: &Query<&CallSiteInfo>, placement: &Placement) -> Self {
        let mut all = Vec::new();
        let mut spans = vec![(0, 0); function.block_limit()];
        for block in function.blocks() {
            let first = all.len();
            for placed in placement.of_block(block) {
                if placed.start == placed.end
                    && let Some(change) = Unwind::of(function.instruction(placed.entity))
                {
                    all.push((placed.start, Event::Change(change)));
                } else if function.effects(placed.entity).contains(Effects::CALL)
                    && let Ok(call) = calls.get(placed.entity)
                    && let Some(pad) = call.landing_pad
                {
                    all.push((placed.start, Event::MayUnwindTo(pad)));
                }
            }
            spans[block.index()] = (first, all.len());
        }
        Self { all, spans }
    }

    fn of_block(&self, block: Block) -> &[(u32, Event)] {
        let (start, end) = self.spans[block.index()];
        &self.all[start..end]
    }
}

/// How to find the caller's frame at one instruction.
#[derive(Clone, PartialEq, Eq)]
struct Rules {
    /// The CFA is this register plus the offset.
    cfa_register: Register,
    cfa_offset: i32,
    /// Each saved register, with its offset from the CFA.
    saved: SmallVec<[(Register, i32); 8]>,
    is_signed: bool,
}

impl Rules {
    fn on_entry(subtarget: &Subtarget) -> Self {
        let registers = &subtarget.machine.registers;
        let pushed = if registers.link.is_none() { registers.stack_pointer.bytes } else { 0 };
        Self {
            cfa_register: registers.stack_pointer,
            cfa_offset: pushed.into(),
            saved: SmallVec::new(),
            is_signed: false,
        }
    }

    fn apply(&mut self, change: Unwind) {
        match change {
            Unwind::Cfa(register, offset) => {
                self.cfa_register = register;
                self.cfa_offset = offset;
            }
            Unwind::CfaRegister(register) => self.cfa_register = register,
            Unwind::CfaOffset(offset) => self.cfa_offset = offset,
            Unwind::Saved(register, offset) => {
                self.apply(Unwind::Restored(register));
                self.saved.push((register, offset));
            }
            Unwind::SignatureToggled => self.is_signed ^= true,
            Unwind::Restored(register) => self.saved.retain(|&mut (saved, _)| saved != register),
        }
    }

    /// Becomes `wanted`, reporting the changes that this takes.
    fn change_to(&mut self, wanted: &Self, mut report: impl FnMut(Unwind)) {
        if self == wanted {
            return;
        }
        if wanted.cfa_register != self.cfa_register {
            report(Unwind::Cfa(wanted.cfa_register, wanted.cfa_offset));
        } else if wanted.cfa_offset != self.cfa_offset {
            report(Unwind::CfaOffset(wanted.cfa_offset));
        }
        for &(register, _) in &self.saved {
            if wanted.saved.iter().all(|&(still_saved, _)| still_saved != register) {
                report(Unwind::Restored(register));
            }
        }
        for &(register, offset) in &wanted.saved {
            if !self.saved.contains(&(register, offset)) {
                report(Unwind::Saved(register, offset));
            }
        }
        if self.is_signed != wanted.is_signed {
            report(Unwind::SignatureToggled);
        }
        self.clone_from(wanted);
    }
}
