//! Constraint strings, and the choice of a register, a constant or memory for each operand.

use clew_engine::{Assembly, AssemblyOperand, Binding, Type, Unit, UnitSet};

use super::template::words;
use crate::{Letter, Subtarget, Syntax};

/// GCC's limit is 30, but Rust states each register that a convention destroys as an output.
const MAX_OPERANDS: usize = 100;
const MAX_ALTERNATIVES: usize = 16;

/// A constraint string of LLVM IR.
pub struct Constraints<'text> {
    /// By the template's numbers.
    pub operands: Vec<Constraint<'text>>,
    /// The names in `~{...}`.
    clobbers: Vec<&'text str>,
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
    pub constant: Option<i64>,
}

/// One code of a constraint.
#[derive(Clone, Copy)]
enum Code<'text> {
    Letter(u8),
    /// In braces.
    Named(&'text str),
}

impl<'text> Constraints<'text> {
    pub fn parse(text: &'text str) -> Self {
        let (clobbers, operands): (Vec<_>, Vec<_>) =
            text.split(',').filter(|entry| !entry.is_empty()).partition(|entry| entry.starts_with('~'));
        Self {
            operands: operands.into_iter().map(|text| Constraint { text }).collect(),
            clobbers: clobbers.into_iter().map(|entry| entry.trim_matches(['~', '{', '}'])).collect(),
        }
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
            Code::Letter(letter) => matches!((syntax.letter)(letter), Some(Letter::Among([_]))),
            Code::Named(_) => true,
        };
        self.operands.iter().any(|operand| operand.codes(0).any(is_fixed)) || !self.clobbered(syntax).is_empty()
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
        let named = named.fold(UnitSet::EMPTY, |units, register| units | UnitSet::single(register.unit));
        assembly.clobbers = self.clobbered(syntax);
        assembly.borrowed = named & !assembly.clobbers & !UnitSet::single(registers.frame_pointer.unit);
        if words(&assembly.template).any(|word| syntax.stack_mnemonics.contains(&word.as_str())) {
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
        registers.fold(UnitSet::EMPTY, |units, register| units | UnitSet::single(register.unit))
    }
}

impl<'text> Constraint<'text> {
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

    /// The codes up to the first that has several letters, of which Clew knows none.
    fn codes(self, alternative: usize) -> impl Iterator<Item = Code<'text>> {
        let mut rest = self.alternative(alternative);
        std::iter::from_fn(move || {
            let (code, after) = match rest.strip_prefix('{') {
                Some(inside) => inside.split_once('}').map(|(name, after)| (Code::Named(name), after))?,
                None => (Code::Letter(rest.bytes().next().filter(|letter| !b"^@".contains(letter))?), rest.get(1..)?),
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
                avoided.insert(unit);
            }
            assembly.operands.push(operand);
        }
        assembly.clobbers = assembly.clobbers & !outputs;
        assembly.borrowed = assembly.borrowed & !outputs;
        Ok(assembly)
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
        let Given { ty, constant } = self.given[number];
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
            assembly.template += &format!("\n{}", (self.syntax.read_flag)(condition, number));
            return Some(AssemblyOperand { binding: Binding::Output, ty: Type::I8, unit: None });
        }
        let in_register = self.in_register(constraint, ty, avoided);
        // Few instructions hold a wide constant, so a register is the safer choice for one.
        if let Some(value) = constant
            && (in_register.is_none() || i32::try_from(value).is_ok())
            && self.allows_constant(constraint, value)
        {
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
        constraint.codes(self.alternative).any(|code| matches!(code, Code::Letter(b'g' | b'X')))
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
        Some(AssemblyOperand { binding: Binding::Memory, ty: self.subtarget.pointer(), unit: None })
    }

    /// An input in the register of an earlier output, to which no other input is tied.
    fn tied(&self, output: usize, ty: Type, assembly: &Assembly) -> Option<AssemblyOperand> {
        let partner = assembly.operands.get(output)?;
        let result = assembly.operands[..output].iter().filter(|earlier| earlier.binding.is_output()).count();
        let binding = Binding::Tied(result as u8);
        if !partner.binding.is_output() || assembly.operands.iter().any(|other| other.binding == binding) {
            return None;
        }
        Some(AssemblyOperand { binding, ty: self.held(ty, !partner.ty.is_integer())?, unit: partner.unit })
    }

    fn in_register(&self, constraint: Constraint, ty: Type, avoided: UnitSet) -> Option<AssemblyOperand> {
        let binding = if !constraint.is_output() {
            Binding::Input
        } else if constraint.text.contains('&') {
            Binding::EarlyOutput
        } else {
            Binding::Output
        };
        let vectors = self.subtarget.target.register_class(Type::F64)?.units;
        constraint.codes(self.alternative).find_map(|code| {
            let fixed = |unit| (vectors.contains(unit), Some(unit));
            let (is_vector, unit) = match (code, self.letter(code)) {
                (Code::Named(name), _) => fixed(self.unit_named(name)?),
                (Code::Letter(b'X'), _) => (!ty.is_integer(), None),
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
            128 => Some(Type::I64.vector(2)),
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
            Code::Letter(b'r' | b'g') => Some(Letter::General),
            Code::Letter(b'i' | b'n') => Some(Letter::Constant(|_| true)),
            Code::Letter(b'm' | b'o') => Some(Letter::Memory),
            Code::Letter(letter) => (self.syntax.letter)(letter),
            Code::Named(_) => None,
        }
    }
}
