//! What the benchmarks share: generated functions of any size, with full debug information.

mod shapes;
mod writer;

pub use shapes::Shape;
