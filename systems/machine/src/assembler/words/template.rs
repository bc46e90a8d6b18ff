//! A spelling taken apart.

use smallvec::SmallVec;

use super::Language;

/// The least width of a field that the linker fills in.
const RELOCATED_BITS: u32 = 12;

pub(super) struct Spelling {
    pub bits: u32,
    /// The bits that no operand fills.
    pub fixed: u32,
    pub mnemonic: Vec<Piece>,
    pub operands: Vec<Piece>,
    pub is_printed: bool,
}

pub(super) enum Piece {
    Literal(String),
    Operand(Operand),
    Optional(Vec<Piece>),
}

pub(super) struct Operand {
    pub kind: Kind,
    /// The position and width of each, the most significant first.
    fields: SmallVec<[(u32, u32); 3]>,
    /// The position of a second copy.
    copy: Option<u32>,
    pub scale: i64,
    pub bias: i64,
    pub mask: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Number(Sign),
    Distance(Sign),
    Symbol,
    /// By their indexes in the language.
    Names(usize),
    Codec(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sign {
    None,
    Complement,
    Magnitude,
}

impl Spelling {
    pub fn new(bits: u32, template: &str, language: &Language) -> Option<Self> {
        let (is_printed, template) = template.strip_prefix('?').map_or((true, template), |rest| (false, rest));
        let (mnemonic, rest) = template.split_at(template.find([' ', '~']).unwrap_or(template.len()));
        let mnemonic = pieces(mnemonic, language)?;
        let mut operands = Vec::new();
        for (index, part) in rest.trim_start().split('~').enumerate() {
            let pieces = pieces(part, language)?;
            if index % 2 == 0 { operands.extend(pieces) } else { operands.push(Piece::Optional(pieces)) }
        }
        let fixed = !(mask_of(&mnemonic) | mask_of(&operands));
        Some(Self { bits: bits & fixed, fixed, mnemonic, operands, is_printed })
    }

    /// Each mnemonic that it has, with the word so far.
    pub fn mnemonics(&self, language: &Language) -> Vec<(String, u32)> {
        let mut mnemonics = vec![(String::new(), self.bits)];
        for piece in &self.mnemonic {
            let endings: Vec<(&str, u32)> = match piece {
                Piece::Literal(text) => vec![(text, 0)],
                Piece::Operand(operand @ Operand { kind: Kind::Names(list), .. }) => {
                    let (_, names) = &language.lists[*list];
                    names.values.iter().map(|(name, &value)| (name.as_str(), operand.deposit(value))).collect()
                }
                _ => Vec::new(),
            };
            let extended = |(start, word): &(String, u32)| {
                endings.iter().map(|(ending, bits)| (format!("{start}{ending}"), word | bits)).collect::<Vec<_>>()
            };
            mnemonics = mnemonics.iter().flat_map(extended).collect();
        }
        mnemonics
    }
}

pub(super) fn mask_of(pieces: &[Piece]) -> u32 {
    pieces.iter().fold(0, |mask, piece| match piece {
        Piece::Literal(_) => mask,
        Piece::Operand(operand) => mask | operand.mask,
        Piece::Optional(inner) => mask | mask_of(inner),
    })
}

fn pieces(text: &str, language: &Language) -> Option<Vec<Piece>> {
    let piece = |(index, part): (usize, &str)| match index % 2 {
        0 => Some(Piece::Literal(part.to_owned())),
        _ => Operand::new(part, language).map(Piece::Operand),
    };
    text.split(['<', '>']).enumerate().filter(|(_, part)| !part.is_empty()).map(piece).collect()
}

impl Operand {
    fn new(text: &str, language: &Language) -> Option<Self> {
        let (name, text) = text.split_once(':').unwrap_or((text, ""));
        let (text, bias) = text.split_once('+').unwrap_or((text, "0"));
        let (text, scale) = text.split_once('*').unwrap_or((text, "1"));
        let (text, copy) = text.split_once('=').unwrap_or((text, ""));
        let kind = match name {
            "u" => Kind::Number(Sign::None),
            "i" => Kind::Number(Sign::Complement),
            "m" => Kind::Number(Sign::Magnitude),
            "pc" => Kind::Distance(Sign::Complement),
            "pcm" => Kind::Distance(Sign::Magnitude),
            "sym" => Kind::Symbol,
            _ if let Some(list) = language.lists.iter().position(|(known, _)| *known == name) => Kind::Names(list),
            _ => Kind::Codec(language.codecs.iter().position(|codec| codec.name == name)?),
        };
        let field = |text: &str| match (text.split_once('.'), kind) {
            (Some((position, width)), _) => Some((position.parse().ok()?, width.parse().ok()?)),
            (None, Kind::Names(list)) => {
                Some((text.parse().ok()?, language.lists[list].1.printed.len().next_power_of_two().ilog2()))
            }
            _ => None,
        };
        let text = match kind {
            Kind::Names(list)
                if let own = language.lists[list].1.fields
                    && !own.is_empty() =>
            {
                own.replace('@', text)
            }
            _ => text.to_owned(),
        };
        let fields = text.split_terminator(',').map(field).collect::<Option<_>>()?;
        let (scale, bias) = (scale.parse().ok()?, bias.parse().ok()?);
        let mut operand = Self { kind, fields, copy: copy.parse().ok(), scale, bias, mask: 0 };
        operand.mask = if let Kind::Codec(index) = kind { language.codecs[index].mask } else { operand.deposit(!0) };
        Some(operand)
    }

    pub fn width(&self) -> u32 {
        self.fields.iter().map(|&(_, width)| width).sum()
    }

    pub fn may_be_relocated(&self) -> bool {
        matches!(self.kind, Kind::Number(_) | Kind::Distance(_) | Kind::Symbol) && self.width() >= RELOCATED_BITS
    }

    /// The low bits of a value, in their places.
    pub fn deposit(&self, whole: u32) -> u32 {
        let low = |value: u32, width: u32| value & ((1_u64 << width) - 1) as u32;
        let mut bits = self.copy.map_or(0, |position| low(whole, self.width()) << position);
        let mut value = whole;
        for &(position, width) in self.fields.iter().rev() {
            bits |= low(value, width) << position;
            value >>= width;
        }
        bits
    }

    /// The value of its fields in a word, unless its copy differs.
    pub fn extract(&self, word: u32) -> Option<u32> {
        let joined = |value, &(position, width): &(u32, u32)| value << width | word >> position & ((1 << width) - 1);
        let value = self.fields.iter().fold(0, joined);
        (self.deposit(value) == word & self.mask).then_some(value)
    }

    /// The value of its fields for a number, if they can hold that.
    pub fn encode(&self, number: i64, sign: Sign) -> Option<u32> {
        let unbiased = number.checked_sub(self.bias).filter(|rest| rest.checked_rem(self.scale) == Some(0))?;
        let (steps, half) = (unbiased / self.scale, 1_i64 << self.width() >> 1);
        match sign {
            Sign::None => (0..1 << self.width()).contains(&steps).then_some(steps as u32),
            Sign::Complement => (-half..half).contains(&steps).then_some(steps as u32),
            Sign::Magnitude if steps.unsigned_abs() >= half as u64 => None,
            Sign::Magnitude => Some(if steps < 0 { -steps } else { half | steps } as u32),
        }
    }

    /// The inverse of that. Minus zero has no spelling.
    pub fn decode(&self, value: u32, sign: Sign) -> Option<i64> {
        let (value, half) = (i64::from(value), 1_i64 << self.width() >> 1);
        let steps = match sign {
            Sign::None => value,
            Sign::Complement => (value ^ half) - half,
            Sign::Magnitude if value == 0 => return None,
            Sign::Magnitude if value < half => -value,
            Sign::Magnitude => value - half,
        };
        steps.checked_mul(self.scale)?.checked_add(self.bias)
    }
}
