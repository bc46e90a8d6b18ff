//! The allocate stage: a register or a spill slot for every value at every point.
//!
//! 1. `program` numbers the instructions and says what each operand asks for.
//! 2. `liveness` finds the ranges of each value, and `bundles` joins values that want one register.
//! 3. `assign` takes bundles by their uses per length. One that finds no register for its whole life is
//!    `split`: it gets a register where that pays, and the rest tries again.
//! 4. `last_resort` finds a register for each remaining use that can't do without, taking it from another bundle
//!    for that moment if it must.
//! 5. `moves` works out the copies, spills and reloads, and `rewrite` edits the function.
//!
//! Nothing is ever assigned twice, so the work is bounded by the size of the live ranges, which `liveness` limits.

mod assign;
mod bundles;
mod check;
mod last_resort;
mod liveness;
mod moves;
mod occupancy;
mod parallel;
mod program;
mod rewrite;
mod split;

use bevy_ecs::prelude::{Res, ResMut};
use clew_engine::generic::COPY;
use clew_engine::{BudgetNotes, EditInPlace, Fault, Flow, Loops, Operand};
use clew_machine::{Options, Subtarget};

/// Needs selected instructions in SSA form. Leaves registers in place of values and no block parameters, with copies,
/// spills and reloads where they are needed. The only values left are the reloads that `fold_reloads` takes away.
pub fn allocate_registers(
    mut function: EditInPlace,
    subtarget: Res<Subtarget>,
    options: Res<Options>,
    mut notes: ResMut<BudgetNotes>,
) -> Result<(), Fault> {
    let flow = Flow::of(&function);
    let order = if subtarget.optimises { Loops::of(&flow).order() } else { flow.reverse_postorder() };
    let (mut program, occupancy) = program::Program::of(&function, &subtarget, &options, &flow, order)?;
    let mut liveness = liveness::Liveness::of(&program);
    if liveness.over_budget > 0 {
        let note = format!("{} long-lived values were kept in the frame between blocks", liveness.over_budget);
        notes.0.push(note);
    }
    bundles::settle_ties(&mut program, &mut liveness);
    let bundles = bundles::Bundles::of(&program, &liveness);
    let assignment = assign::assign(&program, &bundles, occupancy)?;
    let moves = moves::plan(&program, &liveness, &bundles, &assignment);
    let allocation = rewrite::Allocation { program: &program, bundles: &bundles, assignment: &assignment };
    let sequence = parallel::sequence(&mut function, allocation, moves);
    if options.verify {
        check::check(allocation, &sequence)?;
    }
    rewrite::rewrite(&mut function, &subtarget, allocation, &sequence);
    Ok(())
}

/// Erases copies between values of one kind of register, which the allocator would only have to undo.
pub fn propagate_copies(mut function: EditInPlace, subtarget: Res<Subtarget>) {
    let copies: Vec<_> =
        function.all_instructions().filter(|&entity| function.instruction(entity).opcode == COPY).collect();
    for entity in copies {
        let &[Operand::Value(copy), Operand::Value(source)] = function.instruction(entity).operands() else { continue };
        let class = |value| subtarget.target.register_class(function.type_of(value));
        if let (Some(to), Some(from)) = (class(copy), class(source))
            && to.order[0] == from.order[0]
            && to.bytes <= from.bytes
        {
            function.replace_value(copy, source.into());
            function.erase(entity);
        }
    }
}
