//! The frame, the constant pool, jump tables and external names.

use clew_engine::{Exposure, FrameObject, FrameObjectKind, FrameSlot, GlobalId, Symbol, UnitSet};
use clew_machine::shared::pushed_return_address;

use super::yaml::Node;
use super::{Cursor, Parsed, Reader};
use crate::write::unstated_preserved;

impl Reader<'_, '_> {
    /// Reads the tables. The blocks must be known.
    pub(super) fn read_tables(&mut self, document: &Node) -> Parsed<()> {
        self.read_frame(document)?;
        for name in document.items("externals")? {
            self.function.tables_mut().external(String::from_utf8_lossy(&name.scalar()?.as_name()).into_owned());
        }
        for entry in document.items("exceptionTypes")? {
            let exception_type = entry.read(|cursor| self.exception_type(cursor))?;
            self.function.tables_mut().selector(exception_type);
        }
        if let Some(routine) = document.get("personality") {
            self.function.tables_mut().personality = routine.read(|cursor| self.exception_type(cursor))?;
        }
        for entry in document.items("inlinedCalls")? {
            let call = entry.read(|cursor| cursor.expect("debug-location").and_then(|()| self.point(cursor)))?;
            self.function.tables_mut().add_inlined_call(call);
        }
        for entry in document.items("constants")? {
            let symbol = self.function.tables_mut().constant(&entry.require("value")?.read(constant_bytes)?);
            declare(entry, self.numbering.constants.insert(entry.number("id")?, symbol))?;
        }
        for entry in document.get("jumpTable").map_or(Ok(&[][..]), |table| table.items("entries"))? {
            let targets = entry.items("blocks")?.iter().map(|target| target.read(|cursor| self.block(cursor)));
            let targets = targets.collect::<Parsed<_>>()?;
            let tables = &mut self.function.tables_mut().jump_tables;
            let symbol = Symbol::JumpTable(tables.len() as u32);
            tables.push(targets);
            declare(entry, self.numbering.jump_tables.insert(entry.number("id")?, symbol))?;
        }
        Ok(())
    }

    fn exception_type(&mut self, cursor: &mut Cursor) -> Parsed<Option<GlobalId>> {
        let start = *cursor;
        if cursor.eat_word("any") {
            return Ok(None);
        }
        match self.symbol(cursor)? {
            Symbol::Global(id) => Ok(Some(id)),
            _ => Err(start.expected("a global or `any`")),
        }
    }

    fn read_frame(&mut self, document: &Node) -> Parsed<()> {
        let machine = self.subtarget.machine;
        let mut frame = clew_engine::Frame { preserved: unstated_preserved(machine, self.stage), ..Default::default() };
        if document.get("calleeSavedRegisters").is_some() {
            frame.preserved = UnitSet::EMPTY;
            for name in document.items("calleeSavedRegisters")? {
                frame.preserved.insert(name.read(|cursor| self.register(cursor))?.unit);
            }
        }
        if let Some(facts) = document.get("frameInfo") {
            let size = facts.optional_number::<u32>("stackSize")?;
            frame.size = size.map_or(0, |size| size.saturating_add(pushed_return_address(machine)));
            frame.frame_pointer_depth = facts.optional_number("framePointerDepth")?;
            frame.popped_bytes = facts.optional_number("poppedBytes")?;
            frame.is_dynamic = facts.is_set("hasOpaqueSPAdjustment")?;
            frame.needs_frame_pointer = facts.is_set("isFrameAddressTaken")?;
        }
        // Clew numbers the objects of both lists together, and their order decides the layout.
        let mut entries = Vec::new();
        for (key, is_fixed) in [("fixedStack", true), ("stack", false)] {
            for entry in document.items(key)? {
                entries.push((entry.number::<u32>("id")?, is_fixed, entry));
            }
        }
        entries.sort_by_key(|entry| entry.0);
        for (id, is_fixed, entry) in entries {
            declare(entry, self.numbering.slots.insert((is_fixed, id), FrameSlot::new(frame.objects.len())))?;
            frame.objects.push(self.frame_object(entry, is_fixed)?);
        }
        *self.function.frame_mut() = frame;
        Ok(())
    }

    fn frame_object(&self, entry: &Node, is_fixed: bool) -> Parsed<FrameObject> {
        let offset = entry.optional_number("offset")?.unwrap_or(0);
        let kind = match (entry.get("type").map(Node::scalar).transpose()?.map(|mut text| text.word()), is_fixed) {
            (None | Some("default"), true) => FrameObjectKind::Incoming { offset },
            (Some("argument"), true) => FrameObjectKind::Argument { offset },
            (None | Some("default" | "variable-sized"), false) => FrameObjectKind::Local,
            (Some("spill-slot"), _) => FrameObjectKind::Spill,
            (Some("stack-protector"), false) => FrameObjectKind::Guard,
            (Some("outgoing-arguments"), false) => FrameObjectKind::Outgoing,
            (Some(other), _) => return Err(entry.fault(format!("no object in this list has the type `{other}`"))),
        };
        let exposure = match entry.get("exposure").map(Node::scalar).transpose()?.map(|mut text| text.word()) {
            None => Exposure::None,
            Some("address-taken") => Exposure::AddressTaken,
            Some("small-array") => Exposure::SmallArray,
            Some("large-array") => Exposure::LargeArray,
            Some(other) => return Err(entry.fault(format!("there is no exposure `{other}`"))),
        };
        let base = entry.get("base").map(|name| name.read(|cursor| self.register(cursor))).transpose()?;
        Ok(FrameObject {
            kind,
            size: entry.optional_number("size")?.unwrap_or(0),
            alignment: 1 << entry.get("alignment").map_or(Ok(0), |node| node.read(Cursor::alignment))?,
            exposure,
            base: base.map(|register| register.unit),
            offset: entry.optional_number("base-offset")?.unwrap_or(offset),
        })
    }
}

/// Fails if an entry's id already stood for something.
fn declare<Meaning>(entry: &Node, earlier: Option<Meaning>) -> Parsed<()> {
    earlier.map_or(Ok(()), |_| Err(entry.fault("an earlier entry has the same id")))
}

/// The bytes of an integer, a `float`, a `double`, or a vector of them.
pub(super) fn constant_bytes(cursor: &mut Cursor) -> Parsed<Vec<u8>> {
    if !cursor.eat("<") {
        return scalar_bytes(cursor);
    }
    // Each lane states its type again.
    while !cursor.eat(">") {
        cursor.skip()?;
    }
    let mut bytes = Vec::new();
    cursor.expect("<")?;
    cursor.separated(|cursor| scalar_bytes(cursor).map(|lane| bytes.extend(lane)))?;
    cursor.expect(">").map(|()| bytes)
}

fn scalar_bytes(cursor: &mut Cursor) -> Parsed<Vec<u8>> {
    // IR writes both kinds of float as a double, in decimal or by its bits.
    let double = |cursor: &mut Cursor| {
        if cursor.starts_with("0x") { cursor.number().map(f64::from_bits) } else { cursor.decimal() }
    };
    if cursor.eat_word("double") {
        return Ok(double(cursor)?.to_le_bytes().into());
    }
    if cursor.eat_word("float") {
        return Ok((double(cursor)? as f32).to_le_bytes().into());
    }
    let start = *cursor;
    let ty = cursor.try_type().filter(|ty| ty.is_integer() && ty.bits() <= 128);
    let ty = ty.ok_or_else(|| start.expected("an integer, a `float`, a `double`, or a vector of them"))?;
    let value = match cursor.try_word(|word| word.parse::<bool>().ok()) {
        Some(truth) => i128::from(truth),
        None => cursor.number()?,
    };
    Ok(value.to_le_bytes()[..ty.bytes() as usize].into())
}
