//! Misuse of the builder is an error that names the function, the operation and the line that asked for it.

use clew_systems::builder::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::building::module_of;
use super::{assert_says, jit};

#[track_caller]
fn assert_refused(phrases: &[&str], build: impl FnOnce(&mut FunctionBuilder, Value) -> Value) {
    let error = module_of(build).and_then(|module| jit().add(module)).unwrap_err();
    assert_says(error, &[&["`f`", "mistakes.rs:"], phrases].concat());
}

#[test]
fn operands_of_the_wrong_type() {
    assert_refused(&["`add`", "i32", "i64"], |body, number| {
        let narrow = body.integer(Type::I32, 1);
        body.add(number, narrow)
    });
    assert_refused(&["`fadd`"], |body, number| body.binary(BinaryOperator::FloatAdd, number, number));
    assert_refused(&["`load`", "`ptr`"], |body, number| body.load(Type::I64, number));
    assert_refused(&["`zext`"], |body, number| body.cast(Cast::ZeroExtend, number, Type::I64));
    assert_refused(&["llvm.nothing"], |body, number| body.intrinsic("llvm.nothing", Type::I64, &[number]));
    assert_refused(&["doesn't fit"], |body, _| body.integer(Type::I64, 1_i128 << 64));
}

#[test]
fn blocks_that_are_not_whole() {
    assert_refused(&["has ended"], |body, number| {
        body.unreachable();
        body.add(number, number)
    });
    assert_refused(&[], |body, number| {
        let [empty, next] = [body.new_block(), body.new_block()];
        let choice = body.cast(Cast::Truncate, number, Type::I1);
        body.branch(choice, empty, next);
        body.switch_to(next);
        number
    });
}

#[test]
fn a_value_that_may_not_have_been_computed() {
    assert_refused(&["`sub`"], |body, number| {
        let [sometimes, always] = [body.new_block(), body.new_block()];
        let choice = body.cast(Cast::Truncate, number, Type::I1);
        body.branch(choice, sometimes, always);
        body.switch_to(sometimes);
        let sum = body.add(number, number);
        body.jump(always);
        body.switch_to(always);
        body.subtract(sum, number)
    });
}

#[test]
fn a_value_of_another_module() {
    let mut foreign = None;
    module_of(|_, number| *foreign.insert(number)).unwrap();
    assert_refused(&["`add`", "another function's"], |body, number| body.add(number, foreign.unwrap()));
}

/// Adds any operation, with no regard for types or for the state of the block.
fn add_anything(
    body: &mut FunctionBuilder,
    values: &mut Vec<Value>,
    blocks: &mut Vec<Block>,
    [kind, x, y, z]: [usize; 4],
) {
    let types =
        [Type::I64, Type::I64, Type::I1, Type::F64, Type::POINTER, Type::MANAGED, Type::I32.vector(4), Type::VOID];
    let [first, second, third] = [x, y, z].map(|choice| values[values.len() - 1 - choice % values.len()]);
    let (ty, block) = (types[z % types.len()], blocks[y % blocks.len()]);
    let casts = [Cast::Truncate, Cast::Bits, Cast::IntegerToPointer, Cast::PointerToInteger, Cast::SignedToFloat];
    let value = match kind % 18 {
        0 => body.add(first, second),
        1 => body.compare(Condition::SignedLess, first, second),
        2 => body.cast(casts[y % casts.len()], first, ty),
        3 => body.select(first, second, third),
        4 => body.load(ty, first),
        5 => body.offset(first, 8),
        6 => body.constant(Constant::zero(ty)),
        7 => body.phi(ty),
        8 => body.overflowing(Overflowing::SignedAdd, first, second).1,
        9 => {
            let signature = Signature::new(ty, &[]).variadic();
            let callee = body.module().function(&format!("callee{}", z % types.len()), &signature);
            body.call_with(Call::new(callee, &[first]).deopt(1, &[second]))
        }
        10 => {
            let variable = body.variable(body.type_of(first));
            body.set(variable, first);
            body.get(variable)
        }
        11 => return body.guard(first, 2, &[second]),
        12 => return body.store(first, second),
        13 => return body.add_incoming((body.current_block(), first), block, second),
        14 => return body.switch_to(block),
        _ => {
            let next = body.new_block();
            blocks.push(next);
            if kind % 18 == 15 {
                body.jump(next)
            } else {
                body.branch(first, next, block)
            }
            return body.switch_to(next);
        }
    };
    values.push(value);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_sequence_of_calls_is_an_internal_fault(choices in proptest::collection::vec(proptest::array::uniform4(0..360_usize), 1..6)) {
        let module = module_of(|body, number| {
            let others = [(Cast::Truncate, Type::I1), (Cast::IntegerToPointer, Type::MANAGED)].map(|(cast, ty)| body.cast(cast, number, ty));
            let (mut values, mut blocks) = ([&[number], &others[..]].concat(), vec![body.current_block()]);
            choices.iter().for_each(|&choice| add_anything(body, &mut values, &mut blocks, choice));
            number
        });
        let mut options = clew_systems::Options::default();
        options.verify = true;
        if let Err(error) = module.and_then(|module| clew_systems::Compiler::new(options).compile(&module.into())) {
            assert_says(error, &["`f`"]);
        }
    }
}
