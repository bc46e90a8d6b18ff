//! The conventions besides C's, between Clew's code and llc's in both directions, with generated signatures.
//!
//! Each callee mixes its arguments into a number, around a call that destroys every register. Its caller has many
//! values live meanwhile, and prints them mixed with the result. Under `tailcc` a callee goes on to the next one, which
//! is in the other module, more often than the thread's small stack has room for.

use std::fmt::Write;
use std::path::PathBuf;
use std::process::Command;

use crate::support::{AARCH64, LEVELS, Target, Workshop, X86_64, output_of};
use crate::values::noise;

const SIGNATURES: usize = 12;
const LIVE_VALUES: usize = 24;
const TAIL_CALLS: usize = 40_000;
const TYPES: [&str; 9] = ["i64", "i64", "i32", "i8", "i16", "double", "float", "i128", "<2 x float>"];

const MAIN: &str = "
#include <pthread.h>
#include <stdio.h>
volatile long source = 3;
static void *run(void *nothing) { CALLS return 0; }
int main(void) {
    pthread_attr_t small;
    pthread_t thread;
    return pthread_attr_init(&small) || pthread_attr_setstacksize(&small, 1 << 17)
        || pthread_create(&thread, &small, run, 0) || pthread_join(thread, 0);
}";

/// A convention, and the types of argument to try it with.
#[derive(Clone, Copy)]
struct Convention {
    name: &'static str,
    types: &'static [&'static str],
}

impl std::fmt::Display for Convention {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.name)
    }
}

#[test]
#[ignore = "needs llc-22"]
fn x86_64_agrees_with_llc() {
    // With an argument on the stack that is aligned to 16 bytes, llc-22 disagrees with itself or crashes.
    for name in ["tailcc", "preserve_nonecc"] {
        check(&X86_64, Convention { name, types: &TYPES[..TYPES.len() - 2] });
    }
    for name in ["preserve_mostcc", "preserve_allcc", "coldcc"] {
        check(&X86_64, Convention { name, types: &TYPES });
    }
}

#[test]
#[ignore = "needs llc-22, a cross gcc and qemu-user"]
fn aarch64_agrees_with_llc() {
    for name in ["tailcc", "preserve_nonecc", "preserve_mostcc"] {
        check(&AARCH64, Convention { name, types: &TYPES });
    }
}

fn check(target: &Target, convention: Convention) {
    let workshop = Workshop::new(target);
    let calls: String =
        (0..SIGNATURES).map(|it| format!("long check{it}(void); printf(\"%ld\\n\", check{it}());")).collect();
    let main = workshop.write("main.c", MAIN.replace("CALLS", &calls));
    let by_llc = [0, 1].map(|side| {
        // On x86-64 llc-22 drops the stack arguments of such a `musttail` call, but guarantees a `tail` one.
        let source = workshop.write(&format!("llc{side}.ll"), module(convention, side, "tail"));
        let mut llc = Command::new("llc-22");
        output_of(llc.args(["-mtriple", target.triple, "-relocation-model=pic", "-filetype=obj"]).arg(&source));
        source.with_extension("o")
    });
    let run = |first: &PathBuf, second: &PathBuf| workshop.run(&workshop.link(&[first, second, &main]), &[]);
    let expected = run(&by_llc[0], &by_llc[1]);
    for level in LEVELS {
        let by_clew = [(0, "musttail"), (1, "tail")].map(|(side, marker)| {
            workshop.compile(&workshop.write(&format!("clew{side}.ll"), module(convention, side, marker)), &[level])
        });
        for (first, second) in [(&by_clew[0], &by_llc[1]), (&by_llc[0], &by_clew[1]), (&by_clew[0], &by_clew[1])] {
            assert!(run(first, second) == expected, "{convention} at {level}, with {first:?} and {second:?}");
        }
    }
}

/// The callees with even numbers or with odd ones, and callers of the others.
fn module(convention: Convention, side: usize, marker: &str) -> String {
    let mut ir = "@source = external global i64\n".to_owned();
    let (loads, mixed) = (live_values(), mixing(&live_types()));
    _ = writeln!(ir, "define internal preserve_nonecc i64 @destroy() noinline {{\n{loads}{mixed}ret i64 %mixed\n}}");
    for number in 0..SIGNATURES {
        if number % 2 == side {
            ir += &callee(convention, number, marker);
            continue;
        }
        let (making, arguments) = arguments(convention, number, &TAIL_CALLS.to_string(), "%a0");
        _ = writeln!(
            ir,
            "declare {convention} i64 @callee{number}(i64, {})
            define i64 @check{number}() {{\n{loads}{making}%result = call {convention} i64 @callee{number}({arguments})
            {mixed}%both = add i64 %mixed, %result\nret i64 %both\n}}",
            types(convention, number).join(", ")
        );
    }
    ir
}

fn callee(convention: Convention, number: usize, marker: &str) -> String {
    let (types, next) = (types(convention, number), (number + 1) % SIGNATURES);
    let parameters: String = types.iter().enumerate().map(|(at, ty)| format!(", {ty} %a{at}")).collect();
    let (making, arguments) = arguments(convention, next, "%fewer", "%sum");
    let onwards = format!(
        "%fewer = sub i64 %rounds, 1\n%done = icmp eq i64 %rounds, 0\nbr i1 %done, label %out, label %on
        on:\n{making}%r = {marker} call tailcc i64 @callee{next}({arguments})\nret i64 %r\nout:\n"
    );
    format!(
        "define {convention} i64 @callee{number}(i64 %rounds{parameters}) {} {{
        %other = call preserve_nonecc i64 @destroy()\n{}%sum = add i64 %mixed, %other\n{}ret i64 %sum\n}}\n",
        if number.is_multiple_of(3) { r#""frame-pointer"="all""# } else { "" },
        mixing(&types),
        if convention.name == "tailcc" { &onwards } else { "" }
    )
}

fn types(convention: Convention, number: usize) -> Vec<&'static str> {
    let pick = |draw: usize| usize::try_from(noise((number * 100 + draw) as u64, 16)).unwrap();
    (0..1 + number * 19 % 48).map(|at| convention.types[pick(at) % convention.types.len()]).collect()
}

fn live_types() -> Vec<&'static str> {
    ["i64", "double"].repeat(LIVE_VALUES)
}

/// Defines `%a0` and so on, with values that differ and can't be computed again.
fn live_values() -> String {
    let define = |(at, ty)| {
        let cast = if ty == "double" { "sitofp" } else { "bitcast" };
        format!(
            "%l{at} = load volatile i64, ptr @source\n%d{at} = add i64 %l{at}, {at}\n%a{at} = {cast} i64 %d{at} to {ty}\n"
        )
    };
    live_types().into_iter().enumerate().map(define).collect()
}

fn bits(ty: &str) -> usize {
    match ty {
        "float" => 32,
        "double" | "<2 x float>" => 64,
        integer => integer[1..].parse().unwrap(),
    }
}

/// Defines `%mixed` from `%a0` and so on.
fn mixing(types: &[&str]) -> String {
    let mut ir = "%m0 = add i64 0, 0\n".to_owned();
    for (at, ty) in types.iter().enumerate() {
        let (bits, next) = (bits(ty), at + 1);
        _ = writeln!(ir, "%b{at} = bitcast {ty} %a{at} to i{bits}");
        _ = match bits {
            128 => writeln!(ir, "%h{at} = lshr i128 %b{at}, 32\n%w{at} = trunc i128 %h{at} to i64"),
            64 => writeln!(ir, "%w{at} = bitcast i64 %b{at} to i64"),
            _ => writeln!(ir, "%w{at} = zext i{bits} %b{at} to i64"),
        };
        _ = writeln!(ir, "%t{at} = mul i64 %m{at}, 31\n%m{next} = add i64 %t{at}, %w{at}");
    }
    ir + &format!("%mixed = add i64 %m{}, 1\n", types.len())
}

/// Instructions that make a callee's arguments from `seed`, and the list of them.
fn arguments(convention: Convention, number: usize, rounds: &str, seed: &str) -> (String, String) {
    let (mut ir, mut list) = (String::new(), format!("i64 {rounds}"));
    for (at, ty) in types(convention, number).into_iter().enumerate() {
        let bits = bits(ty);
        let cast = if bits < 64 {
            "trunc"
        } else if bits > 64 {
            "sext"
        } else {
            "bitcast"
        };
        _ = writeln!(ir, "%p{at} = mul i64 {seed}, {}\n%n{at} = {cast} i64 %p{at} to i{bits}", noise(at as u64, 60));
        _ = writeln!(ir, "%g{at} = bitcast i{bits} %n{at} to {ty}");
        _ = write!(list, ", {ty} %g{at}");
    }
    (ir, list)
}
