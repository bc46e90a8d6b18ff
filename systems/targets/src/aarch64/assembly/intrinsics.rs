//! The intrinsics of AArch64, as inline assembly.

use clew_machine::IntrinsicTemplate;

/// The NEON intrinsics on two vectors like their result, whose names are their mnemonics.
const ON_TWO_VECTORS: &str = "addp smaxp sminp umaxp uminp smax smin umax umin sqadd uqadd sqsub uqsub sshl ushl";
const ARRANGEMENTS: [(&str, &str); 7] = [
    ("v8i8", "8b"),
    ("v16i8", "16b"),
    ("v4i16", "4h"),
    ("v8i16", "8h"),
    ("v2i32", "2s"),
    ("v4i32", "4s"),
    ("v2i64", "2d"),
];

pub(super) fn definitions(name: &str) -> Vec<IntrinsicTemplate> {
    Vec::from_iter(definition(name).map(|(template, constraints)| IntrinsicTemplate { template, constraints }))
}

fn definition(name: &str) -> Option<(String, &'static str)> {
    let own = match name {
        "readcyclecounter" => return Some(("mrs $0, cntvct_el0".into(), "=r,~{memory}")),
        "thread.pointer" | "thread.pointer.p0" => return Some(("mrs $0, tpidr_el0".into(), "=r")),
        // C's number for a rounding mode is one more than the processor's.
        "get.rounding" | "flt.rounds" => {
            return Some(("mrs $0, fpcr; add $0, $0, 1 << 22; ubfx $0, $0, 22, 2".into(), "=r,~{memory}"));
        }
        // Naming the preserved registers saves them, and naming the stack pointer saves the frame pointer.
        "eh.unwind.init" => {
            let names =
                (19..=28).map(|number| format!(" x{number}")).chain((8..16).map(|number| format!(" d{number}")));
            return Some((format!("// sp{}", names.collect::<String>()), "~{memory}"));
        }
        _ => name.strip_prefix("aarch64.")?,
    };
    match own {
        "hint" | "isb" | "dmb" | "dsb" => Some((format!("{own} $0"), "i,~{memory}")),
        "clrex" => Some((own.into(), "~{memory}")),
        "crc32x" | "crc32cx" => Some((format!("{own} ${{0:w}}, ${{1:w}}, $2"), "=r,r,r")),
        "crc32b" | "crc32h" | "crc32w" | "crc32cb" | "crc32ch" | "crc32cw" => {
            Some((format!("{own} ${{0:w}}, ${{1:w}}, ${{2:w}}"), "=r,r,r"))
        }
        _ => neon(own.strip_prefix("neon.")?),
    }
}

fn neon(name: &str) -> Option<(String, &'static str)> {
    let (operation, ty) = name.trim_end_matches(".p0").split_once('.')?;
    let lanes = ARRANGEMENTS.iter().find(|it| it.0 == ty)?.1;
    let (whole, pair_bytes) = if matches!(lanes, "8b" | "4h" | "2s") { ('d', 16) } else { ('q', 32) };
    let unzip = |[even, odd, first, second]: [&str; 4]| {
        let sources = format!("{first}.{lanes}, {second}.{lanes}");
        format!("uzp1 {even}.{lanes}, {sources}; uzp2 {odd}.{lanes}, {sources}\n")
    };
    Some(match operation {
        "tbl1" => (format!("tbl $0.{lanes}, {{$1.16b}}, $2.{lanes}"), "=w,w,w"),
        "vsli" | "vsri" => (format!("{} $0.{lanes}, $2.{lanes}, $3", &operation[1..]), "=w,0,w,i"),
        // A load of interleaved lanes is a plain load, and then one round of unzipping or two.
        "ld2" => (format!("ldp {whole}30, {whole}31, $2\n") + &unzip(["$0", "$1", "v30", "v31"]), "=w,=w,*m"),
        "ld4" => {
            let loads = format!("ldp {whole}28, {whole}29, [$4]; ldp {whole}30, {whole}31, [$4, {pair_bytes}]\n");
            let first = [["v26", "v27", "v28", "v29"], ["v28", "v29", "v30", "v31"]].map(unzip).concat();
            let second = [["$0", "$2", "v26", "v28"], ["$1", "$3", "v27", "v29"]].map(unzip).concat();
            (loads + &first + &second, "=w,=w,=w,=w,r,~{memory}")
        }
        _ if ON_TWO_VECTORS.split(' ').any(|it| it == operation) => {
            (format!("{operation} $0.{lanes}, $1.{lanes}, $2.{lanes}"), "=w,w,w")
        }
        _ => return None,
    })
}
