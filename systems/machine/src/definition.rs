//! The function being compiled, as its module has it.

use std::sync::Arc;

use bevy_ecs::resource::Resource;
use clew_engine::GlobalId;
use clew_module::{FunctionAttributes, FunctionItem, Global};

use crate::interface::TargetModule;

/// Which function of which module a world holds.
#[derive(Resource, Clone)]
pub struct Definition {
    pub module: Arc<TargetModule>,
    pub id: GlobalId,
}

impl Definition {
    pub fn global(&self) -> &Global {
        self.module.global(self.id)
    }

    pub fn item(&self) -> &FunctionItem {
        self.global().as_function().expect("only functions are compiled")
    }

    pub fn attributes(&self) -> &FunctionAttributes {
        &self.item().attributes
    }
}
