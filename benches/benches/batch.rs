//! A batch of generated modules, by the number of threads.
#![allow(missing_docs, reason = "criterion's macros make public functions")]

use clew_benches::Shape;
use clew_systems::{Batch, Compiler, Emit, Options};
use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};

const FILES: usize = 32;
/// File `n` has `n` times this many instructions.
const SIZE_STEP: usize = 200;

fn by_threads(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let (inputs, outputs) = (folder.path().join("in"), folder.path().join("out"));
    std::fs::create_dir(&inputs).expect("the folder is writable");
    for (number, shape) in (1..=FILES).zip(Shape::ALL.into_iter().cycle()) {
        std::fs::write(inputs.join(format!("{number}.ll")), shape.module(number * SIZE_STEP)).expect("there is room");
    }
    let batch = Batch::plan([&inputs], &outputs, Emit::Object).expect("the outputs are distinct");
    let compiler = Compiler::new(Options::default());
    let mut group = criterion.benchmark_group("batch");
    group.sample_size(10).throughput(Throughput::Elements((1..=FILES).sum::<usize>() as u64 * SIZE_STEP as u64));
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    for threads in (0..=cores.ilog2()).map(|power| 1 << power) {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().expect("threads start");
        group.bench_function(BenchmarkId::new("threads", threads), |bencher| {
            bencher.iter(|| assert_eq!(pool.install(|| compiler.compile_batch(&batch, |_| {})).errors, []));
        });
    }
}

criterion_group!(benches, by_threads);
criterion_main!(benches);
