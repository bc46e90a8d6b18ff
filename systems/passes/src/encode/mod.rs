//! The encode stage: bytes and relocations, with each branch in the shortest form that reaches.
//!
//! Everything but the direct branches is encoded once. Branches start short and only ever grow, so the search
//! ends; it takes a few rounds in practice, and after `MAX_ROUNDS` every doubtful branch takes a longer form.

mod patch_areas;
mod statements;

use bevy_ecs::prelude::{Res, ResMut};
use clew_engine::{Block, Code, Effects, Entity, Fault, Function, Instruction};
use clew_machine::compiled::{CompiledFunction, MachineCode, Placed, Placement, SledKind};
use clew_machine::{BranchForm, Definition, Subtarget};
use statements::Statements;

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
    /// That many bytes of it, for a JIT to overwrite.
    Room(u32),
    /// Padding up to that power of two, after which inline assembly starts.
    Alignment(u8),
    Branch {
        entity: Entity,
        target: Block,
        /// Shortest first.
        forms: &'static [BranchForm],
        /// The index of the form that it has so far.
        form: usize,
    },
}

impl Gap {
    /// A gap after all that has been encoded so far.
    #[inline]
    fn after(code: &MachineCode, placement: &Placement, filler: Filler) -> Self {
        Self {
            at: code.bytes.len() as u32,
            instructions: placement.instructions.len() as u32,
            start: 0,
            size: 0,
            filler,
        }
    }
}

/// Needs the final instructions in their final order. Leaves the [`CompiledFunction`] with its code and tables, and the
/// [`Placement`] with the offset of each block and instruction.
pub fn encode(
    function: Code,
    mut placement: ResMut<Placement>,
    subtarget: Res<Subtarget>,
    definition: Res<Definition>,
    mut compiled: ResMut<CompiledFunction>,
) -> Result<(), Fault> {
    *placement = empty_placement(&function);
    let mut statements = Statements::new(&definition);
    let (fixed, mut gaps) = encode_fixed(&function, &subtarget, &mut statements, &mut placement)?;
    relax(&function, &mut gaps, &mut placement.block_starts)?;
    let code = assemble(&function, &subtarget, fixed, &gaps, &mut placement);
    *compiled = with_tables(&function, &subtarget, code, &placement.block_starts);
    compiled.statements = statements.placed(&placement);
    if let Some(&Gap { filler: Filler::Room(bytes), .. }) = gaps.first() {
        start_at_entry(&mut placement, bytes);
    }
    let requested_log2 = definition.global().alignment.unwrap_or(1).ilog2() as u8;
    compiled.alignment_log2 = compiled.alignment_log2.max(requested_log2);
    for gap in &gaps {
        if let Filler::Alignment(log2) = gap.filler {
            compiled.alignment_log2 = compiled.alignment_log2.max(log2);
        }
    }
    Ok(())
}

/// Counts the room at the entry as part of the first instruction, so that a debugger sees the arguments there.
fn start_at_entry(placement: &mut Placement, room: u32) {
    let first = placement.instructions.iter_mut().take_while(|placed| placed.start == room);
    let offsets = first.flat_map(|placed| [&mut placed.start, &mut placed.end]).chain(&mut placement.block_starts);
    offsets.filter(|offset| **offset == room).for_each(|offset| *offset = 0);
}

/// The most bytes that a function takes if its branches are all short, and its delay slots are still to be filled.
pub(crate) fn size_with_short_branches(
    function: &Function,
    subtarget: &Subtarget,
    definition: &Definition,
) -> Result<u64, Fault> {
    let (fixed, gaps) =
        encode_fixed(function, subtarget, &mut Statements::new(definition), &mut empty_placement(function))?;
    let gap_bytes = gaps.iter().map(|gap| match gap.filler {
        Filler::Label(block) => (1 << function.facts(block).alignment_log2) - 1,
        Filler::Room(bytes) => bytes.into(),
        Filler::Alignment(log2) => (1 << log2) - 1,
        Filler::Branch { forms, .. } => u64::from(forms[0].bytes),
    });
    let slots =
        function.all_instructions().filter(|&entity| function.effects(entity).contains(Effects::DELAY_SLOT)).count();
    Ok(fixed.bytes.len() as u64 + gap_bytes.sum::<u64>() + slots as u64 * u64::from(subtarget.target.nop_bytes()))
}

fn empty_placement(function: &Function) -> Placement {
    Placement {
        instructions: Vec::with_capacity(function.instruction_count()),
        blocks: vec![0..0; function.block_limit()],
        block_starts: vec![0; function.block_limit()],
    }
}

/// Encodes all but the direct branches, and leaves a gap for each of those and for padding. The offsets that it
/// places instructions at count only the fixed bytes.
fn encode_fixed(
    function: &Function,
    subtarget: &Subtarget,
    statements: &mut Statements,
    placement: &mut Placement,
) -> Result<(MachineCode, Vec<Gap>), Fault> {
    let mut code = MachineCode::default();
    let mut gaps = Vec::new();
    code.bytes.reserve(function.instruction_count() * 4);
    if subtarget.can_be_redefined
        && let Some(forms) = subtarget.target.patch_forms()
    {
        gaps.push(Gap::after(&code, placement, Filler::Room(forms.direct_bytes)));
    }
    for block in function.blocks() {
        let first = placement.instructions.len() as u32;
        gaps.push(Gap::after(&code, placement, Filler::Label(block)));
        for entity in function.instructions(block) {
            let instruction = function.instruction(entity);
            let effects = function.effects(entity);
            let start = code.bytes.len() as u32;
            if effects.contains(Effects::NO_CODE) {
                // It takes no bytes, but still has a place for its debug refs and unwind rules.
            } else if let Some(target) = direct_target(instruction, effects) {
                let forms = subtarget.target.branch_forms(instruction);
                gaps.push(Gap::after(&code, placement, Filler::Branch { entity, target, forms, form: 0 }));
            } else if let Some(statement) = function.tables().assembly(instruction) {
                let section = statements.assemble(function, entity, statement, placement.instructions.len())?;
                gaps.push(Gap::after(&code, placement, Filler::Alignment(section.alignment.ilog2() as u8)));
                code.bytes.extend(section.bytes);
            } else {
                encode_instruction(function, subtarget, entity, instruction, &mut code)?;
            }
            placement.instructions.push(Placed { entity, start, end: code.bytes.len() as u32 });
        }
        placement.blocks[block.index()] = first..placement.instructions.len() as u32;
    }
    Ok((code, gaps))
}

/// Where a direct branch goes.
#[inline]
fn direct_target(instruction: &Instruction, effects: Effects) -> Option<Block> {
    if !effects.contains(Effects::BRANCH) || effects.contains(Effects::INDIRECT) {
        return None;
    }
    instruction.inputs().iter().find_map(|operand| operand.block())
}

/// Appends an instruction whose size doesn't depend on where it is.
#[inline]
fn encode_instruction(
    function: &Function,
    subtarget: &Subtarget,
    entity: Entity,
    instruction: &Instruction,
    code: &mut MachineCode,
) -> Result<(), Fault> {
    if function.is_patch_area(entity) {
        return patch_areas::encode(function, subtarget, entity, code);
    }
    if let Some(kind) = SledKind::of(instruction.opcode) {
        code.bytes.extend_from_slice(subtarget.target.sled_forms().bytes(kind));
        return Ok(());
    }
    let located = |fault: Fault| Fault { text: fault.text.or(Some(function.location(entity).text)), ..fault };
    subtarget.target.encode(instruction, subtarget, code).map_err(located)
}

/// Branch relaxation: lengthens branches until each reaches its target.
fn relax(function: &Function, gaps: &mut [Gap], block_starts: &mut [u32]) -> Result<(), Fault> {
    for round in 0.. {
        place_gaps(function, gaps, block_starts);
        if !grow_branches(function, gaps, block_starts, round == MAX_ROUNDS)? {
            break;
        }
    }
    Ok(())
}

/// Gives each gap its offset and size, and each block its offset, with the branches as they are now.
fn place_gaps(function: &Function, gaps: &mut [Gap], block_starts: &mut [u32]) {
    let mut added = 0;
    for gap in gaps {
        gap.start = gap.at + added;
        gap.size = match gap.filler {
            Filler::Branch { forms, form, .. } => forms[form].bytes.into(),
            Filler::Room(bytes) => bytes,
            Filler::Alignment(log2) => gap.start.next_multiple_of(1 << log2) - gap.start,
            Filler::Label(block) => {
                block_starts[block.index()] = gap.start.next_multiple_of(1 << function.facts(block).alignment_log2);
                block_starts[block.index()] - gap.start
            }
        };
        added += gap.size;
    }
}

/// Gives each branch that falls short its next form, and returns whether there was one. With `is_impatient`, a branch
/// that has a longer form must reach several times as far as it needs to.
fn grow_branches(
    function: &Function,
    gaps: &mut [Gap],
    block_starts: &[u32],
    is_impatient: bool,
) -> Result<bool, Fault> {
    let mut has_grown = false;
    for gap in gaps {
        let Filler::Branch { entity, target, forms, form } = &mut gap.filler else { continue };
        let distance = i64::from(block_starts[target.index()]) - i64::from(gap.start);
        let has_longer_form = *form + 1 < forms.len();
        let margin = if is_impatient && has_longer_form { 8 } else { 1 };
        let (backwards, forwards) = forms[*form].reach;
        if (backwards..=forwards).contains(&(distance * margin)) {
            continue;
        }
        if !has_longer_form {
            return Err(Fault::unsupported(function, *entity, format_args!("a branch over {distance} bytes")));
        }
        *form += 1;
        has_grown = true;
    }
    Ok(has_grown)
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
            Filler::Label(_) | Filler::Room(_) | Filler::Alignment(_) => {
                subtarget.target.encode_padding(gap.size as usize, &mut bytes)
            }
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
            placed.start += shift;
            placed.end += shift;
        }
    }
    MachineCode { bytes, relocations }
}

/// The code together with its constants, its jump tables and the offsets that other sections name.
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
        frame_bytes: function.frame().size,
        has_dynamic_frame: function.frame().is_dynamic,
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
