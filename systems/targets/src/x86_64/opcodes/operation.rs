//! The vocabulary of the opcode table.
//!
//! An instruction has up to two operands, in Intel's order, and perhaps a trailing immediate. Its [`Form`] says what
//! each is, and its [`Operation`] what is done with them. The operand lists, effects and encoding follow from these.

use clew_engine::{Computes, Effects, OperandKind};
use clew_machine::features::Features;
use clew_machine::{Declaration, OperandKinds};

use super::Width;

/// Whether each operand is a register, memory or an immediate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Bare,
    R,
    M,
    I,
    RR,
    RI,
    RM,
    MR,
    MI,
}

/// What happens to the first operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
    Update,
}

/// How the operands join an opcode byte. A code above 0xFF starts with the escape byte, or with the
/// second of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    /// They don't.
    Alone(u16),
    /// The register is added to the code.
    InCode(u16),
    /// ModRM holds the first operand as its register, and the second, or else the first again, as its r/m.
    Load(u16),
    /// ModRM holds the first operand as its r/m, and the second as its register.
    Store(u16),
    /// ModRM holds the first operand as its r/m, and this digit.
    Digit(u16, u8),
    /// The sequence that calls `__tls_get_addr`, which linkers recognise.
    ThreadLocalCall,
    /// The loop that lowers the stack pointer to the first operand, in steps of the second.
    Probes,
    /// `ud1 eax, [eax + kind]`, from which a handler reads the kind.
    TrapWithKind,
    /// A `lock cmpxchg16b` at `rdi` that takes from `rsi` what belongs in `rbx`, which is the base pointer.
    ExchangeAroundBase,
    /// See `zmm_arguments`.
    HalfOfZmm { is_joining: bool },
    /// There are no bytes.
    Nothing,
}

/// How an immediate is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Immediate {
    Omitted,
    /// In this many bytes.
    Bytes(u8),
    /// In this many bytes, or sign-extended from one under another code.
    Shrinking(u8),
    /// In a byte, or under another code if it is 1.
    Count,
    /// A condition, added to the code.
    Condition,
    /// The distance to a function.
    Relative,
    /// There is no operand, but this byte ends the code.
    Suffix(u8),
    /// A register, in the upper half of a byte.
    Register,
}

/// Whether an operation is encoded with a VEX prefix.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Vex {
    Never,
    /// In a function that has AVX.
    Optional,
    /// It then has a result apart from its inputs.
    Always,
}

/// What doubles when an operation works on `ymm` registers.
#[derive(Clone, Copy)]
pub(crate) enum Growth {
    /// It has no such variant.
    Nothing,
    Everything,
    /// The first operand and any memory, but not a register that is the second.
    Widening,
    FirstOperand,
}

/// What the members of a family share.
#[derive(Clone, Copy)]
pub(crate) struct Operation {
    pub access: Access,
    /// The bytes that each operand names if it is a register.
    pub register_bytes: [u8; 2],
    /// The bytes that a memory operand touches.
    pub memory_bytes: u8,
    /// The size of the numbers that a general instruction works on; 0 if its encoding has one size.
    pub size: u8,
    /// The SSE prefix or `lock`, or 0.
    pub prefix: u8,
    pub immediate: Immediate,
    pub has_trailing_input: bool,
    /// The code of the short form for an immediate and `rax`.
    pub accumulator_code: Option<u8>,
    /// Whether it just moves the bytes in memory to or from the low end of a register.
    pub is_transfer: bool,
    pub vex: Vex,
    growth: Growth,
    /// Whether a register comes between the first operand, which is tied, and the second.
    pub accumulates: bool,
    layouts: [Option<Layout>; 4],
    reads_constant: bool,
    effects: Effects,
    computes: Option<Computes>,
    features: Features,
}

/// What the target's own passes know of an opcode.
#[derive(Clone, Copy)]
pub(crate) struct Details {
    pub operation: Operation,
    pub layout: Layout,
}

const PLAIN: usize = 0;
const LOAD: usize = 1;
const STORE: usize = 2;
const DIGIT: usize = 3;

const MEMORY: &[OperandKind] =
    &[OperandKind::Register(8), OperandKind::Other, OperandKind::Register(8), OperandKind::Other, OperandKind::Other];

impl Operation {
    /// An operation on `size` bytes, whose codes are given for the sizes above one.
    pub const fn general(access: Access, size: u8) -> Self {
        Self { size, ..Self::of_one_size(access, size) }
    }

    /// An operation whose encoding doesn't state the size of its operands.
    pub const fn of_one_size(access: Access, bytes: u8) -> Self {
        Self {
            access,
            register_bytes: [bytes; 2],
            memory_bytes: bytes,
            size: 0,
            prefix: 0,
            immediate: Immediate::Omitted,
            has_trailing_input: false,
            accumulator_code: None,
            is_transfer: false,
            vex: Vex::Never,
            growth: Growth::Nothing,
            accumulates: false,
            layouts: [None; 4],
            reads_constant: false,
            effects: Effects::empty(),
            computes: None,
            features: Features::empty(),
        }
    }

    pub const fn layout(mut self, layout: Layout) -> Self {
        let slot = match layout {
            Layout::Load(_) => LOAD,
            Layout::Store(_) => STORE,
            Layout::Digit(..) => DIGIT,
            _ => PLAIN,
        };
        self.layouts[slot] = Some(layout);
        self
    }

    pub const fn load(self, code: u16) -> Self {
        self.layout(Layout::Load(code))
    }

    pub const fn store(self, code: u16) -> Self {
        self.layout(Layout::Store(code))
    }

    pub const fn digit(self, code: u16, digit: u8) -> Self {
        self.layout(Layout::Digit(code, digit))
    }

    /// Nothing is known of what it moves or computes.
    pub const fn opaque(self) -> Self {
        Self { is_transfer: false, computes: None, ..self }
    }

    pub const fn prefix(self, prefix: u8) -> Self {
        Self { prefix, ..self }
    }

    pub const fn immediate(self, immediate: Immediate) -> Self {
        Self { immediate, ..self }
    }

    /// With an immediate after the two operands.
    pub const fn trailing(self, immediate: Immediate) -> Self {
        Self { immediate, has_trailing_input: true, ..self }
    }

    pub const fn accumulator(self, code: u8) -> Self {
        Self { accumulator_code: Some(code), ..self }
    }

    pub const fn registers(self, first: u8, second: u8) -> Self {
        Self { register_bytes: [first, second], ..self }
    }

    pub const fn memory(self, memory_bytes: u8) -> Self {
        Self { memory_bytes, ..self }
    }

    pub const fn transfer(self) -> Self {
        Self { is_transfer: true, ..self }
    }

    /// Its memory operand is only an address, or memory that never changes.
    pub const fn constant(self) -> Self {
        Self { reads_constant: true, ..self.with(Effects::REMATERIALISABLE) }
    }

    pub const fn needs(self, features: Features) -> Self {
        Self { features: self.features.union(features), ..self }
    }

    pub const fn with(self, effects: Effects) -> Self {
        Self { effects: self.effects.union(effects), ..self }
    }

    pub const fn commutative(self) -> Self {
        self.with(Effects::COMMUTATIVE)
    }

    pub const fn writes_flags(self) -> Self {
        self.with(Effects::WRITES_FLAGS)
    }

    /// What the forms that leave memory alone compute.
    pub const fn computes(self, computes: Computes) -> Self {
        Self { computes: Some(computes), ..self }
    }

    pub const fn vex(self, vex: Vex) -> Self {
        Self { vex, ..self }
    }

    pub const fn growing(self, growth: Growth) -> Self {
        Self { growth, ..self }
    }

    pub const fn accumulating(self) -> Self {
        Self { accumulates: true, ..self }
    }

    /// With the W bit of its prefix set.
    pub const fn wide(self) -> Self {
        Self { size: 8, ..self }
    }

    /// An operation that reads nothing through its first operand is the same instruction either way.
    pub const fn has_variant(&self, width: Width) -> bool {
        match width {
            Width::Xmm => {
                matches!(self.vex, Vex::Optional)
                    && !self.is_transfer
                    && (matches!(self.access, Access::Update) || self.memory_bytes == 16 && !self.reads_constant)
            }
            Width::Ymm => !matches!(self.vex, Vex::Never) && !matches!(self.growth, Growth::Nothing),
        }
    }

    pub const fn at(self, width: Width) -> Self {
        const fn doubled(bytes: u8) -> u8 {
            if bytes == 16 { 32 } else { bytes }
        }
        let ([first, second], own) = (self.register_bytes, self.vex(Vex::Always).needs(Features::AVX));
        match (width, self.growth) {
            (Width::Xmm, _) | (_, Growth::Nothing) => own,
            (_, Growth::Everything) => {
                own.registers(doubled(first), doubled(second)).memory(doubled(self.memory_bytes))
            }
            (_, Growth::Widening) => own.registers(32, second).memory(2 * self.memory_bytes),
            (_, Growth::FirstOperand) => own.registers(32, second),
        }
    }

    /// The position among the inputs of the second operand, if the first is a register.
    pub const fn second_input(&self) -> usize {
        if matches!(self.access, Access::Write) { 0 } else { 1 + self.accumulates as usize }
    }

    pub const fn declare(self, form: Form) -> Declaration<Details> {
        let effects = self.effects_in(form);
        let has_result = form.starts_with_register() && !matches!(self.access, Access::Read);
        let result = [OperandKind::Register(self.register_bytes[0])];
        Declaration {
            effects,
            results: OperandKinds::EMPTY.and(if has_result { &result } else { &[] }),
            inputs: self.inputs_in(form),
            computes: if effects.intersects(Effects::LOAD.union(Effects::STORE)) { None } else { self.computes },
            features: self.features,
            details: Details { operation: self, layout: self.layout_in(form) },
        }
    }

    const fn inputs_in(self, form: Form) -> OperandKinds {
        let [first, second] = self.register_bytes;
        let none = OperandKinds::EMPTY;
        let inputs = match (form, self.access) {
            (Form::M | Form::MR | Form::MI, _) => none.and(MEMORY),
            (Form::Bare | Form::I, _) | (_, Access::Write) => none,
            (_, Access::Read) => none.and(&[OperandKind::Register(first)]),
            _ if self.accumulates => none.and(&[OperandKind::Tied(first), OperandKind::Register(first)]),
            _ if matches!(self.vex, Vex::Always) => none.and(&[OperandKind::Register(first)]),
            (_, Access::Update) => none.and(&[OperandKind::Tied(first)]),
        };
        let inputs = match form {
            Form::RR | Form::MR => inputs.and(&[OperandKind::Register(second)]),
            Form::RM => inputs.and(MEMORY),
            Form::I | Form::RI | Form::MI => inputs.and(&[OperandKind::Other]),
            Form::Bare | Form::R | Form::M => inputs,
        };
        match self.immediate {
            Immediate::Register => inputs.and(&[OperandKind::Register(first)]),
            _ if self.has_trailing_input => inputs.and(&[OperandKind::Other]),
            _ => inputs,
        }
    }

    const fn effects_in(self, form: Form) -> Effects {
        let memory = match (form, self.access) {
            _ if self.reads_constant => Effects::empty(),
            (Form::RM, _) | (Form::M | Form::MR | Form::MI, Access::Read) => Effects::LOAD,
            (Form::M | Form::MR | Form::MI, Access::Write) => Effects::STORE,
            (Form::M | Form::MR | Form::MI, Access::Update) => Effects::LOAD.union(Effects::STORE),
            _ => Effects::empty(),
        };
        let effects = self.effects.union(memory);
        if matches!(form, Form::RR) { effects } else { effects.difference(Effects::COMMUTATIVE) }
    }

    /// Two registers fit either direction; assemblers take `Store` for one-byte codes and `Load` for SSE.
    const fn layout_in(self, form: Form) -> Layout {
        let preferred: &[usize] = match (form, self.layouts[STORE]) {
            (Form::Bare | Form::I, _) => &[PLAIN],
            (Form::R | Form::RI, _) => &[PLAIN, DIGIT, LOAD],
            (Form::M | Form::MI, _) => &[DIGIT, PLAIN],
            (Form::MR, _) | (Form::RR, Some(Layout::Store(..0x100))) => &[STORE],
            (Form::RR, _) => &[LOAD, STORE],
            (Form::RM, _) => &[LOAD],
        };
        let mut index = 0;
        loop {
            // A form that the operation has no code for stops the build here.
            if let Some(layout) = self.layouts[preferred[index]] {
                return layout;
            }
            index += 1;
        }
    }
}

impl Form {
    pub const fn starts_with_register(self) -> bool {
        matches!(self, Self::R | Self::RR | Self::RI | Self::RM)
    }
}
