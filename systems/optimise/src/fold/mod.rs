//! Folding and value numbering, in one sweep down the dominator tree.
//!
//! Each instruction is folded by the rules of [`integers`], [`floats`] and [`comparisons`], looked up among those that dominate it,
//! or if it is a load, among the [`loads`] and stores that nothing has overwritten. A branch whose way is known becomes a
//! jump, and what only the other way reaches is passed over.

mod branches;
mod comparisons;
pub(crate) mod constants;
mod facts;
mod floats;
mod integers;
mod known_bits;
mod loads;
mod scoped;

use bevy_ecs::prelude::{Res, ResMut};
pub(crate) use branches::destination;
use clew_engine::generic::*;
use clew_engine::{
    Block, Dominators, EditInPlace, Effects, Entity, Flags, Flow, Function, Instruction, Opcode, Operand, Type, Value,
};
use clew_machine::Definition;
use clew_module::Module;
use facts::Facts;
use loads::Loads;
use scoped::Scoped;

use crate::Leads;
use crate::edits::{dominator_preorder, is_pure, parameters_of, substitute};
use crate::erase::{erase_dead, erase_unreachable};
use crate::joining::join_blocks;

/// How many rules deep the instructions that a rule makes are folded in turn.
const MAX_DEPTH: u32 = 8;
/// The flags that make a result poison in some cases.
const PROMISES: Flags = Flags::NO_SIGNED_WRAP.union(Flags::NO_UNSIGNED_WRAP).union(Flags::EXACT);

/// Needs generic instructions. Leaves them simpler, with no dead code and no jump to a block that only it reaches.
pub fn fold_and_number(mut function: EditInPlace, definition: Res<Definition>, mut leads: ResMut<Leads>) {
    fold(&mut function, &definition);
    leads.to_fold = false;
}

/// Needs inlining and promotion done. What isn't known to be a constant by now is said to be none.
pub fn answer_constant_tests(mut function: EditInPlace, mut leads: ResMut<Leads>) {
    let is_test = |&entity: &Entity| function.instruction(entity).opcode == G_IS_CONSTANT;
    for entity in function.all_instructions().filter(is_test).collect::<Vec<_>>() {
        let test = function.instruction(entity);
        if let (Some(value), is_constant) = (test.value(), test.input(0).immediate().is_some()) {
            substitute(&mut function, value, constants::boolean(is_constant));
        }
        function.erase(entity);
        leads.to_fold = true;
    }
}

pub(crate) fn fold(function: &mut Function, definition: &Definition) {
    erase_unreachable(function);
    let flow = Flow::of(function);
    let mut is_reached = vec![false; function.block_limit()];
    is_reached[function.entry().index()] = true;
    let order = dominator_preorder(function, &flow);
    let mut folder = Folder {
        loads: Loads::new(function, &flow, &definition.module),
        current: function.first(function.entry()).expect("the entry has code"),
        function,
        module: &definition.module,
        is_strict: definition.attributes().is_strict,
        numbered: Scoped::default(),
        facts: Facts::default(),
        depth: 0,
    };
    for (block, depth) in order {
        folder.numbered.enter(depth);
        folder.facts.enter(depth);
        folder.loads.enter(&flow, block, depth);
        folder.block(&flow, block, &mut is_reached);
        folder.loads.leave(block);
    }
    erase_unreachable(function);
    erase_dead(function);
    join_blocks(function);
}

/// What a pure instruction computes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Expression {
    opcode: Opcode,
    /// That of the inputs.
    ty: Type,
    result: Type,
    /// [`Operand::None`] past the last.
    inputs: [Operand; 4],
}

struct Folder<'fold, 'world> {
    function: &'fold mut Function<'world>,
    module: &'fold Module,
    is_strict: bool,
    /// What rules make goes before this.
    current: Entity,
    numbered: Scoped<Expression, Value>,
    facts: Facts,
    loads: Loads<'fold>,
    depth: u32,
}

impl Expression {
    #[inline]
    fn new(opcode: Opcode, ty: Type, result: Type, given: &[Operand]) -> Self {
        let inputs = std::array::from_fn(|index| given.get(index).copied().unwrap_or(Operand::None));
        Self { opcode, ty, result, inputs }
    }

    #[inline]
    fn of(function: &Function, instruction: &Instruction) -> Option<Self> {
        let result = function.type_of(instruction.value()?);
        (instruction.inputs().len() <= 4)
            .then(|| Self::new(instruction.opcode, instruction.ty, result, instruction.inputs()))
    }

    fn instruction(&self, result: Value) -> Instruction {
        let count = self.inputs.iter().take_while(|&&input| input != Operand::None).count();
        let inputs = if self.opcode == G_ADDRESS { &self.inputs } else { &self.inputs[..count] };
        Instruction::new(self.opcode, &[result.into()], inputs).with_type(self.ty)
    }
}

impl Folder<'_, '_> {
    fn block(&mut self, flow: &Flow, block: Block, is_reached: &mut [bool]) {
        // An edge from further on is yet to be looked at, and matters unless it comes from within the block's own loop.
        let is_ahead = |from: Block| flow.rank(from) >= flow.rank(block);
        let dominators = Dominators::of(flow);
        let predecessors = flow.predecessors(block);
        is_reached[block.index()] |=
            predecessors.iter().any(|&from| is_ahead(from) && !dominators.dominates(block, from));
        if !is_reached[block.index()] {
            return;
        }
        if let [only] = *predecessors {
            self.learn_from_branch(only, block);
        }
        if let Some(parameters) = parameters_of(self.function, block) {
            let sources = predecessors.iter().copied().filter(|&from| is_reached[from.index()] || is_ahead(from));
            self.fold_parameters(parameters, sources, dominators);
        }
        let mut cursor = self.function.first(block);
        while let Some(entity) = cursor.filter(|&entity| !self.function.effects(entity).is_terminator()) {
            cursor = self.function.next(entity);
            self.current = entity;
            self.instruction(entity);
        }
        match cursor.and_then(|branch| self.fold_branch(branch)) {
            Some(target) => is_reached[target.index()] = true,
            None => flow.successors(block).iter().for_each(|target| is_reached[target.index()] = true),
        }
    }

    /// A parameter that gets the same argument from every one of the `sources` is that argument.
    fn fold_parameters(&mut self, parameters: Entity, sources: impl Iterator<Item = Block>, dominators: &Dominators) {
        let function = &mut *self.function;
        let block = function.block_of(parameters);
        let jumps: smallvec::SmallVec<[Entity; 4]> = sources.filter_map(|from| function.last(from)).collect();
        for index in 0..function.instruction(parameters).results().len() {
            let own = function.instruction(parameters).result(index);
            let arguments = jumps.iter().map(|&jump| function.instruction(jump).input(1 + index));
            let mut others = arguments.clone().filter(|&argument| argument != own && argument != Operand::Undefined);
            let only = others.next().unwrap_or(Operand::Undefined);
            if others.any(|argument| argument != only) {
                continue;
            }
            // On a path that passes nothing, the other paths' value may not have been computed.
            let home =
                only.value().and_then(|value| function.definition(value)).map(|entity| function.block_of(entity));
            let is_at_hand = home.is_none_or(|home| home != block && dominators.dominates(home, block));
            let is_always_passed =
                home != Some(block) && arguments.clone().all(|argument| argument != Operand::Undefined);
            if let Some(value) = own.value().filter(|_| is_at_hand || is_always_passed) {
                substitute(function, value, only);
            }
        }
    }

    fn instruction(&mut self, entity: Entity) {
        if is_pure(self.function, entity, self.is_strict) {
            return self.number(entity);
        }
        let instruction = self.function.instruction(entity);
        let is_plain = !self.function.effects(entity).contains(Effects::SIDE_EFFECT);
        match instruction.opcode {
            FAKE_USE if instruction.input(0).value().is_none() => self.function.erase(entity),
            G_LOAD if is_plain => self.load(entity),
            G_STORE if is_plain => self.store(entity),
            _ => self.loads.note_write(self.function, entity),
        }
    }

    fn number(&mut self, entity: Entity) {
        let instruction = self.function.instruction(entity);
        let (Some(value), Some(stated)) = (instruction.value(), Expression::of(self.function, instruction)) else {
            return;
        };
        let (flags, expression) = (instruction.flags, self.canonical(stated));
        if let Some(known) = self.simplified(expression, flags) {
            return self.replace(entity, value, known);
        }
        if expression != stated {
            // Subtracting a constant has become adding, which wraps otherwise.
            let flags = if expression.opcode == stated.opcode { flags } else { flags - Flags::NO_UNSIGNED_WRAP };
            self.function.replace_equivalent(entity, expression.instruction(value).with_flags(flags));
        }
        self.numbered.insert(expression, value);
    }

    /// What an expression with those flags folds to, or an earlier value that is the same.
    fn simplified(&mut self, expression: Expression, flags: Flags) -> Option<Operand> {
        if self.depth < MAX_DEPTH {
            self.depth += 1;
            let folded = self.apply_rules(expression, flags);
            self.depth -= 1;
            if folded.is_some() {
                return folded;
            }
        }
        let &earlier = self.numbered.get(&expression)?;
        let definition = self.function.definition(earlier)?;
        let broken = self.function.instruction(definition).flags & PROMISES & !flags;
        if !broken.is_empty() {
            let mut weaker = self.function.instruction(definition).clone();
            weaker.flags -= broken;
            self.function.replace_equivalent(definition, weaker);
        }
        Some(self.known(earlier.into()))
    }

    fn apply_rules(&mut self, expression: Expression, flags: Flags) -> Option<Operand> {
        let Expression { opcode, ty, result, inputs } = expression;
        if let Some(constant) = constants::evaluate(opcode, (ty, result), &inputs) {
            return Some(constant);
        }
        match opcode {
            G_SELECT => self.select(expression),
            G_BITCAST => self.bit_cast(expression),
            G_FCMP => self.float_comparison(expression),
            G_FFLOOR | G_FCEIL | G_FTRUNC | G_FROUND | G_FROUNDEVEN => self.rounding(expression),
            G_FPTRUNC => self.narrowing(expression),
            _ if !constants::is_word(ty) || !constants::is_word(result) => self.wide_conversion(expression),
            G_ICMP => self.comparison(expression),
            G_ADDRESS => self.address(expression),
            G_ZEXT | G_SEXT | G_TRUNC => self.conversion(expression),
            _ => self.arithmetic(expression, flags),
        }
    }

    /// An operand for an expression, which is computed before the current instruction unless it is known.
    fn make(&mut self, opcode: Opcode, ty: Type, result: Type, inputs: &[Operand]) -> Operand {
        let expression = self.canonical(Expression::new(opcode, ty, result, inputs));
        self.simplified(expression, Flags::empty()).unwrap_or_else(|| {
            let value = self.function.new_value(result);
            self.function.before(self.current).emit(expression.instruction(value));
            self.numbered.insert(expression, value);
            value.into()
        })
    }

    fn binary(&mut self, opcode: Opcode, ty: Type, left: Operand, right: Operand) -> Operand {
        self.make(opcode, ty, ty, &[left, right])
    }

    /// What computes an operand, and its flags.
    #[inline]
    fn definition(&self, operand: Operand) -> Option<(Expression, Flags)> {
        let (_, instruction) = self.function.producer(operand)?;
        Some((Expression::of(self.function, instruction)?, instruction.flags))
    }

    /// The type and the inputs of what computes an operand, if that has this opcode.
    #[inline]
    fn defined_by(&self, opcode: Opcode, operand: Operand) -> Option<(Type, [Operand; 3])> {
        let (_, instruction) =
            self.function.producer(operand).filter(|(_, instruction)| instruction.opcode == opcode)?;
        Some((instruction.ty, [0, 1, 2].map(|index| instruction.input(index))))
    }

    /// A constant, if the operand is a boolean that has been tested.
    fn known(&self, operand: Operand) -> Operand {
        let boolean = operand.value().filter(|&value| self.function.type_of(value) == Type::I1);
        boolean.and_then(|value| self.facts.truth_of(value)).map_or(operand, constants::boolean)
    }

    fn replace(&mut self, entity: Entity, value: Value, new: Operand) {
        substitute(self.function, value, new);
        self.function.erase(entity);
    }
}
