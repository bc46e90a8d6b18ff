//! Constraint strings, and the choice of a register, a constant or memory for each operand.

use clew_engine::{Assembly, AssemblyOperand, Binding, Type, Unit, UnitSet};

use super::template::{with_staging, words};
use crate::{Letter, Staged, Subtarget, Syntax};

/// GCC's limit is 30, but Rust states each register that a convention destroys as an output.
const MAX_OPERANDS: usize = 100;
const MAX_ALTERNATIVES: usize = 16;

/// A constraint string of LLVM IR.
pub struct Constraints<'text> {
    /// By the template's numbers.
    pub operands: Vec<Constraint<'text>>,
    /// The names in `~{...}`.
    clobbers: Vec<&'text str>,
    /// How many labels an `asm goto` has. Their numbers follow those of the operands.
    pub label_count: usize,
}

/// What the constraint string says of one operand.
#[derive(Clone, Copy)]
pub struct Constraint<'text> {
    text: &'text str,
}

/// What a call has for a constraint: its argument, or else its result.
#[derive(Clone, Copy)]
pub struct Given {
    pub ty: Type,
    pub known: Known,
    /// The number of the low word, if this is the high word of an integer that takes a pair of registers.
    pub low_word: Option<usize>,
}

/// What is known of an argument before the program runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Known {
    Nothing,
    Number(i64),
    /// It is the address of a symbol.
    Address,
}

/// One code of a constraint.
#[derive(Clone, Copy)]
enum Code<'text> {
    /// One letter, or several that LLVM has marked as one code.
    Letters(&'text str),
    /// In braces.
    Named(&'text str),
}

impl<'text> Constraints<'text> {
    pub fn parse(text: &'text str) -> Self {
        let (clobbers, operands): (Vec<_>, Vec<_>) =
            text.split(',').filter(|entry| !entry.is_empty()).partition(|entry| entry.starts_with('~'));
        let (labels, operands): (Vec<_>, Vec<_>) = operands.into_iter().partition(|entry| entry.starts_with('!'));
        Self {
            operands: operands.into_iter().map(|text| Constraint { text }).collect(),
            clobbers: clobbers.into_iter().map(|entry| entry.trim_matches(['~', '{', '}'])).collect(),
            label_count: labels.len(),
        }
    }

    pub fn has_outputs(&self) -> bool {
        self.operands.iter().any(|operand| operand.text.starts_with('='))
    }

    /// Whether the statement must keep its place among accesses.
    pub fn touches_memory(&self) -> bool {
        self.clobbers.contains(&"memory") || self.operands.iter().any(|operand| operand.is_indirect())
    }

    /// The first constraint that asks for the contents of a register or of the flags.
    pub fn reading_a_register(&self) -> Option<Constraint<'text>> {
        let mut numbered = self.operands.iter().copied().enumerate();
        let (_, reader) = numbered.find(|&(number, operand)| {
            operand.is_result() && operand.text.contains('{') && self.tied_to(number).is_none()
        })?;
        Some(reader)
    }

    /// Whether the registers matter even if there are no instructions.
    pub fn names_registers(&self, syntax: &Syntax) -> bool {
        let is_fixed = |code| match code {
            Code::Letters(letters) => matches!((syntax.inline.code)(letters), Some(Letter::Among([_]))),
            Code::Named(_) => true,
        };
        self.operands.iter().any(|operand| operand.codes(0).any(is_fixed)) || !self.clobbered(syntax).is_empty()
    }

    /// Whether an operand, or the output that it is tied to, is first of all for general registers.
    pub fn prefers_general_registers(&self, number: usize, subtarget: &Subtarget) -> bool {
        let own = self.operands[number];
        let constraint = own.tie(0).and_then(|output| self.operands.get(output).copied()).unwrap_or(own);
        let general = subtarget.target.register_class(subtarget.pointer()).map_or(UnitSet::EMPTY, |class| class.units);
        let is_general = |code| match code {
            Code::Letters(letters) => matches!(letters, "r" | "g" | "d" | "l"),
            Code::Named(name) => {
                (subtarget.target.syntax().register)(name).is_some_and(|named| general.contains(named.unit))
            }
        };
        !constraint.is_indirect() && constraint.codes(0).any(is_general)
    }

    /// The number of the input that is tied to an output.
    pub fn tied_to(&self, output: usize) -> Option<usize> {
        self.operands.iter().position(|operand| operand.tie(0) == Some(output))
    }

    /// Settles every operand by the first alternative that suits all. The error names what is not supported.
    pub fn settle(
        &self,
        mut assembly: Assembly,
        given: &[Given],
        subtarget: &Subtarget,
        syntax: &Syntax,
    ) -> Result<Assembly, String> {
        let alternatives = self.operands.iter().map(|operand| operand.text.split('|').count()).max().unwrap_or(1);
        if self.operands.len() > MAX_OPERANDS || alternatives > MAX_ALTERNATIVES {
            return Err(format!(
                "inline assembly with over {MAX_OPERANDS} operands or {MAX_ALTERNATIVES} alternatives"
            ));
        }
        let registers = &subtarget.machine.registers;
        let named = words(&assembly.template).filter_map(|word| (syntax.register)(&word));
        let named = named.fold(UnitSet::EMPTY, |units, register| units | (syntax.inline.units_of)(register));
        // Nothing can be done about a stack pointer that isn't put back.
        assembly.clobbers = self.clobbered(syntax) & !UnitSet::single(registers.stack_pointer.unit);
        assembly.borrowed = named & !assembly.clobbers & !UnitSet::single(registers.frame_pointer.unit);
        if words(&assembly.template).any(|word| syntax.inline.stack_mnemonics.contains(&word.as_str())) {
            assembly.borrowed.insert(registers.stack_pointer.unit);
        }
        let attempt =
            |alternative| Chooser { constraints: self, given, subtarget, syntax, alternative }.choose(assembly.clone());
        match attempt(0) {
            Ok(settled) => Ok(settled),
            Err(first_refusal) => {
                (1..alternatives).find_map(|alternative| attempt(alternative).ok()).ok_or(first_refusal)
            }
        }
    }

    /// A name that the target doesn't know is that of the flags, or of a register that Clew keeps nothing in.
    fn clobbered(&self, syntax: &Syntax) -> UnitSet {
        let registers = self.clobbers.iter().filter_map(|name| (syntax.register)(&name.to_ascii_lowercase()));
        registers.fold(UnitSet::EMPTY, |units, register| units | (syntax.inline.units_of)(register))
    }
}

impl<'text> Constraint<'text> {
    /// That of the output which says where an `asm goto` went.
    pub const GENERAL_OUTPUT: Self = Self { text: "=r" };

    /// Whether it is among the call's results rather than its arguments.
    pub fn is_result(self) -> bool {
        self.is_output() && !self.is_indirect()
    }

    pub fn is_output(self) -> bool {
        self.text.starts_with('=')
    }

    /// Whether the call passes its address.
    pub fn is_indirect(self) -> bool {
        self.text.contains('*')
    }

    /// That of its operand in a register, unless it is tied.
    fn binding(self) -> Binding {
        match (self.is_output(), self.text.contains('&')) {
            (false, _) => Binding::Input,
            (true, false) => Binding::Output,
            (true, true) => Binding::EarlyOutput,
        }
    }

    fn alternative(self, index: usize) -> &'text str {
        self.text.split('|').take(index + 1).last().unwrap_or_default().trim_start_matches(['=', '&', '*', '%'])
    }

    /// The number of the output that this input is tied to.
    fn tie(self, alternative: usize) -> Option<usize> {
        if self.is_output() {
            return None;
        }
        self.alternative(alternative).parse().ok()
    }

    /// `^` marks a code of two letters, and `@3` one of three.
    fn codes(self, alternative: usize) -> impl Iterator<Item = Code<'text>> {
        let mut rest = self.alternative(alternative);
        std::iter::from_fn(move || {
            let letters = |start: usize, end: usize| Some((Code::Letters(rest.get(start..end)?), rest.get(end..)?));
            let (code, after) = match rest.as_bytes() {
                [b'{', ..] => rest[1..].split_once('}').map(|(name, after)| (Code::Named(name), after))?,
                [b'^', ..] => letters(1, 3)?,
                [b'@', count @ b'1'..=b'9', ..] => letters(2, 2 + usize::from(count - b'0'))?,
                _ => letters(0, 1)?,
            };
            rest = after;
            Some(code)
        })
    }
}

impl std::fmt::Display for Constraint<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "the constraint `{}`", self.text)
    }
}

/// Settles the operands of a statement by one of their alternatives.
struct Chooser<'statement> {
    constraints: &'statement Constraints<'statement>,
    given: &'statement [Given],
    subtarget: &'statement Subtarget,
    syntax: &'statement Syntax,
    alternative: usize,
}

impl Chooser<'_> {
    fn choose(&self, mut assembly: Assembly) -> Result<Assembly, String> {
        let mut inputs = UnitSet::EMPTY;
        let mut outputs = UnitSet::EMPTY;
        let mut avoided = assembly.clobbers | assembly.borrowed | self.fixed_units();
        for (number, &constraint) in self.constraints.operands.iter().enumerate() {
            let operand = self.operand(number, &mut assembly, avoided);
            let operand =
                operand.ok_or_else(|| format!("{constraint} on this operand of type `{}`", self.given[number].ty))?;
            if let Some(unit) = operand.unit {
                let taken = if operand.binding.is_output() { &mut outputs } else { &mut inputs };
                if taken.contains(unit) {
                    return Err(format!("{constraint} on a second operand"));
                }
                taken.insert(unit);
                avoided |= self.units_from(unit, number);
            }
            assembly.operands.push(operand);
        }
        self.stage(&mut assembly)?;
        assembly.clobbers = assembly.clobbers & !outputs;
        assembly.borrowed = assembly.borrowed & !outputs;
        Ok(assembly)
    }

    /// The register of an operand, and the next if that takes a pair.
    fn units_from(&self, unit: Unit, number: usize) -> UnitSet {
        let next = if self.high_word_of(number).is_some() { Unit(unit.0 + 1) } else { unit };
        UnitSet::of(&[unit, next])
    }

    fn high_word_of(&self, number: usize) -> Option<usize> {
        self.given.iter().position(|other| other.low_word == Some(number))
    }

    /// The code by which an operand, or the output that it is tied to, asks to be staged; and whether in memory.
    fn staging_code(&self, number: usize) -> Option<(&str, bool)> {
        let operands = &self.constraints.operands;
        let constraint = operands.get(operands[number].tie(self.alternative).unwrap_or(number))?;
        let code @ (Code::Letters(text) | Code::Named(text)) = constraint.codes(self.alternative).next()?;
        match self.letter(code)? {
            Letter::Staged { is_in_memory } if !constraint.is_indirect() => Some((text, is_in_memory)),
            _ => None,
        }
    }

    /// Surrounds the template with what its staged operands need.
    fn stage(&self, assembly: &mut Assembly) -> Result<(), String> {
        let staged = |(number, constraint): (usize, &Constraint)| {
            let (code, _) = self.staging_code(number)?;
            let (is_output, tied_to) = (constraint.is_output(), constraint.tie(self.alternative));
            Some(Staged { number, code, ty: self.given[number].ty, is_output, tied_to })
        };
        let staged: Vec<_> = self.constraints.operands.iter().enumerate().filter_map(staged).collect();
        let Some(first) = staged.first() else { return Ok(()) };
        let staging = (self.syntax.inline.stage)(&staged, &self.constraints.clobbers, &assembly.template);
        let staging =
            staging.ok_or_else(|| format!("{} among these operands", self.constraints.operands[first.number]))?;
        assembly.template = with_staging(&assembly.template, &staging);
        // The address at which a staged output is stored must outlast the template.
        if staged
            .iter()
            .any(|operand| operand.is_output && assembly.operands[operand.number].binding == Binding::Memory)
        {
            for output in assembly.operands.iter_mut().filter(|operand| operand.binding == Binding::Output) {
                output.binding = Binding::EarlyOutput;
            }
        }
        Ok(())
    }

    /// The high word of an operand goes as its low word does, in the next register.
    fn high_word(&self, low_word: usize, assembly: &Assembly) -> Option<AssemblyOperand> {
        let low = *assembly.operands.get(low_word)?;
        let binding = match self.constraints.operands[low_word].tie(self.alternative) {
            Some(output) => Binding::Tied(result_index(assembly, self.high_word_of(output)?)?),
            None => low.binding,
        };
        Some(AssemblyOperand { binding, ty: low.ty, unit: Some(Unit(low.unit?.0 + 1)) })
    }

    /// The registers that leave their operands no choice.
    fn fixed_units(&self) -> UnitSet {
        let codes = self.constraints.operands.iter().flat_map(|operand| operand.codes(self.alternative));
        codes.fold(UnitSet::EMPTY, |units, code| match (code, self.letter(code)) {
            (_, Some(Letter::Among(only @ [_]))) => units | UnitSet::of(only),
            (Code::Named(name), _) if let Some(unit) = self.unit_named(name) => units | UnitSet::single(unit),
            _ => units,
        })
    }

    fn operand(&self, number: usize, assembly: &mut Assembly, avoided: UnitSet) -> Option<AssemblyOperand> {
        let constraint = self.constraints.operands[number];
        let Given { ty, known, low_word } = self.given[number];
        if let Some(low_word) = low_word {
            return self.high_word(low_word, assembly);
        }
        match self.staging_code(number) {
            Some((_, true)) => return Some(self.memory()),
            Some(_) => {
                return Some(AssemblyOperand { binding: constraint.binding(), ty: self.held(ty, false)?, unit: None });
            }
            None => {}
        }
        if let Some(output) = constraint.tie(self.alternative) {
            return if constraint.is_indirect() { None } else { self.tied(output, ty, assembly) };
        }
        if constraint.is_indirect() {
            return self.indirect(number, avoided);
        }
        if let Some(Code::Named(name)) = constraint.codes(self.alternative).next()
            && let Some(condition) = name.strip_prefix("@cc")
            && constraint.is_output()
        {
            assembly.template += &format!("\n{}", (self.syntax.inline.read_flag?)(condition, number));
            return Some(AssemblyOperand { binding: Binding::Output, ty: Type::I8, unit: None });
        }
        if self.high_word_of(number).is_some() {
            let named = constraint.codes(self.alternative).find_map(|code| match code {
                Code::Named(name) => self.unit_named(name),
                Code::Letters(_) => None,
            });
            let is_free = |&first: &Unit| (self.units_from(first, number) & avoided).is_empty();
            let unit = named.or_else(|| self.syntax.inline.pairs.iter().copied().find(is_free))?;
            return Some(AssemblyOperand { binding: constraint.binding(), ty, unit: Some(unit) });
        }
        let in_register = self.in_register(constraint, ty, avoided);
        // Few instructions hold a wide constant or an address, so a register is the safer choice for one.
        let is_constant = match known {
            Known::Nothing => false,
            Known::Number(value) => {
                (in_register.is_none() || i32::try_from(value).is_ok()) && self.allows_constant(constraint, value)
            }
            Known::Address => constraint.codes(self.alternative).any(|code| match code {
                Code::Letters("X") => true,
                Code::Letters("i" | "s") => in_register.is_none(),
                _ => matches!(self.letter(code), Some(Letter::Symbol)),
            }),
        };
        if is_constant {
            return Some(AssemblyOperand { binding: Binding::Constant, ty, unit: None });
        }
        in_register.or_else(|| self.in_memory(constraint))
    }

    /// An operand whose address the call passes. An output that has a tied input goes through a register, and is
    /// stored afterwards.
    fn indirect(&self, number: usize, avoided: UnitSet) -> Option<AssemblyOperand> {
        let operands = &self.constraints.operands;
        let constraint = operands[number];
        match operands.iter().position(|other| other.tie(self.alternative) == Some(number)) {
            None => self.in_memory(constraint),
            Some(input) if constraint.is_output() => self.in_register(constraint, self.given[input].ty, avoided),
            Some(_) => None,
        }
    }

    fn allows_anything(&self, constraint: Constraint) -> bool {
        constraint.codes(self.alternative).any(|code| matches!(code, Code::Letters("g" | "X")))
    }

    fn allows_constant(&self, constraint: Constraint, value: i64) -> bool {
        let accepts_value = |code| matches!(self.letter(code), Some(Letter::Constant(accepts)) if accepts(value));
        self.allows_anything(constraint) || constraint.codes(self.alternative).any(accepts_value)
    }

    fn in_memory(&self, constraint: Constraint) -> Option<AssemblyOperand> {
        let is_memory = |code| matches!(self.letter(code), Some(Letter::Memory));
        let allows_memory = self.allows_anything(constraint) || constraint.codes(self.alternative).any(is_memory);
        if !allows_memory || constraint.is_result() {
            return None;
        }
        Some(self.memory())
    }

    fn memory(&self) -> AssemblyOperand {
        AssemblyOperand { binding: Binding::Memory, ty: self.subtarget.pointer(), unit: None }
    }

    /// An input in the register of an earlier output, to which no other input is tied.
    fn tied(&self, output: usize, ty: Type, assembly: &Assembly) -> Option<AssemblyOperand> {
        let partner = assembly.operands.get(output)?;
        let binding = Binding::Tied(result_index(assembly, output)?);
        if !partner.binding.is_output() || assembly.operands.iter().any(|other| other.binding == binding) {
            return None;
        }
        Some(AssemblyOperand { binding, ty: self.held(ty, !partner.ty.is_integer())?, unit: partner.unit })
    }

    fn in_register(&self, constraint: Constraint, ty: Type, avoided: UnitSet) -> Option<AssemblyOperand> {
        let binding = constraint.binding();
        let vectors = self.subtarget.target.register_class(Type::F64)?.units;
        constraint.codes(self.alternative).find_map(|code| {
            let fixed = |unit| (vectors.contains(unit), Some(unit));
            let (is_vector, unit) = match (code, self.letter(code)) {
                (Code::Named(name), _) => fixed(self.unit_named(name)?),
                (Code::Letters("X"), _) => (!ty.is_integer(), None),
                (_, Some(Letter::General)) => (false, None),
                (_, Some(Letter::Vector)) => (true, None),
                (_, Some(Letter::Among(&[only]))) => fixed(only),
                // The allocator knows only whole classes, so one of a few registers is picked here.
                (_, Some(Letter::Among(units))) => fixed(units.iter().copied().find(|&unit| !avoided.contains(unit))?),
                _ => return None,
            };
            Some(AssemblyOperand { binding, ty: self.held(ty, is_vector)?, unit })
        })
    }

    /// The type as which a general or a vector register holds the bits of `ty`.
    fn held(&self, ty: Type, is_vector: bool) -> Option<Type> {
        match ty.bits() {
            bits if !is_vector => (bits <= self.subtarget.pointer().bits()).then_some(Type::integer(bits)),
            bits @ (16 | 32 | 64) => Some(Type::float(bits)),
            bits @ (128 | 256) => Some(Type::I64.vector(bits / 64)).filter(|&vector| self.subtarget.fits(vector)),
            _ => None,
        }
    }

    fn unit_named(&self, name: &str) -> Option<Unit> {
        (self.syntax.register)(&name.to_ascii_lowercase())
            .map(|register| register.unit)
            .filter(|unit| unit.is_tracked())
    }

    fn letter(&self, code: Code) -> Option<Letter> {
        match code {
            Code::Letters("r" | "g" | "p") => Some(Letter::General),
            Code::Letters("i" | "n") => Some(Letter::Constant(|_| true)),
            Code::Letters("m" | "o" | "V" | "<" | ">") => Some(Letter::Memory),
            Code::Letters(letters) => (self.syntax.inline.code)(letters),
            Code::Named(name) => (self.syntax.inline.code)(name).filter(|_| name.len() > 1),
        }
    }
}

/// Which result of the instruction the output of that number is.
fn result_index(assembly: &Assembly, output: usize) -> Option<u8> {
    Some(assembly.operands.get(..output)?.iter().filter(|earlier| earlier.binding.is_output()).count() as u8)
}
