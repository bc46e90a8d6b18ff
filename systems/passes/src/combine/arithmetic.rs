//! Integer arithmetic: constants, identities and cheaper equivalents.

use clew_engine::generic::*;
use clew_engine::{Builder, Effects, Entity, Function, Instruction, Operand, Type, sign_extend, zero_extend};
use clew_machine::Subtarget;

use super::extensions::drop_if_narrow;
use super::{forward, is_single_use};

/// Code that runs this often for each call may grow to save a cycle.
const BUSY_FREQUENCY: f32 = 1.5;

pub(super) fn simplify_binary(function: &mut Function, subtarget: &Subtarget, entity: Entity) {
    let instruction = function.instruction(entity);
    let opcode = instruction.opcode;
    let ty = instruction.ty;
    let mut left = instruction.input(0);
    let mut right = instruction.input(1);
    if left.immediate().is_some() {
        if let Some(value) = evaluate(function, instruction) {
            return forward(function, entity, sign_extend(value, ty.bits()).into());
        }
        if function.info(opcode).effects.contains(Effects::COMMUTATIVE) {
            (left, right) = (right, left);
            function.rewrite_equivalent(entity, |operands| operands.swap(1, 2));
        }
    }
    let Some(constant) = right.immediate().map(|value| sign_extend(value, ty.bits())) else {
        if opcode == G_ADD && !subtract_negated(function, entity) {
            add_loaded_term_first(function, entity);
            add_scaled(function, subtarget, entity);
        }
        return;
    };
    let mask = zero_extend(constant, ty.bits()) as u64;
    match (opcode, constant) {
        (G_AND, -1) | (G_MUL, 1) | (G_ADD | G_SUB | G_OR | G_XOR | G_SHL | G_LSHR | G_ASHR, 0) => {
            forward(function, entity, left)
        }
        (G_AND | G_MUL, 0) => forward(function, entity, right),
        (G_AND, _) if (mask + 1).is_power_of_two() => {
            drop_if_narrow(function, subtarget, entity, mask.count_ones());
        }
        (G_MUL, _) => {
            let is_busy =
                function.facts(function.block_of(entity)).frequency >= BUSY_FREQUENCY && !subtarget.prefers_size;
            let builder = &mut function.before(entity);
            let product = multiply_without_multiplier(builder, subtarget, ty, left, constant)
                .or_else(|| is_busy.then(|| multiply_in_two_steps(builder, subtarget, ty, left, constant))?);
            if let Some(product) = product {
                forward(function, entity, product);
            }
        }
        _ => {}
    }
}

/// The result of an instruction whose inputs are all constants.
fn evaluate(function: &Function, instruction: &Instruction) -> Option<i64> {
    let formula = function.info(instruction.opcode).computes?(instruction)?;
    formula.try_map(|operand, _| operand.immediate().map(clew_engine::Step::<()>::Constant))?.evaluate()
}

/// `value * constant`, by the quickest means.
pub(super) fn multiply(
    builder: &mut Builder,
    subtarget: &Subtarget,
    ty: Type,
    value: Operand,
    constant: i64,
) -> Operand {
    let quick = multiply_without_multiplier(builder, subtarget, ty, value, constant);
    quick.unwrap_or_else(|| builder.compute(G_MUL, ty, &[value, sign_extend(constant, ty.bits()).into()]))
}

/// A product in at most two single-cycle instructions.
fn multiply_without_multiplier(
    builder: &mut Builder,
    subtarget: &Subtarget,
    ty: Type,
    value: Operand,
    constant: i64,
) -> Option<Operand> {
    let constant = zero_extend(constant, ty.bits());
    let shift = constant.trailing_zeros();
    let odd = (constant as u64).checked_shr(shift)? as i64;
    let unshifted = match odd {
        1 => value,
        _ => builder.compute(G_ADDRESS, ty, &product_as_address(subtarget, value, odd)?.operands()),
    };
    Some(if shift == 0 { unshifted } else { builder.compute(G_SHL, ty, &[unshifted, i64::from(shift).into()]) })
}

/// A product that is a cycle sooner than the multiplier's, in code that may be longer.
fn multiply_in_two_steps(
    builder: &mut Builder,
    subtarget: &Subtarget,
    ty: Type,
    value: Operand,
    constant: i64,
) -> Option<Operand> {
    if value.value().is_none() || constant < 3 || constant % 2 == 0 {
        return None;
    }
    let shift =
        |builder: &mut Builder, power: u64| builder.compute(G_SHL, ty, &[value, i64::from(power.ilog2()).into()]);
    for (opcode, power) in [(G_ADD, constant as u64 - 1), (G_SUB, constant as u64 + 1)] {
        if power.is_power_of_two() {
            let shifted = shift(builder, power);
            return Some(builder.compute(opcode, ty, &[shifted, value]));
        }
    }
    let (first, second) = [3, 5, 9].into_iter().filter(|first| constant % first == 0).find_map(|first| {
        product_as_address(subtarget, value, first).zip(product_as_address(subtarget, value, constant / first))
    })?;
    let partial = builder.compute(G_ADDRESS, ty, &first.operands());
    Some(builder.compute(G_ADDRESS, ty, &Address { base: partial, index: partial, ..second }.operands()))
}

/// The address that is a value times an odd factor, if the target has it.
fn product_as_address(subtarget: &Subtarget, value: Operand, factor: i64) -> Option<Address> {
    let address = Address { base: value, index: value, scale: factor - 1, offset: 0 };
    let is_product = value.value().is_some() && factor.count_ones() == 2;
    (is_product && subtarget.target.accepts_address(address, None, subtarget)).then_some(address)
}

/// `a + (0 - b)` as `a - b`. False if it is no such sum.
fn subtract_negated(function: &mut Function, entity: Entity) -> bool {
    let add = function.instruction(entity);
    let found = [(0, 1), (1, 0)].into_iter().find_map(|(kept, negated)| {
        let (_, negation) = function.producer(add.input(negated))?;
        let is_negation = (negation.opcode, negation.ty, negation.input(0)) == (G_SUB, add.ty, Operand::Immediate(0));
        (is_negation && is_single_use(function, add.input(negated))).then(|| [add.input(kept), negation.input(1)])
    });
    let Some(inputs) = found else { return false };
    function.replace_equivalent(entity, Instruction::new(G_SUB, add.results(), &inputs).with_type(add.ty));
    true
}

/// `((a << n) + a) + b` as `(b + a) + (a << n)`, where `b` is loaded. A hash then waits two steps for `a`, not three.
fn add_loaded_term_first(function: &mut Function, entity: Entity) {
    let add = function.instruction(entity);
    let found = [(0, 1), (1, 0)].into_iter().find_map(|(product, loaded)| {
        let (source, sum) = function.producer(add.input(product))?;
        let is_shift = |(_, shift): (_, &Instruction)| shift.opcode == G_SHL && shift.input(0) == sum.input(1);
        let fits = matches!(sum.opcode, G_ADD | G_SUB)
            && sum.ty == add.ty
            && function.producer(sum.input(0)).is_some_and(is_shift)
            && matches!(function.producer(add.input(loaded))?.1.opcode, G_LOAD | G_SEXTLOAD)
            && is_single_use(function, add.input(product))
            && function.block_of(source) == function.block_of(entity);
        fits.then(|| (sum.opcode, sum.input(0), [add.input(loaded), sum.input(1)]))
    });
    if let Some((opcode, shifted, terms)) = found {
        let (ty, result) = (add.ty, add.result(0));
        let early = function.before(entity).compute(opcode, ty, &terms);
        function.replace_equivalent(entity, Instruction::new(G_ADD, &[result], &[early, shifted]).with_type(ty));
    }
}

/// `a + (b << n)` as one address computation.
fn add_scaled(function: &mut Function, subtarget: &Subtarget, entity: Entity) {
    let add = function.instruction(entity);
    let address = [(0, 1), (1, 0)].into_iter().find_map(|(base, shifted)| {
        let (shift_entity, shift) = function.producer(add.input(shifted))?;
        let amount = shift.input(1).immediate().filter(|amount| (1..32).contains(amount))?;
        let address = Address { base: add.input(base), index: shift.input(0), scale: 1 << amount, offset: 0 };
        let fits = shift.opcode == G_SHL
            && shift.ty == add.ty
            && is_single_use(function, add.input(shifted))
            && function.block_of(shift_entity) == function.block_of(entity)
            && address.base.value().and(address.index.value()).is_some();
        (fits && subtarget.target.accepts_address(address, None, subtarget)).then_some(address)
    });
    if let Some(address) = address {
        function.replace_equivalent(
            entity,
            Instruction::new(G_ADDRESS, add.results(), &address.operands()).with_type(add.ty),
        );
    }
}
