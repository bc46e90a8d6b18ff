//! From the first call of a builder to a pointer that can be called, and how fast that code runs. With the feature
//! `cranelift`, the same for cranelift-jit.
#![allow(missing_docs, reason = "criterion's macros make public functions")]
#![expect(unsafe_code, reason = "it calls compiled code")]

mod program;
mod with_clew;
#[cfg(feature = "cranelift")]
mod with_cranelift;

use std::time::{Duration, Instant};

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use program::{Entry, MEMORY_WORDS, Step};

const SIZES: [usize; 3] = [1, 100, 10_000];
/// How many functions are compiled before all are freed, which isn't timed.
const KEPT_FUNCTIONS: u64 = 256;
const ROUNDS: i64 = 100;

trait Contender {
    const NAME: &str;
    fn new() -> Self;
    fn compile(&mut self, name: &str, steps: &[Step]) -> Entry;
    fn free_all(&mut self);
}

/// Returns what the function computes.
fn measure<Jit: Contender>(criterion: &mut Criterion, size: usize) -> i64 {
    let (mut jit, steps) = (Jit::new(), program::steps(size));
    let names: Vec<String> = (0..KEPT_FUNCTIONS).map(|number| format!("f{number}")).collect();
    let id = BenchmarkId::new(Jit::NAME, size);
    criterion.benchmark_group("compile").sample_size(20).bench_function(id.clone(), |bencher| {
        bencher.iter_custom(|count| {
            let mut time = Duration::ZERO;
            for done in (0..count).step_by(names.len()) {
                let start = Instant::now();
                names.iter().take((count - done) as usize).for_each(|name| _ = jit.compile(name, &steps));
                time += start.elapsed();
                jit.free_all();
            }
            time
        });
    });
    let mut random = fastrand::Rng::with_seed(2);
    let (function, memory) = (jit.compile("f", &steps), [(); MEMORY_WORDS].map(|()| random.i64(..)));
    let run = || function(ROUNDS, memory.as_ptr());
    criterion.benchmark_group("run").sample_size(20).bench_function(id, |bencher| bencher.iter(run));
    run()
}

fn by_size(criterion: &mut Criterion) {
    for size in SIZES {
        let results = [
            measure::<with_clew::Clew>(criterion, size),
            #[cfg(feature = "cranelift")]
            measure::<with_cranelift::Cranelift>(criterion, size),
        ];
        assert!(results.iter().all(|&result| result == results[0]), "the JITs disagree: {results:?}");
    }
}

criterion_group!(benchmarks, by_size);
criterion_main!(benchmarks);
