//! The assembly language of a target whose instructions are 32-bit words. One list of spellings serves to read an
//! instruction and to print one.
//!
//! A spelling is the word's fixed bits and a template, such as `ldr <x:0>, [<xs:5>~, #<u:10.12*8>~]`:
//!
//! - `<kind:fields>` is an operand. A field is `position.width`; several are joined, the most significant first.
//!   `=position` after them puts a copy there too. `*scale` and `+bias` turn the field into the operand.
//! - The kind is `u` (unsigned), `i` (signed), `m` (a bit that is set for plus, then a magnitude), `pc` or `pcm` (those
//!   two as the distance to a label), `sym` (for the linker alone), one of the target's lists of names, or one of its
//!   codecs, which needs no fields. A list knows its width, and may stand in the mnemonic too.
//! - A field that is named twice has one value.
//! - What stands between two `~` may be left out if its fields are zero. So may any `#`.

mod parse;
mod print;
mod template;

use rustc_hash::FxHashMap;
use template::Spelling;

use super::Assembler;
use crate::compiled::RelocationKind;

/// The spellings of a target, and the kinds of operand that they use.
pub struct Language {
    lists: Vec<(&'static str, Names)>,
    codecs: &'static [Codec],
    relocations: &'static [Relocating],
    /// Of two that fit, the earlier is taken.
    spellings: Vec<Spelling>,
    /// The spellings that each mnemonic may be, each with the bits that the mnemonic sets.
    by_mnemonic: FxHashMap<String, Vec<(usize, u32)>>,
    /// Likewise for each value of [`print::key`].
    by_key: std::sync::OnceLock<Vec<Vec<usize>>>,
}

/// The names for each value of a field.
pub struct Names {
    /// `None` for a value that the field can't have.
    printed: Vec<Option<String>>,
    values: FxHashMap<String, u32>,
    /// The fields of each operand that uses it, if they are always the same.
    fields: &'static str,
}

/// A kind of operand that the target reads and prints itself.
pub struct Codec {
    pub name: &'static str,
    /// The bits that it fills.
    pub mask: u32,
    /// Takes it off the start of a text, and gives those bits.
    pub parse: fn(&mut Assembler, &mut &str) -> Option<u32>,
    pub print: fn(u32) -> Option<String>,
}

/// How an operand asks for a relocation.
pub struct Relocating {
    pub kind: RelocationKind,
    /// What stands before and after the symbol.
    pub around: [&'static str; 2],
    /// The instructions that it is for: a mask, and the bits under that.
    pub word: [u32; 2],
    /// Whether the operand is written as a distance from the instruction.
    pub is_difference: bool,
    /// What the field holds for the addend, where relocations have none; and for a number in the place of a symbol.
    pub held: fn(i64) -> i64,
    pub of_number: fn(i64) -> i64,
}

impl Names {
    /// Commas separate the values, and spaces the names of one, of which the first is printed. `_` is no text at all.
    pub fn listed(list: &str) -> Self {
        Self::of(list.split(',').map(str::to_owned))
    }

    /// `prefix0`, `prefix1` and so on, and then a list.
    pub fn numbered(prefix: &str, count: u32, rest: &str) -> Self {
        let rest = rest.split_terminator(',').map(str::to_owned);
        Self::of((0..count).map(|number| format!("{prefix}{number}")).chain(rest))
    }

    pub fn of(entries: impl Iterator<Item = String>) -> Self {
        let mut names = Self { printed: Vec::new(), values: FxHashMap::default(), fields: "" };
        for (entry, value) in entries.zip(0..) {
            let own = || entry.split_whitespace().map(|name| if name == "_" { "" } else { name }.to_owned());
            names.printed.push(own().next());
            names.values.extend(own().map(|name| (name, value)));
        }
        names
    }

    /// Gives it fields of its own, in which `@` stands for what an operand says.
    pub fn in_fields(self, fields: &'static str) -> Self {
        Self { fields, ..self }
    }

    pub fn value_of(&self, name: &str) -> Option<u32> {
        self.values.get(name).copied()
    }

    pub fn name_of(&self, value: u32) -> Option<&str> {
        self.printed.get(value as usize)?.as_deref()
    }
}

impl Relocating {
    pub const fn new(kind: object::elf::RelocationType, around: [&'static str; 2], word: [u32; 2]) -> Self {
        Self {
            kind: RelocationKind(kind.0),
            around,
            word,
            is_difference: false,
            held: |addend| addend,
            of_number: |number| number,
        }
    }

    pub const fn holding(self, held: fn(i64) -> i64) -> Self {
        Self { held, of_number: held, ..self }
    }

    pub const fn of_numbers(self, of_number: fn(i64) -> i64) -> Self {
        Self { of_number, ..self }
    }

    pub const fn as_difference(self) -> Self {
        Self { is_difference: true, ..self }
    }
}

impl Language {
    pub fn new(
        lists: Vec<(&'static str, Names)>,
        codecs: &'static [Codec],
        relocations: &'static [Relocating],
    ) -> Self {
        let (spellings, by_mnemonic, by_key) = Default::default();
        Self { lists, codecs, relocations, spellings, by_mnemonic, by_key }
    }

    /// Adds a spelling. One that starts with `?` is read and never printed.
    ///
    /// # Panics
    /// If the template is malformed.
    pub fn add(&mut self, bits: u32, template: &str) {
        let spelling = Spelling::new(bits, template, self).unwrap_or_else(|| panic!("`{template}` is no template"));
        for (mnemonic, bits) in spelling.mnemonics(self) {
            self.by_mnemonic.entry(mnemonic).or_default().push((self.spellings.len(), bits));
        }
        self.spellings.push(spelling);
    }

    /// Adds lines of a key and a template. The key is the bits in hexadecimal, or the name of an opcode that has them;
    /// `|` joins several. A line that starts with `#` is a comment.
    ///
    /// Lines that have `%0`, `%1` and so on are added for each member, `argument,argument=key`, of the indented lines
    /// that follow them.
    ///
    /// # Panics
    /// If a line is malformed.
    pub fn add_lines(&mut self, lines: &str, bits_of_opcode: impl Fn(&str) -> Option<u32>) {
        let bits_of = |key: &str| {
            let bits_of_part = |part: &str| match part.strip_prefix("0x") {
                Some(digits) => u32::from_str_radix(digits, 16).ok(),
                None => bits_of_opcode(part),
            };
            let bits = key.split('|').try_fold(0, |bits, part| Some(bits | bits_of_part(part)?));
            bits.unwrap_or_else(|| panic!("`{key}` is no key"))
        };
        let mut lines = lines.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).peekable();
        let mut group = Vec::new();
        while let Some(line) = lines.next() {
            let (key, template) = line.split_once(' ').unwrap_or_else(|| panic!("`{line}` has no template"));
            if !(0..10).any(|index| template.contains(&format!("%{index}"))) {
                self.add(bits_of(key), template.trim_start());
                continue;
            }
            group.push((bits_of(key), template));
            let indented: Vec<_> = std::iter::from_fn(|| lines.next_if(|line| line.starts_with(' '))).collect();
            if indented.is_empty() {
                continue;
            }
            for (bits, template) in group.drain(..) {
                for member in indented.iter().flat_map(|line| line.split_whitespace()) {
                    let (arguments, key) = member.split_once('=').unwrap_or_else(|| panic!("`{member}` has no key"));
                    let filled = |text: String, (index, argument)| text.replace(&format!("%{index}"), argument);
                    self.add(bits | bits_of(key), &arguments.split(',').enumerate().fold(template.into(), filled));
                }
            }
        }
    }

    /// One of the lists that it was made with.
    pub fn names(&self, list: &str) -> Option<&Names> {
        self.lists.iter().find(|(name, _)| *name == list).map(|(_, names)| names)
    }
}

/// Takes a literal off the start of a text, in either case.
pub fn eat(rest: &mut &str, literal: &str) -> bool {
    let text = rest.trim_start();
    let is_there = text.get(..literal.len()).is_some_and(|start| start.eq_ignore_ascii_case(literal));
    if is_there {
        *rest = &text[literal.len()..];
    }
    is_there
}

/// Takes a word off the start of a text, and gives it in lower case.
pub fn take_word(rest: &mut &str) -> String {
    let text = rest.trim_start();
    let (word, after) =
        text.split_at(text.bytes().take_while(|&byte| super::is_name_byte(byte) && byte != b'.').count());
    *rest = after;
    word.to_ascii_lowercase()
}

/// Takes a constant off the start of a text, with any `#` before it.
pub fn take_number(assembler: &mut Assembler, rest: &mut &str) -> Option<i64> {
    eat(rest, "#");
    let (value, after) = assembler.leading_value(rest)?;
    *rest = after;
    value.constant()
}

/// Takes a decimal number off the start of a text.
pub fn take_float(rest: &mut &str) -> Option<f64> {
    let text = rest.trim_start();
    let (number, after) = text.split_at(text.find([',', ' ', ']']).unwrap_or(text.len()));
    *rest = after;
    number.parse().ok()
}

/// Takes the lowest bit and the width of a field within that many bits.
pub fn take_bit_field(assembler: &mut Assembler, rest: &mut &str, bits: i64) -> Option<(u32, u32)> {
    let lowest = take_number(assembler, rest).filter(|lowest| (0..bits).contains(lowest) && eat(rest, ","))?;
    let width = take_number(assembler, rest).filter(|width| (1..=bits - lowest).contains(width))?;
    Some((lowest as u32, width as u32))
}
