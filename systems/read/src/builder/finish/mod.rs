//! Turns bodies as they were built into SSA form: with phis for variables, and statepoints for managed pointers.

mod flow;
mod renaming;
mod roots;
mod statepoints;

use flow::Flow;
use renaming::{Name, Renamer};
use roots::Roots;

use super::module::CompoundFacts;
use super::recording::{BlockId, Body, Caller, Operation, Origin, Recording, Statement, ValueId, VariableId};

/// What is wrong with a body, with the name of the operation.
struct Mistake(&'static str, Caller, &'static str);

/// Fails with the message for the first mistake.
pub(super) fn finish_bodies(recording: &mut Recording, facts: &[CompoundFacts]) -> Result<(), String> {
    let mut taken = vec![Vec::new(); recording.bodies.len()];
    for &(body, block) in recording.block_addresses.keys() {
        taken[body as usize].push(BlockId::new(block as usize));
    }
    let mut next_position = Recording::position_of_global(recording.globals.len()).0;
    for (index, taken) in taken.iter().enumerate() {
        let body = &mut recording.bodies[index];
        if let Err(Mistake(operation, caller, problem)) = finish_body(body, taken, facts) {
            let function = body.function;
            return Err(recording.describe(function, Some(operation), caller, problem));
        }
        let steps: usize = body
            .order
            .iter()
            .map(|block| &body.blocks[block.index()])
            .map(|block| block.phis.len() + block.statements.len())
            .sum();
        let end = u32::try_from(next_position as usize + 1 + steps)
            .map_err(|_| "a module must have fewer than 2^32 operations")?;
        (body.positions, next_position) = (next_position..end, end);
    }
    Ok(())
}

fn finish_body(body: &mut Body, taken: &[BlockId], facts: &[CompoundFacts]) -> Result<(), Mistake> {
    let slots = std::mem::take(&mut body.slots);
    body.blocks[Body::ENTRY.index()].statements.splice(..0, slots);
    let flow = Flow::of(body)?;
    flow.drop_unreachable(body, taken);
    let roots = Roots::of(body, &flow, facts)?;
    if body.variables.is_empty() && roots.is_empty() {
        return Ok(());
    }
    let mut renamer = Renamer::default();
    for index in 0..body.order.len() {
        let block = body.order[index];
        let statements = std::mem::take(&mut body.blocks[block.index()].statements);
        let mut rewriter = Rewriter {
            body,
            block,
            renamer: &mut renamer,
            roots: &roots,
            output: Vec::with_capacity(statements.len()),
        };
        rewriter.rewrite(statements)?;
        body.blocks[block.index()].statements = rewriter.output;
    }
    renamer.finish(body, &flow, |value| roots.moves(value));
    describe_phis(body);
    Ok(())
}

/// Goes through one block, and gives each use of a variable or of a pointer that moves the value that it has there.
struct Rewriter<'body> {
    body: &'body mut Body,
    block: BlockId,
    renamer: &'body mut Renamer,
    roots: &'body Roots,
    output: Vec<Statement>,
}

impl Rewriter<'_> {
    fn rewrite(&mut self, statements: Vec<Statement>) -> Result<(), Mistake> {
        if self.block == Body::ENTRY {
            self.roots.moving_parameters().for_each(|parameter| self.define(parameter));
        }
        for index in 0..self.body.blocks[self.block.index()].phis.len() {
            self.define(self.body.blocks[self.block.index()].phis[index].result);
        }
        for (index, mut statement) in statements.into_iter().enumerate() {
            for operand in statement.operands.iter_mut().filter(|operand| self.roots.moves(**operand)) {
                *operand = self.renamer.read(self.body, self.block, Name::Pointer(*operand));
            }
            let result = statement.result;
            match (&statement.operation, self.roots.live_across(self.block, index)) {
                (&Operation::Get(variable), _) => {
                    let value = self.renamer.read(self.body, self.block, Name::Variable(variable));
                    self.body.values[result.index()].origin = Origin::Same(value);
                }
                (&Operation::Set(variable), _) => self.assign(variable, statement.operands[0], statement.caller),
                (_, Some(live)) => self.statepoint(statement, live)?,
                (_, None) => self.output.push(statement),
            }
            self.define(result);
        }
        Ok(())
    }

    #[inline]
    fn define(&mut self, value: ValueId) {
        if self.roots.moves(value) {
            self.renamer.write(self.block, Name::Pointer(value), value);
        }
    }

    fn assign(&mut self, variable: VariableId, value: ValueId, caller: Caller) {
        self.renamer.write(self.block, Name::Variable(variable), value);
        self.output.extend(debug_value(self.body, variable, value, caller));
    }
}

/// The record that says that a variable has a value, if it has a name.
fn debug_value(body: &Body, variable: VariableId, value: ValueId, caller: Caller) -> Option<Statement> {
    let (node, location) = body.variables[variable.index()].debug?;
    let operands = smallvec::smallvec![value];
    Some(Statement {
        operation: Operation::DebugValue(node),
        operands,
        result: Body::NOTHING,
        location: Some(location),
        caller,
    })
}

fn describe_phis(body: &mut Body) {
    for index in 0..body.order.len() {
        let block = body.order[index].index();
        let phis = body.blocks[block].phis.iter();
        let records: Vec<_> = phis.filter_map(|phi| debug_value(body, phi.variable?, phi.result, phi.caller)).collect();
        let statements = &mut body.blocks[block].statements;
        let start = usize::from(matches!(statements[0].operation, Operation::LandingPad { .. }));
        statements.splice(start..start, records);
    }
}
