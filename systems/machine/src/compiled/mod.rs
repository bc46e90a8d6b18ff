//! A compiled function as plain data, ready to be merged into an object. Code offsets count from its first byte.

mod debug;
mod location;
mod sections;
mod sites;
pub mod stack_map;
mod statement;

use std::borrow::Cow;

use bevy_ecs::resource::Resource;
use clew_engine::generic::{self, Unwind};
use clew_engine::{Clause, Entity, GlobalId, HandlerId, Opcode, Symbol};
pub use debug::*;
pub use location::*;
pub use sections::*;
pub use sites::*;
use smallvec::SmallVec;
pub use statement::*;

/// What the encode and collect stages fill in.
#[derive(Resource, Default)]
pub struct CompiledFunction {
    pub code: MachineCode,
    pub alignment_log2: u8,
    /// `None` unless it is known to run very often or very seldom.
    pub temperature: Option<Temperature>,
    /// Where each [`Symbol::Fragment`] starts. Each runs to the next, and the first is the function itself.
    pub fragment_starts: Vec<u32>,
    /// The bytes of each [`Symbol::Pool`], to be aligned to their size rounded up to a power of two.
    pub pool: Vec<Vec<u8>>,
    /// The code offsets of each [`Symbol::JumpTable`]. An entry is written as the 32-bit distance from the table.
    pub jump_tables: Vec<Vec<u32>>,
    /// The name of each [`Symbol::External`].
    pub externals: Vec<Cow<'static, str>>,
    /// The code offset of each [`Symbol::BlockAddress`] whose block survives. Any other is the function's start.
    pub block_addresses: Vec<(u32, u32)>,
    /// Each change of the unwind rules, by the offset from which it holds. Every fragment starts as a call leaves it.
    pub unwind_rows: Vec<(u32, Unwind)>,
    /// In order of address.
    pub call_sites: Vec<CallSite>,
    /// `None` without a landing pad.
    pub exceptions: Option<ExceptionTable>,
    pub stack_map: StackMap,
    /// The offset of each XRay sled, in order.
    pub sleds: Vec<(u32, SledKind)>,
    /// The size of its frame, and whether that grows as it runs.
    pub frame_bytes: u32,
    pub has_dynamic_frame: bool,
    /// Its inline assembly, in order of address.
    pub statements: Vec<Statement>,
    /// What a user's systems add to sections of their own.
    pub pieces: Vec<SectionPiece>,
    /// Empty without a subprogram.
    pub debug: DebugRecords,
}

impl CompiledFunction {
    /// The code of the function itself, then that of each outlined body.
    pub fn fragments(&self) -> impl Iterator<Item = std::ops::Range<u32>> + '_ {
        let body_starts = self.fragment_starts.iter().skip(1).copied();
        let starts = [0].into_iter().chain(body_starts.clone());
        let ends = body_starts.chain([self.code.bytes.len() as u32]);
        starts.zip(ends).map(|(start, end)| start..end)
    }

    /// Gives back the spare room of its larger tables, which a module's functions would hold until all are compiled.
    #[doc(hidden)]
    pub fn tighten(&mut self) {
        // `shrink_to_fit` does nothing where the allocator keeps a block that is at least half full.
        fn tighten<Element>(table: &mut Vec<Element>) {
            let mut tight = Vec::with_capacity(table.len());
            tight.append(table);
            *table = tight;
        }
        tighten(&mut self.call_sites);
        tighten(&mut self.debug.rows);
        tighten(&mut self.debug.scopes);
        tighten(&mut self.debug.variables);
        tighten(&mut self.debug.terms);
    }
}

/// How often a function runs, which decides its section.
#[derive(Clone, Copy)]
pub enum Temperature {
    Hot,
    Cold,
}

/// Bytes, and the places in them that the linker fills in.
#[derive(Default)]
pub struct MachineCode {
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

impl MachineCode {
    /// Relocates the bytes that are appended next.
    pub fn relocate(&mut self, kind: RelocationKind, symbol: Symbol, addend: i64) {
        self.relocations.push(Relocation { offset: self.bytes.len() as u32, kind, symbol, addend, is_callee: false });
    }

    /// Likewise, for an instruction that fetches a function's address only so that a later one can call it.
    pub fn relocate_callee(&mut self, kind: RelocationKind, symbol: Symbol) {
        self.relocations.push(Relocation { offset: self.bytes.len() as u32, kind, symbol, addend: 0, is_callee: true });
    }
}

/// An ELF relocation type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RelocationKind(pub u32);

/// A place in the code that the linker fills in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u32,
    pub kind: RelocationKind,
    pub symbol: Symbol,
    pub addend: i64,
    /// Whether [`MachineCode::relocate_callee`] made it.
    pub is_callee: bool,
}

/// Where encoding put each instruction. A system of the collect stage takes it as `Res<Placement>`; before `encode`
/// it is empty.
#[derive(Resource, Default)]
pub struct Placement {
    /// Every instruction, in layout order.
    pub instructions: Vec<Placed>,
    /// By block id: its span of `instructions`.
    #[doc(hidden)]
    pub blocks: Vec<std::ops::Range<u32>>,
    /// By block id: its offset, after any padding.
    #[doc(hidden)]
    pub block_starts: Vec<u32>,
}

impl Placement {
    /// The instructions of one block.
    pub fn of_block(&self, block: clew_engine::Block) -> &[Placed] {
        let span = &self.blocks[block.index()];
        &self.instructions[span.start as usize..span.end as usize]
    }
}

/// The bytes of one instruction, counted from the start of its function.
#[derive(Clone, Copy, Debug)]
pub struct Placed {
    /// The instruction.
    pub entity: Entity,
    /// The offset of its first byte.
    pub start: u32,
    /// The offset after its last byte. A delay slot is an instruction of its own.
    pub end: u32,
}

/// What an XRay sled marks.
#[derive(Clone, Copy)]
pub enum SledKind {
    Entry,
    Exit,
    TailCall,
}

impl SledKind {
    #[inline]
    pub fn of(opcode: Opcode) -> Option<Self> {
        match opcode {
            generic::PATCHABLE_FUNCTION_ENTER => Some(Self::Entry),
            generic::PATCHABLE_FUNCTION_EXIT | generic::PATCHABLE_RET => Some(Self::Exit),
            generic::PATCHABLE_TAIL_CALL => Some(Self::TailCall),
            _ => None,
        }
    }
}

/// A function's part of `.llvm_stackmaps`.
#[derive(Default)]
pub struct StackMap {
    /// The bytes of the frame, without a return address that a call pushed; `None` if that varies.
    pub frame_size: Option<u64>,
    /// In order of address.
    pub records: Vec<stack_map::Record>,
    /// One for each of `records`.
    pub sites: Vec<Site>,
}

/// What the personality routine needs to know of a function.
pub struct ExceptionTable {
    pub personality: GlobalId,
    /// In order of address, covering every call: an exception from anywhere else ends the program.
    pub ranges: Vec<CallRange>,
    /// As in [`Tables`](clew_engine::Tables).
    pub types: Vec<Option<GlobalId>>,
    pub handlers: Vec<Vec<Clause>>,
}

/// Code whose calls all unwind alike.
pub struct CallRange {
    pub code: std::ops::Range<u32>,
    /// The offset of the landing pad.
    pub pad: Option<u32>,
    pub handler: Option<HandlerId>,
}

/// A call, as DWARF and the call graph describe it.
pub struct CallSite {
    /// The offset of the call or jump.
    pub start: u32,
    /// The offset after it and its delay slot.
    pub return_offset: u32,
    pub is_tail_call: bool,
    /// Whether it goes to an outlined body, which jumps on to the callee.
    pub is_through_body: bool,
    /// The callee of a direct call.
    pub callee: Option<Symbol>,
    /// The address that an indirect call goes to, as steps without a closing one.
    pub target: Option<CallTarget>,
    pub callee_types: SmallVec<[u64; 1]>,
    pub point: Option<clew_engine::SourcePoint>,
    pub arguments: Vec<CallArgument>,
}

/// How to compute where an indirect call goes.
pub struct CallTarget {
    pub address: TermSpan,
    /// Whether it reads something that the call destroys.
    pub is_clobbered: bool,
}

/// An argument that a call passes in a register.
pub struct CallArgument {
    pub forwarded: clew_engine::ForwardedArgument,
    /// What the register holds, as steps without a closing one that stay true while the callee runs.
    pub value: Option<TermSpan>,
}
