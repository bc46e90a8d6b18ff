//! The function that each JIT is given: a loop over arithmetic, loads and branches on a few variables.

pub const VARIABLES: usize = 8;
pub const MEMORY_WORDS: usize = 64;

/// `i64 f(i64 rounds, ptr memory)`. Variable `n` starts as `n + 1`, and the result is the xor of all.
pub type Entry = extern "C" fn(i64, *const i64) -> i64;

/// Each sets the first variable that it names.
#[derive(Clone, Copy)]
pub enum Step {
    Add([usize; 3]),
    Multiply([usize; 3]),
    Xor([usize; 3]),
    /// Adds the word at a byte offset in memory.
    AddLoaded(usize, i32),
    /// Subtracts the second variable if that is less than the third, as signed.
    SubtractIfLess([usize; 3]),
}

/// A loop body of about that many instructions. Without steps the function only returns 42.
pub fn steps(instructions: usize) -> Vec<Step> {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut steps, mut count) = (Vec::new(), 1);
    while count < instructions {
        // The operands differ, or `x ^ x` would soon make most values zero.
        let [to, left] = [(); 2].map(|()| random.usize(..VARIABLES));
        let variables = [to, left, (left + random.usize(1..VARIABLES)) % VARIABLES];
        let (step, size) = match random.u8(..10) {
            0..3 => (Step::Add(variables), 1),
            3 => (Step::Multiply(variables), 1),
            4..6 => (Step::Xor(variables), 1),
            6..9 => (Step::AddLoaded(variables[0], 8 * random.i32(0..MEMORY_WORDS as i32)), 2),
            _ => (Step::SubtractIfLess(variables), 4),
        };
        steps.push(step);
        count += size;
    }
    steps
}
