//! The `-j` option.

use std::num::NonZeroU16;

use clew_systems::Error;

#[derive(clap::Args)]
pub struct Threads {
    /// How many threads to use [default: one for each core]
    #[arg(short = 'j', long = "jobs", value_name = "N")]
    count: Option<NonZeroU16>,
}

impl Threads {
    /// Starts rayon's pool. This thread is one of them, so `-j1` starts none.
    pub fn start(&self) -> Result<(), Error> {
        let count = self.count.map_or(0, |count| usize::from(count.get()));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(count).stack_size(8 << 20).use_current_thread();
        pool.build_global().map_err(|error| Error::new(format!("cannot start threads: {error}")))
    }
}
