//! The frame, the constant pool, jump tables and external names.

use clew_engine::{Exposure, Frame, FrameObject, FrameObjectKind, Stage, Symbol, Tables, UnitSet};
use clew_machine::Description;
use clew_machine::shared::pushed_return_address;
use clew_machine::spelling::{quoted_name, symbol_text};

use super::{Printer, put_list, yaml_scalar};

impl Printer<'_> {
    pub(super) fn tables(&self, out: &mut String, stage: Stage) {
        // Inline assembly, signatures, expressions and handlers are printed where they are used.
        let Tables {
            assemblies: _,
            jump_tables,
            pool,
            externals,
            exception_types,
            signatures: _,
            expressions: _,
            handlers: _,
            personality,
            inlined_calls,
        } = self.function.tables();
        self.frame(out, self.function.frame(), stage);
        if let Some(routine) = *personality {
            let name = symbol_text(Symbol::Global(routine), &self.definition.module, externals);
            put!(out, "personality:     {}\n", yaml_scalar(&name));
        }
        for (index, &call) in inlined_calls.iter().enumerate() {
            out.push_str(if index == 0 { "inlinedCalls:\n  - '" } else { "  - '" });
            self.location(out, call);
            out.push_str("'\n");
        }
        if !pool.is_empty() {
            out.push_str("constants:\n");
        }
        for (id, bytes) in pool.iter().enumerate() {
            put!(out, "  - {{ id: {id}, value: '{}' }}\n", constant_text(bytes));
        }
        if !jump_tables.is_empty() {
            out.push_str("jumpTable:\n  kind:            label-difference32\n  entries:\n");
        }
        for (id, targets) in jump_tables.iter().enumerate() {
            put!(out, "    - id:              {id}\n      blocks:          [ ");
            // A table whose branch was erased may name blocks that went with it.
            let numbers: Option<Vec<usize>> = targets.iter().map(|block| self.block_numbers[block.index()]).collect();
            put_list(out, numbers.unwrap_or_default(), |out, number| put!(out, "'%bb.{number}'"));
            out.push_str(" ]\n");
        }
        if !exception_types.is_empty() {
            out.push_str("exceptionTypes:  [ ");
            put_list(out, exception_types.iter(), |out, ty| {
                let name = ty.map(|id| symbol_text(Symbol::Global(id), &self.definition.module, externals));
                out.push_str(&name.map_or("any".into(), |name| yaml_scalar(&name).to_string()));
            });
            out.push_str(" ]\n");
        }
        if !externals.is_empty() {
            out.push_str("externals:       [ ");
            put_list(out, externals.iter(), |out, name| out.push_str(&yaml_scalar(&quoted_name(name.as_bytes()))));
            out.push_str(" ]\n");
        }
    }

    fn frame(&self, out: &mut String, frame: &Frame, stage: Stage) {
        let Frame { objects, is_dynamic, needs_frame_pointer, preserved, popped_bytes, size, frame_pointer_depth } =
            frame;
        let machine = self.subtarget.machine;
        if *preserved != unstated_preserved(machine, stage) {
            out.push_str("calleeSavedRegisters: [ ");
            put_list(out, self.whole_registers(*preserved), |out, name| put!(out, "'${name}'"));
            out.push_str(" ]\n");
        }
        let facts = [
            (*size != 0).then(|| format!("stackSize:       {}", size.saturating_sub(pushed_return_address(machine)))),
            frame_pointer_depth.map(|depth| format!("framePointerDepth: {depth}")),
            popped_bytes.map(|bytes| format!("poppedBytes:     {bytes}")),
            is_dynamic.then(|| "hasOpaqueSPAdjustment: true".to_owned()),
            needs_frame_pointer.then(|| "isFrameAddressTaken: true".to_owned()),
        ];
        if facts.iter().any(Option::is_some) {
            out.push_str("frameInfo:\n");
        }
        for fact in facts.iter().flatten() {
            put!(out, "  {fact}\n");
        }
        for (key, wants_fixed) in [("fixedStack", true), ("stack", false)] {
            let is_listed = |object: &FrameObject| object.kind.fixed_offset().is_some() == wants_fixed;
            if objects.iter().any(is_listed) {
                put!(out, "{key}:\n");
            }
            for (id, object) in objects.iter().enumerate().filter(|(_, object)| is_listed(object)) {
                self.frame_object(out, id, object);
            }
        }
    }

    fn frame_object(&self, out: &mut String, id: usize, object: &FrameObject) {
        let FrameObject { kind, size, alignment, exposure, base, offset } = *object;
        let (kind, stated_offset) = match kind {
            FrameObjectKind::Local => ("default", offset),
            FrameObjectKind::Spill => ("spill-slot", offset),
            FrameObjectKind::Guard => ("stack-protector", offset),
            FrameObjectKind::Outgoing => ("outgoing-arguments", offset),
            FrameObjectKind::Incoming { offset } => ("default", offset),
            FrameObjectKind::Argument { offset } => ("argument", offset),
        };
        put!(out, "  - {{ id: {id}, type: {kind}, offset: {stated_offset}, size: {size}, alignment: {alignment}");
        out.push_str(match exposure {
            Exposure::None => "",
            Exposure::AddressTaken => ", exposure: address-taken",
            Exposure::SmallArray => ", exposure: small-array",
            Exposure::LargeArray => ", exposure: large-array",
        });
        if let Some(base) = base {
            put!(out, ", base: '${}'", self.unit(base));
        }
        if offset != stated_offset {
            put!(out, ", base-offset: {offset}");
        }
        out.push_str(" }\n");
    }
}

/// What a function preserves if it has no `calleeSavedRegisters:`.
pub fn unstated_preserved(machine: &Description, stage: Stage) -> UnitSet {
    if stage < Stage::Lower { UnitSet::EMPTY } else { machine.registers.callee_saved }
}

/// An IR constant with these bytes.
fn constant_text(bytes: &[u8]) -> String {
    let lane = [8, 4, 2].into_iter().find(|&lane| bytes.len().is_multiple_of(lane)).unwrap_or(1);
    let mut lanes = String::new();
    put_list(&mut lanes, bytes.chunks(lane), |out, chunk| {
        let value = chunk.iter().rev().fold(0u64, |value, &byte| value << 8 | u64::from(byte));
        put!(out, "i{} u0x{value:X}", lane * 8);
    });
    if bytes.len() == lane { lanes } else { format!("<{} x i{}> <{lanes}>", bytes.len() / lane, lane * 8) }
}
