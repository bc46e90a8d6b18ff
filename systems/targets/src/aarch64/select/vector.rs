//! Lanewise operations. A vector of fewer than 8 bytes is worked on as one of 8, whose other lanes are undefined.

use clew_engine::Condition::{self, *};
use clew_engine::generic::*;
use clew_engine::{Fault, Opcode, Operand, Type};
use clew_machine::Selector;
use smallvec::{SmallVec, smallvec};

use super::super::opcodes::*;
use super::float::{finish_on_inputs, float_opcodes};
use super::{lanes, shuffle};

const WHOLE: Type = Type::I64.vector(2);

/// An opcode for the lanes of that type.
pub(super) fn arranged(opcode: Opcode, ty: Type) -> Opcode {
    in_form(opcode, Form::of_lanes(ty.lane().bytes(), ty.bytes()))
}

/// An opcode that works on bytes, for a vector of that size.
pub(super) fn bytewise(opcode: Opcode, ty: Type) -> Opcode {
    in_form(opcode, Form::of_lanes(1, ty.bytes()))
}

pub(super) fn select(selector: &mut Selector) -> Result<(), Fault> {
    let opcode = selector.original.opcode;
    let ty = selector.ty();
    if let Some((combined, mut inputs)) = combination(selector) {
        let count = if opcode == G_TRUNC { 1 } else { inputs.len() };
        for input in &mut inputs[..count] {
            *input = selector.register(*input, ty);
        }
        selector.finish(combined, &inputs);
        return Ok(());
    }
    match opcode {
        G_BUILD_VECTOR => lanes::build(selector),
        G_EXTRACT_ELEMENT => lanes::extract(selector),
        G_INSERT_ELEMENT => lanes::insert(selector),
        G_REDUCE => lanes::reduce(selector),
        G_SHUFFLE => shuffle::shuffle(selector),
        G_SHL | G_LSHR | G_ASHR => shift(selector),
        G_ICMP | G_FCMP => compare(selector),
        G_XOR if selector.input(1) == Operand::Immediate(-1) => {
            let source = selector.input_register(0);
            selector.finish(bytewise(NOTv8i8, ty), &[source]);
        }
        G_ZEXT | G_SEXT => {
            let source = selector.input_register(0);
            let (ty, source) = selector.upper_half_of(source, ty).map_or((ty, source), |whole| (doubled(ty), whole));
            let widening = if opcode == G_SEXT { SSHLLv8i8_shift } else { USHLLv8i8_shift };
            selector.finish(arranged(widening, ty), &[source, 0.into()]);
        }
        G_UMULH | G_SMULH => high_product(selector),
        G_MUL if ty.lane() == Type::I64 => multiply_each_lane(selector),
        G_FMA | G_FMULADD => {
            let inputs = [2, 0, 1].map(|index| selector.input_register(index));
            selector.finish(arranged(FMLAv2f32, ty), &inputs);
        }
        _ => {
            let opcode = direct(opcode, ty, selector.result_type()).ok_or_else(|| selector.unsupported())?;
            finish_on_inputs(selector, opcode);
        }
    }
    Ok(())
}

/// One instruction for this one and those that make its inputs. Front ends spell many of NEON's so.
fn combination(selector: &Selector) -> Option<(Opcode, SmallVec<[Operand; 3]>)> {
    let (ty, [left, right]) = (selector.ty(), [selector.input(0), selector.input(1)]);
    let same_lanes = |operand, opcode| selector.sole_producer(operand, opcode).filter(|producer| producer.ty == ty);
    let product = |addend, other| {
        let factors = same_lanes(other, G_MUL).map(|product| [product.input(0), product.input(1)])?;
        let long = widening(selector, &[[UMLALv8i8_v8i16, SMLALv8i8_v8i16]], factors);
        let (opcode, factors) =
            long.or_else(|| (ty.lane() != Type::I64).then(|| (arranged(MLAv8i8, ty), factors[..].into())))?;
        Some((opcode, smallvec![addend, factors[0], factors[1]]))
    };
    match selector.original.opcode {
        G_AND => selector
            .and_not()
            .filter(|inputs| inputs[0].value().is_some())
            .map(|[inverted, kept]| (bytewise(BICv8i8, ty), smallvec![kept, inverted])),
        G_XOR => selector.bitwise_choice().map(|inputs| (bytewise(BSLv8i8, ty), inputs.into())),
        G_TRUNC => {
            let (shift, result) = (same_lanes(left, G_LSHR)?, selector.result_type());
            let amount =
                shift.input(1).immediate().filter(|amount| (1..=result.lane().bits().into()).contains(amount))?;
            Some((arranged(SHRNv8i8_shift, result), smallvec![shift.input(0), amount.into()]))
        }
        G_ADD if let Some(inputs) = selector.counted_mask() => Some((arranged(SUBv8i8, ty), inputs[..].into())),
        opcode @ (G_ADD | G_SUB)
            if ty.lane() != Type::I64
                && let Some((is_signed, terms)) = selector.average() =>
        {
            let families = if opcode == G_ADD { [UHADDv8i8, SHADDv8i8] } else { [URHADDv8i8, SRHADDv8i8] };
            Some((arranged(families[usize::from(is_signed)], ty), terms[..].into()))
        }
        G_SUB if let Some(distance) = distance(selector) => Some(distance),
        G_ADD => {
            let families = [[UADDLv8i8_v8i16, SADDLv8i8_v8i16], [UADDWv8i8_v8i16, SADDWv8i8_v8i16]];
            widening(selector, &families, [left, right])
                .or_else(|| widening(selector, &families, [right, left]))
                .or_else(|| product(left, right))
                .or_else(|| product(right, left))
        }
        G_SUB => {
            widening(selector, &[[USUBLv8i8_v8i16, SSUBLv8i8_v8i16], [USUBWv8i8_v8i16, SSUBWv8i8_v8i16]], [left, right])
        }
        G_MUL => widening(selector, &[[UMULLv8i8_v8i16, SMULLv8i8_v8i16]], [left, right]),
        _ => None,
    }
}

/// The greater of two less the lesser.
fn distance(selector: &Selector) -> Option<(Opcode, SmallVec<[Operand; 3]>)> {
    [([G_UMAX, G_UMIN], UABDv8i8), ([G_SMAX, G_SMIN], SABDv8i8)].into_iter().find_map(|(extremes, family)| {
        let [greater, lesser] = [0, 1].map(|input| selector.producer(selector.input(input), extremes[input]));
        let (greater, lesser, ty) = (greater?, lesser?, selector.ty());
        let are_alike = greater.ty == ty && lesser.ty == ty && greater.inputs() == lesser.inputs();
        are_alike.then(|| (arranged(family, ty), greater.inputs().into()))
    })
}

/// The first of `families` extends both operands, and the second only the right one. Each is unsigned, then signed.
fn widening(
    selector: &Selector,
    families: &[[Opcode; 2]],
    [left, right]: [Operand; 2],
) -> Option<(Opcode, SmallVec<[Operand; 3]>)> {
    let narrow = selector.ty().with_lane(Type::integer(selector.ty().lane().bits() / 2));
    let source = |operand, extension| {
        Some(selector.producer(operand, extension).filter(|producer| producer.ty == narrow)?.input(0))
            .filter(|source| source.value().is_some())
    };
    [G_ZEXT, G_SEXT].into_iter().enumerate().find_map(|(signedness, extension)| {
        let (right, both) = (source(right, extension)?, source(left, extension));
        let family = families.get(usize::from(both.is_none()))?[signedness];
        let whole_of = |half| selector.upper_half_of(half, narrow);
        Some(match (both.map_or(Some(left), whole_of), whole_of(right)) {
            (Some(left), Some(right)) => (arranged(family, doubled(narrow)), smallvec![left, right]),
            _ => (arranged(family, narrow), smallvec![both.unwrap_or(left), right]),
        })
    })
}

/// The vector of twice the lanes. In its form, an instruction that widens takes the upper half.
fn doubled(ty: Type) -> Type {
    ty.vector(2 * ty.lanes())
}

fn high_product(selector: &mut Selector) {
    let (ty, factors) = (selector.ty(), [0, 1].map(|input| selector.input_register(input)));
    let family = if selector.original.opcode == G_SMULH { SMULLv8i8_v8i16 } else { UMULLv8i8_v8i16 };
    let mut product = |bytes| selector.emit(in_form(family, Form::of_lanes(ty.lane().bytes(), bytes)), WHOLE, &factors);
    let lower = product(8);
    if ty.bytes() <= 8 {
        return selector.finish(arranged(SHRNv8i8_shift, ty), &[lower, i64::from(ty.lane().bits()).into()]);
    }
    let upper = product(16);
    selector.finish(arranged(UZP2v8i8, ty), &[lower, upper]);
}

/// No instruction multiplies lanes of 64 bits.
fn multiply_each_lane(selector: &mut Selector) {
    let (ty, factors) = (selector.ty(), [selector.input(0), selector.input(1)]);
    let mut builder = selector.function.before(selector.entity);
    let products = [0, 1].map(|index: i64| {
        let lanes = factors.map(|factor| match factor {
            Operand::Value(_) => builder.convert(G_EXTRACT_ELEMENT, ty, Type::I64, &[factor, index.into()]),
            constant => constant,
        });
        builder.compute(G_MUL, Type::I64, &lanes)
    });
    let vector = selector.emit(G_BUILD_VECTOR, ty, &products);
    selector.finish_as(vector);
}

/// The instruction that has the generic one's operands.
fn direct(opcode: Opcode, ty: Type, result: Type) -> Option<Opcode> {
    let family = match opcode {
        G_AND => return Some(bytewise(ANDv8i8, ty)),
        G_OR => return Some(bytewise(ORRv8i8, ty)),
        G_XOR => return Some(bytewise(EORv8i8, ty)),
        G_TRUNC => return Some(arranged(XTNv8i8, result)),
        G_FPEXT => return Some(FCVTLv2i32),
        G_FPTRUNC => return Some(FCVTNv2i32),
        G_ADD => ADDv8i8,
        G_SUB => SUBv8i8,
        G_MUL => MULv8i8,
        G_ABS => ABSv8i8,
        G_CTLZ => CLZv8i8,
        G_CTPOP => CNTv8i8,
        G_SMIN => SMINv8i8,
        G_SMAX => SMAXv8i8,
        G_UMIN => UMINv8i8,
        G_UMAX => UMAXv8i8,
        G_SADDSAT => SQADDv8i8,
        G_UADDSAT => UQADDv8i8,
        G_SSUBSAT => SQSUBv8i8,
        G_USUBSAT => UQSUBv8i8,
        G_SITOFP => SCVTFv2f32,
        G_UITOFP => UCVTFv2f32,
        G_FPTOSI => FCVTZSv2f32,
        G_FPTOUI => FCVTZUv2f32,
        _ => float_opcodes(opcode)?[1],
    };
    TABLE.sibling(family, Form::of_lanes(ty.lane().bytes(), ty.bytes()))
}

fn shift(selector: &mut Selector) {
    let ty = selector.ty();
    let source = selector.input_register(0);
    let [by_constant, by_register] = match selector.original.opcode {
        G_SHL => [SHLv8i8_shift, USHLv8i8],
        G_LSHR => [USHRv8i8_shift, USHLv8i8],
        _ => [SSHRv8i8_shift, SSHLv8i8],
    };
    if selector.input(1).immediate().is_some_and(|amount| (1..ty.lane().bits().into()).contains(&amount)) {
        return selector.finish(arranged(by_constant, ty), &[source, selector.input(1)]);
    }
    let mut amount = selector.input_register(1);
    if selector.original.opcode != G_SHL {
        amount = selector.emit(arranged(NEGv8i8, ty), ty, &[amount]);
    }
    selector.finish(arranged(by_register, ty), &[source, amount]);
}

fn compare(selector: &mut Selector) {
    let operands = [1, 2].map(|index| selector.input_register(index));
    let mask = mask_of(selector, selector.input(0).condition().unwrap_or(Equal), operands);
    selector.finish_as(mask);
}

fn mask_of(selector: &mut Selector, condition: Condition, [left, right]: [Operand; 2]) -> Operand {
    let ty = selector.ty();
    let mask = selector.ty().as_integer();
    let opcode = match condition {
        Equal => CMEQv8i8,
        SignedGreater => CMGTv8i8,
        SignedGreaterOrEqual => CMGEv8i8,
        UnsignedGreater => CMHIv8i8,
        UnsignedGreaterOrEqual => CMHSv8i8,
        OrderedEqual => FCMEQv2f32,
        OrderedGreater => FCMGTv2f32,
        OrderedGreaterOrEqual => FCMGEv2f32,
        SignedLess | SignedLessOrEqual | UnsignedLess | UnsignedLessOrEqual | OrderedLess | OrderedLessOrEqual => {
            return mask_of(selector, condition.swapped(), [right, left]);
        }
        OrderedNotEqual | Ordered => {
            let above = if condition == Ordered { OrderedGreaterOrEqual } else { OrderedGreater };
            let halves = [above, OrderedLess].map(|half| mask_of(selector, half, [left, right]));
            return selector.emit(bytewise(ORRv8i8, ty), mask, &halves);
        }
        NoBitsShared => {
            let operands = [selector.emit(G_AND, ty, &[left, right]), selector.register(0.into(), ty)];
            return mask_of(selector, Equal, operands);
        }
        _ => {
            let opposite = mask_of(selector, condition.inverse(), [left, right]);
            return selector.emit(bytewise(NOTv8i8, ty), mask, &[opposite]);
        }
    };
    selector.emit(arranged(opcode, ty), mask, &[left, right])
}
