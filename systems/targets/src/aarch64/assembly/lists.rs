//! The lists of names that `spellings.txt` uses.

use clew_machine::assembler::words::Names;

pub(super) const CONDITIONS: &str = "eq,ne,hs cs,lo cc,mi,pl,vs,vc,hi,ls,ge,lt,gt,le,al,nv";

/// Each with its fields, if it has its own.
const WORDS: &[(&str, &str, &str)] = &[
    ("c", "", CONDITIONS),
    ("opposite", "", "ne,eq,lo cc,hs cs,pl,mi,vc,vs,ls,hi,lt,ge,le,gt,,"),
    ("sp", "31", "wsp,sp"),
    ("S", "29", "_,s"),
    ("U", "29", "s,u"),
    ("L", "22", "st,ld"),
    ("R", "11", "_,r"),
    ("2", "30", "_,2"),
    ("E", "", "_,e"),
    ("sign", "", "s,u"),
    ("zero", "", "z,nz"),
    ("shift", "", "lsl,lsr,asr,"),
    ("rotate", "", "lsl,lsr,asr,ror"),
    ("extend", "", "uxtb,uxth,uxtw,,sxtb,sxth,sxtw,"),
    ("word", "", "uxtw,sxtw"),
    ("whole", "", "uxtx,sxtx"),
    ("four", "", "0,1,2,3,4,,,"),
    ("castagnoli", "", "_,c"),
    ("narrow", "", "b,h,w,"),
    ("acquire", "", "_,a"),
    ("release", "", "_,l"),
    ("update", "", "add,clr,eor,set,smax,smin,umax,umin"),
    ("landing", "", ",c,j,jc"),
    ("barrier", "", ",oshld,oshst,osh,,nshld,nshst,nsh,,ishld,ishst,ish,,ld,st,sy"),
    (
        "hint",
        "",
        "nop,yield,wfe,wfi,sev,sevl,,xpaclri,pacia1716,,pacib1716,,autia1716,,autib1716,,,,,,csdb,,,,paciaz,paciasp,pacibz,pacibsp,autiaz,autiasp,autibz,autibsp",
    ),
    // Arrangements: any, those below 64 bits, those of one size, and those that particular operations have.
    ("T", "22.2,30.1", "8b,16b,4h,8h,2s,4s,,2d"),
    ("N", "22.2,30.1", "8b,16b,4h,8h,2s,4s,,"),
    ("B", "30", "8b,16b"),
    ("H", "30", "4h,8h"),
    ("W", "30", "2s,4s"),
    ("D", "30", ",2d"),
    ("F", "22.1,30.1", "2s,4s,,2d"),
    ("M", "22.2,30.1", ",,4h,8h,2s,4s,,"),
    ("P", "22.2,30.1", "8b,16b,,,,,1d,2d"),
    ("wide", "22", "8h,4s,2d,1q"),
    ("paired", "22.2,30.1", "4h,8h,2s,4s,1d,2d,,"),
    ("across", "22.2,30.1", "8b,16b,4h,8h,,4s,,"),
    ("lanebits", "", "8,16,32,"),
    // The bytes that a list of lanes moves.
    ("times1", "", "1,2,4,8"),
    ("bytes1", "", "1,,,"),
    ("moved1", "", ",,2,,4,8,,"),
    ("times2", "", "2,4,8,16"),
    ("bytes2", "", "2,,,"),
    ("moved2", "", ",,4,,8,16,,"),
    ("times3", "", "3,6,12,24"),
    ("bytes3", "", "3,,,"),
    ("moved3", "", ",,6,,12,24,,"),
    ("times4", "", "4,8,16,32"),
    ("bytes4", "", "4,,,"),
    ("moved4", "", ",,8,,16,32,,"),
];

/// Each with its fields, and for each value of all but the last of those, the registers that the last one numbers.
const REGISTERS: &[(&str, &str, &str)] = &[
    ("r", "31.1,@.5", "w,x"),
    ("rs", "31.1,@.5", "ws,xs"),
    ("pair", "30.1,@.5", "w,x"),
    ("f", "22.2,@.5", "s,d,,h"),
    ("sd", "22.1,@.5", "s,d"),
    ("lane", "22.2,@.5", "b,h,s,d"),
    ("wider", "22.2,@.5", "h,s,d,"),
    ("middle", "22.2,@.5", ",h,s,"),
    ("dword", "22.2,@.5", ",,,d"),
];

pub(super) fn all() -> Vec<(&'static str, Names)> {
    let words = WORDS.iter().map(|&(name, fields, list)| (name, Names::listed(list).in_fields(fields)));
    let plain = ["w", "x", "ws", "xs", "b", "h", "s", "d", "q", "v"].map(|file| (file, "", file));
    let files = plain
        .iter()
        .chain(REGISTERS)
        .map(|&(name, fields, files)| (name, Names::of(files.split(',').flat_map(registers)).in_fields(fields)));
    let even =
        |file| registers(file).enumerate().map(|(number, name)| if number % 2 == 0 { name } else { String::new() });
    let prefetch = |number: usize| match (["pld", "pli", "pst"].get(number >> 3), number >> 1 & 3) {
        (Some(kind), cache @ 0..3) => format!("{kind}l{}{}", cache + 1, ["keep", "strm"][number & 1]),
        _ => String::new(),
    };
    let others = [
        ("evenw", Names::of(even("w"))),
        ("evenx", Names::of(even("x"))),
        ("step", Names::of(registers("x").take(31))),
        ("low", Names::of(registers("v").take(16))),
        ("prefetch", Names::of((0..32).map(prefetch))),
    ];
    words.chain(files).chain(others).collect()
}

/// The names for the 32 numbers of a file. An `s` after its letter makes the last one the stack pointer.
fn registers(file: &str) -> impl Iterator<Item = String> {
    (0..32).map(move |number| match (file, number) {
        ("", _) => String::new(),
        ("w" | "x", 31) => format!("{file}zr"),
        ("ws", 31) => "wsp".into(),
        ("xs", 31) => "sp".into(),
        ("x" | "xs", 29) => "x29 fp".into(),
        ("x" | "xs", 30) => "x30 lr".into(),
        _ => format!("{}{number}", &file[..1]),
    })
}
