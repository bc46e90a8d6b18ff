//! A function's body as plain data, and pasting that into another function, with its records and its debug refs.

use std::borrow::Cow;

use bevy_ecs::entity::Entity;
use rustc_hash::FxHashMap;

use super::{Anchor, Function, Position};
use crate::generic::{G_ARGUMENTS, G_PARAMETERS};
use crate::{
    Absence, Block, BlockFacts, CallSiteInfo, Clause, DebugOperand, DebugRef, DeoptState, Fate, Frame, FrameSlot,
    HandlerId, Instruction, MetadataId, NumberedValue, Operand, SourceAtom, SourceLocation, SourcePoint, Step, Symbol,
    SystemId, Tables, Type, Value,
};

/// A body before the lower stage. Its blocks, values and numbers count from the start.
pub struct CopiedBody {
    /// In layout order, each block's after those of the one before.
    pub instructions: Vec<CopiedInstruction>,
    /// The facts of each block.
    pub blocks: Vec<BlockFacts>,
    /// The type of each value.
    pub values: Vec<Type>,
    /// Its frame.
    pub frame: Frame,
    /// Every call that a point names is among its inlined ones.
    pub tables: Tables,
    fates: Vec<(NumberedValue, Fate)>,
    last_number: u32,
    system_names: Vec<Cow<'static, str>>,
}

/// An instruction with its components.
pub struct CopiedInstruction {
    /// The instruction.
    pub instruction: Instruction,
    /// The block that it is in.
    pub block: Block,
    /// The records of a call.
    pub call: Option<Box<(CallSiteInfo, Option<DeoptState>)>>,
    location: SourceLocation,
    atom: Option<SourceAtom>,
    number: Option<u32>,
    /// Those that are anchored before it.
    debug_refs: Vec<DebugRef>,
}

/// What a body has become in another function.
pub struct PastedBody {
    /// In order. The first has the arguments as its parameters, and nothing goes there yet.
    pub blocks: Vec<Block>,
    /// In the order of [`CopiedBody::instructions`]. Returns are still returns.
    pub instructions: Vec<Entity>,
    /// Its frame objects.
    pub slots: Vec<FrameSlot>,
}

/// Gives what is copied dense ids, and keeps only the fates and the inlined calls that it needs.
struct Copier<'copy> {
    stated_call: &'copy dyn Fn(MetadataId) -> Option<SourcePoint>,
    tables: Tables,
    calls: FxHashMap<MetadataId, MetadataId>,
    numbers: FxHashMap<u32, u32>,
    /// The named values whose fate is yet to be looked at.
    waiting: Vec<NumberedValue>,
}

/// How the ids of a copied body become those of the function that it is pasted in.
struct Paster<'body> {
    body: &'body CopiedBody,
    blocks: Vec<Block>,
    slots: Vec<FrameSlot>,
    first_value: usize,
    numbers_before: u32,
    first_system: usize,
    /// The id of the call, and the index of the first of the body's own, unless the body goes without its places.
    calls: Option<(MetadataId, usize)>,
}

impl Function<'_> {
    /// Needs a function without unreachable blocks. `stated_call` gives the content of a `DILocation` of the module.
    #[doc(hidden)]
    pub fn copy_body(&self, stated_call: &dyn Fn(MetadataId) -> Option<SourcePoint>) -> CopiedBody {
        let mut blocks = vec![None; self.block_limit()];
        self.blocks().zip(0..).for_each(|(block, index)| blocks[block.index()] = Some(Block::new(index)));
        let block_of = |block: Block| blocks[block.index()].expect("only blocks of the function are named");
        let (mut values, mut types) = (vec![None; self.value_limit()], Vec::new());
        let tables = Tables { inlined_calls: Vec::new(), ..self.tables().clone() };
        let (calls, numbers, waiting) = Default::default();
        let mut copier = Copier { stated_call, tables, calls, numbers, waiting };
        let mut copy = |entity| {
            let mut instruction = self.instruction(entity).clone();
            for operand in instruction.operands_mut() {
                match operand {
                    Operand::Block(block) => *block = block_of(*block),
                    Operand::Value(value) => {
                        *value = *values[value.index()].get_or_insert_with(|| {
                            types.push(self.type_of(*value));
                            Value::new(types.len() - 1)
                        });
                    }
                    _ => {}
                }
            }
            let call = self.call_site(entity).map(|info| {
                let info = CallSiteInfo { landing_pad: info.landing_pad.map(block_of), ..info.clone() };
                Box::new((info, self.deopt_state(entity).cloned()))
            });
            let location = self.location(entity);
            CopiedInstruction {
                instruction,
                block: block_of(self.block_of(entity)),
                call,
                location: SourceLocation { point: location.point.map(|point| copier.point(self, point)), ..location },
                atom: self.atom(location),
                number: self.number(entity).map(|number| copier.number(number)),
                debug_refs: self
                    .debug_refs(Anchor::Before(entity))
                    .map(|(_, own)| copier.debug_ref(self, own))
                    .collect(),
            }
        };
        let instructions = self.all_instructions().map(&mut copy).collect();
        let fates = copier.fates(self);
        CopiedBody {
            instructions,
            blocks: self.blocks().map(|block| *self.facts(block)).collect(),
            values: types,
            frame: self.frame().clone(),
            last_number: copier.numbers.len() as u32,
            tables: copier.tables,
            fates,
            system_names: self.body.system_names.clone(),
        }
    }

    /// Adds a body after a block, as inlined at `call`. Unless both the call and the body have places in the source,
    /// the body's code all counts as the call's, and it has no variables.
    #[doc(hidden)]
    pub fn paste_body(
        &mut self,
        body: &CopiedBody,
        after: Block,
        call: SourceLocation,
        has_places: bool,
    ) -> PastedBody {
        let paster = Paster::new(self, body, after, call.point.filter(|_| has_places));
        let instructions = body.instructions.iter().map(|copied| paster.instruction(self, copied, call)).collect();
        if paster.calls.is_some() {
            for (value, fate) in &body.fates {
                let fate = map_fate(fate, |operand| paster.debug_operand(self, operand));
                self.record_fate(paster.numbered(*value), fate);
            }
        }
        PastedBody { blocks: paster.blocks, instructions, slots: paster.slots }
    }
}

impl Copier<'_> {
    fn number(&mut self, number: u32) -> u32 {
        let next = self.numbers.len() as u32 + 1;
        *self.numbers.entry(number).or_insert(next)
    }

    fn point(&mut self, function: &Function, point: SourcePoint) -> SourcePoint {
        let content = |id| match Tables::inlined_call_index(id) {
            Some(index) => Some(function.tables().inlined_calls[index]),
            None => (self.stated_call)(id),
        };
        let (mut missing, mut next) = (Vec::new(), point.inlined_at);
        while let Some(id) = next.filter(|id| !self.calls.contains_key(id))
            && let Some(call) = content(id)
        {
            missing.push((id, call));
            next = call.inlined_at;
        }
        let mut inlined_at = next.and_then(|id| self.calls.get(&id).copied());
        for (id, call) in missing.into_iter().rev() {
            let new = self.tables.add_inlined_call(SourcePoint { inlined_at, ..call });
            self.calls.insert(id, new);
            inlined_at = Some(new);
        }
        SourcePoint { inlined_at, ..point }
    }

    fn debug_ref(&mut self, function: &Function, original: &DebugRef) -> DebugRef {
        let mut copy = original.clone();
        match &mut copy {
            DebugRef::Assignment(assignment) => {
                assignment.point = self.point(function, assignment.point);
                assignment.values.iter_mut().for_each(|operand| *operand = self.operand(function, *operand));
            }
            DebugRef::Label { point, .. } => *point = self.point(function, *point),
            DebugRef::Arrival { .. } => {}
        }
        copy
    }

    /// Passes over substitutions, so that their chains don't grow with each level of inlining.
    fn operand(&mut self, function: &Function, operand: DebugOperand) -> DebugOperand {
        let DebugOperand::Numbered(mut value) = operand else { return operand };
        while let Some(&Fate::Substituted { by, narrowed_to: None }) = function.fate(value) {
            value = by;
        }
        self.waiting.push(value);
        DebugOperand::Numbered(NumberedValue { number: self.number(value.number), ..value })
    }

    fn fates(&mut self, function: &Function) -> Vec<(NumberedValue, Fate)> {
        let (mut fates, mut seen) = (Vec::new(), rustc_hash::FxHashSet::default());
        while let Some(value) = self.waiting.pop() {
            if let Some(fate) = function.fate(value)
                && seen.insert(value)
            {
                let own = NumberedValue { number: self.number(value.number), ..value };
                fates.push((own, map_fate(fate, |operand| self.operand(function, operand))));
            }
        }
        fates
    }
}

/// `map` keeps a numbered value one.
fn map_fate(fate: &Fate, mut map: impl FnMut(DebugOperand) -> DebugOperand) -> Fate {
    let mut mapped = fate.clone();
    match &mut mapped {
        Fate::Substituted { by, .. } => {
            if let DebugOperand::Numbered(new) = map(DebugOperand::Numbered(*by)) {
                *by = new;
            }
        }
        Fate::Restated(formula) => {
            for step in &mut formula.steps {
                if let Step::Input(input, _) = step {
                    *input = map(*input);
                }
            }
        }
        Fate::Split(parts) => parts.iter_mut().for_each(|(part, _)| *part = map(*part)),
        Fate::Lost { .. } => {}
    }
    mapped
}

impl<'body> Paster<'body> {
    fn new(function: &mut Function, body: &'body CopiedBody, mut after: Block, call: Option<SourcePoint>) -> Self {
        let frequency = function.facts(after).frequency;
        let new_block = |facts: &BlockFacts| {
            after = function.new_block(Some(after), frequency * facts.frequency);
            function.facts_mut(after).alignment_log2 = facts.alignment_log2;
            after
        };
        let blocks = body.blocks.iter().map(new_block).collect();
        let first_value = function.value_limit();
        body.values.iter().for_each(|&ty| _ = function.new_value(ty));
        let frame = function.frame_mut();
        let slots = (frame.objects.len()..).map(FrameSlot::new).take(body.frame.objects.len()).collect();
        frame.objects.extend_from_slice(&body.frame.objects);
        frame.is_dynamic |= body.frame.is_dynamic;
        frame.needs_frame_pointer |= body.frame.needs_frame_pointer;
        let (numbers_before, first_system) = (function.last_number(), function.body.system_names.len());
        let mut paster = Self { body, blocks, slots, first_value, numbers_before, first_system, calls: None };
        if let Some(call) = call {
            function.reserve_numbers(numbers_before + body.last_number);
            function.body.system_names.extend_from_slice(&body.system_names);
            let tables = function.tables_mut();
            paster.calls = Some((tables.add_inlined_call(call), tables.inlined_calls.len()));
            tables.inlined_calls.extend(body.tables.inlined_calls.iter().map(|&inner| paster.point(inner)));
        }
        paster
    }

    fn instruction(&self, function: &mut Function, copied: &CopiedInstruction, call: SourceLocation) -> Entity {
        let (block, has_places) = (self.blocks[copied.block.index()], self.calls.is_some());
        let mut instruction = match copied.instruction.opcode {
            G_ARGUMENTS => Instruction::new(G_PARAMETERS, copied.instruction.results(), &[]),
            _ => copied.instruction.clone(),
        };
        instruction.operands_mut().iter_mut().for_each(|operand| *operand = self.operand(function, *operand));
        let own = SourceLocation { point: copied.location.point.map(|point| self.point(point)), ..copied.location };
        let entity = function.insert(Position::End(block), instruction, if has_places { own } else { call });
        if let Some((info, state)) = copied.call.as_deref() {
            let info = CallSiteInfo {
                callee: info.callee.map(|callee| self.symbol(function, callee)),
                landing_pad: info.landing_pad.map(|pad| self.blocks[pad.index()]),
                handler: info.handler.and_then(|handler| self.handler(function, handler)),
                ..info.clone()
            };
            function.set_call_site(entity, info);
            state.iter().for_each(|state| function.set_deopt_state(entity, state.clone()));
        }
        if has_places {
            copied.atom.into_iter().for_each(|atom| function.set_atom(own.text, atom));
            copied.number.into_iter().for_each(|number| function.assign_number(entity, self.numbers_before + number));
            for debug_ref in &copied.debug_refs {
                let debug_ref = self.debug_ref(function, debug_ref);
                function.add_debug_ref(Anchor::Before(entity), debug_ref);
            }
        }
        entity
    }

    #[inline]
    fn operand(&self, function: &mut Function, operand: Operand) -> Operand {
        let tables = &self.body.tables;
        match operand {
            Operand::Value(value) => Value::new(self.first_value + value.index()).into(),
            Operand::Block(block) => self.blocks[block.index()].into(),
            Operand::Frame { slot, offset } => Operand::Frame { slot: self.slots[slot.index()], offset },
            Operand::Symbol { symbol, offset, modifier } => {
                Operand::Symbol { symbol: self.symbol(function, symbol), offset, modifier }
            }
            Operand::Signature(id) => function.tables_mut().signature(tables.signatures[id.index()].clone()),
            Operand::Assembly(id) => function.tables_mut().add_assembly(&tables.assemblies[id.index()]),
            other => other,
        }
    }

    fn symbol(&self, function: &mut Function, symbol: Symbol) -> Symbol {
        match symbol {
            Symbol::External(index) => function.declare_symbol(self.body.tables.externals[index as usize].clone()),
            Symbol::Pool(index) => function.tables_mut().constant(&self.body.tables.pool[index as usize]),
            other => other,
        }
    }

    fn handler(&self, function: &mut Function, handler: HandlerId) -> Option<HandlerId> {
        let (old, new) = (&self.body.tables, function.tables_mut());
        let mut selector = |&selector: &u32| new.selector(old.exception_types[selector as usize - 1]);
        let clause = |clause: &Clause| match clause {
            Clause::Catch(caught) => Clause::Catch(selector(caught)),
            Clause::Filter(allowed) => Clause::Filter(allowed.iter().map(&mut selector).collect()),
            Clause::Cleanup => Clause::Cleanup,
        };
        let clauses: Vec<Clause> = old.handlers[handler.index()].iter().map(clause).collect();
        new.handler(&clauses)
    }

    fn point(&self, point: SourcePoint) -> SourcePoint {
        let Some((call, first)) = self.calls else { return point };
        let inner = point.inlined_at.and_then(Tables::inlined_call_index);
        SourcePoint { inlined_at: Some(inner.map_or(call, |index| Tables::inlined_call_id(first + index))), ..point }
    }

    fn numbered(&self, value: NumberedValue) -> NumberedValue {
        NumberedValue { number: self.numbers_before + value.number, ..value }
    }

    fn debug_ref(&self, function: &mut Function, original: &DebugRef) -> DebugRef {
        let mut copy = original.clone();
        match &mut copy {
            DebugRef::Assignment(assignment) => {
                assignment.point = self.point(assignment.point);
                let words = &self.body.tables.expressions[assignment.expression.index()];
                assignment.expression = function.tables_mut().expression(words);
                assignment.values.iter_mut().for_each(|operand| *operand = self.debug_operand(function, *operand));
            }
            DebugRef::Label { point, .. } => *point = self.point(*point),
            DebugRef::Arrival { .. } => {}
        }
        copy
    }

    fn debug_operand(&self, function: &mut Function, operand: DebugOperand) -> DebugOperand {
        match operand {
            DebugOperand::Numbered(value) => DebugOperand::Numbered(self.numbered(value)),
            DebugOperand::Frame(slot, offset) => DebugOperand::Frame(self.slots[slot.index()], offset),
            DebugOperand::Symbol(symbol, offset) => DebugOperand::Symbol(self.symbol(function, symbol), offset),
            DebugOperand::Undefined(Absence::Withdrawn(system)) => {
                DebugOperand::Undefined(Absence::Withdrawn(SystemId::new(self.first_system + system.index())))
            }
            other => other,
        }
    }
}
