//! The intrinsics of AVX-512 that libraries keep behind run-time dispatch.
//!
//! Clew's vectors have at most 32 bytes, and it never uses the registers from 16 up, or the masks. So a statement
//! joins the halves of its arguments in those, does its instruction, and parts the result.

use clew_engine::Type;
use clew_machine::{IntrinsicCall, OwnStatement};

/// `rest` is what follows `avx512.` in the name.
pub(super) fn statement(rest: &str, call: &IntrinsicCall) -> Option<OwnStatement> {
    let &[result] = call.results else { return None };
    let size = ["b", "w", "d", "q"].get(result.lane().bytes().checked_ilog2()? as usize)?;
    let parts: Vec<_> = rest.split('.').collect();
    // A capital stands for the argument at that place in the alphabet. The last operand is the result.
    let instruction = match parts[..] {
        ["pternlog", ..] => format!("vpternlog{size} $${}, C, B, A", call.constant(3)? & 0xFF),
        ["permvar", ..] => format!("vperm{size} A, B, A"),
        ["vpermi2var", ..] => format!("vpermi2{size} C, A, B"),
        ["pmultishift", ..] => "vpmultishiftqb B, A, A".into(),
        ["conflict", ..] => format!("vpconflict{size} A, A"),
        [shift @ ("psllv" | "psrlv" | "psrav"), ..] => format!("v{shift}{size} B, A, A"),
        [sum @ ("vpdpbusd" | "vpdpbusds" | "vpdpwssd" | "vpdpwssds"), _] => format!("{sum} C, B, A"),
        [product @ ("vpmadd52h" | "vpmadd52l"), ..] => format!("{product}uq C, B, A"),
        ["mask", movement @ ("compress" | "expand"), ..] => format!("vp{movement}{size} A, B"),
        _ => return None,
    };
    let letter = *['x', 'y', 'z'].get([16, 32, 64].iter().position(|&bytes| bytes == result.bytes())?)?;
    let outputs = if letter == 'z' { 2 } else { 1 };
    let (mut lines, mut constraints, mut mask) = (Vec::new(), vec!["=x"; outputs], "");
    let mut text = instruction.clone();
    for ((argument, place), register) in call.arguments.iter().zip("ABC".chars()).zip(16..) {
        let (number, name) = (constraints.len(), format!("%{letter}mm{register}"));
        if argument.ty.lane() == Type::I1 {
            lines.push(if argument.ty.lanes() > 16 {
                format!("kmovq ${{{number}:q}}, %k1")
            } else {
                format!("kmovw ${{{number}:k}}, %k1")
            });
            constraints.push("r");
            mask = "{%k1}";
        } else if argument.ty.bytes() != result.bytes() {
            return None;
        } else if letter == 'z' {
            lines.push(format!("vinserti64x4 $$1, ${}, ${{{number}:g}}, {name}", number + 1));
            constraints.extend(["x", "x"]);
        } else {
            lines.push(format!("vmovdqa64 ${{{number}:g}}, %zmm{register}"));
            constraints.push("x");
        }
        text = text.replace(place, &name);
    }
    let last = 16 + "ABC".find(instruction.chars().last()?)?;
    lines.extend([text + mask, format!("vextracti64x4 $$0, %zmm{last}, ${{0:t}}")]);
    lines.extend((letter == 'z').then(|| format!("vextracti64x4 $$1, %zmm{last}, $1")));
    Some(OwnStatement::pure(lines.join("\n"), constraints.join(",")).without(3))
}
