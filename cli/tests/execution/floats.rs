//! Every floating-point operation and conversion, against a software model of each format.

use std::cmp::Ordering;
use std::ops::Range;

use num_bigint::{BigInt, Sign};
use rustc_apfloat::ieee::{Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use crate::harness::{Check, run};
use crate::integers::{number, saturate};
use crate::support::{Target, on_each_target};
use crate::values::{Bits, Type, float, integer, integer_boundaries, ones, wrap};

on_each_target!(every_operation, conversions_between_floats, conversions_with_integers);
crate::on_later_x86_64!(every_operation, conversions_between_floats);

fn every_operation(target: &Target) {
    let formats = [operations::<Half>, operations::<Single>, operations::<Double>, operations::<Quad>];
    run(target, formats[linkable_formats(target)].iter().flat_map(|checks| checks()));
}

fn conversions_between_floats(target: &Target) {
    let formats = linkable_formats(target);
    let pairs = [
        (0, 1, resizes::<Half, Single> as fn() -> Vec<Check>),
        (0, 2, resizes::<Half, Double>),
        (1, 2, resizes::<Single, Double>),
        (0, 3, resizes::<Half, Quad>),
        (1, 3, resizes::<Single, Quad>),
        (2, 3, resizes::<Double, Quad>),
    ];
    let linkable = pairs.iter().filter(|(narrow, wide, _)| formats.contains(narrow) && formats.contains(wide));
    run(target, linkable.flat_map(|(_, _, checks)| checks()));
}

fn conversions_with_integers(target: &Target) {
    let formats = [conversions::<Half>, conversions::<Single>, conversions::<Double>, conversions::<Quad>];
    let formats = &formats[linkable_formats(target)];
    let widths = [1, 8, 24, 32, 33, 64, 65, 128, 200];
    run(target, widths.into_iter().flat_map(|width| formats.iter().flat_map(move |it| it(width))));
}

/// Those of `half`, `float`, `double` and `fp128` for which the target's libgcc has the routines.
pub fn linkable_formats(target: &Target) -> Range<usize> {
    match target.architecture {
        "mips" => 1..3,
        "arm" => 0..3,
        _ => 0..4,
    }
}

fn type_of<F: Float>() -> Type {
    float(F::BITS as u32)
}

fn decode<F: Float>(bits: &Bits) -> F {
    F::from_bits(u128::try_from(bits).expect("a float has at most 128 bits"))
}

fn encode<F: Float>(value: F) -> Bits {
    value.to_bits().into()
}

fn boundaries<F: Float>() -> Vec<Bits> {
    let parsed = ["0.5", "1", "1.5", "2.5", "0.1", "255.75"].map(|text| F::from_str_r(text, Round::NearestTiesToEven));
    let special = [F::ZERO, F::SMALLEST, F::smallest_normalized(), F::largest(), F::INFINITY, F::NAN];
    let positive = parsed.into_iter().map(|it| it.expect("a number").value).chain(special);
    positive.flat_map(|value| [encode(value), encode(-value)]).collect()
}

pub fn operations<F: Float>() -> Vec<Check> {
    [arithmetic::<F>(), comparisons::<F>(), roundings::<F>(), classes::<F>()].concat()
}

fn arithmetic<F: Float>() -> Vec<Check> {
    let (ty, values) = (type_of::<F>(), boundaries::<F>());
    let samples = [(ty, &values[..]), (ty, &values[..]), (ty, &values[..6])];
    let instruction = |name: &str, model: fn(F, F) -> F| {
        Check::new(format!("%r = {name} $A $a, $b"), &samples[..2], ty, |x| {
            Some(encode(model(decode(&x[0]), decode(&x[1]))))
        })
    };
    let intrinsic = |name: &str, count: usize, model: fn(&[F]) -> Option<F>| {
        let model = |x: &[Bits]| model(&x.iter().map(decode).collect::<Vec<F>>()).map(encode);
        Check::intrinsic(&format!("{name}.$x"), "", &samples[..count], ty, model)
    };
    vec![
        instruction("fadd", |a, b| (a + b).value),
        instruction("fsub", |a, b| (a - b).value),
        instruction("fmul", |a, b| (a * b).value),
        instruction("fdiv", |a, b| (a / b).value),
        instruction("frem", |a, b| a.c_fmod(b).value),
        Check::new("%r = fneg $A $a", &samples[..1], ty, |x| Some(encode(-decode::<F>(&x[0])))),
        Check::new("%r = bitcast $A $a to $R", &samples[..1], integer(ty.width), |x| Some(x[0].clone())),
        Check::new("%r = bitcast $A $a to $R", &[(integer(ty.width), &values)], ty, |x| Some(x[0].clone())),
        intrinsic("fabs", 1, |x| Some(x[0].abs())),
        intrinsic("sqrt", 1, |x| exact_root(x[0])),
        intrinsic("copysign", 2, |x| Some(x[0].copy_sign(x[1]))),
        intrinsic("minnum", 2, |x| (!x[0].is_zero() || !x[1].is_zero()).then(|| x[0].min(x[1]))),
        intrinsic("maxnum", 2, |x| (!x[0].is_zero() || !x[1].is_zero()).then(|| x[0].max(x[1]))),
        intrinsic("minimum", 2, |x| Some(x[0].minimum(x[1]))),
        intrinsic("maximum", 2, |x| Some(x[0].maximum(x[1]))),
        intrinsic("fma", 3, |x| Some(x[0].mul_add(x[1], x[2]).value)),
        intrinsic("fmuladd", 3, |x| {
            Some(x[0].mul_add(x[1], x[2]).value).filter(|it| it.bitwise_eq(((x[0] * x[1]).value + x[2]).value))
        }),
    ]
}

/// The square root of a special value or of an even power of two.
fn exact_root<F: Float>(value: F) -> Option<F> {
    if !value.is_finite_non_zero() || value.is_negative() {
        return Some(if value < F::ZERO { F::NAN } else { value });
    }
    Some(F::from_u128(1).value.scalbn(value.ilogb() / 2)).filter(|&root| (root * root).value == value)
}

fn comparisons<F: Float>() -> Vec<Check> {
    let (ty, values) = (type_of::<F>(), boundaries::<F>());
    // The bits of a name's position say whether it holds when equal, greater, less and unordered.
    let names = "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true".split(' ');
    let both_uses = |(name, outcomes): (&str, u8)| {
        let holds = |x: &[Bits]| {
            let order = decode::<F>(&x[0]).partial_cmp(&decode(&x[1]));
            let position =
                [Ordering::Equal, Ordering::Greater, Ordering::Less].iter().position(|&it| order == Some(it));
            outcomes >> position.unwrap_or(3) & 1 == 1
        };
        let (samples, select) =
            ([(ty, &values[..]); 2], format!("%holds = fcmp {name} $A $a, $b\n  %r = select $I %holds, $A $a, $A $b"));
        [
            Check::new(format!("%r = fcmp {name} $A $a, $b"), &samples, integer(1), |x| Some(holds(x).into())),
            Check::new(select, &samples, ty, |x| Some(x[usize::from(!holds(x))].clone())),
        ]
    };
    names.zip(0..).flat_map(both_uses).collect()
}

fn roundings<F: Float>() -> Vec<Check> {
    use Round::*;
    let (ty, values) = (type_of::<F>(), boundaries::<F>());
    let directed =
        [("floor", TowardNegative), ("ceil", TowardPositive), ("trunc", TowardZero), ("round", NearestTiesToAway)];
    let to_even = ["roundeven", "rint", "nearbyint"].map(|name| (name, NearestTiesToEven));
    let check = |(name, mode): (&str, Round)| {
        let model = |x: &[Bits]| Some(encode(decode::<F>(&x[0]).round_to_integral(mode).value));
        Check::intrinsic(&format!("{name}.$x"), "", &[(ty, &values)], ty, model)
    };
    directed.into_iter().chain(to_even).map(check).collect()
}

fn classes<F: Float>() -> Vec<Check> {
    let values = [boundaries::<F>(), vec![encode(F::snan(None))]].concat();
    let class = |value: F| {
        let positive =
            [value.is_zero(), value.is_denormal(), value.is_normal()].iter().position(|&it| it).unwrap_or(3) + 6;
        match value.is_nan() {
            true => usize::from(!value.is_signaling()),
            false if value.is_negative() => 11 - positive,
            false => positive,
        }
    };
    let check = |mask: u32| {
        let model = |x: &[Bits]| Some((mask >> class(decode(&x[0])) & 1).into());
        Check::intrinsic("is.fpclass.$x", &format!("i32 {mask}"), &[(type_of::<F>(), &values)], integer(1), model)
    };
    [0x001, 0x002, 0x204, 0x108, 0x155, 0x2aa, 0x0f0, 0x3ff].map(check).into()
}

pub fn resizes<Narrow: FloatConvert<Wide>, Wide: FloatConvert<Narrow>>() -> Vec<Check> {
    let widen = |bits: &Bits| -> Wide { decode::<Narrow>(bits).convert(&mut false).value };
    let narrow = |bits: &Bits| -> Narrow { decode::<Wide>(bits).convert(&mut false).value };
    // Just past a tie, where rounding in two steps goes wrong.
    let tie = (Wide::from_u128(1).value + Wide::from_u128(1).value.scalbn(-(Narrow::PRECISION as i32))).value;
    let wide_values = [boundaries::<Wide>(), vec![encode(tie), encode(tie) + 1u8]].concat();
    let (narrow_type, wide_type) = (type_of::<Narrow>(), type_of::<Wide>());
    vec![
        Check::new("%r = fpext $A $a to $R", &[(narrow_type, &boundaries::<Narrow>())], wide_type, |x| {
            Some(encode(widen(&x[0])))
        }),
        Check::new("%r = fptrunc $A $a to $R", &[(wide_type, &wide_values)], narrow_type, |x| {
            Some(encode(narrow(&x[0])))
        }),
    ]
}

pub fn conversions<F: Float>(width: u32) -> Vec<Check> {
    let (ty, whole) = (type_of::<F>(), integer(width));
    let tie = (ones(F::PRECISION as u32) << 2u8 ^ Bits::from(6u8)) << width.saturating_sub(F::PRECISION as u32 + 2);
    let integers = [integer_boundaries(width), vec![&tie & ones(width), (tie + 1u8) & ones(width)]].concat();
    let converted = |is_signed| integers.iter().map(move |bits| encode(nearest::<F>(&number(bits, width, is_signed))));
    let floats: Vec<Bits> = boundaries::<F>().into_iter().chain(converted(false)).chain(converted(true)).collect();
    let mut checks = Vec::new();
    for (sign, is_signed) in [('u', false), ('s', true)] {
        let from_integer = |x: &[Bits]| Some(encode(nearest::<F>(&number(&x[0], width, is_signed))));
        let limited = |bits: &Bits| saturate(integer_part::<F>(decode(bits)), width, is_signed);
        let in_range = |bits: &Bits| decode::<F>(bits).is_finite() && limited(bits) == integer_part::<F>(decode(bits));
        let to_integer = |x: &[Bits]| Some(wrap(limited(&x[0]), width));
        checks.extend([
            Check::new(format!("%r = {sign}itofp $A $a to $R"), &[(whole, &integers)], ty, from_integer),
            Check::new(format!("%r = fpto{sign}i $A $a to $R"), &[(ty, &floats)], whole, |x| {
                to_integer(x).filter(|_| in_range(&x[0]))
            }),
            Check::intrinsic(&format!("fpto{sign}i.sat.$y.$x"), "", &[(ty, &floats)], whole, to_integer),
        ]);
    }
    checks
}

fn nearest<F: Float>(value: &BigInt) -> F {
    // Of the bits past 128, it only matters whether any is set.
    let dropped = value.bits().saturating_sub(128);
    let is_inexact = value.trailing_zeros().is_some_and(|zeros| zeros < dropped);
    let top = u128::try_from(value.magnitude() >> dropped).expect("128 bits are left") | u128::from(is_inexact);
    let magnitude = F::from_u128(top).value.scalbn(dropped as i32);
    if value.sign() == Sign::Minus { -magnitude } else { magnitude }
}

/// Zero for a NaN, and for an infinity more than any tested integer holds.
fn integer_part<F: Float>(value: F) -> BigInt {
    let scale = if value.is_infinite() { 1000 } else { value.ilogb().max(120) - 120 };
    let top = BigInt::from(value.abs().scalbn(-scale).to_u128(128).value);
    if value.is_negative() { -(top << scale) } else { top << scale }
}
