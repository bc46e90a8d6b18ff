//! Integer arithmetic. The second operand of most instructions can be a constant or a shifted register.

use clew_engine::generic::*;
use clew_engine::{Effects, Fault, Instruction, Opcode, Operand, Type};
use clew_machine::Selector;

use super::super::opcodes::*;
use super::operands::{emit, finish, word};

/// A second operand: the form that takes it, and its inputs.
#[derive(Clone, Copy)]
pub(super) struct Flexible {
    pub form: Form,
    inputs: [Operand; 2],
}

impl Flexible {
    /// Absorbs a shift that nothing else needs, and puts a constant that is too wide in a register.
    pub fn of(selector: &mut Selector, operand: Operand) -> Self {
        Self::absorbing(selector, operand).unwrap_or_else(|| Self::register(word(selector, operand)))
    }

    /// The operand, if it needs no register of its own.
    pub fn absorbing(selector: &Selector, operand: Operand) -> Option<Self> {
        if let Operand::Immediate(constant) = operand {
            return Self::immediate(constant);
        }
        let producer = absorbable(selector, operand)?;
        let source = producer.input(0);
        let amount = producer.input(1).immediate().filter(|amount| (1..32).contains(amount))?;
        let (shift, amount) = match producer.opcode {
            G_ROTL => (Shift::Rotate, 32 - amount),
            opcode => (shift_of(opcode)?, amount),
        };
        Some(Self::shifted(source.value()?.into(), shift, amount))
    }

    pub fn immediate(constant: i64) -> Option<Self> {
        is_immediate(constant)
            .then(|| Self { form: Form::RI, inputs: [i64::from(constant as i32).into(), Operand::None] })
    }

    pub fn register(value: Operand) -> Self {
        Self { form: Form::RR, inputs: [value, Operand::None] }
    }

    pub fn shifted(value: Operand, shift: Shift, amount: i64) -> Self {
        if amount == 0 { Self::register(value) } else { Self { form: Form::Rsi, inputs: [value, shift.by(amount)] } }
    }

    /// The member of `family` that takes this after any `first` input.
    pub fn after(self, first: Option<Operand>, test: FlagTest, family: Opcode, results: &[Operand]) -> Instruction {
        let inputs = [first.unwrap_or(Operand::None), self.inputs[0], self.inputs[1]];
        let used = usize::from(first.is_none())..if self.form == Form::Rsi { 3 } else { 2 };
        predicated(test, TABLE.sibling(family, self.form).unwrap_or(family), results, &inputs[used])
    }

    /// `results = left family self`.
    pub fn apply(self, family: Opcode, results: &[Operand], left: Operand) -> Instruction {
        self.after(Some(left), FlagTest::Always, family, results)
    }
}

/// The 32-bit instruction of this block that defines an operand for this use alone.
fn absorbable<'function>(selector: &'function Selector, operand: Operand) -> Option<&'function Instruction> {
    let function = &*selector.function;
    let (entity, producer) = function.producer(operand)?;
    let is_near = function.block_of(entity) == function.block_of(selector.entity);
    (is_near && producer.ty == Type::I32 && function.use_count(operand.value()?) == 1).then_some(producer)
}

/// The first two inputs of such an instruction, if it has that opcode.
fn absorbed(selector: &Selector, operand: Operand, opcode: Opcode) -> Option<(Operand, Operand)> {
    absorbable(selector, operand)
        .filter(|producer| producer.opcode == opcode)
        .map(|producer| (producer.input(0), producer.input(1)))
}

fn shift_of(opcode: Opcode) -> Option<Shift> {
    match opcode {
        G_SHL => Some(Shift::Left),
        G_LSHR => Some(Shift::Right),
        G_ASHR => Some(Shift::RightSigned),
        G_ROTR => Some(Shift::Rotate),
        _ => None,
    }
}

pub(super) fn select(selector: &mut Selector) -> Result<(), Fault> {
    let opcode = selector.original.opcode;
    let mut left = selector.input(0);
    let mut right = selector.input(1);
    let is_commutative = selector.function.info(opcode).effects.contains(Effects::COMMUTATIVE);
    if is_commutative && left.immediate().is_some() {
        (left, right) = (right, left);
    }
    match opcode {
        G_ADD => add(selector, left, right),
        G_SUB => subtract(selector, left, right),
        G_AND => and(selector, left, right),
        G_OR => binary(selector, [ORRri; 2], left, right),
        G_XOR if right.immediate().is_some_and(|mask| mask as i32 == -1) => {
            let source = Flexible::of(selector, left);
            selector.finish_with(source.after(None, FlagTest::Always, MVNi, selector.original.results()));
        }
        G_XOR => binary(selector, [EORri; 2], left, right),
        G_MUL => multiply(selector, left, right),
        G_SHL | G_LSHR | G_ASHR | G_ROTL | G_ROTR => shift(selector, left, right),
        G_UMULH => unsigned_high_product(selector),
        G_SMULH => on_registers(selector, SMMUL, &[left, right]),
        G_ADD_PAIR | G_SUB_PAIR => pair(selector),
        G_ZEXT | G_SEXT => {
            let opcodes = if opcode == G_ZEXT { [UXTB, UXTH] } else { [SXTB, SXTH] };
            let source = word(selector, left);
            match selector.ty() {
                Type::I32 => selector.finish_as(source),
                ty => finish(selector, opcodes[usize::from(ty == Type::I16)], &[source, 0.into()]),
            }
        }
        G_CTLZ => on_registers(selector, CLZ, &[left]),
        G_CTTZ => {
            let reversed = selector.emit(G_BITREVERSE, Type::I32, &[left]);
            finish(selector, CLZ, &[reversed]);
        }
        G_BITREVERSE => on_registers(selector, RBIT, &[left]),
        G_BSWAP => on_registers(selector, if selector.ty() == Type::I16 { REV16 } else { REV }, &[left]),
        _ => return Err(selector.unsupported()),
    }
    Ok(())
}

fn on_registers(selector: &mut Selector, opcode: Opcode, operands: &[Operand]) {
    let inputs: smallvec::SmallVec<[Operand; 3]> = operands.iter().map(|&operand| word(selector, operand)).collect();
    finish(selector, opcode, &inputs);
}

/// `reversed` is the family that computes the same with the operands exchanged.
fn binary(selector: &mut Selector, families: [Opcode; 2], left: Operand, right: Operand) {
    let result = selector.original.result(0);
    let (instruction, _) = either_way(selector, families, &[result], left, right);
    selector.finish_with(instruction);
}

/// The instruction for `left family right`, and whether it is of the `reversed` family, with the operands exchanged.
pub(super) fn either_way(
    selector: &mut Selector,
    [family, reversed]: [Opcode; 2],
    results: &[Operand],
    left: Operand,
    right: Operand,
) -> (Instruction, bool) {
    match (Flexible::absorbing(selector, right), Flexible::absorbing(selector, left)) {
        (None, Some(first)) => (first.apply(reversed, results, word(selector, right)), true),
        (second, _) => {
            let second = second.unwrap_or_else(|| Flexible::register(word(selector, right)));
            (second.apply(family, results, word(selector, left)), false)
        }
    }
}

pub(super) fn add(selector: &mut Selector, left: Operand, right: Operand) {
    if let Operand::Immediate(constant) = right {
        return add_constant(selector, left, constant as i32);
    }
    let product = |of, addend| absorbed(selector, of, G_MUL).map(|(first, second)| [first, second, addend]);
    match product(left, right).or_else(|| product(right, left)) {
        Some(operands) => on_registers(selector, MLA, &operands),
        None => binary(selector, [ADDri; 2], left, right),
    }
}

fn add_constant(selector: &mut Selector, left: Operand, constant: i32) {
    let magnitude = constant.unsigned_abs();
    let (family, amount) = match left.displaced(constant.into()) {
        Some(frame @ Operand::Frame { .. }) => return finish(selector, ADDri, &[frame, 0.into()]),
        _ if constant < 0
            && !is_immediate(constant.into())
            && (magnitude <= 0xffff || is_immediate(magnitude.into())) =>
        {
            (SUBri, magnitude.into())
        }
        _ => (ADDri, i64::from(constant)),
    };
    let left = word(selector, left);
    let right = Flexible::of(selector, amount.into());
    selector.finish_with(right.apply(family, selector.original.results(), left));
}

fn subtract(selector: &mut Selector, left: Operand, right: Operand) {
    match (right, absorbed(selector, right, G_MUL)) {
        (Operand::Immediate(constant), _) => add_constant(selector, left, (constant as i32).wrapping_neg()),
        (_, Some((first, second))) => on_registers(selector, MLS, &[first, second, left]),
        _ => binary(selector, [SUBri, RSBri], left, right),
    }
}

fn and(selector: &mut Selector, left: Operand, right: Operand) {
    let Some(mask) = right.immediate().map(|mask| mask as u32) else {
        let inverted = |of, kept| {
            absorbed(selector, of, G_XOR).and_then(|(cleared, mask)| (mask == (-1).into()).then_some((kept, cleared)))
        };
        return match inverted(right, left).or_else(|| inverted(left, right)) {
            Some((kept, cleared)) => clear_bits(selector, kept, cleared),
            None => binary(selector, [ANDri; 2], left, right),
        };
    };
    let width = i64::from(mask.trailing_ones());
    let is_low_field = (1..32).contains(&width) && mask >> width == 0;
    let field = absorbed(selector, left, G_LSHR).and_then(|(source, start)| Some((source, start.immediate()?)));
    let (source, start) = field.filter(|&(_, start)| (0..=32 - width).contains(&start)).unwrap_or((left, 0));
    if is_low_field && (start != 0 || width > 8) {
        let source = word(selector, source);
        finish(selector, UBFX, &[source, start.into(), (width - 1).into()]);
    } else if !is_immediate(mask.into()) && (is_immediate((!mask).into()) || !mask <= 0xffff) {
        clear_bits(selector, left, i64::from(!mask as i32).into());
    } else {
        binary(selector, [ANDri; 2], left, right);
    }
}

fn clear_bits(selector: &mut Selector, kept: Operand, cleared: Operand) {
    let kept = word(selector, kept);
    let cleared = Flexible::of(selector, cleared);
    selector.finish_with(cleared.apply(BICri, selector.original.results(), kept));
}

fn multiply(selector: &mut Selector, left: Operand, right: Operand) {
    // One less than a power of two is a reversed subtraction from the shifted value.
    match right.immediate().map(|factor| (factor as u32).wrapping_add(1)).filter(|power| power.is_power_of_two()) {
        Some(power) => {
            let source = word(selector, left);
            let shifted = Flexible::shifted(source, Shift::Left, power.ilog2().into());
            selector.finish_with(shifted.apply(RSBri, selector.original.results(), source));
        }
        None => on_registers(selector, MUL, &[left, right]),
    }
}

fn unsigned_high_product(selector: &mut Selector) {
    let inputs = [0, 1].map(|index| selector.input_register(index));
    let low = selector.temporary(Type::I32);
    selector.finish_with(instruction(UMULL, &[low, selector.original.result(0)], &inputs));
}

fn shift(selector: &mut Selector, source: Operand, amount: Operand) {
    let opcode = selector.original.opcode;
    let kind = shift_of(opcode).unwrap_or(Shift::Rotate);
    let Some(amount) = amount.immediate() else {
        let source = word(selector, source);
        let mut amount = word(selector, amount);
        if opcode == G_ROTL {
            amount = emit(selector, RSBri, Type::I32, &[amount, 0.into()]);
        }
        return finish(selector, MOVsr, &[source, amount, kind.by(0)]);
    };
    let amount = if opcode == G_ROTL { amount.wrapping_neg() & 31 } else { amount & 31 };
    let raised = absorbed(selector, source, G_SHL).and_then(|(source, by)| Some((source, by.immediate()?)));
    match raised.filter(|&(_, by)| matches!(opcode, G_LSHR | G_ASHR) && (1..=amount).contains(&by)) {
        Some((source, by)) => {
            let source = word(selector, source);
            finish(
                selector,
                if opcode == G_ASHR { SBFX } else { UBFX },
                &[source, (amount - by).into(), (31 - amount).into()],
            );
        }
        None => {
            let shifted = Flexible::shifted(word(selector, source), kind, amount);
            selector.finish_with(shifted.after(None, FlagTest::Always, MOVi, selector.original.results()));
        }
    }
}

/// A 64-bit sum or difference. Adding a negative constant is subtracting its magnitude.
fn pair(selector: &mut Selector) {
    let mut is_sum = selector.original.opcode == G_ADD_PAIR;
    let mut right = [selector.input(2), selector.input(3)];
    if let [Operand::Immediate(low @ ..0), Operand::Immediate(-1)] = right {
        is_sum = !is_sum;
        right = [(-low).into(), 0.into()];
    }
    let families = if is_sum { [[ADDSri; 2], [ADCri; 2]] } else { [[SUBSri, RSBSri], [SBCri, RSCri]] };
    let [low, high] = [0, 1].map(|half| {
        let result = selector.original.result(half);
        let (instruction, _) = either_way(selector, families[half], &[result], selector.input(half), right[half]);
        instruction
    });
    selector.insert(low);
    selector.finish_with(high);
}
