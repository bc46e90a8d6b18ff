//! The data layout: how scalars and vectors are aligned.

use clew_engine::Type;

pub struct DataLayout {
    /// The integer type of a pointer.
    pub pointer: Type,
    pub pointer_alignment: Alignments,
    /// The least alignment of a struct.
    pub struct_alignment: Alignments,
    /// The letter of a kind of type, a width in bits, and how it is aligned.
    rules: Vec<(u8, u32, Alignments)>,
}

/// The logarithms of two alignments in bytes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Alignments {
    /// What the ABI requires, and so what lays out aggregates.
    pub required_log2: u8,
    /// What a variable gets if the IR doesn't say.
    pub preferred_log2: u8,
}

impl Alignments {
    fn natural(bytes: u32) -> Self {
        let log2 = bytes.next_power_of_two().ilog2() as u8;
        Self { required_log2: log2, preferred_log2: log2 }
    }
}

/// What holds unless a layout says otherwise.
const DEFAULTS: &str = "i1:8-i8:8-i16:16-i32:32-i64:32:64-a:0:64";

impl DataLayout {
    /// Reads a layout string for a little-endian target with that pointer type.
    pub fn parse(text: &[u8], pointer: Type) -> Result<Self, String> {
        let (pointer_alignment, struct_alignment) = (Alignments::natural(pointer.bytes()), Alignments::natural(1));
        let mut layout = Self { pointer, pointer_alignment, struct_alignment, rules: Vec::new() };
        let mut pointer_bits = 64;
        for part in [DEFAULTS.as_bytes(), text].into_iter().flat_map(|text| text.split(|&byte| byte == b'-')) {
            let malformed = || format!("`{}` in the data layout is malformed", part.escape_ascii());
            let (&letter, rest) = part.split_first().ok_or_else(malformed)?;
            let number = |index| rest.split(|&byte| byte == b':').nth(index).and_then(decimal);
            let alignments = |index| -> Result<Alignments, String> {
                let required_log2 = number(index).and_then(alignment_log2).ok_or_else(malformed)?;
                let preferred_log2 = number(index + 1).map_or(Some(0), alignment_log2).ok_or_else(malformed)?;
                Ok(Alignments { required_log2, preferred_log2: preferred_log2.max(required_log2) })
            };
            match letter {
                b'E' => return Err("the data layout is big-endian, but the target is little-endian".into()),
                b'p' if number(0).unwrap_or(0) == 0 && !rest.first().is_some_and(u8::is_ascii_alphabetic) => {
                    pointer_bits = number(1).ok_or_else(malformed)?;
                    layout.pointer_alignment = alignments(2)?;
                }
                b'a' => layout.struct_alignment = alignments(1)?,
                b'i' | b'f' | b'v' => {
                    let bits = number(0).and_then(|bits| u32::try_from(bits).ok()).ok_or_else(malformed)?;
                    layout.rules.retain(|rule| (rule.0, rule.1) != (letter, bits));
                    layout.rules.push((letter, bits, alignments(1)?));
                }
                _ => {}
            }
        }
        if pointer_bits != u64::from(pointer.bits()) {
            return Err(format!("the data layout has {pointer_bits}-bit pointers, but the target has {pointer} ones"));
        }
        layout.rules.sort_unstable();
        Ok(layout)
    }

    /// How a type that is no pointer is aligned.
    pub fn alignments(&self, ty: Type) -> Alignments {
        let rules = |letter| self.rules.iter().filter(move |rule| rule.0 == letter);
        let rule = if ty.is_integer() {
            rules(b'i').find(|rule| rule.1 >= ty.bits()).or_else(|| rules(b'i').next_back())
        } else {
            rules(if ty.is_vector() { b'v' } else { b'f' }).find(|rule| rule.1 == ty.bits())
        };
        rule.map_or_else(|| Alignments::natural(ty.bytes()), |rule| rule.2)
    }
}

fn alignment_log2(bits: u64) -> Option<u8> {
    let bytes = (bits / 8).max(1);
    (bytes.is_power_of_two() && bytes <= 1 << 16).then(|| bytes.ilog2() as u8)
}

/// The value of a word that is all digits.
#[inline]
pub fn decimal(word: &[u8]) -> Option<u64> {
    let step = |value: u64, digit: &u8| value.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)?.into());
    if word.is_empty() { None } else { word.iter().try_fold(0, step) }
}
