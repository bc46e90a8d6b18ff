//! Inline assembly.

use clew_engine::generic::*;
use clew_engine::{
    Assembly, AssemblyOperand, Binding, Fault, Flags, Instruction, Operand, Signature, TextOffset, Type, zero_extend,
};
use clew_machine::OwnStatement;
use clew_machine::assembler::is_blank;
use clew_machine::assembly::{Constraint, Constraints, Given, Known, with_landings};

use super::calls::Call;
use super::control::Terminator;
use super::operands::defined;
use super::{InlineAssembly, Leaves, Target, Translator, Typed};
use crate::Result;
use crate::accept::unsupported;

pub(super) type Argument = (Type, Operand);

/// What a call has for one constraint: an argument with its type, or the type of a result.
#[derive(Clone, Copy)]
struct Slot<'text> {
    constraint: Constraint<'text>,
    ty: Type,
    argument: Operand,
    /// What an argument that is an address points to, if the call says and a register can hold it. For the low word
    /// of a pair, the type of the whole.
    element: Option<Type>,
    /// The number of the low word, if this is the high word of an integer in a pair of registers.
    low_word: Option<usize>,
}

/// The output of an `asm goto` that says which label it went to, counting from 1.
pub(super) struct Landing {
    number: Operand,
    label_count: usize,
    position: TextOffset,
}

impl Translator<'_, '_> {
    pub(super) fn inline_assembly(&mut self, statement: InlineAssembly, call: Call) -> Result<Typed> {
        let position = call.position;
        let signature = self.signature_of(&call)?;
        let results = signature.results.iter().map(|result| result.ty);
        let constraints = Constraints::parse(&statement.constraints);
        let mismatch = || Fault::input(position, "the constraints don't match the operands of this inline assembly");
        let mut slots = self.slots(&constraints, results, typed_arguments(&signature, &call)).ok_or_else(mismatch)?;
        self.note_element_types(&mut slots, &signature, &call);
        let leaves = self.statement(&statement, constraints, slots, position)?;
        let (result_type, _) = call.result;
        Ok(self.result(result_type, leaves))
    }

    /// Emits a statement of Clew's own.
    pub(super) fn own_statement(
        &mut self,
        own: &OwnStatement,
        results: &[Type],
        arguments: &[Argument],
    ) -> Option<Leaves> {
        let constraints = Constraints::parse(&own.constraints);
        let slots = self.slots(&constraints, results.iter().copied(), arguments.iter().copied())?;
        self.statement_of(
            Assembly { template: own.template.clone(), ..Assembly::default() },
            &constraints,
            &slots,
            own.has_effects,
        )
        .ok()
    }

    fn statement<'text>(
        &mut self,
        statement: &InlineAssembly,
        mut constraints: Constraints<'text>,
        mut slots: Vec<Slot<'text>>,
        position: TextOffset,
    ) -> Result<Leaves> {
        self.require_no_landing()?;
        let (syntax, label_count) = (self.subtarget.target.syntax(), constraints.label_count);
        let refusal = |construct| unsupported(position, construct);
        // One without outputs is there for its effects, whether or not it says so.
        let is_ordered =
            statement.has_effects || !constraints.has_outputs() || constraints.touches_memory() || label_count > 0;
        let is_empty = is_blank(&statement.template) && label_count == 0;
        if is_empty && !constraints.names_registers(syntax) {
            return self.pass_through(&constraints, &slots, is_ordered).map_err(refusal);
        }
        let mut template = statement.template.clone();
        if label_count > 0 {
            template = with_landings(&template, slots.len(), label_count, syntax);
            let constraint = Constraint::GENERAL_OUTPUT;
            constraints.operands.push(constraint);
            slots.push(Slot { constraint, ty: Type::I32, argument: Operand::None, element: None, low_word: None });
        }
        self.split_pairs(&mut constraints, &mut slots);
        let unsettled = Assembly { template, is_intel: statement.is_intel, ..Assembly::default() };
        let mut leaves = self.statement_of(unsettled, &constraints, &slots, is_ordered).map_err(refusal)?;
        if label_count > 0 {
            self.landing = leaves.pop().map(|number| Landing { number, label_count, position });
        }
        Ok(leaves)
    }

    /// Ends a block with the `callbr` whose call has just been given.
    pub fn branch_from_assembly(&mut self, fallthrough: Target, labels: &[Target]) -> Result<()> {
        let Landing { number, label_count, .. } =
            self.landing.take().unwrap_or(Landing { number: 0.into(), label_count: 0, position: self.position });
        if label_count != labels.len() || self.pending_call.is_some() {
            return Err(unsupported(self.position, "a `callbr` that has no label constraint for each of its labels"));
        }
        let cases = (1..=label_count as i64).map(Operand::from).collect();
        let targets = [&[fallthrough], labels].concat();
        self.terminate(Terminator::Switch { ty: Type::I32, value: number, cases, targets });
        Ok(())
    }

    pub(super) fn require_no_landing(&self) -> Result<()> {
        match self.landing {
            Some(Landing { position, .. }) => Err(Fault::input(position, "only a `callbr` may have label constraints")),
            None => Ok(()),
        }
    }

    /// Makes two operands of each that a pair of general registers holds. The high words come last.
    fn split_pairs<'text>(&mut self, constraints: &mut Constraints<'text>, slots: &mut Vec<Slot<'text>>) {
        let (word, double) = (self.pointer, Type::integer(2 * self.pointer.bits()));
        for number in 0..slots.len() {
            let slot @ Slot { ty, argument, constraint, .. } = slots[number];
            if ty.bits() != double.bits() || !constraints.prefers_general_registers(number, self.subtarget) {
                continue;
            }
            let mut words = [argument; 2];
            if !constraint.is_result() {
                let whole = self.reinterpret(ty, double, argument);
                let high = self.compute(G_LSHR, double, &[whole, i64::from(word.bits()).into()]);
                words = [whole, high].map(|part| self.resize(G_ZEXT, double, word, part));
            }
            slots[number] = Slot { ty: word, argument: words[0], element: Some(ty), ..slot };
            slots.push(Slot { ty: word, argument: words[1], low_word: Some(number), ..slot });
            constraints.operands.push(constraint);
        }
    }

    fn join_pair(&mut self, words: [Operand; 2], ty: Type) -> Operand {
        let (word, double) = (self.pointer, Type::integer(2 * self.pointer.bits()));
        let [low, high] = words.map(|part| self.resize(G_ZEXT, word, double, part));
        let high = self.compute(G_SHL, double, &[high, i64::from(word.bits()).into()]);
        let whole = self.compute(G_OR, double, &[low, high]);
        self.reinterpret(double, ty, whole)
    }

    pub(super) fn signature_of(&self, call: &Call) -> Result<Signature> {
        let mut signature = Signature::default();
        self.describe(&mut signature, call.result, &call.parameters, call.position)?;
        Ok(signature)
    }

    /// Pairs each constraint with a result or an argument, if they come out even.
    fn slots<'text>(
        &self,
        constraints: &Constraints<'text>,
        mut results: impl Iterator<Item = Type>,
        mut arguments: impl Iterator<Item = Argument>,
    ) -> Option<Vec<Slot<'text>>> {
        let slot = |&constraint: &Constraint<'text>| {
            let (ty, argument) =
                if constraint.is_result() { (results.next()?, Operand::None) } else { arguments.next()? };
            let suits = if constraint.is_indirect() { ty == self.pointer } else { ty.bits() <= Type::MAX_BITS };
            suits.then_some(Slot { constraint, ty, argument, element: None, low_word: None })
        };
        let slots = constraints.operands.iter().map(slot).collect::<Option<_>>()?;
        (results.next().is_none() && arguments.next().is_none()).then_some(slots)
    }

    fn note_element_types(&self, slots: &mut [Slot], signature: &Signature, call: &Call) {
        let with_argument = slots.iter_mut().filter(|slot| !slot.constraint.is_result());
        for (slot, parameter) in with_argument.zip(&signature.parameters) {
            let (_, attributes) = &call.parameters[parameter.argument as usize];
            let Some(element) = attributes.element_type else { continue };
            let bytes = self.types.extent(element).map(|extent| extent.size).filter(|bytes| (1..=64).contains(bytes));
            slot.element = element.held().or(bytes.map(|bytes| Type::integer(bytes as u32 * 8)));
        }
    }

    /// Stores an output that went through a register, whose width is that of its tied input, at its own width.
    fn store_output(&mut self, output: &Slot, ty: Type, value: Operand) {
        let stored_type = output.element.unwrap_or(ty);
        let value = self.reinterpret(ty, stored_type, value);
        self.store_at(Address::at(output.argument, 0), stored_type, value);
    }

    /// Emits nothing if it fails. The error names what is not supported.
    fn statement_of(
        &mut self,
        unsettled: Assembly,
        constraints: &Constraints,
        slots: &[Slot],
        is_ordered: bool,
    ) -> std::result::Result<Leaves, String> {
        let given: Vec<_> =
            slots.iter().map(|slot| Given { ty: slot.ty, known: slot.known(), low_word: slot.low_word }).collect();
        let assembly = constraints.settle(unsettled, &given, self.subtarget, self.subtarget.target.syntax())?;
        // A statement that pushes is unwound through the frame pointer, unless it states its own rules.
        let stack = self.subtarget.machine.registers.stack_pointer.unit;
        self.function.frame_mut().needs_frame_pointer |=
            assembly.borrowed.contains(stack) && !assembly.template.contains(".cfi_");
        let mut statement = Instruction::new(INLINEASM, &[], &[self.function.tables_mut().add_assembly(&assembly)]);
        let operands = slots.iter().zip(&assembly.operands);
        let places: Vec<_> = operands.map(|(slot, operand)| self.add_operand(&mut statement, slot, operand)).collect();
        let reads_memory = assembly.operands.iter().any(|operand| operand.binding == Binding::Memory);
        statement.flags.set(Flags::VOLATILE, is_ordered || reads_memory);
        // A copy would define its labels again.
        statement.flags.set(Flags::NO_MERGE, has_label(&assembly.template));
        self.pending.push(statement);
        let mut leaves = Leaves::new();
        for (number, (slot, operand)) in slots.iter().zip(&assembly.operands).enumerate() {
            let place = places[number];
            if slot.constraint.is_indirect() && operand.binding.is_output() {
                self.store_output(slot, operand.ty, place);
            } else if slot.constraint.is_result() && slot.low_word.is_none() {
                leaves.push(match (slots.iter().position(|other| other.low_word == Some(number)), slot.element) {
                    (Some(high), Some(whole)) => self.join_pair([place, places[high]], whole),
                    _ if operand.binding == Binding::Memory => {
                        self.compute(G_LOAD, slot.ty, &Address::at(place, 0).operands())
                    }
                    _ => self.reinterpret(operand.ty, slot.ty, place),
                });
            }
        }
        Ok(leaves)
    }

    /// Gives a statement the result or the input that one of its operands has been settled as, and returns that.
    fn add_operand(&mut self, statement: &mut Instruction, slot: &Slot, operand: &AssemblyOperand) -> Operand {
        let input = match (operand.binding, slot.known()) {
            (Binding::Output | Binding::EarlyOutput, _) => {
                let result = self.function.new_value(operand.ty).into();
                statement.push_result(result);
                return result;
            }
            (Binding::Constant, Known::Number(number)) => number.into(),
            (Binding::Constant, _) => slot.argument,
            (Binding::Memory, _) if slot.constraint.is_indirect() => slot.argument,
            (Binding::Memory, _) => {
                let copy = self.frame_object(slot.ty.bytes().into(), 4);
                if !slot.constraint.is_result() {
                    self.store_at(Address::at(copy, 0), slot.ty, slot.argument);
                }
                copy
            }
            (Binding::Input | Binding::Tied(_), _) => self.reinterpret(slot.ty, operand.ty, slot.argument),
        };
        statement.push_input(input);
        input
    }

    /// Without instructions, a statement only hides values from the optimiser or orders accesses.
    fn pass_through(
        &mut self,
        constraints: &Constraints,
        slots: &[Slot],
        is_ordered: bool,
    ) -> std::result::Result<Leaves, String> {
        if let Some(constraint) = constraints.reading_a_register() {
            return Err(format!("reading a register through inline assembly ({constraint})"));
        }
        if is_ordered {
            self.effect(G_FENCE, Type::NONE, &[Ordering::Relaxed.operand()]);
        }
        let mut leaves = Leaves::new();
        for (number, output) in slots.iter().enumerate().filter(|(_, slot)| slot.constraint.is_output()) {
            match (constraints.tied_to(number).map(|input| slots[input]), output.constraint.is_indirect()) {
                (Some(input), true) => self.store_output(output, input.ty, input.argument),
                (Some(input), false) => leaves.push(self.reinterpret(input.ty, output.ty, input.argument)),
                (None, true) => {}
                (None, false) => leaves.push(self.untied_output(output, slots)),
            }
        }
        Ok(leaves)
    }

    /// What a statement without instructions leaves in an output. GCC and LLVM give a lone output the register of a
    /// lone input, and some statements count on that.
    fn untied_output(&mut self, output: &Slot, slots: &[Slot]) -> Operand {
        if let [_, input] = slots
            && input.ty == output.ty
            && !input.constraint.is_output()
            && !input.constraint.is_indirect()
        {
            return input.argument;
        }
        self.compute(IMPLICIT_DEF, output.ty, &[])
    }

    /// The same bits as another type, cut short or followed by zeros.
    pub(super) fn reinterpret(&mut self, from: Type, to: Type, source: Operand) -> Operand {
        let from_bits = Type::integer(from.bits());
        let to_bits = Type::integer(to.bits());
        if from == to {
            source
        } else if from_bits == to_bits {
            self.convert(G_BITCAST, from, to, &[source])
        } else {
            let bits = self.reinterpret(from, from_bits, source);
            let resized = self.resize(G_ZEXT, from_bits, to_bits, bits);
            self.reinterpret(to_bits, to, resized)
        }
    }

    pub(super) fn store_at(&mut self, address: Address, ty: Type, value: Operand) {
        self.effect(G_STORE, ty, &address.operands()).push_input(value);
    }
}

impl Slot<'_> {
    fn known(&self) -> Known {
        match self.argument {
            _ if !self.ty.is_integer() => Known::Nothing,
            Operand::Immediate(value) => Known::Number(if self.ty == Type::I1 { zero_extend(value, 1) } else { value }),
            Operand::Symbol { .. } => Known::Address,
            _ => Known::Nothing,
        }
    }
}

pub(super) fn typed_arguments(signature: &Signature, call: &Call) -> impl Iterator<Item = Argument> {
    signature.parameters.iter().zip(&call.arguments).map(|(parameter, &argument)| (parameter.ty, defined(argument)))
}

/// A colon within `${0:w}` ends no label.
fn has_label(template: &str) -> bool {
    template.matches(':').count()
        > template
            .split("${")
            .skip(1)
            .filter(|rest| rest.split('}').next().is_some_and(|inside| inside.contains(':')))
            .count()
}
