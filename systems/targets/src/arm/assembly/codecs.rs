//! The operands that are more than a field of bits.

use clew_machine::assembler::Assembler;
use clew_machine::assembler::words::{Codec, eat, take_bit_field, take_float, take_number, take_word};

use super::super::opcodes::{expand_float, float_byte, rotated_byte};
use super::LANGUAGE;

pub(super) const SHIFTS: [&str; 4] = ["lsl", "lsr", "asr", "ror"];
const ADD: u32 = 1 << 23;
const SUBTRACT: u32 = 1 << 22;

pub(super) const CODECS: &[Codec] = &[
    Codec {
        name: "rotated",
        mask: 0xFFF,
        parse: |assembler, rest| rotated(assembler, rest, |own| own),
        print: print_rotated,
    },
    Codec {
        name: "negated",
        mask: 0xFFF,
        parse: |assembler, rest| rotated(assembler, rest, i64::wrapping_neg),
        print: |word| Some((rotated_value(word).filter(|&value| value > 256)? as i32).wrapping_neg().to_string()),
    },
    Codec {
        name: "inverted",
        mask: 0xFFF,
        parse: |assembler, rest| rotated(assembler, rest, |own| !own),
        print: |word| Some((!rotated_value(word)?).to_string()),
    },
    Codec {
        name: "nearby",
        mask: ADD | SUBTRACT | 0xFFF,
        parse: nearby,
        print: |word| Some(format!(".+{}", 8 + (word & 0xFC))),
    },
    Codec {
        name: "amount",
        mask: 0xF80,
        parse: |assembler, rest| {
            take_number(assembler, rest).filter(|amount| (1..32).contains(amount)).map(|amount| (amount as u32) << 7)
        },
        print: |word| (word & 0xF80 != 0).then(|| format!("#{}", word >> 7 & 31)),
    },
    Codec { name: "shifted", mask: 0xFE0, parse: shifted, print: print_shifted },
    Codec {
        name: "extracted",
        mask: 0x001F_0F80,
        parse: |assembler, rest| {
            take_bit_field(assembler, rest, 32).map(|(lowest, width)| lowest << 7 | (width - 1) << 16)
        },
        print: |word| {
            let (lowest, width) = (word >> 7 & 31, (word >> 16 & 31) + 1);
            (lowest + width <= 32).then(|| format!("#{lowest}, #{width}"))
        },
    },
    Codec {
        name: "inserted",
        mask: 0x001F_0F80,
        parse: |assembler, rest| {
            take_bit_field(assembler, rest, 32).map(|(lowest, width)| lowest << 7 | (lowest + width - 1) << 16)
        },
        print: |word| Some(format!("#{}, #{}", word >> 7 & 31, (word >> 16 & 31).checked_sub(word >> 7 & 31)? + 1)),
    },
    Codec {
        name: "registers",
        mask: 0xFFFF,
        parse: |_, rest| list(rest, "r"),
        print: |word| print_list(word & 0xFFFF, "r"),
    },
    // One register is pushed by a plain store.
    Codec {
        name: "several",
        mask: 0xFFFF,
        parse: |_, rest| list(rest, "r").filter(|set| set.count_ones() > 1),
        print: |word| print_list(word & 0xFFFF, "r").filter(|text| text.contains(',')),
    },
    Codec { name: "doubles", mask: 0x0040_F0FE, parse: |_, rest| doubles(rest), print: print_doubles },
    Codec {
        name: "float",
        mask: 0x000F_000F,
        parse: |_, rest| {
            let value = take_float(rest)?;
            float_byte(value.to_bits() as i64, 8).map(|byte| (byte >> 4 << 16 | byte & 15) as u32)
        },
        print: |word| {
            Some(format!("{:?}", f64::from_bits(expand_float((word >> 12 & 0xF0 | word & 15).into(), 8) as u64)))
        },
    },
];

fn rotated(assembler: &mut Assembler, rest: &mut &str, change: fn(i64) -> i64) -> Option<u32> {
    rotated_byte(change(take_number(assembler, rest).filter(|number| (i32::MIN.into()..1 << 32).contains(number))?))
}

/// `None` unless an assembler would choose these bits for the value.
fn rotated_value(word: u32) -> Option<u32> {
    let value = (word & 0xFF).rotate_right(word >> 7 & 30);
    (rotated_byte(value.into()) == Some(word & 0xFFF)).then_some(value)
}

fn print_rotated(word: u32) -> Option<String> {
    Some(rotated_value(word)?.to_string())
}

/// A label, as what is added to the program counter or taken from it.
fn nearby(assembler: &mut Assembler, rest: &mut &str) -> Option<u32> {
    let label = assembler.value(std::mem::take(rest))?;
    let distance = i32::try_from(assembler.distance_to(label)?).ok()?.checked_sub(8)?;
    Some(if distance < 0 { SUBTRACT } else { ADD } | rotated_byte(distance.unsigned_abs().into())?)
}

/// Nothing, or a comma and a shift by a constant.
fn shifted(assembler: &mut Assembler, rest: &mut &str) -> Option<u32> {
    if !eat(rest, ",") {
        return Some(0);
    }
    let name = take_word(rest);
    if name == "rrx" {
        return Some(3 << 5);
    }
    let kind = SHIFTS.iter().position(|&shift| shift == name || (shift, &*name) == ("lsl", "asl"))? as u32;
    match (take_number(assembler, rest)?, kind) {
        (0, _) => Some(0),
        (amount @ 1..32, _) | (amount @ 32, 1 | 2) => Some((amount as u32 & 31) << 7 | kind << 5),
        _ => None,
    }
}

fn print_shifted(word: u32) -> Option<String> {
    Some(match (word >> 5 & 3, word >> 7 & 31) {
        (0, 0) => String::new(),
        (3, 0) => ", rrx".into(),
        (kind, amount) => format!(", {} #{}", SHIFTS[kind as usize], if amount == 0 { 32 } else { amount }),
    })
}

/// Registers and ranges of them, as a set.
fn list(rest: &mut &str, class: &str) -> Option<u32> {
    let names = LANGUAGE.names(class)?;
    let mut set = 0;
    loop {
        let first = names.value_of(&take_word(rest))?;
        let last = if eat(rest, "-") { names.value_of(&take_word(rest)).filter(|&last| last >= first)? } else { first };
        set |= (first..=last).fold(0, |range, number| range | 1 << number);
        if !eat(rest, ",") {
            return Some(set);
        }
    }
}

fn print_list(set: u32, class: &str) -> Option<String> {
    let names = LANGUAGE.names(class)?;
    let members: Option<Vec<_>> =
        (0..32).filter(|number| set >> number & 1 != 0).map(|number| names.name_of(number)).collect();
    (set != 0).then_some(members?.join(", "))
}

fn doubles(rest: &mut &str) -> Option<u32> {
    let set = list(rest, "d")?;
    let (first, count) = (set.trailing_zeros(), set.count_ones());
    (count <= 16 && set >> first == (1 << count) - 1).then_some(first >> 4 << 22 | (first & 15) << 12 | count << 1)
}

fn print_doubles(word: u32) -> Option<String> {
    let (first, count) = (word >> 18 & 16 | word >> 12 & 15, word >> 1 & 127);
    (count <= 16 && first + count <= 32).then(|| print_list(((1 << count) - 1) << first, "d"))?
}
