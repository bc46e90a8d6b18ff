//! The modules that the benchmarks generate.

use clew_benches::Shape;
use clew_systems::{Compiler, Options, Source};

#[test]
fn every_shape_compiles_under_the_verifier() {
    for shape in Shape::ALL {
        let source = Source::new(shape.name(), shape.module(400));
        for (target, optimise) in
            [("x86_64-linux-gnu", false), ("x86_64-linux-gnu", true), ("aarch64-linux-gnu", false)]
        {
            let mut options = Options::default();
            (options.target, options.optimise, options.verify) = (Some(target.to_owned()), optimise, true);
            if let Err(error) = Compiler::new(options).compile(&source) {
                panic!("{} for {target}: {error}", shape.name());
            }
        }
    }
}

#[test]
fn only_a_very_deep_nest_exhausts_the_value_analysis() {
    let gives_up = |instructions| {
        let source = Source::new("nest", Shape::DeepNest.module(instructions));
        let output = Compiler::new(Options::default()).compile(&source).expect("it compiles");
        output.timings.to_string().contains("its loops nest too deep")
    };
    assert!(!gives_up(200));
    assert!(gives_up(10_000));
}
