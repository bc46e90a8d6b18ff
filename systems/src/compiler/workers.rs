//! The workers that a compiler keeps between modules, since making one costs more than a small function does.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use clew_engine::Fault;

use crate::input::Input;
use crate::pipeline::{Additions, Pipeline};
use crate::runner::Runner;

#[derive(Default)]
pub(super) struct Workers {
    pipeline: OnceLock<Result<Arc<Pipeline>, Fault>>,
    /// There are never more than have been at work at once.
    idle: Mutex<Vec<Box<Runner>>>,
}

impl Workers {
    pub fn pipeline(&self, additions: &Additions, has_optimiser: bool) -> Result<Arc<Pipeline>, Fault> {
        self.pipeline.get_or_init(|| Pipeline::with(additions, has_optimiser).map(Arc::new)).clone()
    }

    pub fn take(&self, pipeline: &Arc<Pipeline>, input: &Input, is_timed: bool) -> Box<Runner> {
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let mut runner = idle.unwrap_or_else(|| Box::new(Runner::new(pipeline, input)));
        runner.take_up(input, is_timed);
        runner
    }

    pub fn give_back(&self, mut runner: Box<Runner>) {
        if runner.put_down() {
            self.idle.lock().unwrap_or_else(PoisonError::into_inner).push(runner);
        }
    }
}
