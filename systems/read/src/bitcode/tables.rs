//! What the bodies of a module share.

use std::sync::OnceLock;

use clew_engine::GlobalId;
use clew_module::types::Types;
use rustc_hash::{FxHashMap, FxHashSet};

use super::attributes::AttributeLists;
use super::constants::ConstantList;
use super::metadata::Slots;
use super::outline::{Outline, block, code};
use super::stream::{Block, BlockInfo, Record, damaged};
use super::survey::{Attached, Survey};
use super::types::{TypeList, TypeNumber};
use crate::Result;

/// What reading a body needs to know of the module's bitcode, and nothing else does.
#[derive(Default)]
pub(crate) struct Tables {
    pub(super) info: BlockInfo,
    pub(super) types: TypeList,
    pub(super) attributes: AttributeLists,
    /// The first values, each with its address space. The module's constants follow them.
    pub(super) globals: Vec<(GlobalId, u64)>,
    pub(super) constants: ConstantList,
    pub(super) bundle_tags: Vec<Vec<u8>>,
    /// The index of the symbol for each block whose address is taken, by its function and its number there.
    pub(super) block_addresses: FxHashMap<GlobalId, FxHashMap<u64, u32>>,
    pub(super) shared_slots: Slots,
    pub(super) bodies: FxHashMap<GlobalId, SurveyedBody>,
    /// The values that are a variable's initialiser, an alias's target or a function's personality.
    pub(super) named_by_globals: Vec<u64>,
    /// The globals whose address may be taken, found when a body first asks.
    pub(super) addressed: OnceLock<FxHashSet<GlobalId>>,
}

pub(super) struct SurveyedBody {
    pub block: Block,
    /// The type of its function.
    pub ty: TypeNumber,
    pub slots: Slots,
    pub attached: Vec<Attached>,
}

impl Tables {
    /// Reads all but what needs the metadata or the bodies.
    pub(super) fn read(outline: &Outline, types: &mut Types) -> Result<Self> {
        let address_space = |record: &Record| if record.code == code::VARIABLE { record.optional(3) >> 2 } else { 0 };
        let mut tables = Self {
            info: outline.info.clone(),
            types: TypeList::read(outline, types)?,
            attributes: AttributeLists::read(outline)?,
            globals: outline.ids.iter().map(|&id| (id, address_space(&outline.globals[id.index()]))).collect(),
            named_by_globals: outline.globals.iter().filter_map(super::globals::named_value).collect(),
            ..Self::default()
        };
        for stream in outline.streams(block::CONSTANTS) {
            tables.constants.read(stream, &tables.types)?;
        }
        let mut record = Record::default();
        for mut stream in outline.streams(block::BUNDLE_TAGS) {
            while stream.next_record(&mut record)? {
                tables.bundle_tags.push(record.text(0));
            }
        }
        Ok(tables)
    }

    /// `surveys` and `slots` have an item for each of the outline's bodies.
    pub(super) fn add_bodies(
        &mut self,
        outline: &Outline,
        surveys: Vec<Survey>,
        shared_slots: Slots,
        slots: Vec<Slots>,
    ) {
        self.shared_slots = shared_slots;
        self.bodies.reserve(surveys.len());
        for ((body, survey), slots) in outline.bodies.iter().zip(surveys).zip(slots) {
            let ty = outline.globals[body.function.index()].optional(super::globals::TYPE);
            self.bodies.insert(
                body.function,
                SurveyedBody { block: body.block.clone(), ty, slots, attached: survey.attached },
            );
        }
    }

    /// The number of the first value that is a body's own.
    #[inline]
    pub(super) fn value_count(&self) -> u64 {
        (self.globals.len() + self.constants.len()) as u64
    }

    /// Numbers the blocks whose address is taken anywhere, and gives the function of each.
    pub(super) fn number_block_addresses(&mut self, outline: &Outline, surveys: &[Survey]) -> Result<Vec<GlobalId>> {
        let defined: FxHashSet<GlobalId> = outline.bodies.iter().map(|body| body.function).collect();
        let in_bodies = surveys.iter().flat_map(|survey| &survey.taken_blocks);
        let mut functions = Vec::new();
        for taken in self.constants.taken_blocks.iter().chain(in_bodies) {
            let function =
                self.globals.get(taken.function as usize).map(|&(id, _)| id).filter(|id| defined.contains(id));
            let function =
                function.ok_or_else(|| damaged(taken.position, "a block address is in no function that has code"))?;
            self.block_addresses.entry(function).or_default().entry(taken.block).or_insert_with(|| {
                functions.push(function);
                functions.len() as u32 - 1
            });
        }
        Ok(functions)
    }
}
