//! Every integer operation at every kind of width.

use std::cmp::Ordering;

use num_bigint::BigInt;

use crate::harness::{Check, run};
use crate::support::{Target, on_each_target};
use crate::values::{Bits, integer, integer_boundaries, ones, signed, wrap};

const WIDTHS: [u32; 12] = [1, 7, 8, 16, 24, 32, 33, 48, 64, 65, 96, 128];

on_each_target!(operations_up_to_128_bits, operations_beyond_128_bits, extensions_and_truncations);
crate::on_later_x86_64!(operations_up_to_128_bits);

fn operations_up_to_128_bits(target: &Target) {
    run(target, WIDTHS.into_iter().flat_map(operations));
}

fn operations_beyond_128_bits(target: &Target) {
    run(target, [129, 256, 272].into_iter().flat_map(operations).chain(arithmetic(1100)));
}

fn extensions_and_truncations(target: &Target) {
    let widths = || WIDTHS.into_iter().chain([200]);
    run(target, widths().flat_map(|from| widths().flat_map(move |to| resizes(from, to))));
}

pub fn operations(width: u32) -> Vec<Check> {
    [arithmetic, comparisons, shifts, bit_operations, limited_arithmetic]
        .iter()
        .flat_map(|group| group(width))
        .collect()
}

pub fn resizes(from: u32, to: u32) -> Vec<Check> {
    let values = integer_boundaries(from);
    let check = |name: &str, is_signed| {
        let model = |x: &[Bits]| Some(wrap(number(&x[0], from, is_signed), to));
        Check::new(format!("%r = {name} $A $a to $R"), &[(integer(from), &values)], integer(to), model)
    };
    match from.cmp(&to) {
        Ordering::Less => vec![check("zext", false), check("sext", true)],
        Ordering::Equal => {
            vec![Check::new("%r = freeze $A $a", &[(integer(to), &values)], integer(to), |x| Some(x[0].clone()))]
        }
        Ordering::Greater => vec![check("trunc", false)],
    }
}

pub fn number(bits: &Bits, width: u32, is_signed: bool) -> BigInt {
    if is_signed { signed(bits, width) } else { bits.clone().into() }
}

/// The nearest number that the width holds.
pub fn saturate(value: BigInt, width: u32, is_signed: bool) -> BigInt {
    let greatest = BigInt::from(ones(width - u32::from(is_signed)));
    value.clamp(if is_signed { -&greatest - 1 } else { BigInt::ZERO }, greatest)
}

/// The prefix of each signedness in the names of operations.
const SIGNS: [(char, bool); 2] = [('u', false), ('s', true)];

type Exact = fn(BigInt, BigInt) -> BigInt;

const RING: [(&str, Exact); 3] = [("add", |a, b| a + b), ("sub", |a, b| a - b), ("mul", |a, b| a * b)];

/// Checks of two operands, whose models work on the numbers that the bits stand for.
struct Binary {
    width: u32,
    is_signed: bool,
}

impl Binary {
    fn check(&self, body: String, result_width: u32, model: impl Fn(BigInt, BigInt) -> Option<BigInt>) -> Check {
        let values = integer_boundaries(self.width);
        let read = |bits: &Bits| number(bits, self.width, self.is_signed);
        let wrapped = |x: &[Bits]| Some(wrap(model(read(&x[0]), read(&x[1]))?, result_width));
        Check::new(body, &[(integer(self.width), &values[..]); 2], integer(result_width), wrapped)
    }

    fn instruction(&self, name: &str, model: impl Fn(BigInt, BigInt) -> Option<BigInt>) -> Check {
        self.check(format!("%r = {name} $A $a, $b"), self.width, model)
    }

    fn intrinsic(&self, name: &str, result_width: u32, model: impl Fn(BigInt, BigInt) -> Option<BigInt>) -> Check {
        self.check(format!("%r = call $R @llvm.{name}($A $a, $A $b)"), result_width, model)
            .declaring(format!("$R @llvm.{name}($A, $A)"))
    }

    fn amount(&self, amount: BigInt) -> Option<u32> {
        u32::try_from(wrap(amount, self.width)).ok().filter(|&amount| amount < self.width)
    }
}

fn arithmetic(width: u32) -> Vec<Check> {
    let logic: [(&str, Exact); 3] = [("and", |a, b| a & b), ("or", |a, b| a | b), ("xor", |a, b| a ^ b)];
    let unsigned = Binary { width, is_signed: false };
    let mut checks: Vec<_> =
        RING.iter().chain(&logic).map(|(name, exact)| unsigned.instruction(name, |a, b| Some(exact(a, b)))).collect();
    for (sign, is_signed) in SIGNS {
        let quotient =
            |a: &BigInt, b: &BigInt| a.checked_div(b).filter(|it| saturate(it.clone(), width, is_signed) == *it);
        let binary = Binary { width, is_signed };
        checks.push(binary.instruction(&format!("{sign}div"), |a, b| quotient(&a, &b)));
        checks.push(binary.instruction(&format!("{sign}rem"), |a, b| Some(&a - quotient(&a, &b)? * b)));
    }
    checks
}

fn comparisons(width: u32) -> Vec<Check> {
    type Test = fn(Ordering) -> bool;
    let orders: [(&str, Test); 4] =
        [("lt", Ordering::is_lt), ("le", Ordering::is_le), ("gt", Ordering::is_gt), ("ge", Ordering::is_ge)];
    let mut checks = Vec::new();
    for ((sign, is_signed), equality) in
        SIGNS.into_iter().zip([("eq", Ordering::is_eq as Test), ("ne", Ordering::is_ne)])
    {
        let binary = Binary { width, is_signed };
        for (name, test) in orders
            .map(|(name, test)| (format!("{sign}{name}"), test))
            .into_iter()
            .chain([(equality.0.into(), equality.1)])
        {
            checks.push(binary.check(format!("%r = icmp {name} $A $a, $b"), 1, |a, b| Some(test(a.cmp(&b)).into())));
        }
        let select =
            format!("%less = icmp {sign}lt $A $a, $b\n  %not = xor $A $a, $b\n  %r = select $I %less, $A %not, $A $b");
        checks.push(binary.check(select, width, |a, b| Some(if a < b { a ^ b } else { b })));
        checks.push(binary.intrinsic(&format!("{sign}min.$x"), width, |a, b| Some(a.min(b))));
        checks.push(binary.intrinsic(&format!("{sign}max.$x"), width, |a, b| Some(a.max(b))));
        checks.push(binary.intrinsic(&format!("{sign}cmp.$y.$x"), 8, |a, b| Some((a.cmp(&b) as i8).into())));
    }
    checks
}

fn shifts(width: u32) -> Vec<Check> {
    let (unsigned, signed) = (Binary { width, is_signed: false }, Binary { width, is_signed: true });
    let mut checks = vec![
        unsigned.instruction("shl", |a, b| Some(a << unsigned.amount(b)?)),
        unsigned.instruction("lshr", |a, b| Some(a >> unsigned.amount(b)?)),
        signed.instruction("ashr", |a, b| Some(a >> signed.amount(b)?)),
    ];
    let (ty, values) = (integer(width), integer_boundaries(width));
    let few = &values[values.len() / 2..][..values.len().min(6) / 2];
    for name in ["fshl.$x", "fshr.$x"] {
        let funnel = |high: &Bits, low: &Bits, amount: &Bits| {
            let amount = u32::try_from(amount % width).ok()?;
            Some(((high << width | low) >> if name == "fshl.$x" { width - amount } else { amount }) & ones(width))
        };
        let shift =
            Check::intrinsic(name, "", &[(ty, &values), (ty, few), (ty, &values)], ty, |x| funnel(&x[0], &x[1], &x[2]));
        let body = format!("%r = call $A @llvm.{name}($A $a, $A $a, $A $b)");
        let rotation = Check::new(body, &[(ty, &values[..]); 2], ty, |x| funnel(&x[0], &x[0], &x[1]));
        checks.extend([shift, rotation.declaring(format!("$A @llvm.{name}($A, $A, $A)"))]);
    }
    checks
}

fn bit_operations(width: u32) -> Vec<Check> {
    let (ty, values, all) = (integer(width), integer_boundaries(width), u64::from(width));
    let check = |name: &str, flag: &str, model: &dyn Fn(&Bits) -> Option<Bits>| {
        Check::intrinsic(&format!("{name}.$x"), flag, &[(ty, &values)], ty, |x| model(&x[0]))
    };
    let reversed = |bits: &Bits, group: u32| {
        let groups = integer(group).vector(width / group);
        Some(groups.pack(groups.unpack(bits).into_iter().rev()))
    };
    let mut checks = vec![
        check("ctpop", "", &|bits| Some(bits.count_ones().into())),
        check("ctlz", "i1 false", &|bits| Some((all - bits.bits()).into())),
        check("ctlz", "i1 true", &|bits| bits.trailing_zeros().map(|_| (all - bits.bits()).into())),
        check("cttz", "i1 false", &|bits| Some(bits.trailing_zeros().unwrap_or(all).into())),
        check("cttz", "i1 true", &|bits| Some(bits.trailing_zeros()?.into())),
        check("abs", "i1 false", &|bits| Some(signed(bits, width).into_parts().1)),
        check("bitreverse", "", &|bits| reversed(bits, 1)),
    ];
    let single_bit_tests = [
        ("ult", 2, (|it| it < 2) as fn(u64) -> bool),
        ("ugt", 1, |it| it > 1),
        ("eq", 1, |it| it == 1),
        ("ne", 1, |it| it != 1),
    ];
    for (condition, bound, holds) in single_bit_tests.into_iter().filter(|_| width.is_multiple_of(32)) {
        let body = format!("%n = call $A @llvm.ctpop.$x($A $a)\n%r = icmp {condition} $A %n, ${bound}");
        checks.push(Check::new(body, &[(ty, &values)], integer(1), |x| Some(holds(x[0].count_ones()).into())));
    }
    checks.extend(width.is_multiple_of(16).then(|| check("bswap", "", &|bits| reversed(bits, 8))));
    checks
}

fn limited_arithmetic(width: u32) -> Vec<Check> {
    let mut checks = Vec::new();
    for (sign, is_signed) in SIGNS {
        let (binary, limit) = (Binary { width, is_signed }, |value| saturate(value, width, is_signed));
        for (name, exact) in RING {
            let callee = format!("{{ $A, $I }} @llvm.{sign}{name}.with.overflow.$x");
            let part =
                |index| format!("%both = call {callee}($A $a, $A $b)\n  %r = extractvalue {{ $A, $I }} %both, {index}");
            let value = binary.check(part(0), width, |a, b| Some(exact(a, b)));
            let overflowed =
                binary.check(part(1), 1, |a, b| Some(exact(a, b)).map(|it| (limit(it.clone()) != it).into()));
            checks.extend([value, overflowed].map(|check| check.declaring(format!("{callee}($A, $A)"))));
        }
        for (name, exact) in &RING[..2] {
            checks.push(binary.intrinsic(&format!("{sign}{name}.sat.$x"), width, |a, b| Some(limit(exact(a, b)))));
        }
        checks.push(binary.intrinsic(&format!("{sign}shl.sat.$x"), width, |a, b| Some(limit(a << binary.amount(b)?))));
    }
    checks
}
