//! Turns [`Term`]s into DWARF expressions.
//!
//! Values stay on DWARF's untyped stack wherever they fit, floating-point ones as their bits, since lldb has no typed
//! operations. Only a value wider than an address is typed.

use clew_engine::{Condition, Operator, Register, Symbol, UnitSet, sign_extend};
use clew_machine::TargetModule;
use clew_machine::compiled::Term;
use clew_module::metadata::Node;

use super::arithmetic::{self, Reading};
use super::bytecode::Bytecode;
use super::pieces::Pieces;
use super::units::Units;
use crate::image::{Definition, Image, SymbolId};
use crate::symbols::Symbols;

/// The most bytes that a constant is extended to: a 512-bit vector's.
const CONSTANT_LIMIT: u64 = 64;

/// Encodes the terms of one function.
pub(super) struct Encoder<'module> {
    pub image: &'module Image<'module>,
    pub module: &'module TargetModule,
    pub symbols: &'module Symbols,
    pub encoding: gimli::Encoding,
    /// See `Unit::wide_type`.
    pub wide_type: Option<u64>,
    /// See `Units::wide_units`.
    pub wide_units: UnitSet,
}

impl<'module> Encoder<'module> {
    pub fn new(
        image: &'module Image,
        module: &'module TargetModule,
        units: &Units,
        unit: usize,
        symbols: &'module Symbols,
    ) -> Self {
        let encoding = units.encoding;
        let wide_type = units.all[unit].wide_type;
        let wide_units = units.wide_units;
        Self { image, module, symbols, encoding, wide_type, wide_units }
    }

    /// The location of a variable of type `ty`, less any piece that DWARF can't state.
    pub fn location(&self, terms: &[Term], ty: Option<Node>) -> Option<Bytecode> {
        let mut code = Bytecode::default();
        let size_of = |term: &Term| if let Term::Piece(bits) = *term { Some(u64::from(bits)) } else { None };
        if terms.last().and_then(size_of).is_none() {
            self.simple_location(&mut code, terms, || ty?.size_in_bits())?;
            return Some(code);
        }
        let mut pieces = Pieces::begin(&mut code, ty, terms.iter().filter_map(size_of));
        let mut is_known = false;
        for part in terms.split_inclusive(|term| size_of(term).is_some()) {
            let (last, location) = part.split_last()?;
            let bits = size_of(last)?;
            if self.simple_location(&mut code, location, || Some(bits)).is_some() {
                pieces.end_known(&mut code, bits);
                is_known = true;
            } else {
                pieces.add_missing(&mut code, bits);
            }
        }
        (is_known && !pieces.is_broken_object()).then_some(code)
    }

    /// An expression that computes a value of that many bytes.
    pub fn value(&self, steps: &[Term], bytes: u8) -> Option<Bytecode> {
        let mut code = Bytecode::default();
        if bytes > self.encoding.address_size {
            self.wide_value(&mut code, steps)?;
        } else {
            self.steps(&mut code, steps)?;
        }
        Some(code)
    }

    /// Appends nothing if it fails.
    fn simple_location(&self, code: &mut Bytecode, terms: &[Term], size: impl Fn() -> Option<u64>) -> Option<()> {
        let address_size = self.encoding.address_size;
        match terms {
            [Term::InRegister(register)] => _ = code.in_register(self.number(*register)?),
            [steps @ .., Term::InMemory] => self.steps(code, steps)?,
            [steps @ .., Term::Load(bytes), Term::IsValue] if *bytes > address_size => self.steps(code, steps)?,
            [steps @ .., Term::IsValue] => {
                // A debugger takes no more of a variable from the untyped stack than the size of an address.
                let bytes = size().map_or(0, |bits| bits.div_ceil(8));
                match steps {
                    _ if bytes <= address_size.into() => self.steps(code, steps)?,
                    [Term::Constant(value)] if bytes <= CONSTANT_LIMIT => {
                        let mut block = value.to_le_bytes().to_vec();
                        block.resize(bytes as usize, if *value < 0 { u8::MAX } else { 0 });
                        code.with_block(gimli::DW_OP_implicit_value, &block);
                        return Some(());
                    }
                    _ if bytes <= 8 => self.wide_value(code, steps)?,
                    _ => return None,
                }
                code.operation(gimli::DW_OP_stack_value);
            }
            _ => return None,
        }
        Some(())
    }

    /// Pushes 64 bits where addresses are narrower. Appends nothing if it fails.
    fn wide_value(&self, code: &mut Bytecode, steps: &[Term]) -> Option<()> {
        let ty = self.wide_type?;
        let read = |register: Register| {
            if register.bytes < 8 {
                return None;
            }
            let number = self.number(register)?;
            let mut code = Bytecode::default();
            code.operation(gimli::DW_OP_regval_type);
            code.unsigned(number.into()).unsigned(ty);
            Some(code)
        };
        match *steps {
            [Term::Constant(value)] => {
                code.operation(gimli::DW_OP_const_type);
                code.unsigned(ty).bytes(&[8]).bytes(&value.to_le_bytes())
            }
            [Term::Register(register)] => code.bytes(read(register)?.as_bytes()),
            [Term::EntryValue(register)] => code.with_block(gimli::DW_OP_entry_value, read(register)?.as_bytes()),
            [ref address @ .., Term::Load(8)] => {
                self.steps(code, address)?;
                code.operation(gimli::DW_OP_deref_type).bytes(&[8]).unsigned(ty)
            }
            _ => return None,
        };
        Some(())
    }

    /// Appends nothing if it fails.
    fn steps(&self, code: &mut Bytecode, mut steps: &[Term]) -> Option<()> {
        if steps.is_empty() || !steps.iter().all(|&step| self.can_state(step)) {
            return None;
        }
        let readings = arithmetic::readings(steps);
        let address_bits = u32::from(self.encoding.address_size) * 8;
        // lldb reads such a register as 128 bits, or on a 32-bit target as a floating-point number.
        let is_wide = |step: &Term| matches!(step, Term::Register(register) | Term::EntryValue(register) if self.wide_units.contains(register.unit));
        let is_exact =
            steps.len() == 1 || address_bits == 64 && readings.iter().all(|&reading| reading == Reading::Modular);
        if !is_exact && steps.iter().any(is_wide) {
            return None;
        }
        while let Some((&step, rest)) = steps.split_first() {
            let mut offset = 0i64;
            let mut rest = rest;
            while let [
                Term::Constant(value),
                Term::Apply(operator @ (Operator::Add | Operator::Subtract)),
                after @ ..,
            ] = rest
            {
                offset = operator.evaluate(offset, *value)?;
                rest = after;
            }
            let reading = readings[readings.len() - rest.len() - 1];
            if let Term::Constant(value) = step {
                arithmetic::push_constant(code, value.wrapping_add(offset), reading, address_bits);
            } else {
                self.step(code, step, offset)?;
                arithmetic::prepare(code, reading, address_bits);
            }
            steps = rest;
        }
        Some(())
    }

    fn can_state(&self, step: Term) -> bool {
        match step {
            Term::Register(register) | Term::EntryValue(register) => self.number(register).is_some(),
            Term::Address(symbol, _) => self.symbol(symbol).is_some(),
            Term::Load(bytes) => (1..=self.encoding.address_size).contains(&bytes),
            Term::Apply(operator) => operation(operator).is_some(),
            Term::Frame(_) | Term::Constant(_) => true,
            Term::ZeroExtend(bits) | Term::SignExtend(bits) => bits > 0,
            Term::InRegister(_) | Term::InMemory | Term::IsValue | Term::Piece(_) => false,
        }
    }

    /// Appends a step other than a constant, and adds `offset` to its outcome.
    fn step(&self, code: &mut Bytecode, step: Term, offset: i64) -> Option<()> {
        let address_bits = u16::from(self.encoding.address_size) * 8;
        let plus_offset = |value: i64| sign_extend(value.wrapping_add(offset), address_bits.into());
        let mask = |bits: u16| (u64::MAX >> (64 - bits)) as i64;
        match step {
            Term::Register(register) => code.register_plus(self.number(register)?, plus_offset(0)),
            Term::Frame(place) => code.operation(gimli::DW_OP_fbreg).signed(plus_offset(place)),
            Term::Address(symbol, addend) => {
                code.address(self.symbol(symbol)?, self.encoding.address_size);
                code.add(plus_offset(addend.into()))
            }
            Term::EntryValue(register) => {
                let is_standard = self.encoding.version >= 5;
                let operation = if is_standard { gimli::DW_OP_entry_value } else { gimli::DW_OP_GNU_entry_value };
                code.with_block(operation, Bytecode::default().in_register(self.number(register)?).as_bytes());
                code.add(plus_offset(0))
            }
            Term::Load(bytes) if bytes == self.encoding.address_size => {
                code.operation(gimli::DW_OP_deref).add(plus_offset(0))
            }
            Term::Load(bytes) => code.operation(gimli::DW_OP_deref_size).bytes(&[bytes]).add(plus_offset(0)),
            Term::Apply(operator) => {
                code.operation(operation(operator)?);
                if let Operator::Compare(_) = operator {
                    arithmetic::widen(code);
                }
                code.add(plus_offset(0))
            }
            Term::ZeroExtend(bits) | Term::SignExtend(bits) if bits >= address_bits => code.add(plus_offset(0)),
            Term::ZeroExtend(bits) => code.constant(mask(bits)).operation(gimli::DW_OP_and).add(plus_offset(0)),
            // Flipping the sign bit and subtracting it needs no arithmetic shift, which debuggers disagree about.
            Term::SignExtend(bits) => {
                let sign = 1 << (bits - 1);
                code.constant(mask(bits)).operation(gimli::DW_OP_and);
                code.constant(sign).operation(gimli::DW_OP_xor).add(plus_offset(-sign))
            }
            Term::Constant(_) | Term::InRegister(_) | Term::InMemory | Term::IsValue | Term::Piece(_) => return None,
        };
        Some(())
    }

    /// The number of a register, if that names something which starts at the same byte.
    pub fn number(&self, register: Register) -> Option<u16> {
        let number_of = self.image.machine.registers.dwarf_number;
        number_of(register)
            .filter(|&number| register.offset == 0 || number_of(Register { offset: 0, ..register }) != Some(number))
    }

    fn symbol(&self, symbol: Symbol) -> Option<SymbolId> {
        Some(self.symbols.get(self.module, symbol)).filter(|&id| has_static_address(self.image, self.module, id))
    }
}

/// Whether the linker will put the symbol's true address in a debug section, and needs no new definition for that.
/// It puts 0 there for a symbol of another shared object.
pub(super) fn has_static_address(image: &Image, module: &TargetModule, id: SymbolId) -> bool {
    let symbol = &image[id];
    let is_linked_in =
        || symbol.is_referenced && module.globals.get(id.index()).is_some_and(|global| global.is_near(false));
    !matches!(symbol.kind, object::elf::STT_TLS | object::elf::STT_GNU_IFUNC)
        && (!matches!(symbol.definition, Definition::Undefined) || is_linked_in())
}

fn operation(operator: Operator) -> Option<gimli::DwOp> {
    Some(match operator {
        Operator::Add => gimli::DW_OP_plus,
        Operator::Subtract => gimli::DW_OP_minus,
        Operator::Multiply => gimli::DW_OP_mul,
        Operator::SignedDivide => gimli::DW_OP_div,
        Operator::UnsignedRemainder => gimli::DW_OP_mod,
        Operator::And => gimli::DW_OP_and,
        Operator::Or => gimli::DW_OP_or,
        Operator::Xor => gimli::DW_OP_xor,
        Operator::ShiftLeft => gimli::DW_OP_shl,
        Operator::ShiftRight => gimli::DW_OP_shr,
        Operator::ShiftRightSigned => gimli::DW_OP_shra,
        Operator::Compare(Condition::Equal) => gimli::DW_OP_eq,
        Operator::Compare(Condition::NotEqual) => gimli::DW_OP_ne,
        Operator::Compare(Condition::SignedLess) => gimli::DW_OP_lt,
        Operator::Compare(Condition::SignedLessOrEqual) => gimli::DW_OP_le,
        Operator::Compare(Condition::SignedGreater) => gimli::DW_OP_gt,
        Operator::Compare(Condition::SignedGreaterOrEqual) => gimli::DW_OP_ge,
        Operator::Compare(_) => return None,
    })
}
