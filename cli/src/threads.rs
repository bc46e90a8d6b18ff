//! The `-j` option, and make's jobserver.

use std::num::NonZeroU16;
use std::sync::OnceLock;

use clew_systems::{Error, Pool};

static JOBSERVER: OnceLock<jobserver::Client> = OnceLock::new();

#[derive(clap::Args, Default)]
pub struct Threads {
    /// The most threads to use; under make, each after the first takes a job slot [default: one for each core]
    #[arg(short = 'j', long = "jobs", value_name = "N")]
    count: Option<NonZeroU16>,
}

impl Threads {
    /// The pool must be dropped before the process ends, or make loses the slots that it holds.
    pub fn start(&self) -> Result<Pool, Error> {
        Pool::new(self.count.map(Into::into), JOBSERVER.get())
    }

    /// Likewise, for a command that does nothing but run one piece of work in the pool.
    pub fn start_on_main_thread(&self) -> Result<Pool, Error> {
        Pool::on_main_thread(self.count.map(Into::into), JOBSERVER.get())
    }
}

/// Connects to the jobserver that the environment names, if any. Call it before opening any file.
#[expect(unsafe_code, reason = "make passes its jobserver as bare file descriptors")]
pub fn join_jobserver() {
    // SAFETY: nothing in this process owns a descriptor yet, and the call checks that the named ones are pipes.
    if let Ok(client) = unsafe { jobserver::Client::from_env_ext(true) }.client {
        JOBSERVER.get_or_init(|| client);
    }
}
