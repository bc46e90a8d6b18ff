//! Inline assembly.

use clew_engine::generic::{Address, G_BITCAST, G_FENCE, G_STORE, G_ZEXT, IMPLICIT_DEF, INLINEASM, Ordering};
use clew_engine::{
    Assembly, AssemblyOperand, Binding, Fault, Flags, Instruction, Operand, Signature, Type, zero_extend,
};
use clew_machine::Syntax;
use clew_machine::assembly::{Constraint, Constraints, Given, is_blank};

use super::calls::Call;
use super::operands::defined;
use super::{InlineAssembly, Leaves, Translator, Typed};
use crate::Result;
use crate::accept::unsupported;

pub(super) type Argument = (Type, Operand);

/// What a call has for one constraint: an argument with its type, or the type of a result.
#[derive(Clone, Copy)]
struct Slot<'text> {
    constraint: Constraint<'text>,
    ty: Type,
    argument: Operand,
    /// What an argument that is an address points to, if the call says and a register can hold it.
    element: Option<Type>,
}

impl Translator<'_, '_> {
    pub(super) fn inline_assembly(&mut self, statement: InlineAssembly, call: Call) -> Result<Typed> {
        let InlineAssembly { template, constraints: text, has_effects, is_intel } = statement;
        let constraints = Constraints::parse(&text);
        let position = call.position;
        let mismatch = || Fault::input(position, "the constraints don't match the operands of this inline assembly");
        let signature = self.signature_of(&call)?;
        let results = signature.results.iter().map(|result| result.ty);
        let mut slots = self.slots(&constraints, results, typed_arguments(&signature, &call)).ok_or_else(mismatch)?;
        self.note_element_types(&mut slots, &signature, &call);
        let is_ordered = has_effects || constraints.touches_memory();
        let leaves = match self.subtarget.target.syntax() {
            Some(syntax) if !is_blank(&template) || constraints.names_registers(syntax) => {
                let unsettled = Assembly { template, is_intel, ..Assembly::default() };
                self.statement_of(unsettled, &constraints, &slots, is_ordered, syntax)
            }
            _ if is_blank(&template) => self.pass_through(&constraints, &slots, is_ordered),
            _ => Err(format!("inline assembly with instructions (`{}`) on this target", first_words(&template))),
        };
        let (result_type, _) = call.result;
        Ok(self.result(result_type, leaves.map_err(|construct| unsupported(position, construct))?))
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
            suits.then_some(Slot { constraint, ty, argument, element: None })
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
        self.store_at(output.argument, stored_type, value);
    }

    /// Emits nothing if it fails. The error names what is not supported.
    fn statement_of(
        &mut self,
        unsettled: Assembly,
        constraints: &Constraints,
        slots: &[Slot],
        is_ordered: bool,
        syntax: &Syntax,
    ) -> std::result::Result<Leaves, String> {
        let given: Vec<_> = slots.iter().map(|slot| Given { ty: slot.ty, constant: slot.constant() }).collect();
        let assembly = constraints.settle(unsettled, &given, self.subtarget, syntax)?;
        let mut statement = Instruction::new(INLINEASM, &[], &[self.function.tables_mut().add_assembly(&assembly)]);
        for (slot, operand) in slots.iter().zip(&assembly.operands) {
            self.add_operand(&mut statement, slot, operand);
        }
        let reads_memory = assembly.operands.iter().any(|operand| operand.binding == Binding::Memory);
        statement.flags.set(Flags::VOLATILE, is_ordered || reads_memory);
        let results = Leaves::from_slice(statement.results());
        self.pending.push(statement);
        let mut leaves = Leaves::new();
        let outputs = slots.iter().zip(&assembly.operands).filter(|(_, operand)| operand.binding.is_output());
        for ((slot, operand), result) in outputs.zip(results) {
            if slot.constraint.is_indirect() {
                self.store_output(slot, operand.ty, result)
            } else {
                leaves.push(self.reinterpret(operand.ty, slot.ty, result))
            }
        }
        Ok(leaves)
    }

    /// Gives a statement the result or the input that one of its operands has been settled as.
    fn add_operand(&mut self, statement: &mut Instruction, slot: &Slot, operand: &AssemblyOperand) {
        match operand.binding {
            Binding::Output | Binding::EarlyOutput => statement.push_result(self.function.new_value(operand.ty).into()),
            Binding::Constant => statement.push_input(slot.constant().map_or(slot.argument, Operand::from)),
            Binding::Memory if slot.constraint.is_indirect() => statement.push_input(slot.argument),
            Binding::Memory => {
                let copy = self.frame_object(slot.ty.bytes().into(), 4);
                self.store_at(copy, slot.ty, slot.argument);
                statement.push_input(copy);
            }
            Binding::Input | Binding::Tied(_) => {
                statement.push_input(self.reinterpret(slot.ty, operand.ty, slot.argument))
            }
        }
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

    fn store_at(&mut self, pointer: Operand, ty: Type, value: Operand) {
        self.effect(G_STORE, ty, &Address::at(pointer, 0).operands()).push_input(value);
    }
}

impl Slot<'_> {
    fn constant(&self) -> Option<i64> {
        if !self.ty.is_integer() {
            return None;
        }
        let value = self.argument.immediate()?;
        Some(if self.ty == Type::I1 { zero_extend(value, 1) } else { value })
    }
}

pub(super) fn typed_arguments(signature: &Signature, call: &Call) -> impl Iterator<Item = Argument> {
    signature.parameters.iter().zip(&call.arguments).map(|(parameter, &argument)| (parameter.ty, defined(argument)))
}

/// Enough of a template to tell which it is.
fn first_words(template: &str) -> String {
    template.split_whitespace().take(4).collect::<Vec<_>>().join(" ")
}
