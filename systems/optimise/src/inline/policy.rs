//! Which functions can be inlined, at which calls, and where that pays.

use clew_engine::generic::*;
use clew_engine::{
    CopiedBody, CopiedInstruction, Entity, Flags, Function, GlobalId, Operand, Parameter, Passing, Signature, Symbol,
};
use clew_machine::features::Features;
use clew_machine::{Definition, Subtarget, TargetModule};
use clew_module::{FunctionAttributes, Inlining, Instrumentation};

use crate::edits::ends_badly;

/// What a callee may cost, in instructions, beyond what its call does.
const PLAIN_ALLOWANCE: u32 = 20;
const ENCOURAGED_ALLOWANCE: u32 = 50;
/// More for each argument that may let code fold or an object be promoted, up to a limit.
const ARGUMENT_ALLOWANCE: u32 = 10;
const MAX_KNOWN_ARGUMENTS: usize = 3;
/// All that counts this many times in a loop.
const LOOP_FACTOR: u32 = 2;
/// No call is worth a callee that costs more.
pub(super) const MAX_COST: u32 =
    LOOP_FACTOR * (ENCOURAGED_ALLOWANCE + MAX_KNOWN_ARGUMENTS as u32 * ARGUMENT_ALLOWANCE) + 16;
/// Each level of a recursive caller would take this much more stack.
const MAX_FRAME_BYTES: u64 = 512;

pub(super) const DEOPTIMISER: &str = "__llvm_deoptimize";

/// A function as it is inlined.
pub(super) struct Callee {
    pub id: GlobalId,
    pub body: CopiedBody,
    /// The routine of its landing pads, if it has any.
    pub personality: Option<GlobalId>,
    pub cost: u32,
    /// Each has left a scope and its variables, even if its code has folded away.
    pub inlined_calls: usize,
    has_statepoints: bool,
    /// Whether it has a call whose convention may depend on the target features.
    passes_vectors: bool,
    /// Whether it looks at its own frame, or grows it as it runs.
    needs_own_frame: bool,
}

/// A call that may be inlined.
pub(super) struct Site<'site, 'world> {
    pub function: &'site Function<'world>,
    pub subtarget: &'site Subtarget,
    pub definition: &'site Definition,
    pub call: Entity,
    pub is_in_loop: bool,
}

/// Whether all that the module says of a function allows inlining it.
pub(super) fn is_candidate(module: &TargetModule, id: GlobalId, is_for_jit: bool) -> bool {
    let global = module.global(id);
    let Some(item) = global.as_function().filter(|_| module.features.contains_key(&id)) else { return false };
    let attributes = &item.attributes;
    let has_own_entry = attributes.is_naked
        || !item.prologue.is_empty()
        || attributes.forced_stack_alignment.is_some()
        || attributes.cleared_registers.is_some()
        || attributes.xray.instrumentation == Instrumentation::Always;
    let is_watched =
        !attributes.entry_hooks.is_empty() || !attributes.exit_hooks.is_empty() || attributes.call_diagnostic.is_some();
    // A JIT can redefine whatever a module exports.
    let may_be_redefined = is_for_jit && global.is_definition() && !global.is_local();
    match attributes.inlining {
        _ if item.prototype.is_variadic || attributes.returns_twice || attributes.is_naked => false,
        Inlining::Never => false,
        Inlining::Always => true,
        _ => {
            module.is_authoritative(global)
                && !attributes.no_optimisation
                && !has_own_entry
                && !is_watched
                && !may_be_redefined
        }
    }
}

pub(super) fn is_forced(function: &Function, call: Entity, module: &TargetModule, callee: GlobalId) -> bool {
    let is_asked_by_callee =
        module.global(callee).as_function().is_some_and(|item| item.attributes.inlining == Inlining::Always);
    is_asked_by_callee || function.instruction(call).flags.contains(Flags::ALWAYS_INLINE)
}

/// A function has one personality routine.
pub(super) fn shares_personality(function: &Function, definition: &Definition, callee: &Callee) -> bool {
    let own = definition.item().personality.map(|own| own.routine).or(function.tables().personality.map(Some));
    callee.personality.is_none() || own.is_none_or(|routine| routine == callee.personality)
}

impl Callee {
    /// `None` if the function has something that can't be copied into another.
    pub fn of(function: &Function, definition: &Definition, inlined_calls: usize) -> Option<Self> {
        if function.blocks().any(|block| function.facts(block).address.is_some()) {
            return None;
        }
        let metadata = &definition.module.metadata;
        let body = function.copy_body(&|call| metadata.node(call).point());
        let needs_own_frame = body.frame.is_dynamic || body.frame.needs_frame_pointer;
        let (id, cost) = (definition.id, cost_of(&body));
        let mut callee = Self {
            id,
            body,
            personality: None,
            cost,
            inlined_calls,
            has_statepoints: false,
            passes_vectors: false,
            needs_own_frame,
        };
        for CopiedInstruction { instruction, call, .. } in &callee.body.instructions {
            let names_label =
                instruction.inputs().iter().any(|input| matches!(input.as_symbol(), Some(Symbol::BlockAddress(_))));
            let is_unique = instruction.flags.intersects(Flags::RETURNS_TWICE | Flags::MUST_TAIL | Flags::NO_DUPLICATE);
            if names_label || is_unique || matches!(instruction.opcode, G_VASTART | G_BRINDIRECT) {
                return None;
            }
            callee.needs_own_frame |= matches!(instruction.opcode, G_RETURN_ADDRESS | G_FRAME_ADDRESS);
            let Some((info, state)) = call.as_deref() else { continue };
            // Only the state of a "deopt" bundle can be put after a caller's.
            if state.as_ref().is_some_and(|state| {
                state.is_marker || state.patchpoint.is_some() || instruction.flags.contains(Flags::NO_INLINE)
            }) {
                return None;
            }
            if info.landing_pad.is_some() {
                callee.personality =
                    Some(definition.item().personality.map_or(callee.body.tables.personality, |own| own.routine)?);
            }
            callee.has_statepoints |= state.is_some();
            let signature = callee.body.tables.signature_of(instruction)?;
            callee.passes_vectors |=
                signature.parameters.iter().chain(&signature.results).any(|value| value.ty.is_vector());
        }
        Some(callee)
    }

    /// What a copy takes of time and memory, with or without debug information.
    pub fn size(&self) -> usize {
        self.body.instructions.len() + self.inlined_calls
    }

    pub fn signature(&self) -> Option<&Signature> {
        self.body.tables.signature_of(&self.body.instructions.first()?.instruction)
    }
}

/// About how many machine instructions a body comes to. Those on the way to a trap or an exception count for less.
fn cost_of(body: &CopiedBody) -> u32 {
    let cost_of_one = |CopiedInstruction { instruction, .. }: &CopiedInstruction| match instruction.opcode {
        G_ARGUMENTS | G_PARAMETERS | G_BR | G_RETURN | G_UNREACHABLE | G_TRUNC | G_BITCAST | G_LANDING_PAD
        | G_SELECTOR | G_LIFETIME_START | G_LIFETIME_END | COPY => 0,
        G_CALL | G_SWITCH | G_MEMCPY | G_MEMMOVE | G_MEMSET | INLINEASM => instruction.inputs().len() as u32,
        _ => 1,
    };
    let cost_of_block = |block: &[CopiedInstruction]| {
        let cost: u32 = block.iter().map(cost_of_one).sum();
        let is_rare = block.last().is_some_and(|last| ends_badly(&last.instruction));
        if is_rare && block[0].block.index() != 0 { cost / 2 } else { cost }
    };
    body.instructions.chunk_by(|first, second| first.block == second.block).map(cost_of_block).sum()
}

impl Site<'_, '_> {
    /// Whether the program would still do the same.
    pub fn allows(&self, callee: &Callee, is_forced: bool) -> bool {
        let (theirs, features) = (self.attributes_of(callee), self.definition.module.features[&callee.id]);
        let (own, frame) = (self.definition.attributes(), &callee.body.frame);
        let has_features = self.subtarget.features.contains(features - Features::UNSTATED)
            && (!callee.passes_vectors || self.subtarget.features == features);
        let loses_protection = theirs.stack_protector > own.stack_protector || theirs.probes_stack && !own.probes_stack;
        let suits_frame = !callee.needs_own_frame
            && frame.objects.iter().map(|object| object.size).sum::<u64>() <= MAX_FRAME_BYTES
            && (frame.objects.is_empty() || !loses_protection);
        // A runtime could rebuild the callee's frame only above this one's.
        let keeps_state = !callee.has_statepoints || self.function.deopt_state(self.call).is_some();
        self.passes_as_taken(callee)
            && has_features
            && keeps_state
            && (own.is_strict || !theirs.is_strict)
            && (is_forced || suits_frame)
    }

    pub fn is_worth(&self, callee: &Callee) -> bool {
        let (block, theirs) = (self.function.block_of(self.call), self.attributes_of(callee));
        let is_cold = self.function.facts(block).frequency == 0.0
            || self.function.last(block).is_some_and(|last| ends_badly(self.function.instruction(last)));
        if is_cold || theirs.is_cold || self.subtarget.prefers_size {
            return self.shrinks_by(callee);
        }
        let known =
            self.arguments().iter().filter(|argument| argument.value().is_none()).take(MAX_KNOWN_ARGUMENTS).count()
                as u32;
        let base = if theirs.inlining == Inlining::Encouraged { ENCOURAGED_ALLOWANCE } else { PLAIN_ALLOWANCE };
        let allowance = (base + known * ARGUMENT_ALLOWANCE) * if self.is_in_loop { LOOP_FACTOR } else { 1 };
        callee.cost <= self.call_cost() + allowance
    }

    pub fn shrinks_by(&self, callee: &Callee) -> bool {
        callee.cost <= self.call_cost()
    }

    fn call_cost(&self) -> u32 {
        self.arguments().len() as u32 + 4
    }

    fn arguments(&self) -> &[Operand] {
        let call = self.function.instruction(self.call);
        &call.inputs()
            [2..self.function.deopt_state(self.call).map_or(call.inputs().len(), |state| state.first_input(call))]
    }

    fn attributes_of(&self, callee: &Callee) -> &FunctionAttributes {
        &self.definition.module.global(callee.id).as_function().expect("a callee is a function").attributes
    }

    fn passes_as_taken(&self, callee: &Callee) -> bool {
        let call = self.function.tables().signature_of(self.function.instruction(self.call));
        let Some((given, taken)) = call.zip(callee.signature()) else { return false };
        let is_copy = |value: &Parameter| matches!(value.passing, Passing::ByValue(_));
        let agree = |given: &[Parameter], taken: &[Parameter]| {
            let is_alike = |(given, taken): (&Parameter, &Parameter)| {
                given.ty == taken.ty
                    && taken.passing != Passing::SwiftError
                    && (given.passing == taken.passing || !is_copy(given) && !is_copy(taken))
            };
            given.len() == taken.len() && given.iter().zip(taken).all(is_alike)
        };
        given.convention == taken.convention
            && agree(&given.parameters, &taken.parameters)
            && agree(&given.results, &taken.results)
    }
}
