//! Block parameters, switches, and the loops and diamonds that expansions need.
//!
//! Splitting a block costs its length, so new control flow is emitted in line and cut apart once, from the end.

use std::collections::BTreeMap;

use clew_engine::generic::*;
use clew_engine::{Block, Entity, Instruction, Operand, Type};

use super::emitter::operands;
use super::{Legaliser, Term, Terms};

impl<'emit> Legaliser<'emit, '_> {
    /// Replaces each parameter of a block that no register holds with its leaves.
    pub(super) fn split_parameters(&'emit self, block: Block) {
        let Some(entity) = self.function().first(block) else { return };
        let parameters = self.function().instruction(entity).clone();
        let values = parameters.results().iter().filter_map(|result| result.value());
        let types: Vec<Type> = values.map(|value| self.function().type_of(value)).collect();
        if parameters.opcode != G_PARAMETERS || types.iter().all(|&ty| self.fits(ty)) {
            return;
        }
        let mut results = Vec::new();
        let mut split = Vec::new();
        for (value, &ty) in parameters.results().iter().filter_map(|result| result.value()).zip(&types) {
            if self.fits(ty) {
                results.push(value.into());
            } else {
                let whole = self.fresh_in_pieces(ty);
                results.extend(operands(&self.leaves(whole)));
                split.push((value, whole));
            }
        }
        self.redefine(entity, &parameters, &results, &[], || {
            for (value, whole) in split {
                self.bind_pieces(value, whole);
            }
        });
        self.parameter_types.borrow_mut().insert(block, types.into());
    }

    #[inline]
    pub(super) fn passes_split_values(&self, jump: &Instruction) -> bool {
        jump.input(0).block().is_some_and(|target| self.parameter_types.borrow().contains_key(&target))
    }

    pub(super) fn split_jump(&'emit self, entity: Entity, jump: &Instruction) {
        let Some(target) = jump.input(0).block() else { return };
        let types = self.parameter_types.borrow()[&target].clone();
        let arguments = types.iter().zip(&jump.inputs()[1..]).map(|(&ty, &operand)| self.term(ty, operand));
        self.replace(entity, self.jump(target, &arguments.collect::<Terms>()));
    }

    /// Emits a switch as one at `i32` or the word. A wider one goes by its high word first.
    pub(super) fn widen_or_split_switch(&'emit self, switch: &Instruction) {
        let value = self.term(switch.ty, switch.input(0));
        let default = switch.input(1);
        let cases = switch.inputs()[2..].chunks_exact(2).map(|case| (self.term(switch.ty, case[0]), case[1]));
        let widened = |term: Term<'emit>| term.zext(self.rounded(term.ty));
        let switch_on = |value: Term<'emit>, cases: Vec<(Term<'emit>, Operand)>| {
            let mut switch = Instruction::new(G_SWITCH, &[], &[widened(value).operand, default]);
            for (case, target) in cases {
                switch.push_input(widened(case).operand);
                switch.push_input(target);
            }
            self.edit().emit(switch.with_type(self.rounded(value.ty)))
        };
        if self.fits(value.ty) {
            switch_on(value, cases.collect());
            return;
        }
        let mut groups = BTreeMap::<i64, Vec<_>>::new();
        for (case, target) in cases {
            let halves = self.pieces(case);
            groups.entry(halves[1].constant().unwrap_or_default()).or_default().push((halves[0], target));
        }
        let halves = self.pieces(value);
        let blocks: Vec<Block> = groups.keys().map(|_| self.new_block(1.0 / groups.len() as f32)).collect();
        let by_high_word = groups.keys().zip(&blocks).map(|(&high, &block)| (halves[1].number(high), block.into()));
        let mut branch = switch_on(halves[1], by_high_word.collect());
        for (block, cases) in blocks.into_iter().zip(groups.into_values()) {
            self.start_block(block, branch);
            branch = switch_on(halves[0], cases);
        }
    }

    /// Emits a loop. `round` maps the state to the next one and says whether to go round again; the last is returned.
    pub(super) fn repeat<const COUNT: usize>(
        &'emit self,
        initial: [Term<'emit>; COUNT],
        expected_rounds: f32,
        round: impl FnOnce([Term<'emit>; COUNT]) -> ([Term<'emit>; COUNT], Term<'emit>),
    ) -> [Term<'emit>; COUNT] {
        let [exit, latch, header] = [1.0, expected_rounds - 1.0, expected_rounds].map(|share| self.new_block(share));
        self.jump_then_start(header, &initial, header);
        let state = initial.map(|term| self.fresh_in_pieces(term.ty));
        self.emit_parameters(&state);
        let (next, again) = round(state);
        self.emit(Instruction::new(G_BRCOND, &[], &[again.operand, latch.into()]));
        self.jump_then_start(exit, &[], latch);
        self.jump_then_start(header, &next, exit);
        next
    }

    /// Emits a diamond, whose join has the chosen value as its parameter.
    pub(super) fn select_by_branching(
        &'emit self,
        choice: Term<'emit>,
        if_set: Term<'emit>,
        if_clear: Term<'emit>,
    ) -> Term<'emit> {
        let [join, clear, set] = [1.0, 0.5, 0.5].map(|share| self.new_block(share));
        self.emit(Instruction::new(G_BRCOND, &[], &[choice.operand, set.into()]));
        self.jump_then_start(clear, &[], set);
        self.jump_then_start(join, &[if_set], clear);
        self.jump_then_start(join, &[if_clear], join);
        let chosen = self.fresh(if_set.ty);
        self.emit_parameters(&[chosen]);
        chosen
    }

    /// Moves the instructions of the new blocks into them.
    pub(super) fn separate_blocks(&self) {
        let mut function = self.edit();
        for (block, branch) in self.block_starts.take().into_iter().rev() {
            let first = function.next(branch).expect("a block ends with a terminator");
            let tail = function.split_block(first);
            function.absorb_block(block, tail);
        }
    }

    /// A block just after the current one, which runs `share` times as often.
    fn new_block(&self, share: f32) -> Block {
        let mut function = self.edit();
        let current = self.block.get();
        let frequency = current.map_or(1.0, |current| function.facts(current).frequency);
        function.new_block(current, frequency * share)
    }

    fn start_block(&self, block: Block, after: Entity) {
        self.block_starts.borrow_mut().push((block, after));
        self.block.set(Some(block));
    }

    fn jump(&'emit self, target: Block, arguments: &[Term<'emit>]) -> Instruction {
        let mut jump = Instruction::new(G_BR, &[], &[target.into()]);
        for leaf in arguments.iter().flat_map(|&argument| self.leaves(argument)) {
            jump.push_input(leaf.operand);
        }
        jump
    }

    /// Ends the current block with a jump to `target`, and goes on in `next`.
    fn jump_then_start(&'emit self, target: Block, arguments: &[Term<'emit>], next: Block) {
        let jump = self.jump(target, arguments);
        let branch = self.edit().emit(jump);
        self.start_block(next, branch);
    }

    fn emit_parameters(&'emit self, parameters: &[Term<'emit>]) {
        let leaves: Terms = parameters.iter().flat_map(|&parameter| self.leaves(parameter)).collect();
        self.emit(Instruction::new(G_PARAMETERS, &operands(&leaves), &[]));
    }
}
