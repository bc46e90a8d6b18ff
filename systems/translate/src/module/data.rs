//! Lays out the initial contents of a variable.

use clew_engine::generic::{G_ADD, G_BITCAST, G_SUB, G_TRUNC};
use clew_engine::{Symbol, TextOffset, Type};
use clew_module::types::{IrType, Shape, Types};
use clew_module::{Data, DataPointer};

use crate::Result;
use crate::accept::unsupported;
use crate::constants::{Constant, Piece};

/// Zeros between two runs of bytes are stored, rather than a run started, up to this many.
const MAX_GAP: u64 = 64;

/// Takes the pieces of a variable's initialiser, in order.
pub struct DataWriter {
    data: Data,
    pointer: Type,
}

impl DataWriter {
    pub fn new(types: &Types) -> Self {
        Self { data: Data::default(), pointer: types.layout.pointer }
    }

    pub fn add(&mut self, piece: Piece, offset: u64, position: TextOffset) -> Result<()> {
        match piece {
            Piece::Blank { .. } => {}
            Piece::Bytes(bytes) => self.bytes(offset, bytes),
            Piece::Leaf(ty, constant) => self.leaf(offset, ty, &constant).ok_or_else(|| {
                unsupported(position, "data that is neither a number, an address nor a distance to one")
            })?,
        }
        Ok(())
    }

    /// The contents of a variable of type `ty`.
    pub fn finish(mut self, ty: IrType, types: &Types) -> Data {
        if let Some(&Shape::Array { element: IrType::Number(unit @ (Type::I8 | Type::I16 | Type::I32)), length }) =
            types.shape(ty)
            && is_string(&self.data, unit.bytes() as usize, length)
        {
            self.data.string_unit = Some(unit.bytes() as u8);
        }
        self.data
    }
}

fn is_string(data: &Data, unit: usize, length: u64) -> bool {
    let bytes = match data.runs.as_slice() {
        [] => &[][..],
        [(0, bytes)] => bytes,
        _ => return false,
    };
    let characters = bytes.chunks(unit).take_while(|character| character.iter().any(|&byte| byte != 0)).count();
    data.pointers.is_empty() && characters as u64 + 1 == length
}

impl DataWriter {
    fn bytes(&mut self, offset: u64, bytes: &[u8]) {
        match self.data.runs.last_mut() {
            _ if bytes.iter().all(|&byte| byte == 0) => {}
            Some((start, run)) if offset - *start <= run.len() as u64 + MAX_GAP => {
                run.resize((offset - *start) as usize, 0);
                run.extend_from_slice(bytes);
            }
            _ => self.data.runs.push((offset, bytes.to_vec())),
        }
    }

    /// `None` if no relocation can say what the constant does.
    fn leaf(&mut self, offset: u64, ty: Type, constant: &Constant) -> Option<()> {
        let lane = ty.lane();
        match constant {
            Constant::Undefined | Constant::Bits(0) => {}
            Constant::Operation(cast) if cast.opcode == G_BITCAST => self.leaf(offset, cast.ty, &cast.inputs[0].1)?,
            Constant::Operation(_) if ty.is_vector() => return None,
            Constant::Address(..) | Constant::Operation(_) => self.pointer(offset, ty, constant)?,
            _ if !lane.bits().is_multiple_of(8) || lane.bits() > 64 => self.bytes(offset, &packed(ty, constant)?),
            Constant::Bits(bits) if !ty.is_vector() => self.bytes(offset, &bits.to_le_bytes()[..ty.bytes() as usize]),
            _ => {
                for index in 0..ty.lanes() {
                    self.leaf(offset + u64::from(index * lane.bytes()), lane, constant.lane(index))?;
                }
            }
        }
        Some(())
    }

    fn pointer(&mut self, offset: u64, ty: Type, constant: &Constant) -> Option<()> {
        let Sum { added, subtracted, addend } = Sum::of(constant)?;
        let pointer = DataPointer { offset, bytes: ty.bytes() as u8, target: added?, addend, base: subtracted };
        let is_narrow_distance = subtracted.is_some() && matches!(ty, Type::I8 | Type::I16);
        (ty == self.pointer || ty == Type::I32 || is_narrow_distance).then(|| self.data.pointers.push(pointer))
    }
}

/// The bytes of a scalar or vector of numbers, whose lanes leave no gaps.
fn packed(ty: Type, constant: &Constant) -> Option<Vec<u8>> {
    let (mut bytes, width) = (vec![0; ty.bytes() as usize], ty.lane().bits() as usize);
    for bit in 0..ty.bits() as usize {
        let word = constant.lane((bit / width) as u32).word(bit % width / 64)?;
        bytes[bit / 8] |= ((word >> (bit % width % 64) & 1) as u8) << (bit % 8);
    }
    Some(bytes)
}

/// `added - subtracted + addend`.
struct Sum {
    added: Option<Symbol>,
    subtracted: Option<Symbol>,
    addend: i64,
}

impl Sum {
    fn of(constant: &Constant) -> Option<Self> {
        let operation = match *constant {
            Constant::Operation(ref operation) => operation,
            Constant::Address(symbol, addend) => return Some(Self { added: Some(symbol), subtracted: None, addend }),
            _ => return Some(Self { added: None, subtracted: None, addend: constant.bits()? }),
        };
        let input = |index: usize| Self::of(&operation.inputs[index].1);
        match operation.opcode {
            G_TRUNC => input(0),
            G_ADD => input(0)?.plus(input(1)?),
            G_SUB => input(0)?.plus(input(1)?.negated()),
            _ => None,
        }
    }

    fn negated(self) -> Self {
        Self { added: self.subtracted, subtracted: self.added, addend: self.addend.wrapping_neg() }
    }

    fn plus(self, other: Self) -> Option<Self> {
        let at_most_one = |first: Option<Symbol>, second| first.and(second).is_none().then_some(first.or(second));
        Some(Self {
            added: at_most_one(self.added, other.added)?,
            subtracted: at_most_one(self.subtracted, other.subtracted)?,
            addend: self.addend.wrapping_add(other.addend),
        })
    }
}
