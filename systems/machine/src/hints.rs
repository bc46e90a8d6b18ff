//! What the input says of how often its branches are taken.

use bevy_ecs::resource::Resource;
use clew_engine::Block;
use rustc_hash::FxHashMap;

/// The `!prof` weight of each edge that has one.
#[derive(Resource, Default)]
pub struct BranchHints(pub FxHashMap<(Block, Block), f32>);
