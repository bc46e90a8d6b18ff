//! Rules for integers of at most 64 bits, and for addresses. Each gives an operand for the result, if it applies.

use clew_engine::generic::*;
use clew_engine::{Effects, Flags, Opcode, Operand, Type, sign_extend, zero_extend};

use super::constants::{constant, evaluate};
use super::known_bits::{all_bits, is_non_negative, possible_bits};
use super::{Expression, Folder};

impl Folder<'_, '_> {
    /// The one spelling of an expression that the rules know: constants on the right, and added rather than subtracted.
    #[inline]
    pub(super) fn canonical(&self, mut expression: Expression) -> Expression {
        let Expression { opcode, ty, inputs: [first, second, third, _], .. } = expression;
        let is_reversed = |left: Operand, right: Operand| left.immediate().is_some() && right.immediate().is_none();
        match (opcode, first, second) {
            (G_ICMP, Operand::Condition(condition), _) if is_reversed(second, third) => {
                expression.inputs[..3].copy_from_slice(&[condition.swapped().into(), third, second]);
            }
            (G_SUB, _, Operand::Immediate(number)) if ty.is_integer() && ty.bits() <= 64 => {
                let negated = sign_extend(number.wrapping_neg(), ty.bits());
                if negated != number || number == 0 {
                    (expression.opcode, expression.inputs[1]) = (G_ADD, negated.into());
                }
            }
            _ if is_reversed(first, second) && self.function.info(opcode).effects.contains(Effects::COMMUTATIVE) => {
                expression.inputs.swap(0, 1);
            }
            _ => {}
        }
        expression
    }

    pub(super) fn arithmetic(&mut self, expression: Expression, flags: Flags) -> Option<Operand> {
        let Expression { opcode, ty, inputs: [left, right, ..], .. } = expression;
        let is_non_negative = |operand| is_non_negative(self.function, operand, ty);
        match (opcode, right.immediate()) {
            (G_SDIV, _) if is_non_negative(right) && is_non_negative(left) => {
                Some(self.binary(G_UDIV, ty, left, right))
            }
            (G_SREM, _) if is_non_negative(right) && is_non_negative(left) => {
                Some(self.binary(G_UREM, ty, left, right))
            }
            (G_SHL | G_LSHR | G_ASHR, _) if left == Operand::Immediate(0) => Some(left),
            (G_ASHR, _) if left == Operand::Immediate(-1) => Some(left),
            (G_ASHR, _) if is_non_negative(left) => Some(self.binary(G_LSHR, ty, left, right)),
            (_, Some(number)) => self.with_constant(opcode, ty, left, sign_extend(number, ty.bits()), flags),
            (G_SUB | G_XOR, _) if left == right => Some(0.into()),
            (G_AND | G_OR, _) if left == right => Some(left),
            (G_SUB, _) => self.difference(left, right),
            (G_OR | G_XOR | G_ADD, _) => {
                self.rotation(opcode, ty, left, right).or_else(|| self.rotation(opcode, ty, right, left))
            }
            _ => None,
        }
    }

    fn with_constant(&mut self, opcode: Opcode, ty: Type, left: Operand, number: i64, flags: Flags) -> Option<Operand> {
        let unsigned = zero_extend(number, ty.bits()) as u64;
        let exponent = Operand::Immediate(unsigned.trailing_zeros().into());
        Some(match (opcode, number) {
            (G_ADD | G_OR | G_XOR | G_SHL | G_LSHR | G_ASHR | G_ROTL | G_ROTR, 0)
            | (G_MUL | G_SDIV | G_UDIV, 1)
            | (G_AND, -1) => left,
            (G_AND | G_MUL, 0) | (G_OR, -1) => number.into(),
            (G_UDIV, _) if unsigned.is_power_of_two() => self.binary(G_LSHR, ty, left, exponent),
            (G_UREM, _) if unsigned.is_power_of_two() => {
                self.binary(G_AND, ty, left, constant(ty, number.wrapping_sub(1)))
            }
            (G_SDIV, 2..) if unsigned.is_power_of_two() && flags.contains(Flags::EXACT) => {
                self.binary(G_ASHR, ty, left, exponent)
            }
            (G_XOR, -1) if let Some(inverse) = self.inverted(left) => inverse,
            (G_AND, _) => {
                return self.masked(ty, left, unsigned).or_else(|| self.reassociated(opcode, ty, left, number));
            }
            (G_ADD | G_MUL | G_OR | G_XOR, _) => return self.reassociated(opcode, ty, left, number),
            (G_SHL | G_LSHR | G_ASHR, _) if unsigned < ty.bits().into() => {
                return self.shifted(opcode, ty, left, unsigned as u32);
            }
            _ => return None,
        })
    }

    /// `(x op a) op b` is `x op (a op b)`.
    fn reassociated(&mut self, opcode: Opcode, ty: Type, left: Operand, number: i64) -> Option<Operand> {
        let (_, [inner, first, _]) = self.defined_by(opcode, left)?;
        let both = evaluate(opcode, (ty, ty), &[first, number.into()])?;
        // Beside a sum that is needed anyway, its input would have to be kept too.
        let is_cheap = self.function.use_count(left.value()?) <= 1 || opcode != G_ADD || both == Operand::Immediate(0);
        is_cheap.then(|| self.binary(opcode, ty, inner, both))
    }

    fn masked(&mut self, ty: Type, source: Operand, mask: u64) -> Option<Operand> {
        let possible = possible_bits(self.function, source, ty);
        if possible & mask == 0 || possible & !mask == 0 {
            return Some(if possible & mask == 0 { 0.into() } else { source });
        }
        let relevant = self.relevant_side(ty, source, mask)?;
        Some(self.binary(G_AND, ty, relevant, constant(ty, mask as i64)))
    }

    /// The one input of an `or` that may have any of the `wanted` bits.
    fn relevant_side(&self, ty: Type, source: Operand, wanted: u64) -> Option<Operand> {
        let (_, [left, right, _]) = self.defined_by(G_OR, source)?;
        let adds_nothing = |side| possible_bits(self.function, side, ty) & wanted == 0;
        [(left, right), (right, left)].into_iter().find_map(|(side, other)| adds_nothing(other).then_some(side))
    }

    fn shifted(&mut self, opcode: Opcode, ty: Type, source: Operand, amount: u32) -> Option<Operand> {
        let given = Operand::Immediate(amount.into());
        if opcode == G_LSHR {
            if possible_bits(self.function, source, ty) >> amount == 0 {
                return Some(0.into());
            }
            if let Some(relevant) = self.relevant_side(ty, source, u64::MAX << amount) {
                return Some(self.binary(G_LSHR, ty, relevant, given));
            }
        }
        let (Expression { opcode: first, inputs: [inner, earlier, ..], .. }, flags) = self.definition(source)?;
        let earlier = u32::try_from(earlier.immediate()?).ok().filter(|&earlier| earlier < ty.bits())?;
        match (first, opcode) {
            _ if first == opcode && earlier + amount < ty.bits() => {
                Some(self.binary(opcode, ty, inner, i64::from(earlier + amount).into()))
            }
            (G_SHL, G_LSHR) if earlier == amount => {
                Some(self.binary(G_AND, ty, inner, constant(ty, (all_bits(ty) >> amount) as i64)))
            }
            (G_LSHR | G_ASHR, G_SHL) if earlier == amount && flags.contains(Flags::EXACT) => Some(inner),
            _ => None,
        }
    }

    /// `(a + b) - a` is `b`.
    fn difference(&mut self, left: Operand, right: Operand) -> Option<Operand> {
        match self.definition(left)?.0 {
            Expression { opcode: G_ADD, inputs: [first, second, ..], .. } if first == right => Some(second),
            Expression { opcode: G_ADD, inputs: [first, second, ..], .. } if second == right => Some(first),
            Expression { opcode: G_ADDRESS, ty, inputs: [base, Operand::None, _, offset], .. } if base == right => {
                Some(constant(ty, offset.immediate()?))
            }
            _ => None,
        }
    }

    /// `x << n | x >> (width - n)`
    fn rotation(&mut self, opcode: Opcode, ty: Type, high: Operand, low: Operand) -> Option<Operand> {
        let ((_, [source, up, _]), (_, [same, down, _])) =
            (self.defined_by(G_SHL, high)?, self.defined_by(G_LSHR, low)?);
        let width = i64::from(ty.bits());
        let is_rest = |rest, amount| matches!(self.defined_by(G_SUB, rest), Some((_, [Operand::Immediate(whole), other, _])) if whole == width && other == amount);
        let (rotate, amount) = match (up, down) {
            _ if source != same || !ty.bits().is_power_of_two() => return None,
            (Operand::Immediate(first @ 1..64), Operand::Immediate(second @ 1..64)) if first + second == width => {
                (G_ROTL, up)
            }
            _ if opcode == G_OR && is_rest(down, up) => (G_ROTL, up),
            _ if opcode == G_OR && is_rest(up, down) => (G_ROTR, down),
            _ => return None,
        };
        Some(self.binary(rotate, ty, source, amount))
    }

    pub(super) fn conversion(&mut self, expression: Expression) -> Option<Operand> {
        let Expression { opcode, ty, result, inputs: [source, ..] } = expression;
        if let Some(folded) = self.wide_conversion(expression) {
            return Some(folded);
        }
        match opcode {
            G_SEXT if is_non_negative(self.function, source, ty) => Some(self.make(G_ZEXT, ty, result, &[source])),
            G_ZEXT => {
                let (_, [whole, ..]) = self.defined_by(G_TRUNC, source).filter(|&(wide, _)| wide == result)?;
                (possible_bits(self.function, whole, result) & !all_bits(ty) == 0).then_some(whole)
            }
            G_TRUNC => {
                if possible_bits(self.function, source, ty) & all_bits(result) == 0 {
                    return Some(0.into());
                }
                let relevant = self.relevant_side(ty, source, all_bits(result))?;
                Some(self.make(G_TRUNC, ty, result, &[relevant]))
            }
            _ => None,
        }
    }

    /// Two conversions in a row are one or none, at any width.
    pub(super) fn wide_conversion(&mut self, expression: Expression) -> Option<Operand> {
        let Expression { opcode, result, inputs: [source, ..], .. } = expression;
        if !matches!(opcode, G_ZEXT | G_SEXT | G_TRUNC) || !result.is_integer() {
            return None;
        }
        let (Expression { opcode: first, ty, inputs: [original, ..], .. }, _) = self.definition(source)?;
        let both = match (first, opcode) {
            (G_ZEXT | G_SEXT, G_TRUNC) if ty == result => return Some(original),
            (G_ZEXT | G_SEXT, G_TRUNC) if ty.bits() < result.bits() => first,
            (G_ZEXT | G_SEXT | G_TRUNC, G_TRUNC) => G_TRUNC,
            (G_ZEXT, _) | (G_SEXT, G_SEXT) => first,
            _ => return None,
        };
        Some(self.make(both, ty, result, &[original]))
    }

    pub(super) fn bit_cast(&mut self, expression: Expression) -> Option<Operand> {
        let Expression { result, inputs: [source, ..], .. } = expression;
        if source == Operand::Immediate(0) {
            return Some(source);
        }
        let (ty, [original, ..]) = self.defined_by(G_BITCAST, source)?;
        Some(if ty == result { original } else { self.make(G_BITCAST, ty, result, &[original]) })
    }

    /// Gathers the constants of an address in its offset.
    pub(super) fn address(&mut self, expression: Expression) -> Option<Operand> {
        let Expression { ty, inputs: [base, index, scale, offset], .. } = expression;
        let stated = Address { base, index, scale: scale.immediate()?, offset: offset.immediate()? };
        let mut address = self.with_constant_base(stated);
        if let Operand::Immediate(index) = index {
            address = Address::at(address.base, address.offset.wrapping_add(index.wrapping_mul(address.scale)));
        } else if matches!(index, Operand::Frame { .. } | Operand::Symbol { .. }) {
            // The copy of a block may have any argument here.
            address.index = self.make(G_CONSTANT, ty, ty, &[index]);
        } else if let Some((narrow, [sum, ..])) = self.defined_by(G_SEXT, index)
            && let Some((Expression { opcode: G_ADD, inputs: [rest, Operand::Immediate(added), ..], .. }, flags)) =
                self.definition(sum)
            && flags.contains(Flags::NO_SIGNED_WRAP)
            && sum.value().is_some_and(|sum| self.function.use_count(sum) == 1)
        {
            address = Address {
                index: self.make(G_SEXT, narrow, ty, &[rest]),
                ..address.plus(added.wrapping_mul(address.scale))
            };
        }
        address.offset = sign_extend(address.offset, ty.bits());
        match address {
            Address { index: Operand::None, offset: 0, base, .. } => Some(base),
            Address { index: Operand::None, offset, base, .. } if let Some(sum) = base.displaced(offset) => Some(sum),
            _ => (address != stated).then(|| self.make(G_ADDRESS, ty, ty, &address.operands())),
        }
    }

    /// The address with the constant taken in that its base adds to another.
    pub(super) fn with_constant_base(&self, address: Address) -> Address {
        let computed = self.function.producer(address.base).filter(|(_, inner)| inner.opcode == G_ADDRESS);
        match computed.map(|(_, inner)| Address::of(inner)) {
            // A pointer that a loop steps is passed on, and the one before it shouldn't be kept beside it.
            Some(inner) if !inner.has_index() && !self.is_passed_on(address.base) => {
                Address { base: inner.base, ..address.plus(inner.offset) }
            }
            _ => address,
        }
    }

    fn is_passed_on(&self, pointer: Operand) -> bool {
        const MAX_USERS: usize = 8;
        let mut users = pointer.value().into_iter().flat_map(|value| self.function.users(value)).take(MAX_USERS);
        users.any(|(user, _)| self.function.instruction(user).opcode == G_BR)
    }
}
