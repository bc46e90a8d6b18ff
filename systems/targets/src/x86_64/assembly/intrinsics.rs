//! The intrinsics of `<immintrin.h>` that have no opcode, each as a statement.

use clew_engine::Type;
use clew_machine::features::Features;
use clew_machine::lists::is_among;
use clew_machine::{IntrinsicCall, OwnStatement};

/// A name without its extension, its width and its dots is the mnemonic. A constant may follow the vectors.
const BINARY: &str = "addsubps addsubpd haddps haddpd hsubps hsubpd dpps dppd insertps mpsadbw phaddsw phsubw phsubd \
    phsubsw cmpps cmppd cmpss cmpsd psllvd psllvq psrlvd psrlvq psravd";

pub(super) fn statement(call: &IntrinsicCall) -> Option<OwnStatement> {
    let name = call.name.strip_prefix("x86.")?;
    let (extension, rest) = name.split_once('.').unwrap_or((name, ""));
    let joined = rest.trim_end_matches(".128").trim_end_matches(".256").replace('.', "");
    let has_vex = call.features.contains(Features::AVX);
    let lead = if has_vex { "v" } else { "" };
    let is_wide = call.arguments.iter().any(|argument| argument.ty.bytes() == 32);
    Some(match (extension, &*joined) {
        ("avx512", _) => return super::avx512::statement(rest, call),
        ("sse" | "sse2" | "sse3" | "ssse3" | "sse41" | "avx" | "avx2", _) if is_among(BINARY, joined.as_bytes()) => {
            let immediate =
                if call.arguments.len() == 3 { format!("$${}, ", call.constant(2)? & 0xFF) } else { String::new() };
            let (operands, constraints) = if has_vex { ("$2, $1, $0", "=x,x,x") } else { ("$2, $0", "=x,0,x") };
            OwnStatement::pure(format!("{lead}{joined} {immediate}{operands}"), constraints).without(2)
        }
        (_, "phminposuw") => OwnStatement::pure(format!("{lead}phminposuw $1, $0"), "=x,x"),
        (_, "ldudq") => OwnStatement::ordered(format!("{lead}lddqu ($1), $0"), "=x,r"),
        ("sse42", _) => return on_strings(joined.strip_suffix("128")?, lead, call),
        ("avx", "cvtpd2ps" | "cvtpd2dq" | "cvttpd2dq") => OwnStatement::pure(format!("v{joined} $1, $0"), "=x,x"),
        ("avx", "vpermilvarps" | "vpermilvarpd") => {
            OwnStatement::pure(format!("{} $2, $1, $0", joined.replace("var", "")), "=x,x,x")
        }
        ("avx", "vzeroall" | "vzeroupper") => {
            OwnStatement::ordered(joined, (0..16).map(|number| format!(",~{{xmm{number}}}")).collect::<String>())
        }
        ("avx", _) if let Some(test) = joined.strip_prefix("vtest") => {
            let (flags, format) = test.split_at_checked(test.len().checked_sub(2)?)?;
            OwnStatement::pure(
                format!("vtest{format} $2, $1"),
                format!("={{@cc{}}},x,x", if flags == "nzc" { "a" } else { flags }),
            )
        }
        ("avx" | "avx2", _) if let Some(lanes) = joined.strip_prefix("maskload") => {
            OwnStatement::ordered(format!("{} ($1), $2, $0", masked_move(lanes)), "=x,r,x")
        }
        ("avx" | "avx2", _) if let Some(lanes) = joined.strip_prefix("maskstore") => {
            OwnStatement::ordered(format!("{} $2, $1, ($0)", masked_move(lanes)), "r,x,x")
        }
        ("avx2", "permd" | "permps") => OwnStatement::pure(format!("v{joined} $1, $2, $0"), "=x,x,x"),
        // It clears its mask, and no two of its vectors may be in one register.
        ("avx2", _) if let Some(lanes) = joined.strip_prefix("gather") => {
            let mask = if call.results.first()?.bytes() == 32 { "%ymm15" } else { "%xmm15" };
            let mnemonic = format!("v{}gather{lanes}", if lanes.len() == 2 { "p" } else { "" });
            let template = format!("vmovaps $4, {mask}\n{mnemonic} {mask}, ($2,$3,{}), $0", call.constant(4)?);
            OwnStatement::ordered(template, "=&x,0,r,x,x,~{xmm15}").without(4)
        }
        ("fma", "vfmaddsubps" | "vfmaddsubpd") => {
            OwnStatement::pure(format!("vfmaddsub213{} $3, $2, $0", &joined[9..]), "=x,0,x,x")
        }
        ("vcvtps2ph", _) if has_vex || !is_wide => {
            OwnStatement::pure(format!("vcvtps2ph $${}, $1, $0", call.constant(1)? & 0xFF), "=x,x").without(1)
        }
        ("bmi", _) if let Some(mnemonic @ ("bextr" | "bzhi" | "pdep" | "pext")) = rest.split('.').next() => {
            OwnStatement::pure(format!("{mnemonic} $2, $1, $0"), "=r,r,r")
        }
        ("rdrand" | "rdseed", _) => OwnStatement::ordered(format!("{extension} $0"), "=r,={@ccc}"),
        ("rdpid", _) => OwnStatement::ordered("rdpid ${0:q}", "=r"),
        ("rdfsbase" | "rdgsbase", _) => OwnStatement::ordered(format!("{extension} $0"), "=r"),
        ("wrfsbase" | "wrgsbase", _) => OwnStatement::ordered(format!("{extension} $0"), "r"),
        ("fxsave" | "fxsave64" | "clflushopt" | "clwb", _) => OwnStatement::ordered(format!("{extension} ($0)"), "r"),
        ("xsave" | "xsave64" | "xsavec" | "xsavec64" | "xsaveopt" | "xsaveopt64", _) => {
            OwnStatement::ordered(format!("{extension} ($0)"), "r,{edx},{eax}")
        }
        ("flags", "readu64") => OwnStatement::ordered("pushfq\npop $0", "=r"),
        ("flags", "writeu64") => OwnStatement::ordered("push $0\npopfq", "r"),
        _ => return None,
    })
}

fn masked_move(lanes: &str) -> String {
    format!("v{}maskmov{lanes}", if lanes.len() == 1 { "p" } else { "" })
}

/// `pcmpistri` and its like. A further letter names the flag that is the result.
fn on_strings(name: &str, lead: &str, call: &IntrinsicCall) -> Option<OwnStatement> {
    let (mnemonic, flag) = name.split_at_checked("pcmpistri".len())?;
    let (inputs, second, last) = if mnemonic.starts_with("pcmpe") { ("x,{eax},x,{edx}", 3, 4) } else { ("x,x", 2, 2) };
    let constraints = match flag {
        "" if call.results == [Type::I32] => format!("={{ecx}},{inputs}"),
        "" => format!("={{xmm0}},{inputs}"),
        _ => format!("={{@cc{flag}}},{inputs},~{{rcx}}"),
    };
    Some(
        OwnStatement::pure(format!("{lead}{mnemonic} $${}, ${second}, $1", call.constant(last)? & 0xFF), constraints)
            .without(last),
    )
}
