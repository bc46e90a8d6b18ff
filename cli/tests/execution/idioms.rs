//! Runs of instructions that Clew does by other means as a whole, and near misses that it must leave alone.

use std::fmt::Write;

use num_bigint::BigInt;

use crate::harness::{Check, run};
use crate::integers::number;
use crate::support::{Target, on_each_target};
use crate::values::{Bits, Type, integer, integer_boundaries, noise, ones, wrap};

on_each_target!(scalars, vectors, bytes);
crate::on_later_x86_64!(vectors);

/// A number of lanes, or none for a scalar, and their width.
#[derive(Clone, Copy)]
struct Shape {
    lanes: Option<u32>,
    width: u32,
}

fn scalars(target: &Target) {
    let shapes = [8, 16, 32, 64].map(|width| Shape { lanes: None, width });
    run(
        target,
        shapes.into_iter().flat_map(|shape| [shape.by_constants(), shape.counts(), shape.mixed_widths()].concat()),
    );
}

fn vectors(target: &Target) {
    // The other targets go lane by lane.
    let has_vectors = target.triple.starts_with("x86_64") || target.triple.starts_with("aarch64");
    let shapes: &[_] = if has_vectors { &[(32, 8), (4, 8), (16, 16), (8, 32), (4, 64)] } else { &[(2, 16)] };
    let checks_of = |&(lanes, width)| {
        let shape = Shape { lanes: Some(lanes), width };
        let lanewise =
            [shape.by_constants(), shape.counts(), shape.through_wider_lanes(), shape.truncations()].concat();
        let lanewise: Vec<_> = lanewise.iter().map(|check| check.in_lanes(lanes)).collect();
        [lanewise, shape.across_lanes(lanes)].concat()
    };
    run(target, shapes.iter().flat_map(checks_of));
}

fn bytes(target: &Target) {
    let orders: [&[u32]; 9] = [
        &[0, 1],
        &[1, 0],
        &[3, 2, 1, 0],
        &[1, 2, 3, 4],
        &[7, 6, 5, 4, 3, 2, 1, 0],
        &[0, 1, 2, 3, 4, 5, 6, 7],
        &[2, 1, 0],
        &[1, 0, 3, 2],
        &[4, 2, 1, 0],
    ];
    let mut checks: Vec<_> =
        orders.into_iter().flat_map(|order| [loads(order, false), loads(order, true), stores(order, 0)]).collect();
    checks.extend([stores(&[1, 0], 3), stores(&[3, 2, 1, 0], 4)]);
    checks.extend([1, 2, 3, 4, 7, 8, 11, 16, 31, 33].into_iter().flat_map(comparisons));
    let buffer = "@buffer = global [80 x i8] zeroinitializer\ndeclare i32 @memcmp(ptr, ptr, $SIZE)\n";
    let size = if target.triple.contains("64") { "i64" } else { "i32" };
    let complete = |check: Check| Check {
        declaration: buffer.replace("$SIZE", size),
        body: check.body.replace("$SIZE", size),
        ..check
    };
    run(target, checks.into_iter().map(complete));
}

impl Shape {
    fn ty(self, width: u32) -> Type {
        Type { lanes: self.lanes, ..integer(width) }
    }

    fn constant(self, width: u32, value: i64) -> String {
        let value = number(&wrap(value, width), width, true);
        if self.lanes.is_some() { format!("splat (i{width} {value})") } else { value.to_string() }
    }

    /// A check on two operands of this width, which the model gets as numbers.
    fn check(
        self,
        body: String,
        result: u32,
        is_signed: bool,
        model: impl Fn(BigInt, BigInt) -> Option<BigInt>,
    ) -> Check {
        let (width, samples) = (self.width, integer_boundaries(self.width));
        let few: Vec<_> = samples.iter().step_by(2).cloned().collect();
        Check::new(body, &[(integer(width), &samples), (integer(width), &few)], integer(result), |operands| {
            let [left, right] = [0, 1].map(|index| number(&operands[index], width, is_signed));
            Some(wrap(model(left, right)?, result))
        })
    }

    fn by_constants(self) -> Vec<Check> {
        let (width, mut checks) = (self.width, Vec::new());
        for (opcode, constants) in [
            ("udiv", [7, 10, -3]),
            ("urem", [7, 16, 101]),
            ("sdiv", [7, 8, -10]),
            ("srem", [3, 4, -8]),
            ("mul", [6, 31, -4]),
        ] {
            let is_signed = opcode.starts_with('s');
            checks.extend(constants.map(|constant| {
                let body = format!("%r = {opcode} $A $a, {}", self.constant(width, constant));
                let constant = number(&wrap(constant, width), width, is_signed);
                self.check(body, width, is_signed, |left, _| {
                    Some(match &opcode[1..] {
                        "div" => left / &constant,
                        "rem" => left % &constant,
                        _ => left * &constant,
                    })
                })
            }));
        }
        let halved = format!("%half = lshr $A $a, $1\n%r = udiv $A %half, {}", self.constant(width, 7));
        checks.push(self.check(halved, width, false, |left, _| Some(left / 14)));
        let sign = format!("%r = ashr $A $a, {}", self.constant(width, i64::from(width) - 1));
        checks.push(self.check(sign, width, true, |left, _| Some(left >> (width - 1))));
        checks
    }

    /// Sums with the answer of a comparison.
    fn counts(self) -> Vec<Check> {
        type Model = fn(&BigInt, &BigInt) -> bool;
        let zero = self.constant(self.width, 0);
        let tests: [(String, Model); 7] = [
            ("ult $A $a, $b".into(), |left, right| left < right),
            ("uge $A $a, $b".into(), |left, right| left >= right),
            ("ugt $A $a, $b".into(), |left, right| left > right),
            ("ule $A $a, $b".into(), |left, right| left <= right),
            (format!("eq $A $a, {zero}"), |left, _| *left == BigInt::ZERO),
            (format!("ne $A $a, {zero}"), |left, _| *left != BigInt::ZERO),
            (format!("ne $A %both, {zero}"), |left, right| left & right != BigInt::ZERO),
        ];
        let sums = [("zext", "add", 1), ("zext", "sub", -1), ("sext", "add", -1)];
        let mut checks = Vec::new();
        for (test, holds) in &tests[..if self.lanes.is_some() { 1 } else { tests.len() }] {
            checks.extend(sums.map(|(extension, opcode, step)| {
                let body = format!(
                    "%both = and $A $a, $b\n%holds = icmp {test}\n%one = {extension} $I %holds to $A\n%r = {opcode} $A $b, %one"
                );
                self.check(body, self.width, false, |left, right| Some(step * i32::from(holds(&left, &right)) + right))
            }));
        }
        checks
    }

    /// What wraps at its own width before it meets a wider number.
    fn mixed_widths(self) -> Vec<Check> {
        let width = self.width;
        let body = "%product = mul $A $a, 33\n%wide = zext $A %product to i128\n%other = zext $A $b to i128\n\
                    %sum = add i128 %wide, %other\n%r = trunc i128 %sum to i65";
        let logarithm = format!("%zeros = call $A @llvm.ctlz.$x($A $a, i1 false)\n%r = xor $A %zeros, {}", width - 1);
        vec![
            self.check(body.into(), 65, false, |left, right| Some(BigInt::from(wrap(left * 33, width)) + right)),
            self.check(logarithm, width, false, |left, _| {
                Some(((u64::from(width) - left.bits()) ^ u64::from(width - 1)).into())
            })
            .declaring("$A @llvm.ctlz.$x($A, i1)"),
        ]
    }

    fn through_wider_lanes(self) -> Vec<Check> {
        let (width, double) = (self.width, 2 * self.width);
        let (wide, words, one) = (self.ty(double), self.ty(32), self.constant(double, 1));
        let mut checks = Vec::new();
        for (extension, is_signed) in [("zext", false), ("sext", true)] {
            let extend = |to: Type| format!("%x = {extension} $A $a to {to}\n%y = {extension} $A $b to {to}\n");
            let mut shifted = |steps: String, amount: u32, model: fn(BigInt, BigInt) -> BigInt| {
                let down = format!("%down = lshr {wide} %z, {}", self.constant(double, amount.into()));
                let body = format!("{}{steps}\n{down}\n%r = trunc {wide} %down to $A", extend(wide));
                checks.push(self.check(body, width, is_signed, |left, right| Some(model(left, right) >> amount)));
            };
            shifted(format!("%z = add {wide} %x, %y"), 1, |left, right| left + right);
            shifted(format!("%w = add {wide} %x, {one}\n%z = add {wide} %w, %y"), 1, |left, right| left + right + 1);
            shifted(format!("%z = mul {wide} %x, %y"), width, |left, right| left * right);
            shifted(format!("%z = mul {wide} %x, {}", self.constant(double, 200)), width, |left, _| left * 200);
            let distance = format!("{}%z = sub $R %x, %y\n%r = call $R @llvm.abs.$y($R %z, i1 false)", extend(wide));
            let distance =
                self.check(distance, double, is_signed, |left, right| Some((left - right).magnitude().clone().into()));
            checks.push(distance.declaring("$R @llvm.abs.$y($R, i1)"));
            let result = if width < 32 { words } else { wide };
            let product = format!("{}%z = mul $R %x, %y\n%r = add $R %z, %x", extend(result));
            checks.push(self.check(product, result.width, is_signed, |left, right| Some(&left * right + left)));
        }
        checks
    }

    /// Of numbers that are known to fit.
    fn truncations(self) -> Vec<Check> {
        let (width, mut checks) = (self.width, Vec::new());
        for narrow in [8, 16, 32].into_iter().filter(|&narrow| narrow < width) {
            for (shift, promise, is_signed) in [("lshr", "nuw", false), ("ashr", "nsw", true)] {
                for (amount, promise) in [(width - narrow, promise), (width - narrow, ""), (width - narrow - 1, "")] {
                    let down = format!("%down = {shift} $A $a, {}", self.constant(width, amount.into()));
                    let body = format!("{down}\n%r = trunc {promise} $A %down to $R");
                    checks.push(self.check(body, narrow, is_signed, |left, _| Some(left >> amount)));
                }
            }
        }
        checks
    }

    /// Shifts and products by one number, and lanes from several vectors.
    fn across_lanes(self, lanes: u32) -> Vec<Check> {
        let (width, ty, indexes) = (self.width, self.ty(self.width), self.ty(32));
        let vectors: Vec<_> = (0..3).map(|seed| noise(seed, ty.bits())).collect();
        let amounts = [0, 1, width - 1].map(Bits::from);
        let shift =
            |opcode: &str| {
                let body = format!(
                    "%one = insertelement $A poison, $B $b, i32 0\n\
                 %all = shufflevector $A %one, $A poison, {indexes} zeroinitializer\n%r = {opcode} $A $a, %all"
                );
                Check::new(body, &[(ty, &vectors), (ty.lane(), &amounts)], ty, |operands| {
                    let amount = u32::try_from(&operands[1]).ok()?;
                    let lanes = ty.unpack(&operands[0]).into_iter().map(|lane| number(&lane, width, opcode == "ashr"));
                    Some(ty.pack(
                        lanes.map(|lane| wrap(if opcode == "shl" { lane << amount } else { lane >> amount }, width)),
                    ))
                })
            };
        let all = integer(width).vector(4 * lanes);
        let product = |step: &str, constant: i64, model: fn(Bits) -> BigInt| {
            let body = format!(
                "%low = and $B $b, 127\n%factor = {step} $B {constant}, %low\n%one = insertelement $A poison, $B %factor, i32 0\n\
                 %all = shufflevector $A %one, $A poison, {indexes} zeroinitializer\n\
                 %high = lshr $A $a, {}\n%r = mul $A %all, %high",
                self.constant(width, (width / 2 + 1).into())
            );
            Check::new(body, &[(ty, &vectors), (ty.lane(), &[ones(width), Bits::from(5_u32)])], ty, |operands| {
                let (factor, lanes) = (model(&operands[1] & ones(7)), ty.unpack(&operands[0]).into_iter());
                Some(ty.pack(lanes.map(|lane| wrap(BigInt::from(lane >> (width / 2 + 1)) * &factor, width))))
            })
        };
        let products = [
            product("xor", 100, |low| (low ^ Bits::from(100_u32)).into()),
            product("sub", 9, |low| 9 - BigInt::from(low)),
        ];
        let stride = |step: u32| {
            let picked = || (0..lanes).map(move |lane| lane * step + 1);
            let literal = indexes.literal(&indexes.pack(picked().map(Bits::from)));
            let body = format!("%r = shufflevector $A $a, $A poison, {indexes} {literal}");
            Check::new(body, &[(all, &[noise(1, all.bits())])], ty, |operands| {
                let source = all.unpack(&operands[0]);
                Some(ty.pack(picked().map(|lane| source[lane as usize].clone())))
            })
        };
        [&["shl", "lshr", "ashr"].map(shift)[..], &products, &[1, 2, 3, 4].map(stride)].concat()
    }
}

fn byte_of(number: &Bits, place: u32) -> Bits {
    number >> (8 * place) & ones(8)
}

/// Puts together the bytes of the buffer at those offsets, lowest first. A store may come after the first load.
fn loads(offsets: &[u32], is_overwritten: bool) -> Check {
    let ty = integer(if offsets.len() > 4 { 64 } else { 32 });
    let mut body = "store volatile i64 $a, ptr @buffer\n%all0 = add $R 0, 0\n".to_owned();
    for (place, offset) in offsets.iter().enumerate() {
        _ = writeln!(
            body,
            "%at{place} = getelementptr i8, ptr @buffer, i32 {offset}\n%byte{place} = load i8, ptr %at{place}"
        );
        _ = writeln!(
            body,
            "%wide{place} = zext i8 %byte{place} to $R\n%up{place} = shl $R %wide{place}, {}",
            8 * place
        );
        _ = writeln!(body, "%all{} = or $R %all{place}, %up{place}", place + 1);
        if is_overwritten && place == 0 {
            body += "store i8 0, ptr %at0\n";
        }
    }
    _ = write!(body, "%r = freeze $R %all{}", offsets.len());
    Check::new(body, &[(integer(64), &[noise(1, 64), noise(2, 64)])], ty, |operands| {
        Some(offsets.iter().zip(0_u32..).map(|(&offset, place)| byte_of(&operands[0], offset) << (8 * place)).sum())
    })
}

/// Stores the bytes of a number from the `first` on at those offsets, and gives the start of the buffer.
fn stores(offsets: &[u32], first: u32) -> Check {
    let mut body = "store volatile i64 0, ptr @buffer\n".to_owned();
    for (offset, place) in offsets.iter().zip(first..) {
        _ = writeln!(body, "%down{place} = lshr i64 $a, {}\n%byte{place} = trunc i64 %down{place} to i8", 8 * place);
        _ = writeln!(
            body,
            "%at{place} = getelementptr i8, ptr @buffer, i32 {offset}\nstore i8 %byte{place}, ptr %at{place}"
        );
    }
    body += "%r = load volatile i64, ptr @buffer";
    Check::new(body, &[(integer(64), &[noise(1, 64), noise(2, 64)])], integer(64), |operands| {
        Some(offsets.iter().zip(first..).map(|(&offset, place)| byte_of(&operands[0], place) << (8 * offset)).sum())
    })
}

/// `memcmp` of that many bytes. One side is all zeros but for one byte, and the other but for the first.
fn comparisons(size: u32) -> [Check; 2] {
    let (offsets, firsts) = ((0..=size).map(Bits::from).collect::<Vec<_>>(), [0_u32, 1, 200].map(Bits::from));
    [("eq", std::cmp::Ordering::Equal), ("slt", std::cmp::Ordering::Less)].map(|(condition, wanted)| {
        let body = format!(
            "store i640 0, ptr @buffer\n%at = getelementptr i8, ptr @buffer, i32 $a\nstore i8 200, ptr %at\n\
             %other = getelementptr i8, ptr @buffer, i32 40\nstore i8 $b, ptr %other\n\
             %order = call i32 @memcmp(ptr @buffer, ptr %other, $SIZE {size})\n%r = icmp {condition} i32 %order, 0"
        );
        Check::new(body, &[(integer(32), &offsets), (integer(8), &firsts)], integer(1), |operands| {
            let side = |offset: &Bits, byte: &Bits| -> Vec<Bits> {
                (0..size).map(|index| if Bits::from(index) == *offset { byte.clone() } else { Bits::ZERO }).collect()
            };
            let order = side(&operands[0], &200_u32.into()).cmp(&side(&Bits::ZERO, &operands[1]));
            Some(u32::from(order == wanted).into())
        })
    })
}
