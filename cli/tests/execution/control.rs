//! Switches of every shape, and values of every kind across branches.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::harness::{Check, run};
use crate::support::{Target, on_each_target};
use crate::values::{Bits, Type, float, integer, integer_boundaries, noise, wrap};

on_each_target!(switches, phis_and_selects);

/// Values, and the number of the target that each goes to.
type Cases = Vec<(i128, u32)>;

fn switches(target: &Target) {
    let shapes: [Cases; 9] = [
        vec![],
        vec![(1, 1)],
        (-5..20).map(|value| (value, (value + 6) as u32)).collect(),
        (0..40).map(|value| (value * 3 + 100, value as u32 % 7 + 1)).collect(),
        [9, 10, 13, 32, 47, 61].map(|value| (value, 1)).into(),
        (0..20).map(|step| (step * 3 + 1000, step as u32 % 3 + 1)).chain([(5, 4), (-9, 5)]).collect(),
        (0..120).map(|value| (value - 60, value as u32 / 30 + 1)).collect(),
        (0..127).flat_map(|power| [(1 << power, power + 1), (-1 << power, 200), ((1 << power) - 1, 201)]).collect(),
        (0..150).map(|step| (step / 10 * 100_000 + step % 10 * 2, step as u32 % 11 + 1)).collect(),
    ];
    let both_defaults = |width, cases| [switch(width, cases, false), switch(width, cases, true)];
    let checks = [1, 7, 8, 16, 32, 33, 64, 128].into_iter().flat_map(|width| shapes.iter().map(move |it| (width, it)));
    // So many cases, in another order than their blocks, that passes walk them in the order of the layout.
    let scattered: Cases = (1..1500).map(|number| (number * 0x9E37_79B1 % 0x7FFF_FFFF, number as u32)).collect();
    run(target, checks.flat_map(|(width, cases)| both_defaults(width, cases)).chain([switch(32, &scattered, false)]));
}

fn switch(width: u32, cases: &Cases, is_exhaustive: bool) -> Check {
    let ty = integer(width);
    let targets: BTreeMap<Bits, u32> = cases.iter().map(|&(value, target)| (wrap(value, width), target)).collect();
    let mut body = String::from("switch $A $a, label %target0 [\n");
    targets
        .iter()
        .for_each(|(value, target)| _ = writeln!(body, "    $A {}, label %target{target}", ty.literal(value)));
    body += "  ]\n";
    let mut numbers: Vec<u32> = targets.values().copied().chain([0]).collect();
    numbers.sort_unstable();
    numbers.dedup();
    if is_exhaustive && numbers.len() > 1 {
        body += "target0:\n  unreachable\n";
        numbers.remove(0);
    }
    numbers.iter().for_each(|number| _ = writeln!(body, "target{number}:\n  br label %join"));
    let incoming: Vec<_> = numbers.iter().map(|number| format!("[ {number}, %target{number} ]")).collect();
    _ = write!(body, "join:\n  %r = phi i32 {}", incoming.join(", "));
    let near = cases.iter().flat_map(|&(value, _)| [-1, 0, 1].map(|step| wrap(value + step, width)));
    let values: Vec<Bits> = near.chain(integer_boundaries(width)).collect();
    Check::new(body, &[(ty, &values)], integer(32), |x| {
        targets.get(&x[0]).or((!is_exhaustive).then_some(&0)).map(|&it| it.into())
    })
}

fn phis_and_selects(target: &Target) {
    let scalars = [1, 24, 64, 65, 128, 300].map(integer).into_iter().chain([16, 32, 64, 128].map(float));
    let vectors = [integer(1).vector(4), integer(32).vector(4), integer(8).vector(3), float(64).vector(8)];
    run(target, scalars.chain(vectors).flat_map(choices));
}

/// A select, and a loop that exchanges two values each time round.
fn choices(ty: Type) -> [Check; 2] {
    let (values, counts) = ([noise(1, ty.bits()), noise(2, ty.bits()), Bits::ZERO], [0u8, 1, 2, 5].map(Bits::from));
    let exchange = "br label %loop
loop:
  %r = phi $A [ $a, %0 ], [ %other, %loop ]
  %other = phi $A [ $b, %0 ], [ %r, %loop ]
  %done = phi i8 [ 0, %0 ], [ %next, %loop ]
  %next = add i8 %done, 1
  %again = icmp ne i8 %done, $c
  br i1 %again, label %loop, label %exit
exit:";
    ["%odd = trunc i8 $c to i1\n  %r = select i1 %odd, $A $b, $A $a", exchange].map(|body| {
        Check::new(body, &[(ty, &values), (ty, &values), (integer(8), &counts)], ty, |x| {
            Some(x[usize::from(x[2].bit(0))].clone())
        })
    })
}
