//! Vectors that fit a register, that take several, and that no target has.

use num_bigint::BigInt;
use rustc_apfloat::ieee::{Double, Half, Single};

use crate::harness::{Check, run};
use crate::support::{Target, on_each_target};
use crate::values::{Bits, Type, float, integer, noise, ones, signed, wrap};
use crate::{floats, integers};

/// The number of lanes, and their width.
const SHAPES: [(u32, u32); 14] = [
    (16, 8),
    (8, 16),
    (4, 32),
    (2, 64),
    (4, 8),
    (2, 32),
    (8, 32),
    (6, 16),
    (3, 32),
    (1, 64),
    (8, 1),
    (5, 7),
    (2, 65),
    (32, 8),
];
/// Those that the later extensions of x86-64 have instructions for.
const FULL_SHAPES: [(u32, u32); 8] = [(16, 8), (8, 16), (4, 32), (2, 64), (32, 8), (16, 16), (8, 32), (4, 64)];

on_each_target!(integer_operations, float_operations, conversions, lane_moves, reductions, masks, bit_casts);
crate::on_later_x86_64!(integer_operations, float_operations, conversions, lane_moves, reductions, masks, bit_casts);

fn in_lanes(checks: Vec<Check>, counts: &[u32]) -> Vec<Check> {
    counts.iter().flat_map(|&lanes| checks.iter().map(move |check| check.in_lanes(lanes))).collect()
}

fn shapes_of(target: &Target) -> &'static [(u32, u32)] {
    if target.processor.is_some() { &FULL_SHAPES } else { &SHAPES }
}

fn shapes(target: &Target) -> impl Iterator<Item = Type> {
    shapes_of(target).iter().map(|&(lanes, width)| integer(width).vector(lanes))
}

fn samples(ty: Type) -> Vec<Bits> {
    (0..4).map(|seed| noise(seed, ty.bits())).chain([Bits::ZERO, ones(ty.bits())]).collect()
}

fn integer_operations(target: &Target) {
    run(
        target,
        shapes_of(target).iter().take(13).flat_map(|&(lanes, width)| in_lanes(integers::operations(width), &[lanes])),
    );
}

fn float_operations(target: &Target) {
    let (singles, doubles) =
        (in_lanes(floats::operations::<Single>(), &[2, 3, 4, 8]), in_lanes(floats::operations::<Double>(), &[2, 4]));
    let halves = floats::linkable_formats(target).contains(&0).then(|| in_lanes(floats::operations::<Half>(), &[2]));
    run(target, [singles, doubles, halves.unwrap_or_default()].concat());
}

fn conversions(target: &Target) {
    let widths = [1, 8, 16, 32, 64];
    let mut checks = floats::resizes::<Single, Double>();
    for from in widths {
        checks.extend(widths.into_iter().flat_map(|to| integers::resizes(from, to)));
        checks.extend([floats::conversions::<Single>(from), floats::conversions::<Double>(from)].concat());
    }
    run(target, in_lanes(checks, &[2, 4, 16]));
}

fn lane_moves(target: &Target) {
    let floats = [float(32).vector(4), float(64).vector(2), float(32).vector(3), float(64).vector(8)];
    run(target, shapes(target).chain(floats).flat_map(|ty| [insertions_and_extractions(ty), shuffles(ty)].concat()));
}

fn insertions_and_extractions(ty: Type) -> Vec<Check> {
    let (vectors, lanes) = (samples(ty), samples(ty.lane()));
    let indexes: Vec<Bits> = (0..ty.bits() / ty.width).map(Bits::from).collect();
    let position = |bits: &Bits| usize::try_from(bits).ok();
    let extracted = |x: &[Bits]| Some(ty.unpack(&x[0]).swap_remove(position(&x[1])?));
    let inserted = |x: &[Bits]| {
        let mut lanes = ty.unpack(&x[0]);
        lanes[position(&x[2])?] = x[1].clone();
        Some(ty.pack(lanes))
    };
    let far = [Bits::from(1u32 << 30)];
    let ignored = "%poison = insertelement $A $a, $B $b, i32 $c\n  %r = freeze $A $a";
    vec![
        Check::new("%r = extractelement $A $a, i8 $b", &[(ty, &vectors), (integer(8), &indexes)], ty.lane(), extracted),
        Check::new(
            "%r = insertelement $A $a, $B $b, i64 $c",
            &[(ty, &vectors), (ty.lane(), &lanes), (integer(64), &indexes)],
            ty,
            inserted,
        ),
        // An index far out of range gives poison, but must not write outside the vector.
        Check::new(ignored, &[(ty, &vectors), (ty.lane(), &lanes), (integer(32), &far)], ty, |x| Some(x[0].clone())),
    ]
}

fn shuffles(ty: Type) -> Vec<Check> {
    let (count, vectors) = (ty.bits() / ty.width, samples(ty));
    let patterns: [Vec<u32>; 7] = [
        vec![0; count as usize],
        (0..count).rev().collect(),
        (0..2 * count).collect(),
        (count / 2..count).collect(),
        (0..count).map(|lane| lane / 2 + lane % 2 * count).collect(),
        (0..count).map(|lane| lane * 2 + 1).collect(),
        (0..count).map(|lane| (lane * lane * 5 + 3) % (2 * count)).collect(),
    ];
    let check = |pattern: Vec<u32>| {
        let length = pattern.len() as u32;
        let indexes = integer(32).vector(length);
        let literal = indexes.literal(&indexes.pack(pattern.iter().map(|&lane| lane.into())));
        Check::new(
            format!("%r = shufflevector $A $a, $A $b, {indexes} {literal}"),
            &[(ty, &vectors[..]); 2],
            ty.vector(length),
            |x| {
                let lanes = [ty.unpack(&x[0]), ty.unpack(&x[1])].concat();
                Some(ty.pack(pattern.iter().map(|&lane| lanes[lane as usize].clone())))
            },
        )
    };
    patterns.map(check).into()
}

fn reductions(target: &Target) {
    type Step = fn(BigInt, BigInt) -> BigInt;
    let steps: [(&str, Step); 9] = [
        ("add", |a, b| a + b),
        ("mul", |a, b| a * b),
        ("and", |a, b| a & b),
        ("or", |a, b| a | b),
        ("xor", |a, b| a ^ b),
        ("umin", Ord::min),
        ("umax", Ord::max),
        ("smin", Ord::min),
        ("smax", Ord::max),
    ];
    let check = |ty: Type, (name, step): (&str, Step)| {
        let read = |lane: Bits| integers::number(&lane, ty.width, name.starts_with('s'));
        let model = |x: &[Bits]| Some(wrap(ty.unpack(&x[0]).into_iter().map(read).reduce(step)?, ty.width));
        Check::intrinsic(&format!("vector.reduce.{name}.$x"), "", &[(ty, &samples(ty))], ty.lane(), model)
    };
    run(
        target,
        shapes(target)
            .flat_map(|ty| steps.map(|step| check(ty, step)))
            .chain([2, 3, 4, 8].into_iter().flat_map(float_reductions)),
    );
}

fn float_reductions(lanes: u32) -> [Check; 4] {
    let (ty, encode) = (float(32).vector(lanes), |value: f32| Bits::from(value.to_bits()));
    // Their sum depends on the order.
    let numbers = [1e8, 1.5, -1e8, 0.25, 3.0, -7.0, 1e-3];
    let vectors: Vec<Bits> =
        (0..7).map(|start| ty.pack((0..lanes as usize).map(|lane| encode(numbers[(start + lane) % 7])))).collect();
    let check = |name: &str, start: Option<f32>, step: fn(f32, f32) -> f32| {
        let argument = start.map_or(String::new(), |start| format!("float {start:.1}, "));
        let callee = format!("float @llvm.vector.reduce.{name}.$x");
        let model = |x: &[Bits]| {
            let lanes = ty.unpack(&x[0]).into_iter().filter_map(|bits| u32::try_from(bits).ok()).map(f32::from_bits);
            start.into_iter().chain(lanes).reduce(step).map(encode)
        };
        Check::new(format!("%r = call {callee}({argument}$A $a)"), &[(ty, &vectors)], ty.lane(), model)
            .declaring(format!("{callee}({}$A)", if start.is_some() { "float, " } else { "" }))
    };
    [
        check("fadd", Some(2.0), |a, b| a + b),
        check("fmul", Some(0.5), |a, b| a * b),
        check("fmin", None, f32::min),
        check("fmax", None, f32::max),
    ]
}

fn masks(target: &Target) {
    run(target, shapes(target).flat_map(uses_of_a_comparison));
}

fn uses_of_a_comparison(ty: Type) -> Vec<Check> {
    let (count, vectors) = (ty.bits() / ty.width, samples(ty));
    let answers = integer(1).vector(count);
    let check = |rest: &str, result: Type, model: &dyn Fn(Bits) -> Bits| {
        Check::new(format!("%less = icmp slt $A $a, $b\n  {rest}"), &[(ty, &vectors[..]); 2], result, |x| {
            let pairs = ty.unpack(&x[0]).into_iter().zip(ty.unpack(&x[1]));
            Some(model(answers.pack(pairs.map(|(a, b)| (signed(&a, ty.width) < signed(&b, ty.width)).into()))))
        })
    };
    let reduction = |name: &str, model: &dyn Fn(Bits) -> bool| {
        let callee = format!("i1 @llvm.vector.reduce.{name}.v{count}i1");
        check(&format!("%r = call {callee}($I %less)"), integer(1), &|mask| model(mask).into())
            .declaring(format!("{callee}($I)"))
    };
    let pattern = noise(9, count);
    let mut checks = vec![
        check("%r = bitcast $I %less to $R", integer(count), &|mask| mask),
        check(&format!("%r = xor $I %less, {}", answers.literal(&pattern)), answers, &|mask| mask ^ &pattern),
        check("%more = icmp sge $A $a, $b\n  %r = or $I %less, %more", answers, &|_| ones(count)),
        check("br label %next\nnext:\n  %r = phi $I [ %less, %0 ]", answers, &|mask| mask),
        reduction("or", &|mask| mask != Bits::ZERO),
        reduction("and", &|mask| mask == ones(count)),
        reduction("xor", &|mask| mask.count_ones() % 2 == 1),
    ];
    for wide in [8, 32, 64].map(|width| integer(width).vector(count)) {
        let each = |mask: Bits, set: Bits| wide.pack(answers.unpack(&mask).into_iter().map(|bit| bit * &set));
        checks.push(check("%r = sext $I %less to $R", wide, &|mask| each(mask, ones(wide.width))));
        checks.push(check("%r = zext $I %less to $R", wide, &|mask| each(mask, ones(1))));
        let chosen = noise(5, wide.bits());
        let select = format!("%r = select $I %less, $R {}, $R zeroinitializer", wide.literal(&chosen));
        checks.push(check(&select, wide, &|mask| each(mask, ones(wide.width)) & &chosen));
    }
    checks
}

fn bit_casts(target: &Target) {
    let of_size = |bits: u32| {
        let lanes = [1, 3, 8, 16, 32, 64, 96].map(integer).into_iter().chain([16, 32, 64, 128].map(float));
        let dividing = lanes.filter(move |lane| bits.is_multiple_of(lane.width) && bits / lane.width <= 64);
        dividing
            .map(move |lane| if lane.width == bits && lane.is_float { lane } else { lane.vector(bits / lane.width) })
            .chain([integer(bits)])
    };
    let check =
        |from: Type, to| Check::new("%r = bitcast $A $a to $R", &[(from, &samples(from))], to, |x| Some(x[0].clone()));
    run(
        target,
        [16, 32, 64, 96, 128, 256]
            .into_iter()
            .flat_map(|bits| of_size(bits).flat_map(move |from| of_size(bits).map(move |to| check(from, to)))),
    );
}
