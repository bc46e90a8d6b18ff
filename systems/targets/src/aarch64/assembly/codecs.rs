//! The operands that are more than a field of bits.

use clew_engine::sign_extend;
use clew_machine::assembler::Assembler;
use clew_machine::assembler::words::{Codec, eat, take_bit_field, take_float, take_number, take_word};

use super::super::opcodes::immediates;

const ARRANGEMENTS: [&str; 8] = ["8b", "16b", "4h", "8h", "2s", "4s", "1d", "2d"];
const SPLIT_BYTE: u32 = 0x0007_03E0;

/// The system registers that a program may use, with the names that spell out their numbers.
const SYSTEM_REGISTERS: &[(&str, &str)] = &[
    ("cntfrq_el0", "s3_3_c14_c0_0"),
    ("cntpct_el0", "s3_3_c14_c0_1"),
    ("cntvct_el0", "s3_3_c14_c0_2"),
    ("ctr_el0", "s3_3_c0_c0_1"),
    ("dczid_el0", "s3_3_c0_c0_7"),
    ("fpcr", "s3_3_c4_c4_0"),
    ("fpsr", "s3_3_c4_c4_1"),
    ("id_aa64isar0_el1", "s3_0_c0_c6_0"),
    ("id_aa64isar1_el1", "s3_0_c0_c6_1"),
    ("id_aa64pfr0_el1", "s3_0_c0_c4_0"),
    ("id_aa64pfr1_el1", "s3_0_c0_c4_1"),
    ("midr_el1", "s3_0_c0_c0_0"),
    ("nzcv", "s3_3_c4_c2_0"),
    ("pmccntr_el0", "s3_3_c9_c13_0"),
    ("tpidr_el0", "s3_3_c13_c0_2"),
    ("tpidrro_el0", "s3_3_c13_c0_3"),
];

pub(super) const CODECS: &[Codec] = &[
    mask::<32, 0>("mask32"),
    mask::<64, 0>("mask64"),
    mask::<32, -1>("inverted32"),
    mask::<64, -1>("inverted64"),
    left_shift::<32>("left32"),
    left_shift::<64>("left64"),
    extracted::<32>("extracted32"),
    extracted::<64>("extracted64"),
    inserted::<32>("inserted32"),
    inserted::<64>("inserted64"),
    list::<1>("list1"),
    list::<2>("list2"),
    list::<3>("list3"),
    list::<4>("list4"),
    lanes::<1>("lanes1"),
    lanes::<2>("lanes2"),
    lanes::<3>("lanes3"),
    lanes::<4>("lanes4"),
    Codec {
        name: "system",
        mask: 0x7FFF << 5,
        parse: |_, rest| Some((system_register(&take_word(rest))? & 0x7FFF) << 5),
        print: |word| Some(system_register_name(word)),
    },
    Codec {
        name: "nought",
        mask: 0,
        parse: |_, rest| (take_float(rest)?.to_bits() == 0).then_some(0),
        print: |_| Some("0.0".into()),
    },
    Codec {
        name: "float",
        mask: 0xFF << 13,
        parse: |_, rest| Some(float_byte(rest)? << 13),
        print: |word| Some(float_text(word >> 13 & 0xFF)),
    },
    Codec {
        name: "splitfloat",
        mask: SPLIT_BYTE,
        parse: |_, rest| float_byte(rest).map(split),
        print: |word| Some(float_text(joined(word))),
    },
    Codec {
        name: "bytes",
        mask: SPLIT_BYTE,
        parse: |assembler, rest| Some(split(immediates::byte_mask(take_number(assembler, rest)?)? as u32)),
        print: |word| Some(format!("{:#x}", immediates::byte_mask_value(joined(word).into()))),
    },
];

/// A logical immediate, with the bits of `FLIPPED` inverted.
const fn mask<const BITS: u32, const FLIPPED: i64>(name: &'static str) -> Codec {
    Codec {
        name,
        mask: if BITS == 32 { 0xFFF << 10 } else { 0x1FFF << 10 },
        parse: |assembler, rest| {
            let value = take_number(assembler, rest).filter(|&value| BITS == 64 || sign_extend(value, 33) == value)?;
            Some((immediates::logical(value ^ FLIPPED, BITS)? as u32) << 10)
        },
        print: |word| {
            let encoded = i64::from(word >> 10 & 0x1FFF);
            let value = immediates::logical_value(encoded, BITS)?;
            let is_canonical = immediates::logical(value, BITS) == Some(encoded);
            is_canonical.then(|| format!("{:#x}", clew_engine::zero_extend(value ^ FLIPPED, BITS)))
        },
    }
}

/// The fields `immr` and `imms`.
const fn bit_numbers(rotation: u32, highest: u32) -> u32 {
    rotation << 16 | highest << 10
}

fn bit_numbers_of(word: u32) -> (u32, u32) {
    (word >> 16 & 63, word >> 10 & 63)
}

const fn left_shift<const BITS: u32>(name: &'static str) -> Codec {
    Codec {
        name,
        mask: bit_numbers(BITS - 1, BITS - 1),
        parse: |assembler, rest| {
            let amount = u32::try_from(take_number(assembler, rest)?).ok().filter(|&amount| amount < BITS)?;
            Some(bit_numbers((BITS - amount) % BITS, BITS - 1 - amount))
        },
        print: |word| {
            let (rotation, highest) = bit_numbers_of(word);
            (rotation == highest + 1).then(|| (BITS - rotation).to_string())
        },
    }
}

const fn extracted<const BITS: u32>(name: &'static str) -> Codec {
    Codec {
        name,
        mask: bit_numbers(BITS - 1, BITS - 1),
        parse: |assembler, rest| {
            take_bit_field(assembler, rest, BITS.into()).map(|(lowest, width)| bit_numbers(lowest, lowest + width - 1))
        },
        print: |word| {
            let (lowest, highest) = bit_numbers_of(word);
            Some(format!("#{lowest}, #{}", highest.checked_sub(lowest)? + 1))
        },
    }
}

const fn inserted<const BITS: u32>(name: &'static str) -> Codec {
    Codec {
        name,
        mask: bit_numbers(BITS - 1, BITS - 1),
        parse: |assembler, rest| {
            take_bit_field(assembler, rest, BITS.into())
                .map(|(lowest, width)| bit_numbers((BITS - lowest) % BITS, width - 1))
        },
        print: |word| {
            let (rotation, highest) = bit_numbers_of(word);
            (highest < rotation).then(|| format!("#{}, #{}", BITS - rotation, highest + 1))
        },
    }
}

/// Takes consecutive vector registers in braces, and gives the first with the suffix that they share.
fn take_list(rest: &mut &str, count: u32) -> Option<(u32, String)> {
    let register = |rest: &mut &str| {
        let number = take_word(rest).strip_prefix('v')?.parse::<u32>().ok().filter(|&number| number < 32)?;
        eat(rest, ".").then(|| (number, take_word(rest)))
    };
    let (first, suffix) = eat(rest, "{").then(|| register(rest))??;
    let mut is_next = |sign, step: u32| {
        let mut after = *rest;
        let is_there = eat(&mut after, sign) && register(&mut after) == Some(((first + step) % 32, suffix.clone()));
        *rest = if is_there { after } else { rest };
        is_there
    };
    let is_whole = is_next("-", count - 1) || (1..count).all(|step| is_next(",", step));
    (is_whole && eat(rest, "}")).then_some((first, suffix))
}

fn list_text(word: u32, count: u32, suffix: &str) -> String {
    let names: Vec<_> = (0..count).map(|step| format!("v{}.{suffix}", (word % 32 + step) % 32)).collect();
    format!("{{ {} }}", names.join(", "))
}

/// Whole registers.
const fn list<const COUNT: u32>(name: &'static str) -> Codec {
    Codec {
        name,
        mask: 0x4000_0C1F,
        parse: |_, rest| {
            let (first, suffix) = take_list(rest, COUNT)?;
            let index = ARRANGEMENTS.iter().position(|&known| known == suffix)? as u32;
            Some((index & 1) << 30 | (index >> 1) << 10 | first)
        },
        print: |word| Some(list_text(word, COUNT, ARRANGEMENTS[(word >> 9 & 6 | word >> 30 & 1) as usize])),
    }
}

/// One lane of each register. Its offset in bytes is in four bits, and the lowest of those is set for doublewords.
const fn lanes<const COUNT: u32>(name: &'static str) -> Codec {
    Codec {
        name,
        mask: 0x4000_DC1F,
        parse: |assembler: &mut Assembler, rest| {
            let (first, suffix) = take_list(rest, COUNT)?;
            let size =
                ["b", "h", "s", "d"].iter().position(|&known| known == suffix).filter(|_| eat(rest, "["))? as u32;
            let lane = take_number(assembler, rest).filter(|lane| (0..16 >> size).contains(lane) && eat(rest, "]"))?;
            let offset = ((lane as u32) << size) | (size / 3);
            Some((offset >> 3) << 30 | size.min(2) << 14 | (offset & 7) << 10 | first)
        },
        print: |word| {
            let offset = word >> 27 & 8 | word >> 10 & 7;
            let size = match (word >> 14 & 3, offset) {
                (2, 1 | 9) => 3,
                (size @ 0..3, _) if offset % (1 << size) == 0 => size,
                _ => return None,
            };
            Some(format!("{}[{}]", list_text(word, COUNT, ["b", "h", "s", "d"][size as usize]), offset >> size))
        },
    }
}

fn split(byte: u32) -> u32 {
    (byte >> 5) << 16 | (byte & 31) << 5
}

fn joined(word: u32) -> u32 {
    word >> 11 & 0xE0 | word >> 5 & 31
}

fn float_byte(rest: &mut &str) -> Option<u32> {
    immediates::float(take_float(rest)?.to_bits() as i64, 64).map(|byte| byte as u32)
}

fn float_text(byte: u32) -> String {
    format!("{:?}", f64::from_bits(immediates::float_value(byte.into(), 64) as u64))
}

/// The sixteen bits of `op0`, `op1`, `CRn`, `CRm` and `op2`.
pub(super) fn system_register(name: &str) -> Option<u32> {
    let spelled = SYSTEM_REGISTERS.iter().find(|&&(known, _)| known == name).map_or(name, |&(_, spelled)| spelled);
    let mut parts = spelled.strip_prefix('s')?.split('_').map(|part| part.trim_start_matches('c').parse::<u32>().ok());
    let mut number = 0;
    for bits in [2, 3, 4, 4, 3] {
        number = number << bits | parts.next()?.filter(|part| part >> bits == 0)?;
    }
    (number >> 15 == 1 && parts.next().is_none()).then_some(number)
}

pub(super) fn system_register_name(word: u32) -> String {
    let spelled =
        format!("s{}_{}_c{}_c{}_{}", word >> 19 & 3, word >> 16 & 7, word >> 12 & 15, word >> 8 & 15, word >> 5 & 7);
    SYSTEM_REGISTERS.iter().find(|&&(_, known)| known == spelled).map_or(spelled, |&(name, _)| name.into())
}
