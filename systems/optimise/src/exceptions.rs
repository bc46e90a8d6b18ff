//! Exceptions across an inlined call.

use clew_engine::generic::*;
use clew_engine::{Block, Clause, Entity, Flags, Function, HandlerId, Instruction, Operand, Position, Type};

use crate::edits::{jump, without_line};

/// Sends all that would leave an inlined body, given as its `instructions`, where the exceptions of its call went.
///
/// The call's landing pad becomes an ordinary block, whose parameters are the exception and its selector.
pub(crate) fn unwind_into(function: &mut Function, instructions: &[Entity], pad: Block, handler: Option<HandlerId>) {
    let landing = function.first(pad).expect("a landing pad has code");
    let (arrivals, location) = (function.instruction(landing).results().to_vec(), function.location(landing));
    function.replace_equivalent(landing, Instruction::new(G_PARAMETERS, &arrivals, &[]));
    let types: Vec<Type> = arrivals.iter().filter_map(|arrival| Some(function.type_of(arrival.value()?))).collect();
    // From last to first, so that splitting a block moves no instruction twice.
    for &entity in instructions.iter().rev() {
        if !function.contains(entity) {
            continue;
        }
        let instruction = function.instruction(entity);
        if instruction.opcode == G_RESUME {
            function.replace_equivalent(entity, jump(pad, &instruction.inputs()[1..]));
            continue;
        }
        let may_unwind = !instruction.flags.contains(Flags::NO_UNWIND);
        match function.call_site(entity).map(|call| (call.landing_pad, call.handler)) {
            Some((Some(own_pad), own_handler)) => {
                let both = joined_handler(function, own_handler, handler);
                function.unwind_to(entity, own_pad, both);
            }
            Some((None, _)) if may_unwind => {
                let block = function.block_of(entity);
                let rest = function.split_block(function.next(entity).expect("a call doesn't end its block"));
                function.insert(Position::End(block), jump(rest, &[]), function.edge_location(entity));
                let own_pad = function.new_block(function.previous_block(pad), 1.0);
                let values: Vec<Operand> = types.iter().map(|&ty| function.new_value(ty).into()).collect();
                let mut builder = function.builder(Position::End(own_pad), without_line(location));
                builder.emit(Instruction::new(G_LANDING_PAD, &values, &[]));
                builder.emit(jump(pad, &values));
                function.unwind_to(entity, own_pad, handler);
            }
            _ => {}
        }
    }
}

/// The inner pad's clauses, then the outer one's.
fn joined_handler(function: &mut Function, inner: Option<HandlerId>, outer: Option<HandlerId>) -> Option<HandlerId> {
    let tables = function.tables_mut();
    let clauses_of =
        |handler: Option<HandlerId>| handler.map_or(&[Clause::Cleanup][..], |id| &tables.handlers[id.index()]);
    let (mut clauses, mut cleans_up) = (Vec::new(), false);
    for clause in clauses_of(inner).iter().chain(clauses_of(outer)) {
        match clause {
            Clause::Cleanup => cleans_up = true,
            _ if clauses.contains(clause) => {}
            _ => clauses.push(clause.clone()),
        }
    }
    clauses.extend(cleans_up.then_some(Clause::Cleanup));
    tables.handler(&clauses)
}
