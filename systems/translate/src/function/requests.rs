//! Rare requests of attributes and metadata: a function for traps, an aligned loop, and doing without the x87 unit.

use clew_engine::{Dominators, Fault, Flags, Flow, Operand, Passing, Symbol, Type};
use clew_machine::features::Features;
use clew_module::metadata::{Item, Node};

use super::calls::Call;
use super::{Translator, Typed};
use crate::Result;
use crate::accept::unsupported;

const MAX_LOOP_ALIGNMENT: i64 = 4096;

impl Translator<'_, '_> {
    /// Calls the function that stands in for a trapping intrinsic, with the kind of trap if there is one.
    pub(super) fn call_trap_function(&mut self, name: &[u8], mut call: Call) -> Result<Typed> {
        let handler = match (self.definition.module.global_named(name), str::from_utf8(name)) {
            (Some(id), _) => Symbol::Global(id),
            (None, Ok(name)) if !name.contains('\0') => self.function.tables_mut().external(name.to_owned()),
            (None, _) => return Err(Fault::input(call.position, "the name of the function for traps must be text")),
        };
        call.parameters.iter_mut().for_each(|(_, passed)| passed.passing = Passing::ZeroExtended);
        self.emit_call(Operand::symbol(handler), call, Flags::empty())
    }

    /// Looks among the properties of the loop that the current block repeats.
    pub(super) fn note_loop_alignment(&mut self, properties: Node) -> Result<()> {
        for property in properties.items().filter_map(|item| properties.follow(item)) {
            let mut items = property.items();
            if items.next().and_then(|name| self.metadata.text(name)).as_deref() != Some(b"llvm.loop.align") {
                continue;
            }
            match items.next() {
                Some(Item::Integer(bytes @ 1..=MAX_LOOP_ALIGNMENT)) if bytes.count_ones() == 1 => {
                    self.aligned_loops.push((self.block, bytes.ilog2() as u8));
                }
                _ => {
                    let message = format!("a loop's alignment must be a power of two, at most {MAX_LOOP_ALIGNMENT}");
                    return Err(Fault::input(property.position(), message));
                }
            }
        }
        Ok(())
    }

    /// Gives the header of each such loop its alignment.
    pub(super) fn align_loops(&mut self) {
        if self.aligned_loops.is_empty() {
            return;
        }
        let flow = Flow::of(self.function);
        let dominators = Dominators::of(&flow);
        for &(latch, alignment_log2) in self.aligned_loops.iter().filter(|(latch, _)| flow.rank(*latch).is_some()) {
            for &successor in flow.successors(latch) {
                // An edge that passes arguments has a block of its own, which only the latch reaches.
                let is_edge = flow.predecessors(successor).len() == 1;
                let targets = if is_edge { flow.successors(successor) } else { std::slice::from_ref(&successor) };
                for &header in targets.iter().filter(|&&target| dominators.dominates(target, latch)) {
                    self.function.facts_mut(header).alignment_log2 = alignment_log2;
                }
            }
        }
    }

    /// Clew uses the x87 unit for `x86_fp80` and nothing else, so only that type needs it.
    pub(super) fn check_floating_point_unit(&self) -> Result<()> {
        let removed = self.subtarget.machine.features.baseline - self.subtarget.features;
        if !removed.contains(Features::X87) {
            return Ok(());
        }
        let function = &*self.function;
        for entity in function.all_instructions() {
            let instruction = function.instruction(entity);
            let mut types =
                instruction.operands().iter().filter_map(|operand| Some(function.type_of(operand.value()?)));
            if instruction.ty.lane() == Type::F80 || types.any(|ty| ty.lane() == Type::F80) {
                let what = "`x86_fp80` without its registers (the target feature `-x87`)";
                return Err(unsupported(function.location(entity).text, what));
            }
        }
        Ok(())
    }
}
