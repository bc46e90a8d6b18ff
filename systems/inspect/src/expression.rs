//! DWARF expressions as people read them.

use gimli::{Expression, Operation, UnitOffset, UnitRef};

use super::{Binary, Reader};

/// Copying operands can double the text at each step, and entry values nest.
const MAX_TEXT_BYTES: usize = 4096;
const MAX_EXPRESSION_BYTES: usize = 512;

#[derive(Clone, Copy)]
pub(super) struct Printer<'file, 'data> {
    pub binary: &'file Binary<'file>,
    pub unit: UnitRef<'file, Reader<'data>>,
    /// That of the function which the expression is in.
    pub frame_base: Option<Expression<Reader<'data>>>,
}

/// An entry of the expression's stack.
#[derive(Clone)]
struct Term {
    text: String,
    /// Whether it needs parentheses as an operand.
    is_compound: bool,
}

impl<'data> Printer<'_, 'data> {
    /// The formula, or the bytes of an expression that isn't one, such as one that branches.
    pub fn text(&self, expression: Expression<Reader<'data>>) -> String {
        self.formula(expression).map_or_else(|| format!("dwarf{:02x?}", expression.0.slice()), |term| term.text)
    }

    fn formula(&self, expression: Expression<Reader<'data>>) -> Option<Term> {
        if expression.0.len() > MAX_EXPRESSION_BYTES {
            return None;
        }
        let mut stack = Vec::<Term>::new();
        let mut operations = expression.operations(self.unit.encoding());
        while let Some(operation) = operations.next().ok()? {
            match operation {
                Operation::Nop | Operation::StackValue => {}
                Operation::Drop => drop(stack.pop()?),
                Operation::Swap => stack.last_chunk_mut::<2>()?.rotate_right(1),
                Operation::Rot => stack.last_chunk_mut::<3>()?.rotate_right(1),
                _ => {
                    let term = self.apply(operation, &mut stack).filter(|term| term.text.len() <= MAX_TEXT_BYTES)?;
                    stack.push(term);
                }
            }
        }
        stack.pop()
    }

    /// What an operation pushes, once it has popped its operands.
    fn apply(&self, operation: Operation<Reader<'data>>, stack: &mut Vec<Term>) -> Option<Term> {
        let register = |register: gimli::Register| Term::simple(self.binary.register_name(register.0));
        let address = |address| Term::simple(format!("&{}", self.binary.addresses.name(address)));
        Some(match operation {
            Operation::UnsignedConstant { value } => Term::simple(value),
            Operation::SignedConstant { value } => Term::simple(value),
            Operation::Register { register: number } => register(number),
            Operation::RegisterOffset { register: number, offset, .. } => register(number).plus(offset.into()),
            Operation::FrameOffset { offset } => {
                Self { frame_base: None, ..*self }.formula(self.frame_base?)?.plus(offset.into())
            }
            Operation::CallFrameCFA => Term::simple("cfa"),
            Operation::Address { address: value } => address(value),
            Operation::AddressIndex { index } => address(self.unit.address(index).ok()?),
            Operation::EntryValue { expression } => self.formula(Expression(expression))?.passed_to("entry"),
            Operation::TypedLiteral { base_type, value } => {
                let digits: String = value.iter().rev().map(|byte| format!("{byte:02x}")).collect();
                Term::simple(format!("0x{digits}")).passed_to(&self.type_name(base_type)?)
            }
            Operation::Pick { index } => stack.iter().rev().nth(index.into())?.clone(),
            Operation::PlusConstant { value } => stack.pop()?.plus(value.into()),
            Operation::Deref { size, space: false, .. } => match stack.pop()?.text {
                place if size == self.unit.encoding().address_size => Term::simple(format!("[{place}]")),
                place => Term::simple(format!("[{place}]:{size}")),
            },
            Operation::Neg => Term::simple(format!("-{}", stack.pop()?.operand())),
            Operation::Not => Term::simple(format!("~{}", stack.pop()?.operand())),
            Operation::Abs => stack.pop()?.passed_to("abs"),
            Operation::Convert { base_type: UnitOffset(0) } | Operation::Reinterpret { base_type: UnitOffset(0) } => {
                stack.pop()?
            }
            Operation::Convert { base_type } => stack.pop()?.passed_to(&self.type_name(base_type)?),
            Operation::Reinterpret { base_type } => {
                stack.pop()?.passed_to("bits").passed_to(&self.type_name(base_type)?)
            }
            _ => {
                let sign = infix(&operation)?;
                let right = stack.pop()?;
                let left = stack.pop()?;
                Term { text: format!("{} {sign} {}", left.operand(), right.operand()), is_compound: true }
            }
        })
    }

    /// A base type as Rust would call it.
    fn type_name(&self, offset: UnitOffset) -> Option<String> {
        let entry = self.unit.entry(offset).ok()?;
        let letter = match entry.attr_value(gimli::DW_AT_encoding)? {
            gimli::AttributeValue::Encoding(gimli::DW_ATE_float) => 'f',
            gimli::AttributeValue::Encoding(gimli::DW_ATE_signed | gimli::DW_ATE_signed_char) => 'i',
            _ => 'u',
        };
        Some(format!("{letter}{}", entry.attr_value(gimli::DW_AT_byte_size)?.udata_value()?.checked_mul(8)?))
    }
}

fn infix(operation: &Operation<Reader>) -> Option<&'static str> {
    Some(match operation {
        Operation::Plus => "+",
        Operation::Minus => "-",
        Operation::Mul => "*",
        Operation::Div => "/",
        Operation::Mod => "%",
        Operation::And => "&",
        Operation::Or => "|",
        Operation::Xor => "^",
        Operation::Shl => "<<",
        Operation::Shra => ">>",
        Operation::Shr => ">>>",
        Operation::Eq => "==",
        Operation::Ne => "!=",
        Operation::Lt => "<",
        Operation::Le => "<=",
        Operation::Gt => ">",
        Operation::Ge => ">=",
        _ => return None,
    })
}

impl Term {
    fn simple(text: impl ToString) -> Self {
        Self { text: text.to_string(), is_compound: false }
    }

    fn plus(self, offset: i128) -> Self {
        if offset == 0 {
            return self;
        }
        let sign = if offset < 0 { '-' } else { '+' };
        Self { text: format!("{} {sign} {}", self.operand(), offset.abs()), is_compound: true }
    }

    fn passed_to(self, function: &str) -> Self {
        Self::simple(format!("{function}({})", self.text))
    }

    fn operand(self) -> String {
        if self.is_compound { format!("({})", self.text) } else { self.text }
    }
}
