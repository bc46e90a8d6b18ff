//! Keeps frame objects in values.
//!
//! An object whose address only loads, stores and copies use is cut into [`pieces`] wherever an access starts or ends.
//! [`copies`] become accesses first. Each piece is then a variable for [`Construction`], and each store to it a debug ref
//! of the source [`variables`] that were declared there. A few of those also get [`homes`].

mod copies;
mod homes;
mod pieces;
mod uses;
mod variables;

use clew_engine::generic::{Address, G_LIFETIME_START};
use clew_engine::{Anchor, Block, Flow, FrameObjectKind, FrameSlot, Function, Operand};
use clew_machine::Subtarget;
use homes::IsLasting;
use pieces::Pieces;
use uses::{Kind, Use, Uses};
use variables::Variables;

use crate::edits::{parameters_of, substitute};
use crate::erase::erase_unreachable;
use crate::ssa::{Construction, Current, Mentions, SplitEdge, Variable, step_budget};

/// An object whose address was only kept in promoted ones can be promoted in the next round.
const MAX_ROUNDS: usize = 4;

#[derive(Default)]
pub(crate) struct Outcome {
    pub has_promoted: bool,
    pub gave_up: bool,
    pub edges: Vec<SplitEdge>,
}

/// Variables get homes only with `is_lasting`.
pub(crate) fn promote(function: &mut Function, subtarget: &Subtarget, mut is_lasting: Option<IsLasting>) -> Outcome {
    let mut outcome = Outcome::default();
    let mut is_gone = vec![false; function.frame().objects.len()];
    for _ in 0..MAX_ROUNDS {
        if !is_gone.contains(&false)
            || !promote_once(function, subtarget, is_lasting.take(), &mut is_gone, &mut outcome)
        {
            break;
        }
    }
    if is_gone.contains(&true) {
        let (mut kept, mut places) = (Vec::new(), Vec::new());
        for (&object, &is_gone) in function.frame().objects.iter().zip(&is_gone) {
            places.push((!is_gone).then(|| FrameSlot::new(kept.len())));
            kept.extend((!is_gone).then_some(object));
        }
        function.replace_frame_objects(kept, &places);
    }
    outcome
}

/// Says whether another round may find more.
fn promote_once(
    function: &mut Function,
    subtarget: &Subtarget,
    is_lasting: Option<IsLasting>,
    is_gone: &mut Vec<bool>,
    outcome: &mut Outcome,
) -> bool {
    erase_unreachable(function);
    let mut uses = Uses::of(function, is_gone);
    if !subtarget.keeps_variables && copies::expand(function, subtarget, &uses) {
        outcome.has_promoted = true;
        uses = Uses::of(function, is_gone);
    }
    let pieces = Pieces::of(&mut uses);
    if !uses.is_pinned.contains(&false) {
        return false;
    }
    let flow = Flow::of(function);
    let Some(mut construction) = Construction::new(function, &flow, step_budget(function)) else {
        outcome.gave_up = true;
        return false;
    };
    let mentions = mentions(&uses, &pieces);
    for slot in (0..is_gone.len()).map(FrameSlot::new) {
        if construction.is_exhausted() && !uses.is_pinned[slot.index()] {
            (uses.is_pinned[slot.index()], outcome.gave_up) = (true, true);
        }
        for piece in pieces.of_slot(slot) {
            let nothing = Mentions::default();
            construction
                .add(pieces[piece].ty, if uses.is_pinned[slot.index()] { &nothing } else { &mentions[piece.index()] });
        }
    }
    let keeps_stores = subtarget.keeps_variables;
    let variables =
        if keeps_stores { Variables::default() } else { Variables::take(function, &uses, &pieces, subtarget) };
    let mut homes = vec![None; is_gone.len()];
    for slot in
        is_lasting.map(|ask| homes::choose(function, subtarget, (&flow, &uses, &pieces), ask)).unwrap_or_default()
    {
        let bytes = subtarget.pointer().bytes();
        homes[slot.index()] = Some(function.frame_mut().add(FrameObjectKind::Spill, bytes.into(), bytes));
        is_gone.push(false);
    }
    let mut rewriter =
        Rewriter { uses: &uses, pieces: &pieces, variables, homes, keeps_stores, has_freed_address: false };
    let edges = construction
        .finish(function, |function, block, joined, current| rewriter.block(function, block, joined, current));
    outcome.edges.extend(edges);
    outcome.has_promoted = true;
    for (is_gone, &is_pinned) in is_gone.iter_mut().zip(&uses.is_pinned) {
        *is_gone |= !is_pinned && !keeps_stores;
    }
    rewriter.has_freed_address
}

/// By piece.
fn mentions(uses: &Uses, pieces: &Pieces) -> Vec<Mentions> {
    let mut mentions: Vec<Mentions> = std::iter::repeat_with(Mentions::default).take(pieces.count()).collect();
    for own in uses.all.iter().filter(|own| !uses.is_pinned[own.slot.index()]) {
        for piece in pieces.under(own) {
            let Mentions { assigned, ended, read_first } = &mut mentions[piece.index()];
            let is_overwritten = assigned.last() == Some(&own.block) || ended.last() == Some(&own.block);
            let list = match own.kind {
                Kind::Load(_) if !is_overwritten => read_first,
                Kind::Store(_) => assigned,
                Kind::Marker => ended,
                _ => continue,
            };
            if list.last() != Some(&own.block) {
                list.push(own.block);
            }
        }
    }
    mentions
}

struct Rewriter<'round> {
    uses: &'round Uses,
    pieces: &'round Pieces,
    variables: Variables,
    /// By slot.
    homes: Vec<Option<FrameSlot>>,
    keeps_stores: bool,
    /// Whether a store of a frame address has gone.
    has_freed_address: bool,
}

impl Rewriter<'_> {
    fn block(&mut self, function: &mut Function, block: Block, joined: &[Variable], current: &mut Current) {
        if let Some(first) = parameters_of(function, block).and_then(|parameters| function.next(parameters)) {
            for &piece in joined {
                self.variables.assign(function, Anchor::Before(first), piece, current.or_undefined(piece));
            }
        }
        let uses = self.uses;
        for own in uses.in_block(block).iter().filter(|own| !uses.is_pinned[own.slot.index()]) {
            self.rewrite(function, own, current);
            if !self.keeps_stores || matches!(own.kind, Kind::Load(_)) {
                function.erase(own.entity);
            }
        }
    }

    fn rewrite(&mut self, function: &mut Function, own: &Use, current: &mut Current) {
        match own.kind {
            Kind::Load(ty) => {
                let loaded = self.pieces.join(&mut function.before(own.entity), own, ty, current);
                if let Some(value) = function.instruction(own.entity).value() {
                    substitute(function, value, loaded);
                }
            }
            Kind::Store(ty) => {
                let stored = function.instruction(own.entity).input(4);
                self.has_freed_address |= !self.keeps_stores && matches!(stored, Operand::Frame { .. });
                for piece in self.pieces.under(own) {
                    let part = self.pieces.part(&mut function.before(own.entity), own, (stored, ty), piece);
                    current.set(piece, part);
                    if let Some(home) = self.homes[own.slot.index()].filter(|_| part.value().is_some()) {
                        let (ty, address) = (self.pieces[piece].ty, Address::at(Operand::frame(home), 0));
                        function.before(own.entity).store(ty, address, part, ty.bytes().ilog2() as u8);
                    }
                    self.variables.assign(function, Anchor::Before(own.entity), piece, part);
                }
            }
            Kind::Marker if function.instruction(own.entity).opcode == G_LIFETIME_START => {
                self.pieces.under(own).for_each(|piece| current.set(piece, Operand::Undefined));
            }
            Kind::Marker | Kind::Copy | Kind::Unused => {}
        }
    }
}
