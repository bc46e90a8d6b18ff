//! What built modules compute. Each also prints as text that gives the same object.

use clew_systems::builder::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{add_built, every_jit, jit, unary};

/// A module with `i64 f(i64)`.
pub fn module_of(build: impl FnOnce(&mut FunctionBuilder, Value) -> Value) -> Result<Module, clew_systems::Error> {
    let mut module = ModuleBuilder::new("built");
    let function = module.function("f", &Signature::new(Type::I64, &[Type::I64]));
    let mut body = module.define(function);
    let parameter = body.parameter(0);
    let result = build(&mut body, parameter);
    body.return_value(result);
    module.finish()
}

#[track_caller]
fn assert_computes(cases: &[(i64, i64)], build: impl FnOnce(&mut FunctionBuilder, Value) -> Value) {
    let module = module_of(build).unwrap();
    for jit in every_jit() {
        add_built(&jit, &module);
        for &(argument, expected) in cases {
            assert_eq!(unary(&jit, "f")(argument), expected, "for {argument}:\n{module}");
        }
    }
}

#[test]
fn floats_wide_integers_and_vectors() {
    assert_computes(&[(6, -3)], |body, number| {
        let float = body.cast(Cast::SignedToFloat, number, Type::F32);
        let half = body.float(Type::F32, 0.5);
        let product = body.binary(BinaryOperator::FloatMultiply, float, half);
        let wide = body.cast(Cast::FloatExtend, product, Type::F64);
        let negated = body.negate_float(wide);
        body.cast(Cast::FloatToSigned, negated, Type::I64)
    });
    assert_computes(&[(3, -9)], |body, number| {
        let wide = body.cast(Cast::SignExtend, number, Type::integer(200));
        let [factor, places] = [-3 << 100, 100].map(|constant: i128| body.integer(Type::integer(200), constant));
        let product = body.multiply(wide, factor);
        let lowered = body.binary(BinaryOperator::ArithmeticShiftRight, product, places);
        body.cast(Cast::Truncate, lowered, Type::I64)
    });
    assert_computes(&[(5, 5 + 7 + 7 + 5)], |body, number| {
        let sevens = body.integer(Type::I64.vector(2), 7);
        let first = body.integer(Type::I32, 0);
        let mixed = body.insert_element(sevens, first, number);
        let shuffled = body.shuffle(mixed, sevens, &[0, 1, 3, 0]);
        let frozen = body.freeze(shuffled);
        body.intrinsic("llvm.vector.reduce.add", Type::I64, &[frozen])
    });
}

#[test]
fn memory_aggregates_and_atomics() {
    assert_computes(&[(10, 21), (1, 3)], |body, number| {
        let record = body.module().struct_type(&[Type::I8, Type::I64]);
        let slot = body.stack_slot(record);
        let zeros = body.constant(Constant::zero(record));
        let filled = body.insert_value(zeros, 1, number);
        body.store(filled, slot);
        let indexes = [0, 1].map(|index| body.integer(Type::I32, index));
        let field = body.element_address(record, slot, &indexes);
        let old = body.read_modify_write(Access::default(), AtomicOperation::Add, field, number);
        let [doubled, one] = [body.add(old, old), body.integer(Type::I64, 1)];
        let next = body.add(doubled, one);
        body.compare_exchange(Access::default(), Ordering::Acquire, field, [doubled, next]);
        body.fence(Ordering::SequentiallyConsistent);
        let copy = body.load_with(Access::default().atomic(Ordering::Acquire), Type::I64, field);
        let room = body.allocate(Type::I64, number);
        body.store_with(Access::default().atomic(Ordering::Release).volatile(), copy, room);
        body.load(Type::I64, room)
    });
}

#[test]
fn switches_phis_and_indirect_jumps() {
    assert_computes(&[(0, 100), (-1, 200), (5, 5)], |body, number| {
        let entry = body.current_block();
        let [zero, negative, join] = [(); 3].map(|()| body.new_block());
        body.switch(number, &[(0, zero), (-1, negative)], join);
        body.switch_to(join);
        let phi = body.phi(Type::I64);
        body.add_incoming((join, phi), entry, number);
        for (block, constant) in [(zero, 100), (negative, 200)] {
            body.switch_to(block);
            let constant = body.integer(Type::I64, constant);
            body.add_incoming((join, phi), block, constant);
            body.jump(join);
        }
        let last = body.new_block();
        body.switch_to(join);
        let address = body.constant(Constant::block_address(last));
        body.indirect_jump(address, &[last]);
        body.switch_to(last);
        phi
    });
}

#[test]
fn globals_constructors_and_calls() {
    let mut module = ModuleBuilder::new("globals");
    let format = module.constant("format", Constant::bytes("%ld and \"%.1f\"\n\0"));
    module.edit(format).linkage(Linkage::Private);
    let bias = module.variable("bias", Constant::integer(Type::I64, 0));
    let other_name = module.alias("other name", bias);
    let set_up = module.function("set_up", &Signature::new(Type::VOID, &[]));
    module.add_constructor(set_up, 100);
    let mut body = module.define(set_up);
    let [thousand, address] = [body.integer(Type::I64, 1000), body.address(bias)];
    body.store(thousand, address);
    body.return_nothing();

    let print =
        module.function("snprintf", &Signature::new(Type::I32, &[Type::POINTER, Type::I64, Type::POINTER]).variadic());
    let function = module.function("f", &Signature::new(Type::I64, &[Type::I64]));
    let mut body = module.define(function);
    let nowhere = [body.constant(Constant::zero(Type::POINTER)), body.integer(Type::I64, 0)];
    let arguments = [nowhere[0], nowhere[1], body.address(format), body.parameter(0), body.float(Type::F64, 2.5)];
    let length = body.call(print, &arguments);
    let [length, address] = [body.cast(Cast::SignExtend, length, Type::I64), body.address(other_name)];
    let bias = body.load(Type::I64, address);
    let sum = body.add(length, bias);
    body.return_value(sum);

    let jit = jit();
    add_built(&jit, &module.finish().unwrap());
    assert_eq!(unary(&jit, "f")(12345), 1000 + "12345 and \"2.5\"\n".len() as i64);
}

#[test]
fn debug_information_of_every_kind() {
    assert_computes(&[(4, 8)], |body, number| {
        let module = body.module();
        let file = module.source_file("script.txt");
        let integer = module.debug_number("integer", 8, Encoding::Signed);
        let colour = module.debug_enumeration("colour", 8, &[("red", 0), ("green", -1)]);
        let row = module.debug_array(integer, 2);
        let node = module.debug_struct("node", 32);
        let link = module.debug_pointer(Some(node));
        for (name, ty, offset) in [("row", row, 0), ("colour", colour, 16), ("next", link, 24)] {
            module.add_debug_field(node, name, ty, offset);
        }
        let counter = module.variable("counter", Constant::integer(Type::I64, 0));
        let count = module.debug_alias("count", integer);
        module.describe_variable(counter, "counter", count, (file, 1));
        let room = module.array_type(Type::I64, 4);

        body.describe("double", file, 3);
        let parameter = body.named_parameter("number", 0);
        let slot = body.stack_slot(room);
        body.name_memory(slot, "first", node);
        body.set_position(4, 2);
        let outer = body.enter_block();
        body.enter_inlined("add", file, 10);
        let sum = body.named_variable("sum", Type::I64);
        let same = body.get(parameter);
        let value = body.add(same, number);
        body.set(sum, value);
        body.set_scope(outer);
        body.get(sum)
    });
}

const VARIABLES: usize = 3;
const BLOCKS: usize = 6;
const STEPS: i64 = 30;

/// A block sets a variable to the sum of two and a constant, or leaves them, and goes one of two ways by a variable's low bit.
#[derive(Clone, Debug)]
struct Step {
    assignment: Option<([usize; 3], i8)>,
    tested: usize,
    targets: [usize; 2],
}

fn step() -> impl Strategy<Value = Step> {
    let assignment = proptest::option::of((proptest::array::uniform3(0..VARIABLES), any::<i8>()));
    (assignment, 0..VARIABLES, proptest::array::uniform2(0..BLOCKS)).prop_map(|(assignment, tested, targets)| Step {
        assignment,
        tested,
        targets,
    })
}

fn interpret(steps: &[Step], argument: i64) -> i64 {
    let (mut variables, mut step) = ([argument, 0, 0], &steps[0]);
    for _ in 0..STEPS {
        if let Some(([to, left, right], constant)) = step.assignment {
            variables[to] = variables[left].wrapping_add(variables[right]).wrapping_add(constant.into());
        }
        step = &steps[step.targets[variables[step.tested] as usize & 1]];
    }
    variables.into_iter().fold(0, |all, variable| all ^ variable)
}

fn build(steps: &[Step], body: &mut FunctionBuilder, argument: Value) -> Value {
    let variables = ["a", "b", "c"].map(|name| body.named_variable(name, Type::I64));
    let count = body.variable(Type::I64);
    let blocks: Vec<Block> = steps.iter().map(|_| body.new_block()).collect();
    let exit = body.new_block();
    body.set(variables[0], argument);
    body.jump(blocks[0]);
    for (step, &block) in steps.iter().zip(&blocks).rev() {
        body.switch_to(block);
        let [one, limit, done] = [body.integer(Type::I64, 1), body.integer(Type::I64, STEPS), body.get(count)];
        let (is_over, work) = (body.compare(Condition::Equal, done, limit), body.new_block());
        body.weighted_branch(is_over, (exit, 1), (work, 30));
        body.switch_to(work);
        let done = body.add(done, one);
        body.set(count, done);
        if let Some(([to, left, right], constant)) = step.assignment {
            let terms = [body.get(variables[left]), body.get(variables[right]), body.integer(Type::I64, constant)];
            let sum = terms.into_iter().reduce(|sum, term| body.add(sum, term)).unwrap();
            body.set(variables[to], sum);
        }
        let tested = body.get(variables[step.tested]);
        let is_odd = body.cast(Cast::Truncate, tested, Type::I1);
        body.branch(is_odd, blocks[step.targets[1]], blocks[step.targets[0]]);
    }
    body.switch_to(exit);
    let values = variables.map(|variable| body.get(variable));
    values.into_iter().reduce(|all, value| body.binary(BinaryOperator::Xor, all, value)).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn variables_have_their_values_in_any_control_flow(steps in proptest::collection::vec(step(), BLOCKS)) {
        let cases = [0, 1, 6, -5].map(|argument| (argument, interpret(&steps, argument)));
        assert_computes(&cases, |body, argument| build(&steps, body, argument));
    }
}
