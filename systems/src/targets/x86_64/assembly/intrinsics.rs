//! The intrinsics of x86, as inline assembly. A register that a template names is its scratch register.

use crate::targets::Definition;

const UNARY: (&str, &str) = ("$0, $1", "=x,x");
const BINARY: (&str, &str) = ("$0, $2", "=x,0,x");
const BINARY_WITH_BYTE: (&str, &str) = ("$0, $2, $3", "=x,0,x,i");
const LOW_LANE: (&str, &str) = ("$0, $0", "=x,0");
const TO_GENERAL: (&str, &str) = ("$0, $1", "=r,x");
const FENCE: (&str, &str) = ("", "~{memory}");
const ON_MEMORY: (&str, &str) = ("$0", "*m");

/// The intrinsics that are one instruction, whose mnemonic is the name without its dots and sizes.
const REGULAR: &[((&str, &str), &str)] = &[
    (UNARY, "sse.rcp.ps sse.rsqrt.ps sse2.cvtps2dq sse2.cvttps2dq sse2.cvtpd2dq sse2.cvttpd2dq sse2.cvtpd2ps"),
    (LOW_LANE, "sse.rcp.ss sse.rsqrt.ss"),
    (BINARY, "sse.min.ss sse.min.ps sse.max.ss sse.max.ps sse2.min.sd sse2.min.pd sse2.max.sd sse2.max.pd"),
    (BINARY, "sse2.cvtsd2ss sse2.packsswb.128 sse2.packssdw.128 sse2.packuswb.128 sse2.pmadd.wd sse2.psad.bw"),
    (BINARY, "sse2.pmulh.w sse2.pmulhu.w sse2.pavg.b sse2.pavg.w"),
    (BINARY, "sse2.psll.w sse2.psll.d sse2.psll.q sse2.psrl.w sse2.psrl.d sse2.psrl.q sse2.psra.w sse2.psra.d"),
    (BINARY_WITH_BYTE, "sse.cmp.ss sse.cmp.ps sse2.cmp.sd sse2.cmp.pd"),
    (TO_GENERAL, "sse.cvtss2si sse.cvtss2si64 sse.cvttss2si sse.cvttss2si64 sse.movmsk.ps"),
    (TO_GENERAL, "sse2.cvtsd2si sse2.cvtsd2si64 sse2.cvttsd2si sse2.cvttsd2si64 sse2.movmsk.pd sse2.pmovmskb.128"),
    (FENCE, "sse.sfence sse2.lfence sse2.mfence sse2.pause mmx.emms"),
    (ON_MEMORY, "sse.ldmxcsr sse.stmxcsr sse2.clflush"),
];

pub(super) fn definitions(name: &str) -> Vec<Definition> {
    const JOIN_HALVES: &str = "shl rdx, 32; or rax, rdx";
    let one = |template: String, constraints| vec![Definition { template, constraints }];
    let name = if name == "readcyclecounter" { "rdtsc" } else { name.strip_prefix("x86.").unwrap_or_default() };
    let mnemonic = mnemonic(name);
    if let Some(((operands, constraints), _)) = REGULAR.iter().find(|row| row.1.split(' ').any(|it| it == name)) {
        return one(format!("{mnemonic} {operands}"), constraints);
    }
    match name {
        "rdtsc" => one(format!("rdtsc; {JOIN_HALVES}"), "={rax},~{memory}"),
        "rdtscp" => one(format!("rdtscp; {JOIN_HALVES}"), "={rax},={ecx},~{memory}"),
        "xgetbv" => one(format!("xgetbv; {JOIN_HALVES}"), "={rax},{ecx},~{memory}"),
        "sse2.maskmov.dqu" => one("maskmovdqu $0, $1".into(), "x,x,{rdi},~{memory}"),
        _ if name.starts_with("sse") => {
            shift_by_scalar(&mnemonic).or_else(|| comparison(&mnemonic)).unwrap_or_default()
        }
        _ => Vec::new(),
    }
}

fn mnemonic(name: &str) -> String {
    let operation = name.split_once('.').map_or(name, |(_, operation)| operation);
    operation.trim_end_matches(".128").trim_end_matches("64").replace('.', "")
}

/// `pslli.w` and its like, whose count needn't be a constant.
fn shift_by_scalar(name: &str) -> Option<Vec<Definition>> {
    let is_shift = "pslliw psllid pslliq psrliw psrlid psrliq psraiw psraid".split(' ').any(|it| it == name);
    let mnemonic = is_shift.then(|| name.replace('i', ""))?;
    Some(vec![
        Definition { template: format!("{mnemonic} $0, $2"), constraints: "=x,0,N" },
        Definition { template: format!("movd xmm15, $2; {mnemonic} $0, xmm15"), constraints: "=x,0,r" },
    ])
}

/// `comieq.ss` and its like. Unordered operands are unequal, and neither is less.
fn comparison(name: &str) -> Option<Vec<Definition>> {
    let (operation, rest) = ["comi", "ucomi"].into_iter().find_map(|it| Some((it, name.strip_prefix(it)?)))?;
    let (relation, ty) = ["ss", "sd"].into_iter().find_map(|ty| Some((rest.strip_suffix(ty)?, ty)))?;
    let (operands, answer) = match relation {
        "eq" => ("$1, $2", "sete ${0:b}; setnp cl; and ${0:b}, cl"),
        "neq" => ("$1, $2", "setne ${0:b}; setp cl; or ${0:b}, cl"),
        "gt" => ("$1, $2", "seta ${0:b}"),
        "ge" => ("$1, $2", "setae ${0:b}"),
        "lt" => ("$2, $1", "seta ${0:b}"),
        "le" => ("$2, $1", "setae ${0:b}"),
        _ => return None,
    };
    Some(vec![Definition {
        template: format!("xor $0, $0; {operation}{ty} {operands}; {answer}"),
        constraints: "=r,x,x",
    }])
}
