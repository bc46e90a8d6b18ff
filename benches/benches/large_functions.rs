//! A generated module of each shape and size, on one thread: end to end with and without the optimiser, and stage by
//! stage.
#![allow(missing_docs, reason = "criterion's macros make public functions")]

use std::cell::LazyCell;
use std::time::Duration;

use clew_benches::Shape;
use clew_systems::{Compiler, Options, Output, Source, Stage};
use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main};

const SIZES: [usize; 4] = [1_000, 10_000, 100_000, 1_000_000];
/// The size at which the stages are timed apart.
const STAGE_SIZE: usize = 100_000;

/// Compiles a module that is generated on first use, so that a filter on the command line skips the others.
fn compiling(shape: Shape, size: usize, optimise: bool) -> impl Fn() -> Output {
    let source = LazyCell::new(move || Source::new(shape.name(), shape.module(size)));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("a thread starts");
    let mut options = Options::default();
    options.optimise = optimise;
    let compiler = Compiler::new(options);
    move || {
        let source = &*source;
        pool.install(|| compiler.compile(source)).expect("a generated module compiles")
    }
}

fn end_to_end(criterion: &mut Criterion) {
    for (name, optimise) in [("end_to_end", false), ("optimised", true)] {
        let mut group = criterion.benchmark_group(name);
        group.sample_size(10).sampling_mode(SamplingMode::Flat);
        for (shape, size) in Shape::ALL.into_iter().flat_map(|shape| SIZES.map(|size| (shape, size))) {
            let compile = compiling(shape, size, optimise);
            group.throughput(Throughput::Elements(size as u64));
            group.bench_function(BenchmarkId::new(shape.name(), size), |bencher| bencher.iter(&compile));
        }
    }
}

fn by_stage(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("stage");
    group.sample_size(10).sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(STAGE_SIZE as u64));
    // Each iteration runs every stage but counts one, so criterion's own estimate of the cost is far too low.
    group.warm_up_time(Duration::from_millis(10)).measurement_time(Duration::from_millis(50));
    for shape in Shape::ALL {
        let compile = compiling(shape, STAGE_SIZE, true);
        for stage in ["read"].into_iter().chain(Stage::ALL.map(Stage::name)).chain(["write"]) {
            group.bench_function(BenchmarkId::new(stage, shape.name()), |bencher| {
                bencher.iter_custom(|iterations| (0..iterations).map(|_| compile().timings.stage(stage)).sum());
            });
        }
    }
}

criterion_group!(benches, end_to_end, by_stage);
criterion_main!(benches);
