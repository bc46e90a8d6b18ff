//! The encode stage: bytes and relocations, with each branch in the shortest form that reaches.
//!
//! Everything but the direct branches is encoded once. Branches start short and only ever grow, so the search
//! ends; it takes a few rounds in practice, and after `MAX_ROUNDS` every doubtful branch takes its longest form.

use bevy_ecs::prelude::{Res, ResMut};
use clew_engine::{Block, Code, Effects, Entity, Fault, Function};
use clew_machine::compiled::{CompiledFunction, MachineCode, Placed, Placement, SledKind};
use clew_machine::{BranchForm, Definition, Subtarget, assembly};

const MAX_ROUNDS: usize = 16;

/// A point in the fixed bytes where something of variable size goes.
struct Gap {
    /// The offset in the fixed bytes.
    at: u32,
    /// How many instructions come before it.
    instructions: u32,
    /// Its offset and size in the final code.
    start: u32,
    size: u32,
    filler: Filler,
}

enum Filler {
    /// Padding, after which a block starts.
    Label(Block),
    /// Padding up to that power of two, after which inline assembly starts.
    Alignment(u8),
    Branch {
        entity: Entity,
        target: Block,
        forms: &'static [BranchForm],
        form: usize,
    },
}

pub fn encode(
    function: Code,
    mut placement: ResMut<Placement>,
    subtarget: Res<Subtarget>,
    definition: Res<Definition>,
    mut compiled: ResMut<CompiledFunction>,
) -> Result<(), Fault> {
    *placement = empty_placement(&function);
    let (fixed, mut gaps) = encode_fixed(&function, &subtarget, &mut placement)?;
    relax(&function, &mut gaps, &mut placement.block_starts)?;
    let code = assemble(&function, &subtarget, fixed, &gaps, &mut placement);
    *compiled = with_tables(&function, &subtarget, code, &placement.block_starts);
    let requested_log2 = definition.global().alignment.unwrap_or(1).ilog2() as u8;
    compiled.alignment_log2 = compiled.alignment_log2.max(requested_log2);
    for gap in &gaps {
        if let Filler::Alignment(log2) = gap.filler {
            compiled.alignment_log2 = compiled.alignment_log2.max(log2);
        }
    }
    Ok(())
}

/// The most bytes that a function takes if its branches are all short, and its delay slots are still to be filled.
pub(crate) fn size_with_short_branches(function: &Function, subtarget: &Subtarget) -> Result<u64, Fault> {
    let (fixed, gaps) = encode_fixed(function, subtarget, &mut empty_placement(function))?;
    let gap_bytes = gaps.iter().map(|gap| match gap.filler {
        Filler::Label(block) => (1 << function.facts(block).alignment_log2) - 1,
        Filler::Alignment(log2) => (1 << log2) - 1,
        Filler::Branch { forms, .. } => u64::from(forms[0].bytes),
    });
    let slots = function.all_instructions().filter(|&it| function.effects(it).contains(Effects::DELAY_SLOT)).count();
    Ok(fixed.bytes.len() as u64 + gap_bytes.sum::<u64>() + slots as u64 * u64::from(subtarget.target.nop_bytes()))
}

fn empty_placement(function: &Function) -> Placement {
    Placement {
        instructions: Vec::with_capacity(function.instruction_count()),
        blocks: vec![0..0; function.block_limit()],
        block_starts: vec![0; function.block_limit()],
    }
}

fn encode_fixed(
    function: &Function,
    subtarget: &Subtarget,
    placement: &mut Placement,
) -> Result<(MachineCode, Vec<Gap>), Fault> {
    let (mut code, mut gaps) = (MachineCode::default(), Vec::new());
    code.bytes.reserve(function.instruction_count() * 4);
    for block in function.blocks() {
        let first = placement.instructions.len() as u32;
        gaps.push(Gap {
            at: code.bytes.len() as u32,
            instructions: first,
            start: 0,
            size: 0,
            filler: Filler::Label(block),
        });
        for entity in function.instructions(block) {
            let (instruction, start) = (function.instruction(entity), code.bytes.len() as u32);
            let effects = function.effects_of(instruction);
            let is_direct_branch = effects.contains(Effects::BRANCH) && !effects.contains(Effects::INDIRECT);
            match instruction.inputs().iter().filter(|_| is_direct_branch).find_map(|operand| operand.block()) {
                _ if effects.contains(Effects::NO_CODE) => {}
                Some(target) => {
                    let filler =
                        Filler::Branch { entity, target, forms: subtarget.target.branch_forms(instruction), form: 0 };
                    gaps.push(Gap {
                        at: start,
                        instructions: placement.instructions.len() as u32,
                        start: 0,
                        size: 0,
                        filler,
                    });
                }
                None if let Some(statement) = function.tables().assembly(instruction) => {
                    let piece = assembly::assemble(statement, instruction, subtarget.target)
                        .map_err(|construct| Fault::unsupported(function, entity, construct))?;
                    let (instructions, filler) =
                        (placement.instructions.len() as u32, Filler::Alignment(piece.alignment_log2));
                    gaps.push(Gap { at: start, instructions, start: 0, size: 0, filler });
                    code.bytes.extend(piece.bytes);
                }
                None if function.is_patch_area(entity) => encode_patch_area(function, subtarget, entity, &mut code)?,
                None if let Some(kind) = SledKind::of(instruction.opcode) => {
                    code.bytes.extend_from_slice(subtarget.target.sled_forms().bytes(kind));
                }
                None => subtarget
                    .target
                    .encode(instruction, subtarget, &mut code)
                    .map_err(|fault| Fault { text: fault.text.or(Some(function.location(entity).text)), ..fault })?,
            }
            placement.instructions.push(Placed { entity, start, end: code.bytes.len() as u32 });
        }
        placement.blocks[block.index()] = first..placement.instructions.len() as u32;
    }
    Ok((code, gaps))
}

fn encode_patch_area(
    function: &Function,
    subtarget: &Subtarget,
    entity: Entity,
    code: &mut MachineCode,
) -> Result<(), Fault> {
    let (count, unit) = (function.deopt_state(entity).map_or(0, |it| it.patch_bytes), subtarget.target.nop_bytes());
    if !count.is_multiple_of(unit) {
        let message = format!("a patch area of {count} bytes can't be filled with nops of {unit}");
        return Err(Fault::input(function.location(entity).text, message));
    }
    subtarget.target.encode_padding(count as usize, &mut code.bytes);
    Ok(())
}

fn relax(function: &Function, gaps: &mut [Gap], block_starts: &mut [u32]) -> Result<(), Fault> {
    for round in 0.. {
        let mut added = 0;
        for gap in gaps.iter_mut() {
            gap.start = gap.at + added;
            gap.size = match gap.filler {
                Filler::Branch { forms, form, .. } => forms[form].bytes.into(),
                Filler::Alignment(log2) => gap.start.next_multiple_of(1 << log2) - gap.start,
                Filler::Label(block) => {
                    block_starts[block.index()] = gap.start.next_multiple_of(1 << function.facts(block).alignment_log2);
                    block_starts[block.index()] - gap.start
                }
            };
            added += gap.size;
        }
        let mut has_grown = false;
        for gap in gaps.iter_mut() {
            let Filler::Branch { entity, target, forms, form } = &mut gap.filler else { continue };
            let distance = i64::from(block_starts[target.index()]) - i64::from(gap.start);
            let margin = if round == MAX_ROUNDS && *form + 1 < forms.len() { 8 } else { 1 };
            let reaches = |form: &BranchForm| (form.reach.0..=form.reach.1).contains(&(distance * margin));
            if !reaches(&forms[*form]) {
                if *form + 1 == forms.len() {
                    return Err(Fault::unsupported(function, *entity, format_args!("a branch over {distance} bytes")));
                }
                (*form, has_grown) = (*form + 1, true);
            }
        }
        if !has_grown {
            break;
        }
    }
    Ok(())
}

/// Fills the gaps, and moves relocations and instructions to their final offsets.
fn assemble(
    function: &Function,
    subtarget: &Subtarget,
    fixed: MachineCode,
    gaps: &[Gap],
    placement: &mut Placement,
) -> MachineCode {
    let mut bytes = Vec::with_capacity(fixed.bytes.len() + gaps.iter().map(|gap| gap.size as usize).sum::<usize>());
    let mut relocations = fixed.relocations;
    let mut pending = relocations.iter_mut().peekable();
    for (index, gap) in gaps.iter().enumerate() {
        let mut first = gap.instructions as usize;
        match gap.filler {
            Filler::Label(_) | Filler::Alignment(_) => subtarget.target.encode_padding(gap.size as usize, &mut bytes),
            Filler::Branch { entity, target, form, .. } => {
                let distance = i64::from(placement.block_starts[target.index()]) - i64::from(gap.start);
                subtarget.target.encode_branch(function.instruction(entity), form, distance, &mut bytes);
                placement.instructions[first] = Placed { entity, start: gap.start, end: gap.start + gap.size };
                first += 1;
            }
        }
        let next = gaps.get(index + 1);
        let end = next.map_or(fixed.bytes.len() as u32, |next| next.at);
        let shift = bytes.len() as u32 - gap.at;
        bytes.extend_from_slice(&fixed.bytes[gap.at as usize..end as usize]);
        while let Some(relocation) = pending.next_if(|relocation| relocation.offset < end) {
            relocation.offset += shift;
        }
        let last = next.map_or(placement.instructions.len(), |next| next.instructions as usize);
        for placed in &mut placement.instructions[first..last] {
            (placed.start, placed.end) = (placed.start + shift, placed.end + shift);
        }
    }
    MachineCode { bytes, relocations }
}

fn with_tables(
    function: &Function,
    subtarget: &Subtarget,
    code: MachineCode,
    block_starts: &[u32],
) -> CompiledFunction {
    let tables = function.tables();
    let start = |block: Block| block_starts[block.index()];
    // A table whose branch was erased may name blocks that went with it.
    let entries = |table: &Vec<Block>| -> Option<Vec<u32>> {
        table.iter().map(|&block| function.contains_block(block).then(|| start(block))).collect()
    };
    let mut compiled = CompiledFunction {
        code,
        alignment_log2: subtarget.machine.function_alignment_log2,
        pool: tables.pool.to_vec(),
        jump_tables: tables.jump_tables.iter().map(|table| entries(table).unwrap_or_default()).collect(),
        externals: tables.externals.to_vec(),
        ..CompiledFunction::default()
    };
    for block in function.blocks() {
        let facts = function.facts(block);
        compiled.alignment_log2 = compiled.alignment_log2.max(facts.alignment_log2);
        compiled.block_addresses.extend(facts.address.map(|address| (address, start(block))));
        if facts.fragment as usize == compiled.fragment_starts.len() {
            compiled.fragment_starts.push(start(block));
        }
    }
    compiled
}
