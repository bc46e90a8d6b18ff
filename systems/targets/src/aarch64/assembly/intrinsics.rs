//! The intrinsics of `<arm_neon.h>` and `<arm_acle.h>` that have no opcode, each as a statement.

use clew_engine::Type;
use clew_machine::lists::is_among;
use clew_machine::{IntrinsicCall, OwnStatement};

/// Their name is their mnemonic, and their operands are written in order.
const PLAIN: &str = "abs addhn addp aesimc aesmc cls fabd facge facgt faddp fcvtas fcvtau fcvtms fcvtmu fcvtns fcvtnu \
    fcvtps fcvtpu fcvtxn fcvtzs fcvtzu fmax fmaxnm fmaxnmp fmaxp fmin fminnm fminnmp fminp fmulx frecpe frecps frecpx \
    frsqrte frsqrts pmul pmull raddhn rax1 rsubhn sabd saddlp sha1h shadd shsub sm3ss1 sm4ekey smull sqabs sqadd \
    sqdmulh sqdmull sqneg sqrdmulh sqrshl sqshl sqsub sqxtn sqxtun srhadd srshl sshl subhn uabd uaddlp uhadd uhsub \
    umull uqadd uqrshl uqshl uqsub uqxtn urecpe urhadd urshl ursqrte ushl";
/// Likewise, but the first argument is in the result's register.
const UPDATING: &str = "aesd aese sdot sha1su0 sha1su1 sha256su0 sha256su1 sha512su0 sha512su1 sm3partw1 sm3partw2 \
    sm4e sqrdmlah sqrdmlsh suqadd udot usqadd";
const WITH_AMOUNT: &str = "rshrn sqrshrn sqrshrun sqshlu sqshrn sqshrun uqrshrn uqshrn xar";
const ACROSS: &str = "saddv uaddv smaxv sminv umaxv uminv saddlv uaddlv";

/// A list needs consecutive registers, which the allocator can't ask for, so it always starts here.
const FIRST_OF_LIST: usize = 28;

pub(super) fn statement(call: &IntrinsicCall) -> Option<OwnStatement> {
    let name = call.name.strip_prefix("aarch64.")?;
    let Some(name) = ["neon.scalar.", "neon.", "crypto.", "sisd."].iter().find_map(|family| name.strip_prefix(family))
    else {
        return on_general_registers(name.split(".p0").next()?, call);
    };
    let (stem, rest) = name.split_once('.').unwrap_or((name, ""));
    if stem.starts_with("ld") || stem.starts_with("st") {
        return on_memory(stem, call);
    }
    let &[result] = call.results else { return None };
    let first = call.arguments.first()?.ty;
    match stem {
        "sqdmulh" | "sqrdmulh" if rest.starts_with("lane") => {
            let (lanes, letter, lane) = (arrangement(result)?, letter(result.lane())?, call.constant(2)?);
            Some(
                OwnStatement::pure(format!("{stem} $0.{lanes}, $1.{lanes}, $2.{letter}[{lane}]"), "=w,w,{v7}")
                    .without(2),
            )
        }
        _ if stem.starts_with("fcvt") && result.is_integer() => Some(OwnStatement::pure(
            format!("{stem} ${{0:{}}}, {}", if result == Type::I64 { 'x' } else { 'w' }, operand(1, first)?),
            "=r,w",
        )),
        _ if is_among(PLAIN, stem.as_bytes()) => in_order(stem, call, false, false),
        _ if is_among(UPDATING, stem.as_bytes()) => in_order(stem, call, true, false),
        _ if is_among(WITH_AMOUNT, stem.as_bytes()) => in_order(stem, call, false, true),
        _ if is_among(ACROSS, stem.as_bytes()) => across_integers(stem, first, result),
        "faddv" | "fmaxv" | "fminv" | "fmaxnmv" | "fminnmv" => match (stem, first.lanes()) {
            (_, 2) => in_order(&stem.replace('v', "p"), call, false, false),
            ("faddv", _) => Some(OwnStatement::pure("faddp $0.4s, $1.4s, $1.4s\nfaddp ${0:s}, $0.2s", "=w,w")),
            _ => in_order(stem, call, false, false),
        },
        "vsli" | "vsri" => in_order(&stem[1..], call, true, true),
        "vcvtfp2fxs" => in_order("fcvtzs", call, false, true),
        "vcvtfp2fxu" => in_order("fcvtzu", call, false, true),
        "vcvtfxs2fp" => in_order("scvtf", call, false, true),
        "vcvtfxu2fp" => in_order("ucvtf", call, false, true),
        "vcvtfp2hf" => in_order("fcvtn", call, false, false),
        "vcvthf2fp" => in_order("fcvtl", call, false, false),
        "sqdmulls" => in_order("sqdmull", call, false, false),
        "pmull64" => Some(OwnStatement::pure("pmull $0.1q, $1.1d, $2.1d", "=w,w,w")),
        "eor3s" | "eor3u" | "bcaxs" | "bcaxu" => {
            Some(OwnStatement::pure(format!("{} $0.16b, $1.16b, $2.16b, $3.16b", &stem[..4]), "=w,w,w,w"))
        }
        "sha1c" | "sha1m" | "sha1p" | "sha256h" | "sha256h2" | "sha512h" | "sha512h2" => {
            let second = if stem.starts_with("sha1") { 's' } else { 'q' };
            Some(OwnStatement::pure(
                format!("{stem} ${{0:q}}, ${{2:{second}}}, $3.{}", arrangement(result)?),
                "=w,0,w,w",
            ))
        }
        "sm3tt1a" | "sm3tt1b" | "sm3tt2a" | "sm3tt2b" => {
            Some(OwnStatement::pure(format!("{stem} $0.4s, $2.4s, $3.s[{}]", call.constant(3)?), "=w,0,w,w").without(3))
        }
        _ => lookup(stem, call),
    }
}

fn letter(scalar: Type) -> Option<char> {
    Some(['b', 'h', 's', 'd'][[8, 16, 32, 64].iter().position(|&bits| bits == scalar.bits())?])
}

fn arrangement(vector: Type) -> Option<String> {
    Some(format!("{}{}", vector.lanes(), letter(vector.lane()).filter(|_| matches!(vector.bits(), 64 | 128))?))
}

/// A vector of one lane is written as a scalar.
fn operand(number: usize, ty: Type) -> Option<String> {
    Some(if ty.lanes() == 1 {
        format!("${{{number}:{}}}", letter(ty)?)
    } else {
        format!("${number}.{}", arrangement(ty)?)
    })
}

fn in_order(mnemonic: &str, call: &IntrinsicCall, updates: bool, has_amount: bool) -> Option<OwnStatement> {
    let count = call.arguments.len() - usize::from(has_amount);
    let result = call.results[0];
    let mut operands =
        vec![if mnemonic.ends_with("addlp") { format!("$0.{}", arrangement(result)?) } else { operand(0, result)? }];
    for (argument, number) in call.arguments[..count].iter().zip(1..).skip(updates.into()) {
        operands.push(operand(number, argument.ty)?);
    }
    if has_amount {
        operands.push(format!("#{}", call.constant(count)?));
    }
    let constraints =
        format!("=w{}{}", if updates { ",0" } else { "" }, ",w".repeat(count.checked_sub(updates.into())?));
    let statement = OwnStatement::pure(format!("{mnemonic} {}", operands.join(", ")), constraints);
    Some(if has_amount { statement.without(count) } else { statement })
}

/// The result is extended to a general register.
fn across_integers(stem: &str, vector: Type, result: Type) -> Option<OwnStatement> {
    let (is_long, lanes) = (stem.ends_with("lv"), arrangement(vector)?);
    let lane = Type::integer(vector.lane().bits() << u32::from(is_long));
    let (size, operation) = (letter(lane)?, &stem[usize::from(stem.ends_with("addv"))..stem.len() - 1]);
    let reduction = match vector.lanes() {
        2 if is_long => format!("{operation}p v31.1d, $1.2s"),
        2 => format!("{operation}p v31.{lanes}, $1.{lanes}, $1.{lanes}"),
        _ => format!("{operation}v {size}31, $1.{lanes}"),
    };
    let extension = if stem.starts_with('s') && lane.bits() < 32 { 's' } else { 'u' };
    let register = if lane.bits() == 64 { 'x' } else { 'w' };
    (result.bits() == lane.bits().max(32)).then(|| {
        OwnStatement::pure(format!("{reduction}\n{extension}mov ${{0:{register}}}, v31.{size}[0]"), "=r,w,~{v31}")
    })
}

/// The text of a list whose operands start at that number, and their constraints, each after a comma.
fn list(first: usize, count: usize, suffix: &str, lead: &str) -> (String, String) {
    let names: Vec<_> = (first..first + count).map(|number| format!("${number}.{suffix}")).collect();
    let constraints = (FIRST_OF_LIST..FIRST_OF_LIST + count).map(|number| format!(",{lead}{{v{number}}}"));
    (format!("{{ {} }}", names.join(", ")), constraints.collect())
}

fn lookup(stem: &str, call: &IntrinsicCall) -> Option<OwnStatement> {
    let (mnemonic @ ("tbl" | "tbx"), count) = stem.split_at_checked(3)? else { return None };
    let count = count.parse().ok().filter(|count| (1..=4).contains(count))?;
    let first = if mnemonic == "tbx" { 2 } else { 1 };
    let ((table, places), lanes) = (list(first, count, "16b", ""), arrangement(call.results[0])?);
    let template = format!("{mnemonic} $0.{lanes}, {table}, ${}.{lanes}", first + count);
    Some(OwnStatement::pure(template, format!("=w{}{places},w", if mnemonic == "tbx" { ",0" } else { "" })))
}

/// `ld1x2`, `st3`, `ld4r`, `ld2lane` and their like.
fn on_memory(stem: &str, call: &IntrinsicCall) -> Option<OwnStatement> {
    let (direction, is_load) = (&stem[..2], stem.starts_with("ld"));
    let (ways, count, ending) = match stem.as_bytes()[2..] {
        [b'1', b'x', count @ b'2'..=b'4'] => (1, count - b'0', ""),
        [count @ b'2'..=b'4', ..] => (count - b'0', count - b'0', &stem[3..]),
        _ => return None,
    };
    let (count, ty) = (usize::from(count), if is_load { *call.results.first()? } else { call.arguments.first()?.ty });
    let suffix = if ending == "lane" { letter(ty.lane())?.into() } else { arrangement(ty)? };
    let (registers, places) = list(0, count, &suffix, if is_load { "=" } else { "" });
    let statement = match ending {
        "lane" => {
            let ties: String = (0..if is_load { count } else { 0 }).map(|number| format!(",{number}")).collect();
            let (lane, address) = (call.constant(count)?, if is_load { 2 * count } else { count });
            OwnStatement::ordered(
                format!("{direction}{ways} {registers}[{lane}], [${address}]"),
                format!("{places}{ties},r"),
            )
            .without(count)
        }
        // Vectors of one lane have nothing to interleave.
        "" if ty.lanes() == 1 => {
            OwnStatement::ordered(format!("{direction}1 {registers}, [${count}]"), format!("{places},r"))
        }
        "" | "r" => {
            OwnStatement::ordered(format!("{direction}{ways}{ending} {registers}, [${count}]"), format!("{places},r"))
        }
        _ => return None,
    };
    Some(statement)
}

fn on_general_registers(name: &str, call: &IntrinsicCall) -> Option<OwnStatement> {
    let exclusive = || match call.arguments.last()?.element?.bits() {
        8 => Some(("b", 'w')),
        16 => Some(("h", 'w')),
        32 => Some(("", 'w')),
        _ => Some(("", 'x')),
    };
    Some(match name {
        "cls" => OwnStatement::pure("cls ${0:w}, ${1:w}", "=r,r"),
        "cls64" => OwnStatement::pure("cls $0, $1", "=r,r"),
        "get.fpcr" | "get.fpsr" => OwnStatement::ordered(format!("mrs $0, {}", &name[4..]), "=r"),
        "set.fpcr" | "set.fpsr" => OwnStatement::ordered(format!("msr {}, $0", &name[4..]), "r"),
        "break" => OwnStatement::ordered(format!("brk #{}", call.constant(0)?), "").without(0),
        "prefetch" => {
            let [is_store, cache, is_stream, is_data] =
                [1, 2, 3, 4].map(|index| call.constant(index).map(|number| number & 3));
            let operation = is_store? << 4 | (1 ^ is_data?) << 3 | cache? << 1 | is_stream?;
            (1..=4).fold(OwnStatement::ordered(format!("prfm #{operation}, [$0]"), "r"), OwnStatement::without)
        }
        "ldxr" | "ldaxr" => exclusive()
            .map(|(size, register)| OwnStatement::ordered(format!("{name}{size} ${{0:{register}}}, [$1]"), "=r,r"))?,
        "stxr" | "stlxr" => exclusive().map(|(size, register)| {
            OwnStatement::ordered(format!("{name}{size} ${{0:w}}, ${{1:{register}}}, [$2]"), "=&r,r,r")
        })?,
        "ldxp" | "ldaxp" => OwnStatement::ordered(format!("{name} $0, $1, [$2]"), "=r,=r,r"),
        "stxp" | "stlxp" => OwnStatement::ordered(format!("{name} ${{0:w}}, $1, $2, [$3]"), "=&r,r,r,r"),
        _ => return None,
    })
}
