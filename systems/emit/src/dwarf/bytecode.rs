//! Builds a DWARF expression as bytes.

use gimli::DwOp;
use gimli::leb128::write::Leb128;
use smallvec::SmallVec;

use crate::image::SymbolId;
use crate::relocated::{Contents, Target};

/// How many literals and registers have an opcode of their own.
const SHORT_FORMS: u8 = 32;

#[derive(Default)]
pub(super) struct Bytecode {
    bytes: SmallVec<[u8; 16]>,
    /// The offset of each field for the linker. Few expressions have any.
    #[expect(
        clippy::box_collection,
        reason = "there is an expression for every few instructions, so it must be small"
    )]
    fields: Option<Box<Vec<(usize, Target)>>>,
}

impl Bytecode {
    pub fn of(bytes: &[u8]) -> Self {
        Self { bytes: bytes.into(), fields: None }
    }

    #[inline]
    pub fn operation(&mut self, operation: DwOp) -> &mut Self {
        self.bytes.push(operation.0);
        self
    }

    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        for &byte in bytes {
            self.bytes.push(byte);
        }
        self
    }

    pub fn unsigned(&mut self, value: u64) -> &mut Self {
        self.bytes(Leb128::unsigned(value).bytes())
    }

    pub fn signed(&mut self, value: i64) -> &mut Self {
        self.bytes(Leb128::signed(value).bytes())
    }

    pub fn constant(&mut self, value: i64) -> &mut Self {
        match u64::try_from(value) {
            Ok(value) => self.numbered(gimli::DW_OP_lit0, gimli::DW_OP_constu, value),
            Err(_) => self.operation(gimli::DW_OP_consts).signed(value),
        }
    }

    /// Adds to the top of the stack.
    pub fn add(&mut self, value: i64) -> &mut Self {
        match value {
            0 => self,
            1.. | i64::MIN => self.operation(gimli::DW_OP_plus_uconst).unsigned(value as u64),
            _ => self.constant(-value).operation(gimli::DW_OP_minus),
        }
    }

    pub fn in_register(&mut self, number: u16) -> &mut Self {
        self.numbered(gimli::DW_OP_reg0, gimli::DW_OP_regx, number.into())
    }

    pub fn register_plus(&mut self, number: u16, offset: i64) -> &mut Self {
        self.numbered(gimli::DW_OP_breg0, gimli::DW_OP_bregx, number.into()).signed(offset)
    }

    pub fn piece(&mut self, bits: u64) -> &mut Self {
        if bits.is_multiple_of(8) {
            self.operation(gimli::DW_OP_piece).unsigned(bits / 8)
        } else {
            self.bit_piece(bits)
        }
    }

    pub fn bit_piece(&mut self, bits: u64) -> &mut Self {
        self.operation(gimli::DW_OP_bit_piece).unsigned(bits).unsigned(0)
    }

    /// Appends `operation` with the bytes of `block` as its operand.
    pub fn with_block(&mut self, operation: DwOp, block: &[u8]) -> &mut Self {
        self.operation(operation).unsigned(block.len() as u64).bytes(block)
    }

    pub fn address(&mut self, symbol: SymbolId, address_size: u8) -> &mut Self {
        self.operation(gimli::DW_OP_addr).field(Target::Address(symbol), address_size)
    }

    /// Pushes the address of a thread-local variable.
    pub fn thread_address(&mut self, symbol: SymbolId, address_size: u8) -> &mut Self {
        self.operation(if address_size == 8 { gimli::DW_OP_const8u } else { gimli::DW_OP_const4u });
        self.field(Target::ThreadOffset(symbol), address_size).operation(gimli::DW_OP_GNU_push_tls_address)
    }

    /// With zeros where the linker will put addresses.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    #[inline]
    pub fn append_to(&self, section: &mut Contents, address_size: u8) {
        for &(offset, target) in self.fields.as_deref().into_iter().flatten() {
            section.relocate(section.bytes.len() + offset, address_size, target, 0);
        }
        section.bytes.extend_from_slice(&self.bytes);
    }

    fn field(&mut self, target: Target, address_size: u8) -> &mut Self {
        self.fields.get_or_insert_default().push((self.bytes.len(), target));
        self.bytes(&[0; 8][..address_size.into()])
    }

    fn numbered(&mut self, first: DwOp, general: DwOp, number: u64) -> &mut Self {
        if number < SHORT_FORMS.into() {
            self.operation(DwOp(first.0 + number as u8))
        } else {
            self.operation(general).unsigned(number)
        }
    }
}
