//! Puts variables that are assigned in several places into SSA form.
//!
//! A variable's values join at the iterated dominance frontier of its assignments. Where it is live there, it gets a
//! block parameter; elsewhere it is unknown from there on, which only debug refs can notice.

use clew_engine::{Block, Dominators, Flow, Function, Operand, Position, Type};
use smallvec::SmallVec;

use crate::edits::{add_arguments, add_parameters, dominator_preorder, jump, lone_jump};

/// Finding the joins may visit this many blocks, and that many more for each instruction.
const FREE_STEPS: usize = 1 << 22;
const STEPS_PER_INSTRUCTION: usize = 64;

clew_engine::index_type! {
    pub(crate) Variable
}

/// The blocks in which something happens to a variable. A block may be listed more than once.
#[derive(Default)]
pub(crate) struct Mentions {
    pub assigned: SmallVec<[Block; 2]>,
    /// It becomes undefined.
    pub ended: SmallVec<[Block; 2]>,
    /// It is read before anything else happens to it.
    pub read_first: SmallVec<[Block; 2]>,
}

pub(crate) struct Construction<'flow> {
    flow: &'flow Flow,
    frontiers: Vec<SmallVec<[Block; 2]>>,
    /// By block: the variables that join there, each with whether it is live.
    joins: Vec<Vec<(Variable, bool)>>,
    /// By variable.
    types: Vec<Type>,
    /// By block, for the variable in hand.
    marks: Vec<Marks>,
    steps_left: usize,
}

/// Each field holds the last variable of which it was true.
#[derive(Clone, Copy, Default)]
struct Marks {
    joins: Option<Variable>,
    overwrites: Option<Variable>,
    is_live: Option<Variable>,
}

/// What each variable is at one point of a walk down the dominator tree: [`Operand::None`] if that is unknown.
pub(crate) struct Current {
    values: Vec<Operand>,
    earlier: Vec<(Variable, Operand)>,
}

/// A block that now lies on an edge, to pass arguments.
pub(crate) struct SplitEdge {
    pub from: Block,
    pub through: Block,
    pub to: Block,
}

pub(crate) fn step_budget(function: &Function) -> usize {
    FREE_STEPS + STEPS_PER_INSTRUCTION * function.instruction_count()
}

impl<'flow> Construction<'flow> {
    /// `None` if the frontiers alone take more steps than that.
    pub fn new(function: &Function, flow: &'flow Flow, mut steps_left: usize) -> Option<Self> {
        let (dominators, limit) = (Dominators::of(flow), function.block_limit());
        let mut frontiers = vec![SmallVec::<[Block; 2]>::new(); limit];
        for &join in flow.reverse_postorder().iter().filter(|&&block| flow.predecessors(block).len() > 1) {
            for &predecessor in flow.predecessors(join) {
                let mut runner = Some(predecessor);
                while runner != dominators.parent(join)
                    && let Some(block) = runner.filter(|block| frontiers[block.index()].last() != Some(&join))
                {
                    steps_left = steps_left.checked_sub(1)?;
                    frontiers[block.index()].push(join);
                    runner = dominators.parent(block);
                }
            }
        }
        let (joins, marks) = (vec![Vec::new(); limit], vec![Marks::default(); limit]);
        Some(Self { flow, frontiers, joins, types: Vec::new(), marks, steps_left })
    }

    /// Whether adding variables has used up the steps. One more can take as many as the frontiers did.
    pub fn is_exhausted(&self) -> bool {
        self.steps_left == 0
    }

    pub fn add(&mut self, ty: Type, mentions: &Mentions) -> Variable {
        let variable = Variable::new(self.types.len());
        self.types.push(ty);
        let (mut joins, mut steps) = (SmallVec::<[Block; 8]>::new(), 0);
        let mut waiting = SmallVec::<[Block; 8]>::from_slice(&mentions.assigned);
        while let Some(block) = waiting.pop() {
            steps += self.frontiers[block.index()].len();
            for &join in &self.frontiers[block.index()] {
                if self.marks[join.index()].joins.replace(variable) != Some(variable) {
                    joins.push(join);
                    waiting.push(join);
                }
            }
        }
        if !joins.is_empty() {
            steps += self.mark_live(variable, mentions);
        }
        for join in joins {
            self.joins[join.index()].push((variable, self.marks[join.index()].is_live == Some(variable)));
        }
        self.steps_left = self.steps_left.saturating_sub(steps);
        variable
    }

    /// Returns the steps that it took.
    fn mark_live(&mut self, variable: Variable, mentions: &Mentions) -> usize {
        for block in mentions.assigned.iter().chain(&mentions.ended) {
            self.marks[block.index()].overwrites = Some(variable);
        }
        let (mut waiting, mut steps) = (SmallVec::<[Block; 16]>::from_slice(&mentions.read_first), 0);
        while let Some(block) = waiting.pop() {
            steps += 1;
            if self.marks[block.index()].is_live.replace(variable) != Some(variable) {
                let predecessors = self.flow.predecessors(block).iter();
                waiting
                    .extend(predecessors.filter(|from| self.marks[from.index()].overwrites != Some(variable)).copied());
            }
        }
        steps
    }

    /// Adds the parameters and their arguments. `visit` is given each block after its dominators, with the variables that
    /// have just got a parameter, and must tell `Current` of the block's assignments.
    pub fn finish(
        self,
        function: &mut Function,
        mut visit: impl FnMut(&mut Function, Block, &[Variable], &mut Current),
    ) -> Vec<SplitEdge> {
        let mut current = Current { values: vec![Operand::Undefined; self.types.len()], earlier: Vec::new() };
        // By depth in the dominator tree: how many assignments there had been on reaching that block.
        let mut heights = Vec::new();
        let (mut edges, mut joined, mut parameters) = (Vec::new(), Vec::new(), Vec::new());
        let live_at =
            |block: Block| self.joins[block.index()].iter().filter(|(_, is_live)| *is_live).map(|join| join.0);
        let live: Vec<SmallVec<[Variable; 4]>> =
            (0..self.joins.len()).map(|index| live_at(Block::new(index)).collect()).collect();
        for (block, depth) in dominator_preorder(function, self.flow) {
            heights.drain(depth..).take(1).for_each(|height| current.go_back_to(height));
            heights.push(current.earlier.len());
            joined.clear();
            parameters.clear();
            for &(variable, is_live) in &self.joins[block.index()] {
                let value =
                    if is_live { function.new_value(self.types[variable.index()]).into() } else { Operand::None };
                current.set(variable, value);
                joined.extend(is_live.then_some(variable));
                parameters.extend(is_live.then_some(value));
            }
            if !parameters.is_empty() {
                add_parameters(function, block, &parameters);
            }
            visit(function, block, &joined, &mut current);
            let targets = self.flow.successors(block).iter().filter(|target| !live[target.index()].is_empty());
            let arguments = |target: Block| live[target.index()].iter().map(|&variable| current.or_undefined(variable));
            pass_arguments(function, block, targets.copied(), arguments, &mut edges);
        }
        edges
    }
}

/// Only a lone jump can pass arguments, so any other edge gets a block with one.
fn pass_arguments<Arguments: Iterator<Item = Operand>>(
    function: &mut Function,
    from: Block,
    targets: impl Iterator<Item = Block>,
    arguments: impl Fn(Block) -> Arguments,
    edges: &mut Vec<SplitEdge>,
) {
    let first = edges.len();
    for to in targets {
        if let Some(jump) = lone_jump(function, from) {
            return add_arguments(function, jump, arguments(to));
        }
        let location = function.last(from).map(|branch| function.edge_location(branch)).unwrap_or_default();
        let through = function.new_block(Some(from), 1.0);
        function.insert(Position::End(through), jump(to, &arguments(to).collect::<Vec<_>>()), location);
        edges.push(SplitEdge { from, through, to });
    }
    let new = &mut edges[first..];
    if !new.is_empty() {
        new.sort_unstable_by_key(|edge| edge.to);
        function
            .retarget(from, |to| new.binary_search_by_key(&to, |edge| edge.to).map_or(to, |place| new[place].through));
    }
}

impl Current {
    #[inline]
    pub fn or_undefined(&self, variable: Variable) -> Operand {
        match self.values[variable.index()] {
            Operand::None => Operand::Undefined,
            known => known,
        }
    }

    #[inline]
    pub fn set(&mut self, variable: Variable, value: Operand) {
        self.earlier.push((variable, std::mem::replace(&mut self.values[variable.index()], value)));
    }

    fn go_back_to(&mut self, height: usize) {
        for (variable, value) in self.earlier.drain(height..).rev() {
            self.values[variable.index()] = value;
        }
    }
}
