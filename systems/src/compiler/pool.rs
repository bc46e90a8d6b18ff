//! Threads to compile on, which can share the machine with the rest of a `make` run.

use std::num::NonZeroUsize;
use std::sync::mpsc;
use std::{io, thread};

use clew_module::Error;
use rayon::{ThreadBuilder, ThreadPool, ThreadPoolBuilder};
use rustix::process::{Resource, getrlimit};

/// Enough for the deepest nesting that the readers accept.
const STACK_BYTES: usize = 8 << 20;

/// A rayon pool. Under a jobserver it starts with one thread and gains one for each token that comes free.
/// Dropping it gives the tokens back.
pub struct Pool {
    threads: ThreadPool,
    /// Waits for tokens, and holds those that have come.
    _recruiter: Option<jobserver::HelperThread>,
}

impl Pool {
    /// A pool of up to `limit` threads, or one for each core.
    pub fn new(limit: Option<NonZeroUsize>, jobserver: Option<&jobserver::Client>) -> Result<Self, Error> {
        Self::start(ThreadPoolBuilder::new(), limit, jobserver)
    }

    /// Likewise for a program's main thread, which becomes the pool's first if it has stack enough. That saves a short
    /// run starting a thread, but the thread can never join another pool, nor does this one ever end.
    #[doc(hidden)]
    pub fn on_main_thread(limit: Option<NonZeroUsize>, jobserver: Option<&jobserver::Client>) -> Result<Self, Error> {
        let has_room = getrlimit(Resource::Stack).current.is_none_or(|bytes| bytes >= STACK_BYTES as u64);
        let (builder, is_free) = (ThreadPoolBuilder::new(), rayon::current_thread_index().is_none());
        Self::start(if has_room && is_free { builder.use_current_thread() } else { builder }, limit, jobserver)
    }

    /// Runs `work` with this as the current rayon pool.
    pub fn run<Outcome: Send>(&self, work: impl FnOnce() -> Outcome + Send) -> Outcome {
        self.threads.install(work)
    }

    fn start(
        builder: ThreadPoolBuilder,
        limit: Option<NonZeroUsize>,
        jobserver: Option<&jobserver::Client>,
    ) -> Result<Self, Error> {
        let builder = builder.num_threads(limit.map_or(0, NonZeroUsize::get));
        Self::try_start(builder, jobserver).map_err(|error| Error::new(format!("cannot start threads: {error}")))
    }

    fn try_start(builder: ThreadPoolBuilder, jobserver: Option<&jobserver::Client>) -> io::Result<Self> {
        let (sender, waiting) = mpsc::channel();
        // Every process that make starts has one token already.
        let start_or_hold = |worker: ThreadBuilder| match worker.index() == 0 || jobserver.is_none() {
            true => start(worker),
            false => sender.send(worker).map_err(|_| io::ErrorKind::BrokenPipe.into()),
        };
        let threads = builder.spawn_handler(start_or_hold).build().map_err(io::Error::other)?;
        let waiting: Vec<_> = waiting.try_iter().collect();
        let recruiter = match jobserver {
            Some(client) if !waiting.is_empty() => Some(recruit(client, waiting)?),
            _ => None,
        };
        Ok(Self { threads, _recruiter: recruiter })
    }
}

fn start(worker: ThreadBuilder) -> io::Result<()> {
    thread::Builder::new().stack_size(STACK_BYTES).spawn(|| worker.run()).map(drop)
}

/// Starts a worker whenever a token arrives. If none does, the threads that are running do all the work.
fn recruit(client: &jobserver::Client, mut waiting: Vec<ThreadBuilder>) -> io::Result<jobserver::HelperThread> {
    let (wanted, mut tokens) = (waiting.len(), Vec::new());
    let recruiter = client.clone().into_helper_thread(move |token| {
        if let Ok(token) = token
            && waiting.pop().is_some_and(|worker| start(worker).is_ok())
        {
            tokens.push(token);
        }
    })?;
    (0..wanted).for_each(|_| recruiter.request_token());
    Ok(recruiter)
}
