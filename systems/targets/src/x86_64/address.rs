//! Memory operands, and the ways to refer to a symbol.

use clew_engine::{Instruction, Opcode, Operand, Symbol};

use super::registers::RIP;

/// The `modifier` of a symbol operand.
pub(super) mod modifier {
    /// The symbol's entry in the GOT.
    pub const GOT: u8 = 1;
    /// Its offset from the thread pointer.
    pub const THREAD_OFFSET: u8 = 2;
    /// The GOT entry that holds its offset from the thread pointer.
    pub const GOT_THREAD_OFFSET: u8 = 3;
    /// The GOT entries from which `__tls_get_addr` finds it.
    pub const TLS_VARIABLE: u8 = 4;
    /// The GOT entries from which `__tls_get_addr` finds its module's block.
    pub const TLS_MODULE: u8 = 5;
    /// Its offset in that block.
    pub const MODULE_OFFSET: u8 = 6;

    /// LLVM's names. A call to a plain symbol already goes through the PLT.
    pub const NAMES: &[(u8, &str)] = &[
        (GOT, "x86-gotpcrel"),
        (THREAD_OFFSET, "x86-tpoff"),
        (GOT_THREAD_OFFSET, "x86-gottpoff"),
        (TLS_VARIABLE, "x86-tlsgd"),
        (TLS_MODULE, "x86-tlsld"),
        (MODULE_OFFSET, "x86-dtpoff"),
        (0, "x86-plt"),
    ];
}

/// `segment:[base + index * scale + displacement]`: five inputs, in LLVM's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Memory {
    /// A register, or a frame address until the frame is laid out.
    pub base: Operand,
    pub scale: i64,
    pub index: Operand,
    /// An immediate or a symbol.
    pub displacement: Operand,
    pub segment: Operand,
}

impl Memory {
    pub const INPUTS: usize = 5;
    pub const DISPLACEMENT: usize = 3;

    pub const fn at(base: Operand, offset: i64) -> Self {
        Self { base, scale: 1, index: Operand::None, displacement: Operand::Immediate(offset), segment: Operand::None }
    }

    /// A symbol, reached from the instruction pointer.
    pub const fn relative(symbol: Operand) -> Self {
        Self { displacement: symbol, ..Self::at(Operand::Register(RIP), 0) }
    }

    /// What the linker makes for a symbol in the GOT.
    pub const fn got_entry(symbol: Symbol, modifier: u8) -> Self {
        Self::relative(Operand::Symbol { symbol, offset: 0, modifier })
    }

    /// The memory operand that starts at one of an instruction's inputs.
    #[inline]
    pub fn of(instruction: &Instruction, first: usize) -> Option<Self> {
        let &[base, scale, index, displacement, segment] = instruction.inputs().get(first..)?.first_chunk()?;
        Some(Self { base, scale: scale.immediate()?, index, displacement, segment })
    }

    #[inline]
    pub const fn operands(self) -> [Operand; Self::INPUTS] {
        [self.base, Operand::Immediate(self.scale), self.index, self.displacement, self.segment]
    }

    /// This address moved by `bytes`, if the displacement still fits.
    pub fn plus(self, bytes: i64) -> Option<Self> {
        let displacement = match self.displacement {
            Operand::Immediate(offset) => Some(offset + bytes).filter(|&sum| fits_32(sum))?.into(),
            symbol => symbol.displaced(bytes)?,
        };
        Some(Self { displacement, ..self })
    }

    /// An instruction with this operand between other inputs.
    #[inline]
    pub fn instruction(
        self,
        opcode: Opcode,
        results: &[Operand],
        before: &[Operand],
        after: &[Operand],
    ) -> Instruction {
        let mut instruction = Instruction::new(opcode, results, before);
        for &operand in self.operands().iter().chain(after) {
            instruction.push_input(operand);
        }
        instruction
    }
}

/// Whether a sign-extended 32-bit field holds the number.
#[inline]
pub(super) fn fits_32(number: i64) -> bool {
    i32::try_from(number).is_ok()
}

/// Whether a sign-extended byte holds the number.
#[inline]
pub(super) fn fits_8(number: i64) -> bool {
    i8::try_from(number).is_ok()
}
