//! Averages, high products and distances of vectors. A language has them only as wider arithmetic, which would take
//! at least twice the registers.

use clew_engine::generic::*;
use clew_engine::{Entity, Function, Instruction, Opcode, Operand, Type, Value, sign_extend, zero_extend};
use clew_machine::Subtarget;
use smallvec::SmallVec;

/// Must come before anything is split. What it makes unused stays for later systems to erase.
pub(super) fn narrow_lanes(function: &mut Function, subtarget: &Subtarget) {
    for value in (0..function.value_limit()).map(Value::new) {
        let ty = function.type_of(value);
        if !ty.is_vector() || subtarget.piece_lanes(ty) == 1 {
            continue;
        }
        match function.producer(value.into()) {
            Some((entity, truncation)) if truncation.opcode == G_TRUNC => {
                Narrowing { entity, wide: truncation.ty, narrow: ty }.restate_truncation(function);
            }
            Some((entity, magnitude)) if magnitude.opcode == G_ABS => _ = restate_distance(function, entity),
            _ => {}
        }
    }
}

/// The magnitude of a difference of extended lanes, as the greater less the lesser.
fn restate_distance(function: &mut Function, entity: Entity) -> Option<()> {
    let magnitude = function.instruction(entity);
    let (wide, result) = (magnitude.ty, magnitude.result(0));
    let (_, difference) = function.producer(magnitude.input(0))?;
    let narrow = function.producer(difference.input(0))?.1.ty;
    let narrowing = Narrowing { entity, wide, narrow };
    let (extension, terms) =
        narrowing.unextended(function, narrowing.inputs_of(function, magnitude.input(0), G_SUB)?)?;
    if narrow.lane().bits() < 8 {
        return None;
    }
    let mut builder = function.before(entity);
    let extremes = if extension == G_SEXT { [G_SMAX, G_SMIN] } else { [G_UMAX, G_UMIN] };
    let extremes = extremes.map(|extreme| builder.compute(extreme, narrow, &terms));
    let distance = builder.compute(G_SUB, narrow, &extremes);
    function.replace_equivalent(entity, Instruction::new(G_ZEXT, &[result], &[distance]).with_type(narrow));
    Some(())
}

/// The last instruction of some wide arithmetic on narrow lanes.
struct Narrowing {
    entity: Entity,
    wide: Type,
    narrow: Type,
}

impl Narrowing {
    fn restate_truncation(&self, function: &mut Function) -> Option<()> {
        let source = function.instruction(self.entity).input(0);
        let [shifted, amount] =
            self.inputs_of(function, source, G_LSHR).or_else(|| self.inputs_of(function, source, G_ASHR))?;
        let (opcode, inputs) = match amount.immediate()? {
            1 => self.average(function, shifted)?,
            amount if amount == self.narrow.lane().bits().into() => self.high_product(function, shifted)?,
            _ => return None,
        };
        let last = Instruction::new(opcode, function.instruction(self.entity).results(), &inputs);
        function.replace_equivalent(self.entity, last.with_type(self.narrow));
        Some(())
    }

    /// The bits that both terms have count in full, and the others half. Gives the last step.
    fn average(&self, function: &mut Function, sum: Operand) -> Option<(Opcode, [Operand; 2])> {
        let mut terms = SmallVec::<[Operand; 4]>::new();
        for term in self.inputs_of(function, sum, G_ADD)? {
            match self.inputs_of(function, term, G_ADD) {
                Some(inner) => terms.extend(inner),
                None => terms.push(term),
            }
        }
        let one = terms.iter().position(|&term| term == Operand::Immediate(1));
        let rounds_up = one.map(|place| terms.remove(place)).is_some();
        let (extension, terms) = self.unextended(function, terms[..].try_into().ok()?)?;
        let mut builder = function.before(self.entity);
        let whole = builder.compute(if rounds_up { G_OR } else { G_AND }, self.narrow, &terms);
        let odd = builder.compute(G_XOR, self.narrow, &terms);
        let half = builder.compute(if extension == G_SEXT { G_ASHR } else { G_LSHR }, self.narrow, &[odd, 1.into()]);
        Some((if rounds_up { G_SUB } else { G_ADD }, [whole, half]))
    }

    fn high_product(&self, function: &Function, product: Operand) -> Option<(Opcode, [Operand; 2])> {
        let bits = self.narrow.lane().bits();
        if bits > 32 || self.wide.lane().bits() < 2 * bits {
            return None;
        }
        let (extension, factors) = self.unextended(function, self.inputs_of(function, product, G_MUL)?)?;
        Some((if extension == G_SEXT { G_SMULH } else { G_UMULH }, factors))
    }

    /// The extension that made both operands, and what it made them from. The second may be a constant.
    fn unextended(&self, function: &Function, [left, right]: [Operand; 2]) -> Option<(Opcode, [Operand; 2])> {
        let extension_of = |operand: Operand| {
            let (_, extension) = function.producer(operand)?;
            let has_types = extension.ty == self.narrow && function.type_of(operand.value()?) == self.wide;
            (has_types && matches!(extension.opcode, G_ZEXT | G_SEXT)).then(|| (extension.opcode, extension.input(0)))
        };
        let (opcode, left) = extension_of(left)?;
        let (other, right) = match right {
            Operand::Immediate(constant) => {
                let (bits, extend) =
                    (self.narrow.lane().bits(), if opcode == G_SEXT { sign_extend } else { zero_extend });
                let fits = bits < 64 && extend(constant, bits) == constant;
                fits.then(|| (opcode, sign_extend(constant, bits).into()))?
            }
            _ => extension_of(right)?,
        };
        (other == opcode).then_some((opcode, [left, right]))
    }

    fn inputs_of(&self, function: &Function, operand: Operand, opcode: Opcode) -> Option<[Operand; 2]> {
        let (_, producer) = function.producer(operand)?;
        (producer.opcode == opcode && producer.ty == self.wide).then(|| [producer.input(0), producer.input(1)])
    }
}
