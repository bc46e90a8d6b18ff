//! What the benchmarks and checkers share: generated functions of any size, and a way to run tools.

mod shapes;
pub mod tools;

pub use shapes::Shape;
