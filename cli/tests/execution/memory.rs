//! Loads, stores, block transfers and atomic operations. Each check gives all of a buffer, so that a stray write shows.

use num_bigint::BigInt;

use crate::harness::{Check, run};
use crate::support::{Target, on_each_target};
use crate::values::{Bits, Type, float, integer, integer_boundaries, noise, ones, signed, wrap};

const BUFFER: Type = integer(640);

on_each_target!(unaligned_accesses, block_transfers, atomics);

/// IR that works on `%buffer`, which starts as `$a` and is the result. `%at` and `%other` point that far into it.
fn in_buffer(offsets: (u32, u32), body: &str, operands: &[(Type, &[Bits])], model: impl Fn(&[Bits]) -> Bits) -> Check {
    let body = format!(
        "%buffer = alloca $A, align 16\n  store $A $a, ptr %buffer\n  %at = getelementptr i8, ptr %buffer, i32 {}\n  \
         %other = getelementptr i8, ptr %buffer, i32 {}\n  {body}\n  %r = load $A, ptr %buffer",
        offsets.0, offsets.1
    );
    let contents = [noise(7, BUFFER.width)];
    Check::new(body, &[&[(BUFFER, &contents[..])], operands].concat(), BUFFER, |x| Some(model(x)))
}

fn read(buffer: &Bits, offset: u32, bytes: u32) -> Bits {
    (buffer >> (offset * 8)) & ones(bytes * 8)
}

fn written(buffer: &Bits, offset: u32, bytes: u32, value: &Bits) -> Bits {
    buffer ^ ((read(buffer, offset, bytes) ^ value) << (offset * 8))
}

fn unaligned_accesses(target: &Target) {
    let scalars =
        [1, 8, 16, 24, 32, 33, 48, 56, 64, 72, 128, 200].map(integer).into_iter().chain([16, 32, 64, 128].map(float));
    let vectors = [(1, 16), (8, 4), (32, 4), (16, 3), (24, 4), (4, 6), (64, 4)]
        .map(|(width, lanes)| integer(width).vector(lanes));
    let check = |ty: Type, offset: u32| {
        let body = format!(
            "store $B $b, ptr %at, align {offset}\n  %copy = load volatile $B, ptr %at, align {offset}\n  store $B %copy, ptr %other, align 1"
        );
        let bytes = ty.bits().div_ceil(8);
        in_buffer((offset, 41), &body, &[(ty, &[noise(1, ty.bits()), noise(3, ty.bits())])], |x| {
            written(&written(&x[0], offset, bytes, &x[1]), 41, bytes, &x[1])
        })
    };
    run(target, scalars.chain(vectors).flat_map(|ty| [1, 2, 4].map(|offset| check(ty, offset))));
}

fn block_transfers(target: &Target) {
    let copy = |name: &str, (to, from), length: u32| {
        let callee = format!("void @llvm.{name}.p0.p0.i32");
        let body = format!("call {callee}(ptr %at, ptr %other, i32 $b, i1 false)");
        let model = |x: &[Bits]| written(&x[0], to, length, &read(&x[0], from, length));
        in_buffer((to, from), &body, &[(integer(32), &[length.into()])], model)
            .declaring(format!("{callee}(ptr, ptr, i32, i1)"))
    };
    let fill = |length: u32| {
        let body = format!("call void @llvm.memset.p0.i64(ptr align 4 %at, i8 $b, i64 {length}, i1 false)");
        let model = |x: &[Bits]| written(&x[0], 4, length, &(ones(length * 8) / 255u8 * &x[1]));
        in_buffer((4, 0), &body, &[(integer(8), &[0u8, 0x9c].map(Bits::from))], model)
            .declaring("void @llvm.memset.p0.i64(ptr, i8, i64, i1)")
    };
    let each = |length| {
        [
            copy("memcpy", (1, 40), length),
            copy("memmove", (3, 1), length),
            copy("memmove", (0, 5), length),
            fill(length),
        ]
    };
    run(
        target,
        [0, 1, 2, 3, 4, 6, 7, 8, 11, 15, 16, 17, 24, 31, 32, 39].into_iter().flat_map(each).chain([fill(64), fill(75)]),
    );
}

fn atomics(target: &Target) {
    run(target, [8, 16, 32, 64, 128].into_iter().flat_map(integer_atomics).chain(float_atomics()));
}

/// An atomic operation on a cell that holds `$b`, which defines `%old`; `update` gives the new contents.
fn atomic(ty: Type, operation: &str, values: &[Bits], update: impl Fn(&Bits, &Bits) -> Bits) -> Check {
    let bytes = ty.width / 8;
    let body = format!(
        "store $B $b, ptr %at\n  {}\n  store $B %old, ptr %other",
        operation.replace("ALIGN", &format!("align {bytes}"))
    );
    in_buffer((bytes, 48), &body, &[(ty, values); 2], |x| {
        written(&written(&x[0], bytes, bytes, &update(&x[1], &x[2])), 48, bytes, &x[1])
    })
}

fn integer_atomics(width: u32) -> Vec<Check> {
    type Update = fn(BigInt, BigInt) -> BigInt;
    let updates: [(&str, Update); 13] = [
        ("xchg", |_, b| b),
        ("add", |a, b| a + b),
        ("sub", |a, b| a - b),
        ("and", |a, b| a & b),
        ("nand", |a, b| !(a & b)),
        ("or", |a, b| a | b),
        ("xor", |a, b| a ^ b),
        ("max", Ord::max),
        ("min", Ord::min),
        ("umax", Ord::max),
        ("umin", Ord::min),
        ("uinc_wrap", |a, b| if a < b { a + 1 } else { BigInt::ZERO }),
        ("udec_wrap", |a, b| if a == BigInt::ZERO || a > b { b } else { a - 1 }),
    ];
    let (ty, values) = (integer(width), integer_boundaries(width));
    let read_modify_write = |(name, update): (&str, Update)| {
        let read = |bits: &Bits| if name.starts_with('u') { bits.clone().into() } else { signed(bits, width) };
        atomic(ty, &format!("%old = atomicrmw {name} ptr %at, $B $c seq_cst, ALIGN"), &values, |a, b| {
            wrap(update(read(a), read(b)), width)
        })
    };
    let exchange =
        "%both = cmpxchg ptr %at, $B $c, $B 77 acq_rel acquire, ALIGN\n  %old = extractvalue { $B, i1 } %both, 0";
    let load_and_store =
        "%old = load atomic $B, ptr %at acquire, ALIGN\n  fence seq_cst\n  store atomic $B $c, ptr %at seq_cst, ALIGN";
    let others = [
        atomic(ty, exchange, &values, |old, expected| if old == expected { 77u8.into() } else { old.clone() }),
        atomic(ty, load_and_store, &values, |_, new| new.clone()),
    ];
    updates.map(read_modify_write).into_iter().chain(others).collect()
}

fn float_atomics() -> [Check; 5] {
    let values = [1.5f64, -2.25, 1e300].map(|value| Bits::from(value.to_bits()));
    let check = |name: &str, update: fn(f64, f64) -> f64| {
        let read = |bits: &Bits| f64::from_bits(u64::try_from(bits).expect("a double has 64 bits"));
        let operation = format!("%old = atomicrmw {name} ptr %at, double $c monotonic, ALIGN");
        atomic(float(64), &operation, &values, |a, b| update(read(a), read(b)).to_bits().into())
    };
    [
        check("xchg", |_, b| b),
        check("fadd", |a, b| a + b),
        check("fsub", |a, b| a - b),
        check("fmax", f64::max),
        check("fmin", f64::min),
    ]
}
