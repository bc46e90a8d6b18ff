//! What a line of the table says: fixed bits, and the field that each operand fills.

use clew_engine::{Computes, Effects, OperandKind};
use clew_machine::features::Features;
use clew_machine::{Declaration, OperandKinds};

/// One member of a family.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in super::super) enum Form {
    /// The family has no other.
    Only,
    // The size of an integer, then of a float.
    Byte,
    Half,
    W,
    X,
    S,
    D,
    // The lanes of a vector: `H4` is four halfwords.
    B8,
    B16,
    H4,
    H8,
    S2,
    S4,
    D2,
    // The address of a load or store.
    Scaled,
    Unscaled,
    IndexW,
    IndexX,
    PreIndexed,
    PostIndexed,
    Pair,
    PairPreIndexed,
    PairPostIndexed,
}

/// Which registers an operand names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in super::super) enum View {
    General(u8),
    Vector(u8),
    /// Those of the form.
    Own,
    /// The general register, or the scalar in a vector register, that holds one lane.
    LaneGeneral,
    LaneVector,
}

/// Where an operand goes. Plain numbers are the position of the lowest bit, then the width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in super::super) enum Field {
    /// Number 31 of the general registers is zero.
    Register(View, u8),
    /// Number 31 is the stack pointer.
    Base(View, u8),
    /// The same register as the first result.
    Tied(View),
    Unsigned(u8, u8),
    Signed(u8, u8),
    /// Twelve bits, or the low ones of a symbol.
    Low12,
    /// A shift of 0 or 12.
    Shift12,
    /// A shift by whole halfwords.
    Halfword,
    /// A [`Shift`](super::Shift).
    Shifter,
    /// An [`Extension`](super::Extension).
    Extender,
    /// The number of a bit of the register.
    Bit(u8),
    TestedBit,
    /// A lane's number, above as many bits as the logarithm of its size.
    Lane(u8),
    LaneShiftLeft,
    LaneShiftRight,
    /// The byte of a vector constant, and its shift by whole bytes.
    SplitByte,
    ByteShift,
    /// A block, as a distance in words of that many bits.
    Distance(u8, u8),
    Page,
    Callee,
    /// Read by the expansion of a pseudo instruction, or by nothing.
    Unplaced,
}

/// How the form changes the bits.
#[derive(Clone, Copy)]
pub(in super::super) enum Sizing {
    /// These are set for 64-bit scalars or lanes.
    Wide(u32),
    /// The logarithm of the size goes here.
    Logarithm(u8),
    /// Likewise, and the top bit is set for 64 bits.
    LogarithmAndWide(u8),
    /// The bit that far above this one is set.
    Marker(u8),
    /// A load or store of that many bytes, to or from these registers. The form is the address.
    Access(u8, View),
}

#[derive(Clone, Copy)]
pub(in super::super) struct Operation {
    pub bits: u32,
    pub sizing: Sizing,
    pub results: &'static [Field],
    pub inputs: &'static [Field],
    pub effects: Effects,
    pub computes: Option<Computes>,
    pub features: Features,
    /// Whether it stands for other instructions.
    pub is_pseudo: bool,
}

/// An operation in one form.
pub(in super::super) struct Details {
    pub bits: u32,
    pub results: &'static [Field],
    pub inputs: &'static [Field],
    pub is_pseudo: bool,
    /// What [`View::Own`] means.
    pub own: View,
    /// Of the size in bytes of a lane or scalar.
    pub lane_log2: u8,
    /// What each register of a load or store moves; otherwise 0.
    pub memory_bytes: u8,
}

impl Form {
    /// The arrangement of a vector of that size.
    pub const fn of_lanes(lane_bytes: u32, bytes: u32) -> Self {
        match (lane_bytes, bytes > 8) {
            (1, false) => Self::B8,
            (1, true) => Self::B16,
            (2, false) => Self::H4,
            (2, true) => Self::H8,
            (4, false) => Self::S2,
            (4, true) => Self::S4,
            _ => Self::D2,
        }
    }

    /// Its registers, and the logarithm of the size of a lane or scalar.
    const fn shape(self) -> (View, u8) {
        use View::*;
        match self {
            Self::Byte => (General(4), 0),
            Self::Half => (General(4), 1),
            Self::W => (General(4), 2),
            Self::S => (Vector(4), 2),
            Self::D => (Vector(8), 3),
            Self::B8 => (Vector(8), 0),
            Self::B16 => (Vector(16), 0),
            Self::H4 => (Vector(8), 1),
            Self::H8 => (Vector(16), 1),
            Self::S2 => (Vector(8), 2),
            Self::S4 => (Vector(16), 2),
            Self::D2 => (Vector(16), 3),
            _ => (General(8), 3),
        }
    }
}

impl Operation {
    pub const fn new(bits: u32, results: &'static [Field], inputs: &'static [Field]) -> Self {
        Self {
            bits,
            sizing: Sizing::Wide(0),
            results,
            inputs,
            effects: Effects::empty(),
            computes: None,
            features: Features::empty(),
            is_pseudo: false,
        }
    }

    pub const fn sizing(self, sizing: Sizing) -> Self {
        Self { sizing, ..self }
    }

    pub const fn needs(self, features: Features) -> Self {
        Self { features: self.features.union(features), ..self }
    }

    pub const fn with(self, effects: Effects) -> Self {
        Self { effects: self.effects.union(effects), ..self }
    }

    pub const fn computes(self, computes: Computes) -> Self {
        Self { computes: Some(computes), ..self }
    }

    pub const fn constant(self) -> Self {
        self.with(Effects::REMATERIALISABLE)
    }

    pub const fn reads_flags(self) -> Self {
        self.with(Effects::READS_FLAGS)
    }

    pub const fn writes_flags(self) -> Self {
        self.with(Effects::WRITES_FLAGS)
    }

    pub const fn pseudo(self) -> Self {
        Self { is_pseudo: true, ..self }
    }

    pub const fn declare(mut self, form: Form) -> Declaration<Details> {
        let (mut own, lane_log2) = form.shape();
        let mut memory_bytes = 0;
        if matches!(own, View::Vector(16)) {
            self.bits |= 1 << 30;
        }
        match self.sizing {
            Sizing::Wide(bits) => self.bits |= if lane_log2 == 3 { bits } else { 0 },
            Sizing::Logarithm(position) => self.bits |= (lane_log2 as u32) << position,
            Sizing::LogarithmAndWide(position) => {
                self.bits |= (lane_log2 as u32) << position | (lane_log2 as u32 / 3) << 31
            }
            Sizing::Marker(position) => self.bits |= 1 << (position + lane_log2),
            Sizing::Access(bytes, view) => {
                self = super::patterns::at(self, form);
                own = view;
                memory_bytes = bytes;
            }
        }
        let Self { bits, results, inputs, effects, computes, features, is_pseudo, .. } = self;
        let details = Details { bits, results, inputs, is_pseudo, own, lane_log2, memory_bytes };
        Declaration {
            effects,
            results: details.kinds(results),
            inputs: details.kinds(inputs),
            computes,
            features,
            details,
        }
    }
}

impl Details {
    /// How many bytes of a register a view names.
    pub const fn bytes_of(&self, view: View) -> u8 {
        let (_, bytes) = self.resolve(view);
        bytes
    }

    /// Whether a view is of the vector registers, and how many bytes it names.
    pub const fn resolve(&self, view: View) -> (bool, u8) {
        match view {
            View::General(bytes) => (false, bytes),
            View::Vector(bytes) => (true, bytes),
            View::Own => self.resolve(self.own),
            View::LaneGeneral => (false, if self.lane_log2 == 3 { 8 } else { 4 }),
            View::LaneVector => (true, 1 << self.lane_log2),
        }
    }

    /// The width of the form's registers.
    pub const fn width(&self) -> u32 {
        self.bytes_of(View::Own) as u32 * 8
    }

    const fn kinds(&self, mut fields: &[Field]) -> OperandKinds {
        let mut kinds = OperandKinds::EMPTY;
        while let [field, rest @ ..] = fields {
            kinds = kinds.and(&[match *field {
                Field::Register(view, _) | Field::Base(view, _) => OperandKind::Register(self.bytes_of(view)),
                Field::Tied(view) => OperandKind::Tied(self.bytes_of(view)),
                _ => OperandKind::Other,
            }]);
            fields = rest;
        }
        kinds
    }
}
