//! Operands and signatures.

use clew_engine::{
    Assembly, AssemblyOperand, Binding, Block, Condition, FrameSlot, Operand, Origin, Parameter, Passing, Register,
    Signature, Symbol, Type, UnitSet, Value,
};

use super::{Cursor, Parsed, Reader};

/// What llc says of a register operand that Clew works out for itself.
const LIVENESS_WORDS: [&str; 7] = ["killed", "dead", "renamable", "internal", "early-clobber", "debug-use", "undef"];

/// An operand as written.
pub(super) struct Written {
    /// `None` for an implicit register that Clew doesn't track.
    pub operand: Option<Operand>,
    /// Whether it says `def` or `implicit-def`.
    pub is_result: bool,
}

impl Reader<'_, '_> {
    pub(super) fn operand(&mut self, cursor: &mut Cursor) -> Parsed<Written> {
        let mut is_implicit = false;
        let mut is_result = false;
        loop {
            match cursor.peek_word() {
                "implicit" => is_implicit = true,
                "implicit-def" => (is_implicit, is_result) = (true, true),
                "def" => is_result = true,
                "undef" if !is_followed_by_register(*cursor) => break,
                word if LIVENESS_WORDS.contains(&word) => {}
                _ => break,
            }
            cursor.word();
        }
        let is_status =
            |word: &str| self.subtarget.machine.mir.status_registers.contains(&word.strip_prefix('$')?).then_some(());
        let operand = if !is_implicit {
            Some(self.plain_operand(cursor)?)
        } else if cursor.try_word(is_status).is_some() {
            None
        } else {
            Some(Operand::Implicit(self.register(cursor)?))
        };
        // Ties follow from the opcode.
        if cursor.starts_with("(tied-def") {
            cursor.skip()?;
        }
        Ok(Written { operand, is_result })
    }

    fn intrinsic(&self, cursor: &mut Cursor) -> Parsed<Operand> {
        let start = *cursor;
        cursor.expect("@")?;
        let id = self.subtarget.machine.intrinsics.find(&cursor.name()?);
        id.map(Operand::Intrinsic).ok_or_else(|| start.expected("one of the target's intrinsics"))
    }

    fn plain_operand(&mut self, cursor: &mut Cursor) -> Parsed<Operand> {
        let registers = &self.subtarget.machine.registers;
        Ok(match cursor.peek_word() {
            "$noreg" | "_" => skip_word(cursor, Operand::None),
            "undef" => skip_word(cursor, Operand::Undefined),
            "intpred" | "floatpred" => condition(cursor)?.into(),
            "signature" => self.function.tables_mut().signature(signature(cursor)?),
            "asm" => {
                let assembly = self.assembly(cursor)?;
                self.function.tables_mut().add_assembly(&assembly)
            }
            "intrinsic" => {
                cursor.word();
                cursor.enclosed(|cursor| self.intrinsic(cursor))?
            }
            "CustomRegMask" => Operand::Clobbers(!self.units_after("CustomRegMask", cursor)?),
            // llc names a mask after its convention. Only the C convention's is known, or one that preserves nothing.
            mask if mask.starts_with("csr_") => {
                let preserves_nothing = mask.ends_with("noregs") || mask.ends_with("noneregs");
                let preserved = if preserves_nothing { UnitSet::EMPTY } else { registers.callee_saved };
                skip_word(cursor, Operand::Clobbers(!(preserved | UnitSet::single(registers.stack_pointer.unit))))
            }
            _ if cursor.starts_with("$") => self.register(cursor)?.into(),
            _ if cursor.is_at_number() => cursor.bits()?.into(),
            _ if cursor.starts_with("%bb.") => self.block(cursor)?.into(),
            _ if is_at_slot(cursor) => Operand::Frame { slot: self.slot(cursor)?, offset: offset(cursor)? },
            _ if is_at_value(*cursor) => {
                let value = self.value(cursor)?;
                if cursor.starts_with("($") {
                    Operand::Fixed(value, cursor.enclosed(|cursor| self.register(cursor))?)
                } else {
                    value.into()
                }
            }
            _ => {
                let modifier = if cursor.eat_word("target-flags") { self.modifier(cursor)? } else { 0 };
                Operand::Symbol { symbol: self.symbol(cursor)?, offset: offset(cursor)?, modifier }
            }
        })
    }

    /// The registers in the list after `word`, if that is next.
    fn units_after(&self, word: &str, cursor: &mut Cursor) -> Parsed<UnitSet> {
        let mut units = UnitSet::EMPTY;
        if cursor.eat_word(word) {
            cursor.list(|cursor| self.register(cursor).map(|register| units.insert(register.unit)))?;
        }
        Ok(units)
    }

    fn assembly(&self, cursor: &mut Cursor) -> Parsed<Assembly> {
        cursor.word();
        let is_intel = cursor.eat_word("intel");
        let template = String::from_utf8_lossy(&cursor.name()?).into_owned();
        let mut operands = Vec::new();
        cursor.list(|cursor| {
            let start = *cursor;
            let binding = match cursor.word() {
                "out" => Binding::Output,
                "early" => Binding::EarlyOutput,
                "in" => Binding::Input,
                "tied" => Binding::Tied(cursor.enclosed(Cursor::number)?),
                "const" => Binding::Constant,
                "memory" => Binding::Memory,
                _ => return Err(start.expected("`out`, `early`, `in`, `tied`, `const` or `memory`")),
            };
            let ty = cursor.ty()?;
            let unit = if cursor.starts_with("$") { Some(self.register(cursor)?.unit) } else { None };
            operands.push(AssemblyOperand { binding, ty, unit });
            Ok(())
        })?;
        let clobbers = self.units_after("clobbers", cursor)?;
        let borrowed = self.units_after("borrows", cursor)?;
        Ok(Assembly { template, is_intel, operands, clobbers, borrowed })
    }

    pub(super) fn register(&self, cursor: &mut Cursor) -> Parsed<Register> {
        let start = *cursor;
        let name = cursor.word().strip_prefix('$').ok_or_else(|| start.expected("a register"))?;
        let named = self.subtarget.machine.registers.named(name);
        let register = named.ok_or_else(|| start.fault(format!("the target has no register `${name}`")))?;
        if !cursor.eat("[") {
            return Ok(register);
        }
        let offset = cursor.number()?;
        cursor.expect(",")?;
        let bytes = cursor.number()?;
        cursor.expect("]")?;
        let fits = bytes != 0 && u8::checked_add(offset, bytes).is_some_and(|end| end <= register.bytes);
        if fits {
            Ok(Register { offset, bytes, ..register })
        } else {
            Err(start.fault("the register has no such part"))
        }
    }

    pub(super) fn block(&self, cursor: &mut Cursor) -> Parsed<Block> {
        let start = *cursor;
        cursor.expect("%bb.")?;
        declared(start, self.numbering.blocks.get(&cursor.id()?), "block")
    }

    pub(super) fn slot(&self, cursor: &mut Cursor) -> Parsed<FrameSlot> {
        let start = *cursor;
        let is_fixed = cursor.eat("%fixed-stack.");
        if !is_fixed {
            cursor.expect("%stack.")?;
        }
        declared(start, self.numbering.slots.get(&(is_fixed, cursor.id()?)), "stack object")
    }

    pub(super) fn symbol(&mut self, cursor: &mut Cursor) -> Parsed<Symbol> {
        let start = *cursor;
        if cursor.eat("@") {
            let name = cursor.name()?;
            let id = self.definition.module.global_named(&name);
            let unknown = || start.fault(format!("the module has no global `@{}`", String::from_utf8_lossy(&name)));
            id.map(Symbol::Global).ok_or_else(unknown)
        } else if cursor.eat("&") {
            Ok(self.function.tables_mut().external(String::from_utf8_lossy(&cursor.name()?).into_owned()))
        } else if cursor.eat("%const.") {
            declared(start, self.numbering.constants.get(&cursor.id()?), "constant")
        } else if cursor.eat("%jump-table.") {
            declared(start, self.numbering.jump_tables.get(&cursor.id()?), "jump table")
        } else if cursor.eat("%block-address.") {
            let index = cursor.id()?;
            declared(start, self.definition.module.block_addresses.get(index as usize), "block address")?;
            Ok(Symbol::BlockAddress(index))
        } else if cursor.eat("%fragment.") {
            let index = cursor.id()?;
            let first = self.function.blocks().find(|&block| self.function.facts(block).fragment == index);
            declared(start, first.as_ref(), "fragment").map(|_| Symbol::Fragment(index))
        } else {
            Err(cursor.expected("an operand"))
        }
    }

    fn value(&mut self, cursor: &mut Cursor) -> Parsed<Value> {
        let start = *cursor;
        cursor.expect("%")?;
        let number: usize = cursor.number()?;
        if number >= self.numbering.value_limit {
            return Err(start.fault("the number of this value is too high"));
        }
        // Making values in order gives each the id that the text has, and so the verifier's messages too.
        while self.numbering.values.len() <= number {
            self.numbering.values.push(self.function.new_value(Type::NONE));
        }
        let value = self.numbering.values[number];
        if !cursor.starts_with("::") && cursor.eat(":") {
            self.function.set_type(value, cursor.ty()?);
        }
        Ok(value)
    }

    fn modifier(&self, cursor: &mut Cursor) -> Parsed<u8> {
        let start = *cursor;
        let mut words = Vec::new();
        cursor.list(|cursor| {
            words.push(cursor.word());
            Ok(())
        })?;
        let flags = words.join(", ");
        let known = self.subtarget.machine.mir.symbol_modifiers.iter().find(|entry| entry.1 == flags);
        let modifier = known.map(|entry| entry.0).or(flags.parse().ok());
        modifier.ok_or_else(|| start.fault(format!("the target flags `{flags}` are not supported")))
    }
}

/// The ` + 8` or ` - 8` after an address, if there is one.
pub(super) fn offset(cursor: &mut Cursor) -> Parsed<i32> {
    let start = *cursor;
    let sign = match () {
        () if cursor.eat("+") => 1,
        () if cursor.eat("-") => -1,
        () => return Ok(0),
    };
    i32::try_from(sign * i64::from(cursor.number::<u32>()?)).map_err(|_| start.fault("the offset is out of range"))
}

pub(super) fn condition(cursor: &mut Cursor) -> Parsed<Condition> {
    let is_float = cursor.word() == "floatpred";
    let named = |name: &str| Condition::from_name(name.as_bytes(), is_float);
    cursor.enclosed(|cursor| cursor.try_word(named).ok_or_else(|| cursor.expected("a condition")))
}

pub(super) fn is_register_flag(word: &str) -> bool {
    matches!(word, "implicit" | "implicit-def" | "def") || LIVENESS_WORDS.contains(&word)
}

pub(super) fn is_at_slot(cursor: &Cursor) -> bool {
    cursor.starts_with("%stack.") || cursor.starts_with("%fixed-stack.")
}

fn is_at_value(mut cursor: Cursor) -> bool {
    cursor.eat("%") && cursor.is_at_number()
}

fn is_followed_by_register(mut cursor: Cursor) -> bool {
    cursor.word();
    cursor.starts_with("%") || !cursor.peek_word().is_empty()
}

fn skip_word<Meaning>(cursor: &mut Cursor, meaning: Meaning) -> Meaning {
    cursor.word();
    meaning
}

fn declared<Meaning: Copy>(reference: Cursor, meaning: Option<&Meaning>, kind: &str) -> Parsed<Meaning> {
    meaning.copied().ok_or_else(|| reference.fault(format!("the function has no such {kind}")))
}

fn signature(cursor: &mut Cursor) -> Parsed<Signature> {
    let mut signature = Signature::default();
    cursor.word();
    if cursor.eat_word("cc") {
        signature.convention.0 = cursor.enclosed(Cursor::number)?;
    }
    cursor.list(|cursor| {
        if cursor.eat("...") {
            signature.is_variadic = true;
        } else {
            signature.parameters.push(parameter(cursor, signature.parameters.len())?);
        }
        Ok(())
    })?;
    cursor.expect("->")?;
    cursor.list(|cursor| parameter(cursor, signature.results.len()).map(|result| signature.results.push(result)))?;
    Ok(signature)
}

fn parameter(cursor: &mut Cursor, position: usize) -> Parsed<Parameter> {
    let mut parameter = Parameter::new(cursor.ty()?, position as u32);
    loop {
        let start = *cursor;
        match cursor.word() {
            "" => return Ok(parameter),
            "zeroext" => parameter.passing = Passing::ZeroExtended,
            "signext" => parameter.passing = Passing::SignExtended,
            "byval" => parameter.passing = Passing::ByValue(cursor.enclosed(Cursor::number)?),
            "sret" => parameter.passing = Passing::StructReturn,
            "swiftself" => parameter.passing = Passing::SwiftSelf,
            "swifterror" => parameter.passing = Passing::SwiftError,
            "nest" => parameter.passing = Passing::Nest,
            "arg" => parameter.argument = cursor.enclosed(Cursor::number)?,
            "of" => cursor.enclosed(|cursor| origin(cursor, &mut parameter))?,
            "at" => parameter.offset = Some(cursor.enclosed(Cursor::number)?),
            "inreg" => parameter.is_in_register = true,
            "align" => parameter.alignment_log2 = cursor.enclosed(Cursor::alignment)?,
            "unnamed" => parameter.is_unnamed = true,
            other => return Err(start.fault(format!("a parameter has no attribute `{other}`"))),
        }
    }
}

fn origin(cursor: &mut Cursor, parameter: &mut Parameter) -> Parsed<()> {
    match cursor.peek_word() {
        "struct" => parameter.origin = skip_word(cursor, Origin::Struct),
        "array" => parameter.origin = skip_word(cursor, Origin::Array),
        "nested" => parameter.origin = skip_word(cursor, Origin::NestedArray),
        _ => parameter.split_from = Some(cursor.ty()?),
    }
    Ok(())
}
