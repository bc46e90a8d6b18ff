//! Works out the constant that a value's number stands for.

use std::cell::Cell;

use clew_engine::{Fault, GlobalId, Symbol, TextOffset, Type, sign_extend, zero_extend};
use clew_module::types::{IrType, MAX_NESTING, Shape, Types};
use clew_translate::InlineAssembly;
use clew_translate::accept::unsupported;
use clew_translate::constants::{Constant, Piece, TypedConstant};

use super::{ConstantList, Form, code};
use crate::Result;
use crate::bitcode::attributes::range_length;
use crate::bitcode::operators;
use crate::bitcode::stream::{damaged, signed};
use crate::bitcode::tables::Tables;
use crate::bitcode::types::TypeNumber;

/// Constants share their parts, so a few bytes can stand for any number of scalars. They may stand for this many for
/// each byte of the module or the body that uses them, and a fixed number more.
const SCALARS_PER_BYTE: usize = 256;
const FREE_SCALARS: usize = 1 << 22;

pub(in crate::bitcode) struct ConstantReader<'tables> {
    pub tables: &'tables Tables,
    /// Those of a body, with the number of the first.
    own: Option<(u64, &'tables ConstantList)>,
    /// How many more scalars may be made.
    budget: Cell<usize>,
}

/// What a number stands for.
enum Found<'tables> {
    Global(GlobalId),
    Integer(IrType, i64),
    String(TypeNumber, &'tables [u8]),
    Record { ty: TypeNumber, code: u64, operands: &'tables [u64] },
}

/// One use of a constant, however deep in it the reader is.
#[derive(Clone, Copy)]
struct Use<'types> {
    types: &'types Types<'types>,
    position: TextOffset,
    depth: u32,
}

impl Use<'_> {
    fn damaged(self) -> Fault {
        damaged(self.position, "a constant is impossible")
    }
}

impl<'tables> ConstantReader<'tables> {
    /// `bytes` is the size of what uses the constants.
    pub fn new(tables: &'tables Tables, own: Option<(u64, &'tables ConstantList)>, bytes: usize) -> Self {
        Self { tables, own, budget: Cell::new(FREE_SCALARS + bytes * SCALARS_PER_BYTE) }
    }

    /// A reader with only enough to spend for a number or an address.
    pub fn for_one_scalar(tables: &'tables Tables) -> Self {
        Self { tables, own: None, budget: Cell::new(SCALARS_PER_BYTE) }
    }

    /// `None` for anything but an integer of up to 64 bits.
    #[inline]
    pub fn integer(&self, value: u64) -> Option<i64> {
        if let Ok(Found::Integer(_, bits)) = self.find(value, TextOffset::default()) { Some(bits) } else { None }
    }

    #[inline]
    pub fn type_of(&self, value: u64, types: &Types, position: TextOffset) -> Result<IrType> {
        match self.find(value, position)? {
            Found::Global(_) => Ok(types.pointer()),
            Found::Integer(ty, _) => Ok(ty),
            Found::String(ty, _) | Found::Record { ty, .. } => self.tables.types.get(ty, position),
        }
    }

    /// That of a pointer, or a vector of them.
    pub fn address_space(&self, value: u64) -> u64 {
        match (self.tables.globals.get(value as usize), self.type_number(value)) {
            (Some(&(_, space)), _) => space,
            (_, ty) => ty.map_or(0, |ty| self.tables.types.address_space(ty)),
        }
    }

    /// `None` for a global or a plain integer.
    pub fn type_number(&self, value: u64) -> Option<TypeNumber> {
        match self.find(value, TextOffset::default()).ok()? {
            Found::String(ty, _) | Found::Record { ty, .. } => Some(ty),
            Found::Global(_) | Found::Integer(..) => None,
        }
    }

    /// A scalar or a vector.
    #[inline]
    pub fn scalar(&self, value: u64, types: &Types, position: TextOffset) -> Result<TypedConstant> {
        self.evaluate(value, Use { types, position, depth: 0 })
    }

    /// A scalar or a vector, which must be of type `ty`.
    #[inline]
    pub fn scalar_of(&self, value: u64, ty: IrType, types: &Types, position: TextOffset) -> Result<Constant> {
        let at = Use { types, position, depth: 0 };
        self.of_type(self.evaluate(value, at)?, ty, at)
    }

    /// Whether it is `undef` or `poison`.
    pub fn is_undefined(&self, value: u64) -> bool {
        matches!(
            self.find(value, TextOffset::default()),
            Ok(Found::Record { code: code::UNDEFINED | code::POISON, .. })
        )
    }

    /// `None` if the value is anything else.
    pub fn assembly(&self, value: u64, position: TextOffset) -> Result<Option<InlineAssembly>> {
        let Found::Record { code: code::ASSEMBLY, operands, .. } = self.find(value, position)? else { return Ok(None) };
        let mut rest = operands.get(2..).unwrap_or_default();
        let mut text = || {
            let (&length, after) = rest.split_first()?;
            let (characters, after) = after.split_at_checked(length as usize)?;
            rest = after;
            Some(
                String::from_utf8_lossy(&characters.iter().map(|&character| character as u8).collect::<Vec<_>>())
                    .into_owned(),
            )
        };
        let (template, constraints) =
            text().zip(text()).ok_or_else(|| damaged(position, "inline assembly is cut short"))?;
        let flags = operands[1];
        self.spend(operands.len(), position)?;
        Ok(Some(InlineAssembly { template, constraints, has_effects: flags & 1 != 0, is_intel: flags & 4 != 0 }))
    }

    /// Hands the pieces of a constant of type `ty` to `sink` in order, each with its offset.
    pub fn pieces(
        &self,
        value: u64,
        (ty, types): (IrType, &Types),
        position: TextOffset,
        sink: &mut dyn FnMut(Piece, u64) -> Result<()>,
    ) -> Result<()> {
        self.visit(value, ty, 0, Use { types, position, depth: 0 }, sink)
    }

    #[inline]
    fn find(&self, value: u64, position: TextOffset) -> Result<Found<'tables>> {
        let Tables { globals, constants, .. } = self.tables;
        if let Some(&(id, _)) = globals.get(value as usize) {
            return Ok(Found::Global(id));
        }
        let (first, list) = self.own.filter(|&(first, _)| value >= first).unwrap_or((globals.len() as u64, constants));
        let entry =
            list.entries.get((value - first) as usize).ok_or_else(|| damaged(position, "a constant is missing"))?;
        Ok(match entry.form {
            Form::Integer(ty, bits) => Found::Integer(ty, bits),
            Form::String(ref span) => Found::String(entry.ty, &list.characters[span.clone()]),
            Form::Record(code, ref span) => {
                Found::Record { ty: entry.ty, code, operands: &list.operands[span.clone()] }
            }
        })
    }

    /// Accounts for that many scalars, or for anything else that a few bits can stand for many of.
    pub fn spend(&self, scalars: usize, position: TextOffset) -> Result<()> {
        let left = self.budget.get().checked_sub(scalars);
        let refusal = || {
            unsupported(
                position,
                format_args!("bitcode whose constants hold over {SCALARS_PER_BYTE} scalars for each of its bytes"),
            )
        };
        self.budget.set(left.ok_or_else(refusal)?);
        Ok(())
    }

    /// Accounts for a constant with that many operands, and gives the use of those.
    fn enter<'types>(&self, operands: usize, outer: Use<'types>) -> Result<Use<'types>> {
        if outer.depth == MAX_NESTING {
            return Err(Fault::input(
                outer.position,
                format!("types and constants may nest at most {MAX_NESTING} deep"),
            ));
        }
        self.spend(1 + operands, outer.position)?;
        Ok(Use { depth: outer.depth + 1, ..outer })
    }

    fn visit(
        &self,
        value: u64,
        ty: IrType,
        offset: u64,
        at: Use,
        sink: &mut dyn FnMut(Piece, u64) -> Result<()>,
    ) -> Result<()> {
        let Use { types, position, .. } = at;
        types.require(self.type_of(value, types, position)?, ty, position)?;
        if let Some(held) = ty.held() {
            return sink(Piece::Leaf(held, self.evaluate(value, at)?.constant), offset);
        }
        let size = types.sized(ty, position)?.size;
        let (code, operands) = match (self.find(value, position)?, types.shape(ty)) {
            (Found::String(_, bytes), Some(Shape::Array { element: IrType::Number(Type::I8), .. }))
                if bytes.len() as u64 == size =>
            {
                self.spend(bytes.len(), position)?;
                return sink(Piece::Bytes(bytes), offset);
            }
            (Found::Record { code: code::NULL, .. }, _) => return sink(Piece::Blank { ty, is_zero: true }, offset),
            (Found::Record { code: code::UNDEFINED | code::POISON, .. }, _) => {
                return sink(Piece::Blank { ty, is_zero: false }, offset);
            }
            (Found::Record { code: code @ (code::AGGREGATE | code::DATA), operands, .. }, _) => (code, operands),
            _ => return Err(at.damaged()),
        };
        let inner = self.enter(operands.len(), at)?;
        if types.member(ty, operands.len() as u64).is_some() {
            return Err(at.damaged());
        }
        for (&operand, index) in operands.iter().zip(0..) {
            let member = types.member(ty, index).ok_or_else(|| at.damaged())?;
            if code == code::AGGREGATE {
                self.visit(operand, member.ty, offset + member.offset, inner, sink)?;
            } else {
                let held = member.ty.held().ok_or_else(|| at.damaged())?;
                sink(Piece::Leaf(held, datum(operand, held).ok_or_else(|| at.damaged())?), offset + member.offset)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn evaluate(&self, value: u64, at: Use) -> Result<TypedConstant> {
        let position = at.position;
        let (ty, constant) = match self.find(value, position)? {
            Found::Global(id) => (at.types.pointer(), Constant::Address(Symbol::Global(id), 0)),
            Found::Integer(ty, bits) => (ty, Constant::Bits(bits)),
            Found::String(ty, _) => {
                return Err(at.types.mismatch(self.tables.types.get(ty, position)?, "a scalar or vector", position));
            }
            Found::Record { ty, code, operands } => {
                let ty = self.tables.types.get(ty, position)?;
                (ty, self.of_record(ty, code, operands, self.enter(operands.len(), at)?)?)
            }
        };
        Ok(TypedConstant { ty, constant, position })
    }

    fn of_record(&self, ty: IrType, code: u64, operands: &[u64], at: Use) -> Result<Constant> {
        let held = ty.held().ok_or_else(|| at.types.mismatch(ty, "a scalar or vector", at.position))?;
        let has_lanes = held.is_vector() && operands.len() == held.lanes() as usize;
        let scalar = match (code, operands) {
            (code::NULL, _) => return Ok(Constant::Bits(0)),
            (code::UNDEFINED | code::POISON, _) => return Ok(Constant::Undefined),
            (code::INTEGER, &[value]) if ty.has_integer_lanes() => {
                Some(Constant::Bits(sign_extend(signed(value), held.lane().bits())))
            }
            (code::WIDE_INTEGER, _) if ty.has_integer_lanes() => Some(wide_integer(operands, held.lane().bits())),
            (code::FLOAT, _) => float(operands, held.lane()),
            (code::DATA, _) if has_lanes => {
                let lanes: Option<Vec<_>> = operands.iter().map(|&lane| datum(lane, held.lane())).collect();
                return lanes.map(Constant::from_lanes).ok_or_else(|| at.damaged());
            }
            (code::AGGREGATE, _) if has_lanes => {
                let lanes: Result<Vec<_>> =
                    operands.iter().map(|&lane| self.of_type(self.evaluate(lane, at)?, ty.lane(), at)).collect();
                return lanes.map(Constant::from_lanes);
            }
            _ => return self.of_type(self.expression(ty, code, operands, at)?, ty, at),
        };
        let scalar = scalar.ok_or_else(|| at.damaged())?;
        if !held.is_vector() {
            return Ok(scalar);
        }
        self.spend(held.lanes() as usize, at.position)?;
        Ok(Constant::from_lanes(vec![scalar; held.lanes() as usize]))
    }

    fn of_type(&self, found: TypedConstant, ty: IrType, at: Use) -> Result<Constant> {
        at.types.require(found.ty, ty, at.position)?;
        Ok(found.constant)
    }

    fn expression(&self, ty: IrType, code: u64, operands: &[u64], at: Use) -> Result<TypedConstant> {
        let Use { types, position, .. } = at;
        let operand = |value| self.evaluate(value, at);
        let refuse = |name: &str| Err(unsupported(position, format_args!("`{name}` in a constant")));
        match (code, operands) {
            (code::BINARY, &[operator, left, right, ..]) => operand(left)?.binary(
                operators::binary(operator, ty).ok_or_else(|| at.damaged())?,
                operand(right)?,
                types,
            ),
            (code::CAST, &[cast, _, source]) => {
                operand(source)?.cast(operators::cast(cast).ok_or_else(|| at.damaged())?, ty, types)
            }
            (code::COMPARE, &[_, left, right, predicate]) => operand(left)?.compare(
                operators::predicate(predicate).ok_or_else(|| at.damaged())?,
                operand(right)?,
                types,
            ),
            (code::SELECT, &[choice, if_set, if_clear]) => {
                operand(choice)?.select(operand(if_set)?, operand(if_clear)?, types)
            }
            (code::LOCAL_EQUIVALENT | code::NO_CFI, &[_, global]) => operand(global),
            (code::BLOCK_ADDRESS, &[_, function, block]) => {
                let function = self.tables.globals.get(function as usize);
                let index = function.and_then(|(id, _)| self.tables.block_addresses.get(id)?.get(&block));
                let constant = Constant::Address(Symbol::BlockAddress(*index.ok_or_else(|| at.damaged())?), 0);
                Ok(TypedConstant { ty: types.pointer(), constant, position })
            }
            (code::PLAIN_ELEMENT_ADDRESS | code::IN_BOUNDS_ELEMENT_ADDRESS, &[source, ref rest @ ..])
            | (code::ELEMENT_ADDRESS | code::ELEMENT_ADDRESS_WITH_INDEX, &[source, _, ref rest @ ..]) => {
                self.element_address(source, rest, at)
            }
            (code::ELEMENT_ADDRESS_WITH_RANGE, &[source, _, bits, ref rest @ ..]) => {
                self.element_address(source, &rest[range_length(rest, bits).ok_or_else(|| at.damaged())?..], at)
            }
            (code::EXTRACT_ELEMENT, _) => refuse("extractelement"),
            (code::INSERT_ELEMENT, _) => refuse("insertelement"),
            (code::SHUFFLE | code::RESIZING_SHUFFLE, _) => refuse("shufflevector"),
            (code::NEGATE, _) => refuse("fneg"),
            (code::SIGNED_POINTER | code::SIGNED_POINTER_WITH_SYMBOL, _) => refuse("ptrauth"),
            _ => Err(at.damaged()),
        }
    }

    /// `operands` has the base and each index, each after its type.
    fn element_address(&self, source: TypeNumber, operands: &[u64], at: Use) -> Result<TypedConstant> {
        let mut values = operands.iter().skip(1).step_by(2).map(|&value| self.evaluate(value, at));
        let base = values.next().ok_or_else(|| at.damaged())??;
        let indexes: Vec<_> = values.collect::<Result<_>>()?;
        let lanes = indexes.iter().chain([&base]).filter_map(|operand| operand.ty.held()).map(Type::lanes).max();
        self.spend(lanes.unwrap_or(1) as usize * operands.len(), at.position)?;
        base.element_address(self.tables.types.get(source, at.position)?, &indexes, at.types)
    }
}

/// An element of an array or a vector of plain numbers.
fn datum(bits: u64, ty: Type) -> Option<Constant> {
    match ty.bits() {
        _ if ty.is_vector() => None,
        width @ ..=64 if ty.is_integer() => Some(Constant::Bits(sign_extend(bits as i64, width))),
        width @ ..=64 => Some(Constant::Bits(zero_extend(bits as i64, width))),
        _ => None,
    }
}

/// The integer with these words, lowest first, each with its sign in its lowest bit. Those left out are zero.
fn wide_integer(operands: &[u64], bits: u32) -> Constant {
    let word = |index| operands.get(index).map_or(0, |&operand| signed(operand) as u64);
    Constant::from_words((0..bits.div_ceil(64) as usize).map(word).collect(), bits)
}

fn float(operands: &[u64], ty: Type) -> Option<Constant> {
    match (ty, operands) {
        // The sign and the exponent come first, with the top of the significand.
        (Type::F80, &[high, low]) => Some(Constant::from_words(vec![high << 16 | low & 0xffff, high >> 48], 80)),
        (Type::F128, &[low, high]) => Some(Constant::from_words(vec![low, high], 128)),
        (_, &[bits]) if ty.is_float() => datum(bits, ty),
        _ => None,
    }
}
