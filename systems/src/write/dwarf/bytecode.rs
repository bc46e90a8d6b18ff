//! Builds a DWARF expression as bytes, which gimli stores, hashes and writes far faster than its own operations.

use gimli::DwOp;
use gimli::leb128::write::Leb128;
use gimli::write::Expression;

/// How many literals and registers have an opcode of their own.
const SHORT_FORMS: u8 = 32;

#[derive(Default)]
pub(super) struct Bytecode {
    /// Up to the last operation that needs gimli, if there is one.
    head: Option<Expression>,
    tail: Vec<u8>,
}

impl Bytecode {
    pub fn operation(&mut self, operation: DwOp) -> &mut Self {
        self.bytes(&[operation.0])
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.tail.extend_from_slice(bytes);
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
            self.operation(gimli::DW_OP_bit_piece).unsigned(bits).unsigned(0)
        }
    }

    /// Appends `operation` with the bytes of `block` as its operand.
    pub fn with_block(&mut self, operation: DwOp, block: &[u8]) -> &mut Self {
        self.operation(operation).unsigned(block.len() as u64).bytes(block)
    }

    /// The expression so far, to append an operation that holds an address or refers to an entry.
    pub fn linked(&mut self) -> &mut Expression {
        let head = self.head.get_or_insert_default();
        self.tail.drain(..).for_each(|byte| head.op(DwOp(byte)));
        head
    }

    pub fn finish(mut self) -> Expression {
        if self.head.is_some() { std::mem::take(self.linked()) } else { Expression::raw(self.tail) }
    }

    /// The bytes after the last linked operation.
    pub fn as_bytes(&self) -> &[u8] {
        &self.tail
    }

    fn numbered(&mut self, first: DwOp, general: DwOp, number: u64) -> &mut Self {
        if number < SHORT_FORMS.into() {
            self.operation(DwOp(first.0 + number as u8))
        } else {
            self.operation(general).unsigned(number)
        }
    }
}
